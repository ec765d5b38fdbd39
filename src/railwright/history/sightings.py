"""What one period's faults add to a history. Old totals, and log lines that were seen before, add nothing."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from railwright.base.hostlist import short_name
from railwright.doctor import needs
from railwright.doctor.causes import Event, events_of
from railwright.doctor.facts.case import Case
from railwright.doctor.facts.waiting import WAIT
from railwright.doctor.merging import Fault, Role
from railwright.doctor.rule import UNCONFIRMED, Hit, Origin, rule_named
from railwright.doctor.subjects import cable_of, subjects_of
from railwright.history.scope import Aspect, Scope, Sign
from railwright.records.metrics import LastXids
from railwright.records.reading import Clock, Time
from railwright.snapshot.order import dated_near

_ASPECTS = {
    **dict.fromkeys(("link-errors", "optics"), Aspect.MODULE),
    **dict.fromkeys(("link-degraded", "port-down"), Aspect.STATE),
}
_DRIFT_S = 60  # `dmesg -T` works each time out anew, so a line's moves by seconds from day to day


@dataclass(frozen=True)
class Sighting:
    """A hit, with what an issue keeps of it."""

    sign: Sign
    hit: Hit
    is_episode: bool = False  # it counts against its link or host
    value: float | None = None
    unit: str = ""
    is_drift: bool = False  # its value moves steadily towards its limit, or beyond it
    logged: tuple[Time, Time] | None = None  # its first and last new line, if a log dates them
    earlier: Mapping[Time, float] = field(default_factory=dict)  # its values while they were no fault yet


class Sightings:
    """Finds the sightings of each period in turn."""

    def __init__(self) -> None:
        self._lines: set[tuple[object, ...]] = set()  # of the logs so far

    def of(self, case: Case, faults: Sequence[Fault], scope: Scope) -> Iterator[Sighting]:
        counts = {count.evidence: count for port in case.counts for count in port.counts.values()}
        waits = {port.counts[WAIT].evidence for port in case.counts if WAIT in port.counts}
        lines: set[tuple[object, ...]] = set()
        for fault, events in zip(faults, events_of(case, faults), strict=True):
            for event in events:
                hit = replace(event.hit, evidence=tuple(event.hit.evidence))
                cited = [counts[line] for line in hit.evidence if line in counts]
                if errors := [count for count in cited if count.evidence not in waits]:
                    cited = errors  # ticks of waiting would dwarf them
                is_total = bool(cited) and not any(count.is_change for count in cited)
                is_total |= (
                    hit.code == UNCONFIRMED and rule_named(event.rule).confirmed_by is needs.COUNTERS_TWICE
                )
                if is_total and not any(count.stuck for count in cited):
                    continue
                is_repaired = fault.role is Role.PAST and hit.origin is Origin.HARDWARE  # as by a reboot
                is_own = hit.severity != "info" and hit.origin not in (Origin.PROGRAM, Origin.ELSEWHERE)
                logged = _lines_of(event)
                subjects, is_link = subjects_of(case, hit), bool(cable_of(case, hit))
                aspect = Aspect.LOG if event.is_logged else Aspect.OTHER
                if fault.is_symptom:
                    aspect = Aspect.RUN
                elif is_link and not event.is_logged:
                    aspect = Aspect.COUNTERS if cited else _ASPECTS.get(event.rule, aspect)
                sign = Sign(event.rule, subjects, scope.sources_of(hit, subjects), aspect, is_link)
                sighting = Sighting(sign, hit, is_own or is_repaired)
                if logged:
                    if new := self._new_times(hit.host, logged, scope.time, lines):
                        dated = [time for time in new if time and time.clock is not Clock.UPTIME]
                        span = (dated[0], dated[-1]) if dated else None
                        yield replace(sighting, value=len(new), unit="log lines", logged=span)
                elif rates := [count.per_hour for count in cited if count.per_hour and not count.stuck]:
                    yield replace(sighting, value=max(rates), unit="per hour")
                else:
                    yield sighting
        self._lines |= lines

    def _new_times(
        self, host: str, logged: list[tuple[str, Time | None]], now: Time, lines: set[tuple[object, ...]]
    ) -> list[Time | None]:
        """The times of the lines that no earlier period had. All of them are added to `lines`."""
        new, repeats = [], defaultdict[str, int](int)
        for text, time in logged:
            if time and time.clock is Clock.NO_YEAR:
                time = Time(dated_near(time, now), Clock.LOCAL)
            if time is None:
                repeats[text] += 1
                stamps = [float(repeats[text])]
            elif time.clock is Clock.UPTIME:
                stamps = [time.seconds]
            else:
                stamps = [time.seconds // _DRIFT_S + step for step in (0, -1, 1)]
            keys = [(short_name(host), text, stamp) for stamp in stamps]
            lines.add(keys[0])
            if self._lines.isdisjoint(keys):
                new.append(time)
        return new


def _lines_of(event: Event) -> list[tuple[str, Time | None]]:
    """The text and time of each line of an event. There are none for a state, which lasts."""
    if event.burst:
        # A PCIe link stays as the driver found it, and a GPU keeps its last Xid until it is reset.
        is_state = event.rule == "pcie-downgraded" or isinstance(event.burst.log.data, LastXids)
        return [] if is_state else [(line.text, line.time) for line in event.burst.events]
    if event.time:
        return [(f"{event.rule} {event.hit.part}", time) for time in dict.fromkeys((event.time, event.end))]
    return []
