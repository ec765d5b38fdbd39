"""Differences put as instructions to an installer, each with what it does to the fabric meanwhile."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from railwright.base.errors import counted, listed
from railwright.base.units import format_rate
from railwright.fabric.model import Links
from railwright.fabric.table import NONE
from railwright.snapshot.rates import is_slow, proper_rates
from railwright.verify.comparison import Comparison
from railwright.verify.differences import Cable, Move, Swap
from railwright.verify.side import End

# Worst first.
IMPACTS = ("not-found", "no-link", "wrong-rail", "wrong-switch", "slow", "unplanned", "harmless")
_MOST_NAMED = 4
# By impact, what to do about each of several repairs that have a `brief`.
SHARED_ADVICE = {
    "not-found": "Install, power or cable each of these.",
    "no-link": "Connect each pair, or reseat or replace the cable that is there.",
    "slow": "Reseat, clean or replace each cable.",
    "unplanned": "Remove each cable, or add it to the plan.",
}


@dataclass(frozen=True)
class Repair:
    """One action for an installer."""

    kind: str  # swap, move, missing, extra, degraded or initializing
    impact: str  # one of `IMPACTS`
    instruction: str
    ports: tuple[str, ...]  # to touch, as DEVICE:PORT
    places: tuple[str, ...]  # their racks, units and labels, where the plan gives them
    links: int  # planned ones that it repairs
    brief: str = ""  # the instruction, without the advice that like repairs share


def _repair(
    both: Comparison, kind: str, impact: str, text: str, ends: Sequence[End], links: int = 1, brief: str = ""
) -> Repair:
    ports, places = tuple(map(both.port, ends)), tuple(map(both.where, ends))
    return Repair(kind, impact, text, ports, places, links, brief)


def _impact(both: Comparison, real: Sequence[Cable], planned: Sequence[Cable]) -> str:
    pairs = [sorted(sorted(device for device, _ in cable) for cable in cables) for cables in (real, planned)]
    if pairs[0] == pairs[1]:
        return "harmless"
    for near, far in (ends for cable in real for ends in (cable, cable[::-1])):
        if not both.is_switch(near[0]) and near in both.planned:
            rails = both.rail(far[0]), both.rail(both.planned[near][0])
            if NONE not in rails and rails[0] != rails[1]:
                return "wrong-rail"
    return "wrong-switch"


def swap(both: Comparison, found: Swap) -> Repair:
    """The repair for two crossed cables, at the two ends that are nearest each other."""
    a, b = sorted(found[:2])
    if both.apart(found.a_far[0], found.b_far[0]) < both.apart(a[0], b[0]):
        a, b = sorted(found[2:])
    real = (found.a, found.a_far), (found.b, found.b_far)
    planned = (found.a, found.b_far), (found.b, found.a_far)
    where = f"{both.port(a)} and {both.port(b)}"
    if a[0] == b[0]:
        where = f"{both.name(a[0])} ports {both.label(a)} and {both.label(b)}"
    links = sum(both.planned.get(near) == far for near, far in planned)
    return _repair(both, "swap", _impact(both, real, planned), f"Swap the cables in {where}.", (a, b), links)


def move(both: Comparison, found: Move) -> Repair:
    """The repair for a cable in a wrong port."""
    steps, touched = [], []
    for old, new in zip(found.real, found.planned, strict=True):
        if old != new:
            target = f"port {both.label(new)}" if old[0] == new[0] else both.port(new)
            wait = ", after unplugging the cable that is there" if found.opens_ring else ", once that is free"
            steps.append(f"from {both.port(old)} to {target}" + (wait if new in both.real else ""))
            touched += [old, new]
    stays = f" that comes from {both.port(found.real[0])}" if len(steps) == 1 else ""
    text = f"Move the cable{stays}: {', and its other end '.join(steps)}."
    return _repair(both, "move", _impact(both, [found.real], [found.planned]), text, touched)


def extra(both: Comparison, cable: Cable) -> Repair:
    """The repair for a cable that the plan lacks."""
    near, far = map(both.port, cable)
    text = f"Remove the cable between {near} and {far}, or add it to the plan."
    return _repair(both, "extra", "unplanned", text, cable, 0, f"{near} to {far}")


def missing(both: Comparison, cables: Sequence[Cable]) -> Iterator[Repair]:
    """The repairs for absent cables. Those of a switch or a host that was not found are one repair."""
    plan = both.plan
    found_hosts = {plan.host[device] for device in both.matching.real}
    by_box: dict[str, list[Cable]] = defaultdict(list)
    for cable in cables:
        lost = [end for end in cable if both.real_device(end[0]) is None]
        end = min(lost, key=lambda end: (not both.is_switch(end[0]), end), default=None)
        from_lost = cable if end == cable[0] else cable[::-1]
        if end and both.is_switch(end[0]):
            by_box[both.name(end[0])].append(from_lost)
        elif end and (host := plan.host[end[0]]) != NONE and host not in found_hosts:
            by_box[plan.fabric.hosts.name[host]].append(from_lost)
        else:
            yield _missing_cable(both, cable)
    for name, group in by_box.items():
        if len(group) == 1:
            yield _missing_cable(both, group[0])
        else:
            links = counted(len(group), "link")
            text = f"Install, power or cable {name}: it was not found, and {links} with it."
            ends = [cable[0] for cable in group]
            yield _repair(both, "missing", "not-found", text, ends, len(group), f"{name}, with {links}")


def initializing(both: Comparison, ends: Sequence[End]) -> Repair:
    """One repair for all the links, given by an end of each, that no subnet manager has brought up."""
    ports = listed(list(map(both.port, ends)), _MOST_NAMED)
    text = (
        f"Start the subnet manager, or look in its log: {counted(len(ends), 'link is', 'links are')} cabled "
        f"as planned but Initializing, and can carry no data ({ports})."
    )
    return _repair(both, "initializing", "no-link", text, ends[:_MOST_NAMED], len(ends))


def _missing_cable(both: Comparison, cable: Cable) -> Repair:
    near, far = map(both.port, cable)
    text = f"Connect {near} to {far}, or reseat or replace the cable that is there."
    return _repair(both, "missing", "no-link", text, cable, brief=f"{near} to {far}")


def _rate(links: Links, link: int) -> str:
    rate, lanes, speed = format_rate(links.rate_gbps[link]), links.lanes[link], links.speed[link]
    return f"{rate} ({lanes}x{speed})" if lanes > 0 and speed else rate


def degraded(both: Comparison, wanted: dict[End, End]) -> Iterator[Repair]:
    """The repairs for slow links. `wanted` maps an end of each real cable to an end of its planned one."""
    plan, actual = both.plan.fabric.links, both.actual.fabric.links
    rows = [(end, both.real_link(end), both.plan.port_at[planned] // 2) for end, planned in wanted.items()]
    rates, planned_rates = actual.rate_gbps.tolist(), plan.rate_gbps.tolist()

    peer_rates = []
    if np.isnan(plan.rate_gbps).any():
        peer_rates = proper_rates(both.actual.fabric, is_one_build=True).tolist()
    for end, link, planned in rows:
        if is_slow(rates[link], planned_rates[planned]):
            should = f"the plan has {_rate(plan, planned)}"
        elif math.isnan(planned_rates[planned]) and is_slow(rates[link], peer_rates[link]):
            should = f"similar links run at {format_rate(peer_rates[link])}"
        else:
            continue
        cable = end, both.real[end]
        near, far = map(both.port, cable)
        rate = f"runs at {_rate(actual, link)}, and {should}."
        text = f"Reseat, clean or replace the cable between {near} and {far}: it {rate}"
        yield _repair(both, "degraded", "slow", text, cable, brief=f"{near} to {far} {rate}")
