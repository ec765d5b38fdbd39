"""Which ports a hit is about, whichever end of its link the evidence shows."""

from railwright.doctor.effects import DeadLink, LossyLink, SlowLink
from railwright.doctor.facts.absent import references
from railwright.doctor.facts.case import Case
from railwright.doctor.rule import Hit
from railwright.snapshot.places import LinkName, PortId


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
