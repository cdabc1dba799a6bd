"""Growing one exact CART tree.

Of splits with equal gain, the one on the earliest column wins. Splits that gain nothing are taken,
since they may open the way to one that gains much. Nothing depends on the order in which nodes are
visited, so the top of a tree is the tree that tighter limits would have grown.
"""

from typing import NamedTuple

import numpy as np

from app.engine.categorical import (
    EXHAUSTIVE,
    Levels,
    best_division,
    chance_gain,
    gather_levels,
    level_arrays,
    list_smaller_side,
)
from app.engine.columns import CATEGORY, ROW_MASK, Columns, rank_of, row_of
from app.engine.jit import Flags, Floats, Ints, Longs, kernel, step
from app.engine.node import ENTROPY, Limits, Node, Rows, Sample, Sums, summarise
from app.engine.numeric import best_threshold, threshold_between
from app.engine.tree import LEAF, Tree, goes_left
from app.errors import Cancelled

_STACK = 34
"""The smaller child goes first, so no more nodes than this ever wait, however deep the tree."""


class Growth(NamedTuple):
    """What growth saw at each node. Impurity and gain are totals over the node's weight."""

    rows: Ints
    depth: Ints
    impurity: Floats
    gain: Floats


class _Pending(NamedTuple):
    """The stack of nodes that wait to be split."""

    node: Longs
    start: Longs
    key: Longs
    """A hash of the seed and the way from the root, for drawing `max_features` columns."""
    live: Longs
    spans: Longs
    """(stack, columns, 3): for the first `live` columns that may vary, (column, first, last)."""


class _Work(NamedTuple):
    words: Longs
    """The tree's own copy of the columns' words, with positions in place of row numbers."""
    spare: Longs
    moved_to: Ints
    crowded: Flags
    """Columns with so many levels that their gains are discounted for luck."""
    draw: Longs


def grow(
    columns: Columns,
    row_ids: Ints,
    target: Floats,
    weight: Floats,
    n_classes: int,
    criterion: int,
    limits: Limits,
    seed: int,
    stop: Flags,
) -> tuple[Tree, Growth, Ints]:
    """Grow a tree on the ascending `row_ids`, and give the leaf of each of them.

    Weights are positive, and `n_classes` is 0 for regression. Raises Cancelled once `stop[0]`.
    """
    n, (n_columns, n_all), slots = len(row_ids), columns.values.shape, max(n_classes, 1)
    counts = np.arange(n + 1 if criterion == ENTROPY and (weight == 1).all() else 0)
    sample = Sample(target, weight, criterion, counts * np.log2(np.maximum(counts, 1)))
    rows = Rows(row_ids.copy(), np.empty(n), np.empty(n, np.int32), np.empty(n))
    sums = Sums(np.empty(slots), np.empty(slots), np.empty(n_classes, np.int32))
    most_levels = columns.distinct[columns.kind == CATEGORY].max(initial=0)
    levels = level_arrays(most_levels + 1, slots)
    pending = _Pending(
        *np.zeros((4, _STACK), np.int64), spans=np.empty((_STACK, n_columns, 3), np.int64)
    )
    pending.key[0] = seed
    work = _Work(
        words=np.empty(np.minimum(columns.last - columns.first, n).sum() + 1, np.int64),
        spare=np.empty(n, np.int64),
        moved_to=np.full(n_all, -1, np.int32),
        crowded=np.zeros(n_columns, np.bool_),
        draw=np.empty(n_columns, np.int64),
    )
    work.moved_to[row_ids] = np.arange(n)

    size = 2 * max(n // limits.min_leaf, 1)
    feature, left, levels_start, levels_stop, node_rows, depth = np.empty((6, size), np.int32)
    threshold, impurity, gain = np.empty((3, size))
    codes = np.empty(n * min(most_levels, n.bit_length() + 1), np.int32)
    tree = Tree(
        feature, left, threshold, np.empty(size, np.bool_), levels_start, levels_stop, codes
    )
    growth = Growth(node_rows, depth, impurity, gain)
    leaf_of = np.empty(n_all, np.int32)

    _copy_words(columns, n, work, pending.spans[0])
    n_nodes, n_codes = _grow(
        columns, sample, limits, rows, sums, levels, pending, work, tree, growth, leaf_of, stop
    )
    if stop[0]:
        raise Cancelled
    return (
        Tree._make([*(array[:n_nodes] for array in tree[:-1]), codes[:n_codes]]),
        Growth._make(array[:n_nodes] for array in growth),
        leaf_of[row_ids],
    )


@kernel
def _copy_words(columns: Columns, n_rows: int, work: _Work, spans: Longs) -> None:
    """Keep the words of the tree's rows, which are those with a position in `work.moved_to`."""
    end = 0
    for column in range(len(columns.kind)):
        first = end
        for word in columns.words[columns.first[column] : columns.last[column]]:
            position = work.moved_to[row_of(word)]
            work.words[np.uint64(end)] = word & ~ROW_MASK | position
            end += position >= 0
        spans[column, 0], spans[column, 1], spans[column, 2] = column, first, end
        if columns.kind[column] == CATEGORY and columns.distinct[column] > EXHAUSTIVE:
            n_levels = (end > first) + (end - first < n_rows)
            for i in range(first + 1, end):
                n_levels += rank_of(work.words[i]) != rank_of(work.words[i - 1])
            work.crowded[column] = n_levels > EXHAUSTIVE


@kernel
def _grow(
    columns: Columns,
    sample: Sample,
    limits: Limits,
    rows: Rows,
    sums: Sums,
    levels: Levels,
    pending: _Pending,
    work: _Work,
    tree: Tree,
    growth: Growth,
    leaf_of: Ints,
    stop: Flags,
) -> tuple[int, int]:
    """Split nodes until none waits. Gives the number of nodes and of level codes written."""
    growth.rows[0], growth.depth[0] = len(rows.id), 0
    pending.live[0] = len(columns.kind) * _may_split(sample, limits, rows.id, growth.depth[0])
    n_nodes, n_codes, top = 1, 0, 0
    while top >= 0 and not stop[0]:
        index, start = pending.node[top], pending.start[top]
        end = start + growth.rows[index]
        node = summarise(sample, rows, sums, start, end)
        growth.impurity[index] = node.impurity
        tree.levels_start[index] = n_codes
        spans = pending.spans[top, : pending.live[top]]
        _draw_columns(work.draw[: len(spans)], pending.key[top], limits.max_features)
        growth.gain[index] = _choose_split(
            columns, spans, sample, limits, node, rows, sums, levels, work, tree, index
        )
        if tree.feature[index] == LEAF:
            tree.left[index] = LEAF
            for row in rows.id[start:end]:
                leaf_of[row] = index
            top -= 1
            continue

        middle = _partition_rows(columns, tree, index, rows.id, start, end, work)
        tree.left[index], n_codes = n_nodes, tree.levels_stop[index]
        left_at, right_at = (top + 1, top) if middle - start <= end - middle else (top, top + 1)
        key, any_open = pending.key[top], False
        for side, (at, first, last) in enumerate(
            ((left_at, start, middle), (right_at, middle, end))
        ):
            growth.rows[n_nodes], growth.depth[n_nodes] = last - first, growth.depth[index] + 1
            pending.node[at], pending.start[at], pending.key[at] = n_nodes, first, _mix(key + side)
            pending.live[at] = _may_split(
                sample, limits, rows.id[first:last], growth.depth[n_nodes]
            )
            any_open |= pending.live[at] > 0
            n_nodes += 1
        if any_open:
            _partition_words(
                spans, middle, middle - start, end - middle, work, pending, left_at, right_at
            )
        top += 1
    return n_nodes, n_codes


@step
def _may_split(sample: Sample, limits: Limits, row_ids: Ints, depth: int) -> bool:
    if depth < limits.max_depth and len(row_ids) >= max(limits.min_split, 2 * limits.min_leaf):
        for row in row_ids:
            if sample.target[row] != sample.target[row_ids[0]]:
                return True
    return False


@step
def _mix(key: int) -> int:
    """Scramble 64 bits: multiply and fold twice, wrapping around."""
    key = (key ^ key >> 31) * 0x2545F4914F6CDD1D + 0x632BE59BD9B4E019
    key = (key ^ key >> 29) * 0x5851F42D4C957F2D
    return key ^ key >> 32 & ROW_MASK


@step
def _draw_columns(draw: Longs, key: int, max_features: int) -> None:
    """The order in which to try a node's columns: shuffled only if not all will be tried."""
    for i in range(len(draw)):
        draw[i] = i
    if max_features < len(draw):
        for i in range(1, len(draw)):
            key = _mix(key + 2)
            other = (key & ROW_MASK) * (i + 1) >> 32
            draw[i], draw[other] = draw[other], draw[i]


@step
def _choose_split(
    columns: Columns,
    spans: Longs,
    sample: Sample,
    limits: Limits,
    node: Node,
    rows: Rows,
    sums: Sums,
    levels: Levels,
    work: _Work,
    tree: Tree,
    index: int,
) -> float:
    """Write the node's best split into the tree, or LEAF if it has none, and give its gain."""
    feature, best_gain, bar, tried = LEAF, 0.0, -1.0 - node.impurity, 0
    lower, upper, missing_left, n_codes = np.nan, np.nan, False, 0
    for drawn in work.draw[: len(spans)]:
        if bar > node.impurity or (tried >= limits.max_features and feature != LEAF):
            break
        column, words = spans[drawn, 0], work.words[spans[drawn, 1] : spans[drawn, 2]]
        tried += 1
        if columns.kind[column] == CATEGORY:
            count = gather_levels(words, columns.omitted_rank[column], node, rows, sums, levels)
            luck = chance_gain(count, node) if work.crowded[column] else 0.0
            hurdle = bar if feature == LEAF else bar + luck
            gain = best_division(count, sample, limits, node, sums, levels, hurdle)
            if gain > hurdle:
                feature, best_gain, bar = column, gain, max(gain - luck, 0.0) + node.tie
                out = tree.levels[tree.levels_start[index] :]
                n_codes, missing_left = list_smaller_side(
                    columns, column, count, node, rows, levels, out
                )
        else:
            gain, below, above, gaps_left = best_threshold(
                columns, column, words, sample, limits, node, rows, sums, bar
            )
            if gain > bar:
                feature, best_gain, bar = column, gain, gain + node.tie
                lower, upper, missing_left, n_codes = below, above, gaps_left, 0

    tree.feature[index], tree.missing_left[index] = feature, missing_left
    tree.levels_stop[index] = tree.levels_start[index] + n_codes
    tree.threshold[index] = np.nan
    if feature != LEAF and columns.kind[feature] != CATEGORY:
        tree.threshold[index] = threshold_between(lower, upper, columns.kind[feature])
    return best_gain if best_gain > node.tie else 0.0


@step
def _partition_rows(
    columns: Columns, tree: Tree, index: int, row_ids: Ints, start: int, end: int, work: _Work
) -> int:
    """Move the left child's rows to the front, keeping their order, and say where they end.

    If no row is missing its value, missing values will follow the larger child.
    """
    values, middle, any_missing = columns.values[tree.feature[index]], start, False
    for at in range(start, end):
        value = values[row_ids[at]]
        work.moved_to[at], work.spare[at] = goes_left(tree, index, value), row_ids[at]
        middle += work.moved_to[at]
        any_missing |= np.isnan(value)
    left, right = start, middle
    for at in range(start, end):
        is_left = work.moved_to[at]
        to = left if is_left else right
        work.moved_to[at], row_ids[to] = to, work.spare[at]
        left, right = left + is_left, right + 1 - is_left
    if not any_missing:
        tree.missing_left[index] = middle - start > end - middle
    return middle


@step
def _partition_words(
    spans: Longs,
    middle: int,
    n_left: int,
    n_right: int,
    work: _Work,
    pending: _Pending,
    left_at: int,
    right_at: int,
) -> None:
    """Deal each column's words, still sorted, to the children that may split and find it varying."""
    left_open, right_open = pending.live[left_at] > 0, pending.live[right_at] > 0
    pending.live[left_at] = pending.live[right_at] = 0
    for i in range(len(spans)):
        column, first, last = spans[i, 0], spans[i, 1], spans[i, 2]
        words, kept, spared = work.words[first:last], 0, 0
        for j in range(len(words)):
            to = work.moved_to[row_of(words[j])]
            word = words[j] & ~ROW_MASK | to
            # Writing to both sides and advancing one costs less than a branch on the side.
            words[np.uint64(kept)] = work.spare[np.uint64(spared)] = word
            kept += to < middle
            spared += to >= middle
        if left_open:
            _keep_if_varying(work.words, column, first, first + kept, n_left, pending, left_at)
        if right_open:
            for j in range(spared):
                words[np.uint64(kept + j)] = work.spare[j]
            _keep_if_varying(work.words, column, first + kept, last, n_right, pending, right_at)


@step
def _keep_if_varying(
    words: Longs, column: int, first: int, last: int, n_rows: int, pending: _Pending, at: int
) -> None:
    span = pending.spans[at, pending.live[at]]
    span[0], span[1], span[2] = column, first, last
    mixed = rank_of(words[first]) != rank_of(words[last - 1])
    pending.live[at] += (last > first) & (mixed | (last - first < n_rows))
