"""Twin leaves, which share one search for next hops.

Two leaves are twins if their ports lead to the same switches, in the same order and at the same rates, as do
those of a pod. Routes to twins differ only in the last hop, so a fabric needs a search for each pod and for
each leaf with a fault, and not one for every leaf.
"""

from dataclasses import replace

import numpy as np
from scipy.sparse import coo_array

from railwright.base.kernels import kernel
from railwright.fabric.graph import SwitchGraph
from railwright.fabric.table import Floats, Ints
from railwright.routing.multipath import spread
from railwright.routing.nexthops import HopArrays, NextHops, Scheme


def first_twins(graph: SwitchGraph, scheme: Scheme, rate: Floats) -> Ints:
    """By switch, the first of its twins, or itself. `rate` is by edge."""
    first, rank = np.arange(len(graph)), scheme.rank
    if rank is None:
        return first
    passes_on = graph.long_haul | (rank[graph.peer] > rank[graph.near])
    is_leaf = graph.adapters > 0
    is_leaf[graph.near[passes_on]] = False
    seen: dict[tuple[bytes, bytes], int] = {}
    for leaf in np.flatnonzero(is_leaf & (np.diff(graph.start) > 0)).tolist():
        edges = slice(graph.start[leaf], graph.start[leaf + 1])
        first[leaf] = seen.setdefault((graph.peer[edges].tobytes(), rate[edges].tobytes()), leaf)
    return first


def movable(sets: NextHops) -> NextHops:
    """A copy of the next hops for `retarget` to change. It has no feeders."""
    copies = {name: getattr(sets, name).copy() for name in ("order", "hops", "count", "edges")}
    return replace(sets, **copies, feeders=sets.feeders[:0], back=sets.back[:0])


def retarget(graph: SwitchGraph, sets: NextHops, twin: int) -> None:
    """Change the next hops to one leaf, in place, into those that a search would find to its twin."""
    _retarget(graph.start, graph.peer, graph.reverse, sets.arrays, sets.hops, twin)


@kernel
def _retarget(start: Ints, peer: Ints, reverse: Ints, sets: HopArrays, hops: Ints, new: int) -> None:
    order, count, edges, _, _ = sets
    old = order[0]
    if old == new:
        return
    count[old] = count[new] = 0
    place = 1
    while hops[order[place]] == 1:
        above = order[place]
        count[above] = 0
        for edge in range(start[above], start[above + 1]):
            if peer[edge] == old:
                edges[start[old] + count[old]] = reverse[edge]
                count[old] += 1
        place += 1
    for edge in range(start[new], start[new + 1]):
        above = peer[edge]
        edges[start[above] + count[above]] = reverse[edge]
        count[above] += 1
    while order[place] != new:
        place += 1
    order[0], order[place] = new, old
    hops[old], hops[new] = hops[new], 0


def spread_to_twins(
    graph: SwitchGraph, sets: NextHops, rate: Floats, legs: tuple[Ints, Ints, Floats], load: Floats
) -> None:
    """Add to `load` the legs that spread from a first switch to a last, which is a twin of the sets' target.

    All are sent to that target at once, and then the last hop of each is moved to its own switch.
    """
    first, last, amounts = legs
    target, next_hops = sets.order[0], (graph.start, graph.peer, sets.arrays)
    sent = np.bincount(first, amounts, len(graph)).astype(np.float64)
    if (last == target).all():
        spread(*next_hops, rate, sent, load)
        return
    uplinks, from_target = np.arange(graph.start[target], graph.start[target + 1]), sent[target]
    own = np.zeros(len(load))
    spread(*next_hops, rate, sent, own)
    arrives_by = _last_hops(*next_hops, graph.reverse, sent, own)
    arrives_by[target] = rate[uplinks] / rate[uplinks].sum()  # from one twin to another, up as down
    own[uplinks] = from_target * arrives_by[target]
    twins, twin = np.unique(last, return_inverse=True)
    downlinks = graph.reverse[graph.start[twins][:, None] + np.arange(len(uplinks))]
    own[graph.reverse[uplinks]] = 0
    to_each = coo_array((amounts, (twin, first)), (len(twins), len(graph))).tocsr()
    own[downlinks] = np.asarray(to_each @ arrives_by)
    load += own


@kernel
def _last_hops(start: Ints, peer: Ints, sets: HopArrays, reverse: Ints, sent: Floats, load: Floats) -> Floats:
    """(switches, the target's cables): the share of what each switch `sent` that arrives by each cable."""
    order, count, edges, _, _ = sets
    target = order[0]
    cables = start[target + 1] - start[target]
    share = np.zeros((len(count), cables))
    # The cables that a switch reaches lie in this range. Above the leaves, that is usually one cable.
    low, high = np.full(len(count), cables), np.zeros(len(count), np.int64)
    for switch in order[1:]:
        if sent[switch] == 0:
            continue
        for edge in edges[start[switch] : start[switch] + count[switch]]:
            far, part = peer[edge], load[edge] / sent[switch]
            if far == target:
                cable = reverse[edge] - start[target]
                share[switch, cable] = part
                low[switch], high[switch] = min(low[switch], cable), max(high[switch], cable + 1)
            else:
                for cable in range(low[far], high[far]):
                    share[switch, cable] += part * share[far, cable]
                low[switch], high[switch] = min(low[switch], low[far]), max(high[switch], high[far])
    return share
