"""All that the evidence says of one host."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, TypeVar

from railwright.records.gpus import GpuQuery, GpuState
from railwright.records.kernel_log import KernelLog
from railwright.records.metrics import LastXids, ScrapedGpus
from railwright.records.nccl_log import HostLog
from railwright.records.pci import PciDevices, PciExcerpt, PciFunction, full_address
from railwright.records.ports import Gid, GidTable, PortStates
from railwright.records.reading import Reading
from railwright.records.settings import Settings
from railwright.records.system import Kernel, Virtualization
from railwright.records.topology import GpuTopology, TopoMatrix
from railwright.snapshot.backend import Backend, Nic, choose_backend
from railwright.snapshot.citation import Evidence
from railwright.snapshot.kernel_events import KernelEvents
from railwright.snapshot.nics import nics_of
from railwright.snapshot.order import is_before, oldest_first
from railwright.snapshot.pcie import Listing
from railwright.snapshot.ports import Port, ports_of
from railwright.snapshot.variables import Variable, variables_of

T = TypeVar("T")


@dataclass(eq=False)
class Host:
    """One host's readings, and what follows from them. Each part is worked out when first asked for."""

    name: str  # empty if nothing names it
    readings: list[Reading[Any]] = field(default_factory=list)
    logs: list[tuple[str, HostLog]] = field(default_factory=list)  # with the file of each
    shared_settings: list[Reading[Settings]] = field(default_factory=list)  # a job's, for all its hosts
    peer_matrices: Mapping[frozenset[str], TopoMatrix] = field(default_factory=dict)  # by their RDMA devices

    def of(self, kind: type[T]) -> list[Reading[T]]:
        return [reading for reading in self.readings if isinstance(reading.data, kind)]

    def last(self, kind: type[T]) -> Reading[T] | None:
        """The latest reading of a kind."""
        return next(reversed(oldest_first(self.of(kind))), None)

    @property
    def has_outputs(self) -> bool:
        """Whether any tool's output is from this host, and not only lines of a job's log."""
        return bool(self.readings)

    @cached_property
    def ports(self) -> list[Port]:
        """Its RDMA ports, each marked as on the backend or not."""
        nics = self.backend_choice.nics
        slots = {(nic.name, nic.port): (slot, len(nics)) for slot, nic in enumerate(nics)}
        marked = []
        for port in self._ports:
            slot = slots.get((port.id.device, port.id.number or 1))
            marked.append(replace(port, id=replace(port.id, slot=slot, is_non_backend=slot is None)))
        return marked

    @cached_property
    def _ports(self) -> list[Port]:
        return ports_of(self.name, self.of(PortStates))

    @cached_property
    def nics(self) -> list[Nic]:
        """Every RDMA port that a tool names."""
        return nics_of(self._ports, self.matrix[1] if self.matrix else None, self._listing)

    @cached_property
    def gpu_count(self) -> int | None:
        if self.matrix:
            return len(self.matrix[1].gpus)
        return len(self.gpus) or (len(self._listing.gpus) if self._listing else 0) or None

    @cached_property
    def backend_choice(self) -> Backend:
        """Which NICs feed the GPUs. Where its own output does not tell, that of a host built alike may."""
        own = choose_backend(self.nics, self.gpu_count)
        if own.is_known or self.matrix:
            return own
        matrix = self.peer_matrices.get(frozenset(nic.name for nic in self.nics))
        return choose_backend(nics_of(self._ports, matrix, None), len(matrix.gpus)) if matrix else own

    @cached_property
    def backend(self) -> list[Port]:
        return [port for port in self.ports if port.is_backend]

    @cached_property
    def uses_roce(self) -> bool | None:
        if layers := [port.is_roce for port in self.backend if port.values.link_layer]:
            return 2 * sum(layers) > len(layers)
        links = [device.link == "RoCE" for _, log in self.logs for device in log.devices if device.link]
        return all(links) if links else None

    @cached_property
    def settings(self) -> list[Reading[Settings]]:
        return [*self.shared_settings, *self.of(Settings)]

    @cached_property
    def variables(self) -> dict[str, Variable]:
        return variables_of(self.settings, self.logs)

    @cached_property
    def nccl_version(self) -> tuple[int, ...] | None:
        return next((version.number for _, log in self.logs for version in log.versions), None)

    @cached_property
    def listing(self) -> Listing | None:
        addresses = (full_address(port.values.pci_address or "") for port in self.backend)
        cards = frozenset(address[:-2] for address in addresses if address)
        return replace(self._listing, backend_cards=cards) if self._listing and cards else self._listing

    @cached_property
    def _listing(self) -> Listing | None:
        """The PCI listing with the most detail."""
        listings = [Listing(reading.file, reading.data) for reading in self.of(PciDevices)]
        return max(
            listings,
            key=lambda one: sum(1 + bool(f.parent) + 2 * bool(f.link_status) for f in one.devices.functions),
            default=None,
        )

    @cached_property
    def pci_excerpt(self) -> list[tuple[str, PciFunction]]:
        """The PCI functions that have no heading, each with its file. An address has its latest values."""
        functions: dict[object, tuple[str, PciFunction]] = {}
        for reading in oldest_first(self.of(PciExcerpt)):
            for function in reading.data.functions:
                place = function.address or (reading.file, function.line)
                functions[place, function.link_status is None] = reading.file, function
        return list(functions.values())

    @cached_property
    def matrix(self) -> tuple[str, TopoMatrix] | None:
        reading = self.last(GpuTopology)
        return (reading.file, reading.data.matrices[-1]) if reading else None

    @cached_property
    def gpu_query(self) -> Reading[GpuQuery] | None:
        """The latest report of its GPUs. An excerpt, which has no addresses, does not replace a whole one.

        A scrape says less than nvidia-smi, so it does only if it is known to be later.
        """
        readings = oldest_first([one for one in self.of(GpuQuery) if not isinstance(one.data, ScrapedGpus)])
        whole = [one for one in readings if any(gpu.address for run in one.data.reports for gpu in run.gpus)]
        query, scrape = next(reversed(whole or readings), None), self.last(ScrapedGpus)
        return scrape.holding(scrape.data) if scrape and (not query or is_before(query, scrape)) else query

    @cached_property
    def gpus(self) -> list[tuple[str, GpuState]]:
        reading = self.gpu_query
        reports = reading.data.reports if reading else ()
        return [(reading.file, gpu) for gpu in reports[-1].gpus] if reading and reports else []

    @cached_property
    def kernel(self) -> KernelEvents:
        """The events in its kernel's logs, and the Xids in its latest scrape."""
        logs = self.kernel_logs
        if xids := self.last(LastXids):
            logs.append(xids.holding(xids.data))
        return KernelEvents(logs)

    @property
    def kernel_logs(self) -> list[Reading[KernelLog]]:
        return [one for one in self.of(KernelLog) if not isinstance(one.data, LastXids)]

    @cached_property
    def gids(self) -> list[Gid]:
        return [gid for table in self.of(GidTable) for gid in table.data.gids]

    @cached_property
    def virtual(self) -> Evidence | None:
        """What shows that it is a virtual machine."""
        if (reading := self.last(Virtualization)) and reading.data.kind == "none":
            return None
        if reading and reading.data.kind not in ("docker", "podman", "lxc", "container-other"):
            return Evidence(reading.file, reading.data.line, f"runs under {reading.data.kind}")
        for file, gpu in self.gpus:
            if gpu.virtualization_mode in ("Pass-Through", "VGPU"):
                line = gpu.value_lines["virtualization_mode"]
                return Evidence(file, line, f"virtualization mode {gpu.virtualization_mode}")
        for function in self.listing.devices.functions if self.listing else ():
            if self.listing and function.is_emulated:
                return self.listing.cite(function, "", "is an emulated device")
        return None

    @cached_property
    def has_nvlink(self) -> bool | None:
        if self.matrix:
            return any("NV" in "".join(device.cells or ()) for device in self.matrix[1].devices)
        return True if self.listing and self.listing.having("nvswitch") else None

    @cached_property
    def is_grace(self) -> bool:
        kernel = self.last(Kernel)
        names = [gpu.name or "" for _, gpu in self.gpus]
        by_name = any(model in name for name in names for model in ("GH200", "GB200", "GB300"))
        return by_name or (kernel is not None and kernel.data.machine == "aarch64")
