"""The best threshold on a numeric column.

A sweep moves a node's rows, in value order, to one side of a cut. The column's left-out value is
never moved: entries below it are swept upward and entries above it downward. When that value is
"missing", every entry is swept both ways, which tries the missing rows on each side.

Of equal gains, missing on the right beats missing on the left, and then the lowest threshold wins.
"""

import numpy as np

from prunery.arrays import Longs
from prunery.engine.growth.columns import TIME, Columns, count_below, rank_of, row_of
from prunery.engine.growth.node import (
    GINI,
    GrowthLimits,
    Node,
    Objective,
    Rows,
    Sums,
    class_impurity,
    class_term,
    fits,
    moved_gain,
    residual_gain,
    xlogx,
)
from prunery.engine.jit import step, unsigned

_STRIDE = 8
_ROWS_TO_STRIDE = 200
_TIME_UNITS = (86_400e6, 3_600e6, 60e6, 1e6, 1e3, 1.0)
"""A day, an hour, a minute, a second, a millisecond and a microsecond."""


@step
def best_threshold(
    columns: Columns,
    column: int,
    entries: Longs,
    objective: Objective,
    limits: GrowthLimits,
    node: Node,
    rows: Rows,
    sums: Sums,
    to_beat: float,
) -> tuple[float, float, float, bool]:
    """The best gain above `to_beat` (else -inf), the values either side, and if missing goes left.

    The upper value is NaN for the split of all values against missing.
    """
    upward, downward = len(entries), 0
    if len(entries) < node.rows and np.isnan(columns.omitted[column]):
        downward = len(entries)
    elif len(entries) < node.rows:
        upward = count_below(entries, columns.omitted_rank[column])
        downward = len(entries) - upward

    best, lower, upper, missing_left = -np.inf, np.nan, np.nan, False
    for side in range(1 + (downward > 0)):
        run = entries[len(entries) - downward :][::-1] if side else entries[:upward:1]
        # The cut found last is the lowest on the way down, so there it takes the ties.
        margin = -node.tie if side else node.tie
        if node.slots == 1:
            lean = node.bounds.sense and node.bounds.sense * objective.monotone[column]
            gain, last = _sweep_residuals(
                run, objective, limits, node, rows, to_beat, margin, lean if side else -lean
            )
        elif len(run) > columns.distinct[column] * node.slots:
            gain, last = _sweep_values(run, objective, limits, node, rows, sums, to_beat, margin)
        else:
            gain, last = _sweep_classes(run, objective, limits, node, rows, sums, to_beat, margin)
        if last >= 0:
            best, to_beat = gain, gain + node.tie
            lower, upper = (
                columns.values[column, rows.id[row_of(run[last])]],
                columns.omitted[column],
            )
            if last + 1 < len(run):
                upper = columns.values[column, rows.id[row_of(run[last + 1])]]
            missing_left = upper < lower
            if missing_left:
                lower, upper = upper, lower
    return best, lower, upper, missing_left


@step
def _sweep_residuals(
    run: Longs,
    objective: Objective,
    limits: GrowthLimits,
    node: Node,
    rows: Rows,
    to_beat: float,
    margin: float,
    lean: int,
) -> tuple[float, int]:
    """The best gain above `to_beat`, and the last entry moved to reach it (else -1).

    Unless `lean` is 0, it is the sign that the moved rows' residual must have.
    """
    best, last = to_beat, -1
    weight = residual = 0.0
    per_gain = 1 / (node.scale * node.weight)
    bound = to_beat * per_gain
    start, stop = 0, min(len(run), node.rows - limits.min_leaf)
    while start < stop:
        end = stop
        if node.rows >= _ROWS_TO_STRIDE:
            start, weight, residual = _stride(run, start, weight, residual, bound, node, rows)
            end = min(start + _STRIDE, stop)
        before, change = residual, 0.0  # Summed as a stride is, so that strides change no bit.
        for i in range(start, end):
            weight += rows.weight[row_of(run[unsigned(i)])]
            change += rows.residual[row_of(run[unsigned(i)])]
            residual = before + change
            # Almost every cut fails this first test, which needs no division and no logarithm.
            if residual * residual <= bound * weight * (node.weight - weight):
                continue
            if residual * lean >= 0 and _ends_value(run, i) and fits(limits, node, i + 1, weight):
                gain = residual_gain(objective, node, weight, residual)
                if gain > to_beat:
                    best, last, to_beat = gain, i, gain + margin
                    bound = to_beat * per_gain
        start = end
    return best, last


@step
def _stride(
    run: Longs, start: int, weight: float, residual: float, bound: float, node: Node, rows: Rows
) -> tuple[int, float, float]:
    """Move entries several at a time, as long as no cut among them could pass the first test."""
    while start + _STRIDE <= len(run):
        heavier, change = weight, 0.0
        for i in range(_STRIDE):
            change += rows.residual[row_of(run[np.uint64(start + i)])]
        if rows.unit_weights:
            heavier += _STRIDE
        else:
            for i in range(_STRIDE):
                heavier += rows.weight[row_of(run[np.uint64(start + i)])]
        furthest = abs(residual + change / 2) + node.reach * (_STRIDE / 2)
        spread = min(weight * (node.weight - weight), heavier * (node.weight - heavier))
        if furthest * furthest > bound * spread:
            break
        start, weight, residual = start + _STRIDE, heavier, residual + change
    return start, weight, residual


@step
def _sweep_classes(
    run: Longs,
    objective: Objective,
    limits: GrowthLimits,
    node: Node,
    rows: Rows,
    sums: Sums,
    to_beat: float,
    margin: float,
) -> tuple[float, int]:
    """As `_sweep_residuals`, keeping each side's sum of class terms up to date."""
    best, last = to_beat, -1
    weight = here = there = 0.0
    for each in range(node.slots):
        sums.moved[each], sums.terms[each] = 0.0, class_term(objective, sums.total[each])
        there += sums.terms[each]
    for i in range(min(len(run), node.rows - limits.min_leaf)):
        slot, amount = rows.slot[row_of(run[i])], rows.weight[row_of(run[i])]
        moved, left = sums.moved[slot], sums.total[slot] - sums.moved[slot]
        sums.moved[slot] = moved + amount
        weight += amount
        rest = node.weight - weight
        if objective.criterion == GINI:
            here += amount * (amount + 2 * moved)
            there += amount * (amount - 2 * left)
            if (
                here * rest + there * weight
                <= (to_beat + node.weight - node.impurity) * weight * rest
            ):
                continue
        else:  # Entropy needs only the total of both sides' terms, so `there` takes it all.
            terms = xlogx(objective, moved + amount) + xlogx(objective, left - amount)
            there += terms - sums.terms[slot]
            sums.terms[slot] = terms
        sides = class_impurity(objective, weight, here) + class_impurity(objective, rest, there)
        gain = node.impurity - sides
        if gain > to_beat and _ends_value(run, i) and fits(limits, node, i + 1, weight):
            best, last, to_beat = gain, i, gain + margin
    return best, last


@step
def _sweep_values(
    run: Longs,
    objective: Objective,
    limits: GrowthLimits,
    node: Node,
    rows: Rows,
    sums: Sums,
    to_beat: float,
    margin: float,
) -> tuple[float, int]:
    """As `_sweep_classes`, for so few values that it pays to total the terms afresh at each."""
    best, last, weight = to_beat, -1, 0.0
    for slot in range(node.slots):
        sums.moved[slot] = 0.0
    for i in range(len(run)):
        sums.moved[rows.slot[row_of(run[i])]] += rows.weight[row_of(run[i])]
        weight += rows.weight[row_of(run[i])]
        if _ends_value(run, i) and fits(limits, node, i + 1, weight):
            gain = moved_gain(objective, node, sums, weight)
            if gain > to_beat:
                best, last, to_beat = gain, i, gain + margin
    return best, last


@step
def _ends_value(run: Longs, i: int) -> bool:
    return i + 1 == len(run) or rank_of(run[i + 1]) != rank_of(run[i])


@step
def threshold_between(lower: float, upper: float, kind: int) -> float:
    """A short decimal or a round time near the midpoint, with lower <= threshold < upper."""
    if np.isnan(upper):
        return np.inf
    middle = lower / 2 + upper / 2
    if kind == TIME:
        for unit in _TIME_UNITS:
            moment = np.floor(middle / unit) * unit
            if lower <= moment < upper:
                return float(moment)
        return lower
    reach = upper / 16 - lower / 16
    if 1e-20 < reach < 1e20:
        # Up to 1e22 a power of ten is exact, so one operation with it gives the nearest double.
        coarsest = -int(np.floor(np.log10(reach))) - 2
        for digits in range(coarsest, coarsest + 3):
            power = 10.0 ** abs(digits)
            short = (
                np.rint(middle * power) / power if digits > 0 else np.rint(middle / power) * power
            )
            if abs(short - middle) <= reach and lower <= short < upper:
                return float(short + 0.0)
    return middle if lower <= middle < upper else lower
