"""Telling rows that were copied from rows that are equal by chance."""

import numpy as np
import polars as pl

from prunery.arrays import Floats, Indexes, Longs
from prunery.evaluation.copies import compared_columns, first_copies, hash_rows
from prunery.ordering import ascending
from prunery.tables.table import Table

_WORTH_KEEPING_APART = 0.02
"""The share of rows that must be copies."""
_FEWEST_COPIES = 15
_FEWEST_DISTINCT = 30
_MOST_COPIES_EACH = 25
"""Rows that stand more often than this, on average, are counts written out."""
_JUDGED = 60
_BY_CHANCE = 0.05


def count_copies(table: Table, target: str) -> int:
    """The rows that repeat an earlier one, or 0 if they are few or chance explains them."""
    rows = table.frame.height
    enough = max(_FEWEST_COPIES, _WORTH_KEEPING_APART * rows)
    compared = compared_columns(table, target)
    if not _may_have_pairs(compared, rows, enough / 2):
        return 0
    first = first_copies(table, target)
    is_copy = first != np.arange(rows)
    copies = int(np.count_nonzero(is_copy))
    if copies < enough or rows - copies < max(_FEWEST_DISTINCT, rows / _MOST_COPIES_EACH):
        return 0
    codes = np.array([cells.hash().to_numpy().astype(np.uint32)[~is_copy] for cells in compared])
    judged = np.random.default_rng(0).choice(first[is_copy], _JUDGED)
    places = np.cumsum(~is_copy)[judged] - 1
    unexplained = np.mean(_chance_of_twins(codes, places) < _BY_CHANCE)
    return copies if unexplained * copies >= enough and unexplained >= 0.25 else 0


def _may_have_pairs(columns: list[pl.Series], rows: int, least: float) -> bool:
    """Pairs of equal rows, judged from a sample in which 2% of copies would give 18 of them."""
    size = min(rows, int(30 * rows**0.5))
    drawn = pl.Series(np.random.default_rng(0).choice(rows, size, replace=False), dtype=pl.UInt32)
    numbers = [cells for cells in columns if cells.dtype == pl.Float64]
    for some in (numbers[:8], columns):  # A few numbers tell most tables' rows apart, and quickly.
        counts = np.unique_counts(hash_rows([cells.gather(drawn) for cells in some], size)).counts
        if counts @ (counts - 1) / 2 * (rows / size) ** 2 < least:
            return False
    return True


def _chance_of_twins(codes: Indexes, judged: Longs) -> Floats:
    """For some of the distinct rows (columns, rows), about how many twins chance would give.

    Rows that are equal by chance have near twins too, which differ in a column or two. Each counts
    for the chance that it would have agreed there as well: how common the row's own value is.
    """
    sizes = [
        ordered.searchsorted(own, "right") - ordered.searchsorted(own)
        for ordered, own in zip(map(ascending, codes), codes[:, judged], strict=True)
    ]
    commonness, twins = (np.array(sizes) - 1) / codes.shape[1], np.zeros(len(judged))
    for i, row in enumerate(judged):
        differs = codes != codes[:, [row]]
        misses = differs.view(np.uint8).sum(axis=0, dtype=np.uint16)
        near = differs[:, (misses > 0) & (misses <= 2)]
        twins[i] = np.where(near, commonness[:, [i]], 1.0).prod(axis=0).sum()
    return twins
