"""The test set is evaluated once: the four statuses, the ways on, and the record of looks."""

from concurrent.futures import ThreadPoolExecutor
from itertools import count

import numpy as np
import polars as pl
import pytest

from tests.support.calls import churn, ok, refused, tune, upload
from tests.support.looks import QUICK, entries, held_out, look, run_test

SEEDS = count(52_000)


@pytest.fixture
def table():
    return churn(next(SEEDS))


def test_the_first_model_is_evaluated_and_the_next_finds_the_test_spent(client, table):
    dataset = upload(client, table)
    first = tune(client, dataset, "churn", **QUICK)
    test = first["result"]["test"]
    assert (test["status"], test["look"], test["pristine"]) == ("evaluated", 1, True)
    rows = table[held_out(client, first)]
    predicted = ok(client.post(f"/v1/models/{first['model_id']}/predict", content=rows.write_csv()))
    assert test["score"] == (rows["churn"] == pl.Series(predicted["predictions"])).mean()
    assert ok(look(client, first)) == ok(look(client, first, reuse=True)) == test

    second = tune(client, dataset, "churn", grid={"max_depth": [1]})
    spent = second["result"]["test"]
    assert (spent["status"], spent["score"], spent["metrics"]) == ("spent", None, {})
    assert second["result"]["nested_cv"]["score"] > 0.5
    assert first["model_id"] == spent["spent_by"]
    assert first["model_id"] in refused(look(client, second), 409)

    again = ok(look(client, second, reuse=True))
    assert (again["look"], again["pristine"], again["overlap"]) == (2, False, 1)
    assert ok(client.get(f"/v1/runs/{second['id']}"))["result"]["test"] == again
    assert ok(client.get(f"/v1/models/{second['model_id']}"))["tests"] == [again]
    assert [entry["look"] for entry in entries(client, dataset)] == [2, 1]


def test_an_identical_tree_shares_the_result(client, table):
    dataset = upload(client, table)
    first, twin = (run_test(client, dataset, name=name) for name in ("first", "twin"))
    assert twin | {"message": ""} == first | {"message": ""}
    assert len(entries(client, dataset)) == 1


def test_sealed_runs_leave_the_first_look_to_the_winner(client, table):
    dataset, sealed = upload(client, table), {"evaluate": False}
    loser = tune(client, dataset, "churn", test=sealed, grid={"max_depth": [1]})
    winner = tune(client, dataset, "churn", test=sealed, seed=7, **QUICK)
    assert {run["result"]["test"]["status"] for run in (loser, winner)} == {"sealed"}
    assert entries(client, dataset) == []
    test = ok(client.post(f"/v1/models/{winner['model_id']}/test"))
    assert (test["look"], test["pristine"], test["rows"]) == (1, True, 80)
    refused(look(client, loser), 409)


def test_another_test_seed_gets_no_fresh_look(client, table):
    dataset = upload(client, table)
    run_test(client, dataset)
    assert run_test(client, dataset, test={"seed": 1})["status"] == "spent"
    assert run_test(client, dataset, test={"fraction": 0.5})["status"] == "spent"


@pytest.mark.parametrize("earlier", [{"fraction": 0}, {"seed": 1, "evaluate": False}])
def test_rows_that_a_run_cross_validated_on_are_not_pristine(client, table, earlier):
    dataset = upload(client, table)
    assert run_test(client, dataset, test=earlier)["status"] in ("none", "sealed")
    test = run_test(client, dataset)
    assert (test["look"], test["overlap"], test["pristine"]) == (1, 0, False)
    assert "cross-validated" in test["message"]


def test_each_target_has_its_own_ledger(client, table):
    dataset = upload(client, table)
    run_test(client, dataset)
    test = tune(client, dataset, "charges", **QUICK)["result"]["test"]
    assert test["pristine"]
    assert sum(test["residuals"]["counts"]) == 80


def test_a_model_with_no_test_set_is_scored_on_fresh_rows(client, table):
    run = tune(client, upload(client, table), "churn", test={"fraction": 0}, **QUICK)
    assert run["result"]["test"]["status"] == "none"
    assert "score it on fresh rows" in str(run["result"]["test"]["remedies"])
    assert "no test set" in refused(look(client, run), 409)
    fresh = churn(next(SEEDS), 100)
    fresh = upload(client, fresh.with_columns(fresh["churn"].scatter([0, 1], None)))
    test = ok(look(client, run, dataset_id=fresh))
    assert (test["pristine"], test["rows"], test["rows_dropped"]) == (True, 98, 2)
    assert ok(look(client, run, dataset_id=fresh)) == test
    assert len(entries(client, fresh)) == 1


def test_a_look_that_cannot_be_taken_spends_nothing(sqlite_service, table):
    client, fresh = sqlite_service.client, churn(next(SEEDS))
    dataset = upload(client, table)
    run = tune(client, dataset, "churn", test={"fraction": 0}, **QUICK)
    other = tune(client, dataset, "charges", test={"fraction": 0}, **QUICK)
    unusable = {
        "churn": fresh.drop("churn"),
        "tenure": fresh.drop("tenure"),
        "cannot be read": fresh.with_columns(tenure=pl.lit("long")),
        "Spell the labels": fresh.with_columns(churn=pl.col("tenure") % 3),
        "trained on": table.reverse(),
    }
    for cause, rows in unusable.items():
        test_set = upload(client, rows)
        assert cause in refused(look(client, run, dataset_id=test_set), 422)
        spec = {"dataset_id": dataset, "target": "churn", "test": {"dataset_id": test_set}}
        assert cause in refused(client.post("/v1/runs", json=spec), 422)
    fresh = upload(client, fresh)
    assert "same target" in refused(
        look(client, run, dataset_id=fresh, compare_to=other["model_id"]), 422
    )
    assert "itself" in refused(look(client, run, compare_to=run["model_id"]), 422)
    refused(look(client, run, dataset_id="ds_0"), 404)
    refused(look(client, run, compare_to="nobody"), 404)
    assert ok(look(client, run, dataset_id=fresh))["pristine"]


def test_entries_outlive_all_that_they_name(client, table):
    dataset = upload(client, table)
    run = tune(client, dataset, "churn", **QUICK)
    [entry] = entries(client, dataset)
    assert entry["result"]["score"] == run["result"]["test"]["score"]
    assert (entry["model_id"], entry["target"]) == (run["model_id"], "churn")
    for path in (f"runs/{run['id']}", f"models/{run['model_id']}", f"datasets/{dataset}"):
        assert client.delete(f"/v1/{path}").is_success
    assert entries(client, dataset) == [entry]

    assert run_test(client, upload(client, table), grid={"max_depth": [1]})["status"] == "spent"
    assert run_test(client, dataset)["score"] == entry["result"]["score"]
    assert entries(client, dataset) == [entry]


def test_a_sealed_test_is_spent_once_looks_have_reached_all_its_rows(client, table):
    def state(run):
        test = ok(client.get(f"/v1/runs/{run['id']}"))["result"]["test"]
        assert ok(client.get(f"/v1/models/{run['model_id']}"))["test"] == test
        return test["status"], test["spent_by"]

    sealed = {"test": {"evaluate": False}, "grid": {"max_depth": [1]}}
    half, whole = (tune(client, upload(client, t), "churn", **sealed) for t in (table[:200], table))
    first = tune(client, upload(client, table[:250].reverse()), "churn", **QUICK)
    assert (state(half), state(whole)) == (("spent", first["model_id"]), ("sealed", None))
    second = tune(client, upload(client, table[150:]), "churn", **QUICK)
    assert state(whole) == ("spent", second["model_id"])
    assert state(tune(client, whole["spec"]["dataset_id"], "churn", seed=1, **sealed))[0] == "spent"

    report = client.get(f"/v1/runs/{whole['id']}/report").text
    assert second["model_id"] in report
    assert "not opened yet" not in report
    refused(look(client, whole), 409)
    assert ok(look(client, whole, reuse=True))["look"] == 2


def test_a_sealed_test_waits_for_its_deleted_dataset(client, table):
    dataset = upload(client, table)
    run = tune(client, dataset, "churn", test={"evaluate": False}, **QUICK)
    for path in (f"runs/{run['id']}", f"datasets/{dataset}"):
        assert client.delete(f"/v1/{path}").is_success
    assert "Upload the same table" in refused(look(client, run), 409)
    assert "Upload the same" in refused(client.post(f"/v1/models/{run['model_id']}/refit"), 409)
    upload(client, table)
    assert ok(look(client, run))["pristine"]


def test_racing_requests_take_one_first_look(client, table):
    """Half of the models are on other orderings of the table, which are other datasets."""
    runs = [
        tune(
            client,
            upload(client, table.sample(fraction=1, shuffle=True, seed=max(i, 4))),
            "churn",
            test={"evaluate": False},
            shrinkage=i,
            **QUICK,
        )
        for i in range(10)
    ]
    with ThreadPoolExecutor(20) as pool:
        replies = list(pool.map(lambda run: look(client, run), runs * 2))
        assert sorted(reply.status_code for reply in replies) == [200] * 2 + [409] * 18
        results = list(pool.map(lambda run: ok(look(client, run, reuse=True)), runs))
    assert sorted(result["look"] for result in results) == list(range(1, 11))


def test_groups_weights_and_odd_names_reach_the_test(sqlite_service):
    client, rng = sqlite_service.client, np.random.default_rng(next(SEEDS))
    patient = np.repeat(np.arange(100), 10)
    columns = {"^x.*$": rng.normal(size=1000), "^y.*$": rng.normal(size=100)[patient]}
    columns |= {"^g.*$": patient, "*": rng.integers(1, 4, 1000)}
    dataset = upload(client, pl.DataFrame(columns))
    spec = {"weight": "*", "cv": {"group": "^g.*$"}, "scoring": "neg_mean_absolute_error"}
    run = tune(client, dataset, "^y.*$", grid={"ccp_alpha": [9]}, **spec)
    test, rows = run["result"]["test"], held_out(client, run)

    mean = ok(client.post(f"/v1/models/{run['model_id']}/predict", json={"rows": [{}]}))
    errors = np.abs(columns["^y.*$"][rows] - mean["predictions"][0])
    assert test["score"] == pytest.approx(-np.average(errors, weights=columns["*"][rows]))
    assert np.ptp(test["interval"]) > 2.5 * 4 * errors.std() / np.sqrt(len(rows))
