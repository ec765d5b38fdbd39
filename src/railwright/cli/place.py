from typing import Any

import click

from railwright.base import hostlist
from railwright.base.errors import counted
from railwright.base.units import format_time
from railwright.cli import options
from railwright.cli.output import (
    print_fields,
    print_heading,
    print_list,
    print_result,
    print_routine,
    print_warnings,
)
from railwright.place.choose import place_job, reasons_of
from railwright.place.formats import FORMATS
from railwright.place.result import Allocation


@click.command("place")
@click.argument("fabric")
@click.option("--nodes", type=options.WHOLE, required=True, metavar="N", help="How many hosts the job needs.")
@click.option(
    "--free",
    metavar="HOSTS",
    help="A host list, a glob, or a file of names or of sinfo, scontrol or kubectl output.  [default: all]",
)
@click.option("--evidence", multiple=True, metavar="PATH", help="Saved output, in which to find sick hosts.")
@click.option("--job", metavar="FILE", help="Place this training job, and not a large all-reduce.")
@click.option("--ignore", multiple=True, metavar="RULE", help="Leave no host out for this rule.")
@click.option(
    "--format", "form", type=click.Choice(list(FORMATS)), help="Print only the hosts, in this form."
)
@options.node
@options.routing
@options.catalog
@options.as_json
def command(form: str | None, as_json: bool, **given: Any) -> None:
    """Choose the best of the free hosts for a job, in order of rank.

    It keeps within NVLink domains, leaves and pods, and leaves out sick hosts. It reserves nothing.
    """
    if form and as_json:
        raise click.UsageError("--format and --json both take standard output. Give one.")
    allocation = place_job(**given)
    if not form:
        print_result(allocation, as_json, _print_text)
        return
    click.echo("\n".join(FORMATS[form](allocation)))
    notes = [f"Left out: {line}" for line in reasons_of(allocation.excluded)]
    if form == "slurm" and len(_runs(allocation.hosts)) > 1:
        notes.append("Slurm orders the nodes itself. For the order that was timed, use --format hostfile.")
    for note in (*notes, *allocation.warnings):
        click.echo(note, err=True)


def _runs(hosts: tuple[str, ...]) -> list[list[str]]:
    """The hosts, cut wherever their names stop rising."""
    runs: list[list[str]] = []
    for host in hosts:
        if not runs or hostlist.natural_key(host) < hostlist.natural_key(runs[-1][-1]):
            runs.append([])
        runs[-1].append(host)
    return runs


def _print_text(allocation: Allocation) -> None:
    print_heading(f"{len(allocation.hosts):,} of {counted(allocation.healthy, 'healthy free host')}")
    spread = [counted(allocation.leaf_groups, "group of leaves", "groups of leaves")]
    if allocation.nvlink_domains:
        spread.insert(0, counted(allocation.nvlink_domains, "NVLink domain"))
    gain = "the job cannot run on"
    if allocation.gain == 1:
        gain = "none over"
    elif allocation.gain:
        gain = f"{allocation.gain:.3f} times the speed of"
    print_fields(
        [
            ("In rank order", ",".join(map(hostlist.compress, _runs(allocation.hosts)))),
            ("Node type", ", ".join(allocation.node_types)),
            ("Within", ", ".join([*spread, counted(allocation.pods, "pod")])),
            ("Predicted", f"{format_time(allocation.time_s)} for {allocation.timed}"),
            ("Gain", f"{gain} the first free hosts, {hostlist.brief(allocation.first_free)}"),
        ]
    )
    print_warnings(allocation.assumptions, *allocation.warnings)
    print_list("Left out", reasons_of(allocation.excluded))
    print_routine("Assumptions", allocation.assumptions)
