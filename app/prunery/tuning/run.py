"""The whole procedure, from a table and a spec to a frozen model and its estimate.

`tune` takes the steps in one process. The service takes the same steps apart: the API plans, any
worker searches a setting, and one concludes. Only after that may the ledger open the test rows.
"""

from dataclasses import dataclass, replace
from typing import get_args

import polars as pl

from prunery.control import Control
from prunery.evaluation.diagnosis import diagnose
from prunery.evaluation.diagnosis.case import Case
from prunery.evaluation.diagnosis.probes import count_duplicates
from prunery.limits import Limits
from prunery.model.frozen import FrozenModel
from prunery.model.path_trees import PathTrees
from prunery.results.tuning import Candidate, DepthCurve, Finding, TuningResult
from prunery.spec import Rule, RunSpec
from prunery.tables.table import Table
from prunery.tuning.cutoff import choose_cut, operating_point
from prunery.tuning.freeze import freeze_winner
from prunery.tuning.planning.plan import Plan, plan_run
from prunery.tuning.problem import Problem, prepare
from prunery.tuning.search.results import SearchResult
from prunery.tuning.search.setting import search
from prunery.tuning.selection.summary import CVSummary


@dataclass(frozen=True)
class Outcome:
    model: FrozenModel
    result: TuningResult
    path: pl.DataFrame
    """The selected combination's path, largest tree first, with the fields of PathStep."""
    path_trees: PathTrees
    candidates: list[Candidate]
    depth_curve: DepthCurve


def tune(spec: RunSpec, table: Table, limits: Limits, control: Control) -> Outcome:
    # 1. Seal the test rows. From the rest, resolve the defaults and assign the folds.
    return run_plan(plan_run(spec, table, limits), table, control)


def run_plan(plan: Plan, table: Table, control: Control) -> Outcome:
    # 2. Encode and sort the training rows.
    problem = prepare(plan, table, control)
    control.suit(problem.training.columns.values.size)
    # 3. For each growth setting, grow a tree on each training set and score all its subtrees.
    searches = [search(problem, setting, control) for setting in control.in_parts(plan.settings)]
    return conclude(problem, searches, control)


def conclude(problem: Problem, searches: list[SearchResult], control: Control) -> Outcome:
    plan, training, spec = problem.plan, problem.training, problem.plan.spec
    # 4. Select one tree by cross-validation, choose any cut-off for it, and freeze it.
    cv = CVSummary(plan, searches)
    selected, candidates = cv.choice(spec.selection.rule), cv.candidates()
    cut = choose_cut(problem, problem.loops.final, selected, control)[0] if spec.cutoff else None
    if cut is not None:
        training = replace(training, task=training.task.cut_at(cut.threshold))
    model, path_trees = freeze_winner(training, *cv.winner(), selected, spec.scoring)
    # 5. Estimate the procedure: select again without each outer fold, and score the pick there.
    nested = cv.nested_cv(selected) if spec.cv.nested else None
    result = TuningResult(
        rows=plan.row_counts,
        task=spec.task,
        scoring=spec.scoring,
        positive_class=model.positive_class,
        left_out=plan.left_out,
        notes=plan.notes,
        baseline_score=cv.baseline.mean(),
        selected=selected,
        alternatives={rule: cv.choice(rule) for rule in get_args(Rule)},
        unconstrained=cv.unconstrained(),
        pre_pruned=cv.pre_pruned(),
        post_pruned=cv.post_pruned(),
        nested_cv=nested,
        ceiling=cv.ceiling(nested, candidates[0]),
        by_size=cv.by_size(),
        feature_importances=model.feature_importances,
        duplicate_rows=count_duplicates(training),
        diagnosis=[],
    )
    if cut is not None:
        result.cutoff = operating_point(problem, model, cut, selected, nested, control)
    # 6. Say what the figures mean.
    case = Case(spec, training, result, candidates, problem.loops.first_deal, plan.doubts)
    result.diagnosis = diagnose(case)
    if result.cutoff and not result.cutoff.met:
        result.diagnosis.insert(0, Finding(code="cutoff_not_met", message=result.cutoff.message))
    return Outcome(model, result, cv.path(), path_trees, candidates, cv.depth_curve())
