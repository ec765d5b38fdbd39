"""A job as NCCL sees it: each node searches alone, and the job merges what they found."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np

from railwright.base.notes import warning
from railwright.catalog.entries import Tuner
from railwright.catalog.sections import Catalog
from railwright.collectives.groups import UNCONFIRMED, Groups
from railwright.collectives.job import Job
from railwright.collectives.nccl.node import Host
from railwright.collectives.nccl.search import Search, search
from railwright.fabric.health import Health
from railwright.fabric.table import NONE, Ints

_DATA_PATHS = ("gdr", "no_gdr", "sockets", "far_nics")  # those that NCCL can see; a later one overrides


@dataclass(frozen=True)
class Searches:
    """The results of the nodes of some groups. Nodes that look alike share one."""

    results: list[Search]
    of_domain: Ints  # a place in `results`; `NONE` where a group in one node runs beside larger ones


class View:
    """What NCCL can see of a job. Of the fabric, that is only the state and speed of NICs' links."""

    def __init__(self, job: Job, health: Health, catalog: Catalog, tuner: Tuner, cross_nic: int) -> None:
        self.job, self.tuner, self.cross_nic = job, tuner, cross_nic
        fabric = job.fabric
        self.cpus = [catalog.cpus[topology.cpu_vendor] for topology in job.node_topologies]
        self._kind = fabric.hosts.node_topology[job.hosts]
        kinds = zip(np.unique(self._kind).tolist(), job.node_topologies, self.cpus, strict=True)
        self._hosts = {kind: Host(topology, cpu, tuner) for kind, topology, cpu in kinds}
        port_gbps = np.append(np.nan_to_num(fabric.links.rate_gbps), 0)[job.nic_ports // 2]
        self._nic_gbs = port_gbps.sum(axis=2).max(axis=1) / 8  # by node index
        staged = np.isin(fabric.hosts.node_topology, [k for k, host in self._hosts.items() if host.is_staged])
        # With the hosts that NCCL itself stages through memory.
        self.health = replace(health, states=health.states | {"no_gdr": health.states["no_gdr"] | staged})
        self._data_path = np.zeros(len(job.hosts), np.int64)
        for number, state in enumerate(_DATA_PATHS[1:], 1):
            self._data_path[health.states[state][job.hosts]] = number
        self.searches = lru_cache(maxsize=1)(self._searches)

    def groups(self, ranks: Ints | None = None) -> Groups:
        """Groups of ranks, one a row, cut into NCCL's nodes. By default the whole job is one group."""
        ranks = np.arange(self.job.ranks)[None] if ranks is None else np.asarray(ranks)
        return Groups(self.job, ranks, self._node_of_rank)

    def assumptions(self) -> Iterator[str]:
        """What NCCL does on hosts without NVLink, where that changes the way that data takes."""
        if any(one.gpus > len(one.nvlink_peers(0)) == 1 for one in self.job.node_topologies):
            yield (
                "Without NVLink, GPUs on one PCIe switch write to each other directly, and others through "
                "the host's memory. Servers differ in this, and one was measured over ten times slower."
            )
        if len(self.job.hosts) > 1 and any(host.is_staged for host in self._hosts.values()):
            yield warning(f"No NIC shares a PCIe switch with a GPU, so GPUDirect RDMA is off. {UNCONFIRMED}")
        if len(np.unique(self._node_of_rank)) > len(np.unique(self.job.nvlink_domain)):
            yield warning(f"NCCL joins a host's sockets over the network, as two nodes. {UNCONFIRMED}")

    @cached_property
    def _node_of_rank(self) -> Ints:
        job = self.job
        working = (job.nic_ports != NONE).any(axis=2)
        firsts, like = _alike(self._kind, self._nic_gbs, self._data_path, _bits(working))
        parts = np.zeros((len(firsts), max(topology.gpus for topology in job.node_topologies)), np.int64)
        for row, host in zip(parts, firsts, strict=True):
            if _DATA_PATHS[self._data_path[host]] == "gdr":
                nics = np.flatnonzero(working[host]).tolist()
                nodes = self._hosts[self._kind[host]].node_of_gpu(nics, self._nic_gbs[host])
                row[: len(nodes)] = nodes
        part = parts[like[job.node_index], job.gpu]
        return np.asarray(job.nvlink_domain[job.node_index] * (parts.max() + 1) + part)

    def _searches(self, groups: Groups) -> Searches:
        job, egress, count = self.job, groups.egress_nics, len(groups.group)
        node_index = job.node_index[groups.members]
        start = np.cumsum(groups.domain_size) - groups.domain_size
        gpu_bits = np.bitwise_or.reduceat(1 << job.gpu[groups.members], start)
        nic_bits = np.zeros(count, np.int64)
        np.bitwise_or.at(nic_bits, egress.domain, 1 << egress.nic)
        kind = self._kind[node_index[start]]
        nic_gbs = np.minimum.reduceat(self._nic_gbs[node_index], start)
        data_path = np.maximum.reduceat(self._data_path[node_index], start)

        searched = np.flatnonzero((groups.nic_count > 0) | (groups.most_domains == 1))
        columns = kind, groups.domain_size, groups.nic_count, gpu_bits, nic_bits, nic_gbs, data_path
        firsts, like = _alike(*(column[searched] for column in columns))
        results = []
        for domain in searched[firsts].tolist():
            gpus, nics = job.gpu[groups.members[groups.domain == domain]], egress.nic[egress.domain == domain]
            host, path = self._hosts[kind[domain]], _DATA_PATHS[data_path[domain]]
            node = host.node(gpus.tolist(), nics.tolist(), float(nic_gbs[domain]), path)
            results.append(search(node, self.tuner, self.cross_nic))
        of_domain = np.full(count, NONE)
        of_domain[searched] = like
        return Searches(results, of_domain)


def _bits(flags: np.ndarray) -> Ints:
    return np.asarray((flags << np.arange(flags.shape[1])).sum(axis=1))


def _alike(*columns: np.ndarray) -> tuple[Ints, Ints]:
    """The first row of each set of equal rows, and for each row the number of its set."""
    order = np.lexsort(columns)
    is_first = np.ones(len(order), bool)
    is_first[1:] = np.any([np.diff(column[order]) != 0 for column in columns], axis=0)
    like = np.empty(len(order), np.int64)
    like[order] = np.cumsum(is_first) - 1
    return order[is_first], like
