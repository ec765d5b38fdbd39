"""The map and the floor plan in headless Chromium. Every test also fails on a console error or a request."""

import os

import pytest
from playwright.sync_api import expect, sync_playwright
from support.clusters import pod
from support.dumps import Dump, rail_tree
from support.tools import require_tools

import railwright as rw
from railwright.report.report import write_report

FLAGS = "gpu quic background-networking component-update sync"
MARKUP = "</script><b/id=odd>&amp;"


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


def cell(page, name, viewer="map"):
    return page.locator(f"#{viewer} .stage").get_by_label(name, exact=True)


def test_clicks_open_a_pod_a_switch_and_a_port(visit, design):
    page = visit(design)
    panel = page.locator("#map aside")
    expect(page.locator(".chart .main-svg:first-child")).to_have_count(4, timeout=30_000)
    assert page.locator("#map .stage [data-fault=error]").count() == 1
    expect(cell(page, "gpu135")).to_have_attribute("data-limit", "")
    page.get_by_label("Open Pod 2").click()
    expect(page.locator(".crumbs")).to_contain_text("Pod 2")
    cell(page, "leaf036").click()
    expect(panel).to_contain_text("leaf, rail 3")
    expect(panel).to_contain_text("Bottleneck, at port 7")
    expect(panel.locator("tbody tr")).to_have_count(64)
    expect(page.locator("#map path")).to_have_count(64)
    panel.get_by_label("Port 7", exact=True).click()
    expect(panel).to_contain_text("gpu135 mlx5_5:1")
    expect(panel).to_contain_text("200 Gb/s")
    page.get_by_role("button", name="Health").click()
    expect(page.locator("#map .legend")).to_contain_text("no fault known")
    page.get_by_role("button", name="Whole fabric").click()
    expect(page.locator("#map .pod")).to_have_count(4)


def test_search_and_keys(visit, design):
    page = visit(design)
    search, panel = page.locator("#map input"), page.locator("#map aside")
    search.fill("nonesuch")
    expect(panel).to_contain_text("No host or switch")
    search.fill("GPU50")
    expect(panel).to_contain_text("10 matches")
    search.press("Enter")
    expect(page.locator(".crumbs")).to_contain_text("Pod 4")
    for key in ("Tab", "ArrowRight", "Enter"):
        page.keyboard.press(key)
    expect(panel.locator("h4")).to_contain_text("gpu501")
    page.keyboard.press("Escape")
    page.keyboard.press("Escape")
    expect(page.locator("#map .pod")).to_have_count(4)


def test_a_rack_opens_to_its_elevation(visit, design):
    page = visit(design)
    cell(page, "r01-02", "floor").click()
    expect(page.locator("#floor .box b")).to_have_text(["gpu005", "gpu006", "gpu007", "gpu008"])
    page.locator("#floor input").fill("spine070")
    expect(page.locator("#floor .box.chosen")).to_contain_text("spine070")
    page.get_by_role("button", name="Power").click()
    expect(page.locator("#floor .legend")).to_contain_text("kW")


def test_markup_in_names_stays_text(visit, tmp_path):
    dump, path = tmp_path / "dump.txt", tmp_path / "report.html"
    dump.write_text(rail_tree(hosts=4).set_rate("n3 mlx5_2", "2xHDR").text().replace("l0-2", MARKUP))
    write_report(rw.load_fabric(dump, node="dgx-a100"), path, evidence=dump, title=MARKUP)
    page = visit(path)
    assert page.title() == MARKUP
    cell(page, MARKUP).scroll_into_view_if_needed()
    cell(page, MARKUP).click()
    cell(page, "n3").hover()
    cell(page, MARKUP).hover()
    for part in (
        "#map .tooltip",
        "#map aside h4",
        "#map .stage",
        "#finding-1",
        "#summary",
    ):
        expect(page.locator(part)).to_contain_text(MARKUP)
    cell(page, "n3").click()
    expect(page.locator("#map aside table")).to_contain_text(MARKUP)
    assert not page.locator("#odd").count()


@pytest.mark.parametrize(
    "fabric",
    [
        lambda: Dump().cable("a mlx5_0", "b mlx5_0").fabric(),
        lambda: Dump().cable("s", "s").cable("s", "t").fabric(),
        lambda: pod(27, topology="torus"),
        lambda: rw.design_fabric(
            {"node": "gb200-nvl72", "gpus": 288, "sites": {"count": 2, "distance": "1km"}}
        ),
    ],
    ids=["no switch", "no host", "torus", "two sites"],
)
def test_other_shapes_draw_and_open(visit, tmp_path, fabric):
    write_report(fabric(), path := tmp_path / "report.html")
    page = visit(path)
    page.locator("#map .stage .cell").first.click()
    expect(page.locator("#map aside tbody tr").first).to_be_visible()
