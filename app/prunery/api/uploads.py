"""Receiving a file, as the raw body or as a multipart field. The gateway limits its size."""

import shutil
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import IO, Any, NamedTuple

from anyio import to_thread
from starlette.datastructures import UploadFile
from starlette.requests import Request

from prunery.errors import InvalidInput
from prunery.scratch import scratch_folder

_BUFFER_BYTES = 4 * 2**20
_FILE = {
    "type": "string",
    "format": "binary",
    "description": "A table in any supported format.",
    "examples": ["tenure,Churn\n3,Yes\n40,No\n"],
}

FILE_CONTENT: dict[str, Any] = {
    "multipart/form-data": {
        "schema": {"type": "object", "properties": {"file": _FILE}, "required": ["file"]}
    },
    "application/octet-stream": {"schema": _FILE, "example": _FILE["examples"][0]},
}
"""The OpenAPI `content` of a request body that `received` reads."""


class Upload(NamedTuple):
    path: Path
    filename: str | None


@asynccontextmanager
async def received(request: Request) -> AsyncIterator[Upload]:
    """The request's file, streamed to a temporary one that lasts for the block."""
    with scratch_folder() as folder, (folder / "upload").open("w+b") as file:
        filename, media_type = None, request.headers.get("content-type", "").lower()
        if media_type.startswith("multipart/form-data"):
            async with request.form(max_files=1, max_fields=20) as form:
                part = form.get("file")
                if not isinstance(part, UploadFile):
                    raise InvalidInput(
                        "The form has no file in a field named 'file'. With curl: -F file=@data.csv"
                    )
                if others := sorted(set(form) - {"file"}):
                    raise InvalidInput(f"Send {others[0]!r} in the query string, not in the form.")
                filename = part.filename
                await to_thread.run_sync(shutil.copyfileobj, part.file, file, _BUFFER_BYTES)
        else:
            pending = bytearray()
            async for chunk in request.stream():
                pending += chunk
                if len(pending) >= _BUFFER_BYTES:
                    await to_thread.run_sync(file.write, pending)
                    pending.clear()
            file.write(pending)
        file.flush()
        try:
            yield Upload(folder / "upload", filename)
        except InvalidInput as error:
            # That is the type that curl gives to both -d and --data-binary.
            if "urlencoded" in media_type and _is_one_line(file):
                error.add_note("With curl, use --data-binary, since -d drops the line breaks.")
            raise


def _is_one_line(file: IO[bytes]) -> bool:
    file.seek(0)
    start = file.read(_BUFFER_BYTES)
    return b"\n" not in start and not start.startswith((b"{", b"["))
