"""Placing a job where NVLink joins several hosts, so that its busiest groups stay inside one domain."""

from math import lcm

import numpy as np

from railwright.collectives.job import Job
from railwright.fabric.table import Ints, numbered_as_seen, rank_in_group
from railwright.training.layout import Layout, divisors


def block_hosts(layout: Layout, node_gpus: int) -> int:
    """The fewest hosts that hold whole groups of tensor, context and expert parallelism."""
    return lcm(layout.tp * layout.cp, layout.etp * layout.ep, node_gpus) // node_gpus


class FreeDomains:
    """The free hosts, by NVLink domain."""

    def __init__(self, free: Job) -> None:
        self._free = free
        domain, _ = numbered_as_seen(free.nvlink_domain)
        order = np.argsort(domain, kind="stable")
        self._hosts, self._place = free.hosts[order], rank_in_group(domain[order])
        self._domain_hosts = np.bincount(domain)[domain[order]]

    def hosts_in_blocks(self, nodes: int, layout: Layout) -> Ints:
        """`nodes` of the hosts in order of rank, as whole blocks from each NVLink domain in turn.

        A block is a group of tensor, context or expert parallelism, or else the largest equal part of one of
        which the domains have enough. So groups of 64 GPUs take 16 of each rack's 18 trays.
        """
        for block in reversed(divisors(block_hosts(layout, int(self._free.gpus.max())))[1:]):
            in_whole_block = self._place < self._domain_hosts // block * block
            if np.count_nonzero(in_whole_block) >= nodes:
                return np.asarray(self._hosts[in_whole_block][:nodes])
        return self._free.hosts[:nodes]
