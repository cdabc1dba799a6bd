"""Every candidate that one grown tree stands for, scored without growing or predicting again."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

import numpy as np

from prunery.arrays import Floats, Ints, Longs
from prunery.builders.fitted import FittedTree
from prunery.control import Control
from prunery.engine.pruning.path import Schedule
from prunery.metrics import Metric
from prunery.metrics.record import Terms
from prunery.spec import TreeParams
from prunery.tuning.planning.loops import FoldSet
from prunery.tuning.problem import Problem

Curves = Callable[[Schedule], dict[FoldSet, Floats]]
"""For each set of scored rows, (series, steps) scores."""


@dataclass(frozen=True)
class Subtrees:
    """A pruning path, reduced to what selection needs so that its tree can be let go."""

    breakpoints: Floats
    leaves: Longs
    depth: Ints
    scores: dict[FoldSet, Floats]


class Scorer:
    """Scores a tree's subtrees on some sets of rows, each of which it routes once."""

    def __init__(
        self, problem: Problem, fitted: FittedTree, train: Ints, fold_sets: Collection[FoldSet]
    ) -> None:
        training, spec, tree = problem.training, problem.plan.spec, fitted.tree
        self._fitted, self._constant = fitted, training.constant(spec.metric, train)
        self._routed = {f: training.routed(tree, problem.loops.rows(f)) for f in fold_sets}

    def of(self, metrics: list[Metric], strengths: Sequence[float]) -> Curves:
        """Reduce the rows to terms by node, for one series for each metric and strength."""
        series: dict[FoldSet, list[list[Terms]]] = {f: [[] for _ in metrics] for f in self._routed}
        for strength in strengths:
            predicted = self._fitted.predict(strength, self._constant)
            for folds, rows in self._routed.items():
                for metric, found in zip(metrics, series[folds], strict=True):
                    found.append(metric.terms(predicted, rows))
        terms = {folds: [np.array(found) for found in each] for folds, each in series.items()}

        def score(folds: FoldSet, schedule: Schedule) -> Floats:
            pairs, rows = zip(metrics, terms[folds], strict=True), self._routed[folds]
            return np.concatenate([metric.scores(each, rows, schedule) for metric, each in pairs])

        return lambda schedule: {folds: score(folds, schedule) for folds in terms}


def subtrees_of(
    fitted: FittedTree, combinations: dict[int, TreeParams], curves: Curves, control: Control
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
            known[key] = Subtrees(breakpoints, schedule.leaves(), depths, curves(schedule))
        subtrees[number] = known[key]
    return subtrees
