"""The outer folds' predictions and their evidence, worked out after the run.

A result keeps what each outer fold picked, so those few trees can be grown again.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from prunery.arrays import Ints
from prunery.control import Control
from prunery.errors import Conflict, Remedy
from prunery.evaluation.evidence.errors import confusion_matrix, residuals_of
from prunery.evaluation.evidence.gather import evidence_of
from prunery.evaluation.evidence.stability import stability_of
from prunery.evaluation.scored import Scored
from prunery.model.frozen import FrozenModel
from prunery.model.predictor import Predictor
from prunery.model.rules import label_text
from prunery.results.tuning import TuningResult
from prunery.results.validation import Validation
from prunery.tables.table import Table
from prunery.tuning.freeze import freeze
from prunery.tuning.held_out import HeldOut, held_out, pooled
from prunery.tuning.planning.plan import Plan
from prunery.tuning.problem import prepare

_BATCH_CELLS = 1_000_000


@dataclass(frozen=True)
class OutOfFold:
    """Each training row as predicted by the tree that was tuned without its fold.

    There is a prediction for each repeat. In time order the first fold only trains, and has none.
    """

    plan: Plan
    trees: list[FrozenModel]
    row: Ints
    """By prediction, as are the next two: its row of the table."""
    repeat: Ints
    scored: Scored

    def frames(self, table: Table) -> Iterator[pl.DataFrame]:
        """The predictions in batches of bounded size. The table needs the spec's `roles`."""
        spec, scored = self.plan.spec, self.scored
        size = max(_BATCH_CELLS // (len(scored.labels) + 4), 1)
        for start in range(0, len(self.row), size):
            at = slice(start, start + size)
            row, repeat = self.row[at], self.repeat[at]
            columns = {"row": row, "fold": self.plan.folds[repeat, row]}
            if scored.labels:
                labels = pl.Series(map(label_text, scored.labels))
                columns["truth"] = labels[scored.truth[at]]
                columns["prediction"] = labels[scored.predicted[at]]
                for label, each in zip(
                    scored.labels, scored.values[scored.leaf[at]].T, strict=True
                ):
                    columns[f"probability_{label_text(label)}"] = each
            else:
                columns["truth"] = table.cells(spec.target)[row]
                columns["prediction"] = scored.predicted[at]
            for role, column in (("weight", spec.weight), ("exposure", spec.exposure)):
                if column is not None:
                    columns[role] = table.cells(column)[row]
            if spec.cv.repeats > 1:
                columns["repeat"] = repeat + 1
            yield pl.DataFrame(columns)


def out_of_fold(
    plan: Plan, table: Table, result: TuningResult, control: Control, *remedies: Remedy
) -> OutOfFold:
    """Raises Conflict, with the `remedies`, unless the run's outer trees can be had again."""
    if result.nested_cv is None:
        cause = "This run has no out-of-fold predictions, which need cv.nested."
        raise Conflict(cause, *remedies)
    problem, spec, picks = prepare(plan, table, control), plan.spec, result.nested_cv.folds
    splits = problem.loops.final.splits

    def regrown(i: int) -> tuple[HeldOut, FrozenModel]:
        pick = picks[i]
        fold = held_out(problem, splits[i], pick, control).cut_at(pick.threshold)
        if not math.isclose(fold.score(spec.metric), pick.score, rel_tol=1e-6, abs_tol=1e-9):
            raise Conflict(
                "This run kept no out-of-fold predictions, and they cannot be worked out: it was "
                "tuned by an earlier release, whose trees this one does not grow again.",
                *remedies,
            )
        about = pick.params, pick.shrinkage, spec.scoring, problem.loops.rows(splits[i].train)
        return fold, freeze(problem.training, fold.fitted, *about)

    folds, trees = zip(*control.map(regrown, range(len(picks))), strict=True)
    rows = plan.train_rows[np.concatenate([fold.rows for fold in folds])]
    repeats = np.array([split.scored.assignment for split in splits], np.int32)
    repeat = np.repeat(repeats, [len(fold.rows) for fold in folds])
    order = np.lexsort((rows, repeat))
    scored = pooled(problem, trees[0], folds).take(order)
    return OutOfFold(plan, list(trees), rows[order], repeat[order], scored)


@np.errstate(all="ignore")  # A figure that overflows is left out.
def validation(
    folds: OutOfFold, table: Table, model: FrozenModel, slices: Sequence[str] | None = None
) -> Validation:
    """The evidence for a run's model, broken down by the spec's `slices` unless given others."""
    scored, predictor = folds.scored, Predictor(model)
    once = np.flatnonzero(folds.repeat == 0)
    in_leaves = replace(
        scored.take(once),
        values=predictor.values,
        choices=predictor.labels.astype(np.int64),
        leaf=_leaves(predictor, table, folds.row[once]),
    )
    names = dict.fromkeys(folds.plan.spec.slices if slices is None else slices)
    return Validation(
        **dict(evidence_of(scored, (table.frame[name][folds.row] for name in names), in_leaves)),
        scoring=model.scoring,
        positive_class=model.positive_class,
        confusion_matrix=confusion_matrix(scored),
        residuals=residuals_of(scored),
        stability=stability_of(model, folds.trees),
    )


def _leaves(predictor: Predictor, table: Table, rows: Ints) -> Ints:
    if not predictor.required:
        return np.zeros(len(rows), np.int32)
    return predictor.leaves(pl.DataFrame([table.frame[f.name][rows] for f in predictor.required]))
