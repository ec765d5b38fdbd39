"""The links to accept, whether each is cabled and up, and the evidence at its ends."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

from railwright.acceptance.result import Check
from railwright.base.errors import RailwrightError
from railwright.doctor.facts.case import Case
from railwright.fabric.model import Fabric
from railwright.records.links import Link
from railwright.snapshot.citation import Evidence
from railwright.snapshot.counts import PortCounts
from railwright.snapshot.links import LinkEnd
from railwright.snapshot.places import Locator, PortId
from railwright.snapshot.rates import proper_rates
from railwright.verify.comparison import Comparison
from railwright.verify.side import End, Side
from railwright.verify.unseen import Reason, unverified_among


@dataclass(frozen=True)
class Subject:
    """A link to accept."""

    ends: tuple[str, str]
    places: tuple[str, str]
    cabling: Check
    rows: tuple[int, ...] = ()  # of its ends in `Site.fabric`; none if it is not there as planned
    rate_gbps: float = float("nan")  # that it should have
    link: int | None = None  # its row in the links of the plan, or else of the dump


@dataclass(eq=False)
class Site:
    """The snapshot's evidence, by the row of its port in the dump's fabric, or else in the plan."""

    case: Case
    locator: Locator
    unplaced: dict[str, None] = field(default_factory=dict)  # ports and runs that fit no one link

    @property
    def fabric(self) -> Fabric:
        return self.locator.fabric

    def row_of(self, port: PortId) -> int | None:
        rows = self.locator.rows(port) or self._by_netdev.get((self.locator.host(port.host), port.device), [])
        return rows[0] if len(rows) == 1 else None

    @cached_property
    def _by_netdev(self) -> dict[tuple[int | None, str], list[int]]:
        ports = self.fabric.ports
        keys = zip(self.fabric.devices.host[ports.device].tolist(), ports.alias.tolist(), strict=True)
        return {key: [row] for row, key in enumerate(keys) if key[1]}

    @cached_property
    def link_ends(self) -> dict[int, list[LinkEnd]]:
        found = defaultdict(list)
        for end in self.case.snapshot.links:
            row = end.row if self.case.snapshot.cabling else self.row_of(end.port)
            if row is not None:
                found[row].append(end)
            elif end.reports and not end.port.is_non_backend:
                self.unplaced[next(iter(end.reports)).reading.file] = None
        return found

    @cached_property
    def counts(self) -> dict[int, list[PortCounts]]:
        found = defaultdict(list)
        for one in self.case.counts:
            if (row := self.row_of(one.port)) is not None:
                found[row].append(one)
        return found

    @cached_property
    def reports(self) -> dict[int, list[tuple[str, Link]]]:
        """By device: the current reports of any of its links."""
        found: dict[int, list[tuple[str, Link]]] = defaultdict(list)
        for row, ends in self.link_ends.items():
            for end in ends:
                if end.reports:
                    own = [(one.reading.file, r) for one, r in end.reports.items() if isinstance(r, Link)]
                    found[int(self.fabric.ports.device[row])] += end.errors or own
        return found

    def ends_at(self, *rows: int) -> list[LinkEnd]:
        return [end for row in rows for end in self.link_ends.get(row, ())]


def dumped_links(site: Site) -> Iterator[Subject]:
    """The dump's backend links, and those that it has lost since an earlier dump."""
    snapshot, rates_gbps = site.case.snapshot, proper_rates(site.fabric).tolist()
    if snapshot.unread_wiring:
        raise RailwrightError(
            f"cannot tell: {snapshot.unread_wiring[0]} Take a whole dump, or give --fabric."
        )
    for rows in _backend_links(site.fabric):
        yield Subject(
            *_named(site.fabric, rows), _state(site, rows), rows, rates_gbps[rows[0] // 2], rows[0] // 2
        )
    for end in snapshot.links:
        if end.row is None and end.far:
            near, far = (f"{port.host} {port.label}".strip() for port in (end.port, end.far))
            down = Check("fail", "down", "the link is down", tuple(end.state_evidence))
            yield Subject((near, far), ("", ""), down)


def undumped_links(site: Site) -> Iterator[Subject]:
    """The plan's links, where no dump shows where each cable goes."""
    unseen = Check("untested", reason="no dump shows where the cable goes")
    for rows in _backend_links(site.fabric):
        state, link = _state(site, rows), rows[0] // 2
        cabling = state if state.verdict == "fail" else unseen
        yield Subject(
            *_named(site.fabric, rows), cabling, rows, float(site.fabric.links.rate_gbps[link]), link
        )


def planned_links(site: Site, both: Comparison) -> Iterator[Subject]:
    """The plan's links, as `verify` finds them in the dump."""
    plan = both.plan.fabric
    planned_gbps, proper_gbps = plan.links.rate_gbps.tolist(), proper_rates(site.fabric).tolist()
    ends = {row: end for end, row in both.plan.port_at.items()}
    absent = [
        (end, far) for end, far in both.planned.items() if end not in both.real and far not in both.real
    ]
    unseen = unverified_among(both, site.case.snapshot, absent)
    for planned in _backend_links(plan):
        near, far = ends[planned[0]], ends[planned[1]]
        named, link = (
            ((both.port(near), both.port(far)), (both.where(near), both.where(far))),
            planned[0] // 2,
        )
        if not both.assumed.isdisjoint((near, far)) and both.real.get(near) == far:
            why = f"{Reason.UNPLACED.value} a switch"
            yield Subject(*named, Check("untested", reason=why), link=link)
        elif both.real.get(near) == far:
            row = both.actual.port_at[both.real_port(near)]
            rate_gbps = planned_gbps[link] if planned_gbps[link] > 0 else proper_gbps[row // 2]
            yield Subject(*named, _state(site, (row, row ^ 1)), (row, row ^ 1), rate_gbps, link)
        elif (near, far) in unseen:
            reason, device = unseen[near, far]
            yield Subject(*named, Check("untested", reason=f"{reason.value} {device}".strip()), link=link)
        else:
            yield Subject(*named, _absent(site, both, near, far), link=link)


def _absent(site: Site, both: Comparison, *ends: End) -> Check:
    cabling = site.case.snapshot.cabling
    assert cabling
    for end in ends:
        if end in both.real:
            line = cabling.cite_link(2 * both.real_link(end), "")
            return Check(
                "fail", "miscabled", f"{both.port(end)} goes to {both.port(both.real[end])}", (line,)
            )
    dump = cabling.dumps.readings[-1]
    return Check("fail", "missing", "the link is missing or down", (Evidence(dump.file, dump.first_line),))


def _backend_links(fabric: Fabric) -> Iterator[tuple[int, int]]:
    """The rows of each link's ends, a host's first."""
    side = Side(fabric)
    for end, row in side.port_at.items():
        if row % 2 == 0:
            is_reversed = side.is_switch[end[0]] and not side.is_switch[side.far[end][0]]
            yield (row + 1, row) if is_reversed else (row, row + 1)


def _named(fabric: Fabric, rows: tuple[int, int]) -> tuple[tuple[str, str], tuple[str, str]]:
    def place(row: int) -> str:
        if not len(fabric.racks):
            return str(fabric.ports.place[row])
        return fabric.box_place(fabric.devices.box[fabric.ports.device[row]])

    near, far = rows
    return (fabric.port_name(near), fabric.port_name(far)), (place(near), place(far))


def _state(site: Site, rows: tuple[int, int]) -> Check:
    for end in site.ends_at(*rows):
        if not end.state.is_usable:
            state = end.state.name.lower()
            return Check("fail", state, f"the link is {state}", tuple(end.state_evidence))
    cabling = site.case.snapshot.cabling
    return Check("pass", "up", evidence=(cabling.cite_link(rows[0], ""),) if cabling else ())
