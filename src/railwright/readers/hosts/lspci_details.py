"""The lines that `lspci -v`, `-vv` and `-vvv` print under a function."""

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from railwright.records.pci import PciLink

SECTION = (
    r"(?:Subsystem|Control|Status|Latency|Interrupt|NUMA node|IOMMU group|Physical Slot|DeviceName|Flags|Bus"
    r"|Region [0-9]|Capabilities|BridgeCtl|Secondary status|Kernel driver in use|Kernel modules|BIST"
    r"|Device tree node|(?:I/O|Memory|Prefetchable memory) behind bridge):"
    r"|(?:Expansion ROM|Memory|I/O ports) at |\[virtual\] |!!! "
)
REGISTER = r"(?:Dev|Lnk|Slt|Root|ACS|ATS|UE|CE)(?:Cap|Ctl|Sta|Msk|Svrt)[23]?:"

_CACHED_LINES = 8192  # a host has about 1,000 different ones
_LOST_WIDTH = 63  # a device that has fallen off the bus answers with all ones
_START = re.compile(f"{SECTION}|{REGISTER}")
_HEX_DUMP = re.compile(r"[0-9a-f]{1,2}0:(?: [0-9a-f]{2}){16}$")
_NESTED = re.compile(r"[:=]|\w[+-](?: |$)|^End$|supported|available|^Steering|^Not readable|^No end tag")
_FLAG = re.compile(r"\b(\w{1,40})([+-])(?=[ ,;]|$)")
_SPEED = re.compile(r"Speed (?:([0-9]{1,3}(?:\.[0-9])?)GT/s|unknown)[^,]*, Width x([0-9]{1,2})\b")
_DOWNGRADED = re.compile(r"(Speed|Width) \S+ \(downgraded\)")
_BUSES = re.compile(r"secondary=([0-9a-f]{2}), subordinate=([0-9a-f]{2})")
_PORT_TYPE = re.compile(r"\] Express (?:\(v[0-9]\) )?([^,(]{1,60})")
_NUMBERS = {
    "NUMA node": [("numa_node", re.compile(r": ([0-9]{1,5})$"))],
    "IOMMU group": [("iommu_group", re.compile(r": ([0-9]{1,6})$"))],
    "Flags": [
        ("numa_node", re.compile(r"NUMA node ([0-9]{1,5})\b")),
        ("iommu_group", re.compile(r"IOMMU group ([0-9]{1,6})\b")),
    ],
}
_LINKS = {"LnkCap": "link_capability", "LnkSta": "link_status"}
# The field, and the flag without which the line must have been cut.
_FLAG_SETS = {
    "ACSCtl": ("acs_control", "CmpltRedir"),
    "CESta": ("correctable_errors", "BadTLP"),
    "UESta": ("uncorrectable_errors", "DLP"),
}


class Details:
    """Collects the fields of one function from the lines under its heading."""

    def __init__(self) -> None:
        self.fields: dict[str, Any] = {}
        self.value_lines: dict[str, int] = {}
        self.lines: list[int] = []
        self.warnings: list[tuple[int, str]] = []
        self._register = ""  # that a continuation line belongs to
        self._indent = 0  # of the last section
        self._in_capabilities = False

    def take(self, number: int, line: str, indent: int) -> bool:
        """Read a line whose spaces are collapsed. Return False if it is not about this function."""
        if register := _register_of(line):
            self._register = register
            if not self._in_capabilities or line.startswith(("Capabilities", "Kernel")):
                self._indent = indent
            self._in_capabilities |= line.startswith("Capabilities")
            self._read(number, line)
        elif self.lines and _is_nested(line, indent > self._indent):
            if self._register == "UESta" and (name := _FLAG_SETS["UESta"][0]) in self.fields:
                self.fields[name] += tuple(flag for flag, sign in _FLAG.findall(line) if sign == "+")
        elif not _HEX_DUMP.match(line):
            return False
        self.lines.append(number)
        return True

    def is_past(self, line: str) -> bool:
        """Whether a line's register, or one that comes after it, was read. It is then another function's."""
        register = line.partition(":")[0]
        if register == "LnkCap":
            return "link_capability" in self.fields or "link_status" in self.fields
        return {"LnkSta": "link_status", "ACSCtl": "acs_control"}.get(register) in self.fields

    def holds(self, indent: int) -> bool:
        """Whether a line with this indent is still inside a capability."""
        return self._in_capabilities and indent > self._indent

    def _set(self, name: str, value: object, number: int) -> None:
        if name not in self.fields:
            self.fields[name], self.value_lines[name] = value, number
        elif name == "buses":
            self.warnings.append((number, "This register comes twice: a function's heading is missing."))

    def _read(self, number: int, line: str) -> None:
        register = self._register
        for name, pattern in _NUMBERS.get(register, ()):
            if found := pattern.search(line):
                self._set(name, int(found[1]), number)
        if register == "Kernel driver in use":
            self._set("driver", line.partition(": ")[2] or None, number)
        elif register == "ATSCtl" and (sign := _signs(line).get("Enable")):
            self._set("ats_enabled", sign == "+", number)
        elif register in _FLAG_SETS:
            (name, needed), flags = _FLAG_SETS[register], _signs(line)
            if needed in flags:
                self._set(name, tuple(flag for flag, sign in flags.items() if sign == "+"), number)
            else:
                self.warnings.append((number, f"{register} cannot be read."))
        elif register in _LINKS:
            if (found := _SPEED.search(line)) and (int(found[2]) in (0, 1, 2, 4, 8, 12, 16, 32, _LOST_WIDTH)):
                speed, lanes = float(found[1]) if found[1] else None, int(found[2])
                labelled = tuple(_DOWNGRADED.findall(line))
                link = PciLink(number, speed, None if lanes == _LOST_WIDTH else lanes, labelled)
                self._set(_LINKS[register], link, number)
            else:
                self.warnings.append((number, f"{register} cannot be read."))
        elif register == "RootCtl":
            self._set("port_type", "Root Port", number)
        elif register == "Bus" and (found := _BUSES.search(line)):
            self._set("buses", (int(found[1], 16), int(found[2], 16)), number)
        elif register == "Capabilities":
            if "<access denied>" in line:
                self._set("access_denied", True, number)
            elif found := _PORT_TYPE.search(line):
                self._set("port_type", found[1].strip(), number)
        elif line.startswith("!!! "):
            self.warnings.append((number, "lspci could not read this function; it may have left the bus."))


@lru_cache(_CACHED_LINES)
def _register_of(line: str) -> str | None:
    """The register or section that a line starts, if it starts one."""
    return line.partition(":")[0] if _START.match(line) else None


@lru_cache(_CACHED_LINES)
def _signs(line: str) -> Mapping[str, str]:
    """The + or - of each flag on a line."""
    return dict(_FLAG.findall(line))


@lru_cache(_CACHED_LINES)
def _is_nested(line: str, deeper: bool) -> bool:
    """Whether a line continues a register. Without indentation, only flags and payload sizes show that."""
    if line.startswith("MaxPayload"):
        return True
    return _NESTED.search(line) is not None if deeper else len(_FLAG.findall(line)) > 1
