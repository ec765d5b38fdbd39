"""The pages in headless Chromium. Every test also fails on a console error or a request."""

import os

import pytest
from playwright.sync_api import expect, sync_playwright
from support.clusters import pod
from support.tools import require_tools

import railwright as rw
from railwright.report.page import Section, Table, write_page
from railwright.report.report import write_report

FLAGS = "gpu quic background-networking component-update sync"


@pytest.fixture(scope="module")
def browser():
    [chromium] = require_tools("chromium")
    flags = ["--no-first-run", *(f"--disable-{flag}" for flag in FLAGS.split())]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=chromium, args=flags, chromium_sandbox=os.geteuid() != 0
        )


@pytest.fixture
def visit(browser):
    pages, trouble = [], []

    def visit(path, **options):
        pages.append(page := browser.new_page(**options))
        page.on("pageerror", trouble.append)
        page.on("console", lambda message: message.type == "error" and trouble.append(message.text))
        page.on("request", lambda request: request.url != path.as_uri() and trouble.append(request.url))
        page.goto(path.as_uri())
        return page

    yield visit
    for page in pages:
        page.close()
    assert not trouble


@pytest.fixture(scope="module")
def design(tmp_path_factory):
    """Four pods, with a slow cable in the second and a failed spine in the third."""
    path = tmp_path_factory.mktemp("design") / "report.html"
    job = {"model": "llama3-70b", "seq_len": 8192, "global_batch": 2048, "parallel": {"tp": 8, "pp": 4}}
    faults = rw.Conditions(slowed={"leaf036:7": 0.5}, failed=["spine070"])
    write_report(pod(512), path, job=job, conditions=faults)
    return path


def test_a_narrow_dark_page_does_not_scroll_sideways_and_prints(visit, design):
    page = visit(design, viewport={"width": 380, "height": 800}, color_scheme="dark")
    assert page.evaluate("document.documentElement.scrollWidth") == 380
    assert page.pdf().startswith(b"%PDF")


def test_markup_in_a_chart_or_a_table_stays_text(visit, tmp_path):
    name, path = "<b>x</b><a href='y'>&amp;</a></script>", tmp_path / "page.html"
    bars = {"type": "bar", "name": name, "x": [name], "y": [1], "text": [name]}
    figure = {"data": [bars], "layout": {"showlegend": True, "yaxis": {"title": {"text": name}}}}
    write_page(path, "Sweep", [Section("Chart", figure=figure, table=Table([name], [[name]]))])
    page = visit(path)
    for part in (".legendtext", ".xtick text", ".ytitle", ".bartext", "th", "td"):
        expect(page.locator(part)).to_have_text(name)
