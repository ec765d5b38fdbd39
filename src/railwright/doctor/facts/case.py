"""Everything that the rules are given."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, TypeVar, TypeVarTuple
from weakref import WeakKeyDictionary

from railwright.base.errors import RailwrightError
from railwright.base.files import PathLike
from railwright.doctor.facts.known import KnownIssue
from railwright.fabric.model import Fabric
from railwright.snapshot.counts import PortCounts
from railwright.snapshot.model import Snapshot
from railwright.snapshot.places import Locator
from railwright.snapshot.rates import proper_rates
from railwright.snapshot.scheduler import Schedule, schedule_of

T = TypeVar("T")
Args = TypeVarTuple("Args")

_MOST_SHARE = 2  # with NVLS or SHARP, a run can exceed the ring's figure


@dataclass(eq=False)
class Case:
    """A snapshot, with the inputs beside it."""

    snapshot: Snapshot
    given: Fabric | None = None  # by the user, to time faults on
    catalog_file: PathLike | None = None
    job: PathLike | Mapping[str, Any] | None = None
    hosts: str | Iterable[str] | None = None  # of the job
    routing: str | None = None
    baseline: "Case | None" = None
    interval_s: float | None = None  # between two snapshots that do not say
    ignored: frozenset[str] = frozenset()  # the ids of rules to skip
    min_share: float | None = None  # of its expected bandwidth, that a run must reach
    strict: bool = False  # only the verdict "fine" passes
    known: tuple[KnownIssue, ...] = ()
    jobs: Schedule | None = None  # the scheduler's output, if it is given beside the evidence
    job_options: Mapping[str, Any] = field(default_factory=dict)  # more keywords of `train`, for the job

    def __post_init__(self) -> None:
        if self.min_share is not None and not 0 < self.min_share <= _MOST_SHARE:
            raise RailwrightError(
                f"the least share of the expected bandwidth is {self.min_share:g}. It must be above 0 and at "
                f"most {_MOST_SHARE:g}, as in 0.9 for 90%."
            )
        if self.hosts is not None and not isinstance(self.hosts, str):
            self.hosts = tuple(self.hosts)

    @cached_property
    def fabric(self) -> Fabric | None:
        """The fabric to predict on, with every link at its proper rate."""
        cabling, catalog = self.snapshot.dumped_cabling, self.snapshot.catalog
        fabric = self.given or (cabling.fabric if cabling and self.snapshot.node else None)
        if fabric is None:
            return None
        parts = {**fabric.parts, **catalog.parts(*catalog.own_constants)}
        return replace(fabric, links=replace(fabric.links, rate_gbps=proper_rates(fabric)), parts=parts)

    @cached_property
    def schedule(self) -> Schedule:
        return self.jobs or schedule_of(self.snapshot.readings)

    @cached_property
    def locator(self) -> Locator | None:
        return Locator(self.fabric) if self.fabric else None

    @property
    def has_baseline_wiring(self) -> bool:
        """Whether the baseline's wiring is this one, as when one dump serves a whole history."""
        return self.baseline is not None and self.baseline.snapshot.cabling is self.snapshot.cabling

    @cached_property
    def counts(self) -> list[PortCounts]:
        return self.snapshot.counts_since(
            self.baseline.snapshot if self.baseline else None, self.locator, self.interval_s
        )


def once_per_case(function: Callable[[Case, *Args], T]) -> Callable[[Case, *Args], T]:
    """`functools.cache`, but a case's results are freed with it. A result must not refer to its case."""
    results: WeakKeyDictionary[Case, dict[tuple[*Args], T]] = WeakKeyDictionary()

    def cached(case: Case, *args: *Args) -> T:
        known = results.setdefault(case, {})
        if args not in known:
            known[args] = function(case, *args)
        return known[args]

    return cached
