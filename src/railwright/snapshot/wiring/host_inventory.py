"""Add the hosts' inventories to the wiring: the names of their adapters, and their node topologies."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping
from dataclasses import replace

from railwright.base import hostlist
from railwright.base.errors import RailwrightError, counted
from railwright.base.notes import Note, NoteCode, is_warning, warning
from railwright.catalog.entries import Node
from railwright.catalog.node_topology import build_node_topology
from railwright.catalog.sections import Catalog
from railwright.fabric.model import Fabric, Hosts, Kind
from railwright.fabric.name_index import rdma_name
from railwright.fabric.node_topology import NodeTopology
from railwright.fabric.slots import Labels, adapters_by_host, full_sets
from railwright.fabric.table import NONE
from railwright.records.gpus import GpuQuery, NvlinkStatus
from railwright.records.pci import PciDevices
from railwright.records.ports import PortStates
from railwright.records.topology import GpuTopology, NcclTopology
from railwright.records.wiring import NodeRecord
from railwright.snapshot.host import Host
from railwright.snapshot.node_topology.build import FoundTopology, node_topology_of
from railwright.snapshot.wiring.equip import with_node_topologies
from railwright.snapshot.wiring.merge import Merged
from railwright.snapshot.wiring.naming import identify

UNNAMED_HOST = "host"


def adapter_names(hosts: Collection[Host], merged: Merged) -> tuple[dict[int, str], dict[str, str]]:
    """Names for adapters by node GUID, and the fabric's name for each host that a folder or a prompt names.

    Without any wiring, the hosts' InfiniBand adapters are added to `merged`.
    """
    if merged.transport == "roce":
        return {}, {}
    node_of = merged.nodes_by_port_guid()
    wired = bool(merged.nodes)
    names, aliases, unseen = {}, dict[str, str](), []
    for owner, reading in ((host.name, reading) for host in hosts for reading in host.of(PortStates)):
        for port in reading.data.whole_ports:
            guid = node_of.get(port.port_guid or 0) or port.node_guid or port.port_guid
            if not guid or port.link_layer == "Ethernet":
                continue
            if not wired:
                merged.nodes.setdefault(guid, NodeRecord(port.line, Kind.ADAPTER, guid, ""))
            if guid in merged.nodes:
                described = identify([merged.nodes[guid]])[0].host
                host = aliases.setdefault(owner, described) or owner
                if host or not wired:
                    names[guid] = f"{described or host or UNNAMED_HOST} {port.device}"
            elif port.state == "Active":
                unseen.append(f"{reading.file}:{port.line}")
    if unseen:
        merged.notes.append(
            warning(
                f"{unseen[0]}: {counted(len(unseen), 'active port is', 'active ports are')} in no dump. "
                "The dump is incomplete, or of another subnet."
            )
        )
    return names, {folder: host for folder, host in aliases.items() if host}


def with_host_inventories(
    fabric: Fabric, hosts: Collection[Host], aliases: Mapping[str, str], catalog: Catalog, base: Node | None
) -> Fabric:
    """The fabric with each host's node topology, from its `topo -m`, `lspci` or NCCL's XML.

    Those override `base`. Without `base`, they also apply to other hosts with the same adapters.
    """
    is_wired = len(fabric.links) > 0
    evidence: dict[str, Host] = {}
    for one in hosts:
        if _shows_hardware(one) or (not is_wired and one.ports):
            name = aliases.get(one.name, one.name)  # two folders may hold one host's output
            evidence[name] = (
                Host(name, [*evidence[name].readings, *one.readings]) if name in evidence else one
            )
    if not evidence:
        return fabric
    if not is_wired:
        more = [
            name or UNNAMED_HOST for name in evidence if not fabric.names.hosts.matches(name or UNNAMED_HOST)
        ]
        fabric = replace(fabric, hosts=Hosts.joined([fabric.hosts, Hosts.of(len(more), name=more)]))

    names, adapters = fabric.hosts.name.tolist(), adapters_by_host(fabric.hosts, fabric.devices)
    full = full_sets([tuple(labels) for labels in adapters])
    labels = [full[tuple(own)] for own in adapters]
    weights = Counter(own for own in labels for _ in own)
    usual = max(weights, key=lambda own: (len(own) > 2, weights[own]), default=())

    found: dict[int, FoundTopology] = {}
    backends: dict[int, Labels] = {}
    samples: dict[Labels, tuple[str, FoundTopology]] = {}
    notes: dict[str, list[str]] = defaultdict(list)
    for name, own in evidence.items():
        host = fabric.names.hosts.get(name or UNNAMED_HOST)
        cabled = usual if host is None else labels[host]
        backend = _backend_names(own, cabled, is_wired)
        subject = name or own.readings[0].file
        if host is not None:
            backends[host] = backend
        try:
            topology = node_topology_of(own.readings, catalog, base, backend or None)
        except RailwrightError as error:
            if _shows_hardware(own):
                notes[warning(str(error))].append(subject)
            continue
        for note in topology.notes:
            notes[note].append(subject)
        if host is not None:
            found[host] = topology
        if cabled and (host is None or base is None):
            samples.setdefault(cabled, (subject, topology))
    for host in range(len(names)):
        if host not in found and labels[host] in samples and 2 * len(adapters[host]) > len(labels[host]):
            subject, found[host] = samples[labels[host]]
            notes[f"Taken to be built like {subject}, having the same adapters."].append(names[host])

    slot = fabric.devices.slot.copy()
    for host, topology in found.items():
        nics = topology.nic_labels
        if not any(rdma_name(label) in nics for label in labels[host]):
            known = backends.get(host) or tuple(map(rdma_name, labels[host]))
            nics = known[: topology.node_topology.nics]  # lspci gives no names
            if nics:
                notes["The NICs are taken to be named in order of their addresses."].append(names[host])
        backends[host] = nics
    node_topologies = {host: topology.node_topology for host, topology in found.items()}
    parts = {key: part for topology in found.values() for key, part in topology.parts.items()}
    if base and not is_wired:
        only_ports = {host: len(nics) for host, nics in backends.items() if host not in found}
        node_topologies |= _topologies_of_type(only_ports, base, catalog)
        if len(node_topologies) > len(found):
            parts |= catalog.node_parts(base)
    for host in node_topologies:
        nics = backends[host]
        for label, device in adapters[host].items():
            slot[device] = nics.index(rdma_name(label)) if rdma_name(label) in nics else NONE
    fabric = replace(fabric, parts={**fabric.parts, **parts}, notes=(*fabric.notes, *_by_hosts(notes)))
    return with_node_topologies(fabric, node_topologies, slot)


def _by_hosts(notes: Mapping[str, list[str]]) -> list[Note]:
    """For each set of hosts, one note with its warnings and one with its routine assumptions."""
    joined: dict[tuple[str, NoteCode], list[str]] = defaultdict(list)
    for note, subjects in notes.items():
        code = NoteCode.TOPOLOGY_MISMATCH if is_warning(note) else NoteCode.NODE_TOPOLOGY
        joined[hostlist.brief(subjects), code].append(note)
    return [Note(f"Inside {hosts}: {' '.join(own)}", code) for (hosts, code), own in joined.items()]


def _topologies_of_type(nic_counts: dict[int, int], node: Node, catalog: Catalog) -> dict[int, NodeTopology]:
    """For the hosts that have most of a node's NICs, that node with their number of them."""
    counts = {count for count in nic_counts.values() if node.nics / 2 < count <= node.nics}
    built = {count: build_node_topology(replace(node, nics=count), catalog) for count in counts}
    return {host: built[count] for host, count in nic_counts.items() if count in built}


def _shows_hardware(host: Host) -> bool:
    return any(host.of(kind) for kind in (GpuTopology, PciDevices, NcclTopology, GpuQuery, NvlinkStatus))


def _backend_names(host: Host, labels: Labels, is_wired: bool) -> Labels:
    """The host's own answer. A dump narrows it to the cabled adapters, and decides where it is unknown."""
    backend, cabled = host.backend_choice, tuple(map(rdma_name, labels))
    if not is_wired:
        return backend.devices if host.ports else ()
    both = tuple(name for name in cabled if name in backend.devices)
    return both if both and backend.is_known else cabled
