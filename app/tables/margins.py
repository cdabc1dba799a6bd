"""What surrounds the data in a saved table: footnotes, totals, an index, empty columns."""

import math
import re

import polars as pl

from app.tables.cells import Cells, as_text
from app.tables.missing import PADDING, is_gap
from app.tables.numbers import OTHER_MARK, is_number, parse_numbers, unit_of
from app.tables.options import ReadOptions
from app.tables.wording import counted, named, quoted

_TOTAL = re.compile(r"(grand |overall )?(totals?|totale|totaal|sum|summe|gesamt):?", re.IGNORECASE)
_INDEX = re.compile(r"Unnamed: 0(\.\d+)?|\.\.\.1|__index_level_0__")
MOST_REMARKS = 10
_COLUMNS_SUMMED = 20


def drop_footer(cells: Cells, notes: list[str]) -> None:
    """Drop remarks that stand apart below the table, and then a row of totals."""
    if len(cells.columns) < 2:
        return
    if remarks := _count_remarks(cells):
        place = cells.place(cells.height - remarks)
        notes.append(f"Skipped {counted(remarks, 'remark')} below the table, from {place}.")
        cells.drop_last(remarks)
    if cells.height > 2 and _ends_with_totals(cells):
        notes.append(f"Skipped the totals on {cells.place(cells.height - 1)}.")
        cells.drop_last(1)


def drop_spare_columns(cells: Cells, options: ReadOptions, notes: list[str]) -> None:
    """Drop unnamed columns that are empty or only number the rows, unless given a type."""
    kept = options.given_types()
    empty = {name for name in cells.unnamed if name not in kept and is_blank(cells.columns[name])}
    if empty and len(empty) < len(cells.columns):
        notes.append(f"Skipped {counted(len(empty), 'column')} with no name and no values.")
        cells.columns = {name: c for name, c in cells.columns.items() if name not in empty}
    unnamed = [name for name in cells.unnamed if name in cells.columns]
    if len(unnamed) == len(cells.columns):
        return
    first = next(iter(cells.columns))
    for name in [name for name in cells.columns if _INDEX.fullmatch(name) or name == first]:
        is_index = name in unnamed or _INDEX.fullmatch(name)
        if (
            is_index
            and name not in kept
            and len(cells.columns) > 1
            and _counts(cells.columns[name])
        ):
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
    """How many of the last rows hold one phrase each, and come after a blank line."""
    remarks = 0
    for row in range(cells.height - 1, max(0, cells.height - 1 - MOST_REMARKS), -1):
        first, *others = _row(cells, row)
        if any(others) or not re.search(r"[^\W\d]{2}:? ", first):
            break
        if cells.places[row] > cells.places[row - 1] + 1:
            remarks = cells.height - row
    return remarks


def _ends_with_totals(cells: Cells) -> bool:
    """A row called Total, or called nothing, that adds up; or a Total that holds only numbers."""
    last = dict(zip(cells.columns, _row(cells, cells.height - 1), strict=True))
    filled = {name: cell for name, cell in last.items() if not is_gap(cell)}
    label = next((name for name, cell in filled.items() if _TOTAL.fullmatch(cell)), None)
    if label is None and next(iter(last.values())):
        return False
    numbers = [name for name, cell in filled.items() if is_number(cell)]
    only_numbers = len(numbers) + (label is not None) == len(filled)
    sums = (_adds_up(cells.columns[name]) for name in numbers[:_COLUMNS_SUMMED])
    if label is None:
        return only_numbers and len(numbers) > 1 and cells.height > 3 and all(sums)
    column = cells.columns[label]
    if not numbers or (column.head(-1) == column[-1]).any():
        return False
    return (only_numbers and len(filled) < len(last)) or any(sums)


def _adds_up(column: pl.Series) -> bool:
    text = as_text(column)
    for mark in OTHER_MARK:
        values = parse_numbers(text, mark, unit_of([text[-1]]))
        above, total = values.head(-1), values[-1]
        if total and (above != 0).sum() > 1 and math.isclose(above.sum(), total, rel_tol=1e-4):
            return True
    return False
