from collections.abc import Sequence
from itertools import groupby
from typing import TYPE_CHECKING

import click

from railwright.base.errors import counted, listed
from railwright.base.sheets import write_sheets
from railwright.cli import options
from railwright.cli.output import (
    print_columns,
    print_fields,
    print_heading,
    print_list,
    print_result,
    print_routine,
    print_warnings,
    print_wrapped,
)
from railwright.design.bill import Bill, bill_of_materials, bill_sheets
from railwright.design.totals import Item
from railwright.load import load_fabric

if TYPE_CHECKING:
    from railwright.design.quote.check import QuoteCheck

_UNPRICED = {"included": "included", "none": "no price"}
_PRICE_MARKS = {"estimate": "~", "user": ""}


@click.command("bom")
@click.argument("fabric")
@click.option("--spares", default="2%", show_default=True, metavar="SHARE", help="Of each part.")
@click.option("--against", metavar="QUOTE", help="Check a vendor's quote, in CSV or a workbook.")
@options.catalog
@options.output("-o", "--output", kind="sheet", help="Also write it as .csv or .xlsx.")
@options.as_json
def command(
    fabric: str, spares: str, against: str | None, catalog: str | None, output: str | None, as_json: bool
) -> None:
    """List the parts of FABRIC's networks, with spares, power and cost.

    With --against, list how a quote differs from them, and exit 1 if it does.
    """
    loaded = load_fabric(fabric, catalog=catalog)
    if against is not None:
        from railwright.design.quote.check import check_quote, check_sheets

        check = check_quote(loaded, against, spares=spares)
        if output is not None:
            write_sheets(output, check_sheets(check))
        print_result(check, as_json, _print_check, output)
        if not check.matches:
            raise click.exceptions.Exit(options.PROBLEMS_FOUND)
        return
    bill = bill_of_materials(loaded, spares=spares)
    if output is not None:
        write_sheets(output, bill_sheets(bill))
    print_result(bill, as_json, _print, output)


def print_items(items: Sequence[Item], currency: str, *, spares: bool = True) -> None:
    """Print a table of parts, grouped by network."""
    header = ["part", "kind", "part number", "quantity", "spares", "kW", currency]
    rows = []
    for network, own in groupby(items, lambda item: item.network):
        rows.append([f"{network}:"] + [""] * (len(header) - 1))
        rows += map(_item_row, own)
    optional = ["kind", "kW", "spares", "part number"]
    if not spares:
        column = header.index("spares")
        for row in (header, *rows):
            del row[column]
        optional.remove("spares")
    print_columns(header, rows, text=3, optional=optional)


def _item_row(item: Item) -> list[str]:
    cost = _UNPRICED.get(item.price_source) or f"{_PRICE_MARKS.get(item.price_source)}{item.cost:,.0f}"
    power = f"{item.power_w / 1000:,.1f}" if item.power_w else ""
    spares = f"{item.spares:,}" if item.spares else ""
    return [f"  {item.part}", item.kind, item.part_number or "", f"{item.quantity:,}", spares, power, cost]


def _print(bill: Bill) -> None:
    total = bill.total
    cost = f"{total.cost:,.0f} {bill.currency}, or {total.cost_per_gpu:,.0f} per GPU"
    if total.unpriced_items:
        unpriced = counted(total.unpriced_items, "unpriced line")
        cost = f"{cost}, without {unpriced}" if total.cost else "unknown, as no part has a price"
    is_estimate = total.cost_low < total.cost
    print_heading(f"{bill.name}: the networks of {counted(bill.gpus, 'GPU')}")
    fields = [("Cost", cost)]
    if is_estimate:
        fields.append(("Range", f"{total.cost_low:,.0f} to {total.cost_high:,.0f}; ~ marks an estimate"))
    fields.append(("Power", f"{total.power_w / 1000:,.1f} kW, or {total.power_per_gpu_w:,.0f} W per GPU"))
    print_fields(fields)
    print_warnings(bill.notes)
    networks = (*bill.networks.items(), ("total", total))
    click.echo()
    rows = []
    for name, t in networks:
        costs = [f"{figure:,.0f}" for figure in (t.cost, t.cost_per_gpu, t.spares_cost)]
        if t.unpriced_items and not t.cost:
            costs = ["no price", "", ""]
        rows.append([name, f"{t.power_w / 1000:,.1f}", f"{t.power_per_gpu_w:,.0f}", *costs])
    print_columns(["network", "kW", "W/GPU", bill.currency, "per GPU", "spares"], rows)
    counts = ("links", "cages", "modules", "fibres", "fixed_cables")
    click.echo()
    print_columns(
        ["network", *(name.replace("_", " ") for name in counts), "modules/GPU"],
        [[name, *(f"{getattr(t, c):,}" for c in counts), f"{t.modules_per_gpu:.3g}"] for name, t in networks],
    )
    click.echo()
    print_items(bill.items, bill.currency)
    print_routine("Notes", bill.notes)


def _money(amount: float | None, is_estimate: bool = False) -> str:
    return "no price" if amount is None else f"{'~' if is_estimate else ''}{amount:,.0f}"


def _print_check(check: "QuoteCheck") -> None:
    verdict = "covers" if check.matches else "differs from"
    print_heading(f"{check.quote} {verdict} the bill of {check.name}")
    priced = f", for {check.total:,.0f} {check.currency}" if check.total else ""
    print_wrapped(f"{counted(check.lines, 'line')} read{priced}.")
    if stakes := [f"{amount:,.0f} {kind}" for kind, amount in check.at_stake.items() if amount]:
        print_wrapped(f"At stake, in {check.currency}: {'; '.join(stakes)}.")
    print_warnings(check.notes)
    if check.differences:
        click.echo()
        rows = [
            [
                row.kind,
                row.part,
                row.part_number or "",
                *(f"{count:,}" if count is not None else "" for count in (row.needed, row.quoted)),
                _money(row.amount, row.is_estimate),
            ]
            for row in check.differences
        ]
        header = ["", "part", "part number", "needed", "quoted", check.currency]
        print_columns(header, rows, text=3, optional=["part number"])
    explained = (row for row in check.differences if row.reason)
    print_list(
        "Why", (f"{listed(row.places)}: {row.part_number or row.part}: {row.reason}" for row in explained)
    )
    print_list(
        "Substitutions",
        (
            f"{row.quantity:,} x {row.part}: {row.instead}"
            + ("." if row.amount is None else f", for {row.amount:,.0f} {check.currency}.")
            for row in check.substitutions
        ),
    )
    print_list("Not on the bill, and not checked", (f"{row.place}: {row.text}" for row in check.not_checked))
    print_routine("Notes", check.notes)
