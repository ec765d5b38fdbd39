"""Which real device is which planned one: by GUID, by name, and then by its place in the wiring.

Named hosts are matched by their place only if most of them have other names than in the plan.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable

from railwright.base.hostlist import natural_key, short_name
from railwright.fabric.name_index import name_key
from railwright.fabric.table import NONE
from railwright.records.plans import Aliases
from railwright.verify.ports import UNPLANNED, PortMap, port_map
from railwright.verify.side import End, Side

_LONGEST_CHAIN = 16


class Matching:
    """The pairs of planned and real devices, and how each pair was found."""

    def __init__(
        self, plan: Side, actual: Side, aliases: Aliases, *, guids: bool = True, switch_names: bool = True
    ) -> None:
        self.plan, self.actual = plan, actual
        self.guids, self.switch_names = guids, switch_names  # whether they are believed
        self.labels = _translation(plan, actual)  # an adapter's planned label, by its real one
        self.real: dict[int, int] = {}  # by planned device
        self.planned: dict[int, int] = {}  # by real device
        self.how: dict[int, str] = {}  # by planned device
        self.hosts: dict[int, int] = {}  # real by planned
        self.hosts_by_order = False
        self._port_maps: dict[int, PortMap] = {}  # by planned switch

        if guids:
            self._by_guid()
        self._by_name(aliases)
        if not self.real:
            self._seed_by_order()
        while self._by_place(switches=True) | self._hosts_by_place() | self._by_place(switches=False):
            pass
        self._displaced_adapters()

    def agreement(self) -> int:
        """The planned cables that join the right two devices, on any ports."""
        real = Counter((near[0], far[0]) for near, far in self.actual.far.items())
        wanted = Counter(
            (self.real.get(near[0], NONE), self.real.get(far[0], NONE)) for near, far in self.plan.far.items()
        )
        return (wanted & real).total() // 2

    def ports(self, planned: int) -> PortMap | None:
        """How a matched switch's ports correspond. None where they do by their numbers."""
        plan, actual = self.plan, self.actual
        if (
            not (plan.names_ports or actual.names_ports)
            or not plan.is_switch[planned]
            or planned not in self.real
        ):
            return None
        if planned not in self._port_maps:
            real = self.real[planned]
            system = actual.system(real) or plan.system(planned)
            self._port_maps[planned] = port_map(plan.switch_ports(planned), actual.switch_ports(real), system)
        return self._port_maps[planned]

    def real_end(self, end: End) -> End | None:
        """The real port that a planned one is, if that is known."""
        ports = self.ports(end[0])
        number = ports.real.get(end[1]) if ports else end[1]
        return (self.real[end[0]], number) if number and end[0] in self.real else None

    def planned_end(self, end: End) -> End:
        """A real port in the plan's numbers. Its device is `NONE` if the plan lacks it."""
        device = self.planned.get(end[0], NONE)
        ports = None if device == NONE else self.ports(device)
        return device, ports.planned.get(end[1], UNPLANNED + end[1]) if ports else end[1]

    def renamed(self) -> list[int]:
        """The planned devices whose GUID is found under a name that the plan gives to another."""
        plan, actual = self.plan, self.actual
        known = [(d, r) for d, r in self.real.items() if self.how[d] == "GUID" and plan.is_named(d)]
        differing = [(d, name_key(actual.names[r])) for d, r in known if plan.names[d] != actual.names[r]]
        taken = {name_key(plan.names[d]): d for d in plan.devices} if differing else {}
        return [device for device, name in differing if taken.get(name, device) != device]

    def _pair(self, planned: int, real: int, how: str) -> bool:
        alike = self.plan.is_switch[planned] == self.actual.is_switch[real]
        if fresh := alike and planned not in self.real and real not in self.planned:
            self.real[planned], self.planned[real], self.how[planned] = real, planned, how
        return fresh

    def _pair_by(
        self, how: str, mine: Iterable[int], theirs: Iterable[int], key: Callable[[Side, int], Hashable]
    ) -> None:
        for planned, real in _same_keys(
            ((key(self.plan, d), d) for d in mine), ((key(self.actual, d), d) for d in theirs)
        ):
            self._pair(planned, real, how)

    def _by_guid(self) -> None:
        """Pair by GUID. Some tools know an adapter only by its port's GUID."""
        for guids_of in (_port_guids, _node_guids):
            for planned, real in _same_keys(guids_of(self.plan), guids_of(self.actual)):
                self._pair(planned, real, "GUID")

    def _by_name_map(self, aliases: Aliases) -> None:
        plan, actual = self.plan, self.actual
        mine = [(name_key(aliases.by_guid.get(guid, plan.names[d])), d) for guid, d in _node_guids(plan)]
        theirs = [(name_key(aliases.by_guid.get(guid, "")), d) for guid, d in _node_guids(actual)]
        for planned, real in _same_keys(mine, theirs):
            self._pair(planned, real, "name map")
        self._pair_by(
            "name map", plan.devices, actual.devices, lambda s, d: self._alias(aliases, s, s.names[d])
        )

    def _alias(self, aliases: Aliases, side: Side, name: str) -> str:
        """A name as the plan would have it; empty for a real one that the map lacks."""
        return aliases.by_name.get(name_key(name), "") if side is self.actual else name_key(name)

    def _pair_hosts(self, key: Callable[[Side, str], str]) -> None:
        named = (
            [(key(side, name), host) for host, name in enumerate(side.fabric.hosts.name.tolist())]
            for side in (self.plan, self.actual)
        )
        taken = set(self.hosts.values())
        for planned, real in _same_keys(*named):
            if real not in taken:
                self.hosts.setdefault(planned, real)

    def _by_name(self, aliases: Aliases) -> None:
        plan, actual = self.plan, self.actual
        self._by_name_map(aliases)
        self._pair_hosts(lambda side, name: self._alias(aliases, side, name))
        self._pair_hosts(lambda _, name: name_key(name))
        self._pair_hosts(lambda _, name: short_name(name))
        for planned, real in self.hosts.items():
            self._adapters(planned, real, "name")
        rest = [
            device
            for device in plan.devices
            if plan.host[device] not in self.hosts and (self.switch_names or not plan.is_switch[device])
        ]
        self._pair_by("name", rest, actual.devices, lambda side, d: name_key(side.names[d]))
        switches = (
            [d for d in own if side.is_switch[d]] for side, own in ((plan, rest), (actual, actual.devices))
        )
        if actual.fabric.transport == "roce":  # LLDP gives a switch's name with or without its domain
            self._pair_by("name", next(switches), next(switches), lambda side, d: short_name(side.names[d]))

    def _adapters(self, planned_host: int, real_host: int, how: str) -> None:
        """Pair two hosts' adapters by label, or by slot if the two sides name them in different ways."""
        mine, theirs = self.plan.adapters_of[planned_host], self.actual.adapters_of[real_host]
        self._pair_by(how, mine, theirs, Side.netdev)
        theirs = [device for device in theirs if self.actual.is_named(device)]
        if any(self.plan.netdev(d) and d in self.real for d in mine):
            return
        labels = {self.plan.label(d) for d in mine}, {self.actual.label(d) for d in theirs}
        unshared = min(len(labels[0] - labels[1]), len(labels[1] - labels[0]))
        if self.labels and labels[1] <= self.labels.keys() and labels[0] <= set(self.labels.values()):
            for planned, real in _same_keys(
                ((self.plan.label(d) or " ", d) for d in mine),
                ((self.labels[self.actual.label(d)] or " ", d) for d in theirs),
            ):
                self._pair(planned, real, how)
        elif unshared > 1 or not labels[0] & labels[1]:
            self._pair_by(how, mine, theirs, lambda side, d: int(side.fabric.devices.slot[d]) + 1)
        else:
            self._pair_by(how, mine, theirs, lambda side, d: side.label(d) or " ")

    def _seed_by_order(self) -> None:
        """With no name in common, the hosts' order finds the switches, which then find the hosts."""
        ordered = []
        for side in (self.plan, self.actual):
            most = Counter(map(len, side.adapters_of.values())).most_common(1)
            hosts = [host for host, adapters in side.adapters_of.items() if 2 * len(adapters) > most[0][0]]
            ordered.append([h for _, h in sorted((natural_key(side.fabric.hosts.name[h]), h) for h in hosts)])
        for planned, real in zip(*ordered, strict=False):
            self._adapters(planned, real, "order")
        self.hosts_by_order = self._by_place(switches=True)
        for planned in [device for device, how in self.how.items() if how == "order"]:
            del self.planned[self.real.pop(planned)], self.how[planned]

    def _votes(self, switches: bool) -> Counter[tuple[int, int]]:
        """A cable from a matched port votes for the devices at its far ends: twice if on the same port."""
        votes: Counter[tuple[int, int]] = Counter()
        plan, actual = self.plan, self.actual
        for planned in plan.devices:
            if planned in self.real or plan.is_switch[planned] != switches:
                continue
            for end in plan.ends_of[planned]:
                peer, number = plan.far[end]
                if peer not in self.real:
                    continue
                real_ends = actual.ends_of[self.real[peer]]
                # An adapter with one cable on each side is followed by that cable, whatever its port.
                has_one_cable = not plan.is_switch[peer] and len(plan.ends_of[peer]) == len(real_ends) == 1
                real_end = real_ends[0] if has_one_cable else self.real_end((peer, number))
                found = actual.far.get(real_end) if real_end else None
                if found and found[0] not in self.planned and actual.is_switch[found[0]] == switches:
                    votes[planned, found[0]] += 1 + (found[1] == end[1])
        return votes

    def _by_place(self, *, switches: bool) -> bool:
        """Pair devices by their cables, the most votes first, so that one crossed cable cannot decide."""
        plan, actual, matched = self.plan, self.actual, False
        votes = self._votes(switches)
        best, matched_hosts = max(votes.values(), default=0), set(self.hosts.values())
        for (planned, real), count in sorted(votes.items(), key=lambda vote: (-vote[1], vote[0])):
            both_named = plan.is_named(planned) and actual.is_named(real)
            if switches and (4 * count < best or (both_named and count < min(3, len(plan.ends_of[planned])))):
                continue
            is_elsewhere = (
                not switches
                and actual.host[real] in matched_hosts
                and self.hosts.get(plan.host[planned]) != actual.host[real]
            )
            if switches or not (both_named or is_elsewhere):
                matched |= self._pair(planned, real, "place")
        return matched

    def _displaced_adapters(self) -> None:
        """A nameless adapter on a port planned for something else is the one absent at the chain's end.

        That something is then on a wrong port too, which was planned for something else, and so on.
        """
        plan, actual = self.plan, self.actual
        for real in actual.devices:
            if real in self.planned or actual.is_switch[real] or len(actual.ends_of[real]) != 1:
                continue
            found = actual.far[actual.ends_of[real][0]]
            for _ in range(_LONGEST_CHAIN):
                wanted = plan.far.get(self.planned_end(found))
                if wanted and wanted[0] not in self.real:
                    if not (plan.is_named(wanted[0]) and actual.is_named(real)):
                        self._pair(wanted[0], real, "place")
                    break
                real_end = wanted and self.real_end(wanted)
                if not real_end or real_end not in actual.far:
                    break
                found = actual.far[real_end]

    def _hosts_by_place(self) -> bool:
        """Pair hosts by their cables, only if most have other names than in the plan."""
        plan, actual = self.plan, self.actual
        if 2 * sum(how == "name" and plan.host[d] != NONE for d, how in self.how.items()) > min(
            sum(map(len, side.adapters_of.values())) for side in (plan, actual)
        ):
            return False
        votes: Counter[tuple[int, int]] = Counter()
        for (planned, real), count in self._votes(switches=False).items():
            if NONE not in (plan.host[planned], actual.host[real]):
                votes[plan.host[planned], actual.host[real]] += count
        before, taken = len(self.real), set(self.hosts.values())
        for (planned, real), _ in sorted(votes.items(), key=lambda vote: (-vote[1], vote[0])):
            if planned not in self.hosts and real not in taken:
                self.hosts[planned] = real
                taken.add(real)
                self._adapters(planned, real, "place")
        return len(self.real) > before


def best_matching(plan: Side, actual: Side, aliases: Aliases) -> Matching:
    """Match the devices. GUIDs and switches' names are trusted, unless many more cables fit without them.

    Two generated dumps share GUIDs by chance, and a site may count its leaves from 0 and its plan from 1.
    """
    best = Matching(plan, actual, aliases)
    if best.renamed():
        best = max(best, Matching(plan, actual, aliases, guids=False), key=Matching.agreement)
    named = any(how == "name" and plan.is_switch[device] for device, how in best.how.items())
    mine, theirs = (
        {name_key(side.names[d]) for d in side.devices if side.is_switch[d] and side.is_named(d)}
        for side in (plan, actual)
    )
    possible = min(len(plan.far), len(actual.far)) // 2
    if named and mine - theirs and theirs - mine and (wrong := possible - best.agreement()) > possible / 4:
        other = Matching(plan, actual, aliases, guids=best.guids, switch_names=False)
        if possible - other.agreement() < wrong / 4:
            return other
    return best


def _port_guids(side: Side) -> list[tuple[int, int]]:
    """Each GUID of a port, with its device."""
    ports, listed = side.fabric.ports, set(side.devices)
    pairs = zip(ports.guid.tolist(), ports.device.tolist(), strict=True)
    return list({(guid, device) for guid, device in pairs if device in listed})


def _node_guids(side: Side) -> list[tuple[int, int]]:
    guids = side.fabric.devices.guid.tolist()
    return [(guids[device], device) for device in side.devices]


def _translation(plan: Side, actual: Side) -> dict[str, str]:
    """Where the usual host has as many adapters on both sides under other labels, they pair in order."""
    mine, theirs = plan.usual_labels, actual.usual_labels
    return dict(zip(theirs, mine, strict=True)) if len(mine) == len(theirs) and mine != theirs else {}


def _same_keys(
    mine: Iterable[tuple[Hashable, int]], theirs: Iterable[tuple[Hashable, int]]
) -> list[tuple[int, int]]:
    """The pairs that share a key which no other has. Empty keys are ignored."""
    rows: dict[Hashable, tuple[list[int], list[int]]] = defaultdict(lambda: ([], []))
    for which, side in enumerate((mine, theirs)):
        for key, row in side:
            if key:
                rows[key][which].append(row)
    return sorted((a[0], b[0]) for a, b in rows.values() if len(a) == len(b) == 1)
