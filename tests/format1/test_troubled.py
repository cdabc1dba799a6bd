"""A store that release 0.1.0 left with unfinished runs, an unreadable one, and stale seals."""

from pathlib import Path

import pytest

from tests.support.calls import ok, tune
from tests.support.deployment import restored


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    stored = Path(__file__).with_name("troubled.db.gz")
    with restored(stored, tmp_path_factory.mktemp("troubled")) as service:
        yield service.serve().client


@pytest.fixture(scope="module")
def runs(client):
    listed = ok(client.get("/v1/runs"))["items"]
    return {r["spec"]["name"]: ok(client.get(f"/v1/runs/{r['id']}?wait=120")) for r in listed}


@pytest.mark.parametrize("name", ["queued", "running"])
def test_an_unfinished_run_is_planned_again(client, runs, name):
    run = runs[name]
    assert run["status"] == "succeeded", run
    assert run["result"]["test"]["pristine"]
    assert list(run["result"]["left_out"]) == (["id"] if name == "running" else [])
    afresh = tune(client, run["spec"]["dataset_id"], "churn", from_run=run["id"], name="afresh")
    assert afresh["result"]["selected"] == run["result"]["selected"]


def test_a_run_with_a_null_score_has_failed_and_can_be_deleted(client, runs):
    run = runs["unreadable"]
    assert run["status"] == "failed"
    assert "infinite or undefined" in run["error"]
    ok(client.get(f"/v1/models/{run['model_id']}"))
    ok(client.get("/v1/ledger"))
    assert client.delete(f"/v1/runs/{run['id']}").is_success


def test_sealed_tests_that_another_model_opened_are_spent(client, runs):
    for name in ("spent", "spent elsewhere"):
        test = runs[name]["result"]["test"]
        assert (test["status"], test["spent_by"]) == ("spent", runs["opened"]["model_id"])
    assert runs["sealed"]["result"]["test"]["status"] == "sealed"
    assert ok(client.post(f"/v1/models/{runs['sealed']['model_id']}/test"))["pristine"]
