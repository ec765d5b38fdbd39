"""Which of a server's devices the rules need to see in a period: the suspects, and enough of their peers.

Each test here is looser than the rule that it serves. The rule decides.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from statistics import median_high

import numpy as np

from railwright.base.hostlist import name_shape
from railwright.fabric.table import Floats
from railwright.readers.metrics.exporters import METRICS, readings_of
from railwright.readers.metrics.queries import Track
from railwright.readers.metrics.ufm import port_labels
from railwright.snapshot.attribution import hosts_in
from railwright.snapshot.rates import is_slow, usual_port_rates

WAIT, SENT = "PortXmitWait", "PortXmitData"

_PEERS = 8  # beyond one for each suspect, so that the peers' median stands
_LEAST_TICKS, _WORDS_A_TICK, _STANDS_OUT = 5e5, 200, 5
_FOLLOWS_LOAD = {
    *("sm_clock_mhz", "utilization_percent", "temperature_c", "power_w", "performance_state"),
    *("clock_events", "pcie_generation", "pcie_replays"),
}
_GPU_FAULTS = ("xid", "uncorrectable_dram_errors", "row_remap_pending", "row_remap_failed")
_SLOWDOWN_EVENTS = 0b11101000  # NVML's bits for heat and the hardware's brakes
_BUSY_PERCENT, _OF_PEERS, _OF_MAXIMUM = 50, 0.95, 0.7
_AWAKE = (0, 2)  # performance states
_ADAPTER_LABELS = ("hca_type", "firmware_version", "modelName", "DCGM_FI_DRIVER_VERSION")
_LEAST_BER, _LEAST_RAW_BER = 5e-15, 5e-8  # half of the lowest limits, which for EDR is the first
_BER_DRIFT, _LIGHT_DRIFT_DB, _LANES_DIFFER_DB = 3, 0.5, 3


def peers_among(devices: Sequence[str], suspects: int) -> list[str]:
    """An even sample that outnumbers the suspects, or all the devices."""
    count = min(len(devices), suspects + _PEERS)
    return [devices[place * len(devices) // count] for place in range(count)]


def odd_hosts(gauges: Mapping[str, list[Track]], step: int) -> tuple[set[str], set[str]]:
    """The hosts whose gauges are not the usual healthy ones of hosts named like them, and peers for those."""
    alike: dict[str, dict[object, list[str]]] = defaultdict(lambda: defaultdict(list))
    for host, tracks in gauges.items():
        if signature := frozenset(_signature(tracks, step)):
            alike[name_shape(host)][signature].append(host)
    odd, peers = set[str](), set[str]()
    for groups in alike.values():
        usual, *others = sorted(groups.values(), key=len, reverse=True)
        if _has_bad_port(gauges[usual[0]], step):
            others.append(usual)
        odd.update(*others)
        peers.update(peers_among(usual, sum(map(len, others))))
    return odd, peers


def _signature(tracks: Iterable[Track], step: int) -> Iterable[object]:
    for track in tracks:
        if not math.isnan(value := track.values[step]):
            labels = tuple(map(track.labels[step].get, _ADAPTER_LABELS))
            yield track.key.name, track.key.part, labels, None if track.field in _FOLLOWS_LOAD else value


def _has_bad_port(tracks: Iterable[Track], step: int) -> bool:
    """Whether a host alone shows a fault, which all those like it then have."""
    hosts = hosts_in(readings_of((track.sample(step) for track in tracks), "", None).found)
    return any(
        (port.is_backend and not port.is_up) or is_slow(port.values.rate_gbps or math.nan, usual_gbps)
        for _, port, usual_gbps in usual_port_rates(hosts.values())
    )


def odd_gpus(gauges: Mapping[str, list[Track]], step: int) -> tuple[set[str], set[str]]:
    """The hosts with a GPU that reports a fault or is slow, and busy hosts to compare them with."""
    gpus: dict[tuple[str, object, object], dict[str, float]] = defaultdict(dict)
    for host, tracks in gauges.items():
        for track in tracks:
            if not math.isnan(value := track.values[step]):
                gpus[host, track.labels[step].get("modelName"), track.key.part][track.field] = value
    odd = {host for (host, _, _), gpu in gpus.items() if _has_fault(gpu)}
    busy: dict[object, list[tuple[str, float, float]]] = defaultdict(list)
    for (host, model, _), gpu in gpus.items():
        if gpu.get("utilization_percent", 0) >= _BUSY_PERCENT and gpu.get("sm_clock_mhz"):
            busy[model].append((host, gpu["sm_clock_mhz"], gpu.get("max_sm_clock_mhz", 0)))
    peers = set[str]()
    for clocks in busy.values():
        usual_mhz = median_high(mhz for _, mhz, _ in clocks)
        odd |= {host for host, mhz, most in clocks if mhz < max(_OF_PEERS * usual_mhz, _OF_MAXIMUM * most)}
        peers.update(peers_among(sorted({host for host, _, _ in clocks} - odd), len(odd)))
    return odd, peers


def _has_fault(gpu: Mapping[str, float]) -> bool:
    is_awake = gpu.get("performance_state") in _AWAKE
    return (
        any(map(gpu.get, _GPU_FAULTS))
        or bool(int(gpu.get("clock_events", 0)) & _SLOWDOWN_EVENTS)
        or gpu.get("pcie_lanes", math.inf) < gpu.get("max_pcie_lanes", 0)
        or (is_awake and gpu.get("pcie_generation", math.inf) < gpu.get("max_pcie_generation", 0))
    )


def is_module_notable(tracks: Sequence[Track]) -> bool:
    """Whether a node's bit error rates or light levels are poor or move, or a module or a speed changed."""
    light: dict[object, list[float]] = defaultdict(list)
    for track in tracks:
        values, labels = track.values[~np.isnan(track.values)], port_labels(track.labels[-1])
        if track.is_merged and any(port_labels(one) != labels for one in track.labels):
            return True
        if track.field.endswith("_ber") and len(values := values[values > _LEAST_BER]):
            has_margin = track.field == "raw_ber" and "EDR" not in labels.get("speed", "")
            if not has_margin or values.max() > min(_LEAST_RAW_BER, _BER_DRIFT * values.min()):
                return True
        elif "power_dbm" in track.field and values.any():
            if np.ptp(values) >= _LIGHT_DRIFT_DB:
                return True
            light[track.key.part, track.field.split()[0]].append(values[-1])
    return any(np.ptp(lanes) >= _LANES_DIFFER_DB for lanes in light.values())


def waiting(counters: Iterable[Track]) -> Callable[[int, int], tuple[set[str], set[str]]]:
    """For a step and a number of other suspects: the devices with a port that waits far more than busy ports
    do, and busy peers."""
    by_field: dict[str, dict[object, Track]] = defaultdict(dict)
    for track in counters:
        by_field[track.field][track.key[1:]] = track
    devices = np.array([track.key.device for track in by_field[WAIT].values()])
    ticks = np.array([_steps_up(track) for track in by_field[WAIT].values()])
    words = np.array([_steps_up(by_field[SENT].get(port), ticks.shape[1]) for port in by_field[WAIT]])

    def at(step: int, suspects: int) -> tuple[set[str], set[str]]:
        if not len(devices):
            return set(), set()
        waited, sent = ticks[:, step - 1], words[:, step - 1]
        is_heavy = waited >= np.fmax(_LEAST_TICKS, sent / _WORDS_A_TICK)
        is_busy = ~np.isnan(waited) & ~(100 * sent < np.nanmax(sent[is_heavy], initial=0))
        if not is_heavy.any():
            return set(), set()
        usual = np.quantile(waited[is_busy], 0.25, method="lower")
        hot = set(devices[is_heavy & (waited >= _STANDS_OUT * usual)].tolist())
        by_wait = devices[is_busy][waited[is_busy].argsort()].tolist()
        return hot, set(peers_among(by_wait, len(hot) + suspects))

    return at


def _steps_up(track: Track | None, periods: int = 0) -> Floats:
    """A counter's rise in each period in its record's unit, or NaN after a gap or a reset."""
    if track is None:
        return np.full(periods, np.nan)
    rises = np.diff(track.values) / METRICS[track.key.name].divisor
    return np.where(rises < 0, np.nan, rises)
