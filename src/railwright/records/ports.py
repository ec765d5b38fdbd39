"""What the port tools say, in one vocabulary.

None is "unknown". `value_lines` gives the line of each field that the tool printed, by the field's name.
An output that says several kinds of thing inherits from each collection, any of which may be empty.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class LocalPort:
    """One port of a host's adapter."""

    device: str
    port: int | None
    line: int
    state: str | None = None  # Down, Initializing, Armed or Active
    physical_state: str | None = None  # LinkUp, Polling, Disabled, ...
    link_layer: str | None = None  # InfiniBand or Ethernet
    rate_gbps: float | None = None  # of data. None on a port that is down, whatever it prints
    nominal_gbps: float | None = None  # as printed: 40 for QDR, which carries 32
    lanes: int | None = None  # this and `speed` only for InfiniBand: on Ethernet the driver makes them up
    speed: str | None = None  # SDR to XDR
    lid: int | None = None  # None, yet in `value_lines`, if the port says that it has none
    sm_lid: int | None = None  # likewise
    lmc: int | None = None
    mtu_bytes: int | None = None
    max_mtu_bytes: int | None = None
    port_guid: int | None = None
    node_guid: int | None = None
    system_guid: int | None = None
    firmware: str | None = None
    model: str | None = None  # MT4129
    board_id: str | None = None
    description: str | None = None
    pci_address: str | None = None
    numa_node: int | None = None
    traffic_class: int | None = None  # forced on all RoCE traffic
    is_plane: bool = False  # one plane of an XDR NIC, which is also listed whole
    value_lines: Mapping[str, int] = field(default_factory=dict)


@dataclass(frozen=True)
class PortStates:
    """The local ports in one text."""

    ports: tuple[LocalPort, ...]

    @property
    def whole_ports(self) -> tuple[LocalPort, ...]:
        """Without XDR planes, so that each NIC's bandwidth is counted once."""
        return tuple(port for port in self.ports if not port.is_plane)


@dataclass(frozen=True)
class Gid:
    """One entry of a port's GID table."""

    device: str
    port: int | None
    index: int
    line: int
    address: int  # all 128 bits
    roce_version: int | None = None  # sysfs and show_gids say 1 on InfiniBand too
    netdev: str | None = None

    @property
    def ipv4(self) -> str | None:
        return (
            ".".join(map(str, self.address.to_bytes(16, "big")[12:]))
            if self.address >> 32 == 0xFFFF
            else None
        )

    @property
    def link_local(self) -> bool:
        return self.address >> 118 == 0xFE80 >> 6


@dataclass(frozen=True)
class GidTable:
    """The GIDs in one text."""

    gids: tuple[Gid, ...]


@dataclass(frozen=True)
class Counter:
    """One counter's value."""

    value: int | None  # as printed: PortXmitData and PortRcvData count words of 4 bytes
    line: int
    bits: int | None = None
    saturated: bool = False  # stuck at its ceiling; where `bits` is unknown, at that of its narrow form


@dataclass(frozen=True)
class PortCounters:
    """The counters of one port."""

    line: int
    values: Mapping[str, Counter]  # by `canonical_counter`
    port: int | None = None
    device: str | None = None  # local: mlx5_0, or ethtool's interface
    lid: int | None = None
    guid: int | None = None  # a switch's, or an adapter port's
    description: str | None = None
    is_switch: bool | None = None
    is_plane: bool = False
    lanes: int | None = None
    speed: str | None = None

    @property
    def is_interface(self) -> bool:
        """Whether they are an Ethernet interface's, which has no port number, LID or GUID."""
        return self.port is None and self.lid is None and self.guid is None


@dataclass(frozen=True)
class Counters:
    """The counters of the ports in one text."""

    counters: tuple[PortCounters, ...]


@dataclass(frozen=True)
class Sweep:
    """The summary of one run. Without it, silence about a port is no sign of health."""

    line: int
    ports_checked: int | None = None


@dataclass(frozen=True)
class ErrorReport(Counters):
    """The output of `ibqueryerrors`."""

    sweeps: tuple[Sweep, ...]

    @property
    def is_whole(self) -> bool:
        """Whether it ran to its end and reached the fabric, so that the ports that it lacks were clean."""
        return any(sweep.ports_checked != 0 for sweep in self.sweeps)
