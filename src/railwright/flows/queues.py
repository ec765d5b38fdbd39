"""Where queues stand, and for how long: what the models of flow control and congestion control start from."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from railwright.fabric.table import Floats, Ints
from railwright.flows.completion import TOLERANCE, Completion, completion_times
from railwright.flows.maxmin import Shares

_TIE_BREAK = 1e-6  # the share that a flow is spared at each hop, so that the first of two full links holds it


@dataclass(frozen=True)
class Flows:
    """Flows that cross links in a known order. An entry is one flow on one link, as in `shares.data`."""

    shares: Shares  # with no duplicate or zero entries
    hop: Ints  # (entries,) how many links the flow has crossed before this one
    sizes: Floats
    starts: Floats
    tolerance: float = TOLERANCE  # of the solver

    @cached_property
    def flow(self) -> Ints:
        """(entries,)"""
        return np.repeat(np.arange(len(self.sizes)), np.diff(self.shares.indptr))

    def weighted(self, factor: Floats | float = 1) -> Shares:
        """The shares, each entry times its factor, with ties broken towards the source."""
        shares = self.shares.copy()
        shares.data *= factor * (1 - _TIE_BREAK * self.hop)
        return shares

    def complete(self, capacity: Floats, factor: Floats | float = 1) -> Completion:
        shares = self.weighted(factor)
        return completion_times(shares, capacity, self.sizes, self.starts, tolerance=self.tolerance)

    def queue_hop(self, bottleneck: Ints) -> Ints:
        """(entries,) the hop at which the entry's flow waits. At 0 it waits in its source."""
        holds = self.shares.indices == bottleneck[self.flow]
        hops = np.zeros(len(self.sizes), np.int64)
        hops[self.flow[holds]] = self.hop[holds]
        return hops[self.flow]


def concurrent_sum(group: Ints, start: Floats, finish: Floats, value: Floats) -> Floats:
    """For each interval, the sum of the values that its group has at once, as a mean over the interval.

    An interval of no length gets its own value.
    """
    times, groups = np.append(start, finish), np.tile(group, 2)
    order = np.lexsort((times, groups))
    total = np.cumsum(np.append(value, -value)[order])
    same_group = np.diff(groups[order]) == 0
    area = np.empty(len(times))
    area[order] = np.cumsum(np.append(0, total[:-1] * np.diff(times[order]) * same_group))[: len(times)]
    length = finish - start
    mean = (area[len(start) :] - area[: len(start)]) / np.where(length > 0, length, np.inf)
    return np.asarray(np.maximum(mean, value))
