"""Groups of ranks that each run a collective at the same time, cut into what NVLink joins.

A domain is a group's GPUs in one NVLink domain, which is often one host. A channel uses one NIC in every
domain of a group, and stands for all of NCCL's channels on that NIC. NCCL splits the data evenly among
channels, and gives a group as many as there are NICs in its domain with the fewest.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from railwright.base import hostlist
from railwright.base.errors import NoRouteError, RailwrightError, counted
from railwright.base.notes import warning
from railwright.collectives.job import Job
from railwright.fabric.table import NONE, Ints, numbered_as_seen, rank_in_group

UNCONFIRMED = "That is computed from NCCL's rules, and no log confirms it."
LOST_NIC_RINGS = (
    "NCCL joins the hosts' channels by their number, so a missing NIC moves rings onto other rails. "
    "These rings are computed from NCCL's rules, and no log confirms them."
)


@dataclass(frozen=True)
class EgressNics:
    """The NICs by which domains reach the network, in order of domain, host and slot."""

    domain: Ints
    rank: Ints  # that sends and receives by it
    nic: Ints
    weight: np.ndarray  # the GPUs that it serves


def _check(job: Job, ranks: Ints) -> None:
    """A rank may be in several groups, as a pipeline's middle stages are."""
    if ranks.ndim != 2 or not ranks.size or ranks.dtype.kind != "i":
        raise RailwrightError("groups are given as rows of whole numbers, a row of ranks for each group.")
    if len(outside := ranks[(ranks < 0) | (ranks >= job.ranks)]):
        raise RailwrightError(f"there is no rank {outside[0]}: the job's run from 0 to {job.ranks - 1}.")
    ordered = np.sort(ranks)
    if len(repeated := ordered[:, 1:][ordered[:, 1:] == ordered[:, :-1]]):
        raise RailwrightError(f"rank {repeated[0]} comes twice in one group.")


class Groups:
    """Groups of ranks, by NVLink domain and channel. `ranks` has a row for each group.

    `node_of_rank` gives the domains where they are not NVLink's: NCCL may make two nodes of a PCIe host.
    """

    def __init__(self, job: Job, ranks: Ints, node_of_rank: Ints | None = None) -> None:
        _check(job, ranks)
        self.job, self.ranks, self.size = job, ranks, ranks.shape[1]
        flat = ranks.ravel()
        group = np.repeat(np.arange(len(ranks)), self.size)
        if node_of_rank is None:
            node_of_rank = job.nvlink_domain[job.node_index]
        keys = group * (node_of_rank.max() + 1) + node_of_rank[flat]
        domain, first = numbered_as_seen(keys)
        order = np.argsort(domain, kind="stable")
        self.members, self.domain = flat[order], domain[order]
        self.group = first // self.size  # by domain
        self.domain_size = np.bincount(domain)
        self.domains = np.bincount(self.group)  # by group
        self.first_domain = np.cumsum(self.domains) - self.domains
        self.place = rank_in_group(self.group)  # of each domain in its group

    @property
    def most_domains(self) -> int:
        return int(self.domains.max())

    @property
    def largest_domain(self) -> int:
        return int(self.domain_size.max())

    @cached_property
    def next_member(self) -> Ints:
        """By member, the rank that follows it round its domain."""
        start = (np.cumsum(self.domain_size) - self.domain_size)[self.domain]
        following = (np.arange(len(start)) - start + 1) % self.domain_size[self.domain]
        return np.asarray(self.members[start + following])

    def member_before(self, domains: Ints, ranks: Ints) -> Ints:
        """The place in `members` of the one that each of these ranks follows round its domain."""
        keys = self.domain * self.job.ranks + self.next_member
        order = np.argsort(keys, kind="stable")
        return np.asarray(order[np.searchsorted(keys, domains * self.job.ranks + ranks, sorter=order)])

    @cached_property
    def egress_nics(self) -> EgressNics:
        job, spans = self.job, self.domains[self.group[self.domain]] > 1
        members, domain = self.members[spans], self.domain[spans]
        nics = job.nics[members]
        member, _ = found = np.nonzero(nics != NONE)
        rank, nic, weight = members[member], nics[found], 1 / (nics != NONE).sum(axis=1)[member]
        keys = (domain[member] * len(job.hosts) + job.node_index[rank]) * job.nic_ports.shape[1] + nic
        owners = np.full((len(job.fabric.node_topologies), job.nic_ports.shape[1]), NONE)
        for row, topology in zip(owners, job.fabric.node_topologies, strict=True):
            row[: topology.nics] = topology.gpu_of_nic
        kind = job.fabric.hosts.node_topology[job.hosts[job.node_index[rank]]]
        borrowed = owners[kind, nic] != job.gpu[rank]
        order = np.lexsort((borrowed, keys))
        _, first, egress_nic = np.unique(keys[order], return_index=True, return_inverse=True)
        chosen = order[first]
        if len(cut_off := np.setdiff1d(domain, domain[member])):
            hosts = self._hosts_of(cut_off)
            raise RailwrightError(f"no NIC has a working link on {hosts}. Leave that out of the job.")
        served = np.bincount(egress_nic, weight[order])
        return EgressNics(domain[member[chosen]], rank[chosen], nic[chosen], served)

    def _hosts_of(self, domains: Ints) -> str:
        node_indices = np.unique(self.job.node_index[self.members[np.isin(self.domain, domains)]])
        return hostlist.brief(self.job.host_names(node_indices))

    @cached_property
    def nic_count(self) -> Ints:
        """By domain."""
        return np.bincount(self.egress_nics.domain, minlength=len(self.group))

    @cached_property
    def channel_count(self) -> Ints:
        """By group."""
        return np.minimum.reduceat(self.nic_count, self.first_domain)

    @cached_property
    def channels(self) -> Ints:
        """(domains, channels): each channel's egress NIC. A domain takes its NICs in order."""
        start = np.cumsum(self.nic_count) - self.nic_count
        return np.asarray(start[:, None] + np.arange(self.channel_count.max()))

    def notes(self) -> list[str]:
        count = self.nic_count
        uneven = np.maximum.reduceat(count, self.first_domain) > self.channel_count
        if not uneven.any():
            return []
        fewest = np.flatnonzero(uneven[self.group] & (count == self.channel_count[self.group]))
        channels = counted(int(count[fewest].min()), "NIC is", "NICs are")
        return [
            warning(
                f"Only {channels} in use on {self._hosts_of(fewest)}, so the others use no more than that."
            ),
            LOST_NIC_RINGS,
        ]

    def no_route(self, source: int, target: int) -> NoRouteError:
        """The error for a channel between two egress NICs that no switch joins."""
        job, egress = self.job, self.egress_nics
        ports = job.nic_ports[job.node_index[egress.rank[[source, target]]], egress.nic[[source, target]]]
        ends = " to ".join(job.fabric.port_name(port) for port in ports.max(axis=1))
        domains = np.flatnonzero(self.group == self.group[egress.domain[source]])
        own = np.unique(job.node_index[self.members[np.isin(self.domain, domains)]])
        working = (job.nic_ports[own] != NONE).any(axis=2).sum(axis=1)
        text = f"there is no route from {ends}, which one of NCCL's channels needs."
        if len(short := own[working < working.max()]):
            names = hostlist.brief(job.host_names(short))
            text += (
                f" A NIC is missing on {names}, which moves channels onto other rails whatever NCCL_CROSS_NIC"
                f" says. {UNCONFIRMED} Repair the NIC, leave "
                f"{names} out, or leave that rail out of NCCL_IB_HCA on every host."
            )
        else:
            text += " No switch joins the rails, so use NCCL_CROSS_NIC=0 and the same GPUs on every host."
        return NoRouteError(text)
