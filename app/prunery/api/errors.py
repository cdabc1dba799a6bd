"""Every failure as a problem+json reply."""

import logging
from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.middleware.body_limit import MAX_BODY_SIZE_SCOPE_KEY
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.types import Scope

from prunery.api.declarations import PROBLEM_JSON
from prunery.api.remedies import worded
from prunery.errors import Busy, Conflict, InvalidInput, NoSpace, NotFound, PruneryError, TooLarge
from prunery.logs import request_id
from prunery.replies.common import Problem
from prunery.spec.faults import MAX_FAULTS, in_words
from prunery.storage.database import Unavailable
from prunery.text import scrubbed

log = logging.getLogger(__name__)

MAX_SPEC_BYTES = 16 * 2**20
"""The limit on bodies that hold no rows, which are parsed in memory."""

_STATUSES = {
    NotFound: 404,
    Conflict: 409,
    TooLarge: 413,
    InvalidInput: 422,
    Busy: 429,
    Unavailable: 503,
    NoSpace: 503,
}


def problem(
    scope: Scope, status: int, error: str | PruneryError, headers: Mapping[str, str] | None = None
) -> Response:
    """An error's notes are advice on HTTP, and so are left out of its `cause`."""
    cause = scrubbed(str(error))
    remedies, notes = getattr(error, "remedies", ()), getattr(error, "__notes__", ())
    detail = " ".join([worded(scope["app"], cause, remedies) if remedies else cause, *notes])
    title = HTTPStatus(status).phrase
    body = Problem(title=title, status=status, detail=detail, cause=cause, remedies=remedies)
    body.error = detail if scope["path"].startswith(f"{scope['root_path']}/v2") else None
    text = body.model_dump_json(exclude=None if body.error else {"error"})
    return Response(text, status, headers, PROBLEM_JSON)


def too_large(scope: Scope, limit: int) -> TooLarge:
    remedy = "Send less, or raise PRUNERY_MAX_BODY_BYTES."
    if limit == MAX_SPEC_BYTES and not scope["policy"].rows:
        remedy = "Tables go to POST /v1/datasets."
    return TooLarge(f"The body is over this route's limit of {limit:,} bytes. {remedy}")


def problem_for(scope: Scope, error: BaseException) -> Response:
    """The reply for any exception. An unforeseen one is logged, and its text withheld."""
    if isinstance(error, Unavailable):
        log.warning("%s %s", error, error.__cause__ or "")
    for kind, status in _STATUSES.items():
        if isinstance(error, kind):
            return problem(
                scope, status, error, {"Retry-After": "5"} if status in (429, 503) else {}
            )
    if isinstance(error, RequestValidationError):
        faults = dict.fromkeys(map(_in_words, error.errors()))
        return problem(scope, 422, " ".join(list(faults)[:MAX_FAULTS]))
    if isinstance(error, HTTPException):
        if error.status_code == HTTPStatus.REQUEST_ENTITY_TOO_LARGE:
            return problem(scope, 413, too_large(scope, scope[MAX_BODY_SIZE_SCOPE_KEY]))
        return problem(
            scope, error.status_code, f"{error.detail.rstrip('.')}. See /docs.", error.headers
        )
    if isinstance(error, ClientDisconnect):
        return problem(scope, 400, "The connection closed before the whole request arrived.")
    log.error("A request failed unexpectedly.", exc_info=error)
    return problem(
        scope, 500, f"The service failed. Its log has the cause, under {request_id.get()}."
    )


async def handle(request: Request, error: Exception) -> Response:
    return problem_for(request.scope, error)


def _in_words(fault: dict[str, Any]) -> str:
    """One of pydantic's complaints, as a sentence that names the field and the value."""
    source, *place = fault["loc"]
    given = fault.get("input")
    if fault["type"] == "json_invalid":
        return f"The body is not valid JSON at character {place[0]}: {fault['ctx']['error']}."
    if not place and (isinstance(given, bytes) or fault["type"] == "missing"):
        return "Send a JSON object as the body, with Content-Type: application/json."
    return in_words(fault, place, source)
