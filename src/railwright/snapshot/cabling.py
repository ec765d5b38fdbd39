"""The wiring that the evidence holds, as a fabric whose links and devices can be cited."""

import math
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any

import numpy as np

from railwright.fabric.model import Fabric, Kind
from railwright.records.reading import Reading
from railwright.records.wiring import End, NodeRecord
from railwright.snapshot.citation import Evidence
from railwright.snapshot.link_state import LinkState, Observation, port_state
from railwright.snapshot.order import is_before
from railwright.snapshot.places import LinkName, Locator, PortId
from railwright.snapshot.rates import noted_rate, proper_rates
from railwright.snapshot.wiring.dumps import Dumps, NodePort
from railwright.snapshot.wiring.naming import described_port, identify


class Cabling:
    """A fabric, with the dumps that it was assembled from."""

    def __init__(self, fabric: Fabric, dumps: Dumps) -> None:
        self.fabric, self.dumps, self.locator = fabric, dumps, Locator(fabric)

    @cached_property
    def shows_every_link(self) -> bool:
        """Whether a link that the wiring lacks is down. A truncated dump may just not have reached it."""
        if self.dumps.is_from_lldp:  # a host may be silent
            return False
        switches = np.flatnonzero(self.fabric.has_kind(Kind.SWITCH)).tolist()
        return not self.dumps.truncated or self.lists_whole(switches)

    def lists_whole(self, switches: Iterable[int]) -> bool:
        """Whether the dumps list every link of these switches, given by their rows."""
        return all(self.node_ids[switch] in self.dumps.whole_switches for switch in switches)

    @cached_property
    def node_ids(self) -> list[int]:
        return node_ids(self.fabric, self.dumps)

    @cached_property
    def observations(self) -> list[list[Observation]]:
        """What the dumps say of each link of the fabric."""
        links, ports = self.fabric.links, self.fabric.ports
        ids = [self.node_ids[device] for device in ports.device.tolist()]
        ends = list(zip(ids, ports.number.tolist(), strict=True))
        link_at = {end: row // 2 for row, end in enumerate(ends) if end[0]}
        rates, expected = links.rate_gbps.tolist(), proper_rates(self.fabric).tolist()
        lanes, speeds = links.lanes.tolist(), links.speed.tolist()
        found: list[list[Observation]] = [[] for _ in rates]
        for dump in self.dumps.readings:
            states: dict[int | None, tuple[LinkState, int, str]] = {}
            for cable in dump.data.cables if dump.data.gives_states else ():
                states.setdefault(link_at.get(cable.near[:2]), (LinkState.ACTIVE, cable.line, "Active"))
            for note in dump.data.port_notes:
                if (link := link_at.get((note.guid, note.port))) is None:
                    continue
                if port_state(note.state) is LinkState.INITIALIZING:
                    states[link] = LinkState.INITIALIZING, note.line, note.state
                elif better_gbps := noted_rate(note.state, rates[link], lanes[link]):
                    expected[link] = max(expected[link], better_gbps)
            for link, state in states.items():
                if link is not None:
                    found[link].append(Observation(dump, *state))
        for link, observations in enumerate(found):
            place, line = self._lines.get(ends[2 * link]) or self._lines.get(ends[2 * link + 1], (0, 0))
            dump = self.dumps.readings[place]
            line = line or dump.first_line
            rate_gbps = None if math.isnan(rates[link]) else rates[link]
            width = f"{lanes[link]}x{speeds[link]}" if speeds[link] else ""
            rate = rate_gbps, line, width, expected[link]
            observations.append(Observation(dump, LinkState.TRAINED, line, "up", *rate, is_from_dump=True))
        return found

    def lost_links(self) -> Iterator[tuple[PortId, PortId, list[Observation]]]:
        """The links that one dump has and another shows to be down: both ends, a host's first."""
        for lost in self.dumps.lost:
            cable = lost.cable
            near = next(node for node in lost.seen_in.data.nodes if node.guid == cable.near.guid)
            far = NodeRecord(cable.line, cable.far_kind, cable.far.guid, cable.far_description)
            ends = self._named(near, cable.near), self._named(far, cable.far)
            first, second = sorted(ends, key=lambda end: not end.host)
            down = Observation(lost.missing_from, LinkState.DOWN, lost.line, "without a link")
            yield first, second, [down, Observation(lost.seen_in, LinkState.TRAINED, cable.line, "up")]

    def _named(self, node: NodeRecord, end: End) -> PortId:
        if end.interface:
            return PortId("", node.description, interface=end.interface)
        if (device := self.locator.device(PortId(guid=node.guid))) is not None:
            return self.locator.device_id(device, end.port)
        return described_port(node, end.port, end.port_guid or node.guid)

    def place(self, row: int) -> tuple[str, str]:
        """The host and the part that name the link at a port, by both its ends."""
        return link_place(self.locator.port_id(row), self.locator.port_id(row ^ 1))

    def cite_link(self, row: int, note: str) -> Evidence:
        observation = self.observations[row // 2][-1]
        return Evidence(observation.reading.file, observation.state_line, note)

    def is_only_exported(self, row: int) -> bool:
        """Whether only an exporter lists the link at a port."""
        return bool(self.observations[row // 2][-1].reading.data.may_be_part)

    def is_older_than(self, reading: Reading[Any]) -> bool:
        """Whether every dump is known to have been taken before that reading."""
        return all(is_before(dump, reading) for dump in self.dumps.readings)

    def cite_device(self, device: PortId, note: str) -> Evidence:
        row = None if device.guid else self.locator.device(device)
        node = device.guid if row is None else self.node_ids[row]
        place, line = self._lines.get((node or 0, 0), (0, 0))
        dump = self.dumps.readings[place]
        return Evidence(dump.file, line or dump.first_line, note)

    @cached_property
    def _lines(self) -> dict[NodePort, tuple[int, int]]:
        """The dump, by its place in the list, and the line of each port. Port 0 is the node itself."""
        lines: dict[NodePort, tuple[int, int]] = {}
        for place, dump in enumerate(self.dumps.readings):
            for node in dump.data.nodes:
                lines.setdefault((node.guid, 0), (place, node.line))
            for cable in dump.data.cables:
                for key in (cable.near[:2], cable.far[:2], (cable.far.guid, 0)):
                    lines.setdefault(key, (place, cable.line))
        return lines


def node_ids(fabric: Fabric, dumps: Dumps) -> list[int]:
    """What the dumps call each device of their fabric: its GUID, or LLDP's number for it."""
    if not dumps.is_from_lldp:
        guids: list[int] = fabric.devices.guid.tolist()
        return guids
    nodes = {
        cable.far.guid: NodeRecord(cable.line, cable.far_kind, cable.far.guid, cable.far_description)
        for dump in dumps.readings
        for cable in dump.data.cables
    }
    nodes |= {node.guid: node for dump in dumps.readings for node in dump.data.nodes}
    by_name = {one.name: guid for one, guid in zip(identify(list(nodes.values())), nodes, strict=True)}
    return [by_name.get(name, 0) for name in fabric.devices.name.tolist()]


def link_place(a: PortId, b: PortId) -> tuple[str, str]:
    """The host and the part that name a link, by both its ends. An Ethernet link has one name from both."""
    near, far = sorted((a, b), key=lambda end: (not end.host, end.label if end.interface else ""))
    return near.host, LinkName.between(near, far)
