"""The pages in headless Chromium. Every test also fails on a console error or a request."""

import pytest
from playwright.sync_api import expect
from support.clusters import pod

import railwright as rw
from railwright.report.page import Section, Table, write_page
from railwright.report.report import write_report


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
