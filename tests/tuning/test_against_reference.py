"""Shared trees and cumulative sums give what refitting and predicting would."""

import numpy as np
import pytest
from sklearn.model_selection import StratifiedKFold, TimeSeriesSplit

from prunery.control import Control
from prunery.metrics import METRICS
from prunery.tuning.run import run_plan
from tests.support.growing import messy_table, planned
from tests.tuning.reference import Reference, size_of, sklearn_score

REGRESSION = [name for name, metric in METRICS.items() if metric.task == "regression"]
BINARY = ("f1", "precision", "recall", "roc_auc", "average_precision")
COSTS = {"a": {"b": 1, "c": 4}, "b": {"a": 2, "c": 1}, "c": {"a": 6, "b": 3}}


def run(table, **fields):
    plan = planned(table, **{"exclude": ["w"]} | fields)
    outcome = run_plan(plan, table, Control(2))
    return plan, outcome, Reference(plan.spec, table, outcome.model)


def splits_of(folds, without=None):
    usable = (folds >= 0) & (folds != without)
    return [
        (np.flatnonzero(usable & (folds != fold)), np.flatnonzero(folds == fold))
        for fold in np.unique(folds[usable])
    ]


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("scoring", METRICS)
def test_every_scoring_is_scikit_learns_all_along_the_path(scoring, weighted):
    binary = scoring in BINARY or (weighted and scoring in ("neg_brier_score", "neg_log_loss"))
    table = messy_table(1, 120, 0 if scoring in REGRESSION else 2 if binary else 3)
    balance = weighted and scoring not in (*REGRESSION, "neg_cost")
    plan, outcome, reference = run(
        table,
        scoring=scoring,
        costs=COSTS if scoring == "neg_cost" else None,
        weight="w" if weighted else None,
        shrinkage=7 * weighted,
        grid={"min_samples_leaf": [2], "class_weight": ["balanced" if balance else None]},
        cv={"folds": 3, "nested": False},
    )
    rows, selected = plan.train_rows, outcome.result.selected
    alphas = reference.alphas(rows, dict(selected.params))
    assert len(alphas) == outcome.path.height > 5
    for step in np.linspace(0, len(alphas) - 1, 5).astype(int):
        tree, row = (
            (dict(selected.params) | {"ccp_alpha": alphas[step]}, 7 * weighted),
            outcome.path[int(step)],
        )
        scores = [reference.score(*split, *tree) for split in splits_of(plan.folds[0])]
        assert row["cv_score"].item() == pytest.approx(np.mean(scores), abs=1e-9)
        assert row["cv_se"].item() == pytest.approx(np.std(scores, ddof=1) / 3**0.5, abs=1e-9)
        assert row["train_score"].item() == pytest.approx(reference.score(rows, rows, *tree))
        assert (row["leaves"].item(), row["depth"].item()) == size_of(reference.model(rows, *tree))
    own = sklearn_score(scoring, outcome.model, table.frame[rows])
    assert selected.train_score == pytest.approx(own)


@pytest.mark.parametrize(
    ("classes", "fields"),
    [
        (2, {"grid": {"min_samples_leaf": [3]}}),
        (0, {"grid": {"min_samples_leaf": [7]}, "weight": "w"}),
        (2, {"grid": {"max_leaf_nodes": [5]}, "scoring": "neg_log_loss"}),
        (
            3,
            {
                "grid": {
                    "max_depth": [2, 4],
                    "min_samples_leaf": [1, 6],
                    "pruning_risk": ["error"],
                },
                "shrinkage": 0,
                "selection": {"rule": "one_se"},
            },
        ),
        (
            2,
            {
                "grid": {"max_leaf_nodes": [3, None], "max_features": [2], "ccp_alpha": [0, 0.02]},
                "shrinkage": 0,
                "selection": {"rule": "best"},
            },
        ),
    ],
)
def test_selection_and_nested_cv(classes, fields):
    plan, outcome, reference = run(messy_table(2, 100, classes), cv={"folds": 3}, **fields)
    selected, folds = outcome.result.selected, plan.folds[0]
    params, shrinkage, leaves, mean = reference.select(plan.train_rows, splits_of(folds))
    assert (selected.leaves, selected.shrinkage) == (leaves, shrinkage)
    assert selected.cv_score == pytest.approx(mean)
    assert outcome.model.nodes == reference.model(plan.train_rows, params, shrinkage).nodes

    outer = outcome.result.nested_cv.folds
    for fold, (train, scored) in enumerate(splits_of(folds)):
        params, shrinkage, leaves, _ = reference.select(train, splits_of(folds, without=fold))
        assert outer[fold].leaves == leaves
        assert outer[fold].score == pytest.approx(reference.score(train, scored, params, shrinkage))


@pytest.mark.parametrize("cv", [{"inner_folds": 2, "repeats": 2}, {"time": "$row"}])
def test_nested_cv_with_folds_dealt_afresh(cv):
    table = messy_table(3, 120, 2)
    plan, outcome, reference = run(
        table, cv={"folds": 3} | cv, grid={"max_depth": [3]}, shrinkage=0
    )
    rows, y = plan.train_rows, table.frame["y"].to_numpy()
    if "time" in cv:
        inner = TimeSeriesSplit(3)
        outer = [(rows[train], rows[scored]) for train, scored in inner.split(rows)]
    else:
        inner = StratifiedKFold(2, shuffle=True, random_state=42)
        outer = [split for folds in plan.folds for split in splits_of(folds)]
    for fold, (train, scored) in zip(outcome.result.nested_cv.folds, outer, strict=True):
        splits = [(train[a], train[b]) for a, b in inner.split(train, y[train])]
        params, *_ = reference.select(train, splits)
        assert fold.score == pytest.approx(reference.score(train, scored, params, 0))


def test_the_depth_curve():
    plan, outcome, reference = run(messy_table(4, 150, 2), grid={"min_samples_leaf": [9]})
    free = dict(outcome.result.selected.params) | {"min_samples_leaf": 1, "ccp_alpha": 0}
    items, rows = outcome.depth_curve.items, plan.train_rows
    assert [item.max_depth for item in items] == list(
        range(1, outcome.result.unconstrained.depth + 1)
    )
    for item in items:
        params = free | {"max_depth": item.max_depth}
        model = reference.model(rows, params, 0)
        scores = [reference.score(*split, params, 0) for split in splits_of(plan.folds[0])]
        assert item.cv_score == pytest.approx(np.mean(scores))
        assert (item.leaves, item.depth, item.features_used) == (
            *size_of(model),
            len(model.required),
        )
    assert (
        outcome.depth_curve.best_depth == max(items, key=lambda i: round(i.cv_score, 9)).max_depth
    )
    assert outcome.result.unconstrained.train_score == 1
