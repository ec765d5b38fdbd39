"""Each result beside its expected figure, and how much of the job those results vouch for.

A run is unclear if it is under 90% of its expected figure without falling short, or if it dips at the other
sizes from 16M. An all-reduce of 1G or more is also unclear under 80% of what NCCL's own choice should give,
unless the evidence shows that NVLS is off or that NCCL_ALGO is set.
"""

from railwright.base.hostlist import name_shape, natural_key, short_name
from railwright.doctor.facts.case import Case
from railwright.doctor.facts.placement import placement_of
from railwright.doctor.grading.blame import blame_of
from railwright.doctor.grading.expectations import Graded, graded_results
from railwright.doctor.grading.results import STEPS, Result
from railwright.doctor.grading.similar_cluster import nics_of
from railwright.doctor.result import Coverage, Grade, Measurement, Outcome, Step

_UNITS = {Step.LINK: "Gb/s", Step.INSIDE_HOST: "GB/s", Step.ACROSS_HOSTS: "GB/s"}
_WORST_FIRST: tuple[Outcome, ...] = ("short", "unclear", "not-graded", "ok")
_USUAL_GPUS = 8


def measurements_of(case: Case) -> tuple[Measurement, ...]:
    """Every run, the worst first."""
    blame = blame_of(case)
    behind_peers = {run for one in (*blame.blamed, *blame.paths) for run in one.runs}
    like_peers = set(blame.good)
    found = []
    for one in graded_results(case):
        outcome = one.outcome
        if one.result in behind_peers:
            outcome = "short"
        elif one.expected is None and one.result in like_peers:
            outcome = "ok"
        found.append(_measurement(one, outcome))
    return tuple(sorted(found, key=lambda one: (_WORST_FIRST.index(one.outcome), one.share or 1)))


def _measurement(graded: Graded, outcome: Outcome) -> Measurement:
    result = graded.result
    size_bytes, evidence = result.size_bytes, result.evidence
    measured, expected = result.speed, graded.tuned_gbs or graded.expected
    if graded.dips and graded.share >= graded.fine and not graded.tuned_gbs:
        worst = graded.dips[0]
        size_bytes, evidence = worst.point.size_bytes, worst.point.evidence
        measured, expected = worst.point.busbw_gbs, worst.expected_gbs
    return Measurement(
        step=result.step.value,
        test=result.title or result.test,
        hosts=result.hosts,
        size_bytes=size_bytes or None,
        measured=measured,
        expected=expected,
        unit=_UNITS.get(result.step) or f"{result.variant}s/s",
        share=measured / expected if expected else None,
        outcome=outcome,
        basis="NCCL's own choice of algorithm" if graded.tuned_gbs else graded.basis,
        evidence=evidence,
    )


def grades_of(measurements: tuple[Measurement, ...]) -> tuple[Grade, ...]:
    """How many runs of each of `bench`'s steps fall short. Empty if there are no runs."""
    grades = []
    for step, title in STEPS.items():
        outcomes = [one.outcome for one in measurements if one.step == step]
        graded = len(outcomes) - outcomes.count("not-graded")
        grades.append(Grade(step.value, title, len(outcomes), graded, outcomes.count("short")))
    return tuple(grades) if measurements else ()


def coverage_of(case: Case) -> Coverage:
    """The job's hosts, and those that a run across hosts has tested on all their NICs."""
    across = [one for one in graded_results(case) if one.result.step is Step.ACROSS_HOSTS]
    whole = [one for one in across if one.expected and uses_every_nic(case, one.result)]
    ran = {short_name(host): host for one in across for host in one.result.hosts}
    hosts = _job_hosts(case, ran)
    count = len(hosts)
    if ran and hosts.keys().isdisjoint(ran) and case.fabric and case.fabric.spec and not placement_of(case):
        hosts, count = ran, max(count, len(ran))  # a design need not name its hosts as the logs do
    tested = hosts.keys() & {short_name(host) for one in whole for host in one.result.hosts}
    passing = [one.result for one in whole if one.outcome == "ok"]
    passed = hosts.keys() & {short_name(host) for result in passing for host in result.hosts}
    # A trimmed log names only some of its hosts. If it had as many as the job has, it is taken for the job's.
    count = max([count, *(one.result.host_count for one in across if not placement_of(case))])
    trimmed = [one for one in whole if len(one.result.hosts) < one.result.host_count == count]
    if trimmed:
        is_ok = any(one.outcome == "ok" for one in trimmed)
        return Coverage(count, count, count if is_ok else len(passed), ())
    untested = sorted((hosts[name] for name in hosts.keys() - tested), key=natural_key)
    return Coverage(count, len(tested), len(passed), tuple(untested))


def uses_every_nic(case: Case, result: Result) -> bool:
    """Whether a run had ranks enough on each host. With one rank, a ring enters a host by one NIC."""
    nics, host = nics_of(case, result), case.snapshot.host(next(iter(result.hosts), ""))
    gpus = len(host.gpus) if host and host.gpus else _USUAL_GPUS
    if case.fabric:
        gpus = int(case.fabric.host_gpus.max())
    elif case.snapshot.node:
        gpus = case.snapshot.node.gpus
    return result.per_host >= min(gpus, nics.count if nics else gpus)


def _job_hosts(case: Case, ran: dict[str, str]) -> dict[str, str]:
    """By short name: the job's hosts, or the fabric's, or else all that the evidence shows to have GPUs."""
    if placement := placement_of(case):
        return {short_name(name): name for name in placement.hosts}
    if case.fabric:
        return {short_name(name): name for name in case.fabric.hosts.name[case.fabric.host_gpus > 0]}
    snapshot = case.snapshot
    names = [host.name for host in snapshot.hosts.values() if host.gpus or host.logs or host.matrix]
    names += [name for one in graded_results(case) if not one.result.ends for name in one.result.hosts]
    shapes = {name_shape(short_name(name)) for name in names}
    others = [host.name for host in snapshot.hosts.values()]
    others += snapshot.cabling.fabric.hosts.name.tolist() if snapshot.cabling else []
    names += [name for name in others if name_shape(short_name(name)) in shapes]
    return {short_name(name): name for name in names if name} | ran
