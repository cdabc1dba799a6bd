"""The report in real browsers: on a wide screen, on a phone and on paper."""

import re
import subprocess
from contextlib import contextmanager
from string import ascii_uppercase

import numpy as np
import polars as pl
import pytest
from playwright.sync_api import expect

from benchmarks.tables import generated
from tests.support.browser import chromium, overflows, watched_page
from tests.support.calls import churn, tune, upload
from tests.support.firefox import firefox
from tests.support.servers import eventually, program

PHONE = {"viewport": {"width": 360, "height": 740}}
QUICK = {"grid": {}, "cv": {"nested": False, "folds": 3}}
HEBREW, WIDE, JOINED, QUOTED = "גיל", "年齢\u3000（歳）", "می\u200cخواهم", 'Größe "cm"'
LONG = [f"Satisfaction with the {part} of the goods ordered" for part in ("delivery", "wrapping")]
SHOWN = """slider => [
    slider.ariaValueText,
    [...document.querySelectorAll("#tree [data-node]")].filter(e => e.checkVisibility()).length,
]"""
TOWNS = ["Paris, France", "Paris, Texas", *(f"Township {i:02}" for i in range(22))]


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="module")
def saved(sqlite_service, tmp_path_factory):
    """Tunes a table, and saves its report."""

    def save(table, **spec):
        client = sqlite_service.client
        run = tune(client, upload(client, table), "y", **QUICK | spec)
        file = tmp_path_factory.mktemp("report") / "report.html"
        file.write_bytes(client.get(f"/v1/runs/{run['id']}/report").raise_for_status().content)
        return file

    return save


@pytest.fixture(scope="module")
def letters(saved):
    """26 classes and 150 leaves."""
    a, b = np.random.default_rng(805).uniform(0, 26, (2, 3000))
    y = np.array([*ascii_uppercase])[(a + b // 3).astype(int) % 26]
    table = pl.DataFrame({"a": a, "b": b, "y": y, "id": [f"row-{i}" for i in range(3000)]})
    return saved(table, grid={"max_leaf_nodes": [150], "ccp_alpha": [0]})


@pytest.fixture(scope="module")
def survey(saved):
    """Awkward names and levels, and a target that varies by a billionth of its size."""
    rng = np.random.default_rng(806)
    names = [WIDE, JOINED, *LONG]
    flags, age = rng.integers(0, 2, (4, 1500)), rng.integers(0, 9, 1500)
    town = rng.integers(0, len(TOWNS), 1500)
    y = 1e9 + 32 * (town % 2) + 16 * ((age > 2) & (age < 6)) + 2 * flags.all(axis=0)
    columns = dict(zip(names, 5 * flags, strict=True)) | {
        HEBREW: age,
        QUOTED: np.array(TOWNS)[town],
    }
    return saved(pl.DataFrame(columns | {"y": y}))


@contextmanager
def opened(browser, file, **options):
    with watched_page(browser, file.as_uri(), offline=True, **options) as page:
        page.goto(file.as_uri())
        yield page


def printed(page, folder):
    """The text of each page."""
    page.pdf(path=folder / "report.pdf", format="A4")
    command = [program("pdftotext"), "-layout", folder / "report.pdf", "-"]
    return subprocess.check_output(command, text=True).split("\f")


def words(locator):
    return " ".join(locator.all_text_contents())


def test_a_large_tree_opens_in_parts_and_every_preview_is_whole(browser, letters):
    with opened(browser, letters) as page:
        shown = page.locator(".part:visible")
        shown.locator("svg a").first.press("Enter")
        expect(shown).to_contain_text("leaves where")
        shown.get_by_role("link", name="Whole tree").click()
        expect(shown).to_have_id("branch-0")

        slider, sizes = page.get_by_role("slider").element_handle(), []
        for _ in range(page.locator(".stops span").count() - 1):
            slider.press("ArrowRight")
            readout, nodes = slider.evaluate(SHOWN)
            sizes.append(int(readout.split()[0]))
            assert nodes == 2 * sizes[-1] - 1
        assert sizes == sorted(sizes, reverse=True)
        assert sizes[0] > 100
        assert sizes[-1] == 1


def test_paper_has_the_evidence_first_and_then_the_whole_chosen_tree(browser, letters, tmp_path):
    with opened(browser, letters) as page:
        page.get_by_role("slider").press("End")
        rows = page.locator(".matrix tbody tr").all_inner_texts()
        pages = printed(page, tmp_path)
    text, early = "\n".join(pages), " ".join(" ".join(pages[:3]).split())
    assert "Left out id" in early
    assert " ".join(ascii_uppercase) in early
    assert len(rows) == 26
    assert all(" ".join(row.split()) in early for row in rows)
    tree = text[text.index("The tree\n") : text.index("Every training row meets")]
    assert len(re.findall(r"observed \d+ of \d+", tree)) == 150
    assert "Open " not in tree


def test_a_matrix_too_wide_for_paper_is_printed_in_blocks(browser, saved, tmp_path):
    x = np.arange(800) % 40
    file = saved(pl.DataFrame({"x": x + np.arange(800) / 1e3, "y": [f"kind{i:02}" for i in x]}))
    with opened(browser, file) as page:
        text = " ".join(printed(page, tmp_path))
    matrix = text[text.index("Confusion matrix") : text.index("Shaded by share")]
    assert [matrix.count(f"kind{i:02}") for i in range(40)] == [3] * 40


def test_a_phone_shows_the_answers_and_keeps_the_matrixs_row_labels(browser, letters):
    with opened(browser, letters, **PHONE) as page:
        assert not overflows(page)
        answers = page.locator(".outline b:visible, #rules .answer")
        rights = answers.evaluate_all("all => all.map(e => e.getBoundingClientRect().right)")
        assert len(rights) == 300
        assert max(rights) < 360
        page.locator(".matrix tbody td").last.scroll_into_view_if_needed()
        expect(page.locator(".matrix tbody th").last).to_be_in_viewport(ratio=1)


def test_names_and_levels_are_shown_whole_and_as_they_are_spelt(browser, survey):
    with opened(browser, survey) as page:
        assert "\\u" not in page.locator("main").text_content()
        for place in ("#rules .rule", ".stop.chosen svg text", ".stop.chosen .outline p"):
            text = words(page.locator(place))
            for name in (WIDE, JOINED, *LONG, QUOTED, HEBREW):
                assert name in text, place
            assert any(all(town in text for town in TOWNS[side::2]) for side in (0, 1))
            assert re.search(r'"Paris, \w+", "?Township', text)


def test_a_range_on_a_hebrew_column_reads_from_left_to_right(browser, survey):
    places = """(clause, parts) => parts.map(part => {
        const range = new Range(), text = clause.firstChild, at = text.data.indexOf(part);
        range.setStart(text, at);
        range.setEnd(text, at + part.length);
        return range.getBoundingClientRect().left;
    })"""
    with opened(browser, survey) as page:
        clause = page.locator(".rule span", has_text=re.compile(f"2.5 < .{HEBREW}. <= 5.5")).first
        lefts = clause.evaluate(places, ["2.5", HEBREW, "<=", "5.5"])
    assert lefts == sorted(lefts)


def test_ticks_differ_and_stay_on_a_phones_screen(browser, survey):
    boxes = """all => all.map(e => [e.textContent, e.getBoundingClientRect().toJSON()])"""
    with opened(browser, survey, **PHONE) as page:
        for chart in page.locator(".chart").all():
            for axis in "xy":
                ticks = chart.locator(f"[id^={axis}tick] text").evaluate_all(boxes)
                assert len({text for text, _ in ticks}) == len(ticks) > 1
                assert all(box["left"] >= 0 and box["right"] <= 360 for _, box in ticks)


@pytest.mark.parametrize(("size", "unit"), [(1.79e308, "1e308"), (1e-310, "1e-300")])
def test_features_of_any_size_are_mapped(saved, size, unit):
    a, b = np.random.default_rng(807).uniform(-1, 1, (2, 150))
    table = pl.DataFrame({"a": a * size, "b": 1e15 + (b > 0) / 8, "y": (a > 0) & (b > 0)})
    assert f"a, in units of {unit}" in saved(table).read_text("utf-8")


def test_the_report_of_a_huge_tree_stays_small(saved):
    table = generated(25_000, 8, "continuous", 26, seed=806).frame
    report = saved(table, grid={"ccp_alpha": [0]}).read_text("utf-8")
    assert re.search(r"A tree of \d\d,\d{3} leaves", report)
    assert len(report.encode()) < 5e6


def test_firefox_opens_the_report_and_downloads(sqlite_service, tmp_path):
    client = sqlite_service.client
    run = tune(client, upload(client, churn(808)), "churn", **QUICK)
    addresses = {
        "Download the report": f"/v1/runs/{run['id']}/report",
        "MLflow": f"/v1/models/{run['model_id']}/export?format=mlflow",
    }
    assert run["result"]["selected"]["leaves"] > 1
    with firefox(tmp_path) as tab:
        tab.goto(f"{sqlite_service.url}/ui/runs/{run['id']}")
        for (button, address), pattern in zip(addresses.items(), ("*.html", "*.zip"), strict=True):
            tab.click(button)
            expected = [client.get(address).content]
            eventually(
                lambda: [file.read_bytes() for file in tmp_path.glob(pattern)] == expected,  # noqa: B023
                errors=FileNotFoundError,
            )
        tab.click("Open the report")
        eventually(
            lambda: tab.evaluate("document.querySelector('#branch-0 svg').checkVisibility()")
        )
        slide = "cut.value = cut.max; cut.dispatchEvent(new Event('input')); cut.ariaValueText"
        eventually(lambda: (tab.evaluate(slide) or "").startswith("1 leaf"))
