"""The Chromium on PATH, and pages that record what no page of ours may do."""

from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

from tests.support.servers import program

_QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
]
_PATIENCE_MS = 120_000


@contextmanager
def chromium():
    path = program("chromium")
    expect.set_options(timeout=_PATIENCE_MS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=_QUIET)


@contextmanager
def watched_page(browser, home, refusals=(), **options):
    """A page that must log no error, open no alert and request nothing outside `home`.

    `refusals` are the statuses that the test provokes, which Chromium logs as errors.
    """
    faults = []
    allowed = (home, "data:", f"blob:{home}")

    def logged(message):
        provoked = any(f"status of {status}" in message.text for status in refusals)
        if message.type == "error" and not provoked:
            faults.append(message.text)

    def requested(route):
        if route.request.url.startswith(allowed):
            route.continue_()
        else:
            faults.append(f"requested {route.request.url}")
            route.abort()

    def asked(dialog):
        if dialog.type != "confirm":
            faults.append(f"{dialog.type}: {dialog.message}")
        dialog.accept()

    with browser.new_context(**options) as context:
        context.set_default_timeout(_PATIENCE_MS)
        context.route("**", requested)
        page = context.new_page()
        page.on("console", logged)
        page.on("pageerror", faults.append)
        page.on("dialog", asked)
        yield page
    assert faults == []


def overflows(page):
    """Whether the page itself scrolls sideways."""
    return page.evaluate("document.documentElement.scrollWidth > innerWidth")
