"""The evidence behind a run's choice, which is too long for the run's own reply."""

from collections.abc import Iterator

import numpy as np
import polars as pl
from fastapi import APIRouter, Request
from fastapi.responses import HTMLResponse, StreamingResponse
from numpy.typing import NDArray

from prunery import views
from prunery.api.declarations import Limit, Offset, RunId, problems, text_reply
from prunery.api.remedies import worded
from prunery.api.services import Service
from prunery.errors import Conflict
from prunery.replies.common import Page
from prunery.results.tuning import Candidate, DepthCurve, PathStep
from prunery.results.validation import Validation
from prunery.storage import datasets, evidence, models, runs
from prunery.tuning.planning.folds import DROPPED, TEST

router = APIRouter(prefix="/v1/runs/{run_id}", tags=["runs"])

_CSV_BATCH_ROWS = 250_000
_SPLITS = text_reply("One line for each row.", {"text/csv": "row,fold\n0,3\n1,test\n"})


class CsvResponse(StreamingResponse):
    media_type = "text/csv"


@router.get("/path", responses=problems(404, 409))
def pruning_path(
    run_id: RunId, service: Service, limit: Limit = 1000, offset: Offset = 0
) -> Page[PathStep]:
    """The selected setting's pruning path, largest tree first."""
    with service.database.reading() as session:
        path = runs.path(session, run_id)
    steps = path.slice(offset, limit).iter_rows(named=True)
    return Page(items=[PathStep(**step) for step in steps], total=path.height)


@router.get("/candidates", responses=problems(404, 409))
def candidates(
    run_id: RunId, service: Service, limit: Limit = 1000, offset: Offset = 0
) -> Page[Candidate]:
    """Each combination of the grid at its best alpha, best first."""
    with service.database.reading() as session:
        found = runs.details(session, run_id).candidates or []
    return Page(items=found[offset : offset + limit], total=len(found))


@router.get("/depth-curve", responses=problems(404, 409))
def depth_curve(run_id: RunId, service: Service) -> DepthCurve:
    """Training and CV scores against `max_depth` alone."""
    with service.database.reading() as session:
        curve = runs.details(session, run_id).depth_curve
    assert curve is not None
    return curve


@router.get("/splits", response_class=CsvResponse, responses=_SPLITS | problems(404))
def splits(run_id: RunId, service: Service) -> CsvResponse:
    """CSV of each `row`, from 0, and its `fold`: a number, `test` or `dropped`.

    Repeats add the columns `fold_2`, `fold_3` and so on.
    """
    with service.database.reading() as session:
        return CsvResponse(_as_csv(runs.plan(session, run_id).folds))


def _as_csv(folds: NDArray[np.int16]) -> Iterator[str]:
    names = ["fold", *(f"fold_{repeat}" for repeat in range(2, len(folds) + 1))]
    words = pl.col(names).cast(pl.String).replace({str(TEST): "test", str(DROPPED): "dropped"})
    table = pl.DataFrame(dict(zip(names, folds, strict=True))).with_row_index("row")
    for i, batch in enumerate(table.iter_slices(_CSV_BATCH_ROWS)):
        yield batch.with_columns(words).write_csv(include_header=i == 0)


_HTML = text_reply("The report.", {"text/html": "<!doctype html>…"})


@router.get("/report", response_class=HTMLResponse, responses=_HTML | problems(404, 409))
def get_report(run_id: RunId, request: Request, service: Service) -> HTMLResponse:
    """One self-contained HTML file, which works offline: the verdict, charts, tree and rules.

    It shows the test as it stands, and never opens it.
    """
    # Importing Matplotlib would slow every start of the service.
    from prunery.report.document import FinishedRun, plotted_columns, render

    validation: Validation | str
    try:
        validation = evidence.validation(service.database, run_id, service.settings.threads)
    except Conflict as error:
        validation = worded(request.app, str(error), error.remedies)
    with service.database.reading() as session:
        details = runs.details(session, run_id)
        run = views.run_view(session, run_id)
        if run.result is None or details.depth_curve is None or details.path_trees is None:
            raise Conflict(f"Run {run_id} has no report: its status is {run.status}.")
        if run.model_id is None:
            raise Conflict(f"The model of {run_id} was deleted. Submit its spec to tune it again.")
        model = models.get(session, run.model_id).frozen
        table = datasets.load(session, run.spec.dataset_id, plotted_columns(model))
        finished = FinishedRun(
            id=run.id,
            model_id=run.model_id,
            dataset_name=datasets.get(session, run.spec.dataset_id).name,
            spec=run.spec,
            result=run.result,
            model=model,
            path=runs.path(session, run_id),
            depth_curve=details.depth_curve,
            path_trees=details.path_trees,
            training_rows=table.frame[runs.plan(session, run_id).train_rows],
            validation=validation,
        )
    disposition = f'inline; filename="{run.id}.html"'
    return HTMLResponse(render(finished), headers={"Content-Disposition": disposition})
