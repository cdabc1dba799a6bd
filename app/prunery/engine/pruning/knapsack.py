"""The best tree of every size, from a pool in which a node's rows may be split in several ways."""

import numpy as np

from prunery.arrays import Floats, Ints, Longs
from prunery.engine.jit import kernel
from prunery.engine.tree import LEAF

NO_RIVAL = -1
_RIVAL = -1


def best_shares(left: Ints, rival: Ints, risk: Floats, most_leaves: int) -> Ints:
    """(nodes, most_leaves + 1): how each node best spends at most so many leaves.

    That is the left child's share of them, 0 for being a leaf, or -1 for giving way to its `rival`:
    a later node with the same rows. Ties go to fewer leaves, and then to the earlier node.
    """
    shares = np.zeros((len(left), most_leaves + 1), np.int32)
    _fill(left, rival, risk, np.empty(len(left), np.int32), np.empty(shares.shape), shares)
    return shares


@kernel
def _fill(left: Ints, rival: Ints, risk: Floats, room: Ints, least: Floats, shares: Ints) -> None:
    """`room` is the most leaves that a node can use, and `least` its least risk with so many."""
    for node in range(len(left) - 1, -1, -1):
        first, other = left[node], rival[node]
        own = 1 if first == LEAF else room[first] + room[first + 1]
        room[node] = own if other == NO_RIVAL else max(own, room[other])
        best, choice = risk[node], 0
        for size in range(1, least.shape[1]):
            if 1 < size <= own:
                for share in range(max(1, size - room[first + 1]), min(size, room[first] + 1)):
                    total = least[first, share] + least[first + 1, size - share]
                    if total < best * (1 - 1e-12):
                        best, choice = total, share
            if other != NO_RIVAL and least[other, size] < best * (1 - 1e-12):
                best, choice = least[other, size], _RIVAL
            least[node, size], shares[node, size] = best, choice


def best_tree(left: Ints, rival: Ints, shares: Ints, leaves: int) -> tuple[Longs, Ints]:
    """The pool's nodes that make the best tree with at most these leaves, and their new `left`."""
    waiting, kept, children = [(0, leaves)], [], []
    for node, size in waiting:  # It grows as it is read, breadth first.
        while shares[node, size] == _RIVAL:
            node = rival[node]
        kept.append(node)
        children.append(len(waiting) if (share := shares[node, size]) else LEAF)
        if share:
            waiting += [(left[node], share), (left[node] + 1, size - share)]
    return np.array(kept), np.array(children, np.int32)
