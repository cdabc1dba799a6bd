"""Shapley values against their definition, and against a sum that must come out."""

from itertools import combinations
from math import comb

import numpy as np
import pytest

from prunery.model.contributions import Explainer
from prunery.model.predictor import Predictor
from tests.support import trees


def expected(model, row, known, node=0):
    """The node's values, with splits on unknown columns taken in training's proportions."""
    nodes = model.nodes
    if (left := nodes.left[node]) is None:
        return np.array(nodes.value[node])
    feature = model.features[nodes.feature[node]]
    if feature.name not in known:
        sides = [nodes.rows[i] * expected(model, row, known, i) for i in (left, left + 1)]
        return sum(sides) / nodes.rows[node]
    value, levels, threshold = row[feature.name], nodes.levels[node], nodes.threshold[node]
    if value is None:
        goes_left = nodes.missing_left[node]
    elif levels is not None:
        goes_left = value in [feature.levels[i] for i in levels]
    else:
        goes_left = threshold is None or float(value) <= threshold
    return expected(model, row, known, left + (not goes_left))


def by_brute_force(model, row):
    names = [feature.name for feature in model.required]
    subsets = (frozenset(s) for size in range(len(names) + 1) for s in combinations(names, size))
    worth = {known: expected(model, row, known) for known in subsets}
    return worth[frozenset()], {
        name: sum(
            (worth[known | {name}] - value) / (len(names) * comb(len(names) - 1, len(known)))
            for known, value in worth.items()
            if name not in known
        )
        for name in names
    }


@pytest.mark.parametrize("seed", range(12))
def test_they_equal_the_definition_with_categories_and_gaps(seed):
    classes = [None, ("no", "yes"), ("a", "b", "c")][seed % 3]
    model = trees.random_model(seed, 3 + 3 * seed, trees.FEATURES[:6], classes=classes)
    model = model.model_copy(update={"positive_class": "no" if seed % 3 == 1 else None})
    rows, predictor = trees.probing_rows(model, 70, seed), Predictor(model)
    frame = trees.typed_frame(model, rows)
    base_values, shares = Explainer(predictor).contributions(frame)
    leaves = predictor.leaves(frame)
    for i in (0, 1, 2, 63, 64, 69):
        output = predictor.labels[leaves[i]] if seed % 3 == 2 else 0
        base, exact = by_brute_force(model, rows[i])
        assert base_values[i] == pytest.approx(base[output], abs=1e-10)
        exact = {name: values[output] for name, values in exact.items()}
        assert shares.row(i, named=True) == pytest.approx(exact, abs=1e-10)


@pytest.mark.parametrize("columns", [1, 200])
@pytest.mark.parametrize("empty_leaves", [False, True])
def test_they_add_up_in_a_very_deep_tree(columns, empty_leaves):
    features = [trees.feature(f"x{i}") for i in range(columns)]
    splits = {2 * k: (k % columns, k / 100 - 6, False) for k in range(600)}
    model = trees.frozen(features, splits, classes=None)
    if empty_leaves:
        model.nodes.rows[1:100:2] = [0] * 50
        model.nodes.rows[-2:] = [0, 0]
    predictor, values = Predictor(model), np.random.default_rng(0).normal(0, 2, (columns, 30))
    base_values, shares = Explainer(predictor).of_encoded(values)
    predicted = predictor.values[predictor.route(values), 0]
    assert base_values + shares.to_numpy().sum(axis=1) == pytest.approx(predicted, abs=1e-9)
