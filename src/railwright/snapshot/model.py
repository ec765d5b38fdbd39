"""The `Snapshot`: everything that was observed of a cluster."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from railwright.base.collector import paused_collector
from railwright.base.errors import RailwrightError
from railwright.base.files import PathLike
from railwright.base.hostlist import short_name
from railwright.catalog.entries import Node
from railwright.catalog.sections import Catalog
from railwright.fabric.model import Fabric
from railwright.readers.evidence import nothing_read, read_paths
from railwright.records.errors import ErrorLines
from railwright.records.links import BerLimit, BerThresholds
from railwright.records.metrics import Telemetry
from railwright.records.ports import Counters, PortStates
from railwright.records.profiles import Profile
from railwright.records.progress import JobProgress, Placements
from railwright.records.reading import Reading, Readings
from railwright.records.settings import Settings
from railwright.records.tables import Tables
from railwright.records.wiring import NameMap, Wiring
from railwright.snapshot.attribution import hosts_in, switches_in
from railwright.snapshot.cabling import Cabling
from railwright.snapshot.citation import Evidence
from railwright.snapshot.counts import CounterSource, PortCounts, counts_of, source_of
from railwright.snapshot.errors import Errors, errors_of
from railwright.snapshot.host import Host
from railwright.snapshot.job import Job, job_of
from railwright.snapshot.link_state import LinkState
from railwright.snapshot.links import LinkEnd, links_of
from railwright.snapshot.places import Locator, PortId
from railwright.snapshot.progress import Groups, groups_of
from railwright.snapshot.runs import Runs, runs_in
from railwright.snapshot.subnet_manager import SubnetManager, subnet_manager_of
from railwright.snapshot.switch import Switch, SwitchPort
from railwright.snapshot.switches import named_as_wired, switches_of
from railwright.snapshot.wiring.dumps import Dumps, dumps_of
from railwright.snapshot.wiring.importing import fabric_of
from railwright.snapshot.wiring.lldp.links import dumps_of_lldp


@dataclass(eq=False)
class Snapshot:
    """What was observed of a cluster. Each part is worked out when it is first asked for."""

    readings: Readings
    catalog: Catalog
    node: Node | None = None  # what the user says is inside the hosts
    _refusals: list[str] = field(default_factory=list, init=False)  # of dumps that contradict themselves

    @property
    def hosts(self) -> dict[str, Host]:
        """The hosts, by short name, or by full name where the short one is in several domains."""
        return self._hosts_and_links[0]

    @property
    def links(self) -> list[LinkEnd]:
        """Every end of a link that a host or a switch reports, and every other link of the wiring."""
        return self._hosts_and_links[1]

    @cached_property
    def _hosts_and_links(self) -> tuple[dict[str, Host], list[LinkEnd]]:
        """Made together, as a host's port has the state of its link."""
        hosts = self._listed_hosts
        switches = self.listed_switches.values()
        return hosts, links_of(hosts.values(), switches, self.cabling, self.readings.of(Telemetry))

    @cached_property
    def _listed_hosts(self) -> dict[str, Host]:
        of_switches = {id(one) for switch in self._switches_by_folder.values() for one in switch.readings}
        return hosts_in([one for one in self.readings.found if id(one) not in of_switches])

    @cached_property
    def _switches_by_folder(self) -> dict[str, Switch]:
        return switches_in(self.readings.found)

    @cached_property
    def listed_switches(self) -> dict[str, Switch]:
        """The Ethernet switches that have outputs of their own, keyed as the hosts are."""
        return named_as_wired(self._switches_by_folder, self.dumps) if self._switches_by_folder else {}

    @cached_property
    def _switch_by_reading(self) -> dict[int, Switch]:
        return {id(one): switch for switch in self.listed_switches.values() for one in switch.readings}

    def listed_switch(self, name: str) -> Switch | None:
        return self.listed_switches.get(name.lower()) or self.listed_switches.get(short_name(name))

    def host(self, name: str) -> Host | None:
        return self.hosts.get(name.lower()) or self.hosts.get(short_name(name))

    def switch_port(self, port: PortId) -> SwitchPort | None:
        """A port that its Ethernet switch lists."""
        switch = self.listed_switch(port.device)
        id = switch.port_id(port.interface) if switch else None
        return switch.ports.get(id) if switch and id else None

    def link_at(self, port: PortId) -> LinkEnd | None:
        """The link at a port that its host lists."""
        host = self.host(port.host)
        links = self.links_reported_by(host) if host else []
        return next((link for link in links if link.adapter and link.port.label == port.label), None)

    def links_reported_by(self, host: Host) -> list[LinkEnd]:
        return self._links_by_host.get(host, [])

    @cached_property
    def _links_by_host(self) -> dict[Host | None, list[LinkEnd]]:
        found: dict[Host | None, list[LinkEnd]] = {}
        for link in self.links:
            found.setdefault(link.host, []).append(link)
        return found

    @cached_property
    def down_links(self) -> dict[str, list[LinkEnd]]:
        """The links that are down and do not end at a host, by each of their switches in lower case."""
        found: dict[str, list[LinkEnd]] = {}
        for link in self.links:
            if not link.port.host and link.state is LinkState.DOWN:
                for name in {end.device.lower() for end in (link.port, link.far) if end}:
                    found.setdefault(name, []).append(link)
        return found

    @property
    def has_link_states(self) -> bool:
        return any(link.state is not LinkState.UNKNOWN for link in self.links)

    @property
    def hosts_without_links(self) -> list[Host]:
        """The hosts of whose links nothing gives the state."""
        return [
            host
            for host in self.hosts.values()
            if not self.dumped_cabling
            and all(link.state is LinkState.UNKNOWN for link in self.links_reported_by(host))
        ]

    @cached_property
    def switches(self) -> dict[str, Switch]:
        """The switches, by name."""
        return switches_of(self.listed_switches, self.cabling)

    @cached_property
    def counts(self) -> list[PortCounts]:
        """Each port's counters, from this snapshot alone."""
        return self.counts_since(None)

    def counts_since(
        self, baseline: "Snapshot | None", locator: Locator | None = None, interval_s: float | None = None
    ) -> list[PortCounts]:
        """Each port's counters, as they have risen since a baseline.

        `locator` names the ports if there is no dump. `interval_s` is between samples that have no time.
        """
        locator = self.cabling.locator if self.cabling else locator
        earlier = baseline.readings if baseline else None

        def switch_of(reading: Reading[Counters]) -> Switch | None:
            old = baseline._switch_by_reading.get(id(reading)) if baseline else None
            return self.listed_switch(old.name) or old if old else self._switch_by_reading.get(id(reading))

        return counts_of(
            self.readings, earlier, self.host_name_of, self.hosts, switch_of, locator, interval_s
        )

    @cached_property
    def counter_sources(self) -> list[CounterSource]:
        """What each reading of counters covers, in the order given."""
        return [source_of(one.data, self.host_name_of(one)) for one in self.readings.of(Counters)]

    @cached_property
    def has_sweep(self) -> bool:
        """Whether a tool has swept the fabric's counters, and left out those that are zero."""
        return any(source.swept_ports is not None for source in self.counter_sources)

    @property
    def has_settings(self) -> bool:
        return bool(self.readings.of(Settings))

    @cached_property
    def table_headings(self) -> dict[int, tuple[str, int]]:
        """The file and line of each switch's forwarding table, by the switch's GUID."""
        dumps = reversed(self.readings.of(Tables))
        return {one.guid: (dump.file, one.line) for dump in dumps for one in dump.data.tables if one.guid}

    @cached_property
    def ber_limits(self) -> list[BerLimit]:
        """The rows of any table of bit error rates in the evidence."""
        return [limit for reading in self.readings.of(BerThresholds) for limit in reading.data.limits]

    @cached_property
    def dumps(self) -> Dumps:
        """InfiniBand's dumps, or else what LLDP shows. Beside InfiniBand, Ethernet is not the backend."""
        if dumps := self.readings.of(Wiring):
            return dumps_of(dumps)
        return dumps_of_lldp(self.readings, self._listed_hosts.values())

    def fabric(
        self,
        name: str,
        node_hosts: str | Iterable[str] | None = None,
        is_host: Mapping[str, bool] | None = None,
    ) -> Fabric:
        """The wiring, or else a plan, with what is known of the hosts. The options are `fabric_of`'s."""
        hosts = self._listed_hosts.values()
        return fabric_of(name, self.readings, hosts, self.dumps, self.catalog, self.node, node_hosts, is_host)

    @cached_property
    def cabling(self) -> Cabling | None:
        """The wiring in the evidence. A dump that contradicts itself is reported, and the rest goes on."""
        if not any(dump.data.cables for dump in self.dumps.readings):
            return None
        wiring = Readings(
            [one for one in self.readings.found if isinstance(one.data, Wiring | NameMap | Tables)]
        )
        hosts = [Host(host.name, host.of(PortStates)) for host in self._listed_hosts.values()]
        try:
            fabric = fabric_of("the evidence", wiring, hosts, self.dumps, self.catalog, self.node)
        except RailwrightError as error:
            self._refusals.append(str(error))
            return None
        return Cabling(fabric, self.dumps)

    @property
    def dumped_cabling(self) -> Cabling | None:
        """The wiring, unless only exporters give it. Nothing follows from what theirs lacks."""
        return None if self.dumps.is_from_exporters else self.cabling

    @property
    def unread_wiring(self) -> list[str]:
        """Why the dumps do not give the whole wiring: one is truncated, or contradicts itself."""
        return [sign.sentence for sign in self.dumps.truncated] if self.dumped_cabling else self._refusals

    @property
    def unread(self) -> list[str]:
        """Why, for each file that gave nothing or less than it should."""
        return [*self.readings.unread, *self.unread_wiring]

    @property
    def skipped(self) -> list[Evidence]:
        """The lines that no parser understood, each with its text."""
        return [Evidence(*line) for line in self.readings.skipped]

    @property
    def warnings(self) -> list[Evidence]:
        """The lines that a parser found damaged or cut short."""
        return [Evidence(one.file, *warning) for one in self.readings.found for warning in one.warnings]

    @cached_property
    def subnet_manager(self) -> SubnetManager:
        return subnet_manager_of(self.readings, self.host)

    @cached_property
    def runs(self) -> Runs:
        return runs_in(self.readings)

    @cached_property
    def job(self) -> Job:
        launchers = self.readings.of(Placements)
        return job_of(
            self.hosts.values(), self.runs.collectives, self.groups.reports, self.profiles, launchers
        )

    @cached_property
    def groups(self) -> Groups:
        """How far each rank got in its process groups."""
        return groups_of(self.readings.of(JobProgress))

    @property
    def profiles(self) -> list[Reading[Profile]]:
        return self.readings.of(Profile)

    @cached_property
    def errors(self) -> Errors:
        return errors_of(self.readings.of(ErrorLines), self.hosts.values(), self.host, self.job)

    def host_name_of(self, reading: Reading[Any]) -> str:
        return self._owners.get(id(reading), reading.host)

    @cached_property
    def _owners(self) -> dict[int, str]:
        return {id(reading): host.name for host in self.hosts.values() for reading in host.readings}

    def place(self, port: PortId) -> tuple[str, str]:
        """The host and the part that name a port, with its far end where the wiring gives one."""
        rows = self.cabling.locator.rows(port) if self.cabling else []
        return self.cabling.place(rows[0]) if self.cabling and len(rows) == 1 else (port.host, port.label)


def read_snapshot(paths: Sequence[PathLike], catalog: Catalog, node: Node | None = None) -> Snapshot:
    """The snapshot in some files, folders and archives. Without paths, it is empty."""
    return Snapshot(read_evidence(paths) if paths else Readings(), catalog, node)


def read_evidence(paths: Sequence[PathLike]) -> Readings:
    """Read some paths. A file that gives nothing is listed, and it is an error if all give nothing."""
    with paused_collector():
        readings = read_paths(paths, lenient=True)
    if not readings.found:
        raise nothing_read(paths[0], readings.unread)
    return readings
