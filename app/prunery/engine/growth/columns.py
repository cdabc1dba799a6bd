"""Columns, sorted once, in the form that growth scans.

A column is stored sparsely, as entries in ascending order. An entry is 64 bits: the rank of a value
above a row number. One value per column is omitted: "missing" if there is any, and otherwise the
commonest. Its rows are whatever a node has beyond its entries, so zeros and gaps cost nothing.

    row        0    1    2    3    4
    value      7    0    3    0    9        0 is the commonest, so it is omitted, with rank 0
    entries    (1, 2) (2, 0) (3, 4)         as (rank, row)

A tree copies the entries of its own rows, with positions in place of row numbers. A node owns a run
of positions, and a span of each column's entries. A split reorders both, keeping each side sorted.
If another column sends rows 0 and 3 to the left:

    position   0    1  |  2    3    4
    row        0    3  |  1    2    4
    entries    (2, 0)  |  (1, 3) (3, 4)     as (rank, position)

So nothing is sorted twice, and a scan reads memory that is close together.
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
    entries: Longs
    first: Longs
    last: Longs
    """Column c is `entries[first[c]:last[c]]`."""
    omitted: Floats
    omitted_rank: Longs
    """Each column's left-out value, and its rank. Missing ranks last."""
    distinct: Longs


@step
def rank_of(entry: int) -> int:
    return entry >> ROW_BITS


@step
def row_of(entry: int) -> int:
    return entry & ROW_MASK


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
        entries=np.empty(values.size, np.int64),
        first=first,
        last=first.copy(),
        omitted=np.full(n_columns, np.nan),
        omitted_rank=np.zeros(n_columns, np.int64),
        distinct=np.zeros(n_columns, np.int64),
    )

    def sort(column: int) -> None:
        _write_entries(columns, column, _ascending_rows(values[column]))

    list(each(sort, range(n_columns)))
    return columns


def _ascending_rows(values: Floats) -> Longs:
    """The rows that have a value, in its order and then their own."""
    bits = (values + 0.0).view(np.int64)  # Adding 0 turns -0 into 0.
    keys = bits ^ (bits >> 63 & np.iinfo(np.int64).max)
    keys[missing := np.isnan(values)] = np.iinfo(np.int64).max
    return stable_order(keys)[: len(values) - np.count_nonzero(missing)]


@kernel
def _write_entries(columns: Columns, column: int, order: Longs) -> None:
    values = columns.values[column]
    entries = columns.entries[columns.first[column] :]
    rank, run, longest, commonest, previous = -1, 0, 0, 0, np.nan
    for i, row in enumerate(order):
        if values[row] != previous:
            rank, run, previous = rank + 1, 0, values[row]
        run += 1
        if run > longest:
            longest, commonest = run, i
        entries[i] = rank << ROW_BITS | row

    if len(order) < len(values):
        omitted_rank, longest = rank + 1, 0
    else:
        omitted_rank = rank_of(entries[commonest])
        columns.omitted[column] = values[order[commonest]]
        for i in range(commonest + 1, len(order)):
            entries[i - longest] = entries[i]
    columns.omitted_rank[column] = omitted_rank
    columns.distinct[column] = max(rank, omitted_rank) + 1
    columns.last[column] = columns.first[column] + len(order) - longest


@step
def count_below(entries: Longs, rank: int) -> int:
    """How many of the ascending `entries` rank below `rank`."""
    low, count = 0, len(entries)
    while count > 1:
        half = count // 2
        low += half * (rank_of(entries[low + half - 1]) < rank)
        count -= half
    return low + (count > 0 and rank_of(entries[low]) < rank)
