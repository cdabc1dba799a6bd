"""Scorings of predicted labels. On a fold where one is undefined it counts as 0."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from prunery.arrays import Floats
from prunery.metrics.record import Metric, Prediction, ratio, row_dot, slopes_of_mean

if TYPE_CHECKING:
    from prunery.metrics.cases import ClassCases
    from prunery.metrics.routed import Confusion, RoutedRows


def _hits(predicted: Prediction, rows: RoutedRows) -> Floats:
    return rows.tally[np.arange(len(rows.tally)), predicted.labels]


def _balanced_hits(predicted: Prediction, rows: RoutedRows) -> Floats:
    worth = ratio(rows.total, rows.tally[0] * np.count_nonzero(rows.tally[0]))
    return _hits(predicted, rows) * worth[predicted.labels]


def _costs(predicted: Prediction, rows: RoutedRows) -> Floats:
    return -row_dot(rows.tally, np.transpose(rows.task.costs)[predicted.labels])  # type: ignore[arg-type]


def _f1(c: Confusion) -> Floats:
    return ratio(2 * c.right, c.predicted + c.true)


def _matthews(c: Confusion) -> Floats:
    def spread(margin: Floats) -> Any:
        return (margin * (margin.sum(0) - margin)).sum(0)

    covariance = c.right.sum(0) * c.true.sum() - (c.predicted * c.true).sum(0)
    return ratio(covariance, np.sqrt(spread(c.predicted) * spread(c.true)))


def _matthews_slopes(cases: ClassCases, score: float) -> Floats:
    truth, predicted, total = cases.truth, cases.predicted, cases.weight.sum()
    true, given, hits = (part / total for part in cases.totals())
    true_spread, given_spread = 1 - true @ true, 1 - given @ given
    if min(true_spread, given_spread) < 1e-12:
        return np.zeros(len(truth))
    covariance = (truth == predicted) + hits.sum() - given[truth] - true[predicted]
    spread = (1 - true[truth]) / true_spread + (1 - given[predicted]) / given_spread
    return np.asarray((covariance / np.sqrt(true_spread * given_spread) - score * spread) / total)


def _rate_slopes(a: float, average: str, cases: ClassCases, score: float) -> Floats:
    """Of an average over classes of hits / (a × true + (1 − a) × given): recall, precision, F1."""
    truth, predicted = cases.truth, cases.predicted
    true, given, hits = cases.totals()
    base = a * true + (1 - a) * given
    share = {
        "weighted": true / true.sum(),
        "macro": (base > 0) / np.count_nonzero(base),
        "binary": np.arange(len(base)) == cases.positive,
    }[average]
    base[base == 0] = np.inf
    rate, scale = hits / base, share / base
    slope: Floats = scale[truth] * ((truth == predicted) - a * rate[truth])
    slope -= (1 - a) * (scale * rate)[predicted]
    return slope + (rate[truth] - score) / true.sum() if average == "weighted" else slope


def _of_confusion(score: Callable[[Confusion], Floats], **facts: Any) -> Metric:
    """A score of the confusion matrix's diagonal and margins."""
    return Metric(
        reads="labels",
        terms=lambda predicted, _: predicted.labels,
        curves=lambda labels, rows, schedule: score(rows.confusion(schedule, labels)),
        **facts,
    )


_BOTH_WAYS = (None, "balanced")

RECORDS = (
    Metric(
        name="accuracy",
        label="accuracy",
        reads="labels",
        terms=_hits,
        measure=lambda cases: cases.by_sklearn("accuracy_score"),
        slopes=slopes_of_mean(lambda cases: cases.truth == cases.predicted),
        percent=True,
    ),
    Metric(
        name="balanced_accuracy",
        label="balanced accuracy",
        reads="labels",
        terms=_balanced_hits,
        measure=lambda cases: cases.rates["recall"][cases.rates["support"] > 0].mean(),
        slopes=partial(_rate_slopes, 1, "macro"),
        percent=True,
        chance=lambda classes: 1 / classes,
        class_weights=("balanced",),
    ),
    _of_confusion(
        lambda c: _f1(c.of_positive()),
        name="f1",
        label="F1",
        measure=lambda cases: cases.of_positive("f1"),
        slopes=partial(_rate_slopes, 0.5, "binary"),
        best_constant="positive",
        chance=lambda _: 0,
        multiclass_form="f1_macro or f1_weighted",
        class_weights=_BOTH_WAYS,
    ),
    _of_confusion(
        lambda c: ratio(_f1(c).sum(0), np.count_nonzero(c.predicted + c.true, 0)),
        name="f1_macro",
        label="macro F1",
        measure=lambda cases: cases.rates["f1"].mean(),
        slopes=partial(_rate_slopes, 0.5, "macro"),
        chance=lambda classes: 1 / classes,
        class_weights=_BOTH_WAYS,
    ),
    _of_confusion(
        lambda c: ratio((_f1(c) * c.true).sum(0), c.true.sum()),
        name="f1_weighted",
        label="weighted F1",
        measure=lambda cases: np.average(cases.rates["f1"], weights=cases.rates["support"]),
        slopes=partial(_rate_slopes, 0.5, "weighted"),
    ),
    _of_confusion(
        lambda c: ratio(c.right[c.positive], c.predicted[c.positive]),
        name="precision",
        label="precision",
        measure=lambda cases: cases.of_positive("precision"),
        slopes=partial(_rate_slopes, 0, "binary"),
        percent=True,
        best_constant="positive",
        chance=lambda _: 0,
        multiclass_form="f1_macro",
    ),
    _of_confusion(
        lambda c: ratio(c.right[c.positive], c.true[c.positive]),
        name="recall",
        label="recall",
        measure=lambda cases: cases.of_positive("recall"),
        slopes=partial(_rate_slopes, 1, "binary"),
        percent=True,
        best_constant="positive",
        multiclass_form="balanced_accuracy",
        class_weights=_BOTH_WAYS,
    ),
    _of_confusion(
        _matthews,
        name="matthews_corrcoef",
        label="Matthews correlation",
        measure=lambda cases: (
            cases.by_sklearn("matthews_corrcoef") if cases.labels[1:].size else None
        ),
        slopes=_matthews_slopes,
        worst=-1,
        class_weights=_BOTH_WAYS,
    ),
    Metric(
        name="neg_cost",
        label="cost per row",
        reads="labels",
        terms=_costs,
        measure=lambda cases: None if cases.cost is None else -cases.mean(cases.cost),
        slopes=slopes_of_mean(lambda cases: -cases.cost),
        worst=-np.inf,
    ),
)
