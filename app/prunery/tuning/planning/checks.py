"""Everything that can be known to be wrong with a run before it is queued."""

import difflib
from collections.abc import Callable, Sequence

import polars as pl

from prunery.errors import InvalidInput
from prunery.limits import GIB, Limits
from prunery.spec import ROW_ORDER, Label, RunSpec
from prunery.tables.table import Table
from prunery.tuning.search.grid import settings_of, size_of

_BINARY = {
    "f1": "f1_macro or f1_weighted",
    "precision": "f1_macro",
    "recall": "balanced_accuracy",
    "roc_auc": "roc_auc_ovr",
    "average_precision": "roc_auc_ovr",
}
"""Scorings for two classes, and what to use with more."""

_REGRESSION = {
    "r2",
    "neg_mean_squared_error",
    "neg_root_mean_squared_error",
    "neg_mean_absolute_error",
    "squared_error",
    "poisson",
}
_LARGEST = 1e100
"""Squares and weighted sums of larger numbers could overflow."""


def check_names(spec: RunSpec, table: Table) -> None:
    """Every column that the spec names exists, in a role that it can fill."""
    named: dict[str, Sequence[str | None]] = {
        "target": [spec.target],
        "features": spec.features or [],
        "exclude": spec.exclude,
        "categorical": spec.categorical,
        "weight": [spec.weight],
        "cv.group": [spec.cv.group],
        "cv.time": [None if spec.cv.time == ROW_ORDER else spec.cv.time],
    }
    for field, names in named.items():
        for name in names:
            if name is not None and name not in table.columns:
                close = difflib.get_close_matches(name[:200], table.columns, 1)
                hint = f"Did you mean {close[0]!r}?" if close else "See the dataset's columns."
                raise InvalidInput(f"{field} names {name!r}, which is not a column. {hint}")
            if name == spec.target and field in ("weight", "cv.group", "cv.time"):
                raise InvalidInput(f"{field} cannot be the target, {name!r}.")

    kinds = [
        ("weight", spec.weight, ("number",)),
        ("cv.time", spec.cv.time, ("number", "datetime")),
    ]
    kinds += [("categorical", n, ("number", "category", "boolean")) for n in spec.categorical]
    for field, name, allowed in kinds:
        if name in table.columns and (kind := table.columns[name].type) not in allowed:
            raise InvalidInput(
                f"{field} needs a {' or '.join(allowed)} column, but {name!r} is a {kind} column."
            )
    if spec.cv.time is not None and (spec.cv.group is not None or spec.cv.repeats > 1):
        raise InvalidInput("cv.time fixes the folds, so it cannot go with cv.group or cv.repeats.")


def check_cells(spec: RunSpec, table: Table) -> None:
    """Rows with a target have a usable weight, group and time."""
    labelled = table.cells(spec.target).is_not_null()
    if not labelled.any():
        raise InvalidInput(f"The target {spec.target!r} is missing in every row.")

    def refuse(name: str, wrong: Callable[[pl.Series], pl.Series], problem: str) -> None:
        if (rows := (wrong(table.cells(name)) & labelled).arg_true()).len():
            raise InvalidInput(
                f"{name!r} {problem} in {len(rows)} rows, first in row {rows[0]} (counting "
                "from 0). Mend or remove those rows."
            )

    for name in (spec.weight, spec.cv.group, spec.cv.time):
        if name is not None and name in table.columns:
            refuse(name, pl.Series.is_null, "is missing")
    if spec.weight is not None:
        refuse(spec.weight, lambda w: ~w.is_between(0, _LARGEST), "is a negative or vast weight")
    if spec.task == "regression":
        refuse(spec.target, lambda y: y.abs() > _LARGEST, f"is beyond {_LARGEST}")
        if spec.grid is not None and "poisson" in (spec.grid.criterion or ()):
            refuse(spec.target, lambda y: y < 0, "is negative, which poisson forbids,")


def check_target(spec: RunSpec, target: pl.Series, limits: Limits) -> None:
    distinct = target.n_unique()
    if distinct < 2:
        what = "class" if spec.task == "classification" else "value"
        raise InvalidInput(
            f"The target {spec.target!r} has only one {what} in the training rows, {target[0]!r}, "
            "so there is nothing to learn."
        )
    if spec.task == "classification" and distinct > limits.max_classes:
        raise InvalidInput(
            f"The target {spec.target!r} has {distinct} classes, above the limit of "
            f"{limits.max_classes}. If it is a number, check its type in the dataset."
        )


def check_options(spec: RunSpec, classes: list[Label], limits: Limits) -> None:
    """The resolved options suit the task and each other."""
    grid = spec.grid
    assert grid is not None
    weighs_classes = any(grid.class_weight)
    for name in (spec.scoring, *(grid.criterion or ())):
        if (name in _REGRESSION) == bool(classes):
            raise InvalidInput(
                f"The {'scoring' if name == spec.scoring else 'criterion'} {name} does not suit "
                f"{spec.task}, which is the task for {spec.target!r}. Choose another, or set task."
            )
    if not classes and (spec.costs is not None or weighs_classes):
        raise InvalidInput("costs and grid.class_weight are for classification, not regression.")
    if len(classes) > 2 and spec.scoring in _BINARY:
        raise InvalidInput(
            f"scoring {spec.scoring} needs two classes, and {spec.target!r} has {len(classes)}. "
            f"Use {_BINARY[spec.scoring]}."
        )
    if len(classes) != 2 and spec.positive_class is not None:
        raise InvalidInput("positive_class is only for a target with two classes.")
    if (spec.scoring == "neg_cost") != (spec.costs is not None):
        raise InvalidInput(
            "costs and scoring neg_cost go together: give costs, and no other scoring."
        )
    if spec.costs is not None and weighs_classes:
        raise InvalidInput("costs already weighs the classes. Remove grid.class_weight.")
    if size_of(grid) > limits.max_grid_size:
        raise InvalidInput(
            f"The grid has {size_of(grid)} combinations, above the limit of "
            f"{limits.max_grid_size}. List fewer values."
        )


def check_memory(spec: RunSpec, rows: int, n_classes: int, limits: Limits) -> None:
    """A worker with two threads could hold the table, two trees and one unit's score curves."""
    assert spec.grid is not None
    assert spec.features is not None
    cv, setting = spec.cv, settings_of(spec.grid)[0]
    trials = cv.repeats * cv.folds * (1 + cv.nested * (cv.inner_folds or cv.folds - 1))
    # A regression tree has a leaf for most rows and a path step for most leaves.
    leaves, steps = (rows / 2, rows**0.75) if n_classes else (rows, rows / 2)
    curves = sum(
        min(steps, params["max_leaf_nodes"] or steps, 2 ** min(params["max_depth"] or 64, 64))
        for params in setting.combinations.values()
    )
    table = 5 * 8 * rows * len(spec.features)
    trees = 2 * 2 * leaves * (150 + 5 * 8 * n_classes)
    needed = table + trees + 64 * trials * curves
    if needed > limits.max_run_memory_bytes:
        raise InvalidInput(
            f"This run would need about {needed / GIB:.1f} GiB of memory, above the limit of "
            f"{limits.max_run_memory_bytes / GIB:.1f} GiB. Use fewer rows, features, classes, "
            "folds or grid values."
        )
