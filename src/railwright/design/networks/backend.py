"""The backend network: a topology for each plane, site and subnet, and what joins them."""

from collections import Counter
from dataclasses import dataclass, replace

import numpy as np

from railwright.base.errors import RailwrightError, counted
from railwright.base.notes import reworded, warning
from railwright.design.builder import Builder
from railwright.design.networks import appliances, joins
from railwright.design.networks.nodes import Nodes, divide, stacked, with_room
from railwright.design.plan import Plan
from railwright.design.topologies.choice import Topology, topology_of
from railwright.design.topologies.section import Group, Section, Wired
from railwright.design.topologies.sizing import leaf_ports
from railwright.fabric.model import LAST_UNICAST_LID, Devices, Kind
from railwright.fabric.physical import Panel
from railwright.fabric.table import NONE, Ints

_LIDS_PER_SWITCH = 2  # its own, and its SHARP aggregation node's


@dataclass(frozen=True)
class Backend:
    """A wired backend network, and the builder that holds it."""

    builder: Builder
    gateways: list[appliances.Gateways]
    least_bisection_gbps: float | None
    switches: int  # including those planned for growth
    plan: Plan  # as wired


def add_backend(builder: Builder, plan: Plan, nodes: Nodes) -> Backend:
    """Wire the backend. Continue with the result's builder and plan.

    The management links of a reference design are left out where they would add switches, as in the vendor's
    own tables. Those that the spec itself asks for never are.
    """
    links, own = plan.spec.backend.management_links, plan.document.data.get("backend") or {}
    if not links or "management_links" in own:
        return _add_subnets(builder, plan, nodes)
    keys = plan.spec.backend.model_copy(update={"management_links": 0})
    bare = _add_subnets(
        builder.draft(), replace(plan, spec=plan.spec.model_copy(update={"backend": keys})), nodes
    )
    try:
        managed = _add_subnets(builder, plan, nodes)
        if managed.switches <= bare.switches:
            return managed
        cost = f"takes {managed.switches:,} switches instead of {bare.switches:,}"
    except RailwrightError:
        cost = "does not fit"
    bare.builder.rules.append(
        f"The reference's {counted(links, 'management link')} are left out: the nodes take every port. "
        f"To cable a fabric manager, give up a node: this size with management_links: {links} {cost}."
    )
    return bare


def _add_subnets(builder: Builder, plan: Plan, nodes: Nodes) -> Backend:
    """Wire the backend in the fewest subnets that fit the LID limit."""
    topology, adapters, groups = topology_of(plan), [], []
    for number, group in enumerate(plan.groups):
        node = group.node
        if group.gear != plan.gear and not topology.mixes_switches:
            if plan.spec.groups and plan.spec.groups[number].switch:
                plan.refuse(
                    ("groups", number, "switch"),
                    f"a {plan.spec.backend.topology} has one model of switch. Name it in backend, or choose "
                    "rail-optimized or fat-tree.",
                )
            group = replace(group, gear=plan.gear)
        places = np.array(node.nic_places) - 1
        if sorted(places) != list(range(node.nics)):
            places = np.arange(node.nics)
        adapters.append(_add_adapters(builder, group, nodes.of_group(number), places))
        groups.append(
            Group(int(adapters[-1][0, 0]), node.nics, group.gear, group.host_link, np.argsort(places))
        )
    whole = Section(
        plan,
        plan.gear,
        stacked(adapters),
        plan.host_link,
        groups[0].cage_order,
        plan.spec.backend.oversubscription,
        plan.spec.backend.core_oversubscription,
        plan.spec.backend.sizing,
        plan.spec.backend.nodes_per_leaf,
        groups=groups if plan.mixed else (),
    )
    rails = 1 if plan.spec.backend.topology == "rail-only" else whole.nics
    limit = LAST_UNICAST_LID if plan.gear.switch.transport == "infiniband" else np.inf
    # Try one subnet for all sites, then one per site, then more and more per site.
    fewest = int(max(map(len, nodes.by_site)) * rails // limit) + 1
    subnets_per_site = 0 if plan.max_nodes * rails <= limit else fewest
    while True:
        if subnets_per_site and not topology.is_tree:
            plan.refuse(
                plan.size_keys,
                f"these GPUs need more than the {LAST_UNICAST_LID:,} LIDs of a subnet, and only a fat-tree "
                "is split into subnets. Choose one, or RoCE.",
            )
        backend, lids = _try_subnets(builder.draft(), whole, topology, nodes, subnets_per_site)
        if lids <= limit:
            return backend
        subnets_per_site = max(subnets_per_site + 1, 2 if len(nodes.by_site) == 1 else 1)
        if subnets_per_site > 2 * fewest + 2:
            plan.refuse(
                ("backend",),
                f"no split keeps a subnet within {LAST_UNICAST_LID:,} LIDs. Ask for fewer router_links.",
            )


def _add_adapters(builder: Builder, plan: Plan, nodes: Nodes, places: Ints) -> Ints:
    """Return the adapters, shape (nodes, NICs)."""
    node = plan.node
    named = len(node.adapter_names) == node.nics
    labels = node.adapter_names if named else [f"mlx5_{i}" for i in range(node.nics)]
    per_cage = node.nics_per_cage * plan.planes
    label = node.cage.partition("-")[0].upper() + ("{cage}P{split}" if per_cage > 1 else "{cage}")
    return builder.add_devices(
        [f"{name} {label}" for name in nodes.names for label in labels],
        Kind.ADAPTER,
        part=builder.use(plan.nic),
        port_count=plan.planes,
        host=np.repeat(nodes.hosts, node.nics),
        slot=np.tile(np.arange(node.nics), plan.nodes),
        box=np.repeat(nodes.boxes, node.nics),
        panel=builder.panel(Panel(label, node.cage, per_cage)),
        panel_offset=np.tile(places * plan.planes, plan.nodes),
    ).reshape(plan.nodes, node.nics)


def _try_subnets(
    builder: Builder, whole: Section, topology: Topology, nodes: Nodes, subnets_per_site: int
) -> tuple[Backend, int]:
    """Wire this many subnets per site (0: one for all sites). Also return the largest subnet's LID count."""
    plan, routed = whole.plan, subnets_per_site > 0
    pieces = [piece for plane in _split_planes(whole) for piece in topology.split(plane)]
    families = [_regions(piece, nodes, subnets_per_site) for piece in pieces]
    sections = [section for family in families for section in family]
    managers = divide(plan.spec.backend.management_links, len(sections))
    gateways = appliances.divide_gateways(plan, len(sections))
    site_links = joins.divide_site_links(plan, len(pieces))

    wired: list[Wired] = []
    placed: list[appliances.Gateways] = []
    most_lids = 0
    for number, family in enumerate(families):
        join = joins.plan_join(family, routed, site_links[number])
        done: list[Wired | None] = []
        lids: Counter[int] = Counter()
        for member, section in enumerate(family):
            index = number * len(family) + member
            section = family[member] = replace(
                section,
                subnet=index if routed else number,
                managers=managers[index],
                services=[
                    gateways[index] * plan.catalog.gateways[appliances.GATEWAY].ports,
                    *join.port_counts(member),
                ],
            )
            if (section.adapters == NONE).all():  # a subnet reserved for growth
                done.append(None)
                continue
            done.append(one := topology.wire(builder, section))
            wired.append(one)
            adapters = sum(block.adapters.size for block in section.blocks)
            lids[section.subnet] += adapters + section.managers + sum(section.services)
            lids[section.subnet] += _LIDS_PER_SWITCH * one.switches
            appliances.add_managers(
                builder, section, one.managers, before=sum(-(-m // 2) for m in managers[:index])
            )
            placed.append(appliances.add_gateways(builder, section, one.services[0], sum(gateways[:index])))
        joins.add_join(builder, join, family, done, pieces[number].prefix)
        most_lids = max([most_lids, *lids.values()])

    _explain(builder, plan, wired, len(pieces), len(families[0]), routed)
    proved = [one.least_bisection_gbps for one in wired]
    least = None if None in proved or len(families[0]) > 1 else sum(filter(None, proved))
    return Backend(builder, placed, least, sum(one.switches for one in wired), plan), most_lids


def _split_planes(section: Section) -> list[Section]:
    """One section per plane. Each plane is a full copy of the topology, and takes one port of every NIC."""
    planes = section.plan.planes
    if planes == 1:
        return [section]
    return [replace(section, port=n, prefix=f"{section.prefix}plane{n}-") for n in range(1, planes + 1)]


def _regions(piece: Section, nodes: Nodes, subnets_per_site: int) -> list[Section]:
    """A plane or rail, split among the sites and their subnets. No leaf's group of nodes is split."""
    regions = []
    for site, members in enumerate(nodes.by_site):
        group = leaf_ports(piece, piece.oversubscription, piece.nodes_per_leaf)[0]
        sizes = divide(len(members), max(subnets_per_site, 1), group)
        for subnet, part in enumerate(np.split(members, np.cumsum(sizes)[:-1])):
            prefix = f"site{site + 1}-" if len(nodes.by_site) > 1 else ""
            prefix += f"net{subnet + 1}-" if subnets_per_site > 1 else ""
            adapters = with_room(piece.adapters, part)
            regions.append(replace(piece, adapters=adapters, site=site, prefix=prefix + piece.prefix))
    return regions


def _explain(
    builder: Builder, plan: Plan, wired: list[Wired], pieces: int, regions: int, routed: bool
) -> None:
    """Record the rules that explain the backend's switch and subnet counts."""
    rules = []
    if pieces > 1:
        counts = [counted(plan.planes, "plane")] if plan.planes > 1 else []
        counts += [counted(pieces // plan.planes, "rail")] if pieces > plan.planes else []
        rules.append(f"{pieces} separate fabrics, with no cable between them: {' of '.join(counts)}.")
    if routed:
        rules.append(
            f"{regions} subnets{' in each' if pieces > 1 else ''}: one holds {LAST_UNICAST_LID:,} LIDs, and "
            f"an adapter port takes one and a switch {_LIDS_PER_SWITCH}, with its aggregation node."
        )
    for rule, count in Counter(rule for one in wired for rule in one.rules).items():
        share = "each of the" if count == len(wired) else f"{count} of the"
        in_fabrics = f"In {share} {len(wired)} fabrics, {rule[0].lower()}{rule[1:]}"
        rules.append(rule if len(wired) == 1 else reworded(rule, in_fabrics))
    if plan.max_nodes > plan.nodes:
        later = sum(one.switches for one in wired) - int((builder.table(Devices).kind == Kind.SWITCH).sum())
        rules.append(
            f"Those counts are for {plan.max_nodes:,} nodes, so that growing to them moves no cable. "
            f"{counted(later, 'switch', 'switches')} with nothing to serve yet can wait, and are left out."
        )
    builder.rules[:0] = rules
    if 0 < plan.spec.backend.management_links < (pieces * regions if routed else pieces):
        builder.notes.append(
            warning("There are more subnets than management links, so some subnets have no manager.")
        )
