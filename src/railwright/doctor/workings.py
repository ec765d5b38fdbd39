"""What a diagnosis was worked out on, so that a report can show the same cluster and the same figures."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from railwright.doctor.effects import Effect
from railwright.fabric.health import Health
from railwright.fabric.model import Fabric
from railwright.snapshot.places import PortId


@dataclass(frozen=True, eq=False)
class Setup:
    """The job on a fabric with some faults. The fabric keeps the rows of the case's, and may add some."""

    fabric: Fabric
    health: Health
    options: Mapping[str, Any]  # the other keywords of `predict` and `train`


class Setups(NamedTuple):
    """The job with some faults, and with those repaired."""

    faulty: Setup
    repaired: Setup


class FaultyPort(NamedTuple):
    """A port whose link is at fault, and what the fault does to it."""

    place: tuple[str, str]  # the host and the part, in its finding
    port: PortId
    effect: Effect | None


@dataclass(frozen=True, eq=False)
class Workings:
    """The ports that a diagnosis blames, and the setups that it timed, which are None if it timed none."""

    ports: tuple[tuple[FaultyPort, ...], ...] = ()  # for each finding
    modelled: tuple[int, ...] = ()  # the findings that were timed, by position
    with_all: Setups | None = None  # of those findings
    with_harmful: Setups | None = None  # of those that slow the job: the two ends of `Diagnosis.mending`
    is_training: bool = False  # the job is a training job, and not an all-reduce
    algorithm: str | None = None  # that the hosts' settings force on an all-reduce
    has_nvls: bool = True

    def ports_of(self, finding: int) -> tuple[FaultyPort, ...]:
        """The faulty ports of the finding at this position."""
        return self.ports[finding] if self.ports else ()
