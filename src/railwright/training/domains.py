"""Placing a job where NVLink joins several hosts, so that its busiest groups stay inside one domain."""

from math import lcm

import numpy as np

from railwright.collectives.job import Job
from railwright.fabric.table import Ints, rank_in_group
from railwright.training.layout import Layout, divisors


def block_hosts(layout: Layout, node_gpus: int) -> int:
    """The fewest hosts that hold whole groups of tensor, context and expert parallelism."""
    return lcm(layout.tp * layout.cp, layout.etp * layout.ep, node_gpus) // node_gpus


def hosts_in_blocks(free: Job, nodes: int, layout: Layout) -> Ints:
    """`nodes` of the free hosts in order of rank, as whole blocks from each NVLink domain in turn.

    A block is a group of tensor, context or expert parallelism, or else the largest equal part of one of
    which the domains have enough. So groups of 64 GPUs take 16 of each rack's 18 trays.
    """
    _, first, domain = np.unique(free.nvlink_domain, return_index=True, return_inverse=True)
    order = np.argsort(first[domain], kind="stable")
    domain = np.argsort(np.argsort(first))[domain[order]]
    place, size = rank_in_group(domain), np.bincount(domain)[domain]
    for block in reversed(divisors(block_hosts(layout, int(free.gpus.max())))[1:]):
        in_whole_block = place < size // block * block
        if np.count_nonzero(in_whole_block) >= nodes:
            return np.asarray(free.hosts[order[in_whole_block][:nodes]])
    return free.hosts[:nodes]
