"""A plan against trying everything, and against direct calls on the specs that it gives."""

import json
import random
from itertools import product

import pytest
from support.browser import accessibility_faults, downloaded_rows, scrolls_sideways

import railwright as rw
from railwright.catalog.sections import Catalog
from railwright.training.bound import compute_tokens_per_s, may_divide, peak_tokens_per_s
from railwright.training.spec import read_job

MODEL = {"layers": 6, "hidden": 4096, "heads": 4}
JOB = {"model": MODEL, "seq_len": 2048, "global_batch": 48, "failures": {"gpu_mtbf": "2000h"}}
EXPERTS = {"model": MODEL | {"experts": 4, "top_k": 2}, "seq_len": 2048, "global_batch": 32}
PRICES = {"dgx-h100": 250_000, "dgx-b200": 420_000, "gb200-nvl72": 190_000}
NODE_KW = {"dgx-h100": 10.2, "dgx-b200": 14.3}
CATALOG = {  # switches so small that a few nodes need spines
    "prices": PRICES,
    "switches": {"ib": {"base": "qm9700", "ports": 16}, "eth": {"base": "sn5600", "ports": 8}},
}
BRIEF = {
    "budget": 3_000_000,
    "job": JOB,
    "nodes": ["dgx-h100"],
    "switches": ["ib", "eth"],
    "topologies": ["fat-tree"],
    "oversubscription": ["1:1", "3:1"],
    "catalog": CATALOG,
}


def planned(**changes):
    return rw.plan_cluster(BRIEF | changes, workers=0)


def cost_and_kw(spec):
    total = rw.bill_of_materials(rw.design_fabric(spec)).total
    nodes, node = spec["nodes"], spec["node"]
    return nodes * PRICES[node] + total.cost, nodes * NODE_KW[node] + total.power_w / 1e3


def kept_tokens_per_s(result):
    return result.tokens_per_s * (result.goodput.share if result.goodput else 1)


def everything(brief):
    """Each design within the limits, with its tokens/s from a whole search of layouts."""
    for node, switch, ratio in product(brief["nodes"], brief["switches"], brief["oversubscription"]):
        for nodes in range(1, brief["budget"] // PRICES[node] + 1):
            backend = {"switch": switch, "topology": "fat-tree", "oversubscription": ratio}
            spec = {"node": node, "nodes": nodes, "backend": backend, "catalog": CATALOG}
            cost, kw = cost_and_kw(spec)
            if cost > brief["budget"] or kw > brief["power_kw"]:
                continue
            try:
                result = rw.train(rw.design_fabric(spec), brief["job"], search=True, routing="adaptive")
            except rw.RailwrightError as error:
                assert "no layout" in str(error)
            else:
                yield {node, switch, ratio}, kept_tokens_per_s(result)


@pytest.mark.parametrize("seed", range(4))
def test_it_finds_what_trying_everything_finds(seed):
    draw = random.Random(seed)
    limits = {"budget": draw.randrange(1_500_000, 4_000_000), "power_kw": draw.randrange(60, 140)}
    brief = BRIEF | limits | {"job": (JOB, EXPERTS)[seed % 2], "nodes": list(NODE_KW)}
    tried, plan = list(everything(brief)), planned(**brief)
    assert plan.candidates[0].tokens_per_s == pytest.approx(max(speed for _, speed in tried))
    for trait in (*NODE_KW, "ib", "eth", "1:1"):
        found = [one for one in plan.candidates if trait in (one.node, *one.spec["backend"].values())]
        assert found[0].tokens_per_s == pytest.approx(max(speed for own, speed in tried if trait in own))
    assert plan.timed_designs < len(tried)


@pytest.mark.parametrize(("job", "nodes"), list(product((JOB, EXPERTS), (1, 3, 4, 7))))
def test_each_bound_is_above_the_next(job, nodes):
    catalog = Catalog()
    workload, node = read_job(job, catalog), catalog.nodes["dgx-h100"]
    bound = compute_tokens_per_s(workload, node, nodes, catalog)
    if not may_divide(workload, 8 * nodes):
        assert (nodes, bound) == (7, 0)
        return
    result = rw.train(rw.design_fabric({"node": "dgx-h100", "nodes": nodes}), job, search=True)
    assert nodes * peak_tokens_per_s(workload, node, catalog) > bound > result.tokens_per_s


def test_a_candidates_figures_are_those_of_its_spec_and_job():
    candidates = planned(job=EXPERTS | {"failures": JOB["failures"]}).candidates
    assert len(candidates) > 1
    for one in candidates:
        fabric, (job,) = rw.design_fabric(one.spec), one.jobs
        assert (one.cost, one.power_kw) == pytest.approx(cost_and_kw(one.spec))
        result = rw.train(fabric, job.job, routing=one.routing)
        assert one.tokens_per_s == pytest.approx(kept_tokens_per_s(result)) and job.goodput < 1
        scattered = [
            rw.train(fabric, job.job, routing=one.routing, placement="random", seed=seed) for seed in range(3)
        ]
        assert one.worst_tokens_per_s == pytest.approx(min(map(kept_tokens_per_s, [result, *scattered])))
        quickest = one.tokens_per_s * result.step_time_s / result.step_time_range_s[0]
        assert one.ties_with_best == (one is not candidates[0] and quickest >= candidates[0].tokens_per_s)


def test_a_much_slower_design_is_no_tie():
    first, *others = planned(
        nodes=list(NODE_KW), catalog=CATALOG | {"prices": PRICES | {"dgx-b200": 2e6}}
    ).candidates
    assert first.node == "dgx-h100"
    assert [one.ties_with_best for one in others if one.node == "dgx-b200"] == [False]


def test_a_mix_is_the_mean_by_share_and_a_job_may_leave_nodes_idle():
    small = JOB | {"global_batch": 1}
    best = planned(jobs=[JOB | {"share": "75%"}, {"job": small, "share": 0.25}], job=None).candidates[0]
    large, little = best.jobs
    assert best.tokens_per_s == pytest.approx(0.75 * large.tokens_per_s + 0.25 * little.tokens_per_s)
    assert little.nodes < large.nodes == best.nodes


def test_a_floor_on_bisection_and_room_to_grow():
    assert min(one.bisection for one in planned(oversubscription="3:1").candidates) < 0.9
    for one in planned(min_bisection="90%", grow_to_gpus=125).candidates:
        fabric = rw.design_fabric(one.spec)
        assert rw.summarize(fabric).backend.bisection_gbps >= 0.9 * one.gpus / 2 * 400
        assert one.cost <= BRIEF["budget"]
        assert rw.plan_growth(fabric, one.spec | {"nodes": 16}).moved_cables == 0


def test_racks_are_bought_whole():
    plan = planned(budget=9e6, nodes=["gb200-nvl72"], switches=["qm9700"], job=JOB | {"global_batch": 1024})
    assert (plan.candidates[0].nodes, plan.limit) == (36, "budget")
    network_kw = rw.bill_of_materials(rw.design_fabric(plan.candidates[0].spec)).total.power_w / 1e3
    assert plan.candidates[0].power_kw - network_kw == pytest.approx(2 * 120, rel=0.01)


LARGE = {"model": "llama3-70b", "seq_len": 2048, "global_batch": 8}


@pytest.mark.parametrize(
    ("changes", "said", "unsaid"),
    [
        ({"budget": 1000, "power_kw": 900}, "over the budget of 1,000", "power"),
        ({"power_kw": 5}, "over the power_kw of 5", "budget"),
        ({"budget": 400_000, "job": LARGE}, "can run the work, 2 nodes, costs", "power"),
        ({"budget": 500_000, "grow_to_nodes": 64}, "with room to grow to 64, costs", "power"),
        ({"min_bisection": 0.9, "oversubscription": "3:1"}, "min_bisection of 90%", "budget"),
        ({"job": JOB | {"model": MODEL | {"hidden": 2**19}}}, "fits in the memory", "budget"),
        ({"job": JOB | {"precision": "mxfp8"}}, "has no mxfp8", "budget"),
        ({"spec": {"floor": {"rack_kw": 5}}}, "5 kW", "budget"),
        ({"catalog": CATALOG | {"currency": "EUR"}}, "No price in EUR", "budget"),
    ],
)
def test_a_brief_that_nothing_fits_says_what_binds(changes, said, unsaid):
    with pytest.raises(rw.RailwrightError, match="no design fits") as raised:
        planned(**changes)
    assert said in str(raised.value) and unsaid not in str(raised.value)


def test_a_node_that_does_not_fit_is_a_note():
    plan = planned(budget=400_000, nodes=list(NODE_KW))
    assert {one.node for one in plan.candidates} == {"dgx-h100"}
    assert any("dgx-b200" in note and "over the budget" in note for note in plan.notes)


START = "budget: 1M\ncatalog: {prices: {dgx-h100: 250k}}\n"
ONE_JOB = "job: {model: llama3-8b, seq_len: 64, global_batch: 32}\n"


@pytest.mark.parametrize(
    ("rest", "message"),
    [
        (ONE_JOB + "nodes: [dgx-h10]", ':4: unknown node "dgx-h10"'),
        (ONE_JOB + "nodes: [dgx-b200]", ":4: dgx-b200 has no price"),
        (ONE_JOB + "power: 5", ':4: unknown key "power"'),
        (ONE_JOB + "power_kw: 5 GB", ':4: power_kw: "5 GB" is not a power'),
        (ONE_JOB + "node: dgx-h100", ":4: node is a key of a spec"),
        (ONE_JOB + "switches: [sn2201]", ":4: a sn2201 cannot carry"),
        (ONE_JOB + "spec:\n  backend: {switch: qm9700}", ":5: plan sets backend.switch"),
        (ONE_JOB + "spec:\n  flor: {}", ':5: unknown key "flor"'),
        ("", ":1: give a `job`"),
        ("job: absent.yaml", ":3: there is no file"),
        ("jobs:\n  - {model: lama, seq_len: 64, global_batch: 32, share: 1}", ':4: unknown model "lama"'),
        ("jobs:\n  - {job: a, share: 50%}\n  - {job: b, share: 20%}", ":3: the shares add up to 70%"),
        ("jobs:\n  - {job: a, share: 50%}\n  - b", ":5: give each job a share"),
    ],
)
def test_a_mistake_is_refused_with_its_line(write, cli, rest, message):
    result = cli("plan", write(START + rest, "brief.yaml"), "--workers", 0)
    assert result.exit_code == 2 and f"brief.yaml{message}" in result.stderr


def test_a_job_with_a_config_json_is_written_without_the_file(write):
    shape = {"hidden_size": 512, "num_attention_heads": 2, "num_hidden_layers": 2, "intermediate_size": 1024}
    write(json.dumps({"model_type": "llama", "vocab_size": 1000, **shape}), "config.json")
    brief = write(
        json.dumps(BRIEF | {"budget": 400_000, "job": JOB | {"model": "config.json"}}), "brief.json"
    )
    best = rw.plan_cluster(brief, workers=0).candidates[0]
    result = rw.train(rw.design_fabric(best.spec), best.jobs[0].job, routing=best.routing)
    assert result.step_time_s == best.jobs[0].step_time_s


def test_a_budget_past_the_limit_is_refused():
    with pytest.raises(rw.RailwrightError, match="more than 131,072 GPUs"):
        planned(budget=1e11)


def test_workers_give_the_same_and_the_files_repeat_it(write, cli, tmp_path, monkeypatch):
    result = cli(
        "plan", write(json.dumps(BRIEF), "brief.json"), "--workers", 2, "--json", "-o", tmp_path / "out"
    )
    answer = json.loads(result.stdout)
    assert answer == json.loads(json.dumps(planned().to_dict()))
    monkeypatch.chdir(tmp_path / "out")
    _, _, *command = (tmp_path / "out/2-job.yaml").read_text().splitlines()[0].split()
    repeated = json.loads(cli(*command, "--json").stdout)
    assert repeated["step_time_s"] == answer["candidates"][1]["jobs"][0]["step_time_s"]


def test_the_verdict_follows_the_candidates_and_warns_of_the_budget():
    plan = planned(nodes=list(NODE_KW), catalog=CATALOG | {"prices": PRICES | {"dgx-b200": 2e6}})
    best, ranking = plan.candidates[0], plan.verdict.ranking
    assert plan.verdict.conclusion.startswith(f"Best: {best.nodes} x dgx-h100 on ")
    assert [bool(one.tied_by) for one in ranking] == [one.ties_with_best for one in plan.candidates]
    assert ranking[-1].behind == pytest.approx(1 - plan.candidates[-1].tokens_per_s / best.tokens_per_s)
    total = rw.bill_of_materials(rw.design_fabric(best.spec)).total
    assert best.cost_range == pytest.approx(
        [250_000 * best.nodes + end for end in (total.cost_low, total.cost_high)]
    )
    (warning,) = planned(budget=best.cost + 0.25 * total.cost).warnings
    assert "over the budget if its network costs 25% more" in warning
    assert planned(budget=9e6, power_kw=best.power_kw + 1).warnings == ()


@pytest.mark.parametrize("phone", [False, True])
def test_a_reader_follows_the_best_design_to_its_spec(write, cli, visit, tmp_path, phone):
    brief, path = write(json.dumps(BRIEF), "brief.json"), tmp_path / "plan.html"
    first_line = cli("plan", brief, "--workers", 0, "--report", path).stdout.splitlines()[0]
    page = visit(path, phone=phone, dark=phone)
    assert page.get_by_text(first_line).bounding_box()["y"] < 300
    best = downloaded_rows(page, page.locator("#candidates"))[0]
    assert best["Result"] == "best" and first_line.startswith(f"Best: {best['Design']},")
    page.get_by_role("link", name=best["Design"]).click()
    spec = json.loads(page.locator(":target code").inner_text())
    assert float(best["Cost (USD)"]) == pytest.approx(cost_and_kw(spec)[0])
    assert not scrolls_sideways(page) and accessibility_faults(page) == []
