"""A file's bytes as UTF-8, in which every line ends with a line feed."""

import codecs
import re
from itertools import chain, islice

import chardet

from prunery.errors import InvalidInput, SetOption
from prunery.tables.formats.signatures import FORMATS
from prunery.tables.reading import Reading
from prunery.text import counted

_UNICODE = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
_CODE_PAGES = [*(f"cp{page}" for page in (*range(1250, 1258), 874, 932, 949)), "gb18030", "big5"]
"""What Excel saves in, around the world."""
_WESTERN_LEAD = 0.025
"""chardet's confidence that another code page needs beyond Windows-1252's. Without it, a fifth
of small Western files went to another page. A single letter is no evidence at all."""
_MARKS = (codecs.BOM_UTF8, codecs.BOM_LE, codecs.BOM_BE, codecs.BOM_UTF32_BE)
_CONTROL = re.compile(rb"[\x00-\x08\x0e-\x19]")
_WORD = re.compile(rb"(?<![A-Za-z])[A-Za-z]*+[\x80-\xff][A-Za-z\x80-\xff@\[-`{}~]{,200}")
_SET_ENCODING = SetOption("encoding", None, "name the encoding that the file was saved in")
_CHUNK = 2**20


def as_utf8(data: bytes, reading: Reading) -> bytes:
    given = None if data.startswith(_MARKS) else reading.options.encoding
    is_utf8 = _is_utf8(data)
    encoding = given or _detect(data, is_utf8, reading)
    if encoding != "utf-8" or not is_utf8:
        data = _decoded(data, encoding, bool(given) or "utf-16" in encoding, reading)
    return data.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in data else data


def _is_utf8(data: bytes) -> bool:
    decoder = codecs.getincrementaldecoder("utf-8")()
    try:
        for start in range(0, len(data), _CHUNK):
            decoder.decode(data[start : start + _CHUNK], final=start + _CHUNK >= len(data))
    except UnicodeError:
        return False
    return True


def _decoded(data: bytes, encoding: str, is_sure: bool, reading: Reading) -> bytes:
    try:
        return data.decode(encoding).encode()
    except UnicodeError:
        text = data.decode(encoding, "replace")
    line = text.partition("\ufffd")[0].count("\n") + 1
    if is_sure:
        raise InvalidInput(f"Line {line:,} is not valid {encoding} text.", _SET_ENCODING)
    lost = counted(text.count("\ufffd"), "character")
    reading.notes.append(f"Read as \ufffd what is not {encoding} text: {lost}, from line {line:,}.")
    return text.encode()


def _detect(data: bytes, is_utf8: bool, reading: Reading) -> str:
    encoding: str | None = "utf-8"
    if data.startswith(_MARKS) or _CONTROL.search(data, 0, 4096):
        pages = [*_UNICODE, "latin-1"]
        encoding = chardet.detect(data, include_encodings=pages, compat_names=False)["encoding"]
    if encoding is None:
        raise InvalidInput(f"The file does not look like text. Send {FORMATS}.", _SET_ENCODING)
    if encoding not in _UNICODE[1:]:
        encoding = "utf-8" if is_utf8 else _code_page(data, reading)
    if not encoding.startswith("utf-8"):
        name = encoding.upper().replace("CP", "Windows-")
        reading.notes.append(f"Read the text as {name}. If letters look wrong, set `encoding`.")
    return encoding


def _code_page(data: bytes, reading: Reading) -> str:
    """Judged by the words that are not ASCII, since the rest of a table only dilutes them."""
    chunks = (
        chunk
        for at in range(0, len(data), _CHUNK)
        if not (chunk := data[at : at + _CHUNK]).isascii()
    )
    found = islice(chain.from_iterable(map(_WORD.findall, chunks)), 100_000)
    words = list(dict.fromkeys(found))[:1000]
    if 2 * sum(map(_is_utf8, words)) > len(words):
        return "utf-8"
    sample = b" ".join([*words, b""])
    guesses = chardet.detect_all(
        sample, ignore_threshold=True, include_encodings=_CODE_PAGES, compat_names=False
    )
    odds = {"cp1252": 0.0} | {g["encoding"]: g["confidence"] for g in guesses if g["encoding"]}
    odds["cp1252"] += _WESTERN_LEAD if sum(byte > 127 for byte in set(sample)) > 1 else 1
    # A model's names and levels show how its files are saved, however few the rows.
    known = "\n".join(chain(reading.expected, *reading.levels.values()))

    def rank(page: str) -> tuple[int, float]:
        return sum(word.decode(page, "replace") in known for word in words[:50]), odds.get(page, 0)

    return max([*odds, *_CODE_PAGES], key=rank)
