"""Forwarding tables that were read, as a fabric's routes."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from railwright.base.errors import counted
from railwright.base.notes import warning
from railwright.fabric.model import LAST_UNICAST_LID, Fabric, Kind
from railwright.fabric.routes import NO_PORT, Routes
from railwright.fabric.table import Ints
from railwright.records.reading import Reading
from railwright.records.tables import Tables

IMPORTED = "imported"

_HIGHEST_DUMPED_PORT = 127


def attach_tables(fabric: Fabric, readings: Sequence[Reading[Tables]]) -> Fabric:
    """The fabric with the tables as its routes, and notes on those that are missing or conflict."""
    devices, ports = fabric.devices, fabric.ports
    switches = np.flatnonzero(fabric.has_kind(Kind.SWITCH))
    row = {guid: i for i, guid in enumerate(devices.guid[switches].tolist()) if guid}
    notes = [
        warning(f"{reading.file}:{line}: {problem}.")
        for reading in readings
        for line, problem in reading.warnings[:3]
    ]
    found = [(reading.file, table) for reading in readings for table in reading.data.tables]
    if unmatched := [f"{file}:{table.line}" for file, table in found if table.guid not in row]:
        notes.append(
            warning(
                f"{unmatched[0]}: {counted(len(unmatched), 'table is', 'tables are')} of switches that the "
                "wiring lacks."
            )
        )
    if len(unmatched) == len(found):
        return replace(fabric, notes=(*fabric.notes, *notes))

    # The LIDs that the tables give are as old as their entries, so they override the dump's.
    stated = {guid: lid for reading in readings for guid, lid in reading.data.port_lids.items()}
    is_switch = devices.kind[ports.device] == Kind.SWITCH
    switch_lids = _lids(devices.guid[switches], devices.lid[switches], stated)
    lids = switch_lids, _lids(np.where(is_switch, 0, ports.guid), ports.lid, stated)
    top = max(int(lids[0].max()), int((lids[1] + (1 << ports.lmc.astype(int)) - 1).max(initial=0)))
    width = max(top + 1, *(len(table.ports) for _, table in found))
    tables, known = np.full((len(switches), width), NO_PORT, np.uint8), np.zeros(len(switches), np.int32)
    differing = []
    for file, table in found:
        if (switch := row.get(table.guid)) is not None:
            entries, both = np.frombuffer(table.ports, np.uint8), min(known[switch], len(table.ports))
            if (tables[switch, 1:both] != entries[1:both]).any():
                differing.append(f"{file}:{table.line}")
            elif (reach := width if table.whole else len(entries)) > known[switch]:
                tables[switch, : len(entries)], known[switch] = entries, reach
    if differing:
        notes.append(
            warning(
                f"{differing[0]}: {counted(len(differing), 'table conflicts', 'tables conflict')} with an "
                "earlier one, which is taken."
            )
        )
    known[known > top] = width  # what is missing is no port's LID
    if omitted := _omitted_by_dump_fts(fabric, switches, lids, tables, known):
        known[list(omitted)] = list(omitted.values())
        notes.append(
            warning(
                f"dump_fts leaves out the entries for ports above {_HIGHEST_DUMPED_PORT}, as it seems to "
                f"have on {counted(len(omitted), 'switch', 'switches')}. OpenSM's opensm-lfts.dump has them "
                "all."
            )
        )
    if short := int((known < width).sum()):
        notes.append(
            warning(
                f"The forwarding tables of {short:,} of the {len(switches):,} switches are missing or cut "
                "short."
            )
        )
    routes = Routes(IMPORTED, switches, lids[0], lids[1], tables, known)
    return replace(fabric, routes=routes, notes=(*fabric.notes, *notes))


def _lids(guids: Ints, own: Ints, stated: dict[int, int]) -> Ints:
    pairs = zip(guids.tolist(), own.tolist(), strict=True)
    lids = np.array([stated.get(guid, lid) if guid else lid for guid, lid in pairs], np.int32)
    return np.where(lids <= LAST_UNICAST_LID, lids, 0)


def _omitted_by_dump_fts(
    fabric: Fabric, switches: Ints, lids: Sequence[Ints], tables: Ints, known: Ints
) -> dict[int, int]:
    """For each switch that has cables on high ports and no entry for any, the first LID that it lacks."""
    subnet, ports = fabric.devices.subnet, fabric.ports
    owned = np.concatenate(lids)
    subnets = np.append(subnet[switches], subnet[ports.device[np.arange(len(ports)) ^ 1]])
    first = {}
    has_high_ports = np.isin(switches, ports.device[ports.number > _HIGHEST_DUMPED_PORT])
    for switch in np.flatnonzero(has_high_ports).tolist():
        table = tables[switch]
        wanted = owned[(subnets == subnets[switch]) & (owned > 0) & (owned < known[switch])]
        lacking = wanted[table[wanted] == NO_PORT]
        if len(lacking) and not ((table > _HIGHEST_DUMPED_PORT) & (table != NO_PORT)).any():
            first[switch] = int(lacking.min())
    return first
