"""What a request carries: an object as JSON, a file as it is, or a frame as Parquet."""

import io
import json
import os
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import IO, Any, NamedTuple

from prunery.errors import InvalidInput
from prunery.spec.python import as_json

Data = Any
"""A DataFrame of pandas or polars, a list of records, or a file: its path, bytes or open handle."""

_CHUNK_BYTES = 2**20


class Body(NamedTuple):
    chunks: Callable[[], Iterable[bytes]]
    headers: dict[str, str]
    repeatable: bool = True
    """A pipe can be read only once."""


def json_body(fields: object) -> Body:
    try:
        content = json.dumps(as_json(fields)).encode()
    except TypeError as error:
        raise InvalidInput(f"{error}. Give numbers, text, lists and dicts.") from None
    return Body(lambda: [content], _sized(len(content)) | {"Content-Type": "application/json"})


def is_file(data: Data) -> bool:
    is_open = callable(getattr(data, "read", None))
    return is_open or isinstance(data, str | os.PathLike | bytes)


def file_name(data: Data) -> str | None:
    path = data if isinstance(data, str | os.PathLike) else is_file(data) and _name_of(data)
    return os.fsencode(Path(path).name).decode(errors="replace")[:200] if path else None


def table_body(data: Data) -> Body:
    if isinstance(data, str | os.PathLike):
        path = Path(data).expanduser()
        size, regular = path.stat().st_size, path.is_file()
        return Body(partial(_read_path, path), _sized(size) if regular else {}, regular)
    if not is_file(data):
        data = _parquet(data)
    elif isinstance(data, io.TextIOBase):
        data = data.read().encode()
    file = io.BytesIO(data) if isinstance(data, bytes) else data
    if not file.seekable():
        return Body(partial(_read, file), {}, repeatable=False)
    start = file.tell()
    return Body(partial(_read, file, start), _sized(file.seek(0, os.SEEK_END) - start))


def _parquet(frame: Data) -> bytes:
    # Slow to import, and files have no need of them.
    from pyarrow import parquet

    from prunery.frames import to_arrow

    parquet.write_table(to_arrow(frame), file := io.BytesIO(), write_statistics=False)
    return file.getvalue()


def _name_of(file: object) -> str | None:
    return name if isinstance(name := getattr(file, "name", None), str) else None


def _sized(size: int) -> dict[str, str]:
    return {"Content-Length": str(size)}


def _read_path(path: Path) -> Iterator[bytes]:
    with path.open("rb") as file:
        yield from _read(file)


def _read(file: IO[bytes], start: int | None = None) -> Iterator[bytes]:
    if start is not None:
        file.seek(start)
    yield from iter(partial(file.read, _CHUNK_BYTES), b"")
