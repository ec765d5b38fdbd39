import random
from collections import Counter
from dataclasses import replace

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import references
from support.dumps import Dump, rail_tree, three_tiers
from support.references import TableWalker, has_credit_loop, switch_multigraph

import railwright as rw
from railwright.fabric.conditions import health_under
from railwright.fabric.graph import switch_graph
from railwright.routing.engines import fat_tree
from railwright.routing.grade import grade_tables
from railwright.routing.manager import Manager
from railwright.routing.paths import Connections, Paths


def tables(fabric, **options):
    return rw.route(fabric, **options).fabric.routes


def connections(sources, targets, flows=1):
    return Connections(
        np.array(sources), np.array(targets), np.ones(len(sources)), np.full(len(sources), flows)
    )


def tree(nodes, radix):
    node = {"base": "dgx-h100", "nics": 1}
    return rw.design_fabric(
        {"node": node, "nodes": nodes, "backend": {"switch": {"ports": radix, "rate": 400}}}
    )


@st.composite
def broken_fabrics(draw):
    """Trees with cables cut and added and hosts on any tier, and graphs that are no tree at all."""
    chance = random.Random(draw(st.integers(0, 2**32)))
    dump = chance.choice([rail_tree(2, 2, 2, 3), three_tiers(3, 2), three_tiers(2, 3), Dump()])
    switches = [name for name in dump.last_port if " " not in name] or [f"x{i}" for i in range(8)]
    share_cut = chance.choice([0.05, 0.2, 0.4])
    dump.cables = [cable for cable in dump.cables if " " in cable[1][0] or chance.random() > share_cut]
    for _ in range(chance.randrange(3) if dump.cables else 14):
        dump.cable(chance.choice(switches), chance.choice(switches))
    for i in range(chance.randrange(1, 5)):
        dump.cable(chance.choice(switches), f"extra{i} mlx5_0")
    return dump.fabric()


@given(broken_fabrics(), st.sampled_from(["fat-tree", "updn"]))
def test_tables_reach_all_that_is_connected_without_a_credit_loop(fabric, engine):
    walker, graph = TableWalker(fabric, tables(fabric, engine=engine)), switch_multigraph(fabric)
    home = {end: end[0] if end[1] == 0 else walker.far[end][0] for end in walker.lid}
    island = {switch: i for i, part in enumerate(nx.connected_components(graph)) for switch in part}
    paths = {(a, b): walker.path(a, b) for a in home for b in home if island[home[a]] == island[home[b]]}
    assert all(paths.values())
    assert not has_credit_loop(paths.values())


@given(broken_fabrics())
def test_no_mix_of_next_hops_makes_a_credit_loop(fabric):
    graph = switch_graph(fabric)
    search, waits = fat_tree.scheme(graph, fabric.devices.tier[graph.devices], []), []
    for target in range(len(graph)):
        sets = search.towards(target)
        assert set(sets.order) == set(np.flatnonzero(graph.component == graph.component[target]))
        edges = {s: sets.edges[graph.start[s] :][: sets.count[s]].tolist() for s in sets.order}
        assert all(sets.hops[graph.peer[e]] == sets.hops[s] - 1 for s in edges for e in edges[s])
        waits += [(edge, onward) for s in edges for edge in edges[s] for onward in edges[graph.peer[edge]]]
    assert not has_credit_loop(waits)


@pytest.mark.parametrize(
    ("nodes", "radix"), [(16, 8), (32, 8), (16, 4), (64, 8), (54, 6), (24, 8), (128, 8), (48, 16), (72, 12)]
)
def test_every_shift_is_free_of_contention_on_an_intact_tree(nodes, radix):
    fabric = tree(nodes, radix)
    walker = TableWalker(fabric, tables(fabric))
    hosts = sorted(walker.adapters)
    for shift in range(1, nodes):
        exits = Counter(
            exit for i in range(nodes) for exit in walker.path(hosts[i], hosts[(i + shift) % nodes])
        )
        assert max(exits.values()) == 1
    assert max(walker.host_loads().values()) == nodes - radix // 2


def test_a_failed_cable_carries_nothing_and_routes_stay_shortest():
    fabric = tree(64, 8)
    walker = TableWalker(fabric, tables(fabric, conditions=rw.Conditions(failed=["leaf001:5", "core003"])))
    graph, names = switch_multigraph(fabric), fabric.devices.name
    hops = dict(nx.all_pairs_shortest_path_length(graph))
    for a in walker.adapters:
        for b in walker.adapters:
            path = walker.path(a, b)
            assert len(path) == hops[walker.far[a][0]][walker.far[b][0]] + 1
            ends = [(names[d], port) for exit in path for d, port in (exit, walker.far[exit])]
            assert not [end for end in ends if end == ("leaf001", 5) or end[0] == "core003"]


def test_valid_lids_are_kept_and_the_rest_get_the_lowest_free():
    dump = Dump()
    for host in "abcd":
        dump.cable("leaf", f"{host} mlx5_0")
    dump.lids = {"leaf": 2, "a mlx5_0": 40, "b mlx5_0": 65535, "c mlx5_0": 40, "d mlx5_0": 0}
    fabric = dump.fabric()
    routes = tables(fabric)
    assert (routes.switch_lids.tolist(), routes.port_lids[fabric.adapter_ports()].tolist()) == (
        [2],
        [40, 1, 3, 4],
    )
    assert routes.tables[0, [2, 40, 1, 3, 4, 5]].tolist() == [0, 1, 2, 3, 4, 255]


def test_every_lid_of_a_port_with_lmc_is_routed(write):
    dump = Dump().cable("leaf", "a mlx5_0").cable("leaf", "b mlx5_0")
    dump.lids = {"a mlx5_0": 4, "b mlx5_0": 6}
    fabric = rw.load_fabric(write(dump.text().replace("lid 4 lmc 0", "lid 4 lmc 2")))
    assert tables(fabric).tables[0].tolist() == [255, 0, 2, 255, 1, 1, 1, 1]


def with_lmc(fabric, lmc):
    on_adapters = np.isin(np.arange(len(fabric.ports)), fabric.adapter_ports())
    return replace(
        fabric, ports=replace(fabric.ports, lmc=(lmc * on_adapters).astype(fabric.ports.lmc.dtype))
    )


def test_the_lids_of_one_port_cross_different_spines_and_load_them_evenly():
    fabric = with_lmc(tree(32, 8), 2)
    routes = tables(fabric)
    walkers = [
        TableWalker(fabric, replace(routes, port_lids=routes.port_lids + step * (routes.port_lids > 0)))
        for step in range(4)
    ]
    first, *_, last = sorted(walkers[0].adapters)
    assert len({walker.path(first, last)[1][0] for walker in walkers}) == 4
    assert [set(walker.host_loads().values()) for walker in walkers] == [{28}] * 4


@given(broken_fabrics())
def test_further_lids_are_reached_without_a_credit_loop(fabric):
    routed = rw.route(with_lmc(fabric, 1))
    cable = [fabric.port_name(port) for port in switch_graph(fabric).directed_link[:1]]
    for grade in (routed, rw.route(routed.fabric, conditions=rw.Conditions(failed=cable))):
        assert (grade.unreachable_pairs, grade.broken_lmc_routes, grade.credit_loop) == (0, 0, False)


def test_tables_span_the_lids_of_a_failed_port(tmp_path):
    fabric = rw.route(with_lmc(tree(4, 8), 2), conditions=rw.Conditions(failed=["gpu*"])).fabric
    assert fabric.routes.tables.shape[1] == fabric.routes.port_lids.max() + 4
    rw.export(fabric, "lfts", tmp_path / "lfts")


def test_a_grade_sees_holes_and_loops_among_further_lids():
    dump = Dump()
    for i in range(6):
        dump.cable(f"s{i}", f"h{i} mlx5_0").cable(f"s{i}", f"s{(i + 1) % 6}")
    fabric = rw.route(with_lmc(dump.fabric(), 1), engine="updn").fabric
    routes, second = fabric.routes, fabric.routes.port_lids[fabric.adapter_ports()] + 1
    entries = routes.tables.copy()
    entries[:, second] = tables(fabric, engine="minhop").tables[:, second]
    assert rw.route(replace(fabric, routes=replace(routes, tables=entries.copy()))).credit_loop
    entries[:, second[0]] = 255
    grade = rw.route(replace(fabric, routes=replace(routes, tables=entries)))
    assert (grade.unreachable_pairs, grade.broken_lmc_routes) == (0, 5)


@given(st.integers(0, 2**32))
def test_an_adaptive_spread_carries_as_much_as_the_maximum_flow(seed):
    chance = random.Random(seed)
    fabric = chance.choice([tree(32, 6), tree(48, 12)])
    between = [fabric.port_name(p) for p in switch_graph(fabric).directed_link]
    health = health_under(rw.Conditions(slowed=dict.fromkeys(chance.sample(between, 9), 0.25)), fabric)
    source, target = chance.sample(fabric.adapter_ports().tolist(), 2)
    traffic = Paths(fabric, health.links, 0).carry(connections([source], [target]))
    first, last = fabric.ports.device[[source ^ 1, target ^ 1]].tolist()
    by_link = traffic.load.reshape(-1, 2).sum(axis=1)
    assert by_link[[source // 2, target // 2]].tolist() == [0, 0]
    if first != last:
        carried = 1 / (by_link / health.links).max()
        assert carried == pytest.approx(references.widest(fabric, health.links, first, last))


def test_static_loads_match_a_walk_of_the_tables():
    fabric = three_tiers(3, 3).cut("l0-0", "s0-1").fabric()
    routes, ports = tables(fabric), fabric.adapter_ports()
    sources, targets = (grid[~np.eye(len(ports), dtype=bool)] for grid in np.meshgrid(ports, ports))
    paths = Paths(fabric, np.ones(len(fabric.links)), 0, routes)
    [load] = paths.carry(connections(sources, targets)).load
    found = {
        (fabric.ports.device[p], fabric.ports.number[p]): load[p]
        for p in paths.graph.directed_link
        if load[p]
    }
    assert found == TableWalker(fabric, routes).host_loads()


@pytest.mark.parametrize("flows", [1, 3, 50])
def test_hashed_flows_are_conserved_at_every_switch(flows):
    fabric = three_tiers(3, 3).cut("l0-0", "s0-1").fabric()
    sources = fabric.adapter_ports()
    asked = connections(sources, np.roll(sources, 10), flows)
    paths = Paths(fabric, np.ones(len(fabric.links)), 0, seeds=range(4))
    graph, loads = paths.graph, paths.carry(asked).load
    assert len({load.tobytes() for load in loads}) == 4
    np.testing.assert_array_equal(loads, paths.carry(asked).load)
    np.testing.assert_allclose(loads * flows, np.round(loads * flows))  # no flow is split
    np.testing.assert_allclose(loads.sum(axis=1), 4 * len(sources))  # each goes to another pod
    half = connections(sources[:13], asked.targets[:13], flows)
    sent, received = (
        np.bincount(graph.far_switch[p], minlength=len(graph)) for p in (half.sources, half.targets)
    )
    for load in paths.carry(half).load[:, graph.directed_link]:
        leaving, entering = (
            np.bincount(end, load, len(graph)) for end in (graph.peer[graph.reverse], graph.peer)
        )
        np.testing.assert_allclose(leaving - entering, sent - received, atol=1e-9)


def test_many_hashed_flows_approach_an_even_spread():
    """A core link gets a ninth of 90,000 flows, give or take 1%. Hashing alike would idle some."""
    fabric = three_tiers(3, 3).fabric()
    ports, rates = fabric.adapter_ports(), np.ones(len(fabric.links))
    asked = connections(ports[:1], ports[-1:], 90_000)
    [even] = Paths(fabric, rates, 0).carry(asked).load
    assert Counter(np.round(9 * even[even > 0]).tolist()) == {3: 6, 1: 18}
    for load in Paths(fabric, rates, 0, seeds=range(3)).carry(asked).load:
        np.testing.assert_allclose(load, even, rtol=0.05)


def test_selenes_management_hosts_reach_each_other_without_a_credit_loop(shared):
    fabric = rw.load_fabric(shared / "captures/ibnetdiscover/selene-compute-hdr.txt.gz")
    walker = TableWalker(fabric, tables(fabric))
    odd = [end for end in walker.adapters if not fabric.devices.name[end[0]].startswith("luna")]
    ends = odd + random.Random(3).sample(walker.adapters, 200)
    paths = [walker.path(a, b) for a in ends for b in ends]
    assert len(odd) == 11
    assert all(paths)
    assert not has_credit_loop(paths)


@pytest.mark.parametrize("order", ["by host", "by leaf"])
def test_every_shift_is_free_of_contention_on_rails(order):
    fabric = rw.design_fabric(
        {
            "node": {"base": "dgx-h100", "nics": 4},
            "nodes": 16,
            "backend": {"switch": {"ports": 8, "rate": 400}},
        }
    )
    walker = TableWalker(fabric, tables(fabric))
    hosts = sorted(walker.adapters, key=walker.far.get if order == "by leaf" else None)
    for shift in range(1, 64):
        assert (
            max(
                Counter(e for i in range(64) for e in walker.path(hosts[i], hosts[(i + shift) % 64])).values()
            )
            == 1
        )


@given(broken_fabrics(), st.sampled_from(["fat-tree", "minhop"]), st.integers(0, 2**32))
def test_a_grade_matches_a_walk_of_damaged_tables(fabric, engine, seed):
    routes, chance = tables(fabric, engine=engine), np.random.default_rng(seed)
    entries = routes.tables.copy()
    for _ in range(chance.integers(4)):
        entries[chance.integers(len(entries)), chance.integers(entries.shape[1])] = chance.choice(
            [1, 2, 3, 4, 255]
        )
    routes = replace(routes, tables=entries)
    grade, walker = rw.route(replace(fabric, routes=routes)), TableWalker(fabric, routes)
    subnet = fabric.devices.subnet
    paths = [
        walker.path(a, b)
        for a in walker.adapters
        for b in walker.adapters
        if a != b and subnet[a[0]] == subnet[b[0]]
    ]
    assert (grade.pairs, grade.unreachable_pairs) == (len(paths), paths.count(None))
    if all(paths):
        assert grade.credit_loop == has_credit_loop(paths)
        loads = Counter(exit for path in paths for exit in path[:-1])
        assert grade.least_max_link_load <= grade.max_link_load == max(loads.values(), default=0)


def test_a_cut_tree_stays_near_its_lower_bound():
    """The worst leaf has 14 uplinks for its 16 hosts, and without balancing one of them carries double."""
    fabric = tree(512, 32)
    grade = rw.route(fabric, conditions=rw.Conditions(failed=["leaf001:17", "leaf001:20", "leaf009:30"]))
    assert grade.least_max_link_load == -(-16 * 496 // 14)
    assert grade.max_link_load < 1.1 * grade.least_max_link_load


def test_selene_is_routed_near_its_bounds(shared):
    fabric = rw.load_fabric(shared / "captures/ibnetdiscover/selene-compute-hdr.txt.gz")
    whole = rw.route(fabric)
    luna = rw.route(whole.fabric, hosts="luna-*")
    assert (whole.unreachable_pairs, whole.credit_loop, whole.max_link_load) == (0, False, 3 * 3670)
    assert whole.least_max_link_load == 3 * 3670  # five hosts behind two cables from one switch
    assert luna.max_link_load < 1.1 * luna.least_max_link_load


@given(broken_fabrics(), st.sampled_from(["fat-tree", "updn"]), st.booleans(), st.integers(0, 2**32))
def test_a_rebalanced_repair_reaches_all_without_a_credit_loop(fabric, engine, imported, seed):
    routed = rw.route(fabric, engine=engine).fabric
    if imported:
        routed = replace(routed, routes=replace(routed.routes, engine="imported"))
    working = np.random.default_rng(seed).random(len(fabric.links)) > 0.08
    manager = Manager(routed, working)
    routes, graph = manager.repaired(routed.routes).routes, manager.graph
    adapters = manager.adapters()
    for component in np.unique(graph.component_at(adapters)):
        grade, _ = grade_tables(routed, graph, routes, adapters[graph.component_at(adapters) == component])
        assert (grade.unreachable_pairs, grade.credit_loop) == (0, False)
