"""The outermost layer: access, body limits, errors, request ids, metrics and the request log.

It is plain ASGI, in one pass, because a prediction pays for every microsecond spent here.
"""

import logging
import random
from time import perf_counter
from urllib.parse import quote

from fastapi import FastAPI
from starlette.middleware.body_limit import RequestBodyLimitMiddleware
from starlette.responses import RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from prunery.api.errors import MAX_SPEC_BYTES, problem, problem_for, too_large
from prunery.api.middleware import metrics
from prunery.api.middleware.access import Access, Headers
from prunery.api.middleware.inflate import Inflate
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
        self._prefix = services.settings.root_path.rstrip("/")

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._api(scope, receive, send)
        started = perf_counter()
        headers = dict(scope["headers"])
        identity = _identity(headers)
        request_id.set(identity.decode())
        prefix = scope["root_path"] = scope.get("root_path") or self._prefix
        path = scope["path"]
        if prefix:  # A proxy may or may not have taken it off.
            path = path[len(prefix) :] or "/" if f"{path}/".startswith(f"{prefix}/") else path
            scope["path"] = prefix + path
        target = self._find(scope["method"], path)
        scope["policy"], scope["path_params"] = target.policy, target.params
        status = 0

        async def reply(message: Message) -> None:
            nonlocal status
            if not status:
                status = message["status"]
                message["headers"] = [*message.get("headers", ()), (b"x-request-id", identity)]
                if prefix:
                    message["headers"] = [_under(prefix, *each) for each in message["headers"]]
            await send(message)

        try:
            app: ASGIApp | None = self._access.refusal(scope, headers)
            if app is None:
                routed = target.methods is None
                app = (
                    self._limited(scope, headers) if routed else self._unrouted(scope, path, target)
                )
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
        scope["content_length"] = int(headers.get(b"content-length", 0))
        if scope["content_length"] > limit:
            raise too_large(scope, limit)
        packing = headers.get(b"content-encoding", b"").lower()
        if packing in (b"gzip", b"x-gzip", b"deflate"):
            return Inflate(RequestBodyLimitMiddleware(self._api, limit))
        if packing in (b"br", b"zstd", b"compress"):
            return problem(scope, 415, "Pack the body with gzip or deflate, or not at all.")
        if scope["content_length"]:
            return self._shortcut
        return RequestBodyLimitMiddleware(self._api, limit)

    def _unrouted(self, scope: Scope, path: str, target: Target) -> Response:
        if methods := target.methods:
            allow = ", ".join(sorted(methods | {"HEAD"} if "GET" in methods else methods))
            return problem(scope, 405, f"This path takes only {allow}.", {"Allow": allow})
        if path.endswith("/") and self._find(scope["method"], path[:-1]).methods != frozenset():
            # Relative, since only the caller knows the scheme, host and prefix that it used.
            last, query = quote(path.split("/")[-2]), scope["query_string"].decode("latin-1")
            return RedirectResponse(f"../{last}?{query}".removesuffix("?"))
        return problem(scope, 404, "Not Found. See /docs.")


def _under(prefix: str, name: bytes, value: bytes) -> tuple[bytes, bytes]:
    moved = name == b"location" and value.startswith(b"/")
    return name, quote(prefix).encode() + value if moved else value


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
