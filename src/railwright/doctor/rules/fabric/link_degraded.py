"""A link is narrower or slower than it should be.

What: A link runs below its plan, its earlier self, or similar links: those between the same models of
device, in the same place on similar hosts. An older adapter at its own top speed is no fault, nor is a cable
from a switch to itself.

Why: A link that loses lanes, or trains at a lower speed, stays up and reports no error. Every ring that
crosses it runs at its rate.

Confirm: `iblinkinfo -l | grep -i could`, or `mlxlink -d DEVICE -m` for the speeds that the cable supports. On
Ethernet, compare the speed that is set on both ends.

Fix: Reseat the cable at both ends and reset the port. If it stays low, replace the cable.
"""

import math
from dataclasses import replace

from railwright.base.units import format_rate
from railwright.doctor import needs
from railwright.doctor.effects import SlowLink
from railwright.doctor.facts import suspects
from railwright.doctor.facts.case import Case
from railwright.doctor.rule import Hit, Origin, Outcomes, Unchecked, case_rule
from railwright.snapshot.diagnosis import Cause
from railwright.snapshot.link_state import LinkState
from railwright.snapshot.links import LinkEnd, Rate
from railwright.snapshot.rates import is_slow

_SUSPECTS = suspects.LOOSE_MODULE, suspects.DIRTY_CONNECTOR, suspects.BAD_CRIMP, suspects.WRONG_CABLE


@case_rule(
    "link-degraded",
    needs.WIRING,
    partly=needs.PORTS | needs.LINK_DIAGNOSTICS | needs.SWITCH_STATES | needs.EXPORTED_CABLES,
    only_if=lambda case: any(link.rate or link.state is LinkState.DOWN for link in case.snapshot.links),
)
def check(case: Case) -> Outcomes:
    hits = {  # both ends of a link may report it
        (hit.host, hit.part) if link.row is None else link.row // 2: hit
        for link in case.snapshot.links
        if (hit := _degraded(case, link))
    }
    yield from hits.values()
    for host in case.snapshot.hosts_without_links:
        yield Unchecked(host=host.name)


def _degraded(case: Case, link: LinkEnd) -> Hit | None:
    if link.far and (link.far.host, link.far.device) == (link.port.host, link.port.device):
        return None
    rate = link.rate
    if rate and is_slow(rate.gbps, expected_gbps := _expected_gbps(case, link, rate)):
        summary = f"A link runs at {format_rate(rate.gbps)}, and should run at {format_rate(expected_gbps)}."
        evidence, effects = link.rate_evidence(rate), [SlowLink(link.port, rate.gbps / expected_gbps)]
        host, part = case.snapshot.place(link.port)
        return Hit(
            "warning",
            host,
            part,
            summary,
            evidence,
            effects,
            suspects=_SUSPECTS,
            separate=True,
            origin=Origin.HARDWARE,
            port=link.port,
        )
    if link.reports and link.diagnosis.cause is Cause.LOW_SPEED and link.state.is_up:
        summary, note = "A link says that it runs below its speed.", "Nothing says what its rate should be."
        hit = Hit(
            "warning",
            *case.snapshot.place(link.port),
            summary,
            link.diagnosis.evidence,
            separate=True,
            origin=Origin.HARDWARE,
            port=link.port,
        )
        return replace(hit, suspects=suspects.SUSPECTS[Cause.LOW_SPEED], impact_note=note)
    return None


def _expected_gbps(case: Case, link: LinkEnd, rate: Rate) -> float:
    """The best of what the evidence, the baseline and the fabric that the user gave say."""
    rates = [rate.expected_gbps]
    old = case.baseline.snapshot if case.baseline else None
    earlier = old.link_at(link.port) if old and link.adapter else None
    if earlier and earlier.adapter and not rate.is_one_plane:
        rates.append(earlier.adapter.values.rate_gbps or 0)
    if old and link.switch_port and (before := old.switch_port(link.port)) and before.latest("is_up"):
        rates.append(before.latest("rate_gbps") or 0)
    if link.row is None and not link.switch_port and not (link.adapter and link.adapter.is_backend):
        return max(rates)
    planned = case.locator if case.given else None
    wired = old.cabling if old and not (case.has_baseline_wiring and rate.is_one_plane) else None
    for locator in (planned, wired.locator if wired else None):
        for port in (link.port, link.far):
            if locator and port:
                planes = [float(locator.fabric.links.rate_gbps[row // 2]) for row in locator.rows(port)]
                is_whole = not rate.is_one_plane and locator.fabric.transport == "infiniband"
                rates += [sum(planes)] if is_whole else planes[:1]
    return max(gbps for gbps in rates if not math.isnan(gbps))
