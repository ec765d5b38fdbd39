"""Everything that a job's data can cross, in one numbering: the fabric's links, then its nodes' own."""

from collections.abc import Callable, Iterator
from functools import cache

import numpy as np
from scipy.sparse import coo_array

from railwright.base.errors import RailwrightError
from railwright.base.notes import warning
from railwright.base.units import format_length, format_rate
from railwright.catalog.sections import Catalog
from railwright.collectives.host_paths import HUB, host_links, host_path
from railwright.collectives.job import Job
from railwright.fabric.health import HOST_STATES, Health
from railwright.fabric.model import Fabric, Kind, Network
from railwright.fabric.networks import FIBRE_US_PER_M, dci
from railwright.fabric.node_topology import NodeLink
from railwright.fabric.table import NONE, Flags, Floats, Ints, distinct

_BUS_NAMES = {"pcie": "PCIe", "nvlink": "NVLink", "c2c": "NVLink-C2C", "cpu": "CPU link"}


def link_capacity_gbs(fabric: Fabric, health: Health, catalog: Catalog, mtu: int) -> Floats:
    """The payload rate of each link."""
    transport, links = catalog.transports[fabric.transport], fabric.links
    rate_gbs = links.rate_gbps * health.links / 8
    round_trip_us = 2 * np.nan_to_num(links.length_m) * FIBRE_US_PER_M
    # Go-back-N sends again all that was in flight behind a lost packet.
    in_flight = rate_gbs * 1e3 * (round_trip_us + transport.resend_us) / mtu
    capacity = rate_gbs * mtu / (mtu + transport.header_bytes) * transport.efficiency
    capacity *= (1 - health.loss) / (1 + health.loss * in_flight)
    return np.minimum(capacity, _buffer_gbs(fabric, catalog))


def _buffer_gbs(fabric: Fabric, catalog: Catalog) -> Floats:
    """By link, the most that lossless flow control allows between sites: one buffer in each round trip."""
    links = fabric.links
    far, most_gbs = (links.network == Network.DCI) & (links.length_m > 0), np.full(len(links), np.inf)
    most_gbs[far] = _port_buffer_bytes(fabric, catalog) / (2 * links.length_m[far] * FIBRE_US_PER_M) / 1e3
    return most_gbs


def _port_buffer_bytes(fabric: Fabric, catalog: Catalog) -> int:
    return fabric.long_haul_buffer_bytes or catalog.transports[fabric.transport].port_buffer_bytes


def long_link_notes(fabric: Fabric, catalog: Catalog, hosts: Ints) -> list[str]:
    """The buffer that the links between sites were given and what it allows, if these hosts may use them."""
    between = dci(fabric)
    if between is None:
        return []
    boxes = fabric.devices.box[np.isin(fabric.devices.host, hosts)]
    if len(np.unique(fabric.boxes.site[boxes])) < 2:
        return []
    buffer_bytes = _port_buffer_bytes(fabric, catalog)
    source = "as the spec says" if fabric.long_haul_buffer_bytes else "an estimate for an ordinary switch"
    text = f"A port between the sites is taken to have {buffer_bytes / 1e6:.3g} MB of buffer, {source}. "
    text += f"Over {format_length(between.distance_m)} that allows "
    if buffer_bytes >= between.buffer_bytes:
        return [text + "the full rate."]
    return [
        warning(
            f"{text}{buffer_bytes / between.buffer_bytes:.1%} of its rate. The full rate needs "
            f"{between.buffer_bytes / 1e6:.3g} MB, from a long-haul extender or a deep-buffer switch; "
            "sites.buffer states yours."
        )
    ]


def _cabled_nvlinks(fabric: Fabric, health: Health) -> Iterator[tuple[list[int], str, str, float]]:
    """A GPU whose NVLinks are cables keeps the share of them that works: hosts, bus, part and share."""
    devices = fabric.devices
    degraded = np.flatnonzero((fabric.links.network == Network.SCALE_UP) & (health.links < 1))
    for gpu in np.unique(fabric.link_ends[degraded]).tolist():
        host = devices.host[gpu]
        if devices.kind[gpu] == Kind.GPU and health.hosts[host]:
            own = degraded[(fabric.link_ends[degraded] == gpu).any(axis=1)]
            kept = 1 - (1 - health.links[own]).sum() / devices.port_count[gpu]
            part = f"gpu{devices.panel_offset[gpu] // devices.port_count[gpu]}"
            yield [host], "nvlink", part, kept / health.hosts[host]


class DirectedLinks:
    """The capacity and name of each direction of each link. Directed links 2i and 2i + 1 are one link.

    NVLink's capacity is its raw rate, as the share that payload gets depends on the algorithm.
    """

    def __init__(self, job: Job, health: Health, catalog: Catalog, mtu: int) -> None:
        self._job, fabric = job, job.fabric
        self._kinds = kinds = fabric.hosts.node_topology[job.hosts]
        links = [host_links(one, catalog.cpus[one.cpu_vendor]) for one in fabric.node_topologies]
        self._node_links = links
        sizes = np.array([len(topology) for topology in links])[kinds]
        self._start = len(fabric.links) + np.cumsum(sizes) - sizes  # of each node's links

        def node_link_values(value: Callable[[NodeLink], float]) -> np.ndarray:
            by_kind = [np.array([value(link) for link in topology]) for topology in links]
            return np.concatenate([by_kind[kind] for kind in kinds])

        host_share = np.repeat(health.hosts[job.hosts], sizes)
        node_gbps = node_link_values(lambda link: link.rate_gbps) * host_share
        self._link_gbps = np.append(fabric.links.rate_gbps * health.links, node_gbps)
        self._slow_node_links(health)
        is_nvlink = node_link_values(lambda link: link.bus == "nvlink")
        buses = catalog.buses
        payload = node_link_values(
            lambda link: 1 if link.bus in ("nvlink", "memory") else buses[link.speed].efficiency
        )
        self.states = {state: health.states[state][job.hosts] for state in HOST_STATES}  # by node index
        if self.states["acs"].any():
            at_root = node_link_values(lambda link: link.bus == "pcie" and "cpu" in (link.a[:3], link.b[:3]))
            p2p = np.array([catalog.cpus[one.cpu_vendor].p2p_efficiency for one in fabric.node_topologies])
            payload = payload * np.where(
                at_root & np.repeat(self.states["acs"], sizes), np.repeat(p2p[kinds], sizes), 1
            )
        node_gbs = self._link_gbps[len(fabric.links) :] * payload / 8
        capacity = np.append(link_capacity_gbs(fabric, health, catalog, mtu), node_gbs)
        self.is_nvlink: Flags = np.repeat(np.append(np.zeros(len(fabric.links), bool), is_nvlink), 2)

        # By node index: a bit for each of its states, and its end's share of a hop beyond GPUDirect RDMA.
        self._state_bits = np.zeros(len(job.hosts), np.int64)
        self.extra_us = np.zeros(len(job.hosts))
        for bit, (state, affected) in enumerate(self.states.items()):
            self._state_bits[affected] |= 1 << bit
            self.extra_us[affected] = self.extra_us[affected].clip(min=catalog.data_paths[state].extra_us / 2)
        self._capped = self._cap_nics(capacity, catalog)  # by link: why it is below its rate
        for link in np.flatnonzero(health.loss).tolist():
            self._capped[link] = f"losing {health.loss[link]:g} of its packets"
        for link in np.flatnonzero(capacity[: len(fabric.links)] >= _buffer_gbs(fabric, catalog)).tolist():
            self._capped[link] = f"but {capacity[link]:.3g} GB/s with its port's buffer"
        self.capacity_gbs: Floats = np.repeat(capacity, 2)
        self.most_gpus = max(topology.gpus for topology in job.node_topologies)
        self.parts = self.most_gpus + job.nic_ports.shape[1] + 1  # GPUs, NICs, and the NVLink switches
        self.adapter_ports = job.nic_ports[job.nic_ports != NONE]
        self.leaves_switch: Flags = fabric.has_kind(Kind.SWITCH)[fabric.ports.device]  # by port
        self._path = cache(self._find_path)

    @property
    def data_paths(self) -> set[str]:
        """The states that any of the job's hosts is in, and `gdr` if one is in none."""
        found = {state for state, affected in self.states.items() if affected.any()}
        return found if self._state_bits.all() else found | {"gdr"}

    def _cap_nics(self, capacity_gbs: Floats, catalog: Catalog) -> dict[int, str]:
        """Lowers the links of NICs whose data path is slower than they are, and returns words for those."""
        job, capped = self._job, dict[int, str]()
        for state, affected in self.states.items():
            data_path, ports = catalog.data_paths[state], job.nic_ports[affected]
            links = ports[ports != NONE] // 2
            line_gbs = job.fabric.links.rate_gbps[links] / 8
            most_gbs = np.minimum(line_gbs * data_path.nic_efficiency, data_path.nic_gbs / ports.shape[2])
            faster = capacity_gbs[links] > most_gbs
            capacity_gbs[links[faster]] = most_gbs[faster]
            for link in links[faster].tolist():
                capped[link] = f"but {capacity_gbs[link]:.3g} GB/s with {data_path.title}"
        return capped

    def _slow_node_links(self, health: Health) -> None:
        job, fabric = self._job, self._job.fabric
        node_index_of = np.full(len(fabric.hosts), NONE)
        node_index_of[job.hosts] = np.arange(len(job.hosts))
        slowings = [(one.hosts, one.bus, one.part, one.share) for one in health.inner]
        for hosts, bus, part, share in (*slowings, *_cabled_nvlinks(fabric, health)):
            for node_index in node_index_of[hosts][node_index_of[hosts] != NONE].tolist():
                links = fabric.node_topologies[self._kinds[node_index]].links
                own = [i for i, one in enumerate(links) if one.bus == bus and part in (None, one.a, one.b)]
                if not own:
                    host, where = fabric.hosts.name[job.hosts[node_index]], f" at {part}" if part else ""
                    raise RailwrightError(f"{host} has no {_BUS_NAMES[bus]} link{where}.")
                self._link_gbps[self._start[node_index] + own] *= share

    def __len__(self) -> int:
        return len(self.capacity_gbs)

    def _find_path(self, kind: int, state_bits: int, a: int, b: int) -> tuple[int, ...]:
        def name(part: int) -> str:
            if part == self.parts - 1:
                return HUB
            return f"gpu{part}" if part < self.most_gpus else f"nic{part - self.most_gpus}"

        states = [state for bit, state in enumerate(HOST_STATES) if state_bits >> bit & 1]
        return host_path(self._job.fabric.node_topologies[kind], name(a), name(b), states)

    def node_load(self, node_indices: Ints, a: Ints, b: Ints, amounts: Floats) -> Floats:
        """The load on every directed link of amounts that go from part `a` to part `b` of a host."""
        shape = len(self._job.fabric.node_topologies), 2 ** len(HOST_STATES), self.parts, self.parts
        transfers = self._kinds[node_indices], self._state_bits[node_indices], a, b
        keys, key = distinct(np.ravel_multi_index(transfers, shape))
        paths = [self._path(*map(int, np.unravel_index(one, shape))) for one in keys]
        rows = np.repeat(np.arange(len(keys)), list(map(len, paths)))
        links = np.array([link for path in paths for link in path], np.int64)
        crossed = coo_array((np.ones(len(rows)), (rows, links)), (len(keys), links.max(initial=0) + 1))
        sent = coo_array((amounts, (node_indices, key)), (len(self._start), len(keys)))
        load = (sent.tocsr() @ crossed.tocsr()).tocoo()
        return np.bincount(2 * self._start[load.row] + load.col, load.data, len(self)).astype(np.float64)

    def nic_link(self, node_index: int, nic: int) -> int:
        """The direction of a NIC's PCIe link that leaves the NIC."""
        to_gpu = self._path(int(self._kinds[node_index]), 0, self.most_gpus + nic, 0)
        return int(2 * self._start[node_index] + to_gpu[0])

    def name(self, directed_link: int) -> str:
        """The directed link's two ends, and its rate."""
        link = directed_link // 2
        rate = ", ".join(filter(None, (format_rate(self._link_gbps[link]), self._capped.get(link))))
        return f"{self.ends(directed_link)} ({rate})"

    def node_indices(self) -> Ints:
        """For each directed link, the node that it is inside or cabled to; NONE for any other."""
        owner, ports = np.full(len(self) // 2, NONE), self._job.nic_ports
        sizes = np.diff(self._start, append=len(owner))
        owner[self._start[0] :] = np.repeat(np.arange(len(sizes)), sizes)
        owner[ports[ports != NONE] // 2] = np.nonzero(ports != NONE)[0]
        return np.repeat(owner, 2)

    def host_of(self, directed_link: int) -> int | None:
        """The row of the host that a directed link is inside; None for one of the fabric's own."""
        if directed_link < len(self._job.fabric.ports):
            return None
        return int(self._job.hosts[np.searchsorted(self._start, directed_link // 2, side="right") - 1])

    def ends(self, directed_link: int) -> str:
        fabric, link = self._job.fabric, directed_link // 2
        if link < len(fabric.links):
            return fabric.link_name(directed_link)
        node_index = np.searchsorted(self._start, link, side="right") - 1
        local = directed_link - 2 * self._start[node_index]
        node_link = self._node_links[self._kinds[node_index]][local // 2]
        host = fabric.hosts.name[self._job.hosts[node_index]]
        if node_link.bus == "memory":
            return f"{host} staging through the memory of {node_link.a}, in and out together"
        start, end = (node_link.b, node_link.a) if local % 2 else (node_link.a, node_link.b)
        return f"{host} {_BUS_NAMES[node_link.bus]} {start} -> {end}"
