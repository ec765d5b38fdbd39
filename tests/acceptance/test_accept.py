"""Each verdict on a small fabric: leaves l0 and l1 with hosts n0-n2 and n3-n5, under spines s0 and s1."""

import csv
import json
import random
import re

import jsonschema
import pytest
from python_calamine import CalamineWorkbook
from ruamel.yaml import YAML
from support import fabric_outputs as f
from support import outputs as o
from support.paths import ROOT

import railwright as rw

HOST_LINK, UPLINK = "n0 mlx5_0:1", "l0:4"
HOST_END, SWITCH_END = (2, 1), (1, 1)  # the LID and port of each end of n0's link
DAY = "2026-03-01T00:00:00Z", "2026-03-02T00:00:00Z"


def clos():
    return f.clos(2, 3, 2)


@pytest.fixture
def judge(tmp_path):
    def judge(files, criteria, dump=None, **options):
        folder = o.saved({"dump.txt": (dump or clos()).text(), **files}, tmp_path / "evidence")
        return rw.accept(folder, criteria=criteria, **options)

    return judge


def link_at(result, port):
    (link,) = (link for link in result.links if port in link.ends)
    return link


def told(result, name, port=HOST_LINK):
    check = link_at(result, port).checks[name]
    return f"{check.verdict}: {check.reason}" if check.reason else check.verdict


def mlxlink(device, minutes=600, firmware="28.39.1002", module="46.140.1005", downs=None, **changed):
    text = o.mlxlink(device, speed="HDR", **changed).replace("$ ", "root@n0:~# ", 1)
    text = text.replace(
        "Module Info\n", f"Tool Information\n----------------\nFirmware Version : {firmware}\n\nModule Info\n"
    )
    text = text.replace("Identifier", f"FW Version : {module}\nIdentifier")
    text += "" if minutes is None else f"Time Since Last Clear [Min] : {minutes}\n"
    return text + ("" if downs is None else f"Link Down Counter : {downs}\nSymbol Errors : 0\n")


def counters(end, time, **values):
    dated = f"$ date -u\n{time}\n" if time else ""
    return f"{dated}$ perfquery\n{o.perfquery(*end, **values)}"


def soaked(before=None, after=None, times=DAY, end=SWITCH_END):
    return {
        f"{end[0]}-{name}.txt": counters(end, time, **(values or {}))
        for name, time, values in zip(("before", "after"), times, (before, after), strict=True)
    }


def run(client, server, gbps, options=""):
    command, rest = o.write_bw(client, server, gbps).split("\n", 1)
    command = command.replace("--report_gbits", f"{options} --report_gbits")
    return {f"{client}-{server}.log": f"{command}\n# server: ib_write_bw -d mlx5_0\n{rest}"}


def ring(speeds, hosts=("n0", "n1", "n2")):
    pairs = zip(hosts, (*hosts[1:], hosts[0]), strict=True)
    return {k: v for pair, gbps in zip(pairs, speeds, strict=True) for k, v in run(*pair, gbps).items()}


def test_a_dump_alone_passes_the_rate_and_nothing_else(judge):
    assert judge({}, {"rate": "200G"}).passed
    result = judge({}, YAML(typ="safe").load(ROOT / "examples/criteria.yaml") | {"rate": 200})
    assert not result.passed
    assert [(one.passed, one.failed) for one in result.criteria] == [(10, 0)] * 2 + [(0, 0)] * 8
    assert [one.untested for one in result.criteria] == [0, 0, 6, 10, 10, 10, 10, 10, 10, 10]


def test_planned_links_that_are_missing_miscabled_or_slow_fail(judge, write):
    built = f.moved(clos().cut("l1", "s1").set_rate("n4 mlx5_0", "1xHDR"), n1_0="l1")
    result = judge({}, {"rate": "planned"}, built, fabric=write(clos().text(), "plan.txt"))
    assert (result.total.passed, result.total.failed) == (7, 3)
    assert told(result, "cabling", "l1:5") == "fail: the link is missing or down"
    assert told(result, "cabling", "n1 mlx5_0:1") == "fail: n1 mlx5_0:1 goes to l1:6"
    assert told(result, "rate", "n4 mlx5_0:1") == "fail: below 200 Gb/s"


def test_without_a_dump_the_cabling_is_untested(write):
    evidence = write(mlxlink("mlx5_0"))
    result = rw.accept(evidence, criteria={"rate": 200}, fabric=write(clos().text(), "plan.txt"))
    assert (told(result, "rate"), link_at(result, HOST_LINK).verdict) == ("pass", "untested")
    with pytest.raises(rw.RailwrightError, match="nothing lists the links"):
        rw.accept(evidence, criteria={"rate": 200})


def test_a_truncated_dump_never_passes(write):
    text = clos().text()
    cut = write(text[: text.index('Ca\t1 "H-0000000000001030"')], "cut.txt")
    with pytest.raises(rw.RailwrightError, match="cannot tell"):
        rw.accept(cut, criteria={"rate": 200})
    assert not rw.accept(cut, criteria={"rate": 200}, fabric=write(text)).passed


def test_a_link_that_is_initializing_fails(judge):
    result = judge({"links.txt": f.iblinkinfo(clos(), "Initialize")}, {"rate": 200})
    assert told(result, "cabling") == "fail: the link is initializing"


@pytest.mark.parametrize(
    ("allowed", "verdict"),
    [
        ("28.39.1002", "pass"),
        ("28_39_1002", "pass"),
        (["28.40.1000", "28.39.1002"], "pass"),
        ("28.39.100", "fail"),
        ("at least 28.9.9999", "pass"),
        (">= 28.39.1003", "fail"),
        ("at least 20.39.1002", "untested"),  # a ConnectX-6's
        (["at least 20.1.1", "at least 28.40.1"], "fail"),
    ],
)
def test_firmware(judge, allowed, verdict):
    result = judge({"a.txt": mlxlink("mlx5_0")}, {"firmware": {"adapter": allowed}})
    assert told(result, "adapter firmware").startswith(verdict)
    assert "adapter firmware" not in link_at(result, UPLINK).checks


def test_one_port_gives_a_switchs_firmware_and_a_module_is_needed_at_each_end(judge):
    files = {"a.txt": mlxlink("lid-1 -p 2", firmware="27.2012.1010")}
    result = judge(files, {"firmware": {"switch": "27.2012.1010", "module": "46.140.1005"}})
    assert told(result, "switch firmware") == "pass"
    assert told(result, "switch firmware", UPLINK) == "untested: only one end was read"
    assert told(result, "module firmware") == "untested: no reading"
    assert told(result, "module firmware", "l0:2") == "untested: only one end was read"


def test_passive_copper_has_no_firmware(judge):
    copper = {"module": "N/A", "kind": "Passive copper cable"}
    files = {"a.txt": mlxlink("mlx5_0", **copper), "b.txt": mlxlink("lid-1 -p 1", **copper)}
    assert list(link_at(judge(files, {"firmware": {"module": "1.2.3"}}), HOST_LINK).checks) == ["cabling"]


@pytest.mark.parametrize(
    ("near", "far", "verdict"),
    [
        # 3 / (1e-14 * 200e9 b/s) is 25 minutes.
        ({"minutes": 26}, {}, "pass"),
        ({"minutes": 24}, {}, "untested: it takes 25.00 min of counting to show 1e-14"),
        ({"minutes": None}, {}, "untested: nothing says over how many bits it was measured"),
        ({"minutes": None, "effective": "1E-15"}, {}, "pass"),
        ({}, {"effective": "2E-14"}, "fail: above 1e-14"),
        ({}, None, "untested: only one end was read"),
        ({"effective": "2E-14"}, None, "fail: above 1e-14"),
    ],
)
def test_a_bit_error_rate_needs_both_ends_and_enough_bits(judge, near, far, verdict):
    files = {"a.txt": mlxlink("mlx5_0", **near)} | (
        {} if far is None else {"b.txt": mlxlink("lid-1 -p 1", **far)}
    )
    assert told(judge(files, {"ber": {"effective": 1e-14}}), "effective BER") == verdict


def test_one_end_is_enough_if_the_criteria_say_so(judge):
    result = judge({"a.txt": mlxlink("mlx5_0")}, {"ends": "one", "ber": {"raw": "nvidia", "symbol": 1e-13}})
    assert (told(result, "raw BER"), told(result, "symbol BER")) == ("pass", "untested: no reading")


@pytest.mark.parametrize(
    ("label", "speed", "port"), [("2/1", "NDR", 3), ("1/2", "NDR", 2), ("2", "NDR", 3), ("2", "HDR", 2)]
)
def test_mlxlink_names_a_twin_port_by_its_cage(judge, label, speed, port):
    text = o.mlxlink(f"lid-1,mlx5_0 -p {label}", speed=speed, raw="1E-4")
    assert (
        told(judge({"a.txt": text}, {"ber": {"raw": 1e-6}}), "raw BER", f"l0:{port}") == "fail: above 1e-06"
    )


@pytest.mark.parametrize(
    ("far", "verdict"),
    [
        (soaked(), "pass"),
        (soaked({"LinkDownedCounter": 7}, {"LinkDownedCounter": 7, "PortRcvErrors": 5}), "pass"),
        (soaked(after={"PortRcvErrors": 6}), "fail: too many errors"),
        (soaked(after={"LinkDownedCounter": 1}, times=(None, None)), "fail: too many flaps"),
        (soaked(times=(None, None)), "untested: the readings have no times"),
        (soaked(times=(DAY[0], "2026-03-01T23:59:00Z")), "untested: the soak is too short"),
        (soaked({"SymbolErrorCounter": 3}), "untested: the counters were cleared during the soak"),
        (
            soaked({"PortXmitPkts": 9}, {"PortXmitPkts": 2}),
            "untested: the counters were cleared during the soak",
        ),
        (soaked(*[{"LinkDownedCounter": 255}] * 2), "untested: a counter is at its ceiling"),
        (soaked({"PortRcvErrors": 65534}, {"PortRcvErrors": 65535}), "untested: a counter is at its ceiling"),
        (soaked(*[{"PortXmitData": 2**32 - 1}] * 2), "pass"),
        ({"one.txt": counters(SWITCH_END, DAY[0])}, "untested: the counters were read only once"),
        ({}, "untested: only one end was read"),
        ({"m.txt": mlxlink("lid-1 -p 1", 1441, downs=0)}, "pass"),
        (
            {
                "m.txt": mlxlink("lid-1 -p 1", 1441)
                + "Link Down Counter : 0\nLink Error Recovery Counter : 0\n"
            },
            "untested: nothing counts its errors",
        ),
        ({"m.txt": mlxlink("lid-1 -p 1", 1439, downs=0)}, "untested: the soak is too short"),
        (
            {"m.txt": mlxlink("lid-1 -p 1", 9000, downs=1)},
            "untested: these counts may be older than the soak",
        ),
    ],
)
def test_soak(judge, far, verdict):
    assert told(judge(soaked(end=HOST_END) | far, {"soak": {"time": "24h", "errors": 5}}), "soak") == verdict


def test_ibqueryerrors_can_fail_a_soak_and_its_silence_passes_none(judge):
    summary = "## Summary: 10 nodes checked, 0 bad nodes found\n"
    summary += "##   20 ports checked, 0 ports have errors beyond threshold\n"
    errors = 'Errors for 0x1000 "l0"\n   GUID 0x1000 port 4: [LinkDownedCounter == 2]\n\n'
    files = {
        f"{n}.txt": f"$ date\n{time}\n$ ibqueryerrors\n{text}{summary}"
        for n, time, text in zip("ab", DAY, ("", errors), strict=True)
    }
    result = judge(files, {"soak": "1h", "ends": "one"})
    assert told(result, "soak", UPLINK) == "fail: too many flaps"
    assert (result.total.passed, result.total.untested) == (0, 9)


@pytest.mark.parametrize(
    ("files", "verdicts"),
    [
        (ring([195, 195, 195]), ["pass"] * 3),
        (
            ring([90, 195, 90]),
            ["fail", "untested", "untested"],
        ),  # n0 is slow, and its partners are not blamed
        (ring([90, 90, 90]), ["fail"] * 3),
        (ring([90, 195, 195]), ["untested", "untested", "pass"]),  # n0 sends slowly, or n1 receives slowly
        (ring([90, 195, 195]) | run("n2", "n1", 195), ["fail", "pass", "pass"]),
        (run("n0", "n1", 195), ["untested"] * 3),
        (run("n0", "n1", 90) | run("n1", "n0", 90), ["untested"] * 3),
        (run("n0", "n1", 195, "--reversed") | run("n1", "n0", 195), ["untested"] * 3),  # both from n1
        (run("n0", "n1", 195, "--reversed") | run("n0", "n2", 195), ["pass", "untested", "untested"]),
        (ring([390, 390, 390]), ["untested"] * 3),  # which no link of 200 Gb/s has carried
        (run("n0", "n0", 195) | run("n1", "n0", 195), ["untested"] * 3),  # a loopback
        (run("n0", "192.0.2.1", 195) | run("n1", "n0", 195), ["untested"] * 3),
    ],
)
def test_bandwidth_of_host_links(judge, files, verdicts):
    result = judge(files, {"bandwidth": "90%"})
    assert [link_at(result, f"n{n} mlx5_0:1").verdict for n in range(3)] == verdicts


def test_a_share_is_of_the_rate_that_the_link_should_have(judge):
    result = judge(ring([49, 195, 49]), {"bandwidth": "90%"}, clos().set_rate("n0 mlx5_0", "1xHDR"))
    assert told(result, "bandwidth") == "fail: below 180 Gb/s"


def test_a_run_from_before_the_link_slowed_does_not_pass_it(judge):
    result = judge(ring([195] * 3), {"bandwidth": "90%"}, clos().set_rate("n0 mlx5_0", "1xHDR"))
    assert told(result, "bandwidth") == "untested: no run is known to cross it"


def test_a_run_over_two_ports_passes_neither(judge):
    files = {name: re.sub(r"(Dual-port +: )OFF", r"\1ON", text) for name, text in ring([195] * 3).items()}
    assert told(judge(files, {"bandwidth": "90%"}), "bandwidth").startswith("untested")


def test_only_static_tables_show_that_a_run_crossed_a_switch_link(judge):
    files = {"fts.txt": f.tables(clos(), lambda host: host % 2)} | run("n0", "n4", 195) | run("n4", "n0", 195)
    for routing in (None, "adaptive"):
        result = judge(files, {"bandwidth": 180}, routing=routing)
        assert (told(result, "bandwidth"), link_at(result, UPLINK).verdict) == ("pass", "untested")
    result = judge(files, {"bandwidth": 180}, routing="static")
    assert [link_at(result, port).verdict for port in ("l0:4", "l0:5")] == ["pass", "untested"]


def test_no_healthy_link_fails_and_no_slow_one_passes_whatever_the_runs(tmp_path):
    rng, hosts = random.Random(1), [f"n{n}" for n in range(6)]
    for case in range(25):
        slow, files = rng.choice(hosts), {"d.txt": clos().text(), "t.txt": f.tables(clos(), lambda n: n % 2)}
        for _ in range(rng.randrange(4, 30)):
            pair = rng.sample(hosts, 2)
            files |= run(*pair, 90 if slow in pair else 195)
        result = rw.accept(
            o.saved(files, tmp_path / str(case)), criteria={"bandwidth": 180}, routing="static"
        )
        for link in result.links:
            assert link.verdict != ("pass" if f"{slow} mlx5_0:1" in link.ends else "fail")


@pytest.mark.parametrize(
    ("text", "error"),
    [
        ("title: x", "there is no criterion"),
        ("rate: 200\nsoak: 24", ":2: soak.time: .* unit"),
        ("rate: 200\nsoak: {time: 1h, flap: 1}", ':2: .*Did you mean "flaps"'),
        ("ber:\n  raw: 1e6", ":2: .* not a limit"),
        ("firmware:\n  module: 2.10", ":2: .* in quotes"),
        ("firmware:\n  adapter: []", ":2: .* expected a version"),
        ("bandwidth: 0.9", "Write it like 90%"),
        ("bandwidth: 90", "may be a share or a rate"),
        ("bandwidth: 46 GB/s", "bits per second"),
        ("rate: planned", "Give --fabric"),
    ],
)
def test_bad_criteria_are_refused(judge, write, text, error):
    with pytest.raises(rw.RailwrightError, match=error):
        judge({}, write(text, "criteria.yaml"))


def test_the_schema_takes_the_example(cli):
    schema = json.loads(cli("schema", "criteria").stdout)
    jsonschema.validate(YAML(typ="safe").load(ROOT / "examples/criteria.yaml"), schema)
    assert not jsonschema.Draft202012Validator(schema).is_valid({"soak": {"flaps": 1}})


def test_the_sheets_keep_text_as_text_and_are_not_evidence(cli, write, tmp_path):
    dump = clos().cable("=1+1", "s0", "1xHDR")
    folder, criteria = o.saved({"dump.txt": dump.text()}, tmp_path / "e"), write("title: =2+2\nrate: 200")
    first = cli("accept", folder, "--criteria", criteria, "--json")
    assert (first.exit_code, json.loads(first.stdout)["total"]["failed"]) == (1, 1)
    for name in ("s.csv", "s.xlsx", "s.csv"):
        assert (
            cli("accept", folder, "--criteria", criteria, "--json", "-o", folder / name).stdout
            == first.stdout
        )
    rows = list(csv.reader((folder / "s.csv").open()))
    assert ["title", "'=2+2"] in rows
    assert ["links", "every criterion", "10", "1", "0"] in rows
    assert sum("Signature" in cell for row in rows for cell in row) == 2
    book = CalamineWorkbook.from_path(folder / "s.xlsx")
    failed = book.get_sheet_by_name("Links", load_merged_cells=False).to_python()[1]
    assert book.get_sheet_by_name("Acceptance", load_merged_cells=False).to_python()[0] == rows[0]
    assert {"=1+1:1", "fail", "fail: 50 Gb/s", "rate: below 200 Gb/s."} <= set(failed)
    assert cli("accept", folder, "--criteria", criteria, "--link", "l0:4 to s0:1").exit_code == 0


def test_a_chosen_host_includes_its_miscabled_links(judge, write):
    plan = write(f.pod(2, 2, 2).text(), "plan.txt")
    result = judge({}, {"rate": 200}, f.moved(f.pod(2, 2, 2), n1_1="l0-0"), fabric=plan, links="n1")
    assert (result.total.passed, result.total.failed) == (1, 1)


@pytest.mark.parametrize(
    ("rate", "passes"), [("HDR", True), ("2x ndr", True), ("NDR", False), ("4xNDR", False)]
)
def test_a_rate_may_be_the_name_of_a_speed(judge, rate, passes):
    assert judge({}, {"rate": rate}).passed == passes
