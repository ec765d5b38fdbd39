"""The periods of a history, from a Prometheus server."""

import math
import time
from datetime import datetime

from railwright.base.errors import RailwrightError
from railwright.readers.metrics.client import TOKEN_VARIABLE, USUAL_TIMEOUT_S, Server, connect
from railwright.readers.metrics.exporters import METRICS, readings_of
from railwright.records.metrics import Sample
from railwright.records.reading import Clock, Time
from railwright.snapshot.periods import Period

__all__ = ["TOKEN_VARIABLE", "USUAL_TIMEOUT_S", "Server", "periods_from"]


def periods_from(
    server: Server, since_s: float, until: datetime | None = None, step_s: float | None = None
) -> tuple[list[Period], list[str]]:
    """The periods of the `since_s` before `until` or now, and warnings of what is missing from them.

    A history with a warning is no pass. A server without data is an error.
    """
    step = round(step_s or max(since_s / 24, min(since_s / 4, 1800)))
    count, end = math.ceil(since_s / step), int(until.timestamp() if until else time.time())
    samples: dict[float, list[Sample]] = {end - step * back: [] for back in range(count, -1, -1)}
    with connect(server) as client:
        for name in sorted(client.metric_names(end - step * count, end) & METRICS.keys()):
            query = f"last_over_time({name}{{{','.join(server.matchers)}}}[{step}s])"
            for one in client.range(query, end - step * count, step, count + 1):
                for at, value in zip(one.times_s.tolist(), one.values.tolist(), strict=True):
                    samples[at].append(Sample(name, one.labels, value))
    if not any(samples.values()):
        raise RailwrightError("no data.", server.address)
    times = [Time(at, Clock.UTC) for at in samples]
    readings = [readings_of(samples[at.seconds], server.address, at) for at in times]
    return list(map(Period, times[1:], readings[1:], readings)), client.warnings
