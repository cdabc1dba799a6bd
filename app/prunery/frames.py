"""Tables in memory, from pandas, polars, NumPy or plain lists.

Only the container changes here, to Arrow. What a column means is then decided as for any upload.
"""

import sys
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa

from prunery.errors import InvalidInput
from prunery.tables.cells import series_of
from prunery.text import named

Frame = Any
"""A pandas or polars DataFrame, a dict of columns, a list of records, or a 2-D array."""


def to_arrow(frame: Frame) -> pa.Table:
    columns = {name: _as_arrow(cells) for name, cells in columns_of(frame).items()}
    if len(heights := set(map(len, columns.values()))) > 1:
        raise InvalidInput(f"The columns differ in length, from {min(heights)} to {max(heights)}.")
    return pa.table(columns)


def columns_of(frame: Frame) -> dict[str, Any]:
    """Each column by name, as it came. Those of an array are `x0`, `x1` and so on."""
    if hasattr(type(frame), "toarray"):
        raise InvalidInput("A sparse matrix is not supported. Make it dense with toarray().")
    if isinstance(frame, pl.LazyFrame | pa.Table):
        frame = pl.DataFrame(frame) if isinstance(frame, pa.Table) else frame.collect()
    if isinstance(frame, pl.DataFrame):
        return frame.to_dict()
    if is_pandas(frame, "DataFrame") or isinstance(frame, Mapping):
        pairs = [(str(name), cells) for name, cells in frame.items()]
        if len(columns := dict(pairs)) < len(pairs):
            counts = Counter(name for name, _ in pairs)
            repeated = named(name for name, count in counts.items() if count > 1)
            raise InvalidInput(f"More than one column is named {repeated}. Rename them.")
        return columns
    if _is_records(frame):
        names = dict.fromkeys(name for record in frame for name in record)
        return {str(name): [record.get(name) for record in frame] for name in names}
    array = np.asarray(frame, object if isinstance(frame, Sequence) else None)
    if array.ndim != 2:
        raise InvalidInput(
            f"A table has two dimensions, and this {type(frame).__name__} has {array.ndim}. "
            "Reshape your data, or give a DataFrame."
        )
    return {f"x{i}": cells for i, cells in enumerate(array.T)}


def has_names(frame: Frame) -> bool:
    """Whether its columns go by name, rather than by position."""
    if is_pandas(frame, "DataFrame"):
        return isinstance(next(iter(frame.columns), ""), str)
    return isinstance(frame, pl.DataFrame | pl.LazyFrame | pa.Table | Mapping) or _is_records(frame)


def is_pandas(value: object, kind: str) -> bool:
    """Asked without importing pandas, which is slow to import and need not be installed."""
    return isinstance(value, getattr(sys.modules.get("pandas"), kind, ()))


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


def _is_records(frame: Frame) -> bool:
    return isinstance(frame, list | tuple) and bool(frame) and isinstance(frame[0], Mapping)


def _is_categorical(dtype: object) -> bool:
    return isinstance(dtype, pl.Categorical | pl.Enum) or is_pandas(dtype, "CategoricalDtype")


def _as_arrow(cells: Any) -> pa.Array | pa.ChunkedArray:
    """With null for each of the ways in which the column's library writes a gap."""
    dtype: Any = getattr(cells, "dtype", None)
    if isinstance(cells, pl.Series):
        if dtype != pl.Object:
            return (cells.cast(pl.String) if _is_categorical(dtype) else cells).to_arrow()
    elif isinstance(cells, str) or not (isinstance(cells, Sequence) or np.ndim(cells) == 1):
        raise InvalidInput(f"A column must be a list or an array, not {cells!r:.60}.")
    elif is_pandas(dtype, "CategoricalDtype"):
        codes = getattr(cells, "array", cells).codes
        return _as_arrow(dtype.categories).take(pa.array(codes, mask=codes < 0))
    elif is_pandas(dtype, "PeriodDtype"):
        return _as_arrow(cells.array.start_time)
    elif getattr(dtype, "kind", None) == "c":
        raise InvalidInput("Complex data not supported. Give each part a column of its own.")
    elif not is_pandas(dtype, "IntervalDtype"):
        with suppress(pa.ArrowException, TypeError, OverflowError, UnicodeError):
            array = pa.array(cells, from_pandas=True)
            if not pa.types.is_null(array.type):
                return array
    return series_of(list(map(_plain, cells))).to_arrow()


def _plain(value: Any) -> Any:
    """One of a column's values of mixed types."""
    if isinstance(value, np.floating):
        value = float(str(value))
    elif isinstance(value, np.generic):
        value = value.item()
    is_nan = isinstance(value, float) and value != value
    return None if is_nan or type(value).__name__ in ("NAType", "NaTType") else value
