"""One tool's records with the file that held them, and all such readings of a run."""

from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from enum import Enum
from functools import cached_property
from typing import Any, Generic, TypeVar, cast

from railwright.fabric.systems import System

T = TypeVar("T")
U = TypeVar("U")


class Clock(Enum):
    """What is known of the clock that gave a time."""

    UTC = "utc"
    LOCAL = "local"  # its zone is not given, and it is read as UTC
    DAY = "day"  # a date alone
    NO_YEAR = "no-year"  # as LOCAL, and its year is not given either: it is read as `ANY_YEAR`
    UPTIME = "uptime"  # seconds since the host booted, which only that boot's other times compare with


ANY_YEAR = 1972  # a leap year, so that it has every date
_FORMS = {
    Clock.UTC: "%Y-%m-%d %H:%M:%S UTC",
    Clock.LOCAL: "%Y-%m-%d %H:%M:%S",
    Clock.NO_YEAR: "%b %d %H:%M:%S",
    Clock.DAY: "%Y-%m-%d",
}


@dataclass(frozen=True, slots=True)
class Time:
    """When a reading was taken, or a line was logged."""

    seconds: float  # since the epoch, or since boot
    clock: Clock

    def __str__(self) -> str:
        if self.clock is Clock.UPTIME:
            return f"{self.seconds:,.1f} s after boot"
        return datetime.fromtimestamp(self.seconds, UTC).strftime(_FORMS[self.clock])


@dataclass(frozen=True)
class Reading(Generic[T]):
    """One tool's output."""

    format: str
    file: str
    host: str  # that it came from, if anything says so
    first_line: int
    last_line: int
    data: T
    warnings: tuple[tuple[int, str], ...]
    time: Time | None = None
    turn: int = 0  # where the user gives evidence in steps, as in the dialogue: the step that gave it
    system: System | None = None  # if it is a switch's output, and `host` then names the switch

    @property
    def time_s(self) -> float | None:
        return self.time.seconds if self.time else None

    def holding(self, part: U) -> "Reading[U]":
        """A reading of one part of the data, from the same source."""
        return replace(cast("Reading[U]", self), data=part)


@dataclass(frozen=True)
class Readings:
    """What was read from some files, and what was not. It must be complete before `of` is called."""

    found: list[Reading[Any]] = field(default_factory=list)
    skipped: list[tuple[str, int, str]] = field(default_factory=list)  # file, line, text
    unread: list[str] = field(default_factory=list)  # why, for each file in a folder that could not be read
    passed_over: int = 0  # more lines that were skipped, in logs too long to list them
    has_partial_log: bool = False  # some of a long log was not read, and `unread` says why

    def followed_by(self, later: "Readings") -> "Readings":
        """These readings and `later`, which count as the later ones unless their times say otherwise."""
        turn = 1 + max((reading.turn for reading in self.found), default=0)
        found = [*self.found, *(replace(reading, turn=turn) for reading in later.found)]
        return Readings(
            found,
            self.skipped + later.skipped,
            self.unread + later.unread,
            self.passed_over + later.passed_over,
            self.has_partial_log or later.has_partial_log,
        )

    def of(self, kind: type[T]) -> list[Reading[T]]:
        """The readings of one kind of data, in order. Rules ask once for each host, so the answer is kept."""
        if kind not in self._by_kind:
            self._by_kind[kind] = [reading for reading in self.found if isinstance(reading.data, kind)]
        return list(self._by_kind[kind])

    @cached_property
    def _by_kind(self) -> dict[type, list[Reading[Any]]]:
        return {}
