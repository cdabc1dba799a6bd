from datetime import datetime, timedelta

import numpy as np
import pytest

from prunery.control import Control
from prunery.errors import Cancelled, InvalidInput
from prunery.model.predictor import Predictor
from prunery.tables.table import Table
from prunery.tuning.problem import prepare
from prunery.tuning.refit import refit
from prunery.tuning.search.setting import search
from prunery.tuning.selection.rules import Candidates, pick
from prunery.tuning.selection.summary import short_alpha
from tests.support.growing import messy_table, planned, table_of, tuned

NO_TEST = {"fraction": 0}


def test_one_se_takes_the_smallest_tree_in_the_band():
    errors, spread = np.array([0.100, 0.118, 0.110, 0.400]), np.array([[-0.02], [0.02]])
    zeros = np.zeros(4, int)
    cv = (spread - errors).reshape(1, 2, 1, 4)
    trees = Candidates(zeros, zeros, zeros, np.array([12, 6, 3, 1]), zeros, cv, zeros, cv[:, :, 0])
    assert [trees.leaves[pick(trees, 0, rule)] for rule in ("best", "one_se")] == [12, 3]


@pytest.mark.parametrize("classes", [0, 3])
def test_reported_parameters_give_the_same_tree_again(classes):
    table = messy_table(5, 400, classes)
    outcome = tuned(table)
    result = outcome.result
    for tree in (*result.alternatives.values(), result.pre_pruned, result.post_pruned):
        grid = {name: [value] for name, value in tree.params}
        again = tuned(table, grid=grid, shrinkage=tree.shrinkage)
        assert (again.result.selected.leaves, again.result.selected.depth) == (
            tree.leaves,
            tree.depth,
        )
        assert again.result.selected.train_score == pytest.approx(tree.train_score)
        assert tree is not result.selected or again.model.digest() == outcome.model.digest()


@pytest.mark.parametrize(
    ("lower", "upper", "alpha"),
    [(0.00104, 0.00121, 0.0011), (0, 0.08, 0.04), (4 / 9, np.inf, 0.9), (0.3, 0.3, 0.3)],
)
def test_a_reported_alpha_is_short(lower, upper, alpha):
    assert short_alpha(lower, upper) == alpha


def test_a_split_that_changes_no_label_loses_to_the_root():
    table = table_of(x=[0] * 10 + [1] * 10, y=["no"] * 16 + ["yes"] * 4)
    assert tuned(table, test=NO_TEST).result.selected.leaves == 1


def test_an_alpha_of_zero_prunes_nothing():
    table = table_of(x=[0] * 5 + [1] * 10, y=list("ppnnn") * 3)
    assert tuned(table, test=NO_TEST, grid={"ccp_alpha": [0]}).result.selected.leaves == 2
    assert tuned(table, test=NO_TEST, grid={}).path["leaves"].to_list() == [1]


def test_costs_are_a_mean_per_row_and_move_the_threshold():
    table = table_of(x=[0] * 30 + [1] * 10, y=["a"] * 29 + ["b", "a"] + ["b"] * 9)
    outcome = tuned(table, test=NO_TEST, costs={"a": {"b": 1}, "b": {"a": 2}})
    assert outcome.path["cv_score"][-1] == pytest.approx(-0.5)
    assert outcome.result.baseline_score == pytest.approx(-0.5)
    assert outcome.model.decision.threshold == pytest.approx(1 / 3)


def test_class_weights_change_labels_but_leave_probabilities_true():
    table = table_of(x=[0] * 70 + [1] * 30, y=["a"] * 90 + ["b"] * 10)
    model = tuned(table, test=NO_TEST, shrinkage=0).model
    assert model.nodes.value[2] == pytest.approx([2 / 3, 1 / 3])
    assert model.nodes.label[1:] == [0, 1]
    assert model.decision.threshold == pytest.approx(0.1)


@pytest.mark.parametrize(
    "scoring", ["neg_log_loss", "roc_auc_ovr", "f1_macro", "balanced_accuracy"]
)
def test_scores_stay_finite_when_a_class_misses_some_folds(scoring):
    table = table_of(x=np.arange(22) % 7, y=["a"] * 10 + ["b"] * 10 + ["c"] * 2)
    outcome = tuned(table, scoring=scoring)
    assert outcome.model.classes == ["a", "b", "c"]
    assert np.isfinite([*outcome.path["cv_score"], outcome.result.nested_cv.score]).all()
    [rare] = [finding for finding in outcome.result.diagnosis if finding.code == "rare_class"]
    assert "'c'" in rare.message


def test_size_budgets_bound_the_choice_in_every_fold():
    table = messy_table(0, 2000, 0)
    free = tuned(table).result
    assert free.selected.leaves > 4
    result = tuned(table, selection={"max_leaves": 4, "max_depth": 2}).result
    assert all(
        tree.leaves <= 4 and tree.depth <= 2 for tree in (result.selected, *result.nested_cv.folds)
    )
    with pytest.raises(InvalidInput, match="within selection"):
        tuned(table, selection={"max_leaves": 1}, grid={"ccp_alpha": [0]})


@pytest.mark.parametrize(("preset", "depth"), [("rules", 5), ("importance", 8), ("baseline", 10)])
def test_presets_limit_depth(preset, depth):
    rng = np.random.default_rng(0)
    x = rng.random(3000)
    outcome = tuned(table_of(x=x, y=np.exp(12 * x)), preset=preset, selection={"rule": "best"})
    assert max(candidate.depth for candidate in outcome.candidates) == depth


def test_candidates_are_each_combination_at_its_best():
    table = messy_table(0, 300, 2)
    outcome = tuned(table, grid={"min_samples_leaf": [2, 9], "max_depth": [2, None]}, shrinkage=0)
    scores = [candidate.cv_score for candidate in outcome.candidates]
    assert len(scores) == 4
    assert scores == sorted(scores, reverse=True)
    for candidate in outcome.candidates:
        grid = {
            name: [getattr(candidate.params, name)] for name in ("min_samples_leaf", "max_depth")
        }
        assert candidate.cv_score == pytest.approx(
            tuned(table, grid=grid, shrinkage=0).path["cv_score"].max()
        )


def test_dates_split_on_whole_days():
    days = [datetime(2024, 3, 1) + timedelta(days=day) for day in (0, 1, 4, 9)] * 10
    model = tuned(table_of(day=days, y=[0, 0, 1, 1] * 10)).model
    assert datetime(1970, 1, 1) + timedelta(microseconds=model.nodes.threshold[0]) == datetime(
        2024, 3, 3
    )


def test_numbers_can_be_split_as_categories():
    table = table_of(zip=[10, 20, 30, 40] * 10, y=[0, 1] * 20)
    model = tuned(table, categorical=["zip"]).model
    assert model.features[0].levels == [10, 20, 30, 40]
    assert Predictor(model).leaves(table.frame[:4]).tolist() == [1, 2, 1, 2]


def test_a_refit_uses_every_row():
    table = messy_table(0, 300, 2)
    model = tuned(table).model
    child = refit(model, table, Control())
    assert (model.nodes.rows[0], child.nodes.rows[0], child.params) == (240, 300, model.params)


def test_stopped_work_is_cancelled():
    table, control = messy_table(0, 100, 2), Control()
    problem = prepare(planned(table), table, control)
    control.stop()
    with pytest.raises(Cancelled):
        search(problem, problem.plan.settings[0], control)


@pytest.mark.parametrize("classes", [0, 2])
def test_column_names_are_never_read_as_patterns(classes):
    plain = messy_table(0, 100, classes)
    plain = table_of(**plain.frame.to_dict(), g=np.arange(100) // 2, t=np.arange(100) + 1)
    names = {name: f"^{name}.*$" for name in plain.columns} | {"x0": "*"}
    odd = Table(
        plain.frame.rename(names),
        {
            names[n]: column.model_copy(update={"name": names[n]})
            for n, column in plain.columns.items()
        },
    )
    for role, name in (("group", "g"), ("time", "t")):
        expected = tuned(plain, weight="w", categorical=["x1"], cv={role: name}).model
        fields = {"weight": names["w"], "categorical": [names["x1"]], "cv": {role: names[name]}}
        model = tuned(odd, target=names["y"], **fields).model
        assert model.nodes == expected.nodes
        assert refit(model, odd, Control()).nodes == refit(expected, plain, Control()).nodes


def test_a_table_may_be_thousands_of_columns_wide():
    x = np.random.default_rng(0).normal(size=(2_500, 60))
    table = table_of(**{f"x{i}": column for i, column in enumerate(x)}, y=x[-1] > 0)
    assert list(tuned(table, grid={}).result.feature_importances) == ["x2499"]
