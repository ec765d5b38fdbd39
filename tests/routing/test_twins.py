"""Twins share a search, and get what a search for each of them gives."""

import numpy as np
import pytest

import railwright as rw
from railwright.routing.multipath import spread
from railwright.routing.paths import Connections, Paths
from railwright.routing.twins import first_twins, movable, retarget

SHAPES = {"parallel cables": (3, 16), "two tiers": (10, 16), "three tiers": (40, 16), "full": (16, 8)}


def damaged(shape, seed, **options):
    nodes, ports = SHAPES[shape]
    fabric = rw.design_fabric(
        {"node": "dgx-h100", "nodes": nodes, "backend": {"switch": {"ports": ports, "rate": "400G"}}}
    )
    chance, rates = np.random.default_rng(seed), np.ones(len(fabric.links))
    between = Paths(fabric, rates, 0).graph.directed_link // 2
    rates[chance.choice(between, seed)] = chance.choice([0, 0.25], seed)
    return Paths(fabric, rates, 1, **options), rates


@pytest.mark.parametrize("seed", [0, 1, 6])
@pytest.mark.parametrize("shape", SHAPES)
def test_moved_next_hops_are_those_of_a_search(shape, seed):
    paths, _ = damaged(shape, seed)
    graph = paths.graph
    first = first_twins(graph, paths._scheme, np.ones(len(graph.peer)))
    assert seed or len(set(first)) < len(first)
    for leader in set(first):
        moved = movable(paths.towards(leader))
        for twin in np.flatnonzero(first == leader).tolist():
            retarget(graph, moved, twin)
            found = paths.towards(twin)
            assert (moved.order[0], set(moved.order)) == (twin, set(found.order))
            assert moved.hops.tolist() == found.hops.tolist()
            for switch, start in enumerate(graph.start[:-1]):
                got, wanted = (sets.edges[start:][: sets.count[switch]].tolist() for sets in (moved, found))
                assert got == wanted


@pytest.mark.parametrize("seed", [0, 1, 6])
@pytest.mark.parametrize("shape", SHAPES)
def test_a_spread_to_twins_is_the_sum_of_a_spread_to_each(shape, seed):
    paths, rates = damaged(shape, seed)
    graph, chance = paths.graph, np.random.default_rng(seed)
    sources, targets = chance.choice(paths.fabric.adapter_ports(), (2, 200))
    asked = Connections(sources, targets, chance.random(200), np.ones(200, int))
    wanted, rate = np.zeros(len(graph.peer)), rates[graph.directed_link // 2]
    for source, target, amount in zip(sources, targets, asked.amounts, strict=True):
        sent = np.zeros(len(graph))
        sent[graph.far_switch[source]] = amount
        spread(graph.start, graph.peer, paths.towards(graph.far_switch[target]).arrays, rate, sent, wanted)
    np.testing.assert_allclose(paths.carry(asked).load[0, graph.directed_link], wanted, rtol=1e-12)


@pytest.mark.parametrize("shape", SHAPES)
def test_hashes_to_twins_are_those_to_each_alone(shape):
    shared, alone = (damaged(shape, 1, seeds=range(3))[0] for _ in range(2))
    alone._first_twin = np.arange(len(alone.graph))
    sources, targets = np.random.default_rng(0).choice(shared.fabric.adapter_ports(), (2, 200))
    asked = Connections(sources, targets, np.full(200, 4.0), np.full(200, 4))
    got, wanted = shared.carry(asked), alone.carry(asked)
    assert got.load.tolist() == wanted.load.tolist()
    assert got.delay_us.tolist() == wanted.delay_us.tolist()
