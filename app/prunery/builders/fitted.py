"""A grown tree with its training rows' statistics, and the smaller trees that it holds."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from prunery.arrays import Flags, Floats, Longs
from prunery.engine.growth.node import Growth
from prunery.engine.pruning.path import Path, pruning_path, steps_at
from prunery.engine.pruning.truncate import Stops, truncate
from prunery.engine.tree import Tree, cut
from prunery.engine.values import shrink
from prunery.metrics.record import Prediction
from prunery.spec import TreeParams
from prunery.spec.params import Risk
from prunery.tasks import Task

_UNLIMITED = 2**31


@dataclass(frozen=True)
class FittedTree:
    tree: Tree
    growth: Growth
    tally: Floats
    """Of the training rows, under row weights alone, so that probabilities are true frequencies."""
    task: Task
    """With this tree's class weights."""
    guiding_rows: int | None = None
    """In a guided tree, how many rows the tally is of. `growth.rows` counts only real ones."""

    @cached_property
    def weight(self) -> Floats:
        """Each node's row weight."""
        return self.task.node_weights(self.tally)

    @cached_property
    def growth_weight(self) -> float:
        return self.task.growth_weight(self.tally)

    @cached_property
    def _raw_values(self) -> Floats:
        return self.task.values(self.tally, self.weight)

    def predict(self, shrinkage: float, constant: Prediction) -> Prediction:
        """The root answers only in a tree of one leaf, so it gives the baseline's `constant`."""
        # Support is weight, in units of the mean row.
        strength = float(shrinkage * self.weight[0] / (self.guiding_rows or self.growth.rows[0]))
        values = shrink(self.tree.left, self._raw_values, self.weight, strength)
        values = self.task.constrained(self.tree, values, self.weight)
        values = values.copy() if values is self._raw_values else values
        labels = self.task.labels(values)
        values[:1], labels[:1] = constant
        return Prediction(values, labels)

    def splits(self, params: TreeParams) -> Flags:
        """The nodes that still split under these early-stopping limits."""
        stops = stops_of(params, int(self.growth.rows[0]), self.growth_weight)
        return truncate(self.tree, self.growth, stops)

    def risks(self, risk: Risk) -> Floats:
        """Each node's risk as a leaf, by share of the whole tree's weight."""
        if risk == "impurity":
            return self.growth.impurity / self.growth_weight
        return self.task.errors(self.tally)

    def gains(self, risk: Risk) -> Floats:
        """How far each node's split lowers that risk."""
        if risk == "impurity":
            return self.growth.gain / self.growth_weight
        left, risks = self.tree.left, self.risks(risk)
        gain = risks - risks[left] - risks[left + 1]
        return np.where(gain > 1e-10 * risks, gain, 0.0)

    def path(self, splits: Flags, risk: Risk) -> Path:
        return pruning_path(self.tree.left, splits, self.gains(risk))

    def cut(self, splits: Flags) -> tuple["FittedTree", Longs]:
        """The top of the tree, and the old number of each of its nodes."""
        top, kept = cut(self.tree, splits)
        growth = Growth._make(array[kept] for array in self.growth)
        return replace(self, tree=top, growth=growth, tally=self.tally[kept]), kept

    def pruned(self, params: TreeParams) -> "FittedTree":
        """The tree that these parameters give, alpha included."""
        schedule, breakpoints = self.path(self.splits(params), params.pruning_risk)
        return self.cut(schedule.leaf_from > steps_at(breakpoints, np.array([params.ccp_alpha])))[0]


def stops_of(params: TreeParams, rows: int, weight: float) -> Stops:
    min_split = count_of(params.min_samples_split, rows)
    return Stops(
        max_depth=params.max_depth or _UNLIMITED,
        min_split=min_split if min_split > 2 else 0,  # A guided node may split with no real row.
        min_gain=params.min_impurity_decrease * weight * (1 - 1e-12),
        max_leaves=params.max_leaf_nodes or _UNLIMITED,
    )


def count_of(count_or_share: float, rows: int) -> int:
    return count_or_share if isinstance(count_or_share, int) else math.ceil(count_or_share * rows)
