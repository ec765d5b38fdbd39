"""The backend's switches and hosts in units, pods and zones, derived from the wiring and never from names.

Each grouping goes by a majority, so a miswired cable joins nothing.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from scipy.sparse import coo_array, csr_array, eye_array
from scipy.sparse.csgraph import connected_components

from railwright.base import hostlist
from railwright.base.errors import listed
from railwright.fabric.model import Fabric, Kind, Network
from railwright.fabric.table import NONE, Ints

Matrix: TypeAlias = "csr_array[Any, tuple[int, int]]"

_LONGEST_TITLE = 44
_TIERS = {1: "leaf", 2: "spine"}


class Items:
    """What is grouped, in one numbering: the hosts, and then the backend's devices that are in none."""

    def __init__(self, fabric: Fabric) -> None:
        devices, self.hosts = fabric.devices, len(fabric.hosts)
        drawn = (devices.network == Network.BACKEND) & (devices.kind != Kind.AGGREGATION_NODE)
        self.devices = np.flatnonzero(drawn & (devices.host == NONE))
        self.of_device = np.where(drawn, devices.host, NONE)
        self.of_device[self.devices] = self.hosts + np.arange(len(self.devices))
        self.names: list[str] = [*fabric.hosts.name, *devices.name[self.devices]]
        tiers = np.where(devices.kind == Kind.SWITCH, np.maximum(devices.tier, 1), 0)
        own = zip(devices.kind[self.devices].tolist(), devices.tier[self.devices].tolist(), strict=True)
        self.roles = ["host"] * self.hosts + [_role(kind, tier) for kind, tier in own]
        self.tier = self.spread(0, tiers)  # 0 for all but switches
        self.rail = self.spread(NONE, devices.rail)
        carried = np.isin(fabric.links.network, (Network.BACKEND, Network.DCI))
        self.links = np.flatnonzero(carried & (self.of_device[fabric.link_ends] != NONE).all(axis=1))
        self.ends = self.of_device[fabric.link_ends[self.links]]  # (links, 2)
        self.is_long_haul = fabric.links.network[self.links] == Network.DCI

    def spread(self, of_hosts: Any, of_devices: np.ndarray) -> np.ndarray:
        """A column of the hosts and one of the devices, as one of the items."""
        return np.concatenate([np.broadcast_to(of_hosts, self.hosts), of_devices[self.devices]])

    def in_order(self, items: Iterable[int]) -> list[int]:
        return sorted(items, key=lambda item: hostlist.natural_key(self.names[item]))


def _role(kind: int, tier: int) -> str:
    return _TIERS.get(tier, "core") if kind == Kind.SWITCH and tier != NONE else Kind(kind).name.lower()


@dataclass(frozen=True)
class Unit:
    """The leaves that serve the same hosts."""

    title: str
    leaves: list[int]
    hosts: list[int]


@dataclass(frozen=True)
class Pod:
    """The units under the same spines."""

    spines: list[int]
    units: list[Unit]


@dataclass(frozen=True)
class Zone:
    """The pods that cores or cables within a site join."""

    cores: list[int]
    pods: list[Pod]


def zones_of(items: Items) -> tuple[list[Zone], list[int]]:
    """The zones, and the items that are in none: routers, gateways, and hosts on no leaf."""
    every = np.arange(len(items.names))
    cabled = _cabled(items)
    leaves, switches = every[items.tier == 1], every[items.tier > 0]
    to_hosts = cabled[leaves][:, : items.hosts]
    same_hosts = _alike(to_hosts, to_hosts.sum(axis=1))
    # Counting a leaf as its own neighbour makes a dragonfly's group a pod too.
    around = csr_array(cabled + eye_array(len(every), dtype=np.int32))[leaves][:, switches]
    same_spines = _alike(around, around.sum(axis=1) - 1)

    unit, pod = np.full((2, len(every)), NONE)
    unit[leaves], pod[leaves] = _joined(same_hosts), _joined(same_hosts + same_spines)
    pod[leaves] = _without_strays(pod[leaves], unit[leaves], cabled, leaves, switches, items)
    unit[: items.hosts] = _commonest(cabled[: items.hosts], unit)
    pod[items.tier == 2] = _commonest(cabled[every[items.tier == 2]], pod)
    zone = np.full(len(every), NONE)
    zone[switches] = _joined(cabled[switches][:, switches] + _chained(pod[switches]))

    zones = _nested(items, unit, pod, zone)
    return zones, items.in_order(every[(zone == NONE) & (unit == NONE)].tolist())


def _cabled(items: Items) -> Matrix:
    a, b = items.ends[~items.is_long_haul & (items.ends[:, 0] != items.ends[:, 1])].T
    pairs = np.append(a, b), np.append(b, a)
    matrix = coo_array((np.ones(2 * len(a), np.int32), pairs), (len(items.names),) * 2).tocsr()
    matrix.data[:] = 1
    return matrix


def _alike(neighbours: Matrix, counts: np.ndarray) -> Matrix:
    """The pairs of rows that share most of the neighbours of the one with fewer."""
    shared = (neighbours @ neighbours.T).tocoo()
    most = 2 * shared.data > np.minimum(counts[shared.row], counts[shared.col])
    return csr_array((shared.data[most], (shared.row[most], shared.col[most])), shared.shape)


def _joined(pairs: Matrix) -> Ints:
    return connected_components(pairs, directed=False)[1] if pairs.shape[0] else np.zeros(0, int)


def _chained(labels: Ints) -> Matrix:
    """Pairs that join the rows of each label."""
    order = np.argsort(labels, kind="stable")
    same = (np.diff(labels[order]) == 0) & (labels[order][1:] != NONE)
    pairs = order[:-1][same], order[1:][same]
    return csr_array((np.ones(len(pairs[0]), np.int32), pairs), (len(labels),) * 2)


def _without_strays(
    pod: Ints, unit: Ints, cabled: Matrix, leaves: Ints, switches: Ints, items: Items
) -> Ints:
    """Lone units without spines, as in a torus, make one pod with the others that they can reach."""
    component = np.zeros(len(items.names), int)
    component[switches] = _joined(cabled[switches][:, switches])
    units = np.bincount(pod[np.unique(unit, return_index=True)[1]])
    spines = np.bincount(pod, cabled[leaves] @ (items.tier == 2).astype(np.int32))
    strays = np.where((units[pod] == 1) & (spines[pod] == 0), component[leaves], NONE)
    return _joined(_chained(pod) + _chained(strays))


def _commonest(neighbours: Matrix, labels: Ints) -> list[int]:
    """For each row, the label that most of its labelled neighbours have."""
    rows = np.split(labels[neighbours.indices], neighbours.indptr[1:-1]) if neighbours.shape[0] else []
    votes = (Counter(row[row != NONE].tolist()) for row in rows)
    return [max(vote, key=vote.__getitem__, default=NONE) for vote in votes]


def _nested(items: Items, unit: Ints, pod: Ints, zone: Ints) -> list[Zone]:
    def members(chosen: np.ndarray, labels: Ints) -> dict[int, list[int]]:
        found = defaultdict(list)
        for item in items.in_order(np.flatnonzero(chosen & (labels != NONE)).tolist()):
            found[int(labels[item])].append(item)
        return found

    hosts, leaves = members(items.tier == 0, unit), members(items.tier == 1, unit)
    spines, cores = members(items.tier == 2, pod), members((items.tier > 1) & (pod == NONE), zone)
    nested: dict[int, dict[int, list[Unit]]] = {}
    for label in dict.fromkeys([*hosts, *leaves]):
        first, title = leaves[label][0], _title([items.names[host] for host in hosts[label]])
        units = nested.setdefault(int(zone[first]), {}).setdefault(int(pod[first]), [])
        units.append(Unit(title, leaves[label], hosts[label]))
    return [
        Zone(cores[label], [Pod(spines[key], units) for key, units in nested.get(label, {}).items()])
        for label in dict.fromkeys([*nested, *cores])
    ]


def _title(hosts: list[str]) -> str:
    compressed = hostlist.compress(hosts) or "no hosts"
    return compressed if len(compressed) <= _LONGEST_TITLE else listed(hosts, most=1)
