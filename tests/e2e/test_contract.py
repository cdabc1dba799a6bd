"""The OpenAPI document against the service: complete in itself, and true of every reply."""

import subprocess
import sys
from pathlib import Path

from tests.support.calls import churn, ok, tune, upload

CHECKS = [
    "not_a_server_error",
    "status_code_conformance",
    "content_type_conformance",
    "response_schema_conformance",
]

CONFIG = """
[parameters]
"path.dataset_id" = "{dataset_id}"
"path.run_id" = "{run_id}"
"path.ref" = "{model_id}"
"""
"""Names stored things, so that requests get past the 404."""


def test_schemathesis_finds_no_failure_and_no_reply_outside_the_schema(deploy, database_url):
    service = deploy(database_url=database_url, api_keys="k").serve()
    dataset_id = upload(service.client, churn(670))
    run = tune(service.client, dataset_id, "churn")
    # An alias keeps the model from being deleted, as the run keeps the dataset.
    ok(service.client.put("/v1/aliases/kept", json={"model_id": run["model_id"]}))
    ids = {"dataset_id": dataset_id, "run_id": run["id"], "model_id": run["model_id"]}
    (service.folder / "schemathesis.toml").write_text(CONFIG.format(**ids))
    options = {
        "--header": "Authorization: Bearer k",
        "--checks": ",".join(CHECKS),
        "--max-examples": "10",
        "--seed": "0",
        "--generation-database": "none",
    }
    command = [Path(sys.executable).with_name("schemathesis"), "run", f"{service.url}/openapi.json"]
    result = subprocess.run(
        [*command, *(f"{name}={value}" for name, value in options.items())],
        cwd=service.folder,
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stdout + result.stderr
