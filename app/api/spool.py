"""Replies that are written to a temporary file first, so that their size costs no memory."""

from collections.abc import AsyncIterator, Iterable, Mapping
from functools import partial
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import IO, Annotated

from fastapi import Depends
from starlette.responses import Response, StreamingResponse

_CHUNK_BYTES = 2**18


class Spool:
    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self.path = Path(file.name)

    def reply(self, media_type: str, headers: Mapping[str, str]) -> Response:
        """What has been written to `path`."""
        size = self.path.stat().st_size
        if size <= _CHUNK_BYTES:
            return Response(self._file.read(), headers=headers, media_type=media_type)
        chunks = iter(partial(self._file.read, _CHUNK_BYTES), b"")
        return StreamingResponse(chunks, 200, {**headers, "Content-Length": str(size)}, media_type)


def write(path: Path, parts: Iterable[bytes]) -> None:
    # Opened without creating it: if the caller has gone, so has the file.
    with path.open("r+b") as file:
        file.writelines(parts)


async def _spool() -> AsyncIterator[Spool]:
    with NamedTemporaryFile(prefix="prunery-reply-") as file:
        yield Spool(file)


Spooled = Annotated[Spool, Depends(_spool)]
