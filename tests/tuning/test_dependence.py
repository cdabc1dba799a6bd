"""Subjects, copies and time order are found, and ordinary tables keep their split."""

import itertools

import numpy as np
import polars as pl
import pytest

from prunery.control import Control
from prunery.evaluation.holdout import evaluate, read_answers
from prunery.spec import RunSpec
from prunery.storage.packing import pack, unpack
from prunery.tuning.planning.defaults import inherit
from prunery.tuning.planning.plan import Plan
from prunery.tuning.problem import prepare
from tests.support.dependent import KINDS, copied, dated, days, independent, subjects, taken
from tests.support.growing import planned, table_of, tuned

RNG = np.random.default_rng(0)
SHUFFLED = RNG.permutation(400)
UNEVEN = RNG.integers(1, 8, 100)
OFF = {"group": None, "time": None}


def plan_of(columns, **fields):
    return planned(table_of(**columns), **fields)


def split_of(plan):
    return plan.spec.cv.group, plan.spec.cv.time, [doubt.code for doubt in plan.doubts]


def with_gaps(columns, name):
    return columns | {name: pl.Series(columns[name]).scatter([0, 41, 42, 399], None)}


@pytest.mark.parametrize(
    ("name", "columns"),
    [
        ("k", subjects()),
        ("k", subjects(visits=UNEVEN)),
        ("k", taken(subjects(), SHUFFLED)),
        ("k", subjects() | {"k": [f"S{i // 4}" for i in range(400)]}),
        ("k", subjects() | {"k": np.arange(400) // 4 % 50}),
        ("k", independent() | {"k": np.arange(400) // 4}),
        ("k", independent() | {"k": np.repeat(np.arange(99), RNG.integers(3, 8, 99))[:400]}),
        ("k", with_gaps(subjects(), "k")),
        ("PatientID", independent() | {"PatientID": RNG.integers(0, 40, 400)}),
        ("store_id", independent() | {"store_id": RNG.integers(0, 90, 400) * 13}),
        ("subject#", independent() | {"subject#": np.arange(400) // 34}),
    ],
)
def test_a_subject_becomes_the_group_and_no_feature(name, columns):
    plan = plan_of(columns)
    assert split_of(plan) == (name, None, [])
    assert plan.spec.features == ["a", "b", "c"]
    assert name in plan.notes[0]
    places = pl.DataFrame({"who": columns[name], "place": plan.folds[0]}).drop_nulls().unique()
    assert places["who"].is_unique().all()


def test_of_nested_subjects_the_wider_is_the_group():
    rows = np.arange(400)
    assert plan_of(subjects("session_id") | {"user_id": rows // 12}).spec.cv.group == "user_id"


def test_weak_evidence_keeps_the_split_and_names_the_column():
    columns = subjects(visits=UNEVEN)
    columns = taken(columns, RNG.permutation(UNEVEN.sum()))
    plan = plan_of(columns)
    assert split_of(plan) == (None, None, ["repeated_subjects"])
    assert tuned(table_of(**columns)).result.diagnosis[0].message.startswith("'k' may name 100")


@pytest.mark.parametrize("cv", [{}, {"inner_folds": 3, "repeats": 2}])
@pytest.mark.parametrize("serial", [{}, {"line": np.arange(400)}])
def test_copies_stay_on_one_side_of_every_split(cv, serial):
    columns = copied() | serial
    table = table_of(**columns)
    plan = unpack(pack(planned(table, cv=cv)), Plan)
    assert split_of(plan) == ("$copies", None, [])
    train = columns["a"][plan.train_rows]
    assert set(train).isdisjoint(columns["a"][plan.test_rows])
    loops = prepare(plan, table, Control()).loops
    for grown, scored in (split for loop in (loops.final, *loops.inner) for split in loop.splits):
        assert set(train[loops.rows(grown)]).isdisjoint(train[loops.rows(scored)])


def test_copies_do_not_narrow_a_tests_interval():
    model = tuned(table_of(**independent())).model

    def interval(columns, group):
        table = table_of(**columns)
        answers = read_answers(table, model.target, model.classes, None)
        return evaluate(model, table, answers, answers.usable, group).interval

    fresh = independent(seed=5)
    thrice = taken(fresh, np.tile(SHUFFLED, 3))
    assert interval(thrice, "$copies") == pytest.approx(interval(fresh, None))


@pytest.mark.parametrize(
    "columns",
    [
        dated(),
        taken(dated(), np.arange(400)[::-1]),
        independent() | {"day": days(np.arange(400) + RNG.integers(0, 9, 400))},
        taken(dated(), np.roll(np.arange(400), 160)),
        with_gaps(dated(), "day"),
        dated(per_day=50),
        dated() | {"customer_id": RNG.integers(0, 90, 400)},
    ],
)
def test_rows_in_date_order_are_split_in_time(columns):
    plan = plan_of(columns)
    assert (plan.spec.cv.time, plan.spec.features) == ("day", ["a", "b", "c"])
    day = pl.Series(columns["day"])
    assert day[plan.train_rows].max() < day[plan.test_rows].min()


def test_the_time_is_a_feature_if_it_is_named_or_alone():
    assert plan_of(dated(), features=["day", "a"]).spec.features == ["day", "a"]
    spec = plan_of(dated(), exclude=["a", "b", "c"]).spec
    assert (spec.cv.time, spec.features) == ("day", ["day"])


def ordinary_tables():
    base, code = independent(), RNG.integers(0, 40, 400)
    place = {"latitude": RNG.normal(size=40)[code], "longitude": RNG.normal(size=40)[code]}
    yield taken(base, base["y"].argsort())
    for extra in (
        {"v": 20 + code, "band": [f"{v // 10}0s" for v in 20 + code], "log": np.log(20 + code)},
        {"zip": 10_000 + code} | place,
        {"country": [f"land {c}" for c in code]} | place,
        {"plan_id": code // 3},
        {"date_of_birth": days(-200 * code)},
    ):
        yield base | extra
        yield taken(base | extra, code.argsort())
    yield base | {"joined": days(code)}
    grid = np.array(list(itertools.product(range(20), repeat=2))).T
    yield {"u": grid[0], "v": grid[1], "y": base["y"]}
    for columns, levels in ((2, 2), (8, 2), (4, 5), (2, 30)):
        x = RNG.integers(0, levels, (columns, 400))
        yield {f"x{i}": column for i, column in enumerate(x)} | {"y": base["y"]}
    x = RNG.integers(0, 3, (5, 400))
    yield {f"x{i}_{k}": x[i] == k for i in range(5) for k in range(3)} | {"y": base["y"]}
    yield taken(independent(8), np.arange(400) // 50)


@pytest.mark.parametrize("columns", list(ordinary_tables()))
def test_an_ordinary_table_keeps_its_split_and_its_features(columns):
    plan = plan_of(columns)
    assert split_of(plan) == (None, None, [])
    assert plan.spec.features == [name for name in columns if name != "y"]


@pytest.mark.parametrize("kind", KINDS)
def test_null_turns_the_choice_off_and_the_diagnosis_says_what_that_risks(kind):
    columns = KINDS[kind]()
    plan = plan_of(columns, cv=OFF)
    assert (plan.spec.cv.group, plan.spec.cv.time, len(plan.doubts)) == (None, None, 1)
    assert len(plan.spec.features) == len(columns) - 1


@pytest.mark.parametrize(
    "columns", [subjects(), copied(), dated(per_day=50), with_gaps(dated(), "day")]
)
@pytest.mark.parametrize("cv", [{}, OFF])
def test_the_resolved_spec_gives_the_same_plan_and_so_does_from_run(columns, cv):
    plan = plan_of(columns, cv=cv)
    retrain = inherit(RunSpec(from_run="run"), plan.spec).model_dump(exclude_unset=True)
    for fields in (plan.spec.model_dump(), retrain):
        again = plan_of(columns, **fields | {"from_run": None})
        assert (again.spec, again.doubts) == (plan.spec, plan.doubts)
        assert (again.folds == plan.folds).all()


@pytest.mark.parametrize("kind", KINDS)
def test_runs_on_other_features_share_the_split(kind):
    columns = KINDS[kind]()
    assert (plan_of(columns).folds == plan_of(columns, features=["a"]).folds).all()


@pytest.mark.parametrize(
    ("columns", "fields", "doubt"),
    [
        (dated(), {"cv": {"repeats": 2}}, "time_order"),
        (dated(per_day=100), {}, "time_order"),
        (dated() | {"y": ["old"] * 340 + ["new"] * 60}, {}, "time_order"),
        (subjects("id", 12, 30), {"cv": {"folds": 20}}, "repeated_subjects"),
        (subjects(), {"features": ["k", "a"]}, "repeated_subjects"),
    ],
)
def test_a_choice_that_cannot_work_is_not_made(columns, fields, doubt):
    assert split_of(plan_of(columns, **fields)) == (None, None, [doubt])


@pytest.mark.parametrize(
    ("columns", "fields"),
    [
        (dated(), {"cv": {"repeats": 2}}),
        (dated(), {"cv": {"group": "a"}}),
        (subjects(), {"cv": {"time": "$row"}}),
        (subjects(), {"features": ["k"]}),
        (subjects(), {"target": "k"}),
    ],
)
def test_an_earlier_runs_choice_gives_way_to_the_new_spec(columns, fields):
    earlier = plan_of(columns).spec
    spec = inherit(RunSpec(from_run="run", **fields), earlier)
    cv = plan_of(columns, **spec.model_dump(exclude_unset=True)).spec.cv
    assert (earlier.cv.group or earlier.cv.time) not in (cv.group, cv.time)
