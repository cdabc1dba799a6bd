"""What holds for a run under every builder."""

import numpy as np
import polars as pl
import pytest

from prunery.control import Control
from prunery.model.leaves import leaf_table
from prunery.model.predictor import Predictor
from prunery.tuning.refit import refit
from prunery.tuning.run import run_plan
from tests.support.growing import messy_table, planned, table_of, tuned
from tests.tuning.test_leaks import with_rows_from

QUICK = {"folds": 2, "nested": False}
BUILDERS = pytest.mark.parametrize(
    ("growth", "leaves"), [("lookahead", 6), ("guided", None), ("guided", 4)]
)
BOTH = pytest.mark.parametrize(("growth", "leaves"), [("lookahead", 4), ("guided", None)])


def grown_by(growth, leaves, cv=QUICK, **grid):
    selection = {"max_leaves": leaves, "rule": "best"}
    return {"grid": {"growth": [growth], **grid}, "selection": selection, "cv": cv}


@pytest.mark.parametrize(
    ("growth", "leaves", "classes"), [("lookahead", 6, 0), ("guided", None, 3), ("guided", 4, 0)]
)
def test_neither_test_rows_nor_threads_change_anything(growth, leaves, classes):
    table = messy_table(0, 100, classes)
    plan = planned(table, weight="w", ceiling=True, **grown_by(growth, leaves))
    changed = with_rows_from(messy_table(1, 100, classes), table, plan.folds[0] < 0, table.columns)
    before, after = run_plan(plan, table, Control(1)), run_plan(plan, changed, Control(3))
    assert (before.model, before.result) == (after.model, after.result)
    assert before.model.params.growth == growth
    assert before.result.selected.leaves > 1


@BOTH
def test_an_outer_fold_does_not_influence_its_own_selection(growth, leaves):
    table = messy_table(0, 100, 2)
    plan = planned(table, scoring="neg_log_loss", **grown_by(growth, leaves, {"folds": 3}))
    changed = with_rows_from(messy_table(1, 100, 2), table, plan.folds[0] == 1, table.columns)
    before, after = (
        run_plan(plan, t, Control()).result.nested_cv.folds[1] for t in (table, changed)
    )
    assert (before.params, before.leaves) == (after.params, after.leaves)
    assert before.score != after.score


@BOTH
def test_on_random_labels_the_estimate_and_the_ceiling_are_at_chance(growth, leaves):
    scores = []
    for seed in range(3):
        rng = np.random.default_rng(seed)
        table = table_of(a=rng.random(150), b=rng.random(150), y=rng.permutation(150) % 2)
        fields = grown_by(growth, leaves, {"folds": 3})
        result = tuned(table, 1, test={"fraction": 0}, ceiling=True, **fields).result
        scores.append([result.nested_cv.score, result.ceiling.score])
    assert np.mean(scores, axis=0) == pytest.approx(0.5, abs=0.07)


@BUILDERS
@pytest.mark.parametrize(
    ("classes", "fields", "grid"),
    [
        (0, {"weight": "w"}, {"criterion": ["poisson"], "max_depth": [3, None]}),
        (2, {"costs": {"a": {"b": 1}, "b": {"a": 3}}}, {"pruning_risk": ["impurity", "error"]}),
        (3, {"scoring": "f1_macro"}, {"class_weight": [None, "balanced"], "min_samples_leaf": [6]}),
    ],
)
def test_a_refit_on_the_same_rows_is_the_same_tree_of_real_rows(
    growth, leaves, classes, fields, grid
):
    table = messy_table(2, 80, classes)
    model = tuned(
        table, 1, test={"fraction": 0}, **fields, **grown_by(growth, leaves, **grid)
    ).model
    again = refit(model, table, Control()).nodes
    rounded = {"value", "mean"}
    assert again.model_dump(exclude=rounded) == model.nodes.model_dump(exclude=rounded)
    np.testing.assert_allclose(again.value, model.nodes.value)
    reached = np.bincount(Predictor(model).leaves(table.frame), minlength=len(model.nodes.left))
    found = leaf_table(model)
    assert 1 < len(found) <= (leaves or np.inf)
    for leaf in found:
        assert leaf.rows == reached[leaf.leaf] == sum(leaf.counts or [leaf.rows])
        assert leaf.rows >= (6 if "min_samples_leaf" in grid else 0)
        assert (leaf.mean is None) == bool(classes or not leaf.rows)
        assert leaf.value_from == ("ensemble" if growth == "guided" else "rows")


@BOTH
def test_dates_groups_and_time_order(growth, leaves):
    rng = np.random.default_rng(0)
    days = np.arange(120)
    born = pl.Series(rng.integers(0, 999, 120) * 86_400_000_000).cast(pl.Datetime("us"))
    y = (born.dt.year() > 1970).to_numpy() + 0.1 * rng.normal(size=120)
    table = table_of(day=days, shop=days % 12, born=born, y=y)
    for split in ({"group": "shop"}, {"time": "day"}):
        fields = grown_by(growth, leaves, QUICK | split)
        outcome = tuned(table, 1, scoring="r2", features=["born"], **fields)
        assert outcome.result.selected.cv_score > 0.7
        assert outcome.model.nodes.threshold[0] % 86_400e6 == 0


def served(model, frame):
    predictor = Predictor(model)
    return predictor.values[predictor.leaves(frame), -1]


@pytest.mark.parametrize(
    ("growth", "leaves", "classes"), [("lookahead", 6, 0), ("guided", None, 2), ("guided", 4, 0)]
)
def test_constraints_hold_against_the_data(growth, leaves, classes):
    table, fields = messy_table(3, 100, classes), {"positive_class": "b"} if classes else {}
    monotone = {"x0": 1, "x1": -1, "x2": -1}
    model = tuned(
        table, 1, monotone=monotone, **fields, **grown_by(growth, leaves, ccp_alpha=[0])
    ).model
    assert model.nodes.feature[0] == 0
    for name, direction in monotone.items():
        frames = (table.frame.with_columns(pl.col(name) + step) for step in np.linspace(-3, 3, 13))
        changes = np.diff([served(model, frame) for frame in frames], axis=0)
        assert (direction * changes >= 0).all()


@BUILDERS
def test_with_an_exposure_every_tree_s_counts_add_up(growth, leaves):
    rng = np.random.default_rng(0)
    age, years = rng.integers(18, 80, 150), rng.uniform(0.1, 1, 150)
    claims = rng.poisson(years * np.where(age < 35, 6, 1))
    table = table_of(age=age, power=rng.random(150), years=years, y=claims)
    fields = {"exposure": "years", "monotone": {"age": -1}, "test": {"fraction": 0}}
    outcome = tuned(table, 1, ceiling=True, **fields, **grown_by(growth, leaves))
    steps = [outcome.path_trees.at(alpha) for alpha in outcome.path["ccp_alpha"][-4:]]
    for model in (outcome.model, *steps):
        assert served(model, table.frame) @ years == pytest.approx(claims.sum())
    assert outcome.result.ceiling.score > outcome.result.baseline_score


@BOTH
def test_a_cutoff_on_capacity_counts_real_rows(growth, leaves):
    table, fields = messy_table(4, 100, 2), {"test": {"fraction": 0}, "positive_class": "b"}
    model = tuned(
        table, 1, cutoff={"max_flagged": 0.45}, **fields, **grown_by(growth, leaves)
    ).model
    assert 0.1 < np.mean(served(model, table.frame) > model.decision.threshold) <= 0.45
