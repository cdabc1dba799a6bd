"""The very commands of docs/operations.md, in mid-run."""

import os
import re
import subprocess
from pathlib import Path

import pytest

from tests.support.calls import churn, ok, tune, upload
from tests.support.servers import program

MANUAL = (Path(__file__).parents[2] / "docs" / "operations.md").read_text()
ROWS = churn(681).to_dicts()
NO_CONTAINERS = 'docker() { if [ "$2" = exec ]; then shift 4; "$@"; fi; }'
"""What `docker compose exec -T postgres` is given runs here, against a real server."""


def run_documented(kind, step, deployment, folder, postgres):
    script = re.findall(r"```sh\n(.*?)```", MANUAL.partition(f"**{kind}.**")[2], re.DOTALL)[step]
    env = dict(deployment.env)
    if postgres:
        env |= {"PGHOST": "127.0.0.1", "PGPORT": str(postgres.port)}
        env["PATH"] += f"{os.pathsep}{Path(program('pg_dump')).parent}"
    subprocess.run(["bash", "-ec", f"{NO_CONTAINERS}\n{script}"], env=env, cwd=folder, check=True)


@pytest.mark.parametrize("kind", ["SQLite", "Postgres", "Compose"])
def test_a_backup_of_a_busy_service_restores_it(deploy, kind, request, tmp_path):
    postgres, source, target = None, "", ""
    if kind != "SQLite":
        postgres = request.getfixturevalue("postgres")
        source = postgres.new_database("prunery" if kind == "Compose" else None)
        target = source if kind == "Compose" else postgres.new_database()
    service, restored = deploy(database_url=source, lease_seconds=2), deploy(database_url=target)
    service.serve()
    client = service.client
    done = tune(client, upload(client, churn(680)), "churn")
    slower = {"from_run": done["id"], "cv": {"folds": 10, "repeats": 3}}
    under_way = client.post("/v1/runs", json=slower).headers["Location"]

    run_documented(kind, 0, service, tmp_path, postgres)
    predict = {"url": f"/v1/models/{done['model_id']}/predict", "json": {"rows": ROWS}}
    predicted, first = ok(client.post(**predict)), ok(client.get(f"{under_way}?wait=120"))["result"]
    service.api.terminate()
    service.api.wait()

    (restored.folder / "data").mkdir()
    run_documented(kind, 1, restored, tmp_path, postgres)
    copy = restored.serve().client
    assert ok(copy.get(f"/v1/runs/{done['id']}")) == done
    second = ok(copy.get(f"{under_way}?wait=120"))["result"]
    assert first["nested_cv"] == second["nested_cv"]
    assert first["test"]["status"] == second["test"]["status"]
    assert ok(copy.post(**predict)) == predicted
