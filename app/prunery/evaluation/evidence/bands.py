"""Predictions against outcomes, for rows grouped by prediction or by leaf."""

from typing import Any

import numpy as np

from prunery.arrays import Floats, Ints, Longs
from prunery.evaluation.intervals import group_means
from prunery.evaluation.scored import Scored
from prunery.metrics.record import sum_by
from prunery.results.evidence import Band, GainsBand, LeafOutcomes

_BANDS = 10
_MOST_LEAVES = 200


def calibration(scored: Scored) -> list[Band]:
    """The bins are those of scikit-learn's `calibration_curve`, which takes no weights."""
    if not scored.labels:
        return _bands(scored, _tenths(scored))[0]
    return _bands(scored, np.linspace(0, 1, _BANDS + 1)[1:-1].searchsorted(scored.expected))[0]


def gains(scored: Scored) -> list[GainsBand]:
    ranks_rows = scored.positive is not None or not scored.labels
    if not ranks_rows or scored.outcome.min() < 0 or not scored.outcome.any():
        return []
    bands, shares = _bands(scored, -_tenths(scored))
    gained = shares * np.array([band.observed for band in bands])
    gained /= gained.sum()
    return [
        GainsBand(
            **dict(band),
            lift=lift,
            cumulative_share=share,
            cumulative_gain=gain,
            cumulative_lift=gain / share,
        )
        for band, lift, share, gain in zip(
            bands, gained / shares, shares.cumsum(), gained.cumsum(), strict=True
        )
    ]


def by_leaf(scored: Scored) -> list[LeafOutcomes]:
    leaves, group, sizes = np.unique(scored.leaf, return_inverse=True, return_counts=True)
    largest = np.argsort(-sizes, kind="stable")[:_MOST_LEAVES]
    outcomes, served = _outcomes(scored, group), scored.expected[leaves]
    return [
        LeafOutcomes(**outcomes[i] | {"predicted": served[i]}, leaf=leaves[i])
        for i in largest[np.argsort(-served[largest], kind="stable")]
    ]


def equal_bands(values: Floats, weight: Floats, count: int) -> Longs:
    """Each value's band, of `count` that weigh about the same. Equal values stay together."""
    rank = np.unique_inverse(values).inverse_indices
    sizes = sum_by(rank, weight)
    middle = (sizes.cumsum() - sizes / 2) * count / sizes.sum()
    return np.asarray(np.minimum(middle.astype(np.int64), count - 1)[rank])


def _tenths(scored: Scored) -> Longs:
    """By node."""
    weight = sum_by(scored.leaf, scored.weight, len(scored.expected))
    return equal_bands(scored.expected, weight, _BANDS)


def _bands(scored: Scored, band_of_node: Longs) -> tuple[list[Band], Floats]:
    """The bands that have rows, by number, and each one's share of the weight."""
    reached = np.flatnonzero(np.bincount(scored.leaf))
    group = np.unique(band_of_node[reached]).searchsorted(band_of_node)
    bands = []
    for i, outcomes in enumerate(_outcomes(scored, group[scored.leaf])):
        given = scored.expected[reached[group[reached] == i]]
        bands.append(Band(**outcomes, lowest=given.min(), highest=given.max()))
    return bands, sum_by(group[scored.leaf], scored.weight) / scored.weight.sum()


def _outcomes(scored: Scored, group: Longs | Ints) -> list[dict[str, Any]]:
    """The fields of `Outcomes` for each group."""
    weight = scored.weight
    observed = group_means(group, scored.outcome, weight, scored.units, bool(scored.labels))
    predicted = sum_by(group, weight * scored.expected[scored.leaf]) / sum_by(group, weight)
    return [
        {"rows": rows, "predicted": expected, "observed": mean, "interval": interval}
        for rows, expected, mean, interval in zip(
            np.bincount(group), predicted, *observed, strict=True
        )
    ]
