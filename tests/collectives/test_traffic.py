"""A user's own flows over a routed fabric."""

import csv
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array
from support.clusters import NDR, pod

import railwright as rw
from railwright.collectives.options import paths_of
from railwright.fabric.conditions import health_under
from railwright.flows.completion import completion_times
from railwright.routing.paths import Connections
from railwright.routing.spreads import between_switches

GB = 10**9
SMALL = {"ports": 8, "rate": "400G"}


@pytest.mark.parametrize("routing", ["static", "adaptive"])
def test_two_flows_into_one_adapter_by_hand(routing):
    """The first is half done when the second starts. Both then run at half rate until it ends."""
    alone = 1 / NDR
    flows = [
        ("gpu001", "gpu040", GB, 0),
        ("gpu002", "gpu040/mlx5_0", GB, alone / 2),
        ("gpu003", "gpu004", GB, 0),
    ]
    first, second, apart = rw.flow_times(pod(40), flows, routing=routing).flows
    assert [first.finish_s, second.finish_s, apart.finish_s] == pytest.approx(
        [1.5 * alone, 2 * alone, alone], abs=6e-6
    )
    assert [first.slowdown, apart.slowdown] == pytest.approx([1.5, 1], rel=1e-3)


@given(st.sampled_from(["static", "adaptive", "ecmp"]), st.integers(2, 16), st.integers(0, 99))
def test_each_flow_leaves_one_switch_and_reaches_another(routing, nodes, seed):
    fabric = pod(nodes, switch=SMALL, transport="roce" if routing == "ecmp" else "ib")
    paths = paths_of(fabric, health_under(None, fabric), routing, seed, hash_seeds=1)
    near, far = np.random.default_rng(seed).choice(fabric.adapter_ports(), (2, 12))
    asked = Connections(near, far, np.ones(12), np.full(12, 3))
    shares, device = paths.shares(asked)[0].toarray(), fabric.ports.device
    for row, a, b in zip(shares, device[near ^ 1], device[far ^ 1], strict=True):
        net = np.bincount(device, row) - np.bincount(device[np.arange(len(row)) ^ 1], row)
        assert net == pytest.approx((np.arange(len(net)) == a) * 1.0 - (np.arange(len(net)) == b))
    if routing != "ecmp":
        assert shares.sum(axis=0) == pytest.approx(paths.carry(asked).load[0])


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("gpu001,gpu09,1G", 'flows.csv:3: unknown host or device "gpu09"'),
        ("gpu001,gpu001/mlx5_0,1G", "flows.csv:3: both ends are"),
        ("gpu001,leaf001,1G", "flows.csv:3:"),
        ("gpu001,gpu004,1G", "flows.csv:3: the link of gpu004 mlx5_0:1 has failed"),
    ],
)
def test_a_bad_row_is_named_and_nothing_is_written(cli, write, tmp_path, row, message):
    sheet = write(f"source,destination,size\ngpu001,gpu002,1M\n{row}\n", "flows.csv")
    spec = write("node: dgx-h100\nnodes: 4")
    result = cli("flows", spec, sheet, "--fail", "gpu004", "-o", tmp_path / "out.csv")
    assert (result.exit_code, (tmp_path / "out.csv").exists()) == (2, False)
    assert message in result.stderr


def test_the_command_writes_every_flow(cli, write, tmp_path):
    sheet = write("name,src,dst,bytes,start_ms\n=a,gpu001,gpu002,1000000000,5\n", "flows.csv")
    result = cli("flows", write("node: dgx-h100\nnodes: 4"), sheet, "-o", tmp_path / "out.csv")
    (row,) = csv.DictReader((tmp_path / "out.csv").read_text().splitlines())
    assert (row["name"], float(row["finish_s"])) == ("'=a", pytest.approx(0.005 + 1 / NDR, abs=4e-6))
    assert "25.44 ms" in result.stdout


def test_flows_take_a_roce_link_of_unknown_speed_at_the_nics_rate():
    known, flows = pod(2, transport="roce"), [("gpu001", "gpu002", GB, 0)]
    unknown = replace(known, links=replace(known.links, rate_gbps=np.full(len(known.links), np.nan)))
    result = rw.flow_times(unknown, flows)
    assert result.finish_s == pytest.approx(rw.flow_times(known, flows).finish_s)
    assert any("unknown speed" in text for text in result.assumptions)


@pytest.mark.parametrize("slow", [0, 3])
@pytest.mark.parametrize("routing", ["adaptive", "spray"])
def test_shared_spreads_keep_the_first_of_each_kind_of_link(routing, slow):
    """Three tiers, in several batches, with some links at half their capacity."""
    fabric, rng = pod(16, switch=SMALL, transport="roce"), np.random.default_rng(slow)
    capacity = np.ones(len(fabric.ports))
    capacity[rng.choice(len(capacity), 10 * slow)] = 0.5
    health = health_under(None, fabric)
    links = health.links.copy()
    links[rng.choice(len(links), slow)] = 0.5
    paths = paths_of(fabric, replace(health, links=links), routing, 0, hash_seeds=1)
    near, far = rng.choice(fabric.adapter_ports(), (2, 400))
    asked = Connections(near, far, np.ones(400), np.ones(400, int))

    def columns(shares, hop):
        hops = csr_array((hop, shares.indices, shares.indptr), shares.shape)
        return np.vstack([shares.toarray().round(9), hops.toarray(), capacity]).T

    whole, delay_us = paths.shares(asked)
    expected = columns(whole, paths.hops(whole, near ^ 1))
    firsts = np.intersect1d(np.unique(expected, axis=0, return_index=True)[1], whole.indices)
    found = between_switches(paths, asked, 0, capacity)
    assert np.unique(found.shares.indices).tolist() == firsts.tolist()
    assert (columns(found.shares, found.hop)[firsts] == expected[firsts]).all()
    assert found.delay_us == pytest.approx(delay_us)
    assert found.shares.nnz < whole.nnz / 2


def test_approximate_times_are_called_so_unless_exact_ones_are_asked_for(monkeypatch):
    monkeypatch.setitem(completion_times.__kwdefaults__, "exact_work", 0)
    flows = [("gpu001", "gpu002", GB, 0), ("gpu001", "gpu003", GB, 0)]
    rough, exact = (rw.flow_times(pod(4), flows, exact=exact) for exact in (False, True))
    assert (rough.to_dict()["tolerance"], exact.tolerance) == (0.01, 0)
    assert ["within 1%" in " ".join(found.assumptions) for found in (rough, exact)] == [True, False]
