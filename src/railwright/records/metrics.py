"""A sample of a metric, from a saved scrape or from a server, and the records that samples fill."""

from collections.abc import Mapping
from dataclasses import dataclass

from railwright.records.gpus import GpuQuery
from railwright.records.kernel_log import KernelLog
from railwright.records.links import Link
from railwright.records.ports import Counters


@dataclass(frozen=True)
class Sample:
    """The value of one series, in its exporter's own unit."""

    name: str
    labels: Mapping[str, str]
    value: float
    line: int = 0  # of a saved scrape


@dataclass(frozen=True)
class ScrapedCounters(Counters):
    """The counters in a scrape. It gives those that are zero too, so one that it lacks is unknown."""


@dataclass(frozen=True)
class Telemetry(ScrapedCounters):
    """The ports of a subnet, as UFM Telemetry gives them."""

    links: Mapping[int, Link]  # the ports' bit error rates and modules, by their places in `counters`


@dataclass(frozen=True)
class ScrapedGpus(GpuQuery):
    """A host's GPUs, with the few values that dcgm-exporter was set to give."""


@dataclass(frozen=True)
class LastXids(KernelLog):
    """The last Xid of each of a host's GPUs. It says nothing of the rest of the kernel's log."""


@dataclass(frozen=True)
class Unobserved:
    """A scrape, or a part of one, that shows nothing. Its reading's warnings say why."""
