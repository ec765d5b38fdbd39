"""Parts, cost and power. The tables hold plain numbers, and say beside each whether it is an estimate."""

from collections.abc import Sequence
from typing import Any

from railwright.base.errors import counted
from railwright.base.units import format_count
from railwright.design.bill import Bill
from railwright.design.totals import Item, Totals
from railwright.report.page import Cell, Section, Table, Tile, horizontal_bars, number_cell

_ABOUT = "\N{ALMOST EQUAL TO}"
_PRICES = {"estimate": "estimate", "user": "yours", "included": "included", "none": "no price"}
_KINDS = {"transceiver": "Transceivers", "cable": "Cables"}


def parts_section(bill: Bill) -> Section:
    """The totals of each network, a chart of costs, and the bill of materials."""
    total = bill.total
    spares = f"spares add {_money(bill, total.spares_cost)} in all" if total.spares_cost else ""
    tiles = [
        cost_tile(bill),
        Tile("Network cost per GPU", _money(bill, total.cost_per_gpu), spares),
        power_tile(bill),
        Tile("Optical modules", f"{total.modules:,}", f"{total.modules_per_gpu:.3g} per GPU"),
    ]
    estimates = "The prices are estimates, which may be off by a factor of two. This is not a quote."
    if any(item.price_source == "user" for item in bill.items):
        estimates = "Some prices are estimates, which may be off by a factor of two. This is not a quote."
    caveats = [estimates] if _has_estimates(bill) else []
    scope = "Cost is quantity times unit price. Cost and power leave out the spares."
    if any(item.price_source == "included" for item in bill.items):
        scope += ' An "included" part comes with the nodes, and is in their price and power.'
    return Section(
        "Parts and cost",
        caveats,
        _figure(bill) if total.cost else None,
        _networks(bill),
        tiles=tiles,
        parts=[
            Section("Bill of materials", [scope], table=_items(bill)),
            Section("What the figures rest on", items=bill.notes),
        ],
    )


def cost_tile(bill: Bill) -> Tile:
    """The networks' total cost."""
    total, note = bill.total, "at your prices"
    if not total.cost:
        return Tile("Network cost", "unknown", f"no part has a price in {bill.currency}")
    if _has_estimates(bill):
        note = f"an estimate: {format_count(total.cost_low)} to {format_count(total.cost_high)}"
    if total.unpriced_items:
        note += f"; {counted(total.unpriced_items, 'part')} unpriced"
    return Tile("Network cost", _money(bill, total.cost), note)


def power_tile(bill: Bill) -> Tile:
    """The networks' total power."""
    total = bill.total
    return Tile("Network power", f"{total.power_w / 1000:,.1f} kW", f"{total.power_per_gpu_w:,.0f} W per GPU")


def _has_estimates(bill: Bill) -> bool:
    return any(item.price_source == "estimate" for item in bill.items)


def _about(bill: Bill) -> str:
    """The sign before an amount that is an estimate."""
    return _ABOUT if _has_estimates(bill) else ""


def _money(bill: Bill, amount: float) -> str:
    return f"{_about(bill)}{format_count(amount)} {bill.currency}" if bill.total.cost else "unknown"


def _basis(items: Sequence[Item]) -> str:
    """Where the prices in a sum come from."""
    sources = {item.price_source for item in items}
    words = [_PRICES[source] for source in ("user", "estimate") if source in sources]
    if not words:
        return _PRICES["none" if "none" in sources else "included"]
    if unpriced := sum(item.cost is None for item in items):
        words.append(f"{counted(unpriced, 'part')} unpriced")
    return ", ".join(words)


def _cost(totals: Totals) -> float | None:
    return None if totals.unpriced_items and not totals.cost else totals.cost


def _networks(bill: Bill) -> Table:
    def row(name: str, totals: Totals, items: Sequence[Item]) -> list[Cell]:
        cost = _cost(totals)
        costs = number_cell(cost), number_cell(None if cost is None else totals.cost_per_gpu)
        counts = totals.links, totals.modules, totals.fibres, totals.fixed_cables
        return [name, *costs, _basis(items), number_cell(totals.power_w), *counts]

    costs = f"Cost ({bill.currency})", f"Per GPU ({bill.currency})"
    header = "Network", *costs, "Prices", "Power (W)", "Links", "Modules", "Fibres", "Fixed cables"
    rows = [
        row(name, totals, [item for item in bill.items if item.network == name])
        for name, totals in bill.networks.items()
    ]
    return Table(header, rows, row("Total", bill.total, bill.items))


def _items(bill: Bill) -> Table:
    has_cents = any(round(item.unit_price, 2) % 1 for item in bill.items if item.unit_price)

    def money(amount: float | None) -> Cell:
        return number_cell(amount, ",.2f" if has_cents else ",.0f")

    def row(item: Item) -> list[Cell]:
        price = money(item.unit_price), money(item.cost), _PRICES[item.price_source]
        power = None if item.price_source == "included" and not item.power_w else number_cell(item.power_w)
        return [item.network, item.part, item.description, item.quantity, *price, item.spares, power]

    prices = f"Unit price ({bill.currency})", f"Cost ({bill.currency})", "Price"
    header = "Network", "Part", "Description", "Quantity", *prices, "Spares", "Power (W)"
    cost, power = money(_cost(bill.total)), number_cell(bill.total.power_w)
    total: list[Cell] = ["Total", "", "", "", "", cost, _basis(bill.items), "", power]
    return Table(header, list(map(row, bill.items)), total)


def _figure(bill: Bill) -> dict[str, Any]:
    networks = [name for name, totals in bill.networks.items() if totals.cost]
    title = "Estimated cost" if _has_estimates(bill) else "Cost"

    def bars(kind: str) -> dict[str, Any]:
        items = [item for item in bill.items if _KINDS.get(item.kind, "Switches and appliances") == kind]
        costs = [sum(item.cost or 0 for item in items if item.network == name) for name in networks]
        return horizontal_bars(
            name=kind, x=costs, y=networks, hovertemplate=f"%{{y}}: {_about(bill)}%{{x:,.0f}}"
        )

    return {
        "data": [bars(kind) for kind in ("Switches and appliances", *_KINDS.values())],
        "layout": {
            "barmode": "stack",
            "height": 130 + 34 * len(networks),
            "legend": {"traceorder": "normal"},
            "xaxis": {"title": {"text": f"{title} ({bill.currency})"}},
            "yaxis": {"autorange": "reversed", "ticksuffix": " "},
        },
    }
