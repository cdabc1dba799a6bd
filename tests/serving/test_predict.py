import csv
import gzip
import io
import json

import msgspec
import polars as pl
import pytest

from prunery.model.frozen import Feature
from prunery.model.predictor import Predictor
from prunery.replies.predictions import Predictions
from prunery.serving.served import SMALL_BODY_BYTES
from prunery.tables.table import Column
from tests.support import trees
from tests.support.calls import ok, refused, tune, upload
from tests.support.servers import eventually
from tests.support.serving import predict, send, store
from tests.support.trees import feature, frozen

CSV = {"Accept": "text/csv"}
PLANS = frozen(
    [feature("months"), feature("unused"), feature("plan", "category", ["basic", "plus"])],
    {0: (0, 2.5, False), 2: (2, [0], False)},
)


@pytest.fixture
def service(sqlite_service):
    return sqlite_service


@pytest.fixture(scope="module")
def plans(sqlite_service):
    return store(sqlite_service, PLANS)


def post(client, ref, content, headers=None, **params):
    return client.post(f"/v1/models/{ref}/predict", content=content, params=params, headers=headers)


def leaves(reply):
    return [explanation["leaf"] for explanation in reply["explanations"]]


def test_the_reply(client, plans):
    reply = predict(client, plans, [{"months": 3, "plan": "basic"}], explain=True)
    assert Predictions.model_validate(reply).model_dump(exclude_unset=True) == {
        "model_id": plans,
        "classes": ["no", "yes"],
        "predictions": [PLANS.classes[PLANS.nodes.label[3]]],
        "probabilities": [PLANS.nodes.value[3]],
        "explanations": [
            {
                "leaf": 3,
                "rule": '(months > 2.5 or missing) and plan = "basic"',
                "support": PLANS.nodes.rows[3],
            }
        ],
        "warnings": [],
    }


def test_regression_has_no_classes(service, client):
    model = trees.chain(1, classes=None)
    reply = predict(client, model_id := store(service, model), [{"amount": 0}])
    assert reply == {"model_id": model_id, "predictions": model.nodes.value[1], "warnings": []}


def test_no_rows_give_no_predictions(client, plans):
    assert predict(client, plans, [])["predictions"] == []
    assert send(client, plans, [], CSV).text == "prediction,probability_no,probability_yes\n"


def test_columns_match_by_name_in_every_format(client, plans):
    table = pl.DataFrame({"extra": ["a", "b"], "plan": ["plus", "basic"], "months": [1, 9]})
    table.write_parquet(parquet := io.BytesIO())
    text = table.write_csv().encode()
    bodies = [text, gzip.compress(text), parquet.getvalue(), table.write_ndjson()]
    replies = [ok(post(client, plans, body, explain=True)) for body in bodies]
    url = f"/v1/models/{plans}/predict?explain=true"
    replies.append(ok(client.post(url, files={"file": text})))
    replies.append(predict(client, plans, table.to_dicts(), explain=True))
    assert [leaves(reply) for reply in replies] == [[1, 3]] * 6


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ('{"rows": [{"mnths": 1, "plan": "plus"}]}', ['"months"', '"mnths"']),
        ("mnths,plan\n1,plus\n", ['"months"']),
        ('{"rows": [{"months": 1, "plan": "plus"}, {"months": 1}]}', ['"plan"', "null"]),
        ('{"rows": [{"months": "soon", "plan": "plus"}]}', ['"months"', '"soon"']),
        ('{"rows": [{"months": true, "plan": "plus"}]}', ['"months"']),
        ('{"rows": [{"months": 1e999, "plan": "plus"}]}', ['"months"']),
        ('{"rows": [{"months": [1], "plan": "plus"}]}', ['"months"']),
        ('{"rows": [{"months": 1, "plan": "plus"}', ["JSON"]),
        ("", ["empty"]),
    ],
)
def test_what_cannot_be_read_is_named(client, plans, body, words):
    detail = refused(post(client, plans, body), 422)
    assert all(word in detail for word in words), detail


def test_unknown_models_and_options_are_refused(client, plans):
    assert '"nothing"' in refused(send(client, "nothing", []), 404)
    assert "explian" in refused(send(client, plans, [], explian=True), 422)
    assert '"id"' in refused(post(client, plans, "months,plan\n1,plus\n", keep="id"), 422)


def test_new_values_are_routed_and_reported(client, plans):
    rows = [{"months": m, "plan": p} for m, p in [(9, "basic"), (9, "gold"), (None, "basic")]]
    reply = predict(client, plans, rows, explain=True)
    assert leaves(reply) == [3, 4, 3]
    assert [(w["code"], w["column"], w["rows"], w["first_rows"]) for w in reply["warnings"]] == [
        ("unexpected_missing", "months", 1, [2]),
        ("unseen_category", "plan", 1, [1]),
    ]
    headers = send(client, plans, rows, CSV).headers
    assert json.loads(headers["Prunery-Warnings"]) == reply["warnings"]
    assert headers["Prunery-Model-Id"] == plans


def test_a_number_means_the_same_however_it_is_sent(service, client):
    model_id = store(service, frozen([feature("n")], {0: (0, 2.0, False)}))
    values, cells, expected = [2, 2.0, "2", None], ["2", "2.0", '"2"', ""], [1, 1, 1, 2]
    for part in (slice(None), *(slice(i, i + 1) for i in range(4))):
        as_json = predict(client, model_id, [{"n": value} for value in values[part]], explain=True)
        body = "n,id\n" + "".join(f"{cell},x\n" for cell in cells[part])
        assert leaves(as_json) == expected[part]
        assert ok(post(client, model_id, body, explain=True)) == as_json


def test_a_number_matches_a_level_only_if_no_other_fits(service, client):
    postcode = feature("zip", "category", ["0042", "02134", "042", "90210"])
    model_id = store(service, frozen([postcode], {0: (0, [0, 1, 2], False)}))
    assert leaves(ok(post(client, model_id, "zip\n02134\n", explain=True))) == [1]
    reply = predict(client, model_id, [{"zip": 2134}, {"zip": 42}], explain=True)
    assert leaves(reply) == [1, 2]
    assert reply["warnings"][0]["first_rows"] == [1]


def test_cells_are_read_in_the_form_of_training(service, client):
    price = Feature(column=Column(name="price", type="number", decimal=",", missing=("-999",)))
    day = Feature(column=Column(name="day", type="datetime", date_format="%d/%m/%Y"))
    splits = {0: (0, 10.0, False), 1: (1, 19_770.0 * trees.DAY, False)}
    model_id = store(service, frozen([price, day], splits))
    rows = [("1,5", "01/03/2024"), (1.5, "2024-03-01"), (1.5, "2024-01-03"), (-999, "2024-01-03")]
    found = [predict(client, model_id, [{"price": p, "day": d}], explain=True) for p, d in rows]
    assert [leaves(reply) for reply in found] == [[4], [4], [3], [2]]


@pytest.mark.parametrize("seed", range(4))
def test_the_shortcut_gives_the_reply_of_the_table_reader(service, client, seed):
    model = trees.random_model(seed, classes=None if seed % 2 else ["a", "b", "c"])
    model_id, rows = store(service, model), trees.probing_rows(model, 150, seed)
    seen = [row for row in rows if row["colour"] != "new" and row["zone"] != 99]
    for batch in (seen, *([row] for row in rows[:25])):
        through_reader = post(client, model_id, msgspec.json.encode(batch), explain=True)
        assert send(client, model_id, batch, explain=True).content == through_reader.content


def test_kept_columns_come_back_as_sent(client, plans):
    body = "id,prediction,months,plan\n007,a,1,plus\n1.50,,9,basic\n"
    reply = ok(post(client, plans, body, keep=["id", "months"]))
    assert reply["kept"] == {"id": ["007", "1.50"], "months": ["1", "9"]}
    table = pl.read_csv(
        post(client, plans, body, CSV, keep=["id", "prediction"]).content, infer_schema=False
    )
    assert table.columns[:3] == ["id", "input_prediction", "prediction"]
    assert table["id"].to_list() == ["007", "1.50"]
    assert table["prediction"].to_list() == reply["predictions"]
    assert table["probability_yes"].cast(float).to_list() == [p[1] for p in reply["probabilities"]]


def test_csv_holds_nothing_that_a_spreadsheet_would_run(service, client):
    model = frozen([feature("@x")], {0: (0, 0.0, False)}, classes=["=SUM(A1)", '-2+3,"\n'])
    model.nodes.label[1:] = [0, 1]
    rows = [{"@x": -1, "=id": "+cmd|calc"}, {"@x": 1, "=id": "-5"}]
    reply = send(client, store(service, model), rows, CSV, keep="=id", explain=True)
    header, first, second = csv.reader(io.StringIO(reply.text))
    assert header[:3] == ["'=id", "prediction", "probability_=SUM(A1)"]
    assert [*first[:2], first[-2]] == ["'+cmd|calc", "'=SUM(A1)", "'@x <= 0"]
    assert second[:2] == ["-5", "'-2+3,\"\n"]


def test_a_large_file_is_answered_in_order(service, client):
    model = trees.random_model(1, classes=None)
    model_id, rows = store(service, model), trees.probing_rows(model, 500)
    table = pl.concat([trees.typed_frame(model, rows)] * 80).with_row_index("id")
    predictor = Predictor(model)
    expected = predictor.values[predictor.leaves(table), 0].tolist()
    body = table.write_csv()
    assert len(body) > SMALL_BODY_BYTES
    answered = pl.read_csv(post(client, model_id, body, CSV, keep="id").content)
    assert answered.to_dict(as_series=False) == {"id": list(range(40_000)), "prediction": expected}
    assert predict(client, model_id, rows * 80)["predictions"] == expected
    assert '"amount"' in refused(post(client, model_id, body.replace("amount", "sum")), 422)


def test_a_child_changes_models_and_is_replaced_if_it_dies(deploy):
    service = deploy().serve()
    rows = [{"amount": 2.5}] * 80_000
    models = [store(service, trees.chain(depth)) for depth in (1, 5)]

    def last_rules(rows):
        replies = (predict(service.client, each, rows, explain=True) for each in models)
        return [reply["explanations"][-1]["rule"] for reply in replies]

    expected = last_rules(rows[:1])
    assert expected[0] != expected[1]
    for _ in range(2):
        assert last_rules(rows) == expected
        (child,) = (p for p in service.processes() if "prunery.processes" in p.cmdline())
        child.kill()
        eventually(lambda child=child: (child.status(), child.num_threads()) == ("zombie", 1))


def test_too_many_rows_are_refused(deploy):
    service = deploy(max_rows=2).serve()
    model_id = store(service, trees.chain(1))
    assert len(predict(service.client, model_id, [{"amount": 1}] * 2)["predictions"]) == 2
    assert "2 rows" in refused(send(service.client, model_id, [{"amount": 1}] * 3), 413)


def test_a_tuned_tree_sends_gaps_where_training_did(client):
    table = pl.DataFrame(
        {"reading": [None, None, 1, 2, 8, 9] * 10, "fault": [0, 0, 0, 0, 1, 1] * 10}
    )
    model_id = tune(client, upload(client, table), "fault", test={"fraction": 0})["model_id"]
    reply = predict(client, model_id, [{"reading": None}, {"reading": 9}], explain=True)
    assert reply["predictions"] == [0, 1]
    assert (reply["positive_class"], reply["threshold"], reply["warnings"]) == (1, 0.5, [])
    assert reply["explanations"][0]["rule"] == "reading <= 5 or missing"


def test_small_requests_to_a_loaded_model_need_no_file(deploy, tmp_path):
    """The routes spool through TMPDIR, so only the shortcut can answer once that is gone."""
    service = deploy()
    service.env["TMPDIR"] = str(spool := tmp_path / "spool")
    spool.mkdir()
    client, model_id = service.serve().client, store(service, trees.chain(1))
    expected = predict(client, model_id, [{"amount": 1}], explain=True)
    spool.rename(tmp_path / "gone")
    assert predict(client, model_id, [{"amount": 1}], explain=True) == expected
    inputs = [{"name": "amount", "shape": [1], "datatype": "FP64", "data": [1]}]
    inferred = ok(client.post(f"/v2/models/{model_id}/infer", json={"inputs": inputs}))
    assert inferred["outputs"][0]["data"] == expected["predictions"]
    assert not send(client, model_id, [{"amount": 1}], keep="amount").is_success


def test_rules_of_thousands_of_levels_are_abridged_for_many_rows(service, client):
    levels = [f"city {i:04}" for i in range(4000)]
    splits = {0: (0, list(range(0, 4000, 2)), False)}
    model_id = store(service, frozen([feature("city", "category", levels)], splits))
    rows = [{"city": levels[0]}]
    assert levels[2000] in predict(client, model_id, rows, explain=True)["explanations"][0]["rule"]
    for headers in (None, CSV):
        reply = send(client, model_id, rows * 20_000, headers, explain=True)
        assert reply.text.count("city 0000") == reply.text.count("…") == 20_000
        assert len(reply.content) < 7e6
