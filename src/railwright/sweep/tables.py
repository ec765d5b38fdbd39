"""A sweep as tables: a short one for people, and whole ones for spreadsheets."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import astuple, fields
from functools import partial
from math import inf
from typing import NamedTuple

from railwright.base.sheets import Cell, Sheet
from railwright.sweep.ranking import scenarios
from railwright.sweep.result import Row, Run, Sweep
from railwright.sweep.routing import routing_label

_STATUS_LABELS = {"impossible": "impossible", "unfinished": "unfinished", "sometimes": "may stop"}


def sheets_of(sweep: Sweep) -> list[Sheet]:
    """The sweep as three sheets: its points, its runs by seed, and its assumptions."""
    records = sweep.records()
    header = [field.name for field in fields(Run)]
    return [
        Sheet("Points", list(records[0]), [list(map(_cell, record.values())) for record in records]),
        Sheet(
            "Seeds", ["number", *header], [(r.number, *astuple(run)) for r in sweep.rows for run in r.runs]
        ),
        Sheet("Assumptions", ["assumption"], [[text] for text in sweep.assumptions]),
    ]


def _cell(value: Cell) -> Cell:
    return str(value).lower() if isinstance(value, bool) else value


class Column(NamedTuple):
    """A column of the short table: its title in a terminal and on a page, and each row's value."""

    short_title: str
    title: str
    value: Callable[[Row], str | float | None]
    pattern: str = ""  # of a number: a format, or "money"

    def text(self, row: Row) -> str:
        value = self.value(row)
        if value is None or isinstance(value, str):
            return value or "-"
        return money(value) if self.pattern == "money" else format(value, self.pattern)


def in_order(sweep: Sweep) -> list[Row]:
    """The rows by scenario, and in each the best first."""
    groups = scenarios(sweep.rows).values()
    return [row for group in groups for row in sorted(group, key=lambda row: row.rank or inf)]


def results_of(sweep: Sweep) -> dict[int, str]:
    """Each row's result in a word or two, such as `best` or `no fit`, by its number."""
    results = {number: result for verdict in sweep.verdicts for number, result in verdict.results().items()}
    for row in sweep.rows:
        status = "no fit" if row.fits_in_memory is False else _STATUS_LABELS.get(row.status, "")
        results[row.number] = ", ".join(filter(None, (results.get(row.number), status)))
    return results


def short_table(sweep: Sweep, rows: Sequence[Row]) -> tuple[list[str], list[list[str]]]:
    """The header and cells of the terminal's table. Each row has its number, result, axes and figures."""
    columns, results = columns_of(sweep), results_of(sweep)
    lines = [
        [str(row.number), results[row.number], *map(str, row.point.values()), *(c.text(row) for c in columns)]
        for row in rows
    ]
    return ["#", "", *sweep.axes, *(column.short_title for column in columns)], lines


def columns_of(sweep: Sweep) -> list[Column]:
    """The figures that some row has, the deciding ones first."""
    return [one for one in _columns(sweep) if any(one.value(row) not in (None, "") for row in sweep.rows)]


def _columns(sweep: Sweep) -> Iterator[Column]:
    currencies = {row.currency for row in sweep.rows if row.currency}
    unit = next(iter(currencies)) if len(currencies) == 1 else "cost"
    behind = {one.number: one.behind for verdict in sweep.verdicts for one in verdict.ranking}
    yield Column("behind", "Behind the best (%)", lambda row: behind.get(row.number), "z.1%")
    if any(row.cost_per_billion_tokens.median for row in sweep.rows):
        title = f"Cost per billion tokens ({unit})"
        yield Column(f"{unit}/B tokens", title, lambda row: row.cost_per_billion_tokens.median, ",.1f")
    else:
        title = f"Network cost per billion tokens ({unit})"
        yield Column(
            "network/B tokens", title, lambda row: row.network_cost_per_billion_tokens.median, ",.2f"
        )
    busbw = Column("busbw", "busbw (GB/s)", lambda row: row.busbw_gbs.median, ",.1f")
    has_job = sweep.throughput == "tokens_per_s"
    yield Column("tokens/s", "Tokens/s", lambda row: row.tokens_per_s.median, ",.0f") if has_job else busbw
    if any(row.seeds > 1 for row in sweep.rows):
        for end in ("worst", "best"):
            yield Column(
                f"{end} seed", f"{end.capitalize()} seed (%)", partial(_from_median, sweep, end), "+z.1%"
            )
    yield Column(f"network {unit}", f"Network cost ({unit})", lambda row: row.network_cost, "money")
    yield Column(f"total {unit}", f"Total cost ({unit})", lambda row: row.cost, "money")
    if len(currencies) > 1:
        yield Column("currency", "Currency", lambda row: row.currency)
    yield Column("kW", "Network power (kW)", lambda row: _kw(row.network_power_w), ",.0f")
    yield Column("total kW", "Total power (kW)", lambda row: _kw(row.power_w) if row.cost else None, ",.0f")
    if "gpus" not in sweep.axes and len({row.gpus for row in sweep.rows if row.gpus}) > 1:
        yield Column("GPUs", "GPUs", lambda row: row.gpus, ",")
    yield Column("switches", "Switches", lambda row: row.switches, ",")
    yield Column("step s", "Step (s)", lambda row: row.step_time_s.median, ",.3f")
    yield Column("MFU", "MFU (%)", lambda row: row.mfu.median, ".1%")
    if has_job:
        yield busbw
    title = "run as" if "routing" in sweep.axes else "routing"
    yield Column(
        title, title.capitalize(), lambda row: routing_label(row.routing or "", row.queue_pairs or 1)
    )
    if sweep.verdicts:
        yield Column("front", "Pareto front", lambda row: "yes" if row.pareto else "")


def _kw(power_w: float | None) -> float | None:
    return power_w and power_w / 1e3


def money(amount: float) -> str:
    """An amount in whole units, or in millions from one million up."""
    return f"{amount / 1e6:,.2f}M" if amount >= 1e6 else f"{amount:,.0f}"


def _from_median(sweep: Sweep, end: str, row: Row) -> str | float | None:
    spread = row.spread(sweep.throughput)
    if spread.median is None:
        return None
    value: float | None = getattr(spread, end)
    return "stops" if value is None else value / spread.median - 1
