"""What is stored reads back as it was, or else is not stored."""

import math

import numpy as np
import polars as pl
import pytest

from prunery.errors import InvalidInput, TooLarge
from prunery.storage import models, runs, sql_types
from prunery.storage.matrices import joined, split
from tests.support.calls import churn
from tests.support.serving import add
from tests.support.trees import random_model
from tests.support.working import queued, worked


@pytest.mark.parametrize("seed", range(5))
def test_any_model_is_split_and_joined_unchanged(seed):
    model = random_model(seed, classes=[f"class {i}" for i in range(2 + 7 * seed)])
    assert joined(*split(model)).model_dump_json() == model.model_dump_json()


def test_a_model_with_many_classes_is_stored_compactly(database, database_url):
    x = np.random.default_rng(0).random(3000)
    frame = pl.DataFrame({"x": x, "y": [f"c{int(300 * value)}" for value in x]})
    quick = {"grid": {}, "cv": {"folds": 2, "nested": False}, "shrinkage": 1}
    run = worked(database_url, queued(database, frame, "y", **quick))
    with database.reading() as session:
        model = models.get(session, run.model_id)
        stored = len(model.outline.model_dump_json()) + len(model.matrices)
        assert model.frozen.digest() == model.digest
        assert stored < len(model.frozen.model_dump_json()) / 20
        root = runs.path_trees(session, run.id).at(math.inf)
        assert root.nodes.value == model.frozen.nodes.value[:1]


@pytest.mark.parametrize("figure", [math.nan, math.inf])
def test_a_figure_that_is_not_finite_is_never_stored(database, database_url, figure):
    run = worked(database_url, queued(database, churn(695, 60), grid={}))
    with pytest.raises(InvalidInput, match="baseline_score"), database.writing() as session:
        runs.get(session, run.id).result = run.result.model_copy(update={"baseline_score": figure})
    with database.reading() as session:
        assert runs.get(session, run.id).result == run.result


def test_a_value_too_large_for_the_database_is_refused(database, monkeypatch):
    monkeypatch.setattr(sql_types, "_MAX_BYTES", 1000)
    with pytest.raises(TooLarge, match="max_leaves"):
        add(database, random_model(0))
