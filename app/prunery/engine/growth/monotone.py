"""Growth under monotone constraints, for numbers and for two classes.

A split on a constrained column must put its children's means in the right order. A point between
them then bounds every value below, from above on one side and from below on the other. A value
that would pass a bound is held at it, so a split is credited only with the gain that remains.
"""

import numpy as np

from prunery.arrays import Floats, Indexes
from prunery.engine.growth.node import SQUARED_ERROR, Bounds, Node, Objective
from prunery.engine.jit import step

HANDICAP = 1 / 0.6
"""A constrained split costs the splits below it some gain, so it must beat a free one by this."""


@step
def bounded(objective: Objective, node: Node, first_row: int, bounds: Floats) -> Node:
    """The node, given the bounds on its mean target."""
    own = Bounds(bounds[0], bounds[1], 1)
    if objective.criterion < SQUARED_ERROR and objective.target[first_row] == 1:
        own = Bounds(1 - bounds[1], 1 - bounds[0], -1)  # Its mean is the share of class 0.
    return Node(
        node.rows, node.weight, node.impurity, node.mean, 1, node.scale, node.tie, node.reach, own
    )


@step
def bound_children(
    objective: Objective, direction: int, left: Indexes, right: Indexes, own: Floats, out: Floats
) -> None:
    """Write the (2, 2) bounds of the children that have these rows."""
    for side in range(2):
        out[side, 0], out[side, 1] = own[0], own[1]
    if direction:
        (first, weight), (second, other) = _mean(objective, left, own), _mean(objective, right, own)
        bound = between(first, second, weight, other)
        out[0, int(direction > 0)] = out[1, int(direction < 0)] = bound


@step
def between(first: float, second: float, weight: float, other: float) -> float:
    """The bound between two children's values. The heavier child gets more of the room."""
    bound = first + (second - first) * (weight / (weight + other))
    return min(max(bound, min(first, second)), max(first, second))


@step
def _mean(objective: Objective, rows: Indexes, bounds: Floats) -> tuple[float, float]:
    """Held within the bounds, and with the rows' weight."""
    weight = total = 0.0
    for row in rows:
        weight += objective.weight[row]
        total += objective.weight[row] * objective.target[row]
    return min(max(total / weight, bounds[0]), bounds[1]), weight


def root_bounds(nodes: int) -> Floats:
    bounds = np.empty((nodes, 2))
    bounds[:1] = -np.inf, np.inf
    return bounds
