"""A history as one offline page: what changed, every issue with its trend, and what was not checked."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from railwright.base import hostlist
from railwright.base.errors import counted, listed
from railwright.base.files import PathLike
from railwright.doctor.wording import silence_words
from railwright.history import wording
from railwright.history.result import History, Issue
from railwright.report.page import Cell, Link, Section, Table, Text, Tile, labelled, write_page

_NAMED = 5  # issues of each group, in the answer
_TONES = {wording.NEW: "error", wording.WORSE: "error", wording.ONGOING: "warning", wording.RESOLVED: "good"}
_GREY, _BLUE = "#8a8f98", "#3b82d6"
_MARKERS = {  # the name, colour and symbol of what an interval shows
    "error": ("Error", "#d6453d", "square"),
    "warning": ("Warning", "#e07b1a", "diamond"),
    "info": ("Note", _BLUE, "circle"),
    "silenced": ("Silenced", _GREY, "square"),
    "clear": ("Not seen", "#1d9a6c", "circle-open"),
    "unobserved": ("No data", _GREY, "x-thin-open"),
    "reboot": ("Reboot", "#9a6bd8", "triangle-down"),
}
_FEW_INTERVALS = 14  # with more, the markers are smaller
_WIDE_RANGE = 30  # the ratio of an issue's values from which its axis is logarithmic


def write_history_report(history: History, path: PathLike) -> None:
    """Write a history to an HTML file."""
    groups = wording.grouped(history.issues)
    issues = [issue for own in groups.values() for issue in own]
    anchors = {id(issue): f"issue-{number}" for number, issue in enumerate(issues, 1)}
    sections = [_answer(history, groups, anchors)]
    if issues:
        parts = [*_open_issues(history), *_repeats(history)]
        sections.append(Section("Issues", table=_table(issues, anchors), parts=parts))
        sections.append(Section("Trends", parts=[_issue(one, history, anchors[id(one)]) for one in issues]))
    sections.append(_not_checked(history))
    write_page(path, f"History: {history.intervals[0]} to {history.intervals[-1]}", sections)


def _answer(history: History, groups: Mapping[str, Sequence[Issue]], anchors: Mapping[int, str]) -> Section:
    tiles = [
        Tile(name, f"{len(groups.get(name, ())):,}", tone=tone if name in groups else "")
        for name, tone in _TONES.items()
    ]
    fields: list[tuple[str, Text]] = []
    for name, own in groups.items():
        if name == wording.NOTES:
            continue
        lines: list[Text] = [
            (Link(one.subject, anchors[id(one)]), f" ({wording.course_words(one, history)}): {one.summary}")
            for one in own[:_NAMED]
        ]
        if len(own) > _NAMED:
            lines.append(Link(f"and {len(own) - _NAMED:,} more", "issues"))
        fields += labelled(name, lines)
    fields.append(("Covers", wording.span_words(history)))
    if rules := {one.rule for one in history.not_checked}:
        fields.append(
            ("Not checked", (Link(counted(len(rules), "rule"), "not-checked"), " lacked evidence."))
        )
    lists = {"Warnings": history.warnings, "Known issues to review": history.stale_known_issues}
    parts = [
        Section(f"{name}: {len(items):,}", items=items, tone="warning", folded=len(items) > _NAMED)
        for name, items in lists.items()
        if items
    ]
    return Section("Answer", lead=history.conclusion, tiles=tiles, fields=fields, parts=parts)


def _table(issues: Sequence[Issue], anchors: Mapping[int, str]) -> Table:
    header = "Where", "State", "Severity", "Rule", "Trend", "First seen", "Last seen", "Episodes"
    rows: list[list[Cell]] = [
        [
            Link(one.subject, anchors[id(one)]),
            wording.group_of(one),
            one.severity,
            one.rule,
            None if one.trend == "unknown" or one.state == "resolved" else one.trend,
            one.first_seen,
            one.last_seen,
            one.episodes,
        ]
        for one in issues
    ]
    return Table(header, rows)


def _time_axis(history: History) -> dict[str, Any]:
    axis = {"type": "date", "showgrid": False, "tickangle": 0, "nticks": 5}
    if "T" not in history.intervals[0]:  # dates without times
        axis["hoverformat"] = "%Y-%m-%d"
    return axis


def _open_issues(history: History) -> Iterator[Section]:
    """The errors and warnings that each interval shows."""
    traces: list[dict[str, Any]] = []
    for severity in ("error", "warning"):
        counts = [
            None
            if time in history.gaps
            else sum(one.points[i].severity == severity for one in history.issues)
            for i, time in enumerate(history.intervals)
        ]
        if any(counts):
            bars = {"type": "bar", "name": f"{severity.capitalize()}s", "x": history.intervals, "y": counts}
            traces.append(bars | {"marker": {"color": _MARKERS[severity][1]}})
    if traces and history.intervals[1:]:
        if history.gaps:
            traces.append(_markers("unobserved", history.gaps, history))
        whole = {"tickformat": ",d", "nticks": 5} | ({"dtick": 1} if len(history.issues) < 8 else {})
        layout = {"xaxis": _time_axis(history), "yaxis": whole, "barmode": "stack", "showlegend": True}
        yield Section(
            "Issues seen in each interval", figure={"data": traces, "layout": layout | {"height": 220}}
        )


def _repeats(history: History) -> Iterator[Section]:
    if history.offenders:
        rows = [(one.subject, one.episodes, ", ".join(one.rules)) for one in history.offenders]
        yield Section("Repeat offenders", table=Table(("Link or host", "Episodes", "Rules"), rows))
    if history.swaps:
        swaps = [(one.subject, one.time, one.old_serial, one.new_serial) for one in history.swaps]
        yield Section("Swapped modules", table=Table(("Link", "By", "Old serial", "New serial"), swaps))


def _issue(issue: Issue, history: History, anchor: str) -> Section:
    silence, group = issue.silenced, wording.group_of(issue)
    points = zip(history.intervals, issue.points, strict=True)
    reboots = [f"{name} by {time}" for time, point in points for name in point.rebooted]
    fields = [
        ("Seen", f"{wording.course_words(issue, history)}; {counted(issue.episodes, 'episode')}."),
        ("Silenced", f"By {silence_words(silence)}." if silence else ""),
        ("Reboots", listed(reboots)),
        ("If it returns" if issue.state == "resolved" else "Fix", issue.fix),
        *labelled("Evidence", (line.sentence for line in issue.evidence)),
    ]
    states = ["note"] if group == wording.NOTES else [group.lower(), issue.severity]
    return Section(
        issue.subject,
        [issue.summary],
        _trend(issue, history),
        fields=fields,
        tone="good" if group == wording.RESOLVED else "info" if silence else issue.severity,
        badges=[*states, issue.rule],
        anchor=anchor,
    )


def _markers(kind: str, times: Sequence[str], history: History) -> dict[str, Any]:
    name, colour, symbol = _MARKERS[kind]
    marker = {
        "color": colour,
        "symbol": symbol,
        "size": 10 if len(history.intervals) <= _FEW_INTERVALS else 7,
    }
    points = {"x": times, "y": [1 if kind == "reboot" else 0] * len(times), "hoverinfo": "x+name"}
    return {**points, "name": name, "mode": "markers", "marker": marker, "cliponaxis": False}


def _trend(issue: Issue, history: History) -> dict[str, Any]:
    """A strip with the issue's state in each interval, and above it its values, if it has any."""
    times: dict[str, list[str]] = {}
    for time, point in zip(history.intervals, issue.points, strict=True):
        seen = "silenced" if issue.silenced else point.severity
        times.setdefault(seen if seen and point.severity else point.status, []).append(time)
        if point.rebooted:
            times.setdefault("reboot", []).append(time)
    traces = [_markers(kind, own, history) for kind, own in times.items()]
    strip = {"visible": False, "range": [-0.8, 1.8], "fixedrange": True}
    layout = {"xaxis": _time_axis(history), "yaxis": strip, "showlegend": True, "height": 160}
    layout["margin"] = {"l": 10, "r": 10}
    values = [point.value for point in issue.points]
    if known := [value for value in values if value is not None]:
        line = {"x": history.intervals, "y": values, "yaxis": "y2", "mode": "lines+markers"}
        traces.append(line | {"name": issue.unit, "line": {"color": _BLUE}, "showlegend": False})
        axis = _value_axis(known, issue.unit) | {"domain": [0.26, 1]}
        layout |= {"yaxis": strip | {"domain": [0, 0.22]}, "yaxis2": axis, "height": 290}
    return {"data": traces, "layout": layout}


def _value_axis(values: Sequence[float], unit: str) -> dict[str, Any]:
    title = "count per hour" if unit == "per hour" else unit
    axis = {"title": {"text": title}, "exponentformat": "e" if max(values) < 1 else "none"}
    if min(values) > 0 and max(values) / min(values) >= _WIDE_RANGE:
        return {**axis, "type": "log", "dtick": 1}
    return {**axis, "rangemode": "tozero" if min(values) >= 0 else "normal"}


def _not_checked(history: History) -> Section:
    """Nothing in these places can be taken for a pass."""
    fields = [
        ("Intervals without data", ", ".join(history.gaps)),
        ("Missing from the last interval", ", ".join(history.unobserved)),
        ("Checked in the last interval", ", ".join(history.checked) or "Nothing."),
    ]
    rows = [
        (one.rule, one.reason, hostlist.brief(one.hosts) if one.hosts else "all")
        for one in history.not_checked
    ]
    heading = "What lacked evidence in the last interval"
    parts = [Section(heading, table=Table(("Rule", "Reason", "Hosts"), rows), folded=True)] if rows else []
    return Section("Not checked", fields=fields, parts=parts)
