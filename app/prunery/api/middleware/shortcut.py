"""Small, plain predictions, answered on the event loop before the framework sees them.

Routing, dependencies and a hop to a thread cost many times what a tree does. This layer only
ever gives the reply that the route would. Whatever it cannot answer at once, every error
included, goes on to the route with its body intact.
"""

import re
from contextlib import suppress
from typing import NamedTuple

import simdjson
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from prunery.errors import PruneryError
from prunery.limits import Limits
from prunery.model.plain import NotPlain
from prunery.serving import tensors
from prunery.serving.answers import Answer, Reply, as_json
from prunery.serving.served import SMALL_BODY_BYTES, ServedModel
from prunery.serving.tensor_replies import reply

_PATH = re.compile(r"/v1/models/([^/]+)/predict|/v2/models/([^/]+)/infer")
_EXPLAIN = {b"": False, b"explain=false": False, b"explain=true": True}
_HEADER_LENGTH = tensors.HEADER_LENGTH.encode()
_MOST_NUMBERS = 100_000
_MOST_EXPLAINED = 100


class _Route(NamedTuple):
    """What the metrics are labelled with."""

    path: str


_PREDICT, _INFER = _Route("/v1/models/{ref}/predict"), _Route("/v2/models/{ref}/infer")


class Shortcut:
    def __init__(self, app: ASGIApp, limits: Limits) -> None:
        self.app, self._limits = app, limits
        self._parser = simdjson.Parser()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        match = scope.get("method") == "POST" and _PATH.fullmatch(scope["path"])
        served = match and scope["state"]["models"].loaded(match[1] or match[2])
        if not (match and served and scope["query_string"] in _EXPLAIN):
            return await self.app(scope, receive, send)
        headers = dict(scope["headers"])
        size = int(headers.get(b"content-length", 0))
        if not 0 < size <= SMALL_BODY_BYTES or b"csv" in headers.get(b"accept", b"").lower():
            return await self.app(scope, receive, send)

        messages = [await receive()]
        while messages[-1].get("more_body"):
            messages.append(await receive())
        body = b"".join([message.get("body", b"") for message in messages])
        answer = None
        with suppress(NotPlain, PruneryError):
            if match[1]:
                answer = self._predict(served, body, _EXPLAIN[scope["query_string"]])
            else:
                answer = self._infer(served, match[2], body, headers.get(_HEADER_LENGTH))
        if answer is not None:
            scope["route"] = _PREDICT if match[1] else _INFER
            return await _send(answer, send)

        async def replay() -> Message:
            return messages.pop(0) if messages else await receive()

        return await self.app(scope, replay, send)

    def _predict(self, served: ServedModel, body: bytes, explain: bool) -> Reply:
        values = served.plain.rows(body)
        self._check_size(served, values.shape[1], explain)
        answer = Answer(served, served.predictor.route(values), served.warnings(values), explain)
        return Reply(as_json(answer), "application/json", {})

    def _infer(self, served: ServedModel, ref: str, body: bytes, length: bytes | None) -> Reply:
        request = tensors.parse(
            body, None if length is None else length.decode("latin-1"), self._parser
        )
        self._check_size(served, request.inputs[0].shape[0], explain=False)
        return reply(served, ref, request, tensors.plain_values(served, request))

    def _check_size(self, served: ServedModel, rows: int, explain: bool) -> None:
        """A small body can still ask for a large reply."""
        served.check_size(rows, self._limits)
        if rows * served.width > _MOST_NUMBERS or (explain and rows > _MOST_EXPLAINED):
            raise NotPlain


async def _send(answer: Reply, send: Send) -> None:
    body = b"".join(answer.parts)
    headers = [
        (b"content-type", answer.media_type.encode()),
        (b"content-length", b"%d" % len(body)),
    ]
    for name, value in answer.headers.items():
        headers.append((name.encode(), value.encode()))
    await send({"type": "http.response.start", "status": 200, "headers": headers})
    await send({"type": "http.response.body", "body": body})
