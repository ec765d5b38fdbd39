"""Which ports a hit is about, whichever end of its link the evidence shows."""

from typing import NamedTuple

from railwright.base.hostlist import short_name
from railwright.doctor.effects import DeadLink, LossyLink, SlowLink
from railwright.doctor.facts.absent import references
from railwright.doctor.facts.case import Case
from railwright.doctor.rule import Hit
from railwright.fabric.name_index import adapter_key
from railwright.snapshot.places import LinkName, PortId


class Subject(NamedTuple):
    """A place that can be at fault, the same for all its spellings."""

    host: str
    part: str


def port_of(hit: Hit) -> PortId | None:
    """The port whose link is at fault, if the hit is about one link."""
    ports = [one.port for one in hit.effects if isinstance(one, SlowLink | LossyLink | DeadLink)]
    return hit.port or (ports[0] if len(ports) == 1 else None)


def ends_of(case: Case, port: PortId) -> list[PortId]:
    """The ends of a port's link as the dumps, the baseline or the plan name them, or else the port alone."""
    locators = [case.snapshot.cabling.locator] if case.snapshot.cabling else []
    for locator in (*locators, *references(case).values()):
        if len(rows := locator.rows(port)) == 1:
            return [locator.port_id(rows[0]), locator.port_id(rows[0] ^ 1)]
    return [port]


def link_of(case: Case, hit: Hit) -> list[PortId]:
    """The known ends of the link that a hit is about. It is empty if the hit is not about one link."""
    if isinstance(hit.part, LinkName):
        return [hit.part.near, hit.part.far]
    port = port_of(hit)
    return ends_of(case, port) if port else []


def subject_of(port: PortId) -> Subject:
    """A port as a subject. An adapter that is named without a port is its port 1."""
    if port.host:
        return Subject(
            short_name(port.host), f"{adapter_key(port.device)}:{port.interface or port.number or 1}"
        )
    return Subject("", f"{short_name(port.device)}:{port.interface or port.number}")


def subjects_of(case: Case, hit: Hit) -> frozenset[Subject]:
    """Each end of a hit's link, or else its place. Two hits of a rule that share one are the same fault."""
    if ends := cable_of(case, hit):
        return frozenset(map(subject_of, ends))
    return frozenset([Subject(short_name(hit.host), hit.part)])


def cable_of(case: Case, hit: Hit) -> list[PortId]:
    """As `link_of`, with the hit's own name for its port. Two switches that lack a cable name none."""
    port = port_of(hit)
    ends = [*link_of(case, hit), *([port] if port else [])]
    return [end for end in ends if end.host or end.number or end.interface]
