"""A tree as flat arrays, and the one rule that routes a row through it."""

from typing import NamedTuple

import numpy as np

from app.engine.jit import Flags, Floats, Ints, Longs, kernel, step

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
            node = tree.left[node] + (not goes_left(tree, node, value))
        leaves[i] = node


@step
def goes_left(tree: Tree, node: int, value: float) -> bool:
    if np.isnan(value):
        return bool(tree.missing_left[node])
    if not np.isnan(tree.threshold[node]):
        return bool(value <= tree.threshold[node])
    first, count = tree.levels_start[node], tree.levels_stop[node] - tree.levels_start[node]
    while count > 1:
        half = count // 2
        first += half * (tree.levels[first + half] <= value)
        count -= half
    return bool(count > 0 and tree.levels[first] == value)


def cut(tree: Tree, splits: Flags) -> tuple[Tree, Longs]:
    """The top of a tree in which only `splits` still split, and the old number of each node."""
    children = tree.left[splits]
    kept = np.sort(np.concatenate([[0], children, children + 1]))
    splits = splits[kept]
    top = Tree(
        feature=np.where(splits, tree.feature[kept], LEAF),
        left=np.where(splits, np.searchsorted(kept, tree.left[kept]), LEAF).astype(np.int32),
        threshold=tree.threshold[kept],
        missing_left=tree.missing_left[kept],
        levels_start=tree.levels_start[kept],
        levels_stop=tree.levels_stop[kept],
        levels=tree.levels[: tree.levels_stop[kept].max()],
    )
    return top, kept
