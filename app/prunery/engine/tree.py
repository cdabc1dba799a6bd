"""A tree as flat arrays, and the one rule that routes a row through it."""

from typing import NamedTuple

import numpy as np

from prunery.arrays import Flags, Floats, Indexes, Ints, Longs
from prunery.engine.jit import kernel, step, unsigned

LEAF = -1
LOW_LEVELS = 63
_BATCH = 32_768
"""Rows that go down together: few enough that their values stay in cache."""


class Tree(NamedTuple):
    """One entry per node. Node 0 is the root, and children come after their parent."""

    feature: Ints
    """The column that a node splits on, or LEAF."""
    left: Ints
    """The left child. The right child is the next node."""
    threshold: Floats
    """Values up to it go left. NaN marks a categorical split."""
    missing_left: Flags
    low_levels: Longs
    """A bit for each of the node's `levels` that is below LOW_LEVELS."""
    levels_start: Ints
    levels_stop: Ints
    levels: Ints
    """`levels[start:stop]` are the ascending codes that go left; any other code goes right."""


def route(tree: Tree, values: Floats, rows: Ints) -> Ints:
    """The leaf of each of `rows`. `values` is (columns, all rows), with NaN for missing."""
    leaves, batch = np.empty(len(rows), np.int32), min(len(rows), _BATCH) or 1
    _route(
        tree, values, rows, leaves, np.empty(batch, np.uint32), np.empty((batch + 1, 3), np.int32)
    )
    return leaves


@kernel
def _route(
    tree: Tree, values: Floats, rows: Ints, leaves: Ints, order: Indexes, stack: Ints
) -> None:
    """Each node that some rows reach deals its run of `order` to its children."""
    for first in range(0, len(rows), len(order)):
        count = min(len(order), len(rows) - first)
        for i in range(count):
            order[i] = first + i
        waiting = _push(stack, 0, 0, 0, count)
        while waiting:
            waiting -= 1
            node, start, stop = unsigned(stack[waiting, 0]), stack[waiting, 1], stack[waiting, 2]
            run, n_left = order[start:stop], 0
            if tree.feature[node] == LEAF:
                for at in run:
                    leaves[at] = node
                continue
            column = values[unsigned(tree.feature[node])]
            for i in range(len(run)):
                # Swapping every row costs less than a branch on its side.
                at, run[i] = run[i], run[unsigned(n_left)]
                run[unsigned(n_left)] = at
                n_left += goes_left(tree, node, column[unsigned(rows[at])])
            waiting = _push(stack, waiting, tree.left[node] + 1, start + n_left, stop)
            waiting = _push(stack, waiting, tree.left[node], start, start + n_left)


@step
def _push(stack: Ints, size: int, node: int, start: int, stop: int) -> int:
    stack[size, 0], stack[size, 1], stack[size, 2] = node, start, stop
    return size + (start < stop)


@step
def goes_left(tree: Tree, node: int, value: float) -> bool:
    """Written without branches, but for the rare search among many levels."""
    threshold = tree.threshold[node]
    if np.isnan(threshold) & (value >= LOW_LEVELS):
        return _is_listed(tree.levels[tree.levels_start[node] : tree.levels_stop[node]], value)
    bit = int(value if (value >= 0) & (value < LOW_LEVELS) else LOW_LEVELS)
    listed = tree.low_levels[node] >> bit & 1 == 1
    return bool((value <= threshold) | listed | (np.isnan(value) & tree.missing_left[node]))


@step
def _is_listed(levels: Ints, code: float) -> bool:
    first, count = 0, len(levels)
    while count > 1:
        half = count // 2
        first += half * (levels[first + half] <= code)
        count -= half
    return bool(count > 0 and levels[first] == code)


@step
def mark_low_levels(tree: Tree, node: int) -> None:
    tree.low_levels[node] = 0
    for code in tree.levels[tree.levels_start[node] : tree.levels_stop[node]]:
        tree.low_levels[node] |= (code < LOW_LEVELS) << (code & 63)


def top_nodes(left: Ints, splits: Flags) -> tuple[Longs, Ints]:
    """The nodes that remain if only `splits` still split, and their `left` once renumbered."""
    children = left[splits]
    kept = np.sort(np.concatenate([[0], children, children + 1]))
    return kept, np.where(splits[kept], kept.searchsorted(left[kept]), LEAF).astype(np.int32)


def cut(tree: Tree, splits: Flags) -> tuple[Tree, Longs]:
    """The top of a tree in which only `splits` still split, and the old number of each node."""
    kept, left = top_nodes(tree.left, splits)
    levels = tree.levels[: tree.levels_stop[kept].max()]
    top = Tree._make([*(array[kept] for array in tree[:-1]), levels])
    return top._replace(feature=np.where(left == LEAF, LEAF, top.feature), left=left), kept
