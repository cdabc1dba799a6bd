"""The outermost layer: access, body limits, errors, request ids, metrics and the request log.

It is plain ASGI, in one pass, because a prediction pays for every microsecond spent here.
"""

import logging
import random
from time import perf_counter
from urllib.parse import quote

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from prunery.api.errors import problem_for
from prunery.api.middleware import metrics
from prunery.api.middleware.access import Access, Headers
from prunery.errors import TooLarge
from prunery.logs import request_id
from prunery.settings import Settings

MAX_SPEC_BYTES = 16 * 2**20
"""The limit on bodies that hold no rows, which are parsed in memory."""

_ROW_ROUTES = ("/v1/datasets", "/predict", "/infer")
_BUSY_ROUTES = ("/predict", "/infer", "/healthz", "/readyz", "/live", "/ready", "/metrics")
"""Their successes are counted, but logged only at the debug level."""

log = logging.getLogger(__name__)


class Gateway:
    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self.app = app
        self._access = Access(settings)
        self._max_body_bytes = settings.max_body_bytes

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        started = perf_counter()
        headers = dict(scope["headers"])
        identity = _identity(headers)
        request_id.set(identity.decode())
        status = 0

        async def reply(message: Message) -> None:
            nonlocal status
            if not status:
                status = message["status"]
                message["headers"] = [*message.get("headers", ()), (b"x-request-id", identity)]
            await send(message)

        try:
            app = self._access.refusal(scope, headers) or self.app
            await app(scope, self._limited(scope, headers, receive), reply)
        except Exception as error:
            if not status:
                await problem_for(scope, error)(scope, receive, reply)
            elif status != 500:  # FastAPI raises again an error that it has answered.
                raise
        finally:
            _account(scope, status, perf_counter() - started)

    def _limited(self, scope: Scope, headers: Headers, receive: Receive) -> Receive:
        limit = self._max_body_bytes
        if not scope["path"].endswith(_ROW_ROUTES):
            limit = min(limit, MAX_SPEC_BYTES)
        if b"content-length" in headers:
            if int(headers[b"content-length"]) > limit:
                raise self._too_large(limit)
            return receive
        received = 0

        async def counted() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if received > limit:
                raise self._too_large(limit)
            return message

        return counted

    def _too_large(self, limit: int) -> TooLarge:
        remedy = "Send less, or raise PRUNERY_MAX_BODY_BYTES."
        if limit < self._max_body_bytes:
            remedy = "Tables go to POST /v1/datasets."
        return TooLarge(f"The body is over this route's limit of {limit:,} bytes. {remedy}")


def _identity(headers: Headers) -> bytes:
    """The caller's request id if it is a plain one, or else a new one."""
    given = headers.get(b"x-request-id")
    if given and len(given) <= 64 and given.translate(None, b"-_.").isalnum():
        return given
    return b"%016x" % random.getrandbits(64)


def _account(scope: Scope, status: int, seconds: float) -> None:
    method, route = scope["method"], getattr(scope.get("route"), "path", "unmatched")
    metrics.record(method, route, status, seconds)
    level = logging.DEBUG if status < 400 and route.endswith(_BUSY_ROUTES) else logging.INFO
    if log.isEnabledFor(level):
        path = quote(scope["path"], errors="replace")
        fields = {"method": method, "path": path, "status": status, "ms": round(seconds * 1e3, 1)}
        log.log(level, "%s %s %d", method, path, status, extra=fields)
