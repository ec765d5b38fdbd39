"""Tell a link that failed from those that go down whenever a host, its driver or a switch restarts."""

from bisect import bisect
from collections import Counter, defaultdict
from collections.abc import Iterable

from railwright.doctor.facts.case import Case
from railwright.records.kernel_log import KernelEvent
from railwright.records.reading import Clock
from railwright.snapshot.counts import MOST_DOWNS, PortCounts
from railwright.snapshot.host import Host
from railwright.snapshot.kernel_events import Burst
from railwright.snapshot.order import gap_between

DOWN_COUNTERS = ("LinkDownedCounter", "link_down_events_phy")

_FEWEST_TOGETHER = 4  # links of one host, where nothing says how many it has
_BOOTING_S = 300  # while interfaces are still being set up


def restarted_hosts(case: Case) -> dict[str, list[PortCounts]]:
    """The hosts most of whose links went down between two snapshots, once or twice, with those ports."""
    downed: dict[str, dict[str, list[PortCounts]]] = defaultdict(lambda: defaultdict(list))
    for port in filter(_is_retrained, case.counts):
        host, link = case.snapshot.place(port.port)  # the same for both ends of a link
        downed[host][link].append(port)
    is_dumped = downed and case.snapshot.dumped_cabling
    cabled = Counter(link.port.host for link in case.snapshot.links) if is_dumped else {}
    return {
        host: [port for ports in links.values() for port in ports]
        for host, links in downed.items()
        if host and _are_most(len(links), cabled.get(host))
    }


def restarted_switches(case: Case) -> dict[str, list[PortCounts]]:
    """The switches whose links went down together, as the wiring shows, with those links' ports."""
    retrained = [port for port in case.counts if _is_retrained(port)]
    if len(retrained) < _FEWEST_TOGETHER or not case.snapshot.cabling:
        return {}
    locator = case.snapshot.cabling.locator
    by_row = {row: port for port in retrained for row in locator.rows(port.port)}
    found = {}
    for device, rows in locator.ports_of.items():
        downed = {row for row in rows if row in by_row or row ^ 1 in by_row}
        if len(downed) < _FEWEST_TOGETHER or (switch := locator.device_id(device)).host:
            continue
        to_hosts = {row for row in rows if locator.port_id(row ^ 1).host}
        trunks = set(rows) - to_hosts
        # Its own counters restart with it, and a sweep may lack the hosts' ends.
        is_seen_from_afar = by_row.keys().isdisjoint(rows)
        has_hosts_down = not to_hosts or 2 * len(downed & to_hosts) > len(to_hosts)
        if downed >= trunks and (has_hosts_down or (trunks and is_seen_from_afar)):
            found[switch.label] = [
                by_row[end] for row in sorted(downed) for end in (row, row ^ 1) if end in by_row
            ]
    return found


def _is_retrained(port: PortCounts) -> bool:
    counts = [port.counts[name] for name in DOWN_COUNTERS if name in port.counts]
    return any(count.is_change and 0 < count.amount <= MOST_DOWNS for count in counts)


def _are_most(downed: int, links: int | None) -> bool:
    if links is None:
        return downed >= _FEWEST_TOGETHER
    return downed > 1 and 2 * downed > links


def link_drops(host: Host) -> dict[Burst, int]:
    """The kernel's reports of a lost link, each with its number of drops. Those of a boot are left out."""

    def link(burst: Burst) -> object:
        return burst.log.file, burst.boot, burst.first.address

    starts = {link(burst): burst.first for burst in reversed(host.kernel.of("nic-started"))}
    up_lines: dict[object, list[int]] = defaultdict(list)
    for burst in host.kernel.of("link-up"):
        up_lines[link(burst)] += [event.line for event in burst.events]
    drops = {}
    for burst in host.kernel.of("link-down"):
        started, ups = starts.get(link(burst), burst.boot), up_lines[link(burst)]
        # Several lines may report one drop, so drops are told apart by the link's coming up between them.
        spells = {bisect(ups, event.line) for event in burst.events if not _is_starting(event, started)}
        if started:
            spells.discard(0)  # it had never been up
        if spells:
            drops[burst] = len(spells)
    return drops


def dropped_together(drops: Iterable[Burst]) -> set[Burst]:
    """The drops that came within a minute or so of those of several other links."""
    minutes = {burst: burst.first.time.seconds // 60 if burst.first.time else 0 for burst in drops}
    links = defaultdict(set)
    for burst, minute in minutes.items():
        for near in (minute - 1, minute, minute + 1):
            links[near].add(burst.first.address)
    return {burst for burst, minute in minutes.items() if len(links[minute]) >= _FEWEST_TOGETHER}


def _is_starting(event: KernelEvent, started: KernelEvent | None) -> bool:
    if event.time and event.time.clock is Clock.UPTIME and event.time.seconds < _BOOTING_S:
        return True
    gap = gap_between(started.time, event.time) if started else None
    return gap is not None and 0 <= gap.seconds < _BOOTING_S
