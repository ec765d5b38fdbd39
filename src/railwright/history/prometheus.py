"""A history as Prometheus metrics. No name is also the doctor's, so one collector can serve both files."""

from collections import Counter
from datetime import datetime
from typing import get_args

from railwright.base.gauges import gauge, gauges_text
from railwright.doctor.result import VERDICTS
from railwright.history.result import History, State


def prometheus_text(history: History, time_s: float) -> bytes:
    """The metrics. An issue's state and trend are no labels, so that it keeps its series and pages once."""
    issues = [issue for issue in history.issues if issue.severity != "info"]
    states = Counter(issue.state for issue in issues if not issue.silenced)
    current = [({"rule": one.rule, "subject": one.subject}, one) for one in issues if one.state != "resolved"]
    alarms = [(labels, issue) for labels, issue in current if issue.is_alarm]
    silenced = [
        (labels | {"ticket": issue.silenced.ticket}, _timestamp(issue.silenced.expires))
        for labels, issue in current
        if issue.silenced
    ]
    last_data: list[tuple[dict[str, str], float]] = [
        ({}, _timestamp(one)) for one in history.intervals if one not in history.gaps
    ]
    gauges = [
        gauge(
            "issue",
            "1 for each new or ongoing issue, unless it is silenced.",
            [(labels | {"severity": issue.severity}, 1) for labels, issue in alarms],
        ),
        gauge(
            "issue_worsening",
            "1 if the issue is getting worse.",
            [(labels, issue.trend == "worsening") for labels, issue in alarms],
        ),
        gauge(
            "issue_first_seen_timestamp_seconds",
            "When the issue began, or the start of the history.",
            [(labels, _timestamp(issue.first_seen)) for labels, issue in alarms],
        ),
        gauge("issue_silenced_until_timestamp_seconds", "When the known issue expires.", silenced),
        gauge(
            "issues",
            "Warnings and errors in each state, less the silenced.",
            [({"state": state}, states[state]) for state in get_args(State)],
        ),
        gauge(
            "offender_episodes",
            "How often a link or a host has failed, if more than once.",
            [({"kind": one.kind, "subject": one.subject}, one.episodes) for one in history.offenders],
        ),
        gauge(
            "history_verdict",
            "1 for the history's verdict.",
            [({"verdict": one}, one == history.verdict) for one in VERDICTS],
        ),
        gauge(
            "history_unobserved",
            "Hosts and switches that earlier intervals have, and the last lacks.",
            [({}, len(history.unobserved))],
        ),
        gauge("history_last_data_timestamp_seconds", "The last interval that has data.", last_data),
        gauge("history_last_run_timestamp_seconds", "When history ran.", [({}, round(time_s))]),
    ]
    return gauges_text(gauges)


def _timestamp(time: str) -> float:
    return datetime.fromisoformat(time).timestamp()
