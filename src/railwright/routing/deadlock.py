"""Grade routes that may take any of their next hops, as under adaptive routing and ECMP."""

import numpy as np

from railwright.base.kernels import kernel
from railwright.base.progress import tracked
from railwright.fabric.graph import SwitchGraph
from railwright.fabric.table import Flags, Ints
from railwright.routing.nexthops import HopArrays, Scheme
from railwright.routing.twins import first_twins


def grade_scheme(graph: SwitchGraph, scheme: Scheme, homes: Ints) -> tuple[int, bool]:
    """The pairs without a route in their connected component, and whether one lane can have a credit loop.

    `homes` has the switch of each adapter. Without a loop here, no choice among the next hops has one.
    """
    most_edges = int(np.diff(graph.start).max(initial=0))
    waits = np.zeros((len(graph.peer), most_edges // 64 + 1), np.dtype("<u8"))
    adapters = np.bincount(homes, minlength=len(graph))
    unreachable = int((np.bincount(graph.component[homes]) ** 2).sum())
    homes = np.flatnonzero(adapters)
    first_twin = first_twins(graph, scheme, np.ones(len(graph.peer)))[homes]
    for first in tracked(np.unique(first_twin).tolist(), "Following routes"):
        twins = homes[first_twin == first]
        sets = scheme.towards(int(twins[0]))
        unreachable -= int(adapters[twins].sum() * adapters[sets.order].sum())
        _add_waits((graph.start, graph.peer, graph.reverse), sets.arrays, twins, adapters > 0, waits)
    return unreachable, _has_cycle(graph.start, graph.peer, waits)


@kernel
def _add_waits(wiring: tuple[Ints, ...], sets: HopArrays, twins: Ints, sends: Flags, waits: Ints) -> None:
    """For each edge that traffic takes, set a bit for each edge by which the far switch may send it on.

    The traffic is to the sets' target, which is the first of `twins`, and to the others of those.
    """
    start, peer, reverse = wiring
    order, count, edges, _, _ = sets
    onward = np.zeros((len(count), waits.shape[1]), np.uint64)
    for switch in order[:0:-1]:
        if sends[switch]:
            for i in range(start[switch], start[switch] + count[switch]):
                sends[peer[edges[i]]] = True
                bit = edges[i] - start[switch]
                onward[switch, bit // 64] |= np.uint64(1) << np.uint64(bit % 64)
    for twin in twins[1:]:
        for up in range(start[twin], start[twin + 1]):
            bit = reverse[up] - start[peer[up]]
            onward[peer[up], bit // 64] |= np.uint64(1) << np.uint64(bit % 64)
    for switch in order[1:]:
        if sends[switch]:
            for i in range(start[switch], start[switch] + count[switch]):
                for word in range(waits.shape[1]):
                    waits[edges[i], word] |= onward[peer[edges[i]], word]
    if len(twins) == 1:
        return
    for twin in twins:  # sends to every other twin, and not back to itself
        for up in range(start[twin], start[twin + 1]):
            waits[up] |= onward[peer[up]]
            for parallel in range(start[twin], start[twin + 1]):
                if peer[parallel] == peer[up]:
                    bit = reverse[parallel] - start[peer[up]]
                    waits[up, bit // 64] &= ~(np.uint64(1) << np.uint64(bit % 64))


@kernel
def _has_cycle(start: Ints, peer: Ints, waits: Ints) -> bool:
    """Drain each edge that waits only for drained ones. Any that are left wait for a cycle."""
    blocked = np.full((len(start) - 1, waits.shape[1]), ~np.uint64(0))  # by switch, a bit for each edge
    left, drained_any = len(peer), True
    while drained_any:
        drained_any = False
        for switch in range(len(blocked)):
            for edge in range(start[switch], start[switch + 1]):
                word, bit = divmod(edge - start[switch], 64)
                own = blocked[switch, word] & np.uint64(1) << np.uint64(bit)
                held = np.uint64(0)
                for onward in range(waits.shape[1]):
                    held |= waits[edge, onward] & blocked[peer[edge], onward]
                if own and not held:
                    blocked[switch, word] ^= own
                    left, drained_any = left - 1, True
    return left > 0
