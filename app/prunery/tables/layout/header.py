"""Finding the row that names the columns, among the first rows of a text file or a sheet."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from itertools import count, pairwise
from typing import NamedTuple

import numpy as np
import polars as pl

from prunery.errors import InvalidInput, SetOption
from prunery.tables.cells import Cells
from prunery.tables.reading import Reading
from prunery.tables.values.dates import formats_of
from prunery.tables.values.labels import name_key, tidy
from prunery.tables.values.missing import is_gap
from prunery.tables.values.numbers import UNIT, is_number
from prunery.tables.values.times import is_span
from prunery.text import counted, listed, quoted

HEAD_ROWS = 60
"""How many rows that are not blank the header is looked for in."""

_ROWS_COMPARED = 8
_COLUMNS_COMPARED = 60
_MOST_SUB_HEADERS = 3
_UNIT_CELL = re.compile(rf"{UNIT}|-|\[\D.*\]|\(\D.*\)")
RENAME_DUPLICATES = SetOption("rename_duplicates", "true", "number repeated names")
_NO_HEADER = SetOption("header_row", "0", "read a file that has no header")
_OTHER_HEADER = SetOption("header_row", None, "take the names from another row")


class Row(NamedTuple):
    place: int
    """Its line or sheet row, from 1."""
    cells: list[str]
    """Stripped, with "" for a blank."""

    @property
    def filled(self) -> set[int]:
        return {i for i, cell in enumerate(self.cells) if cell}


def find_header(rows: Sequence[Row], reading: Reading) -> tuple[list[str], int]:
    """The names as written, with "" for none; and how many of the rows lie above the data."""
    options, notes = reading.options, reading.notes
    if not rows:
        raise InvalidInput(
            "The file has no rows. Send a header with the column names, and rows below it."
            if not options.header_row
            else f"`header_row` is {options.header_row}, but the file has nothing from there on."
        )
    if options.header_row is None:
        at = _row_naming(rows, reading.expected)
        if at is None and not (reading.trained and _has_levels(rows[0], reading)):
            at = _guess(rows)
    else:
        at = 0 if options.header_row else None
    if at is None:
        if options.header_row is None:
            if len(rows) == 1 and not reading.trained:
                raise InvalidInput("The file has one row, and no header.", _NO_HEADER)
            notes.append(
                "The first row holds values, so the columns are numbered. "
                f"If it holds their names, set `header_row={rows[0].place}`."
            )
        return [""] * max(len(rows[0].cells), usual_width(rows)), 0
    if at:
        notes.append(
            f"Skipped {counted(at, 'title row')} above the header. "
            f"If row {rows[at].place} is not the header, set `header_row`."
        )
    below = [] if options.first_row else _sub_headers(rows[at], rows[at + 1 :])
    for row in below:
        reading.note_rows(
            f"Skipped row {row.place}, which holds units or more of the header. "
            f"If it is data, set `first_row={row.place}`."
        )
    return rows[at].cells, at + 1 + len(below)


def cells_under(
    written: Sequence[str],
    columns: Sequence[pl.Series],
    reading: Reading,
    place_format: str = "row {:,}",
    nominal: Collection[str] = (),
) -> Cells:
    """The cells of a format that names its columns, and has nothing but data."""
    names = unique_names(written, reading)
    places = np.arange(1, max(map(len, columns), default=0) + 1)
    cells = Cells(dict(zip(names, columns, strict=True)), places, place_format, written)
    cells.nominal = {name for name, was in zip(names, written, strict=True) if was in nominal}
    return cells


def unique_names(written: Sequence[str], reading: Reading) -> list[str]:
    """A name for every column: `column_3` where there is none, and `x_2` for a second `x`."""
    names = [tidy(name) for name in written]
    taken = set(names)
    first_at: dict[str, int] = {}
    suffixes: dict[str, Iterator[int]] = {}
    renamed = []
    for i, name in enumerate(names):
        if name and first_at.setdefault(name, i) == i:
            continue
        if name and reading.options.rename_duplicates is False:
            cause = f"Columns {first_at[name] + 1} and {i + 1} are both named {quoted(name)}."
            raise InvalidInput(cause, RENAME_DUPLICATES, _OTHER_HEADER, _NO_HEADER)
        stem = names[i] = name or f"column_{i + 1}"
        while names[i] in taken:
            names[i] = f"{stem}_{next(suffixes.setdefault(stem, count(2)))}"
        taken.add(names[i])
        if name:
            renamed.append(quoted(names[i]))
    if renamed:
        reading.notes.append(f"Numbered repeated column names: {listed(renamed)}.")
    return names


def usual_width(rows: Sequence[Row]) -> int:
    """The commonest number of fields, leaving out titles, which have one."""
    widths = Counter(len(row.cells) for row in rows if len(row.cells) > 1)
    return max(widths, key=lambda width: widths[width], default=1)


def _row_naming(rows: Sequence[Row], expected: Collection[str]) -> int | None:
    """The first row with the most of the expected names."""
    keys = set(map(name_key, expected))
    best, most = None, 0
    for at, row in enumerate(rows):
        if most == len(keys):
            break
        if (found := len(keys.intersection(map(name_key, row.cells)))) > most:
            best, most = at, found
    return best


def _has_levels(row: Row, reading: Reading) -> bool:
    return any(not set(row.cells).isdisjoint(levels) for levels in reading.levels.values())


def _guess(rows: Sequence[Row]) -> int | None:
    """The first row with a name over every column in use, unless that row holds values.

    The first column needs no name, since pandas and R leave their index without one.
    """
    wide = [row for row in rows if len(row.filled) > 1] or rows
    below = wide[len(wide) // 2 :]
    width = usual_width(below)
    used = Counter(i for row in below for i in row.filled if i < width)
    needed = used.keys() - {min(used)} if len(used) > 1 else set(used)
    for at, row in enumerate(rows):
        following = rows[at + 1 :]
        if row.cells[0].startswith("#") and following and _is_names(following):
            continue
        if not (needed <= row.filled or _lacks_row_name(row, following)):
            continue
        if _is_names(rows[at:]):
            return at
        break
    # No row names every column, so take the fullest one above the values.
    fullest = max(range(at), key=lambda i: sum(used[j] for j in rows[i].filled), default=0)
    if 2 * len(rows[fullest].filled) > len(used) and _is_names(rows[fullest:]):
        return fullest
    if at == 0 or not _is_names(rows):
        return None
    raise InvalidInput(
        f"Row {rows[0].place} has {counted(len(rows[0].filled), 'name')} for "
        f"{counted(len(used), 'column')}, and no other row looks like a header.",
        _OTHER_HEADER,
        _NO_HEADER,
        SetOption("delimiter", None, "split the fields elsewhere"),
    )


def _lacks_row_name(row: Row, following: Sequence[Row]) -> bool:
    """Whether the row is names throughout, but one field short, as R's write.table has it."""
    width = len(row.cells)
    if not (following and len(row.filled) == width > 1 and len(following[0].cells) == width + 1):
        return False
    return not _is_names(following)


def _is_names(rows: Sequence[Row]) -> bool:
    """Whether the first row reads as names for the rows below it."""
    first = rows[0].cells[:_COLUMNS_COMPARED]
    others = [row for row in rows[1:] if row.cells != rows[0].cells][:_ROWS_COMPARED]
    values, repeats = [], 0
    for i, cell in enumerate(first):
        below = _column(others or rows[1:], i)
        if is_value(cell):
            values.append(cell)
        elif cell in below:
            repeats += 1
        elif not is_gap(cell) and holds_values(below):
            return True
    if values:
        return not repeats and _are_headings(values, len(first))
    return 2 * repeats < len(first)


def _are_headings(values: Sequence[str], width: int) -> bool:
    """Whether numbers or dates could be names: years, 0 1 2, or a long rising scale."""
    if not all(re.fullmatch(r"[0-9.]+|[0-9]{4}-[-0-9]+", value) for value in values):
        return False
    if values == [str(i) for i in range(len(values))]:
        return len(values) == width or len(values) > 3
    rising = all((len(a), a) < (len(b), b) for a, b in pairwise(values))
    years = all(re.match(r"(19|20)\d\d\b", value) for value in values)
    return rising and len(values) >= (2 if years else 8)


def _sub_headers(header: Row, rows: Sequence[Row]) -> Sequence[Row]:
    """The rows between the names and the data: units, questions, types or a line of dashes."""
    if rows and _is_rule(rows[0]):
        return [rows[0], *_sub_headers(header, rows[1:])]
    if len(header.cells) < 2 or not rows or rows[0].cells == header.cells:
        return []
    for size in range(min(_MOST_SUB_HEADERS, len(rows) - 1), 0, -1):
        scores = [_is_rule(row) * 3 or foreignness(row, rows[size:]) for row in rows[:size]]
        if min(scores) > 0 and scores[0] > (1 if size > 1 else 2) and max(scores) > 2:
            return rows[:size]
    # Text over numbers is left to be named as a stray cell.
    first = rows[0]
    over_values = any(holds_values(_column(rows[1:], i)) for i in first.filled)
    if not over_values and len(rows) > 3 and foreignness(first, rows[1:]) == 2:
        raise InvalidInput(
            f"Row {first.place} is unlike the rows below it, and may be part of the header.",
            SetOption("first_row", str(rows[1].place), "skip it"),
            SetOption("first_row", str(first.place), "read it as data"),
        )
    return []


def foreignness(row: Row, data: Sequence[Row]) -> int:
    """How unlike the data a row is. One odd cell gives 2 at most, and a number or a date 0."""
    cells = row.cells[:_COLUMNS_COMPARED]
    values = [i for i, c in enumerate(cells) if is_value(c) and not _UNIT_CELL.fullmatch(c)]
    # Years are headings where several stand over numbers of another size.
    sizes = ({len(cell.partition(".")[0]) for cell in _column(data, i)} for i in values)
    years = len(values) > 1 and all(re.fullmatch(r"(19|20)\d\d", cells[i]) for i in values)
    if values and not (years and all(4 not in each for each in sizes)):
        return 0
    score = lacks_value = 0
    for i, cell in enumerate(cells):
        column = _column(data, i)
        if not cell:
            lacks_value |= len(column) == len(data) and holds_values(column)
        elif cell in column:
            score -= 3 if len(cell) > 1 else 1
        elif holds_values(column):
            score += 3 if _UNIT_CELL.fullmatch(cell) else -1 if is_gap(cell) else 2
        elif not is_gap(cell):
            score += len(set(column)) <= min(len(column) - 1, max(2, len(column) // 5))
    return score and score + lacks_value


def _is_rule(row: Row) -> bool:
    """Whether the row underlines the names, as Markdown and database shells do."""
    return not "".join(row.cells).strip("-+=: ") and any("---" in cell for cell in row.cells)


def _column(rows: Sequence[Row], i: int) -> list[str]:
    return [row.cells[i] for row in rows if i < len(row.cells) and not is_gap(row.cells[i])]


def holds_values(cells: Sequence[str]) -> bool:
    return 2 * sum(map(is_value, cells)) > len(cells)


def is_value(cell: str) -> bool:
    return is_number(cell) or bool(formats_of(cell)) or is_span(cell)
