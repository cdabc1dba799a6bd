"""95% intervals for test scores, by the delta method.

Every score is a smooth function of the rows' weights. A row's influence is its weight times the
score's slope in that weight, and the score's variance is the sum of squared influences over
independent units: rows, or whole groups. This is what a bootstrap of those units approximates,
at the cost of one pass and with no randomness.
"""

import numpy as np
from scipy.special import stdtrit

from prunery.arrays import Floats
from prunery.evaluation.cases import Classified, Estimated, sum_by
from prunery.results.testing import Interval
from prunery.spec import Scoring

_EPSILON = float(np.finfo(np.float64).eps)


def score_interval(
    scoring: Scoring, score: float, influence: Floats, trials: int
) -> Interval | None:
    """An interval that stays within the score's range, from the influence of each unit.

    A share of exactly 0 or 1 shows no variance, and is taken to come from `trials` trials.
    """
    if len(influence) < 2:
        return None
    error, t = _error(influence)
    if scoring == "matthews_corrcoef":
        low, high = _wilson((1 + score) / 2, error / 2, t, trials)
        low, high = 2 * low - 1, 2 * high - 1
    elif scoring == "r2" or scoring.startswith("neg_"):
        # A loss is positive and skewed, so its interval is symmetric in logarithms.
        best = 1.0 if scoring == "r2" else 0.0
        factor = float(np.exp(t * error / (best - score))) if score < best else 1.0
        low, high = best - (best - score) * factor, best - (best - score) / factor
    else:
        low, high = _wilson(score, error, t, trials)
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


def slopes(cases: Classified | Estimated, scoring: Scoring, score: float) -> Floats:
    """The derivative of the score in each case's weight."""
    if isinstance(cases, Estimated):
        return _regression(cases, scoring, score)
    match scoring:
        case "accuracy":
            values = (cases.truth == cases.predicted).astype(np.float64)
        case "neg_cost":
            assert cases.cost is not None
            values = -cases.cost
        case "neg_log_loss":
            values = np.log(cases.likelihoods().clip(_EPSILON, 1 - _EPSILON))
        case "neg_brier_score" if cases.positive is None:
            squares = np.square(cases.probabilities).sum(axis=1)
            values = 2 * cases.likelihoods() - squares[cases.leaf] - 1
        case "neg_brier_score":
            chances = cases.probabilities[cases.leaf, cases.positive]
            values = -np.square(chances - (cases.truth == cases.positive))
        case "roc_auc" | "roc_auc_ovr" | "average_precision":
            return _ranking(cases, scoring)
        case "matthews_corrcoef":
            return _correlation(cases, score)
        case _:
            return _class_rates(cases, scoring, score)
    return np.asarray((values - score) / cases.weight.sum())


def _regression(cases: Estimated, scoring: Scoring, score: float) -> Floats:
    truth, predicted, weight = cases
    total = float(weight.sum())
    if scoring == "neg_mean_absolute_error":
        return (-np.abs(truth - predicted) - score) / total
    squares = np.square(truth - predicted)
    if scoring == "r2":
        spread: Floats = np.square(truth - np.average(truth, weights=weight))
        return ((1 - score) * spread - squares) / float(spread @ weight)
    if scoring == "neg_mean_squared_error" or score == 0:
        return (-squares - score) / total
    return (squares - score * score) / (2 * score * total)


def _totals(cases: Classified) -> tuple[Floats, Floats, Floats]:
    """By label: the weight that has it, that is given it, and that has it and is given it."""
    truth, predicted, weight = cases[:3]
    size = max(truth.max(), predicted.max()) + 1
    both = sum_by(truth, weight * (truth == predicted), size)
    return sum_by(truth, weight, size), sum_by(predicted, weight, size), both


def _class_rates(cases: Classified, scoring: Scoring, score: float) -> Floats:
    """Means over classes of hits / (a × true + b × given): recall, precision and F1."""
    truth, predicted = cases.truth, cases.predicted
    true, given, hits = _totals(cases)
    a = {"recall": 1, "balanced_accuracy": 1, "precision": 0}.get(scoring, 0.5)
    base = a * true + (1 - a) * given
    if scoring == "f1_weighted":
        share = true / true.sum()
    elif scoring in ("balanced_accuracy", "f1_macro"):
        share = (base > 0) / np.count_nonzero(base)
    else:
        share = np.arange(len(base)) == cases.positive
    base[base == 0] = np.inf
    rate, scale = hits / base, share / base
    slope: Floats = scale[truth] * ((truth == predicted) - a * rate[truth])
    slope -= (1 - a) * (scale * rate)[predicted]
    if scoring == "f1_weighted":
        slope += (rate[truth] - score) / true.sum()
    return slope


def _correlation(cases: Classified, score: float) -> Floats:
    truth, predicted = cases.truth, cases.predicted
    total = cases.weight.sum()
    true, given, hits = (part / total for part in _totals(cases))
    true_spread, given_spread = 1 - true @ true, 1 - given @ given
    if min(true_spread, given_spread) < 1e-12:
        return np.zeros(len(truth))
    covariance = (truth == predicted) + hits.sum() - given[truth] - true[predicted]
    spread = (1 - true[truth]) / true_spread + (1 - given[predicted]) / given_spread
    slope: Floats = (covariance / np.sqrt(true_spread * given_spread) - score * spread) / total
    return slope


def _ranking(cases: Classified, scoring: Scoring) -> Floats:
    """The mean over classes of an area that ranks leaves by that class's probability."""
    leaves, classes = cases.probabilities.shape
    as_rest, as_own = np.zeros(leaves), np.zeros((classes + 1, leaves))
    area = _precision_area if scoring == "average_precision" else _roc_area
    counted = 0
    for label, own, rest in cases.against_rest():
        if own.any() and rest.any():
            _, rank = np.unique(-cases.probabilities[:, label], return_inverse=True)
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
