"""One interval of a history, whether it comes from a dated folder or from a Prometheus server."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from railwright.records.reading import Readings, Time


@dataclass(frozen=True)
class Period:
    """What was observed at the end of one interval. One in which nothing was observed is a gap."""

    time: Time
    readings: Readings
    earlier: Readings  # the last sample of each counter before the interval, from which it rose
    # By format, the hosts and switches that were observed, and left out because nothing was wrong with them.
    quiet: Mapping[str, frozenset[str]] = field(default_factory=dict)
