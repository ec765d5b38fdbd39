"""What joins the parts of one plane or rail: long-haul links between sites, and routers between subnets."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from railwright.base.errors import counted
from railwright.base.notes import warning
from railwright.design.builder import Builder
from railwright.design.networks.nodes import divide
from railwright.design.plan import Plan
from railwright.design.topologies.section import ReservedPorts, Section, Wired
from railwright.fabric.model import Kind, Network

_ADAPTERS_PER_LINK = 16  # an assumption, which a spec overrides


@dataclass(frozen=True)
class Join:
    """How the sections of one plane or rail are connected: by routers, or by direct long-haul links."""

    routed: bool
    groups: list[tuple[int, ...]]  # the parts that meet: on a bundle of links, or on a set of routers
    links: list[int]  # by group, from each of its parts

    def port_counts(self, member: int) -> list[int]:
        """The number of ports that a section must reserve for each group that it is in."""
        return [links for group, links in zip(self.groups, self.links, strict=True) if member in group]

    def reserved(self, wired: Wired, member: int, group: tuple[int, ...]) -> ReservedPorts:
        """The ports that a section reserved for a group. Index 0 of its services is for gateways."""
        return wired.services[1 + [g for g in self.groups if member in g].index(group)]


def divide_site_links(plan: Plan, fabrics: int) -> list[int | None]:
    """The links that a spec asks for between two sites, shared among the planes and rails."""
    asked = plan.spec.sites.links
    if asked is None:
        return [None] * fabrics
    if asked < fabrics:
        plan.refuse(
            ("sites", "links"),
            f"each of the {fabrics} planes or rails needs its own link between two sites. "
            f"links: {fabrics} or more would work.",
        )
    return [*divide(asked, fabrics)]


def plan_join(family: list[Section], routed: bool, site_links: int | None) -> Join:
    """Decide which sections are connected to each other, and by how many links."""
    spec, parts = family[0].plan.spec, len(family)
    # A router stands in one site, so traffic between two others would go the long way round.
    on_one_router = routed and spec.sites.count <= 2 and 1 < parts <= family[0].gear.switch.router_subnets
    groups = list(combinations(range(parts), parts if on_one_router else 2))
    memberships = max(1, sum(0 in group for group in groups))
    asked = spec.backend.router_links if routed else None
    total = asked or -(-max(section.adapters.size for section in family) // _ADAPTERS_PER_LINK)
    # Between two sites, either every subnet of one meets every subnet of the other, or one router.
    bundles = (parts // spec.sites.count) ** (1 if on_one_router else 2)
    links = [
        -(-site_links // bundles)
        if site_links and family[group[0]].site != family[group[-1]].site
        else -(-total // memberships)
        for group in groups
    ]
    return Join(routed, groups, links)


def add_join(
    builder: Builder, join: Join, family: list[Section], wired: list[Wired | None], prefix: str
) -> None:
    """Add the routers and the long-haul links that `join` describes."""
    if not join.groups:
        return
    plan, gear = family[0].plan, family[0].gear
    distance_m = plan.spec.sites.distance or np.nan
    routers = 0
    for group, links in zip(join.groups, join.links, strict=True):
        present = {member: one for member in group if (one := wired[member])}
        reserved = {member: join.reserved(one, member, group) for member, one in present.items()}
        if not join.routed:
            if len(reserved) == 2:  # a site may have no node with this rail
                a, b = reserved.values()
                builder.connect(a.switch, a.port, b.switch, b.port, gear.trunk, Network.DCI, distance_m)
            continue
        share = gear.radix // len(group) // gear.ports_per_cage * gear.ports_per_cage or 1
        router, port = np.divmod(np.arange(links), share)
        names = [f"{prefix}router{routers + n + 1:03}" for n in range(router[-1] + 1)]
        routers += len(names)
        if len(present) > 1:
            site = family[group[0]].site
            devices = builder.add_switches(names, gear, site, Kind.ROUTER)
            for member, ports in reserved.items():
                far = family[member].site != site
                ends = devices[router], group.index(member) * share + port + 1, ports.switch, ports.port
                network, length_m = (Network.DCI, distance_m) if far else (Network.BACKEND, np.nan)
                builder.connect(*ends, gear.trunk, network, length_m)

    key = "backend.router_links" if join.routed else "sites.links"
    asked = plan.spec.sites.links or (join.routed and plan.spec.backend.router_links)
    why = "as asked" if asked else f"an assumed one for each {_ADAPTERS_PER_LINK} adapters; {key} sets it"
    if asked and join.routed and plan.spec.sites.count > 1:
        why = "sites.links sets those between sites, and backend.router_links the rest"
    if join.routed:
        links = sum(join.port_counts(0))
        rule = f"{counted(routers, 'router')}: ports for {counted(links, 'link')} from each subnet ({why})."
        builder.notes.append(
            warning(
                f"A {gear.switch.name} is taken to route between {gear.switch.router_subnets} subnets on all "
                "its ports. Confirm the router's limits and licence with the vendor."
            )
        )
    else:
        where = " in a plane or rail" if prefix else ""
        rule = f"DCI: {counted(join.links[0], 'link')}{where} between every two sites ({why})."
    if rule not in builder.rules:
        builder.rules.append(rule)
