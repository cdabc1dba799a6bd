"""What a run's outer folds predicted, and the evidence that it gives. Neither opens the test."""

from collections.abc import Iterable, Iterator
from typing import Annotated

import polars as pl
from fastapi import APIRouter

from prunery.api.declarations import RunId, problems, query, text_reply
from prunery.api.routes.run_details import CsvResponse
from prunery.api.services import Service
from prunery.results.validation import Validation
from prunery.serving.answers import csv_rows
from prunery.spec.run import MOST_SLICES
from prunery.storage import evidence

router = APIRouter(prefix="/v1/runs/{run_id}", tags=["runs"])

_EXAMPLE = "row,fold,truth,prediction,probability_No,probability_Yes\n0,3,No,No,0.91,0.09\n"
_CSV = text_reply("One line for each prediction.", {"text/csv": _EXAMPLE})

Slices = Annotated[
    list[str] | None,
    query("Columns in place of the spec's `slices`.", ["gender"], max_length=MOST_SLICES),
]


@router.get("/predictions", response_class=CsvResponse, responses=_CSV | problems(404, 409))
def out_of_fold_predictions(run_id: RunId, service: Service) -> CsvResponse:
    """CSV of each training row's prediction by the tree that was tuned without its fold.

    The columns are `row`, `fold`, `truth`, `prediction` and `probability_CLASS`; then `weight`,
    `exposure` and `repeat`, where the run has them.
    """
    frames = evidence.predictions(service.database, run_id, service.settings.threads)
    return CsvResponse(_as_csv(frames))


def _as_csv(frames: Iterable[pl.DataFrame]) -> Iterator[bytes]:
    for i, frame in enumerate(frames):
        if i == 0:
            yield csv_rows([pl.Series([name]) for name in frame.columns])
        yield csv_rows(frame.get_columns())


@router.get("/validation", responses=problems(404, 409))
def get_validation(run_id: RunId, service: Service, slices: Slices = None) -> Validation:
    """Metrics, curves, gains, calibration, slices and stability, from those predictions."""
    return evidence.validation(service.database, run_id, service.settings.threads, slices)
