"""Tweedie deviances, for counts, rates and amounts. A power of 1 is Poisson's, and 2 is Gamma's."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from prunery.arrays import Floats
from prunery.metrics.record import Metric, Prediction, Terms, mean_over_leaves, slopes_of_mean

if TYPE_CHECKING:
    from prunery.engine.pruning.path import Schedule
    from prunery.metrics.cases import NumberCases
    from prunery.metrics.routed import RoutedRows

_LEAST_SHARE = 1e-15
"""In the search a prediction counts as at least this share of the mean, since 0 has no deviance."""


def _deviance(power: float, y: Floats, mean: Any) -> Floats:
    """Written in the ratio of the two, which stays near 1 at any scale."""
    ratio = y / mean
    if power in (1, 2):
        log = np.log(np.where(ratio > 0, ratio, 1))
        half = ratio * log - ratio + 1 if power == 1 else ratio - log - 1
    else:
        half = (ratio ** (2 - power) / (2 - power) - ratio) / (1 - power) + 1 / (2 - power)
    return np.asarray(2 * half * mean ** (2 - power))


def _record(name: str, label: str, power: float) -> Metric:
    # What a node's value changes of its rows' deviance about a constant depends only on their mean.
    def terms(predicted: Prediction, rows: RoutedRows) -> Floats:
        means, constant = rows.means, rows.means[0] or 1.0
        values = np.maximum(predicted.values[:, 0], _LEAST_SHARE * constant)
        change = _deviance(power, means, constant) - _deviance(power, means, values)
        return rows.node_weight * change

    def curves(terms: Terms, rows: RoutedRows, schedule: Schedule) -> Floats:
        of_constant = _deviance(power, rows.target, rows.means[0] or 1.0) @ rows.weight
        return mean_over_leaves(terms, rows, schedule) - float(of_constant) / rows.total

    def measure(cases: NumberCases) -> float | None:
        if cases.predicted.min() <= 0 or not metric.allows(cases.truth.min()):
            return None
        return -float(cases.by_sklearn("mean_tweedie_deviance", power=power))

    metric = Metric(
        name=name,
        label=label,
        reads="numbers",
        terms=terms,
        curves=curves,
        measure=measure,
        slopes=slopes_of_mean(lambda cases: -_deviance(power, cases.truth, cases.predicted)),
        worst=-np.inf,
        power=power,
    )
    return metric


RECORDS = (
    _record("neg_mean_poisson_deviance", "Poisson deviance", 1),
    _record("neg_mean_tweedie_deviance", "Tweedie deviance", 1.5),
    _record("neg_mean_gamma_deviance", "Gamma deviance", 2),
)
