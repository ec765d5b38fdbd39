"""The doctor's findings, with their evidence."""

from collections.abc import Iterator, Sequence

from railwright.base.errors import counted
from railwright.base.units import format_time
from railwright.doctor import wording
from railwright.doctor.result import Diagnosis, Finding
from railwright.report.page import Section, Table, Text, horizontal_bars, labelled
from railwright.report.places import Places
from railwright.report.punch_list import Task, finding_link

_CITED = 3
_MOST_CITED = 500
_MOST_SPOTS = 8
_UNFOLDED = 10  # hosts


def findings_section(diagnosis: Diagnosis, tasks: Sequence[Task], places: Places | None) -> Section:
    """The doctor's conclusion, the hosts to drain, each finding, and what was not checked."""
    fields = [
        ("Conclusion", diagnosis.conclusion),
        ("Next test", diagnosis.next_test or ""),
        ("Checked", wording.coverage_words(diagnosis)),
    ]
    lists = {
        "Since the baseline": diagnosis.changes,
        "Not checked (no evidence)": wording.gaps_by_reason(diagnosis),
        "Files not read": diagnosis.unread,
    }
    parts = [
        *_drain(diagnosis),
        *(_finding(task, task.finding, places) for task in tasks if task.finding),
        *_repair_chart(diagnosis),
        *_results(diagnosis),
        *(Section(f"{name}: {len(one):,}", items=one, folded=True) for name, one in lists.items() if one),
    ]
    return Section("Findings", fields=fields, parts=parts)


def _drain(diagnosis: Diagnosis) -> Iterator[Section]:
    if reasons := diagnosis.drain_reasons:
        rows = [(one.host, one.reason, finding_link(one.finding + 1)) for one in reasons]
        table = Table(("Host", "Reason", "Finding"), rows)
        yield Section(f"Hosts to drain: {len(reasons):,}", table=table, folded=len(reasons) > _UNFOLDED)


def _actions(finding: Finding) -> Iterator[Section]:
    for action in finding.actions:
        if action.commands or action.note:
            between = "or" if action.action == "drain" else ""
            fields = [
                (between if index else label, f"`{command}`")
                for label, commands in (("Run", action.commands), ("Undo", action.undo))
                for index, command in enumerate(commands)
            ]
            heading = f"Action: {wording.action_words(action)}"
            yield Section(heading, fields=[*fields, ("Note", action.note)], folded=not action.recommended)


def _finding(task: Task, finding: Finding, places: Places | None) -> Section:
    lines: dict[str, Sequence[Text]] = {**wording.finding_fields(finding)}
    lines["Where"] = [task.where(places, _MOST_SPOTS)]
    cited = lines["Evidence"]
    lines["Evidence"] = cited[:_CITED]
    rest = list(cited[_CITED:_MOST_CITED])
    if len(cited) > _MOST_CITED:
        rest.append(f"... and {len(cited) - _MOST_CITED:,} more. `railwright doctor --all` prints them.")
    more = list(_actions(finding))
    if rest:
        heading = f"{counted(len(cited) - _CITED, 'more line')} of evidence"
        more.append(Section(heading, items=rest, folded=True))
    if len(task.spots) > _MOST_SPOTS or (
        wording.where_words(finding) != finding.subject and len(finding.places) > 1
    ):
        more.append(Section("Every place", [finding.subject], folded=True))
    return Section(
        f"{task.number}. {finding.rule}",
        [finding.summary],
        fields=[field for label, own in lines.items() for field in labelled(label, own)],
        parts=more,
        tone=finding.severity,
        badges=wording.finding_tags(finding),
        anchor=task.anchor,
    )


def _repair_chart(diagnosis: Diagnosis) -> Iterator[Section]:
    if len(steps := diagnosis.mending) < 2:
        return
    first, *rest = wording.repair_labels(diagnosis)
    names = [first, *(f"{label} repaired" for label in rest)]
    labels = [
        format_time(one.time_s)
        + (f", {one.busbw_gbs:,.1f} GB/s" if one.busbw_gbs else f", {one.scaling_efficiency:.0%} efficiency")
        for one in steps
    ]
    times = [one.time_s for one in steps]
    bars = horizontal_bars(x=times, y=names, text=labels, textposition="auto", textangle=0, cliponaxis=False)
    layout = {
        "height": 90 + 32 * len(steps),
        "margin": {"t": 10},
        "xaxis": {"title": {"text": "Predicted time (s)"}},
        "yaxis": {"autorange": "reversed", "ticksuffix": " "},
    }
    sentence = (
        "Slowdowns do not add up, as one fault can hide another. Each bar includes the repairs above it."
    )
    if steps[0].busbw_gbs:
        sentence += " The all-reduce keeps the algorithm that the healthy fabric would use, as NCCL does."
    yield Section(
        "Repaired one after another", [sentence], {"data": [bars | {"hoverinfo": "skip"}], "layout": layout}
    )


def _results(diagnosis: Diagnosis) -> Iterator[Section]:
    if diagnosis.grades:
        rows = [(f"{one.step}. {one.title}", one.runs, one.graded, one.short) for one in diagnosis.grades]
        table = Table(("Step", "Runs", "Graded", "Short"), rows)
        yield Section(
            "Measured results",
            table=table,
            items=[
                *wording.measurement_lines(diagnosis),
                *map(wording.shortfall_words, diagnosis.shortfalls),
            ],
        )
