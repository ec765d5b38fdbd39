"""A sample's value in its record's unit, and the host or node that its labels name."""

import ipaddress
import re
from collections.abc import Iterable, Mapping
from functools import lru_cache

from railwright.readers.metrics.names import METRICS
from railwright.readers.ports.counter_names import counter
from railwright.records.metrics import Sample
from railwright.records.ports import Counter
from railwright.records.wiring import NO_HOST_NAME

# In order of trust. Kubernetes's scrape configurations add the first few, and dcgm-exporter its `Hostname`.
HOST_LABELS = (
    *("node", "node_name", "kubernetes_node", "nodename", "Hostname", "hostname", "host"),
    *("exported_instance", "instance"),
)
_ADDRESS = re.compile(r"(?:https?://)?(?:\[([^\]]+)\]|([^:/]+))(?::\d+)?(?:/.*)?")
_CONTAINER = re.compile(r".*(?:exporter|dcgm).*-[a-z0-9]{5}|[0-9a-f]{12}")
_GUID = re.compile(r"(?:0x)?([0-9a-f]{1,16})", re.IGNORECASE)
_LARGEST_COUNT = 2**64 - 1  # which a float rounds up


@lru_cache(maxsize=4096)
def host_named(address: str) -> str:
    """The host in a name, a URL or `host:port`. Loopback and an exporter's own container name none."""
    found = _ADDRESS.fullmatch(address)
    name = found[1] or found[2] if found else address
    is_local = name.lower() in (*NO_HOST_NAME, "127.0.0.1", "::1", "0.0.0.0")
    return "" if is_local or _CONTAINER.fullmatch(name) else name


@lru_cache(maxsize=4096)
def is_ip_address(name: str) -> bool:
    """Whether a host is known only by its address."""
    try:
        ipaddress.ip_address(name)
    except ValueError:
        return False
    return True


def host_in(labels: Mapping[str, str]) -> str:
    """The host that some labels name, or else its address."""
    names = [name for label in HOST_LABELS if label in labels and (name := host_named(labels[label]))]
    return min(names, key=is_ip_address, default="")


def guid_of(text: str | None) -> int:
    """A GUID, which UFM writes without its 0x, or else 0."""
    found = _GUID.fullmatch(text or "")
    return int(found[1], 16) if found else 0


def number_in(labels: Mapping[str, str], label: str) -> int | None:
    """The small number in a label, such as a port's."""
    text = labels.get(label, "").removesuffix(".0")
    return int(text) if text.isdecimal() and len(text) <= 5 else None


def counters_in(samples: Iterable[Sample]) -> dict[str, Counter]:
    """One port's counters. Of two forms of one, the wider stands."""
    values: dict[str, Counter] = {}
    for sample in samples:
        metric = METRICS[sample.name]
        is_wanted = metric.kind == "counter" and (metric.bits or metric.field not in values)
        if is_wanted and sample.value >= 0:
            value = min(int(sample.value) // metric.divisor, _LARGEST_COUNT)
            values[metric.field] = counter(metric.field, value, sample.line, metric.bits)
    return values


def gauges_in(samples: Iterable[Sample]) -> dict[str, tuple[float, int]]:
    """One port's or GPU's gauges by their fields, each with its line."""
    return {
        metric.field: (sample.value / metric.divisor, sample.line)
        for sample in samples
        if (metric := METRICS[sample.name]).kind == "gauge"
    }
