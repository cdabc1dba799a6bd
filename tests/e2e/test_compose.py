"""The compose file, checked by Compose itself and then run as local processes."""

import os
import shutil
import subprocess
from pathlib import Path
from tempfile import NamedTemporaryFile

import pytest
import yaml

from benchmarks.service import wait_until_ready
from tests.support.calls import churn, ok, refused, tune, upload
from tests.support.servers import program

ROOT = Path(__file__).parents[2]
SECRETS = {"POSTGRES_PASSWORD": "p@ss/word", "PRUNERY_API_KEYS": "compose-key"}


def compose_config(variables):
    if shutil.which("docker") and not shutil.which("docker-compose"):
        compose = ["docker", "compose"]
    else:
        compose = [program("docker-compose")]
    with NamedTemporaryFile() as empty:
        return subprocess.run(
            [*compose, "--env-file", empty.name, "config"],
            cwd=ROOT,
            env={"PATH": os.environ["PATH"], "HOME": str(Path.home())} | variables,
            capture_output=True,
            text=True,
        )


@pytest.fixture(scope="module")
def services():
    config = compose_config(SECRETS)
    assert config.returncode == 0, config.stderr
    return yaml.safe_load(config.stdout)["services"]


@pytest.mark.parametrize("secret", SECRETS)
def test_no_secret_has_a_default(secret):
    config = compose_config({name: value for name, value in SECRETS.items() if name != secret})
    assert config.returncode != 0
    assert f"Set {secret}" in config.stderr


def test_only_the_api_is_published_and_workers_share_no_disk(services):
    assert [name for name, service in services.items() if "ports" in service] == ["api"]
    assert not {"volumes", "container_name"} & set(services["worker"])
    assert "PRUNERY_API_KEYS" not in services["worker"]["environment"]


def test_its_commands_and_environment_do_the_main_job(services, deploy, postgres, redis):
    api, workers = deploy(), [deploy(), deploy()]
    here = {
        "postgresql://prunery@postgres:5432/prunery": postgres.new_database(),
        "redis://redis:6379/0": redis.url,
        "0.0.0.0": "127.0.0.1",
        "8000": str(api.port),
    }

    def start(deployment, service):
        deployment.env |= {k: here.get(v, v) for k, v in service["environment"].items()}
        name, *arguments = (here.get(word, word) for word in service["command"])
        assert name == "prunery"
        return deployment.start(*arguments)

    for worker in workers:
        start(worker, services["worker"])
    wait_until_ready(api.client, start(api, services["api"]))

    refused(api.client.get("/v1/datasets"), 401)
    api.client.headers["Authorization"] = f"Bearer {SECRETS['PRUNERY_API_KEYS']}"
    run = tune(api.client, upload(api.client, churn(600)), "churn")
    rows = [{"tenure": 2, "contract": "monthly", "charges": 70}]
    reply = ok(api.client.post(f"/v1/models/{run['model_id']}/predict", json={"rows": rows}))
    assert reply["predictions"] == ["Yes"]
    assert not any((each.folder / "data").exists() for each in (api, *workers))
