"""Up/down: switches are ranked, and a route never rises after it has descended.

No mix of such routes can make a credit loop, on any wiring and on one virtual lane.
"""

from dataclasses import dataclass

import numpy as np
from scipy.sparse.csgraph import breadth_first_order

from railwright.fabric.graph import SwitchGraph
from railwright.fabric.table import NONE, Ints
from railwright.routing.nexthops import NextHops, Scheme, search

NAME = "updn"


@dataclass(frozen=True)
class Ranking:
    """An order of the switches, which says whether a hop rises or descends."""

    rank: Ints  # (switches,) 0 is the top; a hop to a lower number rises
    parent: Ints  # (switches,) a neighbour of a lower number; `NONE` at the top of a connected component


def scheme(graph: SwitchGraph, tops: Ints) -> Scheme:
    """Up/down, ranked outward from one switch with hosts. In a tree, every shortest route stays legal."""
    rank, parent = np.full((2, len(graph)), NONE, np.int32)
    degree, ranked = graph.degree, 0
    for top in np.lexsort((-degree, graph.adapters == 0, ~np.isin(np.arange(len(graph)), tops))).tolist():
        if rank[top] == NONE:
            order, found_from = breadth_first_order(graph.neighbours, top)
            rank[order], parent[order[1:]] = ranked + np.arange(len(order)), found_from[order[1:]]
            ranked += len(order)
    return ranked_scheme(NAME, graph, Ranking(rank, parent), np.zeros(len(graph), np.int32))


def ranked_scheme(engine: str, graph: SwitchGraph, ranking: Ranking, tier: Ints) -> Scheme:
    """The shortest routes that never rise after they descend in this ranking."""
    component_size = np.bincount(graph.component)[graph.component]

    def towards(target: int) -> NextHops:
        found = search(graph, target, ranking.rank)
        if len(found.order) == component_size[target]:
            return found
        # Every way down from the top meets a switch that would rather rise again. Keep one way open.
        must_descend, switch = np.zeros(len(graph), np.bool_), target
        while switch != NONE:
            must_descend[switch], switch = True, ranking.parent[switch]
        return search(graph, target, ranking.rank, must_descend)

    return Scheme(engine, towards, tier, top=np.flatnonzero(ranking.parent == NONE), rank=ranking.rank)
