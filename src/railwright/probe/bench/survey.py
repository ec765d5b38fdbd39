"""The adapter ports of a job's hosts, and the links that traffic between two of them crosses."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from railwright.collectives.network import Network
from railwright.collectives.options import paths_of
from railwright.fabric.graph import SwitchGraph
from railwright.fabric.name_index import rdma_name
from railwright.fabric.routes import NO_PORT, Routes
from railwright.fabric.table import NONE, Flags, Ints
from railwright.probe.bench.pairing import Pair
from railwright.routing.endpoints import wiring_of
from railwright.routing.paths import Connections, Paths


@dataclass(frozen=True)
class End:
    """A working port of an adapter that feeds a GPU."""

    row: int  # in `Fabric.ports`
    node: int  # its host's index in the job
    nic: int
    plane: int
    switch: int  # `NONE` if it is cabled straight to another adapter
    component: int  # shared by the ends that can reach each other without a router
    host: str
    device: str
    number: int
    gpu: int
    to_gpu: tuple[int, ...]  # the links inside its host on the way to that GPU
    host_gbs: float  # the most that it moves from host memory; NaN if its rate is unknown
    gpu_gbs: float  # and from that GPU's


@dataclass(frozen=True)
class SwitchPath:
    """The links that traffic takes from one switch to another."""

    shares: dict[int, float]  # of the traffic, by the row in `Fabric.ports` that it leaves by
    is_known: bool  # tables give it, so it is one path, in order
    most_gbs: float


def follow_tables(
    graph: SwitchGraph, routes: Routes, edge_at: Ints, switches: Ints, targets: Ints
) -> tuple[Ints, Flags]:
    """By the tables, from switches to adapter ports: (pairs, hops) the ports left by, padded with
    `NONE`; and whether each arrives. One that does not has no hops."""
    lids = routes.port_lids[targets]
    here, last = switches.copy(), graph.far_switch[targets]
    moving, hops = np.flatnonzero(here != last), list[Ints]()
    while len(moving) and len(hops) < min(len(graph), 64):  # no InfiniBand path is longer
        at, lid = here[moving], lids[moving]
        number = np.where(lid < routes.known[at], routes.tables[at, lid], NO_PORT)
        edge = edge_at[at, number]
        moving, edge = moving[edge != NONE], edge[edge != NONE]
        hops.append(np.full(len(here), NONE))
        hops[-1][moving], here[moving] = graph.directed_link[edge], graph.peer[edge]
        moving = moving[here[moving] != last[moving]]
    ports = np.column_stack(hops or [np.full(len(here), NONE)])
    ports[here != last] = NONE
    return ports, here == last


class Survey:
    """The adapter ports of a job's hosts, and the paths between them."""

    def __init__(self, network: Network) -> None:
        self.network, self.fabric, self.graph = network, network.fabric, network.paths.graph
        self.routes = self.fabric.routes if network.routing == "static" else None
        self.capacity_gbs = network.setting.directed_links.capacity_gbs
        self._pcie_path = cache(self._find_pcie_path)
        self._spreads: dict[Pair, SwitchPath] = {}
        ports = network.job.nic_ports
        self.ends = [self._end(*place) for place in np.argwhere(ports != NONE).tolist()]

    def _end(self, node: int, nic: int, plane: int) -> End:
        fabric, job = self.fabric, self.network.job
        row, host = int(job.nic_ports[node, nic, plane]), job.hosts[node]
        name, switch = fabric.hosts.name[host], int(self.graph.far_switch[row])
        label = fabric.devices.name[fabric.ports.device[row]].removeprefix(name).strip()
        gpu, links, rates_gbs = self._pcie_path(int(fabric.hosts.node_topology[host]), nic)
        wire_gbs = float(self.capacity_gbs[row])  # first in `min`, which then keeps a NaN
        return End(
            row,
            node,
            nic,
            plane,
            switch,
            -1 - row // 2 if switch == NONE else int(self.graph.component[switch]),
            name,
            rdma_name(label),
            int(fabric.ports.number[row]),
            gpu,
            links,
            min(wire_gbs, rates_gbs[0]),
            min(wire_gbs, *rates_gbs),
        )

    def _find_pcie_path(self, kind: int, nic: int) -> tuple[int, tuple[int, ...], list[float]]:
        """A NIC's GPU, and the links on the way there with their payload rates."""
        topology, buses = self.fabric.node_topologies[kind], self.network.catalog.buses
        gpu = topology.gpu_of_nic[nic]
        numbers = tuple(
            directed_link // 2 for directed_link in topology.pcie_path(f"nic{nic}", f"gpu{gpu}") or ()
        )
        links = [topology.links[number] for number in numbers]
        return gpu, numbers, [link.rate_gbps * buses[link.speed].efficiency / 8 for link in links]

    @cached_property
    def _edge_at(self) -> Ints:
        return wiring_of(self.fabric, self.graph).edge_at

    @cached_property
    def _spreading(self) -> Paths:
        return paths_of(self.fabric, self.network.health, "adaptive", 0, 1)

    def follow(self, switches: Ints, targets: Ints) -> tuple[Ints, Flags]:
        assert self.routes
        return follow_tables(self.graph, self.routes, self._edge_at, switches, targets)

    def paths(self, pairs: Sequence[Pair]) -> list[SwitchPath]:
        """The path of each pair of `ends`. Without tables, all links that routing could choose count."""
        ends, found = self.ends, dict[int, SwitchPath]()
        apart = [i for i, (a, b) in enumerate(pairs) if ends[a].switch != ends[b].switch]
        if self.routes and apart:
            ports, arrives = self.follow(
                np.array([ends[pairs[i][0]].switch for i in apart]),
                np.array([ends[pairs[i][1]].row for i in apart]),
            )
            slowest = np.where(ports == NONE, np.inf, self.capacity_gbs[ports]).min(axis=1)
            for i, path, arrived, gbs in zip(apart, ports.tolist(), arrives, slowest.tolist(), strict=True):
                if arrived:
                    found[i] = SwitchPath({port: 1.0 for port in path if port != NONE}, True, gbs)
        keys = {i: (ends[pairs[i][0]].switch, ends[pairs[i][1]].switch) for i in apart if i not in found}
        if new := {key: pairs[i] for i, key in keys.items() if key not in self._spreads}:
            rows = np.array([(ends[a].row, ends[b].row) for a, b in new.values()])
            ones = np.ones(len(new))
            matrix = self._spreading.shares(Connections(rows[:, 0], rows[:, 1], ones, ones.astype(int)))[0]
            for key, start, stop in zip(new, matrix.indptr, matrix.indptr[1:], strict=False):
                used, shares = matrix.indices[start:stop], matrix.data[start:stop]
                gbs = float((self.capacity_gbs[used] / shares).min())
                self._spreads[key] = SwitchPath(
                    dict(zip(used.tolist(), shares.tolist(), strict=True)), False, gbs
                )
        found |= {i: self._spreads[key] for i, key in keys.items()}
        local = SwitchPath({}, True, np.inf)
        return [found.get(i, local) for i in range(len(pairs))]
