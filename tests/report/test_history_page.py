"""The page of `history`, as a reader uses it."""

import time

import pytest
from support import outputs as o
from support.browser import accessibility_faults, downloaded_rows, scrolls_sideways
from support.prometheus import prometheus

import railwright as rw

BOOT = "[Mon Dec 21 09:00:00 2026] Linux version 5.15.0-91-generic (buildd@lcy02) #101-Ubuntu SMP\n"
KNOWN = "issues:\n  - {where: n3, ticket: OPS-<b>7, expires: 2999-01-01}\n"


def counters(downs, ports=1):
    values = {"link_downed": downs, "symbol_error": 0, "port_xmit_data": 5}
    return "".join(
        f"/sys/class/infiniband/mlx5_{nic}/ports/1/counters/{name}:{value}\n"
        for nic in range(ports)
        for name, value in values.items()
    )


def week(folder, **totals):
    """Each host's total of link-downs on each day from 2026-12-19. None is a day without its file."""
    files = {
        f"2026-12-{19 + day}/{host}/counters": counters(total)
        for host, own in totals.items()
        for day, total in enumerate(own)
        if total is not None
    }
    return o.saved(files, folder)


def traces(page, part):
    """What the chart in a part draws, by name."""
    part.locator(".main-svg").first.wait_for()
    return {one["name"]: one for one in part.locator(".chart").evaluate("chart => chart.data")}


@pytest.mark.parametrize("phone", [False, True])
def test_a_reader_follows_an_issue_to_its_trend(cli, write, visit, tmp_path, phone):
    totals = {
        "n1": (0, 24, 48, None, 528),
        "n2": (0, 0, 0, 0, 9),
        "n3": (0, 9, 18, 27, 36),
        "n4": (0, 9, 9, 9, 9),
    }
    root = week(tmp_path / "h", **totals)
    o.saved({"2026-12-21/n1/dmesg": BOOT}, root)
    done = cli(
        "history", root, "--known", write(KNOWN, "known.yaml"), "--report", path := tmp_path / "h.html"
    )
    answer = "4 issues: 1 new, 1 getting worse, 1 silenced, 1 resolved."
    assert done.stdout.startswith(answer) and done.stdout.count("reseat") == 1
    page = visit(path, phone=phone, dark=phone)
    assert page.get_by_text(answer).bounding_box()["y"] < 300
    rows = downloaded_rows(page, page.locator("#issues"))
    assert [(row["Where"][:2], row["State"]) for row in rows] == [
        *(("n2", "New"), ("n1", "Getting worse")),
        *(("n3", "Silenced"), ("n4", "Resolved")),
    ]
    page.locator("#issues").get_by_role("link", name="n1 mlx5_0:1").click()
    drawn = traces(page, part := page.locator(":target"))
    assert drawn["per hour"]["y"] == [None, 1, 1, None, 10]  # 480 in the last two days
    assert (drawn["No data"]["x"], drawn["Reboot"]["x"]) == (["2026-12-22"], ["2026-12-21"])
    assert "reseat" in part.inner_text()
    page.locator("#issues").get_by_role("link", name="n3 mlx5_0:1").click()
    assert "Silenced" in traces(page, part) and "OPS-<b>7" in part.inner_text()
    page.get_by_text("What lacked evidence").click()
    assert "link-degraded" in page.locator("#not-checked table").text_content()
    assert not scrolls_sideways(page) and accessibility_faults(page) == []


def test_links_that_drop_together_mark_a_reboot(tmp_path):
    files = {f"2026-12-{19 + day}/n1/counters": counters(total, 8) for day, total in enumerate((0, 0, 1, 1))}
    (note,) = rw.read_history(o.saved(files, tmp_path)).issues
    assert [point.rebooted for point in note.points] == [(), (), ("n1",), ()]


def test_a_log_beside_the_folders_dates_its_reboot_once(tmp_path):
    root = o.saved({"n1/dmesg": BOOT}, week(tmp_path, n1=(0, 9, 18, 27)))
    (issue,) = rw.read_history(root).issues
    assert [point.rebooted for point in issue.points] == [(), (), ("n1",), ()]


def test_a_gap_in_prometheus_is_drawn_as_one(visit, tmp_path):
    start = int(time.time()) - 6 * 3600
    flaps = [(start + 60 * minute, minute // 2) for minute in range(360) if not 100 < minute < 250]
    series = {'node_infiniband_link_downed_total{instance="gpu001:9100",device="mlx5_0",port="1"}': flaps}
    with prometheus(tmp_path, series) as url:
        history = rw.read_history(prometheus=url, since="6h")
    rw.write_history_report(history, path := tmp_path / "h.html")
    page = visit(path, "issue-1")
    drawn = traces(page, page.locator(":target"))
    rates = dict(zip(history.intervals, drawn["per hour"]["y"], strict=True))
    assert history.gaps and set(history.gaps) <= set(drawn["No data"]["x"])
    assert {rates[gap] for gap in history.gaps} == {None} and any(rates.values())


def test_the_page_never_replaces_an_input(cli, tmp_path):
    root = week(tmp_path / "h", n1=(0, 0))
    assert "is an input" in cli("history", root, "--report", root / "2026-12-19/n1/counters").stderr
    assert cli("history", root, "--report", tmp_path / "h.html").exit_code == 0
    assert "No issue was seen." in (tmp_path / "h.html").read_text()
