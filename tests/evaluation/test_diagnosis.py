"""Each diagnosis fires on data built for it, and none of the warnings on an ordinary table."""

import numpy as np
import pytest
from sklearn.datasets import load_breast_cancer, load_iris

from tests.support.growing import table_of, tuned


def noisy(rows, signal, noise=0.5, columns=6, seed=0, classes=True):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(columns, rows))
    y = signal(x) + noise * rng.normal(size=rows)
    return {f"x{i}": column for i, column in enumerate(x)} | {"y": y > 0 if classes else y}


def ordinary(rows=1500, noise=0.5, **options):
    return noisy(rows, lambda x: np.sign(x[:3]).sum(axis=0), noise, **options)


def xor():
    a, b = np.arange(100) % 2, np.arange(100) // 2 % 2
    return {"a": a, "b": b, "y": a ^ b}


def codes(columns, **fields):
    return {finding.code for finding in tuned(table_of(**columns), **fields).result.diagnosis}


@pytest.mark.parametrize("classes", [True, False])
@pytest.mark.parametrize("seed", range(5))
def test_an_ordinary_table_is_healthy(seed, classes):
    assert codes(ordinary(seed=seed, classes=classes)) == {"healthy_peak"}


def test_xor_is_solved_by_default():
    result = tuned(table_of(**xor())).result
    assert (result.selected.leaves, result.selected.cv_score) == (4, 1.0)
    assert [finding.code for finding in result.diagnosis] == ["healthy_peak"]


def test_a_leak_is_named_though_an_honest_column_shares_its_gain():
    y = np.arange(300) % 3
    table = table_of(honest=y == 0, leak=y, y=np.array(list("abc"))[y])
    [finding] = tuned(table).result.diagnosis
    assert (finding.code, finding.message.split()[0]) == ("possible_leak", "'leak'")


def test_easy_data_is_no_leak():
    x, y = load_iris(return_X_y=True)
    columns = {f"x{i}": column for i, column in enumerate(x.T)} | {"y": y}
    for seed in range(5):
        assert "possible_leak" not in codes(columns, task="classification", test={"seed": seed})


def test_the_demo_has_not_drifted():
    x, y = load_breast_cancer(return_X_y=True)
    assert "row_order_drift" not in codes({f"x{i}": c for i, c in enumerate(x.T)} | {"y": y})


def test_a_dominant_feature_is_found_whatever_the_class_weights():
    """`rare` isolates a few sure cases, which flatters it when classes are not balanced."""
    columns = noisy(8000, lambda x: x[0] - 1.9 + 9 * (x[1] > 2.1), noise=1)
    columns["rare"] = columns.pop("x1")
    for scoring in ("neg_log_loss", "balanced_accuracy"):
        assert "dominant_feature" in codes(columns, scoring=scoring)


def test_under_recall_the_advice_is_to_change_the_scoring():
    [finding] = tuned(table_of(**ordinary()), scoring="recall").result.diagnosis
    assert "Flagging every row" in finding.message


def test_a_score_that_is_still_rising_has_not_peaked():
    found = codes(ordinary(), grid={"min_samples_leaf": [1, 20], "ccp_alpha": [0]})
    assert found - {"too_deep_to_read"} == {"grid_edge"}


@pytest.mark.parametrize("alpha", ["path", [0]])
def test_horizon(alpha):
    result = tuned(
        table_of(**xor()), grid={"min_impurity_decrease": [0.05], "ccp_alpha": alpha}
    ).result
    assert (result.selected.leaves, result.pre_pruned.leaves, result.post_pruned.leaves) == (
        1,
        1,
        4,
    )
    assert [finding.code for finding in result.diagnosis] == ["horizon"]


def test_alpha_at_minimum_counts_the_duplicates():
    columns = {name: np.tile(column, 4) for name, column in ordinary(200, noise=4).items()}
    result = tuned(table_of(**columns), test={"fraction": 0}, cv={"group": None}).result
    [finding] = [finding for finding in result.diagnosis if finding.code == "alpha_at_minimum"]
    assert result.duplicate_rows == 600
    assert "600 training rows" in finding.message


def test_alpha_at_minimum_does_not_blame_duplicates_that_are_not_there():
    x = np.random.default_rng(0).random(2000)
    result = tuned(table_of(x=x, y=(30 * x).astype(int) % 2)).result
    [finding] = [finding for finding in result.diagnosis if finding.code == "alpha_at_minimum"]
    assert "duplicate" not in finding.message


@pytest.mark.parametrize(
    ("code", "columns", "fields"),
    [
        ("no_signal", noisy(600, lambda x: 0), {}),
        ("no_signal", noisy(600, lambda x: 0, classes=False), {}),
        ("overfit", ordinary(noise=2), {"grid": {"ccp_alpha": [0]}}),
        ("overfit", ordinary(noise=2, classes=False), {"grid": {"ccp_alpha": [0]}}),
        (
            "shallow_with_gap",
            ordinary(100, 1, columns=50),
            {"grid": {"max_depth": [2], "ccp_alpha": [0]}},
        ),
        ("underfit", ordinary(), {"grid": {"max_depth": [1]}}),
        ("too_deep_to_read", noisy(3000, lambda x: x.sum(axis=0)), {}),
        ("grid_edge", ordinary(), {"grid": {"max_depth": [1, 2, 3]}}),
        ("possible_leak", noisy(600, lambda x: x[0], noise=0.001), {}),
        ("possible_leak", noisy(600, lambda x: x[0], noise=0.02, classes=False), {}),
        ("dominant_feature", noisy(1500, lambda x: 3 * x[0] + x[1], noise=2), {}),
        ("row_order_drift", noisy(1000, lambda x: x[0] + np.linspace(-2, 2, 1000)), {}),
        ("rare_class", ordinary(300) | {"y": ["a", "b"] * 148 + ["c"] * 4}, {}),
    ],
)
def test_each_code_fires_on_data_built_for_it(code, columns, fields):
    assert code in codes(columns, **fields)


def test_one_split_that_nearly_separates_the_classes_is_a_leak():
    rng = np.random.default_rng(0)
    columns = ordinary(1000)
    spent = rng.exponential(size=1000) * columns["y"] * (rng.random(1000) < 0.96)
    assert codes(columns | {"spent": spent}) == {"possible_leak"}


def test_a_grade_that_leads_is_no_leak():
    columns = noisy(1500, lambda x: np.sign(x[0]) + 0.3 * x[1], noise=1.5)
    assert codes(columns | {"x0": np.where(columns["x0"] > 0, "A", "B")}) == {"healthy_peak"}


@pytest.mark.parametrize("seed", range(5))
def test_signal_that_accuracy_hides_is_found_and_noise_is_not(seed):
    hidden = noisy(1000, lambda x: 0.45 * np.sign(x[0]) - 1, noise=1, seed=seed)
    assert codes(hidden, scoring="accuracy") == {"weak_signal"}
    assert "no_signal" in codes(noisy(1000, lambda x: -1, noise=1, seed=seed), scoring="accuracy")


def test_a_skewed_target_is_judged_by_its_gain_in_each_fold():
    columns = noisy(2000, lambda x: 0.5 * np.sign(x[0]), noise=1, classes=False)
    assert codes(columns | {"y": np.exp(columns["y"])}) - {"dominant_feature"} == {"healthy_peak"}


def test_advice_agrees_with_the_rest_of_the_result():
    columns, whole = ordinary(300, noise=3), {"grid": {"ccp_alpha": [0]}}

    def overfit(columns, **fields):
        found = tuned(table_of(**columns), **whole, **fields).result.diagnosis
        return next(finding.message for finding in found if finding.code == "overfit")

    assert "Go by the held-out figure" in overfit(columns)
    assert "one_se" not in overfit(columns)  # With one candidate, it gives the same tree.
    copied = {name: np.concatenate([column, column[:60]]) for name, column in columns.items()}
    assert "Go by" not in overfit(copied, cv={"group": None})


@pytest.mark.parametrize("column", ["y", "x0"])
def test_a_file_sorted_by_its_target_or_a_feature_has_not_drifted(column):
    columns = ordinary()
    order = np.argsort(columns[column], kind="stable")
    assert codes({name: column[order] for name, column in columns.items()}) == {"healthy_peak"}
