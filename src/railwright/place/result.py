"""What `place_job` returns."""

from dataclasses import dataclass

from railwright.base.result import Result


@dataclass(frozen=True)
class Exclusion:
    """A free host that is left out, and why."""

    host: str
    rule: str  # the doctor's, or `not-in-fabric` or `no-gpus`
    reason: str


@dataclass(frozen=True)
class Allocation(Result):
    """The hosts for a job, beside the first free hosts, which are taken in the order given, sick or not."""

    hosts: tuple[str, ...]  # in order of rank, spelt as in the list of free hosts
    gpus: tuple[int, ...]  # of each
    excluded: tuple[Exclusion, ...]
    healthy: int  # free hosts that there were to choose from
    node_types: tuple[str, ...]
    nvlink_domains: int | None  # None if NVLink joins no hosts
    leaf_groups: int  # each is the leaves that serve the same hosts
    pods: int
    timed: str  # the work that the times are of
    time_s: float
    first_free: tuple[str, ...]
    first_free_time_s: float | None  # None if the job cannot run there
    gain: float | None  # that time over `time_s`
    warnings: tuple[str, ...]
    assumptions: tuple[str, ...]

    _TABLES = ("excluded",)
