"""Picking and editing through the API: lineage, the test and refits."""

from click.testing import CliRunner

from prunery import Client
from prunery.cli.main import main
from tests.support.calls import churn, ok, refused, tune, upload

SEALED = {"test": {"evaluate": False}, "grid": {}}
POLICY = {"node": 0, "split": {"column": "tenure", "threshold": 12}}


def nodes(client, model):
    return ok(client.get(f"/v1/models/{model['id']}/export"))["nodes"]


def test_a_picked_and_edited_tree_is_judged_once_and_refitted_as_it_is(client):
    run = tune(client, upload(client, churn(1901)), "churn", **SEALED)
    pick = f"/v1/runs/{run['id']}/models"
    size = ok(client.get(f"/v1/runs/{run['id']}/path"))["items"][2]["leaves"]
    first, again = (client.post(pick, json={"leaves": size}) for _ in range(2))
    picked = ok(first)
    assert (first.status_code, again.status_code, again.json()) == (201, 200, picked)
    assert (picked["leaves"], picked["origin"]) == (size, "picked")
    assert picked["parent_id"] == run["model_id"]
    assert "Nested CV does not describe" in picked["caveat"]
    chosen = ok(client.post(pick, json={"leaves": run["result"]["selected"]["leaves"]}))
    assert (chosen["id"], chosen["origin"], chosen["caveat"]) == (run["model_id"], "tuned", None)
    assert "Nearest" in refused(client.post(pick, json={"leaves": 9999}), 422)

    edits = [POLICY, {"node": 2, "grow": True}]
    edited = ok(client.post(f"/v1/models/{picked['id']}/edit", json={"edits": edits}))
    assert (edited["parent_id"], edited["edits"]) == (picked["id"], edits)
    assert (edited["rows"], edited["test"]["status"]) == (run["result"]["rows"]["train"], "sealed")
    root = ok(client.get(f"/v1/models/{edited['id']}/nodes/0"))
    assert (root["split"]["condition"], root["rows"]) == ("tenure <= 12", edited["rows"])
    assert [each["column"] for each in root["runners_up"]] == ["contract", "charges"]
    refused(client.get(f"/v1/models/{edited['id']}/nodes/999"), 404)

    look = ok(client.post(f"/v1/models/{edited['id']}/test"))
    assert (look["look"], look["pristine"], look["rows"]) == (1, True, 80)
    later = ok(client.post(pick, json={"leaves": 1}))
    for model_id in (later["id"], picked["id"], run["model_id"]):
        assert ok(client.get(f"/v1/models/{model_id}"))["test"]["spent_by"] == edited["id"]
        refused(client.post(f"/v1/models/{model_id}/test"), 409)

    for model in (picked, edited):
        refit = ok(client.post(f"/v1/models/{model['id']}/refit"))
        assert (refit["origin"], refit["parent_id"], refit["rows"]) == ("refit", model["id"], 400)
        for field in ("feature", "left", "threshold", "levels", "missing_left"):
            assert nodes(client, refit)[field] == nodes(client, model)[field]
        assert refit["caveat"]
    assert ok(client.post(f"/v1/models/{run['model_id']}/refit"))["origin"] == "refit"
    of_refit = ok(client.post(f"/v1/models/{refit['id']}/edit", json={"edits": [POLICY]}))
    assert (of_refit["rows"], of_refit["test"]["status"]) == (400, "none")


def test_a_refused_edit_leaves_nothing_behind(sqlite_service):
    client = sqlite_service.client
    run = tune(client, upload(client, churn(1902)), "churn", selection={"max_leaves": 2}, **SEALED)
    edit, before = f"/v1/models/{run['model_id']}/edit", ok(client.get("/v1/models"))["total"]
    for edits, cause in (
        ([POLICY, {"node": 1, "grow": True}], "edits[1]: The run allows at most 2 leaves"),
        ([{"node": 0, "prune": True, "grow": True}], "exactly one"),
        ([{"node": 1, "prune": True}], "a leaf already"),
        ([], "at least 1"),
    ):
        assert cause in refused(client.post(edit, json={"edits": edits}), 422)
    assert ok(client.get("/v1/models"))["total"] == before
    client.delete(f"/v1/runs/{run['id']}")
    assert "has been deleted" in refused(client.post(edit, json={"edits": [POLICY]}), 409)


def test_the_command_line_and_the_client_shape_the_same_tree(sqlite_service):
    run = tune(sqlite_service.client, upload(sqlite_service.client, churn(1903)), "churn", **SEALED)

    def prunery(*arguments):
        result = CliRunner().invoke(main, [*arguments, "--url", sqlite_service.url])
        assert result.exit_code == 0, result.output
        return result.stdout.strip()

    picked = prunery("pick", run["id"], "--leaves", "1")
    assert "contract" in prunery("node", picked)
    edited = prunery("edit", picked, "0", "--split", "tenure", "--threshold", "12", "--grow")
    with Client(sqlite_service.url) as client:
        model = client.get_run(run["id"]).pick(1).edit(POLICY, {"node": 0, "grow": True})
        assert (model.parent_id, model.id) == (picked, edited)
        assert model.node(0).split.split.threshold == 12
