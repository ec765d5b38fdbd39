"""Which hosts and which paths a fault can touch, worked out without timing anything."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from railwright.doctor.effects import (
    Choice,
    Detour,
    Effect,
    MissingCable,
    SlowGpus,
    SlowNvlink,
    SlowPcie,
    UnevenTables,
)
from railwright.doctor.facts.absent import absent_hosts
from railwright.doctor.facts.case import Case, once_per_case
from railwright.doctor.rule import Hit, Origin, rule_named
from railwright.doctor.subjects import link_of
from railwright.fabric.health import Health
from railwright.fabric.model import Kind
from railwright.fabric.table import NONE, Floats, Ints
from railwright.snapshot.places import PortId


@dataclass(frozen=True)
class Reach:
    """Whom one hit can touch. If it names nobody, the evidence does not say."""

    effects: tuple[Effect, ...]
    stops_job: bool
    is_network: bool  # it spares a job on one host
    hosts: tuple[str, ...] = ()  # the jobs on these
    switches: tuple[int, int] | None = None  # the jobs that cross from one to the other, by `devices` row
    leaf: int | None = None  # that the fault is somewhere on, with `hosts` under it
    is_everywhere: bool = False


def reach_of(case: Case, rule: str, hit: Hit) -> Reach:
    """Whom a rule's hit can touch."""
    if rule == "host-missing":
        behind = (one.name for one in absent_hosts(case).values() if hit.part in one.dead_leaves)
        return Reach((), True, False, (hit.host,) if hit.host else tuple(behind))
    effects, ends = tuple(hit.effects), link_of(case, hit)
    area = rule_named(rule).area
    is_network = bool(effects or ends) or area in ("fabric", "physical")
    # One program's own error says nothing of another job on its host.
    is_own_error = area in ("job", "results") and hit.origin not in (Origin.HARDWARE, Origin.SETUP)
    reach = Reach(
        effects, hit.stops_job and not is_own_error, is_network and not any(map(_is_inside_host, effects))
    )
    ends = next(([one.near, one.far] for one in effects if isinstance(one, MissingCable)), ends)
    if hosts := tuple(dict.fromkeys(filter(None, (hit.host, *(end.host for end in ends))))):
        return replace(reach, hosts=hosts)
    if any(isinstance(one, Choice | UnevenTables) for one in effects):
        return replace(reach, is_everywhere=True)
    if not (locator := case.locator):
        return reach
    devices = [locator.device(end) for end in ends or [PortId(device=hit.part)]]
    if len(devices) == 2 and devices[0] is not None and devices[1] is not None:
        return replace(reach, switches=(devices[0], devices[1]))
    if len(devices) == 1 and devices[0] is not None:
        under = (_leaves(case) == devices[0]).any(axis=1)
        if under.any():
            hosts = tuple(locator.fabric.hosts.name[under].tolist())
            # One port, whose cable no wiring shows, does not stop every job under its leaf.
            return replace(reach, hosts=hosts, leaf=devices[0], stops_job=reach.stops_job and not ends)
    return reach


def _is_inside_host(effect: Effect) -> bool:
    if isinstance(effect, Detour):
        return effect.state == "acs"  # which also redirects traffic between GPUs on PCIe
    return isinstance(effect, SlowGpus | SlowNvlink) or (
        isinstance(effect, SlowPcie) and effect.part == "gpu"
    )


def crosses(case: Case, hosts: Sequence[int], switches: tuple[int, int]) -> bool:
    """Whether a shortest path between two of the hosts can use a link: each is nearer to another end of it.

    An all-reduce keeps to its rails. A training job may not.
    """
    if len(hosts) < 2:
        return False
    leaves = _leaves(case)[hosts]
    near, far = (_hops_from(case, switch)[leaves] for switch in switches)
    axis = 0 if case.job is None else None
    return bool(((near < far).any(axis=axis) & (far < near).any(axis=axis)).any())


@once_per_case
def _leaves(case: Case) -> Ints:
    """(hosts, rails): the switch at each port of each backend NIC, or `NONE`."""
    from railwright.collectives.job import nic_ports  # the models are slow to import

    assert case.fabric
    ports = nic_ports(case.fabric, Health.of(case.fabric)).reshape(len(case.fabric.hosts), -1)
    return np.where(ports == NONE, NONE, case.fabric.ports.device[ports ^ 1])


@once_per_case
def _hops_from(case: Case, switch: int) -> Floats:
    """By device, through switches alone. The last entry, which `NONE` indexes, is infinite."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import dijkstra

    assert case.fabric
    ends, size = case.fabric.link_ends, len(case.fabric.devices) + 1
    ends = ends[case.fabric.has_kind(Kind.SWITCH)[ends].all(axis=1)]
    graph = coo_array((np.ones(len(ends)), ends.T.astype(np.int32)), (size, size)).tocsr()
    return np.asarray(dijkstra(graph, directed=False, indices=[switch], unweighted=True)[0])
