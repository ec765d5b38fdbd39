import click

from railwright.base.errors import counted
from railwright.base.outputs import write_folder
from railwright.cli import options
from railwright.cli.output import (
    print_columns,
    print_heading,
    print_list,
    print_result,
    print_routine,
    print_warnings,
    print_wrapped,
)
from railwright.cli.runner_options import runner_options
from railwright.cli.verdict import print_verdicts
from railwright.plan.files import files_of
from railwright.plan.result import Candidate, Shortlist
from railwright.plan.run import plan_cluster
from railwright.sweep.routing import routing_label
from railwright.sweep.tables import money


@click.command("plan")
@click.argument("brief")
@options.output("-o", "--output", kind="folder", help="Write each candidate's spec and jobs to this folder.")
@options.output("--report", help="Also write the answer as one offline HTML page.")
@runner_options
@options.catalog
@options.as_json
def command(
    brief: str,
    output: str | None,
    report: str | None,
    workers: int | None,
    scheduler: str | None,
    wait: float,
    catalog: str | None,
    as_json: bool,
) -> None:
    """Find the clusters that train quickest within a budget and a limit on power.

    A BRIEF gives the limits, the jobs, and the types of node with their prices.

    \b
    railwright plan railwright-demo/brief.yaml -o designs
    """
    result = plan_cluster(brief, catalog=catalog, workers=workers, scheduler=scheduler, wait_s=wait)
    if output is not None:
        write_folder(output, files_of(result))
    if report is not None:
        from railwright.plan.page import write_plan_report  # Jinja takes a while to import

        write_plan_report(result, report)
    print_result(result, as_json, _print, output, report)


def _print(result: Shortlist) -> None:
    print_verdicts(result.verdict.conclusion, [result.verdict])
    print_warnings(result.assumptions, *result.warnings)
    candidates, results = counted(len(result.candidates), "candidate"), result.verdict.results()
    print_heading(f"\n{result.name}: {candidates} from {counted(result.designs, 'design')}")
    header = ["#", "", "design", "routing", "GPUs", "bisection", result.currency, "kW", "tokens/s"]
    rows = [[str(n), results.get(n, ""), *_cells(one)] for n, one in enumerate(result.candidates, 1)]
    print_columns([*header, "scattered", "alltoall GB/s"], rows, text=3)
    print_heading("\nWhy each is here")
    layouts: list[str] = []
    for number, one in enumerate(result.candidates, 1):
        print_wrapped(" ".join(one.why), first=f"  {number}. ")
        before, layouts = layouts, [job.summary for job in one.jobs]
        for layout in layouts if layouts != before else ["Its layout is the same as the one above."]:
            print_wrapped(layout, first=" " * 5)
    print_list("Notes", result.notes)
    print_routine("Assumptions", result.assumptions)


def _cells(one: Candidate) -> list[str]:
    worst, alltoall = one.worst_tokens_per_s, one.alltoall_busbw_gbs
    return [
        one.name,
        routing_label(one.routing, one.queue_pairs),
        f"{one.gpus:,}",
        f"{one.bisection:.0%}",
        money(one.cost),
        f"{one.power_kw:,.0f}",
        f"{one.tokens_per_s:,.0f}",
        "stops" if worst is None else f"{worst / one.tokens_per_s - 1:+z.1%}",
        "-" if alltoall is None else f"{alltoall:,.1f}",
    ]
