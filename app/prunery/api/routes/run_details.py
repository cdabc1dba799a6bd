"""The evidence behind a run's choice, which is too long for the run's own reply."""

from collections.abc import Iterator

import numpy as np
import polars as pl
from fastapi import APIRouter
from fastapi.responses import StreamingResponse
from numpy.typing import NDArray

from prunery.api.replies import Limit, Offset, Page, problems, text_reply
from prunery.api.run_view import RunId
from prunery.api.services import Service
from prunery.results.tuning import Candidate, DepthCurve, PathStep
from prunery.storage import runs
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
