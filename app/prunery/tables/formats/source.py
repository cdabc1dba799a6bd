"""What a file is, told from its content alone, and its bytes as text."""

import gzip
import io
import re
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Literal

import chardet

from prunery.errors import InvalidInput, TooLarge
from prunery.limits import Limits

Container = Literal["text", "parquet", "workbook"]

FORMATS = "CSV, TSV, Parquet, JSON records, JSON Lines or xlsx, plain or gzipped"

_CHUNK = 2**20
_ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]
_FOREIGN = {
    rb"\xd0\xcf\x11\xe0": "an old or password-protected Excel workbook",
    rb"%PDF-": "a PDF document",
    rb"BZh[1-9]1AY|\xfd7zXZ|\x28\xb5\x2f\xfd|7z\xbc\xaf|\x1f\x8b": "packed, but not by gzip alone",
    rb"(?i)\s*<(!doctype|html|\?xml)": "HTML or XML",
}


@contextmanager
def unpacked(source: Path | bytes, limits: Limits) -> Iterator[IO[bytes]]:
    """The file as a seekable stream, with gzip undone and the size limit enforced."""
    with ExitStack() as stack:
        file: IO[bytes] = stack.enter_context(
            source.open("rb") if isinstance(source, Path) else io.BytesIO(source)
        )
        check_bytes(size_of(file), limits)
        if _head(file).startswith(b"\x1f\x8b"):
            packed, file = file, stack.enter_context(tempfile.SpooledTemporaryFile(16 * _CHUNK))
            _gunzip(packed, file, limits)
        yield file


def size_of(file: IO[bytes]) -> int:
    size = file.seek(0, io.SEEK_END)
    file.seek(0)
    return size


def check_bytes(size: int, limits: Limits) -> None:
    if size > limits.max_body_bytes:
        raise TooLarge(
            f"Unpacked, the file is larger than the limit of {limits.max_body_bytes:,} bytes. "
            "Send less of it, or raise PRUNERY_MAX_BODY_BYTES."
        )


def container_of(file: IO[bytes]) -> Container:
    head = _head(file)
    if not head:
        raise InvalidInput(f"The file is empty. Send a table as {FORMATS}.")
    for signature, what in _FOREIGN.items():
        if re.match(signature, head):
            raise InvalidInput(f"The file is {what}. Send it as {FORMATS}.")
    if re.match(rb"PAR1[\x00-\x08\x15]", head):
        return "parquet"
    return "workbook" if head.startswith(b"PK\x03\x04") else "text"


@contextmanager
def decoded(file: IO[bytes], encoding: str | None, notes: list[str]) -> Iterator[IO[str]]:
    """The file as text in which every line ends with a line feed."""
    if encoding is None:
        encoding = _detect_encoding(file)
        if encoding.startswith("utf-16"):
            notes.append("Read the text as UTF-16.")
        elif encoding == "cp1252":
            notes.append("Read the text as Windows-1252. If letters look wrong, set `encoding`.")
    file.seek(0)
    text = io.TextIOWrapper(file, encoding)
    try:
        yield text
    except UnicodeError:
        raise InvalidInput(
            f"Line {_first_undecodable_line(file, encoding):,} is not valid {encoding} text. "
            "Set `encoding` to the one that the file was saved in."
        ) from None
    finally:
        text.detach()


def rewind(text: IO[str]) -> None:
    """Go to the first character after any byte-order mark."""
    text.seek(0)
    if text.read(1) != "\ufeff":
        text.seek(0)


def _head(file: IO[bytes]) -> bytes:
    file.seek(0)
    head = file.read(256)
    file.seek(0)
    return head


def _gunzip(packed: IO[bytes], out: IO[bytes], limits: Limits) -> None:
    try:
        with gzip.open(packed) as stream:
            while chunk := stream.read(_CHUNK):
                check_bytes(out.tell() + len(chunk), limits)
                out.write(chunk)
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise InvalidInput(
            "The gzip file is cut short or damaged. Send it again; with curl, use --data-binary."
        ) from None


def _detect_encoding(file: IO[bytes]) -> str:
    data = file.read(size_of(file))  # without a size, a buffered file makes a second copy
    found = chardet.detect(
        data, max_bytes=len(data), include_encodings=_ENCODINGS, compat_names=False
    )["encoding"]
    if found is None:
        raise InvalidInput(
            f"The file does not look like text. Send it as {FORMATS}, or set `encoding`."
        )
    return found


def _first_undecodable_line(file: IO[bytes], encoding: str) -> int:
    file.seek(0)
    text = io.TextIOWrapper(file, encoding, errors="replace")
    line = next((n for n, content in enumerate(text, 1) if "\ufffd" in content), 1)
    text.detach()
    return line
