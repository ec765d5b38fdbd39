"""A spec with its names looked up and its defaults filled in."""

from bisect import bisect_right
from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import accumulate
from pathlib import Path
from typing import Any, NoReturn

from railwright.base import hostlist
from railwright.base.document import Document, Key
from railwright.base.errors import RailwrightError, counted, quoted
from railwright.base.files import PathLike
from railwright.base.limits import MOST_GPUS
from railwright.base.units import format_rate
from railwright.catalog.entries import Nic, Node, ScaleUp
from railwright.catalog.node_topology import domain_gpus
from railwright.catalog.sections import Catalog
from railwright.catalog.user import apply_overlay, read_catalog
from railwright.design.gear import Gear, LinkSpeed, choose_gear, nic_at, overridden
from railwright.design.spec import GroupSpec, NodeSpec, Spec, SwitchSpec
from railwright.fabric.model import TRANSPORTS, Network

_ETHERNET_SWITCH = "sn5600"
_INFINIBAND_SWITCH = "qm9700"


@dataclass(frozen=True)
class Plan:
    """A checked spec, with its node, NIC and backend switch resolved in the catalogue.

    In a mixed fleet, `node` and `nic` are the first group's, and `gear` is that of the switches that join the
    groups. Each of `groups` is a plan with one group's own node, NIC, leaves and number of nodes.
    """

    document: Document
    spec: Spec
    catalog: Catalog
    node: Node
    nic: Nic
    gear: Gear  # of the backend
    planes: int
    nodes: int
    notes: tuple[str, ...]
    mixed: tuple["Plan", ...] = ()

    @property
    def groups(self) -> tuple["Plan", ...]:
        """A plan for each group of nodes, in the order of the hosts."""
        return self.mixed or (self,)

    def group_of(self, node: int) -> "Plan":
        """The group of the node with this index."""
        return self.groups[bisect_right(list(accumulate(group.nodes for group in self.groups)), node)]

    @property
    def max_nodes(self) -> int:
        """The number of nodes that the switches need ports for, including planned growth."""
        return self.spec.backend.grow_to_nodes or self.nodes

    @property
    def host_link(self) -> LinkSpeed:
        return self.gear.link_to(_port_gbps(self.nic, self.planes, self.gear), self.nic.lane_gbps)

    @property
    def scale_up(self) -> ScaleUp:
        return self.catalog.scale_up[self.node.scale_up]

    @property
    def domain_racks(self) -> set[int]:
        """The numbers of racks that the groups' NVLink domains span."""
        return {group.scale_up.racks for group in self.groups}

    @property
    def domain_nodes(self) -> int:
        """The number of nodes in one NVLink domain."""
        return max(1, domain_gpus(self.node, self.catalog) // self.node.gpus)

    @property
    def size_keys(self) -> tuple[str, ...]:
        """The spec key that an error points to when the cluster is too large."""
        if self.max_nodes > self.nodes:
            return "backend", "grow_to_nodes"
        if self.spec.groups:
            return ("groups",)
        return ("gpus",) if self.spec.nodes is None else ("nodes",)

    def refuse(self, keys: tuple[Key, ...], message: str) -> NoReturn:
        raise RailwrightError(message, self.document.place(*keys))

    def host_names(self) -> list[str]:
        if self.spec.host_names is None:
            return [f"gpu{number:03}" for number in range(1, self.nodes + 1)]
        with self.document.at("host_names"):
            names = hostlist.expand(self.spec.host_names)
            if len(names) != self.nodes:
                raise RailwrightError(
                    f"host_names gives {counted(len(names), 'name')} for {counted(self.nodes, 'node')}."
                )
            seen: set[str] = set()
            for name in names:
                if name in seen or "*" in name or "?" in name:
                    fault = "twice" if name in seen else "as a name, but it is a glob"
                    raise RailwrightError(f"host_names gives {quoted(name)} {fault}.")
                seen.add(name)
        return names


def make_plan(document: Document, catalog_file: PathLike | None = None) -> Plan:
    """Check a spec, look up its names in the catalogue and fill in its defaults."""
    catalog = _catalog(document, catalog_file)
    spec = document.read(Spec, _with_reference(document, catalog))
    notes: list[str] = []
    groups = groups_of(document, spec)
    nodes = [_node(document, keys, group.node, catalog, notes) for keys, group in groups]
    nics = [
        nic_at(catalog.nics[node.nic], group.node.nic_rate, notes)
        for node, (_, group) in zip(nodes, groups, strict=True)
    ]
    shared = _shared_keys(document, spec, catalog, nodes, nics) if len(groups) > 1 else spec
    plans = []
    for (keys, group), node, nic in zip(groups, nodes, nics, strict=True):
        at = keys if group.switch else ("backend",)
        gear, planes = _backend(
            document, at, group.switch or spec.backend.switch, shared, catalog, node, nic, notes
        )
        count = _node_count(document, keys, group, node, planes)
        plans.append(Plan(document, spec, catalog, node, nic, gear, planes, count, ()))

    # Room for growth was reserved on the first group's switches. Otherwise the fastest join the groups.
    top = plans[0] if spec.backend.grow_to_nodes else max(plans, key=lambda one: one.gear.trunk.rate_gbps)
    gear, _ = _backend(document, ("backend",), spec.backend.switch, shared, catalog, top.node, top.nic, [])
    if not spec.backend.switch:
        gear = top.gear
    plan = replace(plans[0], gear=gear, nodes=sum(one.nodes for one in plans), notes=tuple(notes))
    if spec.groups:
        plan = replace(plan, mixed=tuple(plans))
    _check_room(plan)
    return plan


def groups_of(document: Document, spec: Spec) -> list[tuple[tuple[Key, ...], GroupSpec]]:
    """A spec's groups of nodes, each with the keys that lead to it. `node` and its size are one group."""
    if spec.groups:
        for key in ("node", "nodes", "gpus"):
            if getattr(spec, key) is not None:
                raise RailwrightError(
                    f'give "{key}" in each of the groups, and not beside them.', document.place(key)
                )
        return [(("groups", number), group) for number, group in enumerate(spec.groups)]
    if spec.node is None:
        raise RailwrightError(
            '"node" is missing. Give one, like `node: dgx-h100`, or "groups".', document.place()
        )
    return [((), GroupSpec.model_construct(node=spec.node, nodes=spec.nodes, gpus=spec.gpus))]


def _shared_keys(
    document: Document, spec: Spec, catalog: Catalog, nodes: list[Node], nics: list[Nic]
) -> Spec:
    """The spec with the transport and the planes that all its groups must share filled in."""
    backend, switches = spec.backend, [group.switch for group in spec.groups or ()]
    if backend.transport is None:
        named = [(("backend",), backend.switch), *((("groups", n), one) for n, one in enumerate(switches))]
        keys, name = next(((keys, one.base) for keys, one in named if one and one.base), ((), None))
        with document.at(*keys, "switch", "base"):
            transport = catalog.switches[name or nodes[0].switch].transport
        if name is None and any(catalog.switches[node.switch].transport == "roce" for node in nodes):
            transport = "roce"  # every NIC has Ethernet, and some have nothing else
        backend = backend.model_copy(update={"transport": transport})
    shared = spec.model_copy(update={"backend": backend})
    planes = min(
        _backend(
            document,
            ("groups", n) if own else ("backend",),
            own or backend.switch,
            shared,
            catalog,
            node,
            nic,
            [],
        )[1]
        for n, (own, node, nic) in enumerate(zip(switches, nodes, nics, strict=True))
    )
    return spec.model_copy(update={"backend": backend.model_copy(update={"planes": planes})})


def _catalog(document: Document, file: PathLike | None) -> Catalog:
    """The built-in catalogue, overridden by the spec's own and then by `file`."""
    catalog, own = Catalog(), document.data.get("catalog")
    if isinstance(own, str):
        with document.at("catalog"):
            text = read_catalog(Path(document.name).parent / own)
        apply_overlay(catalog, parsed := Document.parse(text), parsed.data)
    elif own is not None:
        apply_overlay(catalog, document, own, "catalog")
    if file is not None:
        apply_overlay(catalog, parsed := Document.parse(read_catalog(file)), parsed.data)
    return catalog


def _with_reference(document: Document, catalog: Catalog) -> dict[str, Any]:
    """The keys of the reference design that the spec names, overridden by the spec's own."""
    data = {key: value for key, value in document.data.items() if key != "catalog"}
    if data.get("reference") is None:
        return data
    with document.at("reference"):
        start = dict(catalog.references[str(data["reference"])].spec)
    for key in ("nodes", "gpus") if data.get("nodes") or data.get("gpus") else ():
        start.pop(key, None)
    if data.get("groups"):
        start = {key: value for key, value in start.items() if key not in ("node", "nodes", "gpus")}
    for key, value in data.items():
        if isinstance(value, Mapping) and isinstance(start.get(key), Mapping):
            changes_topology = value.get("topology") not in (None, start[key].get("topology"))
            kept = {k: v for k, v in start[key].items() if not (changes_topology and "_per_" in k)}
            start[key] = kept | dict(value)
        elif value is not None:
            start[key] = value
    return start


def _node(
    document: Document, keys: tuple[Key, ...], asked: NodeSpec, catalog: Catalog, notes: list[str]
) -> Node:
    with document.at(*keys, "node", "base"):
        node = overridden(catalog.nodes[asked.base], notes, gpus=asked.gpus, nics=asked.nics)
    if asked.nvlink_domain not in (None, domain_gpus(node, catalog)):
        node = overridden(node, notes, nvlink_domain=asked.nvlink_domain)
    domain = domain_gpus(node, catalog)
    if asked.nvlink_domain not in (None, domain):
        with document.at(*keys, "node", "nvlink_domain"):
            raise RailwrightError(f"a {node.name} has no NVLink. Leave nvlink_domain out.")
    if domain % node.gpus and node.gpus % domain:
        with document.at(*keys, "node", "nvlink_domain"):
            raise RailwrightError(
                f"an NVLink domain of {domain} GPUs is neither whole nodes of {node.gpus} nor a share of one."
            )
    return node


def _port_gbps(nic: Nic, planes: int, gear: Gear) -> float:
    limited = gear.switch.transport == "roce" and nic.ethernet_port_gbps
    return min(nic.rate_gbps / planes, limited or nic.rate_gbps)


def _backend(
    document: Document,
    keys: tuple[Key, ...],
    asked: SwitchSpec | None,
    spec: Spec,
    catalog: Catalog,
    node: Node,
    nic: Nic,
    notes: list[str],
) -> tuple[Gear, int]:
    """The switch for a node's NICs, which the spec may name under `keys`, and the number of planes."""
    transport = spec.backend.transport
    if asked is None:
        usual = transport in (None, catalog.switches[node.switch].transport)
        other = _ETHERNET_SWITCH if transport == "roce" else _INFINIBAND_SWITCH
        asked = SwitchSpec(base=node.switch if usual else other)
    usual_transport = "roce" if nic.ethernet_only else "infiniband"
    with document.at(*keys, "switch", "base"):
        carried = catalog.switches[asked.base].transport if asked.base else transport or usual_transport
        if carried not in TRANSPORTS:
            raise RailwrightError(f"a {asked.base} is for {carried}, and cannot carry a backend network.")
        if nic.ethernet_only and carried != "roce":
            raise RailwrightError(
                f"a {nic.name} has no InfiniBand. Choose an Ethernet switch, like tomahawk5."
            )
    if transport not in (None, carried):
        with document.at(*keys, "transport"):
            raise RailwrightError(
                f"a {asked.base} carries {carried}, not {transport}. "
                "Name another switch, or describe one, like {ports: 64, rate: 400G}."
            )

    port_gbps, planes = nic.rate_gbps, spec.backend.planes or 1
    if carried == "roce" and nic.ethernet_port_gbps:
        port_gbps = nic.ethernet_port_gbps
        if spec.backend.planes is None and asked.base:
            planes = round(nic.rate_gbps / port_gbps)
            notes.append(
                f"A {nic.name}'s Ethernet ports run at {format_rate(port_gbps)}, so there are "
                f"{planes} planes."
            )
    gear = choose_gear(
        Network.BACKEND, asked, carried, min(port_gbps, nic.rate_gbps / planes), nic, catalog, notes
    )
    link_gbps = gear.link_to(_port_gbps(nic, planes, gear), nic.lane_gbps).rate_gbps
    if link_gbps * planes != nic.rate_gbps or link_gbps != gear.trunk.rate_gbps:
        notes.append(
            f"A NIC of {format_rate(nic.rate_gbps)} has {counted(planes, 'link')} of "
            f"{format_rate(link_gbps)}, each on a whole switch port of {format_rate(gear.trunk.rate_gbps)}."
        )
    return gear, planes


def _node_count(document: Document, keys: tuple[Key, ...], group: GroupSpec, node: Node, planes: int) -> int:
    with document.at(*keys, "gpus" if group.gpus else "nodes"):
        if group.gpus is None and group.nodes is None:
            raise RailwrightError(
                f'give the size of the {"group" if keys else "cluster"}, as "nodes" or "gpus".'
            )
        gpus = group.gpus or (group.nodes or 0) * node.gpus
        nodes, spare = divmod(gpus, node.gpus)
        _check_size(nodes * max(node.gpus, node.nics * planes))
        if spare:
            whole = " or ".join(f"{n * node.gpus:,}" for n in (nodes, nodes + 1) if n)
            raise RailwrightError(f"{gpus:,} GPUs do not fill whole nodes of {node.gpus}. {whole} would.")
        if group.nodes not in (None, nodes):
            raise RailwrightError(f"{gpus:,} GPUs make {counted(nodes, 'node')}, but nodes is {group.nodes}.")
    return nodes


def _check_room(plan: Plan) -> None:
    """Refuse a size, with its room for growth, that is too large or that lacks room for today's nodes."""
    largest = max(max(group.node.gpus, group.node.nics * plan.planes) for group in plan.groups)
    with plan.document.at(*plan.size_keys):
        _check_size(plan.max_nodes * largest)
    if plan.max_nodes < plan.nodes:
        plan.refuse(
            ("backend", "grow_to_nodes"),
            f"grow_to_nodes is {plan.max_nodes:,}, and there are {plan.nodes:,} nodes already.",
        )


def _check_size(gpus_or_ports: int) -> None:
    if gpus_or_ports > MOST_GPUS:
        raise RailwrightError(f"a design holds at most {MOST_GPUS:,} GPUs, and as many NIC ports.")
