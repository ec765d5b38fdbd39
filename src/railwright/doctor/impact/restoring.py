"""A fabric as it should be. To time the loss of a cable that a dump lacks, it is put back and then failed."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from railwright.doctor.effects import DeadLink, Effect, MissingCable, UnevenTables, WrongLeaf
from railwright.fabric.model import Devices, Fabric, Kind, Links, Ports
from railwright.fabric.table import NONE
from railwright.snapshot.places import Locator, PortId


def cables_between(locator: Locator, near: PortId, far: PortId) -> list[int]:
    """The ports of `near`'s device that are cabled to `far`'s."""
    device, other = locator.device(near), locator.device(far)
    rows = locator.ports_of.get(NONE if device is None else device, [])
    return [row for row in rows if locator.fabric.ports.device[row ^ 1] == other]


def rows_of(locator: Locator, move: WrongLeaf) -> list[int]:
    """The rows of a move's three ports, or none if one is absent. An adapter has a port on each plane."""
    found = [locator.rows(port) for port in (move.port, move.beside, move.proper)]
    return [rows[((move.port.number or 1) - 1) % len(rows)] for rows in found] if all(found) else []


def _lowest_free(used: set[int]) -> int:
    return min(set(range(1, len(used) + 2)) - used)


def _replugged(fabric: Fabric, leaves: dict[int, int]) -> Fabric:
    """`leaves` has the new switch for some rows of `Fabric.ports`. Each takes its lowest free port."""
    device, number = fabric.ports.device.copy(), fabric.ports.number.copy()
    port_count = fabric.devices.port_count.copy()
    number[list(leaves)] = 0
    for row, leaf in leaves.items():
        used = {*number[device == leaf].tolist()}
        device[row], number[row], port_count[leaf] = leaf, _lowest_free(used), NONE
    return replace(
        fabric,
        devices=replace(fabric.devices, port_count=port_count),
        ports=replace(fabric.ports, device=device, number=number),
        routes=None,
    )


def restored(locator: Locator, present: Sequence[Effect], repaired: Sequence[Effect]) -> Locator:
    """The fabric with its missing cables, and the faults that `Health` lacks: wrong leaves, uneven tables.

    A cable that is added or moved makes the forwarding tables void, so those are dropped.
    """
    effects = (*present, *repaired)
    whole = _with_missing(locator, effects)
    moves = {one: rows for one in effects if isinstance(one, WrongLeaf) and (rows := rows_of(whole, one))}
    if not moves and UnevenTables() not in effects:
        return whole
    fabric = whole.fabric
    leaves = {
        row ^ 1: int(fabric.ports.device[(beside if move in present else proper) ^ 1])
        for move, (row, beside, proper) in moves.items()
    }
    changed = {row: leaf for row, leaf in leaves.items() if fabric.ports.device[row] != leaf}
    moved = _replugged(fabric, changed)
    has_tables = UnevenTables() in present and all(move in present for move in moves)
    return Locator(replace(moved, routes=fabric.routes) if has_tables else moved)


def _with_missing(locator: Locator, effects: Iterable[Effect]) -> Locator:
    fabric = locator.fabric
    adapters: dict[tuple[int, int], PortId] = {}
    cables: list[tuple[int, int, int]] = []  # two devices, and a link to copy
    wanted: dict[tuple[int, int], int] = {}
    neighbours = None
    for effect in effects if fabric.spec is None else ():
        if isinstance(effect, DeadLink) and not locator.rows(effect.port):
            host = locator.host(effect.port.host)
            if host is None or locator.device(effect.port) is not None:
                continue
            if (slot := locator.slot(host, effect.port)) is None or (host, slot) in adapters:
                continue
            neighbours = neighbours or _Neighbours(fabric)
            if (row := neighbours.port(host, slot)) is not None:
                new_device = len(fabric.devices) + len(adapters)
                cables.append((new_device, int(fabric.ports.device[row ^ 1]), row // 2))
                adapters[host, slot] = effect.port
        elif isinstance(effect, MissingCable):
            near, far = locator.device(effect.near), locator.device(effect.far)
            if near is not None and far is not None:
                lacking = effect.present + 1 - len(cables_between(locator, effect.near, effect.far))
                wanted[near, far] = max(wanted.get((near, far), 0), lacking)
    for (near, far), count in wanted.items():
        for row in locator.ports_of[far]:
            if fabric.devices.kind[fabric.ports.device[row ^ 1]] == Kind.SWITCH:
                cables += [(near, far, row // 2)] * count
                break
    return Locator(_with_cables(locator, adapters, cables)) if cables else locator


class _Neighbours:
    """Finds where a host's lost adapter was cabled, from the hosts on the same leaves."""

    def __init__(self, fabric: Fabric) -> None:
        self._ports = fabric.adapter_ports()
        device = fabric.ports.device[self._ports]
        columns = (
            fabric.devices.host[device],
            fabric.devices.slot[device],
            fabric.ports.device[self._ports ^ 1],
        )
        self._leaves: dict[int, set[int]] = defaultdict(set)
        self._hosts: dict[int, list[int]] = defaultdict(list)  # on each leaf
        self._first: dict[tuple[int | None, int | None], int] = {}  # by host and slot. None is any.
        for index, (host, slot, leaf) in enumerate(zip(*(one.tolist() for one in columns), strict=True)):
            self._leaves[host].add(leaf)
            self._hosts[leaf].append(host)
            for key in ((host, slot), (None, slot), (host, None)):
                self._first.setdefault(key, index)

    def port(self, host: int, slot: int) -> int | None:
        """The port in this slot of the host that shares most leaves with this one.

        If a whole rail is gone, no host has that slot, and one of this host's other ports stands in.
        """
        first = self._first
        shared = Counter(other for leaf in self._leaves[host] for other in self._hosts[leaf])
        near = [(-count, first[other, slot]) for other, count in shared.items() if (other, slot) in first]
        index = min(near)[1] if near else first.get((None, slot), first.get((host, None)))
        return None if index is None else int(self._ports[index])


def _with_cables(
    locator: Locator, adapters: dict[tuple[int, int], PortId], cables: list[tuple[int, int, int]]
) -> Fabric:
    fabric = locator.fabric
    new = Devices.of(
        len(adapters),
        name=[f"{fabric.hosts.name[host]} {port.device} (restored)" for (host, _), port in adapters.items()],
        kind=Kind.ADAPTER,
        host=[host for host, _ in adapters],
        slot=[slot for _, slot in adapters],
        subnet=fabric.devices.subnet[[leaf for device, leaf, _ in cables if device >= len(fabric.devices)]],
    )
    devices = Devices.joined([fabric.devices, new])
    ends = [device for near, far, _ in cables for device in (near, far)]
    numbers = []
    used = {device: {*fabric.ports.number[locator.ports_of.get(device, [])].tolist()} for device in set(ends)}
    for device in ends:
        numbers.append(_lowest_free(used[device]))
        used[device].add(numbers[-1])
    port_count = devices.port_count.copy()
    port_count[ends] = NONE
    return replace(
        fabric,
        devices=replace(devices, port_count=port_count),
        ports=Ports.joined([fabric.ports, Ports.of(len(ends), device=ends, number=numbers)]),
        links=Links.joined([fabric.links, fabric.links.take(np.array([link for _, _, link in cables]))]),
        routes=None,
    )
