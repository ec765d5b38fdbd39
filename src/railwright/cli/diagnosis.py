"""A diagnosis in the terminal."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TypeAlias

import click

from railwright.base.units import format_time
from railwright.cli.output import (
    first_few,
    print_columns,
    print_heading,
    print_list,
    print_routine,
    print_warnings,
    print_wrapped,
)
from railwright.doctor import wording
from railwright.doctor.result import Action, Diagnosis, Finding, Suspect
from railwright.fabric.model import Fabric

Fields: TypeAlias = dict[str, Sequence[str]]

_SHOWN = 20
_CITED = 3
_COMMANDS = 4
_JOBS = 5
_WITH_COMMANDS = 5  # findings
_UNREAD = 5
_RACKS = 4  # in the answer
_COLOURS = {"error": "red", "warning": "yellow", "info": None}


def print_diagnosis(diagnosis: Diagnosis, plan: Fabric | None = None, *, in_full: bool = False) -> None:
    """Print the answer, the findings and what was checked. Long lists are cut, unless `in_full`."""
    _print_conclusion(diagnosis, print_answer(diagnosis, plan))
    unread = first_few([f"Not read: {why}" for why in diagnosis.unread], None if in_full else _UNREAD)
    print_warnings(diagnosis.assumptions, *unread)
    numbered = list(enumerate(diagnosis.findings, 1))
    shown = [(number, one) for number, one in numbered if in_full or one.is_alarm]
    most = None if in_full else _SHOWN
    first, advised = wording.first_to_act_on(diagnosis), _Advised()
    for number, finding in shown[:most]:
        fields = wording.finding_fields(finding, in_full=in_full)
        is_minor = finding.has_no_impact and not (finding.stops_job or finding.jobs) and number - 1 != first
        if in_full:
            _print_finding(number, finding, fields)
            for action in finding.actions:
                _print_action(action, in_full=True)
            continue
        _print_finding(number, finding, advised.shortened(number, finding, fields, is_minor))
        if number <= _WITH_COMMANDS and not is_minor:
            _print_action(advised.unsaid(finding.recommended), in_full=False)
    if most and len(shown) > most:
        click.echo(f"\n... and {len(shown) - most:,} more. --all prints them.")
    notes = [one for one in diagnosis.findings if one.severity == "info" and not in_full]
    lines = [f"{one.summary} [{one.rule}: {wording.brief_subject(one)}]" for one in notes]
    print_list("Timeline", first_few(wording.timeline_lines(diagnosis), most))
    _print_repairs(diagnosis)
    _print_results(diagnosis)
    print_list("Since the baseline", first_few(diagnosis.changes, most))
    print_list("Known issues", [] if in_full else first_few(wording.silenced_lines(diagnosis), most))
    print_list("Known issues to review", diagnosis.stale_known_issues)
    print_list("For information", first_few(lines, most))
    if in_full:
        print_list("Not checked (no evidence)", wording.gaps_by_reason(diagnosis))
    print_routine("Assumptions", diagnosis.assumptions)
    hint = " --all lists what the others need." if diagnosis.not_checked and not in_full else ""
    click.echo()
    print_wrapped(wording.coverage_words(diagnosis) + hint)


def print_answer(diagnosis: Diagnosis, plan: Fabric | None, indent: str = "") -> list[str]:
    """Print what is wrong, where, in which rack of the plan, and what to do. Return those lines."""
    answer, racks = wording.answer_lines(diagnosis), ""
    if plan and len(plan.racks) and (first := wording.first_to_act_on(diagnosis)) is not None:
        from railwright.report.places import racks_of  # its package is slow to import

        racks = racks_of(plan, diagnosis, first, _RACKS)
    lines = {"What": answer["What"], "Where": answer["Where"], "Rack": racks, "Do": answer["Do"]}
    for label, line in lines.items():
        if line:
            print_wrapped(line, first=f"{indent}{label + ':':<7}")
    return list(lines.values())


def _print_conclusion(diagnosis: Diagnosis, said: Sequence[str]) -> None:
    if diagnosis.conclusion not in said:
        click.echo()
        print_wrapped(diagnosis.conclusion)
    for shortfall in diagnosis.shortfalls:
        print_wrapped(wording.shortfall_words(shortfall))
    if diagnosis.next_test and diagnosis.next_test not in said:
        print_wrapped(diagnosis.next_test, first="Next: ")
    if diagnosis.priced_for and diagnosis.findings:
        print_wrapped(f"Slowdowns are for {diagnosis.priced_for}.")


class _Advised:
    """The advice printed so far, so that none is given twice."""

    def __init__(self) -> None:
        self._fixes: dict[str, int] = {}  # the number of the first finding with each
        self._suspects: set[Suspect] = set()
        self._commands: set[tuple[str, ...]] = set()
        self._notes: set[str] = set()

    def unsaid(self, action: Action) -> Action:
        """An action without the commands or the note that an earlier finding has."""
        if action.commands in self._commands:
            action = replace(action, commands=(), undo=())
        if action.note in self._notes:
            action = replace(action, note="")
        self._commands.add(action.commands)
        self._notes.add(action.note)
        return action

    def shortened(self, number: int, finding: Finding, fields: Fields, is_minor: bool) -> Fields:
        """A finding's fields, cut short. A minor one has no suspects or actions."""
        fields = fields | {
            "Evidence": first_few(fields["Evidence"], _CITED),
            "Jobs": first_few(fields["Jobs"], _JOBS),
        }
        suspects = () if is_minor else finding.suspects[:_CITED]
        lines = zip(suspects, fields["Suspects"], strict=False)
        fields["Suspects"] = [one.cause if one in self._suspects else line for one, line in lines]
        self._suspects.update(suspects)
        if (like := self._fixes.setdefault(finding.fix, number)) != number:
            fields |= {"Suspects": [], "Fix": [f"As for finding {like}."]}
        is_timed = any(action.slowdown is not None for action in finding.actions)
        if finding.recommended.action == "repair" and (is_minor or not is_timed):
            fields["Actions"] = []  # they would say no more than the fix
        return fields


def _print_finding(number: int, finding: Finding, fields: Fields) -> None:
    tags = ", ".join(wording.finding_tags(finding))
    click.secho(f"\n{number}. {finding.rule} ({tags})", bold=True, fg=_COLOURS[finding.severity])
    print_wrapped(finding.summary, first="   ")
    for label, lines in fields.items():
        for index, line in enumerate(lines):
            first = f"   {'' if index else label:<10}"
            print_wrapped(line, first, rest=" " * (len(first) + 2) if lines[1:] else "")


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
            if g.runs
        ]
        print_columns(("step", "runs", "graded", "short"), rows)
        if step := diagnosis.first_short_step:
            print_wrapped(f"Step {step} is the first that falls short.", first="  ")
        for line in wording.measurement_lines(diagnosis):
            print_wrapped(line, first="  ")


def _print_repairs(diagnosis: Diagnosis) -> None:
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
