"""scikit-learn's scorings, for every subtree of a schedule at once.

A metric has two halves. `terms` reduces one set of node predictions to a little per node, and
`curves` turns several such series (one per shrinkage strength) into a score per series and step.
Where scikit-learn's score is undefined on a fold, it is 0 here, or 0.5 for ROC AUC.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from prunery.arrays import Floats, Ints, Longs
from prunery.engine.curves.ranking import changes_of, ordered_pairs, rank_nodes, summed_precision
from prunery.engine.curves.sums import (
    absolute_errors,
    log_likelihoods,
    sum_by_label,
    sum_over_leaves,
)
from prunery.engine.pruning.path import Schedule
from prunery.engine.values import MEAN, SQUARES, WEIGHT, tally
from prunery.spec import Scoring
from prunery.tuning.objective import Objective

Terms = NDArray[Any]


class Prediction(NamedTuple):
    """By node. Regression has no labels."""

    values: Floats
    labels: Ints


@dataclass(frozen=True)
class Scored:
    """The rows to score, routed through a tree."""

    objective: Objective
    left: Ints
    leaves: Ints
    target: Floats
    weight: Floats

    @cached_property
    def tally(self) -> Floats:
        return tally(self.left, self.leaves, self.target, self.weight, len(self.objective.classes))

    @cached_property
    def total(self) -> float:
        return float(self.weight.sum())

    @cached_property
    def node_weight(self) -> Floats:
        return np.asarray(np.einsum("nk->n", self.tally))

    @cached_property
    def ranked_classes(self) -> Longs:
        """The classes that rank metrics set against the rest: each with rows on both sides."""
        present, positive = np.flatnonzero(self.tally[0]), self.objective.positive
        return present if positive is None else present[present == positive]


class Metric(NamedTuple):
    terms: Callable[[Prediction, Scored], Terms]
    curves: Callable[[Terms, Scored, Schedule], Floats]


# Scores that add up over leaves.


def _hits(predicted: Prediction, rows: Scored) -> Floats:
    return rows.tally[np.arange(len(rows.tally)), predicted.labels]


def _balanced_hits(predicted: Prediction, rows: Scored) -> Floats:
    worth = _ratio(rows.total, rows.tally[0] * np.count_nonzero(rows.tally[0]))
    return _hits(predicted, rows) * worth[predicted.labels]


def _costs(predicted: Prediction, rows: Scored) -> Floats:
    assert rows.objective.costs is not None
    return -_row_dot(rows.tally, rows.objective.costs.T[predicted.labels])


def _log_likelihood(predicted: Prediction, rows: Scored) -> Floats:
    return log_likelihoods(rows.tally, predicted.values)


def _brier(predicted: Prediction, rows: Scored) -> Floats:
    p = predicted.values
    terms = 2 * _row_dot(rows.tally, p) - rows.node_weight * (_row_dot(p, p) + 1)
    return terms / 2 if p.shape[1] == 2 else terms


def _squared_error(predicted: Prediction, rows: Scored) -> Floats:
    bias = rows.tally[:, MEAN] - predicted.values[:, 0]
    return -(rows.tally[:, SQUARES] + rows.tally[:, WEIGHT] * bias**2)


def _absolute_error(predicted: Prediction, rows: Scored) -> Floats:
    return -absolute_errors(rows.left, rows.leaves, rows.target, rows.weight, predicted.values)


def _mean(terms: Terms, rows: Scored, schedule: Schedule) -> Floats:
    return sum_over_leaves(schedule, terms) / rows.total


def _root_mean(terms: Terms, rows: Scored, schedule: Schedule) -> Floats:
    return -np.sqrt(np.abs(_mean(terms, rows, schedule)))


def _explained(terms: Terms, rows: Scored, schedule: Schedule) -> Floats:
    errors, spread = sum_over_leaves(schedule, terms), float(rows.tally[0, SQUARES])
    return 1 + errors / spread if spread else (errors == 0).astype(float)


# Scores of the confusion matrix's diagonal and margins, each (classes, series, steps).

_Confusion = Callable[[Floats, Floats, Floats, Any], Floats]


def _of_labels(score: _Confusion) -> Metric:
    def curves(labels: Terms, rows: Scored, schedule: Schedule) -> Floats:
        sums = sum_by_label(schedule, labels, rows.tally)
        sums[sums < 1e-13 * rows.total] = 0  # What is added and taken away can leave a trace.
        return score(sums[0], sums[1], rows.tally[0, :, None, None], rows.objective.positive)

    return Metric(lambda predicted, _: predicted.labels, curves)


def _f1(right: Floats, predicted: Floats, true: Floats, positive: Any) -> Floats:
    return _ratio(2 * right[positive], predicted[positive] + true[positive])


def _precision(right: Floats, predicted: Floats, _: Floats, positive: Any) -> Floats:
    return _ratio(right[positive], predicted[positive])


def _recall(right: Floats, _: Floats, true: Floats, positive: Any) -> Floats:
    return _ratio(right[positive], true[positive])


def _f1_macro(right: Floats, predicted: Floats, true: Floats, _: Any) -> Floats:
    return _ratio(_f1(right, predicted, true, ...).sum(0), np.count_nonzero(predicted + true, 0))


def _f1_weighted(right: Floats, predicted: Floats, true: Floats, _: Any) -> Floats:
    return _ratio((_f1(right, predicted, true, ...) * true).sum(0), true.sum())


def _matthews(right: Floats, predicted: Floats, true: Floats, _: Any) -> Floats:
    def spread(margin: Floats) -> Any:
        return (margin * (margin.sum(0) - margin)).sum(0)

    covariance = right.sum(0) * true.sum() - (predicted * true).sum(0)
    return _ratio(covariance, np.sqrt(spread(predicted) * spread(true)))


# Scores of the order of probabilities.


def _ranks(predicted: Prediction, rows: Scored) -> Terms:
    ranks = [rank_nodes(predicted.values[:, k]) for k in rows.ranked_classes]
    return np.array(ranks, np.int32)


def _of_ranks(total: Callable[..., Floats], undefined: float, pairs: bool) -> Metric:
    def curves(ranks: Terms, rows: Scored, schedule: Schedule) -> Floats:
        classes, changes = rows.ranked_classes, changes_of(schedule, rows.node_weight)
        if not len(classes) or (pairs and np.count_nonzero(rows.tally[0]) < 2):
            return np.full((len(ranks), schedule.steps), undefined)
        scores = np.zeros((len(ranks), schedule.steps))
        for i, k in enumerate(classes):
            positive = rows.tally[:, k].copy()
            negative = rows.node_weight - positive
            most = len(classes) * positive[0] * (negative[0] if pairs else 1)
            for score, series in zip(scores, ranks, strict=True):
                score += total(changes, series[i], positive, negative) / most
        return scores

    return Metric(_ranks, curves)


def _ratio(top: Any, bottom: Any) -> Floats:
    return np.asarray(top / np.where(bottom > 0, bottom, np.inf))


def _row_dot(a: Floats, b: Floats) -> Floats:
    return np.asarray(np.einsum("nk,nk->n", a, b))


METRICS: dict[Scoring, Metric] = {
    "accuracy": Metric(_hits, _mean),
    "balanced_accuracy": Metric(_balanced_hits, _mean),
    "neg_cost": Metric(_costs, _mean),
    "f1": _of_labels(_f1),
    "precision": _of_labels(_precision),
    "recall": _of_labels(_recall),
    "f1_macro": _of_labels(_f1_macro),
    "f1_weighted": _of_labels(_f1_weighted),
    "matthews_corrcoef": _of_labels(_matthews),
    "roc_auc": _of_ranks(ordered_pairs, undefined=0.5, pairs=True),
    "roc_auc_ovr": _of_ranks(ordered_pairs, undefined=0.5, pairs=True),
    "average_precision": _of_ranks(summed_precision, undefined=0.0, pairs=False),
    "neg_log_loss": Metric(_log_likelihood, _mean),
    "neg_brier_score": Metric(_brier, _mean),
    "r2": Metric(_squared_error, _explained),
    "neg_mean_squared_error": Metric(_squared_error, _mean),
    "neg_root_mean_squared_error": Metric(_squared_error, _root_mean),
    "neg_mean_absolute_error": Metric(_absolute_error, _mean),
}

OF_PROBABILITIES = {
    "roc_auc",
    "roc_auc_ovr",
    "average_precision",
    "neg_log_loss",
    "neg_brier_score",
}


def baseline_score(objective: Objective, target: Floats, weight: Floats) -> float:
    """The score of the best constant prediction."""
    root = np.full(1, -1, np.int32)
    rows = Scored(objective, root, np.zeros(len(target), np.int32), target, weight)
    if objective.classes:
        values = rows.tally / rows.total
    elif objective.scoring == "neg_mean_absolute_error":
        values = np.quantile(target, [[0.5]], weights=weight, method="inverted_cdf")
    else:
        values = rows.tally[:, [MEAN]].copy()
    metric, labels = METRICS[objective.scoring], np.arange(values.shape[1], dtype=np.int32)
    terms = np.array([metric.terms(Prediction(values, label), rows) for label in labels[:, None]])
    return float(metric.curves(terms, rows, Schedule(root + 1, root + 2, 1)).max())
