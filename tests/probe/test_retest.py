"""`bench --link`. Paths are checked with `trace`, which follows the tables by other code."""

import shlex

import pytest
from support import fabric_outputs as f
from support.clusters import pod

import railwright as rw


def tree():
    return pod(8, {"base": "dgx-h100", "gpus": 2, "nics": 2}, switch={"ports": 8, "rate": 400})


def test_the_runs_cross_each_link_both_ways():
    fabric = rw.route(tree()).fabric
    backend = {row // 2 for row in range(len(fabric.ports)) if fabric.links.network[row // 2] == 0}
    assert len(backend) == 32
    for link in backend:
        ends = {fabric.port_name(2 * link), fabric.port_name(2 * link + 1)}
        (part,) = rw.plan_benchmarks(fabric, links=min(ends)).parts
        crossed = []
        for run in part.runs:
            names = (f"{host} {end.device}" for host, end in zip(run.hosts, run.adapters, strict=True))
            crossed += ends & {hop.leaves for hop in rw.trace(fabric, *names).hops}
        assert (set(crossed), len(crossed)) == (ends, len(part.runs))


def test_without_tables_no_run_is_promised_to_cross_a_switch_link():
    plan = rw.plan_benchmarks(tree(), links="spine001:1")
    assert (plan.coverage.switch_links, plan.coverage.switch_links_pinned) == (1, 0)
    assert plan.notes[0].startswith("No run is sure to cross")


def test_the_doctors_repair_names_a_retest_that_expects_the_proper_rate(cli, write, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    dump = write(f.pod(rails=8).set_rate("n2 mlx5_1", "1xHDR").text())
    (finding,) = (one for one in rw.diagnose(dump).findings if one.rule == "link-degraded")
    _, *words = shlex.split(finding.actions[-1].note.split("`")[1])
    assert words == ["bench", "FABRIC", "--link", "n2 mlx5_1:1", "-o", "retest"]
    assert cli("bench", dump, "--node", "dgx-a100", *words[2:]).exit_code == 0
    (part,) = rw.plan_benchmarks(rw.load_fabric(dump, node="dgx-a100"), links=finding.subject).parts
    assert min(part.expected_range) > 180


@pytest.mark.parametrize(
    ("options", "error"),
    [
        ({"links": "leaf001:99"}, "has no cable"),
        ({"links": "leaf001:1 to spine001:1"}, "has no link"),
        ({"links": "spine001:1", "hosts": "gpu001"}, "no run can cross"),
        ({"links": "leaf001:1", "job": {}}, "no training job"),
    ],
)
def test_a_retest_that_cannot_be_planned_is_refused(options, error):
    with pytest.raises(rw.RailwrightError, match=error):
        rw.plan_benchmarks(tree(), **options)
