"""Labelled rows with their predictions: what every held-out figure is worked out from."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from prunery.arrays import Floats, Longs
from prunery.evaluation import intervals
from prunery.metrics import METRICS, Metric
from prunery.metrics.cases import Cases, ClassCases, NumberCases
from prunery.metrics.record import sum_by
from prunery.model.encoding import ranks_of
from prunery.model.frozen import FrozenModel
from prunery.model.predictor import Predictor
from prunery.results.evidence import Interval
from prunery.spec import Label


@dataclass(frozen=True)
class Scored:
    model: FrozenModel
    """Its scoring, positive class and costs are the rules of scoring."""
    labels: list[Label]
    """What the codes of labels stand for. Codes count on past them for labels never seen."""
    values: Floats
    """(nodes, outputs), of one tree or of several, end to end."""
    choices: Longs
    """By node, the code of its label."""
    leaf: NDArray[np.signedinteger[Any]]
    """By row, as are the rest."""
    truth: NDArray[Any]
    """The number, or the code of the label."""
    weight: Floats
    units: Longs
    """Rows of one unit are not independent, so intervals count them as one."""

    def take(self, rows: Longs) -> Self:
        return replace(
            self,
            leaf=self.leaf[rows],
            truth=self.truth[rows],
            weight=self.weight[rows],
            units=np.unique_inverse(self.units[rows]).inverse_indices,
        )

    @property
    def scoring(self) -> Metric:
        return METRICS[self.model.scoring]

    @property
    def positive(self) -> int | None:
        label = self.model.positive_class
        return None if label is None else self.labels.index(label)

    @cached_property
    def predicted(self) -> NDArray[Any]:
        """By row, in the terms of `truth`."""
        return (self.choices if self.labels else self.values[:, 0]).take(self.leaf)

    @cached_property
    def outcome(self) -> Floats:
        """By row: its number, or if it is positive, or with more classes if its label is right."""
        if not self.labels:
            return self.truth
        wanted = self.predicted if self.positive is None else self.positive
        return np.asarray(self.truth == wanted, float)

    @cached_property
    def expected(self) -> Floats:
        """By node, the outcome that it expects."""
        if self.labels and self.positive is None:
            return self.values[np.arange(len(self.values)), self.choices]
        return self.values[:, self.positive or 0]

    @cached_property
    def scores(self) -> dict[str, float]:
        return self.cases.scores(self.scoring)

    def influence(self, metric: Metric, score: float) -> Floats:
        """Each unit's influence on a score."""
        return sum_by(self.units, self.weight * metric.slopes(self.cases, score)[self._cases[1]])

    def interval(self, metric: Metric, score: float) -> Interval | None:
        influence = self.influence(metric, score)
        trials = len(influence)
        if self.labels and metric.name != "accuracy":
            trials = min(trials, self._rarest)
        return intervals.score_interval(metric, score, influence, trials)

    @cached_property
    def _rarest(self) -> int:
        sizes = np.append(np.bincount(self.truth), np.bincount(self.predicted))
        return int(sizes[sizes > 0].min())

    @property
    def cases(self) -> Cases:
        return self._cases[0]

    @cached_property
    def _cases(self) -> tuple[Cases, Longs]:
        """The cases, and which of them each row is."""
        if not self.labels:
            return NumberCases(self.truth, self.predicted, self.weight), np.arange(len(self.truth))
        reached, leaf = np.unique(self.leaf, return_inverse=True)
        pairs, case = np.unique(self.truth * len(reached) + leaf, return_inverse=True)
        truth, leaf = np.divmod(pairs, len(reached))
        predicted, weight = self.choices[reached][leaf], sum_by(case, self.weight)
        about = self.values[reached], self.positive, self._costs(truth, predicted)
        return ClassCases(truth, predicted, weight, leaf, *about), case

    def _costs(self, truth: Longs, predicted: Longs) -> Floats | None:
        if self.model.decision is None or self.model.decision.costs is None:
            return None
        # A mistake that involves a label with no stated cost costs the most that it could.
        costs = np.pad(self.model.decision.costs, (0, 1), mode="maximum")
        last = len(costs) - 1
        cost: Floats = costs[np.minimum(truth, last), np.minimum(predicted, last)]
        cost[(truth == predicted) & (truth >= last)] = 0
        return cost


def aligned(predictor: Predictor, labels: Sequence[Label]) -> tuple[Floats, Longs]:
    """A model's `values` and `choices`, in the terms of labels that include its classes."""
    if not labels:
        return predictor.values, np.empty(0, np.int64)
    position = {label: i for i, label in enumerate(labels)}
    own = np.array([position[label] for label in predictor.model.classes or ()])
    values = np.zeros((len(predictor.values), len(labels)))
    values[:, own] = predictor.values
    return values, own[predictor.labels]


def codes_of(cells: pl.Series) -> Longs:
    """Distinct values numbered from 0, with missing as one more."""
    ranks = ranks_of(cells)
    return np.where(ranks > 0, ranks - 1, ranks.max())
