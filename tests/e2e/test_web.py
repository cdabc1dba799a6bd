"""The pages, the report and /docs, in a real browser."""

import json
import subprocess

import numpy as np
import polars as pl
import pytest
from playwright.sync_api import expect

from tests.support.browser import chromium, overflows, watched_page
from tests.support.calls import churn, ok, tune, upload
from tests.support.dependent import subjects
from tests.support.servers import program

NUMBER = '<script>alert(1)</script> "size" it\'s'
CATEGORY = "=SUM(A1)\n-- </select></svg>"
TARGET = "<img src=x onerror=alert(2)>"
LEVELS = ["'; $(echo x) --", "line\nbreak", '"><b id=injected>']
LABELS = ["<b id=injected>no", "=SUM('yes\")"]
PHONE = {"viewport": {"width": 360, "height": 740}}


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


def hostile_table():
    rng = np.random.default_rng(801)
    size, level = rng.uniform(0, 100, 500).round(1), rng.choice(LEVELS, 500)
    positive = ((size > 50) & (level != LEVELS[1])) ^ (rng.random(500) < 0.04)
    return pl.DataFrame(
        {
            NUMBER: size,
            CATEGORY: level,
            "other $x^$": rng.normal(size=500),
            "zone:code": rng.integers(1, 4, 500),
            TARGET: np.where(positive, LABELS[1], LABELS[0]),
        }
    )


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def link(page, name):
    return page.get_by_role("link", name=name)


def choose_file(page, name, text):
    file = {"name": name, "mimeType": "text/csv", "buffer": text.encode()}
    page.locator("[type=file]").set_input_files(file)


@pytest.mark.parametrize(("choice", "group"), [("Automatic", "k"), ("Nothing", None)])
def test_the_form_sends_null_only_when_it_means_none(browser, sqlite_service, choice, group):
    url, client = sqlite_service.url, sqlite_service.client
    dataset = upload(client, pl.DataFrame(subjects(count=60 + len(choice))))
    with watched_page(browser, url) as page:
        page.goto(f"{url}/ui/datasets/{dataset}")
        page.get_by_label("Column to predict").select_option(label="y")
        page.get_by_text("More options").click()
        page.get_by_label("Keep rows together by").select_option(label=choice)
        button(page, "Tune").click()
        page.wait_for_url("**/ui/runs/*")
        run = ok(client.get(f"/v1/runs/{page.url.rpartition('/')[2]}"))
    assert run["spec"]["cv"]["group"] == group


def test_from_upload_to_prediction_with_hostile_names(browser, sqlite_service):
    url, client = sqlite_service.url, sqlite_service.client
    clipboard = ["clipboard-read", "clipboard-write"]
    with watched_page(browser, url, permissions=clipboard) as page:
        page.goto(url)
        choose_file(page, "<b id=injected>.csv", hostile_table().write_csv())
        button(page, "Upload").click()
        expect(page.locator("#types")).to_contain_text("<script>alert(1)</script>")
        page.get_by_label("Type of zone:code").select_option("category")
        button(page, "Read again with these types").click()
        link(page, "Continue").click()

        expect(page.locator("h1")).to_have_text("<b id=injected>.csv")
        page.get_by_label("Column to predict").select_option(label=TARGET)
        page.get_by_label("Rules").check()
        button(page, "Tune").click()
        expect(page.locator("h1")).to_contain_text(f"leaves predicts {TARGET}")
        run = ok(client.get(f"/v1/runs/{page.url.rpartition('/')[2]}"))
        dataset = ok(client.get(f"/v1/datasets/{run['spec']['dataset_id']}"))
        assert dataset["columns"][3]["type"] == "category"
        assert (run["spec"]["preset"], run["result"]["test"]["status"]) == ("rules", "sealed")

        link(page, "Open the report").click()
        expect(page.locator("#branch-0 svg")).to_contain_text(LABELS[0])
        expect(page.locator("#rules")).to_contain_text("<script>alert(1)</script>")
        page.get_by_role("slider").press("End")
        expect(page.locator(".readout:visible")).to_contain_text("1 leaf")
        assert page.locator("#injected, img").count() == 0
        page.go_back()

        button(page, "Open the test").click()
        expect(page.locator(".figures")).to_contain_text("first look, pristine")

        page.get_by_label("size").fill("80")
        for level, label in zip(LEVELS[1::-1], LABELS, strict=True):
            page.get_by_label("=SUM(A1)").select_option(index=sorted(LEVELS).index(level) + 1)
            button(page, "Predict").click()
            expect(page.locator("#answer")).to_have_text(label)
        button(page, "Copy the curl command").click()
        expect(button(page, "Copied")).to_be_visible()
        command = page.evaluate("navigator.clipboard.readText()")
        assert page.locator("#injected, img").count() == 0

        with page.expect_download() as download:
            button(page, "Python").click()
        export = client.get(f"/v1/models/{run['model_id']}/export?format=python")
        assert download.value.path().read_bytes() == export.content

    program("curl")
    reply = json.loads(subprocess.check_output(["sh", "-c", f"{command} --noproxy '*'"]))
    assert (reply["predictions"], reply["warnings"]) == ([LABELS[1]], [])


def test_with_keys_by_keyboard_on_a_phone(browser, deploy):
    service = deploy(api_keys="full-key", predict_keys="weak-key").serve()
    addresses = []

    def reach(control):
        expect(control).to_be_visible()
        assert not overflows(page)
        for _ in range(40):
            if control.evaluate("control => control === document.activeElement"):
                return
            page.keyboard.press("Tab")
        raise AssertionError(f"Tab does not reach {control}")

    def press(control):
        reach(control)
        page.keyboard.press("Enter")

    with watched_page(browser, service.url, refusals=(401, 403), **PHONE) as page:
        page.on("request", lambda request: addresses.append(request.url))
        page.goto(service.url)
        for key, answer in (
            ("wrong-key", "not known"),
            ("weak-key", "may only predict"),
            ("full-key", "Upload a table"),
        ):
            expect(page.get_by_label("API key")).to_be_focused()
            page.keyboard.type(f"{key}\n")
            expect(page.get_by_text(answer)).to_be_visible()

        choose_file(page, "churn.csv", churn(802).write_csv())
        press(button(page, "Upload"))
        press(link(page, "Continue"))
        reach(page.get_by_label("Column to predict"))
        page.keyboard.type("chu")
        press(button(page, "Tune"))
        press(button(page, "Predict"))
        expect(page.locator("#curl")).to_contain_text("Bearer $PRUNERY_API_KEY")
        assert "full-key" not in page.content()

        press(link(page, "Open the report"))
        reach(page.get_by_role("slider"))
        page.keyboard.press("ArrowRight")
        expect(page.locator(".readout:visible")).to_contain_text("preview")
        page.reload()
        expect(page.locator(".readout:visible")).to_contain_text("the chosen tree")
    assert not [address for address in addresses if "-key" in address]


def test_only_comparable_runs_are_ranked_and_the_winner_opens_the_test(browser, sqlite_service):
    url, client = sqlite_service.url, sqlite_service.client
    dataset = upload(client, churn(803))
    common = {"test": {"evaluate": False}, "grid": {}}
    tune(client, dataset, "churn", name="stump", selection={"max_leaves": 2}, **common)
    winner = tune(client, dataset, "churn", name="free", **common)
    tune(client, dataset, "churn", name="by f1", scoring="f1", **common)
    tune(client, dataset, "churn", name="other folds", seed=1, **common)
    tune(client, dataset, "churn", name="flat", cv={"nested": False}, **common)

    with watched_page(browser, url) as page:
        page.goto(f"{url}/ui/datasets/{dataset}")
        tables = page.locator("#runs table")
        expect(tables).to_have_count(4)
        names = [table.get_by_role("link").all_inner_texts() for table in tables.all()]
        assert names == [["other folds"], ["by f1"], ["free", "stump"], ["flat"]]
        button(tables.nth(2), "Open the test").click()
        expect(tables.nth(2)).not_to_contain_text("Open the test")
        test = ok(client.get(f"/v1/runs/{winner['id']}"))["result"]["test"]
        expect(tables.nth(2)).to_contain_text(f"{test['score']:.1%}")


def test_a_refusal_is_shown_and_a_reading_option_mends_it(browser, sqlite_service):
    with watched_page(browser, sqlite_service.url, refusals=(404, 422)) as page:
        page.goto(sqlite_service.url)
        choose_file(page, "twice.csv", "x,x\n1,2\n3,4\n")
        button(page, "Upload").click()
        expect(page.get_by_role("alert")).to_contain_text("rename_duplicates")
        page.get_by_text("Reading options").click()
        page.get_by_label("rename_duplicates").select_option("true")
        button(page, "Upload").click()
        expect(page.get_by_label("Type of x_2")).to_have_value("number")
        expect(page.locator("#types")).to_contain_text("2 · 4")
        expect(page.get_by_role("alert")).to_have_count(0)

        page.goto(f"{sqlite_service.url}/ui/runs/run_0/report")
        expect(page.get_by_role("alert")).to_contain_text("There is no run")


def test_a_long_run_shows_progress_and_can_be_cancelled(browser, sqlite_service):
    client = sqlite_service.client
    spec = {"target": "churn", "cv": {"folds": 30, "repeats": 10}}
    run = ok(client.post("/v1/runs", json=spec | {"dataset_id": upload(client, churn(804, 9000))}))
    with watched_page(browser, sqlite_service.url) as page:
        page.goto(f"{sqlite_service.url}/ui/runs/{run['id']}")
        expect(page.get_by_role("progressbar")).to_be_visible()
        expect(page.get_by_role("status")).to_have_text("searching")
        button(page, "Cancel").click()
        expect(page.locator("h1")).to_have_text("This run was cancelled")


def test_the_api_reference_needs_no_cdn(browser, sqlite_service):
    with watched_page(browser, sqlite_service.url) as page:
        page.goto(f"{sqlite_service.url}/docs")
        expect(page.get_by_text("OAS 3.1")).to_be_visible()
        page.get_by_text("Start Run").click()
        expect(page.get_by_text("Queue a tuning job.")).to_be_visible()
