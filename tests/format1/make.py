"""Writes the stored files beside it: `python -m tests.format1.make`.

They stand for what users have on disk. Once format 1 is released, never write them again: if the
test of them fails, add a migration, or a reader for the old format.
"""

import gzip
import json
import sqlite3
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.support.calls import churn, ok, tune, upload
from tests.support.deployment import Deployment

HERE = Path(__file__).parent


def main():
    rows = [
        *churn(2, 12).drop("churn").to_dicts(),
        {"tenure": None, "contract": "new", "charges": 1},
    ]
    with TemporaryDirectory() as folder, Deployment(Path(folder)) as service:
        client = service.serve().client
        tested = tune(client, upload(client, churn(0, 200)), "churn", grid={})
        sealed = tune(
            client, upload(client, churn(1, 200)), "churn", grid={}, test={"evaluate": False}
        )
        ok(client.put("/v1/aliases/live", json={"model_id": tested["model_id"]}))
        expected = {
            "tested_run": tested["id"],
            "test_score": tested["result"]["test"]["score"],
            "sealed_model": sealed["model_id"],
            "rows": rows,
            "reply": ok(client.post("/v1/models/live/predict", json={"rows": rows})),
        }
        (HERE / "expected.json").write_text(json.dumps(expected) + "\n")
        (HERE / "model.json").write_bytes(client.get("/v1/models/live/export?format=json").content)
        copy = Path(folder) / "copy.db"
        with closing(sqlite3.connect(Path(folder) / "data" / "prunery.db")) as database:
            database.execute("VACUUM INTO ?", [str(copy)])
        (HERE / "prunery.db.gz").write_bytes(gzip.compress(copy.read_bytes(), mtime=0))


if __name__ == "__main__":
    main()
