"""How a fabric is routed, and whether it has any use for adaptive routing."""

import numpy as np

from railwright.doctor.facts.case import Case, once_per_case
from railwright.fabric.graph import switch_graph

_EDR_LANE_GBPS = 25  # every switch from EDR on can route adaptively


def routing_of(case: Case) -> str | None:
    """The routing that the user gives, or else the subnet manager's. None if neither says."""
    adaptive = case.snapshot.subnet_manager.adaptive
    if case.routing or not adaptive or (case.fabric and case.fabric.transport != "infiniband"):
        return case.routing
    return "adaptive" if adaptive.is_on else "static"


@once_per_case
def can_adapt(case: Case) -> bool | None:
    """Whether there are InfiniBand switches with adaptive routing, and paths for it to choose among."""
    cabling = case.snapshot.dumped_cabling
    if not (fabric := cabling.fabric if cabling else case.fabric):
        return None
    graph = switch_graph(fabric)
    links = graph.directed_link // 2
    has_choice = len(links) // 2 > len(graph) - len(np.unique(graph.component))  # more cables than a tree has
    if fabric.transport != "infiniband" or not has_choice:
        return False
    is_old = fabric.links.rate_gbps[links] / np.maximum(fabric.links.lanes[links], 1) < _EDR_LANE_GBPS
    return bool(2 * is_old.sum() < len(links))
