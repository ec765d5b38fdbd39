"""One sample of a Prometheus metric, whether it comes from a saved scrape or from a server."""

from collections.abc import Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class Sample:
    """The value of one series, in its exporter's own unit."""

    name: str
    labels: Mapping[str, str]
    value: float
    line: int = 0  # of a saved scrape
