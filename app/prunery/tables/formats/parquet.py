"""A Parquet file, with its many types narrowed to the few that cells have."""

from typing import IO

import numpy as np
import polars as pl

from prunery.errors import InvalidInput
from prunery.tables.cells import Cells, check_shape, series_of
from prunery.tables.formats.source import check_bytes, size_of
from prunery.tables.layout.header import unique_names
from prunery.tables.reading import Reading
from prunery.tables.table import DTYPES
from prunery.text import quoted


def read_parquet(file: IO[bytes], reading: Reading) -> Cells:
    limits = reading.limits
    try:
        scan = pl.scan_parquet(file.read(size_of(file)))
        check_shape(scan.select(pl.len()).collect().item(), len(scan.collect_schema()), limits)
        frame = scan.collect()
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError):
        raise InvalidInput("The Parquet file is damaged or cut short. Send it again.") from None
    columns = [_narrowed(column.name, column.alias("")) for column in frame]
    # A long text is stored once however often it is repeated, so only this shows the true size.
    texts = (column for column in columns if column.dtype == pl.String)
    check_bytes(sum(int(text.str.len_bytes().cast(pl.Int64).sum()) for text in texts), limits)
    named = dict(zip(unique_names(frame.columns, reading), columns, strict=True))
    return Cells(named, np.arange(1, frame.height + 1), "row {:,}", frame.columns)


def _narrowed(name: str, column: pl.Series) -> pl.Series:
    dtype = column.dtype
    if dtype.is_integer() or dtype in (pl.Float64, pl.Boolean, pl.String):
        return column
    try:
        if dtype.is_numeric():  # by way of text, so that a 32-bit 0.1 stays 0.1
            return column.cast(pl.String).cast(pl.Float64)
        if dtype in (pl.Date, pl.Datetime):
            times = column.cast(DTYPES["datetime"])
            return times.set(~times.dt.year().is_between(1, 9999).fill_null(False), None)
        if dtype == pl.Duration:
            return column.dt.total_seconds(fractional=True)
        if dtype.is_nested():
            return series_of(column.to_list())
        return column.cast(pl.String)
    except (pl.exceptions.PolarsError, TypeError):
        raise InvalidInput(
            f"Column {quoted(name)} has the type {dtype}, which a table cannot hold. "
            "Drop it, or save it as text."
        ) from None
