"""The hosts and GPUs that a job runs on, and the NICs that each GPU uses."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from railwright.base import hostlist
from railwright.base.errors import RailwrightError, counted, unknown
from railwright.fabric.health import Health
from railwright.fabric.model import Fabric
from railwright.fabric.node_topology import NodeTopology
from railwright.fabric.table import NONE, Ints, rank_in_group

PLACEMENTS = ("packed", "random")


@dataclass(frozen=True)
class Job:
    """The hosts of a job, in order of node index. Ranks run through them, and through each one's GPUs."""

    fabric: Fabric
    hosts: Ints  # by node index
    gpus: Ints  # by node index: how many GPUs it uses, from the first
    nic_ports: Ints  # (nodes, NICs, ports of a NIC) rows of `Fabric.ports`; `NONE` where no link works

    @property
    def ranks(self) -> int:
        return int(self.gpus.sum())

    def host_names(self, node_indices: Ints) -> list[str]:
        return list(self.fabric.hosts.name[self.hosts[node_indices]])

    @cached_property
    def node_topologies(self) -> list[NodeTopology]:
        """The kinds of host among the job's."""
        kinds = np.unique(self.fabric.hosts.node_topology[self.hosts])
        return [self.fabric.node_topologies[kind] for kind in kinds]

    @cached_property
    def node_index(self) -> Ints:
        """By rank, its host's position in the job."""
        return np.repeat(np.arange(len(self.hosts)), self.gpus)

    @cached_property
    def gpu(self) -> Ints:
        """By rank, within its host."""
        return rank_in_group(self.node_index)

    @cached_property
    def nvlink_domain(self) -> Ints:
        """By node index, a number shared by the hosts that NVLink joins."""
        domain = self.fabric.hosts.domain[self.hosts]
        return np.where(domain == NONE, np.arange(len(domain)), len(domain) + domain)

    @property
    def largest_domain_gpus(self) -> int:
        return int(np.bincount(self.nvlink_domain, self.gpus).max())

    @cached_property
    def nics(self) -> Ints:
        """By rank, the working NICs that are its own, or else the nearest one; padded with `NONE`."""
        working = (self.nic_ports != NONE).any(axis=2)
        by_host = np.column_stack([self.fabric.hosts.node_topology[self.hosts], working])
        kinds, kind = np.unique(by_host, axis=0, return_inverse=True)
        choices = []  # by kind of host, then by GPU
        for row in kinds:
            topology, usable = self.fabric.node_topologies[row[0]], np.flatnonzero(row[1:]).tolist()
            choices.append([_nics_of(topology, gpu, usable) for gpu in range(topology.gpus)])
        most_nics = max(1, *(len(nics) for one in choices for nics in one))
        table = np.full((len(kinds), max(map(len, choices)), most_nics), NONE)
        for row, one in enumerate(choices):
            for gpu, nics in enumerate(one):
                table[row, gpu, : len(nics)] = nics
        return table[kind.ravel()[self.node_index], self.gpu]


def _nics_of(topology: NodeTopology, gpu: int, working: list[int]) -> list[int]:
    own = [nic for nic in working if topology.gpu_of_nic[nic] == gpu]
    beside = gpu * topology.nics // topology.gpus
    return own or sorted(working, key=lambda nic: (topology.distance(gpu, nic), abs(nic - beside)))[:1]


def place(
    fabric: Fabric,
    health: Health,
    hosts: str | Iterable[str] | None = None,
    gpus_per_node: int | None = None,
    placement: str = "packed",
    seed: int = 0,
    nodes: int | None = None,
) -> Job:
    """Place a job on hosts. With `nodes`, it takes that many of them: the first, or any at random."""
    if placement not in PLACEMENTS:
        raise unknown("placement", placement, PLACEMENTS)
    chosen = _choose(fabric, health, hosts)
    if placement == "random":
        chosen = np.random.default_rng(seed).permutation(chosen)
    if nodes is not None and not 1 <= nodes <= len(chosen):
        available = counted(len(chosen), "is", "are")
        raise RailwrightError(f"the job needs {counted(nodes, 'node')}, and {available} available.")
    chosen = chosen[:nodes]
    gpus = fabric.host_gpus[chosen]
    if gpus_per_node is not None:
        if not 1 <= gpus_per_node <= gpus.min():
            name, has = fabric.hosts.name[chosen[gpus.argmin()]], counted(gpus.min(), "GPU")
            raise RailwrightError(f"{name} has {has}, so a job cannot use {gpus_per_node}.")
        gpus = np.full(len(chosen), gpus_per_node)
    return Job(fabric, chosen, gpus, nic_ports(fabric, health)[chosen])


def _choose(fabric: Fabric, health: Health, hosts: str | Iterable[str] | None) -> Ints:
    names, has_gpus = fabric.hosts.name, fabric.host_gpus > 0
    if not has_gpus.any():
        raise RailwrightError(
            f"{fabric.name} does not say what is inside its hosts. Name their type, as in --node dgx-h100. "
            "`railwright catalog nodes` lists the types."
        )
    if hosts is None:
        chosen = np.flatnonzero(has_gpus & (health.hosts > 0))
    else:
        chosen = np.array(hostlist.select(hosts, names.tolist()), np.int64)
    for unfit, fault in ((~has_gpus, "have no GPUs"), (health.hosts == 0, "have failed")):
        if unfit[chosen].any():
            listed = hostlist.brief(names[chosen[unfit[chosen]]].tolist())
            raise RailwrightError(f"the job names hosts that {fault}: {listed}. Leave them out.")
    if not len(chosen):
        raise RailwrightError("no host is left to run the job.")
    return chosen


def nic_ports(fabric: Fabric, health: Health) -> Ints:
    """`Job.nic_ports`, for all the fabric's hosts."""
    ports = fabric.adapter_ports()
    adapters = fabric.ports.device[ports]
    host, slot = fabric.devices.host[adapters], fabric.devices.slot[adapters]
    usable = (slot != NONE) & (health.links[ports // 2] > 0)
    usable[usable] = fabric.host_gpus[host[usable]] > 0
    plane = np.unique(fabric.ports.number[ports[usable]], return_inverse=True)[1]
    nics = max(1, *(topology.nics for topology in fabric.node_topologies))
    table = np.full((len(fabric.hosts), nics, plane.max(initial=0) + 1), NONE)
    table[host[usable], slot[usable], plane] = ports[usable]
    return table
