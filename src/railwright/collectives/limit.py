"""How fast a load can go, and the links that hold it there."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from railwright.base.errors import RailwrightError, counted
from railwright.base.notes import Note, NoteCode
from railwright.catalog.entries import CongestionControl
from railwright.collectives.directed_links import DirectedLinks
from railwright.collectives.neighbours import Neighbour
from railwright.fabric.table import Flags, Floats, Ints
from railwright.flows.backoff import busy_share
from railwright.flows.maxmin import max_min

AS_FULL = 0.995  # a link with this share of the fullest one's time counts as just as full


class LimitingLink(Note):
    """A bottleneck that is a link: its description, and where it is in the fabric."""

    port: int | None  # the row of `Fabric.ports` that the traffic leaves by; None inside a host
    host: int | None  # the row of the host that the link is inside
    others_as_full: int

    def __new__(
        cls, text: str, port: int | None = None, host: int | None = None, others_as_full: int = 0
    ) -> Self:
        link = super().__new__(cls, text, NoteCode.LIMITING_LINK)
        link.port, link.host, link.others_as_full = port, host, others_as_full
        return link


@dataclass(frozen=True)
class Limit:
    """The link that limits a load, and the time that it takes."""

    ns_per_byte: float  # of a message
    text: LimitingLink


@dataclass(frozen=True)
class Limits:
    """The tightest limits on one algorithm's load."""

    nvlink: Limit | None  # at NVLink's raw rate
    others: tuple[Limit, ...]  # the tightest, and the next
    spread: tuple[float, ...]  # the tightest's time for each hash seed, least first
    foreign_share: float  # the most that other jobs take of a link on the way
    links: Ints = field(compare=False)  # every directed link that the load crosses, in order
    link_ns_per_byte: Floats = field(compare=False)  # the time that each of those takes

    def with_nvlink_at(self, efficiency: float) -> list[tuple[float, LimitingLink]]:
        """Every limit's ns per byte and link, the tightest first, if payload gets this share of NVLink."""
        limits = [(limit.ns_per_byte, limit.text) for limit in self.others]
        if self.nvlink:
            limits.append((self.nvlink.ns_per_byte / efficiency, self.nvlink.text))
        return sorted(limits, reverse=True)

    def under_seed(self, place: int) -> "Limits":
        """Under the hash at this place in `spread`. The next limit is the median seed's, so it goes."""
        return replace(self, others=(replace(self.others[0], ns_per_byte=self.spread[place]),))


@dataclass(frozen=True)
class _LinkTimes:
    """The fabric's directed links that a load uses, under one hash seed."""

    ns_per_byte: Floats
    busy: Floats  # the share of its capacity that congestion control keeps busy
    foreign: Floats  # the share of that which other jobs take
    paused: Flags  # by another job's congestion, which then sets its time


def limits_of(
    directed_links: DirectedLinks,
    inside: Floats,
    fabric: Floats,
    neighbours: Sequence[Neighbour],
    control: CongestionControl,
) -> Limits:
    """The limits on a load. Every channel moves the same bytes, so the fullest directed link sets the time.

    `fabric` has a row for each hash seed.
    """
    ports = fabric.shape[1]
    used = np.flatnonzero(fabric.any(axis=0))
    if len(unrated := used[np.isnan(directed_links.capacity_gbs[used])]):
        raise RailwrightError(
            f"cannot tell: the job crosses {directed_links.ends(unrated[0])}, whose rate is unknown. "
            "Take the dump with a newer ibnetdiscover, or on RoCE add the status of the switches' interfaces."
        )
    under_seed = _link_times(directed_links, fabric, used, neighbours, control)
    worst = np.array([under_seed(index).ns_per_byte.max(initial=0) for index in range(len(fabric))])
    median = under_seed(int(np.argsort(worst)[len(worst) // 2]))

    local = np.flatnonzero(inside[ports:]) + ports
    if len(failed := local[directed_links.capacity_gbs[local] <= 0]):
        raise RailwrightError(f"the job needs {directed_links.ends(failed[0])}, which has failed.")
    directed_link = np.append(used, local)
    time = np.append(median.ns_per_byte, inside[local] / directed_links.capacity_gbs[local])
    nvlink = directed_links.is_nvlink[directed_link]

    def tightest(chosen: np.ndarray) -> Limit:
        top = np.flatnonzero(chosen & (time >= time[chosen].max() * (1 - 1e-9)))[0]
        text, host = directed_links.name(directed_link[top]), directed_links.host_of(directed_link[top])
        if top < len(used):
            if median.paused[top]:
                text += ", paused by another job's congestion"
            elif median.foreign[top] > 1 - AS_FULL:
                text += ", shared with another job"
            if median.busy[top] < AS_FULL:
                text += f", which {control.title} keeps {median.busy[top]:.0%} busy"
        as_full = directed_link[chosen & (time >= AS_FULL * time[top])] // 2  # in order
        if others := int(np.count_nonzero(np.diff(as_full))):
            text += f", and {counted(others, 'other link')} just as full"
        port = int(directed_link[top]) if host is None else None
        return Limit(float(time[top]), LimitingLink(text, port, host, others))

    others = [tightest(~nvlink)] if (~nvlink).any() else []
    if others and (looser := ~nvlink & (time < AS_FULL * others[0].ns_per_byte)).any():
        others.append(tightest(looser))
    floor = time[len(used) :][~nvlink[len(used) :]].max(initial=0)
    spread = tuple(np.sort(np.maximum(worst, floor)).tolist()) if len(worst) > 1 else ()
    on_nvlink = tightest(nvlink) if nvlink.any() else None
    return Limits(on_nvlink, tuple(others), spread, float(median.foreign.max(initial=0)), directed_link, time)


def per_nic_byte(directed_links: DirectedLinks, fabric: Floats) -> Floats:
    """Loads scaled so that the busiest NIC sends one byte, which makes jobs comparable."""
    return fabric / max(fabric[..., directed_links.adapter_ports].max(initial=0), 1e-300)


def usual_nic_gbs(directed_links: DirectedLinks) -> float:
    """The median payload rate of a job's NIC ports, or 0 if none is known."""
    rates = directed_links.capacity_gbs[directed_links.adapter_ports]
    return float(np.nanmedian(rates)) if np.isfinite(rates).any() else 0.0


def _link_times(
    directed_links: DirectedLinks,
    fabric: Floats,
    used: Ints,
    neighbours: Sequence[Neighbour],
    control: CongestionControl,
) -> Callable[[int], _LinkTimes]:
    """The times of the `used` links, by seed. They are found one seed at a time, to save memory."""
    capacity_gbs = directed_links.capacity_gbs[: fabric.shape[1]]
    used_gbs, none = capacity_gbs[used], np.zeros(len(used))
    busiest_nic = fabric[:, directed_links.adapter_ports].max(axis=1, initial=0)

    def busy_shares(seed_index: int) -> Floats:
        offered_gbs = fabric[seed_index] / max(busiest_nic.max(), 1e-300) * usual_nic_gbs(directed_links)
        for other in neighbours:
            offered_gbs += other.load[seed_index] * other.nic_gbs
        can_mark = directed_links.leaves_switch & (capacity_gbs > 0)
        return busy_share(
            offered_gbs / np.where(can_mark, capacity_gbs, np.inf), control.contended_efficiency
        )

    @lru_cache(maxsize=None if neighbours else 1)  # sharing with other jobs is slow to work out
    def under_seed(seed_index: int) -> _LinkTimes:
        load, busy, usable_gbs = fabric[seed_index, used], np.broadcast_to(1.0, len(used)), used_gbs
        shares = np.broadcast_to(1.0, len(capacity_gbs))
        if control.contended_efficiency != 1:
            shares = busy_shares(seed_index)
            busy, usable_gbs = shares[used], used_gbs * shares[used]
        if not (neighbours and len(used)):
            return _LinkTimes(load / usable_gbs, busy, none, np.zeros(len(used), bool))
        own, all_gbs = per_nic_byte(directed_links, fabric[seed_index]), np.nan_to_num(capacity_gbs, nan=1e9)
        theirs, paused_gbs = _beside_others(
            directed_links, all_gbs * shares, own, neighbours, seed_index, control
        )
        taken_gbs = theirs[used] * (load > 0)
        times = load / (usable_gbs - taken_gbs)
        held = busiest_nic[seed_index] / paused_gbs[used] * (load > 0)
        paused = AS_FULL * held > times.max()
        return _LinkTimes(np.where(paused, held, times), busy, taken_gbs / usable_gbs, paused)

    return under_seed


def _beside_others(
    directed_links: DirectedLinks,
    capacity_gbs: Floats,
    own: Floats,
    neighbours: Sequence[Neighbour],
    seed_index: int,
    control: CongestionControl,
) -> tuple[Floats, Floats]:
    """By port: what other jobs take of the link, and the rate per NIC that their pauses on it allow.

    Links are shared fairly among NICs, and each job slows as a whole to its slowest.
    """
    loads = np.stack([own, *(other.load[seed_index] for other in neighbours)])
    rates = max_min(csr_array(loads), capacity_gbs).rate
    rates[np.isinf(rates)] = 0
    is_full = directed_links.leaves_switch & (rates @ loads >= AS_FULL * capacity_gbs)
    paused_gbs = np.full(len(own), np.inf)
    for other, load, rate_gbs in zip(neighbours, loads[1:], rates[1:], strict=True):
        if control.pauses and other.shares_priority and 0 < rate_gbs < AS_FULL * other.nic_gbs:
            links = other.paused_links(seed_index, is_full & (load > 0))
            paused_gbs[links] = np.minimum(paused_gbs[links], rate_gbs)
    return rates[1:] @ loads[1:], paused_gbs
