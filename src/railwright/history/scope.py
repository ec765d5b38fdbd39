"""What one period observed. An issue is clear only where evidence that could show it does not."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from enum import Enum
from functools import cached_property
from typing import Any, NamedTuple

from railwright.base.hostlist import short_name
from railwright.doctor.facts.case import Case
from railwright.doctor.grading.results import results_of
from railwright.doctor.result import NotChecked
from railwright.doctor.rule import Hit
from railwright.doctor.subjects import Subject, subject_of
from railwright.records.errors import ErrorLines
from railwright.records.metrics import Unobserved
from railwright.records.ports import ErrorReport
from railwright.records.reading import Reading, Readings
from railwright.snapshot.dated import without_dates
from railwright.snapshot.periods import Period


class Source(NamedTuple):
    """One tool's output on one host or switch."""

    format: str
    owner: str  # empty if nothing names it


class Aspect(Enum):
    """What has to be read to see a fault: a part of its link, a log, a run, or its rule's evidence."""

    COUNTERS = "counters"
    MODULE = "module"  # with its bit error rates
    STATE = "state"
    LOG = "log"
    RUN = "run"
    OTHER = "other"


@dataclass(frozen=True)
class Sign:
    """Where a fault shows."""

    rule: str
    subjects: frozenset[Subject]  # the ends of its link, or its place
    sources: frozenset[Source]
    aspect: Aspect
    is_link: bool = True


class Scope:
    """The rules, sources and links that a period's case covers."""

    def __init__(
        self, period: Period, case: Case, gaps: Sequence[NotChecked], checked: Collection[str]
    ) -> None:
        self.time, self._period, self._case, self._checked = period.time, period, case, checked
        self._unchecked = {(gap.rule, short_name(host)) for gap in gaps for host in gap.hosts}
        self._quiet = {
            Source(format, short_name(one)) for format, names in period.quiet.items() for one in names
        }
        self.has_data = bool(self._quiet or _observed(period.readings))
        self._by_file: dict[str, dict[str, list[Reading[Any]]]] = defaultdict(lambda: defaultdict(list))
        self.sources = set(self._quiet)
        # A file without errors has no reading of errors, so its name shows that it was read.
        self._other_sources = set[Source]()
        for one in _observed(case.snapshot.readings):
            owner = short_name(case.snapshot.host_name_of(one))
            self._by_file[one.file][owner].append(one)
            self._other_sources.add(Source(without_dates(one.file), owner))
            if isinstance(one.data, ErrorLines):
                self._other_sources.add(Source(one.format, owner))
            elif isinstance(one.data, ErrorReport) and not one.data.is_whole:
                self.sources.add(Source(f"{one.format} in part", owner))
            else:
                self.sources.add(Source(one.format, owner))

    def sources_of(self, hit: Hit, subjects: Iterable[Subject]) -> frozenset[Source]:
        """The outputs that a hit cites. Of a file that covers many hosts, only its subjects' parts count."""
        found, owners = set(), owners_of(subjects)
        for line in hit.evidence:
            by_owner = self._by_file[line.file]
            for owner in [one for one in owners if one in by_owner] or list(by_owner):
                cited = [one for one in by_owner[owner] if one.first_line <= line.line <= one.last_line]
                found |= {Source(one.format, owner) for one in cited or by_owner[owner]}
                if any(isinstance(one.data, ErrorLines) for one in cited):
                    found.add(Source(without_dates(line.file), owner))
        return frozenset(found)

    def covers(self, sign: Sign) -> bool:
        """Whether the period would show the fault if it were there."""
        rule, subjects, sources = sign.rule, sign.subjects, sign.sources
        if any(Source(one.format, owner) in self._quiet for one in sources for owner in owners_of(subjects)):
            return True
        if not self.has_data:
            return False
        is_read = any(one in self.sources or one in self._other_sources for one in sources)
        if sign.aspect is Aspect.LOG and is_read:
            return True
        if sign.aspect is Aspect.COUNTERS and self._is_swept(sources):
            return True
        if rule not in self._checked:
            return False
        if sign.aspect is Aspect.COUNTERS:
            return not self._counted.isdisjoint(subjects)
        if sign.aspect in (Aspect.MODULE, Aspect.STATE):
            return not self._links[sign.aspect].isdisjoint(subjects)
        hosts = {one.host for one in subjects if one.host}
        if sign.aspect is Aspect.RUN:
            return is_read and hosts <= self._tested
        if any((rule, host) in self._unchecked for host in hosts):
            return False
        if sign.aspect is Aspect.LOG:  # it may be in no later log, if the rule can do without one
            return all(map(self._case.snapshot.host, hosts))
        return is_read

    @cached_property
    def _tested(self) -> set[str]:
        return {short_name(host) for run in results_of(self._case) for host in run.hosts}

    def _is_swept(self, sources: Iterable[Source]) -> bool:
        """A sweep of the fabric leaves out the clean ports."""
        reports = self._period.readings.of(ErrorReport)
        return any(one.data.is_whole and one.format == source.format for one in reports for source in sources)

    @cached_property
    def _counted(self) -> set[Subject]:
        return {subject_of(one.port) for one in self._case.counts if one.has_two}

    @cached_property
    def _links(self) -> dict[Aspect, set[Subject]]:
        """The links that the period's own readings show to be up, and those whose modules they report."""
        own = {one.file for one in self._period.readings.found}
        found: dict[Aspect, set[Subject]] = defaultdict(set)
        for link in self._case.snapshot.links:
            if link.reports:
                found[Aspect.MODULE].add(subject_of(link.port))
            if link.state.is_up and any(one.reading.file in own for one in link.observations):
                found[Aspect.STATE].update(subject_of(end) for end in (link.port, link.far) if end)
        return found


def _observed(readings: Readings) -> list[Reading[Any]]:
    return [one for one in readings.found if not isinstance(one.data, Unobserved)]


def owners_of(subjects: Iterable[Subject]) -> set[str]:
    """The host or the switch of each subject."""
    return {one.host or short_name(one.part.partition(":")[0]) for one in subjects}
