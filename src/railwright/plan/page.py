"""A plan as one offline page: the best design, the candidates, and each one's spec."""

import json

from railwright.base.errors import counted
from railwright.base.files import PathLike
from railwright.plan.result import Candidate, Shortlist
from railwright.report.page import Cell, Link, Section, Table, Tile, labelled, number_cell, write_page
from railwright.sweep.routing import routing_label
from railwright.sweep.tables import money
from railwright.sweep.verdict_page import assumptions_section, ranking_section, warning_parts


def write_plan_report(plan: Shortlist, path: PathLike) -> None:
    """Write a plan's answer, candidates and assumptions to an HTML file."""
    verdict, results = plan.verdict, plan.verdict.results()
    warnings = warning_parts(plan.warnings, plan.assumptions)
    fields = list(verdict.reasons().items())
    chart = [ranking_section("Ranking", verdict)] if plan.candidates[1:] else []
    details = [_details(n, one, results.get(n, "")) for n, one in enumerate(plan.candidates, 1)]
    sections = [
        Section("Answer", lead=verdict.conclusion, tiles=_tiles(plan), fields=fields, parts=warnings),
        Section("Candidates", table=_table(plan), items=plan.notes, parts=[*chart, *details]),
        assumptions_section(plan.assumptions),
    ]
    candidates = counted(len(plan.candidates), "candidate")
    write_page(path, f"{plan.name}: {candidates} from {counted(plan.designs, 'design')}", sections)


def _tiles(plan: Shortlist) -> list[Tile]:
    best = plan.candidates[0]
    of_budget = f"{best.cost / plan.budget:.0%} of the budget" if plan.budget else ""
    of_power = f"{best.power_kw / plan.power_kw:.0%} of the limit" if plan.power_kw else ""
    return [
        Tile("GPUs", f"{best.gpus:,}", f"{best.nodes:,} x {best.node}"),
        Tile("Throughput", f"{best.tokens_per_s:,.0f}", "tokens/s"),
        Tile("Cost", f"{money(best.cost)} {plan.currency}", of_budget),
        Tile("Power", f"{best.power_kw:,.0f} kW", of_power),
    ]


def _table(plan: Shortlist) -> Table:
    results = plan.verdict.results()
    header = [
        *("Design", "Result", "Tokens/s", "Behind the best (%)", f"Cost ({plan.currency})", "Power (kW)"),
        *("GPUs", "Bisection (%)", "Tokens/s on scattered hosts", "All-to-all busbw (GB/s)"),
    ]
    rows: list[list[Cell]] = [
        [
            Link(one.name, f"candidate-{ranked.number}"),
            Link("best", "answer") if ranked.number == 1 else results.get(ranked.number, ""),
            number_cell(one.tokens_per_s),
            number_cell(100 * ranked.behind, "z.1f"),
            number_cell(one.cost),
            number_cell(one.power_kw),
            one.gpus,
            number_cell(100 * one.bisection),
            number_cell(one.worst_tokens_per_s) or "stops",
            number_cell(one.alltoall_busbw_gbs, ",.1f"),
        ]
        for one, ranked in zip(plan.candidates, plan.verdict.ranking, strict=True)
    ]
    return Table(header, rows)


def _details(number: int, one: Candidate, result: str) -> Section:
    switches = counted(one.switches, "switch", "switches")
    fields = [
        ("Backend", f"{switches}; routing: {routing_label(one.routing, one.queue_pairs)}"),
        *labelled("Layout", (job.summary for job in one.jobs)),
        ("Spec", f"`{json.dumps(one.spec, default=str)}`"),
    ]
    return Section(
        f"{number}. {one.name}",
        [" ".join(one.why)],
        fields=fields,
        tone="good" if result == "best" else "info",
        badges=[result] if result else [],
        anchor=f"candidate-{number}",
    )
