"""Postgres as it is really deployed, and as it really fails."""

import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest
from sqlalchemy import text

from benchmarks.service import free_port
from prunery.errors import InvalidInput
from prunery.storage.database import Outage, Unavailable
from prunery.storage.database import postgres as driver
from prunery.storage.migrate import migrate
from tests.support.calls import churn, ok, tune, upload
from tests.support.servers import PgBouncer, eventually
from tests.support.working import opened, queued, worked


@pytest.fixture
def url(postgres):
    with opened(url := postgres.new_database()) as database:
        migrate(database)
    return url


def ask(database, statement, transaction="reading"):
    with getattr(database, transaction)() as session:
        return session.scalar(text(statement))


def lasting_failure(url):
    with opened(url) as database, pytest.raises(Unavailable) as caught:
        database.check()
    assert not isinstance(caught.value, Outage)
    return str(caught.value)


def test_each_lasting_failure_is_named(postgres, url):
    rules = Path(postgres.folder) / "pg_hba.conf"
    rules.write_text(f"host all guarded 127.0.0.1/32 scram-sha-256\n{rules.read_text()}")
    postgres.run("CREATE ROLE guarded LOGIN PASSWORD 'p/a%ss'; SELECT pg_reload_conf()")
    wrong, right = (url.replace("prunery@", f"guarded:{word}@") for word in ("wrong", "p/a%ss"))
    eventually(lambda: "user or password" in lasting_failure(wrong), seconds=5)
    assert "privilege" in lasting_failure(right)
    assert "does not exist" in lasting_failure(f"{url}_absent")
    assert "lost its tables" in lasting_failure(postgres.new_database())
    assert "sslmode" in lasting_failure(f"{url}?sslmode=require")
    with pytest.raises(InvalidInput, match="libpq"):
        opened(f"{url}?nonsense=1")


def test_a_read_only_database_is_unready_until_it_is_mended(postgres, url):
    alter = f"ALTER DATABASE {url.rpartition('/')[2]} SET default_transaction_read_only ="
    postgres.run(f"{alter} on")
    with opened(url) as database:
        assert ask(database, "SELECT count(*) FROM runs") == 0
        with pytest.raises(Unavailable, match="read-only"):
            database.check()
        postgres.run(f"{alter} off")
        database.check()


def test_the_servers_isolation_level_does_not_matter(postgres, url):
    name = url.rpartition("/")[2]
    postgres.run(f"ALTER DATABASE {name} SET default_transaction_isolation = serializable")
    with opened(url) as database:
        for _ in range(2):
            assert ask(database, "SHOW transaction_isolation", "writing") == "read committed"
            assert ask(database, "SHOW transaction_isolation") == "repeatable read"


def test_a_url_may_name_several_hosts(url):
    with opened(url.replace("@", f"@127.0.0.1:{free_port()},")) as database:
        database.check()


def test_a_run_succeeds_through_pgbouncer(postgres, url, tmp_path):
    with PgBouncer(postgres, tmp_path) as pooler:
        pooled = url.replace(str(postgres.port), str(pooler.port), 1)
        with opened(pooled) as database:
            with ThreadPoolExecutor(3) as pool:
                list(pool.map(ask, [database] * 3, ["SELECT pg_sleep(0.1)"] * 3))
            run_id = queued(database, churn(690), grid={"min_samples_leaf": list(range(1, 20))})
        assert worked(pooled, run_id).status == "succeeded"


def test_a_frozen_server_is_given_up_but_a_slow_one_is_not(postgres, url, monkeypatch):
    monkeypatch.setattr(driver, "_SILENCE_SECONDS", 0.1)
    with opened(url) as database:
        assert ask(database, "SELECT 1 FROM pg_sleep(0.5)") == 1

        backend = psutil.Process(ask(database, "SELECT pg_backend_pid()"))
        server = psutil.Process(postgres.process.pid)
        backend.suspend()
        try:
            assert ask(database, "SELECT pg_backend_pid()") != backend.pid
            with database.reading() as session:
                session.execute(text("SELECT 1"))
                for process in (server, *server.children()):
                    process.suspend()
                with pytest.raises(Exception, match="stopped answering"):
                    session.execute(text("SELECT 2"))
        finally:
            for process in (*server.children(), server):
                process.resume()
        database.check()


def test_more_callers_than_connections_wait_their_turn(url):
    def hold(_):
        with database.reading() as session:
            session.execute(text("SELECT 1"))
            time.sleep(0.05)
            return session.scalar(text("SELECT pg_backend_pid()"))

    with opened(url) as database, ThreadPoolExecutor(64) as pool:
        assert len(set(pool.map(hold, range(128)))) <= 15


@pytest.mark.parametrize("seed", [691, 692, 693])
def test_reads_that_race_a_delete_never_fail(postgres_service, seed):
    client = postgres_service.client
    dataset_id = upload(client, churn(seed, 100))
    run = tune(client, dataset_id, "churn", grid={}, test={"evaluate": False})
    owners = f"/v1/runs/{run['id']}", f"/v1/models/{run['model_id']}", f"/v1/datasets/{dataset_id}"
    calls = [("GET", f"{owners[0]}/{part}") for part in ("splits", "path", "candidates")]
    calls += [("GET", owners[1]), ("POST", f"{owners[1]}/test"), ("POST", f"{owners[1]}/refit")]

    def until_gone(call):
        while (status := client.request(*call).status_code) < 300:
            pass
        return status

    with ThreadPoolExecutor(2 * len(calls)) as pool:
        statuses = pool.map(until_gone, 2 * calls)
        assert [client.delete(owner).status_code for owner in owners] == [204] * 3
        assert set(statuses) <= {404, 409}
    ok(client.get("/v1/runs"))
