"""A random forest, shrunk as far as its out-of-bag rows ask."""

import math

import numpy as np

from prunery.builders.ensemble.members import Members, draw_rows, outcomes
from prunery.builders.training import Training
from prunery.control import Control
from prunery.engine.growth.grow import grow_tree
from prunery.engine.growth.node import CRITERIA, GrowthLimits
from prunery.engine.tree import Tree, route
from prunery.engine.values import shrink

_TREES = 40
_ROW_SHARE = 0.75
_STRENGTHS = np.array([1.0, 10.0, 100.0, 1000.0])
_MOST_VALUES = 400_000
"""Roughly the most leaves × outputs of one tree."""


def fit_forest(sample: Training, rng: np.random.Generator, control: Control) -> Members:
    task, columns, target, weight = sample.task, sample.columns, sample.target, sample.weight
    truth, width, classes = outcomes(sample), len(sample.features), len(task.classes)
    limits = GrowthLimits(
        max_depth=64,
        min_split=2,
        min_leaf=max(1 if classes else 2, truth.size // _MOST_VALUES),
        min_leaf_weight=0.0,
        max_features=max(1, round(math.sqrt(width) if classes else width / 3)),
    )
    criterion, strengths = CRITERIA[task.criteria[0]], _STRENGTHS * weight.mean()
    grown, votes = [], np.zeros(len(target))
    misses = np.zeros((len(strengths), *truth.shape))
    for seed in range(_TREES):
        rows, rest = draw_rows(sample, _ROW_SHARE, rng)
        tree, _, leaves = grow_tree(
            columns, rows, target, weight, classes, criterion, limits, seed, control.stop_flag
        )
        tally = task.tally(tree.left, leaves, target[rows], weight[rows])
        support = task.node_weights(tally)
        raw, leaves = task.values(tally, support), route(tree, columns.values, rest)
        for strength, total in zip(strengths, misses, strict=True):
            total[rest] += shrink(tree.left, raw, support, strength)[leaves] - truth[rest]
        votes[rest] += 1
        grown.append(
            (Tree._make(np.array(each) for each in tree), raw, support)
        )  # Without its spare room.

    errors = np.einsum("snk,snk,n->s", misses, misses, weight / np.maximum(votes, 1) ** 2)
    forest = Members()
    for tree, raw, support in grown:
        forest.add(tree, shrink(tree.left, raw, support, strengths[errors.argmin()]) / _TREES)
    return forest
