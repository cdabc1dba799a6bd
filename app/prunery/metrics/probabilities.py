"""Scorings of predicted probabilities."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from prunery.arrays import Floats
from prunery.metrics.record import Metric, Prediction, row_dot, slopes_of_mean, sum_by

if TYPE_CHECKING:
    from prunery.metrics.cases import ClassCases
    from prunery.metrics.routed import RoutedRows

_EPSILON = float(np.finfo(np.float64).eps)


def _brier_terms(predicted: Prediction, rows: RoutedRows) -> Floats:
    p = predicted.values
    terms = 2 * row_dot(rows.tally, p) - rows.node_weight * (row_dot(p, p) + 1)
    return terms / 2 if p.shape[1] == 2 else terms


def _brier(cases: ClassCases) -> float:
    unseen = cases.mean(cases.truth >= cases.probabilities.shape[1]) * (cases.positive is None)
    return -(sum(cases.by_class("mean_squared_error")) + unseen)


def _brier_values(cases: ClassCases) -> Floats:
    p, positive = cases.probabilities, cases.positive
    if positive is None:
        return np.asarray(2 * cases.likelihoods - row_dot(p, p)[cases.leaf] - 1)
    return np.asarray(-np.square(p[cases.leaf, positive] - (cases.truth == positive)))


def _roc_auc(cases: ClassCases) -> float | None:
    areas = cases.by_class("roc_auc_score", needs_own=True, needs_rest=True)
    return float(np.mean(areas)) if areas else None


def _area_slopes(
    area: Callable[[Floats, Floats], tuple[Floats, Floats]], cases: ClassCases, _: float
) -> Floats:
    """Of the mean over classes of an area that ranks leaves by that class's probability."""
    leaves, classes = cases.probabilities.shape
    as_rest, as_own, counted = np.zeros(leaves), np.zeros((classes + 1, leaves)), 0
    for label, own, rest in cases.against_rest():
        if own.any() and rest.any():
            rank = np.unique_inverse(-cases.probabilities[:, label]).inverse_indices
            own_slope, rest_slope = area(sum_by(rank, own), sum_by(rank, rest))
            as_rest += rest_slope[rank]
            as_own[label] = (own_slope - rest_slope)[rank]
            counted += 1
    slope: Floats = as_rest[cases.leaf] + as_own[np.minimum(cases.truth, classes), cases.leaf]
    return slope / max(counted, 1)


def _roc_area(own: Floats, rest: Floats) -> tuple[Floats, Floats]:
    """Slopes in the weights of a class and of the rest, which are by falling probability."""
    rest_below = 1 - (rest.cumsum() - rest / 2) / rest.sum()
    own_above = (own.cumsum() - own / 2) / own.sum()
    area = own @ rest_below / own.sum()
    return (rest_below - area) / own.sum(), (own_above - area) / rest.sum()


def _precision_area(own: Floats, rest: Floats) -> tuple[Floats, Floats]:
    """As `_roc_area`, for average precision."""
    flagged = (own + rest).cumsum()
    precision = own.cumsum() / flagged
    area = own @ precision / own.sum()
    gain, dilution = (np.cumsum((own * p / flagged)[::-1])[::-1] for p in (1.0, precision))
    return (precision + gain - dilution - area) / own.sum(), -dilution / own.sum()


_of_probabilities = partial(Metric, reads="probabilities")
_of_ranks = partial(_of_probabilities, terms=lambda p, rows: rows.ranks(p.values), per_class=True)
_of_roc = partial(
    _of_ranks,
    curves=lambda ranks, rows, schedule: rows.roc_areas(schedule, ranks),
    measure=_roc_auc,
    chance=lambda _: 0.5,
    slopes=partial(_area_slopes, _roc_area),
)

RECORDS = (
    _of_roc(name="roc_auc", label="ROC AUC", multiclass_form="roc_auc_ovr"),
    _of_roc(name="roc_auc_ovr", label="one-vs-rest ROC AUC"),
    _of_ranks(
        name="average_precision",
        label="average precision",
        curves=lambda ranks, rows, schedule: rows.average_precisions(schedule, ranks),
        measure=lambda cases: next(iter(cases.by_class("average_precision_score", True)), None),
        slopes=partial(_area_slopes, _precision_area),
        chance=lambda _: 0,
        multiclass_form="roc_auc_ovr",
    ),
    _of_probabilities(
        name="neg_log_loss",
        label="log loss",
        terms=lambda predicted, rows: rows.log_likelihoods(predicted.values),
        measure=lambda cases: -cases.log_loss(),
        slopes=slopes_of_mean(lambda cases: np.log(cases.likelihoods.clip(_EPSILON, 1 - _EPSILON))),
        worst=-np.inf,
    ),
    _of_probabilities(
        name="neg_brier_score",
        label="Brier score",
        terms=_brier_terms,
        measure=_brier,
        slopes=slopes_of_mean(_brier_values),
        worst=-np.inf,
        per_class=True,
    ),
)
