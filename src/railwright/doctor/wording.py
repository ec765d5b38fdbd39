"""A diagnosis in words, for the terminal and the report alike."""

import re
from collections import defaultdict
from collections.abc import Sequence

from railwright.base import hostlist
from railwright.base.errors import counted, listed
from railwright.base.notes import NoteCode, code_of
from railwright.base.units import format_size, format_time
from railwright.doctor.merging import parts_by_host
from railwright.doctor.result import (
    NOTICEABLE,
    Action,
    Diagnosis,
    Finding,
    HurtJob,
    Measurement,
    Moment,
    Shortfall,
    Silence,
)
from railwright.doctor.rule import Origin, all_rules

_MOST_GROUPS = 4
_MOST_MEASUREMENTS = 3
_MOST_PLACES = 8
_MOST_RANGES = 8
_WIDEST_WHERE = 100  # characters
_SENTENCE_END = re.compile(r"(?<=\.) (?=[A-Z`])")


def first_to_act_on(diagnosis: Diagnosis) -> int | None:
    """The position of the most harmful finding that calls for action, or else of the first alarm."""
    alarms = {index: one for index, one in enumerate(diagnosis.findings) if one.is_alarm}
    urgent = (index for index, one in alarms.items() if one.recommended.action != "leave")
    return next(urgent, next(iter(alarms), None))


def answer_lines(diagnosis: Diagnosis) -> dict[str, str]:
    """What is wrong, where, and what to do. They are of the first finding to act on."""
    if (index := first_to_act_on(diagnosis)) is None:
        where = hostlist.brief(diagnosis.hosts) or "the evidence given"
        leads = (where_words(one) for one in diagnosis.findings if one.fix == diagnosis.next_test)
        where = next(leads, f"Nothing {'new ' if silenced_lines(diagnosis) else ''}was found in {where}.")
        return {"What": diagnosis.conclusion, "Where": where, "Do": diagnosis.next_test or "Nothing."}
    first = diagnosis.findings[index]
    impact = "" if first.slowdown is None else f" Impact: {cost_words(first)}."
    if first.has_no_impact:
        impact = " It costs this job nothing."
    elif code_of(first.price_note or "") is NoteCode.ROUTING:
        impact = f" Impact: {cost_words(first)} at worst, as the routing is unknown."
    return {
        "What": first.summary + impact,
        "Where": where_words(first),
        "Do": _first_advice(diagnosis, first),
    }


def where_words(finding: Finding) -> str:
    """Where a finding is, in at most a line."""
    where, first = brief_subject(finding), finding.places[0]
    if not any(place.host or place.part for place in finding.places):
        where = f"{finding.evidence[0].file}:{finding.evidence[0].line}, which names no host"
    elif len(where) > _WIDEST_WHERE and len(finding.places) > 1:
        where = (
            f"{first.host} {first.part}".strip() + f", and {counted(len(finding.places) - 1, 'more place')}"
        )
    if _adds_ranks(finding):
        where += f" ({'ranks' if finding.ranks[1:] else 'rank'} {rank_words(finding.ranks)})"
    return where


def _adds_ranks(finding: Finding) -> bool:
    """Whether a finding has ranks that its subject does not show."""
    return bool(finding.ranks) and not re.search(r"\branks? \d", finding.subject)


def _first_advice(diagnosis: Diagnosis, finding: Finding) -> str:
    advice = advice_words(diagnosis, finding)
    if finding.suspects and finding.recommended.action in ("drain", "disable-port"):
        advice += f" {_SENTENCE_END.split(finding.fix)[0]}"  # the repair of a physical cause
    others = hostlist.brief(list(set(diagnosis.drain) - set(finding.recommended.hosts)))
    return f"{advice} For other findings, drain {others}." if others else advice


def advice_words(diagnosis: Diagnosis, finding: Finding) -> str:
    """A finding's recommended action, in a sentence or two."""
    action = finding.recommended
    match action.action:
        case "drain" if action.hosts:
            advice = f"Drain {hostlist.brief(action.hosts)}."
        case "drain":
            advice = f"Drain the host of {brief_subject(finding)}. The evidence does not give its name."
            if hosts := [place.host for place in finding.places if place.host]:
                advice = f"Drain the host that the log calls {hostlist.brief(hosts)}."
        case "disable-port":
            advice = "Disable the port until its link is repaired."
        case "leave":
            advice = "Nothing now. Repair it at the next maintenance."
        case "repair" if diagnosis.next_test and all_rules()[finding.rule].area == "results":
            advice = diagnosis.next_test  # a measurement, whose cause is still to be found
        case "repair":
            advice = _SENTENCE_END.split(finding.fix)[0]
    is_program = finding.stops_job and finding.origin == Origin.PROGRAM.value
    return f"Drain nothing. {advice}" if is_program and not diagnosis.drain else advice


def rank_words(ranks: Sequence[int], *, in_full: bool = False) -> str:
    """Ranks as ranges, such as `8-15, 19`. Cut unless `in_full`."""
    ranges = hostlist.compress(map(str, ranks)).strip("[]").split(",")
    if in_full or len(ranges) <= _MOST_RANGES:
        return ", ".join(ranges)
    return f"{', '.join(ranges[:_MOST_RANGES])}, ... ({len(ranks):,} in all)"


def brief_subject(finding: Finding, *, in_full: bool = False) -> str:
    """A finding's places, with hosts that have the same parts as a host list. Cut unless `in_full`."""
    hosts: dict[str, list[str]] = {}
    for host, parts in parts_by_host(finding.places).items():
        alike = hosts.setdefault(", ".join(parts) if in_full else listed(parts, most=8), [])
        if host:
            alike.append(host)
    host_list = hostlist.compress if in_full else hostlist.brief
    groups = [f"{host_list(names)} {parts}".strip() for parts, names in hosts.items()]
    if len(groups) > _MOST_GROUPS and not in_full:
        groups[_MOST_GROUPS:] = [f"and {len(groups) - _MOST_GROUPS:,} more"]
    return "; ".join(groups) or finding.subject


def cost_words(finding: Finding) -> str:
    """A finding's impact in a few words. Empty if it is unknown."""
    if finding.slowdown is None:
        if not finding.stops_job:
            return ""
        return "stops jobs" if finding.severity == "error" else "can stop jobs"
    if finding.has_no_impact:
        return "costs this job nothing"
    return _slowdown_words(finding.slowdown)


def _slowdown_words(slowdown: float) -> str:
    if slowdown < NOTICEABLE:
        return "no slowdown"
    if slowdown >= 2:
        return f"{slowdown:.2f} times the time"
    return f"{100 * (slowdown - 1):.{1 if slowdown < 1.1 else 0}f}% more time"


def action_words(action: Action) -> str:
    """An action's name, with whether it is recommended and its predicted slowdown."""
    tags = ["recommended"] if action.recommended else []
    if action.slowdown is not None:
        tags.append(_slowdown_words(action.slowdown))
    return f"{action.action} ({', '.join(tags)})" if tags else action.action


def has_choice(finding: Finding) -> bool:
    """Whether a finding's actions say more than its fix does."""
    is_left = finding.recommended.action == "leave" and finding.severity != "info"
    return is_left or any(one.action in ("drain", "disable-port") or one.note for one in finding.actions)


def finding_tags(finding: Finding) -> list[str]:
    """A finding's severity, its impact, and whether it is new or known."""
    tags = finding.severity, cost_words(finding), "new" if finding.is_new else ""
    return list(filter(None, (*tags, silence_words(finding.silenced) if finding.silenced else "")))


def silence_words(silence: Silence) -> str:
    """The ticket of a known issue, and its last day."""
    return f"{silence.ticket} until {silence.expires.partition('T')[0]}"


def silenced_lines(diagnosis: Diagnosis) -> list[str]:
    """The warnings and errors that known issues cover. Those that differ only in place share a line."""
    places: dict[tuple[str, str, str], list[str]] = defaultdict(list)
    for one in diagnosis.findings:
        if one.silenced and one.severity != "info":
            places[silence_words(one.silenced), one.summary, one.rule].append(brief_subject(one))
    return [
        f"{ticket}: {summary} [{rule}: {places_words(own)}]"
        for (ticket, summary, rule), own in places.items()
    ]


def places_words(places: Sequence[str], *, in_full: bool = False) -> str:
    """Places, which may hold commas, as one list. Cut unless `in_full`."""
    if in_full or len(places) <= _MOST_PLACES:
        return "; ".join(places)
    return f"{'; '.join(places[:_MOST_PLACES])}; and {len(places) - _MOST_PLACES:,} more"


def finding_fields(finding: Finding, *, in_full: bool = False) -> dict[str, Sequence[str]]:
    """The lines under each label of a finding."""
    return {
        "Where": [finding.subject if in_full else brief_subject(finding)],
        "Ranks": [rank_words(finding.ranks, in_full=in_full)] if _adds_ranks(finding) else [],
        "Evidence": [
            f"{one.file}:{one.line}" + (f": {one.note}" if one.note else "") for one in finding.evidence
        ],
        "Suspects": [f"{one.cause}: {one.check}" for one in finding.suspects],
        "Impact": [finding.price_note] if finding.price_note else [],
        "Jobs": [_job_words(finding, job) for job in finding.jobs],
        "Fix": [finding.fix],
        "Actions": ["; ".join(map(action_words, finding.actions))] if has_choice(finding) else [],
    }


def _job_words(finding: Finding, job: HurtJob) -> str:
    costs = [f"{_slowdown_words(job.slowdown)} ({job.timed_as})"] if job.slowdown else []
    if job.stops_job:
        costs.append("stops it" if finding.severity == "error" else "can stop it")
    about = ", ".join(filter(None, (job.name, job.user, counted(len(job.hosts), "host"))))
    return f"{job.id} ({about}): {', and '.join(costs) or 'slowdown unknown'}"


def timeline_lines(diagnosis: Diagnosis) -> list[str]:
    """A line for each event. Empty for a single event, which its finding shows."""
    return list(map(_moment_line, diagnosis.timeline)) if len(diagnosis.timeline) > 1 else []


def _moment_line(moment: Moment) -> str:
    when_and_where = ", ".join(filter(None, (moment.time or "time unknown", moment.host)))
    role = moment.role.replace("-", " ")
    return f"{when_and_where}: {moment.event} [{role}; {moment.evidence.file}:{moment.evidence.line}]"


def repair_labels(diagnosis: Diagnosis) -> list[str]:
    """The finding that each step of `mending` repairs."""
    return [
        "as it is" if step.finding is None else f"{step.finding + 1}. {diagnosis.findings[step.finding].rule}"
        for step in diagnosis.mending
    ]


def coverage_words(diagnosis: Diagnosis) -> str:
    """How many rules had evidence, and on how many hosts."""
    hosts = f" on {counted(len(diagnosis.hosts), 'host')}" if diagnosis.hosts else ""
    return f"{len(diagnosis.checked)} of {len(all_rules())} rules had evidence{hosts}."


def measurement_lines(diagnosis: Diagnosis) -> list[str]:
    """The worst runs beside their expected figures, and how many of the job's hosts were tested."""
    lines = list(map(_measurement_words, diagnosis.measurements[:_MOST_MEASUREMENTS]))
    if (more := len(diagnosis.measurements) - len(lines)) > 0:
        lines.append(f"{counted(more, 'more run is', 'more runs are')} no worse. --json lists them.")
    if (coverage := diagnosis.coverage).tested:
        hosts = f"{coverage.tested:,} of {counted(coverage.hosts, 'host')}"
        lines.append(
            f"Coverage: {hosts} tested across the network, {coverage.passed:,} at the expected rate."
        )
    return lines


def _measurement_words(one: Measurement) -> str:
    def figure(speed: float) -> str:
        return format_time(1 / speed) if one.unit == "steps/s" else f"{speed:,.1f} {one.unit}"

    where = f" on {hostlist.brief(one.hosts)}" if any(one.hosts) else ""
    size = f" at {format_size(one.size_bytes)}" if one.size_bytes else ""
    words = f"{_test_words(one.test)}{where}: {figure(one.measured)}{size}"
    if not one.expected:
        return f"{words}, with no expected figure. {one.basis}"
    return f"{words}, where {one.basis} gives {figure(one.expected)} ({one.share:.0%}, {one.outcome})."


def _test_words(test: str) -> str:
    """A test at the start of a sentence. A tool's name keeps its case."""
    return test[0].upper() + test[1:] if " " in test else test


def shortfall_words(shortfall: Shortfall) -> str:
    """How slow a run was, and how much of that the findings explain."""
    words = (
        f"{_test_words(shortfall.test)} ({shortfall.evidence.file}) takes "
        f"{format_time(shortfall.measured_s)}, {shortfall.percent:,.0f}% more than the "
        f"{shortfall.expected_from}'s {format_time(shortfall.expected_s)}. "
        f"The findings explain {shortfall.explained_percent:,.0f} of those {shortfall.percent:,.0f} points."
    )
    shares = [f"{share.percent:,.0f} for finding {share.finding + 1}" for share in shortfall.shares[:4]]
    return f"{words} Each alone would give: {', '.join(shares)}." if len(shares) > 1 else words


def gaps_by_reason(diagnosis: Diagnosis) -> list[str]:
    """What was not checked: a sentence for each reason, with its rules and hosts."""
    rules: dict[tuple[str, tuple[str, ...]], list[str]] = defaultdict(list)
    for gap in diagnosis.not_checked:
        rules[gap.reason, () if set(gap.hosts) >= set(diagnosis.hosts) else gap.hosts].append(gap.rule)
    return [
        f"{', '.join(names)}{f' on {hostlist.brief(hosts)}' if hosts else ''}: "
        f"{reason[0].lower()}{reason[1:]}"
        for (reason, hosts), names in rules.items()
    ]
