"""Prediction, for one row or a file of millions. The shortcut answers the simplest cases."""

import re
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response

from prunery.api.replies import problems
from prunery.api.services import Service
from prunery.api.uploads import FILE_CONTENT, received
from prunery.serving import spool
from prunery.serving.answers import Predictions
from prunery.serving.jobs import Predict, PredictOptions
from prunery.serving.model_cache import Served, lifespan

router = APIRouter(tags=["models"], lifespan=lifespan)

_CSV_FIRST = re.compile(r"(?:(?!application/json).)*text/csv", re.IGNORECASE)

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
_CSV_REPLY: dict[str, Any] = {
    "content": {"text/csv": {"schema": _TEXT, "example": "prediction\nNo\n"}},
    "headers": {
        "Prunery-Model-Id": {
            "schema": _TEXT,
            "description": "With CSV: the model.",
            "example": "mdl_3b8e5a1f7c9d2046",
        },
        "Prunery-Warnings": {"schema": _TEXT, "description": "With CSV: as JSON.", "example": "[]"},
    },
}


@router.post(
    "/v1/models/{ref}/predict",
    response_model=Predictions,
    responses={200: _CSV_REPLY} | problems(404),
    openapi_extra={
        "requestBody": {
            "required": True,
            "content": {"application/json": {"schema": _ROWS}} | FILE_CONTENT,
        }
    },
)
async def predict(
    request: Request,
    served: Served,
    options: Annotated[PredictOptions, Query()],
    service: Service,
    out: spool.Spooled,
) -> Response:
    """Predict for JSON rows, or for a file in any upload format.

    Columns match by name, and only those that the tree uses are required. `Accept: text/csv`
    gives CSV.
    """
    csv = _CSV_FIRST.match(request.headers.get("accept", "")) is not None
    async with received(request) as upload:
        job = Predict(source=upload.path, limits=service.settings, options=options, csv=csv)
        return await out.reply(job, served)
