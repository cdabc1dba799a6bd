"""Held-out rows with their predictions, from which a metric is measured by scikit-learn.

Its functions check their input at some length, so they see distinct cases with weights, not rows.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn import metrics

from prunery.arrays import Floats, Longs
from prunery.metrics import METRICS, Metric
from prunery.metrics.record import sum_by

_FEW_CLASSES = 4
"""With more, metrics that take a call for each class are measured only if the scoring is one."""


@dataclass(frozen=True)
class Cases:
    truth: NDArray[Any]
    predicted: NDArray[Any]
    weight: Floats

    def suits(self, metric: Metric, scoring: Metric) -> bool:
        return metric.task == scoring.task

    def scores(self, scoring: Metric) -> dict[str, float]:
        """Every metric that goes with this scoring, unless the cases leave it undefined."""
        found = {name: m.measure(self) for name, m in METRICS.items() if self.suits(m, scoring)}
        return {n: float(v) + 0.0 for n, v in found.items() if v is not None and np.isfinite(v)}

    def mean(self, values: NDArray[Any]) -> float:
        return float(np.average(values, weights=self.weight))

    def by_sklearn(self, function: str, **options: Any) -> Any:
        measure = getattr(metrics, function)
        return measure(self.truth, self.predicted, sample_weight=self.weight, **options)


class NumberCases(Cases):
    def suits(self, metric: Metric, scoring: Metric) -> bool:
        return bool(scoring.power or not metric.power) and super().suits(metric, scoring)

    @cached_property
    def errors(self) -> Floats:
        return np.asarray(self.truth - self.predicted)


@dataclass(frozen=True)
class ClassCases(Cases):
    """Distinct pairs of true label and leaf. Labels count on past the known classes if unseen."""

    leaf: Longs
    probabilities: Floats
    """(leaves, known classes)"""
    positive: int | None
    cost: Floats | None

    def suits(self, metric: Metric, scoring: Metric) -> bool:
        if self.positive is None:
            few = self.probabilities.shape[1] <= _FEW_CLASSES or scoring.per_class
            wanted = not metric.multiclass_form and (few or not metric.per_class)
        else:  # Of two classes, these are one metric.
            wanted = metric.name != ("roc_auc" if scoring.name == "roc_auc_ovr" else "roc_auc_ovr")
        return wanted and super().suits(metric, scoring)

    @cached_property
    def labels(self) -> Longs:
        return np.union1d(self.truth, self.predicted)

    @cached_property
    def rates(self) -> dict[str, Floats]:
        """By label that occurs."""
        found = self.by_sklearn("precision_recall_fscore_support", average=None, zero_division=0)
        return dict(zip(("precision", "recall", "f1", "support"), found, strict=True))

    @cached_property
    def likelihoods(self) -> Floats:
        """The probability that each case gave its true label."""
        known = self.truth < self.probabilities.shape[1]
        return np.where(known, self.probabilities[self.leaf, self.truth * known], 0.0)

    def of_positive(self, rate: str) -> float | None:
        return next(iter(self.rates[rate][self.labels == self.positive]), None)

    def totals(self) -> tuple[Floats, Floats, Floats]:
        """By label: the weight that has it, that is given it, and that has it and is given it."""
        size, weight = self.labels[-1] + 1, self.weight
        both = sum_by(self.truth, weight * (self.truth == self.predicted), size)
        return sum_by(self.truth, weight, size), sum_by(self.predicted, weight, size), both

    def log_loss(self) -> float:
        # Only the true label's probability counts, so two columns stand for any number of classes.
        right = Cases(np.ones(len(self.truth)), self.likelihoods, self.weight)
        return float(right.by_sklearn("log_loss", labels=[0, 1]))

    def against_rest(self) -> Iterator[tuple[int, Floats, Floats]]:
        """The positive class, or else each: its weight in each leaf, and the weight of the rest."""
        leaves, classes = self.probabilities.shape
        slots = np.minimum(self.truth, classes) * leaves + self.leaf
        mass = sum_by(slots, self.weight, (classes + 1) * leaves).reshape(-1, leaves)
        total = mass.sum(axis=0)
        for label in range(classes) if self.positive is None else [self.positive]:
            yield label, mass[label], total - mass[label]

    def by_class(
        self, function: str, needs_own: bool = False, needs_rest: bool = False
    ) -> list[float]:
        """A function of each class's probability against the rest, where it has the rows needed."""
        is_label = np.repeat([1, 0], len(self.probabilities))
        return [
            Cases(is_label, np.tile(self.probabilities[:, k], 2), np.append(own, rest)).by_sklearn(
                function
            )
            for k, own, rest in self.against_rest()
            if own.any() >= needs_own and rest.any() >= needs_rest
        ]
