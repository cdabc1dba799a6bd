import time
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import httpx
import pytest

from prunery.errors import NotFound
from prunery.serving.model_cache import ModelCache
from prunery.storage import aliases
from tests.support import trees
from tests.support.calls import ok, refused
from tests.support.servers import Postgres, eventually
from tests.support.serving import add, predict, send, store

ROWS = [{"amount": 1}]


def test_the_model_unused_for_longest_goes_first(database):
    a, b, c = (add(database, trees.chain(5)) for _ in range(3))
    size = ModelCache(database, 1).get(a).size
    cache = ModelCache(database, 2 * size)
    for model_id in (a, b, a, c):
        assert cache.get(model_id).id == model_id
    assert [cache.loaded(model_id) is not None for model_id in (a, b, c)] == [True, False, True]


def test_one_refresh_follows_what_other_processes_did(database):
    old, new = add(database, trees.chain(1)), add(database, trees.chain(2))
    with database.writing() as session:
        aliases.point(session, "live", old, force=False)
    cache = ModelCache(database, 2**30)
    assert cache.get("live") is cache.get(old)
    with database.writing() as session:
        aliases.point(session, "live", new, force=False)
        aliases.delete_model(session, old)
    cache.refresh()
    assert cache.loaded("live").id == new
    with pytest.raises(NotFound):
        cache.get(old)


def test_no_request_fails_while_an_alias_moves_under_two_processes(deploy):
    service = deploy().serve("--workers", "2")
    client, stop, answers = service.client, Event(), []
    current = store(service, trees.chain(1))
    ok(client.put("/v1/aliases/live", json={"model_id": current}))

    def call():
        headers = {"Connection": "close"}
        with httpx.Client(
            base_url=service.url, headers=headers, trust_env=False, timeout=60
        ) as own:
            while not stop.wait(0.005):
                answers.append(predict(own, "live", ROWS)["model_id"])

    with ThreadPoolExecutor() as pool:
        callers = [pool.submit(call) for _ in range(4)]
        try:
            for depth in (2, 3, 4):
                old, current = current, store(service, trees.chain(depth))
                ok(client.put("/v1/aliases/live", json={"model_id": current}))
                assert client.delete(f"/v1/models/{old}").status_code == 204
                eventually(lambda current=current: answers[-100:] == [current] * 100)
        finally:
            stop.set()
    for caller in callers:
        caller.result()


def test_loaded_models_predict_through_an_outage(deploy):
    with Postgres() as postgres:
        service = deploy(database_url=postgres.new_database()).serve()
        client = service.client
        loaded, unloaded = store(service, trees.chain(1)), store(service, trees.chain(2))
        ok(client.put("/v1/aliases/live", json={"model_id": loaded}))
        before = predict(client, "live", ROWS)
        postgres.stop()
        time.sleep(1)
        assert predict(client, "live", ROWS) == predict(client, loaded, [{"amount": "1"}]) == before
        assert "database" in refused(send(client, unloaded, ROWS), 503)
        postgres.start()
        assert predict(client, unloaded, ROWS)["model_id"] == unloaded
        assert ok(client.get("/v1/models/live/drift"))["rows"] == 3 * len(ROWS)
