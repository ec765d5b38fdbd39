"""Which host or switch each reading is about."""

import re
from collections import Counter, defaultdict
from collections.abc import Container, Iterable
from dataclasses import replace
from pathlib import PurePath
from typing import Any

from railwright.base.hostlist import NOT_A_HOST, name_shape, natural_key, short_name
from railwright.readers.stamps import without_dates
from railwright.records import system
from railwright.records.collected import Collected
from railwright.records.ethernet import Neighbours
from railwright.records.gpus import GpuQuery, NvlinkStatus, PeerCopies, SmiFailures
from railwright.records.kernel_log import KernelLog
from railwright.records.links import Modules
from railwright.records.nccl_log import HostLog, NcclLog
from railwright.records.nccl_tests import NcclTests
from railwright.records.pci import PciDevices, PciExcerpt
from railwright.records.ports import Counters, GidTable, PortStates
from railwright.records.qos import EcnSwitches, QosSettings
from railwright.records.reading import Reading
from railwright.records.settings import Settings
from railwright.records.topology import GpuTopology, NcclTopology
from railwright.snapshot.host import Host
from railwright.snapshot.nics import shared_matrices
from railwright.snapshot.order import without_order
from railwright.snapshot.switch import Switch

# A host has one of each of these, so two from the same tool are two hosts'.
_ONE_PER_HOST = (
    GpuTopology,
    GpuQuery,
    NvlinkStatus,
    PciDevices,
    system.Limits,
    system.KernelModules,
    system.KernelCommandLines,
)
# The records that describe the host on which they were taken, and not the fabric or a job.
_HOST_RECORDS = (
    *_ONE_PER_HOST,
    Collected,
    EcnSwitches,
    GidTable,
    KernelLog,
    Modules,
    NcclTopology,
    PciExcerpt,
    PeerCopies,
    PortStates,
    QosSettings,
    SmiFailures,
    system.Interfaces,
    system.Kernel,
    system.Netdevs,
    system.Numa,
    system.NumaBinding,
    system.NvidiaDriver,
    system.Virtualization,
)
_OF_BENCHMARKS = {"NCCL_ALGO", "NCCL_DEBUG"}
_BARE = ("line", "versions")
_HOST_IN_NAME = re.compile(r"(?<![A-Za-z0-9])(?:\d{1,3}(?:\.\d{1,3}){3}|(?!mlx\d)[A-Za-z]+-?\d+(?:-\d+)*)")
_SWITCH_IN_NAME = re.compile(
    r"[a-z\d-]*?(?:leaf|spine|core|tor|sw|switch)[-_]?\d+[a-z]?(?![a-z\d])", re.IGNORECASE
)


class _Hosts(dict[str, Host]):
    """By short name, or in full where that is the same in several domains."""

    def __init__(self, names: Iterable[str]) -> None:
        counts = Counter(map(short_name, {name.lower() for name in names if "." in name}))
        self._shared = {short for short, domains in counts.items() if domains > 1}

    def key(self, name: str) -> str:
        return name.lower() if short_name(name) in self._shared else short_name(name)

    def named(self, name: str) -> Host:
        return self.setdefault(self.key(name), Host(name))


def switches_in(readings: list[Reading[Any]]) -> dict[str, Switch]:
    """The switches that have outputs of their own, keyed as hosts are.

    A folder with one such output is a switch's, and so are the Linux tools' outputs beside it.
    """
    own = [reading for reading in readings if reading.system]
    keys = _Hosts(reading.host for reading in own)
    named = {keys.key(reading.host) for reading in own if reading.host}
    by_file = _switches_by_file([one for one in own if not one.host], readings, named)
    switches: dict[str, Switch] = {}
    for reading in readings if own else ():
        name = reading.host or by_file.get(reading.file, "")
        if reading.system or (name and keys.key(name) in named and not isinstance(reading.data, NcclLog)):
            switches.setdefault(keys.key(name), Switch(name)).readings.append(reading)
    return {key: switches[key] for key in sorted(switches, key=natural_key)}


def _switches_by_file(
    loose: list[Reading[Any]], readings: list[Reading[Any]], named: set[str]
) -> dict[str, str]:
    """The switch of each loose file whose name gives one. The rest are one switch's, unless tables repeat."""
    tables = (one.data for one in readings if loose and isinstance(one.data, Neighbours))
    known = named | {short_name(one.name) for table in tables for one in table.neighbours if one.name}
    names = {}
    for one in loose:
        found = _SWITCH_IN_NAME.search(PurePath(one.file).stem)
        names[one.file] = known_name_in(one.file, known) or (found[0] if found else "")
    nameless = [one for one in loose if not names[one.file]]
    tables_by_tool = Counter(one.format for one in nameless if isinstance(one.data, Neighbours))
    if max(tables_by_tool.values(), default=0) > 1:
        names |= {one.file: PurePath(one.file).stem for one in nameless}
    return names


def known_name_in(file: str, known: Container[str]) -> str | None:
    """The longest run of words in a file's name that is one of the `known` names, which are in lower case."""
    words = re.split(r"([-_. ])", PurePath(file).stem)
    runs = ("".join(words[i:j]) for j in range(len(words), 0, -2) for i in range(0, j, 2))
    return next((run for run in runs if run.lower() in known), None)


def hosts_in(readings: list[Reading[Any]]) -> dict[str, Host]:
    """The hosts that the readings are about. Settings outside every host's folder apply to all hosts."""
    own = _with_syslog_hosts([reading for reading in readings if _is_about_its_host(reading)])
    hosts = _Hosts(reading.host for reading in own)
    by_file = _names_by_file(own)
    for reading in own:
        hosts.named(reading.host or by_file.get(reading.file, "")).readings.append(reading)
    for reading in readings:
        if isinstance(reading.data, NcclLog):
            _add_logs(hosts, reading)
    shared = _add_settings(hosts, _settings_in(readings))
    if shared and not hosts:
        hosts.named("")
    if len(hosts) == 2 and "" in hosts:  # loose files beside the folder or the log of one host
        (only,) = (host for host in hosts.values() if host.name)
        if not _differ(only.readings, hosts[""].readings):
            loose = hosts.pop("")
            only.readings, only.logs = [*only.readings, *loose.readings], [*only.logs, *loose.logs]
    matrices = shared_matrices(one.matrix[1] for one in hosts.values() if one.matrix)
    for one in hosts.values():
        one.shared_settings, one.peer_matrices = shared, matrices
    return {key: hosts[key] for key in sorted(hosts, key=natural_key)}


def _with_syslog_hosts(readings: list[Reading[Any]]) -> list[Reading[Any]]:
    """The readings, with a kernel log split among the hosts that its lines name.

    A host's own folder overrides its one name for itself. A folder such as `logs` is no host's.
    """
    folders = {reading.host for reading in readings if not isinstance(reading.data, KernelLog)}
    split = []
    for reading in readings:
        events = reading.data.events if isinstance(reading.data, KernelLog) else ()
        names = list(dict.fromkeys(event.host for event in events if event.host))
        in_own_folder = reading.host and (reading.host in folders or re.search(r"\d", reading.host))
        if not names or (len(names) == 1 and in_own_folder):
            split.append(reading)
            continue
        by_host = defaultdict(list)
        for event in events:
            by_host[event.host or (reading.host if names[1:] else names[0])].append(event)
        for name, own in by_host.items():
            split.append(replace(reading, host=name, data=replace(reading.data, events=tuple(own))))
    return split


def _add_logs(hosts: _Hosts, reading: Reading[NcclLog]) -> None:
    named = [log.host for log in reading.data.hosts if log.host]
    # A container's name for itself is not the host's, which a folder of its own gives.
    in_folder = len(set(named)) < 2 and bool(reading.host) and hosts.key(reading.host) in hosts
    for log in reading.data.hosts:
        name = reading.host if in_folder else log.host or next(iter(named), reading.host)
        if name or not _is_version_alone(log):
            hosts.named(name).logs.append((reading.file, log))


def _is_version_alone(log: HostLog) -> bool:
    """Whether a log has only NCCL's version, which nccl-tests prints without a host's name."""
    return bool(log.versions) and not any(value for name, value in vars(log).items() if name not in _BARE)


def _settings_in(readings: list[Reading[Any]]) -> list[Reading[Settings]]:
    """The readings of settings, without a benchmark's own, which say nothing of a job's."""
    benchmarks = {reading.file for reading in readings if isinstance(reading.data, NcclTests)}
    return [
        reading
        for reading in readings
        if isinstance(reading.data, Settings)
        and not (reading.file in benchmarks and reading.data.effective().keys() <= _OF_BENCHMARKS)
    ]


def _add_settings(hosts: _Hosts, settings: list[Reading[Settings]]) -> list[Reading[Settings]]:
    """Add settings to their hosts, and return those of no host.

    A folder such as `scripts` is not a host's, unless other folders have a file of the same name.
    """
    had_hosts, shared = bool(hosts), []
    same_name = Counter(name for name, _ in {(PurePath(one.file).name, one.host) for one in settings})
    for reading in settings:
        path = PurePath(reading.file)
        name = reading.host or _host_in_name(reading)
        looks_like_host = not had_hosts or re.search(r"\d", name) or same_name[path.name] > 1
        if name and (hosts.key(name) in hosts or (reading.host and looks_like_host)):
            hosts.named(name).readings.append(reading)
        else:
            shared.append(reading)
    return shared


def _is_about_its_host(reading: Reading[Any]) -> bool:
    if isinstance(reading.data, _HOST_RECORDS):
        return True
    return isinstance(reading.data, Counters) and any(one.is_interface for one in reading.data.counters)


def _differ(first: list[Reading[Any]], second: list[Reading[Any]]) -> bool:
    """Whether two sets of readings may be of two hosts: both have one tool's output, or other adapters."""
    tools, guids = [], []
    for readings in (first, second):
        tools.append({one.format for one in readings if isinstance(one.data, _ONE_PER_HOST)})
        ports = [
            port for one in readings if isinstance(one.data, PortStates) for port in one.data.whole_ports
        ]
        guids.append({port.node_guid or id(port) for port in ports})
    return bool(tools[0] & tools[1]) or (all(guids) and guids[0].isdisjoint(guids[1]))


def _names_by_file(readings: list[Reading[Any]]) -> dict[str, str]:
    """The host of each loose file that can be told from the others."""
    loose = [reading for reading in readings if not reading.host]
    if _has_repeats(loose):
        folders = {reading.file: PurePath(reading.file).parent for reading in loose}
        if len(set(folders.values())) > 1:
            return {file: folder.name for file, folder in folders.items()}
        return {reading.file: _host_in_name(reading) or PurePath(reading.file).stem for reading in loose}
    # A word in a file's name is a host's if a folder has that name, or another host is numbered like it.
    named = {short_name(reading.host) for reading in readings if reading.host}
    words = {
        one.file: word for one in loose if (word := _host_in_name(one)) and not NOT_A_HOST.fullmatch(word)
    }
    shapes = Counter(map(name_shape, named.union(map(short_name, words.values()))))
    return {
        file: word
        for file, word in words.items()
        if short_name(word) in named or shapes[name_shape(short_name(word))] > 1
    }


def _has_repeats(unnamed: list[Reading[Any]]) -> bool:
    """Whether the readings hold something twice that one host has once."""
    owners = defaultdict(set)
    for reading in unnamed:
        if isinstance(reading.data, PortStates):
            name, file = _host_in_name(reading), without_order(reading.file)
            for port in reading.data.whole_ports:
                if port.state:  # the same GUID in ibstat-1.txt and ibstat-2.txt is one host, read twice
                    owners[reading.format, port.device].add(name or port.node_guid or file)
        elif isinstance(reading.data, _ONE_PER_HOST):
            owners[reading.format, ""].add(reading.file)
    return any(len(found) > 1 for found in owners.values())


def _host_in_name(reading: Reading[Any]) -> str:
    """The part of a file's name that looks like a host's. The tool's name with a number is not one."""
    names = _HOST_IN_NAME.findall(without_dates(PurePath(reading.file).name))
    return next((name for name in names if not name.startswith(reading.format)), "")
