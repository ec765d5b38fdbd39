"""Follow any forwarding tables from every host adapter to every other in its subnet."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from railwright.base.kernels import kernel
from railwright.base.progress import tracked
from railwright.fabric.graph import SwitchGraph
from railwright.fabric.model import Fabric
from railwright.fabric.routes import Routes
from railwright.fabric.table import NONE, Flags, Ints
from railwright.routing.endpoints import Wiring, wiring_of

DELIVERED, DROPPED, LOOPING, UNKNOWN = range(4)  # what becomes of a packet

_UNSEEN, _OPEN = -1, -2
_ENTRIES_AT_ONCE = 2**22  # a kernel does not heed Ctrl-C


@dataclass(frozen=True)
class Walk:
    """The outcome of following the tables between all pairs."""

    outcomes: Ints  # (4,) ordered pairs of adapters, by what becomes of them
    examples: Ints  # (4, 3) by outcome: the source's switch, the destination's port, and the deciding switch
    pairs: Ints  # (edges,)
    # (edges, most edges of a switch): bit 2a + b is set if a route takes this edge on lane a and then that
    # edge of the far switch on lane b.
    waits: Ints
    lmc_outcomes: Ints  # (4,) routes from an adapter to the further LIDs of a port with LMC


def walk(fabric: Fabric, graph: SwitchGraph, routes: Routes, adapters: Ints) -> Walk:
    """Follow the tables among these adapter ports, which are cabled to the graph, by their first LIDs."""
    result = Walk(
        np.zeros(4, np.int64),
        np.full((4, 3), NONE, np.int64),
        np.zeros(len(graph.peer), np.int64),
        np.zeros((len(graph.peer), int(np.diff(graph.start).max(initial=0))), np.uint8),
        np.zeros(4, np.int64),
    )
    lanes, homes = routes.lanes, graph.far_switch[adapters]
    group: Ints = np.zeros(len(graph.peer), np.int8)
    mark = group
    if lanes:
        group, mark = lanes.group[graph.directed_link], lanes.mark[graph.directed_link]
    datelines = lanes is not None and lanes.rule == "dateline"
    tables, wiring = np.ascontiguousarray(routes.tables.T), wiring_of(fabric, graph)
    tables.flags.writeable = False  # as it may be already, which would be another kernel to compile
    subnets = fabric.devices.subnet[graph.devices[homes]]
    for subnet in np.unique(subnets):
        ports, home = adapters[subnets == subnet], homes[subnets == subnet]
        sources = np.unique(home, return_counts=True)
        given = wiring, (group, mark, datelines), tables, routes.known.astype(np.int32), sources
        lids, exits = routes.port_lids[ports].astype(np.int32), fabric.ports.number[ports ^ 1]
        totals = result.outcomes, result.examples, result.pairs, result.waits
        _walk_in_parts(given, (ports, home, lids, exits), totals)
        spans = np.where(lids > 0, 1 << fabric.ports.lmc[ports].astype(int), 0)
        for step in range(1, spans.max()):
            has = (step < spans) & (lids + step < len(tables))
            targets = ports[has], home[has], lids[has] + step, exits[has]
            unused = result.examples.copy(), result.pairs.copy()
            _walk_in_parts(given, targets, (result.lmc_outcomes, *unused, result.waits))
    return result


def _walk_in_parts(given: tuple[Any, ...], targets: tuple[Ints, ...], totals: tuple[Ints, ...]) -> None:
    wiring, lanes, tables, known, sources = given
    size = max(1, _ENTRIES_AT_ONCE // len(known))
    for first in tracked(range(0, len(targets[0]), size), "Following routes"):
        part = tuple(column[first : first + size] for column in targets)
        _walk(wiring, lanes, tables, known, sources, part, totals)


@kernel
def _walk(
    wiring: Wiring,
    lanes: tuple[Ints, Ints, bool],
    tables: Ints,
    known: Ints,
    source_counts: tuple[Ints, Ints],
    targets: tuple[Ints, ...],
    totals: tuple[Ints, ...],
) -> None:
    start, peer, _, _, _, edge_at = wiring
    group, mark, datelines = lanes
    sources, weights = source_counts
    target, home, lid, exit = targets
    outcomes, examples, pairs, waits = totals
    switches = len(known)
    outcome = np.full(switches, _UNSEEN, np.int8)
    out = np.empty(switches, np.int32)  # the edge that leaves each
    place = np.empty(switches, np.int32)  # the switch that decides its outcome
    trail, order = np.empty(switches, np.int32), np.empty(switches, np.int32)
    senders = np.zeros(switches, np.int64)
    ahead: Flags = np.zeros(switches, np.bool_)  # a dateline is still to come in this dimension
    used = np.zeros(switches, np.uint8)  # a bit for each lane on which packets leave
    for d in range(len(lid)):
        row, found = tables[lid[d]], 0
        for source in sources:
            switch, length = source, 0
            while outcome[switch] == _UNSEEN:
                outcome[switch], trail[length] = _OPEN, switch
                length += 1
                known_here = 0 < lid[d] < known[switch]
                out[switch] = edge_at[switch, row[switch]] if known_here else -1
                if out[switch] < 0:
                    arrived = switch == home[d] and row[switch] == exit[d]
                    outcome[switch] = DELIVERED if arrived else DROPPED
                    if lid[d] and not known_here:
                        outcome[switch] = UNKNOWN
                    place[switch] = switch
                else:
                    switch = peer[out[switch]]
            if outcome[switch] == _OPEN:
                outcome[switch], place[switch] = LOOPING, switch
            for i in range(length - 1, -1, -1):
                here = order[found] = trail[i]
                found += 1
                outcome[here], place[here], senders[here], used[here] = outcome[switch], place[switch], 0, 0
                edge = out[here]
                ahead[here] = False
                if datelines and edge >= 0:
                    after = out[peer[edge]]
                    same_dimension = after >= 0 and group[after] == group[edge]
                    ahead[here] = mark[edge] or (same_dimension and ahead[peer[edge]])
        for i in range(len(sources)):
            source = sources[i]
            senders[source], used[source] = weights[i], 1 << ahead[source]
            if weights[i] > (source == home[d]):
                outcomes[outcome[source]] += weights[i] - (source == home[d])
                if examples[outcome[source], 0] < 0:
                    examples[outcome[source], 0], examples[outcome[source], 1] = source, target[d]
                    examples[outcome[source], 2] = place[source]

        for i in range(found - 1, -1, -1):  # each switch comes before the next on its way
            switch = order[i]
            edge, outcome[switch] = out[switch], _UNSEEN
            if edge < 0:
                continue
            far = peer[edge]
            pairs[edge] += senders[switch]
            senders[far] += senders[switch]
            after = out[far]
            for lane in range(2):
                if after >= 0 and (used[switch] >> lane & 1 or (lane == 0 and used[switch] == 0)):
                    onward = int(mark[edge])
                    if datelines:
                        onward = lane if group[after] == group[edge] else int(ahead[far])
                    used[far] |= 1 << onward
                    waits[edge, after - start[far]] |= 1 << (2 * lane + onward)
