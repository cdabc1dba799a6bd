"""Where the table lies in a delimited text: its delimiter, its header and its first row."""

import csv
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from statistics import mode

import clevercsv
import numpy as np

from prunery.errors import InvalidInput, SetOption
from prunery.limits import Limits
from prunery.tables.cells import check_shape
from prunery.tables.formats.records import blocks, fields, start_of
from prunery.tables.layout.header import HEAD_ROWS, Row, find_header, unique_names, usual_width
from prunery.tables.options import Quoting
from prunery.tables.reading import Reading
from prunery.tables.values.labels import name_key
from prunery.tables.values.missing import FILLER, PADDING
from prunery.tables.values.numbers import is_number

_DELIMITERS = {";": "semicolons", "\t": "tabs", "|": "vertical bars", " ": "spaces"}
_NO_DELIMITER = "\x1f"
_QUOTED_BETWEEN_TABS = re.compile(r'(?<![^\t\n])"(?:[^"]++|"")*+"(?![^\t\n])')
_GAPS = (r"[ \t]++", r"(?:[ \t]{2,}+|\t)")
"""What lies between aligned columns: any space, or more than a cell has between its words."""
_QUOTED = r'(?<![^ \t\n])"[^"]*+"(?![^ \t\n])'
_SAMPLE_SIZE = 4096


@dataclass(frozen=True)
class Layout:
    text: bytes
    """The file with one delimiter between fields, and quotes that only quote."""
    delimiter: str
    masks: dict[str, str]
    """The characters that stand in `text` for quotes and delimiters that are part of a cell."""
    names: list[str]
    written: list[str]
    """The names as the file has them, with "" for none."""
    first_line: int
    sample: list[Row]
    """The first rows of the body."""
    padded: bool
    """Whether those have spaces around their cells."""


def find_layout(text: bytes, reading: Reading) -> Layout:
    options, start = reading.options, reading.options.header_row or 1
    if options.last_row:
        text = text[: start_of(options.last_row + 1, text)]
    delimiter = options.delimiter
    if hint := re.match(rb'"?sep=([,;\t| ])"?\n', text):
        delimiter, start = delimiter or hint[1].decode(), max(start, 2)
    lines = _first_lines(text, start)
    if delimiter is None:
        text, delimiter = _detect_delimiter(text, lines, reading)
    quoting = options.quoting or _detect_quoting(text, delimiter, lines)
    if quoting == "backslash" and not options.quoting:
        reading.notes.append("Read backslashes as escapes. If they are text, set `quoting=double`.")
    text, masks = _masked(text, delimiter, quoting)
    head = list(islice(_head(text, delimiter, masks, start, reading.limits), HEAD_ROWS))
    rows = [row for row, _ in head]
    written, above = find_header(rows, reading)
    body = [(row, record) for row, record in head[above:] if row.place >= (options.first_row or 1)]
    sample = [row for row, _ in body]
    if delimiter == "," and len(written) == 1 and reading.expected:
        delimiter, sample = _NO_DELIMITER, []  # any comma below is a decimal comma, or text
    elif body and usual_width(sample) == len(written) + 1 and _has_row_names(body):
        written = ["", *written]
    if above:
        row, record = head[above - 1]
        start = row.place + record.count("\n") + 1
    padded = any(f"{delimiter} " in record or f" {delimiter}" in record for _, record in body)
    names, start = unique_names(written, reading), max(start, options.first_row or 1)
    return Layout(text, delimiter, masks, names, written, start, sample, padded)


def _has_row_names(body: Sequence[tuple[Row, str]]) -> bool:
    """R's write.table starts each row with its name, in quotes, and gives that column no header."""
    distinct = len({row.cells[0] for row, _ in body}) == len(body)
    return distinct and all(record.startswith('"') and row.cells[-1] for row, record in body)


def _first_lines(text: bytes, start: int) -> list[str]:
    lines: list[str] = []
    for match in islice(re.compile(rb"[^\n]+").finditer(text, start_of(start, text)), 10_000):
        if len(lines) == HEAD_ROWS or (len(lines) > 2 and sum(map(len, lines)) > _SAMPLE_SIZE):
            break
        if (line := match[0].decode().replace("\0", "")).strip():
            lines.append(line)
    return lines


def _detect_delimiter(text: bytes, lines: list[str], reading: Reading) -> tuple[bytes, str]:
    """The delimiter, and the text with one in place of each gap if its columns are aligned."""
    if not lines or name_key(lines[0].strip('"')) in map(name_key, reading.expected):
        return text, _NO_DELIMITER
    sample = "".join(f"{line[: _SAMPLE_SIZE // 3]}\n" for line in lines)
    marks = [mark for mark in ",;\t|" if mark in sample]
    delimiter = "".join(marks)
    if len(marks) > 1:  # CleverCSV takes 2 to 5 ms, even with nothing to choose from.
        dialect = clevercsv.Detector().detect(sample, delimiters=marks)
        delimiter = (dialect and dialect.delimiter) or max(marks, key=sample.count)
    if gap := _gap(lines, delimiter):
        delimiter = " " if gap == _GAPS[0] else "\t"
        text = _respaced(text.decode(), gap, delimiter).encode()
    elif not delimiter and _look_aligned(lines):
        raise InvalidInput(
            "The columns seem to be lined up with spaces, but the lines do not split into equal "
            "numbers of fields. Save the table with a delimiter, or quote cells that hold spaces.",
            SetOption("delimiter", "space", "split at every space"),
            SetOption("delimiter", "comma", "read a single column"),
        )
    if delimiter in _DELIMITERS:
        reading.notes.append(f"Fields are separated by {_DELIMITERS[' ' if gap else delimiter]}.")
    return text, delimiter or ","


def _respaced(text: str, gap: str, delimiter: str) -> str:
    text = re.sub(rf"({_QUOTED})|(?<![^\n])[ \t]++|(?<![ \t])[ \t]++(?![^\n])", r"\1", text)
    return re.sub(f"({_QUOTED})|{gap}", lambda match: match[1] or delimiter, text)


def _gap(lines: list[str], delimiter: str) -> str | None:
    """The gap that splits all lines alike. Offered spaces, CleverCSV splits New York and Rome."""
    lines = [line for line in lines if not line.startswith("#")] or lines
    if delimiter == "\t":  # Spaces count too if the tabs are uneven, or leave numbers together.
        records = _QUOTED_BETWEEN_TABS.sub('""', "\n".join(lines)).split("\n")
        even = len({record.count("\t") for record in records}) == 1
        if even and not any(map(_is_row_of_numbers, records[-1].split("\t"))):
            return None
    elif delimiter and (delimiter in lines[0] or "  " not in lines[0].strip()):
        return None
    widths = {g: [_respaced(line, g, "\0").count("\0") for line in lines] for g in _GAPS}
    # Failing that, the first line may be a title, or R's header, which lacks the rows' names.
    for first in (0,) if delimiter else (0, 1):
        for gap, counts in widths.items():
            if len(lines) > 1 and len(set(counts[first:])) == 1 and counts[-1]:
                return gap
    return None


def _is_row_of_numbers(field: str) -> bool:
    return not is_number(field.strip()) and sum(map(is_number, field.split())) > 1


def _look_aligned(lines: list[str]) -> bool:
    fitting = (re.search(r"\S  +\S", line) or _is_row_of_numbers(line) for line in lines[1:])
    return " " in lines[0].strip() and 2 * sum(map(bool, fitting)) > len(lines) - 1


def _detect_quoting(text: bytes, delimiter: str, lines: list[str]) -> Quoting:
    """Backslashes are escapes if more of the lines that have one make sense that way."""
    if b"\\" not in text:
        return "double"
    escapes = re.finditer(rb'\\["%s]' % re.escape(delimiter.encode()), text)
    starts = {text.rfind(b"\n", 0, match.start()) + 1 for match in islice(escapes, 200)}
    suspects = [text[at : at + 2**16].partition(b"\n")[0].decode(errors="ignore") for at in starts]

    def width(line: str, escape: str | None) -> int:
        rules = {"delimiter": delimiter, "escapechar": escape, "skipinitialspace": delimiter != " "}
        with suppress(csv.Error, ValueError):
            return len(next(csv.reader([line], strict=True, **rules)))  # type: ignore[arg-type]
        return 0

    widths = [width(line, None) for line in lines if "\\" not in line] or [0]
    usual = mode([each for each in widths if each > 1] or widths)
    plain, escaped = (sum(width(line, e) == usual for line in suspects) for e in (None, "\\"))
    return "backslash" if escaped > plain else "double"


def _masked(text: bytes, delimiter: str, quoting: Quoting) -> tuple[bytes, dict[str, str]]:
    """Hide what is only text behind noncharacters, which Unicode sets aside for such uses."""
    masks = {"\ufdd0": '"'}
    if quoting == "none":
        return text.replace(b'"', "\ufdd0".encode()), masks
    if quoting == "double":
        return text, {}
    masks = {"\ufdd1": "\\", "\ufdd2": delimiter} | masks
    for mask, character in masks.items():
        text = text.replace(f"\\{character}".encode(), mask.encode())
    return text, masks


def _head(
    text: bytes, delimiter: str, masks: dict[str, str], start: int, limits: Limits
) -> Iterator[tuple[Row, str]]:
    unmasked = str.maketrans(masks)
    for block in blocks(text, delimiter, _SAMPLE_SIZE, start):
        for i in np.flatnonzero(~block.blank).tolist():
            check_shape(0, int(block.widths[i]) - 1, limits)
            record = block.record(i)
            cells = [c.strip(PADDING) if c.strip(FILLER) else "" for c in fields(record, delimiter)]
            cells = [cell.translate(unmasked) for cell in cells] if masks else cells
            yield Row(int(block.lines[i]), cells), record
