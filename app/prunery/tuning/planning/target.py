"""Telling from the spec and the target whether to predict a class or a number."""

import re

import polars as pl

from prunery.errors import InvalidInput, SetOption
from prunery.metrics import METRICS
from prunery.spec import RunSpec, TaskName
from prunery.tables.table import Table
from prunery.tasks import TASKS
from prunery.tuning.planning.names import words_of

_MOST_CODES = 10
_MOST_NAMED_CODES = 50
_ROWS_PER_CODE = 5
_THIN_TAIL = 0.02
_A_CLASS = re.compile(
    r"(^| )(class|label|category|type|species|cluster|segment|digit)( id| code)?$"
)
_A_COUNT = re.compile(
    r"^(n|num|nb|no|number|total) |\b(counts?|cnt|quantity|qty|visits|claims|children|kids|trips|"
    r"goals|orders|calls|events|accidents|days|years)\b"
)


def with_task(spec: RunSpec, table: Table, notes: list[str]) -> RunSpec:
    kind = table.columns[spec.target].type
    if kind == "datetime":
        raise InvalidInput(
            f"The target {spec.target!r} holds dates. Predict a number, such as a count of days."
        )
    if kind in ("time", "duration"):
        raise InvalidInput(
            f"The target {spec.target!r} is a {kind} column, which a tree cannot predict as such.",
            SetOption("types", f"{spec.target}:number", "upload it as seconds"),
            SetOption("types", f"{spec.target}:category", "upload it as labels"),
        )
    if spec.task == "regression" and kind != "number":
        raise InvalidInput(f"Regression needs numbers, but {spec.target!r} is a {kind} column.")
    if spec.task is not None:
        return spec
    task: TaskName = "classification"
    if kind == "number" and spec.target not in spec.categorical:
        target = table.cells(spec.target).drop_nulls()
        task = "regression" if spec.exposure else _task_of_numbers(spec, target, notes)
    return spec.model_copy(update={"task": task})


def _task_of_numbers(spec: RunSpec, target: pl.Series, notes: list[str]) -> TaskName:
    distinct, implied, words = target.n_unique(), _implied_task(spec), words_of(spec.target)
    if distinct <= 2:
        return implied or "classification"
    named_a_class = bool(_A_CLASS.search(words))
    most = _MOST_NAMED_CODES if named_a_class or implied == "classification" else _MOST_CODES
    if distinct > most or not (target == target.floor()).all():
        return "regression"
    if implied:
        return implied
    few = f"{spec.target!r} has only {distinct} whole values"
    counts = bool(_A_COUNT.search(words)) or _tails_off(target)
    if len(target) >= _ROWS_PER_CODE * distinct and (named_a_class or not counts):
        notes.append(f'{few}, read as class codes. To predict a number, set task to "regression".')
        return "classification"
    notes.append(f'{few}, read as amounts. If they are class codes, set task to "classification".')
    return "regression"


def _implied_task(spec: RunSpec) -> TaskName | None:
    if spec.scoring is not None:
        return "regression" if METRICS[spec.scoring].reads == "numbers" else "classification"
    grid = spec.grid
    if (
        spec.costs
        or spec.cutoff
        or spec.positive_class is not None
        or (grid and any(grid.class_weight))
    ):
        return "classification"
    criteria = set((grid and grid.criterion) or ())
    if criteria.intersection(TASKS["regression"].criteria):
        return "regression"
    return "classification" if criteria else None


def _tails_off(target: pl.Series) -> bool:
    """As counts do: past the commonest value they grow rarer, until hardly a row has one."""
    sizes = target.sort().unique_counts().to_numpy().astype(float)
    tail = sizes[sizes.argmax() :]
    falls = (tail[1:] <= tail[:-1] + 2 * tail[:-1] ** 0.5 + 1).all()
    thin = tail[-1] <= max(_THIN_TAIL * len(target), 2)
    return bool(target.min() >= 0 and len(sizes) > 3 and len(tail) > 2 and falls and thin)  # type: ignore[operator]
