"""Reasons and drift on a model's page, in a real browser."""

import polars as pl
from playwright.sync_api import expect

from tests.support.browser import chromium, overflows, watched_page
from tests.support.calls import churn, tune, upload
from tests.support.serving import predict


def test_a_model_shows_its_reasons_and_its_drift(sqlite_service):
    url, client = sqlite_service.url, sqlite_service.client
    ref = tune(client, upload(client, churn(7160)), "churn")["model_id"]
    predict(client, ref, churn(7161).with_columns(pl.col("tenure") * 1000).to_dicts())
    with chromium() as browser, watched_page(browser, url) as page:
        page.goto(f"{url}/ui/models/{ref}")
        expect(page.locator("#drift")).to_contain_text('diverge most on "tenure"')
        expect(page.locator("#drift svg")).to_be_visible()
        page.get_by_role("button", name="Predict", exact=True).click()
        expect(page.locator("#reasons tr", has_text="tenure")).to_contain_text("points")
        page.set_viewport_size({"width": 360, "height": 740})
        assert not overflows(page)
