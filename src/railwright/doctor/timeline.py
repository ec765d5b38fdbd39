"""The job's, the kernels' and the links' events, in order of time."""

from collections.abc import Sequence

from railwright.doctor.causes import Event, events_of, in_order
from railwright.doctor.facts.case import Case
from railwright.doctor.merging import Fault, Role
from railwright.doctor.result import Moment
from railwright.doctor.rule import Hit
from railwright.records.reading import Time
from railwright.snapshot.kernel_events import Burst


class TimeText(str):
    """A moment's time as text, and the time that it stands for."""

    time: Time


def _text_of(time: Time | None) -> TimeText | None:
    if not time:
        return None
    text = TimeText(time)
    text.time = time
    return text


def timeline_of(case: Case, faults: Sequence[Fault]) -> tuple[Moment, ...]:
    """The first event of each fault that a log shows, and the boots that came after one."""
    moments: dict[Event, Moment] = {}
    boots: dict[Burst, str] = {}
    for index, (fault, own) in enumerate(zip(faults, events_of(case, faults), strict=True)):
        logged = [event for event in own if event.is_logged]
        is_note = fault.finding.severity == "info" and fault.role is Role.CAUSE
        if is_note or not logged:
            continue
        event = in_order(logged)[0]
        role = "first-cause" if fault.is_first_cause else fault.role.value
        cited = next(iter(event.hit.evidence))
        moments[event] = Moment(_text_of(event.time), event.hit.host, event.hit.summary, role, index, cited)
        if event.burst and (host := case.snapshot.host(event.hit.host)):
            boots |= dict.fromkeys(host.kernel.boots_after(event.burst)[:1], host.name)
    for boot, name in boots.items():
        time = boot.first.time
        hit = Hit("info", name, "", "The host booted.", boot.evidence)
        moments[Event("", hit, boot, time, True)] = Moment(
            _text_of(time), name, hit.summary, "boot", None, boot.evidence[0]
        )
    return tuple(moments[event] for event in in_order(list(moments)))
