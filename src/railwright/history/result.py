"""What `read_history` returns. Times are ISO 8601, with only as much as the evidence gives."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

from railwright.base.result import Result
from railwright.doctor.result import NotChecked, Severity, Silence
from railwright.snapshot.citation import Evidence

State: TypeAlias = Literal["new", "ongoing", "resolved"]
Trend: TypeAlias = Literal["worsening", "steady", "improving", "unknown"]
Status: TypeAlias = Literal["seen", "clear", "unobserved"]


@dataclass(frozen=True, slots=True)
class Point:
    """An issue in one interval. Before it is first seen, "clear" says only that the interval has data."""

    status: Status
    severity: Severity | None = None
    value: float | None = None  # in the issue's `unit`
    rebooted: tuple[str, ...] = ()  # the issue's hosts and switches that are known to have, in this interval


@dataclass(frozen=True)
class Issue:
    """One fault at one place, however many intervals show it. Its words are those of its last sighting."""

    rule: str
    severity: Severity
    subject: str
    host: str  # empty for a switch, or where no host is named
    state: State
    first_seen: str
    last_seen: str
    last_observed: str  # the last interval with evidence that could show it
    trend: Trend
    episodes: int  # separated by intervals in which it was clear
    silenced: Silence | None
    summary: str
    fix: str
    evidence: tuple[Evidence, ...]
    unit: str  # of its points' values
    points: tuple[Point, ...]  # one for each of the history's `intervals`

    @property
    def is_alarm(self) -> bool:
        """Whether it needs someone's attention now."""
        return self.severity != "info" and self.state != "resolved" and not self.silenced


@dataclass(frozen=True)
class Offender:
    """A link or a host that has failed more than once."""

    kind: Literal["link", "host"]
    subject: str
    episodes: int
    rules: tuple[str, ...]


@dataclass(frozen=True)
class Swap:
    """A module or a cable whose serial number changed."""

    subject: str
    time: str  # of the first interval with the new one
    old_serial: str
    new_serial: str


@dataclass(frozen=True)
class History(Result):
    """The issues of a cluster over some intervals."""

    verdict: Literal["faults", "fine", "cannot-tell"]
    passed: bool  # the verdict is not "faults"
    conclusion: str
    issues: tuple[Issue, ...]  # the new, the ongoing, the silenced, the resolved, and then the notes
    offenders: tuple[Offender, ...]  # the most episodes first
    swaps: tuple[Swap, ...]
    intervals: tuple[str, ...]  # the end of each
    gaps: tuple[str, ...]  # the intervals without data
    checked: tuple[str, ...]  # rules that had evidence in the last interval
    unobserved: tuple[str, ...]  # the machines and outputs that most intervals have, and the last lacks
    warnings: tuple[str, ...]  # the server's, and why a file gave nothing
    stale_known_issues: tuple[str, ...]  # a sentence for each that has expired, or silences no open issue
    not_checked: tuple[NotChecked, ...]  # rules that lacked evidence in the last interval

    _TABLES = ("issues", "offenders", "swaps")
