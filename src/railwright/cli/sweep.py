from pathlib import Path
from typing import Any

import click

from railwright.base.errors import counted
from railwright.base.outputs import reserve
from railwright.base.sheets import write_sheets
from railwright.cli import options
from railwright.cli.interrupt import advising
from railwright.cli.options import WHOLE
from railwright.cli.output import print_columns, print_heading, print_result, print_routine, print_warnings
from railwright.cli.runner_options import runner_options
from railwright.cli.verdict import print_verdicts
from railwright.sweep.arguments import parse_axes, parse_settings
from railwright.sweep.plan import plan_sweep
from railwright.sweep.result import Sweep
from railwright.sweep.run import run_plan
from railwright.sweep.tables import in_order, sheets_of, short_table

_SHOWN = 100


@click.command("sweep")
@click.argument("sweep", metavar="SWEEP|SPEC|FABRIC")
@click.argument("job", required=False)
@click.option("--job", "job_option", metavar="FILE", help="The training job; the same as JOB.")
@click.option("--vary", multiple=True, metavar="KEY=V1,V2", help="An axis: a key of the spec, job or run.")
@click.option("--set", "fixed", multiple=True, metavar="KEY=VALUE", help="Such a key, for every point.")
@click.option(
    "--seeds", type=WHOLE, metavar="N", help="Seeds for placement, ECMP's hash and random failures."
)
@options.node
@options.output("-o", "--output", kind="sheet", help="Write every figure, as .csv or .xlsx.")
@options.output(
    "--report", "--chart", "chart", help="Write the answer and the charts, as one offline HTML page."
)
@options.output("--journal", help="Keep finished runs here.  [default: beside the output]")
@runner_options
@options.catalog
@options.as_json
def command(
    sweep: str,
    job: str | None,
    job_option: str | None,
    output: str | None,
    chart: str | None,
    journal: str | None,
    as_json: bool,
    **given: Any,
) -> None:
    """Compare a grid of designs and jobs by cost and training throughput, and name the best.

    Give a sweep file, or a spec or a real fabric with --vary. Without a job, it compares a collective's
    busbw. With -o, --chart or --journal, the same command resumes after an interruption.

    \b
    railwright sweep pod.yaml --job job.yaml --vary switch=qm9700,sn5600 --vary tp=4,8
    """
    if job is not None and job_option is not None:
        raise click.UsageError("give the job once: as JOB or with --job.")
    axes, settings = parse_axes(given.pop("vary")), parse_settings(given.pop("fixed"))
    workers, scheduler, wait = given.pop("workers"), given.pop("scheduler"), given.pop("wait")
    plan = plan_sweep(sweep, job_option if job is None else job, vary=axes, fixed=settings, **given)
    if journal is None and (journal := _journal_beside(output, chart)):
        reserve(journal, "--journal")
    with advising(
        f"The same command resumes, from {journal}." if journal else "With -o, a sweep can resume."
    ):
        result = run_plan(plan, workers, scheduler, wait, journal)
    if output is not None:
        write_sheets(output, sheets_of(result))
    if chart is not None:
        from railwright.sweep.page import write_sweep_report  # Jinja takes a while to import

        write_sweep_report(result, chart)
    print_result(result, as_json, _print, output, chart)
    statuses = {row.status for row in result.rows}
    if "unfinished" in statuses or statuses == {"impossible"}:
        raise click.exceptions.Exit(options.PROBLEMS_FOUND)


def _journal_beside(*outputs: str | None) -> str | None:
    """A device or a pipe, such as /dev/stdout, has none."""
    for path in map(Path, filter(None, outputs)):
        if not path.exists() or (path.is_file() and not path.is_symlink()):
            return f"{path}.journal"
    return None


def _print(result: Sweep) -> None:
    print_verdicts(result.conclusion, result.verdicts)
    print_warnings(result.assumptions, *result.warnings)
    seeds = max(row.seeds for row in result.rows)
    heading = f"\n{result.name}: {counted(len(result.rows), 'point')}"
    print_heading(f"{heading}, the median of {seeds:,} seeds" if seeds > 1 else heading)
    rows = [row for i, row in enumerate(in_order(result)) if i < _SHOWN or row.rank == 1]
    print_columns(*short_table(result, rows), text=2 + len(result.axes))
    if len(rows) < len(result.rows):
        click.echo(f"  ... and {len(result.rows) - len(rows):,} more. -o writes them all.")
    print_routine("Assumptions", result.assumptions)
