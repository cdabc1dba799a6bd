"""One reading of a file, from bytes to typed columns, in whichever process runs it."""

from collections.abc import Mapping, Sequence
from typing import IO

import polars as pl
from pydantic import BaseModel

from prunery.errors import InvalidInput, TooLarge
from prunery.limits import Limits
from prunery.tables.cells import Cells, Wanted, check_shape
from prunery.tables.convert import convert_cells, match_names
from prunery.tables.formats.delimited import read_delimited
from prunery.tables.formats.json_records import is_json, read_json
from prunery.tables.formats.parquet import read_parquet
from prunery.tables.formats.source import container_of, decoded, size_of
from prunery.tables.formats.workbook import read_workbook
from prunery.tables.inference.columns import infer_table
from prunery.tables.layout.margins import drop_spare_columns
from prunery.tables.options import ReadOptions
from prunery.tables.table import Column, Table
from prunery.text import JOINED_LINES


class Job(BaseModel):
    options: ReadOptions
    limits: Limits
    like: Sequence[Column] | None = None
    """A model's columns. Without them, all columns are read and their types inferred."""
    levels: Mapping[str, Sequence[str]] = {}
    keep: Sequence[str] = ()
    max_json_bytes: int | None = None
    """Parsing JSON keeps the GIL, so a process that has other work takes only a little of it."""


def run(job: Job, file: IO[bytes]) -> tuple[Table, pl.DataFrame]:
    """The typed table, and the columns to keep as sent."""
    notes: list[str] = []
    cells = _read_cells(file, job, notes)
    if not cells.height or not (cells.columns or job.like is not None):
        raise InvalidInput(
            f"The file has no rows of data. Send at least one below the header. {JOINED_LINES}"
        )
    if job.like is None:
        drop_spare_columns(cells, job.options, notes)
    check_shape(cells.height, len(cells.columns), job.limits)
    if job.like is None:
        return infer_table(cells, job.options, notes), pl.DataFrame()
    frame = convert_cells(cells, job.like, job.levels, job.options)
    kept = match_names(list(dict.fromkeys(job.keep)), cells.columns)
    return (
        Table(frame, {column.name: column for column in job.like}, notes),
        pl.DataFrame([cells.columns[match].alias(name) for name, match in kept.items()]),
    )


def _read_cells(file: IO[bytes], job: Job, notes: list[str]) -> Cells:
    options, limits = job.options, job.limits
    match container_of(file):
        case "parquet":
            return read_parquet(file, options, limits, notes)
        case "workbook":
            return read_workbook(file, options, limits, _wanted(job), notes)
    with decoded(file, options.encoding, notes) as text:
        if is_json(text):
            if job.max_json_bytes and size_of(file) > job.max_json_bytes:
                raise TooLarge("The JSON needs a process of its own.")
            return read_json(text, options, limits, notes)
        return read_delimited(text, options, limits, _wanted(job), notes)


def _wanted(job: Job) -> Wanted:
    if job.like is None:
        return Wanted(as_text=[n for n, t in job.options.given_types().items() if t != "number"])
    spelt = [c.name for c in job.like if c.type != "number" or c.decimal == ","]
    return Wanted([*(column.name for column in job.like), *job.keep], [*spelt, *job.keep])
