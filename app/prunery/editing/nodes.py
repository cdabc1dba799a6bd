"""A node's training rows, and the splits that came close to winning there."""

from functools import partial

import numpy as np

from prunery.arrays import Ints
from prunery.builders.grower import Grower
from prunery.builders.training import Training
from prunery.control import Control
from prunery.editing.estimate import estimate
from prunery.editing.splits import described, stump
from prunery.editing.structure import depths, rows_in, structure_of
from prunery.engine.tree import LEAF, Tree, route
from prunery.errors import NotFound
from prunery.model.frozen import FrozenModel
from prunery.model.rules import Mark, Rules, prediction
from prunery.results.nodes import NodeDetails, Observed, SplitOption

_RUNNERS_UP = 5


def require_node(model: FrozenModel, node: int) -> None:
    if not 0 <= node <= (last := len(model.nodes.left) - 1):
        raise NotFound(f"The model has no node {node}: its nodes are 0 to {last}.")


def node_details(
    model: FrozenModel, training: Training, node: int, control: Control, mark: Mark = str
) -> NodeDetails:
    require_node(model, node)
    tree = structure_of(model, training)
    rows, left, own = rows_in(training, tree, node), model.nodes.left[node], None
    option = partial(_option, model, training, rows, mark)
    if left is not None and len(rows):
        own = option(stump(described(tree, node, training)[0], training, rows))

    grower = Grower(training, training.all_rows, model.params.replace(max_features=None), control)
    tried = [] if left is None else [tree.feature[node]]
    runners_up: list[SplitOption] = []
    while len(rows) and len(runners_up) < _RUNNERS_UP:
        best = grower.grow(rows, max_depth=1, without=tried)[0].tree
        if best.feature[0] == LEAF:
            break
        tried.append(best.feature[0])
        runners_up.append(option(best))

    value = model.nodes.value[node]
    return NodeDetails(
        **dict(_observed(training, rows)),
        node=node,
        depth=depths(tree.left)[node],
        rule=Rules(model).text(node),
        value=value if model.classes else value[0],
        prediction=prediction(model, node),
        children=[] if left is None else [left, left + 1],
        split=own,
        runners_up=sorted(runners_up, key=lambda each: -each.gain),
    )


def _option(
    model: FrozenModel, training: Training, rows: Ints, mark: Mark, tree: Tree
) -> SplitOption:
    """`tree` has one split."""
    split, condition = described(tree, 0, training)
    growth = estimate(training, tree, model.params, rows).growth
    sides = route(tree, training.columns.values, rows)
    return SplitOption(
        column=split.column,
        condition=condition.text(mark),
        split=split,
        gain=growth.gain[0] / (growth.impurity[0] or 1),
        left=_observed(training, rows[sides == 1]),
        right=_observed(training, rows[sides == 2]),
    )


def _observed(training: Training, rows: Ints) -> Observed:
    if not len(rows):
        return Observed(rows=0)
    root, leaves = np.array([LEAF], np.int32), np.zeros(len(rows), np.int32)
    by_node = training.task.observed(root, leaves, training.target[rows], training.weight[rows])
    return Observed(rows=len(rows), **{name: values[0] for name, values in by_node.items()})
