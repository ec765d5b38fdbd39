"""Which ranks a hung job waits for.

A rank that waits for another is a victim, however late it is elsewhere. The suspects are the ranks that
others wait for, and that wait for nobody.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import Enum
from functools import cached_property
from graphlib import CycleError, TopologicalSorter

from railwright.base.limits import MOST_RANKS
from railwright.doctor.facts.case import Case, once_per_case
from railwright.records.progress import WORLD, Operation, State
from railwright.snapshot.job import Job
from railwright.snapshot.progress import Groups, Process, Report

QUERY_AGAIN = "Run `ncclras -v` again after ten seconds, and give the doctor both outputs."
_REPORTS_PER_SILENT = 7  # with fewer, the evidence is more likely a part of the logs
_REPORTS_FOR_ONE_SILENT = 3
_WIDEST_UNNAMED_GROUP = 16  # sequence numbers further apart are those of different groups
_TIMEOUTS_APART_S = 60  # those of the ranks in one collective


class Reason(Enum):
    """Why a rank is a suspect."""

    UNREACHABLE = "unreachable"
    ABSENT = "absent"  # it is alive, and did not make the call that the others wait in
    STALLED = "stalled"  # it made the call, and is still in one that others have finished
    STUCK = "stuck"
    SILENT = "silent"
    SAMPLED = "sampled"  # it was behind in a single query of a job that may be running


@dataclass(frozen=True)
class Suspect:
    """A process that the others wait for."""

    process: Process
    reason: Reason
    report: Report | None = None  # its own, or the one that names it
    waiter: "Wait | None" = None  # one of the other ranks' waits


@dataclass(frozen=True)
class Wait:
    """The oldest call that a rank has not finished."""

    report: Report
    call: Operation

    @property
    def collective(self) -> tuple[str, int | None]:
        return self.report.progress.group, self.call.number


class Hang:
    """The waits between a job's ranks."""

    def __init__(self, groups: Groups, job: Job) -> None:
        self._groups, self._job = groups, job
        self._reports: dict[Process, list[Report]] = defaultdict(list)
        self._in_group: dict[str, dict[Process, list[Report]]] = defaultdict(lambda: defaultdict(list))
        for report in groups.reports:
            if process := report.process:
                self._reports[process].append(report)
                self._in_group[report.progress.group][process].append(report)

    def having(self, state: State) -> list[Report]:
        """The reports in one state."""
        return [one for one in self._groups.reports if one.progress.state is state]

    @cached_property
    def waits(self) -> list[Wait]:
        """One for each rank that waits. A dump knows the order of a rank's calls, and so comes first."""
        oldest: dict[object, Wait] = {}
        for report in sorted(self._groups.reports, key=lambda one: not one.covers_all_groups):
            for call in report.progress.pending[:1]:
                known = oldest.setdefault(report.process or report.file, Wait(report, call))
                if report.covers_all_groups and call.order < known.call.order:
                    oldest[report.process or report.file] = Wait(report, call)
        return list(oldest.values())

    @cached_property
    def _wait_of(self) -> dict[Process, Wait]:
        return {process: wait for wait in self.waits if (process := wait.report.process)}

    @cached_property
    def _collectives(self) -> dict[tuple[str, int], list[Wait]]:
        """The waits in each collective whose number can be compared between ranks."""
        calls = defaultdict(list)
        for wait in self.waits:
            calls[wait.report.progress.group].append(wait)
        unnamed = [wait.call.number for wait in calls[""] if wait.call.number is not None]
        is_too_wide = unnamed and max(unnamed) - min(unnamed) > _WIDEST_UNNAMED_GROUP
        found = defaultdict(list)
        for group, waits in calls.items():
            if group in self._groups.mixed or (not group and is_too_wide):
                continue
            # A log's counts include sends and receives, of which each rank has its own number.
            has_sends = any(not one.call.is_collective for one in waits)
            for wait in waits:
                is_exact = wait.report.covers_all_groups or not has_sends
                if wait.call.is_collective and wait.call.number is not None and is_exact:
                    found[group, wait.call.number].append(wait)
        return found

    def _members(self, group: str) -> set[Process]:
        return {*map(Process, self._groups.members.get(group, ())), *self._in_group[group]}

    def _has_finished(self, process: Process, group: str, number: int) -> bool:
        wait = self._wait_of.get(process)
        if wait and wait.call.is_collective and wait.collective[0] == group:
            return (wait.call.number or 0) > number
        return any((one.progress.completed or 0) >= number for one in self._in_group[group].get(process, ()))

    def _idle_report(self, process: Process, group: str, number: int | None) -> Report | None:
        """What shows that a rank waits for nothing, and has not made that call."""
        if process in self._wait_of:
            return None
        for report in self._in_group[group].get(process, ()):
            if number is not None and report.progress.enqueued is not None:
                return report if report.progress.enqueued < number else None
        return next((one for one in self._reports.get(process, ()) if one.covers_all_groups), None)

    @cached_property
    def suspects(self) -> list[Suspect]:
        """Each process once, with the firmest reason."""
        found = [*self._named(), *self._absent(), *self._behind_in_queries(), *self._silent()]
        if not found:  # these also happen to the victims of a rank that is missing
            found = [*self._not_started()] or [*self._stalled()] or [*self._stuck()]
        firm = [one for one in found if one.reason is not Reason.SAMPLED]
        return list({one.process: one for one in reversed(firm or found)}.values())[::-1]

    def _named(self) -> Iterator[Suspect]:
        for state, reason in ((State.UNREACHABLE, Reason.UNREACHABLE), (State.ABSENT, Reason.ABSENT)):
            reports = self.having(state)
            # RAS before 2.26 lists the missing processes and the missing ranks apart.
            processes = {one.process for one in reports if one.progress.pid is not None}
            for report in reports:
                process = report.process
                is_listed_twice = processes and process and process.rank is None and process not in processes
                if (
                    process
                    and not is_listed_twice
                    and (state is State.UNREACHABLE or process not in self._wait_of)
                ):
                    yield Suspect(process, reason, report)

    def _absent(self) -> Iterator[Suspect]:
        for (group, number), waits in self._collectives.items():
            for process in sorted(self._members(group), key=str):
                if report := self._idle_report(process, group, number):
                    yield Suspect(process, Reason.ABSENT, report, waits[0])
        for wait in self.waits:
            peer = self._peer(wait)
            if peer and (report := self._idle_report(peer, wait.collective[0], None)):
                yield Suspect(peer, Reason.ABSENT, report, wait)

    def _not_started(self) -> Iterator[Suspect]:
        """Where dumps show what has started, a victim's GPU is in a call. A stalled one has reached none."""
        started, queued = [], []
        for process, wait in self._wait_of.items():
            if any(call.has_started for one in self._reports[process] for call in one.progress.pending):
                started.append(wait)
            elif wait.report.covers_all_groups:
                queued.append(Suspect(process, Reason.STALLED, wait.report))
        if len(queued) <= len(started):
            yield from (replace(one, waiter=started[0]) for one in queued)

    def _peer(self, wait: Wait) -> Process | None:
        members = self._groups.members.get(wait.collective[0], ())
        peer = wait.call.peer
        return Process(members[peer]) if peer is not None and peer < len(members) else None

    def _stalled(self) -> Iterator[Suspect]:
        """Ranks in a collective that all have entered, and that most have finished."""
        for (group, number), waits in self._collectives.items():
            members = self._members(group) & self._reports.keys()
            finished = [one for one in members if self._has_finished(one, group, number)]
            if len(finished) >= len(waits) and len(finished) + len(waits) == len(members):
                ahead = [self._wait_of[one] for one in sorted(finished, key=str) if one in self._wait_of]
                for wait in waits:
                    if process := wait.report.process:
                        yield Suspect(process, Reason.STALLED, wait.report, next(iter(ahead), None))

    def _stuck(self) -> Iterator[Suspect]:
        """Ranks whose watchdog blocked before any timeout. Aborting after a timeout often blocks it too."""
        timeouts = [one.progress.time.seconds for one in self.having(State.TIMED_OUT) if one.progress.time]
        stuck = {}
        for report in self.having(State.STUCK):
            time, blocked_s = report.progress.time, report.progress.waited_s or 0
            is_later = time and timeouts and time.seconds - blocked_s > min(timeouts) - _TIMEOUTS_APART_S
            if not is_later and report.process not in self._wait_of:
                stuck[report.process] = report
        if len(stuck) <= len(self.waits):
            yield from (Suspect(process, Reason.STUCK, one) for process, one in stuck.items() if process)

    @property
    def query_count(self) -> int:
        return len({(one.file, one.progress.query) for one in self.having(State.SAMPLED)})

    @cached_property
    def uneven_counts(self) -> list[tuple[list[Report], list[Report], bool]]:
        """For each count that differs in the last query: who is behind, who is ahead, and if it is still."""
        queries: dict[tuple[str, str], dict[object, list[Report]]] = defaultdict(lambda: defaultdict(list))
        for report in self.having(State.SAMPLED):
            one = report.progress
            if one.enqueued is not None:
                queries[one.group, one.counts_of][report.file, one.query].append(report)
        counts = {
            key: [{one.progress.enqueued or 0 for one in query} for query in own.values()]
            for key, own in queries.items()
        }
        if any(len(own) > 1 and own[-1] != own[-2] for own in counts.values()):
            return []  # the job is running
        found = []
        for key, own in queries.items():
            last, highest = list(own.values())[-1], max(counts[key][-1])
            if behind := [one for one in last if one.progress.enqueued != highest]:
                found.append(
                    (behind, [one for one in last if one.progress.enqueued == highest], len(own) > 1)
                )
        return found

    def _behind_in_queries(self) -> Iterator[Suspect]:
        waiting = {one.process for _, ahead, _ in self.uneven_counts for one in ahead} | self._wait_of.keys()
        for behind, _, is_still in self.uneven_counts:
            for report in behind:
                if report.process and report.process not in waiting:
                    reason = Reason.ABSENT if is_still or self.waits else Reason.SAMPLED
                    yield Suspect(report.process, reason, report)

    @cached_property
    def size(self) -> int | None:
        """The job's number of ranks, where something states it. An all-gather's two sizes do."""
        stated = self._groups.world_size or self._job.size
        for wait in self.waits:
            one = wait.report.progress
            is_world = one.group == WORLD or (not one.group and one.rank == one.group_rank)
            part, whole = sorted(wait.call.elements or (0, 0))
            if is_world and wait.call.name in ("ALLGATHER", "REDUCESCATTER") and 0 < part < whole:
                stated = stated or whole // part
        return stated if stated and stated <= MOST_RANKS else None

    @cached_property
    def heard(self) -> set[int]:
        """The global ranks of which there is a report."""
        return {process.rank for process in self._reports if process.rank is not None}

    @cached_property
    def unheard(self) -> list[int]:
        """The ranks that must exist, and of which there is no report."""
        size = max(self.size or 0, min(MOST_RANKS, max(self.heard, default=-1) + 1))
        return [rank for rank in range(size) if rank not in self.heard]

    def _silent(self) -> Iterator[Suspect]:
        """Silence counts only where the evidence is the whole job's."""
        has_timed_out = self.having(State.TIMED_OUT) or any(
            one.report.covers_all_groups for one in self.waits
        )
        is_all_placed = all(wait.report.progress.rank is not None for wait in self.waits)
        if not (has_timed_out and is_all_placed and self.unheard):
            return
        per_silent = _REPORTS_FOR_ONE_SILENT if len(self.unheard) == 1 else _REPORTS_PER_SILENT
        if len(self.heard) >= per_silent * len(self.unheard) or self._fell_silent():
            yield from (Suspect(Process(rank), Reason.SILENT, None, self.waits[0]) for rank in self.unheard)

    def _fell_silent(self) -> bool:
        """Whether the logs hold the start of the unheard ranks, and those are one rank or one host's."""
        placed = [self._job.ranks.get(rank) for rank in self.unheard]
        hosts = {one.host for one in placed if one and one.is_logged}
        if len(hosts) != 1 or not all(one and one.is_logged for one in placed):
            return False
        is_whole_host = set(self._job.ranks_on(hosts.pop())) == set(self.unheard)
        # Ranks that wait in another group may be killed by the launcher before their own timeout.
        is_needed = any(wait.collective[0] == WORLD for wait in self.waits)
        least_heard = len(placed) * (1 if is_needed else _REPORTS_FOR_ONE_SILENT)
        return (len(placed) == 1 or is_whole_host) and len(self.heard) >= least_heard

    @cached_property
    def entered_by_all(self) -> list[Wait]:
        """The waits in a collective that is the oldest call of every rank in its group."""
        for (group, _), waits in self._collectives.items():
            size = len(self._groups.members.get(group, ())) or (self.size if group in (WORLD, "") else None)
            if len(waits) == size:
                return waits
        return []

    @cached_property
    def deadlock(self) -> list[Wait]:
        """Waits in a circle, each in a collective that the next rank calls later, or never."""
        blockers = {}
        for (group, number), waits in self._collectives.items():
            late = (one for one in self._members(group) if not self._has_finished(one, group, number))
            others = {self._wait_of[one].collective for one in late if self._is_late(one, group, number)}
            blockers[waits[0].collective] = sorted(others - {(group, number)}, key=str)
        try:
            TopologicalSorter(blockers).prepare()
        except CycleError as error:
            return [self._collectives[collective][0] for collective in error.args[1][1:]]
        return []

    def _is_late(self, process: Process, group: str, number: int) -> bool:
        """Whether a rank waits in another collective, and its counts show that it has not finished this."""
        wait = self._wait_of.get(process)
        counts = (one.progress for one in self._in_group[group].get(process, ()) if one.covers_all_groups)
        is_known = any(one.enqueued is not None for one in counts)
        return bool(wait and wait.call.is_collective and is_known)


@once_per_case
def hang_of(case: Case) -> Hang:
    """The waits in the case's last hang. There are none if the job did not hang."""
    return Hang(case.snapshot.groups, case.snapshot.job)
