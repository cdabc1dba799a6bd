"""Growing one exact CART tree.

Of splits with equal gain, the one on the earliest column wins. Splits that gain nothing are taken,
since they may open the way to one that gains much. Nothing depends on the order in which nodes are
visited, so the top of a tree is the tree that tighter limits would have grown.
"""

import numpy as np

from prunery.arrays import Flags, Floats, Indexes, Ints, Longs
from prunery.engine.growth.categorical import (
    Levels,
    best_division,
    chance_gain,
    gather_levels,
    level_arrays,
    list_smaller_side,
)
from prunery.engine.growth.columns import CATEGORY, ROW_MASK, Columns
from prunery.engine.growth.monotone import HANDICAP, bound_children, bounded, root_bounds
from prunery.engine.growth.node import (
    ENTROPY,
    FREE,
    NO_SLOT,
    Growth,
    GrowthLimits,
    Node,
    Objective,
    Rows,
    Sums,
    held_back,
    summarise,
)
from prunery.engine.growth.numeric import best_threshold, threshold_between
from prunery.engine.growth.partition import (
    Pending,
    Work,
    partition_entries,
    partition_rows,
    start_at_root,
)
from prunery.engine.growth.resume import Top, arrange_rows, copy_split, group_entries, load_spans
from prunery.engine.jit import kernel, step
from prunery.engine.tree import LEAF, Tree, mark_low_levels
from prunery.errors import Cancelled


def grow_tree(
    columns: Columns,
    row_ids: Ints,
    target: Floats,
    weight: Floats,
    n_classes: int,
    criterion: int,
    limits: GrowthLimits,
    seed: int,
    stop: Flags,
    monotone: Longs = FREE,
    top: Top | None = None,
) -> tuple[Tree, Growth, Ints]:
    """Grow a tree on the ascending `row_ids`, and give the leaf of each of them.

    Weights are positive, and `n_classes` is 0 for regression. Raises Cancelled once `stop[0]`.
    A `top` is the top of this very tree, which must have no constraints and try every column.
    """
    n, slots, unit_weights = len(row_ids), max(n_classes, 1), bool((weight == 1).all())
    counts = np.arange(n + 1.0 if criterion == ENTROPY and unit_weights else 0.0)
    xlogx = counts * np.log2(np.maximum(counts, 1))
    objective = Objective(target, weight, criterion, xlogx, monotone)
    ids, top_leaves = arrange_rows(top, columns.values, row_ids) if top else (row_ids, row_ids)
    rows = Rows(
        ids.astype(np.uint32), np.empty(n), np.empty(n, np.uint32), np.zeros(n), unit_weights
    )
    slot_of_class, class_of_slot = np.full((2, n_classes), NO_SLOT, np.uint32)
    sums = Sums(np.zeros(slots), np.zeros(slots), np.zeros(slots), slot_of_class, class_of_slot)
    most_levels = columns.distinct[columns.kind == CATEGORY].max(initial=0)
    levels = level_arrays(most_levels + 1, slots)
    pending, work = start_at_root(columns, ids, seed)
    edges = np.zeros((len(columns.kind), len(top.tree.left) + 2 if top else 0), np.int64)
    pending.twin[0] = 0 if top else -1
    if top:
        group_entries(pending.spans[0], top_leaves, work, edges)
    tree, growth = _room_for(
        nodes=2 * max(n // limits.min_leaf, 1), codes=n * min(most_levels, n.bit_length() + 1)
    )
    leaf_of = np.empty(len(target), np.int32)
    bounds = root_bounds(len(tree.left) if len(monotone) else 0)

    working = rows, sums, levels, pending, work, bounds, top or Top(tree, growth), edges
    n_nodes, n_codes = _grow(columns, objective, limits, *working, tree, growth, leaf_of, stop)
    if stop[0]:
        raise Cancelled
    return (
        Tree._make([*(array[:n_nodes] for array in tree[:-1]), tree.levels[:n_codes]]),
        Growth._make(array[:n_nodes] for array in growth),
        leaf_of[row_ids],
    )


def _room_for(nodes: int, codes: int) -> tuple[Tree, Growth]:
    feature, left, start, stop, rows, depth = np.empty((6, nodes), np.int32)
    threshold, impurity, gain = np.empty((3, nodes))
    missing_left, low_levels = np.empty(nodes, np.bool_), np.empty(nodes, np.int64)
    levels = np.empty(codes, np.int32)
    tree = Tree(feature, left, threshold, missing_left, low_levels, start, stop, levels)
    return tree, Growth(rows, depth, impurity, gain)


@kernel
def _grow(
    columns: Columns,
    objective: Objective,
    limits: GrowthLimits,
    rows: Rows,
    sums: Sums,
    levels: Levels,
    pending: Pending,
    work: Work,
    bounds: Floats,
    top: Top,
    edges: Longs,
    tree: Tree,
    growth: Growth,
    leaf_of: Ints,
    stop: Flags,
) -> tuple[int, int]:
    """Split nodes until none waits. Gives the number of nodes and of level codes written."""
    growth.rows[0], growth.depth[0] = len(rows.id), 0
    pending.live[0] = len(columns.kind) * _may_split(objective, limits, rows.id, growth.depth[0])
    n_nodes, n_codes, at = 1, 0, 0
    while at >= 0 and not stop[0]:
        index, start, twin = pending.node[at], pending.start[at], pending.twin[at]
        end, tree.levels_start[index] = start + growth.rows[index], n_codes
        first_twin = top.tree.left[twin] if twin >= 0 else LEAF
        if twin >= 0 and first_twin == LEAF and pending.live[at]:
            load_spans(edges, twin, end - start, work, pending, at)
        spans = pending.spans[at, : pending.live[at]]
        if first_twin != LEAF:
            middle = start + copy_split(top, twin, tree, growth, index)
        else:
            node = summarise(objective, rows, sums, start, end)
            growth.impurity[index] = node.impurity
            if len(bounds):
                node = bounded(objective, node, rows.id[start], bounds[index])
                growth.impurity[index] += node.weight * held_back(objective, node, node.mean)
            spans = spans[: len(spans) * (node.impurity > limits.min_impurity)]
            _draw_columns(work.draw[: len(spans)], pending.key[at], limits.max_features)
            growth.gain[index], entries = _choose_split(
                columns, spans, objective, limits, node, rows, sums, levels, work, tree, index
            )
            if tree.feature[index] == LEAF:
                tree.left[index] = LEAF
                for row in rows.id[start:end]:
                    leaf_of[row] = index
                at -= 1
                continue
            middle = partition_rows(columns, tree, index, entries, rows.id, start, end, work)

        tree.left[index], n_codes = n_nodes, tree.levels_stop[index]
        if len(bounds):
            direction = objective.monotone[tree.feature[index]] * np.isfinite(tree.threshold[index])
            sides = rows.id[start:middle], rows.id[middle:end]
            bound_children(objective, direction, *sides, bounds[index], bounds[n_nodes:])
        left_at, right_at = (at + 1, at) if middle - start <= end - middle else (at, at + 1)
        key, depth = pending.key[at], growth.depth[index] + 1
        for side, (to, first, last) in enumerate(
            ((left_at, start, middle), (right_at, middle, end))
        ):
            growth.rows[n_nodes], growth.depth[n_nodes] = last - first, depth
            pending.node[to], pending.start[to], pending.key[to] = n_nodes, first, _mix(key + side)
            pending.twin[to] = -1 if first_twin == LEAF else first_twin + side
            pending.live[to] = _may_split(objective, limits, rows.id[first:last], depth)
            n_nodes += 1
        if first_twin == LEAF and (pending.live[left_at] or pending.live[right_at]):
            partition_entries(spans, middle - start, end - middle, work, pending, left_at, right_at)
        at += 1
    return n_nodes, n_codes


@step
def _may_split(objective: Objective, limits: GrowthLimits, row_ids: Indexes, depth: int) -> bool:
    if depth < limits.max_depth and len(row_ids) >= max(limits.min_split, 2 * limits.min_leaf):
        for row in row_ids:
            if objective.target[row] != objective.target[row_ids[0]]:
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
    objective: Objective,
    limits: GrowthLimits,
    node: Node,
    rows: Rows,
    sums: Sums,
    levels: Levels,
    work: Work,
    tree: Tree,
    index: int,
) -> tuple[float, Longs]:
    """Write the node's best split into the tree, or LEAF. Gives its gain and column's entries."""
    feature, best_gain, best_entries, to_beat = LEAF, 0.0, work.entries[:0], -1.0 - node.impurity
    lower, upper, missing_left, n_codes = np.nan, np.nan, False, 0
    for tried, drawn in enumerate(work.draw[: len(spans)]):
        if to_beat > node.impurity or (tried >= limits.max_features and feature != LEAF):
            break
        column, entries = spans[drawn, 0], work.entries[spans[drawn, 1] : spans[drawn, 2]]
        if columns.kind[column] == CATEGORY:
            count = gather_levels(entries, columns.omitted_rank[column], node, rows, sums, levels)
            chance = chance_gain(count, node) if work.high_cardinality[column] else 0.0
            needed = to_beat if feature == LEAF else to_beat + chance
            gain = best_division(count, objective, limits, node, sums, levels, needed)
            if gain > needed:
                feature, best_gain, best_entries = column, gain, entries
                to_beat = max(gain - chance, 0.0) + node.tie
                out = tree.levels[tree.levels_start[index] :]
                n_codes, missing_left = list_smaller_side(
                    columns, column, count, node, rows, levels, out
                )
        else:
            handicap = HANDICAP if node.bounds.sense and objective.monotone[column] else 1.0
            gain, below, above, gaps_left = best_threshold(
                columns, column, entries, objective, limits, node, rows, sums, to_beat * handicap
            )
            if gain > to_beat * handicap:
                feature, best_gain, best_entries = column, gain, entries
                to_beat = gain / handicap + node.tie
                lower, upper, missing_left, n_codes = below, above, gaps_left, 0

    tree.feature[index], tree.missing_left[index] = feature, missing_left
    tree.levels_stop[index] = tree.levels_start[index] + n_codes
    tree.threshold[index] = np.nan
    mark_low_levels(tree, index)
    if feature != LEAF and columns.kind[feature] != CATEGORY:
        tree.threshold[index] = threshold_between(lower, upper, columns.kind[feature])
    return best_gain if best_gain > node.tie else 0.0, best_entries
