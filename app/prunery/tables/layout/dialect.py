"""Where the table lies in a delimited text: its delimiter, its header and its first row."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import IO

import clevercsv
import numpy as np

from prunery.limits import Limits
from prunery.tables.cells import check_shape
from prunery.tables.formats.records import blocks, fields
from prunery.tables.layout.header import HEAD_ROWS, Row, find_header, unique_names, usual_width
from prunery.tables.reading import Reading
from prunery.tables.values.labels import name_key
from prunery.tables.values.missing import PADDING

_DELIMITERS = {",": "comma", ";": "semicolon", "\t": "tab", "|": "vertical bar", " ": "space"}
_NO_DELIMITER = "\x1f"
_SAMPLE_SIZE = 4096


@dataclass(frozen=True)
class Layout:
    delimiter: str
    aligned: bool
    """Whether the delimiter is a space, repeated to line the columns up."""
    names: list[str]
    written: list[str]
    """The names as the file has them, with "" for none."""
    first_line: int
    sample: list[Row]
    """The first rows of the body."""
    padded: bool
    """Whether those have spaces around their cells."""


def find_layout(text: IO[str], reading: Reading) -> Layout:
    options, limits, expected = reading.options, reading.limits, reading.expected
    start = options.header_row or 1
    text.seek(0)
    delimiter, aligned = options.delimiter, False
    if hint := re.fullmatch(r'"?sep=([,;\t| ])"?\n', text.readline(16)):
        delimiter, start = delimiter or hint[1], max(start, 2)
    if delimiter is None:
        lines = _first_lines(text, start)
        delimiter = _detect_delimiter(lines, expected)
        aligned = delimiter == " " and ("  " in lines or "\n " in lines)
        if delimiter in _DELIMITERS and delimiter != ",":
            reading.notes.append(f"Fields are separated by {_DELIMITERS[delimiter]}s.")
    head = list(islice(_head(text, delimiter, start, aligned, limits), HEAD_ROWS))
    rows = [row for row, _ in head]
    written, above = find_header(rows, reading)
    body, sample = head[above:], rows[above:]
    if delimiter == "," and len(written) == 1 and expected:
        delimiter, sample = _NO_DELIMITER, []  # any comma below is a decimal comma, or text
    elif body and usual_width(sample) == len(written) + 1 and _has_row_names(body):
        written = ["", *written]
    if above:
        row, record = head[above - 1]
        start = row.place + record.count("\n") + 1
    names = unique_names(written, reading)
    padded = any(f"{delimiter} " in record or f" {delimiter}" in record for _, record in body)
    return Layout(delimiter, aligned, names, written, start, sample, padded)


def _has_row_names(body: Sequence[tuple[Row, str]]) -> bool:
    """R's write.table starts each row with its name, in quotes, and gives that column no header."""
    distinct = len({row.cells[0] for row, _ in body}) == len(body)
    return distinct and all(record.startswith('"') and row.cells[-1] for row, record in body)


def _first_lines(text: IO[str], start: int) -> str:
    text.seek(0)
    lines = islice(iter(text.readline, ""), min(start - 1, 2**31), None)
    sample = ""
    for line in islice((line for line in lines if line.strip()), HEAD_ROWS):
        if sample and len(sample) + len(line) > _SAMPLE_SIZE and sample.count("\n") > 2:
            break
        sample += line[: _SAMPLE_SIZE // 3].rstrip("\n") + "\n"
    return sample


def _detect_delimiter(sample: str, expected: Collection[str]) -> str:
    if name_key(sample.partition("\n")[0].strip('"')) in map(name_key, expected):
        return _NO_DELIMITER
    dialect = clevercsv.Detector().detect(sample.replace("\0", ""), delimiters=list(",;\t|"))
    if dialect and dialect.delimiter:
        return str(dialect.delimiter)
    # Offered spaces, CleverCSV splits a lone column of names such as New York, Paris and Rome.
    widths = {len(re.findall(r'"[^"]*"|[^ ]+', line)) for line in sample.splitlines()[1:]}
    return " " if len(widths) == 1 and widths != {1} else ","


def _head(
    text: IO[str], delimiter: str, start: int, aligned: bool, limits: Limits
) -> Iterator[tuple[Row, str]]:
    for block in blocks(text, delimiter, _SAMPLE_SIZE, start, aligned):
        for i in np.flatnonzero(~block.blank).tolist():
            check_shape(0, int(block.widths[i]) - 1, limits)
            record = block.record(i)
            cells = [cell.strip(PADDING) for cell in fields(record, delimiter)]
            yield Row(int(block.lines[i]), cells), record
