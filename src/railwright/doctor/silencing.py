"""Which hits the known issues cover, whichever end of a link either of them names."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase

from railwright.base import hostlist
from railwright.base.errors import RailwrightError
from railwright.doctor.effects import MissingCable
from railwright.doctor.facts.absent import references
from railwright.doctor.facts.case import Case, once_per_case
from railwright.doctor.facts.known import KnownIssue
from railwright.doctor.result import Silence
from railwright.doctor.rule import Hit
from railwright.doctor.subjects import link_of
from railwright.fabric.interfaces import full_name
from railwright.fabric.lookup import find_port, split_port
from railwright.fabric.name_index import adapter_key, name_key, parse_guid
from railwright.snapshot.places import LinkName, PortId

# What disabling a port gives. An entry for a port covers these, whatever its rule.
_AFTER_DISABLING = ("port-down", "missing-uplinks", "link-flapping")
_UNNUMBERED = "?"  # the port of an adapter that is known only by its name


@dataclass(frozen=True)
class _Name:
    """A host, a device or a port, the same for all its spellings but for a domain."""

    device: str
    port: str = ""

    @property
    def short(self) -> "_Name":
        first, space, rest = self.device.partition(" ")
        return _Name(hostlist.short_name(first) + space + rest, self.port)

    def is_on(self, device: str) -> bool:
        """`leaf3` is `leaf3.pod1`, and `leaf3.pod2` is not."""
        own, other = self.device.partition(" "), device.partition(" ")
        return own[2] == other[2] and hostlist.same_host(own[0], other[0])


def names_of(where: str) -> list[str]:
    """Each place in text such as `gpu[01-02] mlx5_0, mlx5_1; leaf03`, which is how findings print them."""
    names = []
    for group in re.sub(r",\s+", ",", where).split("; "):
        hosts, _, parts = group.strip().partition(" ")
        names += [f"{host} {part}".strip() for host in hostlist.expand(hosts) for part in parts.split(",")]
    return names


def with_silence(case: Case, rule: str, hit: Hit) -> Hit:
    """The hit, marked if a known issue covers it."""
    if not case.known:
        return hit
    issues = _index(case).covering(case, rule, hit)
    if not issues:
        return hit
    tickets = ", ".join(dict.fromkeys(issue.ticket for issue in issues))
    return replace(hit, silenced=Silence(tickets, min(issue.expires for issue in issues).isoformat()))


def stale_entries(known: Iterable[KnownIssue], silences: Iterable[Silence | None]) -> Iterator[str]:
    """A sentence for each entry that has expired, or whose ticket silences nothing."""
    used = [f", {silence.ticket}, " for silence in set(silences) if silence]
    for issue in known:
        if issue.has_expired:
            yield f"{issue.place}: {issue.ticket} expired on {issue.expires:%Y-%m-%d}, and silences nothing."
        elif not any(f", {issue.ticket}, " in tickets for tickets in used):
            yield f"{issue.place}: no finding is at {issue.where}, so {issue.ticket} silences nothing."


@once_per_case
def _index(case: Case) -> "_Index":
    return _Index(case)


class _Index:
    """The entries that have not expired, by what they name."""

    def __init__(self, case: Case) -> None:
        self._by_name: dict[_Name, list[tuple[_Name, KnownIssue]]] = defaultdict(list)
        self._globs: list[tuple[_Name, KnownIssue]] = []
        self._links: list[tuple[set[_Name], KnownIssue]] = []
        for issue in case.known:
            if issue.has_expired:
                continue
            whole = _Name(_key(issue.where))  # a comma may be part of the place, as in `route 0,1,31`
            self._by_name[whole.short].append((whole, issue))
            for text in names_of(issue.where):
                ports = _ports_in(case, text)
                self._links.append((ports, issue))
                for name in {_Name(_key(text)), *ports, *(_Name(one.device, _UNNUMBERED) for one in ports)}:
                    if hostlist.is_glob(name.device):
                        self._globs.append((name, issue))
                    else:
                        self._by_name[name.short].append((name, issue))

    def covering(self, case: Case, rule: str, hit: Hit) -> list[KnownIssue]:
        """The entry that lasts longest, or one for each cable that a switch lacks."""
        found = [
            issue
            for name in _spellings(case, hit)
            for issue in self._named(name)
            if issue.rule in (None, rule) or (name.port and rule in _AFTER_DISABLING)
        ]
        if found:
            return [max(found, key=lambda issue: (issue.expires, issue.ticket))]
        missing = sum(isinstance(effect, MissingCable) for effect in hit.effects)
        uplinks = self._uplinks_out(case, hit) if missing else []
        return uplinks if len(uplinks) >= missing else []

    def _named(self, name: _Name) -> list[KnownIssue]:
        named = [issue for one, issue in self._by_name.get(name.short, ()) if one.is_on(name.device)]
        for glob, issue in self._globs:
            if glob.port == name.port and any(
                fnmatchcase(one.device, glob.device) for one in (name, name.short)
            ):
                named.append(issue)
        return named

    def _uplinks_out(self, case: Case, hit: Hit) -> list[KnownIssue]:
        """An entry for each port of the switch that is known to be an uplink, and has no cable now."""
        assert isinstance(hit.part, LinkName) and case.snapshot.cabling
        switch, fabric = hit.part.near.device, case.snapshot.cabling.fabric
        uppers = {_key(name) for name in hit.part.far.device.split(" and ")}
        by_port = {}
        for ends, issue in self._links:
            for end in (end for end in ends if end.is_on(_key(switch))):
                is_uplink = end.port in map(str, hit.uplink_ports) or any(
                    one.is_on(upper) for one in ends for upper in uppers
                )
                if is_uplink and find_port(fabric, f"{switch}:{end.port}")[1] is None:
                    by_port[end.port] = issue
        return list(by_port.values())


def _key(name: str) -> str:
    if (guid := parse_guid(name)) is not None:
        return hex(guid)
    first, *rest = re.split("[ /]", name_key(name), maxsplit=1)
    return " ".join([first.lower(), *map(adapter_key, rest)])


def _port_name(device: str, port: str) -> _Name:
    return _Name(_key(device), str(int(port)) if port.isdecimal() else full_name(port).lower())


def _ports_in(case: Case, text: str) -> set[_Name]:
    """The ports in `DEVICE:PORT` or `A:1 to B:2`, and their far ends where a wiring shows them."""
    locators = [case.snapshot.cabling.locator] if case.snapshot.cabling else []
    locators += references(case).values()
    names = set()
    for end in text.split(" to "):
        if not (parts := split_port(end)):
            continue
        names.add(_port_name(*parts))
        for locator in locators:
            with suppress(RailwrightError):  # a name that fits several devices
                if (row := find_port(locator.fabric, end)[1]) is not None:
                    names |= {
                        name for one in (row, row ^ 1) for name in _of_port(locator.port_id(one)) if name.port
                    }
                    break
    return names


def _spellings(case: Case, hit: Hit) -> set[_Name]:
    """What an entry may name to cover a hit: its place, its host, and each end of its link."""
    place = f"{hit.host} {hit.part}".strip()
    names = {_Name(_key(hit.host)), _Name(_key(place))}
    if parts := split_port(place):
        names |= {_Name(_key(parts[0])), _port_name(*parts)}
    return names.union(*map(_of_port, link_of(case, hit))) - {_Name("")}


def _of_port(port: PortId) -> set[_Name]:
    devices = [f"{port.host} {port.device}".strip(), *([hex(port.guid)] if port.guid else [])]
    names = {_Name(_key(name)) for name in (port.host, *devices)}
    if number := port.interface or port.number:
        return names | {_port_name(device, str(number)) for device in devices}
    if port.host and port.device:
        return names | {_Name(_key(devices[0]), _UNNUMBERED)}
    return names
