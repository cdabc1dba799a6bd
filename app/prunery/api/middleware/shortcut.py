"""Answering on the event loop: routing, dependencies and a thread cost many times what a tree does.

Whatever a route's shortcut cannot answer at once, every error included, goes on to the route with
its body intact.
"""

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from prunery.api.services import Services
from prunery.errors import PruneryError
from prunery.model.plain import NotPlain
from prunery.serving.served import SMALL_BODY_BYTES


class Shortcut:
    def __init__(self, app: ASGIApp, services: Services) -> None:
        self._app, self._models, self._limits = app, services.models, services.settings
        self._count = services.traffic.count

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        shortcut = scope["policy"].shortcut
        served = shortcut and self._models.loaded(scope["path_params"]["ref"])
        if not (served and scope["content_length"] <= SMALL_BODY_BYTES):
            return await self._app(scope, receive, send)
        messages = [await receive()]
        while messages[-1].get("more_body"):
            messages.append(await receive())
        body = b"".join([message.get("body", b"") for message in messages])

        async def replay() -> Message:
            return messages.pop(0) if messages else await receive()

        try:
            reply = shortcut(served, scope, body, self._limits)
        except (NotPlain, PruneryError):
            reply = None
        if reply is None:  # Out here, the exception no longer holds on to the parser.
            return await self._app(scope, replay, send)
        body = b"".join(reply.parts)
        self._count(served.id, reply.answer)
        headers = [(name.encode(), value.encode()) for name, value in reply.headers.items()]
        headers.append((b"content-length", b"%d" % len(body)))
        await send({"type": "http.response.start", "status": 200, "headers": headers})
        return await send({"type": "http.response.body", "body": body})
