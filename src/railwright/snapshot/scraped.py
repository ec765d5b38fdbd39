"""One exporter's series over a history, reduced to what the rules need to see.

Gauges, traffic and waiting are read once a step. Of the error counters, the server names the devices on which
one changed, and only those are read in full.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from railwright.fabric.table import Floats
from railwright.readers.metrics.client import Series
from railwright.readers.metrics.exporters import METRICS, OF_SUBNET, readings_of
from railwright.readers.metrics.names import DCGM, FAILURE, INFINIBAND, NODE, UFM
from railwright.readers.metrics.queries import BOOT_TIME, FRESH_S, HOST_NAMES, Key, Store, Track
from railwright.readers.metrics.values import counters_in
from railwright.readers.ports.counter_names import NARROW_BITS
from railwright.records.metrics import Sample
from railwright.records.ports import Counters
from railwright.records.reading import Clock, Reading, Time
from railwright.snapshot import rises, screening
from railwright.snapshot.screening import SENT, WAIT

_ERRORS = {name for name, bits in NARROW_BITS.items() if bits < 32}
_FALLS_WHEN_FAULTY = ("state", "rate_gbps", "lanes", "lane_gbps")
_ACTIVE = 4  # a port's state


class Scraped:
    """What one exporter showed of its hosts, or of the nodes of a subnet."""

    def __init__(self, store: Store, format: str, names: list[str]) -> None:
        self.format, self._store, self._steps = format, store, store.steps
        counters = [name for name in names if METRICS[name].kind == "counter"]
        errors, gauges = _filling(names, *_ERRORS), [name for name in names if name not in counters]
        loads = _filling(names, WAIT, SENT)
        self._gauges, self._loads = (_by_device(map(store.tracks, own)) for own in (gauges, loads))
        scraped = [one for own in (*self._gauges.values(), *self._loads.values()) for one in own]
        if not any(METRICS[name].kind == "gauge" for name in gauges):
            scraped += [
                one for name in _filling(names, rises.DOWNS) or counters for one in store.tracks(name)
            ]
        # At each step, how many of a device's series were scraped.
        self.series: dict[str, Floats] = {}
        for one in scraped:
            if METRICS[one.key.name].kind != "info":
                self.series[one.key.device] = self.series.get(one.key.device, 0.0) + np.isfinite(one.values)
        self._errors: dict[str, list[tuple[Key, Series, Floats]]] = defaultdict(list)  # each with its rises
        self._xids: dict[int, list[tuple[str, Sample]]] = defaultdict(list)  # by step, each with its host
        if self.series:
            self._read_xids(_filling(names, "xid"))
            self._read_changes(
                errors, _filling(names, "state"), {one.key.device for one in scraped if one.is_merged}
            )
            self._read_other_counters([name for name in counters if name not in errors + loads])
            self._choose()

    def _read_changes(self, errors: list[str], states: list[str], merged: set[str]) -> None:
        """Read in full the error counters and the ports' states that changed."""
        in_full = {
            key: series
            for name in errors + states
            for key, series in self._store.in_full(name, self._moved(name, merged)).items()
            if np.ptp(series.values) or _is_stuck(name, series.values[-1])
        }
        reboots = self._reboots(in_full)
        for device, spans in reboots.items():
            self._hold_gauges(device, spans)
        for key, series in in_full.items():
            if key.name in states:
                self._keep_drops(key, series, reboots[key.device])
                continue
            risen = rises.rises_of(series, METRICS[key.name].field, reboots[key.device], self._steps)
            if risen.any() or _is_stuck(key.name, series.values.max()):
                self._errors[key.device].append((key, series, risen))
                self.series.setdefault(key.device, np.zeros_like(risen))  # scraped only between two steps

    def _read_xids(self, names: list[str]) -> None:
        """The gauge holds only the last Xid, which the next Xid or a reset replaces."""
        for name in names:
            for key, series in self._store.in_full(name, self._store.changed(name)).items():
                for at in np.flatnonzero((np.diff(series.values) != 0) & (series.values[1:] > 0)) + 1:
                    step = int(np.searchsorted(self._steps.times_s, series.times_s[at]))
                    self._xids[step].append((key.device, Sample(name, series.labels, series.values[at])))

    def _read_other_counters(self, names: list[str]) -> None:
        """Packets and the RDMA transport's counts, where there are errors or the transport's counts moved."""
        of_transport = [name for name in names if METRICS[name].field not in NARROW_BITS]
        devices = set(self._errors).union(*map(self._store.changed, of_transport))
        for name in names:
            for track in self._store.tracks(name, devices):
                self._loads[track.key.device].append(track)

    def _moved(self, name: str, merged: set[str]) -> set[str]:
        """The devices on which a metric changed, also between two series, or is stuck at its ceiling."""
        return self._store.changed(name) | {
            track.key.device
            for track in (self._store.nonzero_at_ends(name) if METRICS[name].kind == "counter" else ())
            if _is_stuck(name, np.nanmax(track.values))
            or (track.key.device in merged and track.values[0] != track.values[1])
        }

    def _reboots(self, in_full: dict[Key, Series]) -> dict[str, list[rises.Span]]:
        has_boots = self.format == NODE and BOOT_TIME in self._store.names
        boots = self._store.tracks(BOOT_TIME, self.series.keys()) if has_boots else []
        told = {track.key.device: np.unique(track.values[~np.isnan(track.values)]) for track in boots}
        reboots: dict[str, list[rises.Span]] = defaultdict(list)
        for key, series in in_full.items():
            field, boots_s = METRICS[key.name].field, told.get(key.device)
            if boots_s is None:
                sent = (
                    one for one in self._loads[key.device] if one.field == SENT and one.key.part == key.part
                )
                reboots[key.device] += rises.likely_reboots(
                    series, field, rises.traffic_resets(sent, self._steps)
                )
            else:
                reboots[key.device] += rises.around_boots(series, boots_s)
        return reboots

    def _hold_gauges(self, device: str, reboots: list[rises.Span]) -> None:
        """Through a reboot, gauges keep the values that they had before it."""
        for step in np.flatnonzero(rises.is_during(self._steps.times_s, reboots)).tolist():
            for track in self._gauges[device]:
                if not np.isnan(track.values[step]):
                    track.values[step] = track.values[step - 1] if step else np.nan

    def _keep_drops(self, key: Key, state: Series, reboots: list[rises.Span]) -> None:
        """A port that dropped between two steps counts as down, unless its counter shows the drop."""
        times_s, values = state.times_s[1:], state.values[1:]
        is_drop = (values < _ACTIVE) & (state.values[:-1] >= _ACTIVE) & ~rises.is_during(times_s, reboots)
        downs = [
            risen
            for other, _, risen in self._errors[key.device]
            if other.part == key.part and METRICS[other.name].field == rises.DOWNS
        ]
        tracks = [track for track in self._gauges[key.device] if track.key == key]
        for step, value in zip(
            np.searchsorted(self._steps.times_s, times_s[is_drop]), values[is_drop], strict=True
        ):
            if tracks and not any(risen[step] for risen in downs):
                tracks[0].values[step] = np.minimum(tracks[0].values[step], value)

    def _choose(self) -> None:
        """Find, for each period, the devices whose gauges and whose counters the rules see."""
        steps = range(self._steps.periods + 1)
        self._odd = [set[str]() for _ in steps]
        self._with_gauges, self._with_counters = [set[str]() for _ in steps], [set[str]() for _ in steps]
        for device, series in self.series.items():
            is_odd = (series > 0) & (series < np.maximum.accumulate(series))
            for track in self._gauges[device]:
                if track.field in _FALLS_WHEN_FAULTY:
                    is_odd |= track.values < np.fmax.accumulate(track.values)
            is_rising = np.zeros(len(steps), bool)
            for key, raw, risen in self._errors[device]:
                is_rising |= (risen > 0) | (_is_stuck(key.name, raw.values.max()) & (series > 0))
            for track in self._loads[device]:
                if track.field not in NARROW_BITS:
                    is_rising[1:] |= np.diff(np.nan_to_num(track.values)) != 0
            for step in np.flatnonzero(is_odd).tolist():
                self._odd[step].add(device)
                self._with_gauges[max(0, step - 1)].add(device)  # what it fell from
            for step in np.flatnonzero(is_rising).tolist():
                self._with_counters[step].add(device)
        waiting = screening.waiting(track for tracks in self._loads.values() for track in tracks)
        screens = {NODE: [screening.odd_hosts], DCGM: [screening.odd_hosts, screening.odd_gpus]}
        for step in steps[1:]:
            for screen in screens.get(self.format, ()):
                odd, peers = screen(self._gauges, step)
                self._odd[step] |= odd
                self._with_gauges[step] |= peers
            self._odd[step].update(device for device, _ in self._xids[step])
            seen = sorted(device for device, series in self.series.items() if series[step])
            counted = self._with_counters[step]
            counted.update(self._odd[step], screening.peers_among(seen, 0))
            counted.update(*waiting(step, len(counted)))
            self._with_gauges[step] |= counted
        if self.format in OF_SUBNET:  # an issue there is resolved only by a reading of its own port
            kept = set[str]().union(*self._with_counters)
            if self.format == UFM:
                kept |= {node for node, tracks in self._gauges.items() if screening.is_module_notable(tracks)}
            self._with_counters = [kept] * len(steps)
            self._with_gauges = [set(self._gauges) if self.format == INFINIBAND else kept] * len(steps)

    def quiet(self, step: int) -> frozenset[str]:
        """The hosts that were scraped, and whose readings show whatever is wrong with them."""
        if self.format in OF_SUBNET:
            return frozenset()
        return frozenset(host for host, series in self.series.items() if series[step]) - self._odd[step]

    def readings(self, step: int) -> tuple[list[Reading[Any]], list[Reading[Any]]]:
        """The readings at the end of a period, and the counters from which they rose."""
        now = [one.sample(step) for device in sorted(self._with_gauges[step]) for one in self._gauges[device]]
        now += [sample for _, sample in self._xids[step]]
        before: dict[int, list[Sample]] = defaultdict(list)
        for device in sorted(self._with_counters[step]):
            seen = np.flatnonzero(self.series[device][:step])
            last = int(seen[-1]) if len(seen) else step - 1
            for earlier, later in self._counts(device, last, step):
                before[last].append(earlier)
                now.append(later)
            before[last] += [one.sample(step) for one in self._gauges[device] if one.field == "node"]
        earlier_readings = [one for last, samples in before.items() for one in self._read(samples, last)]
        return self._read(now, step), [one for one in earlier_readings if isinstance(one.data, Counters)]

    def _counts(self, device: str, last: int, step: int) -> Iterator[tuple[Sample, Sample]]:
        """Each counter at two steps. An error counter starts from 0, so that its difference is its rise."""
        time_s = self._steps.times_s[step]
        # A port's labels change with its module or its cable, so they are those of this step.
        labels = {
            one.key.part: one.labels[step]
            for one in self._gauges[device] + self._loads[device]
            if METRICS[one.key.name].kind != "info"
        }
        for track in self._loads[device]:
            if not np.isnan(track.values[last] + track.values[step]):
                yield track.sample(last), track.sample(step)
        for key, series, risen in self._errors[device]:
            first, end = np.searchsorted(series.times_s, (time_s - FRESH_S, time_s), "right")
            if risen[step] or first < end:
                value = float(series.values[end - 1])
                start = max(0, value - risen[step]) if _is_stuck(key.name, value) else 0
                own = labels.get(key.part, series.labels)
                yield Sample(key.name, own, start), Sample(key.name, own, start + risen[step])

    def _read(self, samples: list[Sample], step: int) -> list[Reading[Any]]:
        time = Time(float(self._steps.times_s[step]), Clock.UTC)
        found = readings_of(samples, "", time).found
        files = {host: self._store.query_of(self.format, host, step) for host in {one.host for one in found}}
        return [replace(one, file=files[one.host]) for one in found]


def scraped_in(store: Store) -> list[Scraped]:
    """Each exporter that has samples in the store."""
    names = defaultdict(list)
    for name in sorted(store.names & METRICS.keys() - {HOST_NAMES}):
        if METRICS[name].field != FAILURE:  # what it failed to read is missing, which is enough
            names[METRICS[name].format].append(name)
    found = (Scraped(store, format, own) for format, own in names.items())
    return [one for one in found if one.series]


def _filling(names: list[str], *fields: str) -> list[str]:
    return [name for name in names if METRICS[name].field in fields]


def _by_device(metrics: Iterable[list[Track]]) -> dict[str, list[Track]]:
    found = defaultdict(list)
    for tracks in metrics:
        for track in tracks:
            found[track.key.device].append(track)
    return found


def _is_stuck(name: str, value: float) -> bool:
    return any(one.saturated for one in counters_in([Sample(name, {}, float(value))]).values())
