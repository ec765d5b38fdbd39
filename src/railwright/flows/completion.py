"""When flows finish, if they share links max-min fairly at every moment."""

from dataclasses import dataclass

import numpy as np

from railwright.base.kernels import kernel
from railwright.base.progress import tracked
from railwright.fabric.table import Floats, Ints
from railwright.flows.contention import contention
from railwright.flows.events import Simulation
from railwright.flows.maxmin import Shares

TOLERANCE = 0.01
EXACT_WORK = 100_000_000  # looks at a flow on a link: about a second
_WORK_AT_ONCE = 5_000_000  # between two chances to show progress and to be interrupted
_PROGRESS_STEPS = 200


@dataclass(frozen=True)
class Completion:
    """When each flow finishes, and which link limited it."""

    finish: Floats  # (flows,) on the clock of `starts`; infinite for a flow over a link of no capacity
    bottleneck: Ints  # (flows,) the link that held each one back longest, or -1
    tolerance: float  # that was used; 0 if the times are exact


def completion_times(
    shares: Shares,
    capacity: Floats,
    sizes: Floats,
    starts: Floats,
    *,
    tolerance: float = TOLERANCE,
    exact_work: int = EXACT_WORK,
) -> Completion:
    """Simulate flows to completion. Times are in size over capacity, and `shares` is as for `max_min`.

    A flow of no size, or one that no link limits, finishes as it starts.

    Where every finish changes every rate, the exact answer takes quadratic time. So once `exact_work` is
    spent, rates are fair only to within `tolerance`. At every moment no link is overfull by more than that
    share, and every flow has a link that is full to within it, on which no flow is faster by more than it.

    That bounds the unfairness, and not the error of a finish, which no method short of the exact one can: a
    flow that lives on what others leave of a link magnifies their errors. The tests measure that error.
    """
    capacity, sizes, starts = (np.ascontiguousarray(given, np.float64) for given in (capacity, sizes, starts))
    if sizes.shape != starts.shape or shares.shape != sizes.shape + capacity.shape:
        raise ValueError("shares must have a row for each size and start, and a column for each capacity")
    if not (np.isfinite(starts) & np.isfinite(sizes) & (sizes >= 0)).all():
        raise ValueError("sizes and starts must be finite, and sizes not negative")
    if not 0 <= tolerance < 1:
        raise ValueError("the tolerance must be at least 0 and below 1")

    contended = contention(shares, capacity, sizes)
    duration, bottleneck, flows, used = contended.alone, contended.narrowest, contended.flows, 0.0
    if flows.size:
        since_first = starts[flows] - starts[flows].min()  # a clock from 1970 has few digits for microseconds
        simulation = Simulation(contended, capacity[contended.links], sizes[flows], since_first)
        done = 0.0
        for step in tracked(range(1, _PROGRESS_STEPS + 1), "Simulating flows"):
            while done < step / _PROGRESS_STEPS:
                if not used and simulation.work >= exact_work:
                    used = tolerance
                    simulation.loosen(slack_for(tolerance))
                simulation.run(_WORK_AT_ONCE)
                done = simulation.done
        duration[flows] = simulation.duration
        longest = _greatest(contended.first, simulation.held_for)
        bottleneck[flows] = contended.links[contended.entry_links[longest]]
    return Completion(starts + duration, bottleneck, used)


def slack_for(tolerance: float) -> float:
    """The links' slack s that holds a tolerance. Two flows' speeds can be (1 + s)² / (1 - s) apart."""
    return tolerance / (3 + 2 * tolerance)


@kernel
def _greatest(first: Ints, values: Floats) -> Ints:
    """Each flow's entry with the greatest value."""
    found = first[:-1].copy()
    for flow in range(len(found)):
        for j in range(first[flow], first[flow + 1]):
            if values[j] > values[found[flow]]:
                found[flow] = j
    return found
