"""Undoing compression, and taking the table out of an archive, within the limit on size."""

import bz2
import gzip
import io
import lzma
import re
import sys
import tarfile
import zipfile
import zlib
from collections.abc import Callable
from typing import Any

from prunery.errors import InvalidInput, SetOption
from prunery.limits import Limits
from prunery.tables.cells import check_bytes
from prunery.tables.formats.signatures import format_of
from prunery.tables.reading import Reading
from prunery.text import named, quoted

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

_STREAMS: dict[str, Callable[..., Any]] = {
    "gzip": gzip.open,
    "bz2": bz2.open,
    "xz": lzma.open,
    "zstd": zstd.open,
}
_DAMAGE = (OSError, EOFError, ValueError, zlib.error, lzma.LZMAError, zstd.ZstdError)
_MOST_LAYERS = 3
_HIDDEN = re.compile(r"(^|/)(__MACOSX/|\.[^/.])|/$")
_DOCUMENT = re.compile(
    r"(?i)(^|/)(read_?me|licen[cs]e|copying|changelog|citation|index$)[^/]*$"
    r"|\.(md|rst|rtf|pdf|docx?|html?|names|info|png|jpe?g|py|r|ipynb|do|sps|ini|db)$"
)


def unpacked(data: bytes, reading: Reading) -> bytes:
    for layers in range(_MOST_LAYERS + 1):
        check_bytes(len(data), reading.limits)
        kind = format_of(data)
        if kind not in (*_STREAMS, "zip", "tar"):
            return data
        if kind != "gzip":
            reading.confine()
        try:
            if layers < _MOST_LAYERS:
                data = _drained(_opened(io.BytesIO(data), kind, reading), reading.limits)
        except RuntimeError as error:  # how zipfile tells of a password or a rare method
            cause = "needs a password" if "password" in str(error) else "uses a rare compression"
            raise InvalidInput(f"The zip file {cause}. Unpack it, and send the table.") from None
        except (*_DAMAGE, zipfile.BadZipFile, tarfile.TarError):
            raise InvalidInput(f"The {kind} file is cut short or damaged. Send it again.") from None
    raise InvalidInput(f"The file is packed more than {_MOST_LAYERS} times over. Unpack it.")


def _opened(file: io.BytesIO, kind: str, reading: Reading) -> Any:
    if kind == "zip":
        archive = zipfile.ZipFile(file)
        member = archive.getinfo(_choose_member(archive.namelist(), reading))
        check_bytes(member.file_size, reading.limits)
        return archive.open(member)
    if kind == "tar":
        tar = tarfile.TarFile(fileobj=file)
        return tar.extractfile(_choose_member([m.name for m in tar if m.isfile()], reading))
    return _STREAMS[kind](file)


def _drained(stream: io.BufferedIOBase, limits: Limits) -> bytes:
    out = io.BytesIO()
    with stream:
        while chunk := stream.read(2**20):
            check_bytes(out.tell() + len(chunk), limits)
            out.write(chunk)
    return out.getvalue()


def _choose_member(names: list[str], reading: Reading) -> str:
    """The file asked for, or else the only one that is neither hidden nor a document."""
    names = [name for name in names if not _HIDDEN.search(name)]
    tables = [name for name in names if not _DOCUMENT.search(name)]
    choices = [SetOption("member", name, f"read {quoted(name)}") for name in (tables or names)[:5]]
    if (choice := reading.options.member) in names:
        return choice
    if choice is not None and len(names) != 1:
        raise InvalidInput(f"There is no file {quoted(choice)} in {named(names)}.", *choices)
    if len(tables) > 1:
        raise InvalidInput(f"The archive holds several tables: {named(tables)}.", *choices)
    if not tables:
        others = f", only {named(names)}" if names else ""
        raise InvalidInput(f"The archive holds no table{others}.", *choices)
    reading.notes.append(f"Read {quoted(tables[0])} from the archive.")
    return tables[0]
