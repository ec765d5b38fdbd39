"""Run every rule over the evidence, work out the impact of what they find, and draw the conclusion."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from railwright.base import hostlist
from railwright.base.collector import paused_collector
from railwright.base.errors import NoRouteError, RailwrightError, counted
from railwright.base.files import PathLike
from railwright.base.notes import NoteCode, warning, with_code
from railwright.base.progress import tracked
from railwright.base.units import parse_time_s
from railwright.catalog.user import load_catalog
from railwright.doctor.causes import causes_first, clock_assumptions, with_roles
from railwright.doctor.changes import changes, with_is_new
from railwright.doctor.decision.actions import drain_reasons, with_actions
from railwright.doctor.effects import DeadLink, Detour, LossyLink, SlowLink
from railwright.doctor.evidence import transport_of
from railwright.doctor.facts.case import Case
from railwright.doctor.facts.placement import placement_of
from railwright.doctor.grading.coverage import coverage_of, grades_of, measurements_of
from railwright.doctor.impact.timer import timer_of
from railwright.doctor.jobs import with_jobs
from railwright.doctor.known import read_known_issues
from railwright.doctor.merging import Fault, faults_of, gaps_of
from railwright.doctor.result import Diagnosis, NotChecked
from railwright.doctor.rule import Hit, Unchecked, all_rules, rule_named
from railwright.doctor.silencing import stale_entries, with_silence
from railwright.doctor.slowdowns import by_harm, repair_steps, shortfalls, with_slowdowns, workings_of
from railwright.doctor.timeline import timeline_of
from railwright.doctor.verdict import verdict_of
from railwright.fabric.model import Fabric
from railwright.snapshot.model import read_snapshot
from railwright.snapshot.scheduler import read_jobs
from railwright.verify.renaming import with_reported_names


def diagnose(
    *paths: PathLike,
    fabric: Fabric | None = None,
    node: str | None = None,
    job: PathLike | Mapping[str, Any] | None = None,
    hosts: str | Iterable[str] | None = None,
    routing: str | None = None,
    baseline: PathLike | None = None,
    interval: str | float | None = None,
    ignore: Iterable[str] = (),
    catalog: PathLike | None = None,
    min_share: float | None = None,
    strict: bool = False,
    known: PathLike | None = None,
    jobs: PathLike | None = None,
) -> Diagnosis:
    """Diagnose files, folders and archives of saved output. A sub-folder holds one host's files.

    With `fabric`, or with `node` and a dump among the evidence, each fault gets a slowdown: of the training
    `job` on `hosts`, or else of a large all-reduce. `baseline` is earlier evidence to compare with, and
    `interval` the time between two snapshots of counters that do not say. `ignore` lists rules to skip.
    A run passes at `min_share` of its expected bandwidth, and is a fault below it. With `strict`, the
    diagnosis has `passed` only if its verdict is "fine". `known` is a file of known issues, whose findings
    are silenced. `jobs` is the output of squeue, scontrol or kubectl: each finding names the jobs it hurts.
    """
    require_evidence(paths)
    inputs = {"job": job, "hosts": hosts, "routing": routing, "min_share": min_share, "strict": strict}
    return diagnosis_of(
        case_of(paths, fabric, node, baseline, interval, ignore, catalog, known, jobs, **inputs)
    )


def require_evidence(paths: Sequence[PathLike]) -> None:
    """Refuse to diagnose nothing."""
    if not paths:
        raise RailwrightError("there is no evidence to diagnose. `railwright collect` gathers some.")


def case_of(
    paths: Sequence[PathLike],
    fabric: Fabric | None = None,
    node: str | None = None,
    baseline: PathLike | None = None,
    interval: str | float | None = None,
    ignore: Iterable[str] = (),
    catalog: PathLike | None = None,
    known: PathLike | None = None,
    jobs: PathLike | None = None,
    **inputs: Any,
) -> Case:
    """Read the evidence, of which there may be none yet, and the baseline. `inputs` are fields of `Case`."""
    parts = load_catalog(catalog)
    node_type = None if node is None else parts.nodes[node]
    ignored = frozenset(rule_named(name).id for name in ([ignore] if isinstance(ignore, str) else ignore))
    issues = () if known is None else read_known_issues(known)
    inputs["jobs"] = None if jobs is None else read_jobs(jobs)
    case = Case(
        read_snapshot(paths, parts, node_type), None, catalog, ignored=ignored, known=issues, **inputs
    )
    case.given = fabric and with_reported_names(fabric, case.snapshot, case.hosts)
    earlier = (
        None if baseline is None else replace(case, snapshot=read_snapshot([baseline], parts, node_type))
    )
    return replace(case, baseline=earlier, interval_s=None if interval is None else parse_time_s(interval))


def examine(case: Case) -> tuple[list[Fault], list[NotChecked], list[str]]:
    """The faults, what was not checked, and the ids of the rules that had evidence."""
    faults: list[Fault] = []
    gaps, checked, transport = [], [], transport_of(case)
    for rule in tracked(sorted(all_rules().values(), key=lambda rule: rule.is_last), "Checking rules"):
        if rule.id in case.ignored:
            gaps.append(NotChecked(rule.id, "It was ignored."))
            continue
        had_evidence, outcomes = rule.run(case, [hit for fault in faults for hit in fault.hits])
        faults += faults_of(
            rule, (with_silence(case, rule.id, one) for one in outcomes if isinstance(one, Hit))
        )
        gaps += gaps_of(rule, (one for one in outcomes if isinstance(one, Unchecked)), transport)
        if had_evidence:
            checked.append(rule.id)
    return with_roles(case, faults), gaps, checked


@paused_collector()
def diagnosis_of(case: Case) -> Diagnosis:
    """Run the rules over a case's snapshot, and conclude."""
    if not case.fabric and (case.job is not None or case.hosts or case.routing):
        raise RailwrightError("a job, its hosts and its routing need a fabric to run on. Give --fabric.")
    if timer := timer_of(case):
        # A job that does not fit is refused, and not reported for each fault. A lost NIC is a finding.
        with suppress(NoRouteError):
            timer.time()
    faults, gaps, checked = examine(case)
    differences, unread = [], case.snapshot.unread
    if case.baseline:
        earlier, _, checked_before = examine(case.baseline)
        faults = with_is_new(case, case.baseline, faults, earlier, checked_before)
        differences = changes(case, case.baseline, faults, earlier, checked)
        unread = [*unread, *case.baseline.snapshot.unread]
    faults = causes_first(by_harm(with_slowdowns(case, faults)))
    faults, about_jobs = with_jobs(case, with_actions(case, faults))
    unread = [*unread, *(line.sentence for line in case.schedule.warnings)]
    reasons = drain_reasons([fault.finding for fault in faults])
    measurements, coverage, short = measurements_of(case), coverage_of(case), shortfalls(case, faults)
    grades = grades_of(measurements)
    verdict, conclusion, next_test = verdict_of(case, faults, checked, short, coverage)
    work = "an all-reduce of 8G" if case.job is None else "a step of the training job"
    return Diagnosis(
        verdict=verdict,
        passed=verdict == "fine" if case.strict else verdict != "faults",
        conclusion=conclusion,
        next_test=next_test,
        findings=tuple(fault.finding for fault in faults),
        drain=tuple(one.host for one in reasons),
        drain_reasons=reasons,
        timeline=timeline_of(case, faults),
        checked=tuple(checked),
        not_checked=tuple(gaps),
        hosts=tuple(host.name for host in case.snapshot.hosts.values() if host.name),
        coverage=coverage,
        measurements=measurements,
        grades=grades,
        first_short_step=next((grade.step for grade in grades if grade.short), None),
        priced_for=f"{work} on {timer.size}" if timer else None,
        mending=repair_steps(faults, timer),
        shortfalls=short,
        changes=tuple(differences),
        unread=tuple(unread),
        stale_known_issues=tuple(stale_entries(case.known, (fault.finding.silenced for fault in faults))),
        assumptions=(*_assumptions(case, faults), *about_jobs),
        workings=workings_of(case, faults),
    )


def _assumptions(case: Case, faults: Sequence[Fault]) -> Iterator[str]:
    if warnings := case.snapshot.warnings:
        more = f" `railwright inspect` lists {counted(len(warnings) - 1, 'more warning')}."
        yield warning(warnings[0].sentence.rstrip(".") + "." + (more if warnings[1:] else ""))
    yield from clock_assumptions(case, faults)
    if any(fault.finding.suspects for fault in faults):
        yield "The order of suspects is a guide. No counter or reading proves one physical cause."
    if not case.fabric:
        return
    yield from with_code(case.fabric.notes, NoteCode.RENAMED_HOSTS)
    timed = [fault for fault in faults if fault.finding.slowdown is not None]
    if timed:
        yield "Each slowdown is the time with that fault alone, over the time with none. They do not add up."
        if (placement := placement_of(case)) and placement.is_logged:
            yield f"The job is taken to run on the hosts in its log: {hostlist.brief(placement.hosts)}."
    effects = [effect for fault in timed for effect in fault.effects]
    if any(isinstance(one, Detour) for one in effects):
        yield "Few measurements confirm the rates of sockets and of staging, and none that of ACS."
    if any(isinstance(one, DeadLink | LossyLink | SlowLink) and one.port.is_vague for one in effects):
        yield "A port that only mlxlink shows is taken to be on the GPUs' fabric."
    if "" in case.snapshot.hosts and timed:
        yield "Files in no host's folder are taken to be those of the job's first host."
    if case.given and not case.snapshot.cabling:
        slow = int((case.fabric.links.rate_gbps > case.given.links.rate_gbps).sum())
        if slow:
            yield warning(
                f"{counted(slow, 'link')} of the fabric below the proper rate {'is' if slow == 1 else 'are'} "
                "taken as repaired. Give its dump as evidence too, to see its impact."
            )
