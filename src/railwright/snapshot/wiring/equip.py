"""Say what is inside the hosts of a fabric that came from a dump.

If a few of the node type's adapters are absent from every host, they are taken to be down. A host with half
as many or fewer has them spread evenly over its GPUs. If it has more, those with the type's usual names are
taken, or else the fastest.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace

import numpy as np

from railwright.base import hostlist
from railwright.base.errors import RailwrightError, counted
from railwright.base.notes import Note, NoteCode, without_code
from railwright.catalog.entries import Node
from railwright.catalog.node_topology import build_node_topology
from railwright.catalog.sections import Catalog
from railwright.fabric.graph import switch_graph
from railwright.fabric.model import Fabric
from railwright.fabric.node_topology import NodeTopology
from railwright.fabric.rails import infer_rails
from railwright.fabric.slots import Labels, adapters_by_host, full_sets
from railwright.fabric.table import NONE, Ints
from railwright.snapshot.backend import Nic, choose_backend

_ORDINARY_ADAPTERS = 2  # a host without GPUs seldom has more
_ODD_HOSTS = 2  # more hosts than this with the same few adapters are a kind of host, not an accident


def equip(fabric: Fabric, node: Node, catalog: Catalog, hosts: str | Iterable[str] | None = None) -> Fabric:
    """Make `hosts` nodes of this type. By default they are the hosts that are cabled like GPU nodes."""
    names = fabric.hosts.name.tolist()
    adapters = adapters_by_host(fabric.hosts, fabric.devices)
    cabled = [tuple(labels) for labels in adapters]
    if not any(cabled):
        raise RailwrightError(
            f"{fabric.name} has no adapter that is named after its host, so no host can be a {node.name}. "
            "Run rdma-ndd on the hosts, which names them, and take the dump again."
        )
    full = full_sets(cabled)
    chosen = _gpu_nodes(names, cabled, node) if hosts is None else hostlist.select(hosts, names)

    rate_gbps = device_rates_gbps(fabric)
    best: dict[Labels, dict[str, float]] = defaultdict(
        dict
    )  # one host's slow link must not change its backend
    for host in chosen:
        rates = best[full[cabled[host]]]
        for label, device in adapters[host].items():
            rates[label] = max(rates.get(label, 0), rate_gbps[device])
    likely = _likely_sets([cabled[host] for host in chosen], node)
    by_nics: dict[int, NodeTopology] = {}
    node_topologies, slot = {}, fabric.devices.slot.copy()
    warnings: dict[str, list[str]] = {}
    for host in chosen:
        labels = full[cabled[host]]
        nics, warning = _backend_nics(labels, cabled[host], best[labels], node, likely)
        if warning:
            warnings.setdefault(warning, []).append(names[host])
        if len(nics) not in by_nics:
            by_nics[len(nics)] = build_node_topology(replace(node, nics=len(nics)), catalog)
        node_topologies[host] = by_nics[len(nics)]
        for label, device in adapters[host].items():
            slot[device] = nics.index(label) if label in nics else NONE

    notes = [f"{counted(len(chosen), 'host')} taken to be {node.name}, with GPUs and NICs paired in order."]
    others = [
        name for host, name in enumerate(names) if host not in node_topologies and not fabric.host_gpus[host]
    ]
    if hosts is None and others:
        notes.append(f"taken to have no GPUs, as they have few adapters: {hostlist.brief(others)}.")
    kept = without_code(fabric.notes, NoteCode.NODE_TYPE, NoteCode.NODE_MISMATCH)
    added = [Note(f"Node type: {note}", NoteCode.NODE_TYPE) for note in notes]
    added += [
        Note(f"Node type: on {hostlist.brief(affected)}, {warning}.", NoteCode.NODE_MISMATCH)
        for warning, affected in warnings.items()
    ]
    parts = {**fabric.parts, **catalog.node_parts(node)}
    return with_node_topologies(replace(fabric, parts=parts, notes=(*kept, *added)), node_topologies, slot)


def device_rates_gbps(fabric: Fabric) -> list[float]:
    """The total rate of each device's links."""
    port_gbps = np.repeat(np.nan_to_num(fabric.links.rate_gbps), 2)
    totals: list[float] = np.bincount(fabric.ports.device, port_gbps, len(fabric.devices)).tolist()
    return totals


def with_node_topologies(fabric: Fabric, node_topologies: Mapping[int, NodeTopology], slot: Ints) -> Fabric:
    """Give some hosts a node topology, and every device its slot. The rails follow from the slots."""
    numbers: dict[NodeTopology, int] = {}
    by_identity: dict[int, int] = {}  # hashing a node topology is slow, and most hosts share one
    kinds = fabric.hosts.node_topology.copy()
    for host, old in enumerate(kinds.tolist()):
        if topology := node_topologies.get(host) or (old != NONE and fabric.node_topologies[old]):
            if id(topology) not in by_identity:
                by_identity[id(topology)] = numbers.setdefault(topology, len(numbers))
            kinds[host] = by_identity[id(topology)]
    hosts, devices = replace(fabric.hosts, node_topology=kinds), replace(fabric.devices, slot=slot)
    equipped = replace(fabric, hosts=hosts, devices=devices, node_topologies=tuple(numbers))
    graph, rail = switch_graph(equipped), fabric.devices.rail.copy()
    rail[graph.devices] = infer_rails(equipped, graph)
    return replace(equipped, devices=replace(equipped.devices, rail=rail))


def _gpu_nodes(names: list[str], cabled: list[Labels], node: Node) -> list[int]:
    """Hosts with over half a GPU node's adapters, and the odd one named like them that has lost cables."""
    most, runner_up, *_ = sorted(map(len, cabled * 2 if len(cabled) == 1 else cabled), reverse=True)
    lone_gpu_node = most >= node.nics and runner_up <= _ORDINARY_ADAPTERS
    usual = min(node.nics, most if lone_gpu_node or not runner_up else runner_up)
    stems, alike = [hostlist.name_shape(name) for name in names], Counter(cabled)
    well_cabled = {stem for stem, labels in zip(stems, cabled, strict=True) if 2 * len(labels) > usual}
    return [
        host
        for host, (stem, labels) in enumerate(zip(stems, cabled, strict=True))
        if 2 * len(labels) > usual or (labels and stem in well_cabled and alike[labels] <= _ODD_HOSTS)
    ]


def _likely_sets(cabled: list[Labels], node: Node) -> list[Labels]:
    """What a node's backend adapters may be called, the likeliest first."""
    seen = tuple(sorted({label for labels in cabled for label in labels}, key=hostlist.natural_key))
    in_order = tuple(f"mlx5_{i}" for i in range(node.nics))
    sets = [*(labels for labels, _ in Counter(cabled).most_common()), seen, node.adapter_names, in_order]
    return sorted((s for s in sets if len(s) == node.nics), key=lambda s: s != node.adapter_names)


def _backend_nics(
    full: Labels, cabled: Labels, rates: dict[str, float], node: Node, likely: list[Labels]
) -> tuple[Labels, str]:
    """Which adapters feed a host's GPUs, and a warning if that is a guess. `full` includes uncabled ones."""
    if len(full) == node.nics:
        return full, ""
    found = f"the dump has {counted(len(full), 'adapter')} and a {node.name} has {node.nics}"
    if len(full) < node.nics:
        for labels in likely if 2 * len(full) > node.nics else ():
            if set(full) <= set(labels):
                absent = ", ".join(label for label in labels if label not in full)
                return labels, f"{found}; {absent} is taken to be down"
        return full, f"{found}; they are taken to be spread evenly over the GPUs"
    nics = [Nic(label, rate_gbps=rates.get(label) or None, card=label) for label in full]
    backend = choose_backend(nics, node.gpus)
    if backend.is_known and len(backend.nics) == node.nics:
        chosen = backend.devices
    elif fitting := [labels for labels in likely if set(labels) <= set(full)]:
        chosen = max(fitting, key=lambda labels: (labels == node.adapter_names, len({*cabled} & {*labels})))
    else:
        fastest = sorted(full, key=lambda label: -rates.get(label, 0))[: node.nics]
        return tuple(
            label for label in full if label in fastest
        ), f"{found}; the fastest are taken to feed the GPUs"
    return chosen, "" if chosen == cabled else f"{found}; {', '.join(chosen)} are taken to feed the GPUs"
