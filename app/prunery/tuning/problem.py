"""A run's training rows as arrays. Test rows never get this far."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from prunery.arrays import Flags, Floats
from prunery.control import Control
from prunery.engine.growth.columns import CATEGORY, NUMBER, TIME, Columns, sort_columns
from prunery.model.encoding import encode_into, positions
from prunery.model.frozen import Feature
from prunery.tables.table import Column, Table
from prunery.tuning.objective import Objective, classes_of, objective_of
from prunery.tuning.planning.folds import Structure
from prunery.tuning.planning.plan import Plan, roles_of
from prunery.tuning.planning.schemes import Contests, plan_contests


@dataclass(frozen=True)
class Training:
    """Rows to grow trees on."""

    objective: Objective
    features: list[Feature]
    columns: Columns
    target_column: Column
    target: Floats
    """The number to predict, or the position of the class."""
    weight_column: str | None
    weight: Floats
    seed: int


@dataclass(frozen=True)
class Problem:
    plan: Plan
    training: Training
    contests: Contests


def prepare(plan: Plan, table: Table, control: Control) -> Problem:
    """Encode and sort the training rows, once for all of a run's units."""
    spec, rows = plan.spec, plan.folds[0] >= 0
    train = table.part(roles_of(spec), rows)
    classes = classes_of(train.cells(spec.target)) if spec.task == "classification" else []
    training = training_rows(
        table,
        rows,
        features=spec.features or [],
        categorical=spec.categorical,
        target=spec.target,
        weight=spec.weight,
        objective=objective_of(spec, classes),
        seed=spec.seed,
        control=control,
    )
    contests = plan_contests(spec, plan.folds[:, rows], Structure.of(train, spec))
    return Problem(plan, training, contests)


def training_rows(
    table: Table,
    rows: Flags,
    *,
    features: Sequence[str],
    categorical: Sequence[str],
    target: str,
    weight: str | None,
    objective: Objective,
    seed: int,
    control: Control,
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
    labels = table.cells(target).filter(wanted)
    y = positions(labels, objective.classes) if objective.classes else labels.to_numpy()
    weights = np.ones(len(y)) if weight is None else table.cells(weight).to_numpy()[rows]
    return Training(
        objective=objective,
        features=described,
        columns=sort_columns(values, kinds, control.map),
        target_column=table.columns[target],
        target=y.astype(np.float64),
        weight_column=weight,
        # Only ratios of weights matter. A power of two brings them near 1 and rounds nothing.
        weight=np.ldexp(weights, -int(np.log2(weights.mean()))),
        seed=seed,
    )


def _describe(column: Column, cells: pl.Series, as_category: bool) -> Feature:
    categorical = column.type == "category" or (as_category and column.type == "number")
    levels = cells.unique().drop_nulls().sort().to_list() if categorical else None
    return Feature(column=column, levels=levels, had_missing=cells.has_nulls())


def _kind(feature: Feature) -> int:
    if feature.levels is not None:
        return CATEGORY
    return TIME if feature.column.type == "datetime" else NUMBER
