"""One sheet of a workbook: xlsx, xls, xlsb or ods."""

import io
import zipfile
from contextlib import suppress
from typing import Any

import numpy as np
import polars as pl
import python_calamine as calamine

from prunery.errors import InvalidInput, SetOption, TooLarge
from prunery.tables.cells import LONG_ID, Cells, check_bytes, check_shape, series_of, spelt
from prunery.tables.formats.number_formats import number_formats, shown
from prunery.tables.formats.signatures import FORMATS
from prunery.tables.layout.header import HEAD_ROWS, Row, find_header, unique_names
from prunery.tables.layout.margins import drop_other_rows
from prunery.tables.reading import Reading
from prunery.tables.values.missing import PADDING
from prunery.text import counted, named, quoted

_DAMAGE = (zipfile.BadZipFile, calamine.CalamineError, NotImplementedError, OSError, ValueError)
_ENCRYPTED = "EncryptedPackage".encode("utf-16-le")

Grid = list[list[Any]]
Corner = tuple[int, int]


def read_workbook(data: bytes, reading: Reading) -> Cells:
    options, sheet = reading.options, _open_sheet(data, reading)
    check_shape(sheet.height - HEAD_ROWS, sheet.width, reading.limits)
    grid: Grid = sheet.to_python(skip_empty_area=False, empty_as_none=True)
    merges = _merges(sheet, grid)
    for (top, left), (bottom, _) in merges:
        for row in grid[top : bottom + 1]:
            row[left] = grid[top][left]
    first = sheet.start[1] if sheet.start else 0
    places = [
        place
        for place, values in enumerate(grid[: options.last_row], 1)
        if place >= (options.header_row or 1) and any(map(_text, values))
    ]
    head = [Row(place, list(map(_text, grid[place - 1][first:]))) for place in places[:HEAD_ROWS]]
    header, above = find_header(head, reading)
    places = [place for place in places[above:] if place >= (options.first_row or 1)]
    names = dict(enumerate(unique_names(header, reading), first))
    for (top, left), (bottom, right) in merges:
        for row in grid[max(top, places[0] - 1) : bottom + 1] if places else ():
            if any(map(_text, row[:left] + row[right + 1 :])):  # or else it is a title
                row[left : right + 1] = [row[left]] * len(row[left : right + 1])
    _show_formats(data, sheet.name, grid, names, reading)
    columns = {name: _series([grid[p - 1][i] for p in places]) for i, name in names.items()}
    cells = Cells(columns, np.array(places, np.int64), "row {:,}", header)
    if places and (blank := places[-1] - places[0] + 1 - len(places)):
        reading.note_rows(f"Skipped {counted(blank, 'blank row')}.")
    drop_other_rows(cells, reading)
    return cells


def _open_sheet(data: bytes, reading: Reading) -> calamine.CalamineSheet:
    try:
        if data.startswith(b"PK"):
            parts = zipfile.ZipFile(io.BytesIO(data)).infolist()
            check_bytes(sum(part.file_size for part in parts), reading.limits)
        book = calamine.load_workbook(io.BytesIO(data))
        return _choose_sheet(book, reading.options.sheet, reading.notes)
    except _DAMAGE as error:
        if "Cell limit" in str(error):
            raise TooLarge(
                "A sheet spans too many cells to be read. Delete any cell far from the table, or "
                "save the table as CSV."
            ) from None
        if isinstance(error, calamine.PasswordError) or _ENCRYPTED in data:
            raise InvalidInput("The workbook has a password. Save it without one.") from None
        raise InvalidInput(
            "The file is an office document, but not a workbook that can be read: it may be of "
            f"another kind, or cut short. Send {FORMATS}."
        ) from None


def _merges(sheet: calamine.CalamineSheet, grid: Grid) -> list[tuple[Corner, Corner]]:
    with suppress(calamine.MergedCellsNotSupported):
        ranges = sheet.merged_cell_ranges
        return [r for r in ranges if r[0][0] < len(grid) and r[0][1] < len(grid[0])]
    return []


def _show_formats(
    data: bytes, sheet: str, grid: Grid, names: dict[int, str], reading: Reading
) -> None:
    """Write 20% where a cell shows it, unless a model has that column as plain numbers."""
    trained = {i: reading.like_column(name) for i, name in names.items()}
    plain = {i for i, c in trained.items() if c and c.type == "number" and c.unit != "%"}
    formats = number_formats(data, sheet, len(grid), len(grid[0]))
    if formats is None:
        cause = "The workbook's number formats cannot be read, so a cell that shows 20% gives 0.2."
        if any(column and column.unit == "%" for column in trained.values()):
            raise InvalidInput(f"{cause} Save it as xlsx or CSV.")
        reading.notes.append(cause)
    for row, i, code in formats or ():
        if row < len(grid) and i in names and i not in plain and type(grid[row][i]) in (int, float):
            grid[row][i] = shown(grid[row][i], code)


def _choose_sheet(
    book: calamine.CalamineWorkbook, choice: str | None, notes: list[str]
) -> calamine.CalamineSheet:
    """The sheet asked for, or else the largest visible one."""
    sheets = [s for s in book.sheets_metadata if s.typ == calamine.SheetTypeEnum.WorkSheet]
    names = [sheet.name for sheet in sheets]
    load = book.get_sheet_by_name
    choices = [SetOption("sheet", name, f"read the sheet {quoted(name)}") for name in names[:5]]
    if choice is not None:
        by_position = {str(position): name for position, name in enumerate(names, 1)}
        if (name := choice if choice in names else by_position.get(choice)) is None:
            raise InvalidInput(f"There is no sheet {quoted(choice)} in {named(names)}.", *choices)
        return load(name)
    visible = (load(s.name) for s in sheets if s.visible == calamine.SheetVisibleEnum.Visible)
    best = max(visible, key=lambda s: (s.width > 1 < s.height, s.width * s.height), default=None)
    if best is None:
        raise InvalidInput(f"None of the sheets {named(names)} is visible.", *choices)
    if len(names) > 1:
        notes.append(
            f"Read the sheet {quoted(best.name)}, the largest of {named(names)}. "
            "For another, set `sheet`."
        )
    return best


def _text(value: Any) -> str:
    return "" if value is None else spelt(value).strip(PADDING)


def _series(values: list[Any]) -> pl.Series:
    """A workbook holds every number as a float."""
    series = series_of(values)
    if series.dtype == pl.Float64 and ((series % 1 == 0) & (series.abs() < 1000 * LONG_ID)).all():
        return series.cast(pl.Int64)
    return series
