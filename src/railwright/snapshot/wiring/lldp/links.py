"""The links that LLDP shows, each once, as `Dumps`."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from itertools import count
from typing import Any, TypeAlias

from railwright.base.errors import counted
from railwright.base.hostlist import brief, natural_key
from railwright.base.notes import Note, NoteCode, warning
from railwright.fabric.interfaces import MAC, Role, port_numbers, positions_of, role_of
from railwright.fabric.model import Kind
from railwright.records.ethernet import Neighbours
from railwright.records.reading import Reading, Readings
from railwright.records.wiring import CableRecord, End, NodeRecord, Wiring
from railwright.snapshot.citation import Evidence
from railwright.snapshot.host import Host
from railwright.snapshot.order import is_before
from railwright.snapshot.wiring.dumps import Dumps, LostLink, OpenPort
from railwright.snapshot.wiring.lldp.sightings import Sighting, backend_sightings, sightings_of
from railwright.snapshot.wiring.lldp.stations import Station, Stations
from railwright.snapshot.wiring.naming import UNNAMED

_Port: TypeAlias = tuple[Station, str]

_MANAGEMENT_GBPS = 1  # no faster than this, beside links of `_BACKEND_GBPS`, a link is for management
_BACKEND_GBPS = 100


def dumps_of_lldp(readings: Readings, hosts: Collection[Host]) -> Dumps:
    """The backend's links in the LLDP tables. A link that only one of its ends lists counts."""
    if not readings.of(Neighbours):
        return Dumps([], [], [], frozenset())
    stations = Stations(readings, hosts)
    heard = sightings_of(stations)
    backend = _without_slow_links(backend_sightings(heard))
    cables, conflicts = _one_per_port(backend)
    nodes = _Nodes(cables, heard, stations)

    wirings = {id(one.table): one.table.holding(_wiring()) for one in cables}
    lost, listed = [], set()
    for one in cables:
        reading, cable = wirings[id(one.table)], nodes.cable(one)
        if down := _down_since(one):
            lost.append(LostLink(cable, reading, down[0].holding(_wiring()), down[1]))
            nodes.open(one)
        else:
            reading.data.cables.append(cable)
        for end in (cable.near, cable.far):
            record = nodes.records[end.guid]
            is_own = end is cable.near and (end.guid, id(reading)) not in listed
            if is_own or (record.kind == Kind.SWITCH and (end.guid, 0) not in listed):
                reading.data.nodes.append(record._replace(line=cable.line))
                listed |= {(end.guid, id(reading)), (end.guid, 0)}
    cut = [table for station in nodes.switches for table in station.tables if table.data.is_cut_short]
    return Dumps(
        list(wirings.values()),
        lost,
        [Evidence(table.file, table.last_line, "the table of neighbours is cut short") for table in cut],
        frozenset(guid for station, guid in nodes.switches.items() if station.is_whole),
        nodes.open_ports,
        tuple(_notes(backend, conflicts, nodes, left_out=len(heard) - len(backend))),
    )


def _wiring() -> Wiring:
    return Wiring(lists_links_from="one end", transport="roce")


def _rate_gbps(one: Sighting) -> float | None:
    """The lower of the rates that the two ends give, or else the one that the neighbour advertises."""
    rates = []
    for station, port in ((one.near, one.near_port), (one.far, one.far_port)):
        if station and port in station.states:
            state = station.states[port][1]
            rates.append(state.rate_gbps if state.is_up is not False else None)
        elif station and station.host and not station.is_switch:
            device = station.rdma_ports.get(port, (port, 1))
            own = (one for one in station.host.ports if (one.id.device, one.id.number) == device)
            rates += [one.values.rate_gbps for one in own]
    return min(filter(None, rates), default=one.row.rate_gbps or None)


def _without_slow_links(sightings: list[Sighting]) -> list[Sighting]:
    """Without the hosts' slow links, such as those of their BMCs."""
    rates = [_rate_gbps(one) or 0 for one in sightings]
    if max(rates, default=0) < _BACKEND_GBPS:
        return sightings
    return [
        one
        for one, rate in zip(sightings, rates, strict=True)
        if not 0 < rate <= _MANAGEMENT_GBPS or (one.near.is_switch and one.far and one.far.is_switch)
    ]


def _one_per_port(sightings: list[Sighting]) -> tuple[list[Sighting], list[Sighting]]:
    """The best sighting of each cable, and the named ones that contradict those.

    A port may have a second neighbour, such as its NIC's firmware beside lldpd, which says less of itself.
    """
    claims = {(one.near, one.near_port, one.far, one.far_port) for one in sightings}

    def rank(one: Sighting) -> tuple[bool, ...]:
        is_mutual = (one.far, one.far_port, one.near, one.near_port) in claims
        return not is_mutual, not one.far, not one.far_port

    at_port: dict[_Port, Sighting] = {}
    cables, conflicts = [], []
    vague_from: dict[frozenset[Station], Station] = {}  # unpaired ports are counted from one side only
    for one in sorted(sightings, key=rank):
        ends = [(one.near, one.near_port)]
        if one.far and one.far_port:
            ends.append((one.far, one.far_port))
        if taken := at_port.get(ends[0]) or at_port.get(ends[-1]):
            if len(ends) == 2 and any(at_port.get(end) is not taken for end in ends):
                conflicts.append(one)
            continue
        if one.far and not one.far_port:
            if vague_from.setdefault(frozenset((one.near, one.far)), one.near) is not one.near:
                continue
        elif len(ends) == 2 and ends[0] == ends[1]:  # a loopback plug
            continue
        at_port |= dict.fromkeys(ends, one)
        cables.append(one)
    return cables, conflicts


def _down_since(one: Sighting) -> tuple[Reading[Any], int] | None:
    """The status, and its line, that shows an end to be down and is not known to be the earlier reading."""
    for station, port in ((one.near, one.near_port), (one.far, one.far_port)):
        if station and port in station.states:
            reading, state = station.states[port]
            if state.is_up is False and not is_before(reading, one.table):
                return reading, state.line
    return None


class _Nodes:
    """The switches and adapters that are cabled. LLDP has no GUIDs, so they get negative numbers."""

    def __init__(self, cables: list[Sighting], heard: list[Sighting], stations: Stations) -> None:
        self.records: dict[int, NodeRecord] = {}
        self.switches: dict[Station, int] = {}
        self.open_ports: dict[int, list[OpenPort]] = defaultdict(list)
        self.unnamed_adapters: list[str] = []  # the host of each, if that is known
        self._ids = count(-1, -1)
        self._adapters: dict[str, int] = {}
        self._ends: dict[_Port, End] = {}
        self._rdma_ports = _usual_rdma_ports(stations)

        cabled: dict[Station, list[str]] = defaultdict(list)
        for one in cables:
            cabled[one.near].append(one.near_port)
            if one.far and one.far.is_switch:
                cabled[one.far].append(_switch_port(one))
        with_neighbour = {(one.near, one.near_port) for one in heard}
        with_neighbour |= {(one.far, one.far_port) for one in heard if one.far}
        for station, ports in cabled.items():
            if station.is_switch:
                self._add_switch(station, ports, with_neighbour)
        vague = [one for one in cables if not (one.far and (one.far_port or one.far.is_switch))]
        vague.sort(key=lambda one: (natural_key(one.near.name), natural_key(one.near_port)))
        self._counts: dict[str, int] = defaultdict(int)
        self._vague_ends = {one: self._unnamed_adapter(one) for one in vague}

    def cable(self, one: Sighting) -> CableRecord:
        near = self._end(one.near, one.near_port)
        if one in self._vague_ends or not one.far:
            far = self._vague_ends[one]
        else:
            far = self._end(one.far, _switch_port(one))
        record = self.records[far.guid]
        return CableRecord(
            one.row.line, near, far, record.kind, record.description, rate_gbps=_rate_gbps(one)
        )

    def open(self, one: Sighting) -> None:
        """Count the ends of a link that has gone down among the open ports."""
        for end in self.cable(one)[1:3]:
            if end.interface:
                self.open_ports[end.guid].append(OpenPort(end.port, end.interface, end.alias, is_up=False))

    def _add(self, kind: Kind, description: str, guid: int | None = None) -> int:
        guid = next(self._ids) if guid is None or guid in self.records else guid
        self.records[guid] = NodeRecord(0, kind, guid, description)
        return guid

    def _add_switch(self, station: Station, cabled: list[str], with_neighbour: set[_Port]) -> None:
        guid = self.switches[station] = self._add(Kind.SWITCH, station.name)
        self.records[guid] = self.records[guid]._replace(system=station.system or "")
        others = [name for name in station.interfaces.values() if role_of(name) is Role.FRONT_PANEL]
        names, is_cabled = list(dict.fromkeys((*cabled, *others))), set(cabled)
        known = station.learned_aliases | station.aliases
        positions = positions_of([known.get(name, name) for name in names], station.system)
        for name, number in zip(names, port_numbers(names, positions), strict=True):
            alias = known.get(name, "")
            if name in is_cabled:
                self._ends[station, name] = End(guid, number, interface=name, alias=alias)
                continue
            is_up = station.states[name][1].is_up if name in station.states else None
            is_up = True if is_up is None and (station, name) in with_neighbour else is_up
            self.open_ports[guid].append(OpenPort(number, name, alias, is_up))

    def _end(self, station: Station, port: str) -> End:
        if station.is_switch:
            return self._ends[station, port]
        device, number = (station.rdma_ports or self._rdma_ports).get(port, (port, 1))
        name = f"{station.name} {device}"
        if name not in self._adapters:
            self._adapters[name] = self._add(Kind.ADAPTER, name)
        return End(self._adapters[name], number, alias=port)

    def _unnamed_adapter(self, one: Sighting) -> End:
        """A neighbour that does not name itself, or its port. Its chassis id may still join its ports."""
        mac = one.row.port_id if MAC.fullmatch(one.row.port_id or "") else None
        host = one.far.name if one.far else ""
        if not host and one.far_port and MAC.fullmatch(one.row.chassis_id or ""):
            host = f"{UNNAMED}-{(one.row.chassis_id or '').replace(':', '')}"
        self.unnamed_adapters.append(one.far.name if one.far else "")
        if not host:
            guid = self._add(Kind.ADAPTER, "", -int(mac.replace(":", ""), 16) - (1 << 48) if mac else None)
            return End(guid, 1, alias=mac or one.far_port)
        self._counts[host] += 1
        device = self._rdma_ports.get(one.far_port, (one.far_port, 1))[0]
        label = device or f"{UNNAMED}-{self._counts[host]}"
        return End(self._add(Kind.ADAPTER, f"{host} {label}"), 1, alias=one.far_port or mac or "")


def _switch_port(one: Sighting) -> str:
    """A far port that nothing names goes by its id, beside the port that leads to it, as ids may repeat."""
    return one.far_port or f"{one.row.port_id or 'a port'} (to {one.near.name} {one.near_port})"


def _usual_rdma_ports(stations: Stations) -> dict[str, tuple[str, int]]:
    """The RDMA port of each netdev, if all hosts that say agree. It stands in for the hosts that do not."""
    pairs = {pair for station in stations.by_name.values() for pair in station.rdma_ports.items()}
    netdevs, ports = ({pair[side] for pair in pairs} for side in (0, 1))
    return dict(pairs) if len(netdevs) == len(ports) == len(pairs) else {}


def _notes(
    sightings: list[Sighting], conflicts: list[Sighting], nodes: _Nodes, left_out: int
) -> Iterator[str]:
    yield Note("The wiring is from LLDP, which does not show a link to a silent neighbour.", NoteCode.LLDP)
    if unseen := [station.name for station in nodes.switches if not station.tables]:
        yield warning(f"Seen only from their neighbours, so their other links are unknown: {brief(unseen)}.")
        heard = {one.far for one in sightings}
        if unheard := [station.name for station in nodes.switches if station not in heard]:
            yield warning(
                f"No neighbour mentions {brief(unheard)}. If any of those is a switch above under another "
                "name, it is counted twice: name its folder as LLDP does."
            )
    if left_out:
        yield (
            f"{counted(left_out, 'LLDP neighbour is', 'LLDP neighbours are')} left out: on a management port "
            "or switch, or on a host's port that is not for RoCE."
        )
    if conflicts:
        text = (
            f"{conflicts[0].place}: {counted(len(conflicts), 'neighbour is', 'neighbours are')} on a port "
            "that has another, starting here, and left out. A cable has just moved, or a bridge passes LLDP."
        )
        yield Note(text, NoteCode.CONFLICTING_DUMPS)
    if by_order := [one.place for one in sightings if one.is_paired_by_order]:
        rows = counted(len(by_order), "neighbour names", "neighbours name")
        yield (
            f"{by_order[0]}: {rows} no known interface, starting here. Parallel cables are paired in order. "
            "The switches' status would settle it."
        )
    if hosts := sorted(set(filter(None, nodes.unnamed_adapters)), key=natural_key):
        yield (
            f"LLDP gives no interface's name for adapters of {brief(hosts)}. They are numbered in the order "
            "of their switches. The hosts' `ibstat` or `lldpctl` would name them."
        )
    if nameless := nodes.unnamed_adapters.count(""):
        yield (
            f"{counted(nameless, 'neighbour gives', 'neighbours give')} no name. Each is taken "
            "for a host's adapter. Run lldpd on the hosts, or give their `ibstat`."
        )
