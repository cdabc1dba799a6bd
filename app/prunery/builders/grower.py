"""The engine's greedy growth, set up for one training set and one choice of parameters."""

import math
from collections.abc import Collection

from prunery.arrays import Ints
from prunery.builders.fitted import FittedTree, count_of
from prunery.builders.training import Training
from prunery.control import Control
from prunery.engine.growth.grow import grow_tree
from prunery.engine.growth.node import CRITERIA, GrowthLimits
from prunery.engine.growth.resume import Top
from prunery.spec import TreeParams
from prunery.spec.params import MaxFeatures

Tops = dict[str, tuple[int, Top]]
"""For one set of rows, and by all else that growth depends on: a leaf size, and its tree's top."""

_TOP_ROWS = 64
"""A top ends at nodes of fewer rows: below, trees soon differ, and most of the nodes are there."""


def kind_of_top(params: TreeParams) -> str:
    """Equal for parameters whose trees begin alike, whatever their leaf size."""
    return params.model_dump_json(include={"criterion", "class_weight", "min_weight_fraction_leaf"})


class Grower:
    """Class weights and shares of rows refer to the whole set, also in a tree of part of it."""

    def __init__(
        self, training: Training, rows: Ints, params: TreeParams, control: Control
    ) -> None:
        self._training, self._params, self._control = training, params, control
        self._min_leaf = count_of(params.min_samples_leaf, len(rows))
        self.task = training.task.weighted(
            params.class_weight, training.target[rows], training.weight[rows]
        )
        self._weight = self.task.growth_weights(training.target, training.weight)
        self.total_weight = float(self._weight[rows].sum())

    def grow(
        self,
        rows: Ints,
        max_depth: int,
        min_split: int = 2,
        without: Collection[int] = (),
        alpha_floor: float = 0.0,
        tops: Tops | None = None,
    ) -> tuple[FittedTree, Ints]:
        """A tree of some of the rows that leaves some columns alone, and each row's leaf.

        It holds every subtree that pruning by impurity gives at `alpha_floor` or above, since a
        branch cannot gain more than its node's impurity. `tops` are read, and added to.
        """
        training, params, task = self._training, self._params, self.task
        limits = GrowthLimits(
            max_depth=max_depth,
            min_split=min_split,
            min_leaf=self._min_leaf,
            min_leaf_weight=params.min_weight_fraction_leaf * self.total_weight * (1 - 1e-12),
            max_features=_columns(params.max_features, len(training.features)),
            min_impurity=alpha_floor * self.total_weight or -1.0,
        )
        if params.max_features or len(task.monotone):  # These splits depend on more than the node.
            tops = None
        kind = kind_of_top(params)
        min_leaf, top = (tops or {}).get(kind, (0, None))
        columns = training.columns._replace(last=training.columns.last.copy())
        for column in without:  # With no entries, it has one value.
            columns.last[column] = columns.first[column]
        tree, growth, leaves = grow_tree(
            columns,
            rows,
            training.target,
            self._weight,
            len(task.classes),
            CRITERIA[params.criterion or task.criteria[0]],
            limits,
            training.seed,
            self._control.stop_flag,
            task.monotone,
            top.within(limits) if top and min_leaf <= limits.min_leaf else None,
        )
        if tops is not None:
            tops[kind] = (
                limits.min_leaf,
                Top(tree, growth).within(limits._replace(min_split=_TOP_ROWS)),
            )
        tally = task.tally(tree.left, leaves, training.target[rows], training.weight[rows])
        return FittedTree(tree, growth, tally, task), leaves


def _columns(max_features: MaxFeatures, columns: int) -> int:
    if isinstance(max_features, str):
        return max(1, int(math.sqrt(columns) if max_features == "sqrt" else math.log2(columns)))
    if isinstance(max_features, float):
        return max(1, int(max_features * columns))
    return max_features or columns
