"""The running jobs that a fault hurts. Hosts n1 to n4 share their leaves, as do n5 to n8 and n9 to n12."""

import random
import re

import pytest
from click.testing import CliRunner
from support.dumps import rail_tree
from support.outputs import ibstat, saved

import railwright as rw
from railwright.cli.main import main

JOBS = {"1": "n[1-2]", "2": "n[3,5]", "3": "n[6,9]", "4": "n4", "5": "n[10-12]"}
XID = "[ 9.1] NVRM: Xid (PCI:0000:3b:00): 79, pid=1, GPU has fallen off the bus.\n"


def squeue(jobs):
    rows = (f"{id}|run{id}|user1|RUNNING|{hosts}\n" for id, hosts in jobs.items())
    return "JOBID|NAME|USER|STATE|NODELIST\n" + "".join(rows)


def tree(*slow):
    """Each of `slow` is a cable, by its two ends."""
    dump = rail_tree(groups=3, hosts=4, spines=4)
    dump.cables = [(a, b, "1xHDR" if (a[0], b[0]) in slow else rate) for a, b, rate in dump.cables]
    return dump


@pytest.fixture
def diagnose(tmp_path, write):
    def run(bundle, jobs=JOBS, **options):
        options = {"node": "dgx-a100", "jobs": write(squeue(jobs), "squeue.txt")} | options
        return rw.diagnose(saved(bundle, tmp_path / "evidence"), **options)

    return run


def hurt(diagnosis, rule="link-degraded"):
    return {job.id: job.slowdown for one in diagnosis.findings if one.rule == rule for job in one.jobs}


def test_each_slowdown_is_that_of_a_diagnosis_of_the_job_alone(diagnose):
    """The reference times every job, whether or not the fault can reach it."""
    chance, seen = random.Random(1), set()
    for cable in [("l0-2", "n3 mlx5_2"), ("l0-0", "s0"), ("l1-3", "s1"), ("l2-7", "s3")]:
        hosts = chance.sample([f"n{n}" for n in range(1, 13)], 12)
        jobs = {str(i): ",".join(hosts[a:b]) for i, (a, b) in enumerate([(0, 2), (2, 4), (4, 7), (7, 12)])}
        bundle = {"dump.txt": tree(cable).text()}
        alone = {id: diagnose(bundle, hosts=own, jobs={}).findings[0].slowdown for id, own in jobs.items()}
        expected = {id: slowdown for id, slowdown in alone.items() if slowdown >= 1.001}
        assert hurt(diagnose(bundle, jobs)) == pytest.approx(expected)
        seen.add(len(expected))
    assert len(seen) > 1


def test_a_fault_between_switches_hurts_only_jobs_that_cross_it(diagnose):
    dump = tree(*(("l0-0", f"s{n}") for n in range(4)))
    assert set(hurt(diagnose({"dump.txt": dump.text()}))) == {"2"}


def test_a_flap_at_a_port_with_no_known_cable_stops_no_job_and_no_placement(diagnose, tmp_path):
    dump = tree().text()
    guid = hex(int(re.search(r'"S-(\w+)"\s+# "l0-0"', dump)[1], 16))
    errors = f'Errors for {guid} "l0-0"\n   GUID {guid} port 9: [LinkDownedCounter == %d]\n'
    days = {f"2026-03-0{day}/errors.txt": errors % day for day in (1, 5)}
    (finding,) = diagnose({"2026-03-05/dump.txt": dump, **days}).findings
    assert finding.stops_job
    assert {job.id: job.stops_job for job in finding.jobs} == {"1": False, "2": False}
    folder = tmp_path / "evidence"
    placed = rw.place_job(folder / "2026-03-05/dump.txt", 4, evidence=folder, node="dgx-a100")
    assert (placed.hosts, placed.excluded) == (("n5", "n6", "n7", "n8"), ())


def test_a_job_on_one_host_is_spared_by_its_link_and_not_by_its_gpu(diagnose):
    diagnosis = diagnose({"dump.txt": tree(("l0-0", "n4 mlx5_0")).text(), "n4/dmesg.txt": XID})
    assert hurt(diagnosis) == {}
    (job,) = next(one.jobs for one in diagnosis.findings if one.rule == "gpu-health")
    assert (job.id, job.name, job.user, job.slowdown, job.stops_job) == ("4", "run4", "user1", None, True)


def test_without_a_fabric_jobs_are_matched_by_host(diagnose):
    bundle = {"dump.txt": tree(("l0-0", "n1 mlx5_0"), ("l1-0", "s0")).text()}
    diagnosis = diagnose(bundle, {"1": "N1.example.org,n2", "2": "n[3,5]"}, node=None)
    assert hurt(diagnosis) == {"1": None}
    assert "by host alone" in diagnosis.assumptions[-2]
    assert "does not show which jobs are hurt by finding" in diagnosis.assumptions[-1]


def test_a_design_times_what_a_host_reports(diagnose):
    fabric = rw.design_fabric({"node": "dgx-h100", "nodes": 12, "host_names": "n[1-12]"})
    bundle = {"n5/ibstat.txt": ibstat(mlx5_1={"rate": 100})}
    found = hurt(diagnose(bundle, fabric=fabric, node=None))
    assert list(found) == ["2"]
    assert found["2"] > 1.5


def test_hosts_that_the_fabric_lacks_are_reported(diagnose):
    diagnosis = diagnose({"dump.txt": tree(("l0-0", "n1 mlx5_0")).text()}, {"1": "n1,x7", "2": "x[8-9]"})
    assert hurt(diagnosis) == {"1": None}
    assert "no GPU host x[7-9], so faults may hurt jobs 1, 2" in diagnosis.assumptions[-1]


def test_a_fault_on_a_host_with_a_foreign_name_is_not_taken_to_hurt_nobody(diagnose):
    assert "which jobs are hurt by finding 1" in diagnose({"pod-7/dmesg.txt": XID}, node=None).assumptions[-1]
    assert "which jobs" not in diagnose({"pod-7/dmesg.txt": XID}, {"1": "pod-8"}, node=None).assumptions[-1]


def test_a_missing_host_stops_its_job(diagnose, tmp_path):
    dump = tree()
    dump.cables = [cable for cable in dump.cables if not cable[1][0].startswith("n6 ")]
    baseline = saved({"dump.txt": tree().text()}, tmp_path / "before")
    (finding,) = (one for one in diagnose({"dump.txt": dump.text()}, baseline=baseline).findings if one.jobs)
    assert [(job.id, job.stops_job) for job in finding.jobs] == [("3", True)]


def test_the_training_job_is_timed_on_its_own_hosts(diagnose):
    bundle = {"dump.txt": tree(("l0-0", "n1 mlx5_0"), ("l0-0", "n3 mlx5_0")).text()}
    job = {"model": "llama3-8b", "global_batch": 64, "seq_len": 4096}
    diagnosis = diagnose(bundle, job=job, hosts="n[1-2]")
    jobs = {job.id: (job, one) for one in diagnosis.findings for job in one.jobs}
    assert (jobs["1"][0].timed_as, jobs["2"][0].timed_as) == ("training", "all-reduce")
    assert jobs["1"][0].slowdown == jobs["1"][1].slowdown


def test_jobs_among_the_evidence_are_printed_and_a_cut_list_is_reported(tmp_path):
    bundle = {"dump.txt": tree(("l0-0", "n1 mlx5_0")).text(), "squeue.txt": squeue(JOBS | {"6": "n[7-"})}
    result = CliRunner().invoke(main, ["doctor", str(saved(bundle, tmp_path)), "--node", "dgx-a100"])
    words = " ".join(result.output.split())
    assert "Jobs 1 (run1, user1, 2 hosts): " in words
    assert "squeue.txt:7: Job 6 is left out" in words.partition("Not read")[2]


def test_a_line_in_the_list_of_jobs_that_is_not_understood_is_a_warning(write):
    jobs = write(f"{squeue(JOBS)}\nslurm_load_jobs error: Socket timed out\n", "squeue.txt")
    output = CliRunner().invoke(main, ["doctor", str(write(tree().text())), "--jobs", str(jobs)]).output
    assert "1 line is not understood" in output.partition("Warnings")[2].partition("Assumptions")[0]
