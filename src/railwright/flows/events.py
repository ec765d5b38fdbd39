"""The event loop of the flow solver: starts, finishes, and the repairs of rates that they call for.

Rates are max-min fair when no link is overfull and every flow has a holder: a full link on which no flow is
faster. A link's level is the rate of the flows that it holds. A start or a finish breaks this on a few links.
Those are repaired from the lowest level up, and a neighbour is visited only if a rate on it really changed.

Each link has a clock that counts what any one flow that it holds has sent. A flow finishes at a fixed reading
of that clock, so a change of level moves one link in the order of finishes, and no flow.

A link with `slack` is left unrepaired while its load is within that share of its capacity, and no flow on it
is above its level by more than that share. Its clock makes up for what it can of the difference, and only its
neighbours see the old level. A link of n like flows then needs O(n) work once in `slack * n` events.
"""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from railwright.base.kernels import kernel
from railwright.fabric.table import Floats, Ints
from railwright.flows.contention import Contention

Records: TypeAlias = NDArray[Any]
Heap: TypeAlias = tuple[Floats, Ints, Ints]  # keys and items by slot, and slots by item

_ROUNDING = 1e-13  # relative; rates or finishes this close are equal, or every tie would spread as a change
_DRIFT = 1e-9  # of running loads, which therefore only choose the links to sum afresh
_FINISHED, _ABSENT = -1, -1  # in place of a holder, and of a slot in a heap
_ISOLATED_SLACK = 0.5  # a link whose flows cross no other has no neighbour to mislead, so it stays exact

_FLOW = np.dtype([("rate", "f8"), ("holder", "i4"), ("entry", "u4")])  # the entry is its holder's
_LINK = np.dtype(
    [
        ("capacity", "f8"),
        ("load", "f8"),
        ("level", "f8"),
        ("slack", "f8"),
        ("held_share", "f8"),  # the sum over the flows that it holds
        ("holds", "i4"),
        ("touched", "i4"),
        ("begin", "i8"),  # its room among the members, and in the heaps of held flows
        ("end", "i8"),
        ("clock", "f8"),
        ("clock_at", "f8"),
        ("speed", "f8"),  # of the clock: what its flows really get
    ]
)
_COUNTS = ("arrived", "finished", "queued", "busy", "touched", "work")
_STATE = np.dtype([("now", "f8"), *((name, "i8") for name in _COUNTS)])


class Simulation:
    """Flows on their way, which `run` moves on a little at a time."""

    def __init__(self, contended: Contention, capacity: Floats, sizes: Floats, starts: Floats) -> None:
        first, entry_links = contended.first, contended.entry_links
        flows, links, entries = len(sizes), len(capacity), len(entry_links)
        self.flows, self.links = np.zeros(flows, _FLOW), np.zeros(links, _LINK)
        self.duration, self.held_for = np.zeros(flows), np.zeros(entries)  # the latter is by entry
        crossings = np.bincount(entry_links, minlength=links)
        isolated = crossings == np.bincount(entry_links[first[:-1][np.diff(first) == 1]], minlength=links)
        self.links["capacity"], self.links["slack"] = capacity, isolated * _ISOLATED_SLACK
        self.links["begin"] = self.links["end"] = np.cumsum(crossings) - crossings
        self.state = np.zeros(1, _STATE)
        self._arguments: tuple[Any, ...] = (
            (first, entry_links, contended.entry_shares),
            (sizes, starts, np.argsort(starts, kind="stable")),
            (np.empty(entries, np.uint32), np.empty(entries)),
            (_heap(entries, flows), _heap(links, links), _heap(links, links)),
            (np.empty(links, np.uint32), starts.copy()),
            (np.empty(crossings.max(), np.uint32), np.empty(crossings.max()), np.empty(crossings.max())),
        )

    @property
    def done(self) -> float:
        """The share of the starts and finishes that are past."""
        return int(self.state["arrived"][0] + self.state["finished"][0]) / (2 * len(self.flows))

    @property
    def work(self) -> int:
        """How many times a flow has been looked at on a link."""
        return int(self.state["work"][0])

    def loosen(self, slack: float) -> None:
        """Give every link this slack from now on."""
        self.links["slack"] = np.maximum(self.links["slack"], slack)

    def run(self, work: int) -> None:
        """Go on until all flows have finished, or this much more work is done."""
        _run(
            self.work + work,
            self.state,
            self.flows,
            self.links,
            self.duration,
            self.held_for,
            *self._arguments,
        )


def _heap(room: int, items: int) -> Heap:
    return np.empty(room), np.empty(room, np.uint32), np.full(items, _ABSENT, np.int32)


@kernel
def _sift(
    keys: Floats, items: Ints, slots: Ints, base: int, size: int, slot: int, item: int, key: float
) -> None:
    """Put an item into the binary heap at `base` through a vacant slot. `slots` lets its key be changed."""
    # Unsigned indices spare Numba's test for negative ones.
    one, here, end, root = np.uint64(1), np.uint64(slot), np.uint64(size), np.uint64(base)
    while here > 0:
        parent = (here - one) >> one
        if keys[root + parent] <= key:
            break
        keys[root + here], items[root + here] = keys[root + parent], items[root + parent]
        slots[items[root + here]] = here
        here = parent
    while here + here + one < end:
        left = here + here + one
        right = min(left + one, end - one)
        child = right if keys[root + right] < keys[root + left] else left
        if keys[root + child] >= key:
            break
        keys[root + here], items[root + here] = keys[root + child], items[root + child]
        slots[items[root + here]] = here
        here = child
    keys[root + here], items[root + here], slots[item] = key, item, here


@kernel
def _run(
    most_work: int,
    states: Records,
    flows: Records,
    links: Records,
    duration: Floats,
    held_for: Floats,
    entries: tuple[Ints, Ints, Floats],
    traffic: tuple[Floats, Floats, Ints],
    on_links: tuple[Ints, Floats],
    heaps: tuple[Heap, Heap, Heap],
    notes: tuple[Ints, Floats],
    scratch: tuple[Ints, Floats, Floats],
) -> None:
    """The steps are closures, which Numba inlines: a call would count a reference for each array."""
    state = states[0]
    first, entry_links, shares = entries
    sizes, starts, arrivals = traffic
    members, member_shares = on_links  # flows that have started; finished ones drop out at the next repair
    done_at, held, held_slot = heaps[0]  # for each link, the flows that it holds by its clock at their finish
    due, busy, busy_slot = heaps[1]  # links by their next finish
    bound, queue, queue_slot = heaps[2]  # links to repair, by the lowest level at which they may act
    touched, held_since = notes
    faster, faster_rates, faster_shares = scratch

    def enqueue(link: int, key: float) -> None:
        slot = queue_slot[link]
        if slot == _ABSENT:
            slot = state.queued
            state.queued += 1
            bound[slot] = np.inf
        if key < bound[slot]:
            _sift(bound, queue, queue_slot, 0, state.queued, slot, link, key)

    def touch(link: int) -> None:
        """Bring a link's clock up to now, and have its next finish worked out again after the repairs."""
        at = links[link]
        if not at.touched:
            at.clock = at.clock + at.speed * (state.now - at.clock_at) if at.holds else 0.0
            at.clock_at, at.touched, touched[state.touched] = state.now, True, link
            state.touched += 1

    def hold(flow: int, entry: int, left: float) -> None:
        link = entry_links[entry]
        touch(link)
        at = links[link]
        flows[flow].holder, flows[flow].entry, held_since[flow] = link, entry, state.now
        at.holds += 1
        at.held_share += shares[entry]
        _sift(done_at, held, held_slot, at.begin, at.holds, at.holds - 1, flow, at.clock + left)

    def release(flow: int) -> float:
        """Take a flow from its holder. Returns what it has left to send."""
        link, entry, slot = flows[flow].holder, flows[flow].entry, held_slot[flow]
        touch(link)
        at = links[link]
        left = max(done_at[at.begin + slot] - at.clock, 0.0)
        held_for[entry] += state.now - held_since[flow]
        at.holds -= 1
        at.held_share = at.held_share - shares[entry] if at.holds else 0.0
        if slot < at.holds:
            last = at.begin + at.holds
            _sift(done_at, held, held_slot, at.begin, at.holds, slot, held[last], done_at[last])
        return left

    def set_rate(flow: int, new: float, reached: float, repaired: int) -> None:
        """Change a flow's load on its links, and queue those that need repair for it."""
        step, flows[flow].rate = new - flows[flow].rate, new
        state.work += first[flow + 1] - first[flow]
        for j in range(np.uint64(first[flow]), np.uint64(first[flow + 1])):
            link = entry_links[j]
            at = links[link]
            at.load += step * shares[j]
            excess, margin = at.load - at.capacity, at.slack * at.capacity
            if at.holds:
                fair = (abs(excess) < margin) & (new <= at.level * (1 + at.slack))
            else:
                fair = excess < margin - at.capacity * _DRIFT
            if fair or link == repaired:
                continue
            if excess > -at.capacity * _DRIFT and (step > 0 or at.slack > 0):
                enqueue(link, reached)
            elif at.holds:
                enqueue(link, max(reached, at.level))

    def fair_level(link: int, least: float) -> tuple[float, int]:
        """Where the link fills if only its own flows may speed up, and how many others are `faster`."""
        at = links[link]
        slower, own, others, total, count = 0.0, 0.0, 0.0, 0.0, 0
        i, end = at.begin, at.end
        state.work += end - i
        while i < end:
            flow, share = members[np.uint64(i)], member_shares[np.uint64(i)]
            rate, holder = flows[flow].rate, flows[flow].holder
            if holder == _FINISHED:
                end -= 1
                members[i], member_shares[i] = members[end], member_shares[end]
                continue
            total += share * rate
            slot = np.uint64(count)
            faster[slot], faster_rates[slot], faster_shares[slot] = flow, rate, share
            count += holder != link
            own += share * (holder == link)
            others += share * (holder != link)
            i += 1
        at.end, at.load, at.held_share = end, total, own
        level, before = least, -1
        while count != before and level < np.inf:  # Newton's method, from below
            rising = own + others
            level = max(level, (at.capacity - slower) / rising) if rising > 0 else np.inf
            before, count, others = count, 0, 0.0
            for k in range(np.uint64(before)):
                rate, share, slot = faster_rates[k], faster_shares[k], np.uint64(count)
                faster[slot], faster_rates[slot], faster_shares[slot] = faster[k], rate, share
                count += rate > level
                others += share * (rate > level)
                slower += share * rate * (rate <= level)
        return level, count

    def repair() -> None:
        """Give the first link in the queue its fair level, or put it back until slower flows are settled."""
        link, reached = queue[0], bound[0]
        at = links[link]
        fair, count = fair_level(link, 0.0 if at.slack > 0 else reached)  # slack hides lower levels
        acts_at = min(fair, at.level) if at.holds else fair
        if at.slack > 0:  # it may act out of turn, which costs less than summing it twice
            reached = fair
        elif reached < acts_at < np.inf:
            _sift(bound, queue, queue_slot, 0, state.queued, 0, link, acts_at)
            if queue[0] != link:
                return
            reached = acts_at
        state.queued -= 1
        _sift(bound, queue, queue_slot, 0, state.queued, 0, queue[state.queued], bound[state.queued])
        queue_slot[link] = _ABSENT
        if fair == np.inf:
            return
        touch(link)
        # A link that rises takes over no flow yet: its level is settled only once it is the lowest.
        rises = fair > reached * (1 + _ROUNDING)
        if abs(fair - at.level) > fair * _ROUNDING:
            at.level = fair
            for i in range(at.begin, at.begin + at.holds):
                set_rate(held[i], fair, reached, link)
        for k in range(count):
            if faster_rates[k] <= fair * (1 + _ROUNDING):
                continue
            if rises:
                enqueue(link, fair)
                return
            flow = faster[k]
            entry = first[flow]
            while entry_links[entry] != link:
                entry += 1
            hold(flow, entry, release(flow))
            set_rate(flow, fair, reached, link)
        at.load = at.capacity

    def reschedule(link: int) -> None:
        at, slot = links[link], busy_slot[link]
        at.touched, at.speed = False, at.level
        if at.holds:
            if at.slack > 0:
                filling = (
                    at.level + (at.capacity - at.load) / at.held_share if at.held_share > 0 else at.level
                )
                at.speed = min(max(filling, at.level / (1 + at.slack)), at.level / (1 - at.slack))
            if slot == _ABSENT:
                slot = state.busy
                state.busy += 1
            finish = state.now + max(done_at[at.begin] - at.clock, 0.0) / at.speed
            _sift(due, busy, busy_slot, 0, state.busy, slot, link, finish)
        elif slot != _ABSENT:
            state.busy -= 1
            if slot < state.busy:
                _sift(due, busy, busy_slot, 0, state.busy, slot, busy[state.busy], due[state.busy])
            busy_slot[link] = _ABSENT

    def start(flow: int) -> None:
        """A new flow joins the lowest level on its path, or else its narrowest link."""
        entry, least, joins = 0, np.inf, False
        for j in range(first[flow], first[flow + 1]):
            at = links[entry_links[j]]
            members[at.end], member_shares[at.end] = flow, shares[j]
            at.end += 1
            rate = at.level if at.holds else at.capacity / shares[j]
            if rate < least:
                entry, least, joins = j, rate, at.holds > 0
        link = entry_links[entry]
        hold(flow, entry, sizes[flow])
        if not joins:
            links[link].level = 0.0
            enqueue(link, 0.0)
        elif least > 0:
            set_rate(flow, least, 0.0, _ABSENT)

    def finish_due() -> None:
        """End the flows that finish now. Their links wait in the heap until they are rescheduled."""
        while state.busy:
            link = busy[0]
            at = links[link]
            if at.touched or due[0] - state.now > _ROUNDING * (state.now - starts[held[at.begin]]):
                break
            while True:
                flow = held[at.begin]
                release(flow)
                duration[flow], flows[flow].holder = state.now - starts[flow], _FINISHED
                state.finished += 1
                set_rate(flow, 0.0, 0.0, _ABSENT)
                if not at.holds:
                    break
                lasted = state.now - starts[held[at.begin]]
                if done_at[at.begin] - at.clock > _ROUNDING * lasted * at.speed:
                    break
            soonest = min(due[1] if state.busy > 1 else np.inf, due[2] if state.busy > 2 else np.inf)
            if soonest - state.now > _ROUNDING * state.now:
                break
            _sift(due, busy, busy_slot, 0, state.busy, 0, link, np.inf)

    while state.finished < len(flows):
        if state.queued:
            if state.work >= most_work:
                return
            repair()
            continue
        for i in range(state.touched):
            reschedule(touched[i])
        state.touched = 0
        if state.work >= most_work:
            return
        next_start = starts[arrivals[state.arrived]] if state.arrived < len(flows) else np.inf
        state.now = min(next_start, due[0]) if state.busy else next_start
        finish_due()
        while state.arrived < len(flows) and starts[arrivals[state.arrived]] <= state.now:
            start(arrivals[state.arrived])
            state.arrived += 1
