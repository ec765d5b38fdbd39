"""When the network is called fine, and which job and routing an impact refers to."""

import gzip
import json
import random

import pytest
from click.testing import CliRunner
from support import fabric_outputs as f
from support import outputs as o
from support.doctor_cases import FOUR, POD
from support.doctor_cases_verdict import SIX, WHOLE, joined, megatron, sweep, switched_off, with_nics, without
from support.dumps import Dump, rail_tree

import railwright as rw
from railwright.cli.main import main


@pytest.fixture
def diagnose(tmp_path):
    folders = (tmp_path / str(number) for number in range(1000))

    def diagnose(bundle, fabric=None, baseline=None, **options):
        earlier = baseline and o.saved(baseline, next(folders))
        fabric = fabric and rw.design_fabric(fabric)
        return rw.diagnose(o.saved(bundle, next(folders)), fabric=fabric, baseline=earlier, **options)

    return diagnose


@pytest.fixture(scope="module")
def ring_gbs():
    return (
        rw.predict(rw.design_fabric(POD), "all_reduce", sizes="8G", algorithm="ring", cross_nic=0)
        .rows[0]
        .busbw_gbs
    )


def found(diagnosis, rule):
    return [finding for finding in diagnosis.findings if finding.rule == rule]


@pytest.mark.parametrize(
    ("share", "min_share", "verdict", "outcome"),
    [
        (0.95, None, "fine", "ok"),
        (0.8, None, "cannot-tell", "unclear"),
        (0.76, None, "cannot-tell", "unclear"),
        (0.7, None, "faults", "short"),
        (0.7, 0.65, "fine", "ok"),
        (0.95, 0.97, "faults", "short"),
    ],
)
def test_the_share_decides(diagnose, ring_gbs, share, min_share, verdict, outcome):
    bundle = {"run": o.all_reduce(FOUR, share * ring_gbs)}
    diagnosis = diagnose(bundle, POD, min_share=min_share)
    (run,) = diagnosis.measurements
    assert (diagnosis.verdict, run.outcome, diagnosis.passed) == (verdict, outcome, verdict != "faults")
    assert (run.measured, run.expected) == pytest.approx((share * ring_gbs, ring_gbs), rel=1e-3)
    assert diagnose(bundle, POD, min_share=min_share, strict=True).passed == (verdict == "fine")


@pytest.mark.parametrize("share", [0, -1, 90, float("nan")])
def test_a_share_out_of_range_is_refused(diagnose, share):
    with pytest.raises(rw.RailwrightError, match=r"as in 0\.9"):
        diagnose({"run": o.all_reduce(FOUR, 300)}, min_share=share)


def test_strict_sets_the_exit_code(tmp_path):
    folder = str(o.saved({"g1/a": o.ibstat()}, tmp_path))
    lenient, strict = (
        CliRunner().invoke(main, ["doctor", folder, "--json", *more]) for more in ([], ["--strict"])
    )
    assert (lenient.exit_code, strict.exit_code, json.loads(strict.stdout)["passed"]) == (0, 1, False)


def test_a_log_that_is_read_in_part_is_no_pass(write):
    log = gzip.compress((o.all_reduce(FOUR, 350) + "loaded a shard of the data set\n" * 100_000).encode())
    assert rw.diagnose(write(log), node="dgx-h100").verdict == "fine"
    assert rw.diagnose(write(log[:-20]), node="dgx-h100").verdict == "cannot-tell"


def test_every_host_of_the_job_must_be_tested(diagnose):
    pair = {"a": o.all_reduce(FOUR[:2], 400)}
    diagnosis = diagnose(pair, POD)
    assert (diagnosis.verdict, diagnosis.coverage.untested) == ("cannot-tell", ("g3", "g4"))
    assert "only 2 of the job's 4 hosts" in diagnosis.conclusion
    assert diagnose(pair, POD, hosts="g[1-2]").verdict == "fine"
    assert diagnose(pair | {"job": joined(FOUR[:2])}, POD).verdict == "fine"
    assert diagnose(pair | {"b": o.all_reduce(FOUR[2:], 400)}, POD).verdict == "fine"


def test_a_benchmarks_own_log_is_not_the_job(diagnose):
    assert diagnose({"a": joined(FOUR[:2]) + o.all_reduce(FOUR[:2], 400)}, POD).verdict == "cannot-tell"


def test_without_a_fabric_the_evidence_gives_the_hosts(diagnose):
    pair = {
        "a": o.all_reduce(["n1", "n2"], 400),
        "n1/a": o.ibstat(rate=200),
        "n2/a": o.ibstat(rate=200, host=1),
    }
    assert diagnose(pair).verdict == "fine"
    assert diagnose(pair | {"n3/a": o.ibstat(rate=200, host=2)}).coverage.untested == ("n3",)
    assert diagnose({"a": pair["a"], "dump": WHOLE}, node="dgx-a100").coverage.hosts == 6


def test_a_design_with_other_names_is_covered_by_count(diagnose):
    bundle = {"a": o.all_reduce(["x1", "x2", "x3", "x4"], 380)}
    assert diagnose(bundle, POD).verdict == "fine"
    assert diagnose(bundle, SIX).verdict == "cannot-tell"


def test_low_middle_sizes_are_not_fine(diagnose):
    diagnosis = diagnose(sweep({2**29: 180, 2**30: 190, 2**32: 360, 2**33: 360}), POD)
    assert (diagnosis.verdict, diagnosis.measurements[0].outcome) == ("cannot-tell", "unclear")
    assert diagnosis.measurements[0].measured in (180, 190)


def test_a_run_that_never_printed_a_row_is_not_fine(diagnose):
    bundle = {"a": o.all_reduce(FOUR, 380), "b": o.all_reduce(FOUR, 380, sizes=()).rpartition("# Out")[0]}
    assert diagnose(bundle, POD).verdict != "fine"


@pytest.mark.parametrize("bundle", [with_nics(24, 2), with_nics(6, 2, "RoCE"), with_nics(90, 8)])
def test_a_run_that_the_logged_nics_could_give_is_no_alarm(diagnose, bundle):
    assert found(diagnose(bundle), "low-bandwidth") == []


def test_a_missing_host_stops_only_a_job_that_has_it(diagnose):
    bundle = {"a": without("n5")}
    (inside,) = found(diagnose(bundle, SIX), "host-missing")
    (outside,) = found(diagnose(bundle, SIX, hosts="n[1-3]"), "host-missing")
    assert (inside.stops_job, outside.stops_job, outside.slowdown) == (True, False, 1)


def test_the_hosts_of_a_dead_leaf_are_one_repair(diagnose):
    def plain():
        dump = Dump()
        for host in range(9):
            dump.cable(f"l{host // 3}", f"n{host} mlx5_0")
        return dump.cable("l0", "s0").cable("l1", "s0").cable("l2", "s0")

    diagnosis = diagnose({"a": switched_off("l1", plain())}, baseline={"a": plain().text()})
    assert ([one.subject for one in found(diagnosis, "host-missing")], diagnosis.drain) == (["l1"], ())


@pytest.mark.parametrize("options", [{"node": "dgx-a100"}, {"fabric": SIX | {"node": "dgx-a100"}}])
def test_a_whole_rail_costs_an_eighth_of_the_ring(diagnose, options):
    diagnosis = diagnose({"a": without("l0-4", "l1-4", dump=rail_tree(2, 3, spines=4))}, **options)
    (rail,) = found(diagnosis, "port-down")
    assert (rail.slowdown, diagnosis.drain) == (pytest.approx(8 / 7, rel=0.03), ())


def test_two_dead_nics_do_not_hide_each_other(diagnose):
    dump = without("n1 mlx5_2", "n2 mlx5_5", dump=rail_tree(2, 3, spines=4))
    slowdowns = [one.slowdown for one in found(diagnose({"a": dump}, node="dgx-a100"), "port-down")]
    assert slowdowns == pytest.approx([8 / 7] * 2, rel=0.03)


def test_a_host_without_a_lid_stops_its_job(diagnose):
    dump = rail_tree(2, 3)
    dump.lids["n5 mlx5_0"] = 0
    for hosts, stops in (("n[4-6]", True), ("n[1-3]", False)):
        (finding,) = found(diagnose({"a": dump.text()}, node="dgx-a100", hosts=hosts), "no-subnet-manager")
        assert finding.stops_job == stops


def test_the_jobs_hosts_come_from_its_log(diagnose):
    dump = rail_tree(2, 3).set_rate("n5 mlx5_0", "1xHDR").text()
    for hosts, is_slowed in ((["n1", "n2"], False), (["n4", "n5"], True), (["pod-a", "pod-b"], True)):
        (finding,) = found(diagnose({"a": dump, "job": joined(hosts)}, node="dgx-a100"), "link-degraded")
        assert (finding.slowdown > 1.1) == is_slowed


def test_the_routing_comes_from_the_subnet_manager_or_the_worse_counts(diagnose):
    dump = rail_tree(2, 4, spines=4)
    dump.cables = [(a, b, "1xSDR" if (a[0], b[0]) == ("l0-3", "s0") else rate) for a, b, rate in dump.cables]

    def finding(**more):
        routing = more.pop("routing", None)
        options = {"node": "dgx-a100", "hosts": "n1,n5,n2,n6,n3,n7,n4,n8", "routing": routing}
        return found(diagnose({"a": dump.text(), **more}, **options), "link-degraded")[0]

    static, adaptive = finding(routing="static").slowdown, finding(routing="adaptive").slowdown
    assert static > 2 * adaptive
    assert (finding(conf=f.conf("ftree")).slowdown, finding(conf=f.conf()).slowdown) == (static, adaptive)
    unknown = finding()
    assert unknown.slowdown == static
    assert f"{adaptive:.2f} with adaptive routing, and {static:.2f} with static" in unknown.price_note


def test_noise_is_no_turn_and_a_turn_is_found_in_noise(diagnose):
    generator = random.Random(5)
    for _ in range(30):
        count, spread = generator.randint(40, 300), generator.uniform(0, 0.04)
        noise = [generator.lognormvariate(0, spread) for _ in range(count + 1)]
        turn = generator.randint(12, count - 8)
        assert diagnose(megatron(noise.__getitem__, count)).findings == ()
        turned = [one * (1.3 if step >= turn else 1) for step, one in enumerate(noise)]
        (finding,) = diagnose(megatron(turned.__getitem__, count)).findings
        assert finding.code == "turned-slow"
        assert finding.evidence[0].line == pytest.approx(turn, abs=1)


def test_another_rank_may_log_the_checkpoints(diagnose):
    lines = []
    for step in range(1, 101):
        time_ms = 3000 if step % 20 == 1 else 1000
        lines.append(f"15:  iteration {step}/ 900 | elapsed time per iteration (ms): {time_ms}.0 |\n")
        if step % 20 == 0:
            lines.append(f" 0: saving checkpoint at iteration {step} to /ckpt\n")
    assert [one.code for one in diagnose({"log": "".join(lines)}).findings] == ["pauses"]


TRAINERS = {
    "Megatron-DeepSpeed": lambda n, s: f" iteration {n}/ 900 | elapsed time per iteration (s): {s:.2f} |",
    "Nanotron": lambda n, s: f"[INFO|DP=0]: iteration: {n} / 900 | elapsed_time_per_iteration_ms: {s:.2f}K |",
    "MaxText": lambda n, s: f"completed step: {n}, seconds: {s:.3f}, TFLOP/s/device: 400.1, loss: 2.1",
    "nanoGPT": lambda n, s: f"iter {n}: loss 2.1000, time {1000 * s:.2f}ms, mfu 30.00%",
    "torchtitan": lambda n, s: (
        f"[rank0]:[titan] 2026-03-02 01:00:00 - root - INFO - \x1b[31mstep: {n:2}  \x1b[32mloss:  7.1000  "
        f"\x1b[33mmemory: 50.10GiB(63.30%)  \x1b[34mtps: {round(12000 / s):,}  \x1b[35mmfu: 30.00%\x1b[39m"
    ),
    "DeepSpeed": lambda n, s: (
        f"[2026-03-02 01:00:00,100] [INFO] [timer.py:260:stop] epoch=0/micro_step={4 * n}/global_step={n}, "
        f"RunningAvgSamplesPerSec=60.1, CurrSamplesPerSec={128 / s}, MemAllocated=6.0GB"
    ),
    "Transformers": lambda n, s: f" {n // 9}%|█▏        | {n}/900 [01:10<20:00,  {s:.2f}s/it]",
    "Lightning": lambda n, s: f"Epoch 0:  {n // 9}%|█▏   | {n}/900 [01:10<20:00,  {8 / s:.2f}it/s, v_num=1]",
}


@pytest.mark.parametrize("trainer", TRAINERS)
def test_the_usual_trainers_logs(diagnose, trainer):
    log = "".join(TRAINERS[trainer](step, 4 if step >= 30 else 2) + "\n" for step in range(1, 61))
    (finding,) = diagnose({"log": log}).findings
    assert "turned slow at step 30" in finding.summary
    assert "100% more time" in finding.summary


def test_other_progress_bars_are_not_steps(diagnose):
    bars = [
        f"Loading checkpoint shards: {n}%|█ | {n}/99 [00:10<00:20,  {1 + n // 30}.00s/it]" for n in range(60)
    ]
    assert diagnose({"log": "\n".join(bars), "g1/a": o.ibstat()}).measurements == ()


@pytest.mark.parametrize(
    ("busbw", "message", "verdict"),
    [
        (470, None, "fine"),
        (350, None, "cannot-tell"),
        (350, "NVLS multicast support is available on dev 0", "cannot-tell"),
        (350, "NVLS multicast support is not available on dev 0", "fine"),
        (350, "NCCL_NVLS_ENABLE set by environment to 0.", "fine"),
        (350, "NCCL_ALGO set by environment to Ring", "fine"),
    ],
)
def test_a_rings_figure_is_not_fine_where_nccl_can_do_better(diagnose, busbw, message, verdict):
    run = (o.log("g1", message) if message else "") + o.all_reduce(FOUR[:2], busbw)
    diagnosis = diagnose({"run": run}, POD | {"nodes": 2, "host_names": "g[1-2]"})
    assert diagnosis.verdict == verdict
    assert (diagnosis.measurements[0].share < 0.8) == (verdict == "cannot-tell")


def test_a_leaf_that_still_serves_a_host_is_not_missing(diagnose):
    dump = without("n1 mlx5_5", "n2 mlx5_5", "n3 mlx5_5", dump=rail_tree(2, 6, spines=4))
    diagnosis = diagnose({"a": dump})
    assert {one.summary for one in found(diagnosis, "port-down")} == {
        "An adapter is missing from the fabric, so its link is down."
    }
    assert diagnosis.drain == ("n1", "n2", "n3")
