"""node_exporter: a host's RDMA ports, from /sys/class/infiniband."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace

from railwright.readers.metrics.names import METRICS
from railwright.readers.metrics.values import counters_in, gauges_in, number_in
from railwright.readers.ports.local_ports import Draft, is_plane
from railwright.records.metrics import Sample, ScrapedCounters
from railwright.records.ports import LocalPort, PortCounters, PortStates

_STATES = {
    "state": dict(enumerate(("Down", "Initializing", "Armed", "Active", "Active"), 1)),
    "physical_state": {
        1: "Sleep", 2: "Polling", 3: "Disabled", 4: "PortConfigurationTraining", 5: "LinkUp",
        6: "LinkErrorRecovery", 7: "PhyTest",
    },
}  # fmt: skip
_ADAPTER_LABELS = {"firmware_version": "firmware", "hca_type": "model", "board_id": "board_id"}


@dataclass(frozen=True)
class HostPorts(PortStates, ScrapedCounters):
    """The ports and counters in one scrape of node_exporter."""


def node_records(samples: list[Sample]) -> Iterator[object]:
    """The records in one host's samples."""
    adapters: dict[str, Draft] = defaultdict(lambda: Draft(0))
    by_port = defaultdict(list)
    for sample in samples:
        device, number = sample.labels.get("device"), number_in(sample.labels, "port")
        if device and METRICS[sample.name].field == "adapter":
            for label, field in _ADAPTER_LABELS.items():
                adapters[device].put(field, sample.labels.get(label) or None, sample.line)
        elif device and number:
            by_port[device, number].append(sample)
    ports, counters = [], []
    for (device, number), own in by_port.items():
        if gauges := gauges_in(own):
            ports.append(_port(device, number, gauges, adapters[device]))
        if values := counters_in(own):
            counters.append(PortCounters(own[0].line, values, number, device, is_plane=is_plane(device)))
    if by_port:
        yield HostPorts(ports=tuple(ports), counters=tuple(counters))


def _port(device: str, number: int, gauges: dict[str, tuple[float, int]], adapter: Draft) -> LocalPort:
    draft = Draft(min(line for _, line in gauges.values()), number)
    for field, (value, line) in gauges.items():
        if field in _STATES:
            draft.put(field, _STATES[field].get(int(value)), line)
        else:
            draft.put("nominal_gbps", value, line)
            draft.put(field, value, line)
    port = draft.finish(device, adapter)
    # The link layer is not given, and 10 Gb/s may be Ethernet's or SDR's. A fall to either must show.
    return port if port.state == "Down" else replace(port, rate_gbps=port.nominal_gbps or None)
