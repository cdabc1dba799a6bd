"""Prediction, for one row or a file of millions. The shortcut answers the simplest cases."""

import re
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response

from prunery.api.declarations import (
    problems,
)
from prunery.api.middleware.policy import Policy
from prunery.api.services import Served, Service
from prunery.api.spool import spooled
from prunery.api.uploads import FILE_CONTENT, received
from prunery.replies.predictions import Predictions
from prunery.serving import quick
from prunery.serving.orders import Predict, PredictOptions

router = APIRouter(tags=["models"])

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
    dependencies=Policy("predict", rows=True, busy=True, shortcut=quick.predict).declared(),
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
) -> Response:
    """Predict for JSON rows, or for a file in any upload format.

    Columns match by name, and only those that the tree uses are required. `Accept: text/csv`
    gives CSV.
    """
    csv = _CSV_FIRST.match(request.headers.get("accept", "")) is not None
    async with received(request) as upload:
        order = Predict(source=upload.path, limits=service.settings, options=options, csv=csv)
        return await spooled(order, served)
