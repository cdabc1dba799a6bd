"""Model metadata, deletion and aliases, on both databases."""

import secrets
from contextlib import closing

import pytest
from sqlalchemy import text

from prunery.exports.formats import FORMATS, export
from prunery.settings import Settings
from prunery.storage.database import Database
from tests.support import trees
from tests.support.calls import churn, ok, refused, tune, upload
from tests.support.serving import predict, send, store

ROW = {"amount": 1}


@pytest.fixture
def name():
    return f"alias-{secrets.token_hex(4)}"


def point(client, name, model_id, **more):
    return client.put(f"/v1/aliases/{name}", json={"model_id": model_id, **more})


def test_a_tuned_model_describes_itself(client):
    dataset_id = upload(client, churn(7001))
    run = tune(client, dataset_id, "churn", costs={"Yes": {"No": 3}, "No": {"Yes": 1}})
    model = ok(client.get(f"/v1/models/{run['model_id']}"))
    assert [feature["name"] for feature in model["features"]] == ["tenure", "contract", "charges"]
    assert model["required"] == [f["name"] for f in model["features"] if f["required"]]
    assert set(model["feature_importances"]) == set(model["required"]) >= {"tenure", "contract"}
    assert (model["run_id"], model["dataset_id"]) == (run["id"], dataset_id)
    assert model["classes"] == ["No", "Yes"]
    assert model["decision"]["rule"] == "least_expected_cost"
    assert model["depth"] == run["result"]["selected"]["depth"]
    assert model["test"]["score"] == run["result"]["test"]["score"]
    assert ok(client.get("/v1/models?limit=1"))["items"][0].items() <= model.items()


def test_a_deleted_model_is_gone_at_once(service, client, name):
    model_id = store(service, trees.chain(1))
    ok(point(client, name, model_id))
    assert ok(client.get(f"/v1/models/{name}"))["aliases"] == [name]
    for ref in (model_id, name):
        assert predict(client, ref, [ROW])["model_id"] == model_id
        assert name in refused(client.delete(f"/v1/models/{ref}"), 409)
    for path, ref in (("aliases", name), ("models", model_id)):
        assert client.delete(f"/v1/{path}/{ref}").status_code == 204
        assert ref in refused(send(client, ref, [ROW]), 404)
        assert ref in refused(client.get(f"/v1/{path}/{ref}"), 404)


def test_promotion_and_rollback_are_recorded(service, client, name):
    old, new = store(service, trees.chain(1)), store(service, trees.chain(2))
    for model_id in (old, new, new, old):
        ok(point(client, name, model_id))
        assert predict(client, name, [ROW])["model_id"] == model_id
    alias = ok(client.get(f"/v1/aliases/{name}"))
    assert [move["model_id"] for move in alias["history"]] == [old, new, old]
    assert alias in ok(client.get("/v1/aliases"))["items"]


def test_a_breaking_move_must_be_forced(service, client, name):
    old, new = store(service, trees.chain(1)), store(service, trees.random_model(0))
    ok(point(client, name, old))
    assert '"colour"' in refused(point(client, name, new), 409)
    assert predict(client, name, [ROW])["model_id"] == old
    history = ok(point(client, name, new, force=True))["history"]
    assert [move["forced"] for move in history] == [True, False]


def test_an_alias_needs_a_plain_name_and_a_model(service, client, name):
    model_id = store(service, trees.chain(1))
    for bad in ("mdl_1", "a b", "x" * 65):
        assert "cannot be an alias" in refused(point(client, bad, model_id), 422)
    assert "mdl_none" in refused(point(client, name, "mdl_none"), 404)


def test_a_large_tree_is_exported_in_every_format(sqlite_service):
    model = trees.random_model(0, 1100)
    url = f"/v1/models/{store(sqlite_service, model)}/export"
    for name, kind in FORMATS.items():
        response = sqlite_service.client.get(url, params={"format": name})
        assert response.headers["content-type"].startswith(kind.media_type)
        assert response.content == export(model, name)
    assert "onnx" in refused(sqlite_service.client.get(url, params={"format": "pickle"}), 422)


def test_describing_a_model_again_does_not_read_it_again(sqlite_service):
    client = sqlite_service.client
    model_id = store(sqlite_service, trees.random_model(0, classes=list(range(1000))))
    described = ok(client.get(f"/v1/models/{model_id}"))
    settings = Settings(data_dir=sqlite_service.env["PRUNERY_DATA_DIR"])
    with closing(Database(settings)) as database, database.writing() as session:
        session.execute(text(f"UPDATE models SET frozen = '' WHERE id = '{model_id}'"))
    assert ok(client.get(f"/v1/models/{model_id}")) == described
    assert client.delete(f"/v1/models/{model_id}").is_success
