"""UFM Telemetry: the counters, bit error rates and modules of a subnet's ports."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

from railwright.readers.metrics.names import LANES
from railwright.readers.metrics.values import counters_in, gauges_in, guid_of, number_in
from railwright.records.links import Gauge, Link, Module
from railwright.records.metrics import Sample, Telemetry
from railwright.records.ports import PortCounters
from railwright.records.wiring import lanes_of, speed_of

# What its names for a port's labels and text columns stand for, in lower case.
UFM_LABELS = {
    "port_guid": "port_guid",
    "node_guid": "node_guid",
    "port_num": "port",
    "port_number": "port",
    "node_description": "description",
    "node_desc": "description",
    "link_speed_active": "speed",
    "link_width_active": "width",
    "active_fec": "fec",
    "fw_version": "firmware",
    "cable_sn": "serial_number",
    "cable_pn": "part_number",
    "cable_vendor": "vendor",
    "cable_type": "cable_type",
}
PHYSICAL_ACTIVE = 3  # as `Phy_Manager_State` numbers it

_ADAPTER = re.compile(r" (?:mlx\d|HCA-|ib\w*\d)|ConnectX|BlueField|Aggregation Node")
_NO_ERRORS = 1e-250  # NVIDIA's 15E-255 says that no error was seen
_BERS = ("raw_ber", "effective_ber", "symbol_ber")
_MODULE_TEXTS = ("serial_number", "part_number", "vendor", "cable_type")


def port_labels(labels: Mapping[str, str]) -> dict[str, str]:
    """The labels that are read, by what they stand for."""
    return {UFM_LABELS[key]: text for name, text in labels.items() if (key := name.lower()) in UFM_LABELS}


def port_guid(labels: Mapping[str, str]) -> int:
    """The GUID in `port_labels`, or 0."""
    return guid_of(labels.get("port_guid")) or guid_of(labels.get("node_guid"))


def telemetry_records(samples: list[Sample]) -> Iterator[object]:
    """The records in one scrape's samples."""
    by_port = defaultdict(list)
    labels: dict[tuple[int, int | None], dict[str, str]] = defaultdict(dict)
    last = None
    for sample in samples:
        if sample.labels is not last:  # a row's samples share them
            last, own = sample.labels, port_labels(sample.labels)
            key = port_guid(own), number_in(own, "port")
            labels[key] |= own
        by_port[key].append(sample)
    counters: list[PortCounters] = []
    links = {}
    for (guid, number), found in by_port.items():
        if not guid or not number:
            continue
        texts = labels[guid, number]
        description = texts.get("description")
        is_switch = not _ADAPTER.search(description) if description else None
        # UFM numbers a host's ports its own way. An adapter whose port has the node's GUID has no other.
        is_only_port = is_switch is False and guid_of(texts.get("node_guid")) in (0, guid)
        port = 1 if is_only_port else number
        if link := _link(found[0].line, port, texts, gauges_in(found)):
            links[len(counters)] = link
        values = counters_in(found)
        counters.append(PortCounters(found[0].line, values, port, None, None, guid, description, is_switch))
    if counters:
        yield Telemetry(tuple(counters), links)


def _link(line: int, port: int, texts: dict[str, str], gauges: dict[str, tuple[float, int]]) -> Link | None:
    if gauges.pop("physical_state", (PHYSICAL_ACTIVE, 0))[0] != PHYSICAL_ACTIVE:
        gauges = {}  # a port without a link has no light, and its error rates mean nothing
    temperature = gauges.get("temperature_c")
    parts: dict[str, Any] = {
        "rx_power_dbm": _power(gauges, "rx_power_dbm"),
        "tx_power_dbm": _power(gauges, "tx_power_dbm"),
        "temperature_c": Gauge(temperature[:1], None, None, temperature[1]) if temperature else None,
        **{name: texts.get(name) for name in _MODULE_TEXTS},
    }
    module = Module(None, str(port), line, **parts) if any(parts.values()) else None
    lines = {name: gauges[name][1] for name in _BERS if name in gauges}
    if not module and not lines:
        return None
    bers: dict[str, Any] = {name: gauges[name][0] if gauges[name][0] > _NO_ERRORS else 0.0 for name in lines}
    speed, lanes = texts.get("speed", "").removeprefix("IB-"), lanes_of(texts.get("width", "").rstrip("xX"))
    return Link(
        None,
        str(port),
        line,
        link_layer="InfiniBand",
        speed=None if speed.isdecimal() else speed_of(speed) or None,  # a number is a mask, and no rate
        lanes=lanes if lanes > 0 else None,
        fec=texts.get("fec"),
        firmware=texts.get("firmware"),
        module=module,
        value_lines=lines,
        **bers,
    )


def _power(gauges: dict[str, tuple[float, int]], field: str) -> Gauge | None:
    """There is a column for each of eight lanes, so exactly 0 is taken for a lane that is not there."""
    lanes = [gauges.get(f"{field} {lane}", (0, 0)) for lane in range(LANES)]
    while lanes and not lanes[-1][0]:
        lanes.pop()
    if not lanes:
        return None
    return Gauge(tuple(value or None for value, _ in lanes), None, None, lanes[-1][1])
