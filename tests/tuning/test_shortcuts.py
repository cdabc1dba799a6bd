"""Work that the search leaves out changes no result."""

import numpy as np
import pytest

from prunery.builders import greedy
from prunery.builders.training_set import TrainingSet
from prunery.control import Control
from prunery.engine.growth import grow
from prunery.engine.tree import LEAF, route
from prunery.spec import TreeParams
from prunery.tuning.problem import prepare
from prunery.tuning.run import conclude, run_plan
from prunery.tuning.search import setting
from tests.support.growing import messy_table, planned, table_of, tuned


def training_of(seed, classes, **spec):
    table = messy_table(seed, 3_000, classes)
    many = np.random.default_rng(seed).integers(0, 90, 3_000).astype(str)
    table = table_of(**table.frame.to_dict(), many=many)
    return prepare(planned(table, **spec), table, Control()).training


@pytest.mark.parametrize("weight", [None, "w"])
@pytest.mark.parametrize(
    ("classes", "criterion"),
    [
        (0, "squared_error"),
        (0, "poisson"),
        (2, "gini"),
        (2, "entropy"),
        (5, "gini"),
        (5, "entropy"),
    ],
)
def test_a_tree_resumed_from_a_top_is_the_same_to_the_last_bit(classes, criterion, weight):
    training, tops = training_of(classes, classes, weight=weight), {}
    rows = training.all_rows[training.all_rows % 5 > 0]
    for leaf in (1, 4, 30, 2, 700):
        params = [TreeParams(criterion=criterion, min_samples_leaf=leaf)]
        (resumed,) = greedy.trees(TrainingSet(training, rows, Control(), tops), params)
        direct = greedy.grow(training, rows, params, Control())
        pairs = zip((*resumed.tree, *resumed.growth), (*direct.tree, *direct.growth), strict=True)
        for ours, theirs in (*pairs, (resumed.tally, direct.tally)):
            np.testing.assert_array_equal(ours, theirs)


def test_a_run_resumes_and_gives_what_separate_workers_give(monkeypatch):
    resumed, arrange = [], grow.arrange_rows
    monkeypatch.setattr(grow, "arrange_rows", lambda *a: resumed.append(1) or arrange(*a))
    table = messy_table(0, 5_000, 2)
    plan = planned(table, cv={"folds": 4})
    together = run_plan(plan, table, Control())
    assert len(resumed) == 4 * 11  # All of a setting's trees, in the settings with larger leaves.
    searches = [
        setting.search(prepare(plan, table, Control()), s, Control()) for s in plan.settings
    ]
    apart = conclude(prepare(plan, table, Control()), searches, Control())
    assert (together.model, together.result) == (apart.model, apart.result)
    assert together.path.equals(apart.path)


@pytest.mark.parametrize("seed", range(3))
def test_a_floor_of_alpha_keeps_every_subtree_above_it(seed):
    training, params = training_of(seed, 0), TreeParams()
    rows, values = training.all_rows, training.columns.values
    full = greedy.grow(training, rows, [params], Control())
    floor = full.risks("impurity")[0] / 2_000
    (floored,) = greedy.trees(TrainingSet(training, rows, Control(), None, floor), [params])
    assert 3 * len(floored.tree.left) < len(full.tree.left)
    for alpha in floor * np.array([1, 1.3, 4]):
        ours, theirs = (tree.pruned(params.replace(ccp_alpha=alpha)) for tree in (floored, full))
        assert (ours.tree.left != LEAF).sum() > 5
        np.testing.assert_array_equal(
            route(ours.tree, values, rows), route(theirs.tree, values, rows)
        )


@pytest.mark.parametrize("below_peak", [setting._FLOOR_BELOW_PEAK, 0.01])
def test_the_estimate_is_the_exhaustive_searchs_even_if_the_floor_is_too_high(
    below_peak, monkeypatch
):
    table, fields = messy_table(0, 3_000, 0), {"grid": {}, "shrinkage": 0}
    monkeypatch.setattr(setting, "_FLOOR_BELOW_PEAK", below_peak)
    floored = tuned(table, **fields)
    monkeypatch.setattr(setting, "_FLOOR_BELOW_PEAK", np.inf)
    exhaustive = tuned(table, **fields)
    assert floored.model == exhaustive.model
    for ours, theirs in zip(
        floored.result.nested_cv.folds, exhaustive.result.nested_cv.folds, strict=True
    ):
        assert (ours.leaves, ours.params) == (theirs.leaves, theirs.params)
        assert ours.score == theirs.score
