"""Gradient boosting by Newton steps, with trees that keep only the splits that beat the noise.

So a noisy table gets a few stumps, a clean one gets deep trees, and boosting fades out by itself.
With more than two classes, each tree is grown for one of them in turn, and has values for all.
"""

from dataclasses import dataclass

import numpy as np

from prunery.arrays import Floats
from prunery.builders.ensemble.losses import Loss, loss_for
from prunery.builders.ensemble.members import Members, draw_rows, outcomes
from prunery.builders.training import Training
from prunery.control import Control
from prunery.engine.growth.grow import grow_tree
from prunery.engine.growth.node import SQUARED_ERROR, GrowthLimits
from prunery.engine.pruning.path import pruning_path, steps_at
from prunery.engine.tree import Tree, cut, route

_ROUNDS = 200
_LEARNING_RATE = 0.08
_DEPTH = 7
_MIN_LEAF = 5
_ROW_SHARE = 0.6
_COLUMN_SHARE = 0.4
_SIGNIFICANT = 6.0
"""A split must gain this many times what a cut made at random would."""


@dataclass(frozen=True)
class Boosting:
    loss: Loss
    members: Members

    def predict(self, cells: Floats) -> Floats:
        return self.loss.predict(self.loss.start + self.members.total(cells))


def fit_boosting(sample: Training, rng: np.random.Generator, control: Control) -> Boosting:
    truth, weight = outcomes(sample), sample.weight[:, None] / sample.weight.mean()
    loss, members, everything = loss_for(sample, truth, weight), Members(), sample.all_rows
    outputs, totals = len(loss.start), np.tile(loss.start, (len(truth), 1))
    columns = max(1, round(_COLUMN_SHARE * len(sample.features)))
    limits = GrowthLimits(_DEPTH, 2, _MIN_LEAF, loss.least_curvature, columns)
    for turn in range(_ROUNDS):
        gradient, hessian = (weight * each for each in loss.derivatives(truth, totals))
        k = turn % outputs
        tree = _grow(sample, gradient[:, k], hessian[:, k].copy(), limits, rng, control)
        leaves = route(tree, sample.columns.values, everything)
        slots, size = (leaves[:, None] * outputs + np.arange(outputs)).ravel(), len(tree.left)
        pull, resistance = (
            np.bincount(slots, each.ravel(), size * outputs) for each in (gradient, hessian)
        )
        values = (_LEARNING_RATE * pull / (resistance + 1)).reshape(size, outputs)
        members.add(tree, values)
        totals += values.take(leaves, axis=0)
    return Boosting(loss, members)


def _grow(
    sample: Training,
    gradient: Floats,
    hessian: Floats,
    limits: GrowthLimits,
    rng: np.random.Generator,
    control: Control,
) -> Tree:
    rows, seed = draw_rows(sample, _ROW_SHARE, rng)[0], int(rng.integers(2**31))
    steps, stop = gradient / hessian, control.stop_flag
    tree, growth, _ = grow_tree(
        sample.columns, rows, steps, hessian, 0, SQUARED_ERROR, limits, seed, stop
    )
    by_chance = np.square(gradient[rows]).sum(keepdims=True) / hessian[rows].sum()
    schedule, breakpoints = pruning_path(tree.left, tree.left >= 0, growth.gain)
    pruned, _ = cut(tree, schedule.leaf_from > steps_at(breakpoints, _SIGNIFICANT * by_chance))
    return pruned._replace(levels=pruned.levels.copy())  # Without its spare room.
