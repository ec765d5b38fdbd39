"""Each finding's actions, the hosts to drain, and the answer that the terminal opens with."""

import random
import re
import shlex

import networkx as nx
import pytest
from prometheus_client.parser import text_string_to_metric_families
from support import outputs as o
from support.doctor_cases import STORAGE, without_leaf
from support.dumps import Dump, rail_tree
from support.ibsim import simulated

import railwright as rw
from railwright.doctor.decision import commands
from railwright.doctor.decision.actions import drain_reasons, with_actions
from railwright.doctor.decision.links import can_do_without
from railwright.doctor.diagnose import case_of
from railwright.doctor.merging import Fault, Role, faults_of
from railwright.doctor.rule import Hit, Origin, rule_named
from railwright.doctor.wording import rank_words
from railwright.snapshot.citation import Evidence
from railwright.snapshot.places import PortId

NODE = {"node": "dgx-a100"}


def diagnosed(bundle, folder, **options):
    return rw.diagnose(o.saved(bundle, folder / "evidence"), **options)


def actions(finding):
    return {one.action: one for one in finding.actions}


def slow_adapter():
    return rail_tree(groups=2, hosts=3, spines=3).set_rate("n2 mlx5_3", "1xHDR")


def slow_uplinks(*spines, count=2):
    dump = rail_tree(groups=2, hosts=2, spines=count)
    slow = [{"l0-3", spine} for spine in spines]
    dump.cables = [(a, b, "1xSDR" if {a[0], b[0]} in slow else rate) for a, b, rate in dump.cables]
    return dump


def decided(*hits, role=Role.CAUSE):
    """The findings of hits that no evidence backs. The last hit has `role`."""
    faults = [faults_of(rule_named("gpu-health"), [hit])[0] for hit in hits]
    last = faults.pop()
    faults.append(Fault(last.finding, last.effects, last.is_symptom, last.hits, role))
    return [fault.finding for fault in with_actions(case_of([]), faults)]


def fatal(host, origin=Origin.HARDWARE, stops_job=True):
    return Hit("error", host, "", "It broke.", [Evidence("log", 1)], stops_job=stops_job, origin=origin)


def drained(findings):
    return [one.host for one in drain_reasons(findings)]


def test_a_slow_link_has_the_slowdowns_that_predict_gives(tmp_path):
    diagnosis = diagnosed({"dump": slow_adapter().text()}, tmp_path, hosts="n[1-4]", **NODE)
    (tmp_path / "healthy").write_text(rail_tree(groups=2, hosts=3, spines=3).text())
    fabric = rw.load_fabric(tmp_path / "healthy", **NODE)

    def time_us(hosts="n[1-4]", **options):
        return rw.predict(fabric, "all_reduce", sizes=[2**33], hosts=hosts, **options).rows[0].time_us

    offered = actions(diagnosis.findings[0])
    assert list(offered) == ["leave", "disable-port", "drain", "repair"]
    assert offered["leave"].slowdown > offered["disable-port"].slowdown > offered["repair"].slowdown == 1
    assert offered["drain"].slowdown == pytest.approx(max(1, time_us("n1,n5,n3,n4") / time_us()))
    assert [one.action for one in offered.values() if one.recommended] == ["drain"]
    assert diagnosis.drain == ("n2",)
    assert "link-degraded" in diagnosis.drain_reasons[0].reason


def test_a_drain_has_no_slowdown_without_a_spare_host(tmp_path):
    drain = actions(diagnosed({"dump": slow_adapter().text()}, tmp_path, **NODE).findings[0])["drain"]
    assert drain.slowdown is None
    assert "spare" in drain.note


def test_ibportstate_disables_the_link_and_its_undo_restores_it(tmp_path):
    with simulated(slow_adapter().text(), tmp_path / "sim") as sim:
        sim.opensm()
        finding = diagnosed({"dump": sim.run("ibnetdiscover")}, tmp_path).findings[0]
        disable, states = actions(finding)["disable-port"], []
        for (command,) in (disable.commands, disable.undo):
            tool, flag, guid, *rest = shlex.split(command)
            # Resolving a GUID needs a running subnet manager, so the test looks up the LID itself.
            (line,) = (one for one in sim.run("ibswitches").splitlines() if guid in one)
            assert (flag, line.split('"')[1]) == ("-G", "l0-3")
            printed = sim.run(tool, line.split(" lid ")[1].split()[0], *rest)
            states.append(re.findall(r"PhysLinkState:\.+(\w+)", printed))
        left = sim.run("ibnetdiscover")
    assert states == [["LinkUp", "Disabled"], ["Disabled", "Polling"]]  # ibsim does not train a link again
    assert ["n2 mlx5_3" in left, "n1 mlx5_3" in left] == [False, True]


def test_a_crawling_uplink_is_disabled_and_no_host_is_drained(tmp_path):
    diagnosis = diagnosed(
        {"dump": slow_uplinks("s0").text()}, tmp_path, routing="static", hosts="n1,n3", **NODE
    )
    assert diagnosis.findings[0].recommended.action == "disable-port"
    assert diagnosis.drain == ()


def test_a_slow_uplink_that_the_job_misses_is_still_repaired(tmp_path):
    (finding,) = diagnosed({"dump": slow_uplinks("s0").text()}, tmp_path, hosts="n1,n2", **NODE).findings
    assert (finding.slowdown, finding.recommended.action) == (1, "repair")


def test_a_leafs_last_uplink_is_never_disabled(tmp_path):
    diagnosis = diagnosed({"dump": slow_uplinks("s0", "s1").text()}, tmp_path, routing="static", **NODE)
    assert len(diagnosis.findings) == 2
    assert sum(one.recommended.action == "disable-port" for one in diagnosis.findings) <= 1


def test_a_hosts_only_link_cannot_be_disabled(tmp_path):
    dump = rail_tree(groups=2, hosts=3, rails=1).set_rate("n2 mlx5_0", "1xHDR")
    assert "disable-port" not in actions(diagnosed({"dump": dump.text()}, tmp_path).findings[0])


@pytest.mark.parametrize("seed", range(20))
def test_links_are_spare_only_if_the_switches_stay_connected(seed):
    rng, dump = random.Random(seed), Dump()
    for switch in range(6):
        dump.cable(f"s{switch}", f"n{switch} mlx5_0")
        for _ in range(2 if switch else 0):
            dump.cable(f"s{switch}", f"s{rng.randrange(switch)}")
    fabric = dump.fabric()
    ends = [[fabric.devices.name[device] for device in pair] for pair in fabric.link_ends]
    lost = rng.sample([link for link, pair in enumerate(ends) if all(name[0] == "s" for name in pair)], 4)
    graph = nx.Graph([pair for link, pair in enumerate(ends) if link not in lost])
    assert can_do_without(fabric, lost) == nx.is_connected(graph)


def test_a_roce_port_is_disabled_on_its_host(tmp_path):
    bundle = {"g1/ports": o.ibstat(layer="Ethernet", mlx5_2={"rate": 100})}
    disable = actions(diagnosed(bundle, tmp_path).findings[0])["disable-port"]
    assert disable.commands == ("ssh g1 'sudo mlxlink -d mlx5_2 --port_state DN'",)
    assert disable.undo == ("ssh g1 'sudo mlxlink -d mlx5_2 --port_state UP'",)


def test_a_name_stays_one_word_in_both_shells():
    device = "a b'; $(c)"
    assert shlex.split(shlex.split(commands.mlxlink(PortId("g1", device), "DN"))[2])[3] == device


def test_a_dead_switch_is_one_repair(tmp_path):
    reported = {f"g{i}/ports": o.ibstat(host=i, mlx5_3=o.POLLING) for i in range(1, 13)}
    for name, bundle in (("dump", {"dump": without_leaf("l1-3")}), ("hosts", reported)):
        diagnosis = diagnosed(bundle, tmp_path / name)
        assert [one.recommended.action for one in diagnosis.findings if one.rule == "port-down"] == ["repair"]
        assert diagnosis.drain == ()


def test_a_storage_nic_drains_nothing(tmp_path):
    bundle = {f"g{i}/ports": o.ibstat(9, host=i, mlx5_8=STORAGE) for i in (1, 2, 3)}
    bundle["g4/ports"] = o.ibstat(9, host=4, mlx5_8=STORAGE | {"rate": 25})
    diagnosis = diagnosed(bundle, tmp_path)
    assert [one.subject for one in diagnosis.findings if one.rule == "link-degraded"] == ["g4 mlx5_8:1"]
    assert diagnosis.drain == ()


@pytest.mark.parametrize("options", [{}, NODE])
def test_a_storage_server_is_not_drained(options, tmp_path):
    dump = slow_adapter()
    for number in range(1, 5):
        dump.cable("l0-0", f"oss{number} mlx5_0", "1xHDR" if number == 1 else "4xHDR")
    diagnosis = diagnosed({"dump": dump.text()}, tmp_path, **options)
    assert any(one.subject.startswith("oss1") for one in diagnosis.findings)
    assert diagnosis.drain == ("n2",)


def test_only_errors_that_rise_drain_a_host(tmp_path):
    def counters(errors):
        return f"/sys/class/infiniband/mlx5_2/ports/1/counters/symbol_error:{errors}\n"

    once = {"g1/ports": o.ibstat(), "g1/before": counters(5000)}
    old = diagnosed(once, tmp_path / "once")
    rising = diagnosed(once | {"g1/after": counters(9000)}, tmp_path / "twice")
    assert (old.verdict, old.drain, rising.drain) == ("faults", (), ("g1",))


@pytest.mark.parametrize(
    "name", ["3f2a9c1b7e4d", "localhost", "xxxx", "<host>", "g[1-9]", "a,b", "ALL", "-A"]
)
def test_a_name_that_is_no_hosts_is_not_drained(name):
    (finding,) = decided(fatal(name))
    assert (finding.recommended.action, finding.recommended.commands) == ("drain", ())
    assert drained([finding]) == []


@pytest.mark.parametrize("role", [Role.VICTIM, Role.PAST])
def test_only_a_cause_is_drained(role):
    findings = decided(fatal("g1"), fatal("g2"), role=role)
    assert drained(findings) == ["g1"]
    assert findings[1].recommended.action == "leave"


@pytest.mark.parametrize("origin", [one for one in Origin if one is not Origin.HARDWARE])
def test_only_broken_hardware_is_drained(origin):
    assert drained(decided(fatal("g1", origin))) == []


def test_nothing_is_drained_if_the_program_stopped_the_job():
    program = fatal("g2", Origin.PROGRAM)
    assert drained(decided(fatal("g1", stops_job=False), program)) == []
    assert drained(decided(fatal("g1"), program)) == ["g1"]


def test_the_terminal_the_report_and_the_metrics_agree(cli, tmp_path):
    evidence = o.saved({"dump": slow_adapter().text()}, tmp_path / "evidence")
    page, metrics = tmp_path / "page.html", tmp_path / "doctor.prom"
    output = cli("doctor", evidence, "--report", page, "--prometheus", metrics).stdout
    assert output.splitlines()[:3] == [
        "What:  A link runs at 50 Gb/s, and should run at 200 Gb/s.",
        "Where: n2 mlx5_3:1 to l0-3:2",
        "Do:    Drain n2. Reseat the cable at both ends and reset the port.",
    ]
    for command in ("scontrol update NodeName=n2 State=DRAIN Reason=link-degraded", "kubectl uncordon n2"):
        assert command in output
        assert command in page.read_text()
    gauges = {one.name: one.samples for one in text_string_to_metric_families(metrics.read_text())}
    assert [one.labels for one in gauges["railwright_drain"]] == [{"host": "n2", "rule": "link-degraded"}]


def test_ranks_are_ranges():
    assert rank_words([0, 8, 9, 10, 19]) == "0, 8-10, 19"
    assert rank_words([7]) == "7"
    assert rank_words(range(0, 40, 2)).endswith("14, ... (20 in all)")


def test_a_small_slowdown_is_worth_a_host_only_if_there_is_a_spare(tmp_path):
    job = {"model": "llama3-8b", "seq_len": 8192, "global_batch": 192, "zero_stage": 1}
    bundle = {"dump": rail_tree(groups=2, hosts=3, spines=3).set_rate("n2 mlx5_3", "2xHDR").text()}
    everywhere, on_four = (
        diagnosed(bundle, tmp_path, job=job, hosts=one, **NODE) for one in (None, "n[1-4]")
    )
    assert all(1.001 < one.findings[0].slowdown < 1.05 for one in (everywhere, on_four))
    assert (everywhere.drain, on_four.drain) == ((), ("n2",))


@pytest.mark.parametrize(
    ("name", "has_kernel_log", "is_drained", "mentions_pods"),
    [
        ("trainer-7d9f8b6c5d-x2vqp", False, False, True),
        ("pool-7d9f8b6c5d-x2vqp", True, True, False),
        ("llama-worker-3", False, True, True),
        ("gpu-24567", False, True, False),
    ],
)
def test_a_pod_is_no_host_to_drain(tmp_path, name, has_kernel_log, is_drained, mentions_pods):
    bundle = {"job": o.log(name, "a.cc:1 NCCL WARN Cuda failure 'uncorrectable ECC error encountered'")}
    if has_kernel_log:
        bundle[f"{name}/dmesg"] = "[   90.000000] NVRM: Xid (PCI:0000:1b:00): 63, pid=1, Row Remapper\n"
    diagnosis = diagnosed(bundle, tmp_path)
    assert diagnosis.drain == ((name,) if is_drained else ())
    assert ("kubectl get pod" in diagnosis.findings[0].recommended.note) == mentions_pods


@pytest.mark.parametrize(
    ("message", "origin", "drain"),
    [
        ("Unable to determine the device handle for GPU0000:1B:00.0: Unknown Error", "hardware", ("g1",)),
        ("Failed to initialize NVML: Driver/library version mismatch", "setup", ()),
        ("Failed to initialize NVML: Unknown Error", "unknown", ()),
    ],
)
def test_nvidia_smi_drains_a_host_only_for_a_lost_gpu(tmp_path, message, origin, drain):
    diagnosis = diagnosed({"g1/smi": f"{message}\n"}, tmp_path)
    assert (diagnosis.findings[0].origin, diagnosis.drain) == (origin, drain)
