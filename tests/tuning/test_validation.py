"""Every figure of the evidence, recounted by scikit-learn from the out-of-fold predictions."""

import json

import numpy as np
import polars as pl
import pytest
from scipy.stats import binomtest, ks_2samp
from sklearn import metrics
from sklearn.calibration import calibration_curve

from prunery.control import Control
from prunery.errors import Conflict
from prunery.model.predictor import Predictor
from prunery.tuning.run import run_plan
from prunery.tuning.validation import out_of_fold, validation
from tests.support.growing import messy_table, planned, table_of

GRID = {"min_samples_leaf": [3, 12]}


def validated(table, slices=None, **fields):
    """A run's outcome, its predictions beside the table's rows, and its evidence."""
    plan = planned(table, **{"grid": GRID} | fields)
    outcome = run_plan(plan, table, Control())
    folds = out_of_fold(plan, table, outcome.result, Control(2))
    rows, evidence = pl.concat(folds.frames(table)), validation(folds, table, outcome.model, slices)
    json.dumps(evidence.model_dump(), allow_nan=False)
    return outcome, rows.hstack(table.frame[rows["row"]]), evidence


@pytest.mark.parametrize("weight", [None, "w"])
def test_two_classes(weight):
    table = messy_table(1, 900, 2)
    outcome, rows, evidence = validated(table, ["x4"], scoring="roc_auc", weight=weight)
    positive, w = outcome.model.positive_class, rows[weight].to_numpy() if weight else None
    y, flagged = ((rows[name] == positive).to_numpy() for name in ("truth", "prediction"))
    p, weights = rows[f"probability_{positive}"].to_numpy(), {"sample_weight": w}
    assert rows["truth"].equals(rows["y"])
    assert rows["row"].n_unique() == evidence.rows == outcome.result.rows.train
    for fold, outer in enumerate(outcome.result.nested_cv.folds):
        own = rows["fold"].to_numpy() == fold
        area = metrics.roc_auc_score(y[own], p[own], sample_weight=w[own] if weight else None)
        assert outer.score == pytest.approx(area)

    false_rate, true_rate, cuts = metrics.roc_curve(y, p, drop_intermediate=False, **weights)
    expected = {
        "accuracy": metrics.accuracy_score(y, flagged, **weights),
        "f1": metrics.f1_score(y, flagged, **weights),
        "recall": metrics.recall_score(y, flagged, **weights),
        "specificity": metrics.recall_score(~y, ~flagged, **weights),
        "negative_predictive_value": metrics.precision_score(~y, ~flagged, **weights),
        "gini": 2 * metrics.roc_auc_score(y, p, **weights) - 1,
        "average_precision": metrics.average_precision_score(y, p, **weights),
        "neg_log_loss": -metrics.log_loss(y, p, **weights),
        "ks": (true_rate - false_rate).max() if weight else ks_2samp(p[y], p[~y]).statistic,
    }
    assert {name: evidence.metrics[name] for name in expected} == pytest.approx(expected)
    assert all(
        evidence.intervals[n][0] < v < evidence.intervals[n][1] for n, v in evidence.metrics.items()
    )
    matrix = metrics.confusion_matrix(rows["truth"], rows["prediction"])
    assert evidence.confusion_matrix.counts == matrix.tolist()
    assert evidence.roc.true_positive_rate == pytest.approx(true_rate)
    assert evidence.roc.thresholds == [None, *cuts[1:]]
    precision = metrics.precision_recall_curve(y, p, **weights)[0]
    assert evidence.precision_recall.precision == pytest.approx(precision[::-1])

    assert 5 < len(evidence.gains) <= 10
    for band in evidence.gains:
        own, above = (p >= band.lowest) & (p <= band.highest), p >= band.lowest
        observed = np.average(y[own], weights=w[own] if weight else None)
        assert (band.rows, band.observed) == (own.sum(), pytest.approx(observed))
        assert band.lift == pytest.approx(observed / np.average(y, weights=w))
        assert band.cumulative_gain == pytest.approx(metrics.recall_score(y, above, **weights))
    if not weight:
        observed, predicted = calibration_curve(y, p, n_bins=10)
        assert [band.observed for band in evidence.calibration] == pytest.approx(observed)
        assert [band.predicted for band in evidence.calibration] == pytest.approx(predicted)
        leaves = Predictor(outcome.model).leaves(rows)
        for leaf in evidence.leaves:
            wilson = binomtest(y[leaves == leaf.leaf].sum(), leaf.rows).proportion_ci(
                method="wilson"
            )
            assert leaf.rows == outcome.model.nodes.rows[leaf.leaf]
            assert leaf.interval == pytest.approx(tuple(wilson), abs=1.5 / leaf.rows)

    (slicing,), rates = evidence.slices, []
    for group in slicing.groups:
        own = (rows["x4"] == group.value).to_numpy()
        weights = {"sample_weight": w[own] if weight else None}
        rates.append(np.average(flagged[own], weights=weights["sample_weight"]))
        assert (group.rows, group.metrics["selection_rate"]) == (
            own.sum(),
            pytest.approx(rates[-1]),
        )
        area = metrics.roc_auc_score(y[own], p[own], **weights)
        assert group.metrics["roc_auc"] == pytest.approx(area)
    assert slicing.differences["selection_rate"] == pytest.approx(np.ptp(rates))
    assert slicing.selection_ratio == pytest.approx(min(rates) / max(rates))


def test_numbers_by_ranges_and_missing_values():
    _, rows, evidence = validated(messy_table(2, 400, 0), ["x0", "x5"])
    assert evidence.metrics["r2"] == pytest.approx(metrics.r2_score(rows["y"], rows["prediction"]))
    assert evidence.roc is None
    assert evidence.gains[-1].cumulative_gain == pytest.approx(1)
    ranges, levels = evidence.slices
    assert [group.rows for group in ranges.groups] == [64] * 5
    lowest, highest = map(float, ranges.groups[0].value.split(" to "))
    assert rows["x0"].is_between(lowest, highest).sum() == 64
    missing = rows.filter(pl.col("x5").is_null())
    assert (levels.groups[-1].value, levels.groups[-1].rows) == (None, missing.height)
    assert levels.groups[-1].metrics["observed"] == pytest.approx(missing["y"].mean())


@pytest.mark.parametrize(
    ("fields", "predictions"),
    [
        ({"cv": {"repeats": 2, "folds": 3}}, 480),
        ({"cv": {"time": "$row"}}, 200),
        ({"cv": {"group": "x1", "folds": 3}, "test": {"fraction": 0}}, 300),
        ({"grid": {"max_features": [2], "max_leaf_nodes": [4, None], "ccp_alpha": [0, 0.01]}}, 240),
        ({"scoring": "f1_macro", "grid": None, "selection": {"max_leaves": 1}}, 240),
    ],
)
def test_any_plan_gives_its_folds_again(fields, predictions):
    _, rows, evidence = validated(messy_table(3, 300, 3), **fields)
    assert rows.height == evidence.rows == predictions
    assert evidence.metrics["accuracy"] == pytest.approx((rows["y"] == rows["prediction"]).mean())
    assert sum(band.rows for band in evidence.calibration) == predictions


def test_repeats_do_not_narrow_the_intervals():
    table = messy_table(4, 300, 2)
    once, thrice = (validated(table, cv={"repeats": n})[2].intervals["observed"] for n in (1, 3))
    assert thrice == pytest.approx(once)


def test_stability_follows_the_splits_that_matter():
    rng = np.random.default_rng(5)
    x, z, noise = rng.random((3, 600))
    y = 4 * (x > 0.5) + (z > 0.3) * (x > 0.5) + rng.normal(0, 0.2, 600)
    stability = validated(table_of(noise=noise, x=x, z=z, y=y))[2].stability
    root, second = (next(s for s in stability.splits if s.column == name) for name in "xz")
    assert (stability.trees, root.depth, root.agreement) == (5, 0, 1)
    assert (second.depth, second.agreement, second.used) == (1, 1, 1)
    assert root.condition == f"x <= {root.threshold}"
    assert root.conditions == [f"x <= {threshold}" for threshold in root.thresholds]
    assert second.thresholds == pytest.approx([0.3] * 5, abs=0.02)


def test_folds_that_do_not_give_their_scores_again_are_refused():
    table = messy_table(6, 100, 0)
    plan = planned(table, grid=GRID)
    result = run_plan(plan, table, Control()).result
    result.nested_cv.folds[3].score *= 1.001
    with pytest.raises(Conflict, match="earlier release"):
        out_of_fold(plan, table, result, Control())
