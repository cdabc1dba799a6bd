"""What training rows say of a tree that was not grown on them in one go."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from prunery.arrays import Floats, Ints
from prunery.builders import guided, lookahead
from prunery.builders.fitted import FittedTree
from prunery.builders.training import Training
from prunery.builders.training_set import TrainingSet
from prunery.control import Control
from prunery.editing.structure import depths, structure_of
from prunery.engine.growth.node import Growth
from prunery.engine.tree import LEAF, Tree, route
from prunery.engine.values import MEAN, SQUARES, WEIGHT, tally_moments
from prunery.evaluation.holdout import answers_for
from prunery.model.frozen import FrozenModel
from prunery.spec import TreeParams
from prunery.tables.table import Table
from prunery.tasks import Task
from prunery.tuning.freeze import freeze
from prunery.tuning.refit import training_of


def estimate(
    training: Training, tree: Tree, params: TreeParams, rows: Ints | None = None
) -> FittedTree:
    """The tree with its rows' statistics. A node that none reaches takes its parent's tally."""
    task = training.task.weighted(params.class_weight, training.target, training.weight)
    rows = training.all_rows if rows is None else rows
    left, target, weight = tree.left, training.target[rows], training.weight[rows]
    leaves = route(tree, training.columns.values, rows)
    counts = tally_moments(left, leaves, target, np.ones(len(rows)))[:, WEIGHT].astype(np.int32)
    tally, splits = task.tally(left, leaves, target, weight), np.flatnonzero(left != LEAF)
    for node in splits[np.minimum(counts[left], counts[left + 1])[splits] == 0]:
        tally[left[node] + np.flatnonzero(counts[left[node] : left[node] + 2] == 0)] = tally[node]

    if params.criterion == "poisson":
        logs = tally_moments(left, leaves, _xlogx(target), weight)
        impurity = tally[:, WEIGHT] * (logs[:, MEAN] - _xlogx(tally[:, MEAN]))
    else:
        impurity = _impurity(task, tally, params)
    impurity = np.where(counts > 0, impurity, 0.0)
    gain = np.where(left == LEAF, 0.0, impurity - impurity[left] - impurity[left + 1])
    growth = Growth(counts, depths(left), impurity, np.where(gain > 1e-11 * impurity, gain, 0.0))
    return FittedTree(tree, growth, tally, task)


def _impurity(task: Task, tally: Floats, params: TreeParams) -> Floats:
    """As in growth: a total over each node's weight."""
    if not task.classes:
        return tally[:, SQUARES]
    weights = tally * task.growth_weights(np.arange(tally.shape[1], dtype=float), np.ones(1))
    total = weights.sum(axis=1)
    if params.criterion in ("entropy", "log_loss"):
        return np.asarray((_xlogx(total) - _xlogx(weights).sum(axis=1)) / np.log(2))
    return np.asarray(total - (weights**2).sum(axis=1) / total)


def _xlogx(values: Floats) -> Floats:
    return values * np.log(np.where(values > 0, values, 1))


def frozen_like(model: FrozenModel, training: Training, fitted: FittedTree) -> FrozenModel:
    return freeze(training, fitted, model.params, model.shrinkage, model.scoring)


def serving(
    model: FrozenModel, values: Sequence[Sequence[float]], labels: Sequence[int] | None
) -> FrozenModel:
    nodes = model.nodes.model_copy(update={"value": values, "label": labels})
    return model.model_copy(update={"nodes": nodes})


def refit_structure(model: FrozenModel, table: Table, control: Control) -> FrozenModel:
    """The same splits, with values from every row that has a target and some weight."""
    training = training_of(model, table, answers_for(model, table).usable, control)
    tree, params = structure_of(model, training), model.params
    fitted = estimate(training, tree, params)
    if params.growth == "guided":  # Its leaves may be far too small to go by their real rows.
        source = TrainingSet(training, training.all_rows, control)
        guide = guided.guide_rows(source, lookahead.is_small(params))
        fitted = replace(
            estimate(guide, tree, params), growth=fitted.growth, guiding_rows=len(guide.target)
        )
    return frozen_like(model, training, fitted)
