"""What a file is, told from its content alone, and its bytes as text."""

import codecs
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

from prunery.errors import InvalidInput, SetOption, TooLarge
from prunery.limits import Limits
from prunery.tables.reading import Reading

Container = Literal["text", "parquet", "workbook"]

FORMATS = "CSV, TSV, Parquet, JSON records, JSON Lines or xlsx, plain or gzipped"

_CHUNK = 2**20
_ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
_MARKS = (codecs.BOM_UTF8, codecs.BOM_LE, codecs.BOM_BE, codecs.BOM_UTF32_BE)
_SET_ENCODING = SetOption("encoding", None, "name the encoding that the file was saved in")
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
def decoded(file: IO[bytes], reading: Reading) -> Iterator[IO[str]]:
    """The file as text in which every line ends with a line feed."""
    given = reading.options.encoding
    encoding = given if given and not _head(file).startswith(_MARKS) else _detect_encoding(file)
    if not given and encoding.startswith(("utf-16", "cp1252")):
        name = "Windows-1252" if encoding == "cp1252" else "UTF-16"
        reading.notes.append(f"Read the text as {name}. If letters look wrong, set `encoding`.")
    text = io.TextIOWrapper(file, encoding)
    try:
        yield text
    except UnicodeError:
        file.seek(0)
        lines = codecs.decode(file.read(), encoding, "replace").partition("\ufffd")[0].count("\n")
        cause = f"Line {lines + 1:,} is not valid {encoding} text."
        raise InvalidInput(cause, _SET_ENCODING) from None
    finally:
        text.detach()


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
        raise InvalidInput("The gzip file is cut short or damaged. Send it again.") from None


def _detect_encoding(file: IO[bytes]) -> str:
    data = file.read(size_of(file))  # without a size, a buffered file makes a second copy
    found = chardet.detect(
        data, max_bytes=len(data), include_encodings=_ENCODINGS, compat_names=False
    )["encoding"]
    if found is None:
        raise InvalidInput(f"The file does not look like text. Send {FORMATS}.", _SET_ENCODING)
    return found
