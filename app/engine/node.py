"""The node being split: its rows' statistics, and the gain of cutting some rows off from it.

Impurity and gain are totals: a node's weight times scikit-learn's figure. Regression, and any
node that holds just two classes, needs only one running sum: that of the rows' residuals.
"""

from typing import NamedTuple

import numpy as np

from app.engine.jit import Floats, Ints, step

GINI, ENTROPY, SQUARED_ERROR, POISSON = range(4)

TIE = 1e-11
"""Gains this close, relative to the node, are equal: only rounding tells them apart."""


class Sample(NamedTuple):
    """What one tree learns from. Arrays cover every row of the columns."""

    target: Floats
    """The number to predict, or the class code."""
    weight: Floats
    criterion: int
    xlogx: Floats
    """x log2 x for each row count, when every weight is 1. Otherwise empty."""


class Limits(NamedTuple):
    max_depth: int
    min_split: int
    min_leaf: int
    min_leaf_weight: float
    max_features: int


class Rows(NamedTuple):
    """Working arrays by position. A node's rows are adjacent, so that scans stay in cache."""

    id: Ints
    weight: Floats
    slot: Ints
    amount: Floats
    """A row adds `amount` to sum number `slot`: its weight to its class's, or its residual to 0."""


class Sums(NamedTuple):
    """Working arrays by slot. Slots number only the classes that the node holds."""

    total: Floats
    moved: Floats
    """The sums over the rows that are being cut off."""
    slot_of_class: Ints


class Node(NamedTuple):
    rows: int
    weight: float
    impurity: float
    mean: float
    slots: int
    scale: float
    """With one slot: turns a fall in squared error into the gain, or into a bound above it."""
    tie: float


@step
def xlogx(sample: Sample, x: float) -> float:
    if len(sample.xlogx):
        return float(sample.xlogx[np.uint32(np.int64(x + 0.5))])
    return float(x * np.log2(x)) if x > 0 else 0.0


@step
def summarise(sample: Sample, rows: Rows, sums: Sums, start: int, stop: int) -> Node:
    """Describe the node at positions `start:stop`, and fill in its working arrays."""
    weight = 0.0
    for at in range(start, stop):
        rows.weight[at] = sample.weight[rows.id[at]]
        rows.amount[at] = sample.target[rows.id[at]]
        weight += rows.weight[at]
    if sample.criterion >= SQUARED_ERROR:
        return _summarise_numbers(sample, rows, sums, start, stop, weight)
    return _summarise_classes(sample, rows, sums, start, stop, weight)


@step
def _summarise_numbers(
    sample: Sample, rows: Rows, sums: Sums, start: int, stop: int, weight: float
) -> Node:
    origin, offset = rows.amount[start], 0.0
    for at in range(start, stop):
        offset += rows.weight[at] * (rows.amount[at] - origin)
    offset /= weight
    mean, impurity = origin + offset, 0.0
    for at in range(start, stop):
        y, residual = rows.amount[at], rows.amount[at] - origin - offset
        rows.slot[at], rows.amount[at] = 0, rows.weight[at] * residual
        if sample.criterion == SQUARED_ERROR:
            impurity += rows.amount[at] * residual
        elif y > 0:
            impurity += rows.weight[at] * (y * np.log(y / mean) - residual)
        else:
            impurity += rows.weight[at] * mean
    sums.total[0] = 0.0
    scale = 1.0 if sample.criterion == SQUARED_ERROR else 1 / mean
    return Node(stop - start, weight, max(impurity, 0.0), mean, 1, scale, TIE * abs(impurity))


@step
def _summarise_classes(
    sample: Sample, rows: Rows, sums: Sums, start: int, stop: int, weight: float
) -> Node:
    slots = 0
    for label in range(len(sums.slot_of_class)):
        sums.slot_of_class[label] = -1
    for at in range(start, stop):
        label = int(rows.amount[at])
        if sums.slot_of_class[label] < 0:
            sums.slot_of_class[label], sums.total[slots] = slots, 0.0
            slots += 1
        rows.slot[at], rows.amount[at] = sums.slot_of_class[label], rows.weight[at]
        sums.total[rows.slot[at]] += rows.weight[at]

    terms = 0.0
    for slot in range(slots):
        terms += class_term(sample, sums.total[slot])
    impurity = class_impurity(sample, weight, terms) if slots > 1 else 0.0
    if slots != 2:
        return Node(stop - start, weight, impurity, 0.0, slots, 0.0, TIE * weight)

    share = sums.total[1] / weight
    for at in range(start, stop):
        rows.slot[at], rows.amount[at] = 0, rows.weight[at] * (rows.slot[at] - share)
    sums.total[0] = 0.0
    # The chi-squared statistic is never below the information gain in nats.
    scale = 2.0 if sample.criterion == GINI else 1 / (share * (1 - share) * np.log(2))
    return Node(stop - start, weight, impurity, share, 1, scale, TIE * weight)


@step
def class_term(sample: Sample, class_weight: float) -> float:
    return class_weight**2 if sample.criterion == GINI else xlogx(sample, class_weight)


@step
def class_impurity(sample: Sample, weight: float, terms: float) -> float:
    """The impurity of rows of total `weight` whose classes' terms add up to `terms`."""
    return weight - terms / weight if sample.criterion == GINI else xlogx(sample, weight) - terms


@step
def residual_gain(sample: Sample, node: Node, weight: float, residual: float) -> float:
    """In a one-slot node, the gain of cutting off rows with this total weight and residual."""
    rest = node.weight - weight
    if sample.criterion == GINI or sample.criterion == SQUARED_ERROR:
        return node.scale * residual**2 * node.weight / (weight * rest)
    here, there = weight * node.mean + residual, rest * node.mean - residual
    if sample.criterion == ENTROPY:
        first = xlogx(sample, weight) - xlogx(sample, here) - xlogx(sample, weight - here)
        second = xlogx(sample, rest) - xlogx(sample, there) - xlogx(sample, rest - there)
        return node.impurity - first - second
    if min(here, there) <= TIE * (here + there):
        return -np.inf  # A Poisson leaf may not predict zero.
    first = here * np.log1p(residual / (weight * node.mean))
    return float(first + there * np.log1p(-residual / (rest * node.mean)))


@step
def moved_gain(sample: Sample, node: Node, sums: Sums, weight: float) -> float:
    """The gain of cutting off rows with this total weight and the sums `sums.moved`."""
    if node.slots == 1:
        return residual_gain(sample, node, weight, sums.moved[0])
    here = there = 0.0
    for slot in range(node.slots):
        here += class_term(sample, sums.moved[slot])
        there += class_term(sample, sums.total[slot] - sums.moved[slot])
    rest = node.weight - weight
    return (
        node.impurity - class_impurity(sample, weight, here) - class_impurity(sample, rest, there)
    )


@step
def fits(limits: Limits, node: Node, rows: int, weight: float) -> bool:
    """Whether cutting off this many rows, of this weight, leaves two lawful leaves."""
    least = max(limits.min_leaf_weight, 1e-14 * node.weight)
    enough_rows = min(rows, node.rows - rows) >= limits.min_leaf
    return enough_rows and min(weight, node.weight - weight) >= least
