import click

from railwright.base.units import format_length, format_rate
from railwright.cli import options
from railwright.cli.output import (
    print_columns,
    print_heading,
    print_result,
    print_routine,
    print_warnings,
    print_wrapped,
)
from railwright.fabric.conditions import Conditions
from railwright.load import load_fabric
from railwright.routing.trace import Trace, trace


@click.command("trace")
@click.argument("fabric")
@click.argument("source")
@click.argument("destination")
@options.fail
@options.catalog
@options.as_json
def command(
    fabric: str, source: str, destination: str, fail: tuple[str, ...], catalog: str | None, as_json: bool
) -> None:
    """Print the path from SOURCE to DESTINATION: each a host, or an adapter such as gpu001/mlx5_3."""
    result = trace(
        load_fabric(fabric, catalog=catalog), source, destination, conditions=Conditions(failed=fail)
    )
    print_result(result, as_json, _print)
    if not result.delivered:
        raise click.exceptions.Exit(options.PROBLEMS_FOUND)


def _print(result: Trace) -> None:
    print_heading(f"{result.source} to {result.destination}")
    print_wrapped(result.fault or "Delivered.")
    print_warnings(result.notes)
    rows = []
    for hop in result.hops:
        rate = format_rate(hop.rate_gbps) if hop.rate_gbps else "?"
        cable = format_length(hop.length_m) if hop.length_m else ""
        rows.append([hop.leaves, hop.arrives, hop.network, rate, cable, str(len(hop.equal_cost_ports) or "")])
    if rows:
        click.echo()
        header = ["from", "to", "network", "rate", "cable", "equal-cost ports"]
        print_columns(header, rows, text=3, optional=["network"])
    print_routine("Notes", result.notes)
