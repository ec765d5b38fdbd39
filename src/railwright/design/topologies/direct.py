"""What the topologies with hosts on every switch have in common."""

import numpy as np

from railwright.base.limits import MOST_DIRECT_SWITCHES
from railwright.design.topologies.section import ReservedPorts, Section, reserve_ports
from railwright.fabric.table import Ints


def assign_nodes(section: Section, per_switch: int) -> tuple[Ints, Ints]:
    """The switch of each adapter and its port from 0, filling one switch after another."""
    return section.in_turn(np.arange(len(section.adapters)), per_switch)


def spare_ports(
    section: Section, switches: int, assigned: tuple[Ints, Ints], trunks: range
) -> list[ReservedPorts]:
    """Reserve ports for managers and services, outside the cages of the `trunks` (ports counted from 0)."""
    free = np.ones((switches, section.gear.radix), bool)
    free[assigned] = free[:, trunks.start : section.whole_cages(trunks.stop)] = False
    reserved = reserve_ports(section, free)
    if reserved is None:
        wanted = section.managers + sum(section.services)
        section.plan.refuse(
            ("backend",),
            f"managers, gateways and links to other sites need {wanted:,} ports, and the switches have too "
            "few to spare. Lower hosts_per_switch, or choose a switch with more ports.",
        )
    return reserved


def check_size(section: Section, switches: int) -> None:
    """Refuse a design with more than `MOST_DIRECT_SWITCHES` switches."""
    if switches > MOST_DIRECT_SWITCHES:
        section.plan.refuse(
            section.plan.size_keys,
            f"these GPUs need {switches:,} switches, "
            f"and this topology is limited to {MOST_DIRECT_SWITCHES:,}.",
        )
