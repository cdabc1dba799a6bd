"""Rules as they are read: observed beside served, the threshold, and gaps."""

import numpy as np
import pytest

from prunery.exports.drawing.dot import dot_source
from prunery.exports.drawing.svg import draw
from prunery.exports.text import rules_text
from prunery.exports.wording import outcome, percent, probability
from prunery.model.frozen import Decision
from prunery.model.leaves import leaf_table
from prunery.model.predictor import Predictor
from tests.support import trees
from tests.support.calls import churn, ok, tune, upload
from tests.support.growing import messy_table, tuned
from tests.support.serving import predict


def stump(classes=("no", "yes"), about=None, **nodes):
    model = trees.frozen([trees.feature("x")], {0: (0, 1.0, False)}, classes=classes)
    nodes = model.nodes.model_copy(update={"rows": [100, 21, 79]} | nodes)
    return model.model_copy(update={"nodes": nodes} | (about or {}))


def above(threshold):
    return {
        "positive_class": "yes",
        "decision": Decision(rule="class_weighted", threshold=threshold),
    }


@pytest.mark.parametrize("write", [rules_text, draw, dot_source])
def test_every_form_shows_counts_the_threshold_and_where_a_gap_goes(write):
    text = write(
        stump(
            about=above(0.11698),
            value=[[0.9, 0.1], [0.84, 0.16], [0.95, 0.05]],
            label=[0, 1, 0],
            counts=[[80, 20], [3, 18], [77, 2]],
        )
    )
    for phrase in ("16% (threshold 11.7%)", "18 of 21", "77 of 79"):
        assert phrase in text
    assert (text.count("or missing"), text.count("had a gap in x")) == (0, 1)


@pytest.mark.parametrize(
    ("share", "threshold", "expected"),
    [
        (0.8, 0.3, "80%"),
        (0.113, 0.112, "11.3% (threshold 11.2%)"),
        (0.11204, 0.11198, "11.204% (threshold 11.198%)"),
        (0.004, 0.00123, "0.4% (threshold 0.123%)"),
        (0.6, 0.7, "40% (threshold 70% for yes)"),
    ],
)
def test_a_probability_is_seen_to_pass_its_threshold(share, threshold, expected):
    label = int(share > threshold)
    model = stump(about=above(threshold), value=[[1 - share, share]] * 3, label=[label] * 3)
    assert probability(model, 1) == expected


def test_a_label_that_costs_chose_says_so():
    decision = Decision(rule="least_expected_cost", costs=(1 - np.eye(3)).tolist())
    model = stump([*"abc"], {"decision": decision}, value=[[0.2, 0.3, 0.5]] * 3, label=[1] * 3)
    assert "probability 30% (by costs)" in rules_text(model)


def test_numbers_are_rounded_for_reading():
    model = stump(None, value=[[2e5], [2_282_245.4567], [1e5 / 3]], mean=[2e5, 2_400_000.25, 3e4])
    assert "outcome = 2,282,245  [leaf 1, 21 of 100 training rows, observed mean 2,400,000]" in (
        rules_text(model)
    )
    assert outcome(stump(None, value=[[0.1 + 0.2], [0.3], [0.3]]), 1) == "0.300"
    assert [percent(x) for x in (0, 0.005, 0.5, 0.999, 1)] == ["0%", "<1%", "50%", ">99%", "100%"]


@pytest.mark.parametrize("base", [1e9, 1e15, 0])
def test_rounding_hides_no_difference(base):
    step = 1 if base else 1e-9
    model = stump(None, value=[[base + 1.5 * step], [base + step], [base + 2 * step]])
    assert outcome(model, 1) != outcome(model, 2)


@pytest.mark.parametrize("classes", [0, 3])
def test_observed_figures_are_those_of_the_rows_in_each_leaf(classes):
    table = messy_table(11, 300, classes)
    model = tuned(table, weight="w", shrinkage=50, test={"fraction": 0}).model
    rows = table.frame.filter(table.frame["w"] > 0)
    reached = Predictor(model).leaves(rows)
    found = leaf_table(model)
    assert len(found) > 1
    for leaf in found:
        own = rows.filter(reached == leaf.leaf)
        assert leaf.rows == own.height
        if classes:
            assert leaf.counts == [(own["y"] == label).sum() for label in model.classes]
        else:
            assert leaf.mean == pytest.approx(np.average(own["y"], weights=own["w"]))
            assert leaf.mean != pytest.approx(leaf.value)
    bare = model.nodes.model_copy(update={"counts": None, "mean": None})
    assert model.model_copy(update={"nodes": bare}).digest() == model.digest()


def test_the_leaves_route_agrees_with_explanations(sqlite_service):
    client, table = sqlite_service.client, churn(7301)
    model = tune(client, upload(client, table), "churn", scoring="balanced_accuracy")["model_id"]
    leaves = {leaf["leaf"]: leaf for leaf in ok(client.get(f"/v1/models/{model}/leaves"))}
    assert not any("missing" in leaf["rule"] for leaf in leaves.values())
    assert sum(sum(leaf["counts"]) for leaf in leaves.values()) == 320

    gap = {"tenure": None, "contract": None, "charges": None}
    reply = predict(client, model, [*table.head(50).to_dicts(), gap], explain=True)
    *usual, of_gap = reply["explanations"]
    for said, shares in zip(usual, reply["probabilities"], strict=False):
        leaf = leaves[said["leaf"]]
        assert (said["rule"], said["counts"], shares) == (
            leaf["rule"],
            leaf["counts"],
            leaf["value"],
        )
    assert of_gap["rule"].count("or missing") == of_gap["rule"].count(" and ") + 1
