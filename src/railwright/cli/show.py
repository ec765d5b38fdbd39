import click

from railwright.cli import options
from railwright.cli.output import print_fields, print_heading, print_result, print_routine, print_warnings
from railwright.fabric.model import Fabric
from railwright.fabric.store import save_fabric
from railwright.fabric.summary import Summary, summarize
from railwright.fabric.wording import backend_fields, other_fields
from railwright.load import load_fabric


@click.command("show")
@click.argument("fabric")
@options.node
@options.catalog
@options.as_json
def command(fabric: str, node: str | None, catalog: str | None, as_json: bool) -> None:
    """Describe FABRIC: its hosts, switches, tiers, rails and links."""
    save_and_describe(load_fabric(fabric, node=node, catalog=catalog), None, as_json)


def save_and_describe(fabric: Fabric, output: str | None, as_json: bool) -> None:
    """Save a fabric if that is asked for, and describe it."""
    summary = summarize(fabric)
    if output is not None:
        save_fabric(fabric, output)
    print_result(summary, as_json, _print, output)


def _print(summary: Summary) -> None:
    print_heading(summary.name)
    print_fields(backend_fields(summary))
    if others := other_fields(summary):
        click.echo()
        print_fields(others)
    constraints = [f"It cannot be racked and cabled. {summary.obstacle}"] if summary.obstacle else []
    print_warnings((*summary.rules, *summary.notes), *constraints)
    print_routine("How the counts are derived", summary.rules)
    print_routine("Notes", summary.notes)
