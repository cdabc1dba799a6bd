import numpy as np
import polars as pl
import pytest
from sklearn.metrics import mean_poisson_deviance

from prunery.control import Control
from prunery.errors import InvalidInput
from prunery.evaluation.holdout import answers_for, evaluate
from prunery.model.predictor import Predictor
from prunery.tuning.refit import refit
from prunery.tuning.run import run_plan
from prunery.tuning.validation import out_of_fold, validation
from tests.support.growing import planned, table_of, tuned


def book(seed, rows=6000):
    """Policies, and their true rates. The young have short policies, so they claim less often."""
    rng = np.random.default_rng(seed)
    age, power = rng.integers(18, 80, rows), rng.integers(1, 9, rows)
    years = rng.uniform(0.1, 1, rows) * np.where(age < 35, 0.3, 1)
    rate = 0.8 * np.where(age < 35, 3, 1) * np.where(power > 5, 1.8, 1)
    return table_of(age=age, power=power, years=years, y=rng.poisson(rate * years)), rate


def rates(model, frame):
    predictor = Predictor(model)
    return predictor.values[predictor.leaves(frame), 0]


def deviance(frame, counts, predicted):
    return mean_poisson_deviance(counts / frame["years"], predicted, sample_weight=frame["years"])


def test_rates_are_learnt_and_every_score_is_the_deviance_per_unit_of_exposure():
    table, true = book(1)
    plan = planned(table, exposure="years")
    outcome = run_plan(plan, table, Control())
    model, result = outcome.model, outcome.result
    assert (plan.spec.scoring, plan.spec.grid.criterion) == (
        "neg_mean_poisson_deviance",
        ["poisson"],
    )
    assert plan.spec.features == ["age", "power"]
    assert np.corrcoef(rates(model, table.frame), true)[0, 1] > 0.97

    folds = out_of_fold(plan, table, result, Control())
    rows = pl.concat(folds.frames(table)).rename({"exposure": "years"})
    pooled = validation(folds, table, model).metrics["neg_mean_poisson_deviance"]
    assert -pooled == pytest.approx(deviance(rows, rows["truth"], rows["prediction"]))
    for fold, outer in enumerate(result.nested_cv.folds):
        own, rest = (rows.filter((pl.col("fold") == fold) == side) for side in (True, False))
        assert -outer.score == pytest.approx(deviance(own, own["truth"], own["prediction"]))
        flat = np.full(own.height, rest["truth"].sum() / rest["years"].sum())
        assert -outer.baseline_score == pytest.approx(deviance(own, own["truth"], flat))

    sealed, test = plan.folds[0] < 0, table.frame[plan.test_rows]
    score = evaluate(model, table, answers_for(model, table), sealed).score
    assert -score == pytest.approx(deviance(test, test["y"], rates(model, test)))


@pytest.mark.parametrize("monotone", [{}, {"age": -1, "power": 1}, {"age": 1}])
def test_predicted_counts_add_up_at_every_step(monotone):
    table = book(2, 2000)[0]
    spec = {"monotone": monotone, "shrinkage": 10, "test": {"fraction": 0}}
    outcome = tuned(table, exposure="years", grid={"min_samples_leaf": [20]}, **spec)
    steps = map(outcome.path_trees.at, outcome.path["ccp_alpha"])
    for model in (outcome.model, refit(outcome.model, table, Control()), *steps):
        counts = rates(model, table.frame) * table.frame["years"].to_numpy()
        assert counts.min() > 0
        assert counts.sum() == pytest.approx(table.frame["y"].sum())


def test_counts_of_0_and_1_are_still_counts_and_rows_with_no_exposure_are_dropped():
    table = table_of(x=np.arange(40) % 5, years=np.arange(40) % 4, y=np.arange(40) % 2)
    plan = planned(table, exposure="years")
    assert (plan.spec.task, plan.row_counts.dropped) == ("regression", 10)
    assert "Dropped 10 rows with an exposure of 0." in plan.notes


@pytest.mark.parametrize(
    ("years", "count", "fields", "cause"),
    [
        (0, 1, {}, "'years' is 0"),
        (1e-30, 1, {}, "or all but"),
        (-1, 0, {}, "negative or vast exposure"),
        (np.nan, 0, {}, "'years' is missing"),
        (1, -1, {}, "'y' is negative"),
        (1, 0, {"weight": "years"}, "already weighs"),
        (1, 0, {"task": "classification"}, "needs a count"),
        (1, 0, {"features": ["x", "years"]}, "the exposure column"),
        (1, 0, {"scoring": "neg_mean_gamma_deviance"}, "goes down to 0"),
    ],
)
def test_refusals(years, count, fields, cause):
    table = table_of(
        x=np.arange(31) % 4, years=np.array([years] + [1] * 30), y=[count, *[0, 1, 2] * 10]
    )
    with pytest.raises(InvalidInput, match=cause):
        planned(table, exposure="years", **fields)
