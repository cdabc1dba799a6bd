import numpy as np
import polars as pl
import pytest
from pydantic import ValidationError
from sklearn import metrics

from prunery.control import Control
from prunery.errors import InvalidInput
from prunery.model.predictor import Predictor
from prunery.spec import RunSpec
from prunery.tables.table import Table
from prunery.tuning.planning.defaults import inherit
from prunery.tuning.refit import refit
from prunery.tuning.run import run_plan
from prunery.tuning.validation import out_of_fold
from tests.support.growing import messy_table, planned, table_of, tuned

RATES = {
    "min_recall": metrics.recall_score,
    "min_precision": metrics.precision_score,
    "max_flagged": lambda _, flagged: flagged.mean(),
}


def patients(seed, rows):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(3, rows))
    ill = rng.logistic(size=rows) < 1.5 * x[0] + x[1] - 1.2
    return table_of(a=x[0], b=x[1], c=x[2], y=ill)


def flags(model, frame):
    predictor = Predictor(model)
    leaves, positive = predictor.leaves(frame), model.classes.index(model.positive_class)
    flagged = predictor.labels[leaves] == positive
    assert (flagged == (predictor.values[leaves, positive] > model.decision.threshold)).all()
    return flagged


@pytest.mark.parametrize(
    ("aim", "wanted"), [("min_recall", 0.95), ("min_precision", 0.7), ("max_flagged", 0.15)]
)
def test_new_rows_give_what_was_asked_for(aim, wanted):
    new, got = patients(0, 20_000).frame, []
    for seed in range(1, 7):
        outcome = tuned(
            patients(seed, 1200), cutoff={aim: wanted}, cv={"nested": False}, preset="baseline"
        )
        assert outcome.result.cutoff.met
        got.append(RATES[aim](new["y"], flags(outcome.model, new)))
    assert np.mean(got) == pytest.approx(wanted, abs=0.025)


@pytest.mark.parametrize("cutoff", [{"min_recall": 0.9}, {"threshold": 0.2}])
def test_the_rates_are_those_of_the_out_of_fold_predictions(cutoff):
    table = messy_table(1, 500, 2)
    plan = planned(table, cutoff=cutoff, weight="w", positive_class="a")
    outcome = run_plan(plan, table, Control())
    point, folds = outcome.result.cutoff, outcome.result.nested_cv.folds
    rows = pl.concat(out_of_fold(plan, table, outcome.result, Control()).frames(table))
    y, flagged, weights = (
        rows["truth"] == "a",
        rows["prediction"] == "a",
        {"sample_weight": rows["weight"]},
    )
    thresholds = np.array([fold.threshold for fold in folds])[rows["fold"]]
    assert (flagged.to_numpy() == (rows["probability_a"].to_numpy() > thresholds)).all()
    assert point.recall == pytest.approx(metrics.recall_score(y, flagged, **weights))
    assert point.specificity == pytest.approx(metrics.recall_score(~y, ~flagged, **weights))
    assert plan.spec.scoring == "roc_auc"
    for model in (outcome.model, refit(outcome.model, table, Control()), outcome.path_trees.model):
        assert (
            model.decision.threshold == point.threshold == cutoff.get("threshold", point.threshold)
        )
        assert 0 < flags(model, table.frame).mean() < 1


def test_an_outer_fold_has_no_say_in_its_own_threshold():
    table = patients(2, 400)
    plan = planned(table, cutoff={"min_recall": 0.9}, positive_class=True)
    turned = Table(
        table.frame.with_columns(pl.col("y") ^ pl.Series(plan.folds[0] == 2)), table.columns
    )
    before, after = (run_plan(plan, t, Control()).result.nested_cv.folds for t in (table, turned))
    same = [a.threshold == b.threshold for a, b in zip(before, after, strict=True)]
    assert same == [False, False, True, False, False]


@pytest.mark.parametrize(
    "cutoff", [{"min_precision": 0.9}, {"max_flagged": 0.1}, {"min_recall": 0.99}]
)
def test_an_aim_that_cannot_be_met_is_said_first(cutoff):
    x = np.arange(600) % 2
    table = table_of(x=x, y=np.random.default_rng(3).random(600) < 0.2 + 0.3 * x)
    result = tuned(table, cutoff=cutoff).result
    assert not result.cutoff.met
    assert result.diagnosis[0].code == "cutoff_not_met"
    assert f"cannot meet a {next(iter(cutoff))}" in result.diagnosis[0].message


def test_with_a_probability_scoring_costs_set_only_the_labels():
    table, costs = patients(4, 500), {"true": {"false": 9}, "false": {"true": 1}}
    plain, costed = (tuned(table, scoring="neg_log_loss", costs=c).model for c in (None, costs))
    assert costed.nodes.value == plain.nodes.value
    assert costed.decision.threshold == pytest.approx(0.1)
    assert flags(costed, table.frame).sum() > flags(plain, table.frame).sum()
    assert len({str(refit(m, table, Control()).nodes.value) for m in (plain, costed)}) == 1


def test_a_cutoff_may_be_added_to_an_earlier_run():
    earlier = planned(patients(5, 100)).spec
    spec = inherit(RunSpec(from_run="run", cutoff={"min_recall": 0.9}), earlier)
    assert (earlier.scoring, spec.scoring, spec.grid) == ("accuracy", None, None)


@pytest.mark.parametrize(
    ("classes", "fields", "cause"),
    [
        (3, {}, "two classes"),
        (0, {}, "two classes"),
        (2, {"scoring": "accuracy"}, "cannot choose it"),
        (2, {"costs": {"a": {"b": 1}, "b": {"a": 2}}}, "Give one of them"),
        (2, {"cutoff": {}}, "exactly one"),
        (2, {"cutoff": {"min_recall": 0.9, "threshold": 0.5}}, "exactly one"),
        (2, {"cutoff": {"min_recall": 95}}, "less than or equal to 1"),
    ],
)
def test_refusals(classes, fields, cause):
    with pytest.raises((InvalidInput, ValidationError), match=cause):
        planned(messy_table(6, 60, classes), **{"cutoff": {"min_recall": 0.9}} | fields)


def test_a_short_rule_spends_its_leaves_where_the_cut_is():
    outcome = tuned(patients(7, 3000), cutoff={"min_recall": 0.97}, selection={"max_leaves": 4})
    new = patients(0, 20_000).frame
    flagged = flags(outcome.model, new)
    assert metrics.recall_score(new["y"], flagged) > 0.93
    assert metrics.recall_score(~new["y"], ~flagged) > 0.15
