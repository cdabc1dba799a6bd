"""A guided tree, some of whose leaves hold no real row, through the whole service."""

import json
import sqlite3
import subprocess
from contextlib import closing

import numpy as np
import polars as pl
import pytest
from playwright.sync_api import expect

from benchmarks.service import PRUNERY, environment
from prunery.exports.formats import FORMATS
from tests.support.browser import chromium, watched_page
from tests.support.calls import ok, tune, upload


def houses(seed, rows=150):
    rng = np.random.default_rng(seed)
    area, age, town = rng.uniform(30, 200, rows), rng.uniform(0, 90, rows), rng.integers(0, 3, rows)
    price = 2 * area - 3 * age + 90 * town + rng.normal(0, 10, rows)
    return pl.DataFrame(
        {"area": area, "age": age, "town": np.array([*"abc"])[town], "price": price}
    )


@pytest.fixture(scope="module", params=["price", "dear"])
def run(request, sqlite_service):
    frame = houses(1801 + len(request.param))
    if request.param == "dear":
        frame = frame.with_columns(dear=pl.col("price") > 180).drop("price")
    grid = {"growth": ["guided"], "max_leaf_nodes": [150], "ccp_alpha": [0]}
    dataset, cv = upload(sqlite_service.client, frame), {"folds": 3}
    return tune(sqlite_service.client, dataset, request.param, grid=grid, ceiling=True, cv=cv)


def test_the_report_and_the_rules_say_what_is_the_ensemble_s(run, sqlite_service):
    client, model = sqlite_service.client, f"/v1/models/{run['model_id']}"
    leaves = ok(client.get(f"{model}/leaves"))
    assert sum(leaf["rows"] for leaf in leaves) == run["result"]["rows"]["train"]
    assert {leaf["value_from"] for leaf in leaves} == {"ensemble"}
    assert {leaf.get("mean") for leaf in leaves if not leaf["rows"]} == {None}
    assert "ensemble's predictions" in client.get(f"{model}/export?format=rules").text
    report = client.get(f"/v1/runs/{run['id']}/report").text
    for words in ("Against an ensemble", "Ways of growing", "a leaf may have none"):
        assert words in report


def test_predictions_exports_and_evidence_agree(run, sqlite_service):
    client, model = sqlite_service.client, f"/v1/models/{run['model_id']}"
    rows = houses(0).drop("price")
    reply = ok(client.post(f"{model}/predict?contributions=true", json={"rows": rows.to_dicts()}))
    served = np.array(reply["probabilities"]) if "classes" in reply else reply["predictions"]
    if "classes" in reply:
        served = served[:, reply["classes"].index(run["result"]["positive_class"])]
    totals = [reply["base_value"] + sum(each.values()) for each in reply["contributions"]]
    assert totals == pytest.approx(served)

    exports = {name: client.get(f"{model}/export", params={"format": name}) for name in FORMATS}
    assert all(each.is_success for each in exports.values())
    with closing(sqlite3.connect(":memory:")) as database:
        database.execute("CREATE TABLE houses (area, age, town)")
        database.executemany("INSERT INTO houses VALUES (?, ?, ?)", rows.rows())
        found = database.execute(f"SELECT {exports['sql'].text} FROM houses").fetchall()
    assert [each for (each,) in found] == reply["predictions"]

    # The outer folds' trees are grown again for this, and must score as they did.
    assert ok(client.get(f"/v1/runs/{run['id']}/validation"))["rows"] == 120


def test_the_form_and_the_command_line_take_growth_and_the_ceiling(sqlite_service, tmp_path):
    url, client = sqlite_service.url, sqlite_service.client
    with chromium() as browser, watched_page(browser, url) as page:
        page.goto(f"{url}/ui/datasets/{upload(client, houses(1811, 40))}")
        page.locator("[name=target]").select_option(label="price")
        page.get_by_text("More options").click()
        page.locator("[name='grid.growth']").select_option(label="Look ahead, for a small tree")
        page.get_by_label("Compare with an ensemble").select_option(label="Yes")
        page.get_by_role("button", name="Tune", exact=True).click()
        expect(page.get_by_text("Against an ensemble").first).to_be_visible(timeout=120_000)
        by_form = ok(client.get(f"/v1/runs/{page.url.rpartition('/')[2]}"))

    houses(1812, 40).write_csv(tmp_path / "houses.csv")
    flags = "tune houses.csv --target price --growth lookahead --ceiling --folds 2 --json"
    env = environment(url=url) | {"no_proxy": "*"}
    printed = subprocess.check_output([PRUNERY, *flags.split()], cwd=tmp_path, env=env)
    for run in (by_form, json.loads(printed)):
        assert (run["spec"]["grid"]["growth"], run["spec"]["ceiling"]) == (["lookahead"], True)
