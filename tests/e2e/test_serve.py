"""The commands that run the service, and what they tell an operator."""

import signal
import socket
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.support.calls import churn, ok, refused, tune, upload
from tests.support.servers import eventually


def samples(client, name, **labels):
    families = text_string_to_metric_families(client.get("/metrics").text)
    return [
        sample.value
        for family in families
        for sample in family.samples
        if sample.name == name and labels.items() <= sample.labels.items()
    ]


def test_the_demo_does_the_main_job_and_keeps_nothing(deploy):
    demo = deploy()
    assert demo.start("demo").wait() == 0, demo.log
    for shown in ("POST /v1/datasets", "succeeded", "Nested CV", "with probability"):
        assert shown in demo.log
    assert not (demo.folder / "data").exists()


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_it_stops_cleanly_in_mid_run_and_keeps_its_data(deploy, stop):
    service = deploy().serve()
    client = service.client
    dataset_id = upload(client, churn(650))
    done = tune(client, dataset_id, "churn")
    slow = {"from_run": done["id"], "cv": {"folds": 50, "repeats": 20}}
    url = client.post("/v1/runs", json=slow).headers["Location"]
    with ThreadPoolExecutor() as pool:
        held = pool.submit(client.get, url, params={"wait": 170})
        eventually(lambda: ok(client.get(url))["progress"]["fraction"])
        service.api.send_signal(stop)
        assert ok(held.result())["status"] == "running"
    assert service.api.wait(20) == 0
    assert not service.processes()
    assert "Traceback" not in service.log
    assert "error" not in {record["level"] for record in service.records()}

    service.serve()
    assert ok(client.get(f"/v1/runs/{done['id']}")) == done
    assert ok(client.get(url))["status"] == "running"


@pytest.mark.parametrize(
    ("settings", "options", "cause"),
    [
        ({}, ["--host", "prunery.invalid"], "PRUNERY_API_KEYS"),
        ({"threads": 0}, [], "PRUNERY_THREADS"),
        ({"broker_url": "sentinel://:secret@127.0.0.1"}, [], "Sentinel"),
        ({"database_url": "mysql://u:secret@h/d"}, [], "PRUNERY_DATABASE_URL"),
    ],
)
def test_it_refuses_to_start_and_says_why(deploy, settings, options, cause):
    service = deploy(**settings)
    assert service.start("serve", "--port", "0", *options).wait(60) == 1
    assert cause in service.log
    assert "Traceback" not in service.log
    assert "secret" not in service.log


def test_a_port_in_use_is_named(deploy):
    service = deploy()
    with socket.create_server(("127.0.0.1", service.port)):
        assert service.start("serve", "--port", str(service.port)).wait(60) == 1
    assert f"127.0.0.1:{service.port}" in service.log


def test_of_two_services_started_together_on_one_port_one_exits(deploy):
    first, second = deploy(), deploy()
    racers = {each: each.start("serve", "--port", str(first.port)) for each in (first, second)}
    (loser,) = eventually(lambda: [each for each in racers if racers[each].poll() == 1])
    assert "Cannot listen" in loser.log
    assert "Prunery is at" not in loser.log
    assert not (loser.folder / "data").exists()


def test_metrics_add_up_over_api_processes_and_none_outlives_a_kill(deploy):
    service = deploy().serve("--workers", "2")
    pids, sent = set(), 0

    def both_have_answered():
        nonlocal sent
        sent += 1
        refused(httpx.get(f"{service.url}/v1/runs/run_{sent}", trust_env=False), 404)
        pids.update(record["pid"] for record in service.records() if record.get("status") == 404)
        return len(pids) == 2

    eventually(both_have_answered)
    route = {"route": "/v1/runs/{run_id}", "method": "GET"}
    client = service.client
    eventually(lambda: samples(client, "prunery_http_requests_total", **route) == [sent], 5)
    assert samples(client, "prunery_http_request_duration_seconds_count", **route) == [sent]
    tune(client, upload(client, churn(651)), "churn")
    assert samples(client, "prunery_runs", status="succeeded") == [1]
    service.api.kill()
    eventually(lambda: not service.processes(), 10)


def test_logs_carry_request_and_run_ids(sqlite_service):
    client = sqlite_service.client
    spec = {"dataset_id": upload(client, churn(652)), "target": "churn"}
    reply = client.post("/v1/runs?wait=60", json=spec, headers={"X-Request-ID": "trace-652"})
    assert reply.headers["X-Request-ID"] == "trace-652"

    def messages(**ids):
        return [r["message"] for r in sqlite_service.records() if ids.items() <= r.items()]

    eventually(
        lambda: messages(request_id="trace-652") == ["Queued a run.", "POST /v1/runs 202"], 5
    )
    eventually(
        lambda: {*messages(run_id=reply.json()["id"])} == {"Queued a run.", "The run succeeded."}, 5
    )
    odd = client.get("/nowhere", headers={"X-Request-ID": "<b>"})
    refused(odd, 404)
    assert odd.headers["X-Request-ID"].isalnum()
