import io

import numpy as np
import polars as pl
import pytest

from tests.support.calls import churn, ok, refused, tune, upload


def test_a_table_is_stored_once_however_it_is_sent(client):
    text = (
        "size,colour,ripe,picked\n1.5,red,true,2024-03-01\n,green,false,2024-03-02\n4,red,true,\n"
    )
    first = client.post("/v1/datasets", files={"file": ("fruit.csv", text)})
    assert first.status_code == 201
    dataset = first.json()
    assert (dataset["name"], dataset["n_rows"]) == ("fruit.csv", 3)
    assert [tuple(column.values()) for column in dataset["columns"]] == [
        ("size", "number", 1, 2),
        ("colour", "category", 0, 2),
        ("ripe", "boolean", 0, 2),
        ("picked", "datetime", 1, 2),
    ]
    assert ok(client.get(first.headers["Location"])) == dataset
    assert dataset in ok(client.get("/v1/datasets"))["items"]

    form_type = {"Content-Type": "application/x-www-form-urlencoded"}
    for body in (text, iter([text[:9].encode(), text[9:].encode()]), text.replace(",", "\t")):
        again = client.post("/v1/datasets", content=body, headers=form_type)
        assert (again.status_code, again.json()["id"]) == (200, dataset["id"])

    assert ok(client.get(f"/v1/datasets/{dataset['id']}/rows?offset=1&limit=1")) == {
        "items": [
            {"size": None, "colour": "green", "ripe": False, "picked": "2024-03-02T00:00:00"}
        ],
        "total": 3,
    }
    assert ok(client.get(f"/v1/datasets/{dataset['id']}/rows?offset=9"))["items"] == []


def test_a_stored_table_sent_in_another_form_says_which_form_counts(sqlite_service):
    def notes(text):
        return " ".join(sqlite_service.client.post("/v1/datasets", content=text).json()["notes"])

    assert "stored already" not in notes("paid,n\n31/01/2024,635\n")
    assert "stored already" not in notes("paid;n\n31/01/2024;635\n")
    assert 'writes "paid" in another form' in notes("paid,n\n01/31/2024,635\n")


def test_a_body_of_many_buffers_arrives_whole(sqlite_service):
    client = sqlite_service.client
    frame = pl.DataFrame({"x": np.random.default_rng(630).random(700_000)})
    file = io.BytesIO()
    frame.write_parquet(file)
    dataset_id = upload(client, file.getvalue())
    assert ok(client.post("/v1/datasets", files={"file": file}))["id"] == dataset_id
    last = ok(client.get(f"/v1/datasets/{dataset_id}/rows?offset=699998"))["items"]
    assert last == frame[-2:].to_dicts()


@pytest.mark.parametrize(
    ("request_", "cause"),
    [
        ({"content": b""}, "empty"),
        ({"files": {"data": "a,b\n1,2\n"}}, "'file'"),
        ({"files": {"file": "a,b\n1,2\n"}, "data": {"delimiter": ";"}}, "query string"),
        ({"content": "a,b\n1,2\n", "params": {"delimeter": ";"}}, "delimeter"),
        ({"content": "a,b\n1,2\n", "params": {"header_row": "first"}}, "header_row"),
    ],
)
def test_a_bad_upload_is_told_why(sqlite_service, request_, cause):
    assert cause in refused(sqlite_service.client.post("/v1/datasets", **request_), 422)


def test_nul_in_a_name_or_id_is_harmless(client):
    dataset_id = upload(client, churn(631), name="a\0b")
    assert ok(client.get(f"/v1/datasets/{dataset_id}"))["name"] == "a\ufffdb"
    refused(client.get("/v1/datasets/ds%00"), 404)


def test_deletion_goes_from_run_to_dataset_and_leaves_the_model(client):
    dataset_id = upload(client, churn(632))
    run = tune(client, dataset_id, "churn")
    assert run["id"] in refused(client.delete(f"/v1/datasets/{dataset_id}"), 409)
    for path in (f"/v1/runs/{run['id']}", f"/v1/datasets/{dataset_id}"):
        assert client.delete(path).status_code == 204
        refused(client.get(path), 404)
        refused(client.delete(path), 404)
    rows = {"rows": churn(633, 2).to_dicts()}
    ok(client.post(f"/v1/models/{run['model_id']}/predict", json=rows))


def test_bodies_past_the_limit_are_refused(deploy):
    client = deploy(max_body_bytes=1000).serve().client
    text = churn(634).write_csv().encode()
    json_type = {"Content-Type": "application/json"}
    for reply in (
        client.post("/v1/datasets", content=text),
        client.post("/v1/datasets", content=iter([text[:900], text[900:]])),
        client.post("/v1/datasets", files={"file": text}),
        client.post("/v1/runs", content=iter([b" " * 2000]), headers=json_type),
    ):
        assert "PRUNERY_MAX_BODY_BYTES" in refused(reply, 413)
    upload(client, churn(634, 10))
