from typing import Any

import click

from railwright.acceptance.accept import accept
from railwright.acceptance.result import CABLING, Acceptance, Check
from railwright.acceptance.sheet import tally, untested_reasons
from railwright.cli import options
from railwright.cli.output import (
    first_few,
    print_columns,
    print_heading,
    print_list,
    print_result,
    print_routine,
    print_warnings,
)

_SHOWN = 20


@click.command("accept")
@click.argument("paths", metavar="PATH...", nargs=-1, required=True)
@click.option("--criteria", required=True, metavar="FILE", help="What each link must meet, as YAML.")
@click.option("--fabric", metavar="PLAN", help="The plan, as for verify.  [default: the links of the dump]")
@click.option("--link", "links", multiple=True, metavar="PORT", help="Only the link at DEVICE:PORT.")
@click.option("--names", metavar="FILE", help="A node name map, or a sheet of the two names of each device.")
@click.option("--routing", metavar="NAME", help="static or adaptive.  [default: the subnet manager's]")
@options.output("-o", "--output", kind="sheet", help="Write the sheet to sign, as .xlsx or .csv.")
@options.catalog
@options.as_json
def command(paths: tuple[str, ...], as_json: bool, **given: Any) -> None:
    """Hold each link to written criteria: pass, fail or untested, from the saved output in each PATH.

    A criterion without evidence for a link is untested. The exit code is 1 unless every link passes.
    """
    result = accept(*paths, **given)
    print_result(result, as_json, _print, given["output"])
    if not result.passed:
        raise click.exceptions.Exit(options.PROBLEMS_FOUND)


def _failure_words(criterion: str, check: Check) -> str:
    return check.reason if criterion == CABLING else f"{criterion} {check.measured}; {check.reason}"


def _print(result: Acceptance) -> None:
    print_heading(tally(result))
    print_warnings(result.notes)
    failures = [
        f"{' to '.join(link.ends)}: {_failure_words(name, check)}."
        for link in result.links
        for name, check in link.checks.items()
        if check.verdict == "fail"
    ]
    print_list("Failed", first_few(failures, _SHOWN))
    rows = [
        [one.name, one.requirement, f"{one.passed:,}", f"{one.failed:,}", f"{one.untested:,}"]
        for one in result.criteria
    ]
    click.echo()
    header = ["criterion", "requirement", "pass", "fail", "untested"]
    print_columns(header, rows, text=2, optional=["requirement"])
    print_list("Untested", untested_reasons(result))
    print_routine("Notes", result.notes)
