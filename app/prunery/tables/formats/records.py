"""Delimited text as blocks of whole records, each with its true line and number of fields.

polars splits fields quickly, but pads a short row without a word and knows no line numbers. So
the structure is worked out here first, by array operations on the bytes.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from prunery.errors import InvalidInput, SetOption

Bits = NDArray[np.uint64]
"""One flag for each byte of a block, 64 to a word, lowest bit first."""

_BIT = np.uint64(1) << np.arange(64, dtype=np.uint64)
_QUOTE, _NEWLINE, _ZERO = b'"\n0'
_MOST_EXTENSIONS = 200
_LINES_AT_ONCE = 4096
_LONGEST_CELL = 2**24
NO_QUOTING = SetOption("quoting", "none", "read quotes as plain text")


@dataclass(frozen=True)
class Block:
    data: bytes
    """UTF-8, quoted strictly by RFC 4180, and ending with a line feed."""
    starts: NDArray[np.intp]
    """Where each record starts, and then the length of `data`."""
    lines: NDArray[np.int64]
    end_line: int
    """The line after the last."""
    widths: NDArray[np.int64]
    blank: NDArray[np.bool_]
    """Records of nothing but delimiters of any kind, spaces and empty quotes."""
    separators: Bits

    def record(self, index: int) -> str:
        return self.data[self.starts[index] : self.starts[index + 1] - 1].decode()

    def zero_led(self, delimiter: str) -> set[int]:
        """The columns in which a cell or a word starts with a zero and another digit."""
        codes = np.frombuffer(self.data, np.uint8)
        opens = (codes == ord(delimiter)) | (codes <= _QUOTE)
        leads = codes[:-1] == _ZERO
        leads[1:] &= opens[:-2]
        found = np.flatnonzero(leads & (codes[1:] - np.uint8(_ZERO) < 10))
        if not len(found):
            return set()
        starts = self.starts[np.searchsorted(self.starts, found, "right") - 1]
        ahead, at = np.split(_count_before(self.separators, np.append(starts, found)), 2)
        return set(np.flatnonzero(np.bincount(at - ahead)).tolist())

    def only(self, keep: NDArray[np.bool_]) -> bytes:
        if keep.all():
            return self.data
        return np.frombuffer(self.data, np.uint8)[np.repeat(keep, np.diff(self.starts))].tobytes()


class _OpenQuote(Exception):
    def __init__(self, data: bytes, position: int, may_close_later: bool) -> None:
        self.lines_before = data.count(b"\n", 0, position)
        self.may_close_later = may_close_later


def start_of(line: int, text: bytes) -> int:
    """Where a line, counted from 1, starts; or the length of a text that has fewer."""
    at = 0
    while line > 1 and at < len(text):
        if line > _LINES_AT_ONCE:
            line, at = (
                line - text.count(b"\n", at, at + _LINES_AT_ONCE - 1),
                at + _LINES_AT_ONCE - 1,
            )
        else:
            line, at = line - 1, _end_of_line(text, at)
    return min(at, len(text))


def blocks(text: bytes, delimiter: str, size: int, first_line: int) -> Iterator[Block]:
    """The text from `first_line` on, about `size` bytes at a time."""
    start = start_of(first_line, text)
    while start < len(text):
        data, start = _whole_records(text, start, start + size, delimiter, first_line)
        block = _scan(data, delimiter, first_line)
        first_line = block.end_line
        yield block


def fields(record: str, delimiter: str) -> list[str]:
    """The cells of one record of a Block."""
    if '"' not in record:
        return record.split(delimiter)
    mark = re.escape(delimiter)
    found = re.findall(f'(?:"((?:[^"]++|"")*+)"|([^{mark}]*+)){mark}', record + delimiter)
    return [bare or quoted.replace('""', '"') for quoted, bare in found]


def _end_of_line(text: bytes, at: int) -> int:
    return text.find(b"\n", at) + 1 or len(text)


def _whole_records(
    text: bytes, start: int, stop: int, delimiter: str, first_line: int
) -> tuple[bytes, int]:
    """Lines with strict quoting, and where they end: later, if `stop` is inside a quoted cell."""
    stop, extensions = _end_of_line(text, stop), 0
    while True:
        data = text[start:stop]
        try:
            ended = data if data.endswith(b"\n") else data + b"\n"
            return _strictly_quoted(ended, delimiter.encode()), stop
        except _OpenQuote as quote:
            extensions += 1
            may_close = quote.may_close_later and extensions < _MOST_EXTENSIONS
            if not (may_close and (stop := _through_next_quote(text, stop))):
                raise InvalidInput(
                    f"A quote opens on line {first_line + quote.lines_before:,} and is not closed "
                    'at the end of its cell. Close it, and write a quote inside a cell as "". '
                    "If the file is cut short, send it again.",
                    NO_QUOTING,
                ) from None


def _through_next_quote(text: bytes, start: int) -> int:
    """The end of the first line with an unpaired quote, or 0 if none comes soon enough."""
    limit = start + _LONGEST_CELL
    while (at := text.find(b'"', start, limit)) >= 0:
        start = _end_of_line(text, at)
        if text.count(b'"', at, start) % 2:
            return start
    return 0


def _strictly_quoted(data: bytes, delimiter: bytes) -> bytes:
    if b'"' not in data:
        return data
    codes = np.frombuffer(data, np.uint8)
    quotes = np.flatnonzero(codes == _QUOTE)
    # Before the first byte, index −1 finds the final line feed, which suits.
    outer = np.concatenate([codes[quotes[::2] - 1], codes[quotes[1::2] + 1]])
    if not ((outer == delimiter[0]) | (outer == _NEWLINE) | (outer == _QUOTE)).all():
        return _requote(data, delimiter)
    if len(quotes) % 2:
        openings = quotes[::2][codes[quotes[::2] - 1] != _QUOTE]
        raise _OpenQuote(data, int(openings[-1]), may_close_later=True)
    return data


def _requote(data: bytes, delimiter: bytes) -> bytes:
    """Drop spaces around quoted cells, and keep quotes that are only text (5" nail) as text."""
    pattern = rb"""(?<![^MARK\n]) (?:
        PAD (?P<quoted> "(?:[^"]++|"")*+" ) PAD (?=[MARK\n])
      | (?P<open> PAD " (?: (?P<to_end> (?:[^"]++|"")*+ \Z ) | (?![^"MARK\n]*+") ) )
      | (?P<text> [^"MARK\n]*+ " [^MARK\n]*+ ) )"""
    padding = b"" if delimiter == b" " else rb"[ ]*+"
    pattern = pattern.replace(b"MARK", b"\\x%02x" % delimiter[0]).replace(b"PAD", padding)

    def strict(cell: re.Match[bytes]) -> bytes:
        if cell["open"]:
            raise _OpenQuote(data, cell.start(), may_close_later=cell["to_end"] is not None)
        return cell["quoted"] or b'"%s"' % cell["text"].replace(b'"', b'""')

    return re.sub(pattern, strict, data, flags=re.VERBOSE)


def _scan(data: bytes, delimiter: str, first_line: int) -> Block:
    codes = np.frombuffer(data, np.uint8)
    line_ends = np.flatnonzero(codes == _NEWLINE)
    separators = _bits(codes == ord(delimiter))
    last_lines = np.arange(len(line_ends))
    if b'"' in data:
        inside = _odd_so_far(_bits(codes == _QUOTE))
        separators &= ~inside
        last_lines = last_lines[inside[line_ends >> 6] & _BIT[line_ends & 63] == 0]
    ends = line_ends[last_lines]
    starts = np.append(0, ends + 1)
    lines = first_line + np.append(0, last_lines[:-1] + 1)
    widths = np.diff(_count_before(separators, ends), prepend=0) + 1
    blank = _blank(codes, starts, delimiter)
    return Block(data, starts, lines, first_line + len(line_ends), widths, blank, separators)


def _bits(flags: NDArray[np.bool_]) -> Bits:
    packed = np.packbits(flags, bitorder="little")
    return np.append(packed, np.zeros(-len(packed) % 8, np.uint8)).view("<u8")


def _odd_so_far(bits: Bits) -> Bits:
    """Each bit, set if an odd number of `bits` are set up to and including it."""
    for shift in (1, 2, 4, 8, 16, 32):
        bits = bits ^ (bits << np.uint64(shift))
    odd_words = np.bitwise_xor.accumulate(bits >> 63)
    bits[1:] ^= -odd_words[:-1]
    return bits


def _count_before(bits: Bits, positions: NDArray[np.intp]) -> NDArray[np.int64]:
    words = positions >> 6
    through_word = np.cumsum(np.bitwise_count(bits), dtype=np.int64)[words]
    counts: NDArray[np.int64] = through_word - np.bitwise_count(bits[words] & -_BIT[positions & 63])
    return counts


def _blank(codes: NDArray[np.uint8], starts: NDArray[np.intp], delimiter: str) -> NDArray[np.bool_]:
    content = np.ones(256, np.bool_)
    content[list(f'{delimiter},;| \t\n"\0\x1a'.encode())] = False
    first, second = codes[starts[:-1]], codes[np.minimum(starts[:-1] + 1, starts[1:] - 1)]
    blank: NDArray[np.bool_] = ~(content[first] | content[second])
    if blank.any():
        blank = ~np.logical_or.reduceat(content.take(codes), starts[:-1])
    return blank
