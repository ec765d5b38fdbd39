"""The links that flows contend for. Most links can never hold a flow back, and the solver is spared them."""

from typing import NamedTuple

import numpy as np

from railwright.base.kernels import kernel
from railwright.fabric.table import Floats, Ints
from railwright.flows.maxmin import Shares

NO_LINK = -1
_UNSEEN, _NEEDED = -1, -2  # in place of the link that makes another one needless


class Contention(NamedTuple):
    """Each flow alone; then the flows that meet others, on the links that matter, both numbered afresh."""

    alone: Floats  # (all flows,) how long each would take with the network to itself
    narrowest: Ints  # (all flows,) the link that would limit it then, or -1
    flows: Ints
    links: Ints
    first: Ints  # (flows + 1,) where each flow's entries begin
    entry_links: Ints
    entry_shares: Floats


def contention(shares: Shares, capacity: Floats, sizes: Floats) -> Contention:
    """Leave out flows that meet no other or cannot move, and links that never fill before another does."""
    first, links = shares.indptr.astype(np.int64), shares.indices.astype(np.uint32)
    amounts = shares.data.astype(np.float64)
    alone, narrowest, crossings = _tidy(first, links, amounts, capacity, sizes)
    return Contention(alone, narrowest, *_contended(first, links, amounts, capacity, narrowest, crossings))


@kernel
def _tidy(
    first: Ints, links: Ints, shares: Floats, capacity: Floats, sizes: Floats
) -> tuple[Floats, Ints, Ints]:
    """Sum repeated entries, and drop those that load or limit nothing, in place.

    Returns each flow's time alone and its narrowest link, and how many flows cross each link.
    """
    alone, narrowest = np.zeros(len(sizes)), np.full(len(sizes), NO_LINK)
    crossings, last_entry = np.zeros(len(capacity), np.int32), np.full(len(capacity), -1, np.int32)
    end = 0
    for flow in range(len(sizes)):
        begin = end
        for j in range(first[flow], first[flow + 1]):
            link, share = links[j], shares[j]
            if share != 0 and not (0 < share < np.inf and capacity[link] >= 0):
                raise ValueError("shares and capacities must be numbers, and not negative")
            if last_entry[link] >= begin:
                shares[last_entry[link]] += share
            elif share > 0 and sizes[flow] > 0 and capacity[link] < np.inf:
                links[end], shares[end], last_entry[link] = link, share, end
                end += 1
        first[flow], least = begin, np.inf
        for j in range(begin, end):
            rate = capacity[links[j]] / shares[j]
            if rate < least or (rate == least and links[j] < narrowest[flow]):
                least, narrowest[flow] = rate, links[j]
            crossings[links[j]] += 1
        if least > 0:
            alone[flow] = sizes[flow] / least
            continue
        for j in range(begin, end):
            crossings[links[j]] -= 1
            last_entry[links[j]] = -1
        alone[flow], end = np.inf, begin
    first[-1] = end
    return alone, narrowest, crossings


@kernel
def _contended(
    first: Ints, links: Ints, shares: Floats, capacity: Floats, narrowest: Ints, crossings: Ints
) -> tuple[Ints, Ints, Ints, Ints, Floats]:
    """A link is needless if its flows all have the same busiest link, and each takes no less of that one.

    So is a link that a flow has to itself, unless it is the flow's narrowest.
    """
    covered_by = np.full(len(capacity), _UNSEEN, np.int32)
    flows, count = np.empty(len(narrowest), np.int64), 0
    for flow in range(len(narrowest)):
        top, most = 0, 1
        for j in range(first[flow], first[flow + 1]):
            if crossings[links[j]] > most:
                top, most = j, crossings[links[j]]
        if most == 1:
            continue
        flows[count] = flow
        count += 1
        busiest = np.int32(links[top])
        for j in range(first[flow], first[flow + 1]):
            link = links[j]
            if crossings[link] > 1 or link == narrowest[flow]:
                covered = j != top and shares[j] * capacity[busiest] <= shares[top] * capacity[link]
                agreed = covered_by[link] == _UNSEEN or covered_by[link] == busiest
                covered_by[link] = busiest if covered and agreed else _NEEDED

    kept, number = np.flatnonzero(covered_by == _NEEDED), crossings
    for i in range(len(kept)):
        number[kept[i]] = i
    kept_first, end = np.zeros(count + 1, np.int64), 0
    for i in range(count):
        for j in range(first[flows[i]], first[flows[i] + 1]):
            if covered_by[links[j]] == _NEEDED:
                links[end], shares[end] = number[links[j]], shares[j]
                end += 1
        kept_first[i + 1] = end
    return flows[:count], kept, kept_first, links[:end], shares[:end]
