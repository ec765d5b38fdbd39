"""Join the records of one or more dumps: each node once, each cable once, and warnings about the rest."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

from railwright.base.errors import RailwrightError, counted, quoted
from railwright.base.notes import Note, NoteCode, warning
from railwright.catalog.sections import Catalog
from railwright.fabric.table import NONE
from railwright.records.reading import Reading
from railwright.records.wiring import CableRecord, End, NodeRecord, Wiring
from railwright.snapshot.wiring.dumps import Dumps


@dataclass(slots=True)
class Cable:
    """One cable, with the dump and line that first list it."""

    reading: Reading[Wiring]
    line: int
    a: End
    b: End
    lanes: int
    speed: str
    rate_gbps: float

    @property
    def place(self) -> str:
        return f"{self.reading.file}:{self.line}"


@dataclass
class Merged:
    """The nodes and cables of all the dumps, each once."""

    nodes: dict[int, NodeRecord] = field(default_factory=dict)  # by GUID
    cables: list[Cable] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    transport: str = "infiniband"

    def nodes_by_port_guid(self) -> dict[int, int]:
        """The node GUID of each cabled port whose own GUID is known."""
        return {
            end.port_guid: end.guid for cable in self.cables for end in (cable.a, cable.b) if end.port_guid
        }


def merge(dumps: Dumps, catalog: Catalog) -> Merged:
    """Merge the dumps. One that contradicts itself is refused. Of two that conflict, the first is taken."""
    readings = dumps.readings
    merged = Merged(notes=list(dumps.notes), transport="roce" if dumps.is_from_lldp else "infiniband")
    for reading in readings:
        _add_nodes(merged, reading)
    lane_gbps = catalog.lane_rates_gbps()
    at_port: dict[tuple[int, int], Cable] = {}
    disputed: list[str] = []
    conflicts: dict[frozenset[tuple[int, int]], str] = {}
    for reading in readings:
        for record in reading.data.cables:
            near, far = record.near[:2], record.far[:2]
            at_near, at_far = at_port.get(near), at_port.get(far)
            rate_gbps = record.lanes * lane_gbps.get(record.speed, math.nan) if record.lanes > 0 else math.nan
            rate_gbps = record.rate_gbps or rate_gbps
            cable = at_near or at_far
            if cable is None:
                at_port[near] = at_port[far] = _add_cable(merged, reading, record, rate_gbps)
            elif at_near is not at_far or near == far:
                place = f"{reading.file}:{record.line}"
                clash = f"{place}: this cable shares a port with another one, at {cable.place}"
                if cable.reading is reading:
                    raise RailwrightError(
                        f"{clash}. The dump is damaged, or mixes two moments. Take it again."
                    )
                conflicts.setdefault(frozenset((near, far)), clash)
            elif _update(cable, reading, record, rate_gbps):
                disputed.append(f"{reading.file}:{record.line}")
    if conflicts:
        text = (
            f"{next(iter(conflicts.values()))}, which is taken, as their order is unknown. The dumps "
            f"conflict on {counted(len(conflicts), 'cable')}; `railwright verify` compares two."
        )
        merged.notes.append(Note(text, NoteCode.CONFLICTING_DUMPS))
    if dumps.lost:
        first, links = dumps.lost[0], counted(len(dumps.lost), "link is", "links are")
        merged.notes.append(
            warning(
                f"{first.missing_from.file}:{first.line}: {links} down here, and left out. "
                f"{first.seen_in.file}:{first.cable.line} shows one up, and is not known to be later."
            )
        )
    merged.notes += [Note(sign.sentence, NoteCode.TRUNCATED_DUMP) for sign in dumps.truncated]
    merged.notes += _warnings(merged, disputed, readings)
    return merged


def _add_nodes(merged: Merged, reading: Reading[Wiring]) -> None:
    renamed = []
    for node in reading.data.nodes:
        first = merged.nodes.setdefault(node.guid, node)
        if first is node:
            continue
        if first.kind != node.kind and not reading.data.adapters_by_port:
            kinds = f"{node.kind.name.lower()} here and as {first.kind.name.lower()} elsewhere"
            raise RailwrightError(f"{reading.file}:{node.line}: GUID {node.guid:#018x} appears as {kinds}.")
        if first.description and node.description and first.description.split() != node.description.split():
            renamed.append((node, first))
        merged.nodes[node.guid] = first._replace(
            description=first.description or node.description,
            port_count=max(first.port_count, node.port_count),
        )
    if renamed:
        node, first = renamed[0]
        merged.notes.append(
            warning(
                f"{reading.file}:{node.line}: the dumps conflict on the names of "
                f"{counted(len(renamed), 'node')}, such as {quoted(node.description)}, for which "
                f"{quoted(first.description)} is taken."
            )
        )
    if reading.warnings:
        line, problem = min(reading.warnings)
        more = f", and {len(reading.warnings) - 1:,} more such signs" if len(reading.warnings) > 1 else ""
        merged.notes.append(
            warning(f"{reading.file}:{line}: the dump may be incomplete: {problem.rstrip('.')}{more}.")
        )


def _add_cable(merged: Merged, reading: Reading[Wiring], record: CableRecord, rate_gbps: float) -> Cable:
    """Add the first sighting of a cable, and its far node if no dump lists that."""
    far = record.far
    if far.guid not in merged.nodes:
        merged.nodes[far.guid] = NodeRecord(
            record.line, record.far_kind, far.guid, record.far_description, lid=far.lid
        )
    _check_ports(reading, record, merged.nodes)
    cable = Cable(reading, record.line, record.near, far, record.lanes, record.speed, rate_gbps)
    merged.cables.append(cable)
    return cable


def _check_ports(reading: Reading[Wiring], record: CableRecord, nodes: dict[int, NodeRecord]) -> None:
    if record.near[:2] == record.far[:2]:
        raise RailwrightError(f"{reading.file}:{record.line}: port {record.near.port} is cabled to itself.")
    for end in (record.near, record.far):
        node = nodes[end.guid]
        if node.port_count != NONE and end.port > node.port_count:
            if reading.data.adapters_by_port:  # the count was only that of the ports listed
                nodes[end.guid] = node._replace(port_count=end.port)
                continue
            raise RailwrightError(
                f"{reading.file}:{record.line}: {quoted(node.description)} has "
                f"{counted(node.port_count, 'port')}, so it has no port {end.port}."
            )


def _update(cable: Cable, reading: Reading[Wiring], record: CableRecord, rate_gbps: float) -> bool:
    """Add a second sighting of a cable. Return whether it gives another rate."""
    if record.near[:2] == cable.b[:2] and reading is cable.reading:
        cable.b = record.near  # a port's own line is the one with its LMC
    differs = abs(rate_gbps - cable.rate_gbps) > 0
    if rate_gbps < cable.rate_gbps or (math.isnan(cable.rate_gbps) and not math.isnan(rate_gbps)):
        cable.lanes, cable.speed, cable.rate_gbps = record.lanes, record.speed, rate_gbps
    return differs


def _warnings(merged: Merged, disputed: list[str], readings: Sequence[Reading[Wiring]]) -> list[str]:
    rateless = [cable.place for cable in merged.cables if math.isnan(cable.rate_gbps)]
    cabled = {end.guid for cable in merged.cables for end in (cable.a, cable.b)}
    nodes = ((reading.file, node) for reading in readings for node in reading.data.nodes)
    notes = []
    is_dump = merged.transport == "infiniband"
    if (
        cabled
        and is_dump
        and (alone := [f"{file}:{node.line}" for file, node in nodes if node.guid not in cabled])
    ):
        count = counted(len(alone), "node is", "nodes are")
        notes.append(
            warning(
                f"{alone[0]}: the dump may be incomplete: {count} listed without any link, starting here."
            )
        )
    if disputed:
        count = counted(len(disputed), "link is", "links are")
        notes.append(
            warning(f"{disputed[0]}: {count} listed with two rates, starting here. The lower is taken.")
        )
    if rateless and not is_dump:
        notes.append(
            warning(
                f"{rateless[0]}: the speed of {counted(len(rateless), 'link')} is unknown, starting here. "
                "LLDP seldom gives it. Add the status of the switches' interfaces."
            )
        )
    elif rateless:
        notes.append(
            warning(
                f"{rateless[0]}: {counted(len(rateless), 'link is', 'links are')} of unknown width or speed, "
                "starting here. An old tool cannot name a new speed."
            )
        )
    return notes
