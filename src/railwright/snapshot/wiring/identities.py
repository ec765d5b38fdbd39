"""One GUID for each node across tools, some of which know an adapter only by the GUID of a port."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import count

from railwright.fabric.model import Kind
from railwright.records.reading import Reading
from railwright.records.wiring import End, Wiring


def by_node(readings: Sequence[Reading[Wiring]]) -> list[Reading[Wiring]]:
    """The readings with node GUIDs, those that say most about their nodes first."""
    ordered = sorted(
        readings, key=lambda one: (not one.data.cables, one.data.adapters_by_port, one.data.may_be_part)
    )
    if not any(reading.data.adapters_by_port for reading in ordered):
        return ordered
    exact = [reading.data for reading in ordered if not reading.data.adapters_by_port]
    node_of = {
        end.port_guid: end.guid for w in exact for cable in w.cables for end in cable[1:3] if end.port_guid
    }
    described = {node.guid: node.description for wiring in exact for node in wiring.nodes}
    far_of = {cable.near[:2]: cable.far.guid for wiring in exact for cable in wiring.cables}
    unknown = count(-1, -1)
    cards: dict[tuple[int, str], int] = {}  # a card numbers its ports' GUIDs in a row

    def node(end: End, description: str) -> int:
        if end.guid not in node_of:
            listed = [guid for guid in (end.guid - end.port, end.guid) if described.get(guid) == description]
            own = listed[0] if listed else next(unknown) if end.guid in described else end.guid
            node_of[end.guid] = cards.setdefault((end.guid - end.port, description), own)
        return node_of[end.guid]

    result = []
    for reading in ordered:
        wiring = reading.data
        if wiring.adapters_by_port:
            nodes, guids = {record.guid: record for record in wiring.nodes}, {}
            for cable in sorted(wiring.cables, key=lambda cable: cable.near.port):
                near = nodes[cable.near.guid]
                if near.kind != Kind.SWITCH:
                    guids[near.guid] = node(cable.near, near.description)
                if cable.far.guid < 0:
                    guids.setdefault(cable.far.guid, far_of.get(cable.near[:2]) or next(unknown))
                elif cable.far_kind != Kind.SWITCH:
                    guids[cable.far.guid] = node(cable.far, cable.far_description)
            cables = [
                cable._replace(near=_moved(cable.near, guids), far=_moved(cable.far, guids))
                for cable in wiring.cables
            ]
            far_of = {cable.near[:2]: cable.far.guid for cable in cables} | far_of
            records = [record._replace(guid=guids.get(record.guid, record.guid)) for record in wiring.nodes]
            wiring = replace(wiring, nodes=records, cables=cables)
        result.append(replace(reading, data=wiring))
    return result


def _moved(end: End, guids: dict[int, int]) -> End:
    return end._replace(guid=guids[end.guid]) if end.guid in guids else end
