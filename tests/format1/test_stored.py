"""What format 1 wrote must always open, and predict as it did."""

import gzip
import json
from pathlib import Path

import polars as pl

from prunery.model.frozen import FrozenModel
from prunery.model.predictor import Predictor
from tests.support.calls import ok, tune

HERE = Path(__file__).parent
EXPECTED = json.loads((HERE / "expected.json").read_text())


def test_a_stored_model_predicts():
    predictor = Predictor(FrozenModel.model_validate_json((HERE / "model.json").read_text()))
    leaves = predictor.leaves(pl.DataFrame(EXPECTED["rows"]))
    labels = [predictor.model.classes[label] for label in predictor.labels[leaves]]
    assert labels == EXPECTED["reply"]["predictions"]
    assert predictor.values[leaves].tolist() == EXPECTED["reply"]["probabilities"]


def test_a_stored_database_predicts_and_work_goes_on_in_it(deploy):
    service = deploy()
    (service.folder / "data").mkdir()
    stored = gzip.decompress((HERE / "prunery.db.gz").read_bytes())
    (service.folder / "data" / "prunery.db").write_bytes(stored)
    client = service.serve().client

    reply = ok(client.post("/v1/models/live/predict", json={"rows": EXPECTED["rows"]}))
    for field in ("model_id", "predictions", "probabilities"):
        assert reply[field] == EXPECTED["reply"][field]

    url = f"/v1/runs/{EXPECTED['tested_run']}"
    run = ok(client.get(url))
    assert run["result"]["test"]["score"] == EXPECTED["test_score"]
    for part in ("path", "candidates", "depth-curve", "splits", "report"):
        assert client.get(f"{url}/{part}").is_success

    assert ok(client.post(f"/v1/models/{EXPECTED['sealed_model']}/test"))["look"] == 1
    another = tune(client, run["spec"]["dataset_id"], "churn", grid={"max_depth": [1]})
    assert another["result"]["test"]["status"] == "spent"
