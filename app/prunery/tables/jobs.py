"""One reading of a file, from bytes to typed columns, in whichever process runs it."""

from typing import IO

import polars as pl

from prunery.errors import InvalidInput, TooLarge
from prunery.tables.cells import Cells, check_shape
from prunery.tables.convert import convert_cells, match_names
from prunery.tables.formats.delimited import read_delimited
from prunery.tables.formats.json_records import is_json, read_json
from prunery.tables.formats.parquet import read_parquet
from prunery.tables.formats.source import container_of, decoded, size_of
from prunery.tables.formats.workbook import read_workbook
from prunery.tables.inference.columns import infer_table
from prunery.tables.layout.margins import drop_spare_columns
from prunery.tables.reading import Reading
from prunery.tables.table import Table

Job = Reading


def run(reading: Reading, file: IO[bytes]) -> tuple[Table, pl.DataFrame]:
    """The typed table, and the columns to keep as sent."""
    reading = reading.model_copy(update={"notes": []})
    cells, like = _read_cells(file, reading), reading.like
    if not cells.height or not (cells.columns or like is not None):
        raise InvalidInput("The file has no rows of data. Send at least one below the header.")
    if like is None:
        drop_spare_columns(cells, reading)
    check_shape(cells.height, len(cells.columns), reading.limits)
    if like is None:
        return infer_table(cells, reading), pl.DataFrame()
    frame = convert_cells(cells, like, reading.levels, reading.options)
    kept = match_names(list(dict.fromkeys(reading.keep)), cells.columns)
    return (
        Table(frame, {column.name: column for column in like}, reading.notes),
        pl.DataFrame([cells.columns[match].alias(name) for name, match in kept.items()]),
    )


def _read_cells(file: IO[bytes], reading: Reading) -> Cells:
    match container_of(file):
        case "parquet":
            return read_parquet(file, reading)
        case "workbook":
            return read_workbook(file, reading)
    with decoded(file, reading) as text:
        if not is_json(text):
            return read_delimited(text, reading)
        if reading.max_json_bytes and size_of(file) > reading.max_json_bytes:
            raise TooLarge("The JSON needs a process of its own.")
        return read_json(text, reading)
