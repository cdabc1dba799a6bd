"""Training rows as arrays. Test rows never get this far."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from prunery.arrays import Flags, Floats, Ints, near_one
from prunery.control import Control
from prunery.engine.growth.columns import CATEGORY, NUMBER, TIME, Columns, sort_columns
from prunery.engine.tree import Tree, route
from prunery.engine.values import tally_classes
from prunery.metrics.record import Metric, Prediction
from prunery.metrics.routed import RoutedRows
from prunery.model.encoding import encode_into
from prunery.model.frozen import Feature
from prunery.tables.table import Column, Table
from prunery.tasks import Task


@dataclass(frozen=True)
class Training:
    task: Task
    features: list[Feature]
    columns: Columns
    target_column: Column
    target: Floats
    """The number to predict, per unit of any exposure, or the position of the class."""
    weight_column: str | None
    weight: Floats
    """Times any exposure."""
    seed: int
    exposure_column: str | None = None
    slices: Sequence[str] = ()

    @property
    def all_rows(self) -> Ints:
        return np.arange(len(self.target), dtype=np.int32)

    def of_rows(self, values: Floats, target: Floats, weight: Floats) -> "Training":
        """The same task and features, with other rows."""
        columns = sort_columns(values, self.columns.kind)
        return replace(self, columns=columns, target=np.ascontiguousarray(target), weight=weight)

    def counts(self, tree: Tree, rows: Ints) -> Ints:
        """By node, how many of the rows reach it."""
        leaves, ones = route(tree, self.columns.values, rows), np.ones(len(rows))
        return tally_classes(tree.left, leaves, 0 * ones, ones, 1)[:, 0].astype(np.int32)

    def constant(self, metric: Metric, rows: Ints) -> Prediction:
        """The baseline: the best prediction for these rows that looks at no feature."""
        return self.task.constant(metric, self.target[rows], self.weight[rows])

    def routed(self, tree: Tree, rows: Ints) -> RoutedRows:
        leaves = route(tree, self.columns.values, rows)
        return RoutedRows(self.task, tree.left, leaves, self.target[rows], self.weight[rows])


def training_rows(
    table: Table,
    rows: Flags,
    *,
    features: Sequence[str],
    categorical: Sequence[str],
    target: str,
    weight: str | None,
    task: Task,
    seed: int,
    control: Control,
    exposure: str | None = None,
    slices: Sequence[str] = (),
) -> Training:
    """The flagged rows. Columns are filtered one at a time, so the table is never held twice."""
    values, wanted = np.empty((len(features), np.count_nonzero(rows))), pl.Series(rows)
    control = control.for_columns(values.shape[1])

    def encoded(position: int) -> Feature:
        name = features[position]
        cells = table.cells(name).filter(wanted)
        feature = _describe(table.columns[name], cells, name in categorical)
        encode_into(values[position], cells, feature)
        return feature

    described = control.map(encoded, range(len(features)))
    kinds = np.array([_kind(feature) for feature in described])
    y = task.encode(table.cells(target).filter(wanted))
    weights = np.ones(len(y)) if weight is None else table.cells(weight).to_numpy()[rows]
    if exposure is not None:
        exposures = table.cells(exposure).to_numpy()[rows]
        y, weights = y / exposures, weights * exposures
    return Training(
        task=task,
        features=described,
        columns=sort_columns(values, kinds, control.map),
        target_column=table.columns[target],
        target=y,
        weight_column=weight,
        weight=near_one(weights),
        seed=seed,
        exposure_column=exposure,
        slices=slices,
    )


def _describe(column: Column, cells: pl.Series, as_category: bool) -> Feature:
    categorical = column.type == "category" or (as_category and column.type == "number")
    levels = cells.unique().drop_nulls().sort().to_list() if categorical else None
    return Feature(column=column, levels=levels, had_missing=cells.has_nulls())


def _kind(feature: Feature) -> int:
    if feature.levels is not None:
        return CATEGORY
    return TIME if feature.column.type in ("datetime", "time", "duration") else NUMBER
