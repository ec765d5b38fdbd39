"""The map and the floor plan in headless Chromium. Every test also fails on a console error or a request."""

import re
from dataclasses import replace
from urllib.parse import quote

import pytest
from playwright.sync_api import expect
from support.browser import accessibility_faults, scrolls_sideways
from support.clusters import pod
from support.dumps import Dump, rail_tree

import railwright as rw
from railwright.fabric.conditions import health_under
from railwright.report.fabric_map import map_section
from railwright.report.floor import floor_section
from railwright.report.marks import Mark
from railwright.report.page import Section, view_link, write_page
from railwright.report.report import write_report

MARKUP = "</script><b/id=odd>&amp;"
WIDTHS = pytest.mark.parametrize("phone", [False, True], ids=["desktop", "phone"])


def write_viewers(path, fabric, marks=(), planned_gbps=None):
    """A page that is quick to load: no charts, and a finding, far below the map, that links to it."""
    health = health_under(None, fabric)
    link = view_link("on the map", "map", "gpu003 mlx5_5:1")
    sections = [
        map_section(fabric, health, marks, None, None, by_health=True, planned_gbps=planned_gbps),
        Section("Filler", ["."] * 40),
        Section("Findings", parts=[Section("A slow link", [link], anchor="finding-1")]),
        *([floor_section(fabric)] if len(fabric.racks) else []),
    ]
    write_page(path, "Viewers", sections)
    return path


def port_row(fabric, name):
    return next(row for row in range(len(fabric.ports)) if fabric.port_name(row) == name)


@pytest.fixture(scope="module")
def plan():
    return pod(64)


@pytest.fixture(scope="module")
def built(tmp_path_factory, plan):
    """gpu003 has a slow link, gpu012 two crossed cables, and gpu040 lacks the cable of mlx5_0."""
    a, b, slow, lost = (
        port_row(plan, name)
        for name in ("gpu012 mlx5_3:1", "gpu012 mlx5_4:1", "gpu003 mlx5_5:1", "gpu040 mlx5_0:1")
    )
    devices, rates = plan.ports.device.copy(), plan.links.rate_gbps.copy()
    devices[[a, b]], rates[slow // 2] = devices[[b, a]], 100
    links = [link for link in range(len(plan.links)) if link != lost // 2]
    fabric = replace(
        plan,
        ports=replace(plan.ports, device=devices).take([2 * link + end for link in links for end in (0, 1)]),
        links=replace(plan.links, rate_gbps=rates).take(links),
    )
    crossed, missing = (
        [(plan.port_name(row), plan.port_name(row ^ 1)) for row in rows] for rows in ((a, b), (lost,))
    )
    marks = [
        Mark("warning", "Finding 1: slow", links=[links.index(slow // 2)], anchor="finding-1"),
        Mark("warning", "Crossed", links=[links.index(a // 2), links.index(b // 2)], planned=crossed),
        Mark("error", "Missing", planned=[*missing, ("gpu999 mlx5_0:1", "leaf099:1")]),
    ]
    path = tmp_path_factory.mktemp("built") / "page.html"
    return write_viewers(path, fabric, marks, plan.links.rate_gbps[links])


@pytest.fixture(scope="module")
def design(tmp_path_factory):
    """Four pods, with a slow cable in the second and a failed spine in the third."""
    path = tmp_path_factory.mktemp("design") / "report.html"
    write_report(pod(512), path, conditions=rw.Conditions(slowed={"leaf036:7": 0.5}, failed=["spine070"]))
    return path


def cell(page, name, viewer="map"):
    return page.locator(f"#{viewer} .stage").get_by_label(name, exact=True)


def heading(page, viewer="map"):
    return page.locator(f"#{viewer} aside h3")


def headings_for(page, queries, viewer="map"):
    """The panel's heading after each search."""
    script = """(root, queries) => queries.map((query) => {
      const search = root.querySelector("input");
      search.value = query;
      search.dispatchEvent(new Event("input"));
      return root.querySelector("aside h3").textContent;
    })"""
    return dict(zip(queries, page.locator(f"#{viewer}").evaluate(script, list(queries)), strict=True))


def place_of(fabric, box):
    row = fabric.boxes.name.tolist().index(box)
    return fabric.racks.name[fabric.boxes.rack[row]], int(fabric.boxes.unit[row])


def port_rows(page):
    rows = page.locator("#map aside tbody tr").all_inner_texts()
    return [" ".join(row.split()) for row in rows]


def test_search_finds_names_ports_and_racks(visit, built, plan):
    (rack, unit), link = place_of(plan, "gpu003"), "Link at gpu003 mlx5_5:1"
    spellings = "gpu003 mlx5_5", "gpu003 mlx5_5:1", "  GPU003   MLX5_5 : 1 ", "gpu003/mlx5_5", "gpu003 HCA-6"
    expected = dict.fromkeys([*spellings, "gpu003 mlx5_5:1 to leaf004:3", "gpu003 mlx5_5 -> leaf004"], link)
    expected |= {f"gpu003 mlx5_5:1 ({rack} U{unit})": link, f"gpu003, {rack} U{unit}": "gpu003"}
    expected |= dict.fromkeys(["leaf004:3", "Leaf004 port 3"], "Link at leaf004:3")
    units = f"{rack} U{unit}", f"{rack.upper()} u{unit + 3}", f"{rack} U{unit} OSFP4P2"
    expected |= dict.fromkeys(["gpu003", " GPU003", "gpu003.example.com", *units], "gpu003")
    expected |= {rack: f"Rack {rack}", "gpu00": "9 matches", "gpu[001-003,010]": "4 matches"}
    expected |= {"gpu012 mlx5_3:1, mlx5_4:1": "2 matches", "mlx5_5": "64 matches", "gpu003 mlx": "8 matches"}
    expected |= {
        name: f"Nothing matches \u201c{name}\u201d" for name in ("nonesuch", "gpu[9-1]", "(.*", "7:")
    }
    page = visit(built)
    assert headings_for(page, expected) == expected

    on_floor = dict.fromkeys(["gpu003", *spellings, *units], f"gpu003 in {rack} U{unit}")
    on_floor |= {rack: f"Rack {rack}", "gpu00": "9 matches", "nonesuch": expected["nonesuch"]}
    assert headings_for(page, on_floor, "floor") == on_floor

    page.locator("#map input").fill("leaf004:99")
    expect(page.locator("#map aside")).to_contain_text("It has no link at \u201c99\u201d")


def test_search_finds_a_dumps_guids_and_a_plans_places(visit, tmp_path):
    """The dump gives its devices the GUIDs 0x1000, 0x1010 and so on, and adds a port's number for its own."""
    fabric = rail_tree().fabric()
    places = ["A03 U12 p1" if fabric.port_name(row) == "l0-0:1" else "" for row in range(len(fabric.ports))]
    fabric = replace(fabric, ports=replace(fabric.ports, place=places))
    page = visit(write_viewers(tmp_path / "page.html", fabric))
    switch = "0x1000", "0x0000000000001000", "S-0000000000001000", "0000:0000:0000:1000", "0X1000 "
    adapter = "0x1010", "H-0000000000001010", "00:00:00:00:00:00:10:10", "0000000000001011", "GUID 0x1011"
    expected = dict.fromkeys(switch, "l0-0") | dict.fromkeys(adapter, "Link at n1 mlx5_0:1")
    expected |= dict.fromkeys(["A03 U12 p1", "a03"], "Link at l0-0:1")
    expected |= {"0x1000:2": "Link at l0-0:2", "0x1001": "Nothing matches \u201c0x1001\u201d"}
    assert headings_for(page, expected) == expected
    expect(page.locator("main")).to_contain_text("name the server, such as --node dgx-h100")


def test_search_finds_interfaces_and_macs(visit, tmp_path):
    fabric = Dump().cable("s", "a mlx5_0").cable("s", "b mlx5_0").cable("t", "b mlx5_1").fabric()
    names = list(map(fabric.port_name, range(len(fabric.ports))))
    interfaces = {"s:1": "swp1s0", "s:2": "Ethernet1/2", "t:1": "swp1s0"}
    aliases = {"a mlx5_0:1": "0c:42:a1:00:be:ef", "b mlx5_1:1": "enp24s0np0"}
    interface, alias = ([given.get(name, "") for name in names] for given in (interfaces, aliases))
    fabric = replace(fabric, ports=replace(fabric.ports, interface=interface, alias=alias))
    macs = "0c:42:a1:00:be:ef", "0C-42-A1-00-BE-EF", "0c42.a100.beef", "0c42a100beef", "00:be:ef"
    expected = dict.fromkeys(macs, "Link at a mlx5_0:1") | {"swp1s0": "2 matches"}
    expected |= dict.fromkeys(["s:Ethernet1/2", "s ethernet1/2", "Ethernet1/2"], "Link at s:Ethernet1/2")
    expected |= dict.fromkeys(["s:Et1/2", "s Eth 1/2", "Et1/2"], "Link at s:Ethernet1/2")
    expected |= dict.fromkeys(["enp24s0np0", "b enp24s0np0"], "Link at b mlx5_1:1")
    assert headings_for(visit(write_viewers(tmp_path / "page.html", fabric)), expected) == expected


@WIDTHS
def test_a_reader_follows_a_finding_to_the_map_and_the_floor_and_back(visit, built, plan, phone):
    page = visit(built, "finding-1", phone=phone)
    rack, unit = place_of(plan, "gpu003")
    page.get_by_role("link", name="on the map", exact=True).click()
    expect(heading(page)).to_have_text("Link at gpu003 mlx5_5:1")
    expect(heading(page)).to_be_in_viewport()
    expect(page.locator("#map aside > div")).to_be_focused()
    expect(page.locator("#map aside")).to_contain_text("100 of 400 Gb/s")
    expect(page.locator("#map text")).to_have_text("100 of 400 Gb/s")

    page.locator("#map aside").get_by_role("link", name=f"{rack} U{unit}").click()
    expect(heading(page, "floor")).to_have_text(f"gpu003 in {rack} U{unit}")
    expect(heading(page, "floor")).to_be_in_viewport()
    expect(page.locator("#floor .box.chosen[data-fault=warning] b")).to_have_text("gpu003")
    expect(cell(page, rack, "floor")).to_have_attribute("data-fault", "warning")
    assert not scrolls_sideways(page)
    page.locator("#floor aside").get_by_role("link", name="Finding 1").click()
    expect(page.locator("#finding-1")).to_be_in_viewport()

    for viewer in ("floor", "map"):
        page.go_back()
        expect(page).to_have_url(re.compile(f"#{viewer}=gpu003"))
        expect(heading(page, viewer)).to_be_in_viewport()
    page.go_back()
    expect(heading(page)).to_have_text("Faults and limits")
    expect(page.locator("#finding-1")).to_be_in_viewport()


def test_crossed_and_missing_cables_show_at_both_ends(visit, built):
    page = visit(built, "map=gpu012")
    assert port_rows(page)[:3] == [
        "mlx5_0:1 leaf001:12 400",
        "mlx5_3:1 leaf003:12 plan: leaf002:12 400",
        "mlx5_4:1 leaf002:12 plan: leaf003:12 400",
    ]
    expect(page.locator("#map path.planned")).to_have_count(2)
    for name, row in {
        "leaf002": "12 gpu012 mlx5_4:1 plan: gpu012 mlx5_3:1 400",
        "gpu040": "mlx5_0:1 no link plan: leaf009:8",
        "leaf009": "8 no link plan: gpu040 mlx5_0:1",
        "leaf004": "3 gpu003 mlx5_5:1 100 of 400",
    }.items():
        cell(page, name).click()
        assert row in port_rows(page)
    for name, text in {
        "leaf009:8": "leaf009:8 has no link. The plan has gpu040 mlx5_0:1.",
        "gpu040 mlx5_0": "gpu040 mlx5_0:1 has no link. The plan has leaf009:8.",
        "gpu999": "The plan has it, but it was not found.",
    }.items():
        page.locator("#map input").fill(name)
        expect(page.locator("#map aside")).to_contain_text(text)
    expect(page.locator("#map .stage [data-fault=error]")).to_have_text(["leaf009", "gpu040"])


def test_a_link_below_its_peers_shows_in_a_dump(visit, tmp_path):
    fabric = rail_tree(hosts=4).set_rate("n3 mlx5_2", "1xHDR").fabric()
    rows = port_rows(visit(write_viewers(tmp_path / "page.html", fabric), "map=n3"))
    assert rows == [f"mlx5_{rail}:1 l0-{rail}:3 {'50 of ' if rail == 2 else ''}200" for rail in range(8)]


def test_each_view_has_an_address_and_back_returns_to_it(visit, design):
    page = visit(design)
    panel = page.locator("#map aside")
    assert page.locator("#map .stage [data-fault=error]").count() == 1
    page.get_by_label("Open Pod 2").click()
    page.get_by_role("button", name="Health").click()
    assert page.url.endswith("#map=&pod=2&colour=health")
    cell(page, "leaf036").click()
    expect(panel).to_contain_text("Bottleneck, at port 7")
    expect(panel.locator("tbody tr")).to_have_count(64)
    expect(page.locator("#map path")).to_have_count(64)
    panel.get_by_label("Port 7", exact=True).click()
    assert page.url.endswith("#map=leaf036:7&colour=health")

    page.reload()
    expect(heading(page)).to_be_in_viewport()
    expect(panel).to_contain_text("gpu135 mlx5_5:1")
    expect(page.locator("#map .legend")).to_contain_text("no fault known")
    page.go_back()
    expect(heading(page)).to_have_text("leaf036")
    page.go_back()
    expect(page.locator(".crumbs")).to_contain_text("Pod 2")
    page.go_back()
    expect(page.locator("#map .legend")).to_contain_text("idle")
    page.go_back()
    expect(page.locator("#map .pod")).to_have_count(4)

    page.goto(f"{design.as_uri()}#map=%E0%A4%A&pod=99&colour=none")
    expect(heading(page)).to_contain_text("Nothing matches")
    page.goto(f"{design.as_uri()}#floor=r01-02&colour=power")
    expect(page.locator("#floor .box b")).to_have_text(["gpu005", "gpu006", "gpu007", "gpu008"])
    expect(page.locator("#floor .legend")).to_contain_text("kW")


def test_the_busiest_links_are_ranked_and_lead_to_the_map(visit, design):
    """The rings all run at the pace of the link at half its rate, so other hosts' links are half as busy."""
    page = visit(design)
    table = page.locator("#busiest-links tbody")
    rows = [row.locator("td").all_text_contents() for row in table.locator("tr").all()]
    [rank, load, *ends, rate, count, _], *others = rows
    assert (rank, set(ends), rate, count) == ("1", {"gpu135 mlx5_5:1", "leaf036:7"}, "200", "1")
    hosts = [row for row in others if row[-1].startswith("host and leaf")]
    assert sum(int(row[5].replace(",", "")) for row in hosts) == 512 * 8 - 1
    assert float(hosts[0][1]) == pytest.approx(float(load) / 2, abs=0.1)
    loads = [float(row[1]) for row in rows]
    assert loads == sorted(loads, reverse=True)
    table.get_by_role("link", name="leaf036:7").click()
    expect(page.locator("#map aside")).to_contain_text("200 of 400 Gb/s")
    table.get_by_role("link", name="host and leaf").first.click()
    expect(page.locator("#map aside")).to_contain_text(f"{hosts[0][5]} links at")


def test_keys_alone_search_and_move(visit, built):
    page = visit(built, "map=")
    keys = page.keyboard
    page.locator("#map input").focus()
    keys.type("GPU05")
    expect(heading(page)).to_have_text("10 matches")
    for key in ("Enter", "Tab", "Tab", "Tab", "Enter"):
        keys.press(key)
    expect(heading(page)).to_have_text("gpu051")
    for key in ("Shift+Tab", "ArrowRight", "Enter"):
        keys.press(key)
    expect(heading(page)).to_have_text("gpu052")
    expect(cell(page, "gpu052")).to_be_focused()
    keys.press("Escape")
    expect(heading(page)).to_have_text("Faults and limits")
    for expected in ("gpu052", "gpu051", "10 matches", "Faults and limits"):
        page.go_back()
        expect(heading(page)).to_have_text(expected)


def test_a_phone_shows_the_result_and_a_finger_scrolls_the_page(visit, built):
    page = visit(built, phone=True)
    touch = page.context.new_cdp_session(page)
    for viewer in ("map", "floor"):
        page.locator(f"#{viewer} input").tap()
        page.keyboard.type("leaf009")
        page.keyboard.press("Enter")
        expect(heading(page, viewer)).to_contain_text("leaf009")
        expect(heading(page, viewer)).to_be_in_viewport()
        assert not scrolls_sideways(page)

        stage = page.locator(f"#{viewer} .stage")
        stage.evaluate("node => node.scrollIntoView({block: 'center'})")
        box, before = stage.bounding_box(), page.evaluate("scrollY")
        for kind, down in (("Start", 0), ("Move", 60), ("Move", 120), ("Cancel", None)):
            finger = [] if down is None else [{"x": 200, "y": box["y"] + box["height"] / 2 + down}]
            touch.send("Input.dispatchTouchEvent", {"type": f"touch{kind}", "touchPoints": finger})
        page.wait_for_function(f"() => scrollY < {before - 50}")
    cell(page, "gpu060").tap()
    expect(heading(page)).to_have_text("gpu060")
    expect(heading(page)).to_be_in_viewport()


@pytest.mark.parametrize(("phone", "dark"), [(False, False), (True, True)], ids=["light", "dark phone"])
def test_axe_finds_nothing_serious(visit, built, phone, dark):
    page = visit(built, phone=phone, dark=dark)
    assert not accessibility_faults(page, ".viewer")
    for viewer in ("map", "floor"):
        page.locator(f"#{viewer} input").fill("gpu040")
    assert not accessibility_faults(page, ".viewer")


def test_markup_in_names_stays_text(visit, tmp_path):
    dump, path = tmp_path / "dump.txt", tmp_path / "report.html"
    dump.write_text(rail_tree(hosts=4).set_rate("n3 mlx5_2", "2xHDR").text().replace("l0-2", MARKUP))
    write_report(rw.load_fabric(dump, node="dgx-a100"), path, evidence=dump, title=MARKUP)
    page = visit(path, f"map={quote(MARKUP)}")
    assert page.title() == MARKUP
    cell(page, MARKUP).hover()
    for part in ("#map .tooltip", "#map aside h3", "#map .stage", "#finding-1", "#busiest-links"):
        expect(page.locator(part)).to_contain_text(MARKUP)
    cell(page, "n3").click()
    page.locator("#map aside table").get_by_role("link", name=MARKUP).click()
    expect(heading(page)).to_have_text(MARKUP)
    page.locator("#map input").fill(f"x{MARKUP}")
    expect(heading(page)).to_contain_text(f"x{MARKUP}")
    assert not page.locator("#odd").count()


@pytest.mark.parametrize(
    "fabric",
    [
        lambda: Dump().cable("a mlx5_0", "b mlx5_0").fabric(),
        lambda: Dump().cable("s", "s").cable("s", "t").fabric(),
        lambda: Dump().cable("a", "a mlx5_0").cable("a", "b mlx5_0").fabric(),
        lambda: pod(27, topology="torus"),
        lambda: rw.design_fabric(
            {"node": "gb200-nvl72", "gpus": 288, "sites": {"count": 2, "distance": "1km"}}
        ),
    ],
    ids=["no switch", "no host", "a switch named as a host", "torus", "two sites"],
)
def test_other_shapes_draw_and_open(visit, tmp_path, fabric):
    page = visit(write_viewers(tmp_path / "page.html", fabric()))
    first = page.locator("#map .stage .cell").first
    name = first.get_attribute("aria-label")
    first.click()
    expect(heading(page)).to_have_text(name)
    page.locator("#map aside tbody a").first.click()
    expect(heading(page)).to_contain_text(f"Link at {name}")
