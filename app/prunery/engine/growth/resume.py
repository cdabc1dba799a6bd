"""Growing on from the top of another tree on the same rows.

A tree with larger leaves makes the same splits as one with smaller leaves, down to the first that
leaves too few rows. That top is most of the work. Here its splits are copied, and the rows and
entries are dealt to its leaves in one pass, so that the result is the same to the last bit.
"""

from typing import NamedTuple

import numpy as np

from prunery.arrays import Flags, Floats, Ints, Longs
from prunery.engine.growth.columns import row_of
from prunery.engine.growth.node import Growth, GrowthLimits
from prunery.engine.growth.partition import Pending, Work, keep_if_varying
from prunery.engine.jit import kernel, step, unsigned
from prunery.engine.tree import LEAF, Tree, cut, route
from prunery.ordering import stable_order


class Top(NamedTuple):
    tree: Tree
    growth: Growth

    def within(self, limits: GrowthLimits) -> "Top":
        """As much of it as these limits allow."""
        left, rows = self.tree.left, self.growth.rows
        splits = (left != LEAF) & (np.minimum(rows[left], rows[left + 1]) >= limits.min_leaf)
        splits &= (rows >= limits.min_split) & (self.growth.depth < limits.max_depth)
        splits &= self.growth.impurity > limits.min_impurity
        _close_below(left, splits)
        tree, kept = cut(self.tree, splits)
        return Top(tree, Growth._make(array[kept] for array in self.growth))


@kernel
def _close_below(left: Ints, splits: Flags) -> None:
    for node in range(len(left)):
        if left[node] != LEAF and not splits[node]:
            splits[left[node]] = splits[left[node] + 1] = False


def arrange_rows(top: Top, values: Floats, row_ids: Ints) -> tuple[Ints, Ints]:
    """The rows in the order that the top's splits would leave them in, and the leaf of each."""
    leaves, starts = route(top.tree, values, row_ids), np.zeros(len(top.tree.left), np.int64)
    _find_starts(top.tree.left, top.growth.rows, starts)
    order = stable_order(starts[leaves] << 32)
    return row_ids[order], leaves[order]


@kernel
def _find_starts(left: Ints, rows: Ints, starts: Longs) -> None:
    for node, child in enumerate(left):
        if child != LEAF:
            starts[child], starts[child + 1] = starts[node], starts[node] + rows[child]


@kernel
def group_entries(spans: Longs, leaves: Ints, work: Work, edges: Longs) -> None:
    """Sort each column's entries by leaf. Leaf i's then lie between `edges[column, i : i + 2]`."""
    for column in range(len(spans)):
        first, edge = spans[column, 1], edges[column]
        entries = work.entries[first : spans[column, 2]]
        for i, entry in enumerate(entries):
            work.spare[i] = entry
            edge[unsigned(leaves[row_of(entry)] + 2)] += 1
        edge[0] = edge[1] = first
        for node in range(2, len(edge)):
            edge[node] += edge[node - 1]
        for entry in work.spare[: len(entries)]:
            after = unsigned(leaves[row_of(entry)] + 1)
            work.entries[np.uint64(edge[after])] = entry
            edge[after] += 1


@step
def copy_split(top: Top, twin: int, tree: Tree, growth: Growth, index: int) -> int:
    """Split node `index` as its `twin` in the top is split. Gives the rows that go left."""
    old, start = top.tree, tree.levels_start[index]
    tree.feature[index], tree.threshold[index] = old.feature[twin], old.threshold[twin]
    tree.missing_left[index], tree.low_levels[index] = old.missing_left[twin], old.low_levels[twin]
    tree.levels_stop[index] = start + old.levels_stop[twin] - old.levels_start[twin]
    for i in range(tree.levels_stop[index] - start):
        tree.levels[start + i] = old.levels[old.levels_start[twin] + i]
    growth.impurity[index], growth.gain[index] = top.growth.impurity[twin], top.growth.gain[twin]
    return int(top.growth.rows[old.left[twin]])


@step
def load_spans(edges: Longs, twin: int, n_rows: int, work: Work, pending: Pending, at: int) -> None:
    """Give a waiting node the entries of its `twin`, a leaf of the top."""
    pending.live[at] = 0
    for column in range(len(edges)):
        first, last = edges[column, twin], edges[column, twin + 1]
        keep_if_varying(work.entries, column, first, last, n_rows, pending, at)
