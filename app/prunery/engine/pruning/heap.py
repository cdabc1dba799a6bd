"""Mergeable max-heaps of node numbers: skew heaps that share three arrays."""

from typing import NamedTuple

import numpy as np

from prunery.arrays import Floats, Ints
from prunery.engine.jit import step

EMPTY = -1


class Heaps(NamedTuple):
    """A heap is named by its top node. Of equal keys, the lower node is on top."""

    key: Floats
    first: Ints
    second: Ints


def heap_arrays(n_nodes: int) -> Heaps:
    first, second = np.full((2, n_nodes), EMPTY, np.int32)
    return Heaps(np.zeros(n_nodes), first, second)


@step
def merge(heaps: Heaps, a: int, b: int) -> int:
    top = tail = EMPTY
    while a != EMPTY and b != EMPTY:
        if heaps.key[b] > heaps.key[a] or (heaps.key[b] == heaps.key[a] and b < a):
            a, b = b, a
        if tail == EMPTY:
            top = a
        else:
            heaps.first[tail] = a
        tail, a = a, heaps.second[a]
        heaps.second[tail] = heaps.first[tail]
    if tail == EMPTY:
        return max(a, b)
    heaps.first[tail] = max(a, b)
    return top


@step
def without_top(heaps: Heaps, top: int) -> int:
    return merge(heaps, heaps.first[top], heaps.second[top])
