"""A sweep as one offline page: the answer, the ranking, cost against throughput, and every point."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from railwright.base.errors import counted
from railwright.base.files import PathLike
from railwright.report.page import Cell, Link, Number, Section, Table, Tile, horizontal_bars, write_page
from railwright.sweep.compare import COST_TITLES, can_compete
from railwright.sweep.ranking import scenarios
from railwright.sweep.result import Row, Spread, Sweep
from railwright.sweep.tables import Column, columns_of, in_order, money, results_of
from railwright.sweep.verdict import MARGIN, Verdict, shared_reasons
from railwright.sweep.verdict_page import HOVER, STYLES, assumptions_section, ranking_section, warning_parts

_MOST_SCENARIOS = 12
_MOST_BARS = 40
_MOST_NAMED = 6  # points of a front; more names would overlap
_TITLES = {"tokens_per_s": "Training throughput (tokens/s)", "busbw_gbs": "busbw (GB/s)"}


def write_sweep_report(sweep: Sweep, path: PathLike) -> None:
    """Write a sweep's answer, charts and table to an HTML file."""
    verdicts = sweep.verdicts[:_MOST_SCENARIOS]
    rankings = [ranking_section(one.scenario, one) for one in verdicts if one.ranking[1:]]
    costs = [part for one in verdicts for part in _cost_chart(sweep, one)]
    sections = [
        _answer(sweep),
        *_gathered("Ranking", rankings),
        *_scenario_chart(sweep),
        Section("Every point", table=_table(sweep)),
        *_gathered("Cost against throughput", costs),
        assumptions_section(sweep.assumptions),
    ]
    write_page(path, f"{sweep.name}: {counted(len(sweep.rows), 'point')}", sections)


def _gathered(heading: str, charts: Sequence[Section]) -> list[Section]:
    """One section for the charts of each scenario. A chart without a scenario needs no heading of its own."""
    if charts and not charts[0].heading:
        return [replace(charts[0], heading=heading)]
    return [Section(heading, parts=charts)] if charts else []


def _answer(sweep: Sweep) -> Section:
    warnings = warning_parts(sweep.warnings, sweep.assumptions)
    if len(sweep.verdicts) == 1 and not (verdict := sweep.verdicts[0]).scenario:
        tiles = list(_tiles(sweep.rows[verdict.ranking[0].number - 1]))
        fields = list(verdict.reasons().items())
        return Section("Answer", lead=sweep.conclusion, tiles=tiles, fields=fields, parts=warnings)
    shared = shared_reasons(sweep.verdicts)
    parts = [
        Section(
            one.scenario,
            [one.conclusion],
            fields=list(one.reasons(without=shared).items()),
            tone="good" if one.is_clear else "info",
        )
        for one in sweep.verdicts[:_MOST_SCENARIOS]
    ]
    if shared:
        parts.append(Section("In every scenario", fields=list(shared.items())))
    rest = len(sweep.verdicts) - _MOST_SCENARIOS
    said = [f"The table marks the best of {counted(rest, 'more scenario')}."] if rest > 0 else []
    return Section("Answer", said, lead=sweep.conclusion, parts=[*warnings, *parts])


def _tiles(best: Row) -> Iterator[Tile]:
    if best.tokens_per_s.median:
        yield Tile("Throughput", f"{best.tokens_per_s.median:,.0f}", f"tokens/s on {best.job_gpus:,} GPUs")
    if best.busbw_gbs.median:
        yield Tile("busbw", f"{best.busbw_gbs.median:,.1f}", "GB/s")
    if best.network_cost and best.network_cost_low and best.network_cost_high:
        note = f"estimated: {money(best.network_cost_low)} to {money(best.network_cost_high)}"
        is_estimate = best.network_cost_low < best.network_cost_high
        yield Tile("Network cost", f"{money(best.network_cost)} {best.currency}", note if is_estimate else "")
    if best.network_power_w:
        switches = counted(best.switches or 0, "backend switch", "backend switches")
        yield Tile("Network power", f"{best.network_power_w / 1e3:,.0f} kW", switches)


def _table(sweep: Sweep) -> Table:
    """Every point. Its name and its result come first, so that a phone shows them."""
    results, columns = results_of(sweep), columns_of(sweep)
    words: dict[str, Mapping[int, Cell]] = {
        "Design": {row.number: row.design_name for row in sweep.rows},
        "Result": {n: Link(text, "answer") if text == "best" else text for n, text in results.items()},
        "Scenario": {row.number: row.scenario_name for row in sweep.rows},
        "Row": {row.number: row.number for row in sweep.rows},
    }
    words = {title: own for title, own in words.items() if any(own.values())}
    rows = [
        [*(own[row.number] for own in words.values()), *(_cell(one, row) for one in columns)]
        for row in in_order(sweep)
    ]
    return Table([*words, *(column.title for column in columns)], rows)


def _cell(column: Column, row: Row) -> Cell:
    value = column.value(row)
    if value is None or isinstance(value, str):
        return value
    if column.pattern.endswith("%"):
        return Number(100 * value, column.text(row).removesuffix("%"))
    return Number(value, f"{value:,.0f}" if column.pattern == "money" else column.text(row))


def _whiskers(spreads: Sequence[Spread]) -> dict[str, Any]:
    """Error bars from the worst seed to the best. A seed that stops the job counts as zero."""
    return {
        "array": [(one.best or 0) - (one.median or 0) for one in spreads],
        "arrayminus": [(one.median or 0) - (one.worst or 0) for one in spreads],
        "symmetric": False,
        "visible": any(one.best != one.worst for one in spreads),
        "color": "#e07b1a",
        "thickness": 1.2,
    }


def _cost_chart(sweep: Sweep, verdict: Verdict) -> Iterator[Section]:
    rows = [row for row in scenarios(sweep.rows)[verdict.scenario] if can_compete(row, sweep.throughput)]
    if len({row.currency for row in rows}) != 1 or len({getattr(row, sweep.cost) for row in rows}) < 2:
        return

    def placed(group: Sequence[Row]) -> dict[str, Any]:
        return {
            "x": [getattr(row, sweep.cost) for row in group],
            "y": [row.spread(sweep.throughput).median for row in group],
        }

    front = sorted((row for row in rows if row.pareto), key=lambda row: getattr(row, sweep.cost))
    line = {"shape": "hv", "color": "#8a8f98", "width": 1.5, "dash": "dot"}
    traces = [placed(front) | {"name": "Pareto front", "mode": "lines", "line": line, "hoverinfo": "skip"}]
    if len(front) <= _MOST_NAMED and len(set(placed(front)["x"])) == len(front):
        middle = sum(end(placed(rows)["x"]) for end in (min, max)) / 2
        sides = ["top left" if cost > middle else "top right" for cost in placed(front)["x"]]
        names = {"text": [row.design_name for row in front], "textposition": sides, "cliponaxis": False}
        traces[0] |= names | {"mode": "lines+text"}
    results, columns = verdict.results(), columns_of(sweep)
    for result, style in reversed(STYLES.items()):
        if group := [row for row in rows if results.get(row.number, "") == result]:
            hovers = [
                "\n".join([row.design_name, *(f"{one.short_title}: {one.text(row)}" for one in columns)])
                for row in group
            ]
            points = {
                "mode": "markers",
                "error_y": _whiskers([row.spread(sweep.throughput) for row in group]),
            }
            traces.append(style | placed(group) | points | {"customdata": hovers, "hovertemplate": HOVER})
    layout = {
        "xaxis": {"title": {"text": f"{COST_TITLES[sweep.cost]} ({rows[0].currency})"}},
        "yaxis": {"title": {"text": _TITLES[sweep.throughput]}},
        "hovermode": "closest",
        "height": 440,
    }
    medians = placed(rows)["y"]
    text = (
        f"The star is {verdict.ranking[0].name}. The axes do not start at zero: the fastest design is "
        f"{max(medians) / min(medians) - 1:.1%} above the slowest. The dotted line is the Pareto front. It "
        f"joins the designs that are more than {MARGIN:.1%} faster than any cheaper one on it."
    )
    yield Section(verdict.scenario, [text], {"data": traces, "layout": layout})


def _scenario_chart(sweep: Sweep) -> Iterator[Section]:
    """One design's throughput in each scenario, where there are no designs to rank."""
    timed = [row for row in sweep.rows if row.spread(sweep.throughput).median]
    if sweep.verdicts or len(rows := timed[:_MOST_BARS]) < 2:
        return
    spreads = [row.spread(sweep.throughput) for row in rows]
    bars = horizontal_bars(error_x=_whiskers(spreads))
    bars |= {"x": [one.median for one in spreads], "y": [row.scenario_name for row in rows]}
    layout = {
        "xaxis": {"title": {"text": _TITLES[sweep.throughput]}},
        "yaxis": {"type": "category", "autorange": "reversed", "dtick": 1, "ticksuffix": " "},
        "height": 120 + 28 * len(rows),
    }
    said = []
    if any(row.seeds > 1 for row in rows):
        said.append("A bar is the median, and its line runs from the worst seed to the best.")
    if len(rows) < len(timed):
        said.append(f"These are the first {len(rows)} of {len(timed):,}.")
    yield Section("Throughput in each scenario", said, {"data": [bars], "layout": layout})
