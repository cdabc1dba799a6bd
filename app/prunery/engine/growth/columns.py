"""Columns, sorted once, in the form that growth scans.

A column is a run of 64-bit words, each a value's rank above a row number, in ascending order. One
value per column is left out: "missing" if there is any, and otherwise the commonest. Its rows are
whatever a node has beyond its words, so zeros and gaps cost nothing to scan or to partition.
"""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from prunery.arrays import Floats, Longs
from prunery.engine.jit import kernel, step
from prunery.ordering import stable_order

ROW_BITS = 32
ROW_MASK = (1 << ROW_BITS) - 1

NUMBER, TIME, CATEGORY = range(3)
"""Kinds of column. A time is a number whose thresholds fall on whole days, hours and so on."""


class Columns(NamedTuple):
    values: Floats
    """(columns, rows), with NaN for missing."""
    kind: Longs
    words: Longs
    first: Longs
    last: Longs
    """Column c is `words[first[c]:last[c]]`."""
    omitted: Floats
    omitted_rank: Longs
    """Each column's left-out value, and its rank. Missing ranks last."""
    distinct: Longs


@step
def rank_of(word: int) -> int:
    return word >> ROW_BITS


@step
def row_of(word: int) -> int:
    return word & ROW_MASK


def sort_columns(
    values: Floats,
    kind: Longs,
    each: Callable[[Callable[[int], None], range], Iterable[None]] = map,
) -> Columns:
    """Sort every column of `values`. `each` is a `map`, which may use threads."""
    n_columns, n_rows = values.shape
    first = np.arange(n_columns) * n_rows
    columns = Columns(
        values=values,
        kind=kind,
        words=np.empty(values.size, np.int64),
        first=first,
        last=first.copy(),
        omitted=np.full(n_columns, np.nan),
        omitted_rank=np.zeros(n_columns, np.int64),
        distinct=np.zeros(n_columns, np.int64),
    )

    def sort(column: int) -> None:
        _write_words(columns, column, _ascending_rows(values[column]))

    list(each(sort, range(n_columns)))
    return columns


def _ascending_rows(values: Floats) -> Longs:
    """The rows that have a value, in its order and then their own."""
    bits = (values + 0.0).view(np.int64)  # Adding 0 turns -0 into 0.
    keys = bits ^ (bits >> 63 & np.iinfo(np.int64).max)
    keys[missing := np.isnan(values)] = np.iinfo(np.int64).max
    return stable_order(keys)[: len(values) - np.count_nonzero(missing)]


@kernel
def _write_words(columns: Columns, column: int, order: Longs) -> None:
    values = columns.values[column]
    words = columns.words[columns.first[column] :]
    rank, run, longest, commonest, previous = -1, 0, 0, 0, np.nan
    for i, row in enumerate(order):
        if values[row] != previous:
            rank, run, previous = rank + 1, 0, values[row]
        run += 1
        if run > longest:
            longest, commonest = run, i
        words[i] = rank << ROW_BITS | row

    if len(order) < len(values):
        omitted_rank, longest = rank + 1, 0
    else:
        omitted_rank = rank_of(words[commonest])
        columns.omitted[column] = values[order[commonest]]
        for i in range(commonest + 1, len(order)):
            words[i - longest] = words[i]
    columns.omitted_rank[column] = omitted_rank
    columns.distinct[column] = max(rank, omitted_rank) + 1
    columns.last[column] = columns.first[column] + len(order) - longest


@step
def count_below(words: Longs, rank: int) -> int:
    """How many of the ascending `words` rank below `rank`."""
    low, count = 0, len(words)
    while count > 1:
        half = count // 2
        low += half * (rank_of(words[low + half - 1]) < rank)
        count -= half
    return low + (count > 0 and rank_of(words[low]) < rank)
