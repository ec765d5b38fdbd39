"""The cluster as observed: the real wiring, with the design's names and racks."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from railwright.collectives.limit import LimitingLink
from railwright.collectives.result import Prediction
from railwright.doctor.effects import DeadLink, SlowLink
from railwright.doctor.result import Diagnosis
from railwright.fabric.health import Health
from railwright.fabric.model import Devices, Fabric, Hosts
from railwright.fabric.table import NONE, Floats, Ints
from railwright.report.link_load import LinkLoad
from railwright.report.places import Places
from railwright.snapshot.model import Snapshot
from railwright.verify.comparison import Comparison


@dataclass(frozen=True)
class Observed:
    """The fabric to draw. Predictions are made on another, the modelled one, and are carried over by row."""

    fabric: Fabric
    ports: Ints  # for each port, its row in the modelled fabric, or NONE
    hosts: Ints  # likewise
    modelled: Fabric

    @classmethod
    def of(cls, fabric: Fabric, modelled: Fabric, ports: Ints) -> Self:
        """A host is the modelled one that its ports lead to, or else the one of its name."""
        named = (modelled.names.hosts.exact.get(name, NONE) for name in fabric.hosts.name.tolist())
        hosts, own = np.fromiter(named, int), fabric.devices.host[fabric.ports.device]
        known = (ports != NONE) & (own != NONE)
        hosts[own[known]] = modelled.devices.host[modelled.ports.device[ports[known]]]
        return cls(fabric, ports, hosts, modelled)

    @property
    def links(self) -> Ints:
        """For each link, its row in the modelled fabric, or NONE."""
        return self.ports[::2] // 2

    def health(self, modelled: Health) -> Health:
        links, hosts = self.links, self.hosts
        return Health(
            _taken(modelled.links, links, 1),
            _taken(modelled.hosts, hosts, 1),
            _taken(modelled.loss, links, 0),
            _taken(modelled.gpu_speed, hosts, 1),
            {state: _taken(flags, hosts, False) for state, flags in modelled.states.items()},
            tuple(replace(one, hosts=_rows_of(hosts, one.hosts)) for one in modelled.inner),
        )

    def designed_gbps(self, modelled: Fabric) -> Floats | None:
        """Each link's rate in the modelled fabric, if that is a design."""
        return _taken(modelled.links.rate_gbps, self.links, np.nan) if modelled.spec else None

    def load(self, modelled: LinkLoad) -> LinkLoad:
        links = self.links
        limiting = [*_rows_of(links, modelled.limiting[:1]), *_rows_of(links, modelled.limiting[1:])]
        return replace(
            modelled, share=_taken(modelled.share, self.ports, 0), limiting=np.array(limiting, int)
        )

    def limit(self, modelled: str) -> str:
        """A prediction's limit, with its link or host in this fabric's rows."""
        if not isinstance(modelled, LimitingLink):
            return modelled
        port, host = _row_of(self.ports, modelled.port), _row_of(self.hosts, modelled.host)
        text: str = modelled
        if port is not None and modelled.port is not None:
            for own, theirs in ((port, modelled.port), (port ^ 1, modelled.port ^ 1)):
                if self.fabric.ports.interface[own]:
                    text = self._with_interface(text, own, theirs)
        return LimitingLink(text, port, host, modelled.others_as_full)

    def _with_interface(self, text: str, own: int, theirs: int) -> str:
        """A design numbers a port that its switch, and so the rest of the page, calls by a name."""
        numbered, named = self.modelled.port_name(theirs), self.fabric.port_name(own)
        is_same_switch = (
            numbered.rpartition(":")[0] == self.fabric.devices.name[self.fabric.ports.device[own]]
        )
        return text.replace(f"{numbered} ", f"{named} ", 1) if is_same_switch else text

    def prediction(self, modelled: Prediction) -> Prediction:
        return replace(modelled, bottleneck=self.limit(modelled.bottleneck))


def _taken(values: np.ndarray, rows: Ints, absent: object) -> np.ndarray:
    """NONE takes the last value, which is `absent`."""
    return np.concatenate([values, np.array([absent], values.dtype)])[rows]


def _row_of(rows: Ints, wanted: int | None) -> int | None:
    return None if wanted is None else next(iter(_rows_of(rows, [wanted])), None)


def _rows_of(rows: Ints, wanted: Any) -> list[int]:
    found: list[int] = np.flatnonzero(np.isin(rows, wanted)).tolist()
    return found


def with_observed_rates(
    health: Health, places: Places, diagnosis: Diagnosis, snapshot: Snapshot | None
) -> Health:
    """The health, with the links that hosts' and switches' own tools show slower than the wiring has them."""
    links, fabric = health.links.copy(), places.fabric
    slow = {}
    for finding, ports in zip(diagnosis.findings, diagnosis.workings.ports, strict=False):
        for _, port, effect in ports:
            if isinstance(effect, DeadLink):
                links[[row // 2 for row in places.rows(port)]] = 0
            elif isinstance(effect, SlowLink) and finding.rule == "link-degraded":  # pauses change no rate
                slow[port] = effect.share
    ends = snapshot.links if snapshot and slow else ()
    seen_gbps = {end.port: end.rate.gbps for end in ends if end.port in slow and end.rate}
    for port, share in slow.items():
        for link in (row // 2 for row in places.rows(port)):
            if fabric.spec:
                links[link] = health.links[link] * share
            elif port in seen_gbps:
                links[link] = health.links[link] * min(1, seen_gbps[port] / fabric.links.rate_gbps[link])
    return replace(health, links=links)


def planned_ports(both: Comparison) -> Ints:
    """For each real port, its row in the plan. A cable that is not as planned goes by the end that stays."""
    rows, fits = np.full(len(both.actual.fabric.ports), NONE), dict[int, tuple[bool, bool]]()
    for end, far in both.real.items():
        if end in both.planned:
            row = both.actual.port_at[both.real_port(end)]
            fit = not both.is_switch(end[0]), both.planned[end][0] == far[0]
            if row // 2 not in fits or fit > fits[row // 2]:
                fits[row // 2], planned = fit, both.plan.port_at[end]
                rows[row], rows[row ^ 1] = planned, planned ^ 1
    return rows


def with_design(both: Comparison, to_repair: Collection[str]) -> Fabric:
    """The real fabric, with the plan's racks, node types and names for switches.

    Its devices, ports and links keep their rows. An absent adapter is added, without a cable, if its port is
    among those `to_repair`.
    """
    plan, real = both.plan.fabric, both.actual.fabric
    absent = [
        device
        for adapters in both.plan.adapters_of.values()
        for device in adapters
        if device not in both.matching.real
        and any(both.port(end) in to_repair for end in both.plan.ends_of[device])
    ]
    planned = np.array([*(both.matching.planned.get(row, NONE) for row in range(len(real.devices))), *absent])
    devices = Devices.joined([real.devices, plan.devices.take(np.array(absent, int))])
    hosts, host_of, names = _hosts_and_names(both, planned.tolist())
    has_racks = bool(len(plan.racks))
    devices = replace(
        devices,
        name=np.array(_distinct(names), object),
        host=np.array(host_of),
        slot=np.full(len(devices), NONE),
        panel=np.full(len(devices), NONE),
        guid=np.append(real.devices.guid, np.zeros(len(absent), np.uint64)),
        part=np.where(devices.part == "", _taken(plan.devices.part, planned, ""), devices.part),
        box=_taken(plan.devices.box, planned, NONE),
    )
    cables = np.full(len(real.links), NONE)
    places = real.ports.place.copy()
    for end, far in both.real.items():
        if end in both.planned:
            places[both.actual.port_at[both.real_port(end)]] = plan.ports.place[both.plan.port_at[end]]
        if has_racks and both.planned.get(end) == far:
            cables[both.real_link(end)] = both.plan.port_at[end] // 2
    lengths_m, supplies = _taken(plan.links.length_m, cables, np.nan), _taken(plan.links.supply, cables, NONE)
    return Fabric(
        real.name,
        hosts,
        devices,
        replace(real.ports, place=places, module=np.full(len(real.ports), NONE)),
        replace(real.links, length_m=lengths_m, supply=supplies),
        (*plan.node_topologies, *real.node_topologies),
        real.transport,
        {**real.parts, **plan.parts},
        boxes=plan.boxes,
        racks=plan.racks,
        supplies=plan.supplies,
        constraint="the observed wiring has no cable list. Give the design." if has_racks else "",
    )


def _hosts_and_names(both: Comparison, planned: list[int]) -> tuple[Hosts, list[int], list[str]]:
    """The hosts, and each device's host and name. A host and its adapters keep the names that they report."""
    plan, real = both.plan, both.actual
    named = [
        row
        for row, host in enumerate(real.host)
        if host != NONE and (planned[row] == NONE or real.is_named(row))
    ]
    host_names = {row: str(real.fabric.hosts.name[real.host[row]]) for row in named}
    as_reported = {plan.host[planned[row]]: host_names[row] for row in named if planned[row] != NONE}
    rows: dict[str, int] = {}
    node_types: dict[int, int] = {}
    host_of, names = [], []
    for row, device in enumerate(planned):
        host = NONE if device == NONE else plan.host[device]
        if row in host_names or device == NONE:
            names.append(real.names[row])
        elif host == NONE:
            names.append(both.name(device))
        else:
            host_names[row] = as_reported.get(host, plan.fabric.hosts.name[host])
            names.append(f"{host_names[row]} {plan.fabric.names.label(device)}".strip())
        host_of.append(rows.setdefault(host_names[row], len(rows)) if row in host_names else NONE)
        if host != NONE and plan.fabric.hosts.node_topology[host] != NONE:
            node_types[host_of[-1]] = plan.fabric.hosts.node_topology[host]
        elif row < len(real.host) and real.host[row] != NONE and real.fabric.host_gpus[real.host[row]]:
            own = real.fabric.hosts.node_topology[real.host[row]]
            node_types.setdefault(host_of[-1], len(plan.fabric.node_topologies) + own)
    kinds = [node_types.get(host, NONE) for host in rows.values()]
    return Hosts.of(len(rows), name=list(rows), node_topology=kinds), host_of, names


def _distinct(names: list[str]) -> list[str]:
    """The plan's name for one device may be what another calls itself."""
    seen = Counter[str]()
    distinct = []
    for name in names:
        seen[name] += 1
        distinct.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    return distinct
