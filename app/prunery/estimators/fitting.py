"""From scikit-learn's arguments to a table and a spec, and through the whole procedure."""

from concurrent.futures import wait
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.validation import column_or_1d

from prunery.control import Control
from prunery.errors import InvalidInput
from prunery.estimators.tables import read_options, typed, validated
from prunery.frames import Frame, columns_of, with_categories
from prunery.limits import Limits
from prunery.spec import RunSpec
from prunery.tables.options import ReadOptions
from prunery.tables.table import Table
from prunery.tables.values.labels import folded, name_key, tidy
from prunery.tuning.planning.plan import Plan, plan_run
from prunery.tuning.run import Outcome, run_plan
from prunery.tuning.warm import announcing
from prunery.waiting import in_background, progress_bar, tell

_REFRESH_SECONDS = 0.2


class Job(NamedTuple):
    spec: RunSpec
    table: Table
    names: list[str]
    """Of the columns of X, as the table has them."""
    y: NDArray[Any]


def job_of(
    fields: dict[str, Any],
    x: Frame,
    y: Any,
    sample_weight: Any,
    groups: Any,
    read: dict[str, Any] | None,
    limits: Limits,
) -> Job:
    """`y`, the weights and the groups become columns, under names that X does not have."""
    columns = columns_of(x)
    names, rows = list(map(tidy, columns)), _height(x, columns)

    def added(cells: Any, argument: str) -> str:
        if len(cells) != rows:
            raise InvalidInput(f"X has {rows:,} rows, but {argument} has {len(cells):,}.")
        own, taken = getattr(cells, "name", None), set(map(name_key, columns))
        name = tidy(own) if isinstance(own, str) and tidy(own) else argument
        while name_key(name) in taken:
            name += "2"
        columns[name] = cells
        return name

    fields = fields | {"dataset_id": "frame", "test": {"fraction": 0}}
    target = fields["target"] = added(y := _column(y, "y"), "y")
    if sample_weight is not None:
        _at_most_one(fields, "weight", "sample_weight")
        weights = np.asarray(_column(sample_weight, "sample_weight"), np.float64)
        if not weights.any():
            raise InvalidInput("Every weight is zero. Give some rows a positive sample_weight.")
        fields["weight"] = added(weights, "sample_weight")
    if groups is not None:
        _at_most_one(fields.get("cv", {}), "group", "groups")
        fields["cv"] = fields.get("cv", {}) | {"group": added(_column(groups, "groups"), "groups")}

    options, labels = read_options(read), np.asarray(y)
    if fields["task"] == "classification":
        options = _keeping_labels(options, target, labels)
    table = typed(columns, options, limits)
    types = {name: table.columns[name].type for name in names if name in table.columns}
    return Job(validated(RunSpec, with_categories(fields, x, types)), table, names, labels)


def _height(x: Frame, columns: dict[str, Any]) -> int:
    rows = len(next(iter(columns.values()))) if columns else len(x)
    if not columns or rows < 2:
        what = f"{rows} sample(s)" if columns else "0 feature(s)"
        raise InvalidInput(
            f"X has {what} (shape=({rows}, {len(columns)})) while a minimum of "
            f"{2 if columns else 1} is required."
        )
    return rows


def _column(cells: Any, argument: str) -> Any:
    if cells is None:
        raise InvalidInput("This estimator requires y to be passed, but the target y is None.")
    if hasattr(cells, "dtype") and len(cells.shape) == 1:
        return cells
    array = np.asarray(cells)
    if argument != "y" and array.ndim != 1:
        raise InvalidInput(f"{argument} must have one value for each row.")
    return column_or_1d(array, warn=True)


def _at_most_one(fields: dict[str, Any], field: str, argument: str) -> None:
    if fields.get(field) is not None:
        raise InvalidInput(f"Give {argument} or the {field} column, not both.")


def _keeping_labels(options: ReadOptions, target: str, labels: NDArray[Any]) -> ReadOptions:
    """Options under which no label is taken for a gap, a number or another label's spelling."""
    if labels.dtype.kind == "f" and (np.modf(labels)[0] != 0)[np.isfinite(labels)].any():
        raise InvalidInput("Unknown label type: y is continuous. Use PruneryRegressor.")
    texts = {each for each in set(labels.tolist()) if isinstance(each, str)}
    if not texts:
        return options
    kept = {"types": f"{target}:category", "missing": f"{target}:"}
    if len({folded(text, False) for text in texts}) < len(texts):
        kept["keep_case"] = target
    return options.model_copy(update={k: [*getattr(options, k), v] for k, v in kept.items()})


def tuned(job: Job, limits: Limits, threads: int, progress: bool | None) -> tuple[Plan, Outcome]:
    """The work is on another thread, so that Ctrl-C can stop it in the middle of a tree."""
    control = Control(threads)

    def tune() -> tuple[Plan, Outcome]:
        with announcing(tell):
            plan = plan_run(job.spec, job.table, limits)
            return plan, run_plan(plan, job.table, control)

    work = in_background(tune)
    try:
        if not wait([work], _REFRESH_SECONDS).done:
            with progress_bar(progress) as show:
                while not wait([work], _REFRESH_SECONDS).done:
                    show("tuning", control.overall)
    finally:
        if not work.done():
            control.stop()
    return work.result()
