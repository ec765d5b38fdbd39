"""busbw against message size, predicted and measured."""

from collections.abc import Mapping
from typing import Any

from railwright.base import hostlist
from railwright.base.errors import counted
from railwright.base.units import format_size
from railwright.collectives.limit import LimitingLink
from railwright.report.measured import Comparison
from railwright.report.page import Cell, Link, Section, Table, Text, labelled
from railwright.report.places import Spot
from railwright.report.study import Study

_MOST_TICKS = 12


def bandwidth_section(study: Study) -> Section:
    """The predicted collective in each scenario, and the measured runs."""
    parts = [_predicted(study)] if study.predictions else []
    sentences = [study.left_out] if parts and study.left_out else []
    if study.workings.with_all and any(one.predicted for one in study.comparisons):
        sentences.append("Measured runs are compared with the prediction for the repaired cluster.")
    if study.runs_left_out:
        sentences.append(f"Not charted: {counted(study.runs_left_out, 'more run')} in the evidence.")
    return Section("Bandwidth", sentences, parts=[*parts, *map(_measured, study.comparisons)])


def limit_words(study: Study, limit: str) -> str | Link:
    """A limit, as a link to the map if it is one link or one host."""
    if not (study.observed and study.places):
        return limit
    limit = study.observed.limit(limit)
    if not isinstance(limit, LimitingLink):
        return limit
    return study.places.on_map(Spot(limit, limit.port, host=limit.host))


def _predicted(study: Study) -> Section:
    first = study.predictions[0][1]
    traces, fields, cells = [], list[tuple[str, Text]](), list[list[Cell]]()
    for label, prediction in study.predictions:
        rows = prediction.rows
        by_size = {row.size_bytes: row.busbw_gbs for row in rows}
        traces.append(_trace(label.capitalize() or "Predicted", by_size))
        at_most = f"{rows[-1].busbw_gbs:,.1f} GB/s at {format_size(rows[-1].size_bytes)}, limited by "
        limit = limit_words(study, prediction.bottleneck)
        fields.append((label.capitalize() or "busbw", (at_most, limit, ".")))
        for row in rows:
            figures = row.size_bytes, round(row.time_us, 1), round(row.algbw_gbs, 2), round(row.busbw_gbs, 2)
            state = [label] if label else []
            cells.append(
                [*state, *figures, f"{row.algorithm} {row.protocol}", limit_words(study, row.bottleneck)]
            )
    traces.reverse()  # the healthy state has the same colour on every page
    fields.insert(1, ("Next limit", limit_words(study, first.next_bottleneck or "")))
    ranges = {row.size_bytes: row.busbw_range_gbs for row in first.rows if row.busbw_range_gbs}
    if any(best > 1.01 * worst for worst, best in ranges.values()):
        for end, name in enumerate(("Worst hash seed", "Best hash seed")):
            traces.append(_trace(name, {size: both[end] for size, both in ranges.items()}, dotted=True))
    header = ["Size (bytes)", "Time (us)", "algbw (GB/s)", "busbw (GB/s)", "Algorithm", "Limit"]
    if any(label for label, _ in study.predictions):
        header.insert(0, "State")
    return Section(
        f"Predicted {first.collective}: {counted(first.ranks, 'GPU')} on "
        f"{counted(first.nodes, 'node')}, {first.routing} routing",
        figure=_figure(traces),
        fields=fields,
        parts=[Section("The figures", table=Table(header, cells), folded=True)],
    )


def _measured(comparison: Comparison) -> Section:
    """The chart and table of measured runs, beside their prediction."""
    (slowest, *others), predicted, ring = comparison.logs, comparison.predicted, comparison.ring
    run, measured = slowest.run, slowest.busbw_gbs
    traces = [_trace("Predicted", predicted)] if predicted else []
    traces.append(_trace(f"Measured, slowest of {len(others) + 1:,}" if others else "Measured", measured))
    if others:
        traces.append(_trace("Measured, fastest", others[-1].busbw_gbs))
    if ring:
        traces.append(_trace("Predicted for the ring alone", ring, dotted=True))

    size = max(measured)
    result = f"{measured[size]:,.1f} GB/s measured"
    for name, figures in (("predicted", predicted), ("of the ring, which every NCCL should reach", ring)):
        if figures:
            result += f"; {measured[size] / figures[size]:.0%} of the {figures[size]:,.1f} {name}"
    fields = [
        ("Slowest log" if others else "Log", f"{slowest.file}:{run.line}"),
        ("Hosts", hostlist.brief(run.hosts)),
        (f"At {format_size(size)}", result),
        *labelled("Note", comparison.notes),
    ]
    rows = [
        (size, round(busbw, 2), round(predicted[size], 2) if predicted else None)
        for size, busbw in measured.items()
    ]
    table = Table(("Size (bytes)", "Measured busbw (GB/s)", "Predicted busbw (GB/s)"), rows)
    ranks = f": {counted(len(run.ranks), 'GPU')}" if run.rank_count else ""
    return Section(
        f"Measured {slowest.collective or 'nccl-tests run'}{ranks}",
        figure=_figure(traces),
        fields=fields,
        parts=[Section("The figures", table=table, folded=True)],
    )


def _trace(name: str, busbw_gbs: Mapping[int, float], dotted: bool = False) -> dict[str, Any]:
    return {
        "name": name,
        "x": list(busbw_gbs),
        "y": list(busbw_gbs.values()),
        "text": list(map(format_size, busbw_gbs)),
        "mode": "lines" if dotted else "lines+markers",
        "line": {"dash": "dot" if dotted else "solid"},
        "marker": {"symbol": "diamond", "size": 8} if name.startswith("Measured") else {"size": 5},
        "hovertemplate": "%{text}: %{y:,.2f} GB/s",
    }


def _figure(traces: list[dict[str, Any]]) -> dict[str, Any]:
    sizes = sorted({size for trace in traces for size in trace["x"]}, reverse=True)
    ticks = sizes[:: -(-len(sizes) // _MOST_TICKS)]
    size_axis = {"type": "log", "tickvals": ticks, "ticktext": list(map(format_size, ticks))}
    return {
        "data": traces,
        "layout": {
            "height": 340,
            "showlegend": True,
            "xaxis": size_axis | {"title": {"text": "Message size (bytes)"}},
            "yaxis": {"title": {"text": "busbw (GB/s)"}, "rangemode": "tozero"},
        },
    }
