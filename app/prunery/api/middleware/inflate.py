"""Bodies sent with `Content-Encoding: gzip` or `deflate`, unpacked as they are read."""

import zlib

from anyio.lowlevel import checkpoint
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_EITHER_HEADER = 32 + zlib.MAX_WBITS
_CHUNK_BYTES = 2**18


class Inflate:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        stream, pending, more = zlib.decompressobj(_EITHER_HEADER), b"", True

        async def inflated() -> Message:
            nonlocal stream, pending, more
            if not pending and (more or stream.eof):
                if (message := await receive())["type"] != "http.request":
                    return message
                pending, more = message.get("body", b""), message.get("more_body", False)
            await checkpoint()
            if stream.eof and pending:  # A gzip file may have several members.
                stream = zlib.decompressobj(_EITHER_HEADER)
            try:
                body = stream.decompress(pending, _CHUNK_BYTES)
            except zlib.error:
                raise HTTPException(
                    400, "The body is not packed as Content-Encoding says"
                ) from None
            pending = stream.unused_data if stream.eof else stream.unconsumed_tail
            if not (body or pending or more or stream.eof):
                raise HTTPException(400, "The packed body is cut short")
            unfinished = bool(pending or more or not stream.eof)
            return {"type": "http.request", "body": body, "more_body": unfinished}

        await self._app(scope, inflated, send)
