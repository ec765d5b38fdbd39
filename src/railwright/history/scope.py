"""What one period observed. An issue is clear only where evidence that could show it does not."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from enum import Enum
from functools import cached_property
from typing import NamedTuple

from railwright.base.hostlist import short_name
from railwright.doctor.facts.case import Case
from railwright.doctor.result import NotChecked
from railwright.doctor.rule import Hit
from railwright.doctor.subjects import Subject, subject_of
from railwright.records.errors import ErrorLines
from railwright.records.ports import ErrorReport
from railwright.snapshot.periods import Period


class Source(NamedTuple):
    """One tool's output on one host or switch."""

    format: str
    owner: str  # empty if nothing names it


class Aspect(Enum):
    """What has to be read of a link to see an issue."""

    COUNTERS = "counters"
    MODULE = "module"  # with its bit error rates
    STATE = "state"


@dataclass(frozen=True)
class Sign:
    """Where a fault shows."""

    rule: str
    subjects: frozenset[Subject]  # the ends of its link, or its place
    sources: frozenset[Source]
    aspect: Aspect | None  # None if it is not a link's, or a log shows it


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
        self.has_data = bool(period.readings.found or self._quiet)
        self._by_file: dict[str, list[tuple[range, Source]]] = defaultdict(list)
        self.sources = set(self._quiet)
        for one in case.snapshot.readings.found:
            if not isinstance(one.data, ErrorLines):  # a log without errors has no such reading
                source = Source(one.format, short_name(case.snapshot.host_name_of(one)))
                self._by_file[one.file].append((range(one.first_line, one.last_line + 1), source))
                self.sources.add(source)

    def sources_of(self, hit: Hit) -> frozenset[Source]:
        """The outputs that a hit cites."""
        cited = {
            source for one in hit.evidence for lines, source in self._by_file[one.file] if one.line in lines
        }
        return frozenset([one for one in cited if one.owner == short_name(hit.host)] or cited)

    def covers(self, sign: Sign) -> bool:
        """Whether the period would show the fault if it were there."""
        rule, subjects, sources = sign.rule, sign.subjects, sign.sources
        owners = {one.host or one.part.rpartition(":")[0] for one in subjects}
        if any(Source(one.format, owner) in self._quiet for one in sources for owner in (*owners, one.owner)):
            return True
        if not self.has_data or rule not in self._checked:
            return False
        if sign.aspect is Aspect.COUNTERS:
            return self._is_swept(sources) or not self._counted.isdisjoint(subjects)
        if sign.aspect:
            return not self._links[sign.aspect].isdisjoint(subjects)
        snapshot = self._case.snapshot
        if not sources:
            return all(not one.host or snapshot.host(one.host) for one in subjects)
        is_unchecked = any((rule, one.host) in self._unchecked for one in subjects)
        return not is_unchecked and not self.sources.isdisjoint(sources)

    def _is_swept(self, sources: Iterable[Source]) -> bool:
        """A sweep of the fabric leaves out the clean ports. One that is cut short has no summary."""
        sweeps = self._period.readings.of(ErrorReport)
        return any(one.data.sweeps and one.format == source.format for one in sweeps for source in sources)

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
