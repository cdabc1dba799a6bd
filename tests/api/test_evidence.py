import io

import polars as pl
import pytest
from sklearn.metrics import accuracy_score

from tests.support.calls import churn, ok, refused, tune, upload


def test_the_evidence_costs_no_look_and_the_test_has_its_own(client):
    table = churn(1601).with_columns(pl.col("churn").replace("Yes", "=left"))
    dataset = upload(client, table)
    spec = {"slices": ["contract"], "exclude": ["contract"], "test": {"evaluate": False}}
    run = tune(client, dataset, "churn", **spec)
    url = f"/v1/runs/{run['id']}"

    rows = pl.read_csv(io.BytesIO(client.get(f"{url}/predictions").content))
    assert rows.columns == [
        "row",
        "fold",
        "truth",
        "prediction",
        "probability_=left",
        "probability_No",
    ]
    assert set(rows["truth"]) == {"'=left", "No"}
    evidence = ok(client.get(f"{url}/validation"))
    accuracy = accuracy_score(rows["truth"], rows["prediction"])
    assert evidence["metrics"]["accuracy"] == pytest.approx(accuracy)
    sizes = dict(table[rows["row"]]["contract"].value_counts().rows())
    assert {g["value"]: g["rows"] for g in evidence["slices"][0]["groups"]} == sizes
    assert ok(client.get(f"{url}/validation?slices=tenure"))["slices"][0]["column"] == "tenure"
    assert '"tenure"' in refused(client.get(f"{url}/validation?slices=tenur"), 422)
    assert ok(client.get("/v1/ledger", params={"dataset_id": dataset}))["total"] == 0

    test = ok(client.post(f"/v1/models/{run['model_id']}/test"))
    assert test["evidence"]["intervals"]["accuracy"] == test["interval"]
    assert sum(group["rows"] for group in test["evidence"]["slices"][0]["groups"]) == 80
    assert sum(leaf["rows"] for leaf in test["evidence"]["leaves"]) == 80
    assert ok(client.get(url))["result"]["test"]["evidence"] == test["evidence"]
    looks = client.get("/v1/ledger", params={"dataset_id": dataset})
    assert ok(looks)["total"] == 1
    assert "monthly" not in looks.text

    assert client.delete(url).is_success
    for part in ("predictions", "validation"):
        refused(client.get(f"{url}/{part}"), 404)


def test_a_run_with_no_outer_folds_says_how_to_get_them(sqlite_service):
    client = sqlite_service.client
    run = tune(client, upload(client, churn(1602, 100)), "churn", grid={}, cv={"nested": False})
    reply = client.get(f"/v1/runs/{run['id']}/validation")
    assert "cv.nested" in refused(reply, 409)
    again = ok(client.post("/v1/runs?wait=60", json=reply.json()["remedies"][0]["arguments"]))
    assert ok(client.get(f"/v1/runs/{again['id']}/validation"))["rows"] == 80
