"""Sites joined by long-haul links: up/down inside each site, and one link from one site to another.

One up/down order for the whole fabric enters a site at one switch, so it leaves the links at the others idle.
Here each site has its own order. A packet bound for another site travels on a second virtual lane until it
has crossed, which breaks every loop through two sites.
"""

import numpy as np

from railwright.fabric.graph import SwitchGraph
from railwright.fabric.routes import Lanes
from railwright.fabric.table import NONE, Ints
from railwright.routing.engines.fat_tree import rank_tree
from railwright.routing.nexthops import NextHops, Scheme, Unsuited, search

NAME = "sites"


def scheme(graph: SwitchGraph, tier: Ints, tops: Ints) -> Scheme:
    """Next hops that cross between sites at most once. `tops` are the roots to keep in a repair."""
    inside = graph.without(graph.long_haul)
    site, ranking = inside.component, rank_tree(inside, tier, tops)
    near_site, far_site = site[graph.near], site[graph.peer]
    crosses = near_site != far_site
    if not crosses.any():
        raise Unsuited("no link joins two sites")
    sites = np.bincount(graph.component[np.unique(site, return_index=True)[1]])
    if len(np.unique([near_site[crosses], far_site[crosses]], axis=1).T) != (sites * (sites - 1)).sum():
        raise Unsuited("two sites have no link between them")
    component_size = np.bincount(graph.component)[graph.component]

    def towards(target: int) -> NextHops:
        entering = crosses & (near_site == site[target])
        rules = {"usable": entering | ~graph.long_haul, "unranked": entering}
        found = search(graph, target, ranking.rank, **rules)
        if len(found.order) == component_size[target]:
            return found
        # Keep one way open from the top of each site: to the target, or to a link to the target's site.
        borders = graph.peer[entering][np.unique(far_site[entering], return_index=True)[1]]
        must_descend = np.zeros(len(graph), np.bool_)
        for switch in (target, *borders.tolist()):
            while switch != NONE:
                must_descend[switch], switch = True, ranking.parent[switch]
        return search(graph, target, ranking.rank, must_descend, **rules)

    group, mark = np.zeros(len(graph.far_switch), np.int32), np.zeros(len(graph.far_switch), np.int8)
    group[graph.directed_link], mark[graph.directed_link] = near_site, crosses
    lanes = Lanes("dateline", group, mark)
    roots = np.flatnonzero(ranking.parent == NONE)
    return Scheme(NAME, towards, tier.astype(np.int32), lanes, roots, ranking.rank)
