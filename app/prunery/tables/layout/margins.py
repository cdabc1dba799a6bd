"""What surrounds the data in a saved table: footnotes, totals, an index, empty columns."""

import math
import re

import polars as pl

from prunery.tables.cells import Cells, as_text
from prunery.tables.reading import Reading
from prunery.tables.values.missing import PADDING, is_gap
from prunery.tables.values.numbers import OTHER_MARK, is_number, parse_numbers, unit_of
from prunery.text import counted, listed, named, quoted

_TOTAL = r"(grand |overall )?(totals?|totale|totaal|sum|summe|gesamt)"
_MEAN = r"average|avg|mean"
_SUMMARY = re.compile(rf"(?P<total>{_TOTAL}):?|(?P<mean>{_MEAN}):?|{_TOTAL} .+|all", re.IGNORECASE)
_SOURCE = re.compile(r"(sources?|notes?): ", re.IGNORECASE)
_INDEX = re.compile(r"Unnamed: 0(\.\d+)?|\.\.\.1|__index_level_0__")
MOST_REMARKS = 10
_MOST_SUMMARIES = 3
_COLUMNS_SUMMED = 20


def drop_footer(cells: Cells, notes: list[str]) -> None:
    """Drop remarks that stand apart below the table, and then rows of totals or means."""
    if len(cells.columns) < 2:
        return
    if remarks := _count_remarks(cells):
        place = cells.place(cells.height - remarks)
        notes.append(f"Skipped {counted(remarks, 'remark')} below the table, from {place}.")
        cells.drop_last(remarks)
    for row in _summary_candidates(cells):
        if _sums_up(cells, row):
            places = listed(map(cells.place, range(row, cells.height)))
            notes.append(f"Skipped the totals on {places}.")
            cells.drop_last(cells.height - row)
            break


def drop_repeated_headers(cells: Cells, notes: list[str]) -> None:
    """Drop the rows that repeat the names, as files joined end to end have."""
    named_columns = [
        (c, w) for c, w in zip(cells.columns.values(), cells.written, strict=True) if w
    ]
    if len(named_columns) < 2 or any(column.dtype != pl.String for column, _ in named_columns):
        return
    rows = pl.int_range(cells.height, eager=True)
    for column, name in named_columns:
        rows = rows.filter(column.gather(rows).str.strip_chars(PADDING) == name)
        if rows.is_empty():
            return
    notes.append(f"Skipped the header where it is repeated, on {listed(map(cells.place, rows))}.")
    cells.drop(rows)


def drop_spare_columns(cells: Cells, reading: Reading) -> None:
    """Drop unnamed columns that are empty or only number the rows, unless given a type."""
    kept, notes = reading.options.given_types(), reading.notes
    empty = {name for name in cells.unnamed if name not in kept and is_blank(cells.columns[name])}
    if empty and len(empty) < len(cells.columns):
        notes.append(f"Skipped {counted(len(empty), 'column')} with no name and no values.")
        cells.columns = {name: c for name, c in cells.columns.items() if name not in empty}
    unnamed = [name for name in cells.unnamed if name in cells.columns]
    if len(unnamed) == len(cells.columns):
        return
    first = next(iter(cells.columns))
    indexes = [n for n in cells.columns if _INDEX.fullmatch(n) or (n == first and n in unnamed)]
    for name in indexes:
        if name not in kept and len(cells.columns) > 1 and _counts(cells.columns[name]):
            del cells.columns[name]
            notes.append(
                f"Skipped the index column {quoted(name)}. To keep it, set `types={name}:number`."
            )
    if numbered := [name for name in unnamed if name in cells.columns]:
        notes.append(f"Columns without a name are called by their position: {named(numbered)}.")


def is_blank(cells: pl.Series) -> bool:
    if cells.null_count() == len(cells):
        return True
    return cells.dtype == pl.String and not cells.str.strip_chars(PADDING).str.len_bytes().max()


def _counts(cells: pl.Series) -> bool:
    numbers = cells.cast(pl.Float64, strict=False) if cells.dtype == pl.String else cells
    return numbers.dtype.is_numeric() and not numbers.has_nulls() and (numbers % 1 == 0).all()


def _row(cells: Cells, row: int) -> list[str]:
    values = (column[row] for column in cells.columns.values())
    return ["" if value is None else str(value).strip(PADDING) for value in values]


def _count_remarks(cells: Cells) -> int:
    """How many of the last rows hold one phrase each, and follow a blank line or name a source."""
    remarks = 0
    for row in range(cells.height - 1, max(0, cells.height - 1 - MOST_REMARKS), -1):
        first, *others = _row(cells, row)
        if any(others) or not re.search(r"[^\W\d]{2}:? ", first):
            break
        if cells.places[row] > cells.places[row - 1] + 1 or _SOURCE.match(first):
            remarks = cells.height - row
    return remarks


def _summary_candidates(cells: Cells) -> range:
    """The last row, and those just above it while all are called Total, Average or the like."""
    first = cells.height - 1
    while first > max(2, cells.height - _MOST_SUMMARIES) and all(
        any(map(_SUMMARY.fullmatch, _row(cells, row))) for row in (first, first - 1)
    ):
        first -= 1
    return range(max(2, first), cells.height)


def _sums_up(cells: Cells, row: int) -> bool:
    """Whether a row, with such a label or none, sums up those above; or is a Total with gaps."""
    texts = dict(zip(cells.columns, _row(cells, row), strict=True))
    filled = {name: cell for name, cell in texts.items() if not is_gap(cell)}
    labels = {name: match for name, cell in filled.items() if (match := _SUMMARY.fullmatch(cell))}
    if not labels and next(iter(texts.values())):
        return False
    numbers = [name for name, cell in filled.items() if is_number(cell)]
    columns = [cells.columns[name].head(row + 1) for name in numbers[:_COLUMNS_SUMMED]]
    only_numbers = len(numbers) + bool(labels) == len(filled)
    if not labels:
        return only_numbers and len(numbers) > 1 and row > 2 and all(map(_adds_up, columns))
    name, label = next(iter(labels.items()))
    if not numbers or (cells.columns[name].head(row) == cells.columns[name][row]).any():
        return False
    if label["mean"]:
        return only_numbers and all(_adds_up(column, mean=True) for column in columns)
    if label["total"]:
        return (only_numbers and len(filled) < len(texts)) or any(map(_adds_up, columns))
    return only_numbers and all(map(_adds_up, columns))


def _adds_up(column: pl.Series, mean: bool = False) -> bool:
    """Whether the last cell is the sum, or the rounded mean, of those above."""
    text = as_text(column)
    for mark in OTHER_MARK:
        values = parse_numbers(text, mark, unit_of([text[-1]]))
        above, last = values.head(-1).drop_nulls(), values[-1]
        if last and (above != 0).sum() > 1:
            expected = above.sum() / (len(above) if mean else 1)
            if math.isclose(expected, last, rel_tol=5e-3 if mean else 1e-4):
                return True
    return False
