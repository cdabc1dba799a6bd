"""The pages in a real browser, as a few long stories."""

import json
import re
import subprocess

import numpy as np
import polars as pl
import pytest
from playwright.sync_api import expect

from tests.support.browser import chromium, overflows, watched_page
from tests.support.calls import churn, ok, tune, upload
from tests.support.servers import program

NUMBER = '<script>alert(1)</script> "size" it\'s'
CATEGORY = "=SUM(A1)\n-- </select></svg>"
TARGET = "<img src=x onerror=alert(2)>"
LEVELS = ["'; $(echo x) --", "line\nbreak", '"><b id=injected>']
LABELS = ["<b id=injected>no", "=SUM('yes\")"]
PHONE = {"viewport": {"width": 360, "height": 740}}
SEALED = {"test": {"evaluate": False}, "grid": {}}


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


def node(page, number):
    return page.locator(f"#branch button[data-click=selectNode][data-node='{number}']")


def shown(client, page, collection):
    """What the API has of the thing whose page is open."""
    return ok(client.get(f"/v1/{collection}/{page.url.rpartition('/')[2]}"))


def choose_file(page, name, text):
    file = {"name": name, "mimeType": "text/csv", "buffer": text.encode()}
    page.locator("[type=file]").set_input_files(file)


def test_from_upload_to_an_edited_tree_on_postgres_and_redis(browser, deploy, postgres, redis):
    service = deploy(database_url=postgres.new_database(), broker_url=redis.url).serve(workers=1)
    url, client = service.url, service.client
    with watched_page(browser, url, permissions=["clipboard-read", "clipboard-write"]) as page:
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
        with page.expect_request("**/v1/runs") as sent:
            button(page, "Tune").click()
        assert sent.value.post_data_json.keys() == {"dataset_id", "target", "preset", "test"}
        expect(page.locator("h1")).to_contain_text(f"leaves predicts {TARGET}")
        expect(page.locator("#validation")).to_contain_text("Confusion matrix")
        run = shown(client, page, "runs")

        link(page, "Open the report").click()
        expect(page.locator("#branch-0 svg")).to_contain_text(LABELS[0])
        page.get_by_role("slider").press("End")
        expect(page.locator(".command:visible")).to_contain_text(f"pick {run['id']} --leaves 1")
        link(page, "Back to the run").click()

        page.get_by_role("slider").press("ArrowRight")
        expect(page.locator("#preview .readout")).to_contain_text("2 leaves")
        preview = page.locator("#preview svg").inner_html()
        button(page, "Keep this tree").click()
        expect(page.locator("#lineage")).to_contain_text("Picked from")
        expect(page.locator("main")).to_contain_text("Nested CV does not describe")
        assert page.locator("#tree svg").inner_html() == preview

        node(page, 2).click()
        expect(page.locator(".splits")).to_contain_text("=SUM(A1)")
        page.locator("#force select").first.select_option(index=1)
        page.get_by_role("checkbox", name="line").check()
        button(page, "Split here").click()
        expect(page.locator("#lineage")).to_contain_text("node 2 was split on")
        edited = shown(client, page, "models")
        assert edited["edits"] == [
            {"node": 2, "split": {"column": CATEGORY, "levels": [LEVELS[1]]}}
        ]
        button(page, "Open the test").click()
        expect(page.locator("#test")).to_contain_text("The first look")

        form = page.locator("#try")
        form.get_by_label("size").fill("80")
        for level, label in zip(LEVELS[1::-1], LABELS, strict=True):
            form.get_by_label("=SUM(A1)").select_option(index=sorted(LEVELS).index(level) + 1)
            expect(page.locator("#answer")).to_be_hidden()
            button(page, "Predict").click()
            expect(page.locator("#answer:visible")).to_have_text(label)
        button(page, "Copy the curl command").click()
        expect(button(page, "Copied")).to_be_visible()
        command = page.evaluate("navigator.clipboard.readText()")
        assert page.locator("#injected, img").count() == 0
        program("curl")
        reply = json.loads(subprocess.check_output(["sh", "-c", f"{command} --noproxy '*'"]))
        assert (reply["predictions"], reply["warnings"]) == ([LABELS[1]], [])

        with page.expect_download() as download:
            button(page, "Python").click()
        export = client.get(f"/v1/models/{edited['id']}/export?format=python")
        assert download.value.path().read_bytes() == export.content

        page.get_by_label("Alias").fill("live")
        button(page, "Point the alias here").click()
        expect(page.locator("#use")).to_contain_text("This one is live")
        button(page, "Delete this model").click()
        expect(page.get_by_role("dialog")).to_contain_text("Callers reach it as live")
        expect(button(page, "Delete for good")).to_have_count(0)

        page.goto(url)
        button(page, "Delete <b id=injected>.csv").click()
        expect(page.get_by_role("dialog")).to_contain_text("so will the 1 run")
        expect(page.get_by_label("edited model")).to_be_disabled()
        page.get_by_label("tuned model").check()
        with page.expect_navigation():
            button(page, "Delete for good").click()
        link(page, "Ledger").click()
        expect(page.locator("tbody")).to_contain_text("deleted dataset")
        link(page, "Aliases").click()
        button(page, "Delete live").click()
        button(page, "Delete for good").click()
        expect(page.get_by_text("There are no aliases")).to_be_visible()
    left = {name: ok(client.get(f"/v1/{name}"))["total"] for name in ("datasets", "runs", "models")}
    assert left == {"datasets": 0, "runs": 0, "models": 2}


def test_with_keys_by_keyboard_on_a_phone(browser, deploy):
    service = deploy(api_keys="full-key", predict_keys="weak-key").serve()
    addresses = []

    def reach(control):
        expect(control).to_be_visible()
        assert not overflows(page)
        target = control.element_handle()
        for _ in range(80):
            if target.evaluate("control => control === document.activeElement"):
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
        press(link(page, "Open the report"))
        expect(page.locator("#verdict")).to_be_visible()
        page.reload()
        press(link(page, "Back to the run"))

        reach(page.get_by_role("slider"))
        page.keyboard.press("End")
        expect(page.locator("#preview .readout")).to_contain_text("1 leaf")
        press(button(page, "Keep this tree"))
        expect(page.locator("#lineage")).to_contain_text("Picked")
        press(node(page, 0))
        press(button(page, "Use the split on tenure"))
        expect(page.locator("h1")).to_contain_text("2 leaves")
        press(node(page, 1))
        press(button(page, "Let it grow"))
        expect(page.locator("#lineage")).to_contain_text("node 1 was let grow")
        press(node(page, 1))
        press(button(page, "Prune here"))
        expect(page.locator("#lineage")).to_contain_text("node 1 was pruned")

        press(button(page, "Predict"))
        expect(page.locator("#curl")).to_contain_text("Bearer $PRUNERY_API_KEY")
        expect(page.get_by_text("set the shell's variable PRUNERY_API_KEY")).to_be_visible()
        assert "full-key" not in page.content()
        press(button(page, "Delete this model"))
        press(button(page, "Delete for good"))
        expect(page.locator("#models tbody tr")).to_have_count(4)
    assert not [address for address in addresses if "-key" in address]


def test_a_file_is_mended_beside_its_errors(browser, sqlite_service):
    url, client = sqlite_service.url, sqlite_service.client
    rng, height = np.random.default_rng(805), "גובה"
    heights = rng.integers(0, 30, 300)
    table = pl.DataFrame(
        {
            "day": [f"{day:02}/{month:02}/2020" for day, month in rng.integers(1, 13, (300, 2))],
            "size": ["oops", *map(str, rng.integers(0, 500, 299))],
            "town": rng.choice(["Ayr", "Ely"], 300),
            "zone": rng.integers(1, 4, 300),
            height: heights,
            "price": np.where((heights > 10) & (heights <= 20), 2_282_245.46, 5.0),
        }
    )
    with watched_page(browser, url, refusals=(404, 422)) as page:
        alert = page.get_by_role("alert")
        page.goto(url)
        choose_file(page, "mended.csv", table.write_csv())
        button(page, "Upload").click()
        for _ in range(2):
            choice = alert.get_by_role("button", name=re.compile("day first|cells as missing"))
            expect(choice).to_be_visible()
            assert not re.search("curl|POST|URL|%2|%3", alert.inner_text())
            choice.element_handle().click()
            expect(page.locator("[aria-busy=true]")).to_have_count(0)
            page.wait_for_load_state("networkidle")
        expect(page.get_by_label("Type of size")).to_have_value("number")

        page.get_by_label("Type of town").select_option("number")
        button(page, "Read again with these types").click()
        expect(alert).to_contain_text("town")
        page.get_by_label("Type of zone").select_option("category")
        button(page, "Read again with these types").click()
        expect(page.locator("[data-read-as=category]")).to_have_count(2)
        expect(alert).to_have_count(0)
        expect(link(page, "mended.csv")).to_have_count(1)
        stored = ok(client.get("/v1/datasets"))["items"]
        (dataset,) = (each for each in stored if each["name"] == "mended.csv")
        types = [column["type"] for column in dataset["columns"]]
        assert types[:4] == ["datetime", "number", "category", "category"]

        options = {"task": "regression", "shrinkage": 0, "exclude": ["town"], **SEALED}
        page.goto(f"{url}/ui/runs/{tune(client, dataset['id'], 'price', **options)['id']}")
        expect(page.locator("#applied")).to_contain_text("town")
        field = page.locator("#try").get_by_label(height)
        field.fill("12,5")
        button(page, "Predict").click()
        expect(page.locator("#answer:visible")).to_have_text("2,282,245.46")
        expect(page.locator("#curl")).to_contain_text(":12.5}")
        assert f"< \u2068{height}\u2069 <=" in page.locator("#rule").text_content()
        field.fill("1,250")
        button(page, "Predict").click()
        expect(alert).to_contain_text("Write 1250 or 1.250")
        expect(page.locator("#answer")).to_be_hidden()

        page.goto(f"{url}/ui/runs/run_0/report")
        expect(alert).to_contain_text("There is no run")


def test_runs_are_ranked_compared_and_followed(browser, sqlite_service):
    url, client = sqlite_service.url, sqlite_service.client
    table = churn(803).with_columns(told=pl.col("churn") == "Yes", shop=pl.int_range(400) // 4)
    dataset, fair = upload(client, table), {"exclude": ["told"], **SEALED}
    tune(client, dataset, "churn", name="leaky", **SEALED)
    tune(client, dataset, "churn", name="stump", selection={"max_leaves": 2}, **fair)
    winner = tune(client, dataset, "churn", name="free", **fair)
    tune(client, dataset, "churn", name="flat", cv={"nested": False}, **fair)
    tune(
        client,
        dataset,
        "churn",
        name="by f1",
        scoring="f1",
        cv={"group": "shop", "folds": 4},
        **fair,
    )

    with watched_page(browser, url, refusals=(503,)) as page:
        page.goto(f"{url}/ui/datasets/{dataset}")
        tables = page.locator("#runs table")
        expect(tables).to_have_count(3)
        names = [table.get_by_role("link").all_inner_texts() for table in tables.all()]
        assert names == [["by f1"], ["free", "stump", "leaky"], ["flat"]]
        expect(page.locator("tr", has_text="winner")).to_contain_text("without told")
        expect(page.locator("tr", has_text="stump")).to_contain_text("selection.max_leaves = 2")
        for label, value in (("Scoring", '"f1"'), ("Keep rows together by", '"shop"')):
            expect(page.locator("label:visible", has_text=label).locator("select")).to_have_value(
                value
            )
        expect(page.get_by_label("cv.folds = 4")).to_be_checked()
        page.get_by_label("Column to predict").select_option(label="charges")
        expect(page.locator("[name=scoring]")).to_have_value("")

        button(tables.nth(1), "Open the test").click()
        expect(tables.nth(1)).not_to_contain_text("Open the test")
        test = ok(client.get(f"/v1/runs/{winner['id']}"))["result"]["test"]
        expect(tables.nth(1)).to_contain_text(f"{test['score']:.1%}")
        client.delete(f"/v1/runs/{winner['id']}")
        expect(link(page, "free")).to_have_count(0)

        spec = {"target": "churn", "cv": {"folds": 30, "repeats": 10}}
        spec["dataset_id"] = upload(client, churn(804, 9000))
        run = ok(client.post("/v1/runs", json=spec))
        page.route("**/v1/runs/*?wait=*", lambda route: route.fulfill(status=503), times=1)
        page.goto(f"{url}/ui/runs/{run['id']}")
        expect(page.get_by_role("status")).to_contain_text("waiting for the service")
        expect(page.get_by_role("status")).to_have_text("searching")
        button(page, "Cancel").click()
        expect(page.locator("h1")).to_have_text("This run was cancelled")
        button(page, "Delete this run").click()
        button(page, "Delete for good").click()
        expect(page.get_by_role("heading", name="Tune a tree")).to_be_visible()

        page.goto(f"{url}/docs")
        page.get_by_text("Start Run").click()
        expect(page.get_by_text("Queue a tuning job.")).to_be_visible()
