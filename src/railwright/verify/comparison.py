"""The two fabrics in one numbering: the plan's devices, then the real ones that it does not have."""

from collections import Counter
from functools import cached_property

import numpy as np

from railwright.fabric.cages import panel_labels
from railwright.fabric.systems import System
from railwright.fabric.table import NONE
from railwright.verify.match import Matching
from railwright.verify.ports import UNPLANNED, PortMap, port_map
from railwright.verify.side import End


class Comparison:
    """The planned and the real cables, each from both ends, with matched devices under one number."""

    def __init__(self, matching: Matching) -> None:
        self.matching, self.plan, self.actual = matching, matching.plan, matching.actual
        self._first_unplanned = len(self.plan.names)
        self.planned = self.plan.far
        self._absent_ports: dict[int, PortMap] = {}
        shared = {end: self._shared(end) for end in self.actual.far}
        self.assumed = self._place_unplaced(shared)  # planned ports that a real one is only taken to be
        self._real_end = {common: end for end, common in shared.items()}
        self.real = {shared[end]: shared[far] for end, far in self.actual.far.items()}

    def _shared(self, end: End) -> End:
        """Where a plan does not number an adapter's port, the port that best fits it is the one meant."""
        device = self.matching.planned.get(end[0])
        if device is None:
            return self._first_unplanned + end[0], end[1]
        ends = self.plan.ends_of[device]
        if len(ends) == 1 and self.plan.fabric.ports.any_number[self.plan.port_at[ends[0]]]:
            peer, number = self.plan.far[ends[0]]
            wanted = self.matching.real.get(peer), number
            meant = min(self.actual.ends_of[end[0]], key=lambda own: (self.actual.far[own] != wanted, own))
            if end == meant:
                return device, ends[0][1]
            if end[1] == ends[0][1]:  # the two ports trade numbers
                return device, meant[1]
        return self.matching.planned_end(end)

    def _place_unplaced(self, shared: dict[End, End]) -> set[End]:
        """Take a port whose name shows no position for a planned one that leads to the same neighbour."""
        unplaced = {
            (real, number)
            for planned, real in self.matching.real.items()
            if (ports := self.matching.ports(planned))
            for number in ports.unplaced
            if (real, number) in shared
        }
        taken, assumed = set(shared.values()) if unplaced else set(), set()
        for end in sorted(unplaced, key=lambda end: (self.actual.far[end] in unplaced, end)):
            far = self.actual.far[end]
            is_loose = far in unplaced and shared[far] not in assumed
            for own in self.plan.ends_of[shared[end][0]]:
                wanted = self.planned[own]
                fits = (
                    wanted[0] == shared[far][0] and wanted not in taken if is_loose else wanted == shared[far]
                )
                if fits and own not in taken:
                    shared[end] = own
                    taken.add(own)
                    assumed.add(own)
                    break
        return assumed

    def is_planned(self, device: int) -> bool:
        return device < self._first_unplanned

    def real_device(self, device: int) -> int | None:
        return self.matching.real.get(device) if self.is_planned(device) else device - self._first_unplanned

    def real_port(self, end: End) -> End:
        """A port that has a real cable, in the real fabric's own numbers."""
        return self._real_end[end]

    def is_switch(self, device: int) -> bool:
        if self.is_planned(device):
            return self.plan.is_switch[device]
        return self.actual.is_switch[device - self._first_unplanned]

    def name(self, device: int) -> str:
        """A device's name for the installer: the plan's, but in the real spelling if they match by name.

        Where the switches' names are overruled, the plan's name for one may be what another calls itself.
        """
        real = self.real_device(device)
        if real is not None and (
            not self.is_planned(device)
            or self.matching.how[device] == "name"
            or (not self.matching.switch_names and self.is_switch(device) and self.actual.is_named(real))
        ):
            return self.actual.names[real]
        return self.plan.names[device]

    def port(self, end: End) -> str:
        return f"{self.name(end[0])}:{self.label(end)}"

    def label(self, end: End) -> str:
        """A port's name on its device: on Ethernet, the interface as the real switch's system names it."""
        if (real := self._real_end.get(end)) and self.actual.names_ports and self.is_switch(end[0]):
            return self.actual.port_label(real)
        ports = self._ports(end[0])
        if ports and end[1] in ports.names:
            return ports.names[end[1]]
        if end in self.plan.port_at:
            return self.plan.port_label(end)
        return str(end[1] % UNPLANNED)

    def _ports(self, device: int) -> PortMap | None:
        """A switch that was not found is taken to run the system that most of the others do."""
        if not self.is_planned(device) or not self.is_switch(device):
            return None
        if device in self.matching.real or not self.actual.names_ports:
            return self.matching.ports(device)
        if device not in self._absent_ports:
            own = self.plan.switch_ports(device)
            is_named = any(port.interface for port in own)
            self._absent_ports[device] = PortMap() if is_named else port_map(own, [], self._usual_system)
        return self._absent_ports[device]

    @cached_property
    def _usual_system(self) -> System | None:
        systems = Counter(filter(None, map(self.actual.system, self.actual.devices)))
        return max(systems, key=systems.__getitem__, default=None)

    def box(self, device: int) -> str:
        """The name of a switch, or of an adapter's host."""
        host = self.host(device)
        return self.name(device) if host == NONE else str(self.plan.fabric.hosts.name[host])

    def host(self, device: int) -> int:
        return self.plan.host[device] if self.is_planned(device) else NONE

    def apart(self, a: int, b: int) -> int:
        """How far an installer walks between two devices, roughly: the same one, the same host, or a tier."""
        if a == b or self.host(a) == self.host(b) != NONE:
            return int(a != b)
        return 2 if self.is_switch(a) and self.is_switch(b) else 3

    def rail(self, device: int) -> int:
        return int(self.plan.fabric.devices.rail[device]) if self.is_planned(device) else NONE

    def real_link(self, end: End) -> int:
        return self.actual.port_at[self._real_end[end]] // 2

    def where(self, end: End) -> str:
        """The rack, unit and panel label of a port, as far as the plan gives them."""
        port = self.plan.port_at.get(end)
        if port is None:
            return ""
        fabric = self.plan.fabric
        if not len(fabric.racks):
            return str(fabric.ports.place[port])
        box = fabric.devices.box[end[0]]
        ports = self._ports(end[0])
        label = ports.labels.get(end[1], self._labels[port]) if ports else self._labels[port]
        return f"{fabric.box_place(box)} {label}"

    @cached_property
    def _labels(self) -> dict[int, str]:
        ports = list(self.plan.port_at.values())
        return dict(zip(ports, panel_labels(self.plan.fabric, np.array(ports)), strict=True))
