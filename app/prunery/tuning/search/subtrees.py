"""Every candidate that one grown tree stands for, scored without growing or predicting again."""

from collections.abc import Callable, Collection
from dataclasses import dataclass

import numpy as np

from prunery.arrays import Floats, Ints, Longs
from prunery.builders.fitted import FittedTree
from prunery.builders.training import Training
from prunery.control import Control
from prunery.engine.pruning.path import Schedule
from prunery.engine.tree import route
from prunery.metrics import METRICS, Metric
from prunery.metrics.record import Terms
from prunery.metrics.routed import RoutedRows
from prunery.spec import TreeParams
from prunery.tuning.planning.loops import FoldSet
from prunery.tuning.problem import Problem
from prunery.tuning.selection.rules import needs_log_loss, strengths_of

Scorer = Callable[[Schedule], dict[FoldSet, Floats]]
"""For each set of scored rows, (series, steps) scores. Series are as in `Candidates.cv`."""


@dataclass(frozen=True)
class Subtrees:
    """A pruning path, reduced to what selection needs so that its tree can be let go."""

    breakpoints: Floats
    leaves: Longs
    depth: Ints
    scores: dict[FoldSet, Floats]


def scorer_for(problem: Problem, fitted: FittedTree, fold_sets: Collection[FoldSet]) -> Scorer:
    """Route each set of rows through the tree once, and reduce them to terms by node."""
    training, spec = problem.training, problem.plan.spec
    metrics = [spec.metric, *[METRICS["neg_log_loss"]] * needs_log_loss(spec)]

    def routed(rows: Ints) -> RoutedRows:
        leaves = route(fitted.tree, training.columns.values, rows)
        target, weight = training.target[rows], training.weight[rows]
        return RoutedRows(training.task, fitted.tree.left, leaves, target, weight)

    scored = {folds: routed(problem.loops.rows(folds)) for folds in fold_sets}
    series: dict[FoldSet, list[list[Terms]]] = {folds: [[] for _ in metrics] for folds in fold_sets}
    for strength in strengths_of(spec):
        predicted = fitted.predict(strength)
        for folds, rows in scored.items():
            for metric, found in zip(metrics, series[folds], strict=True):
                found.append(metric.terms(predicted, rows))
    terms = {folds: [np.array(found) for found in each] for folds, each in series.items()}

    def score(folds: FoldSet, schedule: Schedule) -> Floats:
        pairs = zip(metrics, terms[folds], strict=True)
        return np.concatenate(
            [metric.curves(each, scored[folds], schedule) for metric, each in pairs]
        )

    return lambda schedule: {folds: score(folds, schedule) for folds in fold_sets}


def subtrees_of(
    fitted: FittedTree, combinations: dict[int, TreeParams], scorer: Scorer, control: Control
) -> dict[int, Subtrees]:
    """Each combination's scored path. Those that cut the tree alike share one."""
    known: dict[tuple[str, bytes], Subtrees] = {}
    subtrees = {}
    for number, params in combinations.items():
        splits, risk = fitted.splits(params), params.pruning_risk
        key = risk, np.packbits(splits).tobytes()
        if key not in known:
            control.check()
            schedule, breakpoints = fitted.path(splits, risk)
            depths = schedule.depths(fitted.growth.depth)
            known[key] = Subtrees(breakpoints, schedule.leaves(), depths, scorer(schedule))
        subtrees[number] = known[key]
    return subtrees


def baseline_score(metric: Metric, training: Training) -> float:
    """The score of the best constant prediction."""
    task, y, w, root = training.task, training.target, training.weight, np.full(1, -1, np.int32)
    rows = RoutedRows(task, root, np.zeros(len(y), np.int32), y, w)
    constants = task.constants(metric, task.values(rows.tally, np.array([rows.total])), y, w)
    terms = np.array([metric.terms(constant, rows) for constant in constants])
    return float(metric.curves(terms, rows, Schedule(root + 1, root + 2, 1)).max())
