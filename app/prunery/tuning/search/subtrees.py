"""Every candidate that one grown tree stands for, scored without growing or predicting again."""

from collections.abc import Callable, Collection
from dataclasses import dataclass

import numpy as np

from prunery.arrays import Floats, Ints, Longs
from prunery.control import Control
from prunery.engine.pruning.path import Schedule
from prunery.engine.tree import route
from prunery.tuning.fitting import Fitted
from prunery.tuning.planning.schemes import Part
from prunery.tuning.problem import Problem
from prunery.tuning.scoring import METRICS, Prediction, Scored, Terms
from prunery.tuning.search.grid import Params
from prunery.tuning.selection.rules import needs_log_loss, strengths_of

Scorer = Callable[[Schedule], dict[Part, Floats]]
"""For each set of scored rows, (series, steps) scores. Series are as in `Contenders.cv`."""


@dataclass(frozen=True)
class Subtrees:
    """A pruning path, reduced to what contests need so that its tree can be let go."""

    breakpoints: Floats
    leaves: Longs
    depth: Ints
    scores: dict[Part, Floats]


def scorer_for(problem: Problem, fitted: Fitted, parts: Collection[Part]) -> Scorer:
    """Route each part's rows through the tree once, and reduce them to terms by node."""
    training, spec = problem.training, problem.plan.spec
    objective = training.objective
    metrics = [METRICS[objective.scoring], *[METRICS["neg_log_loss"]] * needs_log_loss(spec)]

    def routed(rows: Ints) -> Scored:
        leaves = route(fitted.tree, training.columns.values, rows)
        return Scored(
            objective, fitted.tree.left, leaves, training.target[rows], training.weight[rows]
        )

    scored = {part: routed(problem.contests.rows(part)) for part in parts}
    series: dict[Part, list[list[Terms]]] = {part: [[] for _ in metrics] for part in parts}
    for strength in strengths_of(spec):
        values = fitted.values(strength)
        predicted = Prediction(values, fitted.labels(values))
        for part, rows in scored.items():
            for metric, found in zip(metrics, series[part], strict=True):
                found.append(metric.terms(predicted, rows))
    terms = {part: [np.array(found) for found in each] for part, each in series.items()}

    def score(part: Part, schedule: Schedule) -> Floats:
        pairs = zip(metrics, terms[part], strict=True)
        return np.concatenate(
            [metric.curves(each, scored[part], schedule) for metric, each in pairs]
        )

    return lambda schedule: {part: score(part, schedule) for part in parts}


def subtrees_of(
    fitted: Fitted, combinations: dict[int, Params], scorer: Scorer, control: Control
) -> dict[int, Subtrees]:
    """Each combination's scored path. Those that cut the tree alike share one."""
    known: dict[tuple[str, bytes], Subtrees] = {}
    subtrees = {}
    for number, params in combinations.items():
        splits, risk = fitted.splits(params), params["pruning_risk"]
        key = risk, np.packbits(splits).tobytes()
        if key not in known:
            control.check()
            schedule, breakpoints = fitted.path(splits, risk)
            depths = schedule.depths(fitted.growth.depth)
            known[key] = Subtrees(breakpoints, schedule.leaves(), depths, scorer(schedule))
        subtrees[number] = known[key]
    return subtrees
