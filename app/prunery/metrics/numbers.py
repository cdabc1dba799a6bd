"""Scorings of predicted numbers."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from prunery.arrays import Floats
from prunery.metrics.record import Metric, Terms, mean_over_leaves, slopes_of_mean

if TYPE_CHECKING:
    from prunery.engine.pruning.path import Schedule
    from prunery.metrics.cases import NumberCases
    from prunery.metrics.routed import RoutedRows


def _explained(terms: Terms, rows: RoutedRows, schedule: Schedule) -> Floats:
    errors = rows.sum_over_leaves(schedule, terms)
    return 1 + errors / rows.total_squares if rows.total_squares else (errors == 0).astype(float)


def _r2_slopes(cases: NumberCases, score: float) -> Floats:
    spread: Floats = np.square(cases.truth - cases.mean(cases.truth))
    return ((1 - score) * spread - cases.errors**2) / float(spread @ cases.weight)


def _root_slopes(cases: NumberCases, score: float) -> Floats:
    return np.asarray((cases.errors**2 - score * score) / (2 * (score or 1) * cases.weight.sum()))


_of_numbers = partial(Metric, reads="numbers", worst=-np.inf)
_of_squares = partial(_of_numbers, terms=lambda p, rows: -rows.squared_errors(p.values))

RECORDS = (
    _of_squares(
        name="r2",
        label="R²",
        curves=_explained,
        measure=lambda cases: cases.by_sklearn("r2_score") if np.ptp(cases.truth) else None,
        slopes=_r2_slopes,
    ),
    _of_squares(
        name="neg_mean_squared_error",
        label="mean squared error",
        measure=lambda cases: -cases.by_sklearn("mean_squared_error"),
        slopes=slopes_of_mean(lambda cases: -(cases.errors**2)),
    ),
    _of_squares(
        name="neg_root_mean_squared_error",
        label="RMSE",
        curves=lambda *scored: -np.sqrt(np.abs(mean_over_leaves(*scored))),
        measure=lambda cases: -np.sqrt(cases.by_sklearn("mean_squared_error")),
        slopes=_root_slopes,
        in_target_units=True,
    ),
    _of_numbers(
        name="neg_mean_absolute_error",
        label="mean absolute error",
        terms=lambda predicted, rows: -rows.absolute_errors(predicted.values),
        measure=lambda cases: -cases.by_sklearn("mean_absolute_error"),
        slopes=slopes_of_mean(lambda cases: -np.abs(cases.errors)),
        in_target_units=True,
        best_constant="median",
    ),
)
