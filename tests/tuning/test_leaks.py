"""Rows that are being scored never influence a choice."""

import numpy as np
import polars as pl
import pytest

from prunery.control import Control
from prunery.tables.table import Table
from prunery.tuning.run import run_plan
from tests.support.dependent import KINDS
from tests.support.growing import messy_table, planned, table_of, tuned


def with_rows_from(other, table, rows, columns):
    swapped = pl.when(pl.Series(rows))
    changed = [swapped.then(other.frame[c]).otherwise(table.frame[c]).alias(c) for c in columns]
    return Table(table.frame.with_columns(changed), table.columns)


@pytest.mark.parametrize("classes", [0, 3])
def test_test_rows_change_nothing(classes):
    table = messy_table(0, 300, classes)
    other = messy_table(1, 300, classes and 5)
    other = Table(other.frame.with_columns(x4=pl.lit("new"), x0=pl.lit(None, pl.Float64)), {})
    plan = planned(table, weight="w")
    changed = with_rows_from(other, table, plan.folds[0] == -1, table.columns)
    before, after = run_plan(plan, table, Control(2)), run_plan(plan, changed, Control(2))
    assert (before.model, before.result, before.candidates) == (
        after.model,
        after.result,
        after.candidates,
    )
    assert before.path.equals(after.path)


def same_plan(table, changed, **fields):
    before, after = planned(table, **fields), planned(changed, **fields)
    assert (before.spec, before.left_out, before.notes) == (after.spec, after.left_out, after.notes)
    assert (before.folds == after.folds).all()
    return before


def test_planning_reads_no_feature_of_a_test_row():
    rng = np.random.default_rng(0)
    table = table_of(x=rng.normal(size=200), id=rng.permutation(200), y=rng.normal(size=200))
    sealed = planned(table).folds[0] == -1
    changed = with_rows_from(table_of(id=[0.5] * 200), table, sealed, ["id"])
    assert list(same_plan(table, changed).left_out) == ["id"]


@pytest.mark.parametrize("labels", [[2.5], ["c"]])
def test_planning_reads_no_label_of_a_test_row(labels):
    classes = [0, 1] if labels == [2.5] else ["a", "b"]
    table = table_of(x=np.arange(200) % 7, y=[classes[i % 10 == 0] for i in range(200)])
    changed = with_rows_from(table_of(y=labels * 200), table, np.arange(200) >= 160, ["y"])
    spec = same_plan(table, changed, cv={"time": "$row"}).spec
    assert (spec.task, spec.scoring) == ("classification", "balanced_accuracy")


@pytest.mark.parametrize("kind", ["subjects", "dated"])
def test_the_split_and_all_after_it_are_chosen_without_the_test_labels(kind):
    table = table_of(**KINDS[kind]())
    sealed = planned(table).folds[0] == -1
    changed = with_rows_from(table_of(y=["other"] * len(sealed)), table, sealed, ["y"])
    cv = same_plan(table, changed).spec.cv
    assert cv.group or cv.time


@pytest.mark.parametrize("kind", KINDS)
def test_no_label_at_all_has_a_say_in_the_kind_of_split(kind):
    columns = KINDS[kind]()
    relabelled = columns | {"y": np.random.default_rng(1).permutation(columns["y"])}
    before, after = (planned(table_of(**each)) for each in (columns, relabelled))
    assert (before.spec.cv, before.notes) == (after.spec.cv, after.notes)


@pytest.mark.parametrize("fold", range(5))
def test_an_outer_fold_does_not_influence_its_own_selection(fold):
    table = messy_table(0, 300, 3)
    plan = planned(table, scoring="balanced_accuracy")
    changed = with_rows_from(messy_table(1, 300, 3), table, plan.folds[0] == fold, table.columns)
    before, after = (
        run_plan(plan, t, Control(2)).result.nested_cv.folds[fold] for t in (table, changed)
    )
    assert before.model_dump(exclude={"score", "baseline_score"}) == after.model_dump(
        exclude={"score", "baseline_score"}
    )
    assert before.score != after.score


def test_on_random_labels_the_nested_estimate_is_at_chance():
    nested, chosen = [], []
    for seed in range(30):
        rng = np.random.default_rng(seed)
        columns = {f"x{i}": rng.normal(size=200) for i in range(5)}
        table = table_of(**columns, y=rng.permutation(200) % 2)
        result = tuned(table, selection={"rule": "best"}).result
        nested.append(result.nested_cv.score)
        chosen.append(result.selected.cv_score)
    assert np.mean(nested) == pytest.approx(0.5, abs=0.02)
    assert np.mean(chosen) > 0.54  # The flattery that nesting is there to remove.


def test_the_thread_count_changes_nothing():
    table = messy_table(0, 400, 0)
    table = table_of(**table.frame.to_dict(), twin=table.frame["x0"])
    one, many = tuned(table, threads=1), tuned(table, threads=4)
    assert (one.model, one.result) == (many.model, many.result)
    assert "twin" not in one.result.feature_importances
