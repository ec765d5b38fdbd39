"""Sightings to issues: each fault once, with its state and trend, and the places that keep failing."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from itertools import groupby, pairwise
from statistics import median

from railwright.base.hostlist import natural_key
from railwright.doctor.result import SEVERITIES
from railwright.doctor.rule import UNCONFIRMED, rule_named
from railwright.doctor.subjects import Subject
from railwright.history.reboots import Reboots
from railwright.history.result import Issue, Offender, Point, State, Trend
from railwright.history.scope import Aspect, Scope, owners_of
from railwright.history.sightings import Sighting
from railwright.records.reading import Clock, Time

_CLEAR, _UNOBSERVED = Point("clear"), Point("unobserved")
_CHANGE = 2  # times the earlier values, that is a trend
_MOST_CITED = 8
_RECURRING = 3  # episodes


def iso(time: Time) -> str:
    """A time in ISO 8601, without the hour or the zone where they are unknown."""
    form = {Clock.DAY: "%Y-%m-%d", Clock.UTC: "%Y-%m-%dT%H:%M:%SZ"}.get(time.clock, "%Y-%m-%dT%H:%M:%S")
    return datetime.fromtimestamp(time.seconds, UTC).strftime(form)


@dataclass(eq=False)
class _Track:
    """One issue, as far as the periods have shown it. Intervals are positions in the history."""

    last: Sighting
    first_seen: Time
    last_seen: Time
    seen: dict[int, tuple[Point, str]] = field(default_factory=dict)  # each with its unit
    covered: set[int] = field(default_factory=set)
    episodic: set[int] = field(default_factory=set)  # those that count against its link or host

    @property
    def subject(self) -> str:
        hit = self.last.hit
        return f"{hit.host} {hit.part}".strip() or next((line.file for line in hit.evidence), "")


class Tracker:
    """Follows the issues through each period in turn."""

    def __init__(self, start_s: float | None) -> None:
        self.times: list[Time] = []
        self.has_data: list[bool] = []
        self.reboots = Reboots()
        self._start_s = start_s
        self._tracks: list[_Track] = []
        self._by_subject: dict[tuple[str, Subject], _Track] = {}
        self._last_read: dict[object, int] = {}  # the last interval that had each source

    def add(self, scope: Scope, sightings: Iterable[Sighting]) -> None:
        now = len(self.times)
        self.times.append(scope.time)
        self.has_data.append(scope.has_data)
        for sighting in sorted(sightings, key=_weight):
            if not (sighting.logged and self._start_s and sighting.logged[1].seconds < self._start_s):
                self._see(sighting, self._interval_of(sighting))
        for track in self._tracks:
            if now not in track.seen and scope.covers(track.last.sign):
                track.covered.add(now)
        self._last_read |= dict.fromkeys(scope.sources, now)

    def _interval_of(self, sighting: Sighting) -> int:
        """A logged event belongs to the interval of its own time, but not to one whose log lacked it."""
        now = len(self.times) - 1
        if not sighting.logged:
            return now
        own = bisect_left(self.times, sighting.logged[1].seconds, key=lambda time: time.seconds)
        lacked = max((self._last_read.get(source, -1) for source in sighting.sign.sources), default=now - 1)
        return min(now, max(own, lacked + 1))

    def _see(self, sighting: Sighting, interval: int) -> None:
        sign, severity = sighting.sign, sighting.hit.severity
        first, last = sighting.logged or (self.times[interval], self.times[interval])
        keys = [(sign.rule, subject) for subject in sorted(sign.subjects)]
        track = next(filter(None, map(self._by_subject.get, keys)), None)
        if not track:
            track = _Track(sighting, first, last)
            self._tracks.append(track)
        self._by_subject |= dict.fromkeys(keys, track)
        if sighting.is_episode:
            track.episodic.add(interval)
        was_alarm = track.last.hit.severity != "info"
        if was_alarm and severity == "info":  # a note does not keep an alarm open
            return
        if not was_alarm and severity != "info":  # nor does it say when one began
            track.first_seen, track.last_seen = first, last
            track.seen.clear()
        if sighting.value is None and track.last.is_drift and interval in track.seen:  # past its limit now
            sighting = replace(sighting, value=track.last.value, unit=track.last.unit, is_drift=True)
        value = sighting.value
        if (
            sighting.unit == "log lines"
            and interval in track.seen
            and track.seen[interval][1] == sighting.unit
        ):
            value = (value or 0) + (track.seen[interval][0].value or 0)
        if interval >= max(track.seen, default=0):
            subjects = sign.subjects | track.last.sign.subjects
            track.last = replace(sighting, sign=replace(sign, subjects=subjects))
        track.seen[interval] = Point("seen", severity, value), sighting.unit
        for time, earlier in sighting.earlier.items():
            track.seen.setdefault(self.times.index(time), (Point("seen", "info", earlier), sighting.unit))
        track.first_seen = min(track.first_seen, first, *sighting.earlier, key=lambda time: time.seconds)
        track.last_seen = max(track.last_seen, last, key=lambda time: time.seconds)

    def issues(self) -> list[Issue]:
        """The new, the ongoing, the silenced, the resolved, and then the notes."""
        return sorted(
            map(self._issue, self._tracks),
            key=lambda one: (
                one.severity == "info",
                one.state == "resolved",
                bool(one.silenced),
                one.state != "new",
                SEVERITIES.index(one.severity),
                one.rule,
                natural_key(one.subject),
            ),
        )

    def _issue(self, track: _Track) -> Issue:
        hit, unit, now = track.last.hit, track.last.unit, len(self.times) - 1
        first, observed = min(track.seen), max(track.seen.keys() | track.covered)
        points = [
            _CLEAR if interval in track.covered or (interval < first and has_data) else _UNOBSERVED
            for interval, has_data in enumerate(self.has_data)
        ]
        for interval, (point, own_unit) in track.seen.items():
            points[interval] = point if own_unit == unit else replace(point, value=None)
        for interval, names in self.reboots.of(owners_of(track.last.sign.subjects), self.times).items():
            points[interval] = replace(points[interval], rebooted=tuple(names))
        state: State = "new" if first == now else "ongoing" if _goes_on(track, observed) else "resolved"
        return Issue(
            rule=track.last.sign.rule,
            severity=hit.severity,
            subject=track.subject,
            host=hit.host,
            state=state,
            first_seen=iso(track.first_seen),
            last_seen=iso(track.last_seen),
            last_observed=iso(self.times[observed]),
            trend="improving" if state == "resolved" else _trend(points, track.last),
            episodes=_episodes(track.seen.keys(), track.covered),
            silenced=hit.silenced,
            summary=hit.summary,
            fix=hit.fix or rule_named(track.last.sign.rule).text["Fix"],
            evidence=tuple(hit.evidence)[:_MOST_CITED],
            unit=unit,
            points=tuple(points),
        )

    def offenders(self) -> list[Offender]:
        """The links with several episodes, under any rules, and the hosts with more than any one link's."""
        links: dict[Subject, list[_Track]] = {}
        hosts: dict[str, list[_Track]] = defaultdict(list)
        for track in (track for track in self._tracks if track.episodic):
            ends = sorted(track.last.sign.subjects)
            if track.last.sign.is_link:
                alike = next(filter(None, map(links.get, ends)), [])
                alike.append(track)
                links |= dict.fromkeys(ends, alike)
            if host := ends[-1].host:
                hosts[host].append(track)
        groups = {id(tracks): tracks for tracks in links.values()}.values()
        found = [Offender("link", tracks[-1].subject, *_record(tracks)) for tracks in groups]
        for tracks in hosts.values():
            host_offender = Offender("host", tracks[-1].last.hit.host, *_record(tracks))
            of_links = (links[min(one.last.sign.subjects)] for one in tracks if one.last.sign.is_link)
            if host_offender.episodes > max((_record(one)[0] for one in of_links), default=0):
                found.append(host_offender)
        repeated = (one for one in found if one.episodes > 1)
        return sorted(repeated, key=lambda one: (-one.episodes, natural_key(one.subject)))


def _weight(sighting: Sighting) -> tuple[int, bool, float]:
    """Of one interval's sightings of an issue, the heaviest stands."""
    if sighting.logged:
        size = sighting.logged[1].seconds
    else:
        size = (sighting.value or 0) * (-1 if sighting.unit == "dBm" else 1)
    return -SEVERITIES.index(sighting.hit.severity), not sighting.is_drift, size


def _goes_on(track: _Track, observed: int) -> bool:
    """Whether an issue was there when last observed, or keeps coming back and has paused as long."""
    if observed in track.seen:
        return True
    if track.last.sign.aspect is not Aspect.COUNTERS or _episodes(track.seen, track.covered) < _RECURRING:
        return False
    return observed - max(track.seen) < max(later - one for one, later in pairwise(sorted(track.seen)))


def _episodes(seen: Iterable[int], covered: Iterable[int]) -> int:
    """The runs of intervals with a fault. Only one that is known to be clear ends a run."""
    is_seen = dict.fromkeys(covered, False) | dict.fromkeys(seen, True)
    return sum(value for value, _ in groupby(is_seen[interval] for interval in sorted(is_seen)))


def _record(tracks: Sequence[_Track]) -> tuple[int, tuple[str, ...]]:
    """The episodes of some issues together, and their rules."""
    seen = (interval for track in tracks for interval in track.episodic)
    covered = (interval for track in tracks for interval in track.covered)
    return _episodes(seen, covered), tuple(sorted({track.last.sign.rule for track in tracks}))


def _trend(points: Sequence[Point], last: Sighting) -> Trend:
    """The last sighting against the earlier ones: by their values, or else by their severity."""
    *earlier, latest = (point for point in points if point.status == "seen")
    if last.is_drift:
        return "worsening"
    if not earlier or last.hit.code == UNCONFIRMED:  # as a counter at its ceiling is
        return "unknown"
    values = [point.value for point in earlier if point.value]
    if latest.value and values:
        ratio = latest.value / median(values)
        return "worsening" if ratio >= _CHANGE else "improving" if ratio <= 1 / _CHANGE else "steady"
    if latest.severity == earlier[0].severity:
        return "steady"
    return "worsening" if latest.severity == "error" else "improving"
