"""Scoring a frozen model on labelled rows. Whether it may be scored is the ledger's decision."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from prunery.arrays import LARGEST, Flags, Floats, Longs, near_one
from prunery.errors import InvalidInput
from prunery.evaluation.copies import first_copies
from prunery.evaluation.evidence.errors import confusion_matrix, residuals_of
from prunery.evaluation.evidence.gather import evidence_of
from prunery.evaluation.intervals import difference_interval
from prunery.evaluation.scored import Scored, aligned, codes_of
from prunery.model.encoding import UNSEEN, positions
from prunery.model.frozen import Feature, FrozenModel
from prunery.model.predictor import Predictor
from prunery.results.testing import Comparison, HoldoutResult
from prunery.spec import COPIES, Label
from prunery.tables.convert import conform
from prunery.tables.table import Column, Table

_MOST_UNSEEN = 1_000
"""Further labels that training never saw count as one, since some metrics take labels² memory."""


class Answers(NamedTuple):
    """What each row of a table is scored against."""

    target: str
    truth: pl.Series
    weight: Floats
    exposure: Floats | None = None
    """If given, `truth` is a count, and the weight includes the exposure."""

    @property
    def usable(self) -> Flags:
        return np.asarray(self.truth.is_not_null().to_numpy() & (self.weight > 0))

    def require_known(self, classes: Sequence[Label] | None) -> None:
        """Refuse rows that could only be scored as all wrong, or not at all."""
        truth = self.truth.filter(self.usable)
        if truth.is_empty():
            raise InvalidInput(
                f"No row has both a {self.target!r} and some weight. Send labelled rows."
            )
        if classes and (positions(truth, classes) == UNSEEN).all():
            raise InvalidInput(
                f"No label in {self.target!r} is one of the model's classes: it has {truth[0]!r} "
                f"where the model has, for one, {classes[0]!r}. Spell the labels as in training."
            )


class Rival(NamedTuple):
    id: str
    model: FrozenModel


def answers_for(model: FrozenModel, table: Table) -> Answers:
    return read_answers(table, model.target, model.classes, model.weight, model.exposure)


def read_answers(
    table: Table,
    target: Column,
    classes: Sequence[Label] | None,
    weight: str | None,
    exposure: str | None = None,
) -> Answers:
    """A table's target, weights and exposure, read and checked as they were in training."""
    levels = [label for label in classes or () if isinstance(label, str)]
    truth = _read_features(table, [Feature(column=target, levels=levels)]).to_series().alias("")
    labelled = truth.is_not_null().to_numpy()

    def refuse(name: str, wrong: Flags, problem: str) -> None:
        if len(rows := np.flatnonzero(wrong & labelled)):
            raise InvalidInput(
                f"{name!r} is {problem} in row {rows[0]} of the test rows (counting from 0). "
                "Mend or remove that row."
            )

    def amounts(name: str) -> Floats:
        cells = conform(table, [Column(name=name, type="number")], {}).to_series().alias("")
        values = np.where(labelled, cells.fill_null(0).to_numpy(), 0.0)
        refuse(name, values < 0, "negative")
        refuse(name, values > LARGEST, f"beyond {LARGEST}")
        return values

    weights = np.ones(len(truth)) if weight is None else amounts(weight)
    if not classes:
        refuse(target.name, np.abs(truth.to_numpy()) > LARGEST, f"beyond {LARGEST}")
    if exposure is None:
        return Answers(target.name, truth, weights)
    exposures, counts = amounts(exposure), truth.to_numpy()
    refuse(target.name, counts < 0, "negative")
    refuse(exposure, counts > LARGEST * exposures, "0, or all but, for a count that is not")
    return Answers(target.name, truth, weights * exposures, exposures)


def _read_features(table: Table, features: Iterable[Feature]) -> pl.DataFrame:
    """A table's columns in the types that they had in training."""
    columns, levels = [], {}
    for feature in features:
        columns.append(feature.column)
        if feature.column.type == "category":
            levels[feature.name] = list(map(str, feature.levels or ()))
    return conform(table, columns, levels)


@np.errstate(all="ignore")  # A figure that overflows is left out.
def evaluate(
    model: FrozenModel,
    table: Table,
    answers: Answers,
    rows: Flags,
    group: str | None = None,
    rival: Rival | None = None,
) -> HoldoutResult:
    """Score a model, and any rival under its scoring, on some of the usable rows of a table.

    Rows that share a value of `group` are not independent, so intervals count them as one unit.
    """
    truth, weight = answers.truth.filter(rows), answers.weight[rows]
    weight = near_one(weight)
    units = np.arange(len(truth))
    if group == COPIES:
        units = codes_of(pl.Series(first_copies(table, answers.target)[rows]))
    elif group in table.columns:
        units = codes_of(table.cells(group).filter(rows))
    labels = list(dict.fromkeys([*(model.classes or ()), *((rival and rival.model.classes) or ())]))
    values = _label_codes(truth, labels) if labels else truth.to_numpy()
    if answers.exposure is not None:
        values = values / answers.exposure[rows]

    def scored_by(judged: FrozenModel) -> Scored:
        predictor, leaves = Predictor(judged), np.zeros(len(truth), np.int32)
        if predictor.required:
            leaves = predictor.leaves(_read_features(table, predictor.required).filter(rows))
        return Scored(model, labels, *aligned(predictor, labels), leaves, values, weight, units)

    scored = scored_by(model)
    slices = [table.frame[name].filter(rows) for name in model.slices if name in table.columns]
    evidence = evidence_of(scored, slices, leaves=scored)
    return HoldoutResult(
        status="evaluated",
        scoring=model.scoring,
        score=scored.scores.get(model.scoring),
        interval=evidence.intervals.get(model.scoring) if model.scoring in scored.scores else None,
        metrics=scored.scores,
        rows=len(truth),
        comparison=rival and _comparison(scored, scored_by(rival.model), rival.id),
        confusion_matrix=confusion_matrix(scored),
        residuals=residuals_of(scored),
        evidence=evidence,
    )


def _comparison(ours: Scored, theirs: Scored, rival_id: str) -> Comparison:
    metric = ours.scoring
    score, its_score = ours.scores.get(metric.name), theirs.scores.get(metric.name)
    paired = Comparison(model_id=rival_id, score=its_score)
    if score is not None and its_score is not None:
        influence = ours.influence(metric, score) - theirs.influence(metric, its_score)
        paired.difference = score - its_score
        paired.interval = difference_interval(score - its_score, influence)
    return paired


def _label_codes(truth: pl.Series, labels: list[Label]) -> Longs:
    codes = positions(truth, labels).astype(np.int64)
    if (unseen := codes == UNSEEN).any():
        codes[unseen] = len(labels) + np.minimum(codes_of(truth.filter(unseen)), _MOST_UNSEEN)
    return codes
