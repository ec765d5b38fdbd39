"""Which GPU, CPU and PCIe generation a host has, from whichever of its readings say."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, TypeVar

from railwright.catalog.sections import Catalog
from railwright.records.gpus import GpuQuery, NvlinkStatus
from railwright.records.pci import PciDevices
from railwright.records.reading import Reading
from railwright.records.topology import NcclTopology
from railwright.snapshot.node_topology.layout import records

T = TypeVar("T")

# The catalogue's name, what tools call the GPU, and its PCI ids. The PCIe cards of the same names differ.
MODELS = {
    "a100-sxm": (r"\bA100[ -]SXM", ("10de:20b0", "10de:20b2")),
    "h100-sxm": (r"\bH100 (?:SXM|80GB HBM3)", ("10de:2330",)),
    "h200-sxm": (r"\bH200\b(?! NVL)", ("10de:2335",)),
    "l40s": (r"\bL40S\b", ()),
    "rtx-pro-6000": (r"\bRTX PRO 6000 Blackwell Server", ()),
    "b200": (r"\bB200\b", ("10de:2901",)),
    "b300": (r"\bB300\b", ()),
    "gb200": (r"\bGB200\b", ("10de:2941",)),
    "gb300": (r"\bGB300\b", ("10de:31c2",)),
    "mi300x": (r"\bMI300X\b", ("1002:74a1",)),
    "mi355x": (r"\bMI355X\b", ()),
    "mi455x": (r"\bMI455X\b", ()),
}
_CPU_VENDORS = {"GenuineIntel": "intel", "AuthenticAMD": "amd", "8086": "intel", "1022": "amd"}


@dataclass(frozen=True)
class Hardware:
    """A host's models of GPU and CPU. None is "unknown"."""

    gpu: str | None  # in the catalogue
    gpu_seen_as: str | None
    gpus: int | None  # as the driver counts them
    memory_mib: int | None
    cpu: str | None
    pcie_generation: int | None  # of the GPUs' links, at best
    nvlinks: int | None  # of the GPU with the most that work


def hardware_of(readings: Sequence[Reading[Any]], catalog: Catalog) -> Hardware:
    """What most of the readings say of the hardware."""
    reports = [report for query in records(readings, GpuQuery) for report in query.reports]
    states = [gpu for report in reports for gpu in report.gpus]
    linked = [gpu for status in records(readings, NvlinkStatus) for gpu in status.gpus]
    functions = [function for listing in records(readings, PciDevices) for function in listing.functions]
    listed = [function for function in functions if function.role == "gpu"]
    systems = [system for topology in records(readings, NcclTopology) for system in topology.systems]
    dumped = [pci for system in systems for pci in system.pci if pci.role == "gpu"]

    names = [*(gpu.name for gpu in states), *(gpu.name for gpu in linked), *(f.description for f in listed)]
    ids = [gpu.pci_id for gpu in states]
    ids += [f"{f.vendor_id}:{f.device_id}" for f in listed if f.device_id]
    ids += [f"{pci.vendor_id}:{pci.device_id}" for pci in dumped if pci.device_id]
    vendors = [cpu.vendor for system in systems for cpu in system.cpus]
    # In a VM the chipset is an emulated Intel one, whatever the CPU.
    if any(gpu.parent for gpu in listed) and not any(f.is_emulated for f in functions):
        vendors += [function.vendor_id for function in functions if not function.parent]
    generations = [gpu.max_pcie_generation for gpu in states]
    generations += [f.link_capability.generation for f in listed if f.link_capability]
    return Hardware(
        gpu=_commonest(model_named(text, catalog) for text in (*names, *ids) if text),
        gpu_seen_as=_commonest(names) or _commonest(ids),
        gpus=max((report.attached_gpus or 0 for report in reports), default=0) or None,
        memory_mib=_commonest(gpu.memory_mib for gpu in states),
        cpu=_commonest(_CPU_VENDORS.get(vendor or "") for vendor in vendors),
        pcie_generation=_commonest(generations[: len(states)]) or _commonest(generations),
        nvlinks=max((sum(link.active for link in gpu.links) for gpu in linked), default=0) or None,
    )


def model_named(text: str, catalog: Catalog) -> str | None:
    """The catalogue's name for a GPU, from a tool's name for it or its PCI id."""
    if name := _built_in_model(text):
        return name
    own = catalog.gpus.get(text.removeprefix("NVIDIA ").replace(" ", "-"))  # one that the user has added
    return own.name if own else None


@lru_cache(256)
def _built_in_model(text: str) -> str | None:
    found = (name for name, (pattern, ids) in MODELS.items() if text in ids or re.search(pattern, text))
    return next(found, None)


def _commonest(values: Iterable[T | None]) -> T | None:
    counts = Counter(value for value in values if value)
    return max(counts, key=counts.__getitem__, default=None)
