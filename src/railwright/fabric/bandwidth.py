"""Bisection bandwidth and oversubscription, from the wiring and the links' rates."""

from dataclasses import dataclass
from math import isclose

import numpy as np

from railwright.fabric.graph import components, switch_graph
from railwright.fabric.model import Fabric, Kind
from railwright.fabric.table import NONE, Flags, Floats, Ints, rank_in_group

_LARGEST_FLOW = 2**30  # SciPy counts flow in 32 bits


@dataclass(frozen=True)
class Bisection:
    """What one half of the host adapters can send to the other, at worst, summed over separate fabrics."""

    rate_gbps: float
    exact: bool  # if not, an upper bound: the narrowest cut found


def bisection(fabric: Fabric) -> Bisection | None:
    """The bisection bandwidth; None if a rate is unknown or no adapter is on a switch.

    Finding the worst halves is NP-hard. This takes the adapters in the order of their switches, which
    keeps leaves and pods together, and finds the narrowest cut between those two halves. The result is
    exact if it equals the design's proven lower bound.
    """
    ends, rate = fabric.link_ends, fabric.links.rate_gbps
    forwards = fabric.has_kind(Kind.SWITCH) | fabric.has_kind(Kind.ROUTER)
    index = np.where(forwards, np.cumsum(forwards) - 1, NONE)
    trunk, ports = forwards[ends].all(axis=1), fabric.adapter_ports()
    ports = ports[forwards[fabric.ports.device[ports ^ 1]]]
    if not len(ports) or np.isnan(rate[trunk]).any() or np.isnan(rate[ports // 2]).any():
        return None
    count, (a, b) = int(forwards.sum()), index[ends[trunk]].T
    component = components(count, a, b)
    ports = ports[np.argsort(fabric.ports.device[ports ^ 1], kind="stable")]
    home = index[fabric.ports.device[ports ^ 1]]
    sends = rank_in_group(component[home]) < np.bincount(component[home])[component[home]] // 2

    source, sink = count, count + 1
    tail = np.concatenate([a, b, np.where(sends, source, home)])
    head = np.concatenate([b, a, np.where(sends, home, sink)])
    capacity = np.concatenate([rate[trunk], rate[trunk], rate[ports // 2]])
    least, cut_gbps = fabric.least_bisection_gbps, _cut_at_leaves(tail, head, capacity, source)
    if least is None or not isclose(cut_gbps, least):  # or no cut can be narrower
        cut_gbps = _maximum_flow(tail, head, capacity, source, sink)
    return Bisection(cut_gbps, least is not None and cut_gbps <= least * (1 + 1e-6))


def _cut_at_leaves(tail: Ints, head: Ints, capacity: Floats, source: int) -> float:
    """An upper bound: no switch passes on more of the source's flow than its other links carry."""
    fed = np.bincount(head[tail == source], capacity[tail == source], source + 1)
    return float(np.minimum(fed, np.bincount(tail, capacity, source + 1)).sum())


def _maximum_flow(tail: Ints, head: Ints, capacity: Floats, source: int, sink: int) -> float:
    from scipy.sparse import coo_array  # takes longer to import than a small fabric takes to design
    from scipy.sparse.csgraph import maximum_flow

    terminal_gbps = capacity[(tail == source) | (head == sink)].sum()
    scale = 2.0 ** min(10, np.floor(np.log2(_LARGEST_FLOW / terminal_gbps)))
    graph = coo_array((capacity * scale, (tail, head)), (sink + 1, sink + 1)).tocsr()
    graph.data = np.minimum(np.rint(graph.data), _LARGEST_FLOW - 1)
    return float(maximum_flow(graph.astype(np.int32), source, sink).flow_value / scale)


def oversubscription(fabric: Fabric, tier: int) -> float | None:
    """The worst ratio of a switch's bandwidth down to its bandwidth up. None if the tier has none above."""
    devices, switch = fabric.devices, _gpu_switches(fabric)
    ports = np.flatnonzero((switch & (devices.tier == tier))[fabric.ports.device])
    near, far = fabric.ports.device[ports], fabric.ports.device[ports ^ 1]
    rate = fabric.links.rate_gbps[ports // 2]
    rises = switch[far] & (devices.tier[far] > tier)
    falls = fabric.has_kind(Kind.ADAPTER)[far] | (switch[far] & (devices.tier[far] < tier))
    up, down = (np.bincount(near[way], rate[way], len(devices)) for way in (rises, falls))
    if not rises.any() or np.isnan(rate[rises | falls]).any():
        return None
    return float((down[up > 0] / up[up > 0]).max())


def _gpu_switches(fabric: Fabric) -> Flags:
    """The switches, without those of a front end or a storage network that no GPU's NIC is known to reach."""
    switch, devices, ports = fabric.has_kind(Kind.SWITCH), fabric.devices, fabric.adapter_ports()
    adapters = fabric.ports.device[ports]
    has_gpus = np.append(fabric.hosts.node_topology != NONE, False)[devices.host[adapters]]
    feeding = ports[has_gpus & (devices.slot[adapters] != NONE)]
    if len(feeding) in (0, len(ports)):
        return switch
    graph = switch_graph(fabric)
    reached = np.zeros(len(devices), bool)
    reached[graph.devices] = np.isin(graph.component, graph.component_at(feeding))
    return reached
