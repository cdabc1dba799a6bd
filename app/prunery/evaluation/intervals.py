"""95% intervals for held-out scores, by the delta method.

Every score is a smooth function of the rows' weights. A row's influence is its weight times the
score's slope in that weight, and the score's variance is the sum of squared influences over
independent units: rows, or whole groups. This is what a bootstrap of those units approximates,
at the cost of one pass and with no randomness.
"""

import math
from typing import Any

import numpy as np
from scipy.special import stdtrit

from prunery.arrays import Flags, Floats, Ints, Longs
from prunery.metrics import Metric
from prunery.metrics.record import sum_by
from prunery.results.evidence import Interval


def score_interval(metric: Metric, score: float, influence: Floats, trials: int) -> Interval | None:
    """An interval that stays within the score's range, from the influence of each unit.

    A share of exactly 0 or 1 shows no variance, and is taken to come from `trials` trials.
    """
    if len(influence) < 2:
        return None
    error, t = _error(influence)
    best, span = metric.perfect, metric.perfect - metric.worst
    if np.isinf(span):  # A loss is positive and skewed, so its interval is symmetric in logarithms.
        factor = float(np.exp(t * error / (best - score))) if score < best else 1.0
        low, high = best - (best - score) * factor, best - (best - score) / factor
    else:
        shares = _wilson((score - metric.worst) / span, error / span, t, trials)
        low, high = (share * span + metric.worst for share in shares)
    return _finite(min(low, score), max(high, score))


def difference_interval(difference: float, influence: Floats) -> Interval | None:
    """For two scores on the same units, from the differences of their influences."""
    if len(influence) < 2:
        return None
    error, t = _error(influence)
    return _finite(difference - t * error, difference + t * error)


@np.errstate(all="ignore")  # A group of one unit has no interval.
def group_means(
    group: Longs | Ints, values: Floats | Flags, weight: Floats, units: Longs, shares: bool
) -> tuple[Floats, list[Interval | None]]:
    """Each group's weighted mean, and its interval. `shares` are of values from 0 to 1."""
    totals = sum_by(group, weight)
    means = sum_by(group, weight * values) / totals
    influence = weight * (values - means[group]) / totals[group]
    if np.bincount(units).max() > 1:
        pairs, pair = np.unique(units * len(totals) + group, return_inverse=True)
        group, influence = pairs % len(totals), sum_by(pair, influence)
    counts = np.bincount(group)
    error = np.sqrt(sum_by(group, influence**2) * counts / (counts - 1))
    t = stdtrit(counts - 1, 0.975)
    ends = _wilson(means, error, t, counts) if shares else (means - t * error, means + t * error)
    ends = np.minimum(ends[0], means), np.maximum(ends[1], means)
    return means, [_finite(low, high) for low, high in np.transpose(ends).tolist()]


def _error(influence: Floats) -> tuple[float, float]:
    """The standard error, and Student's multiplier for it."""
    units = len(influence)
    error = np.linalg.norm(influence) * np.sqrt(units / (units - 1))
    return float(error), float(stdtrit(units - 1, 0.975))


@np.errstate(all="ignore")
def _wilson(share: Any, error: Any, t: Any, trials: Any) -> tuple[Any, Any]:
    """Wilson's interval, for as many trials as would give this standard error."""
    variance = np.maximum(share * (1 - share), 0.0)
    width = t**2 * np.where(variance > 1e-12, error**2 / variance, 1 / trials)
    centre, reach = share + width / 2, (variance * width + width**2 / 4) ** 0.5
    low, high = np.clip([(centre - reach) / (1 + width), (centre + reach) / (1 + width)], 0, 1)
    return low, high


def _finite(low: float, high: float) -> Interval | None:
    return (float(low), float(high)) if math.isfinite(low) and math.isfinite(high) else None
