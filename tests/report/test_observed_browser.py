"""A report with evidence, in headless Chromium."""

import re

import pytest
from playwright.sync_api import expect
from support.browser import accessibility_faults, downloaded_rows, scrolls_sideways
from support.clusters import pod
from support.dumps import built_from

from railwright.report.report import write_report

LANE_GBPS = {"NDR": 100, "HDR": 50}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """A design's report, with a dump that has slow, crossed and missing cables."""
    plan, folder = pod(64), tmp_path_factory.mktemp("observed")
    dump = built_from(plan).set_rate("gpu035 mlx5_5", "2xNDR").cross("gpu012 mlx5_3", "gpu012 mlx5_4")
    dump.cross("gpu001 mlx5_9", "gpu050 mlx5_9").cut("gpu004 mlx5_0", "leaf001")
    uplink = next(index for index, (_, far, _) in enumerate(dump.cables) if far[0] == "spine003")
    dump.cables[uplink] = *dump.cables[uplink][:2], "4xHDR"
    (folder / "dump.txt").write_text(dump.text())
    write_report(plan, folder / "report.html", evidence=folder / "dump.txt")
    return folder


def switch_ports(text):
    """From ibnetdiscover's text: for each switch and port, the far end and the rate in Gb/s."""
    switches = {}
    for name, lines in re.findall(r'^Switch.*# "(.*)".*\n((?:\[.*\n)+)', text, flags=re.M):
        ports = re.findall(r'^\[(\d+)\]\s+"\S+"\[(\d+)\].*# "(.*)" lid \d+ (\d)x(\w+)', lines, flags=re.M)
        switches[name] = {
            port: (f"{far}:{far_port}", int(lanes) * LANE_GBPS[speed])
            for port, far_port, far, lanes, speed in ports
        }
    return switches


def test_the_map_has_the_rates_and_far_ends_of_the_dump(visit, folder):
    expected, page = switch_ports((folder / "dump.txt").read_text()), visit(folder / "report.html")
    script = """(root, names) => names.map((name) => {
      const search = root.querySelector("input");
      search.value = name;
      search.dispatchEvent(new Event("input"));
      const rows = [...root.querySelectorAll("aside tbody tr")];
      return rows.map((row) => [...row.cells].map((cell) => cell.textContent));
    })"""
    tables = page.locator("#map").evaluate(script, list(expected))
    assert sum(map(len, expected.values())) == 511 + 2 * 512
    for name, rows in zip(expected, tables, strict=True):
        cabled = [row for row in rows if not row[1].startswith("no link")]
        shown = {row[0]: (re.match(r"[^:]+:\d+", row[1])[0], int(row[2].split()[0])) for row in cabled}
        assert shown == expected[name]


@pytest.mark.parametrize("phone", [False, True], ids=["desktop", "phone"])
def test_a_reader_follows_the_first_fault_to_the_map_and_back(visit, folder, phone):
    page = visit(folder / "report.html", phone=phone, dark=phone)
    expect(page.locator("#summary").get_by_text("Do first")).to_be_in_viewport()
    page.locator("#summary").get_by_role("link", name="Finding 1").click()
    finding = page.locator("#finding-1")
    finding.get_by_role("link", name="gpu035 mlx5_5:1").click()
    expect(page.locator("#map aside h3")).to_have_text("Link at gpu035 mlx5_5:1")
    expect(page.locator("#map aside h3")).to_be_in_viewport()
    expect(page.locator("#map aside")).to_contain_text("200 of 400 Gb/s")
    page.locator("#map aside").get_by_role("link", name="Finding 1").click()
    expect(finding).to_be_in_viewport()

    rack = finding.get_by_role("link", name=re.compile(r" U\d+$")).first
    place = rack.text_content()
    rack.click()
    expect(page.locator("#floor aside h3")).to_have_text(f"gpu035 in {place}")
    assert not scrolls_sideways(page)
    first = downloaded_rows(page, page.locator("#punch-list"))[0]
    assert first["Where"].startswith(f"gpu035 mlx5_5:1 ({place})")
    assert not accessibility_faults(page, "#summary, #punch-list, #findings")
