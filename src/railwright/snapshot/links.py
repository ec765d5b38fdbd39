"""One record for each end of a link that was observed, whichever tools reported it."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field, replace
from pathlib import PurePath
from typing import Any, NamedTuple

from railwright.base.units import format_rate
from railwright.records.ethernet import InterfaceState
from railwright.records.links import Link, LinkReports, Module, Modules
from railwright.records.metrics import Telemetry
from railwright.records.reading import Reading
from railwright.records.system import Netdevs
from railwright.snapshot.cabling import Cabling
from railwright.snapshot.citation import Evidence
from railwright.snapshot.counts import port_id_of
from railwright.snapshot.diagnosis import LinkDiagnosis, link_diagnosis
from railwright.snapshot.host import Host
from railwright.snapshot.link_state import (
    LinkState,
    Observation,
    current,
    current_rates,
    current_states,
    port_state,
)
from railwright.snapshot.places import PortId
from railwright.snapshot.ports import Peers, Port
from railwright.snapshot.rates import supported_rate, usual_port_rates, usual_switch_rates
from railwright.snapshot.switch import Switch, SwitchPort

_ADAPTER = re.compile(r"mlx\d_(?:bond_)?\d+")


class Rate(NamedTuple):
    """The rate of a link, beside the rate that the evidence says it should have."""

    gbps: float
    expected_gbps: float
    observation: Observation

    @property
    def is_one_plane(self) -> bool:
        """A dump may list each plane of an XDR port, which its host shows as one."""
        return self.observation.is_from_dump


class ModuleReport(NamedTuple):
    """One report of a link's cable or optical module."""

    file: str
    module: Module
    lanes: int | None  # that the link used, if it was up


@dataclass(eq=False, slots=True)
class LinkEnd:
    """One end of a link. A link that only a dump shows has one record, at its host if it has one.

    Where observations of unknown order differ, the worse is taken and the evidence cites both.
    """

    port: PortId
    adapter: Port | None = None  # if its host lists the port
    host: Host | None = None  # whose tools reported it
    row: int | None = None  # in the ports of the snapshot's wiring
    far: PortId | None = None
    observations: list[Observation] = field(default_factory=list)
    reports: dict[Observation, Link | Module] = field(default_factory=dict)
    switch_port: SwitchPort | None = None  # if an Ethernet switch lists the port

    @property
    def state(self) -> LinkState:
        return current_states(self.observations)[0].state

    @property
    def time_s(self) -> float | None:
        """When its state was observed."""
        return current_states(self.observations)[0].reading.time_s

    @property
    def was_up(self) -> bool:
        """Whether anything shows it up, now or earlier."""
        return any(one.state.is_up for one in self.observations)

    @property
    def state_evidence(self) -> list[Evidence]:
        """The line that gives its state, and one that shows it otherwise."""
        chosen = current_states(self.observations)
        evidence = [chosen[0].cite_state(self.port.label)]
        for other in (*chosen, *self.observations):
            if other.state is LinkState.ACTIVE or (other.state.is_up and not chosen[0].state.is_up):
                if other.state is not chosen[0].state:
                    evidence.append(_contrary(other.cite_state(self.port.label), other, chosen[0]))
                break
        return evidence

    @property
    def rate(self) -> Rate | None:
        """None if the link is down, or no tool gives its rate."""
        rated = current_rates(self.observations)
        if not rated or self.state is LinkState.DOWN:
            return None
        if len(self.observations) == 1:  # as for most links of a dump
            gbps = rated[0].rate_gbps or 0
            return Rate(gbps, max(gbps, rated[0].expected_gbps), rated[0])
        # Tools differ on planes and on FDR10, so a rate is compared only with what the same tool gave.
        expected = {
            one: max(
                max(other.rate_gbps or 0, other.expected_gbps)
                for other in self.observations
                if other.reading.format == one.reading.format
            )
            for one in rated
        }
        worst = min(rated, key=lambda one: (one.rate_gbps or 0) / expected[one])
        return Rate(worst.rate_gbps or 0, expected[worst], worst)

    def rate_evidence(self, rate: Rate) -> list[Evidence]:
        """The line that gives its rate, and one that shows it faster."""
        evidence = [self._cite_rate(rate.observation)]
        fastest = max(self.observations, key=lambda one: one.rate_gbps or 0)
        if (fastest.rate_gbps or 0) > rate.gbps:
            evidence.append(_contrary(self._cite_rate(fastest), fastest, rate.observation))
        return evidence

    @property
    def diagnosis(self) -> LinkDiagnosis:
        found = [link_diagnosis(*one) for one in self._links(lambda link: link.status_opcode is not None)]
        return min(found, key=lambda one: one.cause is None, default=LinkDiagnosis())

    @property
    def errors(self) -> list[tuple[str, Link]]:
        """The reports of its bit error rates and physical counters that are current, each with its file."""
        return self._links(
            lambda link: bool(link.counters) or {link.raw_ber, link.effective_ber, link.symbol_ber} != {None}
        )

    @property
    def modules(self) -> list[ModuleReport]:
        """The current reports of its module."""
        found = []
        for one in self._current(lambda report: isinstance(report, Module) or report.module is not None):
            report = self.reports[one]
            if isinstance(report, Module):
                found.append(ModuleReport(one.reading.file, report, None))
            elif report.module:
                lanes = None if one.state is LinkState.DOWN else report.lanes
                found.append(ModuleReport(one.reading.file, report.module, lanes))
        return found

    def _links(self, has_part: Callable[[Link], bool]) -> list[tuple[str, Link]]:
        chosen = self._current(lambda report: isinstance(report, Link) and has_part(report))
        return [(one.reading.file, link) for one in chosen if isinstance(link := self.reports[one], Link)]

    def _current(self, has_part: Callable[[Link | Module], bool]) -> list[Observation]:
        """A report is current until a later one gives the same part, or shows that the link has come up."""
        having = [one for one, report in self.reports.items() if has_part(report)]
        if not having:
            return []

        def replaces(later: Observation, earlier: Observation) -> bool:
            return later in having or (earlier.state is LinkState.DOWN and later.state.is_up)

        return [one for one in current(self.observations, replaces) if one in having]

    def _cite_rate(self, one: Observation) -> Evidence:
        note = f"{self.port.label} runs at {format_rate(one.rate_gbps or 0)}".strip()
        return Evidence(one.reading.file, one.rate_line, f"{note} ({one.width})" if one.width else note)


def _contrary(evidence: Evidence, other: Observation, chosen: Observation) -> Evidence:
    when = (
        "in an earlier reading" if other.is_before(chosen) else "in a reading that is not known to be later"
    )
    return Evidence(evidence.file, evidence.line, f"{evidence.note}, {when}")


def links_of(
    hosts: Collection[Host],
    switches: Collection[Switch],
    cabling: Cabling | None,
    telemetry: Collection[Reading[Telemetry]] = (),
) -> list[LinkEnd]:
    """The link ends that hosts and switches show themselves, and then those that only the dumps do.

    Each of the hosts' ports is given its peers, and the state of its link.
    """
    peers: dict[object, dict[str, Peers]] = defaultdict(lambda: defaultdict(Peers))
    for host in hosts:
        by_label = peers[tuple((port.id.label, port.values.model) for port in host.ports)]
        for port in host.ports:
            port.peers = by_label[port.id.label]
            port.peers.ports.append(port)
    ends: dict[object, LinkEnd] = {}
    for host, port, expected_gbps in usual_port_rates(hosts):
        observations = [replace(one, expected_gbps=expected_gbps) for one in port.observations]
        ends[port.id] = LinkEnd(port.id, port, host, observations=observations)
    for host in hosts:
        for reading, device, report in _reports(host):
            id = _port_of(host, device, report)
            end = ends.setdefault(id if device else (reading.file, report.line), LinkEnd(id, host=host))
            _add_report(end, reading, report)
    for sweep in telemetry:
        for place, measured in sweep.data.links.items():
            id = port_id_of(sweep.data.counters[place], "", cabling.locator if cabling else None)
            _add_report(ends.setdefault(id, LinkEnd(id)), sweep, measured)
    for port_end in _switch_ends(switches):
        ends[port_end.port] = port_end
    links = _with_dumps(list(ends.values()), cabling) if cabling else list(ends.values())
    for link in links:
        if link.adapter and len(link.observations) > len(link.adapter.observations):
            link.adapter.state = link.state
    return links


def _add_report(end: LinkEnd, reading: Reading[Any], report: Link | Module) -> None:
    observation = _observation(reading, report, end.port)
    end.observations.append(observation)
    end.reports[observation] = report


def _switch_ends(switches: Collection[Switch]) -> Iterator[LinkEnd]:
    usual_gbps = usual_switch_rates(switches)
    for switch in switches:
        ends = {}
        for id, port in switch.ports.items():
            if port.states:
                observations = [_interface_observation(*one, usual_gbps.get(id, 0)) for one in port.states]
                ends[id] = LinkEnd(id, observations=observations, switch_port=port)
        for reading in switch.of(Modules):
            data = reading.data
            links = data.links if isinstance(data, LinkReports) else ()
            reports: list[Link | Module] = [*data.modules, *links]
            for report in reports:
                if named := switch.port_id(report.device):
                    _add_report(ends.setdefault(named, LinkEnd(named)), reading, report)
        yield from ends.values()


def _interface_observation(reading: Reading[Any], record: InterfaceState, usual_gbps: float) -> Observation:
    state = (
        LinkState.UNKNOWN if record.is_up is None else LinkState.ACTIVE if record.is_up else LinkState.DOWN
    )
    words = record.state or ("up" if record.is_up else "down")
    state_line, rate_line = (record.value_lines.get(name, record.line) for name in ("is_up", "rate_gbps"))
    rate_gbps = record.rate_gbps if record.is_up else None
    return Observation(reading, state, state_line, words, rate_gbps, rate_line, expected_gbps=usual_gbps)


def _reports(host: Host) -> Iterator[tuple[Reading[Any], str | None, Link | Module]]:
    """mlxlink does not print its device, so people put that in the file's name."""
    for reading in host.of(Modules):
        data = reading.data
        reports = data.links if isinstance(data, LinkReports) else data.modules
        names = _ADAPTER.findall(PurePath(reading.file).name)
        named = names[0] if len(reports) == len(names) == 1 else None
        for report in reports:
            if isinstance(report, Module) or not report.error:
                yield reading, report.device or named, report


def _port_of(host: Host, device: str | None, report: Link | Module) -> PortId:
    """The port that a command named by its device, its netdev, its PCI address or its LID."""
    label = report.port
    netdevs = (one for reading in host.of(Netdevs) for one in reading.data.netdevs)
    device, label = next(
        ((one.device, str(one.port)) for one in netdevs if one.interface == device and host.ports),
        (device, label),
    )
    number = int(label) if label and label.isdecimal() else None
    named = [
        port.id
        for port in host.ports
        if device and device in (port.id.device, port.values.pci_address, (port.values.pci_address or "")[5:])
    ]
    if named:
        return next((port for port in named if port.number == number), named[0])
    if lid := re.fullmatch(r"lid-(0x[0-9a-fA-F]+|[1-9]\d*)(?:,\w+){0,2}", device or ""):
        if cage := re.fullmatch(r"(\d+)/([12])", label or ""):
            number = 2 * int(cage[1]) + int(cage[2]) - 2
        elif number and isinstance(report, Link) and report.speed == "NDR":
            number = 2 * number - 1  # on a switch with twin-port cages, a number alone is a cage
        return PortId("", lid[0], number, lid=int(lid[1], 0))
    return PortId(host.name, " ".join(filter(None, (device, label and f"port {label}"))), is_vague=not label)


def _observation(reading: Reading[Any], report: Link | Module, port: PortId) -> Observation:
    if isinstance(report, Module):
        return Observation(reading, LinkState.UNKNOWN, report.line, "")
    state = port_state(report.state)
    if state is LinkState.ACTIVE:
        state = LinkState.TRAINED  # the firmware's Active is that of the physical link
    elif state is LinkState.UNKNOWN and report.state:
        state = LinkState.DOWN  # a step of training, such as Polling
    lines = report.value_lines
    return Observation(
        reading,
        state,
        lines.get("state", report.line),
        f"in the state {report.state}",
        report.rate_gbps,
        lines.get("speed", report.line),
        f"{report.lanes}x {report.speed}",
        supported_rate(report, port),
    )


def _with_dumps(ends: list[LinkEnd], cabling: Cabling) -> list[LinkEnd]:
    """Add the dumps' observations to the ends that hosts reported, and the links that no host did."""
    locator, reported = cabling.locator, set()
    by_name: dict[object, list[LinkEnd]] = defaultdict(list)
    for end in ends:
        is_other_fabric = end.adapter and end.adapter.is_roce != (cabling.fabric.transport == "roce")
        rows = [] if is_other_fabric else locator.rows(end.port)
        if len(rows) == 1:
            end.row, end.far = rows[0], locator.port_id(rows[0] ^ 1)
            end.observations += cabling.observations[rows[0] // 2]
            reported.add(rows[0] // 2)
        by_name[end.port].append(end)
        if end.port.guid:
            by_name[end.port.guid].append(end)
    for link, observations in enumerate(cabling.observations):
        if link not in reported:
            row, near, far = 2 * link, locator.port_id(2 * link), locator.port_id(2 * link + 1)
            if far.host and not near.host:
                row, near, far = row + 1, far, near
            ends.append(LinkEnd(near, row=row, far=far, observations=observations))
    for near, far, observations in cabling.lost_links():
        listed = by_name.get(near.guid) or by_name.get(near)
        if not listed:
            ends.append(LinkEnd(near, far=far, observations=observations))
        for end in listed or ():
            end.far = far
            end.observations += observations
    return ends
