"""A verdict on a page: its warnings and assumptions, and its ranking. `sweep` and `plan` share this."""

from collections.abc import Sequence
from typing import Any

from railwright.base.notes import is_warning
from railwright.report.page import Section
from railwright.sweep.verdict import Contender, Measure, Range, Verdict

STYLES = {  # by a design's result. The shapes differ too, for readers who cannot tell the colours apart.
    "best": {"name": "Best", "marker": {"color": "#1d9a6c", "symbol": "star", "size": 17}},
    "tie": {"name": "Ties with the best", "marker": {"color": "#3b82d6", "symbol": "circle", "size": 10}},
    "": {"name": "Others", "marker": {"color": "#8a8f98", "symbol": "circle-open", "size": 10}},
}
HOVER = "%{customdata}<extra></extra>"

_MOST_CHARTED = 20
_LONGEST_LABEL = 48  # characters, as a phone shows them


def warning_parts(warnings: Sequence[str], assumptions: Sequence[str]) -> list[Section]:
    """The card with the warnings and the decisive assumptions, if there are any."""
    items = [*warnings, *filter(is_warning, assumptions)]
    return [Section("Warnings", items=items, tone="warning")] if items else []


def assumptions_section(assumptions: Sequence[str]) -> Section:
    """The routine assumptions."""
    return Section("Assumptions", items=[text for text in assumptions if not is_warning(text)])


def ranking_section(heading: str, verdict: Verdict) -> Section:
    """The chart of the designs, the best at the top, each with its ranges."""
    measure, shown, results = verdict.measure, verdict.ranking[:_MOST_CHARTED], verdict.results()
    traces = [_bars("Model's range", [one.model_range for one in shown], "rgba(138, 143, 152, 0.55)", 2)]
    if any(one.seed_range for one in shown):
        traces.append(_bars("Worst to best seed", [one.seed_range for one in shown], "#e07b1a", 7))
    for result, style in STYLES.items():
        if own := {place: one for place, one in enumerate(shown) if results.get(one.number, "") == result}:
            points = {"x": [one.value for one in own.values()], "y": list(own), "mode": "markers"}
            hovers = {"customdata": [_hover(one, measure) for one in own.values()], "hovertemplate": HOVER}
            traces.append(style | points | hovers)
    # A name stands above its line and not beside it, so that a phone has room for both.
    above = {"xref": "paper", "x": 0, "xanchor": "left", "yshift": 17, "showarrow": False}
    above["font"] = {"size": 12}
    labels = [above | {"y": place, "text": _label(one, measure)} for place, one in enumerate(shown)]
    layout = {
        "xaxis": {"title": {"text": measure.unit}},
        "yaxis": {"visible": False, "range": [len(shown) - 0.6, -0.8]},
        "annotations": labels,
        "margin": {"l": 4, "r": 12},
        "hovermode": "closest",
        "height": 150 + 42 * len(shown),
    }
    text = f"{'Lower' if measure.less_is_better else 'Higher'} is better. The axis does not start at zero."
    if len(shown) < len(verdict.ranking):
        text += f" These are the best {len(shown)} of {len(verdict.ranking):,} designs."
    return Section(heading, [text], {"data": traces, "layout": layout})


def _bars(name: str, ranges: Sequence[Range | None], colour: str, width: int) -> dict[str, Any]:
    known = [(place, ends) for place, ends in enumerate(ranges) if ends]
    return {
        "name": name,
        "x": [x for _, ends in known for x in (*ends, None)],
        "y": [y for place, _ in known for y in (place, place, None)],
        "mode": "lines",
        "line": {"color": colour, "width": width},
        "hoverinfo": "skip",
    }


def _label(one: Contender, measure: Measure) -> str:
    whole = f"{one.name}: {measure.shown(one.value)}"
    if len(whole) <= _LONGEST_LABEL:
        return whole
    return one.name if len(one.name) <= _LONGEST_LABEL else f"...{one.name[3 - _LONGEST_LABEL :]}"


def _hover(one: Contender, measure: Measure) -> str:
    ranges = {"Seeds": one.seed_range, "Model": one.model_range, "Prices": one.price_range}
    lines = [f"{label}: {measure.span(ends)}" for label, ends in ranges.items() if ends]
    return "\n".join([one.name, f"{measure.shown(one.value)} {measure.unit}", *lines])
