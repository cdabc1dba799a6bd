"""Test metrics against scikit-learn on the plain rows, and intervals against simulation."""

import json
from dataclasses import replace
from typing import get_args

import numpy as np
import polars as pl
import pytest
from scipy.stats import binomtest
from sklearn import metrics

from prunery.errors import InvalidInput
from prunery.evaluation.holdout import Rival, evaluate, read_answers
from prunery.metrics import METRICS
from prunery.metrics.cases import ClassCases, NumberCases
from prunery.model.frozen import Decision
from prunery.model.predictor import Predictor
from prunery.spec import Scoring
from prunery.tables.table import DTYPES, Column, Table
from tests.support.trees import chain

REGRESSION = [
    "r2",
    "neg_mean_squared_error",
    "neg_root_mean_squared_error",
    "neg_mean_absolute_error",
]
BINARY = [name for name in get_args(Scoring) if METRICS[name].task == "classification"]
ONLY_BINARY = ["f1", "precision", "recall", "roc_auc", "average_precision"]
MULTICLASS = [name for name in BINARY if name not in ONLY_BINARY]
CASES = [
    *((scoring, 2) for scoring in BINARY),
    *((scoring, 6) for scoring in MULTICLASS),
    *((scoring, 0) for scoring in REGRESSION),
]


def model_for(scoring, n_classes, leaves=12, seed=0, weight=None):
    """A tree with a leaf for each whole `amount`. Of two classes, the first is the positive."""
    classes = [f"c{i:03}" for i in range(n_classes)] or None
    fields = {"scoring": scoring, "weight": weight}
    if n_classes == 2:
        fields["positive_class"] = classes[0]
    if scoring == "neg_cost":
        costs = np.random.default_rng(1).integers(1, 9, (n_classes, n_classes))
        np.fill_diagonal(costs, 0)
        fields["decision"] = Decision(rule="least_expected_cost", costs=costs.tolist())
    return chain(leaves - 1, classes=classes, seed=seed).model_copy(update=fields)


def draw(model, rows, seed):
    """Rows whose targets follow the model's leaves."""
    rng = np.random.default_rng(seed)
    amount = rng.integers(0, model.nodes.feature.count(None), rows).astype(float)
    frame = pl.DataFrame({"amount": amount, "w": rng.uniform(0.2, 3, rows)})
    values = np.array(model.nodes.value)[Predictor(model).leaves(frame)]
    if model.classes is None:
        return frame.with_columns(outcome=values[:, 0] + rng.normal(0, 4, rows))
    drawn = (values.cumsum(axis=1)[:, :-1] < rng.random((rows, 1))).sum(axis=1)
    return frame.with_columns(outcome=np.array(model.classes)[drawn])


def score(model, frame, **options):
    kinds = {str(dtype): kind for kind, dtype in DTYPES.items()}
    table = Table(frame, {c.name: Column(name=c.name, type=kinds[str(c.dtype)]) for c in frame})
    answers = read_answers(table, model.target, model.classes, model.weight)
    result = evaluate(model, table, answers, answers.usable, **options)
    json.dumps(result.model_dump(), allow_nan=False)
    return result


def reference(model, frame):
    """The model's scoring, by scikit-learn on every row."""
    predictor, name = Predictor(model), model.scoring
    leaves, truth = predictor.leaves(frame), frame["outcome"].to_numpy()
    weight = frame["w"].to_numpy() if model.weight else None
    if model.classes:
        truth = np.searchsorted(model.classes, truth)
    labels, values = predictor.labels[leaves] if model.classes else None, predictor.values[leaves]
    if name == "neg_cost":
        return -np.average(np.array(model.decision.costs)[truth, labels], weights=weight)
    scorer = metrics.get_scorer(name)
    options = scorer._kwargs | {"sample_weight": weight}
    if name in ONLY_BINARY or (name == "roc_auc_ovr" and len(model.classes) == 2):
        truth, labels, values = truth == 0, labels == 0, values[:, 0]
    if name in REGRESSION:
        predicted = values[:, 0]
    else:
        predicted = labels if scorer._response_method == "predict" else values
    return scorer._sign * scorer._score_func(truth, predicted, **options)


@pytest.mark.parametrize("weight", [None, "w"])
@pytest.mark.parametrize(("scoring", "n_classes"), CASES)
def test_each_scoring_equals_scikit_learns(scoring, n_classes, weight):
    model = model_for(scoring, n_classes, weight=weight)
    frame = draw(model, 300, seed=1)
    result = score(model, frame)
    assert result.score == pytest.approx(reference(model, frame), abs=1e-12)
    assert result.metrics[scoring] == result.score
    assert result.interval[0] < result.score < result.interval[1]


@pytest.mark.parametrize(("scoring", "n_classes"), CASES)
def test_slopes_are_the_derivatives_of_the_reported_scores(scoring, n_classes):
    rng, size = np.random.default_rng(2), 40
    weight = rng.uniform(0.5, 2, size)
    if n_classes:
        probabilities = rng.dirichlet([1] * n_classes, 5)[[0, 1, 2, 3, 4, 4]]  # Two leaves tie.
        leaf, truth = rng.integers(0, 6, size), rng.integers(0, n_classes + 1, size)
        predicted, positive = (np.arange(6) % n_classes)[leaf], 1 if n_classes == 2 else None
        cases = ClassCases(truth, predicted, weight, leaf, probabilities, positive, weight**2)
    else:
        cases = NumberCases(rng.normal(size=size), rng.normal(size=size), weight)
    direction = rng.normal(size=size)
    below, at, above = (
        METRICS[scoring].measure(replace(cases, weight=weight + step * direction))
        for step in (-1e-5, 0, 1e-5)
    )
    assert METRICS[scoring].slopes(cases, at) @ direction == pytest.approx(
        (above - below) / 2e-5, rel=1e-5
    )


@pytest.mark.parametrize(
    ("scoring", "n_classes"), [("f1", 2), ("neg_log_loss", 6), ("neg_root_mean_squared_error", 0)]
)
def test_intervals_cover_the_true_score_about_19_times_in_20(scoring, n_classes):
    model = model_for(scoring, n_classes, weight="w")
    true = score(model, draw(model, 200_000, seed=0)).score
    intervals = [score(model, draw(model, 200, seed)).interval for seed in range(1, 151)]
    assert 0.9 <= np.mean([low <= true <= high for low, high in intervals]) <= 0.99


@pytest.mark.parametrize("wrong", [0, 3, 100])
def test_the_interval_of_accuracy_is_wilsons(wrong):
    model = model_for("accuracy", 2, leaves=1)
    right = model.classes[model.nodes.label[0]]
    other = next(label for label in model.classes if label != right)
    frame = pl.DataFrame({"outcome": [other] * wrong + [right] * (400 - wrong)})
    wilson = binomtest(400 - wrong, 400).proportion_ci(method="wilson")
    assert score(model, frame).interval == pytest.approx(tuple(wilson), abs=3e-4)


def test_copies_within_a_group_do_not_narrow_the_interval():
    model = model_for("f1_macro", 6)
    frame = draw(model, 80, seed=3).with_columns(patient=np.arange(80.0))
    copied = pl.concat([frame] * 9)
    low, high = score(model, frame).interval
    assert score(model, copied, group="patient").interval == pytest.approx((low, high))
    assert np.ptp(score(model, copied).interval) < 0.4 * (high - low)


def test_a_comparison_is_paired():
    model = model_for("neg_mean_absolute_error", 0)
    nodes = model.nodes.model_copy(update={"value": (np.array(model.nodes.value) + 1).tolist()})
    rival = model.model_copy(update={"nodes": nodes, "scoring": "r2"})
    frame = draw(model, 2000, seed=4)
    result = score(model, frame, rival=Rival("mdl_old", rival))

    residuals = (
        frame["outcome"].to_numpy() - np.ravel(model.nodes.value)[Predictor(model).leaves(frame)]
    )
    gains = np.abs(residuals - 1) - np.abs(residuals)
    reach = 1.961 * gains.std(ddof=1) / np.sqrt(2000)
    assert result.comparison.score == pytest.approx(-np.abs(residuals - 1).mean())
    expected = [gains.mean() - reach, gains.mean() + reach]
    assert result.comparison.interval == pytest.approx(expected, abs=1e-4)
    assert np.ptp(result.comparison.interval) < np.ptp(result.interval) / 2


def test_a_rival_may_know_other_classes():
    model, rival = model_for("accuracy", 3), model_for("accuracy", 6, seed=5)
    frame = draw(rival, 300, seed=5)
    result = score(model, frame, rival=Rival("mdl_old", rival))
    assert result.score == score(model, frame).score
    assert result.comparison.score == score(rival, frame).score


@pytest.mark.parametrize("scoring", MULTICLASS)
def test_unseen_labels_absent_classes_and_missing_targets(scoring):
    model = model_for(scoring, 6)
    frame = draw(model, 200, seed=6)
    changes = {"c001": "new", "c002": "newer", "c003": None}
    frame = frame.with_columns(frame["outcome"].replace(changes))
    result, labelled = score(model, frame), frame.drop_nulls()

    predictor = Predictor(model)
    predicted = np.array(model.classes)[predictor.labels[predictor.leaves(labelled)]]
    truth = labelled["outcome"].to_list()
    assert result.rows == labelled.height
    assert result.interval[0] < result.score < result.interval[1]
    assert result.metrics["accuracy"] == np.mean(predicted == truth)
    assert result.metrics["f1_macro"] == pytest.approx(
        metrics.f1_score(truth, predicted, average="macro", zero_division=0)
    )
    pooled = [label if label in model.classes else "other" for label in truth]
    expected = metrics.confusion_matrix(pooled, predicted, labels=[*model.classes, "other"])
    assert result.confusion_matrix.labels == [*model.classes, None]
    assert result.confusion_matrix.counts == expected.tolist()


@pytest.mark.parametrize("rows", [1, 2, 30])
@pytest.mark.parametrize(("scoring", "n_classes"), CASES)
def test_a_constant_target_gives_numbers_or_nulls(scoring, n_classes, rows):
    model = model_for(scoring, n_classes)
    frame = draw(model, rows, seed=7).with_columns(outcome=pl.lit("c001" if n_classes else 2.5))
    result = score(model, frame)
    assert result.metrics
    assert result.score == result.metrics.get(scoring)
    if scoring in ("roc_auc", "roc_auc_ovr", "average_precision", "r2") or rows == 1:
        assert result.interval is None


@pytest.mark.parametrize("column", ["outcome", "w"])
def test_vast_targets_and_weights_are_refused_as_in_training(column):
    model = model_for("neg_root_mean_squared_error", 0, weight="w")
    frame = draw(model, 50, seed=8)
    with pytest.raises(InvalidInput, match=f"'{column}' is beyond"):
        score(model, frame.with_columns(pl.lit(1e308).alias(column)))


@pytest.mark.parametrize("scale", [1e-320, 1e99])
@pytest.mark.parametrize(("scoring", "n_classes"), [("roc_auc", 2), ("r2", 0)])
def test_only_the_ratios_of_weights_matter(scoring, n_classes, scale):
    model = model_for(scoring, n_classes, weight="w")
    frame = draw(model, 50, seed=8).with_columns(pl.col("w").ceil())
    scaled = score(model, frame.with_columns(pl.col("w") * scale))
    assert scaled.evidence.metrics == pytest.approx(score(model, frame).evidence.metrics)


@pytest.mark.parametrize("scoring", [name for name in METRICS if "deviance" in name])
def test_the_interval_of_a_deviance_is_that_of_the_mean_over_its_rows(scoring):
    model = model_for(scoring, 0)
    nodes = model.nodes.model_copy(update={"value": np.abs(model.nodes.value).tolist()})
    model = model.model_copy(update={"nodes": nodes})
    frame = draw(model, 60, seed=8).with_columns(pl.col("outcome").abs())
    each = [score(model, row).score for row in frame.iter_slices(1)]
    result = score(model, frame)
    assert result.score == pytest.approx(np.mean(each))
    reach = np.log(result.interval[0] / result.score) * -result.score
    assert reach == pytest.approx(2.001 * np.std(each, ddof=1) / 60**0.5, rel=1e-3)
    assert score(model, frame.with_columns(outcome=-1.0)).score is None


def test_many_classes_give_a_small_matrix():
    model = model_for("accuracy", 300)
    matrix = score(model, draw(model, 3000, seed=9)).confusion_matrix
    assert len(matrix.labels) == 51
    assert np.sum(matrix.counts) == 3000


def test_residuals_are_a_summary_with_round_edges():
    model = model_for("r2", 0, leaves=60)
    frame = draw(model, 5000, seed=10).with_columns(pl.col("outcome") + 2)
    residuals = score(model, frame).residuals
    assert residuals.edges == list(np.arange(-12.5, 13))
    assert sum(residuals.counts) == sum(band.rows for band in residuals.bands) == 5000
    assert residuals.edges[np.argmax(residuals.counts)] in (0.5, 1.5, 2.5)
    assert len(residuals.bands) == 20
    assert (np.diff([band.predicted for band in residuals.bands]) > 0).all()
    assert all(abs(band.mean - 2) < 1 and abs(band.sd - 4) < 1 for band in residuals.bands)
    assert score(model, frame.head(4)).residuals is None
    assert len(score(model, frame.head(5)).residuals.bands) == 1


def test_weights_must_be_there_and_not_negative():
    model = model_for("accuracy", 2, weight="w")
    frame = draw(model, 20, seed=11)
    assert (
        score(model, frame.with_columns(w=pl.Series([0, None] + [1.0] * 18, strict=False))).rows
        == 18
    )
    with pytest.raises(InvalidInput, match="no column"):
        score(model, frame.drop("w"))
    with pytest.raises(InvalidInput, match="negative in row 0"):
        score(model, frame.with_columns(-pl.col("w")))
