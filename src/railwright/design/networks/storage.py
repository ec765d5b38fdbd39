"""The network between the nodes and their storage: a fat-tree that is sized from the storage's bandwidth.

A node gets the fewest links that carry the bandwidth, up to one for each of its frontend NICs. A leaf has as
many uplinks as the storage has links, up to half of its ports. So the nodes of one leaf can use all of the
storage, or all of their own links.
"""

from collections import Counter
from fractions import Fraction
from math import ceil

import numpy as np

from railwright.base.errors import RailwrightError, counted
from railwright.base.notes import warning
from railwright.base.units import format_rate
from railwright.catalog.entries import Nic
from railwright.design.builder import Builder
from railwright.design.gear import choose_gear
from railwright.design.networks.nodes import Nodes, with_room
from railwright.design.plan import Plan
from railwright.design.topologies import rail_optimized
from railwright.design.topologies.section import ReservedPorts, Section
from railwright.fabric.model import TRANSPORTS, Kind, Network
from railwright.fabric.physical import Panel
from railwright.fabric.table import NONE, Ints

# Estimates, which stand for any vendor's storage.
_PAYLOAD_SHARE = 0.9  # of a link's rate, for a file system over RDMA
_LINKS_PER_SERVER = 4
_SERVER_BOX = {"height": 2, "power_w": 2000.0, "weight_kg": 45.0}

_FEWEST_LINKS = 2  # to a site's storage, so that it survives the loss of one


def add_storage(builder: Builder, plan: Plan, nodes: Nodes) -> float | None:
    """Add each site's storage network and servers. Return the GB/s that the nodes can write to them."""
    asked, catalog = plan.spec.storage, plan.catalog
    if asked is None:
        return None
    nics_of = [catalog.nics[group.node.frontend_nic] for group in plan.groups]
    nic = min(nics_of, key=lambda one: one.port_gbps)  # the servers have it too
    with plan.document.at("storage", "switch"):
        transport = plan.gear.switch.transport  # for a switch that the spec only describes
        gear = choose_gear(
            Network.STORAGE, asked.switch, transport, nic.port_gbps, nic, catalog, builder.notes
        )
        if gear.switch.transport not in TRANSPORTS:
            raise RailwrightError(
                f"a {gear.switch.name} is for {gear.switch.transport}, and cannot carry a storage network."
            )
    link = gear.link_to(nic.port_gbps, nic.lane_gbps)
    link_gbs = link.rate_gbps / 8 * _PAYLOAD_SHARE
    most_nics = min(group.node.frontend_nics for group in plan.groups)
    nics = asked.nics or min(ceil(asked.bandwidth / link_gbs / plan.max_nodes), most_nics)
    members_of = (nodes.of_group(number) for number in range(len(nics_of)))
    adapters = np.vstack(
        [
            _add_adapters(builder, own, group.names, group.hosts, group.boxes, nics)
            for own, group in zip(nics_of, members_of, strict=True)
        ]
    )

    rules: Counter[str] = Counter()
    total_gbs, links, servers = 0.0, 0, 0
    for site, members in enumerate(nodes.by_site):
        share_gbs = asked.bandwidth * len(members) / plan.max_nodes
        count = max(_FEWEST_LINKS, min(ceil(share_gbs / link_gbs), len(members) * nics))
        uplinks = min(count, gear.radix // 2)
        section = Section(
            plan,
            gear,
            with_room(adapters, members),
            link,
            np.arange(nics),
            Fraction(gear.radix - uplinks, uplinks),
            fewest_spines=2,
            prefix=f"site{site + 1}-st-" if len(nodes.by_site) > 1 else "st-",
            site=site,
            services=[count],
        )
        wired = rail_optimized.wire(builder, section)
        servers += _add_servers(builder, section, nic, wired.services[0], before=servers)
        links += count
        total_gbs += min(share_gbs, int((members != NONE).sum()) * nics * link_gbs)
        rules.update(wired.rules)

    builder.rules.append(
        f"Storage: {counted(links, 'link')} of {format_rate(link.rate_gbps)} to "
        f"{counted(servers, 'server')}, and {nics} from each node, at an assumed {link_gbs:g} GB/s each. "
        "A leaf has as many uplinks as its site's storage has links, up to half of its ports."
    )
    for rule, count in rules.items():
        where = f", in {counted(count, 'site')}" if len(nodes.by_site) > 1 else ""
        builder.rules.append(f"Storage{where}: {rule}")
    if np.isclose(total_gbs, asked.bandwidth):
        return asked.bandwidth
    builder.notes.append(
        warning(
            f"The nodes' storage links carry {total_gbs:,.0f} GB/s of the {asked.bandwidth:,.0f} GB/s asked "
            "for. storage.nics gives each node more."
        )
    )
    return total_gbs


def _add_adapters(builder: Builder, nic: Nic, names: list[str], hosts: Ints, boxes: Ints, each: int) -> Ints:
    """Return the adapters, shape (hosts, adapters of each)."""
    return builder.add_devices(
        [f"{name} st{number}" for name in names for number in range(each)],
        Kind.ADAPTER,
        network=Network.STORAGE,
        part=builder.use(nic),
        port_count=1,
        host=np.repeat(hosts, each),
        box=np.repeat(boxes, each),
        panel=builder.panel(Panel("st{cage}", nic.cage)),
        panel_offset=np.tile(np.arange(each), len(names)),
    ).reshape(len(names), each)


def _add_servers(builder: Builder, section: Section, nic: Nic, reserved: ReservedPorts, before: int) -> int:
    """Cable storage servers to the reserved ports, numbered after the `before` of earlier sites."""
    servers = -(-len(reserved.port) // _LINKS_PER_SERVER)
    names = [f"storage{before + number + 1:03}" for number in range(servers)]
    boxes = builder.add_boxes(
        names, "storage", network=Network.STORAGE, site=section.site, management_ports=1, **_SERVER_BOX
    )
    adapters = _add_adapters(builder, nic, names, builder.add_hosts(names), boxes, _LINKS_PER_SERVER)
    cabled = adapters.ravel()[: len(reserved.port)]
    builder.connect(cabled, 1, reserved.switch, reserved.port, section.host_link, Network.STORAGE)
    return servers
