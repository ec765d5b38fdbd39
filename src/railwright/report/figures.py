"""Numbers as a page shows them, and charts in words."""

import math
import re
from collections.abc import Mapping, Sequence
from typing import Any

from railwright.base.errors import listed

_FIGURE = re.compile(
    r"[~$\N{ALMOST EQUAL TO} ]*([-+]?(?:\d{1,3}(?:,\d{3})+|\d+)(?:\.\d+)?) ?(%|[a-zA-Z/]{0,5})"
)
_SECONDS = {"ns": 1e-9, "us": 1e-6, "ms": 1e-3, "s": 1, "min": 60, "h": 3600, "days": 86400}
_PREFIXES = {"K": 2**10, "k": 2**10, "M": 2**20, "G": 2**30, "B": 2**30, "T": 2**40}
_MOST_SERIES = 12


def magnitude(text: str) -> float | None:
    """What orders a figure such as `850 us`, `8G` or `12.5%` among similar ones. None for other text."""
    if not (match := _FIGURE.fullmatch(text)):
        return None
    number, unit = float(match[1].replace(",", "")), match[2]
    if unit == "B" and text.endswith(" B"):  # bytes, not billions
        return number
    return number * (_SECONDS.get(unit) or _PREFIXES.get(unit[:1], 1))


def _decimals(value: float, figures: int) -> int:
    """The decimals of a value that is rounded to so many significant figures, less its trailing zeros."""
    if not value:
        return 0
    decimals = max(0, figures - 1 - math.floor(math.log10(abs(value))))
    return len(f"{value:.{decimals}f}".partition(".")[2].rstrip("0"))


def decimals_for(values: Sequence[float]) -> int:
    """The decimals that a column shares, so that its digits line up: four figures of its largest value."""
    largest = max(map(abs, values), default=0)
    if not largest:
        return 0
    most = max(0, 3 - math.floor(math.log10(largest)))
    return min(most, max(_decimals(value, 4) for value in values))


def shown(value: float, decimals: int = 0) -> str:
    """A number to so many decimals, or to more if it would have fewer than three significant figures."""
    return f"{value:,.{max(decimals, _decimals(value, 3))}f}"


def described(figure: Mapping[str, Any]) -> str:
    """A plotly figure for a reader who cannot see it: its axes, and the range of each series."""
    layout, traces = figure.get("layout", {}), figure["data"]
    x_title, y_title = _title(layout, "xaxis"), _title(layout, "yaxis") or _title(layout, "yaxis2")
    titles = " against ".join(filter(None, (y_title, x_title)))
    sentences = [f"Chart of {titles}." if titles else "Chart."]
    for trace in traces[:_MOST_SERIES]:
        if trace.get("hoverinfo") == "skip" and not trace.get("name"):  # labels and guide lines
            continue
        is_along_x = (
            trace.get("orientation") == "h"
            or (x_title and not y_title)
            or (trace.get("mode") == "markers" and not trace.get("yaxis") and not _title(layout, "yaxis"))
        )
        if extent := _extent(trace.get("x" if is_along_x else "y", ())):
            sentences.append(f"{trace.get('name') or 'Values'}: {extent}.")
    return " ".join(sentences)


def _title(layout: Mapping[str, Any], axis: str) -> str:
    return str(layout.get(axis, {}).get("title", {}).get("text") or "")


def _extent(values: Sequence[Any]) -> str:
    if numbers := [value for value in values if isinstance(value, int | float) and math.isfinite(value)]:
        return " to ".join(dict.fromkeys((shown(min(numbers)), shown(max(numbers)))))
    return listed([value for value in values if isinstance(value, str)], _MOST_SERIES)
