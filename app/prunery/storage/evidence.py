"""A stored run's out-of-fold evidence, which is worked out when it is asked for."""

from collections.abc import Iterator, Sequence
from functools import lru_cache

import polars as pl

from prunery.control import Control
from prunery.errors import Call, Conflict, InvalidInput
from prunery.results.validation import Validation
from prunery.storage import datasets, models, runs
from prunery.storage.database import Database
from prunery.text import no_such_column
from prunery.tuning import validation as core


def predictions(database: Database, run_id: str, threads: int) -> Iterator[pl.DataFrame]:
    with database.reading() as session:
        spec = runs.get(session, run_id).spec
        table = datasets.load(session, spec.dataset_id, spec.roles)
    return _out_of_fold(database, run_id, threads).frames(table)


def validation(
    database: Database, run_id: str, threads: int, slices: Sequence[str] | None = None
) -> Validation:
    with database.reading() as session:
        runs.details(session, run_id)
        run = runs.get(session, run_id)
        if run.model_id is None:
            raise Conflict(f"The model of {run_id} was deleted.", _tune_again(run_id))
        model, slices = models.get(session, run.model_id).frozen, slices or run.spec.slices
        columns = [each.column.name for each in datasets.get(session, run.dataset_id).columns]
        for name in slices:
            if name not in columns:
                raise InvalidInput(no_such_column("slices", name, columns))
        names = [model.target.name, *(feature.name for feature in model.required), *slices]
        table = datasets.load(session, run.dataset_id, names)
    return core.validation(_out_of_fold(database, run_id, threads), table, model, slices)


@lru_cache(maxsize=4)  # A run's result never changes. Callers see first that the run still stands.
def _out_of_fold(database: Database, run_id: str, threads: int) -> core.OutOfFold:
    with database.reading() as session:
        runs.details(session, run_id)
        plan, result = runs.plan(session, run_id), runs.get(session, run_id).result
        table = datasets.load(session, plan.spec.dataset_id, plan.columns)
    assert result is not None
    return core.out_of_fold(plan, table, result, Control(threads), _tune_again(run_id))


def _tune_again(run_id: str) -> Call:
    spec = {"from_run": run_id, "cv": {"nested": True}, "test": {"evaluate": False}}
    return Call("start_run", spec, "get the evidence")
