"""How well the probabilities of two classes rank the rows: two curves, KS and Gini."""

from typing import Any

import numpy as np
from sklearn.metrics import precision_recall_curve, roc_curve

from prunery.arrays import Floats
from prunery.evaluation.evidence.figures import Figures
from prunery.evaluation.intervals import difference_interval
from prunery.evaluation.scored import Scored
from prunery.metrics.record import sum_by
from prunery.results.evidence import PrecisionRecallCurve, RocCurve

_MOST_POINTS = 200


def add_ranking(
    figures: Figures, scored: Scored
) -> tuple[RocCurve, PrecisionRecallCurve] | tuple[None, None]:
    """Add KS and Gini to the figures, and give the curves. They need rows of both classes."""
    area = next((name for name in ("roc_auc", "roc_auc_ovr") if name in figures.metrics), None)
    if scored.positive is None or area is None:
        return None, None
    # scikit-learn sees each node as a positive case and a negative one, with weights.
    nodes = len(scored.expected)
    weight = sum_by(scored.leaf + nodes * (scored.outcome == 0), scored.weight, 2 * nodes)
    cases = np.repeat([1, 0], nodes)[weight > 0], np.tile(scored.expected, 2)[weight > 0]
    options = {"sample_weight": weight[weight > 0], "drop_intermediate": False}
    false_rate, true_rate, thresholds = roc_curve(*cases, **options)
    precision, recall, _ = precision_recall_curve(*cases, **options)

    ends = figures.intervals.get(area)
    figures.add("gini", 2 * figures.metrics[area] - 1, ends and (2 * ends[0] - 1, 2 * ends[1] - 1))
    widest = np.argmax(np.abs(true_rate - false_rate))
    ks = float(abs(true_rate[widest] - false_rate[widest]))
    above = scored.expected[scored.leaf] >= thresholds[widest]
    gaps = scored.weight * np.where(
        scored.outcome,
        (above - true_rate[widest]) / weight[:nodes].sum(),
        (false_rate[widest] - above) / weight[nodes:].sum(),
    )
    ends = difference_interval(ks, sum_by(scored.units, gaps))
    figures.add("ks", ks, ends and (max(ends[0], 0.0), min(ends[1], 1.0)))

    kept = _spread_along(false_rate + true_rate)
    shown = [None, *thresholds[kept][1:].tolist()]
    return (
        RocCurve(
            thresholds=shown,
            false_positive_rate=false_rate[kept].tolist(),
            true_positive_rate=true_rate[kept].tolist(),
        ),
        PrecisionRecallCurve(
            thresholds=shown,
            precision=precision[::-1][kept].tolist(),
            recall=recall[::-1][kept].tolist(),
        ),
    )


def _spread_along(distance: Floats) -> Any:
    """The points to keep of a curve, given how far along it each is."""
    if len(distance) <= _MOST_POINTS:
        return slice(None)
    return np.unique(distance.searchsorted(np.linspace(0, distance[-1], _MOST_POINTS)))
