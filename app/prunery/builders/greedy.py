"""CART: at each node, the split that lowers the impurity most."""

import math
from collections.abc import Sequence

from prunery.arrays import Ints
from prunery.builders.fitted import FittedTree, count_of, stops_of
from prunery.builders.training import Training
from prunery.control import Control
from prunery.engine.growth.grow import grow_tree
from prunery.engine.growth.node import CRITERIA, GrowthLimits
from prunery.spec import TreeParams
from prunery.spec.params import MaxFeatures

CUTS_BACK: tuple[str, ...] = (
    "max_depth",
    "min_samples_split",
    "max_leaf_nodes",
    "min_impurity_decrease",
    "pruning_risk",
)


def grow(
    training: Training, rows: Ints, combinations: Sequence[TreeParams], control: Control
) -> FittedTree:
    params, target, weight = combinations[0], training.target[rows], training.weight[rows]
    task = training.task.weighted(params.class_weight, target, weight)
    growth_weights = task.growth_weights(training.target, training.weight)
    total = float(growth_weights[rows].sum())
    stops = [stops_of(each, len(rows), total) for each in combinations]
    limits = GrowthLimits(
        max_depth=max(each.max_depth for each in stops),
        min_split=min(each.min_split for each in stops),
        min_leaf=count_of(params.min_samples_leaf, len(rows)),
        min_leaf_weight=params.min_weight_fraction_leaf * total * (1 - 1e-12),
        max_features=_columns(params.max_features, len(training.features)),
    )
    tree, growth, leaves = grow_tree(
        training.columns,
        rows,
        training.target,
        growth_weights,
        len(task.classes),
        CRITERIA[params.criterion or task.criteria[0]],
        limits,
        training.seed,
        control.stop_flag,
    )
    return FittedTree(tree, growth, task.tally(tree.left, leaves, target, weight), task)


def _columns(max_features: MaxFeatures, columns: int) -> int:
    if isinstance(max_features, str):
        return max(1, int(math.sqrt(columns) if max_features == "sqrt" else math.log2(columns)))
    if isinstance(max_features, float):
        return max(1, int(max_features * columns))
    return max_features or columns
