"""What a report holds, read from its text and its embedded data."""

import json

import numpy as np
import pytest
from support import outputs
from support.clusters import NDR, pod
from support.dumps import Dump, rail_tree, three_tiers
from support.pages import curves, embedded, marked, text_of

import railwright as rw
from railwright.collectives.options import Options
from railwright.fabric.grouping import Items, zones_of
from railwright.report import fabric_map
from railwright.report.link_load import link_load
from railwright.report.page import Section, Table, write_page
from railwright.report.report import write_report

JOB = {"model": "llama3-8b", "seq_len": 8192, "global_batch": 64, "parallel": {"tp": 8}}


@pytest.fixture
def page(tmp_path):
    return tmp_path / "report.html"


def test_a_page_of_plain_sections(page):
    write_page(
        page, "<i>", [Section("<h>", ["a <b> `c`"], table=Table(["n", "x"], [[1234567, float("nan")]]))]
    )
    assert "<h> a <b> c n x 1,234,567 \N{EN DASH}" in text_of(page)
    assert page.stat().st_size < 30_000


def test_a_design_shows_the_other_commands_figures(page):
    fabric = rw.design_fabric({"node": "dgx-h100", "nodes": 16})
    report, text = write_report(fabric, page, job=JOB), text_of(page)
    assert {"Fabric map", "Floor plan", "Parts and cost", "Bandwidth", "Training"} <= set(report.sections)
    assert not report.failed
    rows = rw.predict(fabric, "all_reduce", sizes="1K:8G").rows
    assert f"{rows[-1].busbw_gbs:,.1f} GB/s" in text
    assert f"Total {rw.bill_of_materials(fabric).total.cost:,.0f}" in text
    assert f"{rw.train(fabric, JOB).mfu:.1%} MFU" in text
    assert embedded(page, "layout")[1]["data"][0]["y"] == [row.busbw_gbs for row in rows]


def test_own_prices_are_not_marked_as_estimates(page):
    write_report(rw.design_fabric({"node": "dgx-h100", "nodes": 4, "catalog": {"prices": {"*": 100}}}), page)
    assert "\N{ALMOST EQUAL TO}" not in text_of(page)
    assert "at your prices" in text_of(page)


def test_a_dump_says_what_it_lacks(cli, write, page):
    result = cli("report", write(rail_tree().text()), "-o", page, "--json")
    absent = json.loads(result.stdout)["absent"]
    assert "--node" in absent["Predicted bandwidth and load"]
    assert "An imported fabric has wiring alone" in text_of(page)


def test_a_part_that_fails_does_not_lose_the_page(cli, write, page):
    spec = write("node: dgx-h100\nnodes: 64\nfloor: {rack_kw: 5}\n", "spec.yaml")
    job = write(json.dumps(JOB), "job.yaml")
    result = cli("report", spec, "-o", page, "--job", job, "--fail", "spine*", "--json")
    failed = json.loads(result.stdout)["failed"]
    assert result.exit_code == 0
    assert set(failed) == {"Floor plan, parts and cost", "Predicted bandwidth and load", "Training"}
    assert all(reason in result.stderr for reason in failed.values())
    assert "Could not be computed: training" in text_of(page)
    assert "spine001" in marked(page)["What-if: failed"]


def test_a_fabric_too_large_to_draw_keeps_the_rest(page, monkeypatch):
    monkeypatch.setattr(fabric_map, "MOST_MAP_LINKS", 10)
    report = write_report(pod(4), page)
    assert list(report.failed) == ["Fabric map"]
    assert "Bandwidth" in report.sections


@pytest.mark.parametrize(
    "option",
    [
        "--job",
        "--evidence",
        "--plan",
        "--against",
        "--fail",
        "--hosts",
        "--routing",
        "--collective",
        "--node",
    ],
)
def test_bad_input_writes_nothing(cli, write, page, option):
    result = cli("report", write("node: dgx-h100\nnodes: 2\n"), "-o", page, option, "nonesuch")
    assert result.exit_code == 2
    assert "nonesuch" in result.stderr
    assert not page.exists()


def test_an_input_is_not_written_over(cli, write):
    spec = write("node: dgx-h100\nnodes: 2\n")
    assert cli("report", spec, "-o", spec).exit_code == 2
    assert cli("doctor", spec, "--report", spec).exit_code == 2


def shape(fabric):
    """Cores, and for each pod its spines and the leaves and hosts of each unit."""
    items = Items(fabric)
    zones, others = zones_of(items)
    pods = [one for zone in zones for one in zone.pods]
    drawn = [*others, *(core for zone in zones for core in zone.cores)]
    drawn += [item for one in pods for item in one.spines]
    drawn += [item for one in pods for unit in one.units for item in (*unit.leaves, *unit.hosts)]
    assert sorted(drawn) == list(range(len(items.names)))
    return [
        (len(z.cores), [(len(p.spines), [(len(u.leaves), len(u.hosts)) for u in p.units]) for p in z.pods])
        for z in zones
    ]


@pytest.mark.parametrize(
    ("nodes", "backend", "expected"),
    [
        (64, {}, [(0, [(8, [(8, 32)] * 2)])]),
        (512, {}, [(64, [(32, [(8, 32)] * 4)] * 4)]),
        (16, {"topology": "fat-tree"}, [(0, [(2, [(1, 4)] * 4)])]),
        (64, {"topology": "rail-only"}, [(0, [(0, [(8, 64)])])]),
        (27, {"topology": "torus"}, [(0, [(0, [(1, 1)] * 27)])]),
        (
            72,
            {"topology": "dragonfly", "hosts_per_switch": 16, "switches_per_group": 4, "global_links": 2},
            [(0, [(0, [(1, 2)] * 4)] * 9)],
        ),
    ],
)
def test_designs_are_grouped_by_their_wiring(nodes, backend, expected):
    assert shape(pod(nodes, **backend)) == expected


def test_a_stray_cable_joins_no_units_or_pods():
    assert shape(rail_tree(hosts=4).cable("l1-0", "n1 mlx5_9").fabric()) == [(0, [(2, [(8, 4)] * 2)])]
    assert shape(three_tiers(half=3).cable("l0-0", "s1-0").fabric()) == [(9, [(3, [(1, 3)] * 3)] * 3)]


@pytest.mark.parametrize(
    "dump", [Dump().cable("a mlx5_0", "b mlx5_0"), Dump().cable("s", "s").cable("s", "t")]
)
def test_odd_dumps_have_a_map(dump, page):
    shape(dump.fabric())
    assert "Fabric map" in write_report(dump.fabric(), page).sections


def test_load_is_what_a_link_carries_of_what_it_could():
    fabric, options = pod(2), Options(conditions=rw.Conditions(slowed={"gpu001/mlx5_0": 0.5}))
    prediction = rw.predict(fabric, "all_gather", sizes="8G", conditions=options.conditions)
    load = link_load(fabric, options, prediction)
    ports = fabric.adapter_ports()
    each = prediction.rows[0].busbw_gbs / 8 / NDR  # a ring puts an eighth of busbw on each NIC
    assert load.share[ports] == pytest.approx([2 * each] + [each] * 15)
    assert load.limiting.tolist() == [ports[0] // 2]
    assert np.max(load.share) <= 1


def test_the_bottleneck_is_marked_only_where_it_stands_out(page):
    write_report(pod(64), page, conditions=rw.Conditions(slowed={"leaf004:7": 0.5}))
    assert marked(page) == {
        title: [{"gpu007", "leaf004"}] for title in ("What-if: slowed to 50%", "Bottleneck")
    }
    write_report(pod(64), page)
    assert list(marked(page).values()) == [[]]


def test_findings_and_repairs_are_marked_on_their_links(cli, write, page):
    plan, actual = (
        write(rail_tree(hosts=4).text(), "plan.txt"),
        rail_tree(hosts=4).set_rate("n3 mlx5_2", "2xHDR"),
    )
    dump = write(actual.text(), "dump.txt")
    cli("report", dump, "-o", page)
    assert marked(page) == {"Slow in the dump": [{"n3", "l0-2"}]}
    cli("report", dump, "--node", "dgx-a100", "--evidence", dump, "--plan", plan, "-o", page)
    titles = [title.partition(",")[0] for title, places in marked(page).items() if places == [{"n3", "l0-2"}]]
    assert titles == ["Finding 1: link-degraded", "Bottleneck"]
    assert "Not checked (no evidence)" in text_of(page)


def test_a_log_is_charted_beside_the_prediction_for_its_own_hosts(write, page):
    fabric, log = pod(16), write(outputs.all_reduce(["gpu003", "gpu004"], 300), "all_reduce.log")
    expected = {row.size_bytes: row.busbw_gbs for row in rw.predict(fabric, "all_reduce", against=log).rows}
    for given in ({"against": log}, {"against": log, "nodes": 8}, {"evidence": log}):
        write_report(fabric, page, **given)
        assert curves(page)["Measured"] == dict.fromkeys(expected, 300)
        assert curves(page)["Predicted"] == pytest.approx(expected)


def test_like_runs_give_the_slowest_and_the_fastest(tmp_path, page):
    runs = {f"all_reduce-{n}.log": outputs.all_reduce(["a", f"b{n}"], 300 + n) for n in range(5)}
    write_report(None, page, evidence=outputs.saved(runs, tmp_path / "runs"))
    largest = {name: points[2**33] for name, points in curves(page).items()}
    assert largest == {"Measured, slowest of 5": 300, "Measured, fastest": 304}
    assert "No prediction: it needs a fabric" in text_of(page)


def test_the_doctor_writes_a_page_with_or_without_a_dump(cli, write, page):
    assert cli("doctor", write(outputs.ibstat(mlx5_3={"rate": 200})), "--report", page).exit_code == 1
    assert "1. link-degraded" in text_of(page)
    assert not embedded(page, "marks")
    dump = write(rail_tree(hosts=4).set_rate("n3 mlx5_2", "2xHDR").text())
    assert json.loads(cli("doctor", dump, "--report", page, "--json").stdout)["verdict"] == "faults"
    assert marked(page) == {"Finding 1: link-degraded": [{"n3", "l0-2"}]}


def test_nothing_to_report_is_refused(page):
    with pytest.raises(rw.RailwrightError, match="nothing to report"):
        write_report(None, page)


def test_selene_has_four_pods_of_gpus(shared):
    [(cores, pods)] = shape(rw.load_fabric(shared / "captures/ibnetdiscover/selene-compute-hdr.txt.gz"))
    assert (cores, [spines for spines, _ in pods[:4]]) == (140, [80] * 4)


@pytest.mark.parametrize(
    "command", [("report", "--evidence", "{dump}", "-o"), ("doctor", "{dump}", "--report")]
)
def test_evidence_is_parsed_once(command, cli, write, page, monkeypatch):
    from railwright.snapshot import model

    calls, read_paths = [], model.read_paths
    monkeypatch.setattr(model, "read_paths", lambda *a, **k: calls.append(a) or read_paths(*a, **k))
    dump = write(three_tiers(half=3).text())
    cli(*(word.format(dump=dump) for word in command), page)
    assert "Findings" in page.read_text()
    assert len(calls) == 1
