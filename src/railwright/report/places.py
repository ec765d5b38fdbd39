"""Where findings and repairs are on the fabric that the map draws, as rows and as links."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from railwright.base.errors import RailwrightError, listed
from railwright.doctor.effects import WrongLeaf
from railwright.doctor.result import Diagnosis, Finding, Place
from railwright.doctor.workings import FaultyPort
from railwright.fabric.lookup import find_port, split_port
from railwright.fabric.model import Fabric
from railwright.fabric.table import NONE
from railwright.report.page import Link, view_link
from railwright.snapshot.places import LinkName, Locator, PortId
from railwright.verify.comparison import Comparison
from railwright.verify.repairs import Repair
from railwright.verify.side import End


@dataclass(frozen=True)
class Spot:
    """One place to go to: a cabled port, or else a device, or else a host. The map may have none of them."""

    text: str
    port: int | None = None
    device: int | None = None
    host: int | None = None
    box: int | None = None  # of a device that is not drawn
    place: str = ""  # its rack and unit, where a plan has them only as text
    planned: tuple[str, str] | None = None  # the cable that belongs there, if it is not there
    joins_switches: bool = False  # of that cable
    far: "Spot | None" = None  # the other end of that cable

    @property
    def is_drawn(self) -> bool:
        return self.device is not None or self.host is not None


class Places:
    """Finds places in the `real` wiring. The `drawn` fabric has the same rows of devices and ports.

    `both` is the comparison that the repairs came from.
    """

    def __init__(self, drawn: Fabric, real: Fabric, both: Comparison | None) -> None:
        self.fabric, self.real, self._locator, self._both = drawn, real, Locator(real), both
        self.viewers = set[str]()  # that the page has drawn

    def of_finding(self, finding: Finding, ports: Sequence[FaultyPort]) -> list[Spot]:
        ports_at = defaultdict(list)
        for one in ports:
            ports_at[one.place].append(one)
        spots = (spot for at in finding.places for spot in self._of_place(at, ports_at[at.host, at.part]))
        return list(dict.fromkeys(spots))

    def rows(self, port: PortId) -> list[int]:
        """A port's rows. A design's names for adapters need not be the host's own, so only a slot counts."""
        if self.fabric.spec and port.host and not port.slot:
            return []
        return self._locator.rows(port) if port.device or not port.is_vague else []

    def _of_place(self, place: Place, ports: Sequence[FaultyPort]) -> Iterator[Spot]:
        text = f"{place.host} {place.part}".strip()
        if isinstance(place.part, LinkName):
            yield from self._of_link(text, place.part.near, place.part.far)
            return
        cabled = [(one, row) for one in ports for row in self.rows(one.port)]
        for one, row in cabled:
            yield self._at(row, self._as_reported(one.port, row))
            if not isinstance(one.effect, WrongLeaf):
                yield self._at(row ^ 1)
        if not cabled and place.host:
            yield Spot(text, host=self.fabric.names.hosts.get(place.host))
        elif not cabled and text:
            yield self._of_name(text)

    def _as_reported(self, port: PortId, row: int) -> str:
        text = f"{port.host} {port.label}".strip()
        drawn = self.fabric.names.label(self.real.ports.device[row])
        is_renamed = self.fabric.spec and port.host and drawn != port.device
        return f"{text}, the design's {drawn}" if is_renamed else text

    def _of_link(self, text: str, near: PortId, far: PortId) -> list[Spot]:
        """The link only if the fabric has it between the same ends."""
        locator, real = self._locator, self.real
        far_rows = locator.rows(far) if far.number or far.interface else []
        if near.host:
            host = locator.host(near.host)
            rows = [row ^ 1 for row in far_rows if real.devices.host[real.ports.device[row ^ 1]] == host]
            if not rows:
                return [Spot(text, host=self.fabric.names.hosts.get(near.host))]
        else:
            rows = locator.rows(near) if near.number or near.interface else []
            if not rows or (locator.device(far) is not None and rows[0] ^ 1 not in far_rows):
                return [Spot(text, device=locator.device(near))]
        return [self._at(rows[0], f"{near.host} {near.label}" if near.host else ""), self._at(rows[0] ^ 1)]

    def _at(self, row: int, text: str = "") -> Spot:
        return Spot(text or self.fabric.port_name(row), row, int(self.fabric.ports.device[row]))

    def _of_name(self, name: str) -> Spot:
        """The port `DEVICE:PORT`. Failing that, the device, or else its host."""
        try:
            device, row = find_port(self.real, name)
            if device is None:
                device, row = find_port(self.fabric, name)
        except RailwrightError:  # the name fits several devices
            return Spot(name)
        return Spot(name, row, device, self.fabric.names.host_of_adapter(name) if device is None else None)

    def of_repair(self, repair: Repair) -> list[Spot]:
        return [
            replace(self._of_planned(name), place=place)
            for name, place in zip(repair.ports, repair.places, strict=True)
        ]

    @cached_property
    def _ends(self) -> dict[str, End]:
        """The ports that a repair can name."""
        both = self._both
        return {both.port(end): end for end in both.planned.keys() | both.real.keys()} if both else {}

    def _of_planned(self, name: str) -> Spot:
        both, end = self._both, self._ends.get(name)
        if not both or not end:
            return self._of_name(name)
        spot = self._of_end(both, end)
        if (far := both.planned.get(end)) in (None, both.real.get(end)):
            return spot
        other = self._of_end(both, far)
        return replace(
            spot,
            planned=(spot.text, other.text) if end < far else (other.text, spot.text),
            joins_switches=both.is_switch(end[0]) and both.is_switch(far[0]),
            far=other,
        )

    def _of_end(self, both: Comparison, end: End) -> Spot:
        if end in both.real:
            return self._at(both.actual.port_at[both.real_port(end)])
        device = both.real_device(end[0])
        if device is None:
            device = self.fabric.names.exact_devices.get(both.name(end[0]))
        name = both.name(end[0]) if device is None else self.fabric.devices.name[device]
        host = self.fabric.names.host_of_adapter(name) if device is None else None
        plan = both.plan.fabric
        box = int(plan.devices.box[end[0]]) if device is None and self.fabric.boxes is plan.boxes else None
        return Spot(f"{name}:{both.label(end)}", device=device, host=host, box=box)

    def whole(self, spot: Spot) -> Spot:
        """The host or the switch that a port is on."""
        host, port = self.host_at(spot), split_port(spot.text)
        name = port[0] if port else spot.text
        return replace(spot, text=name if host is None else self.fabric.hosts.name[host])

    def host_at(self, spot: Spot) -> int | None:
        """The host that a spot is, or is in."""
        host = spot.host if spot.device is None else int(self.fabric.devices.host[spot.device])
        return None if host == NONE else host

    def words(self, spots: Sequence[Spot], most: int) -> tuple[str | Link, ...]:
        """The first spots, each as a link to the map, with its rack and unit as a link to the floor."""
        pieces: list[str | Link] = []
        for spot in spots[:most]:
            pieces += [", ", self.on_map(spot)]
            if rack := self.on_floor(spot):
                pieces += [" (", rack, ")"]
        if len(spots) > most:
            pieces.append(f", and {len(spots) - most:,} more")
        return tuple(pieces[1:])

    def on_map(self, spot: Spot) -> str | Link:
        fabric, host = self.fabric, self.host_at(spot)
        if spot.port is not None:
            name = fabric.port_name(spot.port)
        elif host is not None:
            name = fabric.hosts.name[host]
        elif spot.device is not None:
            name = fabric.devices.name[spot.device]
        else:
            return spot.text
        return view_link(spot.text, "map", name) if "map" in self.viewers else spot.text

    def on_floor(self, spot: Spot) -> str | Link:
        fabric, device = self.fabric, spot.device
        if device is None and spot.host is not None:
            device = next(iter(np.flatnonzero(fabric.devices.host == spot.host).tolist()), None)
        box = spot.box if device is None else fabric.devices.box[device]
        if box is None or box == NONE or not len(fabric.racks):
            return spot.place
        text = fabric.box_place(box)
        return view_link(text, "floor", fabric.boxes.name[box]) if "floor" in self.viewers else text


def racks_of(plan: Fabric, diagnosis: Diagnosis, index: int, most: int) -> str:
    """The racks and units that a plan gives for a finding. Empty if it has none, or more than `most`."""
    places = Places(plan, plan, None)
    names = defaultdict(list)
    for spot in places.of_finding(diagnosis.findings[index], diagnosis.workings.ports_of(index)):
        if rack := places.on_floor(spot):
            names[rack].append(spot.text)
        if len(names) > most:
            return ""
    return "; ".join(f"{rack} ({listed(own, most)})" for rack, own in names.items())
