"""The links that traffic crosses between switches: by tables, by hash, or spread over all equal paths."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import cycle
from typing import NoReturn

import numpy as np
from scipy.sparse import coo_array, csr_array

from railwright.base.errors import RailwrightError
from railwright.base.limits import MOST_SHARES
from railwright.base.progress import tracked
from railwright.fabric.graph import SwitchGraph, switch_graph
from railwright.fabric.model import Fabric, Network
from railwright.fabric.networks import FIBRE_US_PER_M
from railwright.fabric.routes import Routes
from railwright.fabric.table import NONE, Floats, Ints
from railwright.routing.crossings import Routers
from railwright.routing.endpoints import wiring_of
from railwright.routing.engines import fat_tree, min_hop, sites
from railwright.routing.engines.choice import is_tree
from railwright.routing.multipath import delays, hash_flows, hop_numbers, spread
from railwright.routing.nexthops import NextHops, Scheme, Unsuited
from railwright.routing.twins import first_twins, movable, retarget, spread_to_twins

_CACHED_EDGES = 20_000_000  # next-hop sets are kept while they take less room than this
_MOST_HASHES = 40_000_000  # past this many flows, hashing is as good as an even spread


@dataclass(frozen=True)
class Connections:
    """Connections between adapter ports. Each carries its amount from its source's switch to its target."""

    sources: Ints
    targets: Ints
    amounts: Floats
    flows: Ints  # that a hash places one by one
    keys: Ints | None = None  # what the hash reads, where that is not the two ports

    @property
    def hash_keys(self) -> Ints:
        return self.sources.astype(np.int64) << 32 | self.targets if self.keys is None else self.keys


@dataclass(frozen=True)
class Traffic:
    """The load that connections put on the fabric, and their delays."""

    load: Floats  # (hash seeds, ports): what leaves by each port, the adapters' own links left out
    delay_us: Floats  # (connections,) in the cables between switches, and in the switches after the first


@dataclass(frozen=True)
class _Legs:
    """Connections cut at routers, into legs that each stay in a subnet."""

    inner: Connections
    owner: Ints  # each leg's connection
    routed: Ints  # the connection that crosses each of `router_ports`
    router_ports: Ints
    router_us: Floats  # by connection


def multipath_scheme(fabric: Fabric, graph: SwitchGraph) -> Scheme:
    """The next hops of adaptive routing and ECMP: up and down a tree, and elsewhere any shortest path."""
    tier = fabric.devices.tier[graph.devices]
    if not is_tree(graph.without(graph.long_haul), tier):
        return min_hop.scheme(graph)
    if graph.long_haul.any():
        with suppress(Unsuited):
            return sites.scheme(graph, tier, np.zeros(0, int))
    return fat_tree.scheme(graph, tier, np.zeros(0, int))


def _over_fastest_neighbour(graph: SwitchGraph, weight: Floats) -> Floats:
    """Each edge's weight, over that of the best edge at whichever of its ends has the slower ones."""
    fastest = np.zeros(len(graph))
    np.maximum.at(fastest, graph.peer, weight)
    near = np.repeat(np.arange(len(graph)), np.diff(graph.start))
    return np.asarray(weight / np.minimum(fastest[near], fastest[graph.peer]))


def refuse_too_many(hops: int) -> None:
    """Refuse flows whose paths would not fit in memory."""
    if hops > MOST_SHARES:
        raise RailwrightError(
            f"spread over all their paths, these flows cross more than {MOST_SHARES:,} links in sum. "
            "Give fewer flows, or choose single paths with --routing."
        )


def _collected(hops: Iterable[tuple[Ints, Ints, Floats]]) -> tuple[Ints, Ints, Floats]:
    parts: list[tuple[Ints, Ints, Floats]] = [(np.zeros(0, np.int64), np.zeros(0, np.int64), np.zeros(0))]
    count = 0
    for part in hops:
        count += len(part[0])
        refuse_too_many(count)
        parts.append(part)
    leg, edge, share = map(np.concatenate, zip(*parts, strict=True))
    return leg, edge, share


def _split(rows: Ints, keys: Ints) -> list[tuple[int, Ints]]:
    """Each key, in order, with its rows."""
    order = np.argsort(keys, kind="stable")
    distinct, starts = np.unique(keys[order], return_index=True)
    return list(zip(distinct.tolist(), np.split(rows[order], starts[1:]), strict=False))


class Paths:
    """The paths of connections over a fabric.

    With `routes`, each connection follows them. With `seeds`, its flows are hashed, once for each seed, and
    each flow is sprayed as `entropy_values` smaller ones. Otherwise it spreads: each switch divides it among
    its paths. `steering` is the power of a link's rate that its traffic follows: at 1 a path gets what it
    could carry, and at 0 a slow one gets as much as any.
    """

    def __init__(
        self,
        fabric: Fabric,
        rates: Floats,
        switch_us: float,
        routes: Routes | None = None,
        seeds: range = range(0),
        entropy_values: int = 1,
        steering: float = 1,
        network: Network = Network.BACKEND,
    ) -> None:
        self.entropy_values = entropy_values
        self.fabric, self.routes, self.seeds = fabric, routes, seeds
        self.graph = graph = switch_graph(fabric, ~(rates == 0), network)
        self.hashed_evenly = False  # some traffic had too many flows to hash one by one
        self._switch_us, self._routers = switch_us, Routers(fabric, graph)
        self._weight = np.nan_to_num(rates, nan=1)[graph.directed_link // 2] ** steering
        self._kept = _over_fastest_neighbour(graph, self._weight)
        self._delay_us = switch_us + self.cable_us(graph.directed_link)
        self._sets: dict[int, NextHops] = {}
        self._last: tuple[Connections, Traffic] | None = None
        if routes:
            self._edge_at = wiring_of(fabric, graph).edge_at
        else:
            self._scheme = multipath_scheme(fabric, graph)

    @property
    def has_routers(self) -> bool:
        return bool(self._routers)

    @property
    def depends_on_port(self) -> bool:
        """Whether two adapters on one switch are reached by different paths."""
        return bool(self.routes or self.seeds or self._routers)

    def cable_us(self, ports: Ints) -> Floats:
        return np.fmax(self.fabric.links.length_m[ports // 2], 0) * FIBRE_US_PER_M  # 0 where unknown

    def components(self, ports: Ints) -> Ints:
        return self.graph.component_at(ports)

    def joined(self, sources: Ints, targets: Ints) -> np.ndarray:
        first, last = self.components(sources), self.components(targets)
        joined = ((first == last) & (first != NONE)) | (sources == targets ^ 1)
        for a, b in np.unique([first[~joined], last[~joined]], axis=1).T.tolist() if self._routers else ():
            joined |= (first == a) & (last == b) & (self._routers.between(a, b, targets[:0]) is not None)
        return np.asarray(joined)

    def carry(self, asked: Connections) -> Traffic:
        """Route connections. The last result is kept, as algorithms that share a tree ask for it in turn."""
        if not self._last or not all(map(np.array_equal, vars(asked).values(), vars(self._last[0]).values())):
            self._last = None  # frees its loads first
            self._last = asked, self._carry(asked)
        return self._last[1]

    def _carry(self, asked: Connections) -> Traffic:
        legs = self._legs(asked)
        if self.routes:
            leg, edge = self._follow_tables(legs.inner, self.routes)
            edge_load = np.bincount(edge, legs.inner.amounts[leg], len(self.graph.peer))[None]
            leg_us = np.bincount(leg, self._delay_us[edge], len(legs.owner))
        else:
            edge_load, leg_us = self._by_sets(legs.inner)  # type: ignore[assignment]
        load = np.zeros((max(1, len(self.seeds)), len(self.fabric.ports)))
        for port_load, seed_load in zip(load, cycle(edge_load)):  # there may be fewer of those than seeds
            port_load[self.graph.directed_link] = seed_load
            np.add.at(port_load, legs.router_ports, asked.amounts[legs.routed])
        return Traffic(load, legs.router_us + np.bincount(legs.owner, leg_us, len(asked.sources)))

    def shares(self, asked: Connections, seed_index: int | None = 0) -> tuple[csr_array, Floats]:
        """(connections, ports): the share of each that leaves by each port; and each one's delay.

        Unlike `carry`, this keeps connections apart, under one of the seeds. With None they spread.
        """
        legs = self._legs(asked)
        if self.routes:
            leg, edge = self._follow_tables(legs.inner, self.routes)
            share = np.ones(len(leg))
        elif self.seeds and seed_index is not None:
            leg, edge, share = _collected(self._hashed_hops(legs.inner, seed_index))
        else:
            leg, edge, share = _collected(self._spread_hops(legs.inner))
        rows = np.append(legs.owner[leg], legs.routed)
        ports = np.append(self.graph.directed_link[edge], legs.router_ports)
        shape = len(asked.sources), len(self.fabric.ports)
        matrix = coo_array((np.append(share, np.ones(len(legs.routed))), (rows, ports)), shape).tocsr()
        return matrix, legs.router_us + np.bincount(legs.owner[leg], share * self._delay_us[edge], shape[0])

    def hops(self, shares: csr_array, entries: Ints) -> Ints:
        """For each entry of `shares`, how many links its connection crossed since its port in `entries`."""
        return hop_numbers(shares.indptr, shares.indices, self.fabric.ports.device, entries)

    def _legs(self, asked: Connections) -> _Legs:
        if len(lost := np.flatnonzero(~self.joined(asked.sources, asked.targets))):
            self._no_route(asked, lost[0], "no working cables join their switches", "Choose connected hosts")
        owner = np.flatnonzero(asked.sources != asked.targets ^ 1)  # two adapters may be cabled back to back
        first, last = self.components(asked.sources), self.components(asked.targets)
        routed = owner[first[owner] != last[owner]]
        entry, exit = np.empty((2, len(routed)), np.int64)
        for a, b in np.unique([first[routed], last[routed]], axis=1).T.tolist():
            chosen = (first[routed] == a) & (last[routed] == b)
            entry[chosen], exit[chosen] = self._routers.between(a, b, asked.targets[routed[chosen]]) or (0, 0)
        router_us, targets = np.zeros(len(first)), asked.targets.copy()
        router_us[routed] = 2 * self._switch_us + self.cable_us(entry) + self.cable_us(exit)
        targets[routed] = entry
        rows = np.append(owner, routed)
        inner = Connections(
            np.append(asked.sources[owner], exit),
            np.append(targets[owner], asked.targets[routed]),
            asked.amounts[rows],
            asked.flows[rows] * self.entropy_values,
            None if asked.keys is None else asked.keys[rows],
        )
        return _Legs(inner, rows, np.tile(routed, 2), np.append(entry ^ 1, exit), router_us)

    def _follow_tables(self, legs: Connections, routes: Routes) -> tuple[Ints, Ints]:
        """Every hop, as a leg and an edge."""
        graph, lids = self.graph, routes.port_lids[legs.targets]
        here, last = graph.far_switch[legs.sources], graph.far_switch[legs.targets]
        moving, hops = np.arange(len(here)), [(here[:0], here[:0])]
        while len(moving := moving[here[moving] != last[moving]]):
            if len(lost := moving[lids[moving] >= routes.known[here[moving]]]):
                reason = "the dump of the tables is incomplete"
                self._no_route(legs, lost[0], reason, "Try --routing adaptive")
            edge = self._edge_at[here[moving], routes.tables[here[moving], lids[moving]]]
            if len(lost := moving[(edge == NONE) | (len(hops) > len(graph))]):
                reason = "the forwarding tables do not lead there"
                self._no_route(legs, lost[0], reason, "`railwright route` grades them")
            hops.append((moving, edge))
            here[moving] = graph.peer[edge]
        leg, edge = map(np.concatenate, zip(*hops, strict=True))
        return leg, edge

    @cached_property
    def _first_twin(self) -> Ints:
        return first_twins(self.graph, self._scheme, self._weight)

    def _by_twins(self, legs: Connections) -> Iterator[tuple[NextHops, Ints]]:
        """The legs that leave their switch for any of a set of twins, and the next hops to the first twin."""
        last = self.graph.far_switch[legs.targets]
        leaving = np.flatnonzero(self.graph.far_switch[legs.sources] != last)
        for first_twin, group in tracked(
            _split(leaving, self._first_twin[last[leaving]]), "Following routes"
        ):
            yield self.towards(first_twin), group

    def _each_twin(self, sets: NextHops, legs: Connections, group: Ints) -> Iterator[tuple[NextHops, Ints]]:
        """One of `_by_twins`, a destination switch at a time. Each step overwrites the last one's sets."""
        homes = self.graph.far_switch[legs.targets[group]]
        if (homes == sets.order[0]).all():
            yield sets, group
            return
        sets = movable(sets)
        for home, own in _split(group, homes):
            retarget(self.graph, sets, home)
            yield sets, own

    def _by_home(self, legs: Connections) -> Iterator[tuple[NextHops, Ints]]:
        """The legs that leave their switch, a destination switch at a time."""
        for sets, group in self._by_twins(legs):
            yield from self._each_twin(sets, legs, group)

    def _hashed_hops(self, legs: Connections, seed_index: int) -> Iterator[tuple[Ints, Ints, Floats]]:
        """Hops, as legs, edges and shares, by the same hash as `carry`."""
        graph, first, keys = self.graph, self.graph.far_switch[legs.sources], legs.hash_keys
        seed, load = np.array([self.seeds[seed_index]], np.int64), np.zeros((1, len(graph.peer)))
        for sets, group in self._by_home(legs):
            hashed = first[group], keys[group], legs.amounts[group], legs.flows[group].astype(np.int64)
            send = partial(hash_flows, graph.start, graph.peer, sets.arrays, self._kept, hashed, seed, load)
            count = send(np.empty((0, 2), np.int64))
            refuse_too_many(count)
            send(hops := np.empty((count, 2), np.int64))
            leg = group[hops[:, 0]]
            yield leg, hops[:, 1], 1 / legs.flows[leg]

    def _spread_hops(self, legs: Connections) -> Iterator[tuple[Ints, Ints, Floats]]:
        """Hops, as legs, edges and shares."""
        graph, first = self.graph, self.graph.far_switch[legs.sources]
        for sets, group in self._by_home(legs):
            for switch in np.unique(first[group]).tolist():
                sent, load = np.zeros(len(graph)), np.zeros(len(graph.peer))
                leg = group[first[group] == switch]
                sent[switch] = 1
                spread(graph.start, graph.peer, sets.arrays, self._weight, sent, load)
                edge = np.flatnonzero(load)
                refuse_too_many(len(leg) * len(edge))
                yield np.repeat(leg, len(edge)), np.tile(edge, len(leg)), np.tile(load[edge], len(leg))

    def _by_sets(self, legs: Connections) -> tuple[Floats, Floats]:
        graph = self.graph
        first, last = graph.far_switch[legs.sources], graph.far_switch[legs.targets]
        flows = int(legs.flows[first != last].sum())
        seeds = np.array(self.seeds[: _MOST_HASHES // max(flows, 1)], np.int64)
        self.hashed_evenly |= bool(self.seeds) and not len(seeds)
        load, delay_us = np.zeros((max(1, len(seeds)), len(graph.peer))), np.zeros(len(first))
        keys, no_hops = legs.hash_keys, np.empty((0, 2), np.int64)
        kept = self._kept if (self._kept < 1).any() else self._kept[:0]
        for shared, twins in self._by_twins(legs):
            if not len(seeds):
                sent = first[twins], last[twins], legs.amounts[twins]
                spread_to_twins(graph, shared, self._weight, sent, load[0])
            for sets, group in self._each_twin(shared, legs, twins):
                next_hops = graph.start, graph.peer, sets.arrays
                delay_us[group] = delays(*next_hops, self._delay_us, first[group])
                if len(seeds):
                    hashed = (
                        first[group],
                        keys[group],
                        legs.amounts[group],
                        legs.flows[group].astype(np.int64),
                    )
                    hash_flows(*next_hops, kept, hashed, seeds, load, no_hops)
        return load, delay_us

    def towards(self, switch: int) -> NextHops:
        if switch not in self._sets:
            if len(self._sets) * len(self.graph.peer) > _CACHED_EDGES:
                self._sets.clear()
            self._sets[switch] = self._scheme.towards(switch)
        return self._sets[switch]

    def _no_route(self, asked: Connections, row: int, reason: str, advice: str) -> NoReturn:
        a, b = self.fabric.devices.name[self.fabric.ports.device[[asked.sources[row], asked.targets[row]]]]
        raise RailwrightError(f"there is no route from {a} to {b}: {reason}. {advice}.")
