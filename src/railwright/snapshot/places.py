"""A port as the evidence names it, and where that is in a fabric."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

import numpy as np

from railwright.fabric.interfaces import Position
from railwright.fabric.model import Fabric, Kind, Network
from railwright.fabric.switch_ports import SwitchPorts, switch_ports
from railwright.fabric.table import NONE


@dataclass(frozen=True)
class PortId:
    """A port as the evidence names it. Only its host, device, number and interface are compared.

    An Ethernet switch's port has no host and no number: `PortId(device="leaf01", interface="Ethernet8")`.
    """

    host: str = ""
    device: str = ""  # a host's name for its adapter, or a switch's name
    number: int | None = None
    guid: int | None = field(default=None, compare=False)  # of the node or of the port
    lid: int | None = field(default=None, compare=False)
    slot: tuple[int, int] | None = field(default=None, compare=False)  # which of how many backend adapters
    is_non_backend: bool = field(default=False, compare=False)  # a host's port that its GPUs do not use
    is_vague: bool = field(default=False, compare=False)  # one of a host's ports, and nothing says which
    interface: str = ""  # as `full_name` gives it
    position: Position | None = field(default=None, compare=False)  # of the interface, to find it in a design

    @property
    def label(self) -> str:
        """The port's name without its host's."""
        port = self.interface or self.number
        if self.interface and not self.device:
            return self.interface
        return f"{self.device}:{port}" if port else self.device


class LinkName(str):
    """The text that names a link in a finding, and the two ends that it stands for."""

    near: PortId
    far: PortId

    @classmethod
    def between(cls, near: PortId, far: PortId) -> Self:
        """The text leaves out the near end's host, which a finding gives beside it."""
        name = cls(" ".join(filter(None, (near.label, "to", far.host, far.label))))
        name.near, name.far = near, far
        return name


class Locator:
    """Finds the evidence's hosts and ports in a fabric."""

    def __init__(self, fabric: Fabric) -> None:
        self.fabric = fabric
        self._identities: dict[int, tuple[str, str, int | None]] = {}  # a device's host, name and GUID

    def host(self, name: str) -> int | None:
        return self.fabric.names.hosts.get(name)

    def device(self, port: PortId) -> int | None:
        """The row of a port's device, by its GUID, slot, name or LID."""
        names = self.fabric.names
        if port.guid in names.by_guid:
            return names.by_guid[port.guid]
        host = self.host(port.host)
        if host is None:
            switches = [row for row in names.devices(port.device) if self.fabric.devices.host[row] == NONE]
            if len(switches) == 1:
                return switches[0]
            return None if port.host or port.guid else self._by_lid.get(port.lid or 0)
        if (slot := self.slot(host, port)) is not None:
            return self.by_slot.get((host, slot))
        if port.is_non_backend and self.fabric.spec:  # the design gives its name to a backend adapter
            return None
        adapters = names.adapters(host, port.device)
        return adapters[0] if len(adapters) == 1 else None

    def slot(self, host: int, port: PortId) -> int | None:
        """The slot of a host's backend port. It counts before the name, which in a design may be another."""
        topology = self.fabric.hosts.node_topology[host]
        fits = port.slot and topology != NONE and self.fabric.node_topologies[topology].nics == port.slot[1]
        return port.slot[0] if port.slot and fits else None

    def rows(self, port: PortId) -> list[int]:
        """A port's rows in `Fabric.ports`. A design has one for each plane where a host sees one port."""
        device, fabric = self.device(port), self.fabric
        if port.interface:
            switch = self._switch_ports.get(NONE if device is None else device)
            row = switch.find(port.interface, port.position) if switch else None
            return [] if row is None else [row]
        rows = self.ports_of.get(NONE if device is None else device, [])
        if port.number is None or (rows and fabric.spec and fabric.devices.kind[device] == Kind.ADAPTER):
            return rows
        numbers = self._numbers
        return [row for row in rows if numbers[row] == port.number]

    def adapter_rows(self, port: PortId) -> list[int]:
        """The rows of an adapter's port, by the port's GUID alone. UFM numbers hosts' ports its own way."""
        device = self.fabric.names.by_guid.get(port.guid)
        if device is None or self.fabric.devices.kind[device] != Kind.ADAPTER:
            return []
        return [row for row in self.ports_of.get(device, ()) if int(self.fabric.ports.guid[row]) == port.guid]

    def port_id(self, row: int) -> PortId:
        ports = self.fabric.ports
        device, interface = int(ports.device[row]), ports.interface[row]
        if not interface:
            return self.device_id(device, self._numbers[row])
        switch = self._switch_ports.get(device)
        return self.device_id(device, None, interface, switch.named_positions[row] if switch else None)

    def link_name(self, row: int) -> LinkName:
        """The name of the link that leaves by a port."""
        return LinkName.between(self.port_id(row), self.port_id(row ^ 1))

    def device_id(
        self, device: int, number: int | None = None, interface: str = "", position: Position | None = None
    ) -> PortId:
        if device not in self._identities:
            devices = self.fabric.devices
            host = "" if devices.host[device] == NONE else self.fabric.hosts.name[devices.host[device]]
            name = self.fabric.names.label(device) or "adapter"
            self._identities[device] = host, name, int(devices.guid[device]) or None
        host, name, guid = self._identities[device]
        return PortId(host, name, None if interface else number, guid, interface=interface, position=position)

    @cached_property
    def _numbers(self) -> list[int]:
        numbers: list[int] = self.fabric.ports.number.tolist()
        return numbers

    @cached_property
    def _switch_ports(self) -> dict[int, SwitchPorts]:
        return switch_ports(self.fabric)

    @cached_property
    def ports_of(self) -> dict[int, list[int]]:
        """The rows of each device's ports."""
        rows = defaultdict(list)
        for row, device in enumerate(self.fabric.ports.device.tolist()):
            rows[device].append(row)
        return dict(rows)

    @cached_property
    def _by_lid(self) -> dict[int, int]:
        """A LID that several subnets use names nothing."""
        ports, devices = self.fabric.ports, self.fabric.devices
        pairs = {*zip(ports.lid.tolist(), ports.device.tolist(), strict=True)}
        pairs |= {(lid, row) for row, lid in enumerate(devices.lid.tolist())}
        counts = Counter(lid for lid, _ in pairs)
        return {lid: row for lid, row in pairs if lid and counts[lid] == 1}

    @cached_property
    def by_slot(self) -> dict[tuple[int, int], int]:
        """Backend adapters, by host and slot."""
        devices = self.fabric.devices
        rows = np.flatnonzero(self.fabric.has_kind(Kind.ADAPTER, Network.BACKEND)).tolist()
        return {(int(devices.host[row]), int(devices.slot[row])): row for row in rows}
