"""A training step: where its time goes, and how it scales."""

from collections.abc import Sequence
from typing import Any

from railwright.base.errors import counted
from railwright.base.units import format_count, format_time
from railwright.report.bandwidth import limit_words
from railwright.report.page import Cell, Section, Table, Tile, horizontal_bars
from railwright.report.study import Study
from railwright.training.result import Training, Variant
from railwright.training.wording import breakdown_rows, layout_words

_SPEEDS = "Step (s)", "Tokens/s", "MFU (%)", "Scaling efficiency (%)"


def step_section(study: Study) -> Section:
    """A training job in each scenario, the breakdown of its step in the first, and its scaling."""
    (label, training), (last_label, last) = study.trainings[0], study.trainings[-1]
    layout, memory = training.layout, training.memory
    tiles = [
        step_tile(training, label),
        Tile("Tokens/s", f"{training.tokens_per_s:,.0f}", f"{training.tflops_per_gpu:,.0f} TFLOPS per GPU"),
        Tile("Scaling efficiency", f"{training.scaling_efficiency:.1%}", "100% is no communication"),
        Tile(
            "Memory per GPU",
            f"{memory.total_gib:,.1f} GiB",
            f"{'of' if training.fits_in_memory else 'does not fit in'} {memory.capacity_gib:g} GiB",
            "" if training.fits_in_memory else "error",
        ),
    ]
    size = f"{training.model}, {format_count(training.parameters)} parameters"
    fields = [
        ("Job", f"{size}, on {counted(training.gpus, 'GPU')} with {training.routing} routing"),
        ("Layout", layout_words(layout)),
    ]
    if goodput := training.goodput:
        fields.append(("Goodput", f"{goodput.share:.1%}, with a failure every {format_time(goodput.mtbf_s)}"))
    if budget := training.budget:
        cost = "" if budget.cost is None else f", costing {budget.cost:,.0f} at the job's gpu_hour_price"
        taken = f"{format_time(budget.days * 86400)} and {budget.gpu_hours:,.0f} GPU-hours{cost}"
        fields.append((f"{format_count(budget.tokens)} tokens", taken))
    parts = [_breakdown(training, label)]
    if len(last.scale) > 1:
        parts.append(_scaling(last.scale, last_label))
    table = _compared(study) if len(study.trainings) > 1 else None
    sentences = [study.left_out] if study.left_out else []
    return Section("Training", sentences, table=table, tiles=tiles, fields=fields, parts=parts)


def step_tile(training: Training, label: str) -> Tile:
    """The step's time in the scenario with this label."""
    note = f"{training.mfu:.1%} MFU on {counted(training.gpus, 'GPU')}"
    return Tile(f"Step {label}" if label else "Predicted step", format_time(training.step_time_s), note)


def _speeds(one: Training | Variant) -> tuple[float, ...]:
    shares = round(100 * one.mfu, 1), round(100 * one.scaling_efficiency, 1)
    return round(one.step_time_s, 3), round(one.tokens_per_s), *shares


def _compared(study: Study) -> Table:
    best_s = study.trainings[-1][1].step_time_s
    rows: list[list[Cell]] = []
    for label, one in study.trainings:
        limit = limit_words(study, one.bottleneck) if one.bottleneck else None
        rows.append(
            [label.capitalize(), *_speeds(one), round(100 * (one.step_time_s / best_s - 1), 1), limit]
        )
    return Table(("State", *_SPEEDS, "More time (%)", "Limit of the costliest communication"), rows)


def _breakdown(training: Training, label: str) -> Section:
    rows = list(breakdown_rows(training))
    bars = [
        horizontal_bars(name=row[0], x=[time_s], hovertemplate="%{x:,.3f} s")
        for row, time_s in zip(rows, training.breakdown_s.values(), strict=True)
    ]
    layout = {
        "barmode": "stack",
        "height": 170,
        "showlegend": True,
        "hovermode": "closest",
        "legend": {"traceorder": "normal"},
        "xaxis": {"title": {"text": "Seconds of a step"}},
        "yaxis": {"visible": False},
        "margin": {"l": 10},
    }
    return Section(
        f"Where the time goes {label}".strip(),
        ["Communication counts only for the time that computing does not hide."],
        {"data": bars, "layout": layout},
        Table(("Part", "Seconds", "Share", "Hidden", "GB sent per GPU", "Limit"), rows),
    )


def _scaling(scale: Sequence[Variant], label: str) -> Section:
    first, gpus = scale[0], [one.gpus for one in scale]

    def line(name: str, speeds: list[float], **style: Any) -> dict[str, Any]:
        return {"name": name, "x": gpus, "y": speeds, "hovertemplate": "%{x:,} GPUs: %{y:,.0f}", **style}

    each = [one.tokens_per_s / one.gpus for one in scale]
    perfect = [each[0]] * len(each)
    symbols = ["circle" if one.fits_in_memory else "x" for one in scale]
    traces = [
        line("Predicted", each, mode="lines+markers", marker={"symbol": symbols, "size": 8}),
        line(f"Perfect scaling from {first.gpus:,} GPUs", perfect, mode="lines", line={"dash": "dot"}),
    ]
    layout = {
        "height": 320,
        "xaxis": {"title": {"text": "GPUs"}, "type": "log", "tickvals": gpus, "tickformat": ",d"},
        "yaxis": {"title": {"text": "Tokens/s per GPU"}, "rangemode": "tozero"},
    }
    rows = []
    for one in scale:
        rows.append((one.gpus, *_speeds(one), round(one.memory_gib, 1), one.fits_in_memory))
    table = Table(("GPUs", *_SPEEDS, "GiB per GPU", "Fits"), rows)
    crosses = " A cross is a size that does not fit in memory." if "x" in symbols else ""
    return Section(
        f"Scaling {label}".strip(),
        [f"The same global batch of {first.global_batch:,} on fewer GPUs.{crosses}"],
        {"data": traces, "layout": layout},
        parts=[Section("The figures", table=table, folded=True)],
    )
