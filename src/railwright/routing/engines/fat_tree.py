"""The fat-tree engine: up/down in an order that suits a tree, however broken, and needs no list of roots.

Ranking by tier alone strands hosts that share no top switch, which happens in most real trees. So the
top of the order is one leaf, followed by the switches above it: that part of the tree is turned upside
down. The rest follow from the highest tier down, each after a switch that it is cabled to. Every
switch can then rise to the one top and descend to any other, and an ordinary route up and down the
tiers stays legal, because it still turns only once.
"""

import heapq
from collections import deque

import numpy as np

from railwright.fabric.graph import SwitchGraph
from railwright.fabric.table import NONE, Ints
from railwright.routing.engines.up_down import Ranking, ranked_scheme
from railwright.routing.nexthops import Scheme

NAME = "fat-tree"


def scheme(graph: SwitchGraph, tier: Ints, tops: Ints) -> Scheme:
    """Up/down next hops in the tree's order. `tops` are the roots to keep in a repair."""
    return ranked_scheme(NAME, graph, rank_tree(graph, tier, tops), tier.astype(np.int32))


def rank_tree(graph: SwitchGraph, tier: Ints, tops: Ints) -> Ranking:
    """The switches of each connected component in the tree's order."""
    rank, parent, seen = [NONE] * len(graph), [NONE] * len(graph), [False] * len(graph)
    degree, tiers = graph.degree, tier.tolist()
    first, neighbours = graph.neighbours.indptr.tolist(), graph.neighbours.indices
    ranked, was_top = 0, np.isin(np.arange(len(graph)), tops) & (degree > 0)  # a repair keeps its order
    # The best-connected leaf of a connected component goes on top: it has the most of the tree above it.
    for top in np.lexsort((-(graph.neighbours @ degree), -degree, tier != 1, ~was_top)).tolist():
        if seen[top]:
            continue
        seen[top] = True
        waiting = [(0, top)]
        while waiting:
            climbing = deque([heapq.heappop(waiting)[1]])
            while climbing:
                switch = climbing.popleft()
                rank[switch], ranked = ranked, ranked + 1
                for other in neighbours[first[switch] : first[switch + 1]].tolist():
                    if seen[other]:
                        continue
                    seen[other], parent[other] = True, switch
                    if tiers[other] > tiers[switch]:
                        climbing.append(other)
                    else:
                        heapq.heappush(waiting, (-tiers[other], other))
    return Ranking(np.array(rank, np.int32), np.array(parent, np.int32))
