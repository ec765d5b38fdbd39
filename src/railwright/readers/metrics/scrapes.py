"""A saved file's samples, parted into the scrapes that gave them."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from typing import Any, TypeAlias

from railwright.base.errors import RailwrightError
from railwright.readers.format import Parsed
from railwright.readers.metrics.exporters import OF_SUBNET, readings_of
from railwright.readers.metrics.names import METRICS
from railwright.readers.ports.blocks import Account
from railwright.records.metrics import Sample, Unobserved
from railwright.records.reading import Clock, Reading, Readings, Time

CLOCK = "node_time_seconds"
_EPOCH_S = 1e9, 4e9  # from 2001 to 2096

# A sample and its time, by its series.
_Scrape: TypeAlias = dict[object, tuple[Sample, Time | None]]


def time_of(stamp: float) -> Time | None:
    """The time in a stamp, which is in seconds in OpenMetrics, in ms in Prometheus, and in µs in UFM."""
    times = (stamp / unit for unit in (1, 1e3, 1e6))
    return next((Time(seconds, Clock.UTC) for seconds in times if _EPOCH_S[0] < seconds < _EPOCH_S[1]), None)


class Scrapes:
    """Gathers one exporter's samples. A series that comes again begins another scrape."""

    def __init__(self, format: str, account: Account) -> None:
        self._format, self._account = format, account
        self._by_time: dict[Time | None, list[_Scrape]] = defaultdict(lambda: [{}])

    def add(self, series: object, sample: Sample, time: Time | None) -> None:
        scrapes = self._by_time[time]
        if series in scrapes[-1]:
            scrapes.append({})
        scrapes[-1][series] = sample, time

    def parsed(self, host: str = "") -> Parsed[Any] | None:
        """Their readings. `host` is that of a host's samples that name none."""
        account, found, nameless = self._account, [], []
        if not account.lines:
            return None
        for scrape in self._in_order():
            readings = list(self._readings(scrape))
            found += readings
            if self._format not in OF_SUBNET and not all(one.host for one in readings):
                nameless.append(scrape)
        self._refuse_mixed_hosts(nameless)
        if len(nameless) > 1 and not host:
            line = min(sample.line for sample, _ in nameless[1].values())
            account.warning(line, "The scrapes name no host, and are taken to be of one, the latest last.")
        if not found and not account.warnings:
            account.warning(min(account.lines), "None of these metrics has a value that is read.")
        if account.warnings:
            warnings = tuple(sorted(set(account.warnings)))
            span = warnings[0][0], warnings[-1][0]
            found.append(Reading(self._format, account.source.file, "", *span, Unobserved(), warnings))
        if self._format not in OF_SUBNET:
            found = [one if one.host else replace(one, host=host) for one in found]
        return Parsed(Readings(found), account.lines)

    def _in_order(self) -> list[_Scrape]:
        """Each target and each of UFM's ports has its own time, so a scrape may have several."""
        joined: list[_Scrape] = []
        for time in sorted(self._by_time, key=lambda time: time.seconds if time else 0):
            for scrape in self._by_time[time]:
                if joined and joined[-1].keys().isdisjoint(scrape):
                    joined[-1] |= scrape
                else:
                    joined.append(scrape)
        return joined

    def _readings(self, scrape: _Scrape) -> Iterator[Reading[Any]]:
        samples = [sample for sample, _ in scrape.values()]
        times = {sample.line: time for sample, time in scrape.values()}
        clocks = [time_of(sample.value) for sample in samples if sample.name == CLOCK]
        clock = clocks[0] if len(clocks) == 1 else None
        for reading in readings_of(samples, self._account.source.file, None).found:
            if reading.format == self._format:
                yield replace(reading, time=clock or times[reading.first_line])

    def _refuse_mixed_hosts(self, nameless: list[_Scrape]) -> None:
        """Two hosts' counters, taken for one host's, would show errors that rise."""
        for earlier, later in pairwise(nameless):
            for series, (sample, time) in later.items():
                is_counter = sample.name in METRICS and METRICS[sample.name].kind == "counter"
                if is_counter and not time and series in earlier and sample.value < earlier[series][0].value:
                    raise RailwrightError(
                        f"{self._account.source.file}:{sample.line}: this counter is lower than at line "
                        f"{earlier[series][0].line}, and the scrapes name no host, so they may be of several "
                        "hosts. Keep the node_uname_info lines, or save each scrape in its host's folder."
                    )
