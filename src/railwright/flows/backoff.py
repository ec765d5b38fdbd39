"""Senders that slow down too far when a link is congested, and so leave part of it idle, as under DCQCN."""

from dataclasses import replace

import numpy as np

from railwright.fabric.table import Floats
from railwright.flows.completion import Completion
from railwright.flows.queues import Flows, concurrent_sum


def busy_share(offered: Floats, efficiency: float) -> Floats:
    """The share of a link that senders keep busy, when at line rate they would offer it this many times over.

    They back off by as much as they overload it, so a link that is barely too slow loses barely anything.
    """
    return 1 / np.clip(offered, 1, 1 / efficiency)


def completion_with_backoff(flows: Flows, capacity: Floats, efficiency: float) -> Completion:
    """Flows that wait in a switch under fair sharing use its overloaded links at `efficiency`."""
    fair = flows.complete(capacity)
    link, share = flows.shares.indices, flows.shares.data
    start, finish = flows.starts[flows.flow], fair.finish[flows.flow]

    first = flows.hop == 0
    at_source = concurrent_sum(link[first], start[first], finish[first], share[first])
    line_rate = np.zeros(len(flows.sizes))  # a source divides its link among its own flows
    line_rate[flows.flow[first]] = capacity[link[first]] / at_source
    offered = concurrent_sum(link, start, finish, share * line_rate[flows.flow] / capacity[link])

    marked = ~first & (flows.queue_hop(fair.bottleneck) > 0)
    if not marked.any():
        return fair
    done = flows.complete(capacity, np.where(marked, 1 / busy_share(offered, efficiency), 1))
    return replace(done, tolerance=max(done.tolerance, fair.tolerance))
