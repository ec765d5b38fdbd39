"""An engine by name, or the one that suits the wiring, with the reason.

`auto` takes `sites` if long-haul links join every two sites, and `fat-tree` for a clean tree. It then tries
`dor` and `dragonfly`, then `fat-tree` if most cables join two tiers, and otherwise `updn`. A single line or
ring gets `updn`, which needs no second virtual lane.
"""

from contextlib import suppress

import numpy as np

from railwright.base.document import plain_name
from railwright.base.errors import counted, unknown
from railwright.fabric.graph import SwitchGraph
from railwright.fabric.table import Ints
from railwright.routing.engines import dimension_order, dragonfly, fat_tree, min_hop, sites, up_down
from railwright.routing.engines.grid import Grid, find_grid
from railwright.routing.nexthops import Scheme, Unsuited

AUTO = "auto"
ENGINES = (AUTO, fat_tree.NAME, up_down.NAME, min_hop.NAME, dimension_order.NAME, dragonfly.NAME, sites.NAME)

_OTHER_NAMES = {
    **dict.fromkeys(("ftree", "fattree"), fat_tree.NAME),
    **dict.fromkeys(("up-down", "up/down", "updown"), up_down.NAME),
    **dict.fromkeys(("dimension-order", "torus", "mesh"), dimension_order.NAME),
    "min-hop": min_hop.NAME,
}
_TREE_SHARE = 0.8  # of the cables join two tiers
_NO_TOPS = np.zeros(0, np.int64)


def engine_named(name: str) -> str:
    """An engine's standard name, from any of its spellings."""
    engine = _OTHER_NAMES.get(plain_name(name), plain_name(name))
    if engine not in ENGINES:
        raise unknown("engine", name, ENGINES)
    return engine


def scheme_of(
    engine: str, whole: SwitchGraph, graph: SwitchGraph, tier: Ints, tops: Ints = _NO_TOPS
) -> Scheme:
    """An engine's scheme for the `graph` that works, in the shape of the `whole`. May raise `Unsuited`."""
    if engine == fat_tree.NAME:
        return fat_tree.scheme(graph, tier, tops)
    if engine == sites.NAME:
        return sites.scheme(graph, tier, tops)
    if engine == up_down.NAME:
        return up_down.scheme(graph, tops)
    if engine == dimension_order.NAME:
        return dimension_order.scheme(graph, find_grid(whole))
    if engine == dragonfly.NAME:
        return dragonfly.scheme(graph, dragonfly.find_groups(whole))
    return min_hop.scheme(graph)


def _tree_share(graph: SwitchGraph, tier: Ints) -> float:
    return float(np.mean(tier[graph.peer] != tier[graph.near])) if len(graph.peer) else 1.0


def is_tree(graph: SwitchGraph, tier: Ints) -> bool:
    """Whether most cables join two tiers."""
    return _tree_share(graph, tier) >= _TREE_SHARE


def best_scheme(whole: SwitchGraph, graph: SwitchGraph, tier: Ints) -> tuple[Scheme, str]:
    """The scheme that suits the wiring, and the reason."""
    if graph.long_haul.any():
        with suppress(Unsuited):
            return sites.scheme(graph, tier, _NO_TOPS), "long-haul links join every two sites"
    share, tiers = _tree_share(whole, tier), max(int(tier.max(initial=1)), 1)
    as_tree = f"the switches form a tree of {counted(tiers, 'tier')}"
    if not len(whole.peer):
        as_tree = "no cable joins two switches, so each route is one hop"
    if share == 1 and (tier[whole.adapters > 0] == 1).all():
        return scheme_of(fat_tree.NAME, whole, graph, tier), as_tree
    why_not = "the switches form no tree, grid or dragonfly"
    for shape in ("grid", "dragonfly"):
        try:
            found = find_grid(whole) if shape == "grid" else dragonfly.find_groups(whole)
        except Unsuited:
            continue
        if isinstance(found, Grid) and len(found.sides) == 1:
            why_not = "the switches form one line or ring, which up/down routes on one virtual lane"
            break
        try:
            if isinstance(found, Grid):
                return dimension_order.scheme(graph, found), f"the switches form a {_grid_words(found)}"
            reason = f"the switches form a dragonfly of {found.max() + 1} groups"
            return dragonfly.scheme(graph, found), reason
        except Unsuited as fault:
            why_not = f"the switches form a {shape}, but {fault}"
            break
    if share >= _TREE_SHARE:
        reason = f"{as_tree}, with some hosts or cables out of place"
        return scheme_of(fat_tree.NAME, whole, graph, tier), reason
    return scheme_of(up_down.NAME, whole, graph, tier), why_not


def _grid_words(grid: Grid) -> str:
    words = f"{' x '.join(map(str, grid.sides))} {'torus' if grid.closed.any() else 'mesh'}"
    return f"{words}, in which a ring of 4 counts as 2 x 2" if (grid.sides == 2).sum() > 1 else words
