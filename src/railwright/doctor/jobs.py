"""The scheduler's running jobs that each fault hurts. A job is timed only with faults that can reach it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from railwright.base import hostlist
from railwright.base.errors import NoRouteError, RailwrightError, counted, listed
from railwright.base.notes import warning
from railwright.base.progress import tracked
from railwright.doctor.effects import SlowGpus
from railwright.doctor.facts.case import Case
from railwright.doctor.facts.placement import placement_of
from railwright.doctor.impact.reach import Reach, crosses, reach_of
from railwright.doctor.impact.timer import Timer, all_reduce_of
from railwright.doctor.merging import Fault, Role
from railwright.doctor.result import NOTICEABLE, HurtJob
from railwright.doctor.slowdowns import lost_adapters, timed_alone
from railwright.records.scheduler import ScheduledJob


class _Job:
    """A running job, with its hosts as the fabric has them."""

    def __init__(self, case: Case, scheduled: ScheduledJob) -> None:
        self.scheduled = scheduled
        rows = {name: case.locator.host(name) if case.locator else None for name in scheduled.hosts}
        known = {
            name: row
            for name, row in rows.items()
            if case.fabric and row is not None and case.fabric.host_gpus[row]
        }
        self.rows = list(dict.fromkeys(known.values()))
        self.unknown = [name for name in rows if name not in known]
        self.reaches: dict[int, list[Reach]] = defaultdict(list)  # by the position of their fault


def with_jobs(case: Case, faults: Sequence[Fault]) -> tuple[list[Fault], list[str]]:
    """The faults with the jobs that they hurt, the worst hit first, and the assumptions behind them."""
    if not case.schedule.job_lists:
        return list(faults), []
    jobs = [_Job(case, one) for one in case.schedule.running]
    on_host: dict[str, list[tuple[str, _Job]]] = defaultdict(list)
    for job in jobs:
        for name in job.scheduled.hosts:
            on_host[hostlist.short_name(name)].append((name, job))

    def reached(reach: Reach) -> Iterator[_Job]:
        for host in reach.hosts:
            alike = on_host.get(hostlist.short_name(host), ())
            yield from (job for name, job in alike if hostlist.same_host(name, host))
        if reach.switches:
            yield from (job for job in jobs if crosses(case, job.rows, reach.switches))
        if reach.is_everywhere:
            yield from jobs

    shapes = set(map(hostlist.name_shape, on_host))

    def is_placed(reach: Reach) -> bool:
        """A log may name a pod or an address, which is no name of the scheduler's or of the fabric's."""
        return bool(reach.switches or reach.is_everywhere) or any(
            hostlist.name_shape(hostlist.short_name(host)) in shapes
            or (case.locator and case.locator.host(host) is not None)
            for host in reach.hosts
        )

    unplaced = []
    for index, fault in enumerate(faults):
        if fault.role is Role.PAST or (fault.finding.severity == "info" and not fault.effects):
            continue
        reaches = [reach_of(case, fault.finding.rule, hit) for hit in fault.hits]
        if not all(map(is_placed, reaches)):
            unplaced.append(str(index + 1))
        for reach in reaches:
            for job in dict.fromkeys(reached(reach)):
                if not reach.is_network or len(job.scheduled.hosts) > 1:
                    job.reaches[index].append(reach)
    hurt: list[list[HurtJob]] = [[] for _ in faults]
    for job in tracked([job for job in jobs if job.reaches], "Timing jobs"):
        for index, one in _hurt(case, job, faults):
            hurt[index].append(one)
    done = [
        replace(fault, finding=replace(fault.finding, jobs=tuple(sorted(own, key=_harm))))
        for fault, own in zip(faults, hurt, strict=True)
    ]
    return done, list(_assumptions(case, jobs, unplaced))


def _harm(job: HurtJob) -> tuple[object, ...]:
    return not job.stops_job, -(job.slowdown or 0), -len(job.hosts), hostlist.natural_key(job.id)


def _hurt(case: Case, job: _Job, faults: Sequence[Fault]) -> Iterator[tuple[int, HurtJob]]:
    """What each fault that reaches a job does to it, with the fault's position, unless that is nothing."""
    timer, about = _timer(case, job), job.scheduled
    lost = lost_adapters(case, timer, faults)
    for index, reaches in job.reaches.items():
        effects = list(dict.fromkeys(one for reach in reaches for one in reach.effects))
        stops = any(reach.stops_job for reach in reaches)
        hurt = HurtJob(about.id, about.name, about.user, about.hosts, None, stops, None)
        if not effects or not timer:
            yield index, hurt
            continue
        slowdown, _, has_no_route = timed_alone(timer, faults[index].finding, effects, lost)
        # An all-reduce computes nothing, and a host that the fabric lacks may be anywhere.
        is_blind = job.unknown or (not timer.is_training and any(isinstance(e, SlowGpus) for e in effects))
        if slowdown is not None and slowdown >= NOTICEABLE:
            yield (
                index,
                replace(hurt, slowdown=slowdown, timed_as="training" if timer.is_training else "all-reduce"),
            )
        elif slowdown is None or stops or is_blind:
            yield index, replace(hurt, stops_job=stops or has_no_route)


def _timer(case: Case, job: _Job) -> Timer | None:
    """Of the user's training job if this is it, or could be, and otherwise of an all-reduce."""
    if not case.fabric or not job.rows:
        return None
    hosts, placement = case.fabric.hosts.name[job.rows].tolist(), placement_of(case)
    is_elsewhere = placement and placement.short_names != set(map(hostlist.short_name, hosts))
    if case.job is not None and not is_elsewhere:
        with suppress(RailwrightError):
            timer = Timer(case, None, hosts=hosts)
            with suppress(NoRouteError):
                timer.time()
            return timer
    with suppress(RailwrightError):
        return Timer(case, all_reduce_of(case), hosts=hosts)
    return None


def _assumptions(case: Case, jobs: Sequence[_Job], unplaced: Sequence[str]) -> Iterator[str]:
    running = f"The scheduler lists {counted(len(jobs), 'running job')}."
    if skipped := case.schedule.skipped:
        first = f"{skipped[0].file}:{skipped[0].line}"
        lines = counted(len(skipped), "line is", "lines are")
        yield warning(f"In the list of jobs, {lines} not understood, the first at {first}.")
    if not jobs:
        yield running
        return
    if not case.fabric:
        yield f"{running} Without --fabric, or --node and a dump, jobs are matched to faults by host alone."
    else:
        work = "an all-reduce of 8G" if case.job is None else "--job where that fits, or else an all-reduce,"
        yield f"{running} Each job is timed alone, as {work} on all the GPUs of its hosts."
        if strangers := [job for job in jobs if job.unknown]:
            hosts = hostlist.brief(list({name for job in strangers for name in job.unknown}))
            ids = listed([job.scheduled.id for job in strangers])
            yield warning(
                f"The fabric has no GPU host {hosts}, so faults may hurt "
                f"{'jobs' if strangers[1:] else 'job'} {ids} more than is shown."
            )
    if unplaced:
        findings = f"{'findings' if unplaced[1:] else 'finding'} {listed(unplaced, most=12)}"
        yield warning(f"The evidence does not show which jobs are hurt by {findings}.")
