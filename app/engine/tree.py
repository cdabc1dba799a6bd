"""A tree as flat arrays, and the one rule that routes a row through it."""

from typing import NamedTuple

import numpy as np

from app.engine.jit import Flags, Floats, Ints, kernel, step

LEAF = -1


class Tree(NamedTuple):
    """One entry per node. Node 0 is the root, and children come after their parent."""

    feature: Ints
    """The column that a node splits on, or LEAF."""
    left: Ints
    """The left child. The right child is the next node."""
    threshold: Floats
    """Values up to it go left. NaN marks a categorical split."""
    missing_left: Flags
    levels_start: Ints
    levels_stop: Ints
    levels: Ints
    """`levels[start:stop]` are the ascending codes that go left; any other code goes right."""


def route(tree: Tree, values: Floats, rows: Ints) -> Ints:
    """The leaf of each of `rows`. `values` is (columns, all rows), with NaN for missing."""
    leaves = np.empty(len(rows), np.int32)
    _route(tree, values, rows, leaves)
    return leaves


@kernel
def _route(tree: Tree, values: Floats, rows: Ints, leaves: Ints) -> None:
    for i, row in enumerate(rows):
        node = 0
        while tree.feature[node] != LEAF:
            value = values[tree.feature[node], row]
            node = tree.left[node] + (not _goes_left(tree, node, value))
        leaves[i] = node


@step
def _goes_left(tree: Tree, node: int, value: float) -> bool:
    if np.isnan(value):
        return bool(tree.missing_left[node])
    if not np.isnan(tree.threshold[node]):
        return bool(value <= tree.threshold[node])
    low, high = tree.levels_start[node] + 0, tree.levels_stop[node] + 0
    while low < high:
        middle = (low + high) // 2
        if tree.levels[middle] < value:
            low = middle + 1
        else:
            high = middle
    return bool(low < tree.levels_stop[node] and tree.levels[low] == value)
