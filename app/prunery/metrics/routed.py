"""Rows routed through a tree, from which a metric scores every subtree of a schedule at once."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from prunery.arrays import Floats, Ints, Longs
from prunery.engine.curves import ranking, sums
from prunery.engine.pruning.path import Schedule
from prunery.engine.values import MEAN, SQUARES

if TYPE_CHECKING:
    from prunery.tasks import Task


class Confusion(NamedTuple):
    """The diagonal and margins of confusion matrices, each (classes, series, steps)."""

    right: Floats
    predicted: Floats
    true: Floats
    positive: Any

    def of_positive(self) -> "Confusion":
        return Confusion._make([*(part[self.positive] for part in self[:3]), self.positive])


@dataclass(frozen=True)
class RoutedRows:
    task: "Task"
    left: Ints
    leaves: Ints
    target: Floats
    weight: Floats

    sum_over_leaves = staticmethod(sums.sum_over_leaves)

    @cached_property
    def tally(self) -> Floats:
        return self.task.tally(self.left, self.leaves, self.target, self.weight)

    @cached_property
    def total(self) -> float:
        return float(self.weight.sum())

    @cached_property
    def node_weight(self) -> Floats:
        return self.task.node_weights(self.tally)

    @property
    def means(self) -> Floats:
        return self.tally[:, MEAN]

    @property
    def total_squares(self) -> float:
        return float(self.tally[0, SQUARES])

    def squared_errors(self, values: Floats) -> Floats:
        return self.tally[:, SQUARES] + self.node_weight * (self.tally[:, MEAN] - values[:, 0]) ** 2

    def absolute_errors(self, values: Floats) -> Floats:
        return sums.absolute_errors(self.left, self.leaves, self.target, self.weight, values)

    def log_likelihoods(self, values: Floats) -> Floats:
        return sums.log_likelihoods(self.tally, values)

    def confusion(self, schedule: Schedule, labels: Ints) -> Confusion:
        found = sums.sum_by_label(schedule, labels, self.tally)
        found[found < 1e-13 * self.total] = 0  # What is added and taken away can leave a trace.
        return Confusion(found[0], found[1], self.tally[0, :, None, None], self.task.positive)

    def ranks(self, values: Floats) -> Ints:
        return np.array([ranking.rank_nodes(values[:, k]) for k in self._ranked_classes], np.int32)

    def roc_areas(self, schedule: Schedule, ranks: Ints) -> Floats:
        return self._areas(ranking.ordered_pairs, schedule, ranks, pairs=True)

    def average_precisions(self, schedule: Schedule, ranks: Ints) -> Floats:
        return self._areas(ranking.summed_precision, schedule, ranks, pairs=False)

    @cached_property
    def _ranked_classes(self) -> Longs:
        """The classes that rank metrics set against the rest."""
        present, positive = np.flatnonzero(self.tally[0]), self.task.positive
        return present if positive is None else present[present == positive]

    def _areas(
        self, total: Callable[..., Floats], schedule: Schedule, ranks: Ints, pairs: bool
    ) -> Floats:
        changes = ranking.changes_of(schedule, self.node_weight)
        scores = np.zeros((len(ranks), schedule.steps))
        for i, k in enumerate(self._ranked_classes):
            positive = self.tally[:, k].copy()
            negative = self.node_weight - positive
            if negative[0] < 1e-6 * positive[0]:  # The difference would be mostly rounding.
                negative = np.delete(self.tally, k, axis=1).sum(axis=1)
            most = len(self._ranked_classes) * positive[0] * (negative[0] if pairs else 1)
            for score, series in zip(scores, ranks, strict=True):
                score += total(changes, series[i], positive, negative) / most
        return scores.clip(0, 1)
