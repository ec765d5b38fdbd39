"""Typed values from the `label : text` lines of mlxlink and mlxcables."""

import re
from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import TypeVar

from railwright.readers.ports import scalars
from railwright.readers.ports.blocks import Account
from railwright.records.links import Detail, Flags, Gauge, Module

T = TypeVar("T")

_GAUGE = re.compile(r"([^\[\]]*)(?:\[([^\[\]]{1,20})\.\.([^\[\]]{1,20})\])?")
_UNIT = re.compile(r" ?[Cm]$")
_FAULT = re.compile(r"(.* (?:Fault|LOS|LOL))(?: \[per lane\])?")


class Fields:
    """Reads by any of a value's labels, and notes the line of each under the name of its field."""

    def __init__(self, details: Mapping[str, Detail], account: Account) -> None:
        self._by_label = {label.lower(): detail for label, detail in details.items()}
        self._account = account
        self.lines: dict[str, int] = {}

    def text(self, name: str, *labels: str) -> str | None:
        for label in labels:
            if detail := self._by_label.get(label.lower()):
                self.lines[name] = detail.line
                return None if scalars.absent(detail.text) else detail.text
        return None

    def _read(self, name: str, text: str, reader: Callable[[str], T | None]) -> T | None:
        if scalars.absent(text):
            return None
        if (value := reader(text)) is None:
            self._account.unreadable(self.lines[name], name, text)
        return value

    def one(self, name: str, reader: Callable[[str], T | None], *labels: str) -> T | None:
        return self._read(name, self.text(name, *labels) or "", reader)

    def _each(self, name: str, text: str, reader: Callable[[str], T | None]) -> tuple[T | None, ...]:
        values = tuple(self._read(name, part.strip(), reader) for part in text.split(","))
        return values if any(value is not None for value in values) else ()

    def by_lane(self, name: str, reader: Callable[[str], T | None], *labels: str) -> tuple[T | None, ...]:
        return self._each(name, self.text(name, *labels) or "", reader)

    def gauge(self, name: str, *labels: str) -> Gauge | None:
        if not (found := self.one(name, _GAUGE.fullmatch, *labels)):
            return None
        low, high = (self._read(name, limit or "", scalars.number) for limit in found.groups()[1:])
        values = self._each(name, found[1], _measure)
        return Gauge(values, low, high, self.lines[name]) if values else None


def _measure(text: str) -> float | None:
    # No light at all is minus infinity in dBm. The modules' own scale ends at -40.
    return -40.0 if text == "-inf" else scalars.number(_UNIT.sub("", text))


def _flag(text: str) -> bool | None:
    return {"0": False, "1": True}.get(text)


@lru_cache(1024)
def _fault_name(label: str) -> str | None:
    return found[1].lower().replace(" ", "_") if (found := _FAULT.fullmatch(label)) else None


def module(
    device: str | None, port: str | None, line: int, details: dict[str, Detail], account: Account
) -> Module:
    """The record of a cable or transceiver, from the lines that describe it."""
    fields = Fields(details, account)
    faults = {}
    for label, detail in details.items():
        if (name := _fault_name(label)) and (raised := fields.by_lane(name, _flag, label)):
            faults[name] = Flags(raised, detail.line)
    return Module(
        device,
        port,
        line,
        cable_type=fields.text("cable_type", "Cable Type"),
        vendor=fields.text("vendor", "Vendor Name", "Vendor"),
        part_number=fields.text("part_number", "Vendor Part Number", "Part number"),
        serial_number=fields.text("serial_number", "Vendor Serial Number", "Serial number"),
        firmware=fields.text("firmware", "FW Version"),
        state=fields.text("state", "Module State"),
        # A module whose fibre comes off reports a length of 0.
        length_m=fields.one("length_m", _measure, "Transfer Distance [m]", "Length [m]", "Length") or None,
        temperature_c=fields.gauge("temperature_c", "Temperature [C]", "Temperature"),
        voltage_mv=fields.gauge("voltage_mv", "Voltage [mV]"),
        bias_ma=fields.gauge("bias_ma", "Bias Current [mA]"),
        rx_power_dbm=fields.gauge("rx_power_dbm", "Rx Power Current [dBm]"),
        tx_power_dbm=fields.gauge("tx_power_dbm", "Tx Power Current [dBm]"),
        datapath_states=fields.by_lane("datapath_states", str, "DataPath state [per lane]"),
        faults=faults,
        details=details,
        value_lines=fields.lines,
    )
