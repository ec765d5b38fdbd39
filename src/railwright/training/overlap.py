"""Communication beside compute: what is hidden, what is waited for, and what competes for a link.

The delay from a shared link is charged to the overlapped kind. For example, a layer computes for 8 ms and
waits 2 ms for its experts' all-to-all. Gathering weights for 5 ms over the same NICs meets half of that wait,
and adds 1 ms.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from railwright.training.communication import Transfer
from railwright.training.compute import Processor
from railwright.training.footprint import ByStage

KINDS = ("tensor", "context", "expert", "pipeline", "data")
_TINY_S = 1e-30  # keeps a stage with nothing to do from dividing by zero


@dataclass(frozen=True)
class Communication:
    """The communication of one kind of parallelism, for an average GPU in one step."""

    kind: str
    sent_bytes: float
    time_s: float  # if none were hidden
    exposed_s: float
    bottleneck: str


class Call(NamedTuple):
    """A transfer, and how often one kind of parallelism makes it."""

    kind: str
    transfer: Transfer
    repeats: ByStage


class _Traffic(NamedTuple):
    repeats: ByStage
    blocking: ByStage  # of those, how many the GPU waits for
    exposed_s: ByStage


@dataclass
class Span:
    """A stretch of a GPU's time: its compute, and the communication that goes with it."""

    processor: Processor
    compute_s: ByStage = 0.0
    wait_s: ByStage = 0.0
    _traffic: dict[tuple[str, Transfer], _Traffic] = field(default_factory=dict)

    @property
    def length_s(self) -> ByStage:
        return self.compute_s + self.wait_s

    def add(self, other: "Span", times: ByStage = 1.0) -> None:
        """Make another span part of this one, so many times."""
        self.compute_s = self.compute_s + times * other.compute_s
        for key, (repeats, blocking, exposed_s) in other._traffic.items():
            self._enter(key, times * repeats, times * blocking, times * exposed_s)

    def communicate(self, calls: list[Call], window_s: ByStage = 0.0, contention_s: ByStage = 0.0) -> None:
        """Make calls one after another. Up to `window_s` of them is hidden, which still slows the compute."""
        if not calls:
            return
        busy_s = busy_time_s(calls) + _TINY_S
        hidden = _least(window_s / busy_s, 1.0)
        for kind, transfer, repeats in calls:
            overlap_s = _least(
                self.processor.overlap_s(transfer.time_s, transfer.sent_bytes), transfer.time_s
            )
            each_s = hidden * overlap_s + (1 - hidden + contention_s / busy_s) * transfer.time_s
            self._enter((kind, transfer), repeats, repeats * (1 - hidden), repeats * each_s)

    def contention_s(self, calls: list[Call], window_s: ByStage) -> ByStage:
        """The delay from sharing links with this span's own traffic, if calls run beside `window_s` of it.

        Links are shared fairly, so a transfer that the GPU waits for takes twice as long while the calls
        last. Hidden transfers cost nothing more until the link is busy for the whole window.
        """
        busy_s = busy_time_s(calls) + _TINY_S
        blocking_s: ByStage = 0.0
        occupied_s: ByStage = 0.0
        for (_, own), traffic in self._traffic.items():
            shared_s = sum(
                n * one.on_links_s * one.footprint.shared_with(own.footprint) for _, one, n in calls
            )
            if isinstance(shared_s, np.ndarray) or shared_s:
                each_s = own.on_links_s * shared_s / busy_s
                blocking_s = blocking_s + traffic.blocking * each_s
                occupied_s = occupied_s + traffic.repeats * each_s
        beside_s = _least(busy_s, window_s)
        slowed_s = blocking_s * beside_s / (self.length_s + _TINY_S)
        overflow_s = occupied_s * window_s / (self.length_s + _TINY_S) + beside_s - window_s
        return _most(slowed_s, overflow_s)

    def _enter(
        self, key: tuple[str, Transfer], repeats: ByStage, blocking: ByStage, exposed_s: ByStage
    ) -> None:
        self.wait_s = self.wait_s + exposed_s
        if old := self._traffic.get(key):
            repeats, blocking, exposed_s = (
                old.repeats + repeats,
                old.blocking + blocking,
                old.exposed_s + exposed_s,
            )
        self._traffic[key] = _Traffic(repeats, blocking, exposed_s)

    def by_kind(self) -> Iterator[tuple[Communication, float]]:
        """Each kind's communication, with the time that it costs the stage that it costs most."""
        for kind in KINDS:
            own = {transfer: traffic for (of, transfer), traffic in self._traffic.items() if of == kind}
            if not own:
                continue
            times_s = {
                transfer: _mean(transfer.time_s * traffic.repeats) for transfer, traffic in own.items()
            }
            sent_bytes = _mean(
                sum(transfer.sent_bytes * traffic.repeats for transfer, traffic in own.items())
            )
            exposed_s = np.asarray(sum(traffic.exposed_s for traffic in own.values()))
            longest = max(times_s, key=times_s.__getitem__).estimate
            limit = longest.limits[0][1]
            bottleneck = f"latency, and then {limit}" if longest.is_latency_bound else limit
            figures = sent_bytes, sum(times_s.values()), _mean(exposed_s)
            yield Communication(kind, *figures, bottleneck), float(exposed_s.max())


def busy_time_s(calls: Iterable[Call]) -> ByStage:
    """The time of some calls, one after another, with nothing else on their links."""
    return sum(call.repeats * call.transfer.time_s for call in calls)


def _least(a: ByStage, b: ByStage) -> ByStage:
    return np.minimum(a, b) if isinstance(a, np.ndarray) or isinstance(b, np.ndarray) else min(a, b)


def _most(a: ByStage, b: ByStage) -> ByStage:
    return np.maximum(a, b) if isinstance(a, np.ndarray) or isinstance(b, np.ndarray) else max(a, b)


def _mean(values: ByStage) -> float:
    return float(values.sum() / values.size) if isinstance(values, np.ndarray) else values
