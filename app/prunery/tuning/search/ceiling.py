"""The ensemble's score on a fold, by the same arithmetic as a tree's."""

import numpy as np

from prunery.arrays import Floats, Ints
from prunery.builders.training_set import TrainingSet
from prunery.engine.pruning.path import Schedule
from prunery.engine.tree import LEAF
from prunery.metrics.record import Prediction
from prunery.metrics.routed import RoutedRows
from prunery.spec import ResolvedSpec


def ensemble_scores(spec: ResolvedSpec, source: TrainingSet, scored: Ints) -> Floats:
    """One score for each of the grid's class weights, which turn probabilities into labels."""
    training, size = source.training, len(scored)
    predicted = source.ensemble.predict(training.columns.values.take(scored, axis=1))
    # Metrics score trees, so each row gets a leaf of its own, in the last places of a binary heap.
    nodes = np.arange(2 * size - 1, dtype=np.int32)
    left, leaves = np.where(nodes < size - 1, 2 * nodes + 1, LEAF), nodes[size - 1 :]
    whole = Schedule((left != LEAF).astype(np.int32), (1 + (nodes == 0)).astype(np.int32), 2)
    values = np.concatenate([predicted[1:], predicted])
    rows = RoutedRows(training.task, left, leaves, training.target[scored], training.weight[scored])
    own = training.target[source.rows], training.weight[source.rows]
    tasks = [training.task.weighted(each, *own) for each in spec.grid.class_weight]
    terms = [spec.metric.terms(Prediction(values, task.labels(values)), rows) for task in tasks]
    return spec.metric.scores(np.array(terms), rows, whole)[:, 0]
