"""What each node predicts: tallies of rows, shrunk values and labels."""

import numpy as np

from prunery.arrays import Floats, Ints, Longs
from prunery.engine.growth.monotone import between
from prunery.engine.jit import kernel, step
from prunery.engine.tree import LEAF, Tree

WEIGHT, MEAN, SQUARES = range(3)
"""Columns of a regression tally. SQUARES is the sum of squares about the node's own mean."""

_SAME_LOSS = 1e-12


def tally_classes(left: Ints, leaves: Ints, target: Floats, weight: Floats, classes: int) -> Floats:
    """By node, the weight of each class among rows that end in `leaves`."""
    _tally_classes(left, leaves, target, weight, totals := np.zeros((len(left), classes)))
    return totals


def tally_moments(left: Ints, leaves: Ints, target: Floats, weight: Floats) -> Floats:
    _tally_moments(left, leaves, target, weight, totals := np.zeros((len(left), 3)))
    return totals


@kernel
def _tally_classes(left: Ints, leaves: Ints, target: Floats, weight: Floats, out: Floats) -> None:
    for i, leaf in enumerate(leaves):
        out[leaf, int(target[i])] += weight[i]
    for node in range(len(left) - 1, -1, -1):
        if left[node] != LEAF:
            total, first, second = out[node], out[left[node]], out[left[node] + 1]
            for label in range(len(total)):
                total[label] = first[label] + second[label]


@kernel
def _tally_moments(left: Ints, leaves: Ints, target: Floats, weight: Floats, out: Floats) -> None:
    for i, leaf in enumerate(leaves):
        _pool(out[leaf], weight[i], target[i], 0.0)
    for node in range(len(left) - 1, -1, -1):
        if left[node] != LEAF:
            for child in range(left[node], left[node] + 2):
                _pool(out[node], out[child, WEIGHT], out[child, MEAN], out[child, SQUARES])


@step
def _pool(moments: Floats, weight: float, mean: float, squares: float) -> None:
    """Add a group to `moments` without raw sums of squares, which cancel far from zero."""
    if weight > 0:
        shift, share = mean - moments[MEAN], weight / (moments[WEIGHT] + weight)
        moments[SQUARES] += squares + shift * shift * share * moments[WEIGHT]
        moments[MEAN] += shift * share
        moments[WEIGHT] += weight


def shrink(left: Ints, raw: Floats, support: Floats, strength: float) -> Floats:
    """Hierarchical shrinkage (Agarwal et al., 2022) of (nodes, outputs) values.

    Each change from parent to child is divided by 1 + strength / the parent's support.
    """
    if strength == 0:
        return raw
    values = np.empty_like(raw)
    values[0] = raw[0]
    _shrink(left, raw, support, strength, values)
    return values


@kernel
def _shrink(left: Ints, raw: Floats, support: Floats, strength: float, values: Floats) -> None:
    for node in range(len(left)):
        if left[node] != LEAF:
            kept = support[node] / (support[node] + strength)
            for child in range(left[node], left[node] + 2):
                for k in range(raw.shape[1]):
                    values[child, k] = values[node, k] + kept * (raw[child, k] - raw[node, k])


def constrain(
    tree: Tree, monotone: Longs, values: Floats, weight: Floats, keep_totals: bool
) -> Floats:
    """One value by node, moved so that every top of the tree is `monotone` in each column.

    Children that a constrained split puts in the wrong order take their parent's value. A point
    between them then bounds all that is below. A child that would pass a bound is held at it, and
    with `keep_totals` its sibling gives way in proportion, so that they average to their parent.
    """
    direction = np.where(np.isfinite(tree.threshold), monotone[tree.feature], 0)
    held, bounds = values.copy(), np.tile([-np.inf, np.inf], (len(values), 1))
    _constrain(tree.left, direction, values.copy(), weight, keep_totals, held, bounds)
    return held


@kernel
def _constrain(
    left: Ints,
    direction: Longs,
    values: Floats,
    weight: Floats,
    keep_totals: bool,
    held: Floats,
    bounds: Floats,
) -> None:
    for node in range(len(left)):
        first, lower, upper = left[node], bounds[node, 0], bounds[node, 1]
        if first == LEAF:
            continue
        changes = values[first] - values[node], values[first + 1] - values[node]
        in_order = direction[node] * (values[first + 1] - values[first]) >= 0
        kept = _share_within(changes, lower - held[node], upper - held[node]) if in_order else 0.0
        for side in range(2):
            child = first + side
            if keep_totals or not in_order:
                held[child] = held[node] + kept * changes[side]
            held[child] = min(max(held[child], lower), upper)
            bounds[child, 0], bounds[child, 1] = lower, upper
        if direction[node]:
            middle = between(held[first], held[first + 1], weight[first], weight[first + 1])
            bounds[first, int(direction[node] > 0)] = middle
            bounds[first + 1, int(direction[node] < 0)] = middle


@step
def _share_within(changes: tuple[float, float], least: float, most: float) -> float:
    """The largest share of both changes, up to all, that is between the `least` and the `most`."""
    fall, rise = min(changes), max(changes)
    return min(least / fall if fall < least else 1.0, most / rise if rise > most else 1.0)


def decide(shares: Floats, class_weights: Floats, costs: Floats | None) -> tuple[Ints, Floats]:
    """For each row of class `shares`, the label with the least loss, and that loss.

    The loss is the expected cost, or else the class-weighted share of the other classes. Ties go
    to the first class.
    """
    labels, losses = np.empty(len(shares), np.int32), np.empty(len(shares))
    if costs is None:
        _heaviest_class(shares, class_weights, labels, losses)
    else:
        _cheapest_class(shares, costs, np.empty(len(costs)), labels, losses)
    return labels, losses


@kernel
def _heaviest_class(shares: Floats, class_weights: Floats, labels: Ints, losses: Floats) -> None:
    for node in range(len(shares)):
        label, most, total = 0, 0.0, 0.0
        for k in range(shares.shape[1]):
            weight = shares[node, k] * class_weights[k]
            total += weight
            label = k if weight > most * (1 + _SAME_LOSS) else label
            most = max(most, weight)
        labels[node], losses[node] = label, total - most


@kernel
def _cheapest_class(
    shares: Floats, costs: Floats, expected: Floats, labels: Ints, losses: Floats
) -> None:
    for node in range(len(shares)):
        for k in range(len(costs)):
            expected[k] = 0.0
        for truth in range(len(costs)):
            for k in range(len(costs)):
                expected[k] += shares[node, truth] * costs[truth, k]
        label = 0
        for k in range(len(costs)):
            label = k if expected[k] < expected[label] * (1 - _SAME_LOSS) else label
        labels[node], losses[node] = label, expected[label]
