"""Min-hop: any shortest route. It is free of deadlock only where the wiring happens to make it so."""

from functools import partial

import numpy as np

from railwright.fabric.graph import SwitchGraph
from railwright.routing.nexthops import Scheme, search

NAME = "minhop"


def scheme(graph: SwitchGraph) -> Scheme:
    """The next hops of all shortest routes."""
    level = np.zeros(len(graph), np.int32)
    return Scheme(NAME, partial(search, graph), level, rank=level)
