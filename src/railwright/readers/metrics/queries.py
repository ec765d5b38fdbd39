"""The queries that a history needs. Series that replicas or relabelling duplicate come back as one."""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from railwright.fabric.table import Floats
from railwright.readers.metrics.client import Client, Series, TooMuchError
from railwright.readers.metrics.exporters import METRICS, OF_SUBNET, device_of
from railwright.readers.metrics.values import host_named, is_ip_address
from railwright.records.metrics import Sample

BOOT_TIME = "node_boot_time_seconds"
HOST_NAMES = "node_uname_info"
FRESH_S = 900  # a sample stands for a step if it is at most this old

_LAST = f"last_over_time(%s[{FRESH_S}s])"
_PART_LABELS = {"device", "port", "gpu", "local_port", "port_num", "port_number"}
_GUID_LABELS = ("guid", "local_guid", "port_guid", "node_guid")
_FAMILY = re.compile(r"(infiniband_|DCGM_FI_|^Port|power_lane_).*")  # the start that many names share
_MOST_TARGETS = 100  # in one query


class Key(NamedTuple):
    """One quantity, whichever series hold it."""

    name: str
    device: str  # a host, or the GUID of a subnet's node
    part: tuple[str, ...]  # its port or GPU


@dataclass(frozen=True, eq=False)
class Track:
    """One quantity at each step."""

    key: Key
    values: Floats  # NaN where it was not scraped
    labels: list[Mapping[str, str]]
    is_merged: bool  # from several series

    @property
    def field(self) -> str:
        return METRICS[self.key.name].field

    def sample(self, step: int, value: float | None = None) -> Sample:
        return Sample(self.key.name, self.labels[step], float(self.values[step]) if value is None else value)


@dataclass(frozen=True)
class Steps:
    """The times that bound the periods. Period `n` ends at step `n`, so the first is period 1."""

    start_s: int
    step_s: int
    periods: int

    @cached_property
    def times_s(self) -> Floats:
        return self.start_s + self.step_s * np.arange(self.periods + 1.0)

    @property
    def end_s(self) -> int:
        return self.start_s + self.step_s * self.periods


class Store:
    """The samples in a server that match a selector, between two times."""

    def __init__(self, client: Client, matchers: list[str], steps: Steps) -> None:
        self.steps, self._client, self._matchers = steps, client, matchers
        self.names = client.metric_names(steps.start_s, steps.end_s)
        self._whole = f"[{steps.end_s - steps.start_s + FRESH_S}s]"
        self._targets: dict[tuple[str, str], set[tuple[str, str]]] = defaultdict(set)  # by format and device
        self.clashes: set[str] = set()  # devices whose duplicate series cannot be of one counter
        self._hosts: dict[str, str] = {}  # by address
        if HOST_NAMES in self.names:
            for one in self._at_steps(HOST_NAMES, _LAST, steps, None):
                if is_ip_address(address := host_named(one.labels.get("instance", ""))):
                    self._hosts[address] = one.labels.get("nodename", "")

    def tracks(self, name: str, devices: Collection[str] | None = None) -> list[Track]:
        """A metric at each step, on these devices or on all."""
        return self._tracks(name, _LAST, self.steps, devices)

    def nonzero_at_ends(self, name: str) -> list[Track]:
        """A metric's first and last values, where they are not zero."""
        ends = Steps(self.steps.start_s, self.steps.end_s - self.steps.start_s, 1)
        return self._tracks(name, f"{_LAST} > 0", ends, None)

    def changed(self, name: str) -> set[str]:
        """The devices on which a metric ever changed. The server reads every sample, and returns none."""
        found = self._at_end(name, f"changes(%s{self._whole}) > 0", None)
        return {key.device for key in self._grouped(name, found, None)}

    def in_full(self, name: str, devices: Collection[str]) -> dict[Key, Series]:
        """Every sample of a metric on these devices."""
        found = self._at_end(name, f"%s{self._whole}", devices)
        return {key: _stitched(own) for key, own in self._grouped(name, found, devices).items()}

    def query_of(self, format: str, host: str, step: int) -> str:
        """A query that gives the samples behind a reading of a host, or of a subnet."""
        names = [name for name in sorted(self.names & METRICS.keys()) if METRICS[name].format == format]
        starts = "|".join(dict.fromkeys(_FAMILY.sub(r"\1.*", name) for name in names if name != HOST_NAMES))
        targets = [value for _, value in sorted(self._targets.get((format, host), ()))]
        matchers = [f'__name__=~"{starts}"', *([_among("instance", targets)] if targets else ())]
        selector = ",".join([*matchers, *self._matchers])
        return f"{{{selector}}}[{self.steps.step_s}s] @ {self.steps.times_s[step]:.0f}"

    def _tracks(self, name: str, form: str, steps: Steps, devices: Collection[str] | None) -> list[Track]:
        tracks = []
        for key, own in self._grouped(name, self._at_steps(name, form, steps, devices), devices).items():
            own.sort(key=lambda one: (one.times_s[-1], one.times_s[0]))  # the newer labels stand
            values, labels = np.full(steps.periods + 1, np.nan), [own[0].labels] * (steps.periods + 1)
            for one in own:
                at = ((one.times_s - steps.start_s) / steps.step_s).round().astype(int)
                is_counter = name in METRICS and METRICS[name].kind == "counter"
                if is_counter and one is not own[0] and _disagree(values[at], one.values):
                    self.clashes.add(key.device)
                values[at] = np.fmax(values[at], one.values) if is_counter else one.values
                for step in at.tolist() if len(own) > 1 else ():
                    labels[step] = one.labels
            tracks.append(Track(key, values, labels, len(own) > 1))
        return tracks

    def _at_steps(self, name: str, form: str, steps: Steps, devices: Collection[str] | None) -> list[Series]:
        span = steps.start_s, steps.step_s, steps.periods + 1
        return self._fetch(name, devices, lambda selector: self._client.range(form % selector, *span))

    def _at_end(self, name: str, form: str, devices: Collection[str] | None) -> list[Series]:
        end_s = self.steps.end_s
        return self._fetch(name, devices, lambda selector: self._client.instant(form % selector, end_s))

    def _fetch(
        self, name: str, devices: Collection[str] | None, run: Callable[[str], list[Series]]
    ) -> list[Series]:
        """Run a query on some devices or on all, in as many parts as the server's limits need."""

        def selector(*matchers: str) -> str:
            return f"{name}{{{','.join((*matchers, *self._matchers))}}}"

        def in_parts(label: str, values: list[str]) -> list[Series]:
            if len(values) <= _MOST_TARGETS:
                try:
                    return run(selector(_among(label, values)))
                except TooMuchError:
                    if len(values) == 1:
                        raise
            return in_parts(label, values[: len(values) // 2]) + in_parts(label, values[len(values) // 2 :])

        if devices is None:
            try:
                return run(selector())
            except TooMuchError:
                listed = self._client.label_sets(selector(), self.steps.start_s - FRESH_S, self.steps.end_s)
                targets = {_target(name, labels) for labels in listed}
        else:
            targets = {one for device in devices for one in self._targets.get((_format(name), device), ())}
        by_label = defaultdict(list)
        for label, value in sorted(targets):
            by_label[label].append(value)
        return [one for label, values in by_label.items() for one in in_parts(label, values)]

    def _grouped(
        self, name: str, found: list[Series], devices: Collection[str] | None
    ) -> dict[Key, list[Series]]:
        groups = defaultdict(list)
        for one in found:
            device = device_of(Sample(name, one.labels, 0))
            if host := self._hosts.get(device):
                device, one = host, replace(one, labels={**one.labels, "nodename": host})
            if devices is None or device in devices:
                self._targets[_format(name), device].add(_target(name, one.labels))
                part = tuple(
                    value for label, value in sorted(one.labels.items()) if label.lower() in _PART_LABELS
                )
                groups[Key(name, device, part)].append(one)
        return groups


def _format(name: str) -> str:
    return METRICS[HOST_NAMES if name == BOOT_TIME else name].format


def _target(name: str, labels: Mapping[str, str]) -> tuple[str, str]:
    """The label that selects a series' device, with its value."""
    guids = sorted((_GUID_LABELS.index(one.lower()), one) for one in labels if one.lower() in _GUID_LABELS)
    label = guids[0][1] if guids and _format(name) in OF_SUBNET else "instance"
    return label, labels.get(label, "")


def _among(label: str, values: list[str]) -> str:
    """A matcher of these values, each taken as text."""
    if len(values) == 1:
        return f"{label}={json.dumps(values[0], ensure_ascii=False)}"
    pattern = "|".join(re.sub(r"[\\.+*?()|\[\]{}^$]", r"\\\g<0>", value) for value in values)
    return f"{label}=~{json.dumps(pattern, ensure_ascii=False)}"


def _disagree(a: Floats, b: Floats) -> bool:
    """Whether two counters rise with one mostly more than a whole step behind, as no replica is."""
    is_apart = ((a[1:] < b[:-1]) | (b[1:] < a[:-1])) & (np.diff(a) > 0) & (np.diff(b) > 0)
    return bool(2 * is_apart.sum() > max(2, np.isfinite(a).sum()))


def _stitched(duplicates: list[Series]) -> Series:
    """The longest series, with its gaps and ends filled from the others.

    They are not interleaved: two replicas' clocks differ, so a rising counter would seem to fall.
    """
    whole, *others = sorted(duplicates, key=lambda one: -len(one.times_s))
    for other in others:
        apart_s = 0.6 * np.median(np.diff(whole.times_s)) if len(whole.times_s) > 1 else 1
        before, after = (np.searchsorted(whole.times_s, other.times_s + side * apart_s) for side in (-1, 1))
        times_s = np.concatenate((whole.times_s, other.times_s[before == after]))
        values, order = np.concatenate((whole.values, other.values[before == after])), times_s.argsort()
        whole = Series(whole.labels, times_s[order], values[order])
    return whole
