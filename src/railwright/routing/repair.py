"""Repair forwarding tables after a failure, changing only the entries that must change."""

import numpy as np

from railwright.base.kernels import kernel
from railwright.base.progress import tracked
from railwright.fabric.graph import SwitchGraph
from railwright.fabric.model import Fabric
from railwright.fabric.routes import NO_PORT, Routes
from railwright.fabric.table import NONE, Ints
from railwright.routing.endpoints import Endpoints, SwitchEndpoints, Wiring, wiring_of
from railwright.routing.nexthops import HopArrays, Scheme


def repair_tables(
    scheme: Scheme, endpoints: Endpoints, wiring: Wiring, tables: Ints, pairs: Ints, *, strict: bool
) -> None:
    """Repair `tables` (LIDs, switches) in place. `pairs` is the load on each edge before the failure.

    A `strict` repair also replaces entries that work but that the scheme does not allow, so its promise of
    no deadlock holds. Entries for what cannot be reached are left, as changing them would fix nothing.
    """
    for target in tracked(np.flatnonzero(np.diff(endpoints.first)).tolist(), "Repairing"):
        _repair(wiring, scheme.towards(target).arrays, endpoints.on(target), strict, tables, pairs)


def moved_pairs(fabric: Fabric, graph: SwitchGraph, old: Routes, new: Routes, adapters: Ints) -> int:
    """The ordered pairs of these adapter ports whose route meets a table entry that has changed."""
    homes, lids = graph.far_switch[adapters], new.port_lids[adapters]
    changed = np.ascontiguousarray((new.tables != old.tables).T)
    senders, wiring = np.bincount(homes, minlength=len(graph)), wiring_of(fabric, graph)
    moved = 0
    for port in np.flatnonzero(changed[lids].any(axis=1)).tolist():
        lid, home = lids[port], homes[port]
        sources = np.flatnonzero(senders * (graph.component == graph.component[home]))
        here = sources
        for _ in range(len(graph)):  # which no route without a loop exceeds
            met, edge = changed[lid, here], wiring.edge_at[here, new.tables[here, lid]]
            moved += int((senders[sources] - (sources == home))[met].sum())
            onward = ~met & (edge != NONE)
            sources, here = sources[onward], graph.peer[edge[onward]]
            if not len(here):
                break
    return moved


@kernel
def _repair(
    wiring: Wiring, sets: HopArrays, endpoints: SwitchEndpoints, strict: bool, tables: Ints, pairs: Ints
) -> None:
    start, peer, _, adapters, port, edge_at = wiring
    order, count, edges, _, _ = sets
    lid, span, exit, is_host = endpoints
    target = order[0]
    allowed = np.zeros(len(peer), np.bool_)
    for switch in order:
        for i in range(start[switch], start[switch] + count[switch]):
            allowed[edges[i]] = True
    works = np.zeros(len(count), np.bool_)
    senders = np.zeros(len(count), np.int64)
    for d in range(len(lid)):
        for address in range(lid[d], lid[d] + span[d]):
            row = tables[address]
            row[target], works[target] = exit[d], True
            for switch in order[1:]:
                works[switch], senders[switch] = False, adapters[switch] * is_host[d]
            for farthest in range(len(order) - 1, 0, -1):
                edge = edge_at[order[farthest], row[order[farthest]]]
                if edge >= 0 and allowed[edge]:
                    senders[peer[edge]] += senders[order[farthest]]
            spreading = not strict
            while spreading:
                spreading = False
                for switch in order[1:]:
                    edge = edge_at[switch, row[switch]]
                    if not works[switch] and edge >= 0 and works[peer[edge]]:
                        works[switch] = spreading = True

            for switch in order[1:]:  # nearest first, so every allowed hop leads to a switch that works
                edge = edge_at[switch, row[switch]] if row[switch] != NO_PORT else -1
                if works[switch] or (edge >= 0 and allowed[edge]):
                    continue
                best, best_cost = -1, 0
                for i in range(start[switch], start[switch] + count[switch]):
                    edge, cost = edges[i], pairs[edges[i]] ** 2
                    while peer[edge] != target:
                        edge = edge_at[peer[edge], row[peer[edge]]]
                        cost += pairs[edge] ** 2
                    if best < 0 or cost < best_cost:
                        best, best_cost = edges[i], cost
                row[switch], edge = port[best], best
                pairs[edge] += senders[switch]
                while peer[edge] != target:
                    edge = edge_at[peer[edge], row[peer[edge]]]
                    pairs[edge] += senders[switch]
