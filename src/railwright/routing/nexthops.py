"""Next-hop sets: for one destination switch, the cables by which each other switch may forward."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from railwright.base.kernels import kernel
from railwright.fabric.graph import SwitchGraph
from railwright.fabric.routes import Lanes
from railwright.fabric.table import Flags, Ints

HopArrays: TypeAlias = tuple[Ints, Ints, Ints, Ints, Ints]  # `order`, `count`, `edges`, `feeders`, `back`


@dataclass(frozen=True)
class NextHops:
    """Every switch's allowed next hops to one destination switch.

    Switch s may forward by `edges[start[s] : start[s] + count[s]]`, with the graph's `start`.
    The same cables seen from their other ends are `back[start[s] : start[s] + feeders[s]]`.
    """

    order: Ints  # the switches that reach the destination, nearest first; it is the first itself
    hops: Ints  # (switches,) to the destination, or `NONE`
    count: Ints  # (switches,)
    edges: Ints  # (edges,)
    feeders: Ints
    back: Ints

    @property
    def arrays(self) -> HopArrays:
        """As the kernels take them."""
        return self.order, self.count, self.edges, self.feeders, self.back


@dataclass(frozen=True)
class Scheme:
    """An engine's rule for next hops. The sets are found on demand, as storing them would take gigabytes."""

    engine: str
    towards: Callable[[int], NextHops]
    tier: Ints  # (switches,) in a tree; else all 0
    lanes: Lanes | None = None  # that keep it free of deadlock, if one is not enough
    top: Ints | None = None  # the up/down root of each connected component
    rank: Ints | None = None  # (switches,) the order given to `search`, if no other rule applies


class Unsuited(Exception):
    """An engine cannot route this wiring. The message says why."""


def search(
    graph: SwitchGraph,
    target: int,
    rank: Ints | None = None,
    must_descend: Flags | None = None,
    usable: Flags | None = None,
    unranked: Flags | None = None,
) -> NextHops:
    """All the shortest routes to a switch. With a `rank`, those that never rise after they descend.

    `usable` marks edges from the side nearer the target: a route may run against those alone. After an
    `unranked` edge, marked likewise, a route may rise again.
    """
    order, hops, count, feeders = np.empty((4, len(graph)), np.int32)
    edges, back = np.empty((2, len(graph.peer)), np.int32)
    rank = np.zeros(len(graph), np.int32) if rank is None else rank
    must_descend = np.zeros(len(graph), np.bool_) if must_descend is None else must_descend
    usable = np.zeros(0, np.bool_) if usable is None else usable
    unranked = np.zeros(0, np.bool_) if unranked is None else unranked
    wiring = graph.start, graph.peer, graph.reverse
    sets = order, count, edges, feeders, back
    reached = _search(wiring, (rank, must_descend, usable, unranked), int(target), sets, hops)
    return NextHops(order[:reached], hops, count, edges, feeders, back)


@kernel
def _search(
    wiring: tuple[Ints, ...],
    rules: tuple[Ints, Flags, Flags, Flags],
    target: int,
    sets: HopArrays,
    hops: Ints,
) -> int:
    """Breadth first from the target. A table cannot tell how a packet arrived, so a route may descend
    only to a switch whose own next hops all descend."""
    start, peer, reverse = wiring[0].view(np.uint32), wiring[1].view(np.uint32), wiring[2]
    rank, must_descend, usable, unranked = rules
    order, count, edges, feeders, back = sets
    hops[:], feeders[:] = -1, 0
    away = hops.view(np.uint32)  # in which a switch that is not reached is the farthest of all
    free = start[:-1].copy()  # by switch, the place in `edges` of its next one
    rises = np.zeros(len(hops), np.bool_)
    order[0], hops[target] = target, 0
    done, reached, restricted, has_unranked = 0, 1, len(usable) > 0, len(unranked) > 0
    while done < reached:
        near = np.uint32(order[done])
        done += 1
        distance, fed = hops[near] + 1, start[near]
        if reached == len(hops) and distance > hops[order[reached - 1]]:
            break  # the farthest switches feed nothing, and in a tree they hold half the edges
        near_rank, near_rises = rank[near], rises[near]
        for edge in range(start[near], start[near + 1]):
            far = peer[edge]
            if away[far] < distance or (restricted and not usable[edge]):
                continue
            if not (has_unranked and unranked[edge]):
                if near_rank < rank[far]:
                    if must_descend[far]:
                        continue
                    rises[far] = True
                elif near_rises:
                    continue
            if away[far] > distance:
                away[far], order[reached] = distance, far
                reached += 1
            slot = free[far]
            edges[slot], free[far], back[fed] = reverse[edge], slot + 1, edge
            fed += np.uint32(1)
        feeders[near] = fed - start[near]
    for switch in range(len(hops)):
        count[switch] = free[switch] - start[switch]
    return reached
