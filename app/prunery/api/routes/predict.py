"""Prediction, for one row or a file of millions. The shortcut answers the simplest cases."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

from anyio import CapacityLimiter, to_thread
from fastapi import APIRouter, HTTPException, Query, Request, Response
from pydantic import ValidationError

from prunery.api.declarations import problems
from prunery.api.middleware.policy import Policy
from prunery.api.services import Served, Service, Services
from prunery.api.spool import spooled
from prunery.api.uploads import FILE_CONTENT, received
from prunery.errors import InvalidInput
from prunery.replies.predictions import Predictions
from prunery.serving import quick
from prunery.serving.answers import PARQUET, preferred
from prunery.serving.orders import Predict, PredictOptions, write_stored
from prunery.serving.served import ServedModel
from prunery.spec import Strict
from prunery.storage import datasets
from prunery.tables.convert import match_names

router = APIRouter(tags=["models"])

_LOADERS = CapacityLimiter(3)
"""Datasets being loaded at once."""


class StoredRows(Strict):
    """A body that does what the `dataset_id` parameter does."""

    dataset_id: str


_ROWS = {
    "type": "object",
    "required": ["rows"],
    "properties": {
        "rows": {
            "type": "array",
            "items": {"type": "object"},
            "description": "Values by column name. Null is missing; extra keys are ignored.",
            "examples": [[{"tenure": 3, "Contract": "Two year"}]],
        }
    },
}
_TEXT = {"type": "string"}
_TABLE_REPLY: dict[str, Any] = {
    "content": {
        "text/csv": {"schema": _TEXT, "example": "prediction\nNo\n"},
        PARQUET: {"schema": _TEXT | {"format": "binary"}, "example": "PAR1…"},
    },
    "headers": {
        "Prunery-Model-Id": {
            "schema": _TEXT,
            "description": "Without JSON: the model.",
            "example": "mdl_3b8e5a1f7c9d2046",
        },
        "Prunery-Warnings": {
            "schema": _TEXT,
            "description": "Without JSON: the first ten.",
            "example": "[]",
        },
    },
}


@router.post(
    "/v1/models/{ref}/predict",
    dependencies=Policy("predict", rows=True, busy=True, shortcut=quick.predict).declared(),
    response_model=Predictions,
    responses={200: _TABLE_REPLY} | problems(404),
    openapi_extra={
        "requestBody": {
            "required": False,
            "content": {"application/json": {"schema": _ROWS}} | FILE_CONTENT,
        }
    },
)
async def predict(
    request: Request,
    served: Served,
    options: Annotated[PredictOptions, Query()],
    service: Service,
) -> Response:
    """Predict for JSON rows, a file in any upload format, or a stored dataset.

    Columns match by name, and only those that the tree uses are required. `Accept` may ask for
    CSV or Parquet.
    """
    async with received(request) as upload:
        source, dataset_id = upload.path, options.dataset_id
        if dataset_id is None:
            dataset_id = _named_dataset(source)
        elif source.stat().st_size:
            raise InvalidInput("Send either rows or a dataset_id, and not both.")
        if stored := dataset_id is not None:
            if request.scope.get("predict_only"):
                raise HTTPException(403, "This key may not read datasets. Send the rows")
            arguments = service, served, str(dataset_id), options, source
            await to_thread.run_sync(_write_stored, *arguments, limiter=_LOADERS)
        wanted = preferred(request.headers.get("accept", ""))
        order = Predict(
            source=source, limits=service.settings, options=options, format=wanted, stored=stored
        )
        return await spooled(order, served, service.traffic)


def _named_dataset(body: Path) -> str | None:
    with suppress(ValidationError):
        if body.stat().st_size < 200:
            return StoredRows.model_validate_json(body.read_bytes()).dataset_id
    return None


def _write_stored(
    service: Services, served: ServedModel, dataset_id: str, options: PredictOptions, to: Path
) -> None:
    if given := options.for_reading:
        raise InvalidInput(f"`{given[0]}` is for a file. A stored dataset has been read already.")
    with service.database.reading() as session:
        names = [each.column.name for each in datasets.get(session, dataset_id).columns]
        wanted = [feature.name for feature in served.required] + options.keep
        needed = list(dict.fromkeys(match_names(wanted, names).values())) or names[:1]
        table = datasets.load(session, dataset_id, needed)
    write_stored(table, served, options.keep, to)
