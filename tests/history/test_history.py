"""Weeks in the life of a small cluster, as the files that its operators would save."""

import json
import shutil
from datetime import UTC, datetime, timedelta

import pytest
from support import outputs as o
from support.dumps import rail_tree
from support.lldp import as_built, cables_of, sonic_status

import railwright as rw

XID = "NVRM: Xid (PCI:0000:1b:00): 79, pid=1, GPU has fallen off the bus."
USUAL = "[Fri Dec 18 01:00:00 2026] mlx5_core 0000:18:00.0: firmware version: 28.39.1002\n"


def days(*bundles, **beside):
    """From 2026-12-19 on. None is a day without a folder."""
    return beside | {
        f"2026-12-{19 + day}/{name}": text
        for day, own in enumerate(bundles)
        for name, text in (own or {}).items()
    }


@pytest.fixture
def history(tmp_path):
    return lambda *bundles, known=None, **beside: rw.read_history(
        o.saved(days(*bundles, **beside), tmp_path / "h"), known=known
    )


def alarms(history):
    return [(one.rule, one.subject, one.state) for one in history.issues if one.severity != "info"]


def statuses(issue):
    return "".join(point.status[0] for point in issue.points)


def sysfs(host="n1", ports=1, **values):
    """The counters of each port of a host."""
    values = {"link_downed": 0, "symbol_error": 0, "port_xmit_data": 5} | values
    lines = (
        f"/sys/class/infiniband/mlx5_{nic}/ports/1/counters/{name}:{value}\n"
        for nic in range(ports)
        for name, value in values.items()
    )
    return {f"{host}/counters": "".join(lines)}


def downs(*totals):
    return [total is not None and sysfs(link_downed=total) for total in totals]


@pytest.mark.parametrize(
    ("totals", "state", "shape", "episodes"),
    [
        ((50, 50, 53), "new", "ccs", 1),
        ((50, 53, 59), "ongoing", "css", 1),
        ((50, 53, 53), "resolved", "csc", 1),
        ((50, 53, 0, 0), "resolved", "cscc", 1),
        ((0, 3, 3, 7), "ongoing", "cscs", 2),
        ((0, 3, None, 7), "ongoing", "css", 1),
        ((0, 1, 1, 2, 2, 3, 3), "ongoing", "cscscsc", 3),
        ((0, 1, 1, 2, 2, 3, 3, 3), "resolved", "cscscscc", 3),
    ],
)
def test_a_link_that_flaps(history, totals, state, shape, episodes):
    result = history(*downs(*totals))
    (issue,) = result.issues
    assert (issue.state, statuses(issue), issue.episodes) == (state, shape, episodes)
    assert result.passed == (state == "resolved")
    assert [(one.kind, one.subject, one.episodes) for one in result.offenders] == (
        [("link", "n1 mlx5_0:1", episodes)] if episodes > 1 else []
    )


@pytest.mark.parametrize(
    ("totals", "expected"),
    [
        ((0, 2, 5, 9, 12), []),
        ((0, 200, 400, 400, 600), []),
        ((0, 200, 400, 600, 800), [("warning", "ongoing", "2026-12-20", "steady")]),
        ((0, 200, 400, 600, 600), [("warning", "resolved", "2026-12-20", "improving")]),
        ((0, 5, 5, 400, 9000), [("error", "ongoing", "2026-12-22", "worsening")]),
        ((0, 9000, 65535, 65535), [("warning", "ongoing", "2026-12-20", "unknown")]),
    ],
)
def test_errors_below_the_hourly_limit_count_if_they_keep_coming(history, totals, expected):
    issues = history(*(sysfs(symbol_error=total) for total in totals)).issues
    assert [(one.severity, one.state, one.first_seen, one.trend) for one in issues] == expected


@pytest.mark.parametrize(
    ("totals", "shapes"), [((50, 51, 0, 1), []), ((50, 50, 70, 90), ["ccss"]), ((2, 9, 9), ["csc"])]
)
def test_mlxlinks_total_of_link_downs(history, totals, shapes):
    result = history(*({"n1/a": f"{o.mlxlink()}Link Down Counter : {total}\n"} for total in totals))
    assert list(map(statuses, result.issues)) == shapes


def sweep(counts, summary="## Summary: 20 nodes checked, 0 bad nodes found\n"):
    """ibqueryerrors, from the counters of each switch's ports."""
    lines, devices = [], list(dict.fromkeys([*rail_tree().last_port, "a", "b"]))
    for (switch, port), values in counts.items():
        guid = hex(0x1000 + 16 * devices.index(switch))  # as in the dump
        cells = " ".join(f"[{name} == {value}]" for name, value in values.items())
        lines += [f'Errors for {guid} "{switch}"\n', f"   GUID {guid} port {port}: {cells}\n"]
    return {"sweep": "".join(lines) + summary}


@pytest.mark.parametrize(
    ("downed", "notes", "errors"),
    [
        ([(f"l{group}-{rail}", 3) for group in (0, 1) for rail in range(8)], ["s0"], 0),
        ([("l0-0", port) for port in (1, 2, 3, 4)], ["l0-0"], 0),
        ([(f"l0-{rail}", 3) for rail in range(8)], [], 8),
    ],
)
def test_a_switchs_reboot_is_one_note(history, downed, notes, errors):
    later = sweep({port: {"LinkDownedCounter": 1} for port in downed})
    result = history(sweep({}), later, wiring=rail_tree().text())
    assert [one.subject for one in result.issues if one.severity == "info"] == notes
    assert len(alarms(result)) == errors


def test_a_sweep_that_finds_nothing_is_an_observation(history):
    week = [sweep({}), sweep({("a", 1): {"LinkDownedCounter": 4}})]
    assert alarms(history(*week, sweep({}))) == [("link-errors", "a:1", "resolved")]
    blind = "## Summary: 0 nodes checked, 0 bad nodes found\n"
    blind += "##   0 ports checked, 0 ports have errors beyond threshold\n"
    assert alarms(history(*week, sweep({}, blind))) == [("link-errors", "a:1", "ongoing")]


def test_a_sweep_that_fails_makes_no_lasting_fault_and_no_pass(history):
    whole = sweep({(name, 1): {"LinkDownedCounter": 9} for name in "ab"})
    cut = sweep({("a", 1): {"LinkDownedCounter": 9}}, "")
    assert history(whole, cut, whole).issues == ()
    assert history(whole, whole, cut).verdict == "cannot-tell"
    failed = {"sweep": "ibwarn: [1] mad_rpc_open_port: can't open UMAD port ((null):0)\n"}
    assert history(whole, failed, whole).verdict == "fine"


def test_the_trend_of_discards_is_not_that_of_the_waiting(history):
    week = [{"PortXmitDiscards": 10**day, "PortXmitWait": 10**5 * day} for day in range(1, 5)]
    (issue,) = history(*(sweep({("a", 1): values}) for values in week)).issues
    assert (issue.rule, issue.trend) == ("congestion", "worsening")


def test_known_issues_that_silence_nothing_are_listed(history, write):
    entry = "  - {{where: 'n1 mlx5_0:1', ticket: {}, expires: {}-01-01}}\n"
    known = write("issues:\n" + entry.format("T-1", 2099) + entry.format("T-2", 2020))
    assert ["T-2 expired" in one for one in history(*downs(0, 4, 9), known=known).stale_known_issues] == [
        True
    ]
    assert len(history(*downs(0, 4, 4), known=known).stale_known_issues) == 2


def test_old_totals_a_clearing_and_a_reboot_are_no_faults(history):
    old = sysfs(ports=8, link_downed=90, symbol_error=5000, port_xmit_data=10**12)
    result = history(old, old, sysfs(ports=8), sysfs(ports=8, link_downed=1, symbol_error=30))
    assert (alarms(result), result.verdict) == ([], "fine")


def test_a_counter_that_reaches_its_ceiling_is_not_resolved(history):
    result = history(*({"n1/q": o.perfquery(SymbolErrorCounter=total)} for total in (0, 65535, 65535)))
    assert [(one.severity, one.state) for one in result.issues] == [("warning", "ongoing")]


def test_the_rate_is_over_the_time_since_that_hosts_last_sample(history):
    other = sysfs("n2")
    result = history(
        sysfs() | other, other, sysfs(symbol_error=9600) | other, sysfs(symbol_error=33600) | other
    )
    (issue,) = result.issues
    assert ([point.value for point in issue.points], issue.trend) == ([None, None, 200, 1000], "worsening")


def test_a_host_that_falls_silent_is_neither_resolved_nor_fine(history):
    other = sysfs("n2")
    result = history(sysfs() | other, sysfs(link_downed=4) | other, other)
    (issue,) = result.issues
    assert (issue.state, statuses(issue), issue.last_observed) == ("ongoing", "csu", "2026-12-20")


@pytest.mark.parametrize("last", [sysfs("n2"), {"n1/counters": ""}, {"n1/counters": "Permission denied\n"}])
def test_no_data_is_not_fine(history, last):
    assert history(sysfs(), sysfs(), last).verdict == "cannot-tell"


def test_one_interval_or_a_missing_tool_is_not_fine(history):
    assert history(sysfs()).verdict == "cannot-tell"
    both = sysfs() | {"n1/dmesg": USUAL}
    assert history(both, both, sysfs()).unobserved == ("n1 kernel-log",)


def test_a_wiring_that_was_saved_later_hides_no_earlier_fault(history):
    wiring = "# Topology file: generated on Thu Dec 31 01:00:00 2026\n" + rail_tree().text()
    week = [{"n1/ibstat": o.ibstat(1, rate=rate)} for rate in (200, 100, 200)]
    assert alarms(history(*week, wiring=wiring)) == [("link-degraded", "n1 mlx5_0:1 to l0-0:1", "resolved")]


def test_nothing_to_read_is_an_error(history):
    with pytest.raises(rw.RailwrightError, match="no data"):
        history({"a": "hello\n"}, {"a": ""}, wiring=rail_tree().text())


def test_both_ends_and_two_tools_show_one_issue(history):
    def switch(total):
        return {"sweep": o.perfquery(lid=1, port=1, LinkDownedCounter=total)}

    result = history(sysfs() | switch(0), sysfs(link_downed=4), switch(9), wiring=rail_tree().text())
    assert alarms(result) == [("link-errors", "n1 mlx5_0:1 to l0-0:1", "ongoing")]
    assert statuses(result.issues[0]) == "css"


@pytest.mark.parametrize(("last", "state"), [(400, "resolved"), (200, "ongoing")])
def test_half_rate_never_becomes_the_norm(history, last, state):
    result = history(*({"n1/ibstat": o.ibstat(1, rate=rate)} for rate in (400, 200, 200, last)))
    assert alarms(result) == [("link-degraded", "n1 mlx5_0:1", state)]
    assert result.issues[0].first_seen == "2026-12-20"


def test_a_slow_link_that_leaves_the_dump_is_not_repaired(history):
    slow, gone = rail_tree().set_rate("n1 mlx5_2", "2xHDR"), rail_tree().cut("l0-2", "n1 mlx5_2")
    dumps = [{"dump": one.text()} for one in (rail_tree(), slow, gone, gone)]
    assert {(rule, state) for rule, _, state in alarms(history(*dumps))} == {
        ("link-degraded", "ongoing"),
        ("port-down", "ongoing"),
    }
    repaired = history(*dumps, {"dump": rail_tree().text()})
    assert [state for *_, state in alarms(repaired)] == ["resolved", "resolved"]


def test_a_host_that_leaves_the_dump_stays_missing(history):
    gone = rail_tree()
    for rail in range(8):
        gone.cut(f"l0-{rail}", f"n1 mlx5_{rail}")
    dumps = [{"dump": one.text()} for one in (rail_tree(), gone, gone, gone)]
    assert alarms(history(*dumps)) == [("host-missing", "n1", "ongoing")]
    assert alarms(history(*dumps, dumps[0])) == [("host-missing", "n1", "resolved")]


def test_a_switchs_port_stays_down_until_it_is_up(history):
    def status(state):
        return {
            "leaf1/status": sonic_status(
                ("Ethernet0", "etp1", "400G", "up"), ("Ethernet8", "etp2", "400G", state)
            )
        }

    week = [status(state) for state in ("up", "down", "down", "down")]
    assert alarms(history(*week)) == [("port-down", "leaf1:Ethernet8", "ongoing")]
    assert alarms(history(*week, status("up"))) == [("port-down", "leaf1:Ethernet8", "resolved")]


def test_a_slow_run_never_becomes_the_norm(tmp_path):
    def runs(*busbws):
        week = days(*({"run": o.all_reduce(["n1", "n2"], busbw)} for busbw in busbws))
        return rw.read_history(o.saved(week, tmp_path / str(len(busbws))))

    assert {state for *_, state in alarms(runs(2, 2))} == {"ongoing"}
    assert {state for *_, state in alarms(runs(400, 375, 350, 330))} == {"ongoing"}
    assert {state for *_, state in alarms(runs(400, 300, 400))} == {"resolved"}


def test_a_switchs_errors_and_its_reboot(history):
    def errors(fcs):
        header = "Port   FCS  Align  Symbol  Rx  Runts  Giants  Tx"
        rows = (f"Et{port}/1  {count}  0  0  {count}  0  0  0" for port, count in ((1, 7), (2, fcs)))
        return {"leaf1/errors": "\n".join([header, *rows, ""])}

    result = history(*map(errors, (10**6, 10**6, 2 * 10**6, 3)))
    assert alarms(result) == [("link-errors", "leaf1:Ethernet2/1", "resolved")]
    assert statuses(result.issues[0]) == "ccsc"


def test_a_lost_uplink_is_one_issue_on_every_day(history):
    cables = cables_of(rw.design_fabric({"node": "dgx-h100", "nodes": 33, "backend": {"transport": "roce"}}))
    result = history(*(as_built(cables, "sonic", absent) for absent in ((), cables[-1:], cables[-1:], ())))
    assert [(one.rule, statuses(one)) for one in result.issues] == [("missing-uplinks", "cssc")]


def test_another_ports_mlxlink_resolves_nothing(history):
    week = [{"n1/a": o.mlxlink(raw="1E-4")}, {"n1/a": o.mlxlink("mlx5_1")}]
    assert [state for *_, state in alarms(history(*week))] == ["ongoing"]
    assert [state for *_, state in alarms(history(*week, {"n1/a": o.mlxlink()}))] == ["resolved"]


@pytest.mark.parametrize(
    ("stamps", "first_seen"),
    [
        (["[Sat Dec 19 23:10:59 2026]", "[Sat Dec 19 23:11:01 2026]"], "2026-12-19T23:10:59"),
        (["Dec 19 23:10:59 n1 kernel:"] * 2, "2026-12-19T23:10:59"),
        (["[ 9000.123456]"] * 2, "2026-12-20"),
    ],
)
def test_a_repeated_log_line_counts_once(history, stamps, first_seen):
    week = [{"n1/dmesg": USUAL}, *({"n1/dmesg": f"{USUAL}{stamp} {XID}\n"} for stamp in stamps)]
    (issue,) = history(*week[:2]).issues
    assert (issue.state, issue.first_seen) == ("new", first_seen)
    (issue,) = history(*week).issues
    assert (issue.state, statuses(issue), issue.last_seen) == ("resolved", "csc", first_seen)


def test_an_old_line_in_a_hosts_first_log_is_not_new(history):
    log = {"n1/dmesg": f"[Sat Dec 19 23:10:59 2026] {XID}\n"}
    (issue,) = history(sysfs(), sysfs(), sysfs(), sysfs() | log).issues
    assert (issue.state, issue.first_seen) == ("resolved", "2026-12-19T23:10:59")


def test_a_host_with_two_failures_is_a_repeat_offender(history):
    once = f"{USUAL}[Sun Dec 20 03:00:00 2026] {XID}\n"
    logs = [{"n1/dmesg": text} for text in (USUAL, once, once, once)]
    result = history(*(log | own for log, own in zip(logs, downs(0, 0, 0, 5), strict=True)))
    assert [(one.kind, one.subject, one.episodes, one.rules) for one in result.offenders] == [
        ("host", "n1", 2, ("gpu-health", "link-errors"))
    ]


def test_a_known_issue_is_silenced(history, write):
    known = write("issues:\n  - {where: 'n1 mlx5_0:1', ticket: T-1, expires: 2099-01-01}\n")
    result = history(*downs(0, 4, 9), known=known)
    assert (result.passed, result.issues[0].state, result.issues[0].silenced.ticket) == (
        True,
        "ongoing",
        "T-1",
    )


@pytest.mark.parametrize(
    "name",
    [
        "2026-12-{}/n1/counters",
        "2026-12-19T{}/n1/counters",
        "2026-12-19_{}/n1/counters",
        "2026-12-19T06:{}:00+01:00/n1/counters",
        "202612{}-0600/n1/counters",
        "202612{}0600/n1/counters",
        "sweep-2026-12-{}/n1/counters",
        "n1/2026-12-{}/counters",
        "n1/counters-202612{}.txt",
        "n1-2026-12-{}/counters",
        "2026-12-{}/counters-n1.txt",
        "sysfs-n1-2026-12-{}.txt",
        "2026/2026-12-{}/n1/counters",
    ],
)
@pytest.mark.parametrize("packed", ["not", "each", "whole"])
def test_every_layout_gives_the_same_issue(tmp_path, name, packed):
    files = {}
    for day, own in enumerate(downs(0, 4, 4)):
        files[name.format(20 + day)] = own["n1/counters"]
        files[name.format(20 + day).replace("n1", "n2")] = sysfs(link_downed=70)["n1/counters"]
    root = o.saved(files, tmp_path / "all")
    for folder in list(root.glob("*/")) if packed == "each" else ():
        shutil.make_archive(folder, "gztar", root, folder.name)
        shutil.rmtree(folder)
    if packed == "whole":
        root = shutil.make_archive(root, "zip", root)
    result = rw.read_history(root)
    assert alarms(result) == [("link-errors", "n1 mlx5_0:1", "resolved")]
    assert len(result.intervals) == 3


def test_bundles_are_dated_by_their_manifests(tmp_path):
    files = {}
    for day, (name, own) in enumerate(zip(("mon", "tue", "fri"), downs(0, 0, 4), strict=True)):
        files[f"{name}/n1/counters"] = own["n1/counters"]
        files[f"{name}/n1/manifest.txt"] = o.manifest("n1", counters=1_800_000_000 + 86400 * day)
    root = o.saved(files, tmp_path)
    for result in (rw.read_history(root), rw.read_history(*root.iterdir())):
        assert alarms(result) == [("link-errors", "n1 mlx5_0:1", "new")]
        assert result.issues[0].first_seen == "2027-01-17T08:00:00Z"


def test_a_link_to_the_latest_folder_is_not_shared(tmp_path):
    root = o.saved(days(*({"n1/ibstat": o.ibstat(1, rate=rate)} for rate in (400, 400, 200))), tmp_path)
    (root / "latest").symlink_to("2026-12-21")
    assert alarms(rw.read_history(root)) == [("link-degraded", "n1 mlx5_0:1", "new")]


@pytest.mark.parametrize("name", ["01-02-2026", "sweep-19.12.2026", "01-02-26", "2026-02-30", "2026-19-12"])
def test_an_unclear_date_is_refused(tmp_path, name):
    with pytest.raises(rw.RailwrightError, match=f"{name}: the date"):
        rw.read_history(o.saved(days(sysfs()) | {f"{name}/a": "a"}, tmp_path))


def test_since_keeps_the_sample_before_it(tmp_path):
    stamps = [datetime.now(UTC) - timedelta(hours=hours) for hours in (9, 7, 5, 3)]
    own = zip(stamps, downs(0, 9, 12, 12), strict=True)
    root = o.saved({f"{at:%Y%m%dT%H%MZ}/n1/counters": one["n1/counters"] for at, one in own}, tmp_path)
    (issue,) = rw.read_history(root, since="6h").issues
    assert [point.value for point in issue.points] == [1.5, None]
    with pytest.raises(rw.RailwrightError, match="no data in that time"):
        rw.read_history(root, since="1h")


def test_the_command(cli, tmp_path):
    root = o.saved(days(*downs(0, 3, 3, 7)), tmp_path)
    done = cli("history", root)
    assert (done.exit_code, done.stdout.splitlines()[0]) == (1, "1 issue: 1 ongoing.")
    assert "n1 mlx5_0:1: 2 episodes" in done.stdout
    assert json.loads(cli("history", root, "--json").stdout)["issues"][0]["last_seen"] == "2026-12-22"
    assert cli("history", root, "--ignore", "link-errors").exit_code == 0
    assert cli("history", root / "2026-12-19/n1").exit_code == cli("history", "").exit_code == 2
