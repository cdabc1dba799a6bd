"""One sheet of an xlsx workbook."""

import datetime as dt
import zipfile
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice
from typing import IO, Any

import numpy as np
import polars as pl
import python_calamine as calamine

from prunery.errors import InvalidInput, SetOption, TooLarge
from prunery.tables.cells import LONG_ID, Cells, check_shape, series_of, spelt
from prunery.tables.formats.source import FORMATS, check_bytes
from prunery.tables.layout.header import HEAD_ROWS, Row, find_header, unique_names
from prunery.tables.layout.margins import drop_footer, drop_repeated_headers
from prunery.tables.reading import Reading
from prunery.tables.values.missing import PADDING
from prunery.text import named, quoted

_DAMAGE = (zipfile.BadZipFile, calamine.CalamineError, NotImplementedError, OSError, ValueError)


def read_workbook(file: IO[bytes], reading: Reading) -> Cells:
    options, limits, notes = reading.options, reading.limits, reading.notes
    try:
        with zipfile.ZipFile(file) as archive:
            check_bytes(sum(member.file_size for member in archive.infolist()), limits)
        file.seek(0)
        sheet = _choose_sheet(calamine.load_workbook(file), options.sheet, notes)
    except _DAMAGE as error:
        if "Cell limit" in str(error):
            raise TooLarge(
                "A sheet spans too many cells to be read. Delete any cell far from the table, or "
                "save the table as CSV."
            ) from None
        raise InvalidInput(
            "The file is a zip archive, but not a workbook that can be read: it may be damaged or "
            f"cut short. Send {FORMATS}."
        ) from None
    check_shape(sheet.height - HEAD_ROWS, sheet.width, limits)
    rows = _filled_rows(sheet, options.header_row or 1)
    head = list(islice(rows, HEAD_ROWS))
    written = [Row(place, list(map(_text, values))) for place, values in head]
    header, above = find_header(written, reading)
    body = [*head[above:], *rows]
    names = unique_names(header, reading)
    columns = {name: _series([values[i] for _, values in body]) for i, name in enumerate(names)}
    cells = Cells(columns, np.array([place for place, _ in body], np.int64), "row {:,}", header)
    drop_footer(cells, notes)
    drop_repeated_headers(cells, notes)
    return cells


def _choose_sheet(
    book: calamine.CalamineWorkbook, choice: str | None, notes: list[str]
) -> calamine.CalamineSheet:
    """The sheet asked for, or else the largest visible one."""
    sheets = [s for s in book.sheets_metadata if s.typ == calamine.SheetTypeEnum.WorkSheet]
    names = [sheet.name for sheet in sheets]
    load = partial(book.get_sheet_by_name, load_merged_cells=False)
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


def _filled_rows(sheet: calamine.CalamineSheet, first: int) -> Iterator[tuple[int, Sequence[Any]]]:
    if sheet.start is None:
        return
    for place, values in enumerate(sheet.iter_rows(empty_as_none=True), 1):
        if place >= first and values.count(None) < len(values) and any(map(_text, values)):
            yield place, values


def _text(value: Any) -> str:
    return "" if value is None else spelt(value).strip(PADDING)


def _series(values: list[Any]) -> pl.Series:
    """A workbook holds every number as a float, and a time of midnight as a date."""
    series = series_of(
        [dt.datetime.combine(v, dt.time()) if type(v) is dt.date else v for v in values]
    )
    if series.dtype == pl.Float64 and ((series % 1 == 0) & (series.abs() < 1000 * LONG_ID)).all():
        return series.cast(pl.Int64)
    return series
