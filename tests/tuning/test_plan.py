from datetime import datetime, timedelta

import numpy as np
import pytest
from sklearn.model_selection import StratifiedKFold, train_test_split

from prunery.errors import InvalidInput
from prunery.limits import Limits
from prunery.spec import RunSpec
from prunery.storage.packing import pack, unpack
from prunery.tuning.planning.defaults import inherit
from prunery.tuning.planning.folds import DROPPED, Structure
from prunery.tuning.planning.loops import plan_loops
from prunery.tuning.planning.plan import Plan
from tests.support.growing import messy_table, planned, table_of, tuned

RNG = np.random.default_rng(0)
TABLE = table_of(
    x=RNG.normal(size=200),
    gappy=[None, *RNG.normal(size=199)],
    colour=RNG.choice(["red", "green", "blue"], 200),
    day=[datetime(2024, 1, 1) + timedelta(int(days)) for days in RNG.integers(0, 40, 200)],
    ward=RNG.integers(0, 30, 200),
    y=["stay", "stay", "stay", "churn"] * 50,
)


def loops_of(plan):
    train = TABLE.part(TABLE.columns, plan.folds[0] >= 0)
    loops = plan_loops(plan.spec, plan.folds[:, plan.train_rows], Structure.of(train, plan.spec))
    splits = [t for loop in (loops.final, *loops.inner) for t in loop.splits]
    return loops, splits, train.frame


def test_rows_are_dealt_as_scikit_learn_deals_them():
    plan, y = planned(TABLE, seed=7), TABLE.frame["y"].to_numpy()
    _, test = train_test_split(np.arange(200), test_size=0.2, stratify=y, random_state=42)
    assert plan.test_rows.tolist() == sorted(test)
    rows = plan.train_rows
    for fold, (_, scored) in enumerate(
        StratifiedKFold(shuffle=True, random_state=7).split(rows, y[rows])
    ):
        assert (plan.folds[0, rows[scored]] == fold).all()


def test_five_nested_folds_need_sixteen_trees():
    loops, splits, _ = loops_of(planned(TABLE))
    assert len({split.train for split in splits} | {loops.final.refit.train}) == 16


@pytest.mark.parametrize("cv", [{}, {"inner_folds": 3, "repeats": 2}, {"folds": 2}])
def test_a_group_is_never_on_two_sides(cv):
    plan = planned(TABLE, cv={"group": "ward"} | cv)
    loops, splits, train = loops_of(plan)
    assert set(train["ward"]).isdisjoint(TABLE.frame["ward"][plan.test_rows])
    for split in splits:
        grown, scored = (set(train["ward"][loops.rows(part)]) for part in split)
        assert grown.isdisjoint(scored)
    assert "ward" not in plan.spec.features


def test_in_time_order_trees_are_only_scored_on_later_rows():
    plan = planned(TABLE, cv={"time": "day"})
    loops, splits, train = loops_of(plan)
    assert train["day"].max() < TABLE.frame["day"][plan.test_rows].min()
    for split in splits:
        grown, scored = (train["day"][loops.rows(part)] for part in split)
        assert grown.max() < scored.min()
    for loop in loops.inner:
        inside = {row for split in loop.splits for part in split for row in loops.rows(part)}
        assert inside == set(loops.rows(loop.refit.train))


@pytest.mark.parametrize("test", [{"fraction": 0}, {"dataset_id": "ds_other"}])
def test_every_row_can_train(test):
    assert len(planned(TABLE, test=test).train_rows) == 200


def test_rows_with_no_target_or_no_weight_are_dropped_and_counted():
    table = table_of(x=RNG.normal(size=40), w=[1] * 39 + [0], y=[None, None] + ["a", "b"] * 19)
    plan = planned(table, weight="w")
    assert np.flatnonzero(plan.folds[0] == DROPPED).tolist() == [0, 1, 39]
    assert plan.notes == ["Dropped 2 rows with no 'y'.", "Dropped 1 rows with a weight of 0."]


def test_identifiers_row_numbers_and_free_text_are_left_out():
    table = table_of(
        line=np.arange(200) + 1,
        CustomerId=RNG.permutation(200) * 7,
        code=[f"k{i}" for i in RNG.permutation(200)],
        review=[f"what a fine thing this is, {i % 70}" for i in range(200)],
        paid=RNG.permutation(200) * 7,
        town=[f"town {i % 50}" for i in range(200)],
        y=[0, 1] * 100,
    )
    plan = planned(table)
    assert plan.spec.features == ["paid", "town"]
    assert list(plan.left_out) == ["line", "CustomerId", "code", "review"]
    assert planned(table, features=["line"]).spec.features == ["line"]


@pytest.mark.parametrize("fraction", [0, 0.2, 0.6])
def test_a_row_number_is_left_out_whichever_way_it_counts(fraction):
    rows = np.arange(500)
    table = table_of(up=rows, down=-rows, sorted_prices=rows**2, y=[0, 1] * 250)
    assert planned(table, test={"fraction": fraction}).spec.features == ["sorted_prices"]


def test_f1_tries_balanced_weights_on_moderately_uneven_classes():
    assert planned(TABLE, scoring="f1").spec.grid.class_weight == [None, "balanced"]


@pytest.mark.parametrize("fields", [{"preset": "rules"}, {"selection": {"max_leaves": 6}}])
def test_listed_alphas_meet_a_size_budget(fields):
    table = messy_table(0, 300, 2)
    selected = tuned(table, grid={"ccp_alpha": [0]}, **fields).result.selected
    assert selected.depth <= 5
    spec = planned(table, grid={"ccp_alpha": [0]}, **fields).spec.model_dump()
    assert planned(table, **spec).spec.model_dump() == spec


@pytest.mark.parametrize(
    ("y", "task", "scoring", "positive"),
    [
        (["stay", "stay", "churn"], "classification", "accuracy", "churn"),
        ([True, True, False], "classification", "accuracy", True),
        ([1, 1, 0], "classification", "accuracy", 1),
        (["Yes", "Yes", "no"], "classification", "accuracy", "Yes"),
        ([1, 2], "classification", "accuracy", 2),
        ([0] * 9 + [1], "classification", "balanced_accuracy", 1),
        ([1.0, 2.5, 3.0], "regression", "neg_root_mean_squared_error", None),
    ],
)
def test_defaults_follow_the_target(y, task, scoring, positive):
    table = table_of(x=RNG.normal(size=30 * len(y)), y=y * 30)
    plan = planned(table)
    assert (plan.spec.task, plan.spec.scoring, plan.spec.positive_class) == (
        task,
        scoring,
        positive,
    )
    assert (plan.spec.grid.class_weight == ["balanced"]) == (scoring == "balanced_accuracy")
    assert planned(table, grid={}).spec.grid.class_weight == [None]


CODES = np.repeat([1, 2, 3], [125, 35, 40])


@pytest.mark.parametrize(
    ("name", "y", "fields", "task"),
    [
        ("y", CODES, {}, "classification"),
        ("y", np.arange(200) % 10, {}, "classification"),
        ("y", np.repeat([1, 2, 3, 5, 6, 7], [65, 70, 17, 12, 8, 28]), {}, "classification"),
        ("class", np.arange(200) % 25, {}, "classification"),
        ("y", np.arange(200) % 25, {"scoring": "accuracy"}, "classification"),
        ("y", np.arange(200) % 25, {}, "regression"),
        ("y", CODES, {"scoring": "r2"}, "regression"),
        ("y", CODES, {"grid": {"criterion": ["poisson"]}}, "regression"),
        ("y", np.arange(200) % 2, {"scoring": "r2"}, "regression"),
        ("n_rooms", CODES, {}, "regression"),
        *(("y", RNG.poisson(mean, 2000), {}, "regression") for mean in (0.4, 1, 2)),
    ],
)
def test_a_few_whole_numbers_are_class_codes_unless_they_count(name, y, fields, task):
    plan = planned(table_of(x=RNG.normal(size=len(y)), **{name: y}), target=name, **fields)
    assert plan.spec.task == task
    assert any("class codes" in note for note in plan.notes) or fields or len(set(y)) > 10


def test_a_resolved_spec_resolves_to_itself_and_survives_packing():
    plan = planned(TABLE, preset="rules", costs={"stay": {"churn": 1}, "churn": {"stay": 3}})
    again = unpack(pack(planned(TABLE, **plan.spec.model_dump())), Plan)
    assert again.spec.model_dump() == plan.spec.model_dump()
    assert (again.folds == plan.folds).all()


def test_given_fields_beat_a_preset_and_an_earlier_run():
    assert (
        planned(TABLE, preset="accuracy", selection={"rule": "one_se"}).spec.selection.rule
        == "one_se"
    )
    earlier = planned(TABLE, scoring="f1", exclude=["x"], cv={"folds": 4}, name="first").spec
    spec = inherit(RunSpec(from_run="run", cv={"repeats": 2}, exclude=["day"]), earlier)
    resolved = planned(TABLE, **spec.model_dump(exclude_unset=True)).spec
    assert (resolved.scoring, resolved.cv.folds, resolved.cv.repeats, resolved.name) == (
        "f1",
        4,
        2,
        None,
    )
    assert resolved.features == ["gappy", "colour", "ward"]

    spec = inherit(RunSpec(from_run="run", preset="rules"), earlier)
    assert planned(TABLE, **spec.model_dump(exclude_unset=True)).spec.grid.max_depth == [5]


def retrained(earlier, **fields):
    spec = inherit(RunSpec(from_run="run", **fields), planned(TABLE, **earlier).spec)
    return planned(TABLE, **spec.model_dump(exclude_unset=True)).spec


@pytest.mark.parametrize("about", [{"monotone": {"x": 1}}, {"cutoff": {"threshold": 0.2}}])
def test_a_retrain_does_not_carry_one_classs_constraints_over_to_the_other(about):
    with pytest.raises(InvalidInput, match="about the class 'churn'"):
        retrained(about, positive_class="stay")
    assert retrained(about, positive_class="stay", **about).positive_class == "stay"
    assert retrained(about, positive_class="churn").positive_class == "churn"


@pytest.mark.parametrize("fields", [{"target": "colour"}, {"features": None}])
def test_an_excluded_column_stays_out_when_features_are_chosen_afresh(fields):
    assert "x" not in retrained({"exclude": ["x"]}, **fields).features


def test_an_earlier_default_grid_follows_the_new_spec_and_a_given_one_stays():
    earlier = {"scoring": "balanced_accuracy", "preset": "rules"}
    changes = {"scoring": "accuracy", "selection": {"max_depth": 8}}
    grid = retrained(earlier, **changes).grid
    assert (grid.class_weight, grid.max_depth) == ([None], [8])
    assert retrained(earlier | {"grid": {"max_depth": [3]}}, **changes).grid.max_depth == [3]


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"target": "colur"}, "Did you mean 'colour'"),
        ({"target": "day"}, "holds dates"),
        ({"task": "regression"}, "Regression needs numbers"),
        ({"features": ["y"]}, "the target column"),
        ({"features": ["x"], "exclude": ["x"]}, "No column is left"),
        ({"weight": "x"}, "negative"),
        ({"weight": "colour"}, "weight needs a number column"),
        ({"cv": {"time": "gappy"}}, "'gappy' is missing in 1 rows, first in row 0"),
        ({"cv": {"group": "colour"}}, "at least 5 groups"),
        ({"cv": {"time": "day", "repeats": 2}}, "cv.time fixes the folds"),
        ({"cv": {"time": "day", "folds": 40}}, "41 distinct times"),
        ({"test": {"fraction": 0.999}}, "leaves none for training"),
        ({"scoring": "r2"}, "does not suit classification"),
        ({"target": "colour", "scoring": "f1"}, "f1_macro"),
        ({"positive_class": "left"}, "'left', which is not a class in the training rows"),
        ({"scoring": "neg_cost"}, "needs costs"),
        ({"scoring": "f1", "costs": {}}, "cannot go with scoring f1"),
        ({"costs": {"stay": {"churn": 1}}}, "true 'churn' predicted as 'stay'"),
        ({"costs": {"stay": {"churn": 0}, "churn": {"stay": 1}}}, "no mistake on 'stay'"),
        ({"costs": {}, "grid": {"class_weight": ["balanced"]}}, "Remove grid.class_weight"),
        ({"grid": {"class_weight": [{"Stay": 2}]}}, "'Stay', which is not a class"),
        ({"target": "x", "grid": {"criterion": ["poisson"]}}, "poisson"),
        ({"target": "x", "grid": {"criterion": ["gini"]}}, "does not suit regression"),
        ({"limits": Limits(max_grid_size=5)}, "above the limit of 5"),
        ({"limits": Limits(max_classes=2), "target": "colour"}, "3 classes"),
        ({"limits": Limits(max_run_memory_bytes=1000)}, "GiB of memory"),
    ],
)
def test_a_bad_spec_is_refused_with_its_cause(fields, cause):
    with pytest.raises(InvalidInput, match=cause):
        planned(TABLE, **fields)


@pytest.mark.parametrize(
    ("y", "cause"),
    [
        (["a"] * 20, "only one class"),
        (["a", "b", "a", "b"], "at least 5 rows"),
        (["a"], "none for training"),
    ],
)
def test_a_table_with_nothing_to_learn_is_refused(y, cause):
    with pytest.raises(InvalidInput, match=cause):
        planned(table_of(x=range(len(y)), y=y))


def test_the_seed_deals_the_folds_but_not_the_test_rows():
    table = messy_table(0, 100, 0)
    first, second = planned(table, seed=1), planned(table, seed=2)
    assert (first.test_rows == second.test_rows).all()
    assert (first.folds != second.folds).any()
