"""Every failure as a problem+json reply."""

import logging
from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.types import Scope

from prunery.api.replies import PROBLEM_JSON, Problem
from prunery.errors import Busy, Conflict, InvalidInput, NotFound, PruneryError, TooLarge
from prunery.logs import request_id
from prunery.storage.database import Unavailable

log = logging.getLogger(__name__)

_STATUSES = {
    NotFound: 404,
    Conflict: 409,
    TooLarge: 413,
    InvalidInput: 422,
    Busy: 429,
    Unavailable: 503,
}
_MAX_FAULTS = 5


def problem(
    scope: Scope, status: int, detail: str, headers: Mapping[str, str] | None = None
) -> Response:
    detail = detail.encode(errors="backslashreplace").decode()
    body = Problem(title=HTTPStatus(status).phrase, status=status, detail=detail)
    if scope["path"].startswith("/v2"):
        body.error = detail
    return Response(body.model_dump_json(exclude_none=True), status, headers, PROBLEM_JSON)


def problem_for(scope: Scope, error: BaseException) -> Response:
    """The reply for any exception. An unforeseen one is logged, and its text withheld."""
    if isinstance(error, Unavailable):
        log.warning("The database is not answering. %s", error.__cause__)
    for kind, status in _STATUSES.items():
        if isinstance(error, kind):
            return problem(
                scope, status, str(error), {"Retry-After": "5"} if status in (429, 503) else {}
            )
    if isinstance(error, RequestValidationError):
        faults = dict.fromkeys(map(_in_words, error.errors()))
        return problem(scope, 422, " ".join(list(faults)[:_MAX_FAULTS]))
    if isinstance(error, HTTPException):
        # FastAPI wraps whatever is raised while it reads a body.
        if isinstance(error.__cause__, PruneryError):
            return problem_for(scope, error.__cause__)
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
    # Pydantic names the branch of a union as if it were a field.
    steps = [str(step) for step in place if not _is_type_name(step)]
    field = ".".join(steps) or source
    if fault["type"] == "extra_forbidden":
        return f"{field}: there is no such field. Check its spelling against /docs."
    message = fault["msg"].removeprefix("Value error, ").rstrip(".")
    shown = "" if isinstance(given, dict | list) else f" (got {given!r:.80})"
    return f"{field}: {message}{shown}."


def _is_type_name(step: str | int) -> bool:
    names = ("bool", "int", "float", "str")
    return isinstance(step, str) and (
        step in names or "[" in step or step.startswith("constrained-")
    )
