"""The best division of a categorical column's levels. Missing counts as one more level.

With one slot, levels are ordered by mean response and the best prefix is taken, which is exact
unless a leaf limit binds. With more classes every division of up to EXHAUSTIVE levels is tried;
more levels are ordered along the first principal axis of their class shares.
"""

from typing import NamedTuple

import numpy as np

from prunery.arrays import Flags, Floats, Ints, Longs
from prunery.engine.growth.columns import ROW_BITS, Columns, rank_of, row_of
from prunery.engine.growth.node import (
    GrowthLimits,
    Node,
    Objective,
    Rows,
    Sums,
    class_impurity,
    class_term,
    fits,
    moved_gain,
)
from prunery.engine.jit import step

EXHAUSTIVE = 10
_POWER_ITERATIONS = 8
_LEVEL_BITS = 26
_RESPONSE_STEPS = 2.0**36
"""Responses are rounded to this many steps, so that equal ones stay in the order of their ranks."""


class Levels(NamedTuple):
    """Working arrays by level that the node holds, in order of rank."""

    entry: Longs
    """One entry that has the level."""
    rows: Longs
    weight: Floats
    sums: Floats
    """(levels, slots): the residual, or the weight of each class."""
    response: Floats
    order: Longs
    chosen: Flags


def level_arrays(levels: int, slots: int) -> Levels:
    entry, rows, order = np.empty((3, levels), np.int64)
    weight, response = np.empty((2, levels))
    sums, chosen = np.empty((levels, slots)), np.empty(levels, np.bool_)
    return Levels(entry, rows, weight, sums, response, order, chosen)


@step
def gather_levels(
    entries: Longs, omitted_rank: int, node: Node, rows: Rows, sums: Sums, levels: Levels
) -> int:
    """Total the node's rows by level, and count the levels."""
    runs = _running_totals(entries, rows, levels)
    any_omitted, omitted = len(entries) < node.rows, 0
    start, weight, residual = 0, 0.0, 0.0
    for slot in range(node.slots):
        sums.moved[slot] = 0.0
    for run in range(1, runs + 1):
        entry, stop, until = levels.entry[run], levels.rows[run], levels.weight[run]
        beyond = any_omitted & (rank_of(entry) > omitted_rank)
        level, omitted = run - 1 + beyond, omitted + (not beyond)
        levels.entry[level], levels.rows[level] = entry, stop - start
        levels.weight[level] = max(until - weight, node.weight * 1e-15)
        if node.slots == 1:
            levels.sums[level, 0], residual = levels.response[run] - residual, levels.response[run]
        else:
            _weigh_classes(entries[start:stop], node, rows, sums, levels.sums[level])
        start, weight = stop, until
    if any_omitted:
        levels.entry[omitted], levels.rows[omitted] = omitted_rank << ROW_BITS, node.rows - start
        levels.weight[omitted] = max(node.weight - weight, node.weight * 1e-15)
        for slot in range(node.slots):
            rest = sums.total[slot] - sums.moved[slot]
            levels.sums[omitted, slot] = -residual if node.slots == 1 else rest
    return runs + any_omitted


@step
def _running_totals(entries: Longs, rows: Rows, levels: Levels) -> int:
    """From entry 1, the totals up to the end of each run of one rank. Gives the number of runs.

    Each entry overwrites its run's entry, which costs less than a branch on where runs end.
    """
    runs, rank, weight, residual = 0, -1, 0.0, 0.0
    for i in range(len(entries)):
        entry = entries[i]
        runs, rank = runs + (rank_of(entry) != rank), rank_of(entry)
        weight += rows.weight[row_of(entry)]
        residual += rows.residual[row_of(entry)]
        at = np.uint64(runs)
        levels.entry[at], levels.rows[at] = entry, i + 1
        levels.weight[at], levels.response[at] = weight, residual
    return runs


@step
def _weigh_classes(entries: Longs, node: Node, rows: Rows, sums: Sums, out: Floats) -> None:
    for slot in range(node.slots):
        out[slot] = 0.0
    for i in range(len(entries)):
        out[rows.slot[row_of(entries[i])]] += rows.weight[row_of(entries[i])]
    for slot in range(node.slots):
        sums.moved[slot] += out[slot]


@step
def best_division(
    count: int,
    objective: Objective,
    limits: GrowthLimits,
    node: Node,
    sums: Sums,
    levels: Levels,
    to_beat: float,
) -> float:
    """The best gain above `to_beat` (else -inf). `levels.chosen` marks one side of it."""
    if _gain_of_all(count, objective, node, levels) < to_beat - node.tie / 2:
        return -np.inf
    order, exhaustive = levels.order[:count], node.slots > 1 and count <= EXHAUSTIVE
    for level in range(count):
        order[level] = level
    if not exhaustive:
        _order_by_response(order, node, sums, levels)
    for slot in range(node.slots):
        sums.moved[slot] = 0.0

    # Each division tried moves one level across: the next in order, or the next of a Gray code.
    best, best_at, moved_rows, weight = -np.inf, 0, 0, 0.0
    for division in range(1, 1 << (count - 1) if exhaustive else count):
        place = _lowest_bit(division) if exhaustive else division - 1
        level, sign = order[place], 1 if _is_moved(place, division, exhaustive) else -1
        moved_rows += sign * levels.rows[level]
        weight += sign * levels.weight[level]
        for slot in range(node.slots):
            sums.moved[slot] += sign * levels.sums[level, slot]
        if fits(limits, node, moved_rows, weight):
            gain = moved_gain(objective, node, sums, weight)
            if gain > to_beat:
                best, best_at, to_beat = gain, division, gain + node.tie
    for place, level in enumerate(order):
        levels.chosen[level] = _is_moved(place, best_at, exhaustive)
    return best


@step
def _gain_of_all(count: int, objective: Objective, node: Node, levels: Levels) -> float:
    """At least the gain of giving each level its own child, which no division in two can beat."""
    total = 0.0
    if node.slots == 1:
        for level in range(count):
            total += levels.sums[level, 0] ** 2 / levels.weight[level]
        return node.scale * total
    for level in range(count):
        terms = 0.0
        for slot in range(node.slots):
            terms += class_term(objective, levels.sums[level, slot])
        total += class_impurity(objective, levels.weight[level], terms)
    return node.impurity - total


@step
def _is_moved(place: int, division: int, exhaustive: bool) -> bool:
    return (division ^ division >> 1) >> place & 1 == 1 if exhaustive else place < division


@step
def _lowest_bit(number: int) -> int:
    bit = 0
    while number >> bit & 1 == 0:
        bit += 1
    return bit


@step
def _order_by_response(order: Longs, node: Node, sums: Sums, levels: Levels) -> None:
    if node.slots > 1:
        _project_on_principal_axis(len(order), node, sums, levels)
    largest = 1e-300
    for level in range(len(order)):
        if node.slots == 1:
            levels.response[level] = levels.sums[level, 0] / levels.weight[level]
        largest = max(largest, abs(levels.response[level]))
    for level in range(len(order)):
        response = np.rint(levels.response[level] / largest * _RESPONSE_STEPS)
        order[level] = int(response) << _LEVEL_BITS | level
    _shell_sort(order)
    for place in range(len(order)):
        order[place] &= (1 << _LEVEL_BITS) - 1


@step
def _project_on_principal_axis(count: int, node: Node, sums: Sums, levels: Levels) -> None:
    """Each level's response: its class shares, along the direction in which they vary most."""
    axis = sums.moved
    for slot in range(node.slots):
        axis[slot] = 1 / (1 + slot)
    for _ in range(1 + _POWER_ITERATIONS):
        centre, length = _dot(axis, sums.total, node.slots) / node.weight, 1e-9 * node.weight
        for level in range(count):
            along = _dot(axis, levels.sums[level], node.slots) / levels.weight[level]
            levels.response[level] = along - centre
        for slot in range(node.slots):
            axis[slot] = 0.0
        for level in range(count):
            for slot in range(node.slots):
                axis[slot] += levels.response[level] * levels.sums[level, slot]
        for slot in range(node.slots):
            length = max(length, abs(axis[slot]))
        for slot in range(node.slots):
            axis[slot] /= length


@step
def _dot(a: Floats, b: Floats, length: int) -> float:
    total = 0.0
    for i in range(length):
        total += a[i] * b[i]
    return total


@step
def _shell_sort(keys: Longs) -> None:
    gap = len(keys)
    while gap > 1:
        gap = gap * 2 // 5 | 1 if gap > 12 else 1
        for i in range(gap, len(keys)):
            key = keys[i]
            while i >= gap and key < keys[np.uint64(i - gap)]:
                keys[np.uint64(i)] = keys[np.uint64(i - gap)]
                i -= gap
            keys[np.uint64(i)] = key


@step
def chance_gain(count: int, node: Node) -> float:
    """About how much more a choice among `count` levels gains by chance than one between two."""
    return node.impurity * (count - 2) / ((node.rows - 1) * max(node.slots - 1, 1))


@step
def list_smaller_side(
    columns: Columns, column: int, count: int, node: Node, rows: Rows, levels: Levels, out: Ints
) -> tuple[int, bool]:
    """Write the codes of the side with fewer rows, ascending. How many, and if missing is there.

    That side goes left, so any level that the node never saw follows the larger child.
    """
    chosen_rows = 0
    for level in range(count):
        chosen_rows += levels.chosen[level] * levels.rows[level]
    side = levels.chosen[0] if 2 * chosen_rows == node.rows else 2 * chosen_rows < node.rows

    written, missing_left = 0, False
    for level in range(count):
        if levels.chosen[level] != side:
            continue
        entry, code = levels.entry[level], columns.omitted[column]
        if rank_of(entry) != columns.omitted_rank[column]:
            code = columns.values[column, rows.id[row_of(entry)]]
        if np.isnan(code):
            missing_left = True
        else:
            out[written] = code
            written += 1
    return written, missing_left
