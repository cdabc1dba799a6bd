"""ROC AUC and average precision of every subtree in a schedule.

Nodes are ranked once by probability. Going down the schedule, nodes join and leave the set of
leaves, and the weight of positive and negative rows at each rank is kept up to date.
"""

from typing import NamedTuple

import numpy as np

from prunery.arrays import Floats, Ints, Longs
from prunery.engine.jit import kernel, step
from prunery.engine.pruning.path import Schedule


class Changes(NamedTuple):
    """Nodes that join (+1) and leave (-1) the leaves, in order of step."""

    step: Ints
    node: Longs
    sign: Floats
    steps: int


def rank_nodes(probability: Floats) -> Ints:
    """Dense ranks, from 0 for the highest probability."""
    order = np.argsort(probability)[::-1]
    ranked, ranks = probability[order], np.zeros(len(order), np.int32)
    ranks[order[1:]] = np.cumsum(ranked[1:] != ranked[:-1])
    return ranks


def changes_of(schedule: Schedule, weight: Floats) -> Changes:
    """The changes that matter: those of nodes with some `weight` of scored rows."""
    nodes = np.flatnonzero((schedule.leaf_from < schedule.leaf_until) & (weight > 0))
    steps = np.concatenate([schedule.leaf_until[nodes], schedule.leaf_from[nodes]])
    order = np.argsort(steps, kind="stable")
    signs = np.where(order < len(nodes), -1.0, 1.0)
    return Changes(steps[order], nodes[order % len(nodes)], signs, schedule.steps)


def ordered_pairs(changes: Changes, ranks: Ints, positive: Floats, negative: Floats) -> Floats:
    """By step, the weight of (positive, negative) pairs ranked rightly. Ties count half."""
    out = np.zeros(changes.steps + 1)
    _ordered_pairs(changes, ranks, positive, negative, np.zeros((2, ranks.max() + 2, 2)), out)
    return out.cumsum()[:-1]


@kernel
def _ordered_pairs(
    changes: Changes, ranks: Ints, positive: Floats, negative: Floats, sums: Floats, out: Floats
) -> None:
    """`sums[0]` holds (positive, negative) weight by rank, and `sums[1]` is its Fenwick tree."""
    negatives = 0.0
    for i, node in enumerate(changes.node):
        rank, sign = ranks[node], changes.sign[i]
        good, bad = sign * positive[node], sign * negative[node]
        good_above, bad_above = _sum_above(sums[1], rank)
        out[changes.step[i]] += (
            good * (negatives - bad_above - sums[0, rank, 1] / 2)
            + bad * (good_above + sums[0, rank, 0] / 2)
            + good * bad / 2
        )
        negatives += bad
        sums[0, rank, 0] += good
        sums[0, rank, 1] += bad
        at = rank + 1
        while at < sums.shape[1]:
            sums[1, at, 0] += good
            sums[1, at, 1] += bad
            at += at & -at


@step
def _sum_above(fenwick: Floats, rank: int) -> tuple[float, float]:
    good = bad = 0.0
    while rank > 0:
        good += fenwick[rank, 0]
        bad += fenwick[rank, 1]
        rank &= rank - 1
    return good, bad


def summed_precision(changes: Changes, ranks: Ints, positive: Floats, negative: Floats) -> Floats:
    """By step, the precision at each positive row's rank, summed over their weight."""
    # Only ranks that ever hold a positive row have a term, so others join the next such rank.
    scored = np.unique(ranks[changes.node[positive[changes.node] > 0]])
    out = np.zeros(changes.steps)
    by_rank = np.zeros((2, len(scored) + 1))
    _summed_precision(changes, scored.searchsorted(ranks), positive, negative, by_rank, out)
    return out


@kernel
def _summed_precision(
    changes: Changes, ranks: Longs, positive: Floats, negative: Floats, by_rank: Floats, out: Floats
) -> None:
    good, bad, i = by_rank[0], by_rank[1], 0
    for at in range(changes.steps):
        while i < len(changes.node) and changes.step[i] == at:
            node = changes.node[i]
            good[ranks[node]] += changes.sign[i] * positive[node]
            bad[ranks[node]] += changes.sign[i] * negative[node]
            i += 1
        hits = misses = total = 0.0
        for rank in range(len(good)):
            hits += good[rank]
            misses += bad[rank]
            total += good[rank] * hits / (abs(hits) + abs(misses) + 1e-300)
        out[at] = total
