"""Look-ahead against brute force, against greedy growth, and on what greedy growth cannot see."""

import numpy as np
import pytest

from prunery.builders import greedy, lookahead
from prunery.builders.training_set import TrainingSet
from prunery.control import Control
from prunery.engine.tree import LEAF
from prunery.spec import TreeParams
from prunery.tuning.problem import prepare
from tests.support.growing import messy_table, planned, table_of, tuned


def source_of(table, **fields):
    plan = planned(table, test={"fraction": 0}, cv={"group": None, "time": None}, **fields)
    training = prepare(plan, table, Control()).training
    return TrainingSet(training, training.all_rows, Control())


def risk_of(fitted, risk):
    return fitted.risks(risk)[fitted.tree.left == LEAF].sum()


def least_squares(x, y, leaves):
    """Of all trees on 0/1 columns with at most these leaves."""
    least = np.square(y - y.mean()).sum()
    for side in x.T == 1:
        for share in range(1, leaves if 0 < side.sum() < len(y) else 0):
            parts = (side, share), (~side, leaves - share)
            least = min(least, sum(least_squares(x[at], y[at], size) for at, size in parts))
    return least


@pytest.mark.parametrize("seed", range(4))
def test_where_every_column_is_tried_each_size_is_optimal(seed):
    rng = np.random.default_rng(seed)
    x = rng.integers(0, 2, (60, 4))
    y = rng.normal(size=16)[x @ [1, 2, 4, 8]] + 0.1 * rng.normal(size=60)
    source = source_of(table_of(**{f"x{i}": x[:, i] for i in range(4)}, y=y))
    sizes = [TreeParams(max_leaf_nodes=size) for size in (2, 3, 4)]
    for params, fitted in zip(sizes, lookahead.trees(source, sizes), strict=True):
        optimal = least_squares(x, y, params.max_leaf_nodes)
        assert risk_of(fitted, "impurity") * 60 == pytest.approx(optimal)


@pytest.mark.parametrize(("classes", "risk"), [(0, "impurity"), (2, "error"), (4, "impurity")])
def test_no_greedy_subtree_fits_better_and_the_tallies_are_the_rows(classes, risk):
    source = source_of(messy_table(classes, 300, classes), weight="w")
    base = TreeParams(pruning_risk=risk, min_samples_leaf=3)
    sizes = [base.replace(max_leaf_nodes=size) for size in range(2, 21)]
    (whole,) = greedy.trees(source, [base])
    gains = []
    for params, fitted in zip(sizes, lookahead.trees(source, sizes), strict=True):
        gains.append(risk_of(whole.pruned(params), risk) - risk_of(fitted, risk))
        assert np.count_nonzero(fitted.tree.left == LEAF) <= params.max_leaf_nodes
        assert fitted.growth.rows.min() >= 3
        assert (source.training.counts(fitted.tree, source.rows) == fitted.growth.rows).all()
        assert source.training.routed(fitted.tree, source.rows).tally == pytest.approx(fitted.tally)
    assert min(gains) > -1e-9
    assert max(gains) > 1e-3


def test_it_finds_an_xor_behind_a_decoy():
    rng = np.random.default_rng(0)
    a, b = rng.integers(0, 2, (2, 600))
    table = table_of(decoy=a ^ b ^ (rng.random(600) < 0.3), a=a, b=b, y=a ^ b)
    fields = {"selection": {"max_leaves": 4}, "cv": {"group": None}}
    assert tuned(table, **fields).result.nested_cv.score < 0.9
    result = tuned(table, grid={"growth": ["greedy", "lookahead"]}, **fields).result
    assert (result.nested_cv.score, result.selected.params.growth) == (1, "lookahead")
