"""Sums over the leaves of every subtree in a schedule, with no row predicted twice.

A node is a leaf for one run of steps, so its term is added where the run starts and taken away
where it ends, and one cumulative sum gives every step.
"""

import numpy as np

from prunery.arrays import Floats, Ints
from prunery.engine.jit import kernel
from prunery.engine.pruning.path import Schedule
from prunery.engine.tree import LEAF

_EPSILON = float(np.finfo(float).eps)


def sum_over_leaves(schedule: Schedule, terms: Floats) -> Floats:
    """(series, nodes) terms as (series, steps) sums."""
    sums = np.zeros((len(terms), schedule.steps + 1))
    _sum_over_leaves(schedule, terms, sums)
    return sums[:, :-1]


@kernel
def _sum_over_leaves(schedule: Schedule, terms: Floats, sums: Floats) -> None:
    for series in range(len(terms)):
        term, total = terms[series], sums[series]
        for node in range(len(term)):
            if schedule.leaf_from[node] < schedule.leaf_until[node]:
                total[schedule.leaf_from[node]] += term[node]
                total[schedule.leaf_until[node]] -= term[node]
        for at in range(1, len(total)):
            total[at] += total[at - 1]


def sum_by_label(schedule: Schedule, labels: Ints, counts: Floats) -> Floats:
    """The weight rightly predicted, and predicted at all, as (2, classes, series, steps).

    `labels` is (series, nodes) and `counts` is the (nodes, classes) tally of the scored rows.
    """
    sums = np.zeros((2, counts.shape[1], len(labels), schedule.steps + 1))
    _mark_labels(schedule, labels, counts, sums)
    return sums.cumsum(axis=-1)[..., :-1]


@kernel
def _mark_labels(schedule: Schedule, labels: Ints, counts: Floats, sums: Floats) -> None:
    for node in range(len(counts)):
        start, stop, weight = schedule.leaf_from[node], schedule.leaf_until[node], 0.0
        if start < stop:
            for count in counts[node]:
                weight += count
            for series, label in enumerate(labels[:, node]):
                for kind, term in enumerate((counts[node, label], weight)):
                    sums[kind, label, series, start] += term
                    sums[kind, label, series, stop] -= term


def log_likelihoods(counts: Floats, probabilities: Floats) -> Floats:
    """By node, the log likelihood of its tally. Probabilities are clipped as in scikit-learn."""
    out = np.zeros(len(counts))
    _log_likelihoods(counts, probabilities, out)
    return out


@kernel
def _log_likelihoods(counts: Floats, probabilities: Floats, out: Floats) -> None:
    for node in range(len(counts)):
        for k in range(counts.shape[1]):
            if counts[node, k] > 0:
                clipped = min(max(probabilities[node, k], _EPSILON), 1 - _EPSILON)
                out[node] += counts[node, k] * np.log(clipped)


def absolute_errors(
    left: Ints, leaves: Ints, target: Floats, weight: Floats, values: Floats
) -> Floats:
    """By node, the weighted absolute error of its value on the rows that pass through it."""
    out = np.zeros(len(left))
    _absolute_errors(left, leaves, target, weight, values, np.full(len(left), LEAF, np.int32), out)
    return out


@kernel
def _absolute_errors(
    left: Ints,
    leaves: Ints,
    target: Floats,
    weight: Floats,
    values: Floats,
    parent: Ints,
    out: Floats,
) -> None:
    for node in range(len(left)):
        if left[node] != LEAF:
            parent[left[node]] = parent[left[node] + 1] = node
    for i, node in enumerate(leaves):
        while node != LEAF:
            out[node] += weight[i] * abs(target[i] - values[node, 0])
            node = parent[node]
