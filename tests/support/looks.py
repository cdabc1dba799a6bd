"""API calls about test sets."""

import polars as pl

from tests.support.calls import ok, tune

QUICK = {"grid": {}}


def run_test(client, dataset_id, target="churn", **spec):
    """The test result of a new run."""
    return tune(client, dataset_id, target, **QUICK | spec)["result"]["test"]


def look(client, run, **body):
    return client.post(f"/v1/models/{run['model_id']}/test", json=body)


def entries(client, dataset_id):
    return ok(client.get("/v1/ledger", params={"dataset_id": dataset_id}))["items"]


def held_out(client, run):
    splits = pl.read_csv(client.get(f"/v1/runs/{run['id']}/splits").content, infer_schema=False)
    return (splits["fold"] == "test").arg_true().to_list()
