"""One tree, grown for one setting on one set of rows, with all that can be derived from it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from prunery.arrays import Flags, Floats, Ints, Longs
from prunery.control import Control
from prunery.engine.growth.grow import Growth, grow
from prunery.engine.pruning.path import Path, pruning_path
from prunery.engine.pruning.truncate import truncate
from prunery.engine.tree import Tree, cut
from prunery.engine.values import MEAN, SQUARES, WEIGHT, decide, shrink, tally
from prunery.spec import Risk
from prunery.tuning.problem import Training
from prunery.tuning.search.grid import CRITERIA, Params, limits_of, stops_of


@dataclass(frozen=True)
class Fitted:
    tree: Tree
    growth: Growth
    tally: Floats
    """Of the training rows, under row weights alone, so that probabilities are true frequencies."""
    class_weights: Floats
    """Empty for regression."""
    costs: Floats | None

    @cached_property
    def weight(self) -> Floats:
        """Each node's row weight."""
        if len(self.class_weights):
            return np.asarray(np.einsum("nk->n", self.tally))
        return self.tally[:, WEIGHT]

    @cached_property
    def growth_weight(self) -> float:
        """The root's weight as growth saw it: row weights times class weights."""
        classes = len(self.class_weights)
        return float(self.tally[0] @ self.class_weights if classes else self.weight[0])

    @cached_property
    def _raw_values(self) -> Floats:
        if len(self.class_weights):
            return self.tally / self.weight[:, None]
        return self.tally[:, [MEAN]].copy()

    def values(self, shrinkage: float) -> Floats:
        """(nodes, classes) probabilities, or (nodes, 1) numbers."""
        # Support is weight, in units of the mean row.
        strength = float(shrinkage * self.weight[0] / self.growth.rows[0])
        return shrink(self.tree.left, self._raw_values, np.ascontiguousarray(self.weight), strength)

    def labels(self, values: Floats) -> Ints:
        if not len(self.class_weights):
            return np.empty(0, np.int32)
        return decide(values, self.class_weights, self.costs)[0]

    def splits(self, params: Params) -> Flags:
        """The nodes that still split under a combination's early-stopping limits."""
        stops = stops_of(params, int(self.growth.rows[0]), self.growth_weight)
        return truncate(self.tree, self.growth, stops)

    def risks(self, risk: Risk) -> Floats:
        """Each node's risk as a leaf, by share of the whole tree's weight."""
        if risk == "impurity":
            return self.growth.impurity / self.growth_weight
        if not len(self.class_weights):
            return self.tally[:, SQUARES] / self.growth_weight
        losses = decide(self.tally, self.class_weights, self.costs)[1]
        return losses / (self.growth_weight if self.costs is None else float(self.weight[0]))

    def path(self, splits: Flags, risk: Risk) -> Path:
        left = self.tree.left
        if risk == "impurity":
            return pruning_path(left, splits, self.growth.gain / self.growth_weight)
        risks = self.risks(risk)
        gain = risks - risks[left] - risks[left + 1]
        return pruning_path(left, splits, np.where(gain > 1e-10 * risks, gain, 0.0))

    def cut(self, splits: Flags) -> tuple["Fitted", Longs]:
        """The top of the tree, and the old number of each of its nodes."""
        top, kept = cut(self.tree, splits)
        growth = Growth._make(array[kept] for array in self.growth)
        return Fitted(top, growth, self.tally[kept], self.class_weights, self.costs), kept


def fit(training: Training, rows: Ints, combinations: list[Params], control: Control) -> Fitted:
    """Grow the one tree that holds each of `combinations`, which share a growth setting."""
    objective, setting = training.objective, combinations[0]
    n_classes, target, weight = len(objective.classes), training.target[rows], training.weight[rows]
    class_weights, growth_weight = np.empty(0), training.weight
    if n_classes:
        totals = np.bincount(target.astype(np.intp), weight, n_classes).astype(float)
        class_weights = objective.class_weights(setting["class_weight"], totals)
        if (class_weights != 1).any():
            growth_weight = growth_weight * class_weights[training.target.astype(np.intp)]

    limits = limits_of(
        combinations, len(rows), float(growth_weight[rows].sum()), len(training.features)
    )
    tree, growth, leaves = grow(
        training.columns,
        rows,
        training.target,
        growth_weight,
        n_classes,
        CRITERIA[setting["criterion"]],
        limits,
        training.seed,
        control.stop_flag,
    )
    totals = tally(tree.left, leaves, target, weight, n_classes)
    return Fitted(tree, growth, totals, class_weights, objective.costs)
