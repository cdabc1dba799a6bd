"""The outermost layer: access, body limits, errors, request ids, metrics and the request log.

It is plain ASGI, in one pass, because a prediction pays for every microsecond spent here.
"""

import logging
import random
from time import perf_counter
from urllib.parse import quote

from fastapi import FastAPI
from starlette.middleware.body_limit import RequestBodyLimitMiddleware
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from prunery.api.errors import MAX_SPEC_BYTES, problem_for, too_large
from prunery.api.middleware import metrics
from prunery.api.middleware.access import Access, Headers
from prunery.api.middleware.policy import Target, finder
from prunery.api.middleware.shortcut import Shortcut
from prunery.api.services import Services
from prunery.logs import request_id

log = logging.getLogger(__name__)


class Gateway:
    def __init__(self, api: FastAPI, services: Services) -> None:
        self._api, self._shortcut, self._find = api, Shortcut(api, services), finder(api)
        self._access = Access(services.settings)
        self._max_body_bytes = services.settings.max_body_bytes

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._api(scope, receive, send)
        started = perf_counter()
        headers = dict(scope["headers"])
        identity = _identity(headers)
        request_id.set(identity.decode())
        target = self._find(scope["method"], scope["path"])
        scope["policy"], scope["path_params"] = target.policy, target.params
        status = 0

        async def reply(message: Message) -> None:
            nonlocal status
            if not status:
                status = message["status"]
                message["headers"] = [*message.get("headers", ()), (b"x-request-id", identity)]
            await send(message)

        try:
            app = self._access.refusal(scope, headers) or self._limited(scope, headers)
            await app(scope, receive, reply)
        except Exception as error:
            if not status:
                await problem_for(scope, error)(scope, receive, reply)
            elif status != 500:  # FastAPI raises again an error that it has answered.
                raise
        finally:
            _account(scope, target, status, perf_counter() - started)

    def _limited(self, scope: Scope, headers: Headers) -> ASGIApp:
        """A stated length is judged here, since Starlette would refuse it in plain text."""
        limit = self._max_body_bytes
        if not scope["policy"].rows:
            limit = min(limit, MAX_SPEC_BYTES)
        if b"content-length" not in headers:
            return RequestBodyLimitMiddleware(self._api, limit)
        scope["content_length"] = int(headers[b"content-length"])
        if scope["content_length"] > limit:
            raise too_large(scope, limit)
        return self._shortcut


def _identity(headers: Headers) -> bytes:
    """The caller's request id if it is a plain one, or else a new one."""
    given = headers.get(b"x-request-id")
    if given and len(given) <= 64 and given.translate(None, b"-_.").isalnum():
        return given
    return b"%016x" % random.getrandbits(64)


def _account(scope: Scope, target: Target, status: int, seconds: float) -> None:
    method = scope["method"]
    metrics.record(method, target.template, status, seconds)
    level = logging.DEBUG if status < 400 and target.policy.busy else logging.INFO
    if log.isEnabledFor(level):
        path = quote(scope["path"], errors="replace")
        fields = {"method": method, "path": path, "status": status, "ms": round(seconds * 1e3, 1)}
        log.log(level, "%s %s %d", method, path, status, extra=fields)
