"""How good forwarding tables are, whoever made them, and how good any could be."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import breadth_first_order, connected_components

from railwright.fabric.distances import distances
from railwright.fabric.graph import SwitchGraph
from railwright.fabric.model import Fabric
from railwright.fabric.routes import Routes
from railwright.fabric.table import Ints
from railwright.routing.walk import DROPPED, LOOPING, UNKNOWN, Walk, walk


def least_max_load(graph: SwitchGraph, tier: Ints, hosts: Ints) -> int:
    """A lower bound on the busiest link's load under any tables. `hosts` counts each switch's adapters.

    It is the largest of three. All that leaves a switch, a pod, or the first n switches shares the cables
    out of them. All hops together share all cables. A table has one port for each destination, so a host
    on a switch with one neighbour is reached by just one of its cables.
    """
    if not len(graph.peer):
        return 0
    near, far = graph.near, graph.peer
    in_component = np.bincount(graph.component, hosts)
    groupings: list[Ints] = [np.arange(len(graph))]
    for level in range(2, int(tier.max())):
        below = (tier <= level).astype(np.int32)
        lower_tiers = (graph.neighbours * below * below[:, None]) > 0
        groupings.append(connected_components(lower_tiers, directed=False)[1])
    bound = 0.0
    for group in groupings:
        inside = np.bincount(group, hosts)
        cables = np.bincount(group[near], group[near] != group[far], group.max() + 1)
        others = in_component[graph.component[np.unique(group, return_index=True)[1]]] - inside
        bound = max(bound, float((inside * others / np.maximum(cables, 1)).max()))
    stub = graph.degree == 1
    most = np.ceil(hosts[stub] / np.diff(graph.start)[stub])
    bound = max(bound, float((most * (in_component[graph.component] - hosts)[stub]).max(initial=0)))
    if len(in_component) == 1:
        onward, size = near < far, len(graph)
        opened, closed = (np.bincount(end[onward], minlength=size) for end in (near, far))
        crossing = np.cumsum(opened - closed)
        first = np.cumsum(hosts)
        bound = max(bound, float((first * (in_component[0] - first) / np.maximum(crossing, 1)).max()))
    hops = distances(replace(graph, adapters=hosts))
    if hops.exact:
        all_hops = hops.mean_hops * float((in_component * (in_component - 1)).sum())
        bound = max(bound, all_hops / len(graph.peer))
    return int(np.ceil(bound - 1e-6))


_HOTTEST = 5


@dataclass(frozen=True)
class LinkLoad:
    """A directed link, and how many pairs are routed over it."""

    link: str
    pairs: int


@dataclass(frozen=True)
class Grade:
    """The quality of forwarding tables. Pairs are ordered pairs of host adapters in one subnet."""

    pairs: int
    unreachable_pairs: int  # dropped, or sent round in circles
    looping_pairs: int  # the latter
    unknown_pairs: int  # their route meets a table that the dump lacks
    faults: tuple[str, ...]  # an example of each of those
    broken_lmc_routes: int  # from an adapter to a port's further LIDs, which no pair counts
    credit_loop: bool  # among routes between hosts, on the virtual lanes that the engine uses
    credit_cycle: tuple[str, ...]  # the links of one such loop, each waiting for the next
    virtual_lanes: int
    max_link_load: int  # pairs over the busiest direction of a cable between switches
    mean_link_load: float
    hottest_links: tuple[LinkLoad, ...]


@dataclass(frozen=True)
class GradeRows:
    """What a `Grade` names, in its order, as rows of the fabric. A link is the port that it leaves by."""

    fault_switches: list[int]  # where each of its `faults` happens
    credit_cycle: list[int]
    hottest_links: list[int]


def grade_tables(
    fabric: Fabric, graph: SwitchGraph, routes: Routes, adapters: Ints
) -> tuple[Grade, GradeRows]:
    """Follow the tables between every two of these adapter ports."""
    walked = walk(fabric, graph, routes, adapters)
    pairs, outcomes, cycle = walked.pairs, walked.outcomes.tolist(), credit_cycle(graph, walked.waits)

    def link(edge: int, lane: int | None = None) -> str:
        name = fabric.link_name(graph.directed_link[edge])
        return f"{name} on lane {lane}" if lane is not None and routes.lanes else name

    hottest = [edge for edge in np.argsort(-pairs, kind="stable")[:_HOTTEST].tolist() if pairs[edge]]
    faults = _faults(fabric, graph, routes, walked)
    grade = Grade(
        pairs=sum(outcomes),
        unreachable_pairs=outcomes[DROPPED] + outcomes[LOOPING],
        looping_pairs=outcomes[LOOPING],
        unknown_pairs=outcomes[UNKNOWN],
        faults=tuple(text for _, text in faults),
        broken_lmc_routes=int(walked.lmc_outcomes[[DROPPED, LOOPING]].sum()),
        credit_loop=bool(cycle),
        credit_cycle=tuple(link(edge, lane) for edge, lane in cycle),
        virtual_lanes=2 if routes.lanes else 1,
        max_link_load=int(pairs.max(initial=0)),
        mean_link_load=float(pairs.mean()) if len(pairs) else 0.0,
        hottest_links=tuple(LinkLoad(link(edge), int(pairs[edge])) for edge in hottest),
    )
    return grade, GradeRows(
        [switch for switch, _ in faults],
        [int(graph.directed_link[edge]) for edge, _ in cycle],
        graph.directed_link[hottest].tolist(),
    )


def _faults(fabric: Fabric, graph: SwitchGraph, routes: Routes, walked: Walk) -> list[tuple[int, str]]:
    """An example of each way in which packets fail to arrive, with the switch where that happens."""
    faults = []
    for outcome, what in (
        (DROPPED, "is dropped at"),
        (LOOPING, "goes round in a circle through"),
        (UNKNOWN, "needs the missing table of"),
    ):
        source, port, place = walked.examples[outcome]
        if walked.outcomes[outcome]:
            first, last = fabric.devices.name[graph.devices[[source, place]]]
            lid = routes.port_lids[port]
            fault = f"(LID {lid}) {what} {last}" if lid else "has no LID to go to"
            text = f"A packet from {first} to {fabric.port_name(port)} {fault}."
            faults.append((int(graph.devices[place]), text))
    return faults


def credit_cycle(graph: SwitchGraph, waits: Ints) -> list[tuple[int, int]]:
    """A short cycle of (edge, lane) that wait for one another, or none."""
    edge, onward = np.divmod(np.flatnonzero(waits != 0), max(waits.shape[1], 1))
    bits, after = waits[edge, onward], graph.start[graph.peer[edge]] + onward
    lanes = [(bits >> bit & 1 == 1, *divmod(bit, 2)) for bit in range(4)]
    tail = np.concatenate([2 * edge[chosen] + lane for chosen, lane, _ in lanes])
    head = np.concatenate([2 * after[chosen] + lane for chosen, _, lane in lanes])
    if not len(tail):
        return []
    matrix = coo_array((np.ones(len(tail), bool), (tail, head)), (2 * len(waits),) * 2).tocsr()
    component = connected_components(matrix, connection="strong")[1]
    inside = np.flatnonzero(component[tail] == component[head])
    if not len(inside):
        return []
    first = int(tail[inside[0]])
    order, before = breadth_first_order(matrix, first)
    cycle = [int(order[np.isin(order, tail[head == first])][0])]
    while cycle[-1] != first:
        cycle.append(int(before[cycle[-1]]))
    return [divmod(directed_link, 2) for directed_link in reversed(cycle)]
