"""Scoring a frozen model on labelled rows. Whether it may be scored is the ledger's decision."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from prunery.arrays import Flags, Floats, Ints, Longs
from prunery.errors import InvalidInput
from prunery.evaluation import intervals
from prunery.metrics import METRICS
from prunery.metrics.cases import Cases, ClassCases, NumberCases
from prunery.metrics.record import sum_by
from prunery.model.encoding import UNSEEN, positions, ranks_of
from prunery.model.frozen import Feature, FrozenModel
from prunery.model.predictor import Predictor
from prunery.results.testing import (
    Comparison,
    ConfusionMatrix,
    HoldoutResult,
    ResidualBand,
    Residuals,
)
from prunery.spec import Label
from prunery.tables.convert import conform
from prunery.tables.table import Column, Table

_Values = NDArray[Any]
"""By row: a number, or the code of a label."""

_MOST_UNSEEN = 1_000
"""Further labels that training never saw count as one, since some metrics take labels² memory."""
_MATRIX_LABELS = 50
_BANDS = 20
_LEAST_BAND_ROWS = 5
"""The means of a smaller band would all but give its cells away, so it is left out."""


class Answers(NamedTuple):
    """What each row of a table is scored against."""

    target: str
    truth: pl.Series
    weight: Floats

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


def read_answers(
    table: Table, target: Column, classes: Sequence[Label] | None, weight: str | None
) -> Answers:
    """A table's target and weights, read as they were in training."""
    levels = [label for label in classes or () if isinstance(label, str)]
    truth = _read_features(table, [Feature(column=target, levels=levels)]).to_series().alias("")
    if weight is None:
        return Answers(target.name, truth, np.ones(len(truth)))
    weights = (
        conform(table, [Column(name=weight, type="number")], {}).to_series().alias("").fill_null(0)
    )
    if (negative := (weights < 0).arg_true()).len():
        raise InvalidInput(
            f"The weight {weight!r} is negative in row {negative[0]} of the test rows (counting "
            "from 0). Mend or remove that row."
        )
    return Answers(target.name, truth, weights.to_numpy())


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
    scoring, units = METRICS[model.scoring], np.arange(len(truth))
    if group in table.columns:
        units = _codes(table.cells(group).filter(rows))
    labels = list(dict.fromkeys([*(model.classes or ()), *((rival and rival.model.classes) or ())]))
    values: _Values = _label_codes(truth, labels) if labels else truth.to_numpy()

    def judge(judged: FrozenModel) -> tuple[dict[str, float], Floats, _Values]:
        """Its metrics, each unit's influence on its score, and its prediction for each row."""
        predictor = Predictor(judged)
        leaves = np.zeros(len(truth), np.int32)
        if predictor.required:
            leaves = predictor.leaves(_read_features(table, predictor.required).filter(rows))
        cases: Cases
        if labels:
            cases, case = _classified(model, predictor, labels, values, leaves, weight)
        else:
            cases = NumberCases(values, predictor.values[leaves, 0], weight)
            case = np.arange(len(truth))
        metrics = cases.scores(scoring)
        slopes = scoring.slopes(cases, metrics.get(model.scoring, np.nan))
        return metrics, sum_by(units, weight * slopes[case]), cases.predicted[case]

    metrics, influence, predicted = judge(model)
    score = metrics.get(model.scoring)
    result = HoldoutResult(
        status="evaluated", scoring=model.scoring, score=score, metrics=metrics, rows=len(truth)
    )
    if score is not None:
        trials = len(influence)
        if labels and model.scoring != "accuracy":
            trials = min(trials, _rarest(values), _rarest(predicted))
        result.interval = intervals.score_interval(scoring, score, influence, trials)
    if labels:
        result.confusion_matrix = _confusion(labels, values, predicted)
    elif "neg_mean_squared_error" in metrics and len(truth) >= _LEAST_BAND_ROWS:
        result.residuals = _residuals(values - predicted, predicted)
    if rival is not None:
        its_metrics, its_influence, _ = judge(rival.model)
        paired = Comparison(model_id=rival.id, score=its_metrics.get(model.scoring))
        if score is not None and paired.score is not None:
            paired.difference = difference = score - paired.score
            paired.interval = intervals.difference_interval(difference, influence - its_influence)
        result.comparison = paired
    return result


def _codes(cells: pl.Series) -> Longs:
    """Distinct values numbered from 0, with missing as one more."""
    ranks = ranks_of(cells)
    return np.where(ranks > 0, ranks - 1, ranks.max())


def _label_codes(truth: pl.Series, labels: list[Label]) -> Longs:
    codes = positions(truth, labels).astype(np.int64)
    if (unseen := codes == UNSEEN).any():
        codes[unseen] = len(labels) + np.minimum(_codes(truth.filter(unseen)), _MOST_UNSEEN)
    return codes


def _rarest(codes: _Values) -> int:
    return int(np.unique_counts(codes).counts.min())


def _classified(
    model: FrozenModel,
    predictor: Predictor,
    labels: list[Label],
    truth: Longs,
    leaves: Ints,
    weight: Floats,
) -> tuple[ClassCases, Longs]:
    """The distinct pairs of truth and leaf, under `model`'s rules of scoring, and each row's."""
    reached, leaf = np.unique(leaves, return_inverse=True)
    pairs, case = np.unique(truth * len(reached) + leaf, return_inverse=True)
    truth, leaf = np.divmod(pairs, len(reached))
    position = {label: i for i, label in enumerate(labels)}
    own = np.array([position[label] for label in predictor.model.classes or ()])
    probabilities = np.zeros((len(reached), len(labels)))
    probabilities[:, own] = predictor.values[reached]
    predicted = own[predictor.labels[reached]][leaf]

    cost = None
    if model.decision is not None and model.decision.costs is not None:
        # A mistake that involves a label with no stated cost costs the most that it could.
        costs = np.pad(model.decision.costs, (0, 1), mode="maximum")
        last = len(costs) - 1
        cost = costs[np.minimum(truth, last), np.minimum(predicted, last)]
        cost[(truth == predicted) & (truth >= last)] = 0
    positive = None if model.positive_class is None else position[model.positive_class]
    weights = sum_by(case, weight)
    return ClassCases(truth, predicted, weights, leaf, probabilities, positive, cost), case


def _confusion(labels: list[Label], truth: Longs, predicted: Longs) -> ConfusionMatrix:
    sizes = np.bincount(truth, minlength=len(labels))
    shown = np.sort(np.argsort(-sizes[: len(labels)], kind="stable")[:_MATRIX_LABELS])
    names: list[Label | None] = [labels[i] for i in shown]
    if len(shown) < len(sizes):
        names.append(None)
    place = np.full(len(sizes), len(shown))
    place[shown] = np.arange(len(shown))
    counts = np.bincount(place[truth] * len(names) + place[predicted], minlength=len(names) ** 2)
    return ConfusionMatrix(labels=names, counts=counts.reshape(len(names), -1).tolist())


def _residuals(residuals: Floats, predicted: Floats) -> Residuals:
    # Round edges that span all but the worst 1%. Exact ones would be cell values in disguise.
    least = max(np.quantile(np.abs(residuals), 0.99), 1e-9 * np.abs(predicted).max(), 1e-99) / 12.5
    steps = 10 ** np.floor(np.log10(least)) * np.array([1, 2, 5, 10, 20])
    edges = steps[steps >= least][0] * np.arange(-12.5, 13)
    counts, _ = np.histogram(residuals.clip(edges[0], edges[-1]), edges)

    _, leaf, sizes = np.unique(predicted, return_inverse=True, return_counts=True)
    n_bands = np.clip(len(leaf) // (2 * _LEAST_BAND_ROWS), 1, _BANDS)
    band = ((sizes.cumsum() - sizes / 2) * n_bands // len(leaf))[leaf]
    bands = [
        ResidualBand(
            rows=rows.sum(),
            predicted=predicted[rows].mean(),
            mean=residuals[rows].mean(),
            sd=residuals[rows].std(),
        )
        for rows in (band == i for i in range(n_bands))
        if rows.sum() >= _LEAST_BAND_ROWS
    ]
    return Residuals(edges=edges.tolist(), counts=counts.tolist(), bands=bands)
