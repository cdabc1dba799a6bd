"""No constraint is ever broken: in any tree of the path, at any shrinkage, for any rows."""

from dataclasses import replace
from itertools import product

import numpy as np
import polars as pl
import pytest

from prunery.control import Control
from prunery.errors import InvalidInput
from prunery.model.predictor import Predictor
from prunery.tuning.freeze import freeze
from prunery.tuning.problem import prepare
from prunery.tuning.refit import refit, regrow
from tests.support.growing import messy_table, planned, table_of, tuned


def assert_monotone(model, frame, monotone):
    """Each row, with one column moved across all of the tree's thresholds."""
    predictor = Predictor(model)
    output = model.classes.index(model.positive_class) if model.classes else 0
    for name, direction in monotone.items():
        index = [feature.name for feature in model.features].index(name)
        splits = zip(model.nodes.feature, model.nodes.threshold, strict=True)
        steps = [*sorted({t for i, t in splits if i == index and t is not None}), 1e9]
        rows = frame.drop(name).join(pl.DataFrame({name: steps}), how="cross")
        leaves = predictor.leaves(rows).reshape(frame.height, -1)
        assert (direction * np.diff(predictor.values[leaves, output]) >= 0).all()
        if model.classes:
            assert (direction * np.diff(1 * (predictor.labels[leaves] == output)) >= 0).all()


def shuffled(table, seed):
    """Rows that training never saw: each column in an order of its own."""
    return pl.DataFrame(cells.shuffle(seed + i) for i, cells in enumerate(table.frame))


QUICK = {"folds": 2, "nested": False}
KINDS = [
    (0, {}),
    (0, {"exposure": "w"}),
    (0, {"weight": "w", "scoring": "neg_mean_absolute_error"}),
    (2, {"scoring": "f1", "weight": "w"}),
    (2, {"scoring": "neg_log_loss", "positive_class": "a"}),
    (2, {"cutoff": {"min_recall": 0.9}}),
]
OTHER_GROWTH = [
    (classes, {"grid": {"growth": [growth]}})
    for classes, growth in ((0, "lookahead"), (2, "lookahead"), (0, "guided"), (2, "guided"))
]


@pytest.mark.parametrize(("seed", "kind"), list(enumerate(KINDS * 2 + OTHER_GROWTH)))
def test_every_step_and_the_refit_are_monotone(seed, kind):
    rng, (classes, fields) = np.random.default_rng(seed), kind
    table = messy_table(seed, 300, classes)
    monotone = {f"x{i}": int(rng.choice([-1, 1])) for i in rng.choice(4, 3, replace=False)}
    shrinkage = [0, "auto", 3.0, 500.0][seed % 4]
    outcome = tuned(table, monotone=monotone, shrinkage=shrinkage, cv=QUICK, **fields)
    child = refit(outcome.model, table, Control())
    assert child.monotone == monotone
    alphas = outcome.path["ccp_alpha"]
    steps = map(outcome.path_trees.at, alphas[:: len(alphas) // 8 + 1])
    for model in (outcome.model, child, *steps):
        assert_monotone(model, shuffled(table, seed), monotone)


@pytest.mark.parametrize(("kind", "shrinkage"), list(product(KINDS[:5], [0, 20])))
def test_a_tree_grown_in_any_other_way_is_made_monotone(kind, shrinkage):
    table = messy_table(7, 300, kind[0])
    monotone = {"x0": -1 if "positive_class" in kind[1] else 1, "x1": -1, "x3": 1}
    free, held = (
        prepare(planned(table, monotone=each, **kind[1]), table, Control())
        for each in ({}, monotone)
    )
    params, scoring = free.plan.settings[0].combinations[0], free.plan.spec.scoring
    grown = regrow(free.training, free.training.all_rows, params, Control())
    model = freeze(
        held.training, replace(grown, task=held.training.task), params, shrinkage, scoring
    )
    assert len(set(map(tuple, model.nodes.value))) > 3
    assert_monotone(model, shuffled(table, 0), monotone)


@pytest.mark.parametrize(("positive", "sign"), [(None, 1), (True, 1), (False, -1)])
def test_a_true_constraint_keeps_the_signal_and_a_false_one_does_not(positive, sign):
    x = np.random.default_rng(8).random(400)
    table = table_of(x=x, y=x if positive is None else x > 0.6)
    true, false = (
        tuned(table, monotone={"x": direction}, positive_class=positive).result
        for direction in (sign, -sign)
    )
    free = tuned(table, positive_class=positive).result
    assert true.nested_cv.score == pytest.approx(free.nested_cv.score, abs=0.002)
    assert false.selected.leaves == 1


@pytest.mark.parametrize("direction", [-1, 1])
def test_being_missing_is_free_to_mean_anything(direction):
    gaps = np.arange(200) % 2
    table = table_of(x=np.where(gaps, np.nan, 1.0), y=gaps * 2.5)
    model = tuned(table, monotone={"x": direction}, task="regression", shrinkage=0).model
    assert model.nodes.value[1:] == [[0.0], [2.5]]


@pytest.mark.parametrize(
    ("classes", "fields", "cause"),
    [
        (3, {"monotone": {"x0": 1}}, "two classes"),
        (2, {"monotone": {"x4": 1}}, "'x4' is a category"),
        (2, {"monotone": {"x1": 1}, "categorical": ["x1"]}, "in order"),
        (0, {"monotone": {"x00": 1}}, "Did you mean 'x0'"),
        (0, {"monotone": {"y": 1}}, "cannot be the target"),
    ],
)
def test_refusals(classes, fields, cause):
    with pytest.raises(InvalidInput, match=cause):
        planned(messy_table(9, 60, classes), **fields)
