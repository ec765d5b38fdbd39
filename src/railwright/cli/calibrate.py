from typing import Any

import click

from railwright.base.errors import counted
from railwright.calibrate.result import Calibration
from railwright.calibrate.site import calibrate_site
from railwright.cli import job_options, options
from railwright.cli.output import (
    first_few,
    print_columns,
    print_heading,
    print_list,
    print_result,
    print_routine,
    print_warnings,
    print_wrapped,
)
from railwright.load import load_fabric

_MOST_RUNS = 12


@click.command("calibrate")
@click.argument("fabric")
@click.argument("logs", nargs=-1, required=True, metavar="LOG...")
@click.option("--job", metavar="FILE", help="The training job whose step times the logs hold.")
@options.output("-o", "--output", help="Save the constants, as a file for --catalog.")
@options.node
@job_options.job
@options.catalog
@options.as_json
def command(fabric: str, logs: tuple[str, ...], node: str | None, as_json: bool, **given: Any) -> None:
    """Fit a site's constants to its nccl-tests logs, or to a training job's step times.

    A LOG is a file, a folder or an archive. A run in which the doctor finds a fault is not fitted.
    """
    equipped = None if given["other_jobs"] else given["hosts"]
    loaded = load_fabric(fabric, node=node, node_hosts=equipped, catalog=given["catalog"])
    print_result(calibrate_site(loaded, *logs, **given), as_json, _print, given["output"])


def _print(calibration: Calibration) -> None:
    print_heading(
        f"{counted(len(calibration.constants), 'constant')} fitted to {counted(len(calibration.used), 'run')}"
    )
    for one in calibration.errors:
        which = "left out of the fit" if one.is_left_out else "in the fit"
        errors = f"{one.median_before:.1%} before and {one.median_after:.1%} after"
        print_wrapped(f"The median error of the {one.kind} {which} is {errors}.", first="  ")
    print_warnings(
        calibration.assumptions,
        *(f"Not fitted: {run.sentence}" for run in calibration.refused),
        *first_few([f"Not read: {reason}" for reason in calibration.unread], _MOST_RUNS),
    )
    print_heading("\nConstants")
    constants = [
        [f"{one.section}/{one.entry}", one.figure, f"{one.built_in:g}", f"{one.value:g}"]
        for one in calibration.constants
    ]
    print_columns(["entry", "figure", "built in", "this site"], constants, text=2)
    print_heading("\nError in time")
    rows = []
    for one in calibration.errors:
        shares = one.median_before, one.median_after, one.worst_before, one.worst_after
        points = f"{one.kind}, {'left out' if one.is_left_out else 'fitted'}"
        rows.append([points, f"{one.points:,}", *(f"{error:.1%}" for error in shares)])
    print_columns(["", "points", "median before", "after", "worst before", "after"], rows)
    print_list("Fitted", first_few([run.sentence for run in calibration.used], _MOST_RUNS))
    print_routine("Assumptions", calibration.assumptions)
