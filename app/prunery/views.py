"""Stored things in the shapes that callers see, for routes and pages alike."""

from collections.abc import Sequence
from typing import Any, TypeVar

import polars as pl
from pydantic import BaseModel
from sqlalchemy.orm import Session

from prunery.errors import InvalidInput
from prunery.evaluation.drift import Reference
from prunery.model.frozen import FrozenModel
from prunery.model.rules import walk
from prunery.replies.common import Page
from prunery.replies.datasets import ColumnView, DatasetView
from prunery.replies.models import DecisionView, FeatureView, ModelSummary, ModelView
from prunery.replies.runs import Progress, RunView, Status
from prunery.results.monitoring import DayDrift, Monitoring, Tally, TrafficDrift
from prunery.results.testing import RunResult
from prunery.storage import aliases, datasets, ledger, monitoring, runs, units
from prunery.storage.schema import Dataset, Model, Run, page
from prunery.tables.cells import with_clocks

_View = TypeVar("_View", bound=BaseModel)
_SEARCH_SHARE = 0.95
_BY_HAND = (
    "Nested CV does not describe this tree, since it was picked or edited by hand. Only rows that "
    "played no part in that can judge it: a sealed test, once, or fresh rows."
)
_MAX_PAGE_CELLS = 2_000_000


def dataset_view(dataset: Dataset) -> DatasetView:
    columns = [
        ColumnView(name=c.column.name, type=c.column.type, missing=c.missing, distinct=c.distinct)
        for c in dataset.columns
    ]
    return _view(DatasetView, dataset, columns=columns)


def dataset_page(session: Session, limit: int, offset: int) -> Page[DatasetView]:
    found, total = page(session, datasets.newest_first(), limit, offset)
    return Page(items=[dataset_view(dataset) for dataset in found], total=total)


def row_page(session: Session, dataset_id: str, limit: int, offset: int) -> Page[dict[str, Any]]:
    dataset = datasets.get(session, dataset_id)
    most = _MAX_PAGE_CELLS // len(dataset.columns)
    if min(limit, dataset.n_rows) > most:
        raise InvalidInput(f"limit: at most {most} rows of so wide a table fit in one reply.")
    rows = datasets.load(session, dataset_id, rows=range(offset, offset + limit)).frame
    rows = pl.DataFrame([with_clocks(column.alias("")).alias(column.name) for column in rows])
    return Page.model_construct(items=rows.to_dicts(), total=dataset.n_rows)


def run_view(session: Session, run_id: str) -> RunView:
    return _run_views(session, [runs.get(session, run_id)])[0]


def run_page(
    session: Session, dataset_id: str | None, status: Status | None, limit: int, offset: int
) -> Page[RunView]:
    found, total = page(session, runs.newest_first(dataset_id, status), limit, offset)
    return Page(items=_run_views(session, found), total=total)


def _run_views(session: Session, found: Sequence[Run]) -> list[RunView]:
    running = [run.id for run in found if run.status == "running"]
    succeeded = [run.id for run in found if run.status == "succeeded"]
    searched = units.fractions(session, running) if running else {}
    tests = ledger.run_tests(session, succeeded) if succeeded else {}
    views = []
    for run in found:
        test = tests.get(run.id)
        result = RunResult(**dict(run.result), test=test) if run.result and test else None
        progress = _progress(run, searched.get(run.id, 1.0))
        views.append(_view(RunView, run, progress=progress, result=result))
    return views


def _progress(run: Run, searched: float) -> Progress:
    match run.status:
        case "queued":
            return Progress(stage="queued", fraction=0)
        case "running" if searched < 1:
            return Progress(stage="searching", fraction=round(_SEARCH_SHARE * searched, 3))
        case "running":
            return Progress(stage="testing" if run.result else "selecting", fraction=_SEARCH_SHARE)
        case "succeeded":
            return Progress(stage="done", fraction=1)
        case _:
            return Progress(stage="stopped", fraction=0)


def model_view(session: Session, model: Model, frozen: FrozenModel | None = None) -> ModelView:
    """Pass `frozen` if it is at hand, to save loading it."""
    frozen = frozen or model.outline
    used = set(frozen.nodes.feature)
    features = [
        FeatureView(
            name=feature.name,
            type=feature.column.type,
            required=index in used,
            levels=feature.levels or None,
            had_missing=feature.had_missing,
        )
        for index, feature in enumerate(frozen.features)
    ]
    test, tests = ledger.model_tests(session, model.id)
    return _view(
        ModelView,
        frozen,
        **dict(ModelSummary.model_validate(model)),
        edits=model.edits,
        caveat=_BY_HAND if model.by_hand else None,
        aliases=aliases.names_of(session, model.id),
        features=features,
        required=[feature.name for feature in frozen.required],
        decision=DecisionView.model_validate(frozen.decision) if frozen.decision else None,
        depth=max(depth for _, depth in walk(frozen)),
        rows=frozen.nodes.rows[0],
        test=test,
        tests=tests,
    )


def drift_view(session: Session, model_id: str, reference: Reference, days: int) -> TrafficDrift:
    whole, by_day = Tally(), []
    for each in monitoring.traffic(session, days, model_id):
        whole.add(each.tally)
        by_day.append(DayDrift(**dict(reference.drift(each.tally)), day=each.day))
    return TrafficDrift(**dict(reference.drift(whole)), model_id=model_id, days=by_day)


def monitoring_page(session: Session, model_id: str, limit: int, offset: int) -> Page[Monitoring]:
    found, total = page(session, monitoring.newest_first(model_id), limit, offset)
    return Page(items=[each.result for each in found], total=total)


def _view(shape: type[_View], source: object, **given: Any) -> _View:
    """The fields that are not given are the source's attributes of the same names."""
    return shape(**{n: getattr(source, n) for n in shape.model_fields if n not in given}, **given)
