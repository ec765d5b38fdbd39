"""The records of `nvidia-smi -q`, which its text and its XML share."""

import re
from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any, TypeAlias

from railwright.base.errors import quoted
from railwright.records.gpus import GpuReport, GpuState
from railwright.records.pci import full_address

Values: TypeAlias = Mapping[str, tuple[int, str]]  # by path from the GPU: a line, and the text there


def _whole(unit: str = "") -> Callable[[str], int | None]:
    pattern = re.compile(f"(-?[0-9]{{1,18}}) ?{unit}")
    return lambda text: int(found[1]) if (found := pattern.fullmatch(text)) else None


def _watts(text: str) -> float | None:
    return float(text[:-2]) if re.fullmatch(r"[0-9]{1,6}(?:\.[0-9]{1,6})? W", text) else None


def _pci_id(text: str) -> str | None:
    found = re.fullmatch(r"(?:0x)?([0-9a-f]{4})([0-9a-f]{4})", text.lower())
    return f"{found[2]}:{found[1]}" if found else None


_GEN, _XML_GEN = "PCI/GPU Link Info/PCIe Generation/", "pci/pci_gpu_link_info/pcie_gen/"
_WIDTH, _XML_WIDTH = "PCI/GPU Link Info/Link Width/", "pci/pci_gpu_link_info/link_widths/"


def _power(*names: str) -> tuple[str, ...]:
    """The paths of these power values in every section where some driver version prints them."""
    sections = "GPU Power Readings", "GPU Power Readings/GPU Ceiling Power Limit", "Power Readings"
    sections_xml = "gpu_power_readings", "gpu_power_readings/gpu_ceiling_power_limit", "power_readings"
    return tuple(f"{section}/{name}" for name in names for section in (*sections, *sections_xml))


# A field, how it is read, and its paths. Paths that differ only in case, spaces and underscores are one.
_FIELDS: tuple[tuple[str, Callable[[str], Any], tuple[str, ...]], ...] = (
    ("name", str, ("Product Name",)),
    ("uuid", str, ("GPU UUID", "uuid")),
    ("pci_id", _pci_id, ("PCI/Device Id", "pci/pci_device_id")),
    ("vbios", str, ("VBIOS Version",)),
    ("mig_mode", str, ("MIG Mode/Current", "mig_mode/current_mig")),
    ("virtualization_mode", str, ("GPU Virtualization Mode/Virtualization Mode",)),
    ("performance_state", str, ("Performance State",)),
    ("pcie_generation", _whole(), (_GEN + "Current", _XML_GEN + "current_link_gen")),
    ("max_pcie_generation", _whole(), (_GEN + "Max", _XML_GEN + "max_link_gen")),
    ("pcie_lanes", _whole("x"), (_WIDTH + "Current", _XML_WIDTH + "current_link_width")),
    ("max_pcie_lanes", _whole("x"), (_WIDTH + "Max", _XML_WIDTH + "max_link_width")),
    ("pcie_replays", _whole(), ("PCI/Replays Since Reset", "pci/replay_counter")),
    ("memory_mib", _whole("MiB"), ("FB Memory Usage/Total",)),
    ("bar1_mib", _whole("MiB"), ("BAR1 Memory Usage/Total",)),
    ("bar1_used_mib", _whole("MiB"), ("BAR1 Memory Usage/Used",)),
    ("utilization_percent", _whole("%"), ("Utilization/GPU", "utilization/gpu_util")),
    ("temperature_c", _whole("C"), ("Temperature/GPU Current Temp", "temperature/gpu_temp")),
    (
        "power_w",
        _watts,
        _power("Power Draw", "Average Power Draw", "Instantaneous Power Draw", "instant_power_draw"),
    ),
    ("power_limit_w", _watts, _power("Current Power Limit", "Power Limit")),
    ("sm_clock_mhz", _whole("MHz"), ("Clocks/SM", "clocks/sm_clock")),
    ("max_sm_clock_mhz", _whole("MHz"), ("Max Clocks/SM", "max_clocks/sm_clock")),
    ("uncorrectable_dram_errors", _whole(), ("ECC Errors/Volatile/DRAM Uncorrectable",)),
    ("row_remap_pending", str, ("Remapped Rows/Pending", "remapped_rows/remapped_row_pending")),
    (
        "row_remap_failed",
        str,
        ("Remapped Rows/Remapping Failure Occurred", "remapped_rows/remapped_row_failure"),
    ),
    ("recovery_action", str, ("GPU Recovery Action",)),
    ("fabric_state", str, ("Fabric/State",)),
    ("fabric_status", str, ("Fabric/Status",)),
    ("fabric_bandwidth", str, ("Fabric/Health/Bandwidth",)),
    ("clique_id", _whole(), ("Fabric/CliqueId",)),
    ("cluster_uuid", str, ("Fabric/ClusterUUID",)),
)
_ABSENT = re.compile(r"\[?(?:N/A|Not Supported|Requested functionality has been deprecated)\]?|")
_FAILED = re.compile(r"\[?(?:Unknown Error|GPU is lost|GPU requires reset|Insufficient Permissions|ERR!)")
_EVENT = re.compile(r"clocks_(?:event|throttle)_reasons/(?:clocks_(?:event|throttle)_reason_)?(?:gpu_)?(\w+)")


@lru_cache(4096)
def _plain(path: str) -> str:
    return path.lower().replace(" ", "_")


def gpu_state(line: int, address: str, values: Values, warnings: list[tuple[int, str]]) -> GpuState:
    """Build one GPU's record from its values. One that cannot be read is left unknown, with a warning."""
    by_path = dict(zip(map(_plain, values), values.values(), strict=True))
    fields: dict[str, Any] = {}
    lines: dict[str, int] = {}
    for name, read, paths in _FIELDS:
        for number, text in filter(None, map(by_path.get, map(_plain, paths))):
            if _ABSENT.fullmatch(text):
                continue
            if _FAILED.match(text) or (value := read(text)) is None:
                warnings.append((number, f"The GPU's {name} is given as {quoted(text)}, so it is unknown."))
            else:
                fields[name], lines[name] = value, number
            break
    events = [
        (found[1], number, text)
        for path, (number, text) in by_path.items()
        if text in ("Active", "Not Active") and (found := _EVENT.fullmatch(path))
    ]
    if events:
        fields["clock_events"] = tuple(name for name, _, text in events if text == "Active")
        lines["clock_events"] = next((n for _, n, text in events if text == "Active"), events[0][1])
    return GpuState(line, lines, full_address(address), **fields)


def gpu_report(line: int, values: Values, gpus: list[GpuState], warnings: list[tuple[int, str]]) -> GpuReport:
    """Build one run's record from its header values, with a warning if GPUs are missing from it."""
    texts = {_plain(path): text for path, (_, text) in values.items()}
    versions = (re.match(r"[0-9.]+", texts.get(key, "")) for key in ("kmd_version", "driver_version"))
    driver = next((found[0] for found in versions if found), None)
    attached = _whole()(texts.get("attached_gpus", ""))
    if attached is not None and attached != len(gpus):
        warnings.append((line, f"The host has {attached} GPUs, and the report shows {len(gpus)}."))
    return GpuReport(line, driver, attached, tuple(gpus))
