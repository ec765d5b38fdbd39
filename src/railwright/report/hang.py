"""A job's events in order of time, and the state of each rank in a hang."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from railwright.base import hostlist
from railwright.base.errors import counted
from railwright.doctor.facts.case import Case
from railwright.doctor.facts.hangs import Hang, Wait, hang_of
from railwright.doctor.facts.ranks import name_call
from railwright.doctor.result import Diagnosis, Moment
from railwright.doctor.rule import UNCONFIRMED
from railwright.doctor.timeline import TimeText
from railwright.doctor.wording import rank_words
from railwright.records.progress import Operation, State
from railwright.records.reading import Time
from railwright.report.page import Cell, Section, Table
from railwright.report.places import Places, Spot
from railwright.report.punch_list import finding_link
from railwright.snapshot.model import Snapshot
from railwright.snapshot.order import gap_between
from railwright.snapshot.progress import Process, Report

_AT_FAULT, _SILENT, _WAITING, _NOT_WAITING = _STATES = "at fault", "silent", "waiting", "not waiting"
_HANG_RULES = ("collective-timeout", "collective-mismatch")
_UNFOLDED_RANKS = 32
_MOST_RANKS = 1000
_MOST_GROUPS = 40


@dataclass(frozen=True)
class _Rank:
    """What one process of a hung job was doing."""

    process: Process
    host: str
    gpu: int | None
    state: str
    call: str
    source: str


def hang_section(diagnosis: Diagnosis, snapshot: Snapshot | None, places: Places | None) -> Section | None:
    """A hang's timeline and ranks, or the timeline of other events. None if there is nothing to show."""
    is_hang = any(finding.rule in _HANG_RULES for finding in diagnosis.findings)
    case = Case(snapshot) if snapshot and is_hang else None
    ranks = _ranks(case, diagnosis) if case else []
    if not case or not ranks:
        table = _timeline(diagnosis, None, places)
        return Section("Timeline", table=table) if len(table.rows) > 1 else None
    counts = {state: sum(one.state == state for one in ranks) for state in _STATES}
    states = ", ".join(f"{count:,} {state}" for state, count in counts.items() if count)
    lead = f"Of {counted(len(ranks), 'rank')}: {states}."
    if not counts[_AT_FAULT]:
        lead += " The evidence does not single out a rank."
    parts = [Section("Timeline", table=_timeline(diagnosis, case, places)), _ranks_section(ranks, places)]
    return Section("Hang", [lead], parts=parts)


def _host(name: str, places: Places | None) -> Cell:
    if places and name:
        return places.on_map(Spot(name, host=places.fabric.names.hosts.get(name)))
    return name or None


def _timeline(diagnosis: Diagnosis, case: Case | None, places: Places | None) -> Table:
    rows: list[tuple[Time | None, list[Cell]]] = [
        (one.time.time if isinstance(one.time, TimeText) else None, _moment_row(diagnosis, one, places))
        for one in diagnosis.timeline
    ]
    for time, row in _timeouts(case, places) if case else ():
        later = (i for i, (other, _) in enumerate(rows) if not other or _is_before(time, other))
        rows.insert(next(later, len(rows)), (time, row))
    return Table(("Time", "Host", "Rank", "Event", "Role", "Source"), [row for _, row in rows])


def _is_before(time: Time, other: Time) -> bool:
    gap = gap_between(time, other)
    return bool(gap and gap.seconds > 0)


def _moment_row(diagnosis: Diagnosis, moment: Moment, places: Places | None) -> list[Cell]:
    event: Cell = moment.event
    ranks: Sequence[int] = ()
    if moment.finding is not None:
        event = f"{moment.event} ", finding_link(moment.finding + 1)
        ranks = diagnosis.findings[moment.finding].ranks
    who = _host(moment.host, places), rank_words(ranks) if ranks else None
    source = f"{moment.evidence.file}:{moment.evidence.line}"
    return [moment.time, *who, event, moment.role.replace("-", " "), source]


def _timeouts(case: Case, places: Places | None) -> Iterator[tuple[Time, list[Cell]]]:
    """The first timeout and the last."""
    timed = [
        (time, report)
        for report in hang_of(case).having(State.TIMED_OUT)
        if (time := report.progress.time) and report.process
    ]
    timed.sort(key=lambda one: one[0].seconds)
    count = len({report.process for _, report in timed})
    ends = {"The watchdog times out": timed[0]} if timed else {}
    if count > 1:
        ends = {
            f"The first of {count:,} ranks times out": timed[0],
            f"The last of {count:,} ranks times out": timed[-1],
        }
    for words, (time, report) in ends.items():
        assert report.process
        host = _host(_host_of(case, report.process), places)
        event = f"{words} in {_last_call(case, [report])}."
        yield time, [str(time), host, _name(report.process), event, "timeout", _source(report)]


def _ranks(case: Case, diagnosis: Diagnosis) -> list[_Rank]:
    """Those at fault first."""
    hang, job = hang_of(case), case.snapshot.job
    reports: dict[Process, list[Report]] = {Process(rank): [] for rank in hang.unheard}
    for report in case.snapshot.groups.reports:
        if report.process:
            reports.setdefault(report.process, []).append(report)
    waits = {wait.report.process: wait for wait in hang.waits}
    at_fault = _at_fault(hang, diagnosis)

    def rank(process: Process, own: list[Report], wait: Wait | None) -> _Rank:
        state = _AT_FAULT if process in at_fault else _WAITING if wait else _NOT_WAITING if own else _SILENT
        placed = None if process.rank is None else job.ranks.get(process.rank)
        gpus = (placed.gpu if placed else None, *(one.progress.gpu for one in own))
        gpu = next((one for one in gpus if one is not None), None)
        call = name_call(case, wait.collective[0], wait.call) if wait else _last_call(case, own)
        source = _source(wait.report if wait else own[0]) if own else "nothing in the evidence"
        return _Rank(process, _host_of(case, process), gpu, state, call, source)

    ranks = [rank(process, own, waits.get(process)) for process, own in reports.items()]
    return sorted(
        ranks, key=lambda one: (_STATES.index(one.state), one.process.rank or 0, one.process.description)
    )


def _at_fault(hang: Hang, diagnosis: Diagnosis) -> set[Process]:
    """The findings give global ranks. A suspect without one counts if the doctor blamed its suspects."""
    named = [one for one in diagnosis.findings if one.rule in _HANG_RULES and one.code != UNCONFIRMED]
    reasons = {one.code for one in named}
    at_fault = {Process(rank) for one in named for rank in one.ranks}
    return at_fault | {one.process for one in hang.suspects if one.reason.value in reasons}


def _last_call(case: Case, reports: Sequence[Report]) -> str:
    calls = [(call, one.progress.group) for one in reports for call in one.progress.operations]
    if not calls:
        counts = (one.progress for one in reports if (one.progress.enqueued or 0) > 0)
        calls = [(Operation(one.enqueued, one.counts_of), one.group) for one in counts]
    if not calls:
        return "none pending" if any(one.covers_all_groups for one in reports) else ""
    call, group = max(calls, key=lambda one: (one[0].order, one[0].number or 0))
    return name_call(case, group, call)


def _host_of(case: Case, process: Process) -> str:
    job = case.snapshot.job
    return job.host_at(process.address) if process.rank is None else job.host_of(process.rank)


def _name(process: Process) -> int | str:
    return process.description if process.rank is None else process.rank


def _source(report: Report) -> str:
    return f"{report.file}:{report.progress.line}"


def _ranks_section(ranks: Sequence[_Rank], places: Places | None) -> Section:
    """A row for each rank. Many are first summed up by state and collective."""
    rows = [
        [_name(one.process), _host(one.host, places), one.gpu, one.state, one.call or None, one.source]
        for one in ranks[:_MOST_RANKS]
    ]
    table = Table(("Rank", "Host", "GPU", "State", "Last collective", "Source"), rows)
    sentence = (
        "A rank that waits is not at fault. A silent rank has no line or dump about the hang in the evidence."
    )
    if not any(one.host for one in ranks):
        sentence += " To get each rank's host and GPU, add the job's log with `NCCL_DEBUG=INFO`."
    if len(ranks) <= _UNFOLDED_RANKS:
        return Section("Ranks", [sentence], table=table)
    heading = "Each rank" if len(ranks) <= _MOST_RANKS else f"The first {_MOST_RANKS:,} ranks"
    return Section(
        "Ranks", [sentence], table=_summary(ranks), parts=[Section(heading, table=table, folded=True)]
    )


def _summary(ranks: Sequence[_Rank]) -> Table:
    """Thousands of process groups each have their own collective, and then the state alone counts."""
    is_varied = len({(one.state, one.call) for one in ranks}) > _MOST_GROUPS
    groups = defaultdict(list)
    for one in ranks:
        groups[one.state, "" if is_varied else one.call].append(one)
    rows: list[list[Cell]] = []
    for (state, _), own in groups.items():
        numbers = [one.process.rank for one in own if one.process.rank is not None]
        hosts, calls = {one.host for one in own} - {""}, {one.call for one in own}
        call = f"{len(calls):,} different" if len(calls) > 1 else calls.pop()
        where = hostlist.brief(sorted(hosts, key=hostlist.natural_key))
        rows.append([state, len(own), rank_words(numbers) if numbers else None, where or None, call or None])
    return Table(("State", "Count", "Ranks", "Hosts", "Last collective"), rows)
