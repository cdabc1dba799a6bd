import numpy as np
import pytest

from prunery.model.compatibility import breaking_changes
from prunery.model.frozen import Feature
from prunery.model.path_trees import PathTrees
from prunery.model.predictor import Predictor
from prunery.model.rules import Rules, isolated, leaves, show
from prunery.tables.table import Column
from tests.support import trees
from tests.support.trees import feature, frozen


def rules_of(features, splits):
    model = frozen(features, splits)
    return [Rules(model).text(leaf) for leaf in leaves(model)]


def test_a_column_has_one_range_with_its_missing_side():
    age = feature("age", had_missing=True)
    assert rules_of([age], {0: (0, 50.0, True), 1: (0, 0.1 + 0.2, False)}) == [
        "age <= 0.30000000000000004",
        "0.30000000000000004 < age <= 50 or missing",
        "age > 50",
    ]


def test_levels_are_merged_and_unseen_ones_go_with_the_rest():
    colour = feature("colour", "category", ["blue", "green", "red", "tan"], had_missing=True)
    splits = {0: (0, [0, 1], False), 1: (0, [0], False), 2: (0, [2], False)}
    assert rules_of([colour], splits) == [
        'colour = "blue"',
        'colour = "green"',
        'colour = "red"',
        'colour not in {"blue", "green", "red"} or missing',
    ]


def test_dates_booleans_and_gaps_are_in_their_own_terms():
    kinds = {"day": "datetime", "member": "boolean", "a": "number"}
    features = [feature(name, kind, had_missing=True) for name, kind in kinds.items()]
    splits = {0: (2, None, False), 1: (0, 19_783.0 * trees.DAY, True), 2: (1, 0.5, False)}
    assert rules_of(features, splits) == [
        "a is not missing and (day <= 2024-03-01 or missing)",
        "a is not missing and day > 2024-03-01",
        "a is missing and member = false",
        "a is missing and (member = true or missing)",
    ]


@pytest.mark.parametrize(("rows", "rule"), [(60, "a <= 1"), (40, "a <= 1 or missing")])
def test_gaps_that_training_never_had_go_unsaid_if_they_follow_the_larger_side(rows, rule):
    model = frozen([feature("a")], {0: (0, 1.0, True)})
    model.nodes.rows[:] = [100, rows, 100 - rows]
    assert Rules(model).text(1) == rule
    assert Rules(model).clauses(1, every_gap=True) == ["a <= 1 or missing"]


@pytest.mark.parametrize(
    "name", ["年齢\u3000（歳）", 'Größe "cm"', "می\u200cخواهم", "a\xa0b", "🫨"]
)
def test_a_name_is_shown_as_it_is_spelt(name):
    assert show(name) == name


def test_only_what_cannot_be_shown_is_escaped():
    assert [*map(show, ["é\n", '"é"', "é\u202e", ""])] == [r'"é\n"', r'"\"é\""', r'"é\u202e"', '""']
    assert [*map(isolated, ["âge", "גיל 2"])] == ["âge", "\u2068גיל 2\u2069"]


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
