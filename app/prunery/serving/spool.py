"""Replies that are written to a temporary file first, so that their size costs no memory."""

from collections.abc import AsyncIterator
from functools import partial
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import IO, Annotated

from anyio import to_thread
from fastapi import Depends
from starlette.responses import Response, StreamingResponse

from prunery.serving.jobs import Job, perform
from prunery.serving.pool import perform_elsewhere
from prunery.serving.served import ServedModel

_CHUNK_BYTES = 2**18


class Spool:
    def __init__(self, file: IO[bytes]) -> None:
        self._file = file

    async def reply(self, job: Job, served: ServedModel) -> Response:
        """Have the job done off the event loop, and send what it wrote."""
        path = Path(self._file.name)
        if job.is_heavy(served):
            media_type, headers = await perform_elsewhere(job, served, path)
        else:
            media_type, headers = await to_thread.run_sync(perform, job, served, path)
        size = path.stat().st_size
        if size <= _CHUNK_BYTES:
            return Response(self._file.read(), headers=headers, media_type=media_type)
        chunks = iter(partial(self._file.read, _CHUNK_BYTES), b"")
        return StreamingResponse(chunks, 200, {**headers, "Content-Length": str(size)}, media_type)


async def _spool() -> AsyncIterator[Spool]:
    with NamedTemporaryFile(prefix="prunery-reply-") as file:
        yield Spool(file)


Spooled = Annotated[Spool, Depends(_spool)]
