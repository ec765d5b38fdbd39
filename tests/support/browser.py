"""Pages in headless Chromium. The fixtures are available to every test, through conftest.py."""

import csv
import os
from pathlib import Path

import pytest

from support.tools import require_tools, unavailable

DESKTOP = {"viewport": {"width": 1280, "height": 800}}
PHONE = {"viewport": {"width": 390, "height": 800}, "has_touch": True, "is_mobile": True}
_DISABLED = ("gpu", "quic", "background-networking", "component-update", "sync")


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=20_000)  # a chart may take long to draw on a busy machine
    [chromium] = require_tools("chromium")
    flags = ["--no-first-run", *(f"--disable-{flag}" for flag in _DISABLED)]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=chromium, args=flags, chromium_sandbox=os.geteuid() != 0
        )


@pytest.fixture
def visit(browser):
    """`visit(path, "map=gpu001", phone=True, dark=True)` opens a page. Console errors and requests fail."""
    pages, trouble = [], []

    def visit(path, anchor="", *, phone=False, dark=False, **options):
        address, scheme = path.as_uri(), "dark" if dark else "light"
        pages.append(
            page := browser.new_page(**{**(PHONE if phone else DESKTOP), "color_scheme": scheme, **options})
        )
        page.on("pageerror", trouble.append)
        page.on("console", lambda message: message.type == "error" and trouble.append(message.text))
        page.on("request", lambda sent: sent.url.split("#")[0] != address and trouble.append(sent.url))
        page.goto(f"{address}#{anchor}" if anchor else address)
        return page

    yield visit
    for page in pages:
        page.close()
    assert not trouble


def accessibility_faults(page, within=None):
    """axe-core's serious and critical findings on the page as it is now, or under the selector `within`."""
    try:
        from axe_playwright_python.sync_playwright import Axe
    except ImportError:
        unavailable("axe-playwright-python is not installed; it is in the dev extra")
    found = Axe().run(page, within, {"resultTypes": ["violations"]}).response["violations"]
    return [
        f"{rule['id']} at {node['target'][0]}: {node['failureSummary']}"
        for rule in found
        for node in rule["nodes"]
        if node["impact"] in ("serious", "critical")
    ]


def scrolls_sideways(page):
    return page.evaluate("document.documentElement.scrollWidth") > page.viewport_size["width"]


def downloaded_rows(page, part):
    """The rows of the CSV file that the first table in the locator `part` downloads, as dicts."""
    with page.expect_download() as download:
        part.get_by_role("button", name="CSV").first.click()
    with Path(download.value.path()).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))
