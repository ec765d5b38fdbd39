import click

from railwright.base.errors import counted
from railwright.base.sheets import write_sheets
from railwright.cli import options
from railwright.cli.bom import print_items
from railwright.cli.output import (
    print_fields,
    print_heading,
    print_result,
    print_routine,
    print_warnings,
    print_wrapped,
)
from railwright.expand.growth import Growth, growth_sheets, plan_growth
from railwright.expand.work import Step
from railwright.fabric.store import save_fabric
from railwright.load import load_fabric


@click.command("expand")
@click.argument("old")
@click.argument("new_spec")
@options.save_as
@options.output("--sheet", kind="sheet", help="Write the moves as .csv, or the whole plan as .xlsx.")
@options.catalog
@options.as_json
def command(
    old: str, new_spec: str, output: str | None, sheet: str | None, catalog: str | None, as_json: bool
) -> None:
    """Plan the growth of the fabric OLD into NEW_SPEC, keeping names and ports wherever it can."""
    growth = plan_growth(load_fabric(old, catalog=catalog), new_spec, catalog=catalog)
    if sheet is not None:
        write_sheets(sheet, growth_sheets(growth))
    if output is not None:
        save_fabric(growth.fabric, output)
    print_result(growth, as_json, _print, sheet, output)


def _print(growth: Growth) -> None:
    print_heading(f"From {growth.nodes_before:,} to {growth.nodes_after:,} nodes")
    estimated = any(item.price_source == "estimate" for item in growth.buy)
    links = f"{growth.kept_cables:,} stay, {growth.moved_cables:,} move, {growth.new_cables:,} are new"
    if growth.replaced_cables:
        links += f"; {growth.replaced_cables:,} of those that stay get another cable or module"
    tiers = "still" if growth.tiers_after == growth.tiers_before else f"{growth.tiers_before} to"
    cost = f"{growth.cost:,.0f} {growth.currency}" + (", from estimated prices (~)" if estimated else "")
    shares = [step.bandwidth_left for step in growth.steps if step.bandwidth_left is not None]
    left = "cannot tell"
    if shares:
        left = f"{min(shares):.0%} of the old hosts' all-to-all is left in the worst step, predicted"
    print_fields(
        [
            ("Links", links),
            ("Tiers", f"{tiers} {growth.tiers_after}"),
            ("Cost", cost),
            ("Bandwidth", left),
            ("Routes", _routes(growth.steps)),
        ]
    )
    print_warnings(growth.notes)
    print_heading("\nOrder of work")
    for number, step in enumerate(growth.steps, 1):
        print_wrapped(_described(step), first=f"  {number:>2}. ")
    if growth.moves:
        click.echo("  --sheet lists every move, with its racks and ports.")
    for heading, items in (("Buy", growth.buy), ("Left over", growth.left_over)):
        if items:
            print_heading(f"\n{heading}")
            print_items(items, growth.currency, spares=False)
    print_routine("Notes", growth.notes)


def _routes(steps: tuple[Step, ...]) -> str:
    unsafe = sum(bool(step.unreachable_pairs or step.credit_loop) for step in steps)
    if unsafe:
        return f"not safe in {counted(unsafe, 'step')}"
    return "no unreachable pair and no credit loop in any step"


def _described(step: Step) -> str:
    words = [f"Drain {step.drain}."] if step.drain else []
    words.append(step.action)
    if step.bandwidth_left is not None and step.bandwidth_left < 1:
        words.append(f"Bandwidth left: {step.bandwidth_left:.0%}.")
    if step.unreachable_pairs:
        words.append(f"{counted(step.unreachable_pairs, 'pair')} of adapters are unreachable.")
    if step.credit_loop:
        words.append("The routes can deadlock.")
    return " ".join(words)
