"""Dated folders, archives and files, and `collect`'s bundles, as the periods of a history."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from railwright.base.collector import paused_collector
from railwright.base.errors import RailwrightError
from railwright.base.files import PathLike, cause_of, is_folder
from railwright.readers.evidence import read_paths
from railwright.readers.stamps import time_in_path, without_dates
from railwright.records.collected import Collected
from railwright.records.ports import Counters, ErrorReport
from railwright.records.reading import Clock, Reading, Readings, Time
from railwright.snapshot.attribution import hosts_in
from railwright.snapshot.periods import Period

__all__ = ["DatedEvidence", "without_counters", "without_dates"]

_UNCLEAR_DATE = re.compile(
    r"(?<![0-9A-Za-z])(?:\d\d?[-_.]\d\d?[-_.]20\d\d|20\d\d[-_.]\d\d?[-_.]\d\d?)(?![0-9])|^\d\d([-_.])\d\d\1\d\d$"
)
_ARCHIVE = re.compile(r"\.(?:zip|tgz|tar(?:\.\w+)?)$")
_DEEPEST_DATE = 3  # folders below a path
_ONE_ROUND_S = 600  # in which the hosts' bundles of one snapshot are taken
_DAY_S = 24 * 3600


@dataclass(frozen=True)
class _Part:
    """Evidence of one time. It is read when its turn comes, unless it shares an archive with other times."""

    time: Time
    path: Path
    host: str  # of its loose files: the name of a folder or an archive, as for the doctor
    readings: Readings | None = None


class DatedEvidence:
    """The snapshots under some paths, and the files beside them, which apply to all."""

    def __init__(self, paths: Sequence[PathLike]) -> None:
        self.shared = Readings()
        self._parts: list[_Part] = []
        if "" in paths:  # as from a shell's unset variable
            raise RailwrightError("a path is empty.")
        for path in dict.fromkeys(map(Path, paths)):
            if not path.exists():
                raise RailwrightError(f"{path}: there is no such file or folder.")
            if len(paths) == 1 and is_folder(path) and (_has_dates(path, 1) or not _time_of(path)):
                for entry in _entries(path):
                    self._add(entry, "")
            else:
                self._add(path, "")
        if not self._parts:
            raise RailwrightError(
                f"{paths[0]}: nothing here has a date. Keep each snapshot in a folder or an archive named "
                "like 2026-12-19 or 2026-12-19T06. For one snapshot, use `railwright doctor`."
            )
        if len({part.host for part in self._parts} - {""}) == 1:  # such as `sweeps`
            self._parts = [replace(part, host=_if_numbered(part.host)) for part in self._parts]

    def periods(self, start_s: float | None = None) -> Iterator[Period]:
        """The periods from `start_s` on, oldest first. Each is read when it is asked for."""
        rounds = _rounds(self._parts)
        first = sum(start_s is not None and _end_s(parts[0].time) < start_s for parts in rounds)
        if first == len(rounds):
            raise RailwrightError(
                f"there is no data in that time: the last snapshot is of {rounds[-1][0].time}."
            )
        counters: dict[tuple[str, str], list[Reading[Any]]] = {}
        for number in range(max(first - 1, 0), len(rounds)):
            parts = rounds[number]
            readings = Readings()
            for part in parts:
                _extend(readings, part.readings or _read(part.path, part.host), part.time)
            if number >= first:
                yield Period(
                    parts[0].time, readings, Readings([one for own in counters.values() for one in own])
                )
            for source, own in _counters_by_source(readings).items():
                counters[source] = _latest(counters.get(source, []), own)

    def _add(self, path: Path, host: str) -> None:
        if time := _time_of(path):
            self._parts.append(_Part(time, path, host or _name_of(path)))
        elif path.is_symlink() and time_in_path(path.resolve().name):
            return  # such as `latest`
        elif is_folder(path) and _has_dates(path, _DEEPEST_DATE):
            for entry in _entries(path):
                self._add(entry, host if path.name.isdecimal() else path.name)
        else:
            self._add_by_content(path, _if_numbered(_name_of(path)) or host)

    def _add_by_content(self, path: Path, host: str) -> None:
        """A bundle has its manifest's time, and an archive may hold dated folders."""
        readings = _read(path, host)
        manifests = [one for one in readings.of(Collected) if one.data.commands]
        by_time = defaultdict(list)
        for one in readings.found:
            by_time[time_in_path(one.file.removeprefix(str(path)))].append(one)
        if manifests and list(by_time) == [None]:
            started_s = min(one.data.commands[0].started_s for one in manifests)
            self._parts.append(_Part(Time(started_s, Clock.UTC), path, host))
            return
        self._parts += [_Part(time, path, host, Readings(own)) for time, own in by_time.items() if time]
        undated = without_counters(Readings(by_time[None], unread=readings.unread))
        self.shared.found.extend(undated.found)
        self.shared.unread.extend(undated.unread)


def without_counters(shared: Readings) -> Readings:
    """Readings that are to apply to every period. Counters cannot, and are listed as unread."""
    files = dict.fromkeys(one.file for one in shared.of(Counters))
    unread = [f"{file}: it has counters and no date, so it is left out." for file in files]
    return Readings(
        [one for one in shared.found if not isinstance(one.data, Counters)], unread=shared.unread + unread
    )


def _entries(folder: Path) -> list[Path]:
    try:
        return sorted(entry for entry in folder.iterdir() if not entry.name.startswith("."))
    except OSError as error:
        raise RailwrightError(f"{folder}: cannot read it: {cause_of(error)}.") from None


def _has_dates(folder: Path, depth: int) -> bool:
    return any(
        _time_of(entry) or (depth > 1 and is_folder(entry) and _has_dates(entry, depth - 1))
        for entry in _entries(folder)
    )


def _time_of(path: Path) -> Time | None:
    time = time_in_path(path.name)
    if not time and _UNCLEAR_DATE.search(path.name):
        raise RailwrightError(
            f"{path}: the date in its name is ambiguous or impossible. Write it like 2026-12-19."
        )
    return time


def _end_s(time: Time) -> float:
    return time.seconds + (_DAY_S if time.clock is Clock.DAY else 0)


def _name_of(path: Path) -> str:
    """The name of a folder or an archive, without its date. A plain file's name is left to the snapshot."""
    name, is_archive = _ARCHIVE.subn("", path.name)
    return without_dates(name) if is_archive or is_folder(path) else ""


def _if_numbered(name: str) -> str:
    """The name if it is like a host's, as `gpu01` is and `sweep` and `2026` are not."""
    return name if re.search(r"[A-Za-z].*\d|\d\.\d", name) else ""


def _rounds(parts: list[_Part]) -> list[list[_Part]]:
    """The parts of each snapshot: those of one time, or those with other names that follow within minutes."""
    rounds: list[list[_Part]] = []
    names: set[str] = set()
    for part in sorted(parts, key=lambda part: part.time.seconds):
        name = without_dates(str(part.path))
        apart_s = part.time.seconds - rounds[-1][0].time.seconds if rounds else None
        if apart_s is None or apart_s > _ONE_ROUND_S or (apart_s and name in names):
            rounds.append([])
            names.clear()
        rounds[-1].append(part)
        names.add(name)
    return rounds


def _read(path: Path, host: str) -> Readings:
    """The readings at a path, under the host names that they have on every day. Damage makes a gap."""
    try:
        with paused_collector():
            readings = read_paths([path], lenient=True)
    except RailwrightError as error:
        return Readings(unread=[str(error)])
    return Readings(
        [replace(one, host=_host_of(one) or host) for one in readings.found], unread=readings.unread
    )


def _host_of(reading: Reading[Any]) -> str:
    """In an archive, a folder such as `sweep-2026-12-19` is no host's, and may hold the hosts' folders."""
    if not reading.host or not time_in_path(reading.host):
        return reading.host
    folder, is_nested, _ = reading.file.rpartition(f"/{reading.host}/")[2].partition("/")
    return _if_numbered(without_dates(reading.host)) or (folder if is_nested else "")


def _counters_by_source(readings: Readings) -> dict[tuple[str, str], list[Reading[Any]]]:
    """The counters, by tool and host. A loose file's host is told now, from the files beside it."""
    loose = [one for one in readings.found if not one.host and not one.system]
    hosts = hosts_in(readings.found).values() if loose else ()
    owners = {id(one): host.name for host in hosts for one in host.readings}
    found = defaultdict(list)
    for one in readings.of(Counters):
        host = one.host or owners.get(id(one), "")
        found[one.format, host].append(replace(one, host=host))
    return found


def _latest(earlier: list[Reading[Any]], later: list[Reading[Any]]) -> list[Reading[Any]]:
    """The last counters of one tool and host. A sweep that was cut short replaces only its own ports."""

    def are_whole(readings: list[Reading[Any]]) -> bool:
        return any(isinstance(one.data, ErrorReport) and one.data.is_whole for one in readings)

    if are_whole(earlier) and not are_whole(later):
        return [*earlier, *(one.holding(Counters(one.data.counters)) for one in later)]
    return later


def _extend(readings: Readings, more: Readings, time: Time) -> None:
    """Add a part's readings. Counters with only a date are taken to be read at the same hour each day."""
    for one in more.found:
        is_undated = one.time is None or one.time.clock is Clock.DAY
        if is_undated and isinstance(one.data, Counters):
            readings.found.append(replace(one, time=Time(time.seconds, Clock.LOCAL)))
        else:
            readings.found.append(one)
    readings.unread.extend(more.unread)
