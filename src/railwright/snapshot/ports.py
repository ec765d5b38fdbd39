"""A host's RDMA ports, merged from every tool that lists them."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Any

from railwright.base.hostlist import natural_key
from railwright.records.ports import LocalPort, PortStates
from railwright.records.reading import Reading
from railwright.snapshot.citation import Evidence
from railwright.snapshot.link_state import LinkState, Observation, current_rates, current_states, port_state
from railwright.snapshot.order import oldest_first
from railwright.snapshot.places import PortId

_VALUES = [f.name for f in fields(LocalPort) if f.name not in ("line", "value_lines", "is_plane")]
# The PCI ids of virtual functions, from the tables of Linux's mlx4 and mlx5 drivers.
_VIRTUAL_FUNCTIONS = {f"MT{id}" for id in (0x1004, 0x1012, 0x1014, 0x1016, 0x1018, 0x101A, 0x101C, 0x101E)}
_RATE_VALUES = ("rate_gbps", "nominal_gbps", "lanes", "speed")


@dataclass(eq=False)
class Peers:
    """The ports of the same name on all hosts that list the same adapters."""

    ports: list["Port"] = field(default_factory=list)

    @cached_property
    def are_mostly_up(self) -> bool:
        return 2 * sum(port.is_up for port in self.ports) >= len(self.ports)

    @cached_property
    def mtus_bytes(self) -> set[int | None]:
        return {port.values.mtu_bytes for port in self.ports}


@dataclass(eq=False)
class Port:
    """A host's RDMA port. Its values come from the host's own lists of its ports."""

    id: PortId
    values: LocalPort
    state: LinkState  # of its link. `links_of` updates it from mlxlink and the dumps
    observations: list[Observation] = field(repr=False)
    _sources: dict[str, tuple[str, int]] = field(repr=False)
    peers: Peers = field(default_factory=Peers, repr=False)  # this one included

    @property
    def is_backend(self) -> bool:
        return self.id.slot is not None

    @property
    def is_up(self) -> bool:
        return self.state.is_up

    @property
    def is_roce(self) -> bool:
        return self.values.link_layer == "Ethernet"

    @property
    def is_inactive_function(self) -> bool:
        """Whether it is an SR-IOV virtual function that is not active, through no fault of its cable."""
        values = self.values
        if values.state == "Initializing":
            return self.is_virtual_function and (self.lacks_guid or values.sm_lid is not None)
        if values.state != "Down":
            return False
        if values.physical_state == "LinkUp":  # a physical InfiniBand port would be Initializing
            return self.is_virtual_function or values.link_layer == "InfiniBand"
        return self.is_virtual_function and self.lacks_guid

    @property
    def is_virtual_function(self) -> bool:
        return self.values.model in _VIRTUAL_FUNCTIONS

    @property
    def lacks_guid(self) -> bool:
        """Whether an InfiniBand port prints a GUID of zeros."""
        names = (name for name in ("node_guid", "port_guid") if name in self.values.value_lines)
        return not self.is_roce and any(not getattr(self.values, name) for name in names)

    def cite(self, value: str, note: str) -> Evidence:
        return Evidence(*self._sources.get(value, self._sources["device"]), f"{self.id.label} {note}")


def ports_of(host: str, readings: Sequence[Reading[PortStates]]) -> list[Port]:
    """A host's ports, in order of name."""
    listed: dict[tuple[str, int], dict[Observation, LocalPort]] = defaultdict(dict)
    for reading in reversed(oldest_first(readings[::-1])):
        for record in reading.data.whole_ports:
            listed[record.device, record.port or 1][_observation(reading, record)] = record
    keys = sorted(listed, key=lambda key: (natural_key(key[0]), key[1]))
    return [_port(host, number, listed[device, number]) for device, number in keys]


def _observation(reading: Reading[PortStates], record: LocalPort) -> Observation:
    lines, words = record.value_lines, record.state or "in an unknown state"
    has_manager = record.sm_lid is not None or "sm_lid" not in lines or record.link_layer == "Ethernet"
    state = port_state(record.state, has_manager)
    if state is LinkState.DOWN:
        words += f", {record.physical_state or 'with no link'}"
    elif record.state == "Armed" and not has_manager:
        words += ", and has SM lid 0"
    state_line, rate_line = lines.get("state", record.line), lines.get("rate_gbps", record.line)
    return Observation(reading, state, state_line, words, record.rate_gbps, rate_line, guid=record.port_guid)


def _port(host: str, number: int, records: dict[Observation, LocalPort]) -> Port:
    """The current observation gives the port's values, and the others, latest first, fill its gaps."""
    observations = list(records)
    current = current_states(observations)[0]
    rated = [current] if current.state is LinkState.DOWN else current_rates(observations)[:1]
    values: dict[str, Any] = {"port": number}
    sources = {}
    for one in dict.fromkeys((current, *observations)):
        record = records[one]
        has_current_rate = not rated or one.rate_gbps == rated[0].rate_gbps
        for name in _VALUES:
            if values.get(name) is not None or (name in _RATE_VALUES and not has_current_rate):
                continue
            if (value := getattr(record, name)) is not None or name in record.value_lines:
                values[name] = value
                sources[name] = one.reading.file, record.value_lines.get(name, record.line)
    merged = LocalPort(line=0, value_lines=dict.fromkeys(values, 0), **values)
    id = PortId(host, merged.device, number, merged.port_guid or merged.node_guid, merged.lid)
    return Port(id, merged, current.state, observations, sources)
