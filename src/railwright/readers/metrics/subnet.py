"""treydock's and guilbaults's InfiniBand exporters: a subnet's counters, and the cables that they cover."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from railwright.fabric.model import Kind
from railwright.readers.metrics.values import counters_in, gauges_in, guid_of, number_in
from railwright.records.metrics import Sample, ScrapedCounters
from railwright.records.ports import PortCounters
from railwright.records.wiring import (
    KINDS,
    CableRecord,
    End,
    NodeRecord,
    Wiring,
    lanes_of,
    likely_kind,
    speed_of,
)

_DOTTED_ADAPTER = re.compile(r"\.(?=(?:mlx\d_\d+|HCA-\d+)$)")  # node1.mlx5_0, from a node name map


class _Place(NamedTuple):
    """A node and its port, as one side of a sample's labels gives them."""

    guid: int  # an adapter's is that of its port
    port: int | None
    name: str
    kind: Kind | None


def near_end(sample: Sample) -> _Place:
    """The node that a sample is about."""
    labels = sample.labels
    if "local_guid" in labels:
        kind = Kind.ADAPTER if labels.get("component") == "ca" else Kind.SWITCH
        return _place(labels, "local_guid", "local_port", "local_name", kind)
    if sample.name.startswith("infiniband_hca_"):
        return _place(labels, "guid", "port", "hca", Kind.ADAPTER)
    return _place(labels, "guid", "port", "switch", Kind.SWITCH)


def _far_end(labels: Mapping[str, str]) -> _Place:
    if "remote_guid" in labels:
        return _place(labels, "remote_guid", "remote_port", "remote_name", None)
    return _place(labels, "uplink_guid", "uplink_port", "uplink", KINDS.get(labels.get("uplink_type", "")))


def _place(labels: Mapping[str, str], guid: str, port: str, name: str, kind: Kind | None) -> _Place:
    description = _DOTTED_ADAPTER.sub(" ", labels.get(name, ""))
    return _Place(guid_of(labels.get(guid)), number_in(labels, port), description, kind)


def subnet_records(samples: list[Sample]) -> Iterator[object]:
    """The records in one scrape's samples."""
    nodes: dict[int, NodeRecord] = {}
    by_port = defaultdict(list)
    for sample in samples:
        near = near_end(sample)
        if near.guid and near.kind is not None:
            if near.guid not in nodes or not nodes[near.guid].description:
                nodes[near.guid] = NodeRecord(sample.line, near.kind, near.guid, near.name)
            by_port[near.guid, near.port].append(sample)
    counters, cables = [], []
    for (guid, port), own in by_port.items():
        if not port:
            continue
        node = nodes[guid]
        if values := counters_in(own):
            about = {"description": node.description or None, "is_switch": node.kind == Kind.SWITCH}
            counters.append(PortCounters(own[0].line, values, port, guid=guid, **about))  # type: ignore[arg-type]
        # An adapter's rate has no port.
        if cable := _cable(node, port, [*by_port.get((guid, None), ()), *own], nodes):
            cables.append(cable)
    if counters:
        yield ScrapedCounters(tuple(counters))
    if cables:
        cabled = [nodes[guid] for guid in dict.fromkeys(cable.near.guid for cable in cables)]
        yield Wiring(cabled, cables, adapters_by_port=True, lists_links_from="one end", may_be_part=True)


def _cable(
    node: NodeRecord, port: int, samples: list[Sample], nodes: Mapping[int, NodeRecord]
) -> CableRecord | None:
    named = next((one for one in samples if "remote_guid" in one.labels or "uplink_guid" in one.labels), None)
    far = _far_end(named.labels) if named else None
    if not named or not far or not far.guid or not far.port:
        return None
    kind = nodes[far.guid].kind if far.guid in nodes else far.kind
    if kind is None:
        kind = Kind.SWITCH if node.kind == Kind.ADAPTER else likely_kind(far.name, far.port)
    gauges = gauges_in(samples)
    rate_gbps, lanes, lane_gbps = (gauges.get(name, (0, 0)) for name in ("rate_gbps", "lanes", "lane_gbps"))
    return CableRecord(
        rate_gbps[1] or lanes[1] or named.line,
        _end(node.guid, port, node.kind),
        _end(far.guid, far.port, kind),
        kind,
        far.name,
        lanes_of(f"{lanes[0]:g}"),
        speed_of(f"{lane_gbps[0]:g}"),
        rate_gbps[0] if rate_gbps[0] > 0 else None,
    )


def _end(guid: int, port: int, kind: Kind) -> End:
    return End(guid, port, port_guid=0 if kind == Kind.SWITCH else guid)
