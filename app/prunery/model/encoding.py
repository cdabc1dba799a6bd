"""Typed columns as the numbers that the engine sees."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from prunery.arrays import Floats, Ints, Longs
from prunery.model.frozen import Feature
from prunery.spec import Label
from prunery.tables.convert import conform
from prunery.tables.table import Table
from prunery.tables.values.times import microseconds

UNSEEN = -1
"""The code of a level or label that training never saw."""


def encode(frame: pl.DataFrame, features: Sequence[Feature]) -> Floats:
    """A (features, rows) matrix, with NaN where a value is missing."""
    values = np.empty((len(features), frame.height))
    for out, feature in zip(values, features, strict=True):
        encode_into(out, frame[feature.name].alias(""), feature)  # Unnamed, as in Table.cells.
    return values


def encode_table(table: Table, features: Sequence[Feature]) -> Floats:
    """As `encode`, for a table whose columns may have other types or spellings than training's."""
    if not features:
        return np.empty((0, table.frame.height))
    texts = [feature for feature in features if feature.column.type == "category"]
    levels = {feature.name: list(map(str, feature.levels or ())) for feature in texts}
    return encode(conform(table, [feature.column for feature in features], levels), features)


def encode_into(out: Floats, cells: pl.Series, feature: Feature) -> None:
    if feature.levels is None:
        numbers = cells if cells.dtype == pl.Float64 else microseconds(cells).cast(pl.Float64)
        out[:] = numbers.to_numpy()
        return
    out[:] = positions(cells, feature.levels)
    if cells.has_nulls():
        out[cells.is_null().to_numpy()] = np.nan


def positions(cells: pl.Series, among: Sequence[Label] | pl.Series) -> Ints:
    """Each cell's position in `among`, or UNSEEN."""
    if cells.dtype == pl.String:
        codes = cells.cast(pl.Enum(pl.Series(among, dtype=pl.String)), strict=False).to_physical()
    else:
        known = pl.Series(among, dtype=cells.dtype, strict=False)
        codes = cells.replace_strict(known, range(len(among)), default=None, return_dtype=pl.Int32)
    return codes.cast(pl.Int32).fill_null(UNSEEN).to_numpy(writable=True)


def ranks_of(cells: pl.Series) -> Longs:
    """Distinct values numbered from 1, in ascending order. A missing cell is 0."""
    if cells.dtype == pl.String:  # Sorting only the distinct texts is much quicker.
        return positions(cells, cells.unique().drop_nulls().sort()).astype(np.int64) + 1
    return cells.rank("dense").cast(pl.Int64).fill_null(0).to_numpy()
