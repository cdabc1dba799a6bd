"""The best division of a categorical column's levels. Missing counts as one more level.

With one slot, levels are ordered by mean response and the best prefix is taken, which is exact
unless a leaf limit binds. With more classes every division of up to EXHAUSTIVE levels is tried;
more levels are ordered along the first principal axis of their class shares.
"""

from typing import NamedTuple

import numpy as np

from app.engine.columns import ROW_BITS, Columns, rank_of, row_of
from app.engine.jit import Flags, Floats, Ints, Longs, step
from app.engine.node import Limits, Node, Rows, Sample, Sums, fits, moved_gain

EXHAUSTIVE = 10
_POWER_ITERATIONS = 8


class Levels(NamedTuple):
    """Working arrays by level present in the node. Entry 0 is the column's left-out value."""

    word: Longs
    """One word that has the level."""
    rows: Longs
    weight: Floats
    sums: Floats
    """(levels, slots)"""
    key: Floats
    order: Ints
    chosen: Flags


def level_arrays(levels: int, slots: int) -> Levels:
    return Levels(
        word=np.empty(levels, np.int64),
        rows=np.empty(levels, np.int64),
        weight=np.empty(levels),
        sums=np.empty((levels, slots)),
        key=np.empty(levels),
        order=np.empty(levels, np.int32),
        chosen=np.empty(levels, np.bool_),
    )


@step
def gather_levels(
    words: Longs, omitted_rank: int, node: Node, rows: Rows, sums: Sums, levels: Levels
) -> int:
    """Total the node's rows by level, list the levels in `order` by rank, and count them."""
    count = i = 0
    levels.word[0], levels.rows[0] = omitted_rank << ROW_BITS, node.rows - len(words)
    levels.weight[0] = node.weight
    for slot in range(node.slots):
        levels.sums[0, slot] = sums.total[slot]
    while i < len(words):
        count += 1
        first, weight, level_sums = i, 0.0, levels.sums[count]
        for slot in range(node.slots):
            level_sums[slot] = 0.0
        while i < len(words) and rank_of(words[i]) == rank_of(words[first]):
            at = row_of(words[i])
            weight += rows.weight[at]
            level_sums[np.uint32(rows.slot[at])] += rows.amount[at]
            i += 1
        levels.word[count], levels.rows[count] = words[first], i - first
        levels.weight[count] = weight
        levels.weight[0] -= weight
        for slot in range(node.slots):
            levels.sums[0, slot] -= level_sums[slot]
        levels.order[count - 1] = count
    if levels.rows[0] == 0:
        return count
    place = count
    while place > 0 and levels.word[levels.order[place - 1]] > levels.word[0]:
        levels.order[place] = levels.order[place - 1]
        place -= 1
    levels.order[place] = 0
    return count + 1


@step
def best_division(
    count: int, sample: Sample, limits: Limits, node: Node, sums: Sums, levels: Levels, bar: float
) -> float:
    """The best gain above `bar` (else -inf). `levels.chosen` marks one side of that division."""
    order = levels.order[:count]
    exhaustive = node.slots > 1 and count <= EXHAUSTIVE
    if not exhaustive:
        _order_by_response(order, node, sums, levels)
    for slot in range(node.slots):
        sums.moved[slot] = 0.0

    # Each trial moves one level across: the next in order, or the next of a Gray code.
    best, best_trial, moved_rows, weight = -np.inf, 0, 0, 0.0
    for trial in range(1, 1 << (count - 1) if exhaustive else count):
        place = _lowest_bit(trial) if exhaustive else trial - 1
        level, sign = order[place], 1 if _is_moved(place, trial, exhaustive) else -1
        moved_rows += sign * levels.rows[level]
        weight += sign * levels.weight[level]
        for slot in range(node.slots):
            sums.moved[slot] += sign * levels.sums[level, slot]
        if fits(limits, node, moved_rows, weight):
            gain = moved_gain(sample, node, sums, weight)
            if gain > bar:
                best, best_trial, bar = gain, trial, gain + node.tie
    for place, level in enumerate(order):
        levels.chosen[level] = _is_moved(place, best_trial, exhaustive)
    return best


@step
def _is_moved(place: int, trial: int, exhaustive: bool) -> bool:
    return (trial ^ trial >> 1) >> place & 1 == 1 if exhaustive else place < trial


@step
def _lowest_bit(number: int) -> int:
    bit = 0
    while number >> bit & 1 == 0:
        bit += 1
    return bit


@step
def _order_by_response(order: Ints, node: Node, sums: Sums, levels: Levels) -> None:
    axis = sums.moved
    if node.slots > 1:
        _principal_axis(order, node, sums, levels)
    else:
        axis[0] = np.sqrt(node.scale * node.weight / (node.impurity + 1e-300))
    for level in order:
        # Rounded, so that levels with equal responses keep their order.
        levels.key[level] = np.rint(1e9 * _project(level, axis, node, sums, levels))
    _sort_by_key(order, levels)


@step
def _project(level: int, axis: Floats, node: Node, sums: Sums, levels: Levels) -> float:
    along = 0.0
    for slot in range(node.slots):
        along += axis[slot] * _deviation(level, slot, node, sums, levels)
    return along


@step
def _deviation(level: int, slot: int, node: Node, sums: Sums, levels: Levels) -> float:
    return float(levels.sums[level, slot] / levels.weight[level] - sums.total[slot] / node.weight)


@step
def _principal_axis(order: Ints, node: Node, sums: Sums, levels: Levels) -> None:
    """Leave in `sums.moved` the direction in which the levels' class shares vary most."""
    axis = sums.moved
    for slot in range(node.slots):
        axis[slot] = 1 / (1 + slot)
    for _ in range(_POWER_ITERATIONS):
        for level in order:
            levels.key[level] = levels.weight[level] * _project(level, axis, node, sums, levels)
        length = 1e-9 * node.weight
        for slot in range(node.slots):
            axis[slot] = 0.0
            for level in order:
                axis[slot] += levels.key[level] * _deviation(level, slot, node, sums, levels)
            length = max(length, abs(axis[slot]))
        for slot in range(node.slots):
            axis[slot] /= length


@step
def _sort_by_key(order: Ints, levels: Levels) -> None:
    """Shell sort, by key and then by rank."""
    gap = len(order)
    while gap > 1:
        gap = gap * 2 // 5 | 1 if gap > 12 else 1
        for i in range(gap, len(order)):
            level = order[i]
            while i >= gap and _precedes(level, order[i - gap], levels):
                order[i] = order[i - gap]
                i -= gap
            order[i] = level


@step
def _precedes(a: int, b: int, levels: Levels) -> bool:
    tied = levels.key[a] == levels.key[b]
    return bool(levels.word[a] < levels.word[b] if tied else levels.key[a] < levels.key[b])


@step
def chance_gain(count: int, node: Node) -> float:
    """About how much more a choice among `count` levels gains by luck than one between two."""
    return node.impurity * (count - 2) / ((node.rows - 1) * max(node.slots - 1, 1))


@step
def list_smaller_side(
    columns: Columns, column: int, count: int, node: Node, rows: Rows, levels: Levels, out: Ints
) -> tuple[int, bool]:
    """Write the codes of the side with fewer rows, ascending. How many, and if missing is there.

    That side goes left, so any level that the node never saw follows the larger child.
    """
    order, chosen_rows = levels.order[:count], 0
    for level in order:
        chosen_rows += levels.chosen[level] * levels.rows[level]
        levels.key[level] = 0.0
    _sort_by_key(order, levels)
    even = 2 * chosen_rows == node.rows
    side = levels.chosen[order[0]] if even else 2 * chosen_rows < node.rows

    written, missing_left = 0, False
    for level in order:
        if levels.chosen[level] != side:
            continue
        row = rows.id[row_of(levels.word[level])]
        code = columns.values[column, row] if level else columns.omitted[column]
        if np.isnan(code):
            missing_left = True
        else:
            out[written] = code
            written += 1
    return written, missing_left
