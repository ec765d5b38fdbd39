"""Hosts, devices and ports by the names that users give them."""

import re
from collections.abc import Iterable
from fnmatch import translate

import numpy as np

from railwright.base import hostlist
from railwright.base.errors import RailwrightError, listed, quoted, unknown
from railwright.fabric.model import Fabric
from railwright.fabric.switch_ports import SwitchPorts

_LIST_SYNTAX = re.compile(r"[\[,*?]")
_PORT = re.compile(r"(.+?):([0-9]{1,5}|[A-Za-z][\w/ ()-]*(?:/[0-9]+:[0-9]+)?(?:\.0)?)")


def host_or_device(fabric: Fabric, name: str) -> tuple[int | None, int | None]:
    """The host and the device that a name means. An exact spelling rules out a loose one."""
    names = fabric.names
    host, device = names.hosts.exact.get(name), names.exact_devices.get(name)
    if host is None and device is None:
        host, device = names.hosts.find(name), names.device(name)
    if host is not None and device is not None and fabric.devices.host[device] != host:
        guid = f"{fabric.devices.guid[device]:#x}"
        raise RailwrightError(f"{quoted(name)} is a host and a device. Name the device by its GUID, {guid}.")
    return host, device


def names_in(fabric: Fabric, text: str) -> list[str]:
    """The hosts and devices in a host list or a glob. Any other text is one name."""
    if not _LIST_SYNTAX.search(text) or host_or_device(fabric, text) != (None, None):
        return [text]
    names: list[str] = []
    for item in hostlist.expand(text):
        if not hostlist.is_glob(item):
            names.append(item)
            continue
        matches = re.compile(translate(item), re.IGNORECASE).match
        hosts = fabric.names.hosts.glob(item)
        others = fabric.devices.name[~np.isin(fabric.devices.host, hosts)].tolist()
        found = [name for name in others if matches(name) or matches(name.replace(" ", "/", 1))]
        if not found and not hosts:
            raise RailwrightError(f"no host or device matches {quoted(item)}.")
        names += [*fabric.hosts.name[hosts], *found]
    return list(dict.fromkeys(names))


def split_port(name: str) -> tuple[str, str] | None:
    """The two parts of `DEVICE:PORT`, if the name has that form."""
    port = _PORT.fullmatch(name)
    return (port[1], port[2]) if port else None


def find_port(fabric: Fabric, name: str) -> tuple[int | None, int | None]:
    """The device of `DEVICE` or `DEVICE:PORT`, and that port's row if it has a cable."""
    device, port = fabric.names.device(name), _PORT.fullmatch(name)
    if device is not None or not port or (device := fabric.names.device(port[1])) is None:
        return device, None
    rows = np.flatnonzero(fabric.ports.device == device)
    if not port[2].isdecimal():
        return device, SwitchPorts(fabric, device, rows.tolist()).find(port[2])
    rows = rows[fabric.ports.number[rows] == int(port[2])]
    return device, int(rows[0]) if len(rows) else None


def links_named(fabric: Fabric, name: str) -> np.ndarray:
    """The link at `DEVICE:PORT`, or every link of a device or a host."""
    ports, (host, device) = fabric.ports, host_or_device(fabric, name)
    if host is not None:
        return np.flatnonzero(fabric.devices.host[ports.device] == host) // 2
    if device is not None:
        return np.flatnonzero(ports.device == device) // 2
    device, row = find_port(fabric, name)
    if row is not None:
        return np.array([row // 2])
    if device is not None:
        raise RailwrightError(f"port {quoted(name)} has no cable.")
    port = _PORT.fullmatch(name)
    if port and (host := fabric.names.hosts.find(port[1])) is not None:
        adapters = fabric.devices.name[fabric.devices.host == host].tolist()
        problem = f"{quoted(port[1])} is a host, and ports belong to adapters"
        raise RailwrightError(f"{problem}: {listed(adapters)}.")
    known = [*fabric.hosts.name, *fabric.devices.name]
    advice = "Name a host, a device, or a port as DEVICE:PORT."
    raise unknown("host or device", port[1] if port else name, known, advice)


def chosen_links(fabric: Fabric, names: str | Iterable[str]) -> list[int]:
    """The links that `--link` names, by either end or, as the doctor prints them, by both."""
    links: dict[int, None] = {}
    for name in [names] if isinstance(names, str) else names:
        first, *others = (set(links_named(fabric, end.strip()).tolist()) for end in name.split(" to "))
        if not (shared := first.intersection(*others)):
            raise RailwrightError(f"{fabric.name} has no link {quoted(name)}.")
        links |= dict.fromkeys(sorted(shared))
    return list(links)
