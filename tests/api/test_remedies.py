"""Lower layers give remedies as data, and the API words them as requests that work."""

import re
from pathlib import Path

import prunery
from prunery.api.remedies import worded
from prunery.errors import SetOption
from tests.support.calls import churn, ok, refused, tune, upload


def test_an_error_has_its_cause_and_its_remedies_apart(sqlite_service):
    reply = sqlite_service.client.get("/v1/runs/run_1")
    assert refused(reply, 404) == "There is no run 'run_1'. To list them, GET /v1/runs."
    assert reply.json()["cause"] == "There is no run 'run_1'."
    assert [remedy["operation"] for remedy in reply.json()["remedies"]] == ["list_runs"]


def test_a_sealed_test_says_how_to_open_it(sqlite_service):
    client = sqlite_service.client
    run = tune(client, upload(client, churn(7101, 100)), "churn", test={"evaluate": False})
    model = ok(client.get(f"/v1/models/{run['model_id']}"))
    for test in (run["result"]["test"], model["test"]):
        assert "POST" not in test["cause"]
        path = re.search(r"POST (\S+)\.$", test["message"])[1]
    assert ok(client.post(path))["status"] == "evaluated"


def test_an_option_is_escaped_for_a_url():
    remedy = SetOption("date_format", "%d/%m/%Y", "read the day first")
    assert "date_format=%25d/%25m/%25Y" in worded(None, "", [remedy])


def test_lines_that_curl_joined(sqlite_service):
    as_curl = {"Content-Type": "application/x-www-form-urlencoded"}
    reply = sqlite_service.client.post("/v1/datasets", content="a,b1,2", headers=as_curl)
    assert "--data-binary" in refused(reply, 422)


def test_every_operation_that_the_source_names_is_a_route(sqlite_service):
    source = "".join(path.read_text() for path in Path(prunery.__file__).parent.rglob("*.py"))
    named = set(re.findall(r'\bCall\(\s*"(\w+)"', source))
    paths = ok(sqlite_service.client.get("/openapi.json"))["paths"].values()
    routes = {each["summary"].lower().replace(" ", "_") for path in paths for each in path.values()}
    assert {"list_runs"} < named <= routes
