"""The scheduler's running jobs that each fault hurts. A job is timed only with faults that can reach it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property

from railwright.base import hostlist
from railwright.base.errors import NoRouteError, RailwrightError, counted, listed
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
        self.case, self.scheduled = case, scheduled
        rows = {name: case.locator.host(name) if case.locator else None for name in scheduled.hosts}
        known = {
            name: row
            for name, row in rows.items()
            if case.fabric and row is not None and case.fabric.host_gpus[row]
        }
        self.rows = list(dict.fromkeys(known.values()))
        self.unknown = [name for name in rows if name not in known]

    @cached_property
    def timer(self) -> Timer | None:
        """Of the user's training job if this is it, or could be, and otherwise of an all-reduce."""
        case = self.case
        if not case.fabric or not self.rows:
            return None
        hosts, placement = case.fabric.hosts.name[self.rows].tolist(), placement_of(case)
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

    done, unplaced = [], []
    for number, fault in enumerate(tracked(faults, "Timing jobs"), 1):
        reaches: dict[_Job, list[Reach]] = defaultdict(list)
        is_harmless = fault.role is Role.PAST or (fault.finding.severity == "info" and not fault.effects)
        for reach in () if is_harmless else (reach_of(case, fault.finding.rule, hit) for hit in fault.hits):
            if not (reach.hosts or reach.switches or reach.is_everywhere):
                unplaced.append(str(number))
            for job in dict.fromkeys(reached(reach)):
                if not reach.is_network or len(job.scheduled.hosts) > 1:
                    reaches[job].append(reach)
        hurt = filter(None, (_hurt(job, own, fault, faults) for job, own in reaches.items()))
        done.append(replace(fault, finding=replace(fault.finding, jobs=tuple(sorted(hurt, key=_harm)))))
    return done, list(_assumptions(case, jobs, list(dict.fromkeys(unplaced))))


def _harm(job: HurtJob) -> tuple[object, ...]:
    return not job.stops_job, -(job.slowdown or 0), -len(job.hosts), hostlist.natural_key(job.id)


def _hurt(job: _Job, reaches: list[Reach], fault: Fault, faults: Sequence[Fault]) -> HurtJob | None:
    """What the parts of a fault that reach a job do to it. None if it is timed, and is not slowed."""
    effects = list(dict.fromkeys(one for reach in reaches for one in reach.effects))
    stops, slowdown = any(reach.stops_job for reach in reaches), None
    if effects and (timer := job.timer):
        lost = lost_adapters(job.case, timer, faults)
        slowdown, _, has_no_route = timed_alone(timer, fault.finding, effects, lost)
        stops |= has_no_route
        if slowdown is not None and slowdown < NOTICEABLE:
            # An all-reduce computes nothing, and a host that the fabric lacks may be anywhere.
            is_blind = not timer.is_training and any(isinstance(one, SlowGpus) for one in effects)
            if not (stops or is_blind or job.unknown):
                return None
            slowdown = None
    one = job.scheduled
    hurt = HurtJob(one.id, one.name, one.user, one.hosts, slowdown, stops, None)
    if slowdown and job.timer:
        return replace(hurt, timed_as="training" if job.timer.is_training else "all-reduce")
    return hurt


def _assumptions(case: Case, jobs: Sequence[_Job], unplaced: Sequence[str]) -> Iterator[str]:
    running = f"The scheduler lists {counted(len(jobs), 'running job')}."
    if not jobs:
        yield running
        return
    if not case.fabric:
        yield f"{running} Without --fabric, or --node and a dump, they are matched to faults by host alone."
    else:
        work = "an all-reduce of 8G" if case.job is None else "--job where that fits, or else an all-reduce,"
        yield f"{running} Each is timed alone, as {work} on all the GPUs of its hosts."
        if strangers := [job for job in jobs if job.unknown]:
            hosts = hostlist.brief(list({name for job in strangers for name in job.unknown}))
            ids = listed([job.scheduled.id for job in strangers])
            yield (
                f"The fabric has no GPU host {hosts}, so faults may hurt "
                f"{'jobs' if strangers[1:] else 'job'} {ids} more than is shown."
            )
    if unplaced:
        findings = f"{'findings' if unplaced[1:] else 'finding'} {listed(unplaced, most=12)}"
        yield f"The evidence does not show which jobs are hurt by {findings}."
