"""What was read, merged into one `Fabric`."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace

from railwright.base.errors import RailwrightError, counted, listed
from railwright.base.notes import NoteCode, warning, with_code
from railwright.catalog.entries import Node
from railwright.catalog.sections import Catalog
from railwright.fabric.model import Fabric
from railwright.records.ethernet import Neighbours
from railwright.records.plans import CablingPlan
from railwright.records.reading import Readings
from railwright.records.tables import Tables
from railwright.records.wiring import NameMap
from railwright.snapshot.host import Host
from railwright.snapshot.wiring.assemble import assemble
from railwright.snapshot.wiring.dumps import Dumps
from railwright.snapshot.wiring.equip import equip
from railwright.snapshot.wiring.host_inventory import adapter_names, with_host_inventories
from railwright.snapshot.wiring.merge import Merged, merge
from railwright.snapshot.wiring.plan import assemble_plan
from railwright.snapshot.wiring.planes import fold_planes
from railwright.snapshot.wiring.tables import attach_tables

_MOST_UNREAD = 3


def fabric_of(
    name: str,
    readings: Readings,
    hosts: Collection[Host],
    dumps: Dumps,
    catalog: Catalog,
    node: Node | None,
    node_hosts: str | Iterable[str] | None = None,
    is_host: Mapping[str, bool] | None = None,
) -> Fabric:
    """The fabric in the dumps, or else in the plans. `is_host` settles which of a plan's names are hosts."""
    aliases: dict[str, str] = {}
    wirings, plans = dumps.readings, readings.of(CablingPlan)
    unread_tables = [
        f"{table.file}:{line}: {problem}"
        for table in readings.of(Neighbours)
        if table.system is None and not table.data.neighbours
        for line, problem in table.warnings[:1]
    ]
    notes = unread_notes([*readings.unread, *unread_tables])
    if plans and not wirings:
        fabric = assemble_plan(name, readings, catalog, is_host or {})
    else:
        merged = merge(dumps, catalog)
        fold_planes(merged)
        names, aliases = adapter_names(hosts, merged)
        fabric = assemble(name, merged, names | _names(readings, merged))
        if not dumps.is_from_lldp and wirings and (lldp := readings.of(Neighbours)):
            notes.append(f"{lldp[0].file}: LLDP is left out, as the backend is taken to be the InfiniBand.")
        if plans:
            notes.append(f"{plans[0].file} is a plan, and is left out. `railwright verify` compares it.")
    if node and (wirings or plans or len(fabric.hosts)):
        fabric = equip(fabric, node, catalog, node_hosts)
    fabric = with_host_inventories(fabric, hosts, aliases, catalog, node)
    if not len(fabric.devices) and not fabric.node_topologies:
        formats = listed(list(dict.fromkeys(reading.format for reading in readings.found)))
        why = "".join(f" {note}" for note in with_code(fabric.notes, NoteCode.TOPOLOGY_MISMATCH))
        if unread_tables:
            raise RailwrightError(unread_tables[0])
        if readings.of(Neighbours):
            raise RailwrightError(
                f"{readings.of(Neighbours)[0].file}: LLDP shows no backend link. Management ports and "
                "switches are left out, and so are hosts' ports that are not for RoCE."
            )
        raise RailwrightError(
            f"{readings.found[0].file}: this is {formats}, which says nothing of the wiring. "
            f"Give ibnetdiscover's output too, or for RoCE the switches' LLDP neighbours.{why}"
        )
    if tables := readings.of(Tables):
        fabric = attach_tables(fabric, tables)
    return replace(fabric, notes=(*fabric.notes, *notes)) if notes else fabric


def unread_notes(reasons: Sequence[str]) -> list[str]:
    """Notes on the first few files that were not read, and on how many more there are."""
    notes = [warning(f"Not read: {reason}") for reason in reasons[:_MOST_UNREAD]]
    if more := len(reasons) - len(notes):
        notes.append(warning(f"Not read: {counted(more, 'more file')}. `railwright inspect` lists them."))
    return notes


def _names(readings: Readings, merged: Merged) -> dict[int, str]:
    """What to call nodes instead of what they report, by node GUID."""
    maps = readings.of(NameMap)
    node_of = merged.nodes_by_port_guid() if maps else {}
    names: dict[int, str] = {}
    for reading in maps:
        for guid, name in reading.data.names.items():
            names.setdefault(guid if guid in merged.nodes else node_of.get(guid, guid), name)
        merged.notes += [
            warning(f"{reading.file}:{line}: {problem}.") for line, problem in reading.warnings[:1]
        ]
    return names
