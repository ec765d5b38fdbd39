"""Flow control without congestion control: a full link pauses the links that feed it.

A flow that waits in a switch fills the buffers behind it, back to its source. On those links every flow of
its priority moves no faster than it does, whatever that flow's destination. Victims pause links in turn.

The solver knows nothing of this. A paused link gets a gate: an extra link, which a filler flow keeps full at
the slowest waiting flow's rate for as long as that flow lasts. Victims cross the gate with a share too small
to count, so fair sharing holds them to the filler's rate, and frees them when it ends.
"""

import heapq
from dataclasses import dataclass

import numpy as np
from scipy.sparse import block_array, coo_array

from railwright.base.kernels import kernel
from railwright.fabric.table import Flags, Floats, Ints
from railwright.flows.completion import Completion, completion_times
from railwright.flows.queues import Flows

_ROUNDS = 2  # victims, and their victims
_NEGLIGIBLE = 1e-9  # the most of a gate that one victim takes
_SLOWER = 0.99  # a flow holds up another only if it has less than this share of its rate


@dataclass(frozen=True)
class PausedCompletion(Completion):
    """A completion that also says which flows were victims."""

    paused: Flags  # (flows,) its bottleneck was not full, but paused


def completion_with_pauses(flows: Flows, capacity: Floats, priority: Ints) -> PausedCompletion:
    """When flows finish on a lossless fabric. Each priority has its own buffers, and is paused alone."""
    fair = flows.complete(capacity)
    done = PausedCompletion(fair.finish, fair.bottleneck, fair.tolerance, np.zeros(len(flows.sizes), bool))
    _, queue = np.unique(priority[flows.flow] * len(capacity) + flows.shares.indices, return_inverse=True)
    fair_rate = _mean_rate(flows, fair)
    for _ in range(_ROUNDS):
        gated = _gated(flows, capacity, queue, done, fair_rate)
        if gated is None:
            break
        done = gated
    return done


def _mean_rate(flows: Flows, done: Completion) -> Floats:
    duration = done.finish - flows.starts
    return flows.sizes / np.where(duration > 0, duration, np.inf)


def _gated(
    flows: Flows, capacity: Floats, queue: Ints, before: Completion, fair_rate: Floats
) -> PausedCompletion | None:
    """Solve with the pauses that an earlier solution implies. None if they hold up no flow.

    `queue` numbers each entry's link and priority.
    """
    rate = _mean_rate(flows, before)
    pausing = (flows.hop < flows.queue_hop(before.bottleneck)) & (rate[flows.flow] > 0)
    slowest = np.full(queue.max() + 1, np.inf)
    np.minimum.at(slowest, queue[pausing], rate[flows.flow[pausing]])
    own_rate = np.where(pausing, rate[flows.flow], fair_rate[flows.flow])
    victim = slowest[queue] < _SLOWER * own_rate
    if not victim.any():
        return None

    _, example, gate = np.unique(queue[victim], return_index=True, return_inverse=True)
    gate_of = np.full(len(slowest), -1)
    gate_of[queue[victim]] = gate
    pausing &= gate_of[queue] >= 0
    gates, culprit = gate_of[queue[pausing]], flows.flow[pausing]
    order = np.lexsort((flows.starts[culprit], gates))
    gates, culprit = gates[order], culprit[order]
    at, begin, end, level = lower_envelope(
        gates, flows.starts[culprit], before.finish[culprit], rate[culprit]
    )

    count, links = flows.shares.shape
    tiny = np.full(len(gate), _NEGLIGIBLE / capacity.max())
    crossing = coo_array((tiny, (flows.flow[victim], gate)), (count, len(example)))
    fillers = coo_array((1 / level, (np.arange(len(at)), at)), (len(at), len(example)))
    done = completion_times(
        block_array([[flows.weighted(), crossing], [None, fillers]], format="csr"),
        np.append(capacity, np.ones(len(example))),
        np.append(flows.sizes, level * (end - begin)),
        np.append(flows.starts, begin),
        tolerance=flows.tolerance,
    )
    bottleneck = done.bottleneck[:count]
    paused = bottleneck >= links
    bottleneck[paused] = flows.shares.indices[victim][example][bottleneck[paused] - links]
    return PausedCompletion(done.finish[:count], bottleneck, max(done.tolerance, before.tolerance), paused)


@kernel
def lower_envelope(
    group: Ints, start: Floats, finish: Floats, value: Floats
) -> tuple[Ints, Floats, Floats, Floats]:
    """The least value that each group has at each time, as pieces: group, start, finish and value.

    The intervals come sorted by group, then by start. There are at most twice as many pieces.
    """
    count = len(group)
    groups, pieces = np.empty(2 * count, np.int64), np.empty((3, 2 * count))
    made, i, current, now = 0, 0, -1, 0.0
    running = [(0.0, 0.0) for _ in range(0)]  # a heap of values, each with its finish
    while i < count or len(running):
        if not len(running):
            current, now = group[i], start[i]
        while i < count and group[i] == current and start[i] <= now:
            heapq.heappush(running, (value[i], finish[i]))
            i += 1
        least, until = running[0]
        if until <= now:
            heapq.heappop(running)
            continue
        if i < count and group[i] == current:
            until = min(until, start[i])
        continues = made > 0 and groups[made - 1] == current and pieces[1, made - 1] == now
        if not (continues and pieces[2, made - 1] == least):
            groups[made], pieces[0, made], pieces[2, made] = current, now, least
            made += 1
        pieces[1, made - 1] = now = until
    return groups[:made], pieces[0, :made], pieces[1, :made], pieces[2, :made]
