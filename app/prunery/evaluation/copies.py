"""Rows that repeat one another. The target plays no part, so this is known before any split."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from prunery.arrays import Longs
from prunery.tables.table import Table

Hashes = NDArray[np.uint64]

_ODD_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


def first_copies(table: Table, target: str) -> Longs:
    """For each row, the position of the first row that equals it, which may be its own."""
    hashes = hash_rows(compared_columns(table, target), table.frame.height)
    _, first, which = np.unique(hashes, return_index=True, return_inverse=True)
    return first[which]


def compared_columns(table: Table, target: str) -> list[pl.Series]:
    """All but the target and serial numbers, which a copy may have been given afresh."""
    columns = (table.cells(name) for name in table.columns if name != target)
    return [cells for cells in columns if not _is_serial(cells)]


def hash_rows(columns: list[pl.Series], rows: int) -> Hashes:
    hashes = np.zeros(rows, np.uint64)
    for cells in columns:
        hashes *= _ODD_MULTIPLIER
        hashes += cells.hash().to_numpy()
    return hashes


def could_be_names(cells: pl.Series) -> bool:
    """Text or whole numbers, as the names of things are."""
    if cells.dtype == pl.Float64:
        values = cells.drop_nulls().to_numpy()
        return bool((values == np.floor(values)).all())
    return cells.dtype == pl.String


def is_numbering(cells: pl.Series, distinct: int) -> bool:
    """Whether so many distinct numbers fill at least half of their range. Any text will do."""
    return cells.dtype == pl.String or bool(np.ptp(cells.drop_nulls().to_numpy() / 2) < distinct)


def _is_serial(cells: pl.Series) -> bool:
    first = cells.head(50)  # Most columns repeat a value at once.
    if cells.has_nulls() or first.n_unique() < len(first) or not could_be_names(first):
        return False
    return is_numbering(cells, len(cells)) and cells.n_unique() == len(cells)
