"""The designs that a brief allows: each type of node, at each size, on each network."""

import json
from dataclasses import dataclass
from fractions import Fraction
from itertools import product
from math import floor, inf

from railwright.base.errors import RailwrightError
from railwright.base.limits import MOST_PLAN_GPUS
from railwright.catalog.entries import Node, Switch
from railwright.catalog.node_topology import domain_gpus
from railwright.plan.brief import Brief
from railwright.sweep.task import Hardware, Plain
from railwright.training.bound import may_divide

_IDEAL_PORTS = 4096  # the most that a spec's switch may have


@dataclass(frozen=True)
class Backend:
    """One choice of backend network."""

    switch: str
    transport: str
    topology: str
    oversubscription: Fraction

    @property
    def ratio(self) -> str:
        return f"{float(self.oversubscription):g}:1"


@dataclass(frozen=True)
class Design:
    """One cluster. Without a backend, it is on an ideal network that no real one beats."""

    node: str
    nodes: int
    backend: Backend | None = None


def backends_for(brief: Brief, node: Node) -> list[Backend]:
    """The networks to try under a type of node, the thickest first."""
    keys = brief.keys
    switches = brief.switches or [
        switch
        for switch in brief.catalog.switches
        if switch.transport in keys.transports and _suits(brief, switch, node)
    ]
    ratios = [ratio for ratio in sorted(set(keys.oversubscription)) if 1 / ratio >= keys.min_bisection - 1e-9]
    return [
        Backend(switch.name, switch.transport, topology, ratio)
        for ratio, switch, topology in product(ratios, switches, dict.fromkeys(keys.topologies))
    ]


def _suits(brief: Brief, switch: Switch, node: Node) -> bool:
    """Whether it is the node's usual switch, or has ports or breakouts at the rate of the NIC's ports."""
    nic = brief.catalog.nics[node.nic]
    port_gbps = (nic.ethernet_port_gbps if switch.transport == "roce" else None) or nic.rate_gbps
    return switch.name == node.switch or any(switch.rate_gbps / n == port_gbps for n in (1, *switch.splits))


def domain_nodes(brief: Brief, node: Node) -> int:
    """The nodes of one NVLink domain, which are bought together."""
    return max(1, domain_gpus(node, brief.catalog) // node.gpus)


def most_nodes(brief: Brief, node: Node, network_cost: float = 0, network_kw: float = 0) -> int:
    """How many nodes the limits leave room for beside a network."""
    most = inf
    if brief.budget is not None:
        most = (brief.budget - network_cost) / (brief.catalog.prices.of(node.name) or inf)
    if brief.keys.power_kw is not None and node.power_w:
        most = min(most, (brief.keys.power_kw - network_kw) * 1e3 / node.power_w)
    if most * node.gpus > MOST_PLAN_GPUS:
        raise RailwrightError(
            f"these limits allow more than {MOST_PLAN_GPUS:,} GPUs of {node.name}, "
            "the most that plan searches.",
            brief.document.place("power_kw" if brief.budget is None else "budget"),
        )
    return max(0, floor(most + 1e-9))


def nodes_to_hold(brief: Brief, node: Node, job_nodes: int) -> int:
    """The largest cluster that a job has a use for. Groups of a power of two may fill only 16 trays of 18."""
    domain = domain_nodes(brief, node)
    filled = 1 << (domain.bit_length() - 1)
    return -(-job_nodes // filled) * domain


def job_sizes(brief: Brief, node: Node, most: int) -> list[list[int]]:
    """For each job, the numbers of nodes up to `most` that it may have a layout for, in order."""
    return [
        [nodes for nodes in range(1, most + 1) if may_divide(job.workload, nodes * node.gpus)]
        for job in brief.jobs
    ]


def cluster_sizes(brief: Brief, node: Node, most: int) -> list[int]:
    """The numbers of nodes worth buying, in order: whole NVLink domains, each of which some job can use."""
    domain, sizes = domain_nodes(brief, node), set[int]()
    for nodes in {nodes for own in job_sizes(brief, node, most) for nodes in own}:
        least = -(-nodes // domain) * domain
        sizes.update(range(least, min(most, nodes_to_hold(brief, node, nodes)) + 1, domain))
    return sorted(sizes)


def growth_nodes(brief: Brief, node: Node) -> int:
    """The number of nodes to leave room for; 0 without a growth target."""
    return brief.keys.grow_to_nodes or -(-(brief.keys.grow_to_gpus or 0) // node.gpus)


def spec_of(brief: Brief, design: Design) -> Plain:
    """A design as a spec."""
    node, backend = brief.catalog.nodes[design.node], design.backend
    spec: Plain = {"node": design.node, "nodes": design.nodes}
    if backend is None:
        switch = {"ports": _IDEAL_PORTS, "rate": brief.catalog.nics[node.nic].rate_gbps}
        spec |= {
            "backend": {"topology": "fat-tree", "switch": switch},
            "frontend": "none",
            "out_of_band": "none",
        }
        return spec | {key: brief.spec[key] for key in ("storage", "catalog") if key in brief.spec}
    keys: Plain = {"switch": backend.switch, "transport": backend.transport, "topology": backend.topology}
    keys["oversubscription"] = backend.ratio
    if (room := growth_nodes(brief, node)) > design.nodes:
        keys["grow_to_nodes"] = room
    spec["backend"] = keys | (brief.spec.get("backend") or {})
    return spec | {key: value for key, value in brief.spec.items() if key != "backend"}


def hardware_of(brief: Brief, design: Design) -> Hardware:
    """A design as a worker is sent it."""
    return Hardware(json.dumps(spec_of(brief, design)), brief.catalog_file)
