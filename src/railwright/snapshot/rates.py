"""The rate that a link should have: that of similar links, or what its port and cable can do."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from statistics import median_high

import numpy as np

from railwright.base.hostlist import name_shape, natural_key
from railwright.fabric.graph import switch_graph
from railwright.fabric.model import Fabric, Kind
from railwright.fabric.table import NONE, Flags, Floats
from railwright.records.links import Link
from railwright.records.speeds import LANE_GBPS
from railwright.records.wiring import speed_of
from railwright.snapshot.backend import is_full_set
from railwright.snapshot.host import Host
from railwright.snapshot.places import PortId
from railwright.snapshot.ports import Peers, Port
from railwright.snapshot.switch import Switch

_ROUNDING = 0.97  # FDR is written as 54.5 and as 56
_COULD_BE = re.compile(r"Could be (?:([24])X|([\d.]+) Gbps)")
_ETHERNET_SPEED = re.compile(r"(\d+)G(?:_\d+X)?")
_FEWEST_PEERS = 3
_MOST_ODD_PORTS = 1 / 8  # of a switch's; more than that at another rate are meant
_SLOWEST_BACKEND_GBPS = 100
_FDR_GBPS = 54.5
_FIRST_FDR_ADAPTER, _LAST_ADAPTER = 0x1003, 0x10FF  # Mellanox's device ids, from ConnectX-3 on


def is_slow(rate_gbps: float, expected_gbps: float) -> bool:
    """Whether a rate is below the expected one. It is not if either is unknown (NaN)."""
    return rate_gbps < _ROUNDING * expected_gbps


def usual_port_rates(hosts: Iterable[Host]) -> Iterator[tuple[Host, Port, float]]:
    """Each port of the hosts, with the rate of its peers on other hosts or of its host's other rails."""
    medians: dict[Peers, float] = {}
    for host in hosts:
        for port in host.ports:
            own, peers = port.values, port.peers
            if peers not in medians:
                medians[peers] = median_high(_rates(peers.ports))
            rates = [medians[peers], 4 * (own.rate_gbps or 0) if own.lanes == 1 else 0]
            if port.is_backend:
                rails = _rates(other for other in host.backend if other.values.sm_lid == own.sm_lid)
                rates.append(max(rails) if is_full_set(len(rails)) else median_high(rails))
            yield host, port, max(rates)


def _rates(ports: Iterable[Port]) -> list[float]:
    return [port.values.rate_gbps for port in ports if port.values.rate_gbps] or [0]


def usual_switch_rates(switches: Collection[Switch]) -> dict[PortId, float]:
    """For the Ethernet switches' ports that are up, the rate of their peers, where they have some.

    A port's peers have its name on switches that are named alike. Without those, they are the ports on both
    sides of it, if nearly the whole switch has their rate. A far slower port is taken to have another use.
    """
    usual: dict[PortId, float] = {}
    peers: dict[tuple[str, str], dict[PortId, float]] = defaultdict(dict)
    for switch in switches:
        up = (port for port in switch.ports.values() if port.latest("is_up"))
        rates = {port.id: rate for port in up if (rate := port.latest("rate_gbps"))}
        shape = name_shape(switch.name)
        for id, rate in rates.items():
            peers[shape, id.interface][id] = rate
        common = median_high(rates.values()) if rates else 0
        if 0 < sum(rate != common for rate in rates.values()) <= _MOST_ODD_PORTS * len(rates):
            ids = sorted(rates, key=lambda id: natural_key(id.interface))
            for before, id, after in zip(ids, ids[1:], ids[2:], strict=False):
                if rates[before] == rates[after] == common and _may_have_fallen(rates[id], common):
                    usual[id] = common
    for rates in peers.values():
        if len(rates) >= _FEWEST_PEERS:
            common = median_high(rates.values())
            usual |= {id: common if _may_have_fallen(rate, common) else 0 for id, rate in rates.items()}
    return usual


def _may_have_fallen(rate_gbps: float, usual_gbps: float) -> bool:
    return _SLOWEST_BACKEND_GBPS <= usual_gbps <= 4 * rate_gbps


def supported_rate(link: Link, port: PortId) -> float:
    """The best rate of both port and cable. A front-end port often meets a slower switch by design."""
    speeds = [speed for speed in link.enabled_speeds if speed in link.cable_speeds]
    if link.link_layer != "InfiniBand":
        rates = [float(found[1]) for found in map(_ETHERNET_SPEED.fullmatch, speeds) if found]
        return 0 if port.is_non_backend else max(rates, default=0)
    # Two lanes are right on a splitter, whose module then drives only those.
    driven = link.module.datapath_states.count("DPActivated") if link.module else 0
    lanes = 4 if link.lanes == 1 or driven == 4 else link.lanes or 0
    return lanes * max((LANE_GBPS.get(speed, 0) for speed in speeds), default=0)


def noted_rate(note: str, rate_gbps: float, lanes: int) -> float | None:
    """The rate that iblinkinfo says both ends could reach. Ends that claim 12 lanes claim every speed too."""
    if "Could be 12X" in note or not (better := _COULD_BE.search(note)):
        return None
    return int(better[1] or lanes) * LANE_GBPS.get(speed_of(better[2] or ""), rate_gbps / lanes)


def proper_rates(fabric: Fabric, *, is_one_build: bool = False) -> Floats:
    """The rate that each link of an imported fabric should have.

    A link's peers join the same models of device, in the same place on hosts that are named alike. It should
    run as fast as the fastest of them, however few reach that. With few peers, it should run as fast as half
    of all links between those models. Otherwise only one lane or SDR shows a fault.

    Cabling that is checked against one plan `is_one_build`. No older adapter or splitter is then assumed, and
    all of a host's adapters of one model are peers.
    """
    links, devices, rates = fabric.links, fabric.devices, fabric.links.rate_gbps
    proper = rates.copy()
    if fabric.spec is not None:
        return proper
    ends = fabric.link_ends
    kinds = devices.kind[ends]
    judged = np.isin(kinds, (Kind.SWITCH, Kind.ADAPTER)).all(axis=1) & ~np.isnan(rates)
    models = list(zip(devices.kind.tolist(), devices.device_id.tolist(), strict=True))
    roles = [_role(fabric, device, is_one_build) for device in range(len(devices))]
    near: dict[object, list[int]] = defaultdict(list)
    wide: dict[object, list[int]] = defaultdict(list)
    networks = _networks(fabric)
    for link, (a, b) in zip(np.flatnonzero(judged).tolist(), ends[judged].tolist(), strict=True):
        wide[networks[link], frozenset((models[a], models[b]))].append(link)
        near[networks[link], frozenset(((models[a], roles[a]), (models[b], roles[b])))].append(link)
    for group in wide.values():
        proper[group] = np.maximum(rates[group], np.sort(rates[group])[len(group) // 2])
    for group in near.values():
        if len(group) < _FEWEST_PEERS:
            continue
        if is_one_build:
            proper[group] = rates[group].max()
        else:
            # Two lanes may be a splitter's, and an adapter of unknown model may be an older one.
            may_be_meant = (links.lanes[group] == 2) | (devices.device_id[ends[group]] == NONE).any(axis=1)
            usual = np.maximum(rates[group], np.sort(rates[group])[len(group) // 2])
            proper[group] = np.where(may_be_meant, usual, rates[group].max())

    # Where the dump names no models, a switch has to show on another port that it has the speed.
    lane = np.nan_to_num(rates / links.lanes)
    best_lane = np.zeros(len(devices))
    np.maximum.at(best_lane, ends[judged].ravel(), np.repeat(lane[judged], 2))
    unproved = (kinds == Kind.SWITCH) & (devices.device_id[ends] == NONE) & (best_lane[ends] <= lane[:, None])
    if not is_one_build:
        proper = np.where(unproved.any(axis=1) & (links.lanes >= 4), rates, proper)

    widths = Counter(links.lanes[judged].tolist())
    one_lane = judged & (links.lanes == 1) & (2 * widths[1] < judged.sum() + 2)
    proper[one_lane] = np.maximum(proper, 4 * rates)[one_lane]
    ids = devices.device_id[ends]
    modern = ((ids >= _FIRST_FDR_ADAPTER) & (ids <= _LAST_ADAPTER)) | (4 * best_lane[ends] >= _FDR_GBPS)
    proper[judged & (links.speed == "SDR") & modern.all(axis=1) & (proper == rates)] = _FDR_GBPS
    return proper


def slow_links(fabric: Fabric) -> Flags:
    """Which links of an imported fabric are slower than similar ones."""
    return fabric.links.rate_gbps < _ROUNDING * proper_rates(fabric)


def _networks(fabric: Fabric) -> list[int]:
    """The network of each link. LLDP names no models, and may show a slower front end beside the backend."""
    if fabric.transport != "roce":
        return [0] * len(fabric.links)
    at_ports = switch_graph(fabric).component_at(np.arange(len(fabric.ports)))
    networks: list[int] = at_ports.reshape(-1, 2).max(axis=1).tolist()
    return networks


def _role(fabric: Fabric, device: int, any_adapter: bool) -> object:
    host = fabric.devices.host[device]
    if host == NONE:
        return int(fabric.devices.tier[device])
    name = fabric.hosts.name[host]
    label = fabric.devices.name[device].removeprefix(name)
    return name_shape(name), name_shape(label) if any_adapter else label
