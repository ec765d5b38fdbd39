from typing import Any

import click

from railwright.cli import job_options, options
from railwright.cli.output import print_json
from railwright.load import load_fabric
from railwright.report.report import write_report


@click.command("report")
@click.argument("fabric", required=False)
@options.output("-o", "--output", required=True, help="The page to write, as .html.")
@options.node
@click.option("--job", metavar="FILE", help="A training job, for its step and scaling.")
@click.option("--evidence", multiple=True, metavar="PATH", help="Saved output to diagnose.")
@click.option("--plan", metavar="PLAN", help="A plan to check the cabling against.")
@click.option("--against", metavar="LOG", help="An nccl-tests log to compare with its prediction.")
@click.option("--collective", default="all_reduce", show_default=True, metavar="NAME", help="To predict.")
@click.option("--title", metavar="TEXT", help="The page's title.")
@job_options.job
@options.catalog
@options.as_json
def command(fabric: str | None, output: str, as_json: bool, **given: Any) -> None:
    """Write one offline HTML page for FABRIC: its map, floor plan, cost, predictions and findings.

    With --evidence, it opens with what to repair, and the map and the predictions have the faults.
    A dump in the evidence is checked against FABRIC, or stands in for it.
    The exit code is 0 whenever it is written, whatever it shows.
    """
    if fabric is None and not given["evidence"]:
        raise click.UsageError("Give FABRIC, or --evidence to diagnose, or both.")
    loaded = None if fabric is None else load_fabric(fabric, node=given["node"], catalog=given["catalog"])
    report = write_report(loaded, output, **given)
    for part, reason in report.failed.items():
        click.echo(f"{part} could not be computed: {reason}", err=True)
    if as_json:
        print_json(report.to_dict())
    click.echo(f"Saved {output}", err=True)
