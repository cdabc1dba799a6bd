"""A run's last step: select from the units' findings, freeze the winner and state the evidence."""

from dataclasses import dataclass
from typing import get_args

import numpy as np
import polars as pl

from prunery.control import Control
from prunery.evaluation.diagnosis import diagnose
from prunery.evaluation.screening import count_duplicates
from prunery.model.frozen import Cutback, FrozenModel
from prunery.results.tuning import Candidate, DepthCurve, RowCounts, TuningResult
from prunery.spec import Rule
from prunery.tables.table import Table
from prunery.tuning.freeze import freeze
from prunery.tuning.packing import unpack
from prunery.tuning.planning.folds import DROPPED
from prunery.tuning.planning.plan import Plan
from prunery.tuning.problem import Problem, prepare
from prunery.tuning.scoring import baseline_score
from prunery.tuning.search.results import CUTBACK_LEAVES, Findings
from prunery.tuning.search.setting import search
from prunery.tuning.selection.summary import Evidence


@dataclass(frozen=True)
class Outcome:
    model: FrozenModel
    result: TuningResult
    path: pl.DataFrame
    """The selected combination's path, largest tree first, with the fields of PathStep."""
    candidates: list[Candidate]
    depth_curve: DepthCurve
    cutback: Cutback


def tune(plan: Plan, table: Table, control: Control) -> Outcome:
    """A whole run, in this process."""
    problem = prepare(plan, table, control)
    return conclude(problem, [search(problem, unit, control) for unit in range(plan.units)])


def conclude(problem: Problem, results: list[bytes]) -> Outcome:
    """`results` are what `search` gave for each unit, in order."""
    plan, training, spec = problem.plan, problem.training, problem.plan.spec
    evidence = Evidence(plan, [unpack(result, Findings) for result in results])
    alternatives = {rule: evidence.choice(rule) for rule in get_args(Rule)}
    selected = alternatives[spec.selection.rule]

    trail, step = evidence.winner()
    tree, _ = trail.top.cut(trail.leaf_from > step)
    model = freeze(training, tree, selected.params, selected.shrinkage)
    shown, kept = trail.top.cut(trail.leaf_from > 1 + np.argmax(trail.leaves <= CUTBACK_LEAVES))
    cutback = Cutback(
        model=freeze(training, shown, selected.params, selected.shrinkage),
        leaf_from=np.append(0.0, trail.breakpoints)[trail.leaf_from[kept]].tolist(),
    )

    result = TuningResult(
        rows=RowCounts(
            train=len(training.target),
            test=len(plan.test_rows),
            dropped=np.count_nonzero(plan.folds[0] == DROPPED),
        ),
        task=model.task,
        scoring=model.scoring,
        positive_class=model.positive_class,
        left_out=plan.left_out,
        notes=plan.notes,
        baseline_score=baseline_score(training.objective, training.target, training.weight),
        selected=selected,
        alternatives=alternatives,
        unconstrained=evidence.unconstrained(),
        pre_pruned=evidence.pre_pruned(),
        post_pruned=evidence.post_pruned(),
        nested_cv=evidence.nested_cv(selected) if spec.cv.nested else None,
        feature_importances=model.feature_importances,
        duplicate_rows=count_duplicates(training),
        diagnosis=[],
    )
    candidates = evidence.candidates()
    result.diagnosis = diagnose(problem, result, candidates)
    return Outcome(model, result, evidence.path(), candidates, evidence.depth_curve(), cutback)
