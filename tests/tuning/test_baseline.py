"""The baseline is the best constant, scored on the folds that the trees are scored on."""

import numpy as np
import pytest
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.model_selection import PredefinedSplit, cross_val_score

from prunery.metrics import METRICS
from prunery.model.predictor import Predictor
from tests.support.growing import messy_table, planned, table_of, tuned

FOLD_PLANS = [
    {},
    {"time": "$row"},
    {"group": "x1", "folds": 2, "nested": False},
    {"repeats": 2, "folds": 3},
]


@pytest.mark.parametrize("scoring", METRICS)
def test_a_tree_of_one_leaf_scores_what_the_baseline_does(scoring):
    costs = {"a": {"b": 1}, "b": {"a": 3}} if scoring == "neg_cost" else None
    for seed, cv in enumerate(FOLD_PLANS):
        table = messy_table(seed, 90, 2 * (METRICS[scoring].task == "classification"))
        fields = {"scoring": scoring, "costs": costs, "cv": cv, "weight": "w" if seed % 2 else None}
        outcome = tuned(table, threads=1, selection={"max_leaves": 1}, **fields)
        result = outcome.result
        assert result.selected.cv_score == pytest.approx(result.baseline_score)
        assert outcome.path["cv_score"][-1] == pytest.approx(result.baseline_score)
        for fold in result.nested_cv.folds if result.nested_cv else ():
            assert fold.score == pytest.approx(fold.baseline_score)


@pytest.mark.parametrize(
    ("scoring", "dummy"),
    [
        ("r2", DummyRegressor()),
        ("neg_root_mean_squared_error", DummyRegressor()),
        ("neg_mean_absolute_error", DummyRegressor(strategy="median")),
        ("neg_log_loss", DummyClassifier()),
        ("f1", DummyClassifier(strategy="constant", constant=1)),
    ],
)
def test_the_baseline_is_scikit_learns_dummy_on_the_same_folds(scoring, dummy):
    y = np.random.default_rng(0).exponential(size=100)
    y = y if isinstance(dummy, DummyRegressor) else (y > 1.2).astype(int)
    table = table_of(x=np.arange(100) % 3, y=y)
    fields = {"scoring": scoring, "test": {"fraction": 0}, "cv": {"folds": 4}}
    folds = PredefinedSplit(planned(table, **fields).folds[0])
    expected = cross_val_score(dummy, y[:, None], y, scoring=scoring, cv=folds).mean()
    assert tuned(table, **fields).result.baseline_score == pytest.approx(expected)


@pytest.mark.parametrize("scoring", ["balanced_accuracy", "roc_auc"])
def test_folds_of_one_class_reward_nothing(scoring):
    y = np.r_[np.arange(40) % 2, np.zeros(200)]
    table = table_of(x=np.random.default_rng(0).normal(size=240), y=y)
    result = tuned(table, scoring=scoring, cv={"time": "$row"}).result
    assert result.baseline_score == 0.5
    assert [fold.score for fold in result.nested_cv.folds[1:]] == [0.5] * 4


def test_one_leaf_under_f1_says_that_it_flags_every_row():
    model = tuned(messy_table(0, 90, 2), scoring="f1", selection={"max_leaves": 1}).model
    assert model.classes[model.nodes.label[0]] == model.positive_class
    assert model.decision.threshold == 0


def test_under_recall_the_perfect_constant_does_not_displace_the_trees():
    result = tuned(messy_table(0, 200, 2), scoring="recall").result
    assert result.baseline_score == 1
    assert result.selected.leaves > 1


def test_a_skewed_target_keeps_its_signal():
    kept = 0
    for seed in range(8):
        rng = np.random.default_rng(seed)
        x = rng.integers(0, 4, 700)
        table = table_of(x=x, y=rng.lognormal(x / 2.5, 1.3))
        kept += tuned(table).result.selected.leaves > 1
    assert kept >= 7


@pytest.mark.parametrize("scoring", ["accuracy", "roc_auc_ovr", "neg_brier_score"])
def test_no_probability_is_certain_by_default(scoring):
    x = np.arange(450) % 9
    values = Predictor(tuned(table_of(x=x, y=x.astype(str)), scoring=scoring).model).values
    assert 0 < values.min() < values.max() < 1
