"""Faults on real processes, in mid-run. Each run must end as it does when left alone."""

import resource
import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress

import numpy as np
import polars as pl
import psutil
import pytest
from filelock import FileLock, Timeout
from sqlalchemy import select, text

from prunery import queue
from prunery.settings import Settings
from prunery.storage import aliases, ledger  # noqa: F401  Each adds its tables to Base.
from prunery.storage.database import Database
from prunery.storage.schema import Base, Unit
from tests.support.calls import churn, ok, refused, tune, upload
from tests.support.deployment import Deployment
from tests.support.servers import Postgres, Redis, eventually

LEASE_SECONDS = 3
SETTINGS = {"lease_seconds": LEASE_SECONDS, "threads": 1, "log_level": "debug"}
SETTINGS["max_run_memory_bytes"] = 2**40  # So that a run can be accepted and then run out.
ALL_UNITS = list(range(6))
SPEC = {"target": "y", "grid": {"min_samples_leaf": [1, 2, 3, 4, 5, 6]}}
ENDLESS = {"cv": {"folds": 30, "repeats": 10}, "grid": {}}
"""One unit that takes minutes."""


def noisy_table():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(20_000, 8)).round(4)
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


@contextmanager
def session_of(service):
    url = service.env.get("PRUNERY_DATABASE_URL")
    settings = Settings(database_url=url, data_dir=service.env["PRUNERY_DATA_DIR"])
    with closing(Database(settings)) as database, database.writing(apart="test") as session:
        yield session


def units(service):
    with session_of(service) as session:
        return session.scalars(select(Unit)).all()


def leased(service):
    return [unit for unit in units(service) if unit.state == "leased"]


def reset(service, tuners):
    """Make a shared deployment whole and empty again, since starting one takes seconds."""
    if service.api.poll() is not None:
        service.serve()
    eventually(lambda: len(service.tuners()) == tuners, seconds=300)
    with session_of(service) as session:
        for table in reversed(Base.metadata.sorted_tables):
            session.execute(table.delete())
    service.earlier = len(service.records())
    return service


def logged(service, message):
    return [r for r in service.records()[service.earlier :] if message in r["message"]]


def searched(service):
    return sorted(record["unit"] for record in logged(service, "Finished a search"))


@pytest.fixture(scope="module")
def shared_cluster(tmp_path_factory):
    with Postgres() as postgres, Redis() as redis:
        urls = {"database_url": postgres.new_database(), "broker_url": redis.url}
        with Deployment(tmp_path_factory.mktemp("cluster"), **urls, **SETTINGS) as service:
            service.postgres, service.redis = postgres, redis
            yield service.serve(workers=2)


@pytest.fixture
def cluster(shared_cluster):
    """An API and two workers, on Postgres and Redis."""
    shared_cluster.add_workers(2 - len(shared_cluster.living_workers()))
    return reset(shared_cluster, tuners=2)


@pytest.fixture(scope="module")
def shared_embedded(tmp_path_factory):
    with Deployment(tmp_path_factory.mktemp("embedded"), **SETTINGS) as service:
        yield service.serve()


@pytest.fixture
def embedded(shared_embedded):
    """`prunery serve` on its own."""
    return reset(shared_embedded, tuners=1)


def both_at_work(cluster):
    """The id of a new run of which a unit is finished, and of which each worker holds one."""
    run_id = submit(cluster.client)
    eventually(lambda: searched(cluster) and len(leased(cluster)) == 2)
    return run_id


def test_duplicate_messages_are_harmless_and_units_spread_over_workers(cluster, ends_undisturbed):
    run_id = submit(cluster.client)
    with queue.connect(cluster.redis.url) as celery:
        queue.send(celery, 20)
    ends_undisturbed(cluster.client, run_id)
    assert searched(cluster) == ALL_UNITS
    assert len({record["pid"] for record in logged(cluster, "Finished a search")}) == 2


def test_twenty_runs_race_for_one_test_set(cluster):
    client = cluster.client
    dataset_id = upload(client, churn(604))

    def race(shrinkage):
        return tune(client, dataset_id, "churn", grid={}, shrinkage=shrinkage)["result"]["test"]

    with ThreadPoolExecutor(20) as pool:
        tests = list(pool.map(race, range(1, 21)))
    assert sorted(test["status"] for test in tests) == ["evaluated"] + ["spent"] * 19
    assert [entry["look"] for entry in ok(client.get("/v1/ledger"))["items"]] == [1]


def test_the_api_is_killed(cluster, ends_undisturbed):
    run_id = both_at_work(cluster)
    cluster.api.kill()
    eventually(lambda: logged(cluster, "The run succeeded"))
    ends_undisturbed(cluster.serve().client, run_id)


def test_a_workers_child_is_killed_and_finished_units_survive(cluster, ends_undisturbed):
    victim = cluster.tuners()[0]
    run_id = both_at_work(cluster)
    victim.kill()
    ends_undisturbed(cluster.client, run_id)
    assert logged(cluster, "fell silent")
    assert len(set(searched(cluster))) == len(searched(cluster))


def test_a_whole_worker_is_killed(cluster, ends_undisturbed):
    victim = cluster.living_workers()[0]
    family = psutil.Process(victim.pid).children(recursive=True)
    run_id = both_at_work(cluster)
    victim.kill()
    ends_undisturbed(cluster.client, run_id)
    assert not set(family) & set(cluster.processes())


def test_a_worker_that_is_told_to_stop_hands_back_its_unit(cluster):
    submit(cluster.client, **ENDLESS | {"grid": {"min_samples_leaf": [1, 2]}})
    eventually(lambda: len(leased(cluster)) == 2)
    leaving = cluster.living_workers()[0]
    leaving.terminate()
    assert leaving.wait(30) == 0
    states = sorted((unit.state, unit.crashes) for unit in units(cluster))
    assert states == [("blocked", 0), ("leased", 0), ("ready", 0)]


def test_a_frozen_worker_is_replaced_and_its_unit_goes_to_another(cluster, ends_undisturbed):
    frozen = cluster.tuners()[0]
    run_id = both_at_work(cluster)
    frozen.suspend()
    ends_undisturbed(cluster.client, run_id)
    eventually(lambda: frozen not in cluster.processes())
    assert logged(cluster, "fell silent")
    assert logged(cluster, "has been frozen")


def test_redis_is_down_at_submit_and_comes_back_empty(cluster, ends_undisturbed):
    cluster.redis.stop()
    run_id = submit(cluster.client)
    assert status(cluster.client, run_id, wait=1)["status"] == "queued"
    cluster.redis.start()
    eventually(lambda: searched(cluster))
    cluster.redis.stop()
    cluster.redis.start()
    ends_undisturbed(cluster.client, run_id)
    tune(cluster.client, upload(cluster.client, churn(601)), "churn")


def test_postgres_is_restarted(cluster, ends_undisturbed):
    run_id = under_way(cluster.client)
    cluster.postgres.stop()
    reply = cluster.client.get(f"/v1/runs/{run_id}")
    time.sleep(LEASE_SECONDS)
    cluster.postgres.start()
    assert "database" in refused(reply, 503)
    assert reply.headers["Retry-After"]
    ends_undisturbed(cluster.client, run_id)
    assert searched(cluster) == ALL_UNITS


def test_loaded_models_predict_through_a_database_outage(cluster):
    client = cluster.client
    model_id = tune(client, upload(client, churn(602)), "churn")["model_id"]
    ok(client.put("/v1/aliases/live", json={"model_id": model_id}))
    rows = {"rows": churn(603, 5).to_dicts()}

    def predictions():
        return [ok(client.post(f"/v1/models/{r}/predict", json=rows)) for r in (model_id, "live")]

    before = predictions()
    cluster.postgres.stop()
    try:
        time.sleep(1.5)
        refused(client.get("/readyz"), 503)
        assert predictions() == before
        assert client.get("/healthz").is_success
        assert "prunery_database_up 0.0" in client.get("/metrics").text
    finally:
        cluster.postgres.start()
    assert client.get("/readyz").is_success


def test_a_crash_between_freezing_and_testing(cluster, ends_undisturbed):
    with session_of(cluster) as blocker:
        blocker.execute(text("LOCK TABLE looks IN SHARE MODE"))
        run_id = submit(cluster.client)
        (froze,) = eventually(lambda: logged(cluster, "Froze the model"))
        run = status(cluster.client, run_id)
        assert run["progress"]["stage"] == "testing"
        assert ok(cluster.client.get("/v1/ledger"))["total"] == 0
        psutil.Process(froze["pid"]).kill()
    ends_undisturbed(cluster.client, run_id)
    assert status(cluster.client, run_id)["model_id"] == run["model_id"]


@pytest.mark.parametrize("victims", ["serve alone", "every process"])
def test_the_embedded_service_is_killed(embedded, ends_undisturbed, victims):
    doomed = [embedded.api] if victims == "serve alone" else embedded.processes()
    run_id = under_way(embedded.client)
    for process in doomed:
        process.kill()
    eventually(lambda: not embedded.processes())
    assert units(embedded)
    ends_undisturbed(embedded.serve().client, run_id)


def test_a_worker_that_freezes_with_the_write_lock_is_replaced(embedded):
    client, (worker,) = embedded.client, embedded.tuners()
    run_id = submit(client, **ENDLESS)
    lock = FileLock(embedded.folder / "data" / "prunery.db.lock")
    with closing(sqlite3.connect(embedded.folder / "data" / "prunery.db")) as other:
        other.execute("BEGIN IMMEDIATE")  # The worker now takes the lock, and waits within it.
        eventually(lambda: is_held(lock))
        worker.suspend()
    assert is_held(lock)
    assert ok(client.post(f"/v1/runs/{run_id}/cancel"))["status"] == "cancelled"
    assert logged(embedded, "has been frozen")
    tune(client, upload(client, churn(609)), "churn")


def is_held(lock):
    with suppress(Timeout), lock.acquire(timeout=0.1):
        return False
    return True


def test_a_small_run_overtakes_a_large_one(embedded):
    client = embedded.client
    large = submit(client, grid={"min_samples_leaf": list(range(1, 400))})
    eventually(lambda: searched(embedded))
    tune(client, upload(client, churn(605)), "churn")
    assert ok(client.post(f"/v1/runs/{large}/cancel"))["status"] == "cancelled"


def test_cancelling_stops_the_work_in_mid_unit(embedded):
    (worker,) = embedded.tuners()
    run_id = submit(embedded.client, **ENDLESS)
    eventually(lambda: status(embedded.client, run_id)["progress"]["fraction"] > 0)
    busy = worker.cpu_percent(0.5)
    ok(embedded.client.post(f"/v1/runs/{run_id}/cancel"))
    eventually(lambda: worker.cpu_percent(0.5) < busy / 3, seconds=8)
    assert embedded.tuners() == [worker]


def test_a_unit_that_keeps_crashing_fails_its_run(embedded):
    run_id = submit(embedded.client, **ENDLESS)
    for claim in (1, 2, 3):
        eventually(lambda claim=claim: [unit.token for unit in leased(embedded)] == [claim], 300)
        embedded.tuners()[0].kill()
    run = status(embedded.client, run_id, wait=170)
    assert run["status"] == "failed"
    assert "died 3 times" in run["error"]
    tune(embedded.client, upload(embedded.client, churn(606)), "churn")


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="needs Linux")
def test_a_unit_that_runs_out_of_memory_fails_its_run(embedded):
    client, (worker,) = embedded.client, embedded.tuners()
    rng = np.random.default_rng(1)
    many_classes = pl.DataFrame({"x": rng.random(200_000), "y": rng.integers(0, 900, 200_000)})
    dataset_id = upload(client, many_classes)
    tune(client, upload(client, churn(607)), "churn")
    usual = worker.rlimit(resource.RLIMIT_AS)
    worker.rlimit(resource.RLIMIT_AS, (worker.memory_info().vms + 2**28, usual[1]))
    run_id = submit(client, dataset_id=dataset_id, task="classification", grid={})
    run = status(client, run_id, wait=170)
    worker.rlimit(resource.RLIMIT_AS, usual)
    assert run["status"] == "failed"
    assert "ran out of memory" in run["error"]
    tune(client, upload(client, churn(608)), "churn")


def test_a_unit_that_never_ends_fails_its_run(deploy):
    client = deploy(unit_timeout_seconds=1).serve().client
    run = status(client, submit(client, **ENDLESS), wait=60)
    assert run["status"] == "failed"
    assert "PRUNERY_UNIT_TIMEOUT_SECONDS" in run["error"]
    assert submit(client, **ENDLESS) != run["id"]
