"""A run's last step: select from the units' findings, freeze the winner and state the evidence."""

from dataclasses import dataclass
from typing import get_args

import numpy as np
import polars as pl

from app.model.frozen import Cutback, FrozenModel
from app.results.tuning import Candidate, DepthCurve, RowCounts, TuningResult
from app.spec import Rule
from app.tables.table import Table
from app.tuning.control import Control
from app.tuning.diagnosis import diagnose
from app.tuning.evidence import Evidence
from app.tuning.findings import CUTBACK_LEAVES, Findings
from app.tuning.folds import DROPPED
from app.tuning.freeze import freeze
from app.tuning.packing import unpack
from app.tuning.plan import Plan
from app.tuning.problem import Problem, prepare
from app.tuning.scoring import baseline_score
from app.tuning.screening import count_duplicates
from app.tuning.search import search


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
