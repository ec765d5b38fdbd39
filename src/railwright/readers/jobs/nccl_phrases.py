"""The messages of NCCL's log, in each version's wording, as records. Its errors are read by signatures."""

import re
from collections.abc import Iterator

from railwright.base.secret_filter import without_secrets
from railwright.readers.jobs.cells import whole
from railwright.readers.jobs.settings import matters
from railwright.records import nccl_log as log

_N = r"([0-9]{1,9})(?![0-9])"
VERSION = re.compile(r"[NR]CCL version:? ([0-9]{1,4}\.[0-9]{1,4}\.[0-9]{1,4}(?:\+[\w.]{1,40})?)")
_CHANNEL = re.compile(
    rf"(?:Channel|Ring|CollNet) {_N}[^:]{{0,12}}: .{{0,80}}?(?:\[(send|receive)\] )?via "
    rf"(?:(NET|COLLNET)/([^/]{{1,40}})/{_N}(\([0-9]+\))?(\S*)|(P2P|SHM|direct shared memory)/?(\S*))"
)
_NETWORK = re.compile(r"Using network ([\w-]{1,40}(?: [\w-]{1,40}){0,3})")
_DEVICES = re.compile(r"NET/(\w{1,20}) ?: Using ")
# A port, from 2.30 with its rail and plane. 2.20 to 2.23 put merged ports in braces.
_RDMA_PORT = re.compile(rf"\[{_N}\] ?([\w.+-]{{1,200}}):{_N}(?::-?[0-9]{{0,9}}){{0,2}}/(\w{{1,12}})(/SHARP)?")
_RDMA_DEVICE = re.compile(rf"\[{_N}\](?:=\{{[^{{}}]*|[^\s\[]*)")
_SOCKET_DEVICE = re.compile(rf"\[{_N}\]([\w.-]{{0,39}}\w)(?::([\w.:%]{{1,80}})<)?")  # it may be blanked
_INTERFACE = re.compile(r"(?:Bootstrap ?: Using|OOB) (?:\[0\])?([\w.-]{1,40}):([\w.:%]{1,80})<")
_VARIABLE = re.compile(r"(\w{1,99}) set (?:by environment )?to (\S+)")
_PLUGIN_VARIABLE = re.compile(r"Setting (\w{1,99}) (?:environment variable )?to (\S+)")
_GDR = re.compile(
    rf"GPU Direct RDMA (Enabled|Disabled) for (?:GPU (\w{{1,16}}) / )?HCA {_N}(?: '[^']{{1,80}}')?"
    rf"(?: \(distance {_N} [<>]=? [0-9])?"
)
_RINGS = re.compile(r"Connected all rings, use ring PXN ([01]) GDR ([01])")
_COMMUNICATOR = re.compile(rf" rank [0-9]+ n[rR]anks {_N}(?: nNodes {_N})?")
_RANK = re.compile(rf" rank {_N} nranks {_N} cudaDev {_N} ")
_COMMUNICATOR_ID = re.compile(r" commId (0x[0-9a-f]{1,16}) ")
_SIGNS: dict[str, log.SignKind] = {
    "NET/IB : No device found": "no-ib-device",
    "Failed to open libibverbs": "no-libibverbs",
    "DMA-BUF is available": "dmabuf",
    "NVLS multicast support is available": "nvls-available",
    "NVLS multicast support is not available": "nvls-unavailable",
    "Could not open XML topology file": "topology-file-missing",
}
# One of these, digits aside, is in every message that gives a record.
RECORD_MARKERS = (
    *("CCL version", "Using ", " set to ", " set by environment ", "Setting ", "OOB ", " via "),
    *("GPU Direct RDMA ", "Connected all rings", " nranks ", " nRanks ", *_SIGNS),
)


def _part(pattern: re.Pattern[str], message: str) -> str | None:
    found = pattern.search(message)
    return found[found.lastindex or 0] if found else None


def connection(message: str, gpu: int | None) -> tuple[log.Connection, int] | None:
    """Read a `Channel ... via ...` message as a connection and a channel number. None if it is cut short."""
    found = _CHANNEL.match(message)
    if not found:
        return None
    channel, direction, transport, network, device, proxy, flags, inside, method = found.groups()
    if inside:
        kind = "P2P" if inside == "P2P" else "SHM"
        return log.Connection(gpu, kind, method or None, None, direction, None, False), int(channel)
    gdr = "/GDRDMA" in flags
    if not gdr and flags and "/GDRDMA".startswith(flags):  # cut inside the word
        return None
    return log.Connection(gpu, transport, network, int(device), direction, gdr, bool(proxy)), int(channel)


def records(message: str) -> Iterator[log.Logged]:
    """The records in one message, other than connections."""
    yield from _setup(message)
    yield from (log.Sign(kind) for phrase, kind in _SIGNS.items() if phrase in message)


def _setup(message: str) -> Iterator[log.Logged]:
    if found := VERSION.match(message):
        yield log.Version(found[1])
    elif found := _NETWORK.match(message):
        yield log.Network(found[1])
    elif found := _DEVICES.match(message):
        yield from _devices(found[1], message)
    elif found := _VARIABLE.match(message) or _PLUGIN_VARIABLE.search(message):
        if matters(found[1]):
            yield log.Variable(
                found[1], without_secrets(found[2].removesuffix(".")), found.re is _PLUGIN_VARIABLE
            )
    elif found := _GDR.search(message):
        yield log.GdrCheck(found[1] == "Enabled", int(found[3]), found[2], whole(found[4]))
    elif found := _RINGS.match(message):
        yield log.Rings(found[1] == "1", found[2] == "1")
    elif found := _COMMUNICATOR.search(message):
        yield log.Communicator(int(found[1]), whole(found[2]), "Init COMPLETE" in message)
        if " - Init " in message and (rank := _RANK.search(message)):
            yield log.Rank(int(rank[1]), int(rank[2]), int(rank[3]), _part(_COMMUNICATOR_ID, message))
    if "<" in message and (found := _INTERFACE.search(message)):
        yield log.Interface(found[1], found[2])


def _devices(network: str, message: str) -> Iterator[log.Device]:
    if network == "Socket":
        for index, name, address in _SOCKET_DEVICE.findall(message):
            yield log.Device(network, int(index), name, None, None, address or None, False)
        return
    for device in _RDMA_DEVICE.finditer(message):
        if ports := _RDMA_PORT.findall(device[0]):
            name = "+".join(log.adapter_name(port[1]) for port in ports)
            _, _, number, link, sharp = ports[0]
            yield log.Device(network, int(device[1]), name, int(number), link, None, bool(sharp))
