"""Sequences of nested subtrees: the weakest-link pruning path, and cutting by depth."""

from typing import NamedTuple

import numpy as np

from prunery.arrays import Flags, Floats, Ints, Longs
from prunery.engine.jit import kernel
from prunery.engine.pruning.heap import EMPTY, Heaps, heap_arrays, merge, without_top

SAME_ALPHA = 1 + 1e-9
"""Alphas within this factor differ only by rounding."""


class Schedule(NamedTuple):
    """Nested subtrees, largest first. A node is a leaf while `leaf_from <= step < leaf_until`."""

    leaf_from: Ints
    leaf_until: Ints
    steps: int

    def leaves(self) -> Longs:
        """The number of leaves at each step."""
        ending = np.bincount(self.leaf_from, minlength=self.steps)
        return 1 + len(self.leaf_from) - np.cumsum(ending)

    def depths(self, node_depth: Ints) -> Ints:
        """The depth at each step."""
        deepest = np.zeros(self.steps + 1, np.int32)
        np.maximum.at(deepest, self.leaf_until, node_depth)
        return np.maximum.accumulate(deepest[:0:-1])[::-1]


class Path(NamedTuple):
    """A pruning path. Step 0 is the unpruned tree, and step 1 drops branches that gain nothing."""

    schedule: Schedule
    breakpoints: Floats
    """Step s is optimal from `breakpoints[s - 1]`. The first is 0."""


def steps_at(breakpoints: Floats, alphas: Floats) -> Longs:
    """The step for each alpha. As in scikit-learn, an alpha of 0 prunes nothing."""
    return breakpoints.searchsorted(alphas * SAME_ALPHA)


def alpha_intervals(breakpoints: Floats) -> Floats:
    """(2, steps from 1): the alpha from which, and until which, each step is optimal."""
    return np.array([breakpoints, np.append(breakpoints[1:], np.inf)])


def typical_alphas(intervals: Floats) -> Floats:
    """Each interval's geometric mean: just above 0 for the first, and infinite for the last."""
    lower, upper = np.sqrt(np.maximum(intervals, np.finfo(float).tiny))
    return np.asarray(lower * upper)


def pruning_path(left: Ints, splits: Flags, gain: Floats) -> Path:
    """The path of the tree in which `splits` split, each lowering the risk by its `gain`."""
    n_nodes = len(left)
    heaps = heap_arrays(n_nodes)
    top, size = np.empty((2, n_nodes), np.int32)
    _find_weakest_links(left, splits, gain, heaps, top, np.empty(n_nodes), size)

    nodes = splits.nonzero()[0]
    breakpoints, leaf_from = np.zeros(len(nodes) + 1), np.zeros(n_nodes, np.int32)
    count = _number_steps(nodes[heaps.key[nodes].argsort()], heaps.key, breakpoints, leaf_from)
    return Path(_schedule(left, leaf_from, count + 1), breakpoints[:count].copy())


def depth_schedule(left: Ints, depth: Ints, limits: Longs) -> Schedule:
    """One step for each of the descending depth `limits`."""
    leaf_from = np.where(left >= 0, np.searchsorted(-limits, -depth), 0).astype(np.int32)
    return _schedule(left, leaf_from, len(limits))


def _schedule(left: Ints, leaf_from: Ints, steps: int) -> Schedule:
    leaf_until = np.full(len(left), steps, np.int32)
    _end_with_parent(left, leaf_from, leaf_until)
    return Schedule(leaf_from, leaf_until, steps)


@kernel
def _find_weakest_links(
    left: Ints, splits: Flags, gain: Floats, heaps: Heaps, top: Ints, total: Floats, size: Ints
) -> None:
    """Leave in `heaps.key` the alpha at which each split is cut, in O(n log n).

    Going up the tree, each branch has a heap of groups of splits that are cut together, keyed by
    their mean gain. A split starts a group, and takes in any group below that would outlast it.
    """
    for node in range(len(left) - 1, -1, -1):
        top[node] = EMPTY
        if not splits[node]:
            continue
        below = merge(heaps, top[left[node]], top[left[node] + 1])
        total[node], size[node] = gain[node], 1
        while below != EMPTY and heaps.key[below] * size[node] >= total[node]:
            total[node] += total[below]
            size[node] += size[below]
            below = without_top(heaps, below)
        heaps.key[node], heaps.first[node], top[node] = total[node] / size[node], below, node
    for node in range(len(left)):
        if splits[node]:
            for child in range(left[node], left[node] + 2):
                heaps.key[child] = min(heaps.key[child], heaps.key[node])


@kernel
def _number_steps(ascending: Longs, alpha: Floats, breakpoints: Floats, leaf_from: Ints) -> int:
    count = 1
    for node in ascending:
        if alpha[node] > breakpoints[count - 1] * SAME_ALPHA:
            breakpoints[count] = alpha[node]
            count += 1
        leaf_from[node] = count
    return count


@kernel
def _end_with_parent(left: Ints, leaf_from: Ints, leaf_until: Ints) -> None:
    for node in range(len(left)):
        if left[node] >= 0:
            leaf_until[left[node]] = leaf_until[left[node] + 1] = leaf_from[node]
