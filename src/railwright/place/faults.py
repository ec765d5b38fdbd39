"""The doctor's findings as a placement needs them: sick hosts, weak switches, and what slows a job."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from railwright.base import hostlist
from railwright.base.errors import RailwrightError
from railwright.base.units import format_rate
from railwright.collectives.job import place
from railwright.doctor.decision.hosts import reaches_gpus
from railwright.doctor.diagnose import examine
from railwright.doctor.effects import Choice, Effect, SlowLink, depends_on_routing
from railwright.doctor.facts.case import Case
from railwright.doctor.impact.applying import health_with
from railwright.doctor.impact.reach import Reach, reach_of
from railwright.doctor.impact.restoring import restored
from railwright.doctor.merging import Role
from railwright.doctor.rule import Hit, Origin
from railwright.fabric.health import Health
from railwright.fabric.model import Fabric
from railwright.fabric.table import NONE
from railwright.snapshot.rates import is_slow

_PAIR = 2


@dataclass(frozen=True)
class Faults:
    """What is wrong with a cluster, on the rows of its fabric."""

    sick: dict[int, tuple[str, str]]  # by host: a rule, and what it found
    tolerated: dict[str, list[int]]  # findings that are no reason to leave their hosts out
    weak_switches: set[int]  # which have a fault, or a faulty link to a switch that is no lower
    effects: tuple[Effect, ...]
    warnings: tuple[str, ...]


def faults_in(case: Case, free: Sequence[int]) -> Faults:
    """The faults that the wiring and the evidence show. A silenced one still slows a job, so it counts."""
    assert case.locator
    locator = case.locator
    hits = sorted(_hits(case), key=lambda pair: pair[1].severity != "error")
    reaches = [(rule, hit, reach_of(case, rule, hit)) for rule, hit in hits if reaches_gpus(case, hit)]
    affected: dict[str, set[int | None]] = defaultdict(set)
    for _, hit, reach in reaches:
        affected[hit.summary].update(map(locator.host, reach.hosts))
    everywhere = {summary for summary, hosts in affected.items() if hosts.issuperset(free)}

    sick: dict[int, tuple[str, str]] = {}
    weak: set[int] = set()
    tolerated = defaultdict(list)
    unplaced: dict[str, list[str]] = defaultdict(list)
    for rule, hit, reach in reaches:
        is_tolerable = _is_tolerable(hit, hit.summary in everywhere)
        found = f"{hit.part}: {hit.summary}" if hit.part else hit.summary
        if not is_tolerable:
            weak |= _lower_switches(locator.fabric, reach)
        if not (reach.hosts or reach.switches or any(map(depends_on_routing, hit.effects))):
            unplaced.setdefault(rule, [])
        for name in reach.hosts:
            if (host := locator.host(name)) is None:
                unplaced[rule].append(name)
            elif reach.leaf is not None and not reach.stops_job:
                tolerated[f"({rule}) {found}"].append(host)
            elif is_tolerable and not reach.stops_job:
                tolerated[f"({rule}) {hit.summary}"].append(host)
            else:
                sick.setdefault(host, (rule, found))
    warnings = list(case.snapshot.unread)
    for rule, names in unplaced.items():
        where = f"{hostlist.brief(names)}, which the fabric lacks" if names else "no host, leaf or link"
        warnings.append(f"A finding of {rule} names {where}, so it leaves none out. See `railwright doctor`.")

    effects = tuple({one: None for _, hit in hits for one in _lasting_effects(hit)})
    try:
        if effects:
            any_host = locator.fabric.hosts.name[locator.fabric.host_gpus.argmax()]
            health_with(effects, restored(locator, effects, ()), any_host)
    except RailwrightError as error:
        warnings.append(f"The times leave out the faults: {error}")
        effects = ()
    return Faults(sick, tolerated, weak, effects, tuple(warnings))


def _hits(case: Case) -> Iterator[tuple[str, Hit]]:
    """With their rules, the hits that the next job would meet too."""
    for fault in examine(case)[0] if case.snapshot.readings.found else ():
        if fault.role is not Role.CAUSE or fault.finding.severity == "info":
            continue
        is_wide_run = fault.is_symptom and len({hit.host for hit in fault.hits}) > _PAIR
        for hit in fault.hits:
            if is_wide_run and hit.origin is Origin.UNKNOWN:  # which of its hosts is at fault is not known
                yield fault.finding.rule, replace(hit, can_wait=True, stops_job=False, effects=())
            elif hit.origin not in (Origin.PROGRAM, Origin.ELSEWHERE):
                yield fault.finding.rule, hit
    if not case.snapshot.cabling:
        yield from (one for one in _saved_faults(case) if one[0] not in case.ignored)


def _lasting_effects(hit: Hit) -> list[Effect]:
    return [one for one in hit.effects if not isinstance(one, Choice)]  # which is another job's option


def _is_tolerable(hit: Hit, is_everywhere: bool) -> bool:
    """Whether a fault can wait and slows nothing, or is a setting that no other free host has better."""
    if hit.stops_job:
        return False
    if hit.origin is Origin.SETUP and is_everywhere:
        return True
    can_wait = hit.can_wait or (hit.origin is Origin.SETUP and hit.severity != "error")
    return can_wait and not _lasting_effects(hit)


def _saved_faults(case: Case) -> Iterator[tuple[str, Hit]]:
    """The slow links and lost NICs that a fabric keeps from its dump, which the rules cannot read again."""
    assert case.given and case.fabric and case.locator
    fabric, locator = case.fabric, case.locator
    rates, proper = case.given.links.rate_gbps.tolist(), fabric.links.rate_gbps.tolist()
    for link in np.flatnonzero(case.given.links.rate_gbps < fabric.links.rate_gbps).tolist():
        if is_slow(rates[link], proper[link]):
            row = max(2 * link, 2 * link + 1, key=lambda row: fabric.devices.host[fabric.ports.device[row]])
            port, part = locator.port_id(row), locator.link_name(row)
            if not port.host or fabric.devices.slot[fabric.ports.device[row]] != NONE:
                summary = f"A link runs at {format_rate(rates[link])}, and not {format_rate(proper[link])}."
                slow = SlowLink(port, rates[link] / proper[link])
                yield "link-degraded", Hit("warning", port.host, part, summary, (), (slow,))
    job = place(fabric, Health.of(fabric))
    cabled, node_types = (job.nic_ports != NONE).sum(axis=(1, 2)), fabric.hosts.node_topology[job.hosts]
    for node_type in np.unique(node_types):
        alike = node_types == node_type
        for name in job.host_names(np.flatnonzero(alike & (cabled < np.median(cabled[alike])))):
            yield "port-down", Hit("warning", name, "", "It has fewer working links than similar hosts.", ())


def _lower_switches(fabric: Fabric, reach: Reach) -> set[int]:
    """The leaf at fault, or the lower end of a link between switches."""
    if reach.leaf is not None:
        return {reach.leaf}
    tiers = {switch: fabric.devices.tier[switch] for switch in reach.switches or ()}
    return {switch for switch, tier in tiers.items() if tier == min(tiers.values())}
