"""Samples of metrics as the records that the tools give, so that the same rules read both."""

import math
from collections import defaultdict
from collections.abc import Iterable

from railwright.readers.metrics.dcgm import gpu_records
from railwright.readers.metrics.names import DCGM, FAILURE, INFINIBAND, METRICS, NODE, UFM
from railwright.readers.metrics.node import node_records
from railwright.readers.metrics.subnet import near_end, subnet_records
from railwright.readers.metrics.ufm import port_guid, port_labels, telemetry_records
from railwright.readers.metrics.values import host_in, host_named, is_ip_address
from railwright.records.metrics import Sample, Unobserved
from railwright.records.reading import Reading, Readings, Time

__all__ = ["METRICS", "OF_SUBNET", "device_of", "readings_of"]

OF_SUBNET = (INFINIBAND, UFM)  # whose readings are of a whole subnet, and not of the host that was scraped
_RECORDS = {NODE: node_records, DCGM: gpu_records, INFINIBAND: subnet_records, UFM: telemetry_records}


def device_of(sample: Sample) -> str:
    """The host that a sample is about, or the GUID of the subnet's node, or "" if its labels do not say."""
    format = METRICS[sample.name].format if sample.name in METRICS else NODE
    if format not in OF_SUBNET:
        return host_in(sample.labels)
    guid = port_guid(port_labels(sample.labels)) if format == UFM else near_end(sample).guid
    return f"{guid:#x}" if guid else ""


def readings_of(samples: Iterable[Sample], source: str, time: Time | None) -> Readings:
    """The readings in samples of one moment. Those that are not in `METRICS` are left out.

    A host that is scraped by its address takes the name in its `node_uname_info`.
    """
    known = [sample for sample in samples if sample.name in METRICS and math.isfinite(sample.value)]
    names = {_target(one): host_in(one.labels) for one in known if METRICS[one.name].field == "host"}
    groups = defaultdict(list)
    readings = Readings()
    for sample in known:
        metric = METRICS[sample.name]
        host = "" if metric.format in OF_SUBNET else host_in(sample.labels)
        if metric.format not in OF_SUBNET and (not host or is_ip_address(host)):
            host = names.get(_target(sample)) or host
        if metric.field not in (FAILURE, "host"):
            groups[metric.format, host].append(sample)
        elif failure := _failure(sample, host):
            place = source, host, sample.line, sample.line
            warnings = ((sample.line, failure),)
            readings.found.append(Reading(metric.format, *place, Unobserved(), warnings, time))
    for (format, host), own in groups.items():
        lines = [sample.line for sample in own]
        for data in _RECORDS[format](own):
            readings.found.append(Reading(format, source, host, min(lines), max(lines), data, (), time))
    return readings


def _target(sample: Sample) -> str:
    return host_named(sample.labels.get("instance", ""))


def _failure(sample: Sample, host: str) -> str:
    """What an exporter says that it could not read, if anything."""
    collector = sample.labels.get("collector", "")
    if sample.name == "node_scrape_collector_success" and collector == "infiniband" and not sample.value:
        return f"node_exporter could not read the RDMA ports of {host or 'its host'}: they were not observed."
    if sample.name == "infiniband_scrape_ok" and not sample.value:
        return "The InfiniBand exporter's sweep failed: the ports that it lacks were not observed."
    if sample.name.startswith("infiniband_exporter_collect_") and sample.value:
        failures = f"{sample.value:.0f} {sample.name.rpartition('_')[2]}"
        return f"The InfiniBand exporter counts {failures}: the ports that it lacks were not observed."
    return ""
