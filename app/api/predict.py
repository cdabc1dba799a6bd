"""Prediction, for one row or a file of millions. `app.api.shortcut` answers the simplest cases."""

import json
import re
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

import polars as pl
from fastapi import APIRouter, Query, Request, Response
from pydantic import ConfigDict

from app.api import spool
from app.api.answers import Answer, Predictions, as_csv, as_json
from app.api.model_cache import Served, lifespan
from app.api.replies import problems
from app.api.served import SMALL_BODY_BYTES, ServedModel, limits_of
from app.api.services import Service
from app.api.uploads import FILE_CONTENT, received
from app.engine.jit import Floats
from app.limits import Limits
from app.model.encoding import encode
from app.model.plain import NotPlain
from app.spec import doc
from app.tables.options import ReadOptions
from app.tables.reader import read_like

router = APIRouter(tags=["models"], lifespan=lifespan)

_PLAIN_BYTES = 2**26
"""Larger JSON goes to the table reader, whose use of memory is capped."""
_WARNINGS_IN_HEADER = 10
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


class PredictOptions(ReadOptions):
    model_config = ConfigDict(extra="forbid")

    explain: Annotated[bool, doc("Give each row's leaf, rule and support.", True)] = False
    keep: Annotated[
        list[str], doc("Input columns to echo, repeatable.", ["customerID"], default_factory=list)
    ]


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
    limits = limits_of(service.settings)
    async with received(request) as upload:
        heavy = upload.path.stat().st_size > SMALL_BODY_BYTES
        warnings = await served.run(heavy, _predict, upload.path, out.path, options, csv, limits)
    if not csv:
        return out.reply("application/json", {})
    brief = [w | {"column": w["column"][:100]} for w in warnings[:_WARNINGS_IN_HEADER]]
    headers = {"Prunery-Model-Id": served.id, "Prunery-Warnings": json.dumps(brief)}
    return out.reply("text/csv", headers)


def _predict(
    served: ServedModel, source: Path, out: Path, options: PredictOptions, csv: bool, limits: Limits
) -> list[dict[str, Any]]:
    """Write the reply to `out`, and return its warnings."""
    values, kept = _read(served, source, options, limits)
    served.check_size(values.shape[1], limits)
    leaves, warnings = served.predictor.route(values), served.warnings(values)
    answer = Answer(served, leaves, warnings, options.explain, kept)
    spool.write(out, as_csv(answer) if csv else as_json(answer))
    return warnings


def _read(
    served: ServedModel, source: Path, options: PredictOptions, limits: Limits
) -> tuple[Floats, pl.DataFrame | None]:
    unchanged = options.model_dump(exclude={"explain"}, exclude_defaults=True) == {}
    if unchanged and source.stat().st_size <= _PLAIN_BYTES:
        with suppress(NotPlain):
            return served.plain.rows(source.read_bytes()), None
    columns = [feature.column for feature in served.required]
    keep = list(dict.fromkeys(options.keep))
    frame, kept = read_like(source, columns, served.text_levels, options, limits, keep)
    return encode(frame, served.required), kept if keep else None
