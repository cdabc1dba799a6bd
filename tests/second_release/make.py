"""Writes the stored files beside it: `python -m tests.second_release.make`.

They stand for what users of the second release have on disk. Once it is released, never write them
again: if the test of them fails, add a migration, or a reader for the old format.
"""

import gzip
import json
import sqlite3
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from tests.support.calls import churn, ok, tune, upload
from tests.support.deployment import Deployment
from tests.support.servers import eventually

HERE = Path(__file__).parent
SEALED = {"evaluate": False}
SPECS = {
    "plain": {"target": "churn"},
    "sealed": {"target": "churn", "test": SEALED},
    "many classes": {"target": "band", "exclude": ["charges", "churn"]},
    "guided": {"target": "churn", "grid": {"growth": ["guided"]}, "ceiling": True},
    "constrained": {"target": "churn", "monotone": {"tenure": -1}, "cutoff": {"min_recall": 0.8}},
    "rate": {"target": "calls", "exposure": "charges", "slices": ["contract"]},
}


def table(seed):
    """Unrelated for each seed, with a target for each of the specs."""
    band = pl.format("band {}", pl.col("tenure") // 8)
    calls = (pl.col("charges") * pl.col("tenure") // 700).cast(pl.Int64)
    return churn(seed, 150).with_columns(band=band, calls=calls)


def main():
    rows = table(99).head(5).to_dicts()
    replies = []

    def keep(method, url, **request):
        reply = ok(client.request(method, url, **request))
        replies.append({"method": method, "url": url, "request": request, "reply": reply})

    with TemporaryDirectory() as folder, Deployment(Path(folder)) as service:
        client = service.serve().client
        quick = {"grid": {}, "cv": {"folds": 3}, "selection": {"max_leaves": 12}}
        runs = {
            name: tune(client, upload(client, table(seed)), name=name, **quick | spec)
            for seed, (name, spec) in enumerate(SPECS.items())
        }
        plain = runs["plain"]
        runs["spent"] = tune(client, plain["spec"]["dataset_id"], "churn", test=SEALED, **quick)
        model = f"/v1/models/{plain['model_id']}"
        ok(client.put("/v1/aliases/live", json={"model_id": plain["model_id"]}))
        ok(client.post(f"{model}/refit"))
        ok(client.post(f"/v1/runs/{plain['id']}/models", json={"leaves": 1}))
        ok(client.post(f"{model}/edit", json={"edits": [{"node": 0, "prune": True}]}))
        ok(client.post(f"{model}/monitor", json={"dataset_id": upload(client, table(98))}))

        for run in runs.values():
            keep("GET", f"/v1/runs/{run['id']}")
        for each in ok(client.get("/v1/models"))["items"]:
            keep("GET", f"/v1/models/{each['id']}/export?format=json")
            keep("POST", f"/v1/models/{each['id']}/predict", json={"rows": rows})
        keep("GET", "/v1/aliases")
        keep("GET", "/v1/ledger")

        with closing(sqlite3.connect(Path(folder) / "data" / "prunery.db")) as database:
            eventually(lambda: database.execute("SELECT 1 FROM traffic").fetchone())
            database.execute("VACUUM INTO ?", [f"{folder}/copy.db"])
        stored = Path(folder, "copy.db").read_bytes()
    (HERE / "prunery.db.gz").write_bytes(gzip.compress(stored, mtime=0))
    (HERE / "replies.json.gz").write_bytes(gzip.compress(json.dumps(replies).encode(), mtime=0))


if __name__ == "__main__":
    main()
