"""The periods of a history, from a Prometheus server."""

import math
import time
from collections.abc import Iterator
from datetime import datetime

from railwright.base.collector import paused_collector
from railwright.base.errors import RailwrightError, listed, quoted
from railwright.base.limits import MOST_PERIODS
from railwright.readers.metrics.client import TOKEN_VARIABLE, USUAL_TIMEOUT_S, Server, connect
from railwright.readers.metrics.exporters import OF_SUBNET
from railwright.readers.metrics.queries import Steps, Store
from railwright.records.reading import Clock, Readings, Time
from railwright.snapshot.periods import Period
from railwright.snapshot.scraped import Scraped, scraped_in

__all__ = ["TOKEN_VARIABLE", "USUAL_TIMEOUT_S", "Server", "periods_from"]

_USUAL_PERIODS, _FEWEST_PERIODS = 24, 4
_USUAL_STEP_S = 1800  # in less, a link that flaps now and then would seem repaired
_SHORTEST_S, _LONGEST_S = 300, 366 * 86400


@paused_collector()
def periods_from(
    server: Server, since_s: float, until: datetime | None = None, step_s: float | None = None
) -> tuple[list[Period], list[str]]:
    """The periods of the `since_s` before `until` or now, and warnings of what is missing from them.

    A history with a warning is no pass. A server without data is an error.
    """
    steps, matchers = _steps(since_s, until, step_s), server.matchers
    with connect(server) as client:
        store = Store(client, matchers, steps)
        exporters = scraped_in(store)
    if store.clashes:
        raise RailwrightError(
            f"several different devices are named {listed([quoted(one) for one in sorted(store.clashes)])}. "
            'Choose one cluster with --selector, like cluster="a".',
            server.address,
        )
    warnings = [f"The server's replies may be partial: {one.rstrip('.')}." for one in client.warnings]
    if not exporters:
        start, end = (Time(at_s, Clock.UTC) for at_s in (steps.start_s, steps.end_s))
        matching = f" that matches {','.join(matchers)}" if matchers else ""
        cause = (
            f"no data. From {start} to {end} it has no series{matching} from node_exporter's infiniband "
            "collector, an InfiniBand exporter, dcgm-exporter or UFM Telemetry."
        )
        raise RailwrightError(" ".join((cause, *warnings)), server.address)
    periods = []
    for step in range(1, steps.periods + 1):
        readings, earlier = Readings(), Readings()
        for own, before in (one.readings(step) for one in exporters):
            readings.found.extend(own)
            earlier.found.extend(before)
        # A partial reply may lack the very series that rose.
        quiet = {one.format: hosts for one in exporters if not warnings and (hosts := one.quiet(step))}
        periods.append(Period(Time(float(steps.times_s[step]), Clock.UTC), readings, earlier, quiet))
    return periods, [*warnings, *(text for one in exporters for text in _lost(one))]


def _steps(since_s: float, until: datetime | None, step_s: float | None) -> Steps:
    if not _SHORTEST_S <= since_s <= _LONGEST_S:
        raise RailwrightError("a server's history must be from 5 minutes to a year long.")
    if step_s is None:
        step_s = since_s / min(_USUAL_PERIODS, max(_FEWEST_PERIODS, since_s // _USUAL_STEP_S))
    if not max(1, since_s / MOST_PERIODS) <= step_s <= since_s:
        raise RailwrightError(f"the step must give from 1 to {MOST_PERIODS:,} intervals of 1 s or more.")
    step_s = math.ceil(step_s)
    periods, end_s = math.ceil(since_s / step_s), int(until.timestamp() if until else time.time())
    return Steps(end_s - step_s * periods, step_s, periods)


def _lost(exporter: Scraped) -> Iterator[str]:
    """A warning of series that have stopped. History itself names the hosts that have none left."""
    lost = [
        device
        for device, series in sorted(exporter.series.items())
        if series[-1] < series.max() and (series[-1] or exporter.format in OF_SUBNET)
    ]
    if lost:
        yield f"The last interval lacks series that {listed(lost)} had before, from {exporter.format}."
