import random
from itertools import pairwise, permutations

import networkx as nx
import numpy as np
import pytest
from support.dumps import Dump

from railwright.fabric.graph import switch_graph
from railwright.routing.deadlock import grade_scheme
from railwright.routing.engines import min_hop, up_down


@pytest.mark.parametrize("seed", range(20))
@pytest.mark.parametrize("twins", [0, 2])
def test_a_loop_is_found_if_all_shortest_paths_together_make_one(seed, twins):
    wiring = nx.connected_watts_strogatz_graph(9, 2 + 2 * (seed % 2), 0.4, seed=seed)
    homes, dump = random.Random(seed).sample(range(9), 2 + seed % 5), Dump()
    for twin in range(9, 9 + twins):
        wiring.add_edges_from((twin, above) for above in list(wiring[homes[0]]))
        homes.append(twin)
    for a, b in wiring.edges:
        dump.cable(f"s{a}", f"s{b}")
    for home in homes:
        dump.cable(f"s{home}", f"n{home} mlx5_0")
    paths = (path for pair in permutations(homes, 2) for path in nx.all_shortest_paths(wiring, *pair))
    waits = nx.DiGraph(wait for path in paths for wait in pairwise(pairwise(path)))

    fabric = dump.fabric()
    graph = switch_graph(fabric)
    switches = graph.far_switch[fabric.adapter_ports()]
    assert grade_scheme(graph, min_hop.scheme(graph), switches) == (
        0,
        not nx.is_directed_acyclic_graph(waits),
    )
    assert grade_scheme(graph, up_down.scheme(graph, np.zeros(0, int)), switches) == (0, False)
