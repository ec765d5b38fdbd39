"""Tori, meshes and dragonflies, with their lanes worked out anew; failures, sweeps and traces."""

import json
import math
import random
from dataclasses import replace
from itertools import groupby

import networkx as nx
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.dumps import Dump, rail_tree
from support.references import TableWalker, has_credit_loop, switch_multigraph

import railwright as rw
from railwright.fabric.graph import switch_graph

ALONE = {"node": {"base": "dgx-h100", "gpus": 1, "nics": 1}, "frontend": "none", "out_of_band": "none"}


def small(nodes, ports=12, **backend):
    return rw.design_fabric(
        ALONE | {"nodes": nodes, "backend": {"switch": {"ports": ports, "rate": 400}, **backend}}
    )


def dragonfly(groups, size=4):
    return small(
        2 * size * groups, topology="dragonfly", hosts_per_switch=2, switches_per_group=size, global_links=2
    )


def with_lanes(lanes, row, exits):
    """A route as (exit, lane), from the rule's own words. `row` has each exit's row in the ports."""
    if lanes is None:
        return exits
    if lanes.rule == "dateline":
        runs = [list(run) for _, run in groupby(exits, lambda exit: lanes.group[row[exit]])]
        return [(exit, any(lanes.mark[row[e]] for e in run)) for run in runs for exit in run]
    return [(exit, i > 0 and bool(lanes.mark[row[exits[i - 1]]])) for i, exit in enumerate(exits)]


@settings(max_examples=40)
@given(st.integers(0, 2**32))
def test_whatever_stays_connected_is_reachable_without_deadlock(seed):
    chance = random.Random(seed)
    sides = [chance.randint(2, 6) for _ in range(2)] + [2] * chance.randrange(2)
    fabric = chance.choice(
        [
            lambda: small(math.prod(sides), topology=chance.choice(["torus", "mesh"]), dimensions=sides),
            lambda: dragonfly(chance.randint(2, 6), chance.randint(3, 4)),
            lambda: small(chance.randint(13, 50), ports=6, oversubscription=chance.randint(1, 2)),
        ]
    )()
    graph = switch_graph(fabric)
    parts = [*map(fabric.port_name, graph.directed_link), *fabric.devices.name[graph.devices]]
    result = rw.route(fabric)
    for failed in [[], *([part] for part in chance.sample(parts, 3))]:
        starts_over = {"engine": "auto"} if chance.random() < 0.3 else {}
        result = rw.route(result.fabric, conditions=rw.Conditions(failed=failed), **starts_over)
        routes = result.fabric.routes
        left = switch_multigraph(fabric)
        left.remove_edges_from((*fabric.link_ends[link], link) for link in routes.failed)
        walker = TableWalker(fabric, routes)
        row = {end: port for port, end in enumerate(walker.far)}
        dead = {end for end in row if row[end] // 2 in routes.failed}
        alive = [a for a in walker.adapters if a not in dead]
        island = {switch: i for i, part in enumerate(nx.connected_components(left)) for switch in part}
        joined = [
            (a, b) for a in alive for b in alive if island[walker.far[a][0]] == island[walker.far[b][0]]
        ]
        paths = [walker.path(a, b) for a, b in joined]
        assert all(path and dead.isdisjoint(path) for path in paths)
        assert not has_credit_loop(with_lanes(routes.lanes, row, path[:-1]) for path in paths)
        assert (result.unreachable_pairs, result.credit_loop) == (0, False)


@pytest.mark.parametrize(
    ("fabric", "engine", "reason", "lanes"),
    [
        (small(30, topology="torus", dimensions=[5, 6]), "dor", "6 x 5 torus", 2),
        (small(12, topology="mesh", dimensions=[3, 4]), "dor", "4 x 3 mesh", 1),
        (dragonfly(9), "dragonfly", "9 groups", 2),
        (small(7, topology="torus", dimensions=[7]), "updn", "one line or ring", 1),
        (small(24), "fat-tree", "2 tiers", 1),
    ],
)
def test_auto_knows_a_shape_from_a_dump(tmp_path, fabric, engine, reason, lanes):
    rw.export(fabric, "ibnetdiscover", tmp_path / "dump")
    result = rw.route(rw.load_fabric(tmp_path / "dump"))
    assert (result.engine, result.virtual_lanes, result.credit_loop) == (engine, lanes, False)
    assert reason in result.reason
    rw.save_fabric(result.fabric, tmp_path / "saved")
    assert rw.route(rw.load_fabric(tmp_path / "saved")).to_dict() | {
        "routing_s": 0,
        "reason": "",
    } == result.to_dict() | {"routing_s": 0, "reason": ""}
    if lanes == 2:  # and they are needed
        bare = replace(result.fabric, routes=replace(result.fabric.routes, lanes=None))
        assert rw.route(bare).credit_loop


def test_a_torus_by_hand():
    """A ring of 5 carries 3 pairs on each link, and each stands for the 5 places in the other dimension."""
    result = rw.route(small(25, topology="torus", dimensions=[5, 5]))
    assert (result.max_link_load, result.mean_link_load) == (15, 15)


def test_a_credit_loop_is_printed_link_by_link():
    cycle = rw.route(small(5, topology="torus", dimensions=[5]), engine="minhop").credit_cycle
    hops = [[end.partition(":")[0] for end in link.split(" -> ")] for link in cycle]
    assert len(hops) == 5
    assert all(hops[i - 1][1] == hops[i][0] for i in range(5))


def test_an_engine_that_does_not_suit_is_refused():
    with pytest.raises(rw.RailwrightError, match=r"dor cannot route .* updn routes any"):
        rw.route(small(24), engine="dor")


@pytest.mark.parametrize("failed", [["leaf005:12"], ["spine002"], ["leaf001:9", "leaf002:16"]])
def test_a_repair_counts_the_routes_that_it_moves(failed):
    before = rw.route(small(64, ports=16)).fabric
    after = rw.route(before, conditions=rw.Conditions(failed=failed))
    old, new = TableWalker(before, before.routes), TableWalker(before, after.fabric.routes)
    moved = sum(old.path(a, b) != new.path(a, b) for a in old.adapters for b in old.adapters)
    assert after.moved_pairs == moved > 0
    assert after.changed_entries == np.count_nonzero(before.routes.tables != after.fabric.routes.tables)


def test_a_repair_that_leaves_an_even_load_moves_only_the_routes_that_used_the_cable():
    before = rw.route(small(128, ports=16)).fabric
    after = rw.route(before, conditions=rw.Conditions(failed=["leaf005:12"]))
    assert (after.rebalanced_entries, after.moved_pairs) == (0, 2 * 120)  # one destination's worth each way


@pytest.mark.parametrize("imported", [False, True])
@pytest.mark.parametrize(("nodes", "ports", "failed"), [(512, 64, "leaf005:40"), (256, 16, "spine003:12")])
def test_a_repair_balances_like_new_tables_and_changes_far_fewer_entries(nodes, ports, failed, imported):
    before, conditions = rw.route(small(nodes, ports=ports)).fabric, rw.Conditions(failed=[failed])
    if imported:
        before = replace(before, routes=replace(before.routes, engine="imported"))
    repaired, fresh = (rw.route(before, conditions=conditions, engine=engine) for engine in (None, "auto"))
    assert (repaired.unreachable_pairs, repaired.credit_loop) == (0, False)
    assert 0 < repaired.rebalanced_entries < repaired.changed_entries
    assert repaired.max_link_load <= min(1.05 * fresh.max_link_load, 1.15 * repaired.least_max_link_load)
    assert 3 * repaired.changed_entries < np.count_nonzero(fresh.fabric.routes.tables != before.routes.tables)


def test_a_failure_says_what_is_lost_and_stays_failed():
    result = rw.route(rail_tree(rails=2).fabric(), conditions=rw.Conditions(failed=["l0-0", "n1/mlx5_1"]))
    assert (result.lost_hosts, len(result.lost_adapters), result.unreachable_pairs) == (("n1",), 3, 0)
    assert rw.trace(result.fabric, "n2/mlx5_0", "n3").fault == "The link of n2 mlx5_0:1 has failed."
    assert rw.trace(result.fabric, "n2", "n3").source == "n2 mlx5_1:1"


def test_weak_points():
    dump = (
        rail_tree(rails=2, spines=4)
        .cable("annex", "s0")
        .cable("annex", "x mlx5_0")
        .cable("annex", "y mlx5_0")
    )
    points = {
        (p.kind, p.names): (p.adapters_cut_off, p.hosts_cut_off, p.bandwidth_lost)
        for p in rw.route(dump.fabric(), weak_points=True).weak_points
    }
    assert points["switch", ("annex", "s0")] == points["cable", ("annex:1",)] == (2, 2, 1)
    assert points["switch", ("l0-0", "l0-1", "l1-0", "l1-1")] == (2, 0, 0)
    assert points["switch", ("s1", "s2", "s3")] == (0, 0, 0.25)


def test_failures_that_cut_off_as_much_are_listed_together():
    points = rw.route(small(24, topology="mesh", dimensions=[4, 6]), weak_points=True).weak_points
    assert [len(point.names) for point in points if point.adapters_cut_off] == [24]


def test_lids_outlast_growth():
    old = rw.route(small(12)).fabric
    before = dict(
        zip(map(old.port_name, old.adapter_ports()), old.ports.lid[old.adapter_ports()], strict=True)
    )
    larger = ALONE | {"nodes": 30, "backend": {"switch": {"ports": 12, "rate": 400}}}
    for new in (
        rw.route(rw.design_fabric(larger), lids_from=old).fabric,
        rw.route(rw.plan_growth(old, larger).fabric).fabric,
    ):
        after = dict(
            zip(map(new.port_name, new.adapter_ports()), new.ports.lid[new.adapter_ports()], strict=True)
        )
        assert before.items() <= after.items()
        assert len({*after.values(), *new.routes.switch_lids}) == len(after) + len(new.routes.switches)


def test_a_sweep_finds_its_own_subnet_and_numbers_it_in_order():
    dump = (
        Dump()
        .cable("a", "b")
        .cable("b", "c")
        .cable("c", "h1 mlx5_0")
        .cable("a", "h2 mlx5_0")
        .cable("far", "h3 mlx5_0")
    )
    dump.lids = dict.fromkeys(dump.last_port, 0)
    result = rw.route(dump.fabric(), start="h1")
    assert (result.sweep.switches, result.sweep.ports, result.sweep.depth, result.sweep.not_reached) == (
        3,
        2,
        4,
        1,
    )
    assert (result.fabric.routes.switch_lids.tolist(), result.pairs, result.unreachable_pairs) == (
        [4, 3, 1, 1],
        2,
        0,
    )


def test_a_sweep_leaves_the_other_subnets_routed():
    fabric = rw.design_fabric({"node": "dgx-h100", "nodes": 4, "backend": {"topology": "rail-only"}})
    swept = rw.route(fabric, start="gpu001")
    whole = rw.route(swept.fabric)
    assert (swept.pairs, whole.pairs, whole.unreachable_pairs) == (12, 8 * 12, 0)


def test_what_is_lost_is_what_the_sweep_cannot_reach():
    fabric = rail_tree(groups=3, rails=1).fabric()
    result = rw.route(fabric, start="n6", conditions=rw.Conditions(failed=["l2-0:3", "l2-0:4"]))
    assert (result.lost_hosts, result.pairs) == (("n1", "n2", "n3", "n4"), 2)


def test_earlier_lids_come_first_and_other_valid_ones_stay():
    old, new = Dump().cable("leaf", "b mlx5_0"), Dump().cable("leaf", "b mlx5_0")
    new.cable("leaf", "a mlx5_0").cable("leaf", "c mlx5_0")
    old.lids = {"leaf": 1, "b mlx5_0": 7}
    new.lids = {"leaf": 1, "b mlx5_0": 9, "a mlx5_0": 7, "c mlx5_0": 30}
    result = rw.route(new.fabric(), lids_from=old.fabric())
    fabric = result.fabric
    lids = {fabric.port_name(port)[0]: fabric.ports.lid[port] for port in fabric.adapter_ports()}
    assert lids == {"a": 2, "b": 7, "c": 30}
    assert "2 switches or ports get another LID." in result.notes


def test_lids_from_a_fabric_that_has_none_to_give_are_refused():
    with pytest.raises(rw.RailwrightError, match="it has none"):
        rw.route(small(24), lids_from=small(12))
    with pytest.raises(rw.RailwrightError, match="none of its switches or adapters"):
        rw.route(rail_tree().fabric(), lids_from=rw.route(small(12)).fabric)


def test_an_incomplete_dump_is_not_a_black_hole(shared):
    fabric = rw.import_fabric(*(shared / "captures").glob("ib*/plafrim2-subnet0*"))
    result = rw.route(fabric)
    assert (result.engine, result.unreachable_pairs) == ("imported", 0)
    assert result.unknown_pairs > 0
    with pytest.raises(rw.RailwrightError, match="cannot tell"):
        rw.route(fabric, conditions=rw.Conditions(failed=["ibedge02:19"]))


def test_real_tables_are_graded_and_repaired(shared):
    fabric = rw.import_fabric(*(shared / "captures").glob("ib*/avakas*"))
    grade = rw.route(fabric)
    assert grade.max_link_load == max(TableWalker(fabric, fabric.routes).host_loads().values())
    repaired = rw.route(
        fabric, conditions=rw.Conditions(failed=[grade.hottest_links[0].link.partition(" -> ")[0]])
    )
    assert (repaired.unreachable_pairs, repaired.credit_loop, repaired.engine) == (0, False, "imported")
    assert 0 < repaired.changed_entries < 100


def test_a_trace_goes_through_a_gateway_to_ethernet(cli, write):
    spec = write("node: dgx-h100\nnodes: 40\nbackend: {gateways: 1}")
    hops = json.loads(cli("trace", spec, "gpu001/mlx5_3", "gpu040/eth1", "--json").stdout)["hops"]
    assert [hop["arrives"].partition(":")[0].rstrip("0123456789") for hop in hops] == [
        "leaf",
        "spine",
        "leaf",
        "gateway",
        "fe-leaf",
        "gpu040 eth",
    ]
    assert hops[1]["equal_cost_ports"] == list(range(33, 65))


def test_a_trace_goes_through_a_router(monkeypatch):
    monkeypatch.setattr("railwright.design.networks.backend.LAST_UNICAST_LID", 100)
    result = rw.trace(small(120, ports=24), "gpu001", "gpu120")
    assert result.delivered
    assert sum(hop.arrives.startswith("router") for hop in result.hops) == 1


def test_a_traced_host_stands_for_its_adapter_on_the_right_rail():
    fabric = rw.design_fabric({"node": "dgx-h100", "nodes": 4, "backend": {"topology": "rail-only"}})
    result = rw.trace(fabric, "gpu001/mlx5_3", "gpu002")
    assert (result.delivered, result.destination) == (True, "gpu002 mlx5_3:1")


def test_a_trace_says_that_it_follows_repaired_tables():
    fabric, failed = rw.route(small(24)).fabric, rw.Conditions(failed=["spine001"])
    assert "as repaired" in rw.trace(fabric, "gpu001", "gpu024", conditions=failed).notes[-1]
    assert "as repaired" not in rw.trace(fabric, "gpu001", "gpu024").notes[-1]


def test_an_export_warns_of_tables_that_are_unsafe_to_load(tmp_path):
    def warnings(fabric):
        return " ".join(rw.export(fabric, "lfts", tmp_path / "lfts").warnings)

    ring = small(5, topology="torus", dimensions=[5])
    assert "credit loop" in warnings(rw.route(ring, engine="minhop").fabric)
    sound = rw.route(ring).fabric
    assert "These tables" not in warnings(sound)
    entries = sound.routes.tables.copy()
    entries[:, sound.routes.port_lids.max()] = 255
    assert "4 broken routes" in warnings(replace(sound, routes=replace(sound.routes, tables=entries)))
    assert "saved as failed" in warnings(rw.route(sound, conditions=rw.Conditions(failed=["gpu001"])).fabric)
