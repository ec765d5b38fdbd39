"""Forwarding tables from next-hop sets.

In a tree, each host adapter gets one downward path of its own, reserved on the least-reserved cables above
its leaf, and every switch that can joins that path. On an intact tree this is destination-mod-k routing.
Any other switch takes the cable that carries the fewest host pairs so far.
"""

from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from railwright.base.kernels import kernel
from railwright.base.progress import tracked
from railwright.fabric.graph import SwitchGraph
from railwright.fabric.routes import NO_PORT
from railwright.fabric.table import Ints
from railwright.routing.endpoints import Endpoints, SwitchEndpoints, Wiring
from railwright.routing.nexthops import HopArrays, Scheme

_NO_EDGE = np.uint32(2**32 - 1)
_FEW_SWITCHES = 64  # are routed in less time than a thread takes to start


def route_further_lids(
    graph: SwitchGraph, scheme: Scheme, endpoints: Endpoints, wiring: Wiring, tables: Ints
) -> None:
    """Route the further LIDs of ports with LMC, which exist to give their peers other paths.

    Each takes its first LID's next hop, moved by a fixed step through the allowed ones.
    That keeps an even load even. Steps are long, as neighbouring ports often lead to the same switch.
    """
    homes = np.repeat(np.arange(len(graph)), np.diff(endpoints.first))
    near, port, edge_at = graph.near, wiring.port, wiring.edge_at
    slot = np.arange(len(near)) - graph.start[near]
    for target in np.unique(homes[endpoints.span > 1]).tolist():
        sets, (lids, spans, exits, _) = scheme.towards(target), endpoints.on(target)
        others, allowed = sets.order[1:], slot < sets.count[near]
        count, place = sets.count[others], np.zeros(len(near), np.int64)
        place[sets.edges[allowed]] = slot[allowed]
        for lid, span, exit in zip(lids.tolist(), spans.tolist(), exits.tolist(), strict=True):
            steps = np.arange(1, span)[:, None] * np.maximum(count // span, 1)
            turned = (place[edge_at[others, tables[lid, others]]] + steps) % count
            tables[lid + 1 : lid + span, others] = port[sets.edges[graph.start[others] + turned]]
            tables[lid + 1 : lid + span, target] = exit


def fill_tables(
    graph: SwitchGraph, scheme: Scheme, endpoints: Endpoints, wiring: Wiring, width: int
) -> tuple[Ints, Ints]:
    """The tables, shape (LIDs, switches), and the host pairs on each edge."""
    tables = np.full((width, len(graph)), NO_PORT, np.uint8)
    pairs, reserved = np.zeros((2, len(graph.peer)), np.int64)
    turns = np.zeros(len(graph), np.int64)  # by switch, how many adapters of its component come earlier
    for component in np.unique(graph.component):
        members = graph.component == component
        turns[members] = np.cumsum(graph.adapters[members]) - graph.adapters[members]

    def fill_all(targets: Iterable[int]) -> None:
        for target in targets:
            sets, own = scheme.towards(target).arrays, endpoints.on(target)
            _fill(wiring, sets, own, scheme.tier, int(turns[target]), (tables, pairs, reserved))

    # Routes to hosts depend on those before them, so they keep their order. The rest depend on nothing.
    addressed = np.diff(endpoints.first) > 0
    hostless = np.flatnonzero(addressed & (graph.adapters == 0)).tolist()
    others = iter(hostless)
    with ThreadPoolExecutor(1) as helper:
        helped = helper.submit(fill_all, others) if len(hostless) > _FEW_SWITCHES else None
        try:
            fill_all(tracked(np.flatnonzero(addressed & (graph.adapters > 0)).tolist(), "Routing"))
            fill_all(others)
        finally:
            hostless.clear()  # so that the helper stops after Ctrl-C
        if helped:
            helped.result()
    return tables, pairs


@kernel
def _fill(
    wiring: Wiring, sets: HopArrays, endpoints: SwitchEndpoints, tier: Ints, turn: int, out: tuple[Ints, ...]
) -> None:
    """Route the destinations on switch `order[0]`, adding to each edge's `pairs` and `reserved`."""
    start, peer, reverse = wiring[0].view(np.uint32), wiring[1].view(np.uint32), wiring[2].view(np.uint32)
    adapters, port = wiring[3], wiring[4]
    order, count, edges = sets[0].view(np.uint32), sets[1].view(np.uint32), sets[2].view(np.uint32)
    feeders, back = sets[3].view(np.uint32), sets[4].view(np.uint32)
    lid, _, exit, is_host = endpoints
    tables, pairs, reserved = out
    target = order[0]
    chosen = np.full(len(count), _NO_EDGE, np.uint32)  # the edge that leaves a switch
    detour = np.empty(len(count), np.int32)  # hops to the reserved path
    queue = np.empty(len(count), np.uint32)
    senders = adapters.copy()
    farthest_first = order[:0:-1].copy()
    hostless, first_turn = farthest_first[adapters[farthest_first] == 0], turn
    # The entries of switches through which no host's route passes.
    idle = _in_turn((start, count, edges, port), hostless, turn, is_host.sum())

    for d in range(len(lid)):
        row = tables[lid[d]]
        row[target] = exit[d]
        if not is_host[d]:
            for switch in farthest_first:
                row[switch] = port[edges[start[switch] + np.uint32(lid[d] + switch) % count[switch]]]
            continue
        entries = idle[turn - first_turn]
        for switch in hostless:
            row[switch] = entries[switch]
        waiting = _reserve((start, peer, reverse, feeders, back), tier, target, turn, reserved, chosen, queue)
        turn += 1
        for i in range(waiting):
            detour[queue[i]] = 0
        done = 0
        while done < waiting:
            near = queue[done]
            done += 1
            further = detour[near] + 1
            for i in range(start[near], start[near] + feeders[near]):
                far, edge = peer[back[i]], reverse[back[i]]
                best = chosen[far]
                if best == _NO_EDGE:
                    chosen[far], detour[far] = edge, further
                    if feeders[far]:
                        queue[waiting] = far
                        waiting += 1
                elif detour[far] >= further and (
                    pairs[edge] < pairs[best] or (pairs[edge] == pairs[best] and edge < best)
                ):
                    chosen[far] = edge

        for switch in farthest_first:
            best, sent = chosen[switch], senders[switch]
            if best == _NO_EDGE:
                if not sent:
                    continue
                best = edges[start[switch] + np.uint32(turn + switch) % count[switch]]
                for i in range(start[switch], start[switch] + count[switch]):
                    if pairs[edges[i]] < pairs[best]:
                        best = edges[i]
            row[switch], chosen[switch] = port[best], _NO_EDGE
            if sent:
                pairs[best] += sent
                senders[peer[best]] += sent
                senders[switch] = adapters[switch]


@kernel
def _in_turn(hops: tuple[Ints, ...], switches: Ints, turn: int, hosts: int) -> Ints:
    """Table entries, shape (hosts, all switches), in which these switches take their next hops in turn."""
    start, count, edges, port = hops
    entries = np.empty((hosts, len(count)), np.uint8)
    if not hosts:
        return entries
    for switch in switches:
        first, ways = start[switch], count[switch]
        way = np.uint32(turn + 1 + switch) % ways
        for host in range(hosts):
            entries[host, switch] = port[edges[first + way]]
            way = np.uint32(way + 1 if way + 1 < ways else 0)
    return entries


@kernel
def _reserve(
    links: tuple[Ints, ...], tier: Ints, switch: int, turn: int, reserved: Ints, chosen: Ints, path: Ints
) -> int:
    """Reserve a `path` up from a leaf, and return its length. Among equal cables, hosts take turns."""
    start, peer, reverse, feeders, back = links
    length = 0
    while True:
        ways, own_tier = 0, tier[switch]
        for i in range(start[switch], start[switch] + feeders[switch]):
            ways += tier[peer[back[i]]] > own_tier
        if ways == 0:
            return length
        best, best_wait, place = -1, 0, -turn % ways  # in the queue for this turn
        for i in range(start[switch], start[switch] + feeders[switch]):
            edge = back[i]
            if tier[peer[edge]] > own_tier:
                wait = reserved[edge] * ways + place
                place = place + 1 if place + 1 < ways else 0
                if best < 0 or wait < best_wait:
                    best, best_wait = edge, wait
        reserved[best] += 1
        switch, turn = peer[best], turn // ways
        chosen[switch], path[length] = reverse[best], switch
        length += 1
