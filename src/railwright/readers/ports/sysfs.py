"""`/sys/class/infiniband`: local ports, their counters and GIDs."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from railwright.base.errors import quoted
from railwright.readers.format import Format, Parsed, Source
from railwright.readers.ports import scalars
from railwright.readers.ports.blocks import Account
from railwright.readers.ports.counter_names import canonical_counter, counter
from railwright.readers.ports.local_ports import Draft, is_plane
from railwright.readers.ports.sysfs_files import File, archived, grepped
from railwright.records.ports import Counter, Counters, Gid, GidTable, LocalPort, PortCounters, PortStates

_DEVICE_FIELDS = {
    "fw_ver": "firmware",
    "hca_type": "model",
    "board_id": "board_id",
    "node_guid": "node_guid",
    "sys_image_guid": "system_guid",
    "node_desc": "description",
    "device/numa_node": "numa_node",
}
_PORT_FIELDS = {
    "state": "state",
    "phys_state": "physical_state",
    "rate": "rate_gbps",
    "link_layer": "link_layer",
    "lid": "lid",
    "sm_lid": "sm_lid",
    "lid_mask_count": "lmc",
    "gids/0": "gid",
}
_IN_PORT = re.compile(r"/ports/(\d{1,3})/([\w/.-]+)$")
_CACHED_PATHS = 8192
_COUNTER_FOLDERS = ("counters", "counters_ext", "hw_counters")
# Empty GID slots, and settings that can only be written, fail to read on a healthy host.
_HARMLESS = ("Invalid argument", "No data available", "binary file matches", "Is a directory")


@dataclass(frozen=True)
class SysfsTree(PortStates, Counters, GidTable):
    """The ports, counters and GIDs in sysfs."""


@dataclass
class _Device:
    name: str
    files: list[File] = field(default_factory=list)
    ports: dict[int, dict[str, File]] = field(default_factory=dict)


@lru_cache(_CACHED_PATHS)
def _above_ports(path: str) -> str | None:
    """The device's folder, if the file is a port's."""
    return path[: found.start()].rstrip("/") if (found := _IN_PORT.search(path)) else None


@lru_cache(_CACHED_PATHS)
def _place(path: str, roots: frozenset[str]) -> tuple[str, str, re.Match[str] | None, bool]:
    """A file's device, its path in that and in its port, and whether it has a single value."""
    root = path
    while root and root not in roots:
        root = root.rpartition("/")[0]
    path = path[len(root) :].lstrip("/")
    in_port = _IN_PORT.fullmatch("/" + path)
    is_port_value = in_port and (in_port[2] in _PORT_FIELDS or in_port[2].startswith(_COUNTER_FOLDERS))
    return root, path, in_port, path in _DEVICE_FIELDS or bool(is_port_value)


def _devices(files: list[File], account: Account) -> list[_Device]:
    """A file that comes again begins another snapshot of its device."""
    roots = frozenset(root for file in files if (root := _above_ports(file.path)))
    devices = []
    current: dict[str, tuple[_Device, set[str]]] = {}
    for file in files:
        root, path, in_port, single = _place(file.path, roots)
        if not root or "/ecn/roce_" in path:  # which `ecn` reads
            continue
        account.lines.add(file.line)
        if file.error:
            if in_port and file.error not in _HARMLESS:
                account.warning(file.line, f"{quoted(path)} could not be read: {file.error.lower()}.")
            continue
        if root not in current or (single and file.text and path in current[root][1]):
            current[root] = _Device(root.rpartition("/")[2]), set()
            devices.append(current[root][0])
        device, seen = current[root]
        seen.add(path)
        if in_port:
            device.ports.setdefault(int(in_port[1]), {}).setdefault(in_port[2], file)
        else:
            device.files.append(file._replace(path=path))
    return devices


def _shared(device: _Device, account: Account) -> Draft:
    draft = Draft(0)
    for path, line, text, _ in device.files:
        if path in _DEVICE_FIELDS and text:
            draft.read(_DEVICE_FIELDS[path], text, line, account)
        elif path == "device/uevent" and text.startswith("PCI_SLOT_NAME="):
            draft.read("pci_address", text.partition("=")[2], line, account)
        elif path == "tc/1/traffic_class" and text.startswith("Global tclass="):
            draft.read("traffic_class", text.partition("=")[2], line, account)
    return draft


def _counters(files: dict[str, File], account: Account) -> dict[str, Counter]:
    values: dict[str, Counter] = {}
    for path, file in sorted(files.items()):  # counters_ext sorts after counters, and so replaces it
        folder, _, label = path.partition("/")
        if folder in _COUNTER_FOLDERS and label != "lifespan":  # a setting: how long counters are cached
            name, value = canonical_counter(label), scalars.integer(file.text)
            if value is None and not scalars.absent(file.text):
                account.unreadable(file.line, label, file.text)
            if value is not None or name not in values:
                values[name] = counter(name, value, file.line, 64 if folder == "counters_ext" else None)
    return values


def _gids(device: str, port: int, files: dict[str, File], account: Account) -> Iterator[Gid]:
    for path, file in files.items():
        if path.startswith("gids/") and (index := scalars.integer(path[5:])) is not None:
            address = scalars.gid(file.text)
            if address is None:
                account.unreadable(file.line, "GID", file.text)
            elif address not in (0, 0xFE80 << 112):  # empty slots
                kind, netdev = (files.get(f"gid_attrs/{name}/{index}") for name in ("types", "ndevs"))
                version = scalars.roce_version(kind.text) if kind else None
                yield Gid(device, port, index, file.line, address, version, netdev.text if netdev else None)


def parse(source: Source) -> Parsed[Any] | None:
    account = Account(source)
    packed, frame = archived(source) if "Lines: " in source.text else ([], set())
    files = [*packed, *grepped(source)]
    ports: list[LocalPort] = []
    counters: list[PortCounters] = []
    gids: list[Gid] = []
    for device in _devices(files, account):
        shared = _shared(device, account)
        for port, own in sorted(device.ports.items()):
            draft = Draft(min(file.line for file in own.values()), port)
            for path, name in _PORT_FIELDS.items():
                if path in own:
                    draft.read(name, own[path].text, own[path].line, account)
            if draft.lines.keys() - {"gid"}:
                draft.line = draft.lines.get("state", draft.line)
                ports.append(draft.finish(device.name, shared))
            if values := _counters(own, account):
                line = min(value.line for value in values.values())
                state = draft.finish(device.name)
                counters.append(
                    PortCounters(
                        line,
                        values,
                        port,
                        device.name,
                        state.lid,
                        state.port_guid,
                        is_plane=is_plane(device.name),
                    )
                )
            gids += sorted(_gids(device.name, port, own, account), key=lambda gid: gid.index)
    if any(file.line in account.lines for file in packed):
        account.lines |= frame
    return account.parsed(SysfsTree(ports=tuple(ports), counters=tuple(counters), gids=tuple(gids)))


FORMAT = Format(
    "sysfs",
    "Local ports, counters and GIDs",
    "grep -r . /sys/class/infiniband/*/",
    "real output",
    re.compile(r"/ports/\d{1,3}/[\w/]{1,80}(?::\S|\s{1,80}Lines: )"),
    parse,
    is_bulky=True,
)
