from heapq import nlargest
from operator import attrgetter
from statistics import median
from typing import Any

import click

from railwright.base.errors import counted
from railwright.base.sheets import Sheet, write_sheets
from railwright.base.units import format_time
from railwright.cli import job_options, options
from railwright.cli.output import (
    print_columns,
    print_fields,
    print_heading,
    print_result,
    print_routine,
    print_warnings,
)
from railwright.collectives.traffic import FlowTime, FlowTimes, flow_times
from railwright.load import load_fabric

_SHOWN = 20


@click.command("flows")
@click.argument("fabric")
@click.argument("flows")
@job_options.routing
@click.option(
    "--exact", is_flag=True, help="Never approximate, though many overlapping flows can take hours."
)
@options.output("-o", "--output", kind="sheet", help="Write every flow's times, as CSV or xlsx.")
@options.catalog
@options.as_json
def command(
    fabric: str, flows: str, output: str | None, catalog: str | None, as_json: bool, **routing: Any
) -> None:
    """Predict when each flow in FLOWS finishes on FABRIC.

    FLOWS is a CSV or xlsx file with the columns source, destination and size, and optionally start,
    priority and name.
    """
    result = flow_times(load_fabric(fabric, catalog=catalog), flows, **routing)
    if output is not None:
        columns = FlowTime.__slots__
        write_sheets(output, [Sheet("Flows", columns, map(attrgetter(*columns), result.flows))])
    print_result(result, as_json, _print, output)


def _print(result: FlowTimes) -> None:
    durations = [flow.finish_s - flow.start_s for flow in result.flows]
    print_heading(f"{counted(len(durations), 'flow')}, {result.routing} routing")
    spread = f"{format_time(median(durations))} at the median, {format_time(max(durations))} at most"
    last = format_time(result.finish_s)
    best, worst = map(format_time, result.finish_range_s or (0, 0))
    if best != worst:
        last += f" on average, from {best} to {worst} by the hash"
    fields = [("Last finish", last), ("Durations", spread)]
    if result.tolerance:
        fields.append(("Approximate", f"links are shared fairly to within {result.tolerance:.0%}"))
    if victims := sum(flow.paused for flow in result.flows):
        when = ", under the worst hash for each" if result.finish_range_s else ""
        fields.append(("Victims", f"{counted(victims, 'flow')} paused by others' congestion{when}"))
    print_fields(fields)
    print_warnings(result.assumptions)
    shown = list(result.flows)
    if len(shown) > _SHOWN:
        shown = nlargest(_SHOWN, shown, key=attrgetter("slowdown"))
        print_heading(f"\nThe {_SHOWN} slowed most; --output writes all")
    else:
        click.echo()
    rows = [
        [
            flow.name or f"{flow.source} to {flow.destination}",
            f"{flow.bottleneck}, paused" if flow.paused else flow.bottleneck or "",
            format_time(flow.start_s),
            format_time(flow.finish_s),
            f"{flow.slowdown:.2f}",
        ]
        for flow in shown
    ]
    print_columns(["flow", "limited by", "start", "finish", "slowdown"], rows, text=2, optional=["start"])
    print_routine("Assumptions", result.assumptions)
