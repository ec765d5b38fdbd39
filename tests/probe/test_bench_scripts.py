"""The scripts, run by dash on the stand-ins in fixtures/bench. Those start everything on this machine."""

import csv
import shlex
import subprocess
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from support import fabric_outputs as f
from support import outputs as o
from support.clusters import pod
from support.paths import FIXTURES
from support.tools import require_tools

import railwright as rw
from railwright.probe.bench.plan import plan_benchmarks

FAKES = FIXTURES / "bench"
NODE = {"base": "dgx-h100", "gpus": 2, "nics": 2}


@pytest.fixture
def run(tmp_path):
    (dash,) = require_tools("dash")
    (tmp_path / "state").mkdir()
    usual = {
        "PATH": f"{FAKES}:/usr/bin:/bin",
        # In full, so that a real launcher is never found in place of one.
        **{name.upper(): str(FAKES / name) for name in ("ssh", "srun", "mpirun")},
        "FAKE_STATE": str(tmp_path / "state"),
        "SLURM_JOB_ID": "1",
        "RESULTS": "my results",
    }

    def run(script, **more):
        path = tmp_path / "out" / script
        subprocess.run([dash, "-n", path], check=True)
        return subprocess.run(
            [dash, path], cwd=tmp_path, env=usual | more, capture_output=True, text=True, timeout=100
        )

    return run


def small(nodes=3):
    return pod(nodes, NODE, switch={"ports": 8, "rate": 400})


def renamed(fabric, old, new):
    def swap(names):
        return np.array([name.replace(old, new) for name in names], object)

    hosts, devices = (replace(table, name=swap(table.name)) for table in (fabric.hosts, fabric.devices))
    return replace(fabric, hosts=hosts, devices=devices)


def logs(tmp_path, format):
    found = rw.inspect(tmp_path / "my results").readings
    return {Path(reading.file).name: reading for reading in found if reading.format == format}


@pytest.mark.parametrize("launcher", ["slurm", "ssh"])
def test_the_scripts_run_and_their_logs_are_read_back(run, tmp_path, launcher):
    options = ["--fabric", "it's a pod.yaml"]
    plan = plan_benchmarks(small(5), launcher=launcher, output=tmp_path / "out", doctor_options=options)
    settings = {"NCCL_ALGO": "Tree", "NCCL_IB_HCA": "=mlx5_0,mlx5_1", "AT_ONCE": "3"}
    for part in plan.parts:
        assert part.runs
        done = run(part.script, TRAIN_COMMAND="echo step_time_s=9; echo step_time_s=1.5", **settings)
        assert (done.returncode, done.stderr) == (0, ""), done.stdout
        last = shlex.split(done.stdout.splitlines()[-1])
        assert last == ["railwright", "doctor", str(tmp_path / "my results"), *options]

    with (tmp_path / "out/runs.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert {row["log"] for row in rows} == {path.name for path in (tmp_path / "my results").glob("[!.]*")}
    assert not rw.inspect(tmp_path / "my results").skipped
    rdma, nccl = logs(tmp_path, "perftest"), logs(tmp_path, "nccl-tests")
    met, ran = [], []
    for row in rows:
        hosts = row["hosts"].split(",") if "[" not in row["hosts"] else plan.hosts
        if row["part"].startswith("1"):
            (one,) = rdma[row["log"]].data.runs
            assert [rdma[row["log"]].host, one.server] == hosts
            assert (one.device, one.server_device) == (row["client_device"], row["server_device"])
            assert (one.gpu_memory, one.best_gbps) == (row["part"] != "1a", 390.02)
            gpus = row["client_gpu"] or "-", row["server_gpu"] or "-"
            met.append("\t".join((hosts[0], one.device, gpus[0], hosts[1], one.server_device, gpus[1])))
        elif row["part"] != "4":
            (one,) = nccl[row["log"]].data.runs
            assert (one.collective, one.told_by, one.hosts) == ("all_reduce", "command", tuple(hosts))
            pinned = {"NCCL_ALGO": "Ring"} if row["part"] == "3a" else {}
            assert {s.name: s.value for s in one.settings} == {"NCCL_IB_HCA": "=mlx5_0,mlx5_1", **pinned}
            ran.append([*(f"{host}:2" for host in hosts), row["nccl_algo"] or "-", "=mlx5_0,mlx5_1"])
    assert sorted((tmp_path / "state/met").read_text().splitlines()) == sorted(met)
    assert sorted(map(str.split, (tmp_path / "state/ran").read_text().splitlines())) == sorted(ran)
    (training,) = logs(tmp_path, "step-times").values()
    assert training.data.typical.time_s == 1.5


@pytest.mark.parametrize("launcher", ["slurm", "ssh"])
def test_names_stay_text(run, tmp_path, launcher):
    odd = "a'b $(touch made) `touch made`;*"
    fabric = replace(renamed(small(), "mlx5_1", odd), name="pod\ntouch made")
    plan_benchmarks(fabric, launcher=launcher, output=tmp_path / "out")
    assert run("1b-gpudirect.sh").returncode == 0
    assert (tmp_path / "state/met").read_text().count(f"\t{odd}\t") == 6
    assert not (tmp_path / "made").exists()


@pytest.mark.parametrize("name", ["-oOption", "a,b", "a$(b)"])
def test_a_name_that_no_host_can_have_is_refused(tmp_path, name):
    with pytest.raises(rw.RailwrightError, match="cannot be written"):
        plan_benchmarks(renamed(small(), "gpu002", name), output=tmp_path / "out")
    assert not list(tmp_path.iterdir())


def test_a_client_waits_for_a_late_server(run, tmp_path):
    plan_benchmarks(small(4), output=tmp_path / "out")
    assert run("1b-gpudirect.sh", FAKE_LATE="0.8").returncode == 0
    assert not any(reading.warnings for reading in logs(tmp_path, "perftest").values())


@pytest.mark.parametrize(
    ("fault", "words"), [({"FAKE_HANG": "1"}, "time limit"), ({"FAKE_DOWN": "gpu001"}, "status 255")]
)
def test_a_failed_run_leaves_a_log_that_names_its_ends(run, tmp_path, fault, words):
    plan_benchmarks(small(), hosts="gpu[001-002]", launcher="ssh", output=tmp_path / "out")
    script = tmp_path / "out/1b-gpudirect.sh"
    script.write_text(script.read_text().partition("\nround 'Part 1b, round 2")[0] + "\nconclude\n")
    done = run(script.name, RDMA_LIMIT="1", **fault)
    assert (done.returncode, done.stdout.splitlines()[-1][:17]) == (1, "railwright doctor")
    reading = logs(tmp_path, "perftest")["1b-00001-ib_write_bw-gpu001-gpu002.log"]
    (one,) = reading.data.runs
    assert (reading.host, one.device, one.server, one.best_gbps) == ("gpu001", "mlx5_0", "gpu002", None)
    assert words in one.failures[-1]


def test_two_plans_do_not_share_a_folder_of_logs(run, tmp_path):
    def contents():
        return {path.name: path.read_text() for path in (tmp_path / "my results").iterdir()}

    plan_benchmarks(small(), output=tmp_path / "out")
    assert [run("1a-host-links.sh").returncode for _ in range(2)] == [0, 0]
    before = contents()
    plan_benchmarks(small(2), output=tmp_path / "out")
    refused = run("1a-host-links.sh")
    assert (refused.returncode, contents()) == (2, before)
    assert "logs of another plan" in refused.stderr
    next((tmp_path / "my results").glob(".plan-*")).unlink()  # as when only the logs were copied
    assert run("1a-host-links.sh").returncode == 2
    assert run("1a-host-links.sh", RESULTS="other").returncode == 0


def test_logs_hold_no_secrets(run, tmp_path):
    plan_benchmarks(small(), output=tmp_path / "out")
    variables = {"NCCL_API_KEY": "it's hunter2", "NCCL_URL": "https://a:hunter2@b/c", "NCCL_IB_TC": "106"}
    variables["TRAIN_COMMAND"] = "echo HF_TOKEN=hunter2; echo step_time_s=2.5"
    for script in (tmp_path / "out").glob("[24]*.sh"):
        assert run(script.name, **variables).returncode == 0
    everything = "".join(path.read_text() for path in (tmp_path / "my results").iterdir())
    assert "hunter2" not in everything
    assert "NCCL_IB_TC=106" in everything
    assert "step_time_s=2.5" in everything


def test_nothing_runs_without_what_it_needs(run, tmp_path):
    plan_benchmarks(small(), output=tmp_path / "out")
    assert "sbatch" in run("1a-host-links.sh", SLURM_JOB_ID="").stderr
    assert run("1a-host-links.sh", AT_ONCE="many").returncode == 2
    assert "left out" in run("4-training.sh").stdout
    assert not list((tmp_path / "my results").iterdir())


def test_a_retest_runs_and_its_results_are_accepted(run, tmp_path):
    dump, tools = f.clos(2, 3, 2), tmp_path / "tools"
    wiring = dump.text().replace("HDR", "NDR")  # the stand-in for perftest reaches 390 Gb/s
    answers = {
        "ibnetdiscover": wiring,
        "ibstat": o.ibstat(1, rate=400),
        "perfquery": o.perfquery(1, 1),
        "mlxlink": o.mlxlink(speed="NDR").partition("\n")[2],
    }
    o.saved({name: f"#!/bin/sh\ncat <<'END'\n{text}END\n" for name, text in answers.items()}, tools)
    for tool in tools.iterdir():
        tool.chmod(0o755)
    (tmp_path / "dump.txt").write_text(wiring)
    fabric = rw.load_fabric(tmp_path / "dump.txt", node="dgx-h100", node_hosts="n[0-5]")
    plan_benchmarks(fabric, links="l0:1", launcher="ssh", output=tmp_path / "out")
    done = run("1-retest.sh", PATH=f"{FAKES}:{tools}:/usr/bin:/bin")
    assert (done.returncode, done.stderr) == (0, ""), done.stdout
    assert "n0: grep gave nothing" in done.stdout  # this machine has no adapter
    results = tmp_path / "my results"
    assert not rw.inspect(results).skipped
    assert not [one for one in rw.diagnose(results).findings if one.severity == "error"]
    criteria = {"firmware": {"adapter": "28.39.1002"}, "ber": {"raw": 1e-6}, "bandwidth": "90%"}
    assert rw.accept(results, criteria=criteria, links="n0 mlx5_0:1").passed
    assert rw.accept(results, criteria={"soak": "1s", "ends": "one"}, links="l0:1").passed


def test_a_retest_keeps_a_strange_adapter_name_as_text(run, tmp_path):
    plan_benchmarks(renamed(small(), "mlx5_0", "$(touch x)"), links="leaf001:1", output=tmp_path / "out")
    run("1-retest.sh")
    assert any("$(touch x)" in log.read_text() for log in (tmp_path / "my results").glob("*.log"))
    assert not list(tmp_path.rglob("x"))
