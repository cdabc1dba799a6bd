"""A tree as flat arrays, and the one rule that routes a row through it."""

from typing import NamedTuple

import numpy as np

from prunery.arrays import Flags, Floats, Indexes, Ints, Longs
from prunery.engine.jit import kernel, step, unsigned

LEAF = -1
LOW_LEVELS = 63
_BATCH = 128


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
    leaves = np.zeros(len(rows), np.int32)
    _route(tree, values, rows, leaves, np.empty(_BATCH, np.uint32))
    return leaves


@kernel
def _route(tree: Tree, values: Floats, rows: Ints, nodes: Ints, moving: Indexes) -> None:
    """Rows go down a batch at a time, level by level, so that none waits on another's loads."""
    for first in range(0, len(rows), len(moving)):
        count = min(len(moving), len(rows) - first) * (tree.feature[0] != LEAF)
        for i in range(count):
            moving[i] = first + i
        while count:
            still = 0
            for at in moving[:count]:
                node = unsigned(nodes[at])
                value = values[unsigned(tree.feature[node]), unsigned(rows[at])]
                nodes[at] = node = unsigned(tree.left[node] + (not goes_left(tree, node, value)))
                moving[unsigned(still)] = at
                still += tree.feature[node] != LEAF
            count = still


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
