"""The links that a fault is in, and whether the fabric can do without them."""

from collections.abc import Collection

import numpy as np

from railwright.doctor.facts.absent import references
from railwright.doctor.facts.case import Case
from railwright.doctor.facts.ethernet import system_at
from railwright.doctor.rule import Hit
from railwright.doctor.subjects import port_of
from railwright.doctor.switch_commands import Change, change
from railwright.fabric.graph import components
from railwright.fabric.model import Fabric, Kind
from railwright.fabric.table import NONE
from railwright.snapshot.places import PortId


def wired_row(case: Case, port: PortId) -> int | None:
    """A port's row in the wiring that the dumps show."""
    rows = case.snapshot.cabling.locator.rows(port) if case.snapshot.cabling else []
    return rows[0] if len(rows) == 1 else None


def switch_end(case: Case, row: int) -> PortId | None:
    """The end of a link that can be turned off on a switch, and reached again to turn on."""
    assert case.snapshot.cabling
    locator = case.snapshot.cabling.locator
    for end in (row, row ^ 1):
        port = locator.port_id(end)
        if locator.fabric.devices.kind[locator.fabric.ports.device[end]] == Kind.SWITCH:
            if not port.interface:
                return port if port.guid and port.number else None
            if change(system_at(case, port), port, Change.DISABLE):
                return port
    return None


def ethernet_port(case: Case, hit: Hit) -> PortId | None:
    """The Ethernet switch's port on the link that a hit is about."""
    port = port_of(hit)
    if port and not port.interface:
        locators = [case.snapshot.cabling.locator] if case.snapshot.cabling else []
        fars = (
            one.port_id(row ^ 1) for one in (*locators, *references(case).values()) for row in one.rows(port)
        )
        port = next(fars, None)
    return port if port and port.interface else None


def can_do_without(fabric: Fabric, links: Collection[int]) -> bool:
    """Whether, without these links, their switches stay connected and their hosts keep another link."""
    lost = fabric.link_ends[list(links)]
    kept = np.delete(fabric.link_ends, list(links), axis=0)
    forwards, hosts = fabric.devices.forwarding(), fabric.devices.host
    component = components(len(forwards), *kept[forwards[kept].all(axis=1)].T)
    near, far = lost[forwards[lost].all(axis=1)].T
    losers = hosts[lost[~forwards[lost]]]
    keep_a_link = np.isin(losers, hosts[kept]) & (losers != NONE)
    return bool((component[near] == component[far]).all() and keep_a_link.all())
