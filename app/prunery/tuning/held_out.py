"""Trees that selection picked, grown again without a fold, with their predictions for that fold."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from prunery.arrays import Ints
from prunery.builders.fitted import FittedTree
from prunery.control import Control
from prunery.engine.pruning.path import Schedule
from prunery.engine.tree import LEAF
from prunery.evaluation.scored import Scored
from prunery.metrics.record import Metric, Prediction
from prunery.metrics.routed import RoutedRows
from prunery.model.frozen import FrozenModel
from prunery.results.tuning import Candidate, OuterFold
from prunery.tuning.planning.loops import CVSplit
from prunery.tuning.problem import Problem
from prunery.tuning.refit import regrow


@dataclass(frozen=True)
class HeldOut:
    fitted: FittedTree
    predicted: Prediction
    rows: Ints
    """The fold's, among the training rows."""
    routed: RoutedRows

    def cut_at(self, threshold: float | None) -> "HeldOut":
        if threshold is None:
            return self
        labels = self.fitted.task.cut_at(threshold).labels(self.predicted.values)
        return replace(self, predicted=self.predicted._replace(labels=labels))

    def score(self, metric: Metric) -> float:
        """As the search scores a fold, which differs from scikit-learn where that has no score."""
        splits = (self.routed.left != LEAF).astype(np.int32)
        whole = Schedule(leaf_from=splits, leaf_until=np.ones_like(splits), steps=1)
        terms = metric.terms(self.predicted, self.routed)
        return float(metric.scores(terms[None], self.routed, whole)[0, 0])


def held_out(
    problem: Problem, split: CVSplit, pick: Candidate | OuterFold, control: Control
) -> HeldOut:
    training, (train, rows) = problem.training, map(problem.loops.rows, split)
    fitted = regrow(training, train, pick.params, control)
    predicted = fitted.predict(pick.shrinkage, training.constant(problem.plan.spec.metric, train))
    return HeldOut(fitted, predicted, rows, training.routed(fitted.tree, rows))


def pooled(problem: Problem, model: FrozenModel, folds: Sequence[HeldOut]) -> Scored:
    """The folds' predictions end to end, to be scored by the rules of `model`."""
    training, rows = problem.training, np.concatenate([fold.rows for fold in folds])
    values, labels = map(np.concatenate, zip(*(fold.predicted for fold in folds), strict=True))
    roots = np.cumsum([0, *(len(fold.routed.left) for fold in folds[:-1])])
    leaves = [root + fold.routed.leaves for root, fold in zip(roots, folds, strict=True)]
    units = rows if problem.groups is None else problem.groups[rows]
    return Scored(
        model=model,
        labels=list(training.task.classes),
        values=values,
        choices=labels.astype(np.int64),
        leaf=np.concatenate(leaves),
        truth=training.target[rows].astype(np.int64 if model.classes else np.float64),
        weight=training.weight[rows],
        units=np.unique_inverse(units).inverse_indices,
    )
