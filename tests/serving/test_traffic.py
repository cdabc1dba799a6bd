"""Served rows are counted, whichever way they came, and judged against training."""

from datetime import date, timedelta

import httpx
import numpy as np
import polars as pl

from prunery.evaluation.drift import tally_of
from prunery.storage import monitoring
from tests.support import trees
from tests.support.calls import churn, ok, refused, tune, upload
from tests.support.servers import eventually
from tests.support.serving import add, predict, send, store


def drift(client, ref):
    return ok(client.get(f"/v1/models/{ref}/drift"))


def test_a_changed_unit_is_found_and_named(client):
    ref = tune(client, upload(client, churn(7150, 1000)), "churn")["model_id"]
    assert (drift(client, ref)["verdict"], drift(client, ref)["days"]) == ("too_few_rows", [])
    predict(client, ref, churn(7151, 500).to_dicts())
    assert drift(client, ref)["psi"] < 0.1
    predict(client, ref, churn(7152, 1500).with_columns(pl.col("tenure") * 1000).to_dicts())
    found = drift(client, ref)
    assert (found["verdict"], found["split"]["column"]) == ("shifted", "tenure")
    assert found["psi"] > 0.25
    assert found["columns"][0]["out_of_range"] > 1400
    assert sum(day["rows"] for day in found["days"]) == 2000
    assert f'prunery_drift_psi{{model="{ref}"}} {found["psi"]}' in client.get("/metrics").text
    assert client.delete(f"/v1/models/{ref}").is_success


def test_every_route_and_process_counts_and_a_restart_loses_nothing(deploy):
    service = deploy(api_keys="k", predict_keys="p").serve("--workers", "2")
    ref, client = store(service, trees.chain(2)), service.client
    tensor = {"inputs": [{"name": "amount", "shape": [2], "datatype": "FP64", "data": [0, None]}]}
    for _ in range(20):
        with httpx.Client(base_url=service.url, headers=client.headers, trust_env=False) as fresh:
            predict(fresh, ref, [{"amount": 1}])
            ok(fresh.post(f"/v2/models/{ref}/infer", json=tensor))
    path, dataset = f"/v1/models/{ref}/predict", {"dataset_id": upload(client, "amount\n1\n2\n3\n")}
    ok(client.post(path, content="amount\n5\n"))
    ok(client.post(path, params=dataset))
    predict(client, ref, [{"amount": 2.5}] * 80_000)
    refused(client.post(path, params=dataset, headers={"Authorization": "Bearer p"}), 403)
    refused(send(client, ref, [{"amount": "much"}]), 422)
    refused(client.post(f"/v2/models/{ref}/infer", json=tensor | {"outputs": [{"name": "?"}]}), 422)
    eventually(lambda: drift(client, ref)["rows"] == 80_064)
    predict(client, ref, [{"amount": 1}])
    service.api.terminate()
    service.api.wait()
    found = drift(service.serve().client, ref)
    assert (found["rows"], found["columns"][0]["missing"]) == (80_065, 20)


def test_counts_stay_bounded_over_years(database):
    model_id, tally = add(database, trees.chain(1)), tally_of(np.array([1, 2]))
    with database.writing() as session:
        for day in range(0, 2000, 10):
            monitoring.add_traffic(session, model_id, date(2020, 1, 1) + timedelta(day), tally)
        monitoring.add_traffic(session, "mdl_deleted", date(2020, 1, 1), tally)
        assert len(monitoring.traffic(session, days=100_000)) == monitoring.KEPT_DAYS // 10
