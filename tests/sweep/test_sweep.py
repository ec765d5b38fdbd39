"""A sweep's rows against direct calls, its front, and what it writes."""

import csv
import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.dumps import rail_tree
from support.paths import ROOT

import railwright as rw
from railwright.base.sheet_reader.workbook import workbook_tabs
from railwright.sweep.failures import random_failures
from railwright.sweep.pareto import pareto_front
from railwright.sweep.plan import plan_sweep
from railwright.sweep.result import Spread
from railwright.sweep.rows import spread_of
from railwright.sweep.run import run_sweep
from railwright.sweep.spec import RunSpec

SMALL = {"ports": 16, "rate": "400G"}
SPEC = {"node": "dgx-h100", "nodes": 16, "backend": {"switch": SMALL, "topology": "fat-tree"}}
JOB = {"model": "llama3-8b", "seq_len": 4096, "global_batch": 128, "parallel": {"tp": 2}, "zero_stage": 1}


def swept(spec=SPEC, job=JOB, **keywords):
    return run_sweep(spec, job, workers=0, **keywords)


def designed(**backend):
    return rw.design_fabric(SPEC | {"backend": SPEC["backend"] | backend})


def test_points_equal_direct_calls():
    vary = {"transport": ["infiniband", "roce"], "oversubscription": ["1:1", "3:1"], "tp": [2, 4]}
    rows = swept(vary=vary, fixed={"qps": 2}).rows
    assert [tuple(row.point.values()) for row in rows[:3]] == [
        ("infiniband", "1:1", 2),
        ("infiniband", "1:1", 4),
        ("infiniband", "3:1", 2),
    ]
    for row in rows:
        transport, ratio, tp = row.point.values()
        fabric = designed(transport=transport, oversubscription=ratio)
        step = rw.train(fabric, JOB | {"parallel": {"tp": tp}}, queue_pairs=2)
        for key in ("step_time_s", "tokens_per_s", "mfu", "scaling_efficiency"):
            assert getattr(row, key) == Spread(*[getattr(step, key)] * 3)
        assert (row.fits_in_memory, row.bottleneck) == (step.fits_in_memory, step.bottleneck)
        predicted = rw.predict(fabric, "all_reduce", sizes="8G", queue_pairs=2)
        assert row.busbw_gbs.median == predicted.rows[0].busbw_gbs
        total = rw.bill_of_materials(fabric).total
        assert (row.network_cost, row.network_power_w) == (total.cost, total.power_w)
        assert row.switches == rw.summarize(fabric).backend.switches
    assert len({row.step_time_s.median for row in rows}) == len(rows)


def test_each_seed_is_one_hash_and_not_a_median_of_many():
    (row,) = swept(job=None, fixed={"transport": "roce", "collective": "alltoall", "qps": 1}, seeds=15).rows
    (direct,) = rw.predict(designed(transport="roce"), "alltoall", sizes="8G").rows
    assert row.busbw_gbs.median == direct.busbw_gbs
    assert row.busbw_gbs.worst == pytest.approx(direct.busbw_range_gbs[0])
    assert row.busbw_gbs.worst < row.busbw_gbs.median < row.busbw_gbs.best


def test_seeds_place_and_fail_as_direct_calls_do():
    fixed = {"placement": "random", "fail_links": "10%", "fail_nodes": 2, "run.nodes": 8}
    (row,), fabric = swept(fixed=fixed, seeds=[7, 3, 11]).rows, designed()
    for run in row.runs:
        failed = random_failures(fabric, RunSpec(fail_links="10%", fail_nodes=2), run.seed)
        assert (len(set(failed["fail_links"])), len(failed["fail_nodes"])) == (13, 2)
        conditions = rw.Conditions(failed=failed["fail_links"] + failed["fail_nodes"])
        step = rw.train(fabric, JOB, placement="random", nodes=8, seed=run.seed, conditions=conditions)
        assert run.step_time_s == step.step_time_s
    best, median, worst = sorted(run.step_time_s for run in row.runs)
    assert row.step_time_s == Spread(median, worst, best) and best < worst


def test_more_failures_are_the_same_ones_and_more():
    few, more = (random_failures(designed(), RunSpec(fail_switches=n), 5)["fail_switches"] for n in (2, 6))
    assert more[:2] == few


def test_seeds_run_only_where_something_is_random():
    assert [row.seeds for row in swept(vary={"placement": ["packed", "random"]}, seeds=3).rows] == [1, 3]


def test_a_seed_that_stops_the_job_is_the_worst_case():
    (row,) = swept(fixed={"fail_switches": 1}, seeds=12).rows  # a leaf takes its node with it
    assert row.status == "sometimes" and 0 < row.stopped_seeds < 12
    assert row.tokens_per_s.worst is None and row.tokens_per_s.best
    assert f"{row.stopped_seeds} of 12 seeds" in row.reason
    assert spread_of([3.0, None, 1.0, 2.0], less_is_better=True) == Spread(3.0, None, 1.0)
    assert spread_of([3.0, None], less_is_better=False) == Spread(None, None, 3.0)


def test_an_impossible_point_is_a_row_with_its_reason():
    cases = {"fine": {}, "hashed": {"routing": "ecmp"}, "odd": {"gpus": 100}, "cut": {"tp": 3}}
    fine, hashed, odd, cut = swept(vary={"case": cases}).rows
    assert (fine.status, fine.pareto) == ("ok", True)
    assert {(row.status, row.pareto) for row in (hashed, odd, cut)} == {("impossible", False)}
    assert "ECMP is Ethernet's" in hashed.reason and hashed.network_cost == fine.network_cost
    assert odd.reason.startswith("100 GPUs do not fill") and odd.network_cost is None
    assert "does not divide" in cut.reason and "\n" not in cut.reason


def test_cost_of_a_token_by_hand():
    job = JOB | {"gpu_hour_price": 2, "failures": {"gpu_mtbf": "5000h"}}
    (row,) = swept(job=job, fixed={"years": 5, "kwh_price": 0.2, "run.nodes": 8}).rows
    step = rw.train(designed(), job, nodes=8)
    billions = step.tokens_per_s * step.goodput.share * 3600 / 1e9
    hourly = (row.network_cost / (5 * 365.25 * 24) + row.network_power_w / 1000 * 0.2) / 2
    assert row.network_cost_per_billion_tokens.median == pytest.approx(hourly / billions)
    assert row.cost_per_billion_tokens.median == pytest.approx((hourly + 64 * 2) / billions)


def test_each_network_runs_as_is_usual_unless_the_run_says_how():
    cases = {
        "ib": {"switch": "qm9700"},
        "spectrum": {"switch": "sn5600"},
        "too fast for it": {"switch": {"base": "sn5600", "rate": "800G"}},
        "described": {"transport": "roce"},
        "hashed": {"switch": "sn5600", "qps": 2},
    }
    rows = swept(job=None, vary={"case": cases}, fixed={"collective": "alltoall"}).rows
    expected = [("adaptive", 1), ("adaptive", 1), ("ecmp", 4), ("ecmp", 4), ("ecmp", 2)]
    assert [(row.routing, row.queue_pairs) for row in rows] == expected
    (direct,) = rw.predict(designed(transport="roce"), "alltoall", sizes="8G", queue_pairs=4).rows
    assert rows[3].busbw_gbs.median == direct.busbw_gbs


def test_the_whole_cost_has_each_nodes_own_price():
    prices, node_kw = {"dgx-h100": 250_000, "dgx-b200": 4_000_000}, {"dgx-h100": 10.2, "dgx-b200": 14.3}
    job, vary = JOB | {"gpu_hour_price": 2}, {"node": list(prices)}
    sweep = swept(SPEC | {"catalog": {"prices": prices}}, job, vary=vary, fixed={"kwh_price": 0.2})
    for row in sweep.rows:
        cost, kw = (
            16 * prices[row.node] + row.network_cost,
            16 * node_kw[row.node] + row.network_power_w / 1e3,
        )
        hourly = cost / (4 * 365.25 * 24) + 0.2 * kw
        assert row.cost_per_billion_tokens.median == pytest.approx(
            hourly / (row.tokens_per_s.median * 3.6e-6)
        )
    assert sweep.cost == "cost" and all(row.pareto for row in sweep.rows)
    assert not any("match no part" in text for text in sweep.assumptions)

    for row in swept(job=job, vary=vary).rows:
        assert row.cost_per_billion_tokens.median is None and "no price of its own" in row.notes[0]
    rented = {node: {"node": node, "gpu_hour_price": price} for price, node in enumerate(prices, 2)}
    assert all(row.cost_per_billion_tokens.median for row in swept(vary={"kind": rented}).rows)


def test_nvlink_power_counts_with_the_nodes_in_a_rack_too():
    (row,) = swept({"node": "gb200-nvl72", "nodes": 18}, None).rows
    bill = rw.bill_of_materials(rw.design_fabric({"node": "gb200-nvl72", "nodes": 18}))
    assert bill.networks["scale-up"].power_w == 0
    assert row.power_w - row.network_power_w == 18 * 6160 + 9 * 1000


def test_the_job_is_an_option_or_an_argument(write, cli):
    spec, job = write(json.dumps(SPEC), "spec.json"), write(json.dumps(JOB), "job.json")
    shown = cli("sweep", spec, "--job", job, "--workers", 0).stdout
    assert shown == cli("sweep", spec, job, "--workers", 0).stdout and "tokens/s" in shown.splitlines()[0]
    assert cli("sweep", spec, job, "--job", job).exit_code == 2


def test_the_front_leaves_out_what_does_not_fit_or_has_no_price():
    part_priced = {"catalog": {"currency": "EUR", "prices": {"sn5600": 1}}}
    cases = {"slow": {"recompute": "full"}, "large": {"tp": 1, "zero_stage": 0}, "euros": part_priced}
    slow, large, euros = swept(vary={"case": cases}).rows
    assert large.fits_in_memory is False and large.network_cost_per_billion_tokens.median is None
    assert euros.network_cost is None and "No price in EUR" in euros.notes[0]
    assert min(large.tokens_per_s.median, euros.tokens_per_s.median) > slow.tokens_per_s.median
    assert [row.pareto for row in (slow, large, euros)] == [True, False, False]


def test_each_scenario_has_its_own_front():
    sweep = swept(vary={"fail_links": [0, 20], "recompute": ["none", "full"]})
    assert sweep.scenario_axes == ("fail_links",)
    assert [row.pareto for row in sweep.rows] == [True, False, True, False]


def test_a_search_gives_the_quickest_layout():
    (row,) = swept(fixed={"search": True, "nodes": 2}).rows
    step = rw.train(rw.design_fabric(SPEC | {"nodes": 2}), JOB, search=True)
    assert (row.layout, row.step_time_s.median) == (str(step.layout), step.step_time_s)


POINTS = st.lists(st.tuples(st.integers(0, 6), st.integers(1, 12)), max_size=14)


@given(POINTS)
def test_front_equals_brute_force(points):
    def is_beaten(p):
        return any(q[0] <= p[0] and q[1] >= p[1] and q != p for q in points)

    assert pareto_front(points) == {i for i, point in enumerate(points) if not is_beaten(point)}


@given(POINTS, st.sampled_from([0.001, 0.1, 0.5]))
def test_a_margin_drops_only_small_gains(points, margin):
    front = [points[i] for i in pareto_front(points, margin)]
    assert pareto_front(points, margin) <= pareto_front(points)
    assert all(any(c <= cost and speed <= s * (1 + margin) for c, s in front) for cost, speed in points)
    assert all(speed > s * (1 + margin) for cost, speed in front for c, s in front if c < cost)


def test_a_dump_stands_in_for_the_spec(write):
    dump = write(rail_tree().text())
    sweep = swept(
        dump, None, node="dgx-a100", vary={"routing": ["static", "adaptive"]}, fixed={"fail_links": 1}
    )
    fabric = rw.load_fabric(dump, node="dgx-a100")
    failed = rw.Conditions(failed=random_failures(fabric, RunSpec(fail_links=1), 0)["fail_links"])
    for row in sweep.rows:
        direct = rw.predict(fabric, "all_reduce", sizes="8G", routing=row.routing, conditions=failed)
        assert (row.busbw_gbs.median, row.network_cost, row.pareto) == (direct.rows[0].busbw_gbs, None, False)
    with pytest.raises(rw.RailwrightError, match="is built already"):
        plan_sweep(dump, node="dgx-a100", vary={"switch": ["qm9700"]})
    with pytest.raises(rw.RailwrightError, match="--node dgx-h100"):
        plan_sweep(dump)


def test_whole_specs_and_prices_can_be_varied(write):
    write(json.dumps(SPEC), "a.json")
    write("reference: superpod-h100\nnodes: 8\n", "b.yaml")
    write("prices: {qm9700: 1000}\n", "quote.yaml")
    sweep = write("vary:\n  spec: [a.json, b.yaml]\n  catalog: [null, quote.yaml]\n", "sweep.yaml")
    a, _, b, quoted = swept(sweep, None).rows
    assert (a.nodes, b.nodes) == (16, 8)
    assert b.network_cost - quoted.network_cost == pytest.approx(b.switches * 29_000)


def test_sections_merge_and_nest():
    nested = plan_sweep(SPEC, JOB, vary={"backend": {"planes": np.arange(1, 3)}, "parallel": [{"pp": 2}]})
    assert nested.axes == ("backend.planes", "parallel")
    assert json.loads(nested.points[1].task.hardware.spec)["backend"] == SPEC["backend"] | {"planes": 2}
    assert json.loads(nested.points[1].job.keys)["parallel"] == {"tp": 2, "pp": 2}


START = "spec: {node: dgx-h100, nodes: 4}\njob: {model: llama3-8b, seq_len: 64, global_batch: 32}\nvary:\n"


@pytest.mark.parametrize(
    ("rest", "message"),
    [
        ("  topolgy: [fat-tree]", ':4: unknown key "topolgy". Did you mean "topology"?'),
        ("  switch:\n    - qm9700\n    - qm970", ':6: unknown switch "qm970"'),
        ("  net:\n    a: {}\n    b: {rooting: ecmp}", ':6: unknown key "rooting"'),
        ("  routing: [ecmp, adaptve]", ':4: unknown routing "adaptve"'),
        ("  model: [llama3-8b, lama3-70b]", ':4: unknown model "lama3-70b"'),
        ("  tp: [2, many]", ':4: parallel.tp: "many" is not a whole number'),
        ("  tp: []", ':4: "tp" has no values'),
        ("  tp: [2]\n  parallel.tp: [4]", ':5: job.parallel.tp is set by "tp" already'),
        ("  fail_links: [1.5]", ':4: fail_links: "1.5" is neither a count'),
        ("  slow: [{leaf001: 7.0}]", ':4: slow.leaf001: "7.0" is not a share'),
        ("  seed: [1, 2]", ":4: seeds are not varied as a key"),
        ("  job: [absent.yaml]", ":4: there is no file"),
        ("  tp: [2]\nseeds: 0", ":5: seeds: give a count"),
        ("  tp: [2]\nsedes: 4", ':5: unknown key "sedes"'),
        ("  tp: [2]\nrun:\n  qp: 4", ':6: unknown key "qp"'),
        ("  tp: [2]\nnode: dgx-a100", ":5: `node` says what is inside"),
        ("  tp: [2", "not valid YAML"),
        (
            "".join(f"  {key}: {list(range(1, 101))}\n" for key in ("tp", "pp", "cp", "ep")),
            "100,000,000 points",
        ),
    ],
)
def test_a_mistake_is_refused_with_its_line(write, cli, rest, message):
    result = cli("sweep", write(START + rest, "grid.yaml"))
    assert result.exit_code == 2 and "grid.yaml:" in result.stderr and message in result.stderr


def test_a_mistake_in_the_spec_names_the_specs_line(write, cli):
    spec = write("node: dgx-h100\nnodes: 4\nbackend:\n  topolgy: fat-tree\n", "pod.yaml")
    assert 'pod.yaml:4: unknown key "topolgy"' in cli("sweep", spec, "--vary", "planes=1,2").stderr


def test_a_spec_with_vary_in_it_is_told_where_its_keys_go(write, cli):
    spec = write("node: dgx-h100\nnodes: 4\nvary: {planes: [1, 2]}\n", "pod.yaml")
    assert "pod.yaml:2: nodes is a key of a spec" in cli("sweep", spec).stderr


def test_the_command_writes_tables_and_a_chart(write, cli, tmp_path):
    spec, job = write(json.dumps(SPEC), "spec.json"), write(json.dumps(JOB), "job.json")
    vary = "--vary", "name==1+1,<b>", "--vary", "gpus=64,100", "--vary", "parallel={tp: 4, pp: 2}"
    common = "sweep", spec, job, *vary, "--workers", 0
    shown = cli(*common, "-o", tmp_path / "out.csv", "--chart", tmp_path / "out.html")
    assert shown.exit_code == 0 and "front" in shown.stdout and "Rows 2, 4: 100 GPUs" in shown.stdout
    answer = json.loads(cli(*common, "--json", "-o", tmp_path / "out.xlsx").stdout)
    records = list(csv.DictReader((tmp_path / "out.csv").read_text().splitlines()))
    assert [(r["name"], r["vary.gpus"], r["gpus"]) for r in records[:2]] == [
        ("'=1+1", "64", "64"),
        ("'=1+1", "100", ""),
    ]
    assert float(records[0]["tokens_per_s"]) == answer["rows"][0]["tokens_per_s"]["median"]
    assert len(workbook_tabs("out", (tmp_path / "out.xlsx").read_bytes())) == 3
    assert ">name &lt;b&gt; / gpus 64</td>" in (tmp_path / "out.html").read_text()
    assert "is an input" in cli(*common, "-o", job).stderr
    assert "does not exist" in cli(*common, "--chart", tmp_path / "no" / "chart.html").stderr


def test_the_examples():
    examples = ROOT / "examples"
    first = swept(examples / "buy-4096.yaml", None, vary={"shape": {"rails": {}}}).rows[0]
    assert (first.leaves, first.spines, first.cores, first.links) == (128, 128, 64, 12_288)
    assert len(plan_sweep(examples / "ib-or-roce.yaml").points) == 12
