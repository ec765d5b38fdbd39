"""Which design is the best and how sure that is, against figures worked out by hand."""

import json

import pytest
from support.browser import accessibility_faults, downloaded_rows, scrolls_sideways
from support.dumps import rail_tree

import railwright as rw
from railwright.sweep.compare import compare
from railwright.sweep.plan import plan_sweep
from railwright.sweep.task import Outcome

SPEC = {"node": "dgx-h100", "nodes": 16, "backend": {"switch": {"ports": 16, "rate": "400G"}}}
JOB = {"model": "llama3-8b", "seq_len": 4096, "global_batch": 128, "parallel": {"tp": 2}, "zero_stage": 1}
HOURS = 4 * 8766  # over which a network is written off


def design(*speeds, hourly=100, error=0.01, estimated=False, gpus=100, fits=True):
    """Billions of tokens an hour under each seed (None: it stops), on a network that costs `hourly`."""
    parts = {"node": "dgx-h100", "gpus": gpus, "network_power_w": 1000}
    if hourly:
        cost, factor = hourly * HOURS, 2 if estimated else 1
        parts |= {"currency": "USD", "network_cost": cost}
        parts |= {"network_cost_low": cost / factor, "network_cost_high": cost * factor}

    def outcome(speed):
        if speed is None:
            return Outcome(parts, reason="No route.")
        tokens = speed * 1e9 / 3600
        figures = {"tokens_per_s": tokens, "job_gpus": gpus, "fits_in_memory": fits, "goodput": None}
        ends = {"throughput_low": tokens * (1 - error), "throughput_high": tokens * (1 + error)}
        return Outcome(parts, figures | ends | {"not_measured": []})

    return dict(enumerate(map(outcome, speeds)))


def compared(gpu_hour_price=2, **designs):
    """With 100 GPUs at 2 USD an hour, a billion tokens cost (200 + hourly) / speed."""
    job = JOB | ({"gpu_hour_price": gpu_hour_price} if gpu_hour_price else {})
    plan = plan_sweep(SPEC, job, vary={"case": {name: {"tp": 2} for name in designs}})
    return compare(plan, list(designs.values()))


def ranking(sweep):
    return [(one.name, one.tied_by) for one in sweep.verdicts[0].ranking]


def test_the_best_is_neither_the_fastest_nor_the_cheapest_but_the_cheapest_per_token():
    sweep = compared(fast=design(1.1, hourly=240), cheap=design(0.5, hourly=10), fair=design(1, hourly=100))
    (verdict,) = sweep.verdicts
    assert [one.value for one in verdict.ranking] == pytest.approx([300, 400, 420])
    assert [one.behind for one in verdict.ranking] == pytest.approx([0, 1 / 3, 0.4])
    assert [row.rank for row in sweep.rows] == [2, 3, 1] and verdict.is_clear and not verdict.to_decide
    assert sweep.conclusion.startswith("Best: fair, at 300.0 USD per billion tokens. Its lead is larger")
    assert "runner-up, fast, is 33.3% higher" in verdict.why
    assert verdict.gives_up == "fast has 10.0% higher throughput. cheap has 90.0% lower network cost."
    assert verdict.ranking[0].model_range == pytest.approx((300 / 1.01, 300 / 0.99))
    assert verdict.prices == "" and sweep.warnings == ()


@pytest.mark.parametrize(
    ("best", "rival", "doubt"),
    [
        (design(1), design(0.95, error=0.06), ("model",)),  # 0.95 x 1.06 = 1.007
        (design(1), design(0.95, error=0.05), ()),  # 0.9975
        (design(1, 1, 0.94), design(0.95, 0.95, 0.9), ("seeds",)),
        (design(1, 1, 0.96), design(0.95, 0.95, 0.9), ()),
        (design(1, estimated=True), design(1, hourly=390, estimated=True), ("prices",)),  # 400 against 395
        (design(1, estimated=True), design(1, hourly=410, estimated=True), ()),  # 400 against 405
        (design(1, estimated=True), design(0.9, estimated=True), ()),  # one network: its price cancels
    ],
)
def test_each_uncertainty_can_make_a_tie(best, rival, doubt):
    sweep = compared(b=rival, a=best)
    assert ranking(sweep) == [("a", ()), ("b", doubt)]
    assert ("cannot be told apart from b" in sweep.conclusion) == bool(doubt)
    assert bool(sweep.verdicts[0].to_decide) == bool(doubt)


def test_without_the_cost_of_gpus_it_is_the_fastest_or_a_cheaper_equal():
    sweep = compared(None, top=design(1.0005), equal=design(1, hourly=90), thin=design(0.9, hourly=1))
    assert ranking(sweep) == [("equal", ()), ("top", ("model",)), ("thin", ())]
    assert "cheapest of the designs within 0.1%" in sweep.verdicts[0].why
    assert "by speed, not by value" in sweep.warnings[0]


def test_designs_of_different_sizes_are_compared_per_gpu():
    sweep = compared(None, large=design(1.8, gpus=200), small=design(1))
    assert sweep.verdicts[0].ranking[1].behind == pytest.approx(0.1)
    assert "Best: small, at 2,777.8 tokens/s per GPU" in sweep.conclusion
    assert any("differ in size" in text for text in sweep.warnings)


def test_what_stops_does_not_fit_or_has_no_price_is_named_and_not_ranked():
    flawed = {"flaky": design(9, 9, None), "large": design(9, fits=False), "unpriced": design(9, hourly=0)}
    sweep = compared(**flawed, dead=design(None), a=design(1), b=design(0.5))
    assert ranking(sweep) == [("a", ()), ("b", ())]
    assert "flaky, large, unpriced, dead" in sweep.warnings[0]
    assert "No other design could be ranked" in compared(dead=design(None), a=design(1)).conclusion
    assert "none runs" in compared(a=design(None), b=design(None)).conclusion


def test_scenarios_are_judged_apart_and_settle_a_dead_heat():
    def over_two_days(*speeds):
        vary = {"fail_links": [0, 4], "routing": ["ecmp", "spray"]}
        return compare(plan_sweep(SPEC, JOB, vary=vary), [design(speed) for speed in speeds])

    assert over_two_days(1, 1, 0.5, 0.9).conclusion.startswith("Best: routing spray, by throughput, in every")
    split = over_two_days(1, 0.9, 0.5, 0.9)
    assert "depends on the scenario" in split.conclusion
    assert [(one.scenario, one.ranking[0].number) for one in split.verdicts] == [
        ("fail_links: 0", 1),
        ("fail_links: 4", 4),
    ]


def test_faults_alone_and_one_design_have_no_best():
    sweep = compare(plan_sweep(SPEC, JOB, vary={"fail_links": [0, 4]}), [design(3.6), design(2.7)])
    assert sweep.verdicts == () and [row.rank for row in sweep.rows] == [None, None]
    assert "25.0%, from 1,000,000 tokens/s (fail_links: 0) to 750,000 (fail_links: 4)" in sweep.conclusion
    prices = compare(plan_sweep(SPEC, JOB, vary={"gpu_hour_price": [2, 5]}), [design(1), design(1)])
    assert prices.verdicts == () and "cost rises by 100.0%, from 300.0 USD" in prices.conclusion
    assert "nothing to compare" in compare(plan_sweep(SPEC, JOB), [design(1)]).conclusion


def test_the_models_range_is_that_of_train_and_predict(write):
    (row,) = rw.run_sweep(SPEC, JOB, workers=0).rows
    step = rw.train(rw.design_fabric(SPEC), JOB, routing="adaptive")
    ends = [128 * 4096 / time_s for time_s in step.step_time_range_s]
    assert [row.throughput_high, row.throughput_low] == pytest.approx(ends)

    dump = write(rail_tree(groups=2, hosts=4).text(), "dump.txt")
    sweep = rw.run_sweep(dump, node="dgx-h100", vary={"routing": ["static", "adaptive"]}, workers=0)
    fabric = rw.load_fabric(dump, node="dgx-h100")
    for one in sweep.verdicts[0].ranking:
        (direct,) = rw.predict(fabric, "all_reduce", sizes="8G", routing=one.name.split()[1]).rows
        ends = [direct.busbw_gbs * direct.time_us / time_us for time_us in reversed(direct.time_range_us)]
        assert list(one.model_range) == pytest.approx(ends)


def test_the_terminal_the_json_and_the_page_agree(write, cli, tmp_path):
    spec, page = write(json.dumps(SPEC), "spec.json"), tmp_path / "out.html"
    common = (
        "sweep",
        spec,
        "--vary",
        "oversubscription=7:1,1:1",
        "--set",
        "collective=alltoall",
        "--workers",
        0,
    )
    lines = cli(*common, "--report", page).stdout.splitlines()
    answer = json.loads(cli(*common, "--json").stdout)
    assert lines[0] == answer["conclusion"] and lines[0] in page.read_text()
    best = answer["verdicts"][0]["ranking"][0]["number"]
    first_row = lines[next(i for i, line in enumerate(lines) if line.startswith("  #")) + 1]
    assert first_row.split()[:2] == [str(best), "best"]


def test_a_decisive_assumption_is_a_warning_after_resuming_too(write, cli, tmp_path):
    spec = write(json.dumps(SPEC), "spec.json")
    options = "--vary", "sharp=true,false", "--set", "collective=alltoall", "--journal", tmp_path / "journal"
    first, resumed = (cli("sweep", spec, *options, "--workers", 0).stdout for _ in range(2))
    warnings, _, routine = first.partition("Assumptions")
    assert first == resumed and "Row 1: SHARP is modelled for all_reduce alone" in warnings
    assert "Built-in prices are estimates" in routine


@pytest.mark.parametrize("phone", [False, True])
def test_a_reader_finds_the_best_design(visit, tmp_path, phone):
    designs = {"fast": design(1.1, 1.2, hourly=240), "close": design(0.99, 1), "<b>fair": design(1, 1.1)}
    rw.write_sweep_report(compared(**designs), path := tmp_path / "sweep.html")
    page = visit(path, phone=phone, dark=phone)
    answer = page.get_by_text("Best: <b>fair, at 300.0 USD")
    assert "cannot be told apart from close" in answer.inner_text()
    assert answer.bounding_box()["y"] < 300
    page.get_by_role("link", name="Ranking").click()
    labels = page.locator("#ranking .annotation-text")
    labels.first.wait_for()
    assert labels.all_text_contents() == ["<b>fair: 300.0", "close: 303.0", "fast: 400.0"]
    rows = downloaded_rows(page, page.locator("#every-point"))
    assert [(row["Design"], row["Result"]) for row in rows] == [
        ("<b>fair", "best"),
        ("close", "tie"),
        ("fast", ""),
    ]
    assert float(rows[0]["Network cost (USD)"]) == 100 * HOURS
    page.locator("#every-point").get_by_role("button", name="Tokens/s").click()
    assert "<b>fair" not in page.locator("#every-point tbody tr").first.inner_text()
    assert not scrolls_sideways(page) and accessibility_faults(page) == []
