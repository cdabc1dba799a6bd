"""Pre-pruning after the fact: the part of a grown tree that tighter limits would have grown."""

from typing import NamedTuple

import numpy as np

from prunery.arrays import Flags, Ints
from prunery.engine.growth.node import Growth
from prunery.engine.jit import kernel
from prunery.engine.pruning.heap import Heaps, heap_arrays, merge, without_top
from prunery.engine.tree import LEAF, Tree


class Stops(NamedTuple):
    """The limits that end growth without changing which splits are chosen."""

    max_depth: int
    min_split: int
    min_gain: float
    max_leaves: int


def truncate(tree: Tree, growth: Growth, stops: Stops) -> Flags:
    """The nodes that still split. `max_leaves` admits them best first, after the other limits."""
    splits = np.zeros(len(tree.left), np.bool_)
    n_splits = _apply_limits(tree.left, growth, stops, splits)
    if n_splits < stops.max_leaves:
        return splits
    admitted = np.zeros(len(tree.left), np.bool_)
    _admit_best_first(
        tree.left, growth, splits, stops.max_leaves, heap_arrays(len(splits)), admitted
    )
    return admitted


@kernel
def _apply_limits(left: Ints, growth: Growth, stops: Stops, splits: Flags) -> int:
    splits[0], count = True, 0
    for node in range(len(left)):
        splits[node] = (
            splits[node]
            and left[node] != LEAF
            and growth.depth[node] < stops.max_depth
            and growth.rows[node] >= stops.min_split
            and growth.gain[node] >= stops.min_gain
        )
        if splits[node]:
            splits[left[node]] = splits[left[node] + 1] = True
            count += 1
    return count


@kernel
def _admit_best_first(
    left: Ints, growth: Growth, splits: Flags, max_leaves: int, heaps: Heaps, admitted: Flags
) -> None:
    waiting = 0
    for _ in range(max_leaves - 1):
        node = waiting
        admitted[node], waiting = True, without_top(heaps, node)
        for child in range(left[node], left[node] + 2):
            if splits[child]:
                # Single precision, so that rounding does not decide between equal gains.
                heaps.key[child] = np.float32(growth.gain[child] / growth.impurity[0])
                waiting = merge(heaps, waiting, child)
