import numpy as np
import pytest

from prunery.model.compatibility import breaking_changes
from prunery.model.frozen import Feature
from prunery.model.path_trees import PathTrees
from prunery.model.predictor import Predictor
from prunery.model.rules import Rules, leaves
from prunery.tables.table import Column
from tests.support import trees
from tests.support.trees import feature, frozen


def rules_of(features, splits):
    model = frozen(features, splits)
    return [Rules(model).text(leaf) for leaf in leaves(model)]


def test_a_column_has_one_range_with_its_missing_side():
    assert rules_of([feature("age")], {0: (0, 50.0, True), 1: (0, 0.1 + 0.2, False)}) == [
        "age <= 0.30000000000000004",
        "0.30000000000000004 < age <= 50 or missing",
        "age > 50",
    ]


def test_levels_are_merged_and_unseen_ones_go_with_the_rest():
    colour = feature("colour", "category", ["blue", "green", "red", "tan"])
    splits = {0: (0, [0, 1], False), 1: (0, [0], False), 2: (0, [2], False)}
    assert rules_of([colour], splits) == [
        'colour = "blue"',
        'colour = "green"',
        'colour = "red"',
        'colour not in {"blue", "green", "red"} or missing',
    ]


def test_dates_booleans_and_gaps_are_in_their_own_terms():
    features = [feature("day", "datetime"), feature("member", "boolean"), feature("a")]
    splits = {0: (2, None, False), 1: (0, 19_783.0 * trees.DAY, True), 2: (1, 0.5, False)}
    assert rules_of(features, splits) == [
        "a is not missing and (day <= 2024-03-01 or missing)",
        "a is not missing and day > 2024-03-01",
        "a is missing and member = false",
        "a is missing and (member = true or missing)",
    ]


@pytest.mark.parametrize("alpha", [0.0, 100.0, 400.0, 1e9])
def test_a_cut_tree_stops_each_row_at_its_first_pruned_node(alpha):
    model = trees.random_model(5, 60)
    nodes, parent = model.nodes, Rules(model).parent
    leaf_from = [0 if left is None else n for left, n in zip(nodes.left, nodes.rows, strict=True)]
    frame = trees.typed_frame(model, trees.probing_rows(model))
    expected = []
    for node in Predictor(model).leaves(frame):
        while node and leaf_from[parent[node]] <= alpha:
            node = parent[node]
        expected.append(nodes.value[node])
    smaller = Predictor(PathTrees(model=model, leaf_from=leaf_from).at(alpha))
    np.testing.assert_array_equal(smaller.values[smaller.leaves(frame)], expected)


A, B, C = map(feature, "abc")
ON_FIRST = {0: (0, 1.0, False)}
ON_BOTH = ON_FIRST | {1: (1, 1.0, False)}
COMMAS = Feature(column=Column(name="a", type="number", decimal=","))


@pytest.mark.parametrize(
    ("new", "expected"),
    [
        (frozen([A, B, C], ON_BOTH, seed=1), []),
        (frozen([B], ON_FIRST), []),
        (frozen([A, B, C], {0: (2, 1.0, False)}), ['it newly requires "c"']),
        (frozen([feature("a", "boolean")], ON_FIRST), ['"a" has the type boolean, not number']),
        (frozen([COMMAS], ON_FIRST), ["\"a\" has the decimal mark ',', not '.'"]),
        (frozen([A], ON_FIRST, target="y"), ['the target is "y", not "outcome"']),
        (frozen([A], ON_FIRST, classes=None), ["the task is regression, not classification"]),
        (frozen([A], ON_FIRST, classes=["no", "yes", "z"]), ['the classes differ in "z"']),
        (frozen([B, A, C], ON_FIRST), ['the position of "b" among the features has changed']),
    ],
)
def test_breaking_changes(new, expected):
    assert breaking_changes(frozen([A, B, C], ON_BOTH), new) == expected
