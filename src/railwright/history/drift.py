"""Bit error rates and light levels that drift towards their limits, and modules that were swapped."""

import math
from collections import Counter, defaultdict, deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations
from statistics import median, pvariance
from typing import NamedTuple

from scipy.special import stdtrit

from railwright.base.errors import counted
from railwright.doctor.facts.ber import limits_of
from railwright.doctor.facts.case import Case
from railwright.doctor.result import Severity
from railwright.doctor.rule import Hit, Origin
from railwright.doctor.silencing import with_silence
from railwright.doctor.subjects import Subject, subject_of, subjects_of
from railwright.history.scope import Aspect, Scope, Sign
from railwright.history.sightings import Sighting
from railwright.records.reading import Time
from railwright.snapshot.citation import Evidence
from railwright.snapshot.link_state import LinkState
from railwright.snapshot.links import LinkEnd

# These are estimates, checked against simulated noise. A level is in decades of BER, or in dB of lost light.
_FEWEST, _MOST = 5, 30  # readings
_LEAST_CHANGE = 1.0  # of the level
_LEAST_AGREEMENT = 0.7  # Kendall's tau
_CHANCE = 1e-4  # that noise alone gives such a slope, by Student's t
_LARGE_CHANGE = 3.0  # that is a warning where there is no limit
_HORIZON_S = 30 * 24 * 3600
_MOST_SPANS = 10  # a line is not followed for more than so many times its own length
_DARK_DBM = -30.0
_FIX = (
    "Inspect and clean both connectors when the link is next free. If it goes on, swap the cable or module."
)


class _Gauge(NamedTuple):
    """One reading of a bit error rate, or of a lane's light."""

    name: str
    value: float
    limit: float | None
    is_light: bool
    file: str
    line: int

    def level(self, value: float) -> float:
        """A value on a scale on which ageing is about straight, and higher is worse."""
        return -value if self.is_light else math.log10(value)


@dataclass(frozen=True)
class Drift:
    """The straight line through some levels that rise."""

    start: float
    end: float
    span_s: float

    def time_to_s(self, limit: float) -> float:
        return max(0, limit - self.end) * self.span_s / (self.end - self.start)


def drift_of(series: Sequence[tuple[float, float]]) -> Drift | None:
    """The Theil-Sen line through times and levels, if they rise steadily and by far more than their noise."""
    levels = [level for _, level in series]
    if len(series) < _FEWEST or min(levels[-2:]) - min(levels[:2]) < _LEAST_CHANGE / 2:
        return None
    slopes = [(b[1] - a[1]) / (b[0] - a[0]) for a, b in combinations(series, 2)]
    rising, falling = sum(slope > 0 for slope in slopes), sum(slope < 0 for slope in slopes)
    slope, start_s, span_s = median(slopes), series[0][0], series[-1][0] - series[0][0]
    if rising - falling < _LEAST_AGREEMENT * len(slopes) or slope * span_s < _LEAST_CHANGE:
        return None
    offsets = [level - slope * (time_s - start_s) for time_s, level in series]
    start = median(offsets)
    freedom = len(series) - 2
    noise = math.sqrt(sum((offset - start) ** 2 for offset in offsets) / freedom)
    slope_error = noise / math.sqrt(len(series) * pvariance([time_s - start_s for time_s, _ in series]))
    if slope < stdtrit(freedom, 1 - _CHANCE) * slope_error:
        return None
    return Drift(start, start + slope * span_s, span_s)


class Modules:
    """Follows each link's module through the periods."""

    def __init__(self) -> None:
        self.swaps: list[tuple[str, Time, str, str]] = []  # the link, the time, and both serial numbers
        self._serials: dict[Subject, str] = {}
        self._series: dict[Subject, dict[str, deque[tuple[float, float]]]] = defaultdict(dict)

    def drifting(self, case: Case, scope: Scope) -> Iterator[Sighting]:
        """Add a period's readings, and yield those that drift."""
        links = [link for link in case.snapshot.links if link.reports]
        ends = Counter(subject_of(link.port) for link in links)
        for link in links:
            if ends[end := subject_of(link.port)] > 1:  # nothing tells these ports apart
                continue
            self._note_serial(case, link, scope.time)
            for gauge in _gauges(case, link):
                series = self._series[end].setdefault(gauge.name, deque(maxlen=_MOST))
                series.append((scope.time.seconds, gauge.level(gauge.value)))
                # The shorter windows find a drift that began after a long calm.
                windows = (list(series)[-length:] for length in (_MOST, _MOST // 2, _MOST // 4))
                drift = next(filter(None, map(drift_of, windows)), None)
                rule = "optics" if gauge.is_light else "link-errors"
                if drift and rule not in case.ignored:
                    hit = with_silence(case, rule, _hit(case, link, gauge, drift))
                    subjects = subjects_of(case, hit)
                    sign = Sign(rule, subjects, scope.sources_of(hit, subjects), Aspect.MODULE)
                    unit = "dBm" if gauge.is_light else gauge.name
                    yield Sighting(sign, hit, value=gauge.value, unit=unit, is_drift=True)

    def _note_serial(self, case: Case, link: LinkEnd, time: Time) -> None:
        serial = next((one.module.serial_number for one in link.modules if one.module.serial_number), None)
        end = subject_of(link.port)
        if serial and serial != self._serials.setdefault(end, serial):
            self.swaps.append(
                (" ".join(case.snapshot.place(link.port)).strip(), time, self._serials[end], serial)
            )
            self._serials[end] = serial
            for port in filter(None, (link.port, link.far)):
                self._series.pop(subject_of(port), None)


def _gauges(case: Case, link: LinkEnd) -> Iterator[_Gauge]:
    if link.state is LinkState.DOWN:
        return
    for file, report in link.errors[-1:]:
        limits = limits_of(report, case.snapshot.ber_limits)
        for kind in ("raw", "effective"):
            if ber := getattr(report, f"{kind}_ber"):
                line = report.value_lines.get(f"{kind}_ber", report.line)
                yield _Gauge(f"{kind} BER", ber, getattr(limits, kind), False, file, line)
    for file, module, _ in link.modules[-1:]:
        if power := module.rx_power_dbm:
            for lane, dbm in enumerate(power.values, 1):
                if dbm is not None and dbm > _DARK_DBM:
                    yield _Gauge(f"receive power on lane {lane}", dbm, power.low, True, file, power.line)


def _hit(case: Case, link: LinkEnd, gauge: _Gauge, drift: Drift) -> Hit:
    if gauge.is_light:
        change = f"fell from {-drift.start:.1f} to {-drift.end:.1f} dBm"
    else:
        change = f"rose from {10**drift.start:.1e} to {10**drift.end:.1e}"
    summary = f"A link's {gauge.name} {change} in {_duration(drift.span_s)}."
    is_near = drift.end - drift.start >= _LARGE_CHANGE
    if gauge.limit is not None:
        left_s = drift.time_to_s(gauge.level(gauge.limit))
        if is_near := left_s <= min(_HORIZON_S, _MOST_SPANS * drift.span_s):
            summary += f" At this pace it reaches the limit of {gauge.limit:g} in about {_duration(left_s)}."
    severity: Severity = "warning" if is_near else "info"
    evidence = (Evidence(gauge.file, gauge.line, f"{gauge.name} is {gauge.value:g}"),)
    place = case.snapshot.place(link.port)
    return Hit(severity, *place, summary, evidence, fix=_FIX, origin=Origin.HARDWARE, port=link.port)


def _duration(time_s: float) -> str:
    hours = max(1, round(time_s / 3600))
    return counted(hours, "hour") if hours < 48 else counted(round(hours / 24), "day")
