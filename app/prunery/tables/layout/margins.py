"""What surrounds the data in a saved table: notes, titles, an index, empty columns."""

import re
from collections.abc import Collection

import numpy as np
import polars as pl

from prunery.errors import InvalidInput, SetOption
from prunery.tables.cells import Cells, as_text
from prunery.tables.layout.header import Row, foreignness, holds_values, is_value
from prunery.tables.layout.totals import drop_totals
from prunery.tables.reading import Reading
from prunery.tables.values.missing import FILLER, PADDING, is_gap
from prunery.text import counted, listed, named, quoted

MOST_REMARKS = 200

_REMARK = re.compile(r"(?i)(sources?|notes?): |[*©†] ?\w+ |[-=_*.]{3,}$")
_PHRASE = re.compile(r"[^\W\d]{2}:? | [^\W\d]{2}")
_INDEX = re.compile(r"Unnamed: 0(\.\d+)?|\.\.\.1|__index_level_0__")
_ROWS_COMPARED = 20


def drop_other_rows(cells: Cells, reading: Reading, ragged: Collection[int] = ()) -> None:
    """Drop the rows that are not data. `ragged` holds the places of those of another width."""
    cells.has_margins = True
    if len(cells.columns) < 2:
        return
    _drop_repeated_headers(cells, reading)
    if reading.options.last_row:
        return
    if remarks := _count_remarks(cells, ragged):
        place = cells.place(cells.height - remarks)
        reading.note_rows(f"Skipped {counted(remarks, 'remark')} below the table, from {place}.")
        cells.drop_last(remarks)
    drop_totals(cells, reading)
    _refuse_second_table(cells)


def _drop_repeated_headers(cells: Cells, reading: Reading) -> None:
    """Drop the rows that repeat the names, as sections and joined files have, and their titles."""
    pairs = [(c, w) for c, w in zip(cells.columns.values(), cells.written, strict=True) if w]
    if len(pairs) < 2 or any(c.dtype != pl.String and not is_value(w) for c, w in pairs):
        return
    rows = pl.int_range(cells.height, eager=True)
    for column, name in pairs:
        rows = rows.filter(as_text(column.gather(rows)).str.strip_chars(PADDING) == name)
        if rows.is_empty():
            return
    places = listed(map(cells.place, rows[:5]), len(rows))
    reading.note_rows(f"Skipped the header where it is repeated, on {places}.")
    above = rows.filter(rows > 0) - 1
    filled = [as_text(c.gather(above)).fill_null("") != "" for c in cells.columns.values()]
    lone = above.filter(pl.Series(np.sum(filled, axis=0) == 1))
    if titles := [row for row in lone if len(pairs) > 2 or cells.follows_blank(row)]:
        reading.note_rows(f"Skipped the title of a section on {listed(map(cells.place, titles))}.")
    cells.drop(pl.Series([*rows, *titles]))


def _count_remarks(cells: Cells, ragged: Collection[int]) -> int:
    """How many of the last rows hold nothing like data, and show that they are something else."""
    columns, first, marked = list(cells.columns.values()), cells.height, None
    misfits: list[bool] = []
    has_values = False
    for row in range(cells.height - 1, max(0, cells.height - 1 - MOST_REMARKS), -1):
        filled = {i: cell for i, cell in enumerate(cells.row(row)) if not is_gap(cell)}
        words = {i: cell for i, cell in filled.items() if not is_value(cell)}
        is_ragged, is_full = int(cells.places[row]) in ragged, len(filled) == len(columns)
        is_keyed = any(cell.endswith(":") for cell in words.values())  # Updated:, 2024-01-31
        if len(words) < len(filled) and not (is_ragged or is_keyed):
            break
        misfit = is_ragged or any(_misfits(cell, columns[i].head(row)) for i, cell in words.items())
        if not (misfit or is_keyed or 2 * len(filled) <= len(columns)):
            break
        recur = (as_text(columns[i].head(row)).eq(cell).any() for i, cell in words.items())
        if not is_ragged and any(recur):
            break
        has_values |= len(words) < len(filled)
        is_marked = cells.follows_blank(row) or _REMARK.match(" ".join(filled.values()))
        if is_marked and (is_keyed or len(words) == len(filled)):
            marked = row
        if not has_values:
            first = row
            if misfit and (is_ragged or not is_full):
                misfits.append(any(map(_PHRASE.search, words.values())))
    if marked is None and (any(misfits) or len(misfits) > 1):
        marked = first
    return 0 if marked is None else cells.height - marked


def _misfits(text: str, column: pl.Series) -> bool:
    """Whether it stands under values or under nothing, or is a sentence under single words."""
    start = [c.strip(PADDING) for c in as_text(column.head(_ROWS_COMPARED)).drop_nulls()]
    start = [cell for cell in start if not is_gap(cell)]
    is_sentence = text.count(" ") > 1 and 10 * sum(" " in cell for cell in start) < len(start)
    return is_sentence or holds_values(start) or is_blank(column)


def _refuse_second_table(cells: Cells) -> None:
    """Look just below the first blank lines for a row that reads as another header."""
    apart = np.flatnonzero(np.diff(cells.places) > 1)[:5] + 1
    if not len(apart) or apart[0] < 2:
        return
    table = [Row(0, cells.row(row)) for row in range(min(apart[0], _ROWS_COMPARED))]
    for start in apart.tolist():
        for row in range(start, min(start + 3, cells.height - 1)):
            if foreignness(Row(0, cells.row(row)), table) > 3:
                raise InvalidInput(
                    f"Another table seems to start on {cells.place(row)}, with its own header.",
                    SetOption("last_row", str(cells.places[start - 1]), "read the first table"),
                    SetOption("header_row", str(cells.places[row]), "read the second"),
                    SetOption("last_row", str(cells.places[-1]), "read all the rows as one"),
                )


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
    return cells.dtype == pl.String and not cells.str.strip_chars(FILLER).str.len_bytes().max()


def _counts(cells: pl.Series) -> bool:
    numbers = cells.cast(pl.Float64, strict=False) if cells.dtype == pl.String else cells
    return numbers.dtype.is_numeric() and not numbers.has_nulls() and (numbers % 1 == 0).all()
