"""Several dumps of the wiring: which of their links are current, and which dumps are truncated.

Dumps of different subnets, or of parts of a fabric, add up. Where two cover the same switch, the later one
wins. If their order is unknown, a link that either shows to be down is down.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple, TypeAlias

from railwright.base.errors import counted
from railwright.fabric.model import Kind
from railwright.records.reading import Reading
from railwright.records.wiring import CableRecord, Wiring
from railwright.snapshot.citation import Evidence
from railwright.snapshot.link_state import LinkState, port_state
from railwright.snapshot.order import is_before, oldest_first
from railwright.snapshot.wiring.identities import by_node

NodePort: TypeAlias = tuple[int, int]  # a node's GUID and a port's number

_OWN_SHARE = 0.1  # two dumps that each have more of their nodes to themselves cover different parts


@dataclass(frozen=True)
class LostLink:
    """A link that one dump has, and that another, which is not the earlier, shows to be down."""

    cable: CableRecord
    seen_in: Reading[Wiring]
    missing_from: Reading[Wiring]
    line: int  # of `missing_from`


class OpenPort(NamedTuple):
    """An Ethernet switch's port that has no link in the wiring."""

    number: int
    interface: str
    alias: str
    is_up: bool | None  # if it is, its neighbour is silent, or is no part of the backend


@dataclass(frozen=True)
class Dumps:
    """The dumps in the evidence, with node GUIDs and without what has been superseded."""

    readings: list[Reading[Wiring]]  # the fullest formats first, and then the latest
    lost: list[LostLink]
    truncated: list[Evidence]  # where each truncated dump first shows it
    whole_switches: frozenset[int]  # by GUID: those of which some dump lists every link
    open_ports: Mapping[int, Sequence[OpenPort]] = field(default_factory=dict)  # by the switch's GUID
    notes: tuple[str, ...] = ()

    @property
    def is_from_lldp(self) -> bool:
        return any(reading.data.transport == "roce" for reading in self.readings[:1])

    @property
    def is_from_exporters(self) -> bool:
        """Whether only exporters give cables. What they lack may well be there."""
        return all(reading.data.may_be_part for reading in self.readings if reading.data.cables)


class _Dump:
    """One dump, indexed."""

    def __init__(self, reading: Reading[Wiring]) -> None:
        self.reading, self.wiring = reading, reading.data

    @cached_property
    def listed_ports(self) -> set[NodePort]:
        """The cabled ports that have a line of their own."""
        return {cable.near[:2] for cable in self.wiring.cables}

    @cached_property
    def cable_at(self) -> dict[NodePort, CableRecord]:
        return {end[:2]: cable for cable in self.wiring.cables for end in (cable.far, cable.near)}

    @cached_property
    def down_lines(self) -> dict[NodePort, int]:
        notes = self.wiring.port_notes
        return {(n.guid, n.port): n.line for n in notes if port_state(n.state) is LinkState.DOWN}

    @cached_property
    def kinds(self) -> dict[int, Kind]:
        """Of every node that it lists or mentions, by GUID."""
        mentioned = {cable.far.guid: cable.far_kind for cable in self.wiring.cables}
        return mentioned | {node.guid: node.kind for node in self.wiring.nodes}

    @cached_property
    def loose_ends(self) -> list[CableRecord]:
        """The links that the tool would have listed from their far end too."""
        listed_from = self.wiring.lists_links_from
        if listed_from == "one end":
            return []
        return [
            cable
            for cable in self.wiring.cables
            if cable.far[:2] not in self.listed_ports
            and (listed_from == "both ends" or cable.far_kind == Kind.SWITCH)
        ]

    @cached_property
    def whole_switches(self) -> dict[int, int]:
        """The line of each switch of which it lists every link, by GUID."""
        nodes = sorted(self.wiring.nodes, key=lambda node: node.line)
        if not self.wiring.cables or self.wiring.is_cut_short or self.wiring.may_be_part:
            return {}
        if any(line < nodes[-1].line for line, _ in self.reading.warnings):
            return {}  # the tool met errors, or lines are damaged
        partial = {cable.far.guid for cable in self.loose_ends}
        if self.loose_ends or self.reading.warnings:
            partial.add(nodes[-1].guid)
        return {n.guid: n.line for n in nodes if n.kind == Kind.SWITCH and n.guid not in partial}

    def covers(self, other: "_Dump") -> bool:
        """Whether this is a view of the same fabric, and not of a part that merely touches the other's."""
        lost, gained = other.kinds.keys() - self.kinds.keys(), self.kinds.keys() - other.kinds.keys()
        if min(len(lost), len(gained)) > _OWN_SHARE * len(other.kinds):
            own_kinds = {other.kinds[guid] for guid in lost} & {self.kinds[guid] for guid in gained}
            if Kind.SWITCH in own_kinds:
                return False
        if 2 * len(lost) < len(other.kinds):
            return True
        is_discovery = not self.wiring.adapters_by_port and not self.loose_ends
        return is_discovery and is_before(other.reading, self.reading)


def dumps_of(readings: Sequence[Reading[Wiring]]) -> Dumps:
    """Compare some dumps, and keep the links that are current."""
    dumps = [_Dump(reading) for reading in by_node(oldest_first(readings[::-1])[::-1])]
    lost: dict[frozenset[NodePort], LostLink] = {}
    current = [dump.reading for dump in dumps]
    if len(dumps) > 1:
        # Each host's bundle may hold the same dump, and the latest of them speaks for all.
        views = {(frozenset(d.wiring.cables), frozenset(d.wiring.port_notes)): d for d in reversed(dumps)}
        current = [_without_superseded(dump, list(reversed(views.values())), lost) for dump in dumps]
        current = _without_lost_nodes(current, dumps)
    cabled = {end[:2] for reading in current for cable in reading.data.cables for end in cable[1:3] if lost}
    return Dumps(
        current,
        [link for ends, link in lost.items() if ends.isdisjoint(cabled)],
        [sign for dump in dumps if (sign := _truncation(dump, dumps))],
        frozenset(guid for dump in dumps for guid in dump.whole_switches),
    )


def _without_superseded(
    dump: _Dump, others: list[_Dump], lost: dict[frozenset[NodePort], LostLink]
) -> Reading[Wiring]:
    """The dump without what the others supersede. Its links that have gone are added to `lost`."""
    cables, notes = dump.wiring.cables, dump.wiring.port_notes
    for other in others:
        is_unrelated = other is dump or other.kinds.keys().isdisjoint(dump.kinds)
        if is_unrelated or is_before(other.reading, dump.reading):
            continue
        is_later = is_before(dump.reading, other.reading)
        down_lines, whole = other.down_lines, other.whole_switches if other.covers(dump) else {}
        kept = []
        for cable in cables:
            near, far = cable.near[:2], cable.far[:2]
            if there := other.cable_at.get(near) or other.cable_at.get(far):
                if not is_later:
                    kept.append(cable)  # `merge` reports any conflict, and takes the lower rate
                elif {near, far} == {there.near[:2], there.far[:2]}:
                    kept.append(
                        cable._replace(lanes=there.lanes, speed=there.speed) if there.speed else cable
                    )
                continue
            down_line = down_lines.get(near) or down_lines.get(far)
            if line := down_line or whole.get(near[0]) or whole.get(far[0]):
                lost.setdefault(frozenset((near, far)), LostLink(cable, dump.reading, other.reading, line))
            else:
                kept.append(cable)
        cables = kept
        if is_later:
            notes = [
                note
                for note in notes
                if (note.guid, note.port) not in other.cable_at
                or not (other.wiring.gives_states or (note.guid, note.port) in dump.down_lines)
            ]
    return replace(dump.reading, data=replace(dump.wiring, cables=cables, port_notes=notes))


def _without_lost_nodes(current: list[Reading[Wiring]], dumps: list[_Dump]) -> list[Reading[Wiring]]:
    """A node that has lost all its links has left the fabric."""
    before = {guid for dump in dumps for guid, _ in dump.cable_at}
    gone = before - {end.guid for reading in current for cable in reading.data.cables for end in cable[1:3]}
    return [
        replace(one, data=replace(one.data, nodes=[node for node in one.data.nodes if node.guid not in gone]))
        for one in current
    ]


def _is_sweep(dump: _Dump) -> bool:
    return bool(dump.wiring.cables) and not dump.wiring.may_be_part


def _truncation(dump: _Dump, dumps: list[_Dump]) -> Evidence | None:
    """The first sign that a dump lacks what no other makes up for. An earlier run of its tool does not."""
    reading = dump.reading
    if dump.wiring.is_cut_short:
        return Evidence(reading.file, reading.last_line, "the dump is truncated: it ends inside a section")
    if dump.wiring.may_be_part and dump is dumps[0] and not any(map(_is_sweep, dumps)):
        return Evidence(reading.file, reading.first_line, "an exporter may cover only part of the fabric")
    loose = dump.loose_ends
    for other in filter(_is_sweep, dumps):
        is_older_run = other.reading.format == reading.format and is_before(other.reading, reading)
        if loose and other is not dump and (other.loose_ends or not is_older_run):
            listed = other.listed_ports if other.loose_ends else other.cable_at
            loose = [cable for cable in loose if cable.far[:2] not in listed]
    if not loose:
        return None
    links = counted(len(loose), "link is", "links are")
    note = f"the dump is truncated, or covers only part of the fabric: {links} listed from one end only"
    return Evidence(reading.file, loose[0].line, note)
