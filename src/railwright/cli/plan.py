import click

from railwright.base.errors import counted
from railwright.base.outputs import write_folder
from railwright.cli import options
from railwright.cli.output import print_columns, print_heading, print_list, print_result, print_wrapped
from railwright.cli.runner_options import runner_options
from railwright.plan.files import files_of
from railwright.plan.result import Candidate, Shortlist
from railwright.plan.run import plan_cluster
from railwright.sweep.routing import routing_label
from railwright.sweep.tables import money


@click.command("plan")
@click.argument("brief")
@options.output("-o", "--output", kind="folder", help="Write each candidate's spec and jobs to this folder.")
@runner_options
@options.catalog
@options.as_json
def command(
    brief: str,
    output: str | None,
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
    print_result(result, as_json, _print, output)


def _print(result: Shortlist) -> None:
    candidates = counted(len(result.candidates), "candidate")
    print_heading(f"{result.name}: {candidates} from {counted(result.designs, 'design')}")
    header = ["#", "", "node", "backend", "routing", "GPUs", "bisection", result.currency, "kW", "tokens/s"]
    rows = [[str(number), *_cells(one)] for number, one in enumerate(result.candidates, 1)]
    print_columns([*header, "worst", "alltoall GB/s"], rows, text=5)
    click.echo()
    print_heading("Why each is here")
    for number, one in enumerate(result.candidates, 1):
        print_wrapped(" ".join(one.why), first=f"  {number}. ")
        for job in one.jobs:
            goodput = "" if job.goodput is None else f", goodput {job.goodput:.1%}"
            print_wrapped(
                f"{job.model} on {job.gpus:,} GPUs: {job.layout}; MFU {job.mfu:.1%}{goodput}", first=" " * 5
            )
    low, high = result.candidates[0].tokens_per_s_range
    error = f"Within the model's error, the first design gives {low:,.0f} to {high:,.0f} tokens/s."
    print_list("Notes", [error, *result.notes])
    print_list("Assumptions", result.assumptions)


def _cells(one: Candidate) -> list[str]:
    backend, worst, alltoall = one.spec["backend"], one.worst_tokens_per_s, one.alltoall_busbw_gbs
    return [
        "tie" if one.ties_with_best else "",
        one.node,
        f"{backend['switch']} {backend['topology']} {backend['oversubscription']}",
        routing_label(one.routing, one.queue_pairs),
        f"{one.gpus:,}",
        f"{one.bisection:.0%}",
        money(one.cost),
        f"{one.power_kw:,.0f}",
        f"{one.tokens_per_s:,.0f}",
        "stops" if worst is None else f"{worst / one.tokens_per_s - 1:+z.1%}",
        "-" if alltoall is None else f"{alltoall:,.1f}",
    ]
