"""Dealing a node's rows and entries to its children, in order, so that nothing is sorted again."""

from typing import NamedTuple

import numpy as np

from prunery.arrays import Flags, Indexes, Ints, Longs
from prunery.engine.growth.categorical import EXHAUSTIVE
from prunery.engine.growth.columns import CATEGORY, ROW_MASK, Columns, rank_of, row_of
from prunery.engine.jit import kernel, step, unsigned
from prunery.engine.tree import Tree, goes_left

_STACK = 34
"""The smaller child goes first, so no more nodes than this ever wait, however deep the tree."""


class Pending(NamedTuple):
    """The stack of nodes that wait to be split."""

    node: Longs
    start: Longs
    key: Longs
    """A hash of the seed and the way from the root, for drawing `max_features` columns."""
    twin: Longs
    """The same node in the top that growth resumes from, or -1."""
    live: Longs
    spans: Longs
    """(stack, columns, 3): for the first `live` columns that may vary, (column, first, last)."""


class Work(NamedTuple):
    entries: Longs
    """The tree's own copy of the columns' entries, with positions in place of row numbers."""
    spare: Longs
    moves: Indexes
    """By old position: 1 if the row went left, and above that bit, old XOR new position."""
    high_cardinality: Flags
    """Columns with so many levels that their gains are discounted for chance."""
    draw: Longs


def start_at_root(columns: Columns, row_ids: Ints, seed: int) -> tuple[Pending, Work]:
    n, (n_columns, n_all) = len(row_ids), columns.values.shape
    node, start, key, twin, live = np.zeros((5, _STACK), np.int64)
    pending = Pending(node, start, key, twin, live, np.empty((_STACK, n_columns, 3), np.int64))
    pending.key[0] = seed
    work = Work(
        entries=np.empty(np.minimum(columns.last - columns.first, n).sum() + 1, np.int64),
        spare=np.empty(n, np.int64),
        moves=np.empty(n, np.uint32),
        high_cardinality=np.zeros(n_columns, np.bool_),
        draw=np.empty(n_columns, np.int64),
    )
    positions = np.full(n_all, -1, np.int32)
    positions[row_ids] = np.arange(n)
    _copy_entries(columns, positions, n, work, pending.spans[0])
    return pending, work


@kernel
def _copy_entries(columns: Columns, positions: Ints, n_rows: int, work: Work, spans: Longs) -> None:
    """Keep the entries of the tree's rows, which are those with a position."""
    end = 0
    for column in range(len(columns.kind)):
        first = end
        for entry in columns.entries[columns.first[column] : columns.last[column]]:
            position = positions[row_of(entry)]
            work.entries[np.uint64(end)] = entry & ~ROW_MASK | position
            end += position >= 0
        spans[column, 0], spans[column, 1], spans[column, 2] = column, first, end
        if columns.kind[column] == CATEGORY and columns.distinct[column] > EXHAUSTIVE:
            n_levels = (end > first) + (end - first < n_rows)
            for i in range(first + 1, end):
                n_levels += rank_of(work.entries[i]) != rank_of(work.entries[i - 1])
            work.high_cardinality[column] = n_levels > EXHAUSTIVE


@step
def partition_rows(
    columns: Columns,
    tree: Tree,
    index: int,
    entries: Longs,
    row_ids: Indexes,
    start: int,
    end: int,
    work: Work,
) -> int:
    """Move the left child's rows to the front, keeping their order, and say where they end.

    `entries` are the split column's. If no row is missing its value, missing values will follow the
    larger child.
    """
    ids, moves, omitted = row_ids[start:end], work.moves[start:end], len(entries) < end - start
    side = goes_left(tree, index, columns.omitted[tree.feature[index]])
    for i in range(len(ids)):
        moves[i], work.spare[i] = side, ids[i]
    middle = start + side * (len(ids) - len(entries))
    middle += _mark_entries(columns, tree, index, entries, row_ids, work.moves)

    left, right = start, middle
    for i in range(len(ids)):
        is_left = moves[i]
        to = left if is_left else right
        row_ids[unsigned(to)], moves[i] = work.spare[i], (to ^ start + i) << 1 | is_left
        left, right = left + is_left, right + 1 - is_left
    if not (omitted and np.isnan(columns.omitted[tree.feature[index]])):
        tree.missing_left[index] = middle - start > end - middle
    return middle


@step
def _mark_entries(
    columns: Columns, tree: Tree, index: int, entries: Longs, row_ids: Indexes, moves: Indexes
) -> int:
    """Mark and count the entries' rows that go left, with few of the slow looks at their values."""
    values, n_left = columns.values[tree.feature[index]], 0
    if columns.kind[tree.feature[index]] == CATEGORY:
        rank, side = -1, False
        for entry in entries:
            if rank_of(entry) != rank:
                rank, side = rank_of(entry), goes_left(tree, index, values[row_ids[row_of(entry)]])
            moves[row_of(entry)] = side
            n_left += side
        return n_left
    beyond = len(entries)
    while n_left < beyond:
        probe = (n_left + beyond) // 2
        side = goes_left(tree, index, values[row_ids[row_of(entries[probe])]])
        n_left, beyond = (probe + 1, beyond) if side else (n_left, probe)
    for i in range(len(entries)):
        moves[row_of(entries[i])] = i < n_left
    return n_left


@step
def partition_entries(
    spans: Longs,
    n_left: int,
    n_right: int,
    work: Work,
    pending: Pending,
    left_at: int,
    right_at: int,
) -> None:
    """Deal each column's entries, still sorted, to the children that may yet split on it."""
    left_open, right_open = pending.live[left_at] > 0, pending.live[right_at] > 0
    pending.live[left_at] = pending.live[right_at] = 0
    for i in range(len(spans)):
        column, first, last = spans[i, 0], spans[i, 1], spans[i, 2]
        entries, kept = work.entries[first:last], 0
        for j in range(len(entries)):
            move = int(work.moves[row_of(entries[j])])
            # Writing to both sides and advancing one costs less than a branch on the side.
            entries[np.uint64(kept)] = work.spare[np.uint64(j - kept)] = entries[j] ^ move >> 1
            kept += move & 1
        if left_open:
            keep_if_varying(work.entries, column, first, first + kept, n_left, pending, left_at)
        if right_open:
            for j in range(len(entries) - kept):
                entries[np.uint64(kept + j)] = work.spare[j]
            keep_if_varying(work.entries, column, first + kept, last, n_right, pending, right_at)


@step
def keep_if_varying(
    entries: Longs, column: int, first: int, last: int, n_rows: int, pending: Pending, at: int
) -> None:
    span = pending.spans[at, pending.live[at]]
    span[0], span[1], span[2] = column, first, last
    mixed = rank_of(entries[first]) != rank_of(entries[last - 1])
    pending.live[at] += (last > first) & (mixed | (last - first < n_rows))
