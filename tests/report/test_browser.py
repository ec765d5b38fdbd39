"""What every page shares, in headless Chromium: tables, links, charts, printing and the keyboard."""

import re
from pathlib import Path

import numpy as np
import pytest
from playwright.sync_api import expect
from support.browser import accessibility_faults, downloaded_rows, scrolls_sideways

import railwright as rw
from railwright.report.page import Link, Number, Section, Table, Tile, view_link, write_page
from railwright.report.parts import parts_section

HOSTS = Table(
    ["Host", "Rate (Gb/s)", "Time", "Size", "Place"],
    [
        ["gpu10", 1200, "1.5 s", "8G", Link("r2", "cable-7")],
        ["gpu9", None, "900 us", "512K", ("in ", Link("r10", "cable-7"))],
        ["gpu100", 1 / 3, "20 ms", Number(2**20, "1M"), ""],
        ["gpu1", np.float64(-25), "4 min", "64", "r1"],
    ],
    total=["Total", 1175, "", "", ""],
)
CABLES = Table(
    ["Cable", "Rack", *(f"Column {n}" for n in range(10))],
    [[f"cable{n}", f"r{n % 100:02}", *["a-name-that-is-wide"] * 10] for n in range(2000)],
    anchors=[f"cable-{n}" for n in range(2000)],
)


@pytest.fixture
def page_of(visit, tmp_path):
    def page_of(*sections, anchor="", **options):
        write_page(path := tmp_path / "page.html", "Pod", sections)
        return visit(path, anchor, **options)

    return page_of


@pytest.fixture(scope="module")
def bill():
    return rw.bill_of_materials(rw.design_fabric({"node": "dgx-h100", "nodes": 64}))


def column(page, number=1):
    return page.locator(f"tbody tr:visible td:nth-child({number})").all_inner_texts()


def test_a_table_sorts_by_value_with_unknown_values_and_the_total_last(page_of):
    page = page_of(Section("Hosts", table=HOSTS))
    for name, ascending, descending in (
        ("Host", "1 9 10 100", "100 10 9 1"),
        ("Rate", "1 100 10 9", "10 100 1 9"),
        ("Time", "9 100 10 1", "1 10 100 9"),
        ("Size", "1 9 100 10", "10 100 9 1"),
        ("Place", "9 1 10 100", "10 1 9 100"),
    ):
        header = page.locator("th", has_text=name)
        header.get_by_role("button").focus()
        for direction, order in (("ascending", ascending), ("descending", descending), (None, "10 9 100 1")):
            page.keyboard.press("Enter")
            assert column(page) == [f"gpu{number}" for number in order.split()], name
            assert header.get_attribute("aria-sort") == direction
            assert page.locator("tr").last.inner_text().startswith("Total")
    assert not page.get_by_role("searchbox").count()


def test_the_csv_has_whole_numbers_and_no_formulas(page_of):
    names = ["=1+1", " @SUM(A1)", "-x", 'a,"b"\nc', "Zürich", "`id` <b>"]
    numbers = [1 / 3, -1234567.891, 1e-7, None, 2**60 + 1, "-1,250.5"]
    page = page_of(Section("Odd", table=Table(["+Name", "x"], list(zip(names, numbers, strict=True)))))
    rows = downloaded_rows(page, page)
    assert [row["'+Name"] for row in rows] == [*(f"'{name}" for name in names[:3]), *names[3:]]
    assert [row["x"] for row in rows] == [
        repr(1 / 3),
        "-1234567.891",
        "0.0000001",
        "",
        str(2**60 + 1),
        "-1250.5",
    ]
    with page.expect_download() as download:
        page.get_by_role("button", name="CSV").click()
    assert download.value.suggested_filename == "pod-odd.csv"
    assert Path(download.value.path()).read_bytes().startswith(b"\xef\xbb\xbf")


def test_a_long_table_shows_its_start_and_filters_sorts_and_downloads_it_all(page_of):
    page = page_of(Section("Cables", table=CABLES))
    assert len(column(page)) == 25
    assert page.locator(".scrolls").get_attribute("tabindex") == "0"
    tools = page.locator(".table-tools")
    assert len(downloaded_rows(page, tools)) == 2000
    page.locator("th button").first.dblclick()
    assert column(page)[0] == "cable1999"
    tools.get_by_role("searchbox").fill("R07 cable1")
    wanted = [f"cable{n}" for n in (*range(1907, 1000, -100), 107)]
    assert column(page) == wanted == [row["Cable"] for row in downloaded_rows(page, tools)]
    expect(tools).to_contain_text("11 of 2,000 rows")
    tools.get_by_role("searchbox").fill("r0")
    page.locator(".more", has_text="Show all 200 rows").click()
    assert len(column(page)) == 200


def test_a_link_reveals_a_row_that_is_folded_far_down_or_filtered_out(page_of):
    links = (Link("to the row", "cable-1500"), " ", view_link("to the map", "map", "leaf1:7 100%"))
    sections = Section("Start", [links]), Section("All", parts=[Section("Cables", table=CABLES, folded=True)])
    page = page_of(*sections, anchor="cable-1500")
    expect(page.locator("#cable-1500")).to_be_in_viewport()
    page.locator("input").fill("r07")
    expect(page.locator("#cable-1500")).to_be_hidden()
    page.locator("summary").click()
    page.get_by_text("to the row").click()
    expect(page.locator("#cable-1500")).to_be_in_viewport()
    page.get_by_text("to the map").click()
    page.mouse.wheel(0, 300)
    expect(page.locator("nav [aria-current=true]")).to_have_count(1)


def test_sections_are_named_after_their_headings_and_reached_by_keyboard(page_of):
    first = Section("Parts & cost", parts=[Section("Notes")])
    page = page_of(first, Section("Notes"), Section("Map"), Section("Hosts", table=HOSTS, anchor="own"))
    ids = page.locator("main [id]").evaluate_all("parts => parts.map((part) => part.id)")
    assert ids == ["parts-cost", "notes-2", "notes", "map-2", "own"]
    page.keyboard.press("Tab")
    expect(page.get_by_text("Skip to the content")).to_be_in_viewport(ratio=1)
    page.keyboard.press("Enter")
    page.keyboard.press("Tab")
    expect(page.get_by_role("button", name="CSV")).to_be_focused()


def test_markup_and_backticks_in_names_stay_text(page_of):
    name = "<b>x</b><a href='y'>&amp;\"a`b`c</a></script>"
    bars = {"type": "bar", "name": name, "x": [name], "y": [1], "text": [name]}
    figure = {"data": [bars], "layout": {"showlegend": True, "yaxis": {"title": {"text": name}}}}
    table = Table([name], [[name], [(name,)], [Link(name, name)]])
    page = page_of(Section(name, [name, "Run `ibstat -l`."], figure, table, [Tile(name, name)], lead=name))
    for part in (".legendtext", ".xtick text", ".ytitle", ".bartext", "th", "h2", ".lead", "strong", "nav a"):
        expect(page.locator(part)).to_have_text(name)
    assert column(page) == [name] * 3
    expect(page.locator("code")).to_have_text(["ibstat -l"])


def test_the_parts_multiply_out(page_of, bill):
    page = page_of(parts_section(bill))
    rows = downloaded_rows(page, page.locator("#bill-of-materials"))
    assert [(row["Part"], int(row["Quantity"])) for row in rows] == [(i.part, i.quantity) for i in bill.items]
    priced = [row for row in rows if row["Price"] != "no price"]
    assert {row["Price"] for row in priced} == {"estimate", "included"}
    for row in priced:
        assert int(row["Quantity"]) * float(row["Unit price (USD)"]) == float(row["Cost (USD)"])
    cost = sum(float(row["Cost (USD)"]) for row in priced)
    assert cost == pytest.approx(bill.total.cost)
    expect(page.locator("#bill-of-materials tfoot")).to_contain_text(f"{cost:,.2f}")
    assert sum(float(row["Power (W)"] or 0) for row in rows) == pytest.approx(bill.total.power_w)
    assert sum(float(row["Cost (USD)"]) for row in downloaded_rows(page, page)) == pytest.approx(cost)
    expect(page.locator("figcaption")).to_contain_text("Chart of Estimated cost (USD). Switches")
    assert not accessibility_faults(page)


def test_on_a_phone_the_prices_are_in_view_and_a_swipe_over_a_chart_scrolls(page_of, bill):
    page = page_of(parts_section(bill), phone=True, dark=True)
    expect(page.locator(".chart .bars").first).to_be_in_viewport()
    box, session = page.locator(".nsewdrag").bounding_box(), page.context.new_cdp_session(page)
    for step, kind in enumerate(("touchStart", *["touchMove"] * 8)):
        finger = {"x": box["x"] + 50, "y": box["y"] + 40 - 20 * step}
        session.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [finger]})
    page.wait_for_function("() => scrollY > 100")
    session.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    edges = page.locator("td").evaluate_all(
        "cells => cells.map((cell) => cell.getBoundingClientRect().right)"
    )
    assert max(edges) <= 390
    assert not scrolls_sideways(page)
    assert not accessibility_faults(page)


def test_one_table_prints_alone_with_every_row_and_column(page_of):
    cables = Table(CABLES.header, CABLES.rows[:120])
    page = page_of(Section("Hosts", table=HOSTS), Section("Cables", table=cables), dark=True)
    page.evaluate("() => { window.print = () => dispatchEvent(new Event('beforeprint')); }")
    page.get_by_role("button", name="Print Cables").click()
    page.emulate_media(media="print")
    page.set_viewport_size({"width": 965, "height": 700})  # US Letter on its side, within the margins
    text = page.locator("body").inner_text()
    assert len(column(page)) == 120
    assert text.startswith("Pod\nCables")
    assert not re.search("gpu|Hosts|CSV|Show", text)
    assert not scrolls_sideways(page)
    expect(page.locator("body")).to_have_css("color", "rgb(27, 35, 48)")
    sizes = re.findall(rb"/MediaBox \[0 0 ([\d.]+) ([\d.]+)\]", page.pdf(prefer_css_page_size=True))
    assert sizes
    assert all(float(width) > float(height) for width, height in sizes)
    page.emulate_media(media="screen")
    expect(page.locator(".printed")).to_have_count(0)
