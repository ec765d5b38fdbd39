"""A history in words, the same in a terminal and on a page."""

from collections.abc import Sequence

from railwright.base.errors import counted, listed
from railwright.doctor.wording import places_words
from railwright.history.result import History, Issue

GROUPS = "New", "Getting worse", "Ongoing", "Silenced", "Resolved", "Notes"
NEW, WORSE, ONGOING, SILENCED, RESOLVED, NOTES = GROUPS


def group_of(issue: Issue) -> str:
    """The one of `GROUPS` under which an issue is listed."""
    if issue.severity == "info":
        return NOTES
    if issue.state == "resolved":
        return RESOLVED
    if issue.silenced:
        return SILENCED
    if issue.state == "new":
        return NEW
    return WORSE if issue.trend == "worsening" else ONGOING


def grouped(issues: Sequence[Issue]) -> dict[str, list[Issue]]:
    """The issues of each group that has any, the most urgent group first."""
    groups = {name: [issue for issue in issues if group_of(issue) == name] for name in GROUPS}
    return {name: own for name, own in groups.items() if own}


def span_words(history: History) -> str:
    """The time that a history covers, and its gaps."""
    intervals = history.intervals
    span = f"{counted(len(intervals), 'interval')}, from {intervals[0]} to {intervals[-1]}."
    return span + (f" No data: {listed(history.gaps)}." if history.gaps else "")


def course_words(issue: Issue, history: History) -> str:
    """When an issue was there, and which way it is going."""
    if issue.state == "resolved":
        return " to ".join(dict.fromkeys((issue.first_seen, issue.last_seen)))
    if issue.last_observed != history.intervals[-1]:
        return f"since {issue.first_seen}, not observed after {issue.last_observed}"
    return f"since {issue.first_seen}" + ("" if issue.trend == "unknown" else f", {issue.trend}")


def fixes(issues: Sequence[Issue], most_places: int) -> list[str]:
    """Each fix once, with the places that need it."""
    places: dict[str, dict[str, None]] = {}
    for issue in issues:
        places.setdefault(issue.fix, {})[issue.subject] = None
    return [f"{listed(list(own), most_places)}: {fix}" for fix, own in places.items()]


def issue_lines(issues: Sequence[Issue], history: History, *, in_full: bool = False) -> list[str]:
    """A line for each issue. Those that differ only in place share one."""
    places: dict[tuple[str, str], list[str]] = {}
    for one in issues:
        course = course_words(one, history) + (f", {one.silenced.ticket}" if one.silenced else "")
        places.setdefault((f"{one.severity} {one.rule}", f"({course}): {one.summary}"), []).append(
            one.subject
        )
    return [f"{kind} at {places_words(own, in_full=in_full)} {rest}" for (kind, rest), own in places.items()]
