"""Saved scrapes of the exporters, read and then judged by the doctor's usual rules."""

import json
import random

import pytest

import railwright as rw
from railwright.base.errors import RailwrightError
from railwright.base.files import Text, read_text
from railwright.probe.collect.bundles import Member
from railwright.probe.collect.redaction import redacted
from railwright.readers.metrics.exporters import device_of
from railwright.readers.reading import read
from railwright.records.gpus import GpuQuery
from railwright.records.metrics import Sample, Telemetry
from railwright.records.ports import Counters, PortStates
from railwright.records.wiring import Wiring
from tests.support.dumps import rail_tree
from tests.support.outputs import saved, smi
from tests.support.paths import FIXTURES

NOW_S = 1_797_600_000


def sample(name, value, stamp="", **labels):
    inside = ",".join(f'{key}="{text}"' for key, text in labels.items())
    return f"{name}{{{inside}}} {value} {stamp}".strip() + "\n"


def node(host="", stamp="", odd=None, **labels):
    """Eight healthy NDR ports, but for the `odd` values of mlx5_3."""
    usual = {
        "link_downed_total": 2,
        "port_data_transmitted_bytes_total": "4e+12",
        "state_id": 4,
        "symbol_error_total": 0,
        "rate_bytes_per_second": "5e+10",
    }
    lines = []
    for name, value in usual.items():
        for nic in range(8):
            own = (odd or {}).get(name, value) if nic == 3 else value
            lines.append(
                sample(f"node_infiniband_{name}", own, stamp, device=f"mlx5_{nic}", port=1, **labels)
            )
    return "".join(lines) + (sample("node_uname_info", 1, stamp, nodename=host, **labels) if host else "")


def dcgm(odd, gpus=range(8), **usual):
    """The `odd` values are GPU 5's."""
    return "".join(
        sample(f"DCGM_FI_DEV_{name}", odd[name] if gpu == 5 and name in odd else usual.get(name, 0), **labels)
        for name in {**usual, **odd}
        for gpu in gpus
        for labels in [{"gpu": gpu, "modelName": "NVIDIA H100 80GB HBM3", "Hostname": "n1"}]
    )


def guid_in(dump, name):
    return 0x1000 + 16 * list(dump.last_port).index(name) + (" " in name)


def exported(dump, dialect, downs=None, keep=lambda: True):
    """The switches' ports, as one of the two InfiniBand exporters gives them."""
    lines = []
    for a, b, rate in dump.cables:
        for (name, port), (peer, peer_port) in ((a, b), (b, a)):
            if " " in name or not keep():
                continue
            guid, far, count = hex(guid_in(dump, name)), hex(guid_in(dump, peer)), (downs or {}).get(peer, 0)
            if dialect == "treydock":
                own = {"guid": guid, "port": port}
                uplink = {"uplink": peer, "uplink_guid": far, "uplink_port": peer_port}
                kind = "CA" if " " in peer else "SW"
                lines += [
                    sample("infiniband_switch_port_link_downed_total", count, **own),
                    sample("infiniband_switch_port_rate_bytes_per_second", int(rate[0]) * 6.25e9, **own),
                    sample(
                        "infiniband_switch_uplink_info", 1, switch=name, uplink_type=kind, **own, **uplink
                    ),
                ]
            else:
                own = {"component": "switch", "local_guid": guid, "local_name": name, "local_port": port}
                own |= {"remote_guid": far, "remote_name": peer, "remote_port": peer_port}
                values = {"linkdownedcounter_total": count, "speed": 53.125, "width": f"{rate[0]}.0"}
                lines += [sample(f"infiniband_{key}", value, **own) for key, value in values.items()]
    return "".join(lines)


@pytest.fixture
def doctor(tmp_path):
    count = iter(range(100))
    return lambda bundle, **options: rw.diagnose(saved(bundle, tmp_path / str(next(count))), **options)


def alarms(diagnosis):
    return [(one.rule, one.subject) for one in diagnosis.findings if one.severity != "info"]


def only(readings, kind):
    (reading,) = readings.of(kind)
    return reading


def test_the_public_samples_read_as_their_text_says(shared):
    def of(name, kind):
        readings = read(read_text(shared / "cases/samples" / name))
        assert not readings.skipped
        assert {one.format for one in readings.found} == {name.partition("/")[0]}
        return only(readings, kind).data

    ports = of("prometheus-node-exporter/infiniband.prom", Counters)
    assert 4 * ports.counters[0].values["PortXmitData"].value == 14933760
    assert ports.counters[0].values["PortXmitWait"].saturated
    assert [port.nominal_gbps for port in ports.ports] == [40, 40, 10]
    name = "prometheus-infiniband-exporter/treydock-switch.prom"
    first = of(name, Counters).counters[0]
    assert (first.description, 4 * first.values["PortXmitData"].value) == ("ib-i4l1s01", 715166628708940)
    peers = {(one.near.port, one.far_description, one.rate_gbps) for one in of(name, Wiring).cables}
    assert (10, "o0001 HCA-1", 100) in peers
    first = of("prometheus-infiniband-exporter/guilbaults.prom", Counters).counters[0]
    assert 4 * first.values["PortRcvData"].value == 20596228538620
    assert of("prometheus-dcgm/readme.prom", GpuQuery).reports[0].gpus[0].sm_clock_mhz == 139
    rows = of("ufm-telemetry/fluentd-message.json", Counters).counters
    assert [row.values["LinkDownedCounter"].value for row in rows] == [0, 1, 3, 0, 0, 0]
    assert rows[0].values["PortXmitData"].value == 72 * rows[0].values["PortXmitPkts"].value  # MADs of 288 B


def test_a_whole_scrape_names_its_host_and_time_and_skips_nothing():
    readings = read(read_text(FIXTURES / "metrics/node.prom"))
    (reading,) = readings.found
    assert (reading.host, reading.time_s, readings.skipped) == ("orchid07", NOW_S, [])
    assert reading.data.counters[0].values["PortXmitData"].value == 1.2e12
    assert (reading.data.ports[0].rate_gbps, reading.data.ports[0].firmware) == (400, "28.39.1002")


@pytest.mark.parametrize(
    ("odd", "rule"),
    [
        ({"state_id": 1}, "port-down"),
        ({"state_id": 2}, "no-subnet-manager"),
        ({"rate_bytes_per_second": "2.5e+10"}, "link-degraded"),
        ({"rate_bytes_per_second": "1.25e+09"}, "link-degraded"),  # SDR
        ({"symbol_error_total": 65535}, "link-errors"),
        ({"link_downed_total": 255}, "link-errors"),
    ],
)
def test_a_fault_in_one_of_four_hosts(doctor, odd, rule):
    found = alarms(doctor({f"{i}.prom": node(f"n{i}", odd=odd if i == 2 else None) for i in range(4)}))
    assert [(name, subject.split(":")[0]) for name, subject in found] == [(rule, "n2 mlx5_3")]


@pytest.mark.parametrize(
    "bundle",
    [
        lambda a, b: {"a.prom": node("n1", odd=a) + node("n1", odd=b)},
        lambda a, b: {"a.txt": f"2026-12-19 10:00:00\n{node(odd=a)}2026-12-19 11:00:00\n{node(odd=b)}"},
        lambda a, b: {"before.prom": node(odd=a), "after.prom": node(odd=b)},
        lambda a, b: {"a.prom": node("n1", 1000 * (NOW_S + 60), b) + node("n1", 1000 * NOW_S, a)},
        lambda a, b: {  # OpenMetrics: each series in turn, with times in seconds
            "a.om": "".join(sorted((node("n1", NOW_S, a) + node("n1", NOW_S + 60, b)).splitlines(True)))
            + "# EOF\n"
        },
    ],
)
def test_two_scrapes_show_what_rose(doctor, bundle):
    (finding,) = doctor(bundle({}, {"link_downed_total": 5})).findings
    assert "mlx5_3:1 LinkDownedCounter rose by 3" in finding.evidence[0].note
    assert not alarms(doctor(bundle({"symbol_error_total": 900}, {"symbol_error_total": 900})))


def test_a_reset_is_no_fault_and_hosts_are_not_taken_for_one(doctor):
    old = {"symbol_error_total": 900, "port_data_transmitted_bytes_total": "9e+15"}
    assert not alarms(doctor({"a.prom": node("n1", odd=old) + node("n1")}))
    assert doctor({"a.prom": node("n1", odd=old) + node("n2")}).hosts == ("n1", "n2")
    assert any("taken to be of one" in line for line in doctor({"a.prom": 2 * node()}).assumptions)
    with pytest.raises(RailwrightError, match=r"a.prom:52: .* line 12, .* several hosts"):
        read(Text("a.prom", node(odd=old) + node()))


def test_a_counter_that_one_scrape_lacks_did_not_rise_from_zero(doctor):
    whole = node("n1", odd={"link_downed_total": 7})
    part = "".join(line for line in whole.splitlines(True) if "link_downed" not in line)
    assert not alarms(doctor({"n1/before.prom": part, "n1/after.prom": whole}))
    assert not alarms(doctor({"1.prom": whole, "2.prom": part, "3.prom": whole}))


@pytest.mark.parametrize(
    ("labels", "host"),
    [
        ({"instance": "n1.example.org:9100"}, "n1.example.org"),
        ({"instance": "192.0.2.7:9100", "node": "n1"}, "n1"),
        ({"instance": "[2001:db8::7]:9100"}, "2001:db8::7"),
        ({"instance": "192.0.2.7:9400", "Hostname": "nvidia-dcgm-exporter-x7k2p"}, "192.0.2.7"),
        ({"instance": "192.0.2.7:9400", "hostname": "n1", "pod": "train-0"}, "n1"),
        ({"instance": "localhost:9100"}, ""),
    ],
)
def test_the_host_of_a_sample(labels, host):
    assert device_of(Sample("node_infiniband_state_id", labels, 4)) == host


def test_federated_targets_take_their_hosts_names(doctor):
    text = "".join(node(f"n{i}", 1000 * NOW_S + i, instance=f"192.0.2.{i}:9100", job="node") for i in (1, 2))
    text += sample("DCGM_FI_DEV_XID_ERRORS", 48, 1000 * NOW_S, gpu=0, instance="192.0.2.2:9400")
    text += sample("up", 0, 1000 * NOW_S, instance="n3:9100", job="node")
    diagnosis = doctor({"federate.txt": text})
    assert (diagnosis.hosts, alarms(diagnosis)) == (("n1", "n2"), [("gpu-health", "n2 GPU0")])
    assert any("n3 failed" in line for line in diagnosis.assumptions)


def test_the_host_is_the_one_in_the_url_and_not_the_prompts():
    text = "admin@head:~$ curl -s http://n7:9100/metrics | grep infiniband\n" + node()
    assert only(read(Text("a", text)), PortStates).host == "n7"
    assert only(read(Text("a", text.replace("n7", "localhost"))), PortStates).host == "head"


def test_no_cut_gives_a_wrong_value(doctor):
    text = node(odd={"rate_bytes_per_second": "5e+10"})
    for end in range(len(text) - 75, len(text)):
        readings = read(Text("a", text[:end]))
        assert {port.rate_gbps for port in only(readings, PortStates).data.ports} <= {400, None}
    assert "cut short" in read(Text("a", text[:-2])).found[-1].warnings[0][1]
    assert not any(one.warnings for one in read(Text("a", text[:-1])).found)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('node_scrape_collector_success{collector="infiniband"} 0\nnode_load1 3\n', "not observed"),
        ("infiniband_scrape_ok 0.0\n", "not observed"),
        ('infiniband_exporter_collect_timeouts{collector="switch"} 3\n', "3 timeouts"),
        ('node_cpu_seconds_total{cpu="0",mode="idle"} 5\n', "None of these"),
        ('DCGM_FI_DEV_XID_ERRORS{gpu="0"} 9.223372036854776e+18\n', "None of these"),
        ('node_infiniband_state_id{device="mlx5_0",port="1"} NaN\n', "None of these"),
    ],
)
def test_a_scrape_that_shows_nothing_passes_nothing(doctor, text, words):
    diagnosis = doctor({"a.prom": text})
    assert not diagnosis.checked
    assert any(words in line for line in diagnosis.assumptions)


def test_a_rule_is_checked_only_by_the_values_that_it_judges(doctor):
    traffic = sample("node_infiniband_port_data_transmitted_bytes_total", 8, device="mlx5_0", port=1)
    assert doctor({"a.prom": 2 * traffic + dcgm({}, GPU_TEMP=50)}).checked == ()
    assert doctor({"a.prom": dcgm({}, XID_ERRORS=0)}).checked == ("gpu-health",)


def test_our_own_metrics_are_no_evidence(doctor):
    own = doctor({"a.prom": node("n1", odd={"state_id": 1})})
    ours = (
        '# HELP railwright_finding A finding.\nrailwright_finding{summary="Xid (PCI:0000:1b:00): 79, x"} 1\n'
    )
    assert alarms(own)
    assert not doctor({"a.prom": node("n1") + ours, "ours.prom": ours}).findings


@pytest.mark.parametrize(
    ("odd", "usual", "rule"),
    [
        ({"XID_ERRORS": 79}, {}, "gpu-health"),
        ({"ROW_REMAP_FAILURE": 1}, {}, "gpu-health"),
        ({"ECC_DBE_VOL_TOTAL": 2}, {}, "gpu-health"),
        ({"CLOCKS_EVENT_REASONS": 0x48}, {"CLOCKS_EVENT_REASONS": 4}, "gpu-health"),
        ({"SM_CLOCK": 600}, {"SM_CLOCK": 1980, "GPU_UTIL": 100}, "slow-gpu"),
        ({"PCIE_LINK_WIDTH": 8}, {"PCIE_LINK_WIDTH": 16, "PCIE_LINK_GEN": 5}, "pcie-downgraded"),
        ({"SM_CLOCK": 1600}, {"SM_CLOCK": 1980, "GPU_UTIL": 100}, None),  # as under the usual power cap
        ({"XID_ERRORS": 31}, {}, None),  # a program's bug
        ({"ECC_DBE_VOL_TOTAL": 9223372036854775794, "POWER_USAGE": 140737488355328}, {}, None),
    ],
)
def test_gpus(doctor, odd, usual, rule):
    for gpus in (range(8), (2, 4, 5)):
        assert alarms(doctor({"a.prom": dcgm(odd, gpus, **usual)})) == ([(rule, "n1 GPU5")] if rule else [])


def test_the_last_xid_is_one_event_however_often_it_is_scraped(doctor):
    contained = dcgm({"XID_ERRORS": 94})
    (finding,) = doctor({"a.prom": 3 * contained}).findings
    assert "more than once" not in finding.summary
    assert not doctor({"a.prom": contained + dcgm({}, XID_ERRORS=0)}).findings


def test_a_scrape_does_not_hide_what_nvidia_smi_shows(doctor):
    bundle = {"n1/a.txt": smi(count=2).replace("Not Active", "Active")}
    assert alarms(doctor(bundle))
    assert alarms(doctor({**bundle, "n1/b.prom": dcgm({}, GPU_TEMP=50)})) == alarms(doctor(bundle))


@pytest.mark.parametrize("dialect", ["treydock", "guilbaults"])
def test_an_exporters_cables_name_a_link_and_give_its_rate(doctor, dialect):
    dump = rail_tree(hosts=4).set_rate("n2 mlx5_3", "1xHDR")
    ((rule, subject),) = alarms(doctor({"a.prom": exported(dump, dialect)}))
    assert (rule, subject) == alarms(doctor({"dump": dump.text()}))[0]
    dump = rail_tree()
    downs = {"n1 mlx5_2": 4} | {f"n3 mlx5_{nic}": 1 for nic in range(8)}  # n3 rebooted
    bundle = {"before.prom": exported(dump, dialect), "after.prom": exported(dump, dialect, downs)}
    for more in ({}, {"dump": dump.text()}):
        assert alarms(doctor(bundle | more)) == [("link-errors", "n1 mlx5_2:1 to l0-2:1")]


@pytest.mark.parametrize("seed", range(4))
def test_the_cables_that_an_exporter_lacks_are_not_missing(doctor, write, seed):
    dump, chance = rail_tree(hosts=4), random.Random(seed)
    part = exported(
        dump, ("treydock", "guilbaults")[seed % 2], keep=lambda: chance.random() < 0.2 * (seed + 1)
    )
    plan = rw.import_fabric(write(dump.text()), node="dgx-a100")
    for more in ({}, {"dump": dump.text()}, {"n1.prom": node("n1").replace("5e+10", "2.5e+10")}):
        diagnosis = doctor({"after.prom": part, **more}, fabric=plan)
        assert (diagnosis.findings, diagnosis.unread) == ((), ())
        assert ("host-missing" in diagnosis.checked) == ("dump" in more)


def test_an_exporters_cables_beside_an_older_dump(doctor, write):
    dump = rail_tree()
    old = dump.text()
    part = "".join(exported(dump, "guilbaults").splitlines(True)[:30])
    assert doctor({"a.prom": part}, baseline=write(old)).changes == ()
    dump.cable("l0-0", "n9 mlx5_0")  # which has no LID in any evidence
    assert not doctor({"before.txt": old, "after.prom": exported(dump, "treydock")}).findings


def test_a_failed_scrape_resolves_nothing(cli, tmp_path):
    failed = 'node_scrape_collector_success{collector="infiniband"} 0\n'
    days = [node(), node(odd={"state_id": 1}), node(odd={"state_id": 1})]
    for last, state in ((failed, "ongoing"), (node(), "resolved")):
        bundle = {f"2026-12-2{day}/n1/a.prom": text for day, text in enumerate([*days, last])}
        (issue,) = json.loads(cli("history", saved(bundle, tmp_path / state), "--json").stdout)["issues"]
        assert (issue["rule"], issue["state"]) == ("port-down", state)


@pytest.mark.parametrize("stamp", ["2026-12-18T13:20:00Z", "2026-12-18 14:20:00+01:00", "1.7976E+15"])
def test_ufms_timestamps(stamp):
    text = (FIXTURES / "metrics/ufm.csv").read_text()
    assert only(read(Text("a", text.replace("1797600000000000", stamp))), Telemetry).time_s == 1797600000
    found = read(Text("a", text.replace("1797600000000000", "12/11/26 13:20"))).found
    assert any("timestamp" in warning for one in found for _, warning in one.warnings)


def test_ufms_bit_error_rates_and_light(doctor):
    text = (FIXTURES / "metrics/ufm.csv").read_text()
    expected = [("link-errors", "leaf01:3"), ("optics", "orchid07 mlx5_4:1")]
    assert alarms(doctor({"a.csv": text})) == expected
    resaved = text.replace("MF0;leaf01:MQM9700/U1", "leaf01").replace(",", ";").replace(".", ",")
    assert alarms(doctor({"a.csv": resaved})) == expected
    header, *cells = (line.split(",") for line in text.splitlines())
    rows = [dict(zip(header, row, strict=True)) for row in cells]
    for indent in (None, 2):
        assert alarms(doctor({"a.json": json.dumps(rows, indent=indent)})) == expected
    links = only(read(Text("a", text)), Telemetry).data.links
    assert (links[1].symbol_ber, links[1].speed, links[1].module.serial_number) == (0, "NDR", "MT2301FT00002")
    assert links[0].module.rx_power_dbm.values == (1.1, 1.2, 0.9, 1.0)
    assert "does not fit" in read(Text("a", text[:-30])).found[-1].warnings[0][1]


def test_ufm_finds_a_hosts_port_by_its_guid_alone(doctor):
    dump = rail_tree()
    labels = {"port_guid": f"{guid_in(dump, 'n2 mlx5_4'):x}", "port_num": 5}
    text = "".join(
        sample("SymbolErrorCounterExtended", count, 1000 * (NOW_S + at_s), **labels)
        for at_s, count in ((0, 0), (600, 65535))
    )
    (finding,) = doctor({"dump": dump.text(), "ufm.prom": text}).findings
    assert finding.subject == "n2 mlx5_4:1 to l0-4:2"
    assert finding.evidence[0].note.endswith("rose by 65,535 in 600 s")  # no ceiling, in 64 bits


def test_redaction_leaves_metrics_out():
    members = [Member("", path.name, path.read_text()) for path in (FIXTURES / "metrics").iterdir()]
    result = redacted(members, "key")
    assert (result.members, len(result.left_out)) == ([], len(members))
