"""Gradient boosting by Newton steps, with trees that keep only the splits that beat the noise.

So a noisy table gets a few stumps, a clean one gets deep trees, and boosting fades out by itself.
With more than two classes, each tree is grown for one of them in turn, and has values for all.
"""

from dataclasses import dataclass

import numpy as np

from prunery.arrays import Floats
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
    start: Floats
    members: Members
    bounds: tuple[float, float] | None
    """The range of a numeric target. With classes there is none, and totals are log odds."""

    def predict(self, cells: Floats) -> Floats:
        return self.link(self.start + self.members.total(cells))

    def link(self, totals: Floats) -> Floats:
        if self.bounds is not None:
            return totals.clip(*self.bounds)
        if totals.shape[1] == 1:  # Of the second of two classes.
            return np.asarray((1 + np.tanh(totals / 2) * [-1, 1]) / 2)
        odds = np.exp(totals - totals.max(axis=1, keepdims=True))
        return np.asarray(odds / odds.sum(axis=1, keepdims=True))


def fit_boosting(sample: Training, rng: np.random.Generator, control: Control) -> Boosting:
    truth, classes = outcomes(sample), len(sample.task.classes)
    weight = sample.weight[:, None] / sample.weight.mean()
    mean = (weight * truth).mean(axis=0)
    if classes:
        logs = np.log(mean + 1e-6)
        model = Boosting(np.diff(logs) if classes == 2 else logs, Members(), None)
    else:
        model = Boosting(mean, Members(), (truth.min(), truth.max()))
    outputs, everything = len(model.start), sample.all_rows
    totals = np.tile(model.start, (len(truth), 1))
    for turn in range(_ROUNDS):
        predicted, k = model.link(totals)[:, -outputs:], turn % outputs
        gradient = weight * (truth[:, -outputs:] - predicted)
        hessian = weight * (np.maximum(predicted * (1 - predicted), 1e-4) if classes else 1)
        tree = _grow(sample, gradient[:, k], hessian[:, k].copy(), rng, control)
        leaves = route(tree, sample.columns.values, everything)
        slots, size = (leaves[:, None] * outputs + np.arange(outputs)).ravel(), len(tree.left)
        pull, resistance = (
            np.bincount(slots, x.ravel(), size * outputs) for x in (gradient, hessian)
        )
        values = (_LEARNING_RATE * pull / (resistance + 1)).reshape(size, outputs)
        model.members.add(tree, values)
        totals += values.take(leaves, axis=0)
    return model


def _grow(
    sample: Training, gradient: Floats, hessian: Floats, rng: np.random.Generator, control: Control
) -> Tree:
    rows, seed = draw_rows(sample, _ROW_SHARE, rng)[0], int(rng.integers(2**31))
    columns = max(1, round(_COLUMN_SHARE * len(sample.features)))
    limits, steps = GrowthLimits(_DEPTH, 2, _MIN_LEAF, 0.0, columns), gradient / hessian
    tree, growth, _ = grow_tree(
        sample.columns, rows, steps, hessian, 0, SQUARED_ERROR, limits, seed, control.stop_flag
    )
    by_chance = np.square(gradient[rows]).sum(keepdims=True) / hessian[rows].sum()
    schedule, breakpoints = pruning_path(tree.left, tree.left >= 0, growth.gain)
    pruned, _ = cut(tree, schedule.leaf_from > steps_at(breakpoints, _SIGNIFICANT * by_chance))
    return pruned._replace(levels=pruned.levels.copy())  # Without its spare room.
