"""Backup and restore as docs/operations.md gives them, in mid-run."""

import sqlite3
import subprocess
from contextlib import closing

import pytest

from tests.support.calls import churn, ok, tune, upload
from tests.support.servers import program


@pytest.mark.parametrize("kind", ["sqlite", "postgres"])
def test_a_backup_of_a_busy_service_restores_it(deploy, kind, request):
    postgres = request.getfixturevalue("postgres") if kind == "postgres" else None
    service = deploy(
        database_url=postgres.new_database() if postgres else "", lease_seconds=2
    ).serve()
    client = service.client
    done = tune(client, upload(client, churn(680)), "churn")
    slower = {"from_run": done["id"], "cv": {"folds": 10, "repeats": 3}}
    under_way = client.post("/v1/runs", json=slower).headers["Location"]

    if postgres:
        source, target = service.env["PRUNERY_DATABASE_URL"], postgres.new_database()
        dump = subprocess.check_output(
            [program("pg_dump"), "--format=custom", f"--dbname={source}"]
        )
        restore = [program("pg_restore"), "--no-owner", f"--dbname={target}"]
        subprocess.run(restore, input=dump, check=True)
        restored = deploy(database_url=target)
    else:
        restored = deploy()
        (restored.folder / "data").mkdir()
        with closing(sqlite3.connect(service.folder / "data" / "prunery.db")) as database:
            database.execute("VACUUM INTO ?", [str(restored.folder / "data" / "prunery.db")])

    copy = restored.serve().client
    assert ok(copy.get(f"/v1/runs/{done['id']}")) == done
    first, second = (ok(c.get(under_way, params={"wait": 120}))["result"] for c in (client, copy))
    assert first["nested_cv"] == second["nested_cv"]
    assert first["test"]["status"] == second["test"]["status"]
    predict = {
        "url": f"/v1/models/{done['model_id']}/predict",
        "json": {"rows": churn(681).to_dicts()},
    }
    assert ok(copy.post(**predict)) == ok(client.post(**predict))
