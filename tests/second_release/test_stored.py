"""What the second release wrote must always open, and answer as it did."""

import gzip
import json
from pathlib import Path

import pytest

from tests.second_release.make import table
from tests.support.calls import ok, tune, upload
from tests.support.deployment import restored

HERE = Path(__file__).parent


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    with restored(HERE / "prunery.db.gz", tmp_path_factory.mktemp("stored")) as service:
        yield service.serve().client


def narrowed(reply, expected):
    """The reply without the fields that later releases have added."""
    if isinstance(reply, dict) and isinstance(expected, dict):
        return {name: narrowed(reply[name], expected[name]) for name in reply.keys() & expected}
    if isinstance(reply, list) and isinstance(expected, list) and len(reply) == len(expected):
        return list(map(narrowed, reply, expected))
    return reply


def test_every_reply_is_as_it_was(client):
    for call in json.loads(gzip.decompress((HERE / "replies.json.gz").read_bytes())):
        reply = ok(client.request(call["method"], call["url"], **call["request"]))
        assert narrowed(reply, call["reply"]) == call["reply"], call["url"]


def test_work_goes_on_from_every_run(client):
    runs = ok(client.get("/v1/runs"))["items"]
    for seed, run in enumerate(runs, 50):
        model = f"/v1/models/{run['model_id']}"
        assert ok(client.post(f"{model}/refit"))["parent_id"] == run["model_id"]
        tune(client, upload(client, table(seed)), run["spec"]["target"], from_run=run["id"])
        if run["result"]["test"]["status"] == "sealed":
            assert ok(client.post(f"{model}/test"))["pristine"]
    assert "<svg" in client.get(f"/v1/runs/{runs[-1]['id']}/report").text
