"""Faults that only a series of periods shows: errors that keep coming, and mlxlink's total of link-downs."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from railwright.doctor.facts.ber import CORRUPTION_COUNTERS
from railwright.doctor.facts.case import Case
from railwright.doctor.facts.restarts import DOWN_COUNTERS, restarted_hosts
from railwright.doctor.result import Severity
from railwright.doctor.rule import Hit, Origin
from railwright.doctor.silencing import with_silence
from railwright.doctor.subjects import Subject, subject_of, subjects_of
from railwright.history.scope import Aspect, Scope, Sign
from railwright.history.sightings import Sighting
from railwright.records.reading import Time
from railwright.snapshot.citation import Evidence
from railwright.snapshot.counts import MOST_DOWNS
from railwright.snapshot.places import PortId

_RULE = "link-errors"
_ERRORS = (*CORRUPTION_COUNTERS, "LinkErrorRecoveryCounter")
_FEW = 10  # errors in an interval; an estimate
_IN_A_ROW = 3  # intervals


@dataclass
class _Run:
    """The intervals in a row in which a port counted errors, each with their rate an hour."""

    sign: Sign
    rates: dict[Time, float] = field(default_factory=dict)


class Rises:
    """Follows each port's counters through the periods."""

    def __init__(self) -> None:
        self._runs: dict[Subject, _Run] = {}
        self._downs: dict[Subject, int] = {}

    def added_to(self, sightings: Sequence[Sighting], case: Case, scope: Scope) -> Iterator[Sighting]:
        """A period's sightings and this class's own. Each has the rates that led up to it."""
        own = [] if _RULE in case.ignored else [*self._steady_errors(case, scope), *self._drops(case, scope)]
        for one in (*sightings, *own):
            runs = [self._runs[end] for end in sorted(one.sign.subjects) if end in self._runs]
            is_alike = runs and one.sign.rule == _RULE and one.unit == "per hour"
            yield replace(one, earlier=dict(runs[0].rates)) if is_alike else one

    def _steady_errors(self, case: Case, scope: Scope) -> Iterator[Sighting]:
        """A day's errors may be hundreds, and still under the rule's limit for an hour."""
        retrained = {one.port for ports in restarted_hosts(case).values() for one in ports}
        for port in (one for one in case.counts if one.port not in retrained):
            counts = [one for name, one in port.counts.items() if name in _ERRORS and one.amount > _FEW]
            if rates := [one.per_hour for one in counts if one.is_change and one.per_hour and not one.stuck]:
                summary = "A link counts errors in every interval."
                evidence = [one.evidence for one in counts]
                sighting = _sighting(case, scope, port.port, "warning", summary, evidence, Aspect.COUNTERS)
                run = self._runs.setdefault(subject_of(port.port), _Run(sighting.sign))
                run.rates[scope.time] = max(rates)
                if len(run.rates) >= _IN_A_ROW:
                    yield replace(sighting, value=max(rates), unit="per hour")
        self._runs = {
            end: run
            for end, run in self._runs.items()
            if scope.time in run.rates or not scope.covers(run.sign)
        }

    def _drops(self, case: Case, scope: Scope) -> Iterator[Sighting]:
        """Links that went down more often than a reboot explains."""
        totals = {}
        for link in (one for one in case.snapshot.links if one.reports and one.errors):
            file, report = link.errors[-1]
            downs, end = report.counters.get(DOWN_COUNTERS[0]), subject_of(link.port)
            if not downs or downs.value is None or end in totals:
                continue
            totals[end], before = downs.value, self._downs.get(end, downs.value)
            risen = downs.value - before if downs.value >= before else downs.value
            if risen > MOST_DOWNS:
                evidence = [Evidence(file, downs.line, f"the link went down {risen:,} more times")]
                summary = "A link keeps going down."
                yield _sighting(case, scope, link.port, "error", summary, evidence, Aspect.MODULE)
        self._downs |= totals


def _sighting(
    case: Case,
    scope: Scope,
    port: PortId,
    severity: Severity,
    summary: str,
    evidence: list[Evidence],
    aspect: Aspect,
) -> Sighting:
    hit = Hit(severity, *case.snapshot.place(port), summary, evidence, origin=Origin.HARDWARE, port=port)
    subjects = subjects_of(case, hit)
    sign = Sign(_RULE, subjects, scope.sources_of(hit, subjects), aspect)
    return Sighting(sign, with_silence(case, _RULE, hit), is_episode=True)
