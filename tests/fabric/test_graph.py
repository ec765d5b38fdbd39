"""The searches that do without SciPy, against SciPy."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

import railwright as rw
from railwright.fabric.bandwidth import bisection
from railwright.fabric.graph import components


def test_components():
    random = np.random.default_rng(0)
    path = random.permutation(5000)
    graphs = [(5000, path[:-1], path[1:])]
    for count in random.integers(1, 200, 200):
        graphs.append((count, *random.integers(0, count, (2, random.integers(0, 2 * count)))))
    for count, a, b in graphs:
        expected = connected_components(coo_array((np.ones(len(a)), (a, b)), (count, count)), directed=False)
        assert components(count, a, b).tolist() == expected[1].tolist()


@pytest.mark.parametrize("topology", ["rail-optimized", "fat-tree"])
@pytest.mark.parametrize("ratio", ["1:1", "3:1"])
@pytest.mark.parametrize("nodes", [3, 33, 70, 256, 300])
def test_a_cut_that_meets_the_lower_bound_is_the_maximum_flow(topology, ratio, nodes):
    backend = {"topology": topology, "oversubscription": ratio}
    fabric = rw.design_fabric({"node": "dgx-h100", "nodes": nodes, "backend": backend})
    assert bisection(fabric).rate_gbps == bisection(replace(fabric, least_bisection_gbps=None)).rate_gbps
