"""The scheduler's output. The fixtures are from Slurm 22.05, with three running jobs on 40 nodes."""

import json
import random

import pytest
from support.paths import FIXTURES
from support.resaved import assert_damage_is_read_or_refused, assert_resaving_changes_nothing, readings

from railwright.base.errors import RailwrightError
from railwright.base.hostlist import compress, expand
from railwright.probe.collect.bundles import Member
from railwright.probe.collect.redaction import redacted
from railwright.snapshot.scheduler import read_jobs, read_schedule, schedule_of

SAVED = {path.stem: path.read_text() for path in sorted((FIXTURES / "schedulers").iterdir())}
RUNNING = {"1": "gpu[001-008]", "2": "gpu[009,011,013,015,017,019-020]", "3": "gpu010"}
FREE = "gpu[012,014,016,018,021-029,032-040]"
CLUSTER = expand("gpu[001-040]")
PODS = """\
NAMESPACE     NAME               READY   STATUS      RESTARTS      AGE   IP         NODE     NOMINATED NODE   READINESS GATES
ml            llama-2-master-0   1/1     Running     0             2d    10.0.0.1   gpu001   <none>           <none>
ml            llama-2-worker-0   1/1     Running     3 (5h ago)    2d    10.0.0.2   gpu002   <none>           <none>
ml            llama-3-worker-0   0/1     Pending     0             2d    <none>     <none>   <none>           <none>
ml            eval-0-x7k2p       1/1     Running     0             2d    10.0.0.3   gpu003   <none>           <none>
ml            eval-1-b9zzq       1/1     Running     0             2d    10.0.0.4   gpu004   <none>           <none>
ml            old-0              0/1     Completed   0             2d    10.0.0.5   gpu005   <none>           <none>
kube-system   kube-proxy-x7k2p   1/1     Running     0             2d    10.0.0.6   gpu006   <none>           <none>
"""  # noqa: E501


def schedule(text):
    return schedule_of(readings(text))


def running(text):
    return {job.id: compress(job.hosts) for job in schedule(text).running}


def free(text):
    return compress(schedule(text).free_hosts(CLUSTER))


@pytest.mark.parametrize("name", [name for name in SAVED if name.startswith(("squeue", "scontrol-job"))])
def test_every_form_gives_the_same_jobs(name):
    assert running(SAVED[name]) == RUNNING
    assert schedule(SAVED[name]).running[1].name in ("", "my big r", "my big run")
    assert not schedule(SAVED[name]).warnings
    assert not readings(SAVED[name]).skipped


@pytest.mark.parametrize("name", SAVED)
def test_saving_changes_nothing_and_damage_is_no_crash(name):
    assert_resaving_changes_nothing(SAVED[name])
    assert_damage_is_read_or_refused(SAVED[name], trials=8)


def test_the_free_hosts():
    assert {free(SAVED[name]) for name in ("sinfo", "sinfo-Nl", "sinfo-pipes")} == {FREE}
    assert free(SAVED["scontrol-node"]) == "gpu021"
    assert free(SAVED["squeue"] + SAVED["sinfo-R"]) == free(SAVED["sinfo-Rl"] + SAVED["squeue-l"]) == FREE
    assert schedule(SAVED["sinfo-R"]).taken["gpu030"] == "bad cable 7"
    with pytest.raises(RailwrightError, match="does not say which hosts are in use"):
        free(SAVED["sinfo-R"])


@pytest.mark.parametrize("row", ["up idle*", "up idle~", "up idle#", "up drng", "up resv", "down idle"])
def test_only_a_plain_idle_node_in_an_open_partition_is_free(row):
    assert free(f"AVAIL STATE NODELIST\nup idle gpu001\n{row} gpu002\n") == "gpu001"


def test_arrays_stay_apart_and_heterogeneous_jobs_join():
    table = "JOBID ST NODELIST\n7_1 R a1\n7_2 R a2\n7_[3-9%2] PD\n8+0 R a3\n8+1 R a[4-5]\n9 CG a6\n10 S a7\n"
    records = (
        "JobId=11 ArrayJobId=7 ArrayTaskId=1 JobName=x JobState=RUNNING NodeList=a1\n"
        "JobId=7 ArrayJobId=7 ArrayTaskId=2 JobName=x JobState=RUNNING NodeList=a2\n"
        "JobId=8 HetJobId=8 HetJobOffset=0 JobName=x JobState=RUNNING NodeList=a3\n"
        "JobId=9 HetJobId=8 HetJobOffset=1 JobName=x JobState=RUNNING NodeList=a[4-5]\n"
    )
    assert running(table) == running(records) == {"7_1": "a1", "7_2": "a2", "8": "a[3-5]"}
    assert set(schedule(table).taken) == set(expand("a[1-7]"))


def test_newer_json_wraps_its_numbers():
    unset, four = {"set": False, "number": 0}, {"set": True, "number": 4}
    job = {
        "job_id": 9,
        "array_job_id": four,
        "array_task_id": {"set": True, "number": 0},
        "het_job_id": unset,
    }
    jobs = [job | {"job_state": ["RUNNING"], "nodes": "a[1-4]", "node_count": four}]
    assert running(json.dumps({"jobs": jobs, "meta": {"slurm": {}}}, indent=1)) == {"4_0": "a[1-4]"}


@pytest.mark.parametrize("has_count", [True, False])
def test_a_node_list_cut_to_its_column_is_never_fewer_hosts(has_count):
    chance = random.Random(0)
    for _ in range(200):
        hosts = [f"{stem}{n:03}" for stem in chance.sample("abc", 2) for n in chance.sample(range(30), 2)]
        hosts = hosts[: chance.randint(1, 4)]
        names, width = chance.choice([compress(hosts), ",".join(hosts)]), chance.randint(11, 22)
        rows = [("JOBID", "NODELIST", "STATE", "NODES"), ("5", names, "RUNNING", str(len(hosts)))]
        text = "".join(f"{a:8}{b[:width]:{width}}{c:9}{d if has_count else ''}\n" for a, b, c, d in rows)
        if len(names) < width - 1 or not schedule(text).warnings:
            assert running(text) == {"5": compress(hosts)}, text
        else:
            assert not running(text)
            with pytest.raises(RailwrightError, match=r"input\.txt:2: "):
                free(text)


def test_a_torn_row_is_reported_and_the_rest_are_read():
    torn = SAVED["squeue"].replace("train     root  R       0:00      8 gpu[001-008]", "tr")
    assert set(running(torn)) == {"2", "3"}
    assert [one.line for one in schedule(torn).warnings] == [4]
    assert schedule(PODS[:-70]).warnings


def test_a_long_node_list_is_read_whole():
    hosts = [f"gpu{n:05}" for n in range(0, 20_000, 2)]
    assert running(f"JOBID NODES NODELIST\n1 10000 {compress(hosts)}\n") == {"1": compress(hosts)}


def test_pods_are_grouped_by_their_names():
    assert running(PODS) == {"ml/llama-2": "gpu[001-002]", "ml/eval": "gpu[003-004]"}
    assert_resaving_changes_nothing(PODS)
    assert_damage_is_read_or_refused(PODS, trials=8)
    nodes = "NAME STATUS ROLES AGE VERSION\n" + "".join(
        f"gpu00{n} {status} <none> 4d v1.32.4\n"
        for n, status in enumerate(["Ready", "Ready", "NotReady", "Ready,SchedulingDisabled"], 4)
    )
    assert free(nodes + PODS) == "gpu005"
    assert "-o wide" in schedule("NAME READY STATUS RESTARTS AGE\na-0 1/1 Running 0 2d\n").warnings[0].note


def test_pods_in_json_are_grouped_by_their_owners():
    def pod(name, node, kind, owner, gpus=8, labels=None):
        owners = [{"kind": kind, "name": owner}]
        metadata = {"name": name, "namespace": "ml", "ownerReferences": owners, "labels": labels}
        spec = {"nodeName": node, "containers": [{"resources": {"limits": {"nvidia.com/gpu": str(gpus)}}}]}
        return {"kind": "Pod", "metadata": metadata, "spec": spec, "status": {"phase": "Running"}}

    in_set = {"jobset.sigs.k8s.io/jobset-name": "set"}
    items = [
        *(pod(f"p{n}", f"a{n}", "PyTorchJob", "llama") for n in (1, 2)),
        pod("launcher", "cpu1", "PyTorchJob", "llama", gpus=0),
        *(pod(f"p{n}", f"a{n}", "Job", f"set-{n}", labels=in_set) for n in (3, 4)),
        *(pod(f"p{n}", f"a{n}", "ReplicaSet", "serve") for n in (5, 6)),
        pod("exporter", "a7", "DaemonSet", "dcgm"),
    ]
    text = json.dumps({"apiVersion": "v1", "kind": "List", "items": items}, indent=4)
    assert running(text) == {"ml/llama": "a[1-2]", "ml/set": "a[3-4]", "ml/p5": "a5", "ml/p6": "a6"}
    assert_damage_is_read_or_refused(text, trials=8)


def test_other_files_are_refused(write):
    with pytest.raises(RailwrightError, match="not the output of squeue"):
        read_schedule(write("Thu Dec 31 13:26:57 2026\necho $SLURM_JOBID $SLURM_NODELIST\n"))
    with pytest.raises(RailwrightError, match="lists nodes, and no jobs"):
        read_jobs(write(SAVED["sinfo"]))
    assert read_jobs(write(SAVED["squeue"].partition("\n")[0])).running == []


def test_redaction_keeps_no_job_and_keeps_the_log_around_it():
    log = SAVED["scontrol-job"] + SAVED["squeue"] + PODS + "mlx5_0 port 1 ==> ib0 (Up)\n"
    (member,) = redacted([Member("", "a.txt", log)], "key").members
    assert [word for word in ("train", "gpu0", "llama", "user1", "mlx5_0") if word in member.text] == [
        "mlx5_0"
    ]


def test_public_samples(shared):
    samples = shared / "cases/samples"
    (job,) = read_jobs(samples / "scontrol-job/eight-nodes.txt").running
    assert (job.id, len(job.hosts)) == ("8401413", 8)
    assert len(read_jobs(samples / "kubectl/pods-wide.txt").running[0].hosts) == 2
    assert len(read_schedule(samples / "sinfo/default.txt").free_hosts([])) == 4
    assert len(read_schedule(samples / "sinfo/all-fields.txt").taken) == 3
    assert len(read_schedule(samples / "scontrol-node/three-nodes.txt").taken) == 3
    assert len(read_schedule(samples / "kubectl/nodes-wide.txt").node_lists[0].data.nodes) == 5
