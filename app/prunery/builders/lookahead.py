"""The best small tree of each size, among trees whose top splits are not only the greedy ones.

The root tries the best split of each of several columns, each of its children does the same with
fewer, and below them growth is greedy. A knapsack then shares the leaves out. The trees of
different sizes are not nested, so `max_leaf_nodes` names them.
"""

from collections.abc import Sequence

import numpy as np

from prunery.arrays import Ints
from prunery.builders.fitted import FittedTree
from prunery.builders.grower import Grower
from prunery.builders.training_set import TrainingSet
from prunery.engine.growth.node import Growth
from prunery.engine.pruning.knapsack import NO_RIVAL, best_shares, best_tree
from prunery.engine.tree import LEAF, Tree
from prunery.spec import TreeParams
from prunery.spec.run import Selection

SHARED: tuple[str, ...] = (
    "min_samples_split",
    "max_leaf_nodes",
    "min_impurity_decrease",
    "pruning_risk",
)

MOST_LEAVES = 64
_SIZES = (*range(2, 17), 20, 24, 28, 32)
_WIDTHS = (5, 3, 2)
"""By depth, how many columns a node tries."""
_DEEPEST = 8
"""Only the greedy tree, which is in the pool too, goes deeper."""


def suits(selection: Selection) -> bool:
    """Whether the size budget is small enough for looking ahead to pay."""
    return (selection.max_leaves or np.inf) <= _SIZES[-1] or (selection.max_depth or np.inf) <= 5


def is_small(params: TreeParams) -> bool:
    return (params.max_leaf_nodes or np.inf) <= MOST_LEAVES


def variants(params: TreeParams, selection: Selection) -> list[TreeParams]:
    """One for each small size within the budget, unless the grid names a small size."""
    depth = min(filter(None, (params.max_depth, selection.max_depth)), default=None)
    if is_small(params):
        return [params.replace(max_depth=depth)]
    most = min(selection.max_leaves or _SIZES[-1], 2 ** min(depth or 64, 64), MOST_LEAVES)
    sizes = [*(size for size in _SIZES if size < most), max(most, 2)]
    return [params.replace(max_depth=depth, max_leaf_nodes=size) for size in sizes]


def trees(source: TrainingSet, combinations: Sequence[TreeParams]) -> list[FittedTree]:
    sizes = [each.max_leaf_nodes or MOST_LEAVES for each in combinations]
    depth = min(max(sizes) - 1, combinations[0].max_depth or MOST_LEAVES)
    grower = Grower(source.training, source.rows, combinations[0], source.control)
    pool = _Pool(grower, min(depth, _DEEPEST))
    pool.add(grower.grow(source.rows, depth)[0], 0)
    pool.explore(0, source.rows, 0)
    whole, rival = pool.joined()
    # Many trees misclassify the same rows. Of those, take the purest.
    shares = {
        risk: best_shares(
            whole.tree.left, rival, whole.risks(risk) + 1e-7 * whole.risks("impurity"), max(sizes)
        )
        for risk in {each.pruning_risk for each in combinations}
    }
    return [
        _chosen(whole, rival, shares[each.pruning_risk], size)
        for each, size in zip(combinations, sizes, strict=True)
    ]


class _Pool:
    """Trees side by side, with their nodes numbered on. A root may be another node's rival."""

    def __init__(self, grower: Grower, deepest: int) -> None:
        self.grower, self._deepest = grower, deepest
        self._parts: list[FittedTree] = []
        self._rivals: dict[int, int] = {}
        self._nodes = self._codes = 0

    def add(self, part: FittedTree, depth: int) -> int:
        """Gives the number of its root."""
        tree, root = part.tree, self._nodes
        tree = tree._replace(
            left=np.where(tree.left == LEAF, LEAF, tree.left + root),
            levels_start=tree.levels_start + self._codes,
            levels_stop=tree.levels_stop + self._codes,
        )
        growth = part.growth._replace(depth=part.growth.depth + depth)
        self._parts.append(FittedTree(tree, growth, part.tally, part.task))
        self._nodes, self._codes = root + len(tree.left), self._codes + len(tree.levels)
        return root

    def explore(self, node: int, rows: Ints, depth: int) -> None:
        """Give a node a chain of rivals, which split its rows on different columns."""
        if depth >= self._deepest:
            return
        if depth == len(_WIDTHS):
            self._rivals[node] = self.add(self.grower.grow(rows, self._deepest - depth)[0], depth)
            return
        tried: list[int] = []
        for _ in range(_WIDTHS[depth]):
            stump, leaves = self.grower.grow(rows, 1, without=tried)
            if stump.tree.feature[0] == LEAF:
                return
            tried.append(stump.tree.feature[0])
            self._rivals[node] = node = self.add(stump, depth)
            for child in (1, 2):
                self.explore(node + child, rows[leaves == child], depth + 1)

    def joined(self) -> tuple[FittedTree, Ints]:
        """All the nodes, and each one's rival."""
        trees, growths = [p.tree for p in self._parts], [p.growth for p in self._parts]
        whole = FittedTree(
            Tree._make(map(np.concatenate, zip(*trees, strict=True))),
            Growth._make(map(np.concatenate, zip(*growths, strict=True))),
            np.concatenate([part.tally for part in self._parts]),
            self.grower.task,
        )
        rival = np.full(self._nodes, NO_RIVAL, np.int32)
        rival[list(self._rivals)] = list(self._rivals.values())
        return whole, rival


def _chosen(whole: FittedTree, rival: Ints, shares: Ints, leaves: int) -> FittedTree:
    kept, left = best_tree(whole.tree.left, rival, shares, leaves)
    tree = Tree._make([*(array[kept] for array in whole.tree[:-1]), whole.tree.levels])
    tree = tree._replace(left=left, feature=np.where(left == LEAF, LEAF, tree.feature))
    growth = Growth._make(array[kept] for array in whole.growth)
    return FittedTree(tree, growth, whole.tally[kept], whole.task)
