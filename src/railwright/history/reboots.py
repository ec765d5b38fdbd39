"""When hosts and switches rebooted, by their links' counters and by their kernels' logs."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Sequence

from railwright.base.hostlist import short_name
from railwright.doctor.facts.case import Case
from railwright.doctor.facts.restarts import restarted_hosts, restarted_switches
from railwright.records.reading import Clock, Time
from railwright.snapshot.order import dated_near

_DAY_S = 24 * 3600


class Reboots:
    """Collects the reboots that each period shows."""

    def __init__(self) -> None:
        self._times_s: dict[str, set[float]] = defaultdict(set)  # by host or switch

    def add(self, case: Case, now: Time) -> None:
        for name in (*restarted_hosts(case), *restarted_switches(case)):
            self._times_s[short_name(name)].add(now.seconds)
        for name, host in case.snapshot.hosts.items():
            for time in (boot.first.time for boot in host.kernel.boots):
                if time and time.clock is not Clock.UPTIME:
                    seconds = dated_near(time, now) if time.clock is Clock.NO_YEAR else time.seconds
                    self._times_s[short_name(name)].add(seconds)

    def of(self, names: Iterable[str], times: Sequence[Time]) -> dict[int, list[str]]:
        """Which of these machines rebooted, by interval. The first has no known start, so it gets none."""
        found: dict[int, list[str]] = defaultdict(list)
        for name in sorted(names):
            own = self._times_s.get(name, ())
            for interval in {bisect_left(times, one, key=_end_s) for one in own}:
                if 0 < interval < len(times):
                    found[interval].append(name)
        return found


def _end_s(time: Time) -> float:
    """An interval that is named by its date alone lasts until that day's last second."""
    return time.seconds + _DAY_S - 1 if time.clock is Clock.DAY else time.seconds
