"""Choose the best evidence of a host's node topology, and fill its gaps from the catalogue."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from railwright.base.errors import RailwrightError, quoted
from railwright.base.limits import MOST_NODE_GPUS, MOST_NODE_NICS
from railwright.base.notes import warning
from railwright.catalog.entries import Node
from railwright.catalog.node_topology import build_node_topology
from railwright.catalog.sections import Catalog
from railwright.fabric.node_topology import NodeTopology
from railwright.records.pci import PciDevices
from railwright.records.reading import Reading
from railwright.records.topology import GpuTopology, NcclTopology
from railwright.snapshot.node_topology.backend import backend_nics
from railwright.snapshot.node_topology.from_lspci import layout_of_listing
from railwright.snapshot.node_topology.from_matrix import layout_of_matrix
from railwright.snapshot.node_topology.from_nccl import layout_of_system
from railwright.snapshot.node_topology.hardware import MODELS, Hardware, hardware_of
from railwright.snapshot.node_topology.layout import Layout, records
from railwright.snapshot.node_topology.links import nvlink_links, tree_links

_USUAL_CPUS = 2


@dataclass(frozen=True)
class FoundTopology:
    """A host's node topology, with the catalogue's parts that it uses and what was assumed."""

    node_topology: NodeTopology
    nic_labels: tuple[str, ...]  # the RDMA device of each nic, or "" if unknown
    parts: Mapping[str, Mapping[str, Any]]
    notes: tuple[str, ...]  # sentences that name no host, so that those of similar hosts are equal


def node_topology_of(
    readings: Sequence[Reading[Any]],
    catalog: Catalog,
    base: Node | None,
    cabled: Collection[str] | None = None,
) -> FoundTopology:
    """A host's topology, with links as built and not as they run. An error says why there is none.

    `base` fills what the readings do not say. `cabled` names the host's adapters on the backend fabric.
    """
    hardware = hardware_of(readings, catalog)
    usual = _usual_node(hardware, catalog, base)
    if not (layout := _best_layout(readings, usual.cpus if usual else _USUAL_CPUS)):
        raise RailwrightError("No whole `nvidia-smi topo -m`, `lspci` or NCCL topology XML shows its GPUs.")
    if not usual and hardware.gpu_seen_as:
        raise RailwrightError(
            f"No node in the catalogue has its GPU, {quoted(hardware.gpu_seen_as)}. Give --node."
        )
    if not usual:
        raise RailwrightError("Nothing names its GPU. Add the output of `nvidia-smi -q`, or give --node.")
    gpus = len(layout.gpus)
    notes = [*_notes_on(hardware, layout, usual, base, catalog), *layout.notes]
    nics = backend_nics(layout, cabled, base, notes)
    node = replace(usual, gpus=gpus, nics=len(nics), cpu=hardware.cpu or usual.cpu)
    if pcie := catalog.buses.get(f"pcie{hardware.pcie_generation}"):
        node = replace(node, pcie=pcie.name)
    if layout.placed:
        links = tree_links(layout.gpus, nics, node, catalog, notes)
    else:
        notes.append(f"{layout.tool} shows no PCIe tree, so it is taken to be that of a {usual.name}.")
        links = [link for link in build_node_topology(node, catalog).links if link.bus != "nvlink"]
    links += nvlink_links(layout, hardware.nvlinks, node, catalog, notes)

    name = base.name if base and usual is base else f"{gpus}x-{node.gpu}"
    buses = [catalog.buses[speed] for speed in dict.fromkeys(link.speed for link in links)]
    parts = catalog.node_parts(base) if base and usual is base else {}
    parts |= catalog.parts(catalog.gpus[node.gpu], catalog.cpus[node.cpu], *buses)
    node_topology = NodeTopology(name, node.gpu, node.cpu, gpus, len(nics), tuple(links))
    return FoundTopology(node_topology, tuple(nic.label for nic in nics), parts, tuple(dict.fromkeys(notes)))


def _usual_node(hardware: Hardware, catalog: Catalog, base: Node | None) -> Node | None:
    """The node that fills the gaps. A GPU of the user's own may be a variant of the one that was seen."""
    if base and (hardware.gpu in (None, base.gpu) or base.gpu not in MODELS):
        return base
    return next((node for node in catalog.nodes if node.gpu == hardware.gpu), base)


def _best_layout(readings: Sequence[Reading[Any]], cpus: int) -> Layout | None:
    """The most detailed layout. Among equals the matrix wins, as it has every device and the NICs' names."""
    layouts = [
        *(layout_of_matrix(m) for found in records(readings, GpuTopology) for m in reversed(found.matrices)),
        *(layout_of_listing(listing, cpus) for listing in records(readings, PciDevices)),
        *(layout_of_system(s) for found in records(readings, NcclTopology) for s in reversed(found.systems)),
    ]

    def detail(layout: Layout) -> tuple[int, ...]:
        has_names = any(nic.label for nic in layout.nics)
        has_speeds = not has_names and any(hop.generation for gpu in layout.gpus for hop in gpu.hops)
        places_nics, has_nvlinks = layout.placed and bool(layout.nics), layout.nvlinks is not None
        return len(layout.gpus), places_nics, has_names, has_nvlinks, layout.placed, has_speeds

    usable = [
        one
        for one in layouts
        if one and 0 < len(one.gpus) <= MOST_NODE_GPUS and len(one.nics) <= MOST_NODE_NICS
    ]
    return max(usable, key=detail, default=None)


def _notes_on(
    hardware: Hardware, layout: Layout, usual: Node, base: Node | None, catalog: Catalog
) -> list[str]:
    gpu, gpus = catalog.gpus[usual.gpu], len(layout.gpus)
    notes = [f"Read from {layout.tool}, with each link at its best speed and not its present one."]
    if base and usual is not base:
        notes.append(warning(f"The GPUs are {gpu.name}, so this is not a {base.name}."))
    elif hardware.gpu != usual.gpu:
        taken, seen = f"The GPUs are taken to be {gpu.name}, as in a {usual.name}", hardware.gpu_seen_as
        notes.append(warning(f"{taken}, though they are called {quoted(seen)}.") if seen else f"{taken}.")
    if gpus != usual.gpus:
        notes.append(warning(f"A {usual.name} has {usual.gpus} GPUs, and {layout.tool} shows {gpus}."))
    if hardware.gpus and hardware.gpus != gpus:
        notes.append(warning(f"The driver counts {hardware.gpus} GPUs, and {layout.tool} shows {gpus}."))
    if hardware.memory_mib and hardware.memory_mib / 1024 < 0.8 * gpu.memory_gb:
        memory = f"{hardware.memory_mib / 1024:.0f} GiB"
        notes.append(warning(f"The GPUs have {memory}, but the figures are those of the {gpu.title}."))
    if not hardware.cpu:
        notes.append(f"The CPUs are taken to be {usual.cpu}, as in a {usual.name}.")
    return notes
