"""Choose the hosts for a job: leave out the sick ones, pack the rest, and let the model judge."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from math import gcd
from typing import Any

from railwright.base import hostlist
from railwright.base.collector import paused_collector
from railwright.base.errors import RailwrightError, counted
from railwright.base.files import PathLike
from railwright.catalog.user import catalog_of
from railwright.collectives.job import place
from railwright.doctor.facts.case import Case
from railwright.doctor.impact.timer import Collective, Timer
from railwright.doctor.result import NOTICEABLE
from railwright.doctor.rule import rule_named
from railwright.fabric.health import Health
from railwright.fabric.model import Fabric
from railwright.fabric.table import NONE
from railwright.load import load_with_evidence
from railwright.place.candidates import candidates
from railwright.place.faults import Faults, faults_in
from railwright.place.free import free_hosts
from railwright.place.packing import Tree, tree_of
from railwright.place.result import Allocation, Exclusion
from railwright.training.asked import layout_of
from railwright.training.domains import block_hosts
from railwright.training.spec import read_job

_MOST_REASONS = 12


@paused_collector()
def place_job(
    fabric: Fabric | PathLike,
    nodes: int,
    *,
    free: PathLike | Iterable[str] | None = None,
    evidence: PathLike | Iterable[PathLike] = (),
    job: PathLike | Mapping[str, Any] | None = None,
    routing: str | None = None,
    ignore: Iterable[str] = (),
    node: str | None = None,
    catalog: PathLike | None = None,
) -> Allocation:
    """The best `nodes` of the free hosts, in order of rank, for a training `job` or a large all-reduce.

    `free` is a host list, a glob, some names, or a file of names or of a scheduler's output. By default all
    hosts are free. Hosts are left out for the doctor's findings in `evidence`, and in `fabric` if that is a
    dump, but for the rules in `ignore`. `node` and `catalog` apply to a path, as in `load_fabric`.
    """
    if nodes < 1:
        raise RailwrightError(f"a job needs at least 1 node, and not {nodes}.")
    paths = [evidence] if isinstance(evidence, str | os.PathLike) else list(evidence)
    ignored = frozenset(rule_named(name).id for name in ([ignore] if isinstance(ignore, str) else ignore))
    fabric, snapshot = load_with_evidence(fabric, paths, node, catalog)
    place(fabric, Health.of(fabric))  # refuses a fabric that does not say what is inside its hosts
    case = Case(snapshot, fabric, job=job, routing=routing, ignored=ignored)
    names, excluded, warnings = free_hosts(fabric, free)
    tree, faults = tree_of(fabric), faults_in(case, list(names))
    loose = {host: ("port-down", "It has no cable to a switch.") for host in names if host not in tree.units}
    sick = loose | faults.sick
    excluded += [Exclusion(name, *sick[host]) for host, name in names.items() if host in sick]
    healthy = [host for host in names if host not in sick]
    if len(healthy) < nodes:
        raise _too_few(nodes, len(healthy), excluded)

    judge = _Judge(case, tree, faults, nodes)
    hosts, first = judge.best(healthy), tuple(names)[:nodes]
    time_s, first_s = judge.time_s(hosts), judge.time_s(first)
    assert time_s is not None
    gain = None if first_s is None else first_s / time_s
    domains = set(fabric.hosts.domain[list(hosts)].tolist())
    node_types = tuple(
        dict.fromkeys(fabric.node_topologies[tree.positions[host].node_type].node for host in hosts)
    )
    gpus = tuple(fabric.host_gpus[list(hosts)].tolist())
    warnings += [*faults.warnings, *_warnings(tree, faults, {host: names[host] for host in hosts})]
    work = "an all-reduce of 8G" if job is None else "a step of the training job"
    return Allocation(
        hosts=tuple(names[host] for host in hosts),
        gpus=gpus,
        excluded=tuple(excluded),
        healthy=len(healthy),
        node_types=node_types,
        nvlink_domains=len(domains - {NONE}) or None,
        leaf_groups=len({tree.units[host] for host in hosts}),
        pods=len({tree.positions[host].pod for host in hosts}),
        timed=f"{work} on {counted(sum(gpus), 'GPU')}",
        time_s=time_s,
        first_free=tuple(names[host] for host in first),
        first_free_time_s=first_s,
        gain=1.0 if gain and 1 / NOTICEABLE < gain < NOTICEABLE else gain,
        warnings=tuple(warnings),
        assumptions=(
            f"Routing is {judge.routing}, and no other job shares the fabric.",
            "Hosts are healthy unless the evidence or the wiring shows a fault."
            if paths
            else "There is no evidence, so only the wiring can show that a host is sick.",
        ),
    )


class _Judge:
    """Times the job on choices of hosts, with the cluster's faults."""

    def __init__(self, case: Case, tree: Tree, faults: Faults, nodes: int) -> None:
        assert case.fabric
        self._fabric, self._tree, self._faults, self._nodes = case.fabric, tree, faults, nodes
        self._workload = None if case.job is None else read_job(case.job, catalog_of(case.fabric))
        one_host = [self._fabric.hosts.name[self._fabric.host_gpus.argmax()]]
        self._timer = Timer(case, None if self._workload else Collective(), hosts=one_host)
        self.routing, self.time_s = self._timer.routing, cache(self._time_s)
        self._errors: list[RailwrightError] = []

    def best(self, healthy: list[int]) -> tuple[int, ...]:
        """The first choice that no other is noticeably quicker than. Node types mix only if they must."""
        by_type = defaultdict(list)
        for host in healthy:
            by_type[self._tree.positions[host].node_type].append(host)
        pools = sorted((hosts for hosts in by_type.values() if len(hosts) >= self._nodes), key=len)
        times = self._times(pools) or self._times([healthy])
        if not times:
            most = max(Counter(self._tree.positions[host].zone for host in healthy).values())
            spread = f" One network has at most {counted(most, 'healthy free host')}."
            raise RailwrightError(f"{self._errors[0]}{spread if most < self._nodes else ''}")
        return next(one for one, time_s in times.items() if time_s <= NOTICEABLE * min(times.values()))

    def _times(self, pools: list[list[int]]) -> dict[tuple[int, ...], float]:
        """Each pool's choices and then its first hosts, where the job can run."""
        choices = [one for pool in pools for one in self._choices(pool)]
        choices += [tuple(pool[: self._nodes]) for pool in pools]
        return {one: time_s for one in choices if (time_s := self.time_s(one)) is not None}

    def _choices(self, pool: list[int]) -> Iterator[tuple[int, ...]]:
        groups, node_gpus = [], set(self._fabric.host_gpus[pool].tolist())
        if self._workload and len(node_gpus) == 1:
            gpus = node_gpus.pop()
            try:
                layout = layout_of(self._workload, self._nodes * gpus, gpus)
            except RailwrightError as error:  # another node type may suit it
                self._errors.append(error)
                return
            groups = [self._nodes // gcd(self._nodes, layout.pp)] if layout.pp > 1 else []
            groups.append(block_hosts(layout, gpus))
        names = self._fabric.hosts.name.tolist()
        in_order = sorted(pool, key=lambda host: hostlist.natural_key(names[host]))
        yield from map(
            tuple, candidates(self._tree, in_order, self._nodes, groups, self._faults.weak_switches)
        )

    def _time_s(self, hosts: tuple[int, ...]) -> float | None:
        """None if the job cannot run there."""
        try:
            timer = self._timer.on_hosts(self._fabric.hosts.name[list(hosts)].tolist())
            return timer.time(self._faults.effects).time_s
        except RailwrightError as error:
            self._errors.append(error)
            return None


def reasons_of(excluded: Sequence[Exclusion]) -> list[str]:
    """A line for each reason, with its hosts; or for each rule, if the reasons are many."""
    is_brief = len({one.reason for one in excluded}) > _MOST_REASONS
    hosts = defaultdict(list)
    for one in excluded:
        hosts[f"({one.rule})" if is_brief else f"({one.rule}) {one.reason}"].append(one.host)
    return [f"{hostlist.brief(names)} {reason}" for reason, names in hosts.items()]


def _too_few(nodes: int, healthy: int, excluded: Sequence[Exclusion]) -> RailwrightError:
    text = f"the job needs {counted(nodes, 'host')}, and "
    if not excluded:
        return RailwrightError(f"{text}{counted(healthy, 'is', 'are')} free.")
    text += f"{healthy:,} of the {healthy + len(excluded):,} free can run it. Left out:"
    return RailwrightError("\n  ".join([text, *reasons_of(excluded)]))


def _warnings(tree: Tree, faults: Faults, chosen: dict[int, str]) -> Iterator[str]:
    for finding, hosts in faults.tolerated.items():
        if names := [chosen[host] for host in hosts if host in chosen]:
            yield f"Not left out: {hostlist.brief(names)} {finding}"
    units = {tree.units[host] for host in chosen}
    weak = {unit for unit in units if not faults.weak_switches.isdisjoint(tree.switches[unit])}
    if weak and len(units) > 1:
        names = [name for host, name in chosen.items() if tree.units[host] in weak]
        yield f"A switch above {hostlist.brief(names)}, or its uplink, has a fault. See `railwright doctor`."
    if len({tree.positions[host].node_type for host in chosen}) > 1:
        yield "The job mixes node types, as no one type has enough healthy free hosts to run it."
    if (zones := len({tree.positions[host].zone for host in chosen})) > 1:
        yield f"The job spans {zones} sites or subnets."
