"""How much a scraped error counter rose in each period, across resets, gaps and reboots."""

from collections.abc import Iterable, Iterator
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from railwright.fabric.table import Floats
from railwright.readers.metrics.client import Series
from railwright.readers.metrics.queries import FRESH_S, Steps, Track
from railwright.snapshot.counts import MOST_DOWNS, MOST_IN_TRAINING

Span: TypeAlias = tuple[float, float]  # in seconds

DOWNS = "LinkDownedCounter"

_BOOTING_S = 300  # from the first scrape, while interfaces are still being set up
_AFTER_BOOT_S = 600  # the same, from the start of the kernel
_SHUTDOWN_S = 60  # before the last scrape
_GAP = 2.5  # scrape intervals: one missed scrape is no reboot


def around_boots(series: Series, boots_s: Floats) -> Iterator[Span]:
    """The times in which a host was restarting: from its shutdown until some time after each boot."""
    for boot_s in boots_s.tolist():
        before_s = series.times_s[series.times_s < boot_s]
        yield (before_s[-1] if len(before_s) else boot_s) - _SHUTDOWN_S, boot_s + _AFTER_BOOT_S


def traffic_resets(traffic: Iterable[Track], steps: Steps) -> Iterator[Span]:
    """The times in which a port's count of traffic restarted."""
    for track in traffic:
        seen = np.flatnonzero(~np.isnan(track.values))
        for at in np.flatnonzero(np.diff(track.values[seen]) < 0):
            yield steps.times_s[seen[at]] - FRESH_S, steps.times_s[seen[at + 1]]


def likely_reboots(series: Series, field: str, resets: Iterable[Span]) -> Iterator[Span]:
    """Where no boot time is given: a gap in which counters restarted, or a link that came up from a reset."""
    times_s, values = series.times_s, series.values
    if len(times_s) < 2:
        return
    is_gap = np.diff(times_s) > _GAP * np.median(np.diff(times_s))
    fell = (np.diff(values) < 0) & (field != "state")
    is_reboot = fell & (is_gap | ((field == DOWNS) & (values[1:] > 0)))
    for start_s, end_s in resets:
        is_reboot |= is_gap & (times_s[1:] > start_s) & (times_s[1:] <= end_s)
    for at in np.flatnonzero(is_reboot):
        yield times_s[at], times_s[at + 1] + _BOOTING_S


def rises_of(series: Series, field: str, reboots: Iterable[Span], steps: Steps) -> Floats:
    """A counter's rise in the period that ends at each step, without the few errors that a reboot causes.

    After a fall, all of the new value counts. A rise in a gap belongs to the period in which the gap ends.
    """
    times_s, values = series.times_s, series.values
    rises = np.where(np.diff(values) < 0, values[1:], np.diff(values))
    for start_s, end_s in reboots:
        during = (times_s[1:] >= start_s) & (times_s[:-1] < end_s)
        if rises[during].sum() <= (MOST_DOWNS if field == DOWNS else MOST_IN_TRAINING):
            rises[during] = 0
    totals = np.bincount(np.searchsorted(steps.times_s, times_s[1:]), rises, steps.periods + 1).astype(float)
    totals[0] = 0
    return totals


def is_during(times_s: Floats, spans: Iterable[Span]) -> NDArray[np.bool_]:
    """Whether each time is in one of the spans."""
    inside = np.zeros(len(times_s), bool)
    for start_s, end_s in spans:
        inside |= (times_s >= start_s) & (times_s <= end_s)
    return inside
