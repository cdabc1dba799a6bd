from itertools import product

import numpy as np
import pytest
from sklearn.tree import DecisionTreeRegressor

from prunery.engine.growth.node import ENTROPY, GINI, SQUARED_ERROR
from prunery.engine.pruning.truncate import Stops, truncate
from prunery.engine.tree import cut, route
from tests.support.growing import Grown, messy_values, partition

FREE = 2**31


def derived(grown, stops):
    top, _ = cut(grown.tree, truncate(grown.tree, grown.growth, stops))
    return partition(route(top, grown.values, grown.rows))


def grown_directly(x, y, stops, **options):
    """Best first, splitting one node at a time on that node's rows alone."""

    def opened(rows, depth):
        stump = Grown(x[rows], y[rows], max_depth=1, **options)
        gain = stump.growth.gain[0]
        allowed = (
            depth < stops.max_depth and len(rows) >= stops.min_split and gain >= stops.min_gain
        )
        sides = [rows[stump.leaves == leaf] for leaf in (1, 2)]
        return (gain if allowed and stump.splits[0] else -1), rows, depth, sides

    leaves = [opened(np.arange(len(y)), 0)]
    while len(leaves) < stops.max_leaves and max(leaf[0] for leaf in leaves) >= 0:
        _, _, depth, sides = leaves.pop(np.argmax([leaf[0] for leaf in leaves]))
        leaves += [opened(side, depth + 1) for side in sides]
    return {frozenset(leaf[1]) for leaf in leaves}


@pytest.mark.parametrize("seed", range(30))
def test_a_derived_tree_is_the_one_grown_directly(seed):
    rng = np.random.default_rng(seed)
    x, categorical = messy_values(rng, 150)
    criterion = [GINI, ENTROPY, SQUARED_ERROR][seed % 3]
    y = rng.normal(size=150) if criterion == SQUARED_ERROR else rng.integers(0, 2 + seed % 2, 150)
    options = {"criterion": criterion, "categorical": categorical, "min_leaf": 1 + seed % 4}
    stops = Stops(
        int(rng.choice([3, 6, FREE])),
        int(rng.choice([2, 12])),
        float(rng.choice([0, 0.47])),
        int(rng.choice([4, 9, FREE])),
    )
    assert derived(Grown(x, y, **options), stops) == grown_directly(x, y, stops, **options)


@pytest.mark.parametrize("seed", range(5))
def test_column_draws_do_not_depend_on_the_limits(seed):
    rng = np.random.default_rng(seed)
    x, y = rng.normal(size=(200, 8)), rng.integers(0, 2, 200)
    whole = Grown(x, y, max_features=2, seed=seed)
    limited = Grown(x, y, max_features=2, seed=seed, max_depth=5, min_split=15)
    assert derived(whole, Stops(5, 15, 0.0, FREE)) == partition(limited.leaves)
    assert partition(whole.leaves) != partition(Grown(x, y, max_features=2, seed=99).leaves)


@pytest.mark.parametrize("min_leaf", [1, 7])
def test_derived_trees_partition_the_rows_as_scikit_learns_do(min_leaf):
    rng = np.random.default_rng(min_leaf)
    x = rng.normal(size=(300, 4)).astype(np.float32)
    y = x[:, 0] * x[:, 1] + rng.normal(size=300)
    grown = Grown(x, y, SQUARED_ERROR, min_leaf=min_leaf)
    for depth, split, decrease, leaves in product([3, 7, None], [2, 30], [0, 0.01], [6, 25, None]):
        theirs = DecisionTreeRegressor(
            min_samples_leaf=min_leaf,
            max_depth=depth,
            min_samples_split=split,
            min_impurity_decrease=decrease,
            max_leaf_nodes=leaves,
        ).fit(x, y)
        stops = Stops(depth or FREE, split, decrease * 300.0, leaves or FREE)
        assert derived(grown, stops) == partition(theirs.apply(x))


def test_the_depth_limit_holds_under_a_leaf_limit():
    assert len(derived(Grown(range(6), [0, 0, 1, 1, 2, 2]), Stops(1, 2, 0.0, 8))) == 2
