"""When an output was taken, from a stamp in its text or a date in its path, and when a line was logged."""

import re
from collections.abc import Iterable
from datetime import UTC, datetime
from functools import lru_cache

from railwright.records.reading import ANY_YEAR, Clock, Time

_MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
# A stamp starts its line or follows one of these labels. Other dates, such as a kernel's, are not the time.
_LABEL = r"\s*(?:# Topology file: generated on |(?:# )?Timestamp\s*: *|<timestamp>|\[)?"
_HOURS = r"(?P<hour>\d\d):(?P<minute>\d\d):(?P<second>\d\d)(?:[.,](?P<fraction>\d+))?(?: (?P<half>[AP]M))?"
_ZONE = r"(?: ?(?P<zone>Z|(?:[A-Z]{3,4} ?)?[+-]\d\d:?\d\d|[A-Z]{3,4}\b))?"
_MONTH = rf"(?P<month>{'|'.join(_MONTHS)})"
_STAMPS = (
    re.compile(rf"{_LABEL}\w{{3}} {_MONTH} +(?P<day>\d\d?) {_HOURS}{_ZONE} (?P<year>\d{{4}})"),
    re.compile(rf"{_LABEL}\w{{3}},? (?P<day>\d\d?) {_MONTH} (?P<year>\d{{4}}) {_HOURS}{_ZONE}"),
    re.compile(rf"{_LABEL}(?P<year>\d{{4}})-(?P<month>\d\d)-(?P<day>\d\d)[T ]{_HOURS}{_ZONE}"),
)
_IN_PATH = re.compile(
    r"(?<![0-9A-Za-z])(?P<year>20\d\d)[-_.]?(?P<month>[01]\d)[-_.]?(?P<day>[0-3]\d)"
    # An hour without minutes follows a T, or ends the name of a folder or an archive.
    r"(?:(?:T|[_ -]?(?=\d\d[-:.h]?\d\d)|[_ -](?=\d\dh?(?:/|$|\.(?:tar|tgz|zip))))(?P<hour>[01]\d|2[0-3])"
    r"(?:[-:.h]?(?P<minute>[0-5]\d)(?:[-:.]?(?P<second>[0-5]\d))?|h)?"
    r"(?P<zone>Z|\+[01]\d:?[0-5]\d|(?<=:\d\d)-[01]\d:?[0-5]\d)?)?"
    r"(?![0-9A-Za-z])"
)

# In a log, a word after the time is more often a level, such as INFO, than the name of a zone.
_LOG_ZONE = r"(?: ?(?P<zone>(?:Z|UTC|GMT|[+-]\d\d:?\d\d)\b))?"
_YEAR, _MONTH_NUMBER, _DAY = r"(?P<year>20\d\d)", r"(?P<month>[01]\d)", r"(?P<day>[0-3]?\d)"
_LOG_STAMPS = tuple(
    re.compile(rf"(?<![0-9A-Za-z]){pattern}")
    for pattern in (
        # ISO 8601 and its like: dmesg, rsyslog, Python's logging, NCCL, Slurm, Kubernetes
        rf"{_YEAR}[-/]{_MONTH_NUMBER}[-/]{_DAY}[T _:]{_HOURS}{_LOG_ZONE}",
        rf"\w{{3}} {_MONTH} +{_DAY} {_HOURS}{_ZONE} {_YEAR}\b",  # dmesg -T
        rf"{_MONTH} +{_DAY} {_YEAR} {_HOURS}",  # the fabric manager, IMEX
        rf"{_MONTH_NUMBER}/{_DAY}/{_YEAR} {_HOURS}",  # Python's logging, as Hugging Face sets it up
        rf"{_MONTH} +{_DAY} {_HOURS}",  # syslog, journalctl, OpenSM
        rf"[IWEFV](?P<month>[01]?\d)(?P<day>[0-3]\d) {_HOURS}",  # glog; PyTorch's C++ does not pad the month
        rf"[IWEF]{_YEAR}{_MONTH_NUMBER}{_DAY} {_HOURS}",  # glog from 0.5
        rf"{_MONTH_NUMBER}[-/]{_DAY} {_HOURS}",  # vLLM
        rf"\[{_MONTH} ?{_DAY} (?P<hour>\d\d):(?P<minute>\d\d)\]",  # dmesg -H
    )
)
_CLOCK = re.compile(r":(?<=\d\d:)([0-5]\d)(?::([0-5]\d)(?:[.,](\d+))?|(?=\]))")  # what follows its hour
_AFTER_CLOCK = re.compile(
    r"\]|(?: [AP]M)?(?: ?(?:[A-Z]{1,4} ?)?[+-]\d\d:?\d\d\w?| ?[A-Z]\w{0,4})?(?: 20\d\d\w?)?"
)
_MINUTES_ON = re.compile(r":(?<=(?<![^ T\[])\d\d:)\d\d:\d\d(?:[.,]\d+)?(?![:\da-f])")  # and not of an address
_LONGEST_DATE = 24  # characters of a stamp up to the end of its hour, and a few before it
_SECONDS = re.compile(r"\[ *(\d{1,10}\.\d+)\]")  # since boot from dmesg, since the epoch from UCX
_KMSG = re.compile(r"\d{1,3},\d+,(\d{1,16}),[-c+][^;]{0,40};")  # /dev/kmsg, in microseconds
_LONGEST_UPTIME_S = 1e9
_STAMP_WITHIN = 200  # characters of the line's start


def time_of_line(line: str) -> Time | None:
    """When a log's line was written, from its first stamp. The clock says what the stamp leaves unknown."""
    start = line[:_STAMP_WITHIN]
    if clock := _CLOCK.search(start):
        # A log's lines differ in their minutes and seconds, so the stamp is read without those, once an hour.
        seconds, fraction = clock[2] or "0", float(f"0.{clock[3] or 0}")
        blank = ":00:00" if clock[2] else ":00"
        before = start[max(0, clock.start() - _LONGEST_DATE) : clock.start()]
        after = _AFTER_CLOCK.match(start, clock.end())
        if hour := _first_stamp(f"{before}{blank}{after[0] if after else ''}"):
            return Time(hour.seconds + 60 * int(clock[1]) + int(seconds) + fraction, hour.clock)
        if _CLOCK.search(start, clock.end()) and (time := _first_stamp(start)):
            return time
    if found := _SECONDS.search(start):
        seconds = float(found[1])
        return Time(seconds, Clock.UPTIME if seconds < _LONGEST_UPTIME_S else Clock.UTC)
    if found := _KMSG.match(start):
        return Time(int(found[1]) / 1e6, Clock.UPTIME)
    return None


@lru_cache(maxsize=4096)
def _first_stamp(text: str) -> Time | None:
    stamps = [stamp for pattern in _LOG_STAMPS if (stamp := pattern.search(text))]
    if not stamps:
        return None
    parts = min(stamps, key=re.Match.start).groupdict()
    time = _time(parts)
    return time and Time(time.seconds + float(f"0.{parts.get('fraction') or 0}"), time.clock)


def without_clock(line: str) -> str:
    """A log's line without the minutes and seconds of its stamps, which change when it repeats."""
    return _MINUTES_ON.sub("", line)


def time_in_lines(lines: Iterable[str]) -> Time | None:
    """The first stamp: a tool's header, the output of `date`, or the start of a log's line."""
    for line in lines:
        if ":" in line:
            for pattern in _STAMPS:
                if stamp := pattern.match(line):
                    return _time(stamp.groupdict())
    return None


def time_in_path(path: str) -> Time | None:
    """The last date in the names of folders and files, such as 2026-12-19 or 20261219T0930."""
    dates = list(_IN_PATH.finditer(path))
    return _time(dates[-1].groupdict()) if dates else None


def without_dates(name: str) -> str:
    """The name of a file or a folder, as it is on every day: `gpu01-2026-12-19.log` is `gpu01.log`."""
    return re.sub(rf"[-_. ]?{_IN_PATH.pattern}", "", name).lstrip("-_. ")


def names_a_time(folder: str) -> bool:
    """Whether a folder is named for when its files were taken, and so not for a host."""
    return folder.lower() in ("before", "after") or bool(_IN_PATH.fullmatch(folder))


def _time(parts: dict[str, str | None]) -> Time | None:
    month_name, zone = parts["month"] or "", parts.get("zone") or ""
    month = int(month_name) if month_name.isdecimal() else _MONTHS.index(month_name) + 1
    year, day, hour, minute, second = (
        int(parts.get(name) or 0) for name in ("year", "day", "hour", "minute", "second")
    )
    if parts.get("half"):
        hour = hour % 12 + (12 if parts["half"] == "PM" else 0)
    try:
        seconds = datetime(year or ANY_YEAR, month, day, hour, minute, second, tzinfo=UTC).timestamp()
    except ValueError:
        return None
    if not year:
        return Time(seconds, Clock.NO_YEAR)
    if offset := re.search(r"([+-])(\d\d):?(\d\d)", zone):
        offset_s = 3600 * int(offset[2]) + 60 * int(offset[3])
        return Time(seconds - offset_s if offset[1] == "+" else seconds + offset_s, Clock.UTC)
    if zone in ("Z", "UTC", "GMT"):
        return Time(seconds, Clock.UTC)
    return Time(seconds, Clock.LOCAL if parts["hour"] else Clock.DAY)
