"""Traffic queues up behind one port or switch.

What: Between two snapshots, a port's PortXmitWait rose by a million ticks or more, by ten for each 4K sent,
and ten times as much as on quiet ports; or a port discarded packets while no link went down. Waiting spreads
upstream, so with the wiring only its root is named. Totals from one snapshot are information.

Why: An InfiniBand port sends only when the far end has room. A slow receiver or a full link stalls the ports
that feed it, and then traffic that is bound elsewhere. The length of a tick varies by device, so the counter
ranks ports and gives no time.

Confirm: `railwright collect --subnet --interval 1min` while the job runs, and again when it does not.

Fix: If the root is an adapter, check its PCIe link and whether many hosts send to it at once. If it is a
switch, look for missing or slow uplinks and uneven routes, and turn on adaptive routing.
"""

from railwright.doctor import needs
from railwright.doctor.effects import LossyLink
from railwright.doctor.facts.case import Case
from railwright.doctor.facts.waiting import WAIT, infiniband_ports, is_heavy, outstanding, roots_of, waited
from railwright.doctor.rule import Hit, Outcomes, Unchecked, case_rule
from railwright.doctor.switches.drops import egress_drops
from railwright.records.switch_counters import TX_DISCARDS
from railwright.snapshot.citation import Evidence
from railwright.snapshot.counts import PortCounts
from railwright.snapshot.places import Locator

_NO_TIME = "The length of a tick of PortXmitWait is unknown, so the wait gives no time."
_FEW_DISCARDS = 10
_MOST_LINES = 5


@case_rule("congestion", needs.COUNTERS_TWICE, partly=needs.COUNTERS, only_if=lambda case: case.counts)
def check(case: Case) -> Outcomes:
    ports = infiniband_ports(case)
    paired = [one for one in ports if one.has_two]
    yield from egress_drops(case)
    has_waits = any(case.snapshot.has_sweep or WAIT in one.names for one in paired)
    if not has_waits and not any(
        one.has_two and TX_DISCARDS in one.names for one in case.counts if one.is_switch
    ):
        yield Unchecked()
    if any(WAIT in one.counts and one.counts[WAIT].stuck for one in paired):
        yield Unchecked("PortXmitWait is at its ceiling on some ports. Clear it, or use `perfquery -x`.")
    hot = outstanding(case, paired)
    locator = case.snapshot.cabling.locator if case.snapshot.cabling else case.locator
    roots, unplaced = roots_of(locator, hot) if locator else ({}, hot)
    if locator:
        yield from _at_roots(locator, roots, len(hot))
    if unplaced and not roots:
        summary = "A port waits to send far more than others. The wiring would show where that starts."
        host, part = case.snapshot.place(unplaced[0].port)
        yield Hit("warning", host, part, summary, _waits(unplaced), impact_note=_NO_TIME)
    yield from _discards(case, paired)
    heavy = sorted(filter(is_heavy, ports), key=waited, reverse=True)
    if heavy and not hot:
        summary = "Ports have waited to send, at some time since their counters were cleared."
        if heavy[0].has_two:
            summary = "Ports wait to send, as on any busy fabric, and nothing shows that one stands out."
        fix = f"Compare {needs.COUNTERS_TWICE.words}, of all ports."
        yield Hit("info", *case.snapshot.place(heavy[0].port), summary, _waits(heavy), fix=fix)


def _waits(ports: list[PortCounts]) -> list[Evidence]:
    return [one.counts[WAIT].evidence for one in ports[:_MOST_LINES] if WAIT in one.counts]


def _at_roots(locator: Locator, roots: dict[int, list[PortCounts]], hot: int) -> Outcomes:
    upstream = hot > sum(map(len, roots.values()))
    for device, feeding in roots.items():
        root = locator.device_id(device)
        summary = "Traffic waits to enter a switch, so a link out of it is full."
        if root.host:
            summary = "Traffic waits for an adapter, which takes it in more slowly than it is sent."
        if upstream:
            summary += " Ports upstream wait in turn."
        evidence = _waits(feeding)
        yield Hit("warning", root.host, root.label, summary, evidence, impact_note=_NO_TIME, separate=True)


def _discards(case: Case, ports: list[PortCounts]) -> Outcomes:
    """A link that goes down also discards what was on its way."""
    if any((downs := one.counts.get("LinkDownedCounter")) and downs.amount for one in ports):
        return
    wiring = case.snapshot.cabling.locator if case.snapshot.cabling else None
    for one in ports:
        lost, sent = one.counts.get("PortXmitDiscards"), one.counts.get("PortXmitPkts")
        is_down = wiring and wiring.device(one.port) is not None and not wiring.rows(one.port)
        if not lost or lost.amount <= _FEW_DISCARDS or is_down:
            continue
        effects, note = [], "It needs the number of packets sent, from the extended counters."
        if sent and sent.amount > lost.amount and not sent.at_least:
            effects, note = [LossyLink(one.port, lost.amount / sent.amount)], ""
        host, part = case.snapshot.place(one.port)
        summary, evidence = "A port discards packets that it cannot send.", [lost.evidence, *_waits([one])]
        yield Hit("warning", host, part, summary, evidence, effects, impact_note=note, separate=True)
