"""Relieve the hottest links, one table entry at a time.

Where a cable is missing, two destinations share a path down, and that path carries double. Moving some of
their sources to other allowed hops spreads the excess. An evenly loaded fabric is left as it is.
"""

import sys

import numpy as np

from railwright.base.kernels import kernel
from railwright.base.progress import tracked
from railwright.fabric.graph import SwitchGraph
from railwright.fabric.table import Floats, Ints
from railwright.routing.endpoints import Endpoints, SwitchEndpoints, Wiring
from railwright.routing.nexthops import HopArrays, Scheme

_MARGIN = 1.04  # over its fair share, before a link counts as hot
_MOST_PASSES = 12
_MOST_STEPS = 400_000_000  # destinations times switches times passes
_WORTHWHILE = 0.9  # a pass must cut the excess to this share of what it was


def balance(
    graph: SwitchGraph,
    scheme: Scheme,
    endpoints: Endpoints,
    wiring: Wiring,
    tables: Ints,
    pairs: Ints,
    limit: Floats,
    most_moves: int = sys.maxsize,
) -> None:
    """Relieve the edges whose load, `pairs`, is above their `limit`. `tables` and `pairs` change in place."""
    if (pairs <= limit).all():
        return
    leaves = np.flatnonzero(graph.adapters).tolist()
    steps = int((np.bincount(graph.component, graph.adapters) * np.bincount(graph.component)).sum())
    before = np.inf
    for _ in range(min(_MOST_PASSES, max(1, _MOST_STEPS // steps))):
        excess = float((np.maximum(pairs - limit, 0) ** 2).sum())
        if not 0 < excess < _WORTHWHILE * before:
            return
        before = excess
        for target in tracked(leaves, "Balancing"):
            sets, own = scheme.towards(target), endpoints.on(target)
            most_moves -= _relieve(wiring, sets.arrays, sets.hops, own, limit, most_moves, tables, pairs)
            if not most_moves:
                return


def fair_shares(graph: SwitchGraph, tier: Ints, pairs: Ints) -> Floats:
    """By edge, the load above which it is hot: that of similar edges, or what its own leaf cannot avoid."""
    if not pairs.any():
        return np.zeros(len(pairs))
    near, far = graph.near, graph.peer
    # In a tree, one destination's worth is never too much: splitting it would only make permutations collide.
    one_destination = np.bincount(graph.component, graph.adapters)[graph.component[near]]
    if tier.any() and (pairs <= one_destination).all():
        return one_destination.astype(float)
    rising = tier[far] >= tier[near]
    lower = np.where(rising, near, far)
    bundle = 2 * lower + rising  # a switch's cables up, or down to it
    mean = (np.bincount(bundle, pairs) / np.maximum(np.bincount(bundle), 1))[bundle]
    limit = np.empty(len(pairs))
    family = 2 * tier[lower] + rising
    for alike in (family == one for one in np.unique(family)):
        limit[alike] = max(pairs[alike].mean(), np.quantile(mean[alike], 0.75) * tier.any())
    if not tier.any():
        return limit * _MARGIN
    return np.asarray(np.maximum(np.maximum(limit, mean * (tier[lower] == 1)) * _MARGIN, one_destination))


@kernel
def _relieve(
    wiring: Wiring,
    sets: HopArrays,
    hops: Ints,
    endpoints: SwitchEndpoints,
    limit: Floats,
    most_moves: int,
    tables: Ints,
    pairs: Ints,
) -> int:
    """Move routes off hot edges, nearest the destination first: one entry there moves the most traffic.

    Returns the number of moves. Routes that are longer than the scheme's, as imported ones may be, stay.
    """
    start, peer = wiring[0].view(np.uint32), wiring[1].view(np.uint32)
    adapters, port, edge_at = wiring[3], wiring[4], wiring[5]
    order, count, edges = sets[0].view(np.uint32), sets[1].view(np.uint32), sets[2].view(np.uint32)
    lid, _, _, is_host = endpoints
    target = order[0]
    out = np.empty(len(count), np.uint32)
    hot = np.zeros(len(count), np.bool_)
    direct = np.ones(len(count), np.bool_)  # each hop from here is one nearer
    senders = np.empty(len(count), np.int64)
    moves = 0
    for d in range(len(lid)):
        if not is_host[d]:
            continue
        row = tables[lid[d]]
        for switch in order[1:]:
            cabled = edge_at[switch, row[switch]] >= 0
            edge = out[switch] = np.uint32(edge_at[switch, row[switch]])
            direct[switch] = cabled and hops[peer[edge]] == hops[switch] - 1 and direct[peer[edge]]
            hot[switch] = direct[switch] and (hot[peer[edge]] or pairs[edge] > limit[edge])
            senders[switch] = adapters[switch]
        senders[target] = 0
        for farthest in range(len(order) - 1, 0, -1):
            if direct[order[farthest]]:
                senders[peer[out[order[farthest]]]] += senders[order[farthest]]

        for switch in order[1:]:
            moved = senders[switch]
            if not hot[switch] or not moved or count[switch] < 2:
                continue
            edge = out[switch]
            while pairs[edge] <= limit[edge] and peer[edge] != target:
                edge = out[peer[edge]]
            if pairs[edge] <= limit[edge]:
                continue  # relieved since
            best, best_peak = -1, 0
            for i in range(start[switch], start[switch] + count[switch]):
                if not direct[peer[edges[i]]]:
                    continue
                # Both ways are equally long, so they can be walked in step until they meet.
                old, new, old_peak, new_peak = out[switch], edges[i], 0, 0
                while old != new:
                    if pairs[old] > limit[old]:
                        old_peak = max(old_peak, pairs[old])
                    new_peak = max(new_peak, pairs[new] + moved)
                    if peer[old] == peer[new]:
                        break
                    old, new = out[peer[old]], out[peer[new]]
                if new_peak < old_peak and (best < 0 or new_peak < best_peak):
                    best, best_peak = edges[i], new_peak
            if best < 0:
                continue
            old, new = out[switch], best
            while True:
                pairs[old] -= moved
                pairs[new] += moved
                if peer[old] == peer[new]:
                    break
                senders[peer[old]] -= moved
                senders[peer[new]] += moved
                old, new = out[peer[old]], out[peer[new]]
            out[switch], row[switch] = best, port[best]
            moves += 1
            if moves == most_moves:
                return moves
    return moves
