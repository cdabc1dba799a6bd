"""Everything that can be known to be wrong with a run before it is queued."""

import difflib
from collections.abc import Callable, Sequence

import numpy as np
import polars as pl

from prunery.arrays import LARGEST
from prunery.builders import guided
from prunery.errors import InvalidInput
from prunery.limits import GIB, Limits
from prunery.spec import ResolvedSpec, RunSpec, TreeParams
from prunery.tables.table import Table
from prunery.tasks import TASKS, Task
from prunery.tuning.planning.dependence.dates import order_of
from prunery.tuning.search.grid import settings_of, size_of


def check_names(spec: RunSpec, table: Table) -> None:
    """Every column that the spec names exists, in a role that it can fill."""
    named: dict[str, Sequence[str | None]] = {
        "target": [spec.target],
        "features": spec.features or [],
        "exclude": spec.exclude,
        "categorical": spec.categorical,
        "weight": [spec.weight],
        "exposure": [spec.exposure],
        "monotone": list(spec.monotone),
        "slices": spec.slices,
        "cv.group": [spec.cv.group_column],
        "cv.time": [spec.cv.time_column],
    }
    for field, names in named.items():
        for name in names:
            if name is not None and name not in table.columns:
                close = difflib.get_close_matches(name[:200], table.columns, 1)
                hint = f"Did you mean {close[0]!r}?" if close else "See the dataset's columns."
                raise InvalidInput(f"{field} names {name!r}, which is not a column. {hint}")
            if name == spec.target and field not in (
                "target",
                "features",
                "exclude",
                "categorical",
                "slices",
            ):
                raise InvalidInput(f"{field} cannot be the target, {name!r}.")

    kinds = [
        ("weight", spec.weight, ("number",)),
        ("exposure", spec.exposure, ("number",)),
        ("cv.time", spec.cv.time, ("number", "datetime", "time", "duration")),
    ]
    kinds += [("categorical", n, ("number", "category", "boolean")) for n in spec.categorical]
    ordered = [name for name, direction in spec.monotone.items() if direction]
    kinds += [
        ("monotone", name, ("number", "boolean", "datetime", "time", "duration"))
        for name in ordered
    ]
    for field, name, allowed in kinds:
        if name in table.columns and (kind := table.columns[name].type) not in allowed:
            raise InvalidInput(
                f"{field} needs a {' or '.join(allowed)} column, but {name!r} is a {kind} column."
            )
    for name in set(ordered).intersection(spec.categorical):
        raise InvalidInput(f"monotone needs {name!r} in order, so it cannot be in categorical.")
    if spec.exposure is not None and spec.exposure == spec.weight:
        raise InvalidInput(f"exposure already weighs the rows by {spec.weight!r}. Remove weight.")
    if spec.cv.time is not None and (spec.cv.group is not None or spec.cv.repeats > 1):
        raise InvalidInput("cv.time fixes the folds, so it cannot go with cv.group or cv.repeats.")


def check_cells(spec: RunSpec, table: Table) -> None:
    """Rows with a target have a usable weight, exposure and time."""
    labelled = table.cells(spec.target).is_not_null()
    if not labelled.any():
        raise InvalidInput(f"The target {spec.target!r} is missing in every row.")

    def refuse(name: str, wrong: Callable[[pl.Series], pl.Series], problem: str) -> None:
        if (rows := (wrong(table.cells(name)) & labelled).arg_true()).len():
            raise InvalidInput(
                f"{name!r} {problem} in {len(rows)} rows, first in row {rows[0]} (counting "
                "from 0). Mend or remove those rows."
            )

    time = spec.cv.time_column
    if time is not None and table.cells(time).has_nulls() and order_of(table.cells(time)) is None:
        refuse(time, pl.Series.is_null, "is missing")
    for role, name in (("weight", spec.weight), ("exposure", spec.exposure)):
        if name is not None:
            refuse(name, pl.Series.is_null, "is missing")
            refuse(name, lambda w: ~w.is_between(0, LARGEST), f"is a negative or vast {role}")
            refuse(name, _vanishing, f"is over {LARGEST} times less than its largest, yet not 0,")
    if spec.task == "regression":
        refuse(spec.target, lambda y: y.abs() > LARGEST, f"is beyond {LARGEST}")
        if spec.exposure or (spec.grid is not None and "poisson" in (spec.grid.criterion or ())):
            refuse(spec.target, lambda y: y < 0, "is negative, which poisson forbids,")
        if spec.exposure is not None:
            counts, problem = table.cells(spec.target), "is 0, or all but, for a count that is not,"
            refuse(spec.exposure, lambda exposure: counts > LARGEST * exposure, problem)
            # Beside a rate so far above the rest, theirs would be lost to rounding.
            refuse(spec.exposure, lambda each: (counts > 0) & (each * 1e9 < each.max()), problem)


def _vanishing(weights: pl.Series) -> pl.Series:
    return (weights > 0) & (weights * LARGEST < weights.max())


def check_target(spec: RunSpec, target: pl.Series) -> None:
    if target.n_unique() < 2:
        raise InvalidInput(
            f"The target {spec.target!r} has only one {TASKS[spec.task].outcome} in the training "
            f"rows, {target[0]!r}, so there is nothing to learn."
        )
    if spec.task == "regression" and np.ptp(target.to_numpy()) < 1 / LARGEST:
        raise InvalidInput(
            f"The values of {spec.target!r} differ by less than {1 / LARGEST}, so their squares "
            "vanish. Give it in a smaller unit."
        )


def check_options(spec: ResolvedSpec, task: Task, limits: Limits) -> None:
    """The resolved options suit the task and each other."""
    grid, metric = spec.grid, spec.metric
    unsuited = [f"scoring {metric.name}"] * (metric.task != spec.task)
    unsuited += [f"criterion {name}" for name in grid.criterion or () if name not in task.criteria]
    if unsuited:
        raise InvalidInput(
            f"The {unsuited[0]} does not suit {spec.task}, which is the task for {spec.target!r}. "
            "Choose another, or set task."
        )
    if len(task.classes) > 2 and metric.multiclass_form:
        raise InvalidInput(
            f"scoring {metric.name} needs two classes, and {spec.target!r} has "
            f"{len(task.classes)}. Use {metric.multiclass_form}."
        )
    if size_of(grid) > limits.max_grid_size:
        raise InvalidInput(
            f"The grid has {size_of(grid)} combinations, above the limit of "
            f"{limits.max_grid_size}. List fewer values."
        )


def check_memory(spec: ResolvedSpec, task: Task, rows: int, limits: Limits) -> None:
    """A worker with two threads could hold the table, and then two trees or the frozen model."""
    cv, guides = spec.cv, "guided" in spec.grid.growth
    splits = cv.repeats * cv.folds * (1 + cv.nested * (cv.inner_folds or cv.folds - 1))
    leaves, steps = task.tree_size(rows)

    def steps_of(params: TreeParams) -> float:
        most = guided.MOST_LEAVES if params.growth == "guided" else steps
        return min(most, params.max_leaf_nodes or most, 2 ** min(params.max_depth or 64, 64))

    curves = max(sum(map(steps_of, each.combinations.values())) for each in settings_of(spec))
    table = 5 * 8 * rows * len(spec.features)
    trees = 2 * 2 * leaves * (150 + 5 * 8 * len(task.classes))
    ensembles = 2 * guided.working_bytes(rows, len(spec.features), len(task.classes))
    searching = trees + ensembles * (guides or spec.ceiling) + 64 * splits * curves
    model = 2 * min(leaves, spec.selection.max_leaves or leaves) * (400 + 120 * len(task.classes))
    needed = table + max(searching, model)
    if needed > limits.max_run_memory_bytes:
        raise InvalidInput(
            f"This run would need about {needed / GIB:.1f} GiB of memory, above the limit of "
            f"{limits.max_run_memory_bytes / GIB:.1f} GiB. Use fewer rows, features, classes, "
            "folds or grid values."
        )
