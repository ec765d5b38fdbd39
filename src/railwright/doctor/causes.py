"""Which fault came first, which only followed from it, and which are long past. Rules only report.

An event is past if it came before the host's last start, or longer before the failure than a job can wait for
it. If no job failed, a kernel event that leaves nothing broken is past after a day. Plain `dmesg` counts
seconds since boot, which a job's log cannot be compared with. The kinds of the events then decide, and one
from over a week before the log's end is past.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from railwright.base.hostlist import same_host, short_name
from railwright.base.notes import warning
from railwright.doctor.error_hits import is_cleared
from railwright.doctor.facts.case import Case
from railwright.doctor.merging import Fault, Role, faults_of
from railwright.doctor.rule import Hit, Origin, rule_named
from railwright.records.errors import ErrorLine
from railwright.records.errors import Role as ErrorRole
from railwright.records.reading import Clock, Time
from railwright.snapshot.kernel_events import Burst
from railwright.snapshot.order import Gap, gap_between

# What the other ranks see when one of them stops, whatever stopped it.
_WAITING_RULES = ("collective-timeout", "retry-exceeded", "test-hung")
# What a failed device also causes on its own host.
_VAGUE_RULES = ("job-error", "test-failed", "completion-error")
# Kernel events that leave nothing broken.
_PASSING_RULES = ("out-of-memory", "link-flapping", "iommu")
# What the fabric manager and IMEX log as they run. Their logs go back months, as a kernel's does.
_SERVICE_EVENTS = ("nvswitch-fatal", "nvswitch-non-fatal", "multicast-refused", "service-error")

_LONGEST_WAIT_S = 3 * 3600  # from a fault to the timeout that it causes: PyTorch's default is 10 minutes
_SKEW_S = 60  # between two hosts' clocks, and between a fault and the line that reports it
_CASCADE_S = 60  # from a device's failure to those of its neighbours
_RECENT_S = 24 * 3600
_WEEK_S = 7 * 24 * 3600
_MOST_TRIED = 8  # causes for each event


@dataclass(frozen=True, eq=False)
class Event:
    """A hit, with what places it in time."""

    rule: str
    hit: Hit
    burst: Burst | None  # if the kernel logged it
    time: Time | None
    is_logged: bool  # it happened, as against a state that a tool shows
    is_consequence: bool = False  # its line only follows from another error, as a closed connection does
    service_error: ErrorLine | None = None  # if a service logged it

    @property
    def end(self) -> Time | None:
        if self.service_error:
            return self.service_error.last_time
        return self.burst.last.time if self.burst and self.time else self.time

    @property
    def is_waiting(self) -> bool:
        """Whether it is of a kind that only follows from another fault."""
        return self.hit.origin is Origin.ELSEWHERE or self.rule in _WAITING_RULES or self.is_consequence

    @property
    def is_failure(self) -> bool:
        """Whether it shows that a job failed."""
        is_alarm = self.hit.severity != "info" and (self.hit.stops_job or self.is_waiting)
        return self.is_logged and not self.burst and not self.service_error and is_alarm


def events_of(case: Case, faults: Sequence[Fault]) -> list[list[Event]]:
    """For each fault, its hits as events."""
    hosts = case.snapshot.hosts.values()
    bursts = {(host.name, one.log.file, one.first.line): one for host in hosts for one in host.kernel.bursts}
    errors = {(error.file, error.line): error for error in case.snapshot.errors.all}

    def event(rule: str, hit: Hit) -> Event:
        lines = [(line.file, line.line) for line in hit.evidence]
        burst = bursts.get((hit.host, *lines[0])) if lines else None
        cited = [errors[line] for line in lines if line in errors]
        time = hit.time or next((error.time for error in cited if error.time), None)
        is_logged = bool(burst or cited or time) or rule in _WAITING_RULES or rule_named(rule).area == "job"
        is_consequence = (
            hit.origin is Origin.UNKNOWN and bool(cited) and cited[0].role is ErrorRole.CONSEQUENCE
        )
        is_services = bool(cited) and all(error.kind in _SERVICE_EVENTS for error in cited)
        service_error = max(cited, key=lambda error: error.last_line) if is_services else None
        return Event(rule, hit, burst, time, is_logged, is_consequence, service_error)

    return [[event(fault.finding.rule, hit) for hit in fault.hits] for fault in faults]


def with_roles(case: Case, faults: Sequence[Fault]) -> list[Fault]:
    """The faults, with victims and past events split from the causes, and the first cause marked."""
    by_fault = events_of(case, faults)
    events = [event for own in by_fault for event in own]
    failures = list({_minute_of(event): event for event in reversed(events) if event.is_failure}.values())
    past = _past(case, events, failures)
    causes = _possible_causes(case, [event for event in events if event not in past])
    victims = _victims([event for event in events if event not in past], causes)
    first = next((cause for cause in causes if cause not in victims and cause.is_logged), None)
    if failures:  # a fault that came after the job's failure did not cause it
        own = (one for one in causes if one not in victims and any(_is_in_time(one, f) for f in failures))
        first = next((one for one in own if one.is_logged or one in victims.values()), None)

    judged = []
    for fault, own_events in zip(faults, by_fault, strict=True):
        if not any(event in past or event in victims or event is first for event in own_events):
            judged.append(fault)
            continue
        by_role: dict[Role, list[Hit]] = defaultdict(list)
        for event in own_events:
            if event in past:
                by_role[Role.PAST].append(_as_past(event.hit, past[event]))
            elif event in victims:
                by_role[Role.VICTIM].append(_as_victim(event, victims[event]))
            else:
                by_role[Role.CAUSE].append(event.hit)
        for role, hits in by_role.items():
            for part in faults_of(rule_named(fault.finding.rule), hits):
                is_first = first is not None and any(hit is first.hit for hit in part.hits)
                judged.append(replace(part, role=role, is_first_cause=is_first))
    return judged


def _minute_of(event: Event) -> tuple[Clock, float] | None:
    """Thousands of ranks fail together, and one for each minute stands for them."""
    return (event.time.clock, event.time.seconds // 60) if event.time else None


def causes_first(faults: Sequence[Fault]) -> list[Fault]:
    """The first cause, the other causes, victims, known issues and notes, each in the order given."""
    return sorted(
        faults,
        key=lambda one: (
            one.finding.severity == "info",
            not one.finding.is_alarm,
            not one.is_first_cause,
            one.role is not Role.CAUSE,
        ),
    )


def gap_of(earlier: Event, later: Event) -> Gap | None:
    """The time from one event's start to another's. Times since boot compare only within one boot."""
    if earlier.time and earlier.time.clock is Clock.UPTIME and not _share_a_boot(earlier, later):
        return None
    gap = gap_between(earlier.time, later.time)
    is_one_clock = _share_a_boot(earlier, later) or _share_a_log(earlier, later)
    return Gap(gap.seconds, 0) if gap and is_one_clock else gap


def _share_a_boot(a: Event, b: Event) -> bool:
    return bool(a.burst and b.burst and a.burst.log is b.burst.log and a.burst.boot is b.burst.boot)


def _share_a_log(a: Event, b: Event) -> bool:
    """Whether a job's log has both, with stamps of one form."""
    if a.burst or b.burst or not a.time or not b.time or a.time.clock is not b.time.clock:
        return False
    return {line.file for line in a.hit.evidence} == {line.file for line in b.hit.evidence}


def _wait(cause: Event, effect: Event) -> Gap | None:
    """The time from a cause's end to its effect: 0 if it was still going on, negative if it came later."""
    gap = gap_of(cause, effect)
    lasted = gap_between(cause.time, cause.end)
    if gap and lasted and gap.seconds > 0:
        return Gap(max(0, gap.seconds - lasted.seconds), gap.error_s)
    return gap


def _is_in_time(cause: Event, effect: Event) -> bool:
    """Whether the clocks allow that one caused the other. They do if they cannot be compared."""
    wait = _wait(cause, effect)
    return wait is None or -_SKEW_S - wait.error_s <= wait.seconds <= _LONGEST_WAIT_S + wait.error_s


def _is_just_before(cause: Event, effect: Event) -> bool:
    """Whether the clocks show that it was, if they are in one zone."""
    wait = _wait(cause, effect)
    return wait is not None and -_SKEW_S <= wait.seconds <= _LONGEST_WAIT_S


def _past(case: Case, events: Sequence[Event], failures: Sequence[Event]) -> dict[Event, str]:
    """The kernels' and services' events that explain nothing now, each with the reason."""
    dated = [failure for failure in failures if failure.time]
    logged = [event for event in events if event.burst or event.service_error]
    is_explained = any(_can_stop(one) and _is_just_before(one, f) for one in logged for f in dated)
    starts = case.snapshot.errors.of("fabric-manager-up")
    found = {}
    for event in logged:
        host = case.snapshot.host(event.hit.host)
        waits = [wait for failure in dated if (wait := _wait(event, failure))]
        boots = host.kernel.boots_after(event.burst) if host and event.burst else []
        if any(_is_just_before(event, one) and not _boots_between(boots, event, one) for one in dated):
            continue  # a boot after the failure is the repair, and does not clear its cause
        if boots:
            found[event] = "before the host's last boot"
        elif event.service_error and is_cleared(event.service_error, starts) and (waits or not failures):
            found[event] = "before the fabric manager's last start"
        elif event.rule == "pcie-downgraded":
            continue  # the link stays as it was found
        elif waits and all(
            one.seconds > _LONGEST_WAIT_S + (0 if is_explained else one.error_s) for one in waits
        ):
            found[event] = "long before the job failed"
        elif event.burst and event.burst.age_s > _RECENT_S and _leaves_nothing_broken(event):
            found[event] = "more than a day before the log ends"
        elif event.burst and event.burst.age_s > _WEEK_S and failures and not waits:
            found[event] = "more than a week before the log ends"  # as plain `dmesg` shows, with no dates
    return found


def _leaves_nothing_broken(event: Event) -> bool:
    return event.rule in _PASSING_RULES or event.hit.can_wait or not _can_stop(event)


def _boots_between(boots: Sequence[Burst], event: Event, failure: Event) -> bool:
    """Whether the host was up again before the failure, for longer than the job could have waited for it."""
    gaps = (gap_between(boot.first.time, failure.time) for boot in boots)
    return any(gap and gap.seconds > _LONGEST_WAIT_S / 3 for gap in gaps)


def _can_stop(event: Event) -> bool:
    return event.hit.stops_job and event.hit.severity != "info" and not event.is_waiting


def _possible_causes(case: Case, events: Sequence[Event]) -> list[Event]:
    """The events that can have ended the job, the likeliest first: by kind, and within a kind by time."""
    job_hosts = _job_hosts(case)
    found = [
        event
        for event in events
        if (_can_stop(event) or (event.rule == "collective-timeout" and event.hit.ranks))
        and (not job_hosts or not event.hit.host or any(same_host(event.hit.host, one) for one in job_hosts))
    ]
    failure = next((event for event in events if event.is_failure and event.time), None)
    ordered = []
    for kind in sorted({_kind(event) for event in found}):
        alike = in_order([event for event in found if _kind(event) == kind])
        ordered += sorted(
            alike, key=lambda event: failure is not None and not _is_just_before(event, failure)
        )
    return ordered


def _kind(event: Event) -> tuple[bool, ...]:
    """Devices' failures rank first, then killed processes, a job's own errors, states, and silent ranks."""
    is_hardware = event.hit.origin is Origin.HARDWARE
    return event.is_waiting, not event.is_logged, not is_hardware, event.burst is None


def _job_hosts(case: Case) -> set[str]:
    """The job's hosts, if the evidence places every rank."""
    job = case.snapshot.job
    is_whole = len(job.ranks) == max((one.size for one in job.communicators), default=0)
    return {rank.host for rank in job.ranks.values()} if is_whole else set()


def in_order(events: Sequence[Event]) -> list[Event]:
    """By the wall clock where they have one. The others follow, those of one kernel log in its order."""
    start = next((one.time for one in events if one.time and one.time.clock is not Clock.UPTIME), None)

    def place(event: Event) -> tuple[bool, float, int]:
        gap = gap_between(start, event.time)
        return gap is None, gap.seconds if gap else 0, event.burst.first.line if event.burst else 0

    return sorted(events, key=place)


def _victims(events: Sequence[Event], causes: Sequence[Event]) -> dict[Event, Event]:
    """Each victim with its cause: one on its own host, or else one of the likeliest."""
    by_host = defaultdict(list)
    for cause in causes:
        by_host[short_name(cause.hit.host)].append(cause)
    found = {}
    for event in events:
        tried = (*by_host[short_name(event.hit.host)][:_MOST_TRIED], *causes[:_MOST_TRIED])
        if own := next((cause for cause in tried if _follows(event, cause)), None):
            found[event] = own
    return found


def _follows(event: Event, cause: Event) -> bool:
    """Whether the event is a victim of the cause."""
    hit, origin = event.hit, cause.hit.origin
    is_same_host = same_host(hit.host, cause.hit.host)
    is_its_twin = event.rule == cause.rule and (
        hit.summary == cause.hit.summary or hit.part != cause.hit.part
    )
    if event is cause or (is_its_twin and not event.is_waiting):
        return False  # the same fault, or one like it on another device
    if event.burst:  # such as Xid 45, or the NVSwitch ports of a GPU that has gone
        gap = gap_of(cause, event)
        if (
            event.rule == "job-error" and not is_same_host
        ):  # such as a program's access to a peer that has gone
            return origin is Origin.HARDWARE and gap is not None and 0 <= gap.seconds <= _CASCADE_S
        is_next = cause.burst is not None and cause.burst.first.line < event.burst.first.line
        is_soon = gap is not None and _share_a_boot(cause, event) and 0 <= gap.seconds <= _CASCADE_S
        is_worse = cause.hit.can_wait and hit.origin is Origin.HARDWARE and not hit.can_wait
        return is_next and is_soon and not is_worse and (event.is_waiting or origin is Origin.HARDWARE)
    if not _is_in_time(cause, event):
        return False
    if cause.hit.severity != "error" and not _is_just_before(cause, event):
        return False  # such as one drop of a link, at an unknown time
    if hit.origin is Origin.ELSEWHERE:
        return cause.is_logged or origin is Origin.HARDWARE
    if cause.is_waiting or not cause.is_logged or origin not in (Origin.HARDWARE, Origin.PROGRAM):
        return False
    if event.is_waiting:  # a rank that fell silent on another host is evidence of a second fault
        return not hit.ranks or event.is_consequence or is_same_host or not (hit.host and cause.hit.host)
    is_vague = event.rule in _VAGUE_RULES and hit.origin is not Origin.HARDWARE
    return is_vague and origin is Origin.HARDWARE and (is_same_host or _is_just_before(cause, event))


def _as_past(hit: Hit, reason: str) -> Hit:
    return replace(
        hit,
        severity="info",
        summary=f"{hit.summary} That was {reason}.",
        effects=(),
        fix="Nothing now. If the host has not been checked since, check it when it is next free.",
        stops_job=False,
        suspects=(),
        ranks=(),
    )


def _as_victim(event: Event, cause: Event) -> Hit:
    """A victim on the cause's own host confirms it. One on another host is only a note, and names no host."""
    where = f" on {cause.hit.host}" if cause.hit.host else ""
    fix = f"Repair its cause: see the {cause.rule} finding{where}."
    if event.burst and not event.is_waiting:  # a device that failed in turn still needs its own repair
        fix = (
            f"{event.hit.fix or rule_named(event.rule).text['Fix']} It follows from the {cause.rule} finding."
        )
    hit = replace(event.hit, fix=fix, suspects=())
    is_silent_rank = event.rule == "collective-timeout" and hit.ranks and hit.origin is not Origin.ELSEWHERE
    if same_host(hit.host, cause.hit.host) or is_silent_rank:
        return hit
    return replace(hit, severity="info", host="", part="", ranks=(), effects=(), stops_job=False)


def clock_assumptions(case: Case, faults: Sequence[Fault]) -> Iterator[str]:
    """What the order of the first cause and the job's failure rests on."""
    by_fault = events_of(
        case, [fault for fault in faults if fault.is_first_cause or fault.role is Role.VICTIM]
    )
    if len(by_fault) < 2:
        return
    first, *victims = (in_order(own)[0] for own in by_fault)
    gaps = [gap_of(first, victim) for victim in victims]
    if None in gaps:
        yield warning(
            "Some events have no times that can be compared, so their kinds decided which is the cause."
        )
    elif any(gap and gap.error_s for gap in gaps):
        yield "Some logs name no time zone. They are taken to be in the same one."
