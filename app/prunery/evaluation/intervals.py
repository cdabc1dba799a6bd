"""95% intervals for test scores, by the delta method.

Every score is a smooth function of the rows' weights. A row's influence is its weight times the
score's slope in that weight, and the score's variance is the sum of squared influences over
independent units: rows, or whole groups. This is what a bootstrap of those units approximates,
at the cost of one pass and with no randomness.
"""

import numpy as np
from scipy.special import stdtrit

from prunery.arrays import Floats
from prunery.metrics import Metric
from prunery.results.testing import Interval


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


def _error(influence: Floats) -> tuple[float, float]:
    """The standard error, and Student's multiplier for it."""
    units = len(influence)
    error = np.linalg.norm(influence) * np.sqrt(units / (units - 1))
    return float(error), float(stdtrit(units - 1, 0.975))


def _wilson(share: float, error: float, t: float, trials: int) -> Interval:
    """Wilson's interval, for as many trials as would give this standard error."""
    variance = max(share * (1 - share), 0.0)
    width = t**2 * (error**2 / variance if variance > 1e-12 else 1 / trials)
    centre, reach = share + width / 2, (variance * width + width**2 / 4) ** 0.5
    return max((centre - reach) / (1 + width), 0.0), min((centre + reach) / (1 + width), 1.0)


def _finite(low: float, high: float) -> Interval | None:
    return (low, high) if np.isfinite([low, high]).all() else None
