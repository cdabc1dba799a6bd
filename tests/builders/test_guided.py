"""The ensemble, its made-up rows, what they gain, and the ceiling."""

import numpy as np
import pytest
from sklearn.metrics import get_scorer

from prunery.builders import training_set
from prunery.builders.ensemble import fit_ensemble
from prunery.builders.ensemble.made_up import guiding_rows
from prunery.control import Control
from prunery.model.predictor import Predictor
from prunery.tuning.problem import prepare
from tests.support.growing import messy_table, planned, table_of, tuned

QUICK = {"folds": 3, "nested": False}


def slope(seed, rows, columns=3):
    """A plane, which one greedy tree follows badly."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(columns, rows))
    return table_of(**{f"x{i}": c for i, c in enumerate(x)}, y=x.sum(0) + rng.normal(0, 0.3, rows))


def test_the_accuracy_preset_beats_the_default_on_new_rows():
    new, errors = slope(1, 2000).frame, {}
    for preset in (None, "accuracy"):
        predictor = Predictor(tuned(slope(0, 250), preset=preset, cv=QUICK).model)
        misses = predictor.values[predictor.leaves(new), 0] - new["y"].to_numpy()
        errors[preset] = np.mean(misses**2)
    assert errors["accuracy"] < 0.7 * errors[None]


@pytest.mark.parametrize("classes", [0, 2, 6])
def test_guiding_rows_have_only_the_training_set_s_cells_and_the_ensemble_s_targets(classes):
    table = messy_table(0, 120, classes)
    training = prepare(planned(table), table, Control()).training
    rows = training.all_rows[::2].copy()
    ensemble = fit_ensemble(training, rows, Control())
    guide = guiding_rows(ensemble, 3000, spread=1.0)
    for made_up, real in zip(guide.columns.values, training.columns.values[:, rows], strict=True):
        np.testing.assert_array_equal(np.unique(made_up), np.unique(real))
    assert guide.weight.sum() == pytest.approx(3000 + len(rows), rel=0.01)
    predicted = np.average(ensemble.predict(guide.columns.values), 0, guide.weight)
    shares = np.bincount(guide.target.astype(int), guide.weight) / guide.weight.sum()
    assert (shares if classes else guide.target.mean()) == pytest.approx(predicted, abs=0.01)


@pytest.mark.parametrize(
    ("classes", "scoring"), [(0, "neg_mean_absolute_error"), (2, "roc_auc"), (3, "accuracy")]
)
def test_the_ceiling_is_scikit_learn_s_score_of_the_ensemble_on_the_folds(classes, scoring):
    table, scorer = messy_table(0, 150, classes), get_scorer(scoring)
    fields = {"scoring": scoring, "weight": "w", "cv": QUICK, "ceiling": True}
    problem, scores = prepare(planned(table, **fields), table, Control()), []
    training = problem.training
    for split in problem.loops.final.splits:
        train, scored = map(problem.loops.rows, split)
        values = fit_ensemble(training, train, Control()).predict(
            training.columns.values[:, scored]
        )
        predicted = values.argmax(axis=1) if scoring == "accuracy" else values[:, -1]
        truth, weight = training.target[scored], training.weight[scored]
        scores.append(scorer._sign * scorer._score_func(truth, predicted, sample_weight=weight))
    assert tuned(table, **fields).result.ceiling.score == pytest.approx(np.mean(scores))


def test_one_ensemble_serves_every_tree_of_a_training_set_and_the_ceiling(monkeypatch):
    fitted = []
    monkeypatch.setattr(
        training_set, "fit_ensemble", lambda *given: fitted.append(1) or fit_ensemble(*given)
    )
    grid = {"growth": ["greedy", "guided"], "max_leaf_nodes": [4, None], "max_depth": [2, 5]}
    result = tuned(slope(0, 60), grid=grid, ceiling=True, cv=QUICK).result
    assert len(fitted) == 1 + QUICK["folds"]
    assert list(result.by_size) == ["greedy", "guided"]
    assert tuned(slope(0, 60)).result.ceiling is None
    assert len(fitted) == 1 + QUICK["folds"]


STEP = table_of(x=np.arange(200) * 7 % 50, y=np.arange(200) * 7 % 50 > 20)


@pytest.mark.parametrize(
    ("table", "fields", "step", "says"),
    [
        (STEP, {}, "better_features", "better features"),
        (slope(0, 400, 1), {"selection": {"max_leaves": 2}}, "larger_tree", "no size budget"),
        (slope(0, 300), {}, "larger_tree", "accuracy preset"),
        (slope(0, 200, 8), {"preset": "accuracy"}, "another_model", "another kind of model"),
    ],
)
def test_the_verdict_names_the_next_step(table, fields, step, says):
    result = tuned(table, ceiling=True, cv=QUICK, **fields).result
    (message,) = (finding.message for finding in result.diagnosis if finding.code == "ceiling")
    assert result.ceiling.next_step == step
    assert says in message
    assert result.ceiling.gap == pytest.approx(result.ceiling.score - result.selected.cv_score)


def test_the_accuracy_preset_looks_ahead_under_a_small_budget():
    table = slope(0, 60)
    free, small = (
        planned(table, preset="accuracy", selection=s).spec for s in ({}, {"max_leaves": 8})
    )
    assert (free.grid.growth, free.ceiling) == (["greedy", "guided"], True)
    assert small.grid.growth == ["greedy", "lookahead", "guided"]
    assert not planned(table, preset="accuracy", ceiling=False).spec.ceiling
