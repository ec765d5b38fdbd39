"""A user's own flows between adapters, and when each one finishes."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from math import isfinite
from os import PathLike as OsPath
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from railwright.base.errors import RailwrightError, quoted
from railwright.base.files import PathLike
from railwright.base.limits import MOST_FLOW_LINES
from railwright.base.result import Result
from railwright.catalog.entries import CongestionControl
from railwright.catalog.user import catalog_of
from railwright.collectives.assumed_rates import with_assumed_rates
from railwright.collectives.directed_links import link_capacity_gbs, long_link_notes
from railwright.collectives.options import (
    HASH_SEEDS,
    Options,
    control_note,
    control_of,
    paths_of,
    routing_note,
    routing_of,
)
from railwright.fabric.conditions import Conditions, describe, health_under
from railwright.fabric.health import Health
from railwright.fabric.model import Fabric, Kind, Network
from railwright.fabric.table import NONE, Flags, Floats, Ints
from railwright.flows.backoff import completion_with_backoff
from railwright.flows.completion import TOLERANCE, Completion, completion_times
from railwright.flows.pauses import completion_with_pauses
from railwright.flows.queues import Flows
from railwright.load import load_flows
from railwright.records.flows import DEFAULT_PRIORITY, FlowRow, priority_label
from railwright.routing.legs import Legs
from railwright.routing.paths import Paths
from railwright.routing.spreads import Crossed
from railwright.routing.trace import port_named

GivenFlow: TypeAlias = tuple[str, str, int, float] | tuple[str, str, int, float, int | str]

_MOST_SEEDED_FLOWS = 30_000  # flows times seeds: a longer list gets fewer seeds, down to one
_MANY_FLOWS, _TOLERANCE_OF_MANY = 100_000, 0.03  # the time of a solve is about inverse to its tolerance
_APPROXIMATE_NOTE = (
    "Times are approximate, as so many flows overlap: links are shared fairly to within {:.0%} at every "
    "moment. Most times are closer than that, and a few are further off. --exact takes much longer."
)
_GATEWAY_NOTE = (
    "Flows take the gateways' ports in turn, one each. A gateway forwards IP and not RDMA, so hosts may send "
    "more slowly than this."
)


@dataclass(frozen=True, slots=True)
class FlowTime:
    """One flow, and when it finishes. Under a hashed routing, its figures are means over the seeds."""

    name: str
    source: str
    destination: str
    size_bytes: int
    start_s: float
    finish_s: float
    slowdown: float  # its duration, over what it would take alone
    bottleneck: str | None  # the link that held it back longest, under the seed that suits it least
    priority: str = DEFAULT_PRIORITY
    paused: bool = False  # that link was not full, but paused by another flow's congestion
    earliest_finish_s: float | None = None  # over the seeds, if there are several
    latest_finish_s: float | None = None


@dataclass(frozen=True)
class FlowTimes(Result):
    """What `flow_times` returns."""

    flows: tuple[FlowTime, ...]  # in the order given
    finish_s: float  # of the last; under a hashed routing, the mean over the seeds of each one's last
    routing: str
    assumptions: tuple[str, ...]
    congestion_control: str = "ideal"
    finish_range_s: tuple[float, float] | None = None  # under the best and the worst seed
    tolerance: float = 0.0  # how far rates may have been from fair; 0 if the times are exact

    _TABLES = ("flows",)

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        flows = [{key: getattr(flow, key) for key in FlowTime.__slots__} for flow in self.flows]
        return vars(self) | {"flows": flows}


class _Outcome(NamedTuple):
    """Each flow's figures, under one seed."""

    duration_s: Floats
    slowdown: Floats
    bottleneck: Ints
    paused: Flags
    tolerance: float


def flow_times(
    fabric: Fabric,
    flows: PathLike | Iterable[GivenFlow],
    *,
    routing: str | None = None,
    congestion_control: str | None = None,
    queue_pairs: int = 1,
    seed: int = 0,
    mtu: int = 4096,
    conditions: Conditions | None = None,
    exact: bool = False,
) -> FlowTimes:
    """When each flow finishes, if flows share links max-min fairly as far as congestion control lets them.

    `flows` is a CSV or xlsx file, or `(source, destination, size_bytes, start_s)` for each, which a priority
    may follow. An end is an adapter, its port, or a host, which stands for its first backend adapter.
    Where many flows overlap, rates are fair only to within the result's `tolerance`, unless `exact` is set.
    """
    fabric = with_assumed_rates(fabric)
    routing = routing_of(fabric, Options(routing=routing, queue_pairs=queue_pairs, seed=seed, mtu=mtu))
    control = control_of(fabric, congestion_control)
    rows, notes = load_flows(flows) if isinstance(flows, str | OsPath) else (_given(flows), [])
    health, count = health_under(conditions, fabric), len(rows)
    hash_seeds = min(max(_MOST_SEEDED_FLOWS // count, 1), HASH_SEEDS)
    paths = paths_of(fabric, health, routing, seed, hash_seeds, control.name)
    near, far = _ends(fabric, health, rows)
    catalog, ends = catalog_of(fabric), fabric.ports.device[np.append(near, far)]
    others = {Network(network) for network in np.unique(fabric.devices.network[ends]).tolist()} - {
        Network.BACKEND
    }
    if others and control.name != "ideal":
        raise RailwrightError(
            f"{control.name} is modelled on the backend alone, and flows use the {min(others).label} network."
        )
    rates, switch_us = fabric.links.rate_gbps * health.links, catalog.transports[fabric.transport].switch_us
    spread = {network: Paths(fabric, rates, switch_us, network=network) for network in sorted(others)}
    legs = Legs({Network.BACKEND: paths, **spread}, near, far, queue_pairs)
    if len(unjoined := np.flatnonzero(~legs.joined())):
        row = rows[unjoined[0]]
        raise RailwrightError(f"{row.place}: no working cables join {row.source} to {row.destination}.")
    capacity = np.repeat(link_capacity_gbs(fabric, health, catalog, mtu), 2) * 1e9
    outcomes = [
        _outcome(fabric, legs.crossed(seed_index, capacity), rows, capacity, control, exact)
        for seed_index in range(max(1, len(paths.seeds)))
    ]

    duration_s, slowdown, bottleneck, paused, tolerances = map(np.stack, zip(*outcomes, strict=True))
    tolerance = float(tolerances.max())
    finish_s = np.array([row.start_s for row in rows]) + duration_s
    worst = duration_s.argmax(axis=0), np.arange(count)
    links = {port: fabric.link_name(port) for port in np.unique(bottleneck[worst]).tolist() if port != NONE}
    columns = [finish_s.mean(axis=0), slowdown.mean(axis=0), bottleneck[worst], paused[worst]]
    last_s, finish_range_s = finish_s.max(axis=1), None
    if len(outcomes) > 1:
        columns += [finish_s.min(axis=0), finish_s.max(axis=0)]
        finish_range_s = float(last_s.min()), float(last_s.max())
    times = tuple(
        FlowTime(
            row.name,
            row.source,
            row.destination,
            row.size_bytes,
            row.start_s,
            finish,
            ratio,
            links.get(port),
            row.priority,
            *rest,
        )
        for row, finish, ratio, port, *rest in zip(
            rows, *(column.tolist() for column in columns), strict=True
        )
    )
    assumptions = (
        *notes,
        *([_APPROXIMATE_NOTE.format(tolerance)] if tolerance else []),
        *describe(conditions, fabric),
        routing_note(paths, queue_pairs, average="mean"),
        "Flows run from adapter to adapter, so PCIe sets no limit. A host stands for its first "
        "backend adapter.",
        control_note(fabric, control),
        *long_link_notes(fabric, catalog, fabric.devices.host[ends]),
        *(f"On the {network.label} network, each flow spreads over all its paths." for network in spread),
        *([_GATEWAY_NOTE] if len(legs.crossing) else []),
        *fabric.notes,
    )
    finish = float(last_s.mean())
    return FlowTimes(times, finish, routing, assumptions, control.name, finish_range_s, tolerance)


def _outcome(
    fabric: Fabric,
    crossed: Crossed,
    rows: Sequence[FlowRow],
    capacity: Floats,
    control: CongestionControl,
    exact: bool,
) -> _Outcome:
    shares, hop, delay_us = crossed
    if len(unrated := shares.indices[np.isnan(capacity[shares.indices])]):
        name = fabric.port_name(unrated[0])
        raise RailwrightError(f"cannot tell: flows cross the link at {name}, whose rate is unknown.")

    capacity, paused = np.nan_to_num(capacity), np.zeros(len(rows), bool)
    sizes, starts = np.array([(row.size_bytes, row.start_s) for row in rows], float).T.copy()
    starts -= starts.min()
    tolerance = _TOLERANCE_OF_MANY if len(rows) > _MANY_FLOWS else TOLERANCE
    flows = Flows(shares, hop, sizes, starts, 0 if exact else tolerance)
    done: Completion
    if control.pauses:
        priorities = np.unique([row.priority for row in rows], return_inverse=True)[1]
        done = completion_with_pauses(flows, capacity, priorities)
        paused = done.paused
    elif control.contended_efficiency < 1:
        done = completion_with_backoff(flows, capacity, control.contended_efficiency)
    else:
        done = completion_times(shares, capacity, sizes, starts, tolerance=flows.tolerance)

    first_hop_us = catalog_of(fabric).transports[fabric.transport].first_hop_us
    delay_s = (delay_us + first_hop_us) / 1e6
    duration_s = done.finish - starts + delay_s
    s_per_byte = np.maximum.reduceat(shares.data / capacity[shares.indices], shares.indptr[:-1])
    slowdown = duration_s / (sizes * s_per_byte + delay_s)
    return _Outcome(duration_s, slowdown, done.bottleneck, paused, done.tolerance)


def _given(flows: Iterable[GivenFlow]) -> list[FlowRow]:
    rows = []
    for number, flow in enumerate(flows, 1):
        if number > MOST_FLOW_LINES:
            raise RailwrightError(f"there are more than the limit of {MOST_FLOW_LINES:,} flows.")
        try:
            source, destination, size, start, *rest = flow
            (priority,) = rest or [DEFAULT_PRIORITY]
            if not (0 <= size < 2**63 and start >= 0 and isfinite(start)):
                raise ValueError
        except (TypeError, ValueError):
            raise RailwrightError(
                f"flow {number}: give a source, a destination, bytes and a start in seconds, "
                "neither negative, and if wanted a priority."
            ) from None
        ends = str(source), str(destination)
        rows.append(FlowRow(f"flow {number}", "", *ends, int(size), float(start), priority_label(priority)))
    if not rows:
        raise RailwrightError("there are no flows.")
    return rows


def _ends(fabric: Fabric, health: Health, rows: Sequence[FlowRow]) -> tuple[Ints, Ints]:
    ports, devices = fabric.adapter_ports()[::-1], fabric.devices  # reversed, so that the first port wins
    adapters = fabric.ports.device[ports]
    known: dict[str, int] = {}  # the usual spellings, as a search for each would be slow
    names, hosts = devices.name[adapters].tolist(), devices.host[adapters].tolist()
    for port, name, host in zip(ports.tolist(), names, hosts, strict=True):
        known[name] = known[name.replace(" ", "/", 1)] = port
        if host != NONE:
            known[fabric.hosts.name[host]] = port
    on_storage = fabric.adapter_ports(Network.STORAGE)[::-1]
    storage_hosts = fabric.hosts.name[devices.host[fabric.ports.device[on_storage]]]
    storage_port = dict(zip(storage_hosts.tolist(), on_storage.tolist(), strict=True))
    is_storage = set(on_storage.tolist())

    def port_of(name: str, place: str) -> int:
        if name not in known:
            try:
                known[name] = port_named(fabric, name)
            except RailwrightError as error:
                raise RailwrightError(f"{place}: {error}") from None
            if devices.kind[fabric.ports.device[known[name]]] != Kind.ADAPTER:
                raise RailwrightError(f"{place}: {quoted(name)} is not a host's adapter.")
        return known[name]

    def ends_of(row: FlowRow) -> tuple[int, int]:
        source, target = port_of(row.source, row.place), port_of(row.destination, row.place)
        if source in is_storage or target in is_storage:
            source, target = storage_port.get(row.source, source), storage_port.get(row.destination, target)
        for port in (source, target):
            if not health.links[port // 2]:
                raise RailwrightError(f"{row.place}: the link of {fabric.port_name(port)} has failed.")
        return source, target

    near, far = np.array([ends_of(row) for row in rows]).T
    if len(same := np.flatnonzero(near == far)):
        raise RailwrightError(f"{rows[same[0]].place}: both ends are {fabric.port_name(near[same[0]])}.")
    return near, far
