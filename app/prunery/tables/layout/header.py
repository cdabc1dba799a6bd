"""Finding the row that names the columns, among the first rows of a text file or a sheet."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from itertools import count, pairwise
from typing import NamedTuple

from prunery.errors import InvalidInput, SetOption
from prunery.tables.reading import Reading
from prunery.tables.values.dates import formats_of
from prunery.tables.values.labels import name_key, tidy
from prunery.tables.values.missing import is_gap
from prunery.tables.values.numbers import UNIT, is_number
from prunery.text import counted, listed, quoted

HEAD_ROWS = 60
"""How many rows that are not blank the header is looked for in."""

_ROWS_COMPARED = 8
_COLUMNS_COMPARED = 60
_UNIT_CELL = re.compile(rf"{UNIT}|-|\[\D.*\]|\(\D.*\)")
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
        at = _guess(rows) if at is None else at
    else:
        at = 0 if options.header_row else None
    if at is None:
        if options.header_row is None:
            if len(rows) == 1:
                raise InvalidInput("The file has one row, and no header.", _NO_HEADER)
            notes.append(
                "The first row holds values, so the columns are numbered. "
                f"If it holds their names, set `header_row={rows[0].place}`."
            )
        return [""] * len(rows[0].cells), 0
    if at:
        notes.append(
            f"Skipped {counted(at, 'title row')} above the header. "
            f"If row {rows[at].place} is not the header, set `header_row`."
        )
    body = at + 1
    for what, fits in ("units", _is_units), ("only dashes", _is_rule):
        if fits(rows[body:]):
            notes.append(f"Skipped row {rows[body].place}, which holds {what}.")
            body += 1
    return rows[at].cells, body


def unique_names(written: Sequence[str], reading: Reading) -> list[str]:
    """A name for every column: `column_3` where there is none."""
    names = [tidy(name) for name in written]
    taken = set(names)
    first_at: dict[str, int] = {}
    suffixes: dict[str, Iterator[int]] = {}
    renamed = []
    for i, name in enumerate(names):
        if name and first_at.setdefault(name, i) == i:
            continue
        if name and not reading.options.rename_duplicates:
            cause = f"Columns {first_at[name] + 1} and {i + 1} are both named {quoted(name)}."
            rename = SetOption("rename_duplicates", "true", "number repeated names")
            raise InvalidInput(cause, rename, _OTHER_HEADER, _NO_HEADER)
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


def _guess(rows: Sequence[Row]) -> int | None:
    """The first row with a name over every column in use, unless that row holds values.

    The first column needs no name, since pandas and R leave their index without one.
    """
    below = rows[len(rows) // 2 :]
    width = usual_width(below)
    used = {i for row in below for i in row.filled if i < width}
    needed = used - {min(used)} if len(used) > 1 else used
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
    fullest = max(range(at), key=lambda i: len(rows[i].filled), default=0)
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
    values, repeats = [], 0
    for i, cell in enumerate(first):
        below = _column(rows[1 : 1 + _ROWS_COMPARED], i)
        if _is_value(cell):
            values.append(cell)
        elif cell in below:
            repeats += 1
        elif not is_gap(cell) and _holds_values(below):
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


def _is_units(rows: Sequence[Row]) -> bool:
    """Whether the first row has nothing but units, each over a column of numbers."""
    if len(rows) < 2 or len(rows[0].cells) < 2:
        return False
    units = [(i, cell) for i, cell in enumerate(rows[0].cells) if cell]
    return all(_UNIT_CELL.fullmatch(cell) for _, cell in units) and all(
        _holds_values(_column(rows[1 : 1 + _ROWS_COMPARED], i)) for i, _ in units
    )


def _is_rule(rows: Sequence[Row]) -> bool:
    """Whether the first row underlines the names, as Markdown and database shells do."""
    line = "".join(rows[0].cells) if rows else ""
    return not line.strip("-+: ") and any("---" in cell for row in rows[:1] for cell in row.cells)


def _column(rows: Sequence[Row], i: int) -> list[str]:
    return [row.cells[i] for row in rows if i < len(row.cells) and not is_gap(row.cells[i])]


def _holds_values(cells: Sequence[str]) -> bool:
    return 2 * sum(map(_is_value, cells)) > len(cells)


def _is_value(cell: str) -> bool:
    return is_number(cell) or bool(formats_of(cell))
