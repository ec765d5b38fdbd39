"""Samples of metrics as the records that the tools give, so that the same rules read both."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from railwright.readers.ports.counter_names import counter
from railwright.readers.ports.local_ports import Draft, is_plane
from railwright.records.metrics import Sample
from railwright.records.ports import Counters, PortCounters, PortStates
from railwright.records.reading import Reading, Readings, Time

NODE = "prometheus-node-exporter"


@dataclass(frozen=True)
class Metric:
    """What one metric is, and where its value goes."""

    format: str
    kind: Literal["counter", "gauge", "info"]  # an info metric has its values in its labels
    field: str  # a counter's canonical name, or a field of a record
    divisor: int = 1  # from the exporter's unit to the record's


_NODE_COUNTERS = {
    "symbol_error": "SymbolErrorCounter",
    "link_downed": "LinkDownedCounter",
    "link_error_recovery": "LinkErrorRecoveryCounter",
    "local_link_integrity_errors": "LocalLinkIntegrityErrors",
    "excessive_buffer_overrun_errors": "ExcessiveBufferOverrunErrors",
    "port_errors_received": "PortRcvErrors",
    "port_receive_remote_physical_errors": "PortRcvRemotePhysicalErrors",
    "port_discards_transmitted": "PortXmitDiscards",
    "port_transmit_wait": "PortXmitWait",
    "port_packets_transmitted": "PortXmitPkts",
    "port_packets_received": "PortRcvPkts",
}
METRICS = {
    **{f"node_infiniband_{name}_total": Metric(NODE, "counter", to) for name, to in _NODE_COUNTERS.items()},
    "node_infiniband_port_data_transmitted_bytes_total": Metric(NODE, "counter", "PortXmitData", 4),
    "node_infiniband_port_data_received_bytes_total": Metric(NODE, "counter", "PortRcvData", 4),
    "node_infiniband_state_id": Metric(NODE, "gauge", "state"),
    "node_infiniband_rate_bytes_per_second": Metric(NODE, "gauge", "nominal_gbps", 125_000_000),
}
_STATES = {1: "Down", 2: "Initializing", 3: "Armed", 4: "Active", 5: "Active"}


@dataclass(frozen=True)
class HostPorts(PortStates, Counters):
    """The ports and counters in one scrape of node_exporter."""


def device_of(sample: Sample) -> str:
    """The host or the switch that a sample is about, or "" if its labels do not say."""
    instance = sample.labels.get("instance", "")
    return instance.rpartition(":")[0] or instance


def readings_of(samples: Iterable[Sample], source: str, time: Time | None) -> Readings:
    """The readings in samples of one moment. Those that are not in `METRICS` are left out."""
    by_host = defaultdict(list)
    for sample in samples:
        if sample.name in METRICS:
            by_host[device_of(sample)].append(sample)
    found = []
    for host, own in by_host.items():
        lines = [sample.line for sample in own]
        found.append(Reading(NODE, source, host, min(lines), max(lines), _host_ports(own), (), time))
    return Readings(list(found))


def _host_ports(samples: list[Sample]) -> HostPorts:
    by_port = defaultdict(list)
    for sample in samples:
        by_port[sample.labels["device"], int(sample.labels["port"])].append(sample)
    ports, counters = [], []
    for (device, number), own in by_port.items():
        draft, values = Draft(own[0].line, number), {}
        for sample in own:
            metric = METRICS[sample.name]
            if metric.kind == "counter":
                values[metric.field] = counter(metric.field, int(sample.value) // metric.divisor, sample.line)
            elif metric.field == "state":
                draft.put("state", _STATES.get(int(sample.value)), sample.line)
            else:
                draft.put(metric.field, sample.value / metric.divisor, sample.line)
        if draft.values:
            ports.append(draft.finish(device))
        if values:
            counters.append(PortCounters(draft.line, values, number, device, is_plane=is_plane(device)))
    return HostPorts(ports=tuple(ports), counters=tuple(counters))
