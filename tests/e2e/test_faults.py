"""Faults on real processes, in mid-run. Each run must end as it does when left alone."""

import resource
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np
import polars as pl
import psutil
import psycopg
import pytest
from sqlalchemy import select

from app import queue
from app.settings import Settings
from app.storage.database import Database
from app.storage.tables import Unit
from tests.calls import churn, ok, refused, tune, upload
from tests.servers import Postgres, eventually

LEASE_SECONDS = 2
SPEC = {"target": "y", "grid": {"min_samples_leaf": [1, 2, 3, 4, 5, 6]}}
ENDLESS = {"cv": {"folds": 30, "repeats": 10}, "grid": {}}
"""One unit that takes minutes."""


def noisy_table():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(12_000, 8)).round(4)
    y = x[:, 0] * x[:, 1] + x[:, 2] + rng.normal(size=len(x)) > 0
    return pl.DataFrame(x).with_columns(y=y)


def submit(client, **changes):
    spec = SPEC | {"dataset_id": upload(client, noisy_table())} | changes
    return ok(client.post("/v1/runs", json=spec))["id"]


def status(client, run_id, wait=0):
    return ok(client.get(f"/v1/runs/{run_id}", params={"wait": wait}))


def under_way(client, **changes):
    """The id of a new run that has made some progress."""
    run_id = submit(client, **changes)
    eventually(lambda: status(client, run_id)["progress"]["fraction"] > 0.1)
    return run_id


def outcome(client, run_id):
    """All that a run found, without ids and times."""
    run = status(client, run_id, wait=170)
    assert run["status"] == "succeeded", run
    test = run["result"].pop("test")
    return (
        run["result"],
        [test[field] for field in ("status", "score", "interval", "metrics", "look", "pristine")],
        ok(client.get(f"/v1/models/{run['model_id']}/export", params={"format": "json"})),
        ok(client.get(f"/v1/runs/{run_id}/path")),
    )


@pytest.fixture(scope="module")
def ends_undisturbed(sqlite_service):
    expected = outcome(sqlite_service.client, submit(sqlite_service.client))

    def check(client, run_id):
        assert outcome(client, run_id) == expected
        assert [entry["look"] for entry in ok(client.get("/v1/ledger"))["items"]] == [1]
        assert ok(client.get("/v1/models"))["total"] == 1

    return check


@pytest.fixture
def cluster(deploy, postgres, redis):
    """Starts an API and one-thread workers on Postgres and Redis."""

    def start(workers=1, **settings):
        defaults = {"database_url": postgres.new_database(), "lease_seconds": LEASE_SECONDS}
        deployment = deploy(
            broker_url=redis.url, threads=1, log_level="debug", **defaults | settings
        )
        return deployment.serve(workers=workers)

    return start


def tuner(deployment):
    """The process that performs units: the one that most lately said that it was ready."""
    ready = [r["pid"] for r in deployment.records() if r["message"] == "The worker is ready."]
    return psutil.Process(ready[-1])


def searches(deployment):
    """Who finished which unit, in order."""
    records = deployment.records()
    return [(r["pid"], r["unit"]) for r in records if r["message"] == "Finished a search."]


def units(deployment):
    url = deployment.env.get("PRUNERY_DATABASE_URL")
    settings = Settings(database_url=url, data_dir=deployment.env["PRUNERY_DATA_DIR"])
    with closing(Database(settings)) as database, database.reading() as session:
        return session.scalars(select(Unit)).all()


def test_the_api_is_killed(cluster, ends_undisturbed):
    service = cluster()
    run_id = under_way(service.client)
    service.api.kill()
    service.api.wait()
    eventually(lambda: len(searches(service)) == 6)
    ends_undisturbed(service.serve().client, run_id)


def test_a_workers_child_is_killed_and_finished_units_survive(cluster, ends_undisturbed):
    service = cluster()
    run_id = submit(service.client)
    eventually(lambda: searches(service))
    tuner(service).kill()
    ends_undisturbed(service.client, run_id)
    pids, numbers = zip(*searches(service), strict=True)
    assert len(set(pids)) == 2
    assert len(set(numbers)) == len(numbers)


def test_a_whole_worker_is_killed(cluster, ends_undisturbed):
    service = cluster(workers=2)
    run_id = under_way(service.client)
    family = psutil.Process(service.workers[0].pid).children(recursive=True)
    service.workers[0].kill()
    ends_undisturbed(service.client, run_id)
    assert not set(family) & set(service.processes())


def test_a_worker_that_is_told_to_stop_hands_back_its_unit(cluster):
    service = cluster(lease_seconds=600)
    submit(service.client, **ENDLESS)
    eventually(lambda: "leased" in {unit.state for unit in units(service)})
    service.workers[0].terminate()
    assert service.workers[0].wait(30) == 0
    assert {(unit.state, unit.crashes) for unit in units(service)} == {("ready", 0), ("blocked", 0)}


@pytest.mark.parametrize("victims", ["serve alone", "every process"])
def test_the_embedded_service_is_killed(deploy, ends_undisturbed, victims):
    service = deploy(lease_seconds=LEASE_SECONDS, threads=1).serve()
    run_id = under_way(service.client)
    for process in [service.api] if victims == "serve alone" else service.processes():
        process.kill()
    eventually(lambda: not service.processes())
    assert units(service)
    ends_undisturbed(service.serve().client, run_id)


def test_a_frozen_worker_resumes_after_its_unit_went_to_another(cluster, ends_undisturbed):
    service = cluster(workers=2)
    frozen = tuner(service)
    run_id = submit(service.client)
    eventually(lambda: [unit.state for unit in units(service)].count("leased") == 2)
    frozen.suspend()
    eventually(lambda: any(unit.token > 1 for unit in units(service)) or not units(service))
    frozen.resume()
    ends_undisturbed(service.client, run_id)
    assert sorted(number for _, number in searches(service)) == list(range(6))


def test_redis_is_down_at_submit_and_comes_back_empty(cluster, redis, ends_undisturbed):
    service = cluster()
    redis.stop()
    run_id = submit(service.client)
    assert status(service.client, run_id, wait=1)["status"] == "queued"
    redis.start()
    eventually(lambda: searches(service))
    redis.stop()
    redis.start()
    ends_undisturbed(service.client, run_id)
    tune(service.client, upload(service.client, churn(601)), "churn")


def test_postgres_is_restarted(cluster, ends_undisturbed):
    with Postgres() as postgres:
        service = cluster(database_url=postgres.new_database())
        run_id = under_way(service.client)
        postgres.stop()
        reply = service.client.get(f"/v1/runs/{run_id}")
        assert "database" in refused(reply, 503)
        assert reply.headers["Retry-After"]
        time.sleep(LEASE_SECONDS)
        postgres.start()
        ends_undisturbed(service.client, run_id)
        assert "fell silent" not in service.log


def test_loaded_models_predict_through_a_database_outage(deploy):
    with Postgres() as postgres:
        client = deploy(database_url=postgres.new_database()).serve().client
        model_id = tune(client, upload(client, churn(602)), "churn")["model_id"]
        ok(client.put("/v1/aliases/live", json={"model_id": model_id}))
        rows = {"rows": churn(603, 5).to_dicts()}

        def predictions():
            return [
                ok(client.post(f"/v1/models/{r}/predict", json=rows)) for r in (model_id, "live")
            ]

        before = predictions()
        postgres.stop()
        time.sleep(1.5)
        refused(client.get("/readyz"), 503)
        assert predictions() == before
        assert client.get("/healthz").is_success
        assert "prunery_database_up 0.0" in client.get("/metrics").text
        postgres.start()
        assert client.get("/readyz").is_success


def test_duplicate_messages_and_units_spread_over_workers(cluster, redis, ends_undisturbed):
    service = cluster(workers=2)
    run_id = submit(service.client)
    with queue.connect(redis.url) as celery:
        queue.send(celery, 20)
    ends_undisturbed(service.client, run_id)
    pids, numbers = zip(*searches(service), strict=True)
    assert sorted(numbers) == list(range(6))
    assert len(set(pids)) == 2


def test_a_crash_between_freezing_and_testing(cluster, ends_undisturbed):
    service = cluster()
    with psycopg.connect(service.env["PRUNERY_DATABASE_URL"]) as ledger_blocker:
        ledger_blocker.execute("LOCK TABLE looks IN SHARE MODE")
        run_id = submit(service.client)
        model_id = eventually(lambda: status(service.client, run_id)["model_id"])
        assert status(service.client, run_id)["progress"]["stage"] == "testing"
        assert ok(service.client.get("/v1/ledger"))["total"] == 0
        tuner(service).kill()
    ends_undisturbed(service.client, run_id)
    assert status(service.client, run_id)["model_id"] == model_id


def test_twenty_runs_race_for_one_test_set(cluster):
    client = cluster(workers=3, lease_seconds=15).client
    dataset_id = upload(client, churn(604))

    def race(shrinkage):
        return tune(client, dataset_id, "churn", grid={}, shrinkage=shrinkage)["result"]["test"]

    with ThreadPoolExecutor(20) as pool:
        tests = list(pool.map(race, range(1, 21)))
    assert sorted(test["status"] for test in tests) == ["evaluated"] + ["spent"] * 19
    assert [entry["look"] for entry in ok(client.get("/v1/ledger"))["items"]] == [1]


def test_a_small_run_overtakes_a_large_one_and_cancel_frees_the_cores(deploy):
    service = deploy().serve()
    client = service.client
    large = submit(client, grid={"min_samples_leaf": list(range(1, 400))})
    eventually(lambda: status(client, large)["status"] == "running")
    tune(client, upload(client, churn(605)), "churn")
    assert ok(client.post(f"/v1/runs/{large}/cancel"))["status"] == "cancelled"

    endless = submit(client, **ENDLESS)
    worker = tuner(service)
    eventually(lambda: status(client, endless)["progress"]["fraction"] > 0)
    ok(client.post(f"/v1/runs/{endless}/cancel"))
    eventually(lambda: worker.cpu_percent(0.3) < 15, seconds=8)
    assert tuner(service) == worker


def test_a_unit_that_keeps_crashing_fails_its_run(deploy):
    service = deploy(lease_seconds=1).serve()
    run_id = submit(service.client, **ENDLESS)
    for claim in (1, 2, 3):
        eventually(lambda claim=claim: any(unit.token == claim for unit in units(service)))
        tuner(service).kill()
    run = status(service.client, run_id, wait=60)
    assert run["status"] == "failed"
    assert "died 3 times" in run["error"]
    tune(service.client, upload(service.client, churn(606)), "churn")


def test_a_unit_that_never_ends_fails_its_run(deploy):
    client = deploy(unit_timeout_seconds=2).serve().client
    run = status(client, submit(client, **ENDLESS), wait=60)
    assert run["status"] == "failed"
    assert "PRUNERY_UNIT_TIMEOUT_SECONDS" in run["error"]
    assert submit(client, **ENDLESS) != run["id"]


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="needs Linux")
def test_a_unit_that_runs_out_of_memory_fails_its_run(deploy):
    service = deploy(lease_seconds=1).serve()
    tune(service.client, upload(service.client, churn(607)), "churn")
    rng = np.random.default_rng(1)
    many_classes = pl.DataFrame({"x": rng.random(200_000), "y": rng.integers(0, 900, 200_000)})
    dataset_id = upload(service.client, many_classes)
    worker = tuner(service)
    resource.prlimit(worker.pid, resource.RLIMIT_AS, (worker.memory_info().vms + 2**28,) * 2)
    run_id = submit(service.client, dataset_id=dataset_id, task="classification", grid={})
    run = status(service.client, run_id, wait=60)
    assert run["status"] == "failed"
    assert "ran out of memory" in run["error"]
    tune(service.client, upload(service.client, churn(608)), "churn")
