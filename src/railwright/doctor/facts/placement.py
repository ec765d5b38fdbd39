"""Which hosts the job runs on: those that the user names, or else those in its log."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property

from railwright.base import hostlist
from railwright.doctor.facts.case import Case, once_per_case
from railwright.snapshot.job import Communicator, Job


@dataclass(frozen=True)
class Placement:
    """A job's hosts, in order of rank."""

    hosts: tuple[str, ...]
    gpus_per_host: int | None = None  # where the log shows it
    is_logged: bool = False

    @cached_property
    def short_names(self) -> frozenset[str]:
        return frozenset(map(hostlist.short_name, self.hosts))


@once_per_case
def logged_world(case: Case) -> Communicator | None:
    """The ranks in the job's own log. A benchmark's ranks say what was tested, and not where the job runs."""
    benchmarks = {run.file for run in case.snapshot.runs.collectives}
    communicators = case.snapshot.job.communicators
    own = tuple(one for one in communicators if benchmarks.isdisjoint(rank.file for rank in one.ranks))
    if not (ranks := Job(own).ranks):
        return None
    return Communicator(max(one.size for one in own), tuple(ranks.values()))


@once_per_case
def placement_of(case: Case) -> Placement | None:
    """None if nothing names all the job's hosts. It may name hosts that the fabric lacks."""
    if case.hosts and case.fabric:
        items = hostlist.expand(case.hosts) if isinstance(case.hosts, str) else list(case.hosts)
        absent = _absent(case, items)
        rows = case.fabric.names.hosts.select([item for item in items if item not in absent])
        return Placement((*case.fabric.hosts.name[rows], *absent))
    if not (world := logged_world(case)) or not all(world.hosts):
        return None
    per_host = max(Counter(rank.host for rank in world.ranks).values())
    is_whole = len(world.ranks) == world.size or per_host * len(world.hosts) == world.size
    if not is_whole:
        return None
    if case.locator:
        lacking = [name for name in world.hosts if case.locator.host(name) is None]
        if lacking != _absent(case, list(world.hosts)):
            return None  # as with containers' names, or a design that names its hosts otherwise
    return Placement(world.hosts, per_host if world.size == per_host * len(world.hosts) else None, True)


def _absent(case: Case, names: list[str]) -> list[str]:
    """The names of hosts that have dropped out of a dump. They are few, and named as its other hosts are."""
    assert case.fabric
    if not case.snapshot.dumped_cabling or case.fabric.spec:
        return []
    known = case.fabric.names.hosts
    shapes = {hostlist.name_shape(hostlist.short_name(name)) for name in case.fabric.hosts.name}
    absent = [
        name
        for name in names
        if not known.matches(name) and hostlist.name_shape(hostlist.short_name(name)) in shapes
    ]
    return absent if 2 * len(absent) <= len(names) else []


def is_in_job(case: Case, host: str) -> bool | None:
    """Whether the job has this host. Unless its hosts are named, it has all of the fabric's GPU hosts."""
    if placement := placement_of(case):
        return hostlist.short_name(host) in placement.short_names
    if case.fabric and case.locator and (row := case.locator.host(host)) is not None:
        return bool(case.fabric.host_gpus[row])
    return None
