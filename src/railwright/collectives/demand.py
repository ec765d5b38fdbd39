"""What an algorithm sends, as a load on every directed link. Amounts are bytes for each byte of a message."""

from dataclasses import dataclass

import numpy as np

from railwright.collectives.directed_links import DirectedLinks
from railwright.collectives.groups import Groups
from railwright.collectives.host_paths import is_mesh, is_switched
from railwright.collectives.job import Job
from railwright.collectives.nccl.rings import Rings
from railwright.collectives.nccl.view import View
from railwright.fabric.table import NONE, Floats, Ints, rank_in_group
from railwright.routing.paths import Connections, Paths

CHANNELS_PER_NIC = 2  # NCCL runs about two, each with its own queue pairs


@dataclass(frozen=True)
class Setting:
    """A job on its routed fabric."""

    job: Job
    directed_links: DirectedLinks
    paths: Paths
    queue_pairs: int
    nccl: View

    @property
    def switched(self) -> bool:
        return all(map(is_switched, self.job.node_topologies))

    @property
    def mesh(self) -> bool:
        return all(map(is_mesh, self.job.node_topologies))


class Demand:
    """The loads of one algorithm, added up transfer by transfer."""

    def __init__(self, setting: Setting) -> None:
        self.setting, self._job = setting, setting.job
        self._in_nodes: list[tuple[np.ndarray, ...]] = []
        self._fabric = np.zeros((max(1, len(setting.paths.seeds)), len(self._job.fabric.ports)))
        self._adapters = np.zeros(len(self._job.fabric.ports))  # the same for every seed; `loads` adds it
        self._hub = setting.directed_links.parts - 1
        self.connections: list[Connections] = []  # all that was sent between switches
        self.window_us = 0.0  # the most, over connections, of amount times round trip

    def loads(self) -> tuple[Floats, Floats]:
        """The load on the directed links inside nodes; and on the fabric's, for each hash seed."""
        self._add(self._adapters[None])
        self._adapters[:] = 0
        if not self._in_nodes:
            return np.zeros(len(self.setting.directed_links)), self._fabric
        columns = map(np.concatenate, zip(*self._in_nodes, strict=True))
        return self.setting.directed_links.node_load(*columns), self._fabric

    def _add(self, load: Floats) -> None:
        """Zeros take no memory until they are written to, and in NVL72 racks most ports are NVLink's."""
        if len(used := np.flatnonzero(load.any(axis=0))):
            self._fabric[:, used[0] : used[-1] + 1] += load[:, used[0] : used[-1] + 1]

    def _local(self, node_indices: Ints, a: Ints | int, b: Ints | int, amounts: Floats | float) -> None:
        if np.isscalar(amounts) and not amounts:
            return
        columns = np.broadcast_arrays(node_indices, a, b, np.asarray(amounts, float))
        self._in_nodes.append(tuple(values.ravel() for values in columns))

    def through_switch(self, ranks: Ints, sent: Floats | float, received: Floats | float) -> None:
        node_index, gpu = self._job.node_index[ranks], self._job.gpu[ranks]
        self._local(node_index, gpu, self._hub, sent)
        self._local(node_index, self._hub, gpu, received)

    def to_peer(self, sources: Ints, targets: Ints, amounts: Floats | float) -> None:
        """Send between GPUs of one NVLink domain."""
        job = self._job
        if self.setting.switched:
            self.through_switch(sources, amounts, 0)
            self.through_switch(targets, 0, amounts)
        else:
            self._local(job.node_index[sources], job.gpu[sources], job.gpu[targets], amounts)

    def round_domain(self, groups: Groups, amounts: Floats | float) -> None:
        """Each member sends this much to the next. On a mesh, rings in every order use all its links."""
        amounts = np.where(groups.domain_size[groups.domain] > 1, amounts, 0)
        if self.setting.mesh:
            self.to_whole_domain(groups, amounts)
        else:
            self.to_peer(groups.members, groups.next_member, amounts)

    def to_whole_domain(self, groups: Groups, amounts: Floats) -> None:
        """Each member sends this much in all, evenly to the others of its domain."""
        size = groups.domain_size[groups.domain]
        if self.setting.switched:
            self.through_switch(groups.members, amounts * (size > 1), amounts * (size > 1))
            return
        place = rank_in_group(groups.domain)
        for step in range(1, groups.largest_domain):
            near = np.flatnonzero(size > step)
            far = near - place[near] + (place[near] + step) % size[near]
            self.to_peer(groups.members[near], groups.members[far], amounts[near] / (size[near] - 1))

    def by_nic(
        self, ranks: Ints, nics: Ints, ports: Ints, sent: Floats | float, received: Floats | float
    ) -> None:
        """Send between GPUs and NICs, and over the NICs' own links."""
        node_index, gpu = self._job.node_index[ranks], self._job.gpu[ranks]
        nic = self.setting.directed_links.most_gpus + nics
        self._local(node_index, gpu, nic, sent)
        self._local(node_index, nic, gpu, received)
        from_switch = self.setting.paths.graph.far_switch[ports] != NONE  # else the sender has counted it
        for links, amounts in ((ports, sent), (ports ^ 1, received * from_switch)):
            self._adapters += np.bincount(links, np.broadcast_to(amounts, links.shape), len(self._adapters))

    def across(self, connections: Connections) -> Floats:
        """Send between switches. Returns each connection's delay, with its adapters' own cables."""
        paths = self.setting.paths
        self.connections.append(connections)
        traffic = paths.carry(connections)
        self._add(traffic.load)
        delay_us = traffic.delay_us + paths.cable_us(connections.sources)
        delay_us += paths.cable_us(connections.targets)
        each = connections.amounts / connections.flows * self.setting.queue_pairs
        self.window_us = max(self.window_us, float((2 * each * delay_us).max(initial=0)))
        return delay_us

    def send(
        self, sources: Ints, source_nics: Ints, targets: Ints, target_nics: Ints, amounts: Floats
    ) -> Floats:
        """Send from ranks to ranks over the network, by these NICs. Returns each one's delay."""
        job, paths = self._job, self.setting.paths
        far = job.nic_ports[job.node_index[targets], target_nics]
        near = job.nic_ports[job.node_index[sources], source_nics]
        # Where rails are apart, the data changes rail over NVLink first, which NCCL calls PXN.
        same_rail = job.nic_ports[job.node_index[sources], target_nics]
        apart = ~paths.joined(near.max(axis=1), far.max(axis=1))
        apart &= (source_nics != target_nics) & (same_rail.max(axis=1) != NONE)
        if apart.any():
            sources, source_nics = sources.copy(), np.where(apart, target_nics, source_nics)
            near[apart] = same_rail[apart]
            first = sources[apart] - job.gpu[sources[apart]]
            beside = first + np.minimum(job.gpu[targets[apart]], job.gpus[job.node_index[first]] - 1)
            self.to_peer(sources[apart], beside, amounts[apart] * (beside != sources[apart]))
            sources[apart] = beside

        paired = (near != NONE) & (far != NONE)
        unpaired = ~paired.any(axis=1)  # one is cabled by port 1, the other by port 2
        near[unpaired, 0], far[unpaired, 0], paired[unpaired, 0] = (
            near[unpaired].max(axis=1),
            far[unpaired].max(axis=1),
            True,
        )
        row = np.nonzero(paired)[0]
        each = (amounts / paired.sum(axis=1))[row]
        self.by_nic(sources[row], source_nics[row], near[paired], each, 0)
        self.by_nic(targets[row], target_nics[row], far[paired], 0, each)
        flows = np.full(len(row), CHANNELS_PER_NIC * self.setting.queue_pairs)
        delay_us = np.zeros(len(sources))
        np.maximum.at(delay_us, row, self.across(Connections(near[paired], far[paired], each, flows)))
        extra_us = self.setting.directed_links.extra_us
        return delay_us + extra_us[job.node_index[sources]] + extra_us[job.node_index[targets]]

    def between_domains(
        self, groups: Groups, first: Ints, last: Ints, amounts: Floats | float, rings: Rings | None = None
    ) -> Floats:
        """Each amount is split over the channels. Returns the delay of the slowest channel of each pair."""
        delay_us = np.zeros(len(first))
        if len(first):
            job, egress = self._job, groups.egress_nics
            count = (rings or groups).channel_count[groups.group[first]]
            pair, channel = np.nonzero(np.arange(count.max()) < count[:, None])
            source, target = (first[pair], channel), (last[pair], channel)
            if rings:
                a, b, senders = rings.leaves[source], rings.enters[target], rings.senders[source]
            else:
                a, b = groups.channels[source], groups.channels[target]
                senders = egress.rank[a]
            ports = job.nic_ports[job.node_index[egress.rank], egress.nic].max(axis=1)
            moved = np.flatnonzero(egress.nic[a] != egress.nic[b])
            if len(apart := moved[~self.setting.paths.joined(ports[a[moved]], ports[b[moved]])]):
                raise groups.no_route(a[apart[0]], b[apart[0]])
            each = (amounts / count)[pair]
            channel_us = self.send(senders, egress.nic[a], egress.rank[b], egress.nic[b], each)
            np.maximum.at(delay_us, pair, channel_us)
        return delay_us
