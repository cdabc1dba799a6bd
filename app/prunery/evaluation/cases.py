"""The reported test metrics, by scikit-learn.

Its functions check their input at some length, so each sees distinct cases with weights, never
rows, and is called once where it can be. A metric that the cases leave undefined is left out.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from sklearn import metrics

from prunery.arrays import Floats, Longs
from prunery.spec import Scoring

_FEW_CLASSES = 4
"""With more, a metric that takes a call for each class is reported only as the run's scoring."""


class Classified(NamedTuple):
    """Distinct pairs of true label and leaf. Labels count on past the known classes if unseen."""

    truth: Longs
    predicted: Longs
    weight: Floats
    leaf: Longs
    probabilities: Floats
    """(leaves, known classes)"""
    positive: int | None
    cost: Floats | None

    def likelihoods(self) -> Floats:
        """The probability that each case gave its true label."""
        known = self.truth < self.probabilities.shape[1]
        return np.where(known, self.probabilities[self.leaf, self.truth * known], 0.0)

    def against_rest(self) -> Iterator[tuple[int, Floats, Floats]]:
        """The positive class, or else each: its weight in each leaf, and the weight of the rest."""
        leaves, classes = self.probabilities.shape
        slots = np.minimum(self.truth, classes) * leaves + self.leaf
        mass = sum_by(slots, self.weight, (classes + 1) * leaves).reshape(-1, leaves)
        total = mass.sum(axis=0)
        for label in range(classes) if self.positive is None else [self.positive]:
            yield label, mass[label], total - mass[label]


class Estimated(NamedTuple):
    """The rows of a regression."""

    truth: Floats
    predicted: Floats
    weight: Floats


def sum_by(codes: Longs, values: Floats, size: int = 0) -> Floats:
    return np.asarray(np.bincount(codes, values, size), np.float64)


def report(cases: Classified | Estimated, scoring: Scoring) -> dict[str, float]:
    """Metrics by their names as scorings, so that higher is better."""
    if isinstance(cases, Estimated):
        found = _of_estimates(cases)
    else:
        found = _of_labels(cases) | _of_probabilities(cases, scoring)
    return {name: float(value) + 0.0 for name, value in found.items() if np.isfinite(value)}


def _of_estimates(cases: Estimated) -> dict[str, float]:
    truth, predicted, weight = cases
    squared = metrics.mean_squared_error(truth, predicted, sample_weight=weight)
    absolute = metrics.mean_absolute_error(truth, predicted, sample_weight=weight)
    found = {
        "neg_root_mean_squared_error": -np.sqrt(squared),
        "neg_mean_squared_error": -squared,
        "neg_mean_absolute_error": -absolute,
    }
    if truth.min() < truth.max():
        found["r2"] = metrics.r2_score(truth, predicted, sample_weight=weight)
    return found


def _of_labels(cases: Classified) -> dict[str, float]:
    truth, predicted, weight = cases[:3]
    labels = np.union1d(truth, predicted)
    precision, recall, f1, support = metrics.precision_recall_fscore_support(
        truth, predicted, sample_weight=weight, zero_division=0
    )
    found = {
        "accuracy": metrics.accuracy_score(truth, predicted, sample_weight=weight),
        "balanced_accuracy": recall[support > 0].mean(),
        "f1_macro": f1.mean(),
        "f1_weighted": np.average(f1, weights=support),
    }
    if len(labels) > 1:
        found["matthews_corrcoef"] = metrics.matthews_corrcoef(
            truth, predicted, sample_weight=weight
        )
    for at in np.flatnonzero(labels == cases.positive):
        found |= {"f1": f1[at], "precision": precision[at], "recall": recall[at]}
    if cases.cost is not None:
        found["neg_cost"] = -np.average(cases.cost, weights=weight)
    return found


def _of_probabilities(cases: Classified, scoring: Scoring) -> dict[str, float]:
    # Only the true label's probability counts, so two columns stand for any number of classes.
    likelihoods = cases.likelihoods()
    found = {
        "neg_log_loss": -metrics.log_loss(
            np.ones(len(likelihoods)), likelihoods, sample_weight=cases.weight, labels=[0, 1]
        )
    }
    leaves, classes = cases.probabilities.shape
    if classes > _FEW_CLASSES and scoring not in ("roc_auc_ovr", "neg_brier_score"):
        return found

    is_label, briers, areas = np.repeat([1, 0], leaves), [], []
    for label, own, rest in cases.against_rest():
        chances, weight = np.tile(cases.probabilities[:, label], 2), np.concatenate([own, rest])
        briers.append(metrics.mean_squared_error(is_label, chances, sample_weight=weight))
        if own.any() and rest.any():
            areas.append(metrics.roc_auc_score(is_label, chances, sample_weight=weight))
        if own.any() and label == cases.positive:
            found["average_precision"] = metrics.average_precision_score(
                is_label, chances, sample_weight=weight
            )
    if cases.positive is None:
        briers.append(np.average(cases.truth >= classes, weights=cases.weight))
    found["neg_brier_score"] = -sum(briers)
    if areas:
        binary = cases.positive is not None and scoring != "roc_auc_ovr"
        found["roc_auc" if binary else "roc_auc_ovr"] = np.mean(areas)
    return found
