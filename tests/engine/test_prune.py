import numpy as np
import pytest
from sklearn.tree import DecisionTreeRegressor

from prunery.builders.fitted import FittedTree
from prunery.engine.growth.node import GINI, POISSON, SQUARED_ERROR
from prunery.engine.pruning.path import pruning_path
from prunery.tasks import Classification, Regression
from tests.support.growing import Grown, messy_values


def path_of(x, y, risk="impurity", criterion=GINI, **options):
    """The breakpoints and leaf counts of the path."""
    fitted = fitted_of(Grown(x, y, criterion, **options), criterion)
    schedule, breakpoints = fitted.path(fitted.tree.feature >= 0, risk)
    return breakpoints.tolist(), schedule.leaves()[1:].tolist()


def fitted_of(grown, criterion=GINI):
    classes = list(range(int(grown.y.max()) + 1)) if criterion == GINI else []
    task = Classification(classes, np.ones(len(classes))) if classes else Regression()
    totals = task.tally(grown.tree.left, grown.leaves, grown.y, grown.weight)
    return FittedTree(grown.tree, grown.growth, totals, task)


def from_counts(*counts):
    """Rows at x = 0, 1, ... with the given number of each class."""
    cells = [
        (x, y) for x, sizes in enumerate(counts) for y, n in enumerate(sizes) for _ in range(n)
    ]
    return zip(*cells, strict=True)


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("criterion", ["squared_error", "poisson"])
def test_the_path_is_scikit_learns_on_continuous_data(seed, criterion):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(300, 4)).astype(np.float32)
    y = np.exp(x[:, 0] / 2 + rng.normal(size=300) / 2)
    weight, min_leaf = rng.uniform(0.5, 2, 300) if seed % 2 else None, 1 + seed // 2 * 3
    theirs = DecisionTreeRegressor(criterion=criterion, min_samples_leaf=min_leaf)
    expected = theirs.cost_complexity_pruning_path(x, y, sample_weight=weight).ccp_alphas
    code = SQUARED_ERROR if criterion == "squared_error" else POISSON
    alphas, _ = path_of(x, y, criterion=code, weight=weight, min_leaf=min_leaf)
    assert alphas == pytest.approx(expected, rel=1e-7, abs=1e-14)


def smallest_minimiser(left, risks, alpha, node=0):
    """The least cost, and the leaves of the smallest subtree that has it."""
    as_leaf = risks[node] + alpha
    if left[node] < 0:
        return as_leaf, {node}
    (a, first), (b, second) = (
        smallest_minimiser(left, risks, alpha, left[node] + i) for i in (0, 1)
    )
    return (as_leaf, {node}) if as_leaf <= a + b + 1e-13 else (a + b, first | second)


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("risk", ["impurity", "error"])
def test_every_step_is_the_smallest_subtree_of_least_cost(seed, risk):
    rng = np.random.default_rng(seed)
    x, categorical = messy_values(rng, 150)
    weight = rng.integers(1, 4, 150) if seed % 2 else None
    grown = Grown(x, rng.integers(0, 3, 150), GINI, weight, categorical, min_leaf=1 + seed % 3)
    fitted = fitted_of(grown)
    schedule, breakpoints = fitted.path(grown.splits, risk)

    ends = [*breakpoints[1:], 1.0]
    for step, (start, end) in enumerate(zip(breakpoints, ends, strict=True), 1):
        leaves = np.flatnonzero((schedule.leaf_from <= step) & (step < schedule.leaf_until))
        assert schedule.leaves()[step] == len(leaves)
        assert schedule.depths(grown.growth.depth)[step] == grown.growth.depth[leaves].max()
        for alpha in (start, (start + end) / 2, end - 1e-9):
            assert smallest_minimiser(grown.tree.left, fitted.risks(risk), alpha)[1] == set(leaves)


def test_tied_branches_go_in_one_step():
    y = [0, 0, 1, 1, 10, 10, 11, 11]
    assert path_of(range(8), y, criterion=SQUARED_ERROR) == ([0, 0.125, 25], [4, 2, 1])


def test_a_split_that_gains_nothing_goes_at_alpha_zero():
    assert path_of(*from_counts((3, 2), (6, 4))) == ([0], [1])


def test_the_last_breakpoint_is_the_roots_gain():
    assert path_of([0, 1, 2], [0, 0, 1])[0] == pytest.approx([0, 4 / 9])


def test_a_weak_split_is_kept_for_the_sake_of_a_strong_one_below():
    assert path_of(*from_counts((10, 2), (2, 6), (10, 2)), "error") == ([0, 2 / 32], [3, 1])


def test_only_the_impurity_risk_values_a_split_that_changes_no_label():
    x, y = from_counts((10, 0), (6, 4))
    assert path_of(x, y) == (pytest.approx([0, 0.08]), [2, 1])
    assert path_of(x, y, "error") == ([0], [1])


def test_weights_count_as_repeated_rows():
    assert path_of(range(4), [0, 0, 0, 1], weight=[1, 1, 1, 3])[0] == [0, 0.5]


def test_a_very_deep_tree_is_pruned():
    grown = Grown(range(3000), np.arange(3000) % 2)
    schedule, _ = pruning_path(grown.tree.left, grown.splits, grown.growth.gain)
    assert schedule.leaves()[[0, -1]].tolist() == [3000, 1]
