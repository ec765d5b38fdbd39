"""`Fabric`: one immutable model for designed and imported clusters alike."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import IntEnum
from functools import cached_property
from types import MappingProxyType
from typing import Any, NoReturn

import numpy as np

from railwright.base.errors import RailwrightError, quoted
from railwright.fabric.name_index import NameIndex
from railwright.fabric.node_topology import NodeTopology
from railwright.fabric.physical import Boxes, Panel, Racks, Supplies
from railwright.fabric.routes import LANE_RULES, Routes
from railwright.fabric.systems import System
from railwright.fabric.table import NONE, Flags, Floats, Ints, Table, Texts, column, frozen

TRANSPORTS = ("infiniband", "roce")
LAST_UNICAST_LID = 0xBFFF
MOST_LMC = 7


class Kind(IntEnum):
    """What a device is. Saved files hold these numbers."""

    SWITCH = 0
    ADAPTER = 1
    ROUTER = 2
    GATEWAY = 3
    AGGREGATION_NODE = 4  # SHARP's engine inside a switch, which tools list as an adapter
    GPU = 5  # listed only where its NVLinks leave the host
    CONTROLLER = 6  # a box's management ports


class Network(IntEnum):
    """Which of a cluster's networks something is on. Saved files hold these numbers."""

    BACKEND = 0
    SCALE_UP = 1
    FRONTEND = 2
    OUT_OF_BAND = 3
    DCI = 4
    STORAGE = 5

    @property
    def label(self) -> str:
        return self.name.lower().replace("_", "-")


@dataclass(frozen=True, eq=False, repr=False)
class Hosts(Table):
    """The servers, with or without GPUs."""

    name: Texts = column(object)
    node_topology: Ints = column(np.int32, NONE)  # a position in `Fabric.node_topologies`
    domain: Ints = column(np.int32, NONE)  # shared by the hosts whose GPUs NVLink joins, as in an NVL72


@dataclass(frozen=True, eq=False, repr=False)
class Devices(Table):
    """Everything that has ports. Its identity is its GUID where one is known, and otherwise its name."""

    name: Texts = column(object)
    kind: Ints = column(np.uint8)
    network: Ints = column(np.uint8, Network.BACKEND)
    port_count: Ints = column(np.int32, NONE)
    part: Texts = column(object, "")  # a key of `Fabric.parts`
    description: Texts = column(object, "")  # as the device itself reports it
    guid: Ints = column(np.uint64, 0)  # InfiniBand reserves GUID 0 and LID 0 for "none"
    system_guid: Ints = column(np.uint64, 0)
    vendor_id: Ints = column(np.int32, NONE)
    device_id: Ints = column(np.int32, NONE)
    lid: Ints = column(np.int32, 0)  # a switch's; other devices have one a port
    subnet: Ints = column(np.int32, 0)
    host: Ints = column(np.int32, NONE)
    slot: Ints = column(np.int32, NONE)  # an adapter in slot 3 is `nic3` of its host's topology
    tier: Ints = column(np.int16, NONE)  # 1 leaf, 2 spine, 3 core
    rail: Ints = column(np.int16, NONE)  # of a leaf that serves one slot of many hosts
    box: Ints = column(np.int32, NONE)  # this and the next two are known in a designed fabric
    panel: Ints = column(np.int16, NONE)  # a position in `Fabric.panels`
    panel_offset: Ints = column(np.int32, 0)  # the ports on that panel before this device's first
    system: Texts = column(object, "")  # an Ethernet switch's `System`

    def forwarding(self) -> Flags:
        """Which are switches or routers."""
        return np.isin(self.kind, (Kind.SWITCH, Kind.ROUTER))


@dataclass(frozen=True, eq=False, repr=False)
class Ports(Table):
    """Cabled ports. Rows 2i and 2i + 1 are the ends of link i, so the peer of port p is p ^ 1.

    A row also stands for a directed link: the direction of its link that leaves by this port.
    """

    device: Ints = column(np.int32)
    number: Ints = column(np.int32)  # from 1
    guid: Ints = column(np.uint64, 0)
    lid: Ints = column(np.int32, 0)  # as found, so perhaps invalid or repeated
    lmc: Ints = column(np.uint8, 0)
    place: Texts = column(object, "")  # rack, unit and label, as a plan gives them
    any_number: Flags = column(np.bool_, False)  # a plan does not say which of an adapter's ports
    module: Ints = column(np.int32, NONE)  # in `Fabric.supplies`: the optical module in its cage
    interface: Texts = column(object, "")  # an Ethernet switch's name for it, in full. A design has none
    alias: Texts = column(object, "")  # another name: SONiC's for the cage, or an adapter's netdev or MAC


@dataclass(frozen=True, eq=False, repr=False)
class Links(Table):
    """Logical links: a twin-port cable is two of them."""

    network: Ints = column(np.uint8, Network.BACKEND)
    lanes: Ints = column(np.int16, NONE)
    speed: Texts = column(object, "")  # of a lane, such as NDR
    rate_gbps: Floats = column(np.float64, np.nan)  # data, all lanes, one direction
    length_m: Floats = column(np.float64, np.nan)  # of the cable to order
    cable: Ints = column(np.int32, NONE)  # a number shared by the links of one physical cable
    supply: Ints = column(np.int32, NONE)  # in `Fabric.supplies`: what kind of cable that is


@dataclass(frozen=True, eq=False, repr=False)
class Fabric:
    """A cluster's hosts, devices, ports and links. Every instance has passed `check`."""

    name: str
    hosts: Hosts
    devices: Devices
    ports: Ports
    links: Links
    node_topologies: tuple[NodeTopology, ...] = ()
    transport: str = "infiniband"  # of the backend network
    parts: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)  # the catalogue entries used
    spec: Mapping[str, Any] | None = None  # of a designed fabric
    rules: tuple[str, ...] = ()  # how a design's counts came about
    notes: tuple[str, ...] = ()  # assumptions, and warnings about the input
    boxes: Boxes = field(default_factory=lambda: Boxes.of(0))
    racks: Racks = field(default_factory=lambda: Racks.of(0))
    supplies: Supplies = field(default_factory=lambda: Supplies.of(0))
    panels: tuple[Panel, ...] = ()
    routes: Routes | None = None  # computed or imported
    constraint: str = ""  # the limit that keeps a design from being racked and cabled
    least_bisection_gbps: float | None = None  # what a design's topology is proved to give
    long_haul_buffer_bytes: int | None = None  # of each DCI port, where the spec states it
    storage_gbs: float | None = None  # what all the nodes together can write to storage

    def __post_init__(self) -> None:
        object.__setattr__(self, "parts", _read_only(self.parts))
        object.__setattr__(self, "spec", _read_only(self.spec))
        check(self)

    def __repr__(self) -> str:
        sizes = f"{len(self.hosts):,} hosts, {len(self.devices):,} devices, {len(self.links):,} links"
        return f"<Fabric {self.name}: {sizes}>"

    def __reduce__(self) -> tuple[Any, ...]:
        """Read-only mappings cannot be pickled, which a process pool needs."""
        plain = {name: writable(getattr(self, name)) for name in self.__dataclass_fields__}
        return _rebuilt, (plain,)

    @cached_property
    def link_ends(self) -> Ints:
        """Devices, shape (links, 2)."""
        return self.ports.device.reshape(-1, 2)

    @cached_property
    def host_gpus(self) -> Ints:
        """GPUs in each host; 0 where its topology is not known."""
        gpus = np.array([*(topology.gpus for topology in self.node_topologies), 0])
        return frozen(gpus[self.hosts.node_topology])

    @cached_property
    def names(self) -> NameIndex:
        devices = self.devices
        guids = (self.ports.guid, self.ports.device), (devices.guid, np.arange(len(devices)))
        return NameIndex(self.hosts.name, devices.name, devices.host, devices.description, guids)

    def has_kind(self, kind: Kind, network: Network = Network.BACKEND) -> Flags:
        """Which devices are of this kind and on this network."""
        return np.asarray((self.devices.kind == kind) & (self.devices.network == network))

    def adapter_ports(self, network: Network = Network.BACKEND) -> Ints:
        """The cabled ports of host adapters, in order of adapter and then of number."""
        ports = np.flatnonzero(self.has_kind(Kind.ADAPTER, network)[self.ports.device])
        return ports[np.lexsort((self.ports.number[ports], self.ports.device[ports]))]

    def require_cabling(self, purpose: str) -> None:
        """Refuse a `purpose`, such as "a cut sheet", that needs racks and cables, if there are none."""
        if self.constraint:
            raise RailwrightError(self.constraint)
        if not len(self.racks):
            raise RailwrightError(
                f"{purpose} needs racks and cables, and {self.name} was imported, so it has wiring alone. "
                "Give a design spec, or a fabric saved from one."
            )

    def link_name(self, port: int) -> str:
        """The directed link that leaves by a port, as `leaf001:33 -> spine001:1`."""
        return f"{self.port_name(port)} -> {self.port_name(port ^ 1)}"

    def port_name(self, port: int) -> str:
        """A port as `leaf001:33`, or by its interface as `leaf001:swp17s0`."""
        ports = self.ports
        return f"{self.devices.name[ports.device[port]]}:{ports.interface[port] or ports.number[port]}"

    def box_place(self, box: int) -> str:
        """A box's rack and lowest unit, as `r02-09 U12`."""
        return f"{self.racks.name[self.boxes.rack[box]]} U{self.boxes.unit[box]}"


def _read_only(value: Any) -> Any:
    if isinstance(value, Mapping):
        return MappingProxyType({key: _read_only(item) for key, item in value.items()})
    return tuple(map(_read_only, value)) if isinstance(value, list | tuple) else value


def writable(value: Any) -> Any:
    """A fabric's `parts` or `spec` with plain dictionaries, as JSON needs."""
    if isinstance(value, Mapping):
        return {key: writable(item) for key, item in value.items()}
    return tuple(map(writable, value)) if isinstance(value, tuple) else value


def _rebuilt(plain: dict[str, Any]) -> Fabric:
    return Fabric(**plain)


def check(fabric: Fabric) -> None:
    """Raise `RailwrightError` for the first invariant that does not hold."""
    hosts, devices, ports, links = fabric.hosts, fabric.devices, fabric.ports, fabric.links
    _require(fabric.transport in TRANSPORTS, "its transport is unknown")
    _require(len(ports) == 2 * len(links), "a link does not have two ports")
    for what, values, low, high in (
        ("a host's node topology", hosts.node_topology, NONE, len(fabric.node_topologies) - 1),
        ("a device's kind", devices.kind, 0, max(Kind)),
        ("a device's network", devices.network, 0, max(Network)),
        ("a device's host", devices.host, NONE, len(hosts) - 1),
        ("a device's LID", devices.lid, 0, 0xFFFF),
        ("an adapter's slot", devices.slot, NONE, len(devices) + 0xFFFF),
        ("a port's device", ports.device, 0, len(devices) - 1),
        ("a port's number", ports.number, 1, 0xFFFF),
        ("a port's LID", ports.lid, 0, 0xFFFF),
        ("a port's LMC", ports.lmc, 0, MOST_LMC),
        ("a device's box", devices.box, NONE, len(fabric.boxes) - 1),
        ("a device's panel", devices.panel, NONE, len(fabric.panels) - 1),
        ("a box's rack", fabric.boxes.rack, 0 if len(fabric.racks) else NONE, len(fabric.racks) - 1),
        ("a port's module", ports.module, NONE, len(fabric.supplies) - 1),
        ("a link's kind of cable", links.supply, NONE, len(fabric.supplies) - 1),
        ("a link's network", links.network, 0, max(Network)),
    ):
        _require(((low <= values) & (values <= high)).all(), f"{what} is out of range")
    _require(not ((links.rate_gbps <= 0) | np.isinf(links.rate_gbps)).any(), "a link's rate is not positive")
    parts = {*devices.part, *fabric.boxes.part, *fabric.supplies.part}
    _require(parts <= {"", *fabric.parts}, "a device is of a part that the fabric does not hold")
    _require(all(panel.ports_per_cage > 0 for panel in fabric.panels), "a cage has no ports")
    if len(fabric.racks) and not fabric.constraint:
        _require((devices.box != NONE).all() and (devices.panel != NONE).all(), "a device is in no box")
        _require((links.supply != NONE).all() and (links.length_m > 0).all(), "a link has no cable")
    _require({*devices.system} <= {"", *System}, "a switch's system is unknown")
    _check_names("host", hosts.name)
    _check_names("device", devices.name)
    _require(_repeated(devices.guid[devices.guid != 0]) is None, "two devices have the same GUID")

    count = devices.port_count[ports.device]
    if len(beyond := np.flatnonzero((count != NONE) & (ports.number > count))):
        _fail(f"port {fabric.port_name(beyond[0])} is beyond the device's {count[beyond[0]]} ports")
    if (twice := _repeated(ports.device.astype(np.int64) << 16 | ports.number)) is not None:
        _fail(f"port {fabric.port_name(twice)} has two cables")
    _check_node_topologies(fabric)
    if fabric.routes:
        _check_routes(fabric, fabric.routes)


def _check_routes(fabric: Fabric, routes: Routes) -> None:
    switches, ports = np.flatnonzero(fabric.has_kind(Kind.SWITCH)), len(fabric.ports)
    _require(np.array_equal(routes.switches, switches), "its forwarding tables are not its switches'")
    fits = routes.tables.shape[0] == len(routes.switch_lids) == len(routes.known) == len(switches)
    _require(fits and len(routes.port_lids) == ports, "its forwarding tables are of another size")
    own = (routes.failed >= 0) & (routes.failed < len(fabric.links))
    _require(own.all(), "a failed link is not one of its own")
    _require((routes.known <= routes.tables.shape[1]).all(), "a forwarding table is cut short")
    if lanes := routes.lanes:
        marked = len(lanes.group) == len(lanes.mark) == ports and np.isin(lanes.mark, (0, 1)).all()
        _require(marked and lanes.rule in LANE_RULES, "its virtual lanes are not understood")
    lids = np.append(routes.switch_lids, routes.port_lids)
    _require(((lids >= 0) & (lids < routes.tables.shape[1])).all(), "a LID is past its forwarding tables")


def _check_node_topologies(fabric: Fabric) -> None:
    for topology in fabric.node_topologies:
        _require(topology.gpus > 0 and topology.nics >= 0, f"a {topology.node} has no GPU")
        rated = all(link.rate_gbps > 0 for link in topology.links)
        _require(rated, f"a link in a {topology.node} has no rate")
        most_parts = 2 * len(topology.links) + 1
        parts = {f"gpu{i}" for i in range(min(topology.gpus, most_parts))}
        parts |= {f"nic{i}" for i in range(min(topology.nics, most_parts))}
        joined = all(topology.pcie_path("gpu0", part) is not None for part in parts)
        _require(joined, f"a GPU or NIC in a {topology.node} is not on PCIe")
    devices = fabric.devices
    slotted = fabric.has_kind(Kind.ADAPTER) & (devices.slot != NONE)
    host, slot = devices.host[slotted], devices.slot[slotted]
    _require((host != NONE).all(), "an adapter has a slot but no host")
    _require(_repeated(host.astype(np.int64) << 32 | slot) is None, "two adapters share a slot")
    nics = np.array([*(topology.nics for topology in fabric.node_topologies), np.inf])
    fits = slot < nics[fabric.hosts.node_topology[host]]
    _require(fits.all(), "an adapter is in a slot that its host does not have")


def _check_names(what: str, names: Texts) -> None:
    if len({*names.tolist(), ""}) == len(names) + 1:
        return
    seen: set[str] = set()
    for name in names.tolist():
        _require(name, f"a {what} has no name")
        if name in seen:
            _fail(f"two {what}s are named {quoted(name)}")
        seen.add(name)


def _repeated(keys: Ints) -> int | None:
    """The position of a key that occurs more than once."""
    ordered = np.sort(keys)
    twice = ordered[1:][ordered[1:] == ordered[:-1]]
    return int(np.argmax(keys == twice[0])) if len(twice) else None


def _require(holds: object, fault: str) -> None:
    if not holds:
        _fail(fault)


def _fail(fault: str) -> NoReturn:
    raise RailwrightError(f"the fabric is not consistent: {fault}.")
