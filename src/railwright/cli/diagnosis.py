"""A diagnosis in the terminal."""

import click

from railwright.base.units import format_time
from railwright.cli.output import first_few, print_columns, print_heading, print_list, print_wrapped
from railwright.doctor import wording
from railwright.doctor.result import Action, Diagnosis, Finding

_SHOWN = 20
_CITED = 3
_COMMANDS = 4
_JOBS = 5
_WITH_COMMANDS = 5  # findings
_UNREAD = 5
_COLOURS = {"error": "red", "warning": "yellow", "info": None}


def print_diagnosis(diagnosis: Diagnosis, *, in_full: bool = False) -> None:
    """Print the answer, the findings and what was checked. Long lists are cut, unless `in_full`."""
    _print_answer(diagnosis)
    if diagnosis.priced_for and diagnosis.findings:
        print_wrapped(f"Slowdowns are for {diagnosis.priced_for}.")
    numbered = list(enumerate(diagnosis.findings, 1))
    shown = [(number, one) for number, one in numbered if in_full or one.is_alarm]
    most = None if in_full else _SHOWN
    first_with: dict[object, int] = {}
    for number, finding in shown[:most]:
        like = first_with.setdefault((finding.rule, finding.fix, finding.suspects), number)
        print_finding(number, finding, in_full=in_full, like=None if in_full or like == number else like)
    if most and len(shown) > most:
        click.echo(f"\n... and {len(shown) - most:,} more. --all prints them.")
    notes = [one for one in diagnosis.findings if one.severity == "info" and not in_full]
    lines = [f"{one.summary} [{one.rule}: {wording.brief_subject(one)}]" for one in notes]
    print_list("Known issues", [] if in_full else first_few(wording.silenced_lines(diagnosis), most))
    print_list("Known issues to review", diagnosis.stale_known_issues)
    print_list("For information", first_few(lines, most))
    print_list("Timeline", first_few(wording.timeline_lines(diagnosis), most))
    _print_results(diagnosis)
    print_repairs(diagnosis)
    print_list("Since the baseline", first_few(diagnosis.changes, most))
    print_list("Not read", first_few(diagnosis.unread, None if in_full else _UNREAD))
    print_list("Assumptions", diagnosis.assumptions)
    if in_full:
        print_list("Not checked (no evidence)", wording.gaps_by_reason(diagnosis))
    hint = " --all lists what the others need." if diagnosis.not_checked and not in_full else ""
    click.echo()
    print_wrapped(wording.coverage_words(diagnosis) + hint)


def _print_answer(diagnosis: Diagnosis) -> None:
    answer = wording.answer_lines(diagnosis)
    for label, line in answer.items():
        print_wrapped(line, first=f"{label + ':':<7}")
    if diagnosis.conclusion not in answer.values():
        click.echo()
        print_wrapped(diagnosis.conclusion)
    if diagnosis.next_test and diagnosis.next_test not in answer.values():
        print_wrapped(diagnosis.next_test, first="Next: ")


def print_finding(number: int, finding: Finding, *, in_full: bool = False, like: int | None = None) -> None:
    """Print one finding, with its evidence and actions. `like` is an earlier one with the same fix."""
    tags = ", ".join(wording.finding_tags(finding))
    click.secho(f"\n{number}. {finding.rule} ({tags})", bold=True, fg=_COLOURS[finding.severity])
    print_wrapped(finding.summary, first="   ")
    fields = wording.finding_fields(finding, in_full=in_full)
    if not in_full:
        fields |= {"Evidence": first_few(fields["Evidence"], _CITED), "Suspects": fields["Suspects"][:_CITED]}
        fields["Jobs"] = first_few(fields["Jobs"], _JOBS)
    if like:
        fields |= {"Suspects": [], "Fix": [f"As for finding {like}."]}
    for label, lines in fields.items():
        for index, line in enumerate(lines):
            print_wrapped(line, first=f"   {'' if index else label:<10}")
    for action in finding.actions:
        if in_full or (action.recommended and number <= _WITH_COMMANDS):
            _print_action(action, in_full=in_full)


def _print_action(action: Action, *, in_full: bool) -> None:
    """Commands are not wrapped, so that they can be copied."""
    if in_full and (action.commands or action.note):
        click.echo(f"   To {action.action}:")
    for label, commands in (("Run", action.commands), ("Undo", action.undo)):
        for index, command in enumerate(first_few(commands, None if in_full else _COMMANDS)):
            is_alternative = index > 0 and action.action == "drain"
            click.echo(f"   {'  or' if is_alternative else '' if index else label:<10}{command}")
    if action.note:
        print_wrapped(action.note, first=f"   {'Note':<10}")


def _print_results(diagnosis: Diagnosis) -> None:
    if diagnosis.grades:
        print_heading("\nMeasured results")
        rows = [
            (f"{g.step}. {g.title}", *(f"{count:,}" for count in (g.runs, g.graded, g.short)))
            for g in diagnosis.grades
        ]
        print_columns(("step", "runs", "graded", "short"), rows)
        if step := diagnosis.first_short_step:
            print_wrapped(f"Step {step} is the first that falls short.", first="  ")
        for line in wording.measurement_lines(diagnosis):
            print_wrapped(line, first="  ")
    for shortfall in diagnosis.shortfalls:
        print_wrapped(wording.shortfall_words(shortfall), first="  ")


def print_repairs(diagnosis: Diagnosis) -> None:
    """Print the job's time after each repair, if there are at least two repairs."""
    if len(steps := diagnosis.mending) < 3:
        return
    print_heading("\nRepaired one after another")
    rows = []
    for label, step in zip(wording.repair_labels(diagnosis), steps, strict=True):
        speed = f"{step.scaling_efficiency:.0%}" if step.busbw_gbs is None else f"{step.busbw_gbs:,.1f}"
        rows.append((label, format_time(step.time_s), speed))
    unit = "scaling efficiency" if steps[0].busbw_gbs is None else "busbw GB/s"
    print_columns(("repaired", "time", unit), rows)
