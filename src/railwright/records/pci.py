"""The records of `lspci`, in all its forms."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Literal, TypeAlias

Role: TypeAlias = Literal["gpu", "nic", "nvswitch", "bridge", "other"]

GENERATIONS = {2.5: 1, 5.0: 2, 8.0: 3, 16.0: 4, 32.0: 5, 64.0: 6}  # by GT/s
RDMA_VENDORS = ("15b3", "1d0f", "1dd8")  # Mellanox, Amazon and Pensando

_EMULATED = re.compile("Red Hat|QEMU|VMware|Hyper-V|Microsoft Corporation|XenSource|440FX|440BX|82G33")
_ADDRESS = re.compile(r"(?:([0-9a-f]{4,8}):)?([0-9a-f]{2}:[0-9a-f]{2}\.[0-7])")
_IDS = re.compile(r"(?:\[|^|^Device )([0-9a-f]{4}):([0-9a-f]{4})\b")
_UNNAMED = re.compile(r"\bDevice ([0-9a-f]{4})\b")
_VENDORS = {
    "NVIDIA": "10de",
    "Mellanox": "15b3",
    "Intel": "8086",
    "Advanced Micro Devices, Inc. [AMD/ATI]": "1002",
    "Advanced Micro Devices, Inc. [AMD]": "1022",
    "Amazon": "1d0f",
    "Broadcom Inc.": "14e4",
}
_CPU_VENDORS = ("8086", "1022")
_NVSWITCH_IDS = ("1ac2", "1af1", "22a3")
_GPU_CLASSES = ("0300", "0302", "0380", "1200")


@dataclass(frozen=True)
class PciLink:
    """The speed and width in a LnkCap or LnkSta register."""

    line: int
    speed_gts: float | None
    lanes: int | None  # 0 on a port with nothing behind it
    downgraded: tuple[str, ...] = ()  # "Speed" and "Width", where lspci labels them so

    @property
    def generation(self) -> int | None:
        return GENERATIONS.get(self.speed_gts or 0)


@dataclass(frozen=True)
class PciFunction:
    """One PCI function. A value is None where the listing does not give it."""

    line: int
    address: str  # 0000:19:00.0
    description: str  # the vendor and the device; a tree gives none for a bridge
    class_name: str | None = None
    class_id: str | None = None  # 0302
    vendor_id: str | None = None
    device_id: str | None = None
    parent: str | None = None  # the bridge above it; None on a root bus, and where the listing does not say
    buses: tuple[int, int] | None = None  # the first and last behind a bridge
    # The rest needs -vv, and all from `port_type` on needs root.
    numa_node: int | None = None
    iommu_group: int | None = None
    driver: str | None = None
    access_denied: bool = False
    port_type: str | None = None  # Endpoint, Root Port, Upstream Port, Downstream Port
    link_capability: PciLink | None = None
    link_status: PciLink | None = None
    acs_control: tuple[str, ...] | None = None
    ats_enabled: bool | None = None
    correctable_errors: tuple[str, ...] | None = None  # sticky bits, which count nothing
    uncorrectable_errors: tuple[str, ...] | None = None
    value_lines: Mapping[str, int] = field(default_factory=dict)  # by the name of a field above

    @cached_property
    def role(self) -> Role:
        if self.buses or self.class_id == "0604":
            return "bridge"
        if self.class_id or self.class_name:
            return role_of(self.class_id, self.vendor_id)
        return self._role_by_name()

    @property
    def is_root_port(self) -> bool:
        """Whether it is a port of the CPU. Without a port type, a bridge by a CPU's maker is taken as one."""
        if self.port_type:
            return self.port_type == "Root Port"
        return self.role == "bridge" and self.vendor_id in _CPU_VENDORS

    @property
    def is_emulated(self) -> bool:
        """Whether a hypervisor emulates this function."""
        return _is_emulated(self.description)

    def _role_by_name(self) -> Role:
        """Guess the role from the vendor and the name, as `lspci -tv` gives no class."""
        name = self.description
        if self.vendor_id == "10de":
            if "NVSwitch" in name or self.device_id in _NVSWITCH_IDS:
                return "nvswitch"
            return "gpu" if self.address.endswith(".0") and not re.search("Audio|USB", name) else "other"
        if self.vendor_id == "1002":
            return "gpu" if "Instinct" in name or self.device_id == "74a1" else "other"
        is_nic = self.vendor_id == "15b3" or re.search("Ethernet|Elastic Fabric", name)
        return "nic" if is_nic and not re.search("Management|Bridge", name) else "other"


@dataclass(frozen=True)
class PciDevices:
    """The PCI functions of a host."""

    functions: tuple[PciFunction, ...]  # a function is repeated for each run of the tool

    @cached_property
    def by_address(self) -> dict[str, PciFunction]:
        """Each function as it was last listed."""
        return {function.address: function for function in self.functions}

    def bridges_above(self, function: PciFunction) -> list[PciFunction]:
        """The bridges from a function's parent up to the root port. Bus numbers fall, so the loop ends."""
        bridges = []
        while parent := self.by_address.get(function.parent or ""):
            bridges.append(function := parent)
        return bridges


@dataclass(frozen=True)
class PciExcerpt:
    """Registers without their functions' headings, as grep leaves them. An address may be empty."""

    functions: tuple[PciFunction, ...]


@lru_cache(1024)
def _is_emulated(description: str) -> bool:
    return _EMULATED.search(description) is not None


def role_of(class_id: str | None, vendor_id: str | None) -> Role:
    """What a device is, from its PCI class and vendor."""
    if class_id in _GPU_CLASSES:
        # A BMC's display is a VGA controller too. Hand-written NCCL files give no vendor.
        return "gpu" if vendor_id in ("10de", "1002") or (class_id == "0302" and not vendor_id) else "other"
    if class_id in ("0200", "0207", "0c06"):
        return "nic"
    if class_id == "0680" and vendor_id == "10de":
        return "nvswitch"
    return "bridge" if class_id == "0604" else "other"


def full_address(text: str) -> str | None:
    """A PCI address in lower case, with a four-digit domain. None if the text is not an address."""
    found = _ADDRESS.fullmatch(text.lower())
    return f"{int(found[1] or '0', 16):04x}:{found[2]}" if found else None


def address_in(text: str) -> str | None:
    """The first PCI address in a text, as `full_address` writes it."""
    found = _ADDRESS.search(text.lower())
    return full_address(found[0]) if found else None


def ids_in(description: str) -> tuple[str | None, str | None]:
    """The vendor ID and the device ID, where the description shows them."""
    if found := _IDS.search(description):
        return found[1], found[2]
    vendor = next((number for name, number in _VENDORS.items() if description.startswith(name)), None)
    return vendor, found[1] if (found := _UNNAMED.search(description)) else None
