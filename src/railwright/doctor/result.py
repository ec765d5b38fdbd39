"""What `diagnose` returns."""

from dataclasses import dataclass, field
from enum import IntEnum
from typing import Literal, TypeAlias

from railwright.base.result import Result
from railwright.doctor.workings import Workings
from railwright.snapshot.citation import Evidence

Severity: TypeAlias = Literal["error", "warning", "info"]
# "unclear" is short of fine, but within the model's error.
Outcome: TypeAlias = Literal["ok", "unclear", "short", "not-graded"]
ActionName: TypeAlias = Literal["leave", "disable-port", "drain", "repair"]

VERDICTS = ("faults", "fine", "cannot-tell")
SEVERITIES: tuple[Severity, ...] = ("error", "warning", "info")
NOTICEABLE = 1.001  # a smaller slowdown is no slowdown


class Step(IntEnum):
    """The four steps of `bench`, each of which builds on those before it."""

    LINK = 1
    INSIDE_HOST = 2
    ACROSS_HOSTS = 3
    TRAINING = 4


@dataclass(frozen=True)
class Suspect:
    """A possible physical cause of a finding."""

    cause: str
    check: str  # that would settle it


@dataclass(frozen=True)
class Place:
    """Where a fault is."""

    host: str  # empty for a switch, or where no host is named
    part: str  # a device, a port or a variable


@dataclass(frozen=True)
class Action:
    """One thing that can be done about a finding."""

    action: ActionName
    slowdown: float | None  # the job's time after it, over the time with no fault. None if unknown.
    commands: tuple[str, ...] = ()  # a drain has Slurm's and then Kubernetes's: run one
    undo: tuple[str, ...] = ()
    recommended: bool = False
    note: str = ""  # what to know before doing it
    hosts: tuple[str, ...] = ()  # that a drain takes out


@dataclass(frozen=True)
class DrainReason:
    """Why a host is in `drain`."""

    host: str
    finding: int  # a position in `findings`
    reason: str


@dataclass(frozen=True)
class Silence:
    """The known issue that covers a finding."""

    ticket: str
    expires: str  # ISO 8601


@dataclass(frozen=True)
class HurtJob:
    """One of the scheduler's running jobs, and what a finding does to it."""

    id: str
    name: str
    user: str  # in Kubernetes, the namespace
    hosts: tuple[str, ...]
    slowdown: float | None  # on its own hosts. None if the fault reaches it, and cannot be timed
    stops_job: bool  # as in a finding: it does if that is an error, and otherwise it can
    timed_as: Literal["all-reduce", "training"] | None


@dataclass(frozen=True)
class Finding:
    """One fault, however many hosts show it."""

    rule: str
    severity: Severity
    subject: str  # every host, device and port at fault, in full
    summary: str
    evidence: tuple[Evidence, ...]
    fix: str
    places: tuple[Place, ...]
    suspects: tuple[Suspect, ...] = ()  # the likeliest first
    stops_job: bool = False
    slowdown: float | None = None  # the time with this fault alone over the time with none
    price_note: str | None = None  # why there is no slowdown, or what it rests on
    is_new: bool | None = None  # since the baseline
    code: str = ""  # which of its rule's kinds of fault this is. Test this, and not the summary
    ranks: tuple[int, ...] = ()  # the global ranks at fault, and not those that waited for them
    origin: str = "unknown"  # hardware, setup, program, elsewhere (a victim) or unknown
    actions: tuple[Action, ...] = ()  # those that apply. Exactly one is recommended.
    silenced: Silence | None = None
    jobs: tuple[HurtJob, ...] = ()  # the worst hit first

    @property
    def is_alarm(self) -> bool:
        """Whether it is a warning or an error that no known issue covers."""
        return self.severity != "info" and not self.silenced

    @property
    def recommended(self) -> Action:
        return next(action for action in self.actions if action.recommended)

    @property
    def has_no_impact(self) -> bool:
        """Whether the job was timed, and is not slowed."""
        return self.slowdown is not None and self.slowdown < NOTICEABLE


@dataclass(frozen=True)
class NotChecked:
    """A rule that lacked evidence, and why."""

    rule: str
    reason: str
    hosts: tuple[str, ...] = ()  # empty if it concerns the whole cluster


@dataclass(frozen=True)
class RepairStep:
    """The job once this finding, and those before it, are repaired. The first step repairs nothing."""

    finding: int | None  # a position in `findings`
    time_s: float
    slowdown: float  # over the time with every fault repaired
    busbw_gbs: float | None  # of the all-reduce
    scaling_efficiency: float | None  # of the training job


@dataclass(frozen=True)
class Share:
    """One finding's part of a shortfall."""

    finding: int
    percent: float  # that it would add to the time on its own


@dataclass(frozen=True)
class Shortfall:
    """A measured result that is slower than it should be, and how much of that the findings explain."""

    test: str
    evidence: Evidence
    measured_s: float
    expected_s: float
    expected_from: Literal["model", "baseline"]
    percent: float  # more time than expected
    explained_percent: float  # of the expected time too, so at most `percent`
    shares: tuple[Share, ...]

    @property
    def is_unexplained(self) -> bool:
        return self.explained_percent < self.percent / 2


@dataclass(frozen=True)
class Grade:
    """One of the four steps of `bench`."""

    step: int
    title: str
    runs: int
    graded: int
    short: int  # of those graded


@dataclass(frozen=True)
class Moment:
    """One event of the timeline."""

    time: str | None  # with as much as its log gives: the year, the zone, or only seconds since boot
    host: str
    event: str
    role: str  # first-cause, cause, victim, past or boot
    finding: int | None  # a position in `findings`
    evidence: Evidence


@dataclass(frozen=True)
class Measurement:
    """One run, beside the figure that it should reach."""

    step: int  # of `bench`
    test: str
    hosts: tuple[str, ...]
    size_bytes: int | None  # the largest, or the worst if only the largest is healthy
    measured: float
    expected: float | None
    unit: str
    share: float | None  # measured over expected
    outcome: Outcome
    basis: str  # of the expected figure, or why there is none
    evidence: Evidence


@dataclass(frozen=True)
class Coverage:
    """How many of the job's hosts the benchmarks vouch for."""

    hosts: int  # of the job
    tested: int  # by a graded run across hosts, on all their NICs
    passed: int  # of those, at the expected rate
    untested: tuple[str, ...]  # those that are known by name


@dataclass(frozen=True)
class Diagnosis(Result):
    """The doctor's verdict, with its findings and what it could not check."""

    verdict: Literal["faults", "fine", "cannot-tell"]
    passed: bool  # the verdict is not "faults"; with `strict`, it is "fine"
    conclusion: str
    next_test: str | None
    findings: tuple[Finding, ...]  # the most harmful first
    drain: tuple[str, ...]  # the hosts to take out
    drain_reasons: tuple[DrainReason, ...]  # one for each host in `drain`
    timeline: tuple[Moment, ...]  # in order of time, and then those whose time cannot be compared
    checked: tuple[str, ...]  # rules that had evidence, for at least one host
    not_checked: tuple[NotChecked, ...]
    hosts: tuple[str, ...]
    coverage: Coverage
    measurements: tuple[Measurement, ...]  # the worst first
    grades: tuple[Grade, ...]
    first_short_step: int | None
    priced_for: str | None  # the job that slowdowns refer to
    mending: tuple[RepairStep, ...]
    shortfalls: tuple[Shortfall, ...]
    changes: tuple[str, ...]  # since the baseline
    unread: tuple[str, ...]  # why, for each file that gave nothing
    stale_known_issues: tuple[str, ...]  # a sentence for each that has expired, or silences nothing
    assumptions: tuple[str, ...]
    workings: Workings = field(default_factory=Workings, repr=False, compare=False)

    _TABLES = ("findings", "not_checked", "measurements", "grades", "mending", "shortfalls")
