"""Each step equals its preview, and any edits give a sound model within the run's constraints."""

import sqlite3
from contextlib import closing
from datetime import datetime

import numpy as np
import polars as pl
import pytest
from sklearn.tree import DecisionTreeClassifier

from prunery.editing.estimate import refit_structure
from prunery.editing.nodes import node_details
from prunery.editing.steps import preview, step_with
from prunery.errors import InvalidInput
from prunery.exports.formats import export
from prunery.model.frozen import FrozenModel
from prunery.model.predictor import Predictor
from prunery.model.rules import Rules, leaves, prediction, walk
from prunery.tuning.refit import regrow
from tests.support.editing import Workbench, varied_table
from tests.support.growing import table_of
from tests.support.reading import read

RUNS = {
    "classes": (3, {"grid": {"criterion": ["entropy"], "pruning_risk": ["error"]}}),
    "class weights": (2, {"weight": "w", "grid": {"class_weight": ["balanced"]}}),
    "numbers": (0, {"weight": "w", "shrinkage": 5.0}),
    "medians": (0, {"scoring": "neg_mean_absolute_error", "grid": {"min_samples_leaf": [0.03]}}),
    "budget": (2, {"selection": {"max_leaves": 7, "max_depth": 3}}),
    "monotone": (0, {"monotone": {"x0": 1, "x2": -1}, "grid": {"min_samples_leaf": [5]}}),
    "cutoff": (2, {"monotone": {"x0": 1}, "cutoff": {"min_recall": 0.9}}),
    "exposure": (0, {"exposure": "w"}),
    "lookahead": (2, {"grid": {"growth": ["lookahead"]}, "selection": {"max_leaves": 8}}),
    "guided": (2, {"grid": {"growth": ["guided"]}, "selection": {"rule": "best"}}),
}


@pytest.fixture(scope="module", params=RUNS)
def bench(request):
    classes, spec = RUNS[request.param]
    return Workbench(varied_table(list(RUNS).index(request.param), classes), **spec)


def shape(model):
    nodes = model.nodes
    return nodes.feature, nodes.left, nodes.threshold, nodes.levels, nodes.missing_left


def test_each_step_is_its_preview_and_its_alpha_grows_it_again(bench):
    path, training = bench.outcome.path, bench.training
    for step in {*np.linspace(0, path.height - 1, 6).astype(int).tolist()}:
        picked, shown = bench.pick(step), preview(bench.outcome.path_trees, path, step)
        assert len(leaves(picked)) == path["leaves"][step]
        assert shown is None or picked.digest() == shown.digest()
        assert picked.feature_importances.keys() == {f.name for f in picked.required}
        if picked.params.growth == "greedy":
            again = regrow(training, training.all_rows, picked.params, bench.control)
            assert again.tree.left.tolist() == [left or -1 for left in picked.nodes.left]


def test_any_edits_give_a_sound_model(bench):
    made = list(bench.random_edits(seed=1, count=30))
    assert len(made) > 8
    for _, model in made:
        FrozenModel.model_validate_json(model.model_dump_json())
        check_rows(bench, model)
        check_constraints(bench, model)
    check_exports(bench, made[-1][1])
    at_once = bench.edit(bench.model, *(change for change, _ in made))
    assert shape(at_once) == shape(made[-1][1])


def check_rows(bench, model):
    reached, nodes = Predictor(model).leaves(bench.rows), model.nodes
    for leaf in leaves(model):
        truth = bench.rows["y"].filter(reached == leaf).to_list()
        assert nodes.rows[leaf] == len(truth)
        if model.classes:
            assert nodes.counts[leaf] == [truth.count(label) for label in model.classes]
            assert min(nodes.value[leaf]) >= 0
            assert sum(nodes.value[leaf]) == pytest.approx(1)


def check_constraints(bench, model):
    selection, least = bench.spec.selection, model.params.min_samples_leaf
    assert len(leaves(model)) <= (selection.max_leaves or np.inf)
    assert max(depth for _, depth in walk(model)) <= (selection.max_depth or np.inf)
    if model.params.growth != "guided":
        least = least if least >= 1 else least * len(bench.rows)
        assert min(model.nodes.rows) >= least
    predictor = Predictor(model)
    output = model.classes.index(model.positive_class) if model.positive_class else 0

    def served(rows):
        return predictor.values[predictor.leaves(rows), output]

    for name, direction in bench.spec.monotone.items():
        raised = bench.rows.with_columns(pl.col(name) + 0.7)
        assert (direction * (served(raised) - served(bench.rows)) >= 0).all()
    if bench.spec.cutoff:
        assert model.decision == bench.model.decision
        flagged = predictor.labels[predictor.leaves(bench.rows)] == output
        assert (flagged == (served(bench.rows) > model.decision.threshold)).all()
    if bench.spec.exposure and model.nodes.rows[0] == len(bench.rows):
        counts = served(bench.rows) * bench.rows["w"].to_numpy()
        assert counts.sum() == pytest.approx(bench.rows["y"].sum())


def check_exports(bench, model):
    """The other formats meet edited models in the exports' own tests."""
    expected = [prediction(model, leaf) for leaf in Predictor(model).leaves(bench.rows).tolist()]
    exec(export(model, "python"), program := {})
    assert program["predict"](bench.rows) == expected
    cells = [[str(v) if isinstance(v, datetime) else v for v in row] for row in bench.rows.rows()]
    with closing(sqlite3.connect(":memory:")) as database:
        database.execute(f"CREATE TABLE t ({', '.join(bench.rows.columns)})")
        database.executemany(f"INSERT INTO t VALUES ({', '.join('?' * len(cells[0]))})", cells)
        found = database.execute(f"SELECT {export(model, 'sql').decode()} FROM t ORDER BY rowid")
        assert [value for (value,) in found] == expected


def test_a_refit_keeps_an_edited_structure(bench):
    *_, (_, model) = bench.random_edits(seed=2, count=8)
    refit = refit_structure(model, bench.table, bench.control)
    assert refit.nodes.rows[0] == len(bench.table.frame) > model.nodes.rows[0]
    assert shape(refit) == shape(model)
    assert refit.nodes.value != model.nodes.value
    check_constraints(bench, refit)


def test_an_edit_leaves_the_other_branch_as_it_was(bench):
    def served(model):
        rules = Rules(model)
        return {rules.text(leaf): model.nodes.value[leaf] for leaf in leaves(model)}

    start = bench.pick(max(0, int((bench.outcome.path["leaves"] > 4).sum()) - 1))
    last_split = max(node for node, left in enumerate(start.nodes.left) if left)
    before, after = served(start), served(bench.edit(start, {"node": last_split, "prune": True}))
    assert len(after) == len(before) - 1 == len(before.keys() & after.keys()) + 1
    for rule in before.keys() & after.keys():
        assert after[rule] == pytest.approx(before[rule])


def test_a_runner_up_can_be_forced_as_it_is_given(bench):
    stump = bench.edit(bench.pick(bench.outcome.path.height - 1), {"node": 0, "grow": True})
    details = node_details(stump, bench.training, 0, bench.control)
    assert len({details.split.column, *(each.column for each in details.runners_up)}) == 6
    for option in (details.split, *details.runners_up):
        forced = bench.edit(stump, {"node": 0, "split": option.split.model_dump()})
        assert forced.nodes.rows == [details.rows, option.left.rows, option.right.rows]
        assert Rules(forced).text(1) == option.condition


@pytest.fixture(scope="module")
def plain():
    rng = np.random.default_rng(3)
    x = rng.normal(size=(3, 400)).round(2)
    y = np.where(x[0] + x[1] / 2 + x[2] / 4 + rng.normal(size=400) / 2 > 0, "up", "down")
    table = table_of(a=x[0], b=x[1], c=x[2], kind=rng.choice(["p", "q", "r"], 400), y=y)
    return Workbench(table, shrinkage=0.0, grid={"min_samples_leaf": [10]})


def test_runners_up_are_scikit_learns_stumps(plain):
    details = node_details(plain.model, plain.training, 0, plain.control)
    assert [each.column for each in (details.split, *details.runners_up)] == [*"acb", "kind"]
    for option in (details.split, *details.runners_up[:2]):
        stump = DecisionTreeClassifier(max_depth=1, min_samples_leaf=10)
        tree = stump.fit(plain.rows[[option.column]].to_numpy(), plain.rows["y"]).tree_
        total = tree.impurity * tree.n_node_samples
        assert option.left.rows == tree.n_node_samples[1]
        assert option.gain == pytest.approx(1 - total[1:].sum() / total[0])


def test_a_forced_split_serves_its_training_rows_and_grows_beneath(plain):
    force = {"node": 0, "split": {"column": "b", "threshold": 0.25}}
    forced, low = plain.edit(plain.model, force), plain.rows.filter(pl.col("b") <= 0.25)
    assert forced.nodes.value[1][1] == pytest.approx((low["y"] == "up").mean())
    grown = plain.edit(plain.model, force, {"node": 0, "grow": True})
    assert grown.nodes.threshold[0] == 0.25
    assert grown.nodes.feature[1:3] == [0, 0]


def test_the_root_alone_grows_back_into_the_chosen_tree(plain):
    again = plain.edit(plain.model, {"node": 0, "prune": True}, {"node": 0, "grow": True})
    assert again.digest() == plain.model.digest()


def test_a_refit_keeps_the_splits_though_levels_are_new(plain):
    model = plain.edit(plain.model, {"node": 0, "split": {"column": "kind", "levels": ["q"]}})
    more = pl.concat([plain.rows, plain.rows[:40].with_columns(kind=pl.lit("a"))])
    refit = refit_structure(model, table_of(**more.to_dict()), plain.control)
    assert Rules(refit).text(1) == 'kind = "q"'
    assert refit.nodes.rows == [len(more), model.nodes.rows[1], model.nodes.rows[2] + 40]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"node": 999, "grow": True}, "no node 999"),
        ({"split": {"column": "y", "levels": ["up"]}}, "not one of the model's features"),
        ({"split": {"column": "a", "levels": [1]}}, "Give a threshold"),
        ({"split": {"column": "kind", "threshold": 1}}, "Give levels"),
        ({"split": {"column": "kind", "levels": ["z"]}}, 'No training row has "z"'),
        ({"split": {"column": "a", "threshold": "soon"}}, "not a value of the number column"),
        ({"split": {"column": "a", "threshold": 99}}, "none of the node's training rows right"),
        ({"split": {"column": "a", "threshold": -2.3}}, "min_samples_leaf asks for 10"),
    ],
)
def test_an_edit_that_cannot_be_made_says_why(plain, change, cause):
    with pytest.raises(InvalidInput, match=cause):
        plain.edit(plain.model, {"node": 0} | change)


def test_times_and_durations_are_split_as_they_are_written():
    minutes = np.random.default_rng(4).integers(0, 1440, (2, 200))
    lines = [
        f"{a // 60:02}:{a % 60:02}:00,{b // 20}:{b % 60:02}:00,{a > 600}" for a, b in minutes.T
    ]
    table = read("\n".join(["at,wait,y", *lines]), types=["at:time", "wait:duration"])
    bench = Workbench(table)
    (option,) = node_details(bench.model, bench.training, 0, bench.control).runners_up
    for split, rule in (
        (option.split.model_dump(), option.condition),
        ({"column": "at", "threshold": "09:30"}, "at <= 09:30"),
    ):
        assert Rules(bench.edit(bench.model, {"node": 0, "split": split})).text(1).startswith(rule)


def test_a_size_that_the_path_skips_names_its_neighbours():
    path = pl.DataFrame({"leaves": [9, 6, 4, 1]})
    assert step_with(path, 6) == 1
    for size, nearest in ((5, "4 and 6"), (12, "9")):
        with pytest.raises(InvalidInput, match=f"Nearest: {nearest}\\."):
            step_with(path, size)
