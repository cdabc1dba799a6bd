"""Monitoring spends no later test, and is no way to peek at one."""

import json
import re
import subprocess
from itertools import count
from pathlib import Path

import polars as pl
import pytest

from tests.support.calls import churn, ok, refused, tune, upload
from tests.support.looks import QUICK, entries, held_out, look
from tests.support.servers import program
from tests.support.serving import predict

SEEDS, SEALED = count(71_700), {"evaluate": False}


@pytest.fixture
def service(sqlite_service):
    return sqlite_service


@pytest.fixture(scope="module")
def champion(sqlite_service):
    client = sqlite_service.client
    return tune(client, upload(client, churn(next(SEEDS))), "churn", **QUICK)


def monitor(client, run, table, **body):
    body["dataset_id"] = upload(client, table)
    return client.post(f"/v1/models/{run['model_id']}/monitor", json=body)


def retrain(client, run, table, **spec):
    return tune(client, upload(client, table), "churn", from_run=run["id"], **spec)


def test_labels_give_scores_slices_leaves_and_a_history(client, champion):
    may, june = churn(next(SEEDS)), churn(next(SEEDS)).drop("churn")
    found = ok(monitor(client, champion, may, slices=["Contract"]))
    said = predict(client, champion["model_id"], may.to_dicts(), explain=True)
    leaves = [each["leaf"] for each in said["explanations"]]
    assert found["score"] == pytest.approx((may["churn"] == pl.Series(said["predictions"])).mean())
    assert (found["verdict"], len(found["slices"][0]["groups"])) == ("stable", 3)
    assert sum(leaf["rows"] for leaf in found["leaves"]) == found["rows_scored"] == 400
    for leaf in found["leaves"]:
        outcomes = may["churn"].filter(pl.Series(leaves) == leaf["leaf"])
        assert leaf["observed"] == pytest.approx((outcomes == "Yes").mean())

    older = ok(monitor(client, champion, june.filter(pl.col("tenure") > 28)))
    assert (older["score"], older["split"]["column"]) == (None, "tenure")
    assert ok(monitor(client, champion, may, slices=["Contract"])) == found
    history = ok(client.get(f"/v1/models/{champion['model_id']}/monitor"))
    assert history["items"][:2] == [older, found]
    assert "nowhere" in refused(monitor(client, champion, may, slices=["nowhere"]), 422)


def test_it_spends_no_later_test_and_a_retrain_can_always_be_compared(client, champion):
    may = churn(next(SEEDS))
    ok(monitor(client, champion, may))
    assert entries(client, upload(client, may)) == []
    challenger = retrain(client, champion, may)
    assert challenger["result"]["test"]["pristine"]
    first = ok(look(client, challenger, compare_to=champion["model_id"]))
    assert (first["look"], first["pristine"]) == (2, True)
    assert first["comparison"]["model_id"] == champion["model_id"]
    assert ok(look(client, challenger, compare_to=champion["model_id"])) == first
    refit = ok(client.post(f"/v1/models/{champion['model_id']}/refit"))
    assert not ok(look(client, challenger, compare_to=refit["id"]))["pristine"]
    ok(monitor(client, challenger, may))


@pytest.mark.parametrize("separate", [False, True])
def test_sealed_rows_are_refused_however_they_come(client, champion, separate):
    may, apart = churn(next(SEEDS)), churn(next(SEEDS), 80)
    test = SEALED | ({"dataset_id": upload(client, apart)} if separate else {})
    challenger = tune(client, upload(client, may), "churn", test=test, **QUICK)
    sealed = apart if separate else may[held_out(client, challenger)]
    mixed = pl.concat([churn(next(SEEDS), 100), sealed.reverse()])
    for run in (champion, challenger):
        for table in (sealed, mixed, sealed.drop("contract").with_row_index()):
            assert "80 rows" in refused(monitor(client, run, table), 409)
    found = ok(monitor(client, challenger, mixed, skip_sealed=True))
    assert (found["rows_scored"], found["rows_sealed"]) == (100, 80)
    ok(monitor(client, challenger, sealed.drop("churn")))
    assert ok(look(client, challenger))["pristine"]
    assert ok(monitor(client, champion, mixed))["rows_scored"] == 180


def test_a_spent_test_is_not_scored_by_the_back_door(client):
    table = churn(next(SEEDS))
    tune(client, upload(client, table), "churn", **QUICK)
    second = tune(client, upload(client, table), "churn", grid={"max_depth": [1]})
    assert second["result"]["test"]["status"] == "spent"
    refused(monitor(client, second, table), 409)


def test_a_tree_that_was_monitored_has_no_pristine_test_on_those_rows(client, champion):
    may = churn(next(SEEDS))
    ok(monitor(client, champion, may))
    test = ok(look(client, champion, dataset_id=upload(client, may.reverse())))
    assert (test["look"], test["pristine"]) == (1, False)
    assert "monitored on 400" in test["message"]


def test_nor_has_a_tree_that_was_edited_from_it(client, champion):
    may = churn(next(SEEDS))
    ok(monitor(client, champion, may))
    edits = {"edits": [{"node": 0, "split": {"column": "tenure", "threshold": 20}}]}
    edited = ok(client.post(f"/v1/models/{champion['model_id']}/edit", json=edits))
    test = ok(look(client, {"model_id": edited["id"]}, dataset_id=upload(client, may)))
    assert not test["pristine"]


def test_a_run_that_stands_is_a_retrain_once_it_is_asked_for_as_one(client):
    first, may = (tune(client, upload(client, churn(next(SEEDS))), "churn", **QUICK) for _ in "ab")
    again = tune(client, may["spec"]["dataset_id"], "churn", from_run=first["id"])
    assert (again["id"], again["spec"]["from_run"]) == (may["id"], first["id"])
    assert ok(look(client, again, compare_to=first["model_id"]))["comparison"]


def test_the_documented_workflow_runs_as_written(service, tmp_path):
    page = (Path(__file__).parents[2] / "docs/honest-workflow.md").read_text("utf-8")
    script = "".join(re.findall(r"```sh\n(.*?)```", page, re.DOTALL))
    table = churn(next(SEEDS), 500).rename({"churn": "Churn"})
    table[:250].write_csv(tmp_path / "january.csv")
    table.write_csv(tmp_path / "february.csv")
    program("curl")
    script = f'jq() {{ {program("jq")} -c "$@"; }}\n{script}'
    script = script.replace("http://127.0.0.1:8000", service.url)
    output = subprocess.check_output(["sh", "-ec", script], cwd=tmp_path, text=True)
    opened, _, drift, monitored, compared, *_ = map(
        json.loads, output.replace("}{", "}\n{").splitlines()
    )
    assert opened["pristine"]
    assert (drift["rows"], drift["verdict"], monitored["rows_scored"]) == (500, "stable", 250)
    assert compared["pristine"]
    assert compared["comparison"]["interval"]
