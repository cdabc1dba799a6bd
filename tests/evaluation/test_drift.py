import numpy as np
import pytest

from prunery.evaluation.drift import Reference, tally_of
from prunery.model.rules import leaves
from tests.support import trees


def sample(model, rows, seed, tilt=1.0):
    """A tally of rows that reach the leaves in training's proportions, times `tilt`."""
    ends = leaves(model)
    odds = np.array(model.nodes.rows)[ends] * tilt
    return tally_of(np.random.default_rng(seed).choice(ends, rows, p=odds / odds.sum()))


def test_with_rows_enough_it_is_the_textbook_index_over_leaves():
    model = trees.random_model(3, leaves=5)
    model.nodes.rows[:] = [100 * rows for rows in model.nodes.rows]
    tally, ends = sample(model, 5000, 0, np.array([3, 1, 1, 1, 0.5])), leaves(model)
    now = np.array([tally.leaves[leaf] for leaf in ends]) / 5000
    then = np.array(model.nodes.rows)[ends] / model.nodes.rows[0]
    drift = Reference(model).drift(tally)
    assert (drift.bins, drift.psi) == (5, pytest.approx(((now - then) * np.log(now / then)).sum()))


@pytest.mark.parametrize("rows", [300, 3000])
@pytest.mark.parametrize("size", [2, 40, 2000])
def test_chance_alone_is_stable_however_large_the_tree(size, rows):
    model = trees.random_model(size, leaves=size)
    reference = Reference(model)
    assert {reference.drift(sample(model, rows, seed)).verdict for seed in range(10)} == {"stable"}


def test_a_shift_deep_in_a_large_tree_is_found_and_named():
    model = trees.random_model(1, leaves=500)
    ends, nodes = np.array(leaves(model)), model.nodes
    node = next(i for i in reversed(range(len(nodes.left))) if nodes.left[i])
    tilt = np.where(ends == nodes.left[node], nodes.rows[0] / nodes.rows[nodes.left[node]] / 4, 1)
    drift = Reference(model).drift(sample(model, 400, 0, tilt))
    assert drift.verdict == "shifted"
    assert drift.split.column in drift.message


def test_few_rows_are_not_judged_and_one_leaf_cannot_drift():
    model = trees.random_model(1)
    drift = Reference(model).drift(sample(model, 99, 0))
    assert (drift.psi, drift.verdict) == (None, "too_few_rows")
    stump = trees.frozen([trees.feature("x")], {})
    assert Reference(stump).drift(sample(stump, 500, 0)).psi == 0


def test_numbers_out_of_range_count_even_if_they_reach_the_usual_leaves():
    model = trees.random_model(1)
    tally = sample(model, 1000, 0)
    tally.out_of_range["amount"] = 80
    drift = Reference(model).drift(tally)
    assert (drift.verdict, drift.split.column) == ("shifted", "amount")
