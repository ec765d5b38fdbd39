"""Each port's counters as a series of samples, and how much they rose. A series survives a reset."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence, Set
from dataclasses import dataclass, field, replace
from functools import cmp_to_key, lru_cache
from itertools import pairwise

from railwright.base.hostlist import name_shape, natural_key, short_name
from railwright.fabric.model import Kind
from railwright.records.metrics import ScrapedCounters
from railwright.records.ports import Counter, Counters, ErrorReport, PortCounters
from railwright.records.reading import Reading, Readings
from railwright.records.switch_counters import RX_BYTES, RX_PACKETS, TX_BYTES, TX_PACKETS
from railwright.records.wiring import NodeRecord
from railwright.snapshot.citation import Evidence
from railwright.snapshot.host import Host
from railwright.snapshot.order import is_before, later_of, seconds_between
from railwright.snapshot.places import Locator, PortId
from railwright.snapshot.switch import Switch
from railwright.snapshot.wiring.naming import described_port

MOST_DOWNS = 3  # in one restart: the firmware, and then the driver, each bring the link up
MOST_IN_TRAINING = 1000  # errors while a link comes up; an estimate

_TRAFFIC = frozenset(
    ("PortXmitData", "PortRcvData", "PortXmitPkts", "PortRcvPkts", RX_PACKETS, TX_PACKETS, RX_BYTES, TX_BYTES)
)
_LOAD = frozenset((*_TRAFFIC, "PortXmitWait", "PortXmitDiscards"))  # which say how busy a port is now
_CACHED_PAIRS = 1024  # of files, each of which holds many ports
_EARLY = re.compile(r"(?<![a-z])(?:before|old|start|first|yesterday|baseline|earlier|pre)(?![a-z])")
_LATE = re.compile(
    r"(?<![a-z])(?:after|new|end|second|today|now|later|post)(?![a-z])|^(?:t|day|snap|snapshot|run)?[-_\d]+$"
)


@dataclass(frozen=True)
class Count:
    """How much one counter rose."""

    amount: int  # since the first sample, or else since the counter was cleared
    evidence: Evidence
    is_change: bool
    interval_s: float | None = None
    at_least: bool = False  # it reached its ceiling, or was cleared in between
    stuck: bool = False  # at its ceiling all along, so it shows nothing
    is_before_series: bool = False  # it rose between the baseline and the first sample, and not since

    @property
    def per_hour(self) -> float | None:
        return 3600 * self.amount / self.interval_s if self.interval_s else None


@dataclass(frozen=True)
class PortCounts:
    """The counters of one port, as one tool read them."""

    port: PortId
    counts: Mapping[str, Count]
    has_two: bool  # samples, so the counts are changes and not totals
    read_on: str = ""  # the host that asked, where only a LID names the port
    is_switch: bool = False
    names: Collection[str] = ()  # of all that the tool gave. `counts` leaves out those that are zero.
    _samples: Sequence["_Sample"] = field(default=(), repr=False, compare=False)

    def amount(self, name: str) -> int:
        return self.counts[name].amount if name in self.counts else 0

    @property
    def span_s(self) -> float | None:
        """From the first sample to the last, if their own times tell."""
        return seconds_between(self._samples[0].reading, self._samples[-1].reading)

    @property
    def was_cleared(self) -> bool:
        """Whether any counter fell, which loses what it had counted since the sample before."""
        return any(_fallen(*pair) for pair in pairwise(self._samples))

    def has_values(self, name: str) -> bool:
        """Whether every sample gives this counter."""
        return all(name in one.values and one.values[name].value is not None for one in self._samples)

    def cite(self) -> list[Evidence]:
        """Where the first and the last sample start."""
        return [
            Evidence(one.reading.file, next((c.line for c in one.values.values()), one.reading.first_line))
            for one in (*self._samples[:1], *self._samples[1:][-1:])
        ]


@dataclass(frozen=True)
class CounterSource:
    """What one reading of counters covers."""

    host: str
    swept_ports: int | None  # None unless it is a sweep of the fabric, which leaves out the clean ports
    is_by_lid: bool  # only a LID names some port
    interfaces: frozenset[str]  # the names of its Ethernet interfaces


def source_of(data: Counters, host: str) -> CounterSource:
    """What these counters, saved on that host, cover."""
    swept_ports = None
    if isinstance(data, ErrorReport):
        swept_ports = max((sweep.ports_checked or 0 for sweep in data.sweeps), default=0)
    interfaces = frozenset(one.device for one in data.counters if one.device and one.is_interface)
    return CounterSource(
        host, swept_ports, any(one.lid and not one.device for one in data.counters), interfaces
    )


@dataclass(frozen=True)
class _Sample:
    reading: Reading[Counters]
    values: Mapping[str, Counter]
    is_switch: bool = False


class _Tables:
    """Tells a switch's tables apart by their counters. Its traffic and its FEC are not two samples of one."""

    def __init__(self) -> None:
        self._names: dict[str, dict[frozenset[str], str]] = defaultdict(dict)

    def of(self, format: str, counters: frozenset[str]) -> str:
        known = self._names[format]
        if counters not in known:
            alike = (name for others, name in known.items() if _are_alike(counters, others))
            known[counters] = next(alike, f"{format} {len(known)}")
        return known[counters]


def _are_alike(names: Set[str], others: Set[str]) -> bool:
    """Whether two samples have at least half of their counters in common."""
    return 2 * len(names & others) >= max(len(names), len(others))


def counts_of(
    readings: Readings,
    baseline: Readings | None,
    host_of: Callable[[Reading[Counters]], str],
    hosts: Mapping[str, Host],
    switch_of: Callable[[Reading[Counters]], Switch | None],
    locator: Locator | None,
    interval_s: float | None,
) -> list[PortCounts]:
    """Each port's counts. Only one tool's samples are compared, as tools' counters differ in width."""

    tables = _Tables()

    def series_in(source: Readings) -> dict[tuple[PortId, str, str], list[_Sample]]:
        series = defaultdict(list)
        for reading in source.of(Counters):
            if switch := switch_of(reading):
                for counters in reading.data.counters:
                    if id := switch.port_id(counters.device):
                        table = tables.of(reading.format, frozenset(counters.values))
                        series[id, table, ""].append(_Sample(reading, counters.values, True))
                continue
            name = host_of(reading)
            host = hosts.get(name.lower()) or hosts.get(short_name(name))
            for counters in reading.data.counters:
                if not counters.is_plane:
                    port = _own_port(counters, host) or port_id_of(counters, name, locator)
                    sample = _Sample(reading, counters.values, bool(counters.is_switch))
                    series[port, reading.format, _asker(port, name)].append(sample)
        return {key: sorted(_joined(samples), key=cmp_to_key(_order)) for key, samples in series.items()}

    baseline = baseline or Readings()
    old_series, old_sweeps, sweeps = series_in(baseline), _sweeps(baseline), _sweeps(readings)
    found = []
    for (port, format, asker), samples in series_in(readings).items():
        old = old_series.get((port, format, asker)) or old_sweeps[format]
        if len(samples) == 1:
            earlier_sweeps = [one for one in sweeps[format] if is_before(one.reading, samples[0].reading)]
            samples = [*(earlier_sweeps[:1] or old[-1:]), *samples]
        counts = _changes(port, samples, interval_s)
        if old and old[-1] is not samples[0]:
            # The series gives the rates. Over the longer time since the baseline, a burst would vanish.
            for name, count in _changes(port, [old[-1], *samples], None).items():
                if name not in _LOAD and count.amount and not (name in counts and counts[name].amount):
                    counts[name] = replace(count, is_before_series=True)
        last = samples[-1]
        names = last.values.keys()
        found.append(PortCounts(port, counts, len(samples) > 1, asker, last.is_switch, names, samples))
    return found


def _sweeps(readings: Readings) -> dict[str, list[_Sample]]:
    """By tool, an empty sample for each sweep of the fabric: a port that a sweep leaves out was clean."""
    sweeps = defaultdict(list)
    for reading in readings.of(Counters):
        if isinstance(reading.data, ErrorReport):
            sweeps[reading.format].append(_Sample(reading, {}))
    return sweeps


def _own_port(counters: PortCounters, host: Host | None) -> PortId | None:
    """The port in the host's own list, which knows whether it is on the backend."""
    for port in host.ports if host and not counters.description else ():
        by_name = counters.device == port.id.device
        by_lid = not counters.device and bool(counters.lid) and counters.lid == port.id.lid
        if (by_name or by_lid) and counters.port == port.id.number:
            return port.id
    return None


def _asker(port: PortId, folder: str) -> str:
    """The host that read a port by its LID alone, which may mean another port on another host."""
    is_bare_lid = not port.host and not port.guid and bool(port.lid)
    is_time = _EARLY.search(folder.lower()) or _LATE.search(folder.lower())
    return folder if is_bare_lid and not is_time else ""


def port_id_of(counters: PortCounters, host: str, locator: Locator | None) -> PortId:
    """The port that some counters, saved on that host, are of. The wiring names it, if it has it."""
    number = counters.port
    if counters.device and not counters.description:
        port = PortId(host, counters.device, number, counters.guid)
    elif counters.description:
        kind = Kind.SWITCH if counters.is_switch else Kind.ADAPTER
        node = NodeRecord(0, kind, counters.guid or 0, counters.description)
        port = described_port(node, number, counters.guid, counters.lid)
    elif counters.guid or counters.lid:
        device = f"{counters.guid:#x}" if counters.guid else f"LID {counters.lid}"
        port = PortId("", device, number, counters.guid, counters.lid)
    else:
        port = PortId(host, "port", number)
    rows = (locator.rows(port) or locator.adapter_rows(port)) if locator else []
    if locator and len(rows) == 1:
        known = locator.port_id(rows[0])
        return known if not port.host or short_name(port.host) == short_name(known.host) else port
    return port


def _joined(samples: list[_Sample]) -> list[_Sample]:
    """Join the blocks in which one file gives a port's counters, such as errors and then traffic."""
    joined: list[_Sample] = []
    for one in samples:
        last = joined[-1] if joined and joined[-1].reading.file == one.reading.file else None
        if last and not _are_alike(last.values.keys(), one.values.keys()):
            joined[-1] = replace(last, values={**last.values, **one.values})
        else:
            joined.append(one)
    return joined


def _order(a: _Sample, b: _Sample) -> int:
    """Negative if `a` is the earlier. A difference needs an order, so an unknown one is guessed."""
    if later := later_of(a.reading, b.reading):
        return -1 if later is b.reading else 1
    order, is_sure = _order_of_names(a.reading.file.lower(), b.reading.file.lower())
    if not is_sure and bool(_fallen(a, b)) != bool(_fallen(b, a)):
        return 1 if _fallen(a, b) else -1  # counters only grow
    return order


@lru_cache(maxsize=_CACHED_PAIRS)
def _order_of_names(file_a: str, file_b: str) -> tuple[int, bool]:
    """The order of two files' names, and whether words such as `before`, or a numbered series, give it."""
    if file_a == file_b:
        return 0, True
    if early := len(_EARLY.findall(file_b)) - len(_EARLY.findall(file_a)):
        return early, True
    return -1 if natural_key(file_a) < natural_key(file_b) else 1, name_shape(file_a) == name_shape(file_b)


def _value(sample: _Sample, name: str) -> int:
    return (sample.values[name].value or 0) if name in sample.values else 0


def _fallen(earlier: _Sample, later: _Sample) -> set[str]:
    now = later.values
    return {
        name
        for name, old in earlier.values.items()
        if old.value and name in now and (value := now[name].value) is not None and value < old.value
    }


def _without_gaps(samples: list[_Sample]) -> tuple[list[_Sample], set[str]]:
    """Scrapes in which a counter that one lacks keeps its nearest value, and those that only one has."""
    if all(one.values.keys() == samples[0].values.keys() for one in samples):
        return samples, set()
    values = {name: counter for one in reversed(samples) for name, counter in one.values.items()}
    read_once = {name for name in values if sum(name in one.values for one in samples) == 1}
    filled = []
    for one in samples:
        values = {**values, **one.values}
        filled.append(replace(one, values=values))
    return filled, read_once


def _changes(port: PortId, samples: list[_Sample], interval_s: float | None) -> dict[str, Count]:
    """The rise over the whole series, or the totals of a lone sample. `interval_s` is between two samples."""
    if interval_s:
        interval_s *= len(samples) - 1
    interval_s = seconds_between(samples[0].reading, samples[-1].reading) or interval_s or None
    read_once: set[str] = set()
    if len(samples) > 1 and isinstance(samples[0].reading.data, ScrapedCounters):
        samples, read_once = _without_gaps(samples)
    risen: dict[str, int] = defaultdict(int)
    restarted = set()
    for earlier, later in pairwise(samples):
        fallen = _fallen(earlier, later)
        cleared = not fallen.issubset(_TRAFFIC)  # counters are cleared together, and traffic also wraps
        for name, one in later.values.items():
            if one.value is None or not (one.value or cleared or fallen):
                continue
            if name in fallen or (cleared and one.value != _value(earlier, name)):
                restarted.add(name)
                risen[name] += one.value
            else:
                risen[name] += one.value - _value(earlier, name)

    last = {name: (one, sample) for sample in samples[1:] or samples for name, one in sample.values.items()}
    counts = {}
    for name, (one, sample) in last.items():
        if one.value is None or not (one.value or risen.get(name) or name in _TRAFFIC):
            continue
        is_change = len(samples) > 1 and name not in read_once
        amount = risen[name] if is_change else one.value
        at_least, stuck = name in restarted or one.saturated, one.saturated and not (is_change and amount)
        if stuck:
            note = f"is {one.value:,}, its ceiling"
        elif not is_change:
            note = f"is {one.value:,}"
        else:
            note = f"rose by at least {amount:,}" if at_least else f"rose by {amount:,}"
            note += f" in {interval_s:,.0f} s" if interval_s else ""
            note += ", having been cleared" if name in restarted else ""
        evidence = Evidence(sample.reading.file, one.line, f"{port.label} {name} {note}")
        counts[name] = Count(amount, evidence, is_change, interval_s, at_least, stuck)
    return counts
