import io
from concurrent.futures import ThreadPoolExecutor

import polars as pl
import pytest

from tests.support.calls import churn, ok, refused, tune, upload

SLOW = {"cv": {"folds": 30, "repeats": 20}, "grid": {"min_samples_leaf": list(range(1, 50))}}


def test_a_run_from_submission_to_its_evidence(client):
    dataset_id = upload(client, churn(640))
    spec = {"dataset_id": dataset_id, "target": "churn", "grid": {"max_depth": [1, None]}}
    accepted = client.post("/v1/runs", json=spec)
    assert accepted.status_code == 202
    location = accepted.headers["Location"]
    run = ok(client.get(location, params={"wait": 60}))
    assert (run["status"], run["error"]) == ("succeeded", None)
    assert run["progress"] == {"stage": "done", "fraction": 1}
    assert run["spec"]["scoring"] == "accuracy"
    assert run["created_at"] <= run["started_at"] <= run["finished_at"]
    result = run["result"]
    assert result["rows"] == {"train": 320, "test": 80, "dropped": 0}
    assert result["nested_cv"]["score"] > result["baseline_score"]
    assert result["test"]["status"] == "evaluated"
    assert ok(client.get("/v1/runs", params={"dataset_id": dataset_id})) == {
        "items": [run],
        "total": 1,
    }

    path = ok(client.get(f"{location}/path"))
    leaves = [step["leaves"] for step in path["items"]]
    assert leaves == sorted(set(leaves), reverse=True)
    assert (leaves[-1], path["total"]) == (1, len(leaves))
    assert result["selected"]["leaves"] in leaves
    assert ok(client.get(f"{location}/path?offset=1&limit=2"))["items"] == path["items"][1:3]

    candidates = ok(client.get(f"{location}/candidates"))["items"]
    assert [candidate["params"]["max_depth"] for candidate in candidates] == [None, 1]
    curve = ok(client.get(f"{location}/depth-curve"))
    assert curve["one_se_depth"] <= curve["best_depth"] <= curve["items"][-1]["max_depth"]


def test_splits_give_every_row_its_place(client):
    table = churn(641, 103).with_columns(churn=pl.when(pl.int_range(103) >= 3).then("churn"))
    run = tune(client, upload(client, table), "churn", cv={"repeats": 2})
    reply = client.get(f"/v1/runs/{run['id']}/splits")
    assert reply.headers["Content-Type"].startswith("text/csv")
    splits = pl.read_csv(io.StringIO(reply.text))
    assert splits.columns == ["row", "fold", "fold_2"]
    assert splits["row"].to_list() == list(range(103))
    assert splits["fold"][:3].to_list() == ["dropped"] * 3
    counts = dict(splits["fold_2"].value_counts().rows())
    assert counts == {"dropped": 3, "test": 20} | dict.fromkeys("01234", 16)
    assert not splits["fold"].equals(splits["fold_2"])


def test_the_same_spec_is_one_run_even_when_sent_at_once(client):
    spec = {"dataset_id": upload(client, churn(642)), "target": "churn"}
    with ThreadPoolExecutor(8) as pool:
        replies = list(pool.map(lambda _: client.post("/v1/runs?wait=60", json=spec), range(8)))
    assert sorted(reply.status_code for reply in replies) == [200] * 7 + [202]
    (run_id,) = {reply.json()["id"] for reply in replies}
    for same in (replies[0].json()["spec"], spec | {"seed": 42}, {"from_run": run_id}):
        assert ok(client.post("/v1/runs", json=same))["id"] == run_id
    assert tune(client, **spec, seed=7)["id"] != run_id


def test_a_run_whose_model_was_deleted_keeps_its_result_and_can_be_tuned_again(client):
    dataset_id = upload(client, churn(643))
    run = tune(client, dataset_id, "churn")
    assert client.delete(f"/v1/models/{run['model_id']}").status_code == 204
    kept = ok(client.get(f"/v1/runs/{run['id']}"))
    assert (kept["model_id"], kept["result"]) == (None, run["result"])
    ok(client.get(f"/v1/models/{tune(client, dataset_id, 'churn')['model_id']}"))


def test_from_run_keeps_what_is_not_given(client):
    first = tune(client, upload(client, churn(644)), "churn", scoring="f1", exclude=["charges"])
    later = {"from_run": first["id"], "dataset_id": upload(client, churn(645))}
    spec = ok(client.post("/v1/runs?wait=60", json=later))["spec"]
    assert (spec["scoring"], spec["features"]) == ("f1", ["tenure", "contract"])
    assert spec["dataset_id"] == later["dataset_id"]


def test_an_unfinished_run_is_cancelled_before_it_is_deleted(client):
    spec = {"dataset_id": upload(client, churn(646)), "target": "churn"} | SLOW
    run = ok(client.post("/v1/runs?wait=0.05", json=spec))
    url = f"/v1/runs/{run['id']}"
    assert run["status"] in ("queued", "running")
    assert run["result"] is None
    assert "Wait" in refused(client.get(f"{url}/path"), 409)
    assert "cancel" in refused(client.delete(url), 409)
    for _ in range(2):
        assert ok(client.post(f"{url}/cancel"))["status"] == "cancelled"

    again = client.post("/v1/runs", json=spec)
    assert again.status_code == 202
    ok(client.post(f"{again.headers['Location']}/cancel"))
    assert client.delete(url).status_code == 204
    finished = tune(client, spec["dataset_id"], "churn")
    assert "succeeded" in refused(client.post(f"/v1/runs/{finished['id']}/cancel"), 409)


def test_the_queue_has_a_limit(deploy):
    client = deploy(max_queued_runs=1).serve().client
    spec = {"dataset_id": upload(client, churn(647)), "target": "churn"} | SLOW
    first = ok(client.post("/v1/runs", json=spec))
    reply = client.post("/v1/runs", json=spec | {"seed": 1})
    assert "PRUNERY_MAX_QUEUED_RUNS" in refused(reply, 429)
    assert reply.headers["Retry-After"]
    assert ok(client.post("/v1/runs", json=spec))["id"] == first["id"]
    ok(client.post(f"/v1/runs/{first['id']}/cancel"))
    tune(client, spec["dataset_id"], "churn")


@pytest.mark.parametrize(
    ("change", "causes"),
    [
        ({"target": "chrun"}, ["chrun"]),
        ({"target": ""}, ["target is required"]),
        ({"dataset_id": "ds_0"}, ["ds_0"]),
        ({"from_run": "run_0"}, ["run_0"]),
        ({"test": {"dataset_id": "ds_1"}}, ["ds_1"]),
        ({"cv": {"fold": 3}}, ["cv.fold", "no such field"]),
        ({"cv": {"folds": 1}}, ["cv.folds", "2", "got 1"]),
        ({"grid": {"min_samples_leaf": [5, -1]}}, ["grid.min_samples_leaf.1:", "got -1"]),
        ({"scoring": "auc"}, ["scoring", "roc_auc", "'auc'"]),
    ],
)
def test_a_bad_spec_is_refused_before_it_is_queued(sqlite_service, change, causes):
    client = sqlite_service.client
    spec = {"dataset_id": upload(client, churn(648)), "target": "churn"}
    detail = refused(client.post("/v1/runs", json=spec | change), 422)
    assert all(cause in detail for cause in causes), detail
    assert ok(client.get("/v1/runs", params={"dataset_id": spec["dataset_id"]}))["total"] == 0


@pytest.mark.parametrize(
    ("body", "media_type", "status", "cause"),
    [
        ('{"target": ', "application/json", 422, "not valid JSON"),
        ('{"target": "y"}', "application/x-www-form-urlencoded", 422, "Content-Type"),
        ('{"shrinkage": NaN}', "application/json", 422, "shrinkage"),
        ('{"target": "\\ud800", "dataset_id": "\\ud800"}', "application/json", 422, "ud800"),
        ("[" * 100_000, "application/json", 400, "body"),
        (" " * (17 * 2**20), "application/json", 413, "/v1/datasets"),
    ],
    ids=range(6),
)
def test_a_body_that_is_no_spec_is_refused(sqlite_service, body, media_type, status, cause):
    reply = sqlite_service.client.post(
        "/v1/runs", content=body, headers={"Content-Type": media_type}
    )
    assert cause in refused(reply, status)
