"""The links of a node topology, from a layout."""

from collections import defaultdict
from dataclasses import replace
from itertools import combinations

from railwright.base.notes import warning
from railwright.catalog.entries import Node
from railwright.catalog.node_topology import SLOT_LANES, build_node_topology, node_link
from railwright.catalog.sections import Catalog
from railwright.fabric.node_topology import NodeLink
from railwright.snapshot.node_topology.layout import Device, Hop, Layout


def tree_links(
    gpus: list[Device], nics: list[Device], node: Node, catalog: Catalog, notes: list[str]
) -> list[NodeLink]:
    """A node's PCIe and CPU links. Parts are numbered as they are met, so equal hosts come out equal."""
    devices = {f"gpu{i}": gpu for i, gpu in enumerate(gpus)} | {f"nic{i}": nic for i, nic in enumerate(nics)}
    below: dict[tuple[int, str], set[str]] = defaultdict(set)
    for device in devices.values():
        for hop, child in zip(device.hops, device.hops[1:], strict=False):
            below[device.cpu, hop.key].add(child.key)

    def uplink(a: str, b: str, hop: Hop) -> NodeLink:
        speed = f"pcie{hop.generation}"
        if not catalog.buses.get(speed):
            if hop.generation:  # hypervisors and vendors' files make such figures up
                notes.append(f"Links said to be PCIe {hop.generation} are taken to be {node.pcie} x16.")
                return node_link(catalog, a, b, "pcie", node.pcie, SLOT_LANES)
            notes.append(f"PCIe links of unstated speed are taken to be {node.pcie}, and x16 if unstated.")
            speed = node.pcie
        return node_link(catalog, a, b, "pcie", speed, hop.lanes or SLOT_LANES)

    cpus: dict[int, str] = {}
    switches: dict[tuple[int, str], str] = {}
    links: dict[str, NodeLink] = {}
    c2c = []
    for name, device in devices.items():
        above = cpu = cpus.setdefault(device.cpu, f"cpu{len(cpus)}")
        run: list[Hop] = []
        for hop in device.hops:
            run.append(hop)
            key, is_end = (device.cpu, hop.key), hop is device.hops[-1]
            # A switch that leads to one part alone is only a longer wire, as slow as its slowest piece.
            if is_end or len(below[key]) > 1:
                part = name if is_end else switches.setdefault(key, f"pcie{len(switches)}")
                links[part] = min((uplink(part, above, h) for h in run), key=lambda link: link.rate_gbps)
                above, run = part, []
        if node.c2c and name.startswith("gpu"):
            c2c.append(node_link(catalog, name, cpu, "c2c", node.c2c, 1))
            if links[name].b == cpu:
                del links[name]
    if c2c:
        notes.append(f"Each GPU is taken to reach its CPU by {node.c2c}.")
    if len(cpus) > 1:
        notes.append("Each NUMA node that has a GPU or a NIC is taken to be a CPU.")
    sockets = [node_link(catalog, a, b, "cpu", "socket", 1) for a, b in combinations(cpus.values(), 2)]
    return [*links.values(), *c2c, *sockets]


def nvlink_links(
    layout: Layout, counted: int | None, node: Node, catalog: Catalog, notes: list[str]
) -> list[NodeLink]:
    """The NVLinks of a node. `counted` is how many one GPU has, where a tool has listed them."""
    gpu, gpus = catalog.gpus[node.gpu], len(layout.gpus)
    if not gpu.nvlinks:
        return []
    lanes, pairs = layout.switch_nvlinks, layout.nvlinks
    if not lanes and pairs is None:
        notes.append(f"The GPUs are taken to be joined as in a {node.name}.")
        usual = [link for link in build_node_topology(node, catalog).links if link.bus == "nvlink"]
        if not counted or catalog.scale_up[node.scale_up].kind == "mesh":
            return usual
        return [
            replace(link, lanes=counted, rate_gbps=link.rate_gbps / link.lanes * counted) for link in usual
        ]
    if not lanes and pairs:
        # Through NVSwitches each pair is shown with all of a GPU's links, which direct cables cannot give.
        most = max(pairs.values())
        in_rack = catalog.scale_up[node.scale_up].kind == "rack"
        degree = max(sum(n for pair, n in pairs.items() if g in pair) for g in range(gpus))
        if in_rack or degree > max(counted or 0, gpu.nvlinks):
            lanes = most
    if lanes:
        notes.append(f"Every GPU is taken to have {lanes} NVLinks to the switches, as the best has.")
        return [node_link(catalog, f"gpu{g}", "nvswitch", "nvlink", gpu.nvlink, lanes) for g in range(gpus)]
    if not pairs:
        note = f"{layout.tool} shows no NVLink, so the GPUs are joined by PCIe alone."
        notes.append(warning(note) if gpus > 1 else note)
        return []
    return [
        node_link(catalog, f"gpu{a}", f"gpu{b}", "nvlink", gpu.nvlink, n)
        for (a, b), n in sorted(pairs.items())
    ]
