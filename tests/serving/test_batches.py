"""Contributions, Parquet replies and stored datasets, on a tuned tree."""

import io

import polars as pl
import pytest

from tests.support import trees
from tests.support.calls import churn, ok, refused, tune, upload
from tests.support.serving import predict, send, store

CSV, PARQUET = {"Accept": "text/csv"}, {"Accept": "application/vnd.apache.parquet"}
ROWS = churn(7141, 50).with_row_index("id")


@pytest.fixture
def service(sqlite_service):
    return sqlite_service


@pytest.fixture(scope="module")
def ref(sqlite_service):
    client = sqlite_service.client
    return tune(client, upload(client, churn(7140)), "churn", positive_class="Yes")["model_id"]


def test_contributions_add_up_and_are_alike_in_every_format(client, ref):
    rows = ROWS.to_dicts()
    reply = predict(client, ref, rows, contributions=True)
    totals = [reply["base_value"] + sum(each.values()) for each in reply["contributions"]]
    assert totals == pytest.approx([yes for _, yes in reply["probabilities"]])
    options = {"contributions": True, "explain": True}
    table = pl.read_parquet(io.BytesIO(send(client, ref, rows, PARQUET, **options).content))
    assert table.equals(pl.read_csv(send(client, ref, rows, CSV, **options).content))
    assert table["contribution_tenure"].to_list() == [c["tenure"] for c in reply["contributions"]]
    assert set(table["base_value"]) == {reply["base_value"]}


@pytest.mark.parametrize("count", [0, 3, 9000])
@pytest.mark.parametrize("leaves", [1, 9])
def test_with_more_classes_they_explain_the_predicted_one(service, client, leaves, count):
    model = trees.random_model(4, leaves, classes=(1, 2, 3))
    ref, rows = store(service, model), trees.probing_rows(model, 3) * (count // 3)
    reply = predict(client, ref, rows, contributions=True)
    pairs = zip(reply["base_value"], reply["contributions"], strict=True)
    totals = [base + sum(shares.values()) for base, shares in pairs]
    assert totals == pytest.approx(list(map(max, reply["probabilities"])))
    options = {"contributions": True, "explain": True}
    table = pl.read_parquet(io.BytesIO(send(client, ref, rows, PARQUET, **options).content))
    assert table["prediction"].to_list() == reply["predictions"]
    assert table["prediction"].dtype == pl.Int64


def test_a_stored_dataset_is_answered_as_its_rows_are(client, ref):
    path, dataset_id = f"/v1/models/{ref}/predict", upload(client, ROWS.rename(str.upper))
    sent = predict(client, ref, ROWS.to_dicts(), keep="id")
    assert ok(client.post(path, params={"dataset_id": dataset_id, "keep": "id"})) == sent
    assert ok(client.post(path, params={"keep": "id"}, json={"dataset_id": dataset_id})) == sent
    refused(client.post(path, params={"dataset_id": "ds_1"}), 404)
    assert "both" in refused(send(client, ref, ROWS.to_dicts(), dataset_id=dataset_id), 422)
    lacking = upload(client, ROWS.drop("tenure"))
    assert "tenure" in refused(client.post(path, params={"dataset_id": lacking}), 422)


def test_a_value_far_outside_training_is_a_warning(client, ref):
    rows = [{"tenure": t, "contract": "monthly", "charges": 50} for t in (0, 80, 30_000, -500)]
    (warning,) = predict(client, ref, rows)["warnings"]
    assert (warning["code"], warning["column"]) == ("out_of_range", "tenure")
    assert warning["first_rows"] == [2, 3]
    assert "0 to 71" in warning["message"]


def test_a_date_just_beyond_training_is_a_warning(client):
    days = pl.date_range(pl.date(2024, 1, 1), pl.date(2024, 4, 30), eager=True)
    table = pl.DataFrame({"day": days, "late": days.dt.month() > 2}).sample(
        fraction=1, shuffle=True
    )
    spec = {"features": ["day"], "test": {"fraction": 0}}
    ref = tune(client, upload(client, table), "late", **spec)["model_id"]
    (warning,) = predict(client, ref, [{"day": "2024-04-30"}, {"day": "2024-05-01"}])["warnings"]
    assert warning["first_rows"] == [1]
    assert "2024-01-01 to 2024-04-30" in warning["message"]
