"""The manual's three jobs as written, and their options in the form and in later models."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.support.browser import chromium, watched_page
from tests.support.calls import churn, ok, tune, upload

DOCS = Path(__file__).parents[2] / "docs"


def test_the_page_works_as_written(sqlite_service, tmp_path):
    page = (DOCS / "signoff.md").read_text("utf-8")
    shell, python = (
        "".join(re.findall(rf"```{kind}\n(.*?)```", page, re.S)) for kind in ("sh", "python")
    )
    shutil.copytree(DOCS, tmp_path / "docs")
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    options = {
        "cwd": tmp_path,
        "text": True,
        "env": os.environ | {"PATH": path, "PRUNERY_URL": sqlite_service.url},
    }

    output = " ".join(subprocess.check_output(["sh", "-ec", shell], **options).split())
    assert 93 < float(re.search(r"with recall of ([\d.]+)%", output)[1]) < 97
    assert "Poisson deviance" in output
    assert "rates per unit of years" in output
    recounted, reported = subprocess.check_output([sys.executable, "-c", python], **options).split()
    assert float(recounted) == pytest.approx(float(reported))

    report = (tmp_path / "loans.html").read_text("utf-8")
    validation = report[report.index('id="validation"') : report.index('id="test"')]
    assert f"{float(reported):.3f} <small>" in validation
    assert "By sex, out of fold" in validation
    assert validation.count("<svg") == 4
    assert "never rises with income" in report


def test_the_form_takes_a_cutoff_constraints_and_slices(sqlite_service):
    client, url = sqlite_service.client, sqlite_service.url
    dataset = upload(client, churn(1603))
    with chromium() as browser, watched_page(browser, url) as page:
        page.goto(f"{url}/ui/datasets/{dataset}")
        page.get_by_label("Column to predict").select_option(label="churn")
        page.get_by_text("Cut-off, exposure, constraints and slices").click()
        page.get_by_label("Cut-off, for two classes").select_option(label="Recall of at least")
        page.get_by_label("Its value").fill("0.8")
        page.get_by_label("As tenure rises").select_option(label="never rises")
        page.get_by_label("Break down by contract").check()
        page.get_by_role("button", name="Tune", exact=True).click()
        expect(page.get_by_role("heading", name="By contract, out of fold")).to_be_visible()
    (run,) = ok(client.get("/v1/runs", params={"dataset_id": dataset}))["items"]
    asked = {"cutoff": {"min_recall": 0.8}, "monotone": {"tenure": -1}, "slices": ["contract"]}
    assert run["spec"].items() >= asked.items()


def test_later_models_keep_the_threshold_and_the_constraints(sqlite_service):
    client = sqlite_service.client
    spec = {"cutoff": {"min_recall": 0.8}, "monotone": {"tenure": -1}}
    run = tune(client, upload(client, churn(1604)), "churn", preset="baseline", **spec)
    url, path = f"/v1/models/{run['model_id']}", ok(client.get(f"/v1/runs/{run['id']}/path"))
    replies = [
        client.post(f"{url}/refit"),
        client.post(f"{url}/edit", json={"edits": [{"node": 1, "prune": True}]}),
        client.post(f"/v1/runs/{run['id']}/models", json={"leaves": path["items"][-2]["leaves"]}),
    ]
    for model in map(ok, replies):
        assert model["decision"]["threshold"] == run["result"]["cutoff"]["threshold"]
        assert model["monotone"] == spec["monotone"]
