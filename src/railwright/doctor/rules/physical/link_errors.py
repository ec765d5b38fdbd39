"""A link corrupts packets, or drops and comes back.

What: Between two snapshots, a link went down, had integrity errors or overruns, more than 120 symbol or
receive errors an hour, or more than 5 recoveries a minute; or its bit error rate is above NVIDIA's limit. One
snapshot gives totals of unknown age, so only large ones count. A counter at its ceiling hides further errors.
Errors that FEC corrected are normal, by the million, and so is a reboot, which takes all a device's links
down. A switch's FEC has too little margin if new codewords have more than 8 bad symbols, or any cannot be
corrected.

Why: Each corrupt packet makes the sender repeat all that was in flight. A link that flaps ends jobs.

Confirm: Clear the counters, run traffic for ten minutes, and read them again: `railwright collect --interval
10min`.

Fix: Clean and reseat both ends, then swap the cable and each module in turn.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from railwright.doctor import needs
from railwright.doctor.effects import PACKET_BITS, LossyLink
from railwright.doctor.facts import suspects
from railwright.doctor.facts.ber import CORRUPTION_COUNTERS, is_copper, limits_of
from railwright.doctor.facts.case import Case
from railwright.doctor.facts.restarts import DOWN_COUNTERS, restarted_hosts, restarted_switches
from railwright.doctor.result import Suspect
from railwright.doctor.rule import UNCONFIRMED, Hit, Origin, Outcomes, Unchecked, case_rule
from railwright.doctor.switches.fec import thin_margins
from railwright.records.links import Link
from railwright.records.switch_counters import CRC_ERRORS, RX_ERRORS
from railwright.snapshot.citation import Evidence
from railwright.snapshot.counts import MOST_IN_TRAINING, Count, PortCounts
from railwright.snapshot.diagnosis import Cause
from railwright.snapshot.link_state import LinkState
from railwright.snapshot.links import LinkEnd
from railwright.snapshot.places import PortId

_OPTICAL = suspects.DIRTY_CONNECTOR, suspects.LOOSE_MODULE, suspects.BENT_FIBRE, suspects.AGEING_LASER
_EITHER = *_OPTICAL[:2], suspects.BAD_CRIMP, *_OPTICAL[2:]
_MANY_DOWNS = 20  # every reboot counts one
_OVERRUNS = "ExcessiveBufferOverrunErrors"
# The most an hour, from NVSentinel's design; the most between snapshots of unknown age; and the most in all.
_LIMITS = {
    **dict.fromkeys(DOWN_COUNTERS, (0, 0, _MANY_DOWNS)),
    **dict.fromkeys((*CORRUPTION_COUNTERS, RX_ERRORS), (120, 10, 100)),
    "LinkErrorRecoveryCounter": (300, 10, 100),
    "LocalLinkIntegrityErrors": (0, 0, 9),
    _OVERRUNS: (0, 0, 9),
}
_MANY_PORTS = 4
_FEW = 3  # errors, which give no rate


@case_rule(
    "link-errors",
    needs.COUNTERS,
    partly=needs.LINK_DIAGNOSTICS | needs.SWITCH_MODULES,
    confirmed_by=needs.COUNTERS_TWICE,
)
def check(case: Case) -> Outcomes:
    overrun = _overrun_hosts(case)
    hosts, switches = restarted_hosts(case), restarted_switches(case)
    for host, ports in hosts.items():
        summary = "Most of a host's links went down together, as they do when it reboots."
        fix = "Nothing, if the reboot was planned. Otherwise read the host's `journalctl -k -b -1`."
        yield Hit("info", host, "", summary, _downs(ports), fix=fix, code="reboot")
    for switch, ports in switches.items():
        summary = "A switch's links went down together, as they do when it reboots."
        fix = "Nothing, if the reboot was planned. Otherwise read the switch's log, and check its power."
        yield Hit("info", "", switch, summary, _downs(ports), fix=fix, code="reboot")
    # A link that comes up counts a few errors too.
    retrained = {one.port for ports in (*hosts.values(), *switches.values()) for one in ports}
    itemised = {one.port for one in case.counts if one.is_switch and CRC_ERRORS in one.names}
    hits = [
        hit
        for port in case.counts
        if port.port not in retrained or _has_many_errors(port)
        for hit in _from_counters(case, port, port.port.host in overrun, port.port in itemised)
    ]
    yield from hits
    yield from _thin_margins(case, {hit.port for hit in hits if hit.severity == "error"})
    measured = any(case.snapshot.has_sweep or not _LIMITS.keys().isdisjoint(one.names) for one in case.counts)
    for link in (one for one in case.snapshot.links if one.reports):
        measured |= any(one.raw_ber is not None or one.effective_ber is not None for _, one in link.errors)
        may_be_up = link.state is not LinkState.DOWN
        if may_be_up and (hit := _poor_signal(case, link) or _many_downs(case, link)):
            yield hit
    if not measured:
        yield Unchecked()


def _downs(ports: list[PortCounts]) -> list[Evidence]:
    return [one.counts[name].evidence for one in ports for name in DOWN_COUNTERS if name in one.counts]


def _is_high(name: str, count: Count) -> bool:
    hourly, untimed, total = _LIMITS[name]
    if count.stuck or not count.is_change:
        return count.stuck or count.amount > total
    if count.per_hour is None:
        return count.amount > untimed
    return count.per_hour > hourly and count.amount > (_FEW if hourly else 0)


def _has_many_errors(port: PortCounts) -> bool:
    return any(
        port.counts[name].amount > MOST_IN_TRAINING for name in CORRUPTION_COUNTERS if name in port.counts
    )


def _overrun_hosts(case: Case) -> set[str]:
    """The count of overruns stops at 15. If it has on many of a host's ports, no cable is the cause."""
    full = (one.port.host for one in case.counts if _OVERRUNS in one.counts and one.counts[_OVERRUNS].stuck)
    return {host for host, ports in Counter(full).items() if host and ports >= _MANY_PORTS}


def _from_counters(case: Case, port: PortCounts, has_old_overruns: bool, is_itemised: bool) -> Iterator[Hit]:
    counts = {name: one for name, one in port.counts.items() if name in _LIMITS and (one.amount or one.stuck)}
    if is_itemised or not port.port.interface:  # a switch's total of errors stands in for its CRC errors
        counts.pop(RX_ERRORS, None)
    if not counts:
        return
    high = {name: count for name, count in counts.items() if _is_high(name, count)}
    rising = {name: count for name, count in high.items() if count.is_change and not count.stuck}
    if has_old_overruns:
        high.pop(_OVERRUNS, None)
    host, part = case.snapshot.place(port.port)
    if port.read_on:
        part += f" (read on {port.read_on})"
    evidence = [count.evidence for count in counts.values()]
    hit = Hit(
        "error",
        host,
        part,
        "A link's errors are rising.",
        evidence,
        suspects=_EITHER,
        separate=True,
        origin=Origin.HARDWARE,
        port=port.port,
    )
    if rising.keys() & set(DOWN_COUNTERS):
        yield replace(hit, summary="A link went down between the two snapshots.", stops_job=True)
    elif rising:
        yield _with_loss(hit, port, max(rising.values(), key=lambda count: count.amount))
    elif high:
        yield _of_unknown_age(hit, any(count.stuck for count in high.values()))
    elif not port.has_two and counts.keys() - set(DOWN_COUNTERS):
        summary = "Links have counted a few errors of unknown age."
        fix = "Take a second snapshot to see whether they rise."
        yield Hit("info", host, part, summary, evidence, fix=fix, code=UNCONFIRMED, origin=Origin.HARDWARE)


def _thin_margins(case: Case, failing: set[PortId | None]) -> Outcomes:
    for end, counts in thin_margins(case):
        if end.id in failing:
            continue
        evidence = [count.evidence for count in counts]
        summary = "A link's FEC has little margin left."
        hit = Hit("warning", *case.snapshot.place(end.id), summary, evidence, suspects=_EITHER)
        if any(count.is_change for count in counts):
            note = "It costs little until codewords cannot be corrected, and then each one loses a packet."
            yield replace(
                hit, impact_note=note, separate=True, origin=Origin.HARDWARE, port=end.id, can_wait=True
            )
        else:
            summary = "A link's FEC has come near its limit, at some time since its counters were cleared."
            fix = "Take a second snapshot to see whether it still does."
            yield replace(hit, severity="info", summary=summary, fix=fix, suspects=(), code=UNCONFIRMED)


def _with_loss(hit: Hit, port: PortCounts, lost: Count) -> Hit:
    packets = port.counts.get("PortRcvPkts") or port.counts.get("rx_packets_phy")
    if packets and packets.amount > lost.amount and not packets.at_least and not lost.is_before_series:
        effect = LossyLink(port.port, lost.amount / packets.amount)
        return replace(hit, effects=[effect], impact_note="It takes each error to lose one packet.")
    if lost.interval_s:
        note = "It takes each error to lose one packet, and the link to have been busy throughout."
        effect = LossyLink(port.port, per_s=lost.amount / lost.interval_s)
        return replace(hit, effects=[effect], impact_note=note)
    return replace(hit, impact_note="It needs the time between the snapshots: --interval gives it.")


def _of_unknown_age(hit: Hit, is_stuck: bool) -> Hit:
    summary = "A link has counted many errors, at some time since its counters were cleared."
    if is_stuck:
        summary = "An error counter is stuck at its ceiling, so nothing tells whether the errors go on."
    fix = "Clear the counters, run traffic and read them again. If they rise, clean and reseat both ends."
    note = "It needs a rate: two snapshots of counters that are not at their ceiling."
    return replace(hit, severity="warning", summary=summary, fix=fix, impact_note=note, code=UNCONFIRMED)


def _many_downs(case: Case, link: LinkEnd) -> Hit | None:
    for file, report in link.errors:
        downs = report.counters.get("LinkDownedCounter")
        if downs and (downs.value or 0) > _MANY_DOWNS and all(one.port != link.port for one in case.counts):
            evidence = [Evidence(file, downs.line, f"the link has gone down {downs.value} times")]
            summary = "A link has gone down many times since its counters were cleared."
            host, part = case.snapshot.place(link.port)
            return Hit(
                "warning",
                host,
                part,
                summary,
                evidence,
                suspects=_EITHER,
                separate=True,
                origin=Origin.HARDWARE,
                port=link.port,
                code=UNCONFIRMED,
            )
    return None


def _poor_signal(case: Case, link: LinkEnd) -> Hit | None:
    """Of several reports that stand, the worst counts and each is cited."""
    evidence, worst_share, worst, is_borrowed = [], 0.0, None, False
    for file, report in link.errors:
        limits = limits_of(report, case.snapshot.ber_limits)
        for kind in ("raw", "effective", "symbol"):
            ber, limit = getattr(report, f"{kind}_ber"), getattr(limits, kind)
            if ber and limit and ber > limit / 2:
                note = f"{kind} BER {ber:g}; the limit is {limit:g}"
                evidence.append(Evidence(file, report.value_lines[f"{kind}_ber"], note))
                if ber / limit > worst_share:
                    worst_share, worst, is_borrowed = ber / limit, report, limits.is_borrowed
    diagnosis = link.diagnosis
    if worst:
        summary = f"A link's bit error rate is {'above' if worst_share > 1 else 'near'} NVIDIA's limit"
        summary += " for NDR, the nearest speed that has one." if is_borrowed else "."
    elif diagnosis.cause is Cause.POOR_SIGNAL:
        summary, worst = "A link reports a poor signal.", next((one for _, one in link.errors), None)
    else:
        return None
    seen = None if not worst else worst.effective_ber if worst.symbol_ber is None else worst.symbol_ber
    return Hit(
        "error" if worst_share > 1 and seen else "warning",
        *case.snapshot.place(link.port),
        summary,
        [*evidence, *(diagnosis.evidence if diagnosis.cause else ())],
        [] if seen is None else [LossyLink(link.port, min(0.5, seen * PACKET_BITS))],
        suspects=_suspects(link, worst),
        separate=True,
        origin=Origin.HARDWARE,
        port=link.port,
    )


def _suspects(link: LinkEnd, report: Link | None) -> tuple[Suspect, ...]:
    if not link.modules:
        return _EITHER
    if not is_copper(link.modules[0].module):
        return _OPTICAL
    lanes = sorted(filter(None, report.raw_ber_by_lane if report else ()))
    if len(lanes) > 1 and lanes[-1] > 100 * lanes[-2]:
        return suspects.BAD_CRIMP, suspects.LOOSE_MODULE
    return suspects.LOOSE_MODULE, suspects.BAD_CRIMP
