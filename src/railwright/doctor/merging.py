"""Hits to findings: one cause, however many hosts show it, is one finding."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum

from railwright.base.hostlist import natural_key
from railwright.doctor.effects import Effect
from railwright.doctor.evidence import Transport
from railwright.doctor.result import Finding, NotChecked, Place
from railwright.doctor.rule import Hit, Origin, Rule, Unchecked

_MOST_SEPARATE = 8  # more faults than this that are alike have a common cause


class Role(Enum):
    """What a fault has to do with the job's failure. Only a `CAUSE` is a reason to act on its hosts."""

    CAUSE = "cause"  # a fault of its own, whether or not a job failed
    VICTIM = "victim"  # it follows from another fault
    PAST = "past"  # it came long before the failure, or before a later boot


@dataclass(frozen=True)
class Fault:
    """A finding, with what it does to a job."""

    finding: Finding
    effects: tuple[Effect, ...]
    is_symptom: bool
    hits: tuple[Hit, ...]
    role: Role = Role.CAUSE  # `causes.py` sets these two
    is_first_cause: bool = False


def faults_of(rule: Rule, hits: Iterable[Hit]) -> list[Fault]:
    """A rule's hits, merged."""
    alike: dict[object, dict[tuple[str, str], list[Hit]]] = defaultdict(lambda: defaultdict(list))
    for hit in hits:
        kind = hit.severity, hit.code, hit.summary, hit.fix, hit.separate, hit.silenced
        alike[kind][hit.host, hit.part].append(hit)
    faults = []
    for by_place in alike.values():
        groups = list(by_place.values())
        if not groups[0][0].separate or len(groups) > _MOST_SEPARATE:
            groups = [[hit for group in groups for hit in group]]
        faults += [_fault(rule, group) for group in groups]
    return faults


def _fault(rule: Rule, hits: list[Hit]) -> Fault:
    hits = sorted(hits, key=lambda hit: (natural_key(hit.host), natural_key(hit.part)))
    first = hits[0]
    evidence = tuple(dict.fromkeys(line for hit in hits for line in hit.evidence))
    places = tuple(dict.fromkeys(Place(hit.host, hit.part) for hit in hits))
    subjects = [f"{host} {', '.join(parts)}".strip() for host, parts in parts_by_host(places).items()]
    finding = Finding(
        rule.id,
        first.severity,
        "; ".join(filter(None, subjects)) or evidence[0].file,
        first.summary,
        evidence,
        first.fix or rule.text["Fix"],
        places,
        first.suspects,
        any(hit.stops_job for hit in hits),
        price_note=first.impact_note or None,
        code=first.code,
        origin=(first.origin if all(hit.origin is first.origin for hit in hits) else Origin.UNKNOWN).value,
        ranks=tuple(sorted({rank for hit in hits for rank in hit.ranks})),
        silenced=first.silenced,
    )
    effects = tuple(dict.fromkeys(effect for hit in hits for effect in hit.effects))
    return Fault(finding, effects, rule.area == "results", tuple(hits))


def parts_by_host(places: Iterable[Place]) -> dict[str, list[str]]:
    """The parts at fault on each host. A host that is at fault as a whole has none."""
    parts: dict[str, list[str]] = {}
    for place in places:
        own = parts.setdefault(place.host, [])
        if place.part:
            own.append(place.part)
    return parts


def gaps_of(rule: Rule, gaps: Iterable[Unchecked], transport: Transport | None) -> list[NotChecked]:
    """What a rule could not check, with the hosts for each reason."""
    hosts: dict[str, dict[str | None, None]] = defaultdict(dict)
    for gap in gaps:
        hosts[gap.reason or rule.why_unchecked(transport)][gap.host] = None
    return [NotChecked(rule.id, reason, tuple(filter(None, names))) for reason, names in hosts.items()]
