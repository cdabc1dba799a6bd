"""The node being split: its rows' statistics, and the gain of cutting some rows off from it.

Impurity and gain are totals: a node's weight times scikit-learn's figure. Regression, and any
node that holds just two classes, needs only one running sum: that of the rows' residuals.
"""

from typing import NamedTuple

import numpy as np

from prunery.arrays import Floats, Indexes, Ints, Longs
from prunery.engine.growth.logarithm import log2
from prunery.engine.jit import step

GINI, ENTROPY, SQUARED_ERROR, POISSON = range(4)
CRITERIA = {
    "gini": GINI,
    "entropy": ENTROPY,
    "log_loss": ENTROPY,
    "squared_error": SQUARED_ERROR,
    "poisson": POISSON,
}

TIE = 1e-11
"""Gains this close, relative to the node, are equal: only rounding tells them apart."""

NO_SLOT = 2**32 - 1

FREE = np.zeros(0, np.int64)
"""As `monotone`: no column is constrained."""


class Objective(NamedTuple):
    """What one tree learns from. Arrays cover every row of the columns."""

    target: Floats
    """The number to predict, or the class code."""
    weight: Floats
    criterion: int
    xlogx: Floats
    """x log2 x for each row count, when every weight is 1. Otherwise empty."""
    monotone: Longs = FREE
    """By column, 1 if the mean target may only rise with it, -1 if only fall, and else 0."""


class GrowthLimits(NamedTuple):
    max_depth: int
    min_split: int
    min_leaf: int
    min_leaf_weight: float
    max_features: int
    min_impurity: float = -1.0
    """A node with no more than this is a leaf."""


class Growth(NamedTuple):
    """What growth saw at each node. Impurity and gain are totals over the node's weight."""

    rows: Ints
    depth: Ints
    impurity: Floats
    gain: Floats


class Rows(NamedTuple):
    """Working arrays by position. A node's rows are adjacent, so that scans stay in cache."""

    id: Indexes
    weight: Floats
    slot: Indexes
    """In a node of three or more classes: which of them the row is in."""
    residual: Floats
    """In any other node: its weight times its target's distance from the mean."""
    unit_weights: bool


class Sums(NamedTuple):
    """Working arrays by slot. Slots number only the classes that the node holds."""

    total: Floats
    moved: Floats
    """The sums over the rows that are being cut off."""
    terms: Floats
    """Under entropy: the class's terms on both sides of the cut, added together."""
    slot_of_class: Indexes
    class_of_slot: Indexes


class Bounds(NamedTuple):
    """What monotone constraints allow the means of a node and of its children."""

    lower: float
    upper: float
    sense: int
    """1 if the node's mean rises with the target, -1 if it falls, and 0 with no constraints."""


class Node(NamedTuple):
    rows: int
    weight: float
    impurity: float
    mean: float
    slots: int
    scale: float
    """With one slot: turns a fall in squared error into the gain, or into a bound above it."""
    tie: float
    reach: float
    """With one slot: no row's residual is further than this from 0."""
    bounds: Bounds


@step
def xlogx(objective: Objective, x: float) -> float:
    if len(objective.xlogx):
        return float(objective.xlogx[np.uint32(np.int64(x + 0.5))])
    return max(x, 0.0) * log2(x)


@step
def summarise(objective: Objective, rows: Rows, sums: Sums, start: int, stop: int) -> Node:
    """Describe the node at positions `start:stop`, and fill in its working arrays."""
    at = slice(start, stop)
    own = Rows(rows.id[at], rows.weight[at], rows.slot[at], rows.residual[at], rows.unit_weights)
    # Targets count from the first row's, since sums of squares cancel far from zero.
    origin, weight, offset = objective.target[own.id[0]], 0.0, 0.0
    for i in range(len(own.id)):
        row_weight = 1.0 if rows.unit_weights else objective.weight[own.id[i]]
        change = objective.target[own.id[i]] - origin
        own.weight[i], own.residual[i] = row_weight, change
        weight += row_weight
        offset += row_weight * change
    if objective.criterion >= SQUARED_ERROR:
        return _of_numbers(objective, own, weight, origin, offset / weight)
    if len(sums.slot_of_class) == 2:
        return _of_two_classes(objective, own, weight, abs(offset))
    return _of_classes(objective, own, sums, weight, origin)


@step
def _of_numbers(
    objective: Objective, rows: Rows, weight: float, origin: float, offset: float
) -> Node:
    mean, impurity, reach = origin + offset, 0.0, 0.0
    if objective.criterion == POISSON:  # A vast first row of no weight can cancel the mean to 0.
        mean = max(mean, 1e-16 * origin)
    for i in range(len(rows.id)):
        y, residual = origin + rows.residual[i], rows.residual[i] - offset
        rows.residual[i] = rows.weight[i] * residual
        reach = max(reach, abs(rows.residual[i]))
        if objective.criterion == SQUARED_ERROR:
            impurity += rows.residual[i] * residual
        elif y > 0:
            impurity += rows.weight[i] * (y * np.log(y / mean) - residual)
        else:
            impurity += rows.weight[i] * mean
    scale = 1.0 if objective.criterion == SQUARED_ERROR else 1 / mean
    impurity = max(impurity, 0.0)
    return Node(len(rows.id), weight, impurity, mean, 1, scale, TIE * impurity, reach, _free())


@step
def _of_two_classes(objective: Objective, rows: Rows, weight: float, others: float) -> Node:
    """`others` is the weight of the class that the first row is not in."""
    share, reach = others / weight, 0.0
    for i in range(len(rows.id)):
        rows.residual[i] = rows.weight[i] * ((rows.residual[i] != 0) - share)
        reach = max(reach, abs(rows.residual[i]))
    terms = class_term(objective, others) + class_term(objective, weight - others)
    impurity = class_impurity(objective, weight, terms) if others else 0.0
    # The chi-squared statistic is never below the information gain in nats.
    scale = 2.0 if objective.criterion == GINI else 1 / (share * (1 - share) * np.log(2))
    return Node(len(rows.id), weight, impurity, share, 1, scale, TIE * weight, reach, _free())


@step
def _of_classes(objective: Objective, rows: Rows, sums: Sums, weight: float, origin: float) -> Node:
    slots, terms = 0, 0.0
    for i in range(len(rows.id)):
        label = np.uint32(rows.residual[i] + origin)
        if sums.slot_of_class[label] == NO_SLOT:
            sums.slot_of_class[label], sums.total[slots] = slots, 0.0
            sums.class_of_slot[slots] = label
            slots += 1
        rows.slot[i] = sums.slot_of_class[label]
        sums.total[rows.slot[i]] += rows.weight[i]
    for slot in range(slots):
        sums.slot_of_class[sums.class_of_slot[slot]] = NO_SLOT
        terms += class_term(objective, sums.total[slot])
    if slots <= 2:
        return _of_two_classes(objective, rows, weight, sums.total[1] if slots == 2 else 0.0)
    impurity = class_impurity(objective, weight, terms)
    return Node(len(rows.id), weight, impurity, 0.0, slots, 0.0, TIE * weight, 0.0, _free())


@step
def _free() -> Bounds:
    return Bounds(-np.inf, np.inf, 0)


@step
def class_term(objective: Objective, class_weight: float) -> float:
    return class_weight**2 if objective.criterion == GINI else xlogx(objective, class_weight)


@step
def class_impurity(objective: Objective, weight: float, terms: float) -> float:
    """The impurity of rows of total `weight` whose classes' terms add up to `terms`."""
    return (
        weight - terms / weight if objective.criterion == GINI else xlogx(objective, weight) - terms
    )


@step
def residual_gain(objective: Objective, node: Node, weight: float, residual: float) -> float:
    """In a one-slot node, the gain of cutting off rows with this total weight and residual."""
    gain = _free_gain(objective, node, weight, residual)
    if not node.bounds.sense:
        return gain
    rest = node.weight - weight
    lost = weight * held_back(objective, node, node.mean + residual / weight)
    lost += rest * held_back(objective, node, node.mean - residual / rest)
    if not lost:
        return gain
    gain -= lost - node.weight * held_back(objective, node, node.mean)
    # Beyond a bound, any stray row at a column's end would gain a little, and be cut off in turn.
    return gain if gain > node.impurity / node.rows else -np.inf


@step
def held_back(objective: Objective, node: Node, mean: float) -> float:
    """The impurity, per unit of weight, that is added by holding a mean within the bounds."""
    held = min(max(mean, node.bounds.lower), node.bounds.upper)
    if held == mean:
        return 0.0
    if objective.criterion == GINI or objective.criterion == SQUARED_ERROR:
        return node.scale * (mean - held) ** 2
    if objective.criterion == POISSON:
        return _log_ratio(mean, held) - mean + held
    return float((_log_ratio(mean, held) + _log_ratio(1 - mean, 1 - held)) / np.log(2))


@step
def _log_ratio(x: float, y: float) -> float:
    return float(x * np.log(x / max(y, 1e-300))) if x > 0 else 0.0


@step
def _free_gain(objective: Objective, node: Node, weight: float, residual: float) -> float:
    rest = node.weight - weight
    if objective.criterion == GINI or objective.criterion == SQUARED_ERROR:
        return node.scale * residual**2 * node.weight / (weight * rest)
    here, there = weight * node.mean + residual, rest * node.mean - residual
    if objective.criterion == ENTROPY:
        first = xlogx(objective, weight) - xlogx(objective, here) - xlogx(objective, weight - here)
        second = xlogx(objective, rest) - xlogx(objective, there) - xlogx(objective, rest - there)
        return node.impurity - first - second
    if min(here, there) <= TIE * (here + there):
        return -np.inf  # A Poisson leaf may not predict zero.
    first = here * np.log1p(residual / (weight * node.mean))
    return float(first + there * np.log1p(-residual / (rest * node.mean)))


@step
def moved_gain(objective: Objective, node: Node, sums: Sums, weight: float) -> float:
    """The gain of cutting off rows with this total weight and the sums `sums.moved`."""
    if node.slots == 1:
        return residual_gain(objective, node, weight, sums.moved[0])
    here = there = 0.0
    for slot in range(node.slots):
        here += class_term(objective, sums.moved[slot])
        there += class_term(objective, sums.total[slot] - sums.moved[slot])
    rest = node.weight - weight
    return (
        node.impurity
        - class_impurity(objective, weight, here)
        - class_impurity(objective, rest, there)
    )


@step
def fits(limits: GrowthLimits, node: Node, rows: int, weight: float) -> bool:
    """Whether cutting off this many rows, of this weight, leaves two lawful leaves."""
    least = max(limits.min_leaf_weight, 1e-14 * node.weight)
    enough_rows = min(rows, node.rows - rows) >= limits.min_leaf
    return enough_rows and min(weight, node.weight - weight) >= least
