"""What every request passes through, on a real server."""

import gzip
import random
import socket
import zlib
from itertools import pairwise

import pytest

from prunery.api.main import create_app
from prunery.scratch import sweep
from prunery.settings import Settings
from prunery.spec import RunSpec
from tests.support import trees
from tests.support.calls import churn, ok, refused, upload
from tests.support.servers import eventually
from tests.support.serving import store


@pytest.fixture
def service(sqlite_service):
    return sqlite_service


def half_a_request(service, path, content_type):
    caller = socket.create_connection(("127.0.0.1", service.port))
    head = f"POST {path} HTTP/1.1\r\nHost: localhost\r\nContent-Type: {content_type}\r\n"
    caller.sendall(f"{head}Content-Length: 9000\r\n\r\n--b\r\n".encode())
    return caller


def test_a_405_lists_every_method(client):
    reply = client.put("/v1/datasets")
    refused(reply, 405)
    assert reply.headers["Allow"] == "GET, HEAD, POST"


def test_metrics_name_whole_routes(service, client):
    model_id = store(service, trees.chain(1))
    for tail in ("", "/ready", f"/versions/{model_id}"):
        ok(client.get(f"/v2/models/{model_id}{tail}"))
    text = client.get("/metrics").text
    for tail in ("", "/ready", "/versions/{version}"):
        assert f'route="/v2/models/{{ref}}{tail}"' in text
    assert 'route=""' not in text


@pytest.mark.parametrize("seed", range(6))
def test_a_packed_body_means_the_same_however_it_is_cut(client, seed):
    rng, text = random.Random(seed), churn(7120, 20_000 if seed < 2 else 30).write_csv().encode()
    split = rng.randrange(len(text))
    packed = gzip.compress(text[:split]) + gzip.compress(text[split:])
    coding, body = ("gzip", packed) if seed % 2 else ("deflate", zlib.compress(text))
    cuts = [0, *sorted(rng.sample(range(1, len(body)), 3)), len(body)]
    parts = (body[a:b] for a, b in pairwise(cuts))
    reply = client.post("/v1/datasets", content=parts, headers={"Content-Encoding": coding})
    assert ok(reply)["id"] == upload(client, text)


@pytest.mark.parametrize(
    ("coding", "body", "status"),
    [
        ("gzip", gzip.compress(b"{}")[:-4], 400),
        ("gzip", b"{}", 400),
        ("gzip", gzip.compress(b" " * 2**25), 413),
        ("br", b"{}", 415),
    ],
    ids=["cut short", "not packed", "too large unpacked", "unknown"],
)
def test_a_badly_packed_body_is_refused(client, coding, body, status):
    headers = {"Content-Encoding": coding, "Content-Type": "application/json"}
    refused(client.post("/v1/runs", content=body, headers=headers), status)


@pytest.mark.parametrize(
    "fields",
    [
        {"grid": {"max_features": ["x"] * 300_000}},
        {"grid": {"class_weight": [dict.fromkeys(map(str, range(100_000)), "x")]}},
        {"features": [1] * 300_000},
        dict.fromkeys(map(str, range(100_000))),
    ],
    ids=["list", "mapping", "names", "fields"],
)
def test_only_the_first_of_many_faults_are_worked_out(client, fields):
    spec = {"dataset_id": "ds_1", "target": "y"} | fields
    with pytest.raises(ValueError, match="validation error") as caught:
        RunSpec.model_validate(spec)
    assert caught.value.error_count() < 50
    assert len(refused(client.post("/v1/runs", json=spec), 422)) < 1000


def test_a_caller_that_leaves_logs_no_traceback(service):
    before = len(service.log)
    predict = f"/v1/models/{store(service, trees.chain(1))}/predict"
    calls = [("/v1/datasets", "text/csv"), ("/v1/datasets", "multipart/form-data; boundary=b")]
    calls += [("/v1/runs", "application/json"), (predict, "text/csv"), (predict, "text/csv")]
    for count, call in enumerate(calls, 1):
        half_a_request(service, *call).close()
        eventually(lambda count=count: service.log[before:].count('"status": 400') == count)
    assert "Traceback" not in service.log[before:]


def test_a_start_clears_what_a_kill_left_and_nothing_in_use(deploy, tmp_path, monkeypatch):
    service = deploy()
    service.env["TMPDIR"] = str(tmp_path)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    with half_a_request(service.serve(), "/v1/datasets", "text/csv"):
        (left,) = eventually(lambda: list(tmp_path.glob("*/upload")))
        sweep()
        assert left.exists()
        service.api.kill()
        service.api.wait()
    create_app(Settings(data_dir=service.env["PRUNERY_DATA_DIR"]))
    assert not left.parent.exists()
