"""What format 1 wrote must always open, and predict as it did."""

import json
from pathlib import Path

import polars as pl
import pytest

from prunery.model.frozen import FrozenModel
from prunery.model.predictor import Predictor
from tests.support.calls import churn, ok, tune, upload
from tests.support.deployment import restored

HERE = Path(__file__).parent
EXPECTED = json.loads((HERE / "expected.json").read_text())


def test_a_stored_model_predicts():
    predictor = Predictor(FrozenModel.model_validate_json((HERE / "model.json").read_text()))
    leaves = predictor.leaves(pl.DataFrame(EXPECTED["rows"]))
    labels = [predictor.model.classes[label] for label in predictor.labels[leaves]]
    assert labels == EXPECTED["reply"]["predictions"]
    assert predictor.values[leaves].tolist() == EXPECTED["reply"]["probabilities"]


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    with restored(HERE / "prunery.db.gz", tmp_path_factory.mktemp("stored")) as service:
        yield service.serve().client


def test_a_stored_model_keeps_the_digest_that_ledgers_hold():
    model = FrozenModel.model_validate_json((HERE / "model.json").read_text())
    assert model.digest() == "db5afafb7306d9d8482c25b98719d33d7558fe79ab2ea9c6e56d8e3b1854fe9b"


def test_a_stored_database_predicts_and_work_goes_on_in_it(client):
    reply = ok(client.post("/v1/models/live/predict", json={"rows": EXPECTED["rows"]}))
    for field in ("model_id", "predictions", "probabilities"):
        assert reply[field] == EXPECTED["reply"][field]

    url = f"/v1/runs/{EXPECTED['tested_run']}"
    run = ok(client.get(url))
    assert run["result"]["test"]["score"] == EXPECTED["test_score"]
    for part in ("path", "candidates", "depth-curve", "splits", "report"):
        assert client.get(f"{url}/{part}").is_success
    assert ok(client.get(f"{url}/validation"))["rows"] == run["result"]["rows"]["train"]

    assert ok(client.post(f"/v1/models/{EXPECTED['sealed_model']}/test"))["look"] == 1
    another = tune(client, run["spec"]["dataset_id"], "churn", grid={"max_depth": [1]})
    assert another["result"]["test"]["status"] == "spent"


def test_a_stored_model_is_refitted_with_its_parameters(client):
    parent = ok(client.get("/v1/models/live/export?format=json"))
    child_id = ok(client.post("/v1/models/live/refit"))["id"]
    child = ok(client.get(f"/v1/models/{child_id}/export?format=json"))
    assert (child["nodes"]["rows"][0], parent["nodes"]["rows"][0]) == (200, 160)
    assert child["params"].items() >= parent["params"].items()
    reply = ok(client.post(f"/v1/models/{child_id}/predict", json={"rows": EXPECTED["rows"]}))
    assert len(reply["predictions"]) == len(EXPECTED["rows"])


def test_every_step_of_a_stored_run_can_be_picked_and_edited(client):
    url = f"/v1/runs/{EXPECTED['tested_run']}"
    for step in ok(client.get(f"{url}/path"))["items"]:
        picked = ok(client.post(f"{url}/models", json={"leaves": step["leaves"]}))
        assert (picked["leaves"], picked["depth"]) == (step["leaves"], step["depth"])
    grow = {"edits": [{"node": 0, "grow": True}]}
    edited = ok(client.post(f"/v1/models/{picked['id']}/edit", json=grow))
    assert edited["leaves"] > 1
    assert (edited["rows"], edited["test"]["status"]) == (160, "spent")
    assert "Let it grow" in client.get(f"/fragments/models/{edited['id']}/nodes/0").text
    assert "POST" not in client.get(f"/fragments/runs/{EXPECTED['tested_run']}").text


def test_a_stored_run_is_retrained_and_reported_on(client):
    stored = ok(client.get(f"/v1/runs/{EXPECTED['tested_run']}"))
    fresh = upload(client, churn(3, 200))
    run = tune(client, fresh, "churn", from_run=stored["id"])
    for field in ("scoring", "features", "cv", "selection", "seed"):
        assert run["spec"][field] == stored["spec"][field]
    assert run["result"]["test"]["pristine"]
    for each in (stored, run):
        assert "<svg" in client.get(f"/v1/runs/{each['id']}/report").text
