"""A table is edited, grown and retrained on, and the ledger keeps track of its rows."""

from itertools import count

import numpy as np
import polars as pl
import pytest

from tests.support.calls import churn, ok, refused, tune, upload
from tests.support.looks import QUICK, entries, held_out, look, run_test

SEEDS = count(53_000)


@pytest.fixture
def customers():
    return churn(next(SEEDS), 700).with_columns(id=pl.format("C{}", pl.int_range(700)))


def delete(client, *paths):
    for path in paths:
        assert client.delete(f"/v1/{path}").is_success


def test_an_edited_table_is_spent(client, customers):
    first = tune(client, upload(client, customers), "churn", **QUICK)
    edits = [
        customers.with_columns(total=pl.col("tenure") * pl.col("charges")),
        customers.reverse()[:, ::-1],
        customers.filter(pl.col("tenure") > 9).drop("id"),
        customers.rename(str.upper).rename({"CHURN": "churn"})[::2],
        customers.with_columns(pl.col("charges").log(), pl.col("churn") == "Yes"),
        customers[9:].with_columns(pl.col("contract").rank("dense"), pl.col("churn") == "No"),
        customers[100:].write_csv(separator=";", decimal_comma=True),
    ]
    for edited in edits:
        assert run_test(client, upload(client, edited))["spent_by"] == first["model_id"]


def test_an_edited_table_is_spent_after_the_original_is_deleted(client, customers):
    dataset = upload(client, customers)
    run = tune(client, dataset, "churn", **QUICK)
    delete(client, f"runs/{run['id']}", f"models/{run['model_id']}", f"datasets/{dataset}")
    for edited in (customers.reverse().drop("id"), customers[::2].with_columns(extra=1)):
        assert run_test(client, upload(client, edited))["status"] == "spent"


def test_a_grown_table_is_evaluated_with_its_overlap(client, customers):
    opened = held_out(client, tune(client, upload(client, customers[:600]), "churn", **QUICK))
    run = tune(client, upload(client, customers), "churn", **QUICK)
    test = run["result"]["test"]
    assert (test["status"], test["look"], test["pristine"]) == ("evaluated", 1, False)
    assert 0 < test["overlap"] == np.isin(held_out(client, run), opened).mean()


@pytest.mark.parametrize("deleted", [False, True])
def test_scoring_on_a_grown_table_leaves_out_the_training_rows(client, customers, deleted):
    dataset = upload(client, customers[:600])
    run = tune(client, dataset, "churn", **QUICK)
    unseen = customers[[*held_out(client, run), *range(600, 700)]]
    if deleted:
        delete(client, f"runs/{run['id']}", f"datasets/{dataset}")
    test = ok(look(client, run, dataset_id=upload(client, customers.reverse())))
    assert (test["rows"], test["rows_trained_on"], test["overlap"]) == (220, 480, 120 / 220)
    answer = ok(client.post(f"/v1/models/{run['model_id']}/predict", content=unseen.write_csv()))
    assert test["score"] == (unseen["churn"] == pl.Series(answer["predictions"])).mean()


def test_a_separate_test_dataset_loses_its_training_rows_and_is_opened_once(client, customers):
    train, held = upload(client, customers[:500]), {"dataset_id": upload(client, customers[470:])}
    result = tune(client, train, "churn", test=held, **QUICK)["result"]
    test = result["test"]
    assert (test["rows"], test["rows_trained_on"], test["pristine"]) == (200, 30, True)
    assert result["rows"] == {"train": 500, "test": 230, "dropped": 0}
    assert run_test(client, train, test=held, grid={"max_depth": [1]})["status"] == "spent"


def test_unrelated_tables_are_not_taken_for_each_other(sqlite_service, customers):
    client, rng = sqlite_service.client, np.random.default_rng(next(SEEDS))
    tables = [
        customers,
        churn(next(SEEDS), 700).with_columns(customers["id"]),
        customers.with_columns(pl.col("churn").shuffle(1)),
    ]
    for rows in (400, 400, 100):
        a, b = rng.integers(0, 2, (2, rows))
        xor = pl.DataFrame({"a": a, "b": b, "churn": a ^ b})
        tables += [xor, pl.DataFrame({"row": range(rows), "p": b[::-1], "churn": b[::-1]})]
    for table in tables:
        test = run_test(client, upload(client, table))
        assert (test["status"], test["overlap"], test["pristine"]) == ("evaluated", 0, True)


def test_duplicates_on_both_sides_of_a_split_stay_in_the_test(sqlite_service, customers):
    client = sqlite_service.client
    test = run_test(client, upload(client, pl.concat([customers] * 2)))
    assert (test["rows"], test["rows_trained_on"], test["pristine"]) == (280, 0, True)


def test_explore_open_refit_promote_and_retrain(client, customers):
    alias, sealed = f"honest-{next(SEEDS)}", {"evaluate": False}
    january = upload(client, customers[:400])
    winner = tune(client, january, "churn", scoring="f1", test=sealed, grid={"max_depth": [1]})
    assert ok(look(client, winner))["pristine"]

    reply = client.post(f"/v1/models/{winner['model_id']}/refit")
    child = reply.json()
    assert (reply.status_code, child["parent_id"], child["rows"]) == (201, winner["model_id"], 400)
    assert child["params"] == winner["result"]["selected"]["params"]
    assert (child["test"]["status"], child["tests"]) == ("none", [])
    again = client.post(f"/v1/models/{winner['model_id']}/refit")
    assert (again.status_code, again.json()) == (200, child)
    ok(client.put(f"/v1/aliases/{alias}", json={"model_id": child["id"]}))
    refused(client.post(f"/v1/models/{alias}/test"), 409)
    refused(client.post(f"/v1/models/{alias}/test", json={"dataset_id": january}), 422)

    february = upload(client, customers)
    spec = {"from_run": winner["id"], "dataset_id": february, **QUICK}
    challenger = ok(client.post("/v1/runs", json=spec, params={"wait": 60}))
    assert challenger["result"]["test"]["status"] == "sealed"
    test = ok(look(client, challenger, compare_to=alias))
    fresh = customers[[row for row in held_out(client, challenger) if row >= 400]]
    assert (test["scoring"], test["rows"], test["pristine"]) == ("f1", fresh.height, True)
    assert test["rows_trained_on"] == 140 - fresh.height
    assert "go by the difference" in test["message"]

    comparison = test["comparison"]
    said = ok(client.post(f"/v1/models/{alias}/predict", content=fresh.write_csv()))["predictions"]
    flagged, left = np.array(said) == "Yes", fresh["churn"].to_numpy() == "Yes"
    assert comparison["score"] == pytest.approx(
        2 * sum(flagged & left) / (sum(flagged) + sum(left))
    )
    assert comparison["difference"] == test["score"] - comparison["score"]
    assert comparison["interval"][0] < comparison["difference"] < comparison["interval"][1]
    assert ok(look(client, challenger, compare_to=alias)) == ok(look(client, challenger)) == test
    [entry] = entries(client, february)
    assert entry["result"]["comparison"] == comparison
