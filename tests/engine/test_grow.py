from itertools import combinations

import numpy as np
import pytest

from prunery.engine.growth.node import ENTROPY, GINI, POISSON, SQUARED_ERROR
from prunery.engine.tree import route
from prunery.ordering import stable_order
from tests.support.growing import Grown, messy_values, partition


def impurity(y, w, criterion):
    if criterion in (GINI, ENTROPY):
        shares = np.array([w[y == label].sum() for label in set(y)]) / w.sum()
        return w.sum() * (1 - shares @ shares if criterion == GINI else -shares @ np.log2(shares))
    mean = np.average(y, weights=w)
    if criterion == SQUARED_ERROR:
        return w @ (y - mean) ** 2
    return (w * y)[y > 0] @ np.log(y[y > 0] / mean) if mean else np.inf


def every_split(x, categorical):
    missing, values = np.isnan(x), np.unique(x[~np.isnan(x)])
    if categorical:
        sets = (each for size in range(1, len(values) + 1) for each in combinations(values, size))
        return [np.isin(x, each) for each in sets]
    return [side for value in values for side in (x <= value, (x <= value) | missing)]


def best_gain(grown, rows, criterion, categorical, min_leaf):
    y, w = grown.y[rows], grown.weight[rows]
    sides = [
        impurity(y[left], w[left], criterion) + impurity(y[~left], w[~left], criterion)
        for column, x in enumerate(grown.values[:, rows])
        for left in every_split(x, column in categorical)
        if min(left.sum(), (~left).sum()) >= min_leaf
    ]
    return impurity(y, w, criterion) - min(sides, default=np.inf)


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize(
    ("criterion", "classes"),
    [(GINI, 2), (GINI, 4), (ENTROPY, 2), (ENTROPY, 4), (SQUARED_ERROR, 0), (POISSON, 0)],
)
def test_every_split_is_the_brute_force_best(seed, criterion, classes):
    rng = np.random.default_rng(seed)
    x, categorical = messy_values(rng, 50)
    y = rng.integers(0, classes, 50) if classes else rng.gamma(2, size=50)
    weight = rng.uniform(0.1, 5, 50) if seed % 2 else None
    min_leaf = 1 if seed < 6 else 4
    if min_leaf > 1:  # Ordering levels is exact only when no leaf limit binds.
        categorical = ()
    grown = Grown(x, y, criterion, weight, categorical, min_leaf=min_leaf)

    reach = grown.rows_by_node()
    assert (reach.sum(axis=1) == grown.growth.rows).all()
    own = [impurity(grown.y[rows], grown.weight[rows], criterion) for rows in reach]
    assert grown.growth.impurity == pytest.approx(own, abs=1e-9)
    for node, rows in enumerate(reach):
        best = best_gain(grown, rows, criterion, categorical, min_leaf)
        if grown.splits[node]:
            left = grown.tree.left[node]
            assert own[node] - own[left] - own[left + 1] == pytest.approx(best, abs=1e-9)
            assert grown.growth.gain[node] == pytest.approx(best, abs=1e-9)
        else:
            assert len(set(grown.y[rows])) == 1 or best == -np.inf


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("criterion", [GINI, ENTROPY, SQUARED_ERROR, POISSON])
def test_large_nodes_skip_no_better_cut(criterion, weighted):
    rng = np.random.default_rng(criterion)
    x = messy_values(rng, 700)[0][:, :4]
    signal = x[:, 0] * x[:, 1] + 3 * rng.normal(size=700)
    y = signal > 0 if criterion < SQUARED_ERROR else np.exp(signal / 4)
    grown = Grown(x, y, criterion, rng.uniform(0.1, 5, 700) if weighted else None, max_depth=3)
    reach = grown.rows_by_node()
    for node in np.flatnonzero(grown.splits):
        best = best_gain(grown, reach[node], criterion, (), 1)
        assert grown.growth.gain[node] == pytest.approx(best, abs=1e-9)


def test_rows_are_routed_by_levels_of_any_number():
    levels = np.arange(900) % 300
    y = np.random.default_rng(0).integers(0, 2, 300)[levels]
    grown = Grown(levels, y, categorical=(0,))
    leaves = route(grown.tree, grown.values, grown.rows)
    assert partition(leaves) == partition(y)


def test_a_poisson_leaf_never_predicts_zero():
    grown = Grown(range(6), [0, 0, 0, 5, 0, 1], POISSON)
    assert grown.splits.any()
    assert all(grown.y[rows].sum() > 0 for rows in grown.rows_by_node())


@pytest.mark.parametrize(
    "x",
    [
        1700000001 + np.arange(4),
        np.array([1e-8, 2e-8, 3e-8, 4e-8]),
        1 + np.arange(4) * np.finfo(float).eps,
        np.array([-1.7e308, -1e308, 1e308, 1.7e308]),
        np.arange(4) * 5e-324,
    ],
)
def test_any_two_distinct_numbers_can_be_split(x):
    grown = Grown(x, [0, 0, 1, 1])
    assert grown.leaves.tolist() == [1, 1, 2, 2]
    assert x[1] <= grown.tree.threshold[0] < x[2]


@pytest.mark.parametrize(
    ("lower", "upper", "threshold"),
    [(0.1, 0.2, 0.15), (1, 2, 1.5), (-3, 3, 0), (29.85, 56.95, 43), (1234.5, 1234.9, 1234.7)],
)
def test_thresholds_are_short(lower, upper, threshold):
    assert Grown([lower, upper], [0, 1]).tree.threshold[0] == threshold


def test_being_missing_can_be_the_split():
    x = np.column_stack([[np.nan] * 3 + [7, 8, 9], [5, 6] * 3])
    tree = Grown(x, [0, 0, 0, 1, 1, 1]).tree
    assert tree.feature.tolist() == [0, -1, -1]
    assert (tree.threshold[0], tree.missing_left[0]) == (np.inf, False)


def test_missing_rows_go_with_the_side_that_they_resemble():
    x = [np.nan, np.nan, 1, 2, 8, 9]
    assert Grown(x, [0, 0, 0, 0, 1, 1]).leaves.tolist() == [1, 1, 1, 1, 2, 2]
    assert Grown(x, [1, 1, 0, 0, 1, 1]).leaves.tolist() == [2, 2, 1, 1, 2, 2]


@pytest.mark.parametrize("categorical", [(), (0,)])
@pytest.mark.parametrize("x", [[0, 0, 0, 1], [1, 1, 1, 0]])
def test_what_training_never_saw_follows_the_larger_child(x, categorical):
    grown = Grown(x, [0, 0, 0, 1], categorical=categorical)
    strangers = np.array([[np.nan, -1 if categorical else np.nan]])
    assert set(route(grown.tree, strangers, grown.rows[:2])) == {grown.leaves[0]}


@pytest.mark.parametrize(
    ("x", "y"),
    [
        ([0, 1, 2, 3], [0, 1, 1, 0]),
        ([0, 0, 1, 1, 2, 2], [0, 0, 1, 1, 0, 0]),
        ([0, 1, 1, 2], [0, 1, 1, 0]),
    ],
)
def test_ties_go_to_the_earliest_column_and_the_lowest_threshold(x, y):
    tree = Grown(np.column_stack([x, x]), y).tree
    assert (tree.feature[0], tree.threshold[0]) == (0, 0.5)


def test_splits_that_gain_nothing_are_taken():
    grown = Grown([[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0])
    assert grown.growth.gain[0] == 0
    assert len(set(grown.leaves)) == 4


def test_many_levels_and_classes_are_ordered_not_searched():
    levels = np.arange(600) % 60
    grown = Grown(levels, levels % 3, categorical=(0,))
    assert len(set(grown.leaves)) == 3


def test_a_column_of_many_rare_levels_does_not_win_by_luck():
    rng = np.random.default_rng(0)
    signal, noise = rng.normal(size=600), rng.integers(0, 200, 600)
    y = signal + 1.5 * rng.normal(size=600) > 0
    assert Grown(np.column_stack([noise, signal]), y, categorical=(0,)).tree.feature[0] == 1


def test_depth_is_unbounded():
    grown = Grown(range(3000), np.arange(3000) % 2)
    assert grown.growth.depth.max() == 2999
    assert len(set(grown.leaves)) == 3000


def test_a_target_far_from_zero_grows_the_same_tree():
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(200, 3)), rng.integers(0, 1000, 200) / 8
    near, far = Grown(x, y, SQUARED_ERROR), Grown(x, y + 1e9, SQUARED_ERROR)
    assert (near.leaves == far.leaves).all()


@pytest.mark.parametrize("spread", [3, 5_000, 2**62])
def test_the_quick_order_is_the_stable_one(spread):
    keys = np.random.default_rng(spread).integers(-spread, spread, 2_000)
    assert (stable_order(keys) == keys.argsort(kind="stable")).all()


def test_zero_and_negative_zero_are_one_value():
    assert not Grown([0.0, -0.0, 0.0, -0.0], [0, 1, 0, 1]).splits.any()
