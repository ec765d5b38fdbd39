"""Which of two readings is later, and how far apart two logged times are."""

import re
from collections.abc import Sequence
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any, NamedTuple, TypeVar

from railwright.records.reading import ANY_YEAR, Clock, Reading, Time

T = TypeVar("T")

_ZONES_DIFFER_S = 14 * 3600
_CLOCKS_DIFFER_S = 24 * 3600 + _ZONES_DIFFER_S  # a date without its hour, in the furthest time zone
_YEAR_S = 366 * 24 * 3600
_CACHED_FILES = 65536
_EARLY_WORDS = frozenset(("before", "earlier", "old", "yesterday", "baseline", "pre"))
_LATE_WORDS = frozenset(("after", "later", "new", "today", "now", "post"))


def later_of(a: Reading[Any], b: Reading[Any]) -> Reading[Any] | None:
    """The reading that was taken later, or None if nothing shows the order.

    Their times decide, then the order in which the user gave them, then their places in one file, then
    names such as `before` and `after`. Numbers in names show nothing: `ibstat.1` is often the older file.
    """
    if a.time and b.time:
        apart_s = b.time.seconds - a.time.seconds
        if abs(apart_s) > (0 if a.time.clock is b.time.clock else _CLOCKS_DIFFER_S):
            return b if apart_s > 0 else a
    if a.turn != b.turn:
        return b if b.turn > a.turn else a
    if a.file == b.file:
        if a.last_line < b.first_line:
            return b
        return a if b.last_line < a.first_line else None
    if not (words_a := _order_words(a.file)) or not (words_b := _order_words(b.file)):
        return None
    only_a, only_b = words_a - words_b, words_b - words_a
    a_first = bool(only_a & _EARLY_WORDS and only_b & _LATE_WORDS)
    b_first = bool(only_b & _EARLY_WORDS and only_a & _LATE_WORDS)
    if a_first == b_first:
        return None
    return b if a_first else a


@lru_cache(maxsize=_CACHED_FILES)
def _order_words(file: str) -> frozenset[str]:
    return (_EARLY_WORDS | _LATE_WORDS).intersection(re.findall(r"[a-z]+", file.lower()))


def without_order(file: str) -> str:
    """A file's name without the words, such as `before`, that say when it was taken."""
    return re.sub("[a-z]+", lambda word: "" if word[0] in _order_words(file) else word[0], file.lower())


def is_before(a: Reading[Any], b: Reading[Any]) -> bool:
    """Whether `a` is known to be the earlier."""
    return a is not b and later_of(a, b) is b


def oldest_first(readings: Sequence[Reading[T]]) -> list[Reading[T]]:
    """The readings in order of time. Those of unknown order stay as they were given."""
    ordered: list[Reading[T]] = []
    for reading in readings:
        later = (place for place, other in enumerate(ordered) if is_before(reading, other))
        ordered.insert(next(later, len(ordered)), reading)
    return ordered


def seconds_between(a: Reading[Any], b: Reading[Any]) -> float | None:
    """The time from `a` to `b`, if one clock gives both to the second."""
    if a.time and b.time and a.time.clock is b.time.clock is not Clock.DAY:
        return b.time.seconds - a.time.seconds if b.time.seconds > a.time.seconds else None
    return None


class Gap(NamedTuple):
    """The time from one logged event to another."""

    seconds: float  # if a clock that names no zone is in the other's
    error_s: float  # by how much that may be wrong, if it is not


def gap_between(a: Time | None, b: Time | None) -> Gap | None:
    """The time from `a` to `b`, or None if their clocks cannot be compared.

    A time without a year is put in the year that brings it nearest. Two times since boot must be of one host.
    """
    if not a or not b or Clock.DAY in (a.clock, b.clock):
        return None
    if Clock.UPTIME in (a.clock, b.clock):
        return Gap(b.seconds - a.seconds, 0) if a.clock is b.clock else None
    if a.clock is b.clock is Clock.UTC:
        return Gap(b.seconds - a.seconds, 0)
    if a.clock is Clock.NO_YEAR and b.clock is not Clock.NO_YEAR:
        return Gap(b.seconds - dated_near(a, b), _ZONES_DIFFER_S)
    if b.clock is Clock.NO_YEAR and a.clock is not Clock.NO_YEAR:
        return Gap(dated_near(b, a) - a.seconds, _ZONES_DIFFER_S)
    seconds = b.seconds - a.seconds
    if a.clock is Clock.NO_YEAR:
        seconds = (seconds + _YEAR_S / 2) % _YEAR_S - _YEAR_S / 2
    return Gap(seconds, _ZONES_DIFFER_S)


def dated_near(yearless: Time, dated: Time) -> float:
    """The seconds of a time without a year, in the year that brings it nearest to another."""
    moment = datetime.fromtimestamp(yearless.seconds, UTC)
    into_month = moment - datetime(ANY_YEAR, moment.month, 1, tzinfo=UTC)
    year = datetime.fromtimestamp(dated.seconds, UTC).year
    moments = (
        datetime(near, moment.month, 1, tzinfo=UTC) + into_month for near in (year - 1, year, year + 1)
    )
    return min((one.timestamp() for one in moments), key=lambda seconds: abs(seconds - dated.seconds))
