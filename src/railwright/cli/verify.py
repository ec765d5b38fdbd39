from collections import Counter
from itertools import groupby
from typing import Any

import click

from railwright.base.errors import counted
from railwright.base.sheets import write_sheets
from railwright.cli import options
from railwright.cli.output import print_heading, print_result, print_routine, print_warnings, print_wrapped
from railwright.verify.repairs import SHARED_ADVICE
from railwright.verify.verify import (
    Verification,
    may_be_another_plan,
    punch_list_sheets,
    tally,
    verify_cabling,
)

_SHOWN, _SHOWN_OF_OTHER_PLAN = 20, 3  # repairs under each heading
_OTHER_PLAN = "So few match that this may be another fabric's plan, or a part-built one."
_HEADINGS = {
    "not-found": "Not found",
    "no-link": "No link",
    "wrong-rail": "On the wrong rail",
    "wrong-switch": "To the wrong device",
    "slow": "Slow",
    "unplanned": "Not in the plan",
    "harmless": "Harmless: the right devices on other ports",
}


@click.command("verify")
@click.argument("plan")
@click.argument("actual")
@click.option("--names", metavar="FILE", help="A node name map, or a sheet of the two names of each device.")
@click.option("--whole", is_flag=True, help="The plan covers everything, so any other cable is an extra.")
@click.option("--allow-port-changes", is_flag=True, help="Exit 0 if every repair is harmless.")
@options.output("-o", "--output", kind="sheet", help="Write the punch list, as .csv or .xlsx.")
@options.catalog
@options.as_json
def command(allow_port_changes: bool, output: str | None, as_json: bool, **given: Any) -> None:
    """List the repairs that make ACTUAL match PLAN: a spec, a fabric, a sheet, or an earlier dump."""
    result = verify_cabling(**given)
    if output is not None:
        write_sheets(output, punch_list_sheets(result))
    print_result(result, as_json, _print, output)
    if result.unverified or any(
        repair.impact != "harmless" or not allow_port_changes for repair in result.repairs
    ):
        raise click.exceptions.Exit(options.PROBLEMS_FOUND)


def _print(result: Verification) -> None:
    kinds = ", ".join(f"{count:,} {kind}" for kind, count in Counter(r.kind for r in result.repairs).items())
    nothing = "Nothing that was checked needs repair." if result.unverified else "Nothing to repair."
    verdict = f"{counted(len(result.repairs), 'repair')}: {kinds}." if kinds else nothing
    print_wrapped(f"{tally(result)} {verdict}")
    if may_be_another_plan(result):
        print_warnings(result.notes, _OTHER_PLAN)
        shown = _SHOWN_OF_OTHER_PLAN
    else:
        print_warnings(result.notes)
        shown = _SHOWN
    for impact, group in groupby(result.repairs, lambda repair: repair.impact):
        print_heading(f"\n{_HEADINGS[impact]}")
        repairs = list(group)
        shares_advice = sum(bool(repair.brief) for repair in repairs) > 1
        if shares_advice:
            print_wrapped(SHARED_ADVICE[impact], first="  ")
        for repair in repairs[:shown]:
            text = repair.brief if shares_advice and repair.brief else repair.instruction
            places = "; ".join(filter(None, repair.places[: 1 if impact == "not-found" else None]))
            print_wrapped(text + (f" [{places}]" if places else ""), first="  - ")
        if len(repairs) > shown:
            click.echo(f"  ... and {len(repairs) - shown:,} more. -o writes them all.")
    print_routine("Notes", result.notes)
