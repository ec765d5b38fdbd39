"""Forwarding tables as `opensm-lfts.dump`, which OpenSM's `file` engine loads."""

from collections.abc import Iterator

import numpy as np

from railwright.base.errors import RailwrightError, counted, listed
from railwright.exports.infiniband import guids_of, require_infiniband
from railwright.exports.names import comment
from railwright.exports.request import Lines, Request
from railwright.fabric.conditions import health_under
from railwright.fabric.model import Fabric, Network
from railwright.fabric.routes import NO_PORT, Routes
from railwright.routing.route import route, tables_for

_ROW = "0x{:04x} 000 # portguid 0x{:016x}\n"
_PORT_DIGITS = slice(7, 10)


def write(request: Request) -> Lines:
    """The fabric's own tables, or new ones if it has none."""
    fabric = request.fabric
    require_infiniband(fabric, "a forwarding table")
    routes = tables_for(fabric, health_under(None, fabric).links > 0)
    if not len(routes.switches):
        raise RailwrightError(f"{fabric.name} has no switch, so it has no forwarding tables.")
    if (routes.known < routes.tables.shape[1]).any():
        raise RailwrightError(
            f"{fabric.name} lacks some tables, and loading the rest would cut hosts off. Route it with "
            "--engine auto."
        )
    if fabric.routes is None:
        request.warn(
            f"The fabric has no tables, so these are new ones, by the {routes.engine} engine. `railwright "
            "route` grades them."
        )
    else:
        for fault in _faults(fabric):
            request.warn(fault)
    if len(routes.failed):
        ports = [fabric.port_name(2 * link) for link in routes.failed.tolist()]
        request.warn(f"These tables do without the links saved as failed, at {listed(ports)}.")
    if routes.lanes:
        request.warn(
            "These routes need two virtual lanes, which this file does not set. Alone, it can deadlock."
        )
    if not fabric.devices.guid[routes.switches].all():
        request.warn(
            "The GUIDs are made up, as in the ibnetdiscover export. Route a real fabric's dump before "
            "loading tables on it."
        )
    return _tables(fabric, routes)


def _faults(fabric: Fabric) -> Iterator[str]:
    grade = route(fabric)
    if grade.credit_loop:
        yield "These tables have a credit loop, and can deadlock. `railwright route` prints it."
    if broken := grade.unreachable_pairs + grade.broken_lmc_routes:
        yield f"These tables have {counted(broken, 'broken route')}. `railwright route` gives examples."


def _tables(fabric: Fabric, routes: Routes) -> Iterator[str]:
    """Each row names its destination's GUID, by which OpenSM follows a LID that has changed."""
    devices, ports = fabric.devices, fabric.ports
    guids = np.array(guids_of(fabric, np.flatnonzero(devices.network == Network.BACKEND).tolist()), np.uint64)
    port_guids = np.where(ports.guid, ports.guid, guids[ports.device] + ports.number.astype(np.uint64))
    digits = np.frombuffer("".join(f"{port:03}" for port in range(256)).encode(), np.uint8).reshape(-1, 3)
    subnets = devices.subnet[routes.switches]
    far_subnet = devices.subnet[ports.device[np.arange(len(ports)) ^ 1]]
    for subnet in np.unique(subnets):
        switches = np.flatnonzero(subnets == subnet)
        owner = dict(
            zip(routes.switch_lids[switches].tolist(), guids[routes.switches[switches]].tolist(), strict=True)
        )
        for port in np.flatnonzero((routes.port_lids != 0) & (far_subnet == subnet)).tolist():
            owner |= dict.fromkeys(
                routes.port_lids[port] + np.arange(1 << int(ports.lmc[port])), int(port_guids[port])
            )
        lids = np.array(sorted(owner.keys() - {0}), np.int64)
        text = "".join(_ROW.format(lid, owner[lid]) for lid in lids.tolist())
        rows = np.frombuffer(bytearray(text.encode()), np.uint8).reshape(len(lids), len(_ROW.format(0, 0)))
        for switch in switches[routes.switch_lids[switches] > 0].tolist():
            device, entries = routes.switches[switch], routes.tables[switch, lids]
            name = comment(devices.name[device]).removeprefix("# ")
            yield (
                f"Unicast lids [0-{lids[-1]}] of switch Lid {routes.switch_lids[switch]} guid "
                f"{guids[device]:#018x} ('{name}'):"
            )
            rows[:, _PORT_DIGITS] = digits.take(entries, axis=0)
            yield f"{rows.compress(entries != NO_PORT, axis=0).tobytes().decode()}{lids[-1]} lids dumped"
