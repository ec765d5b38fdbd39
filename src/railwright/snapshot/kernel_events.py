"""A host's kernel events, with repeats folded and with what shows that they are over."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from railwright.records.kernel_log import KernelEvent, KernelLog
from railwright.records.reading import Clock, Reading, Time
from railwright.snapshot.citation import Evidence
from railwright.snapshot.order import gap_between

_LONGEST_PAUSE_S = 3600  # within one burst


@dataclass(frozen=True, eq=False)
class Burst:
    """An event and its repeats: alike, on one device, in one boot, and with no long pause between them."""

    log: Reading[KernelLog]
    events: list[KernelEvent]
    boot: KernelEvent | None  # the last before it in its log

    @property
    def first(self) -> KernelEvent:
        return self.events[0]

    @property
    def last(self) -> KernelEvent:
        return self.events[-1]

    @property
    def evidence(self) -> list[Evidence]:
        """Its first line, and its last."""
        cited = [Evidence(self.log.file, self.first.line, self.first.text.rstrip("."))]
        if self.last is not self.first:
            cited.append(
                Evidence(self.log.file, self.last.line, f"the last of {len(self.events):,} such lines")
            )
        return cited

    @property
    def age_s(self) -> float:
        """How long before its log's end, or its log's capture, it is known to have ended."""
        gaps = (gap_between(self.last.time, end) for end in (self.log.data.end, self.log.time))
        return max((gap.seconds for gap in gaps if gap), default=0)


@dataclass(frozen=True)
class KernelEvents:
    """The events in all of one host's kernel logs."""

    logs: list[Reading[KernelLog]]

    @cached_property
    def bursts(self) -> list[Burst]:
        return [burst for log in self.logs for burst in _bursts(log)]

    def of(self, *kinds: str) -> list[Burst]:
        """The bursts of those kinds, in the order of the logs and their lines."""
        return [burst for burst in self.bursts if burst.first.kind in kinds]

    @cached_property
    def boots(self) -> list[Burst]:
        return self.of("boot")

    def boots_after(self, burst: Burst) -> list[Burst]:
        """The boots that came after an event: by the wall clock, or else by their place in its log."""
        later = []
        for boot in self.boots:
            gap = gap_between(burst.last.time, boot.first.time)
            if boot.log is burst.log:
                is_later = gap.seconds > 0 if _is_dated(boot.first.time) and gap else _follows(boot, burst)
            else:
                is_later = _is_dated(boot.first.time) and gap is not None and gap.seconds > 0
            if is_later:
                later.append(boot)
        return later


def _is_dated(time: Time | None) -> bool:
    return time is not None and time.clock is not Clock.UPTIME


def _follows(boot: Burst, burst: Burst) -> bool:
    return boot.first.line > burst.last.line


def _bursts(log: Reading[KernelLog]) -> Iterable[Burst]:
    bursts: list[Burst] = []
    open_bursts: dict[object, Burst] = {}
    boot = None
    for event in log.data.events:
        if event.kind == "boot":
            boot, open_bursts = event, {}
        key = event.kind, event.address, *sorted(event.values.items())
        burst = open_bursts.get(key)
        pause = gap_between(burst.last.time, event.time) if burst else None
        if burst and (pause is None or abs(pause.seconds) <= _LONGEST_PAUSE_S):
            burst.events.append(event)
        else:
            open_bursts[key] = Burst(log, [event], boot)
            bursts.append(open_bursts[key])
    return bursts
