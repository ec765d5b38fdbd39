"""The switches and hosts that LLDP tables come from or mention, and what is known of their interfaces.

A neighbour called `localhost`, or by a name that several machines share, has no name. Its MAC is then looked
for among the GUIDs in the hosts' `ibstat`.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import PurePath
from typing import Any

from railwright.base.hostlist import HostNames, short_name
from railwright.fabric.interfaces import MAC, NETDEV, Role, full_name, interface_key, role_of, system_of
from railwright.fabric.systems import System, described_system
from railwright.records.ethernet import InterfaceState, InterfaceStates, Neighbour, Neighbours
from railwright.records.ports import GidTable
from railwright.records.reading import Reading, Readings
from railwright.records.system import Netdevs
from railwright.records.wiring import NO_HOST_NAME
from railwright.snapshot.attribution import known_name_in
from railwright.snapshot.host import Host
from railwright.snapshot.order import is_before, oldest_first


@dataclass(eq=False)
class Station:
    """A switch or a host, which LLDP calls a station."""

    name: str  # empty if nothing names it
    is_switch: bool = False
    system: System | None = None
    tables: list[Reading[Neighbours]] = field(default_factory=list)  # its own, that are current
    statuses: list[Reading[InterfaceStates]] = field(default_factory=list)
    host: Host | None = None  # if a host's own outputs are given
    learned_aliases: dict[str, str] = field(default_factory=dict)  # by interface, from its neighbours

    @property
    def rows(self) -> list[Neighbour]:
        return [row for table in self.tables for row in table.data.neighbours]

    @property
    def is_whole(self) -> bool:
        """Whether one of its tables lists every neighbour."""
        return any(map(_is_whole, self.tables))

    @cached_property
    def states(self) -> dict[str, tuple[Reading[Any], InterfaceState]]:
        """The current state of each interface. Of two in unknown order, the one that is down is taken."""
        found: dict[str, tuple[Reading[Any], InterfaceState]] = {}
        for reading in oldest_first(self.statuses):
            for state in reading.data.interfaces:
                name = full_name(state.interface, self.system)
                if name not in found or state.is_up is False:
                    found[name] = reading, state
                elif state.is_up is not None:
                    earlier, known = found[name]
                    if known.is_up is None or is_before(earlier, reading):
                        found[name] = reading, state
        return found

    @cached_property
    def interfaces(self) -> dict[str, str]:
        """Its interfaces, by the `interface_key` of each name, alias, MAC and ifIndex of theirs."""
        states = [
            (full_name(state.interface, self.system), state)
            for reading in self.statuses
            for state in reading.data.interfaces
        ]
        listed = (row.interface for row in self.rows)
        found = {interface_key(name): full_name(name, self.system) for name in listed}
        macs = Counter(mac for _, mac in {(name, state.mac) for name, state in states})
        for name, state in states:
            for other in (state.alias, state.index, state.mac if macs[state.mac] == 1 else None):
                if other:
                    found[interface_key(str(other))] = name
        return found | {interface_key(name): name for name, _ in states}

    @cached_property
    def aliases(self) -> dict[str, str]:
        """SONiC's alias of each interface, as its status gives it."""
        states = (state for reading in self.statuses for state in reading.data.interfaces)
        return {full_name(one.interface, self.system): one.alias for one in states if one.alias}

    @cached_property
    def rdma_ports(self) -> dict[str, tuple[str, int]]:
        """A host's RDMA device and port, by netdev."""
        if not self.host:
            return {}
        gids = (gid for reading in self.host.of(GidTable) for gid in reading.data.gids)
        netdevs = (one for reading in self.host.of(Netdevs) for one in reading.data.netdevs)
        found = {gid.netdev: (gid.device, gid.port or 1) for gid in gids if gid.netdev}
        return found | {one.interface: (one.device, one.port) for one in netdevs}


class Stations:
    """Every station, each once however its name is spelled."""

    def __init__(self, readings: Readings, hosts: Collection[Host]) -> None:
        tables, statuses = readings.of(Neighbours), readings.of(InterfaceStates)
        heard = [one for table in tables for one in table.data.neighbours]
        self._by_start: dict[str, list[Station]] = {}
        self._by_chassis = _names_by_chassis(heard)
        spellings = list(dict.fromkeys(filter(None, (_name_of(one) for one in heard if not one.is_name_cut))))
        owners = _owners([*tables, *statuses], spellings)
        given = [*owners.values(), *(host.name for host in hosts if host.name)]
        self._spelled = _one_spelling(list(dict.fromkeys(given)), spellings)
        self.by_name = {name: Station(name) for name in self._spelled.values()}

        for table in tables:
            self.named(owners[table.file, table.host]).tables.append(table)
        for status in statuses:
            self.named(owners[status.file, status.host]).statuses.append(status)
        for host in hosts:
            if host.name:
                self.named(host.name).host = host
        for station in self.by_name.values():
            station.tables = _current(station.tables)
        self._name_by_reflection({self._spelled[name] for name in spellings})
        self._classify(heard)

    def named(self, name: str) -> Station:
        return self.by_name[self._spelled[name]]

    def of(self, neighbour: Neighbour) -> Station | None:
        """The station that a neighbour is, or None if it has no name, or a cut one that fits several."""
        name = _name_of(neighbour) or self._by_chassis.get(neighbour.chassis_id)
        if not name:
            return None
        if name in self._spelled and not neighbour.is_name_cut:
            return self.named(name)
        fitting = self.starting_with(name)
        if not fitting:
            self._spelled[name] = name
            self.by_name[name] = fitting_station = Station(name, is_switch=_is_switch(neighbour))
            self._by_start[name] = [fitting_station]
            return fitting_station
        return fitting[0] if len(fitting) == 1 else None

    def starting_with(self, cut: str) -> list[Station]:
        """The stations that a cut name could mean."""
        if cut not in self._by_start:
            start = cut.lower()
            names = [name for name in self._spelled if name.lower().startswith(start)]
            if "." in start:  # only its domain is cut
                names += [name for name in self._spelled if name.lower() == start.partition(".")[0]]
            self._by_start[cut] = list(dict.fromkeys(map(self.named, names)))
        return self._by_start[cut]

    def _name_by_reflection(self, heard: set[str]) -> None:
        """Give a table the name that its neighbours call it, where its folder has another, or an address."""
        unheard = [one for one in self.by_name.values() if one.tables and one.name not in heard]
        if not unheard:
            return
        # By the two ports of a cable: who lists it, and the neighbour without a table that it leads to.
        listed = defaultdict(list)
        for station in list(self.by_name.values()):
            for row in station.rows:
                if (far := self.of(row)) and not far.tables:
                    listed[_port_keys(row)].append((station, far))
        twins = {}
        for station in unheard:
            fitting = []
            for row in station.rows:
                far = self.of(row)
                reflections = listed.get(_port_keys(row)[::-1], ())
                fitting.append(
                    {
                        twin
                        for near, twin in reflections
                        if near is far or (near is not station and _is_address(near.name))
                    }
                )
            if any(fitting) and len(common := set.intersection(*filter(None, fitting))) == 1:
                twins[station] = common.pop()
        claims = Counter(twins.values())
        renamed = {station.name: twin.name for station, twin in twins.items() if claims[twin] == 1}
        for old, new in renamed.items():
            station, twin = self.by_name.pop(old), self.by_name[new]
            twin.tables, twin.statuses = station.tables, [*twin.statuses, *station.statuses]
            twin.host = twin.host or station.host
        self._spelled = {spelling: renamed.get(name, name) for spelling, name in self._spelled.items()}
        self._by_start.clear()

    def _classify(self, heard: Iterable[Neighbour]) -> None:
        """Tell switches from hosts. A station's own output counts before what its neighbours say."""
        for station in self.by_name.values():
            own = [row.interface for row in station.rows]
            readings: list[Reading[Any]] = [*station.tables, *station.statuses]
            station.system = next((one.system for one in readings if one.system), None) or system_of(own)
            has_front_panel = any(role_of(name) is Role.FRONT_PANEL for name in own)
            station.is_switch = bool(station.system) or has_front_panel
        for one in heard:
            far = self.of(one)
            if not far or far.system:
                continue
            if not far.is_switch and not far.tables and not (far.host and far.host.ports):
                far.is_switch = _is_switch(one)
            if far.is_switch:
                far.system = described_system(one.system_description) or system_of([one.port_id or ""])


def _is_whole(table: Reading[Neighbours]) -> bool:
    return not (table.data.is_cut_short or table.data.is_one_interface or table.warnings)


def _current(tables: list[Reading[Neighbours]]) -> list[Reading[Neighbours]]:
    """The tables that no later, whole one replaces, the latest first."""
    whole = list(filter(_is_whole, tables))
    kept = [table for table in tables if not any(is_before(table, other) for other in whole)]
    return oldest_first(kept[::-1])[::-1]


def _name_of(neighbour: Neighbour) -> str:
    """A neighbour's own name. One that has no system name may give its name as its chassis id."""
    name = neighbour.name or neighbour.chassis_id or ""
    is_nameless = MAC.fullmatch(name) or name.lower() in NO_HOST_NAME or name.isdecimal()
    if is_nameless or (not neighbour.name and not re.fullmatch(r"[A-Za-z][\w.-]*", name)):
        return ""
    return name.rstrip(".")


def _names_by_chassis(heard: Iterable[Neighbour]) -> dict[str | None, str]:
    names = defaultdict(set)
    for one in heard:
        if one.chassis_id and not one.is_name_cut and (name := _name_of(one)):
            names[one.chassis_id].add(name)
    return {chassis: found.pop() for chassis, found in names.items() if len(found) == 1}


def _owners(readings: Iterable[Reading[Any]], heard: Iterable[str]) -> dict[tuple[str, str], str]:
    """Whose output each reading is, by its file and host. A loose file is named after its station."""
    known = {short_name(name) for name in heard}
    owners = {}
    for reading in readings:
        named = reading.host or known_name_in(reading.file, known) or PurePath(reading.file).stem
        owners[reading.file, reading.host] = named
    return owners


def _one_spelling(given: list[str], heard: list[str]) -> dict[str, str]:
    """The name to use for each spelling. A domain is overlooked unless two names differ only in it."""
    names = list(dict.fromkeys((*given, *heard)))
    alike = defaultdict(list)
    for name in names:
        alike[short_name(name)].append(name)
    spelled = {}
    for group in alike.values():
        fullest: list[str] = []
        for name in sorted(group, key=len, reverse=True):
            if len(HostNames(fullest).matches(name)) != 1:
                fullest.append(name)
        first: dict[int | None, str] = {}
        for name in group:
            spelled[name] = first.setdefault(HostNames(fullest).get(name), name)
    return spelled


def _is_address(name: str) -> bool:
    return re.fullmatch(r"[\d._-]+", name) is not None


def _port_keys(row: Neighbour) -> tuple[str, str]:
    """The near and the far port of a row, before anything is known of the far station."""
    port_id = row.port_id or ""
    is_name = not (MAC.fullmatch(port_id) or port_id.isdecimal())
    return interface_key(row.interface), interface_key(port_id if is_name else row.port_description or "")


def _is_switch(neighbour: Neighbour) -> bool:
    """Capabilities come last, as lldpd calls any host that forwards or runs Docker a router or a bridge."""
    port_id, description = neighbour.port_id or "", neighbour.port_description or ""
    if described_system(neighbour.system_description) or role_of(port_id) is Role.FRONT_PANEL:
        return True
    if NETDEV.fullmatch(port_id) or NETDEV.fullmatch(description):
        return False
    if role_of(description) is Role.FRONT_PANEL and (MAC.fullmatch(port_id) or port_id.isdecimal()):
        return True
    is_linux = MAC.fullmatch(port_id) or "linux" in (neighbour.system_description or "").lower()
    return port_id.isdecimal() or ("bridge" in (neighbour.capabilities or ()) and not is_linux)
