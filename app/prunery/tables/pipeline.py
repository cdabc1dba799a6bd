"""One reading of a file, from bytes to typed columns, in whichever process runs it."""

import polars as pl

from prunery.errors import InvalidInput
from prunery.tables.cells import Cells, check_shape
from prunery.tables.convert import convert_cells, match_columns
from prunery.tables.formats.archives import unpacked
from prunery.tables.formats.delimited import read_delimited
from prunery.tables.formats.encoding import as_utf8
from prunery.tables.formats.json_records import is_json, read_json
from prunery.tables.formats.signatures import format_of
from prunery.tables.inference.columns import infer_table
from prunery.tables.layout.margins import drop_spare_columns
from prunery.tables.layout.positions import number_as_trained
from prunery.tables.reading import Reading
from prunery.tables.table import Table


def run(data: bytes, reading: Reading) -> tuple[Table, pl.DataFrame]:
    """The typed table, and the columns to keep as sent."""
    reading = reading.model_copy(update={"notes": [], "row_notes": []})
    cells = _read_cells(unpacked(data, reading), reading)
    del data
    return type_cells(cells, reading)


def type_cells(cells: Cells, reading: Reading) -> tuple[Table, pl.DataFrame]:
    like = reading.like
    if not cells.height or not (cells.columns or like is not None):
        raise InvalidInput("The file has no rows of data. Send at least one below the header.")
    if like is None:
        drop_spare_columns(cells, reading)
    check_shape(cells.height, len(cells.columns), reading.limits)
    if like is None:
        return infer_table(cells, reading), pl.DataFrame()
    if reading.trained and cells.is_headerless:
        number_as_trained(cells, reading.trained)
    frame = convert_cells(cells, like, reading.levels, reading.options)
    kept = match_columns(list(dict.fromkeys(reading.keep)), cells, like, reading.options)
    return (
        Table(frame, {column.name: column for column in like}, reading.row_notes),
        pl.DataFrame([cells.as_sent(match).alias(name) for name, match in kept.items()]),
    )


def _read_cells(data: bytes, reading: Reading) -> Cells:
    """The libraries of the rarer formats are slow to import, so each waits for its first file."""
    kind = format_of(data)
    if kind == "text":
        text = as_utf8(data, reading)
        return read_json(text, reading) if is_json(text) else read_delimited(text, reading)
    reading.confine()
    if kind in ("Parquet", "Arrow"):
        from prunery.tables.formats.arrow import read_arrow

        return read_arrow(data, kind, reading)
    if kind == "workbook":
        from prunery.tables.formats.workbook import read_workbook

        return read_workbook(data, reading)
    from prunery.tables.formats.statistical import read_statistical

    return read_statistical(data, kind, reading)
