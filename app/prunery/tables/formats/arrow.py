"""A Parquet or Arrow file, with its many types narrowed to the few that cells have.

pyarrow reads them, because polars clamps INT96 times and lacks some of Parquet's encodings.
"""

import calendar
import json
import re
import uuid
from collections.abc import Callable

import numpy as np
import polars as pl
import pyarrow as pa
from pyarrow import feather, parquet

from prunery.errors import InvalidInput
from prunery.limits import Limits
from prunery.tables.cells import Cells, check_bytes, check_shape, series_of
from prunery.tables.layout.header import cells_under
from prunery.tables.reading import Reading
from prunery.tables.table import DTYPES
from prunery.text import quoted

_MONTHS = [name.upper() for name in calendar.month_abbr[1:]]
_MONTHS_IN = {"Y": 12, "A": 12, "Q": 3, "M": 1}
_WEEKDAYS = ["MON", "TUE", "WED", "THU", "FRI", "SAT", "SUN"]
_UNITS = {"D": "D", "h": "h", "H": "h", "min": "m", "T": "m", "s": "s", "S": "s", "ms": "ms"}


def read_arrow(data: bytes, kind: str, reading: Reading) -> Cells:
    pa.set_memory_pool(pa.system_memory_pool())  # The default one reserves gigabytes of the cap.
    try:
        table = _load(pa.py_buffer(data), kind, reading.limits)
        table.validate(full=True)
    except pa.ArrowNotImplementedError as error:
        raise InvalidInput(f"The {kind} file uses a feature that cannot be read: {error}") from None
    except (pa.ArrowInvalid, OSError, UnicodeError):
        raise InvalidInput(f"The {kind} file is damaged or cut short. Send it again.") from None
    return cells_of(table, reading)


def cells_of(table: pa.Table, reading: Reading) -> Cells:
    check_shape(table.num_rows, table.num_columns, reading.limits)
    columns = []
    for field, column in zip(table.schema, table.columns, strict=True):
        try:
            columns.append(_narrowed(_as_series(field, column)))
        except (pl.exceptions.PolarsError, pa.ArrowNotImplementedError, ValueError, OverflowError):
            raise InvalidInput(
                f"Column {quoted(field.name)} has the type {field.type}, which a table cannot "
                "hold. Drop it, or save it as text."
            ) from None
        if columns[-1].dtype == pl.Datetime and columns[-1].null_count() > column.null_count:
            reading.notes.append(
                f"{quoted(field.name)}: read as missing what is not in years 1–9999."
            )
    # A long text is stored once however often it is repeated, so only this shows the true size.
    texts = (column for column in columns if column.dtype == pl.String)
    check_bytes(sum(int(t.str.len_bytes().cast(pl.Int64).sum()) for t in texts), reading.limits)
    return cells_under(table.column_names, columns, reading)


def _load(data: pa.Buffer, kind: str, limits: Limits) -> pa.Table:
    if kind == "Parquet":
        file = parquet.ParquetFile(data, coerce_int96_timestamp_unit="us")
        check_shape(file.metadata.num_rows, len(file.schema_arrow), limits)
        return file.read()
    is_stream = data[:4].to_pybytes() == b"\xff" * 4
    return pa.ipc.open_stream(data).read_all() if is_stream else feather.read_table(data)


def _as_series(field: pa.Field, column: pa.ChunkedArray) -> pl.Series:
    """Takes care of the types that polars lacks."""
    kind, about = field.type, field.metadata or {}
    if about.get(b"ARROW:extension:name") == b"pandas.period":
        return _period_starts(pl.Series(column), json.loads(about[b"ARROW:extension:metadata"]))
    if isinstance(kind, pa.BaseExtensionType):
        column = pa.chunked_array([chunk.storage for chunk in column.chunks], kind.storage_type)
        if kind.extension_name == "arrow.uuid":
            return _spelt_by(lambda cell: str(uuid.UUID(bytes=cell)), pl.Series(column))
    if pa.types.is_dictionary(column.type) and column.type.value_type != pa.string_view():
        column = column.cast(column.type.value_type)
    if pa.types.is_timestamp(column.type):
        column = column.cast(pa.timestamp(column.type.unit))
    if pa.types.is_decimal(column.type) and column.type.precision > 38:
        return pl.Series(column.cast(pa.string()))
    return series_of(column.to_pylist()) if column.type.num_fields else pl.Series(column)


def _period_starts(ordinals: pl.Series, about: dict[str, str]) -> pl.Series:
    """pandas counts its periods from 1970. Those of a rare length keep their ordinals."""
    length, _, end = re.sub(r"^\d+|(?<=^[YQM])E", "", about["freq"]).partition("-")
    counts = ordinals.fill_null(0).to_numpy()
    if length in _MONTHS_IN:
        starts = (counts * _MONTHS_IN[length] + _MONTHS.index(end or "DEC") - 11).astype("M8[M]")
    elif length == "W":
        starts = (counts * 7 + (_WEEKDAYS.index(end) - 3) % 7 - 13).astype("M8[D]")
    elif length in _UNITS:
        starts = counts.astype(f"M8[{_UNITS[length]}]")
    else:
        return ordinals
    return pl.Series(np.asarray(starts, "M8[us]")).set(ordinals.is_null(), None)


def _spelt_by(spell: Callable[[bytes], str], cells: pl.Series) -> pl.Series:
    return pl.Series([None if cell is None else spell(cell) for cell in cells], dtype=pl.String)


def _narrowed(column: pl.Series) -> pl.Series:
    dtype = column.dtype
    if dtype.is_integer() or dtype in (pl.Float64, pl.Boolean, pl.String):
        return column
    if dtype.is_numeric():  # by way of text, so that a 32-bit 0.1 stays 0.1 and an id stays whole
        text = column.cast(pl.String)
        if dtype.is_decimal() and not text.str.contains(r"\.0*[1-9]").any():
            return text.str.replace(r"\..*", "").cast(pl.Int128)
        return text.cast(pl.Float64)
    if dtype in (pl.Date, pl.Datetime):
        times = column.cast(DTYPES["datetime"], strict=False)
        return times.set(~times.dt.year().is_between(1, 9999).fill_null(False), None)
    if dtype in (pl.Time, pl.Duration):
        spans = column.cast(DTYPES["duration"])
        return spans if dtype == pl.Duration else (spans.to_physical() * 1000).cast(pl.Time)
    try:
        return column.cast(pl.String)
    except pl.exceptions.ComputeError:  # bytes that are not text
        return _spelt_by(bytes.hex, column)
