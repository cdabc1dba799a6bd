"""A tree's splits apart from its values, over the columns of some training rows."""

from collections.abc import Mapping

import numpy as np

from prunery.arrays import Flags, Ints
from prunery.builders.training import Training
from prunery.engine.tree import LEAF, Tree, route
from prunery.model.flat import flat_tree
from prunery.model.frozen import FrozenModel


def structure_of(model: FrozenModel, training: Training) -> Tree:
    """The training rows may have levels that the model never saw, which shift the codes."""
    nodes, codes = model.nodes, {}
    for index in {i for i in nodes.feature if i is not None}:
        now = {level: code for code, level in enumerate(training.features[index].levels or ())}
        codes[index] = [now[level] for level in model.features[index].levels or ()]
    levels = [
        None if index is None or listed is None else [codes[index][code] for code in listed]
        for index, listed in zip(nodes.feature, nodes.levels, strict=True)
    ]
    return flat_tree(nodes.feature, nodes.left, nodes.threshold, levels, nodes.missing_left)


def depths(left: Ints, root: int = 0) -> Ints:
    """By node, how far it is below `root`, or -1 if it is not in that branch."""
    depth, level = np.full(len(left), -1, np.int32), np.array([root])
    while len(level):
        depth[level] = depth.max() + 1
        children = left[level][left[level] != LEAF]
        level = np.concatenate([children, children + 1])
    return depth


def branch(left: Ints, root: int) -> Flags:
    """A node and all below it."""
    return depths(left, root) >= 0


def rows_in(training: Training, tree: Tree, node: int) -> Ints:
    leaves = route(tree, training.columns.values, training.all_rows)
    return training.all_rows[branch(tree.left, node)[leaves]]


def graft(tree: Tree, branches: Mapping[int, Tree]) -> Tree:
    """The tree with these branches in place of leaves. New nodes are numbered after the old."""
    stock = [np.array(array) for array in tree]
    parts, nodes, codes = [stock], len(tree.left), len(tree.levels)
    for leaf, grown in branches.items():
        moved = grown._replace(
            left=np.where(grown.left == LEAF, LEAF, grown.left + nodes - 1),
            levels_start=grown.levels_start + codes,
            levels_stop=grown.levels_stop + codes,
        )
        for old, new in zip(stock[:-1], moved[:-1], strict=True):
            old[leaf] = new[0]
        parts.append([*(array[1:] for array in moved[:-1]), moved.levels])
        nodes, codes = nodes + len(grown.left) - 1, codes + len(grown.levels)
    return Tree._make(map(np.concatenate, zip(*parts, strict=True)))
