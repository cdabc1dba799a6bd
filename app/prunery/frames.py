"""Tables in memory, from pandas, polars, NumPy or plain lists, as polars columns.

Only the container changes here. What a column means is decided as it is for an uploaded file.
"""

import sys
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl
from pydantic import BaseModel

from prunery.errors import InvalidInput
from prunery.tables.cells import series_of
from prunery.text import named

Frame = Any
"""A pandas or polars DataFrame, a dict of columns, a list of records, or a 2-D array."""


def to_polars(frame: Frame) -> pl.DataFrame:
    columns = columns_of(frame)
    series = [to_series(cells).alias(name) for name, cells in columns.items()]
    if len(heights := set(map(len, series))) > 1:
        raise InvalidInput(f"The columns differ in length, from {min(heights)} to {max(heights)}.")
    return pl.DataFrame(series)


def columns_of(frame: Frame) -> Mapping[str, Any]:
    """Each column by name, as it came. Those of an array are `x0`, `x1` and so on."""
    if isinstance(frame, pl.LazyFrame) or hasattr(frame, "to_batches"):
        frame = frame.collect() if isinstance(frame, pl.LazyFrame) else pl.DataFrame(frame)
    if isinstance(frame, pl.DataFrame):
        return frame.to_dict()
    if is_pandas(frame, "DataFrame") or isinstance(frame, Mapping):
        pairs = [(str(name), cells) for name, cells in frame.items()]
        if len(columns := dict(pairs)) < len(pairs):
            counts = Counter(name for name, _ in pairs)
            repeated = named(name for name, count in counts.items() if count > 1)
            raise InvalidInput(f"More than one column is named {repeated}. Rename them.")
        return columns
    if is_records(frame):
        names = dict.fromkeys(name for record in frame for name in record)
        return {str(name): [record.get(name) for record in frame] for name in names}
    array = np.asarray(frame, object if isinstance(frame, Sequence) else None)
    if array.ndim != 2:
        raise InvalidInput(
            f"A table has two dimensions, and this {type(frame).__name__} has {array.ndim}. "
            "Reshape your data, or give a DataFrame."
        )
    return {f"x{i}": cells for i, cells in enumerate(array.T)}


def is_pandas(value: object, kind: str) -> bool:
    """Asked without importing pandas, which is slow to import and need not be installed."""
    return isinstance(value, getattr(sys.modules.get("pandas"), kind, ()))


def is_records(frame: Frame) -> bool:
    return isinstance(frame, list | tuple) and bool(frame) and isinstance(frame[0], Mapping)


def with_categories(spec: dict[str, Any], frame: Frame, types: Mapping[str, str]) -> dict[str, Any]:
    """The spec, told of the columns of numbers that the frame itself declares to be categories."""
    declared = [
        name
        for name, cells in columns_of(frame).items()
        if types.get(name) == "number" and _is_categorical(getattr(cells, "dtype", None))
    ]
    if not declared:
        return spec
    return spec | {"categorical": list(dict.fromkeys([*spec.get("categorical", ()), *declared]))}


def _is_categorical(dtype: object) -> bool:
    return isinstance(dtype, pl.Categorical | pl.Enum) or is_pandas(dtype, "CategoricalDtype")


def to_series(cells: Any) -> pl.Series:
    """One column, with null for each of the ways in which its library writes a gap."""
    if isinstance(cells, pl.Series):
        return _from_objects(cells.to_list()) if cells.dtype == pl.Object else cells
    if is_pandas(cells, "Series") or is_pandas(cells, "Index"):
        return _from_pandas(cells)
    if isinstance(cells, str) or not (isinstance(cells, Sequence) or np.ndim(cells) == 1):
        raise InvalidInput(f"A column must be a list or an array, not {cells!r:.60}.")
    return _from_objects(cells) if isinstance(cells, Sequence) else _from_numpy(np.asarray(cells))


def _from_pandas(cells: Any) -> pl.Series:
    array, dtype = cells.array, cells.dtype
    if is_pandas(dtype, "CategoricalDtype"):
        codes = pl.Series(array.codes)
        return _from_pandas(dtype.categories).gather(codes.set(codes < 0, None))
    if is_pandas(dtype, "DatetimeTZDtype"):
        return _from_numpy(array.tz_convert(None).to_numpy())
    if getattr(dtype, "storage", None) == "pyarrow":
        return pl.Series(array.__arrow_array__())
    if isinstance(dtype, np.dtype) and dtype.kind != "O":
        return _from_numpy(np.asarray(array))
    if dtype.kind in "biuf":  # Nullable, so that the gaps are a mask beside the values.
        values = _from_numpy(cells.to_numpy(dtype.type, na_value=dtype.type(0)))
        return values.set(pl.Series(np.asarray(cells.isna())), None)
    return _from_objects(cells.to_numpy(object, na_value=None).tolist())


def _from_numpy(cells: Any) -> pl.Series:
    match cells.dtype.kind:
        case "b" | "i" | "u" | "f":
            return pl.Series(np.ascontiguousarray(cells, cells.dtype.newbyteorder("=")))
        case "M" | "m":
            return pl.Series(cells.astype(f"{cells.dtype.kind}8[us]"))
        case "c":
            raise InvalidInput("Complex data not supported. Give each part a column of its own.")
    return _from_objects((cells.astype(str) if cells.dtype.kind == "S" else cells).tolist())


def _from_objects(values: Sequence[Any]) -> pl.Series:
    if not set(map(type, values)) <= {str, int, bool, type(None)}:
        values = list(map(_plain, values))
    return series_of(values)


def _plain(value: Any) -> Any:
    if isinstance(value, np.datetime64):
        value = value.astype("M8[us]")
    if isinstance(value, np.generic):
        value = float(str(value)) if isinstance(value, np.floating) else value.item()
    is_gap = type(value).__name__ in ("NAType", "NaTType") or (
        isinstance(value, float) and value != value
    )
    return None if is_gap else value


def frame_of_records(records: Sequence[BaseModel]) -> pl.DataFrame:
    """A row for each record. A tree's parameters get a column each."""
    rows = [record.model_dump() for record in records]
    for row in rows:
        row |= row.pop("params", {})
    return to_polars(rows) if rows else pl.DataFrame()
