"""Typed columns as the numbers that the engine sees."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from app.engine.jit import Floats, Ints
from app.model.frozen import Feature
from app.spec import Label

UNSEEN = -1
"""The code of a level or label that training never saw."""


def encode(frame: pl.DataFrame, features: Sequence[Feature]) -> Floats:
    """A (features, rows) matrix, with NaN where a value is missing."""
    values = np.empty((len(features), frame.height))
    for out, feature in zip(values, features, strict=True):
        cells = frame[feature.name].alias("")  # As Table.cells.
        if feature.levels is None:
            out[:] = cells.to_physical().cast(pl.Float64).to_numpy()
        else:
            out[:] = positions(cells, feature.levels)
            out[cells.is_null().to_numpy()] = np.nan
    return values


def positions(cells: pl.Series, among: Sequence[Label]) -> Ints:
    """Each cell's position in `among`, or UNSEEN."""
    if cells.dtype == pl.String:
        codes = cells.cast(pl.Enum(pl.Series(among, dtype=pl.String)), strict=False).to_physical()
    else:
        known = pl.Series(among, dtype=cells.dtype, strict=False)
        codes = cells.replace_strict(known, range(len(among)), default=None, return_dtype=pl.Int32)
    return codes.cast(pl.Int32).fill_null(UNSEEN).to_numpy(writable=True)
