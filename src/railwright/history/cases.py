"""Each period as a case for the doctor, with a baseline that is made of the periods before it."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from railwright.doctor.facts.case import Case
from railwright.doctor.merging import Fault
from railwright.records.ports import Counters, ErrorReport
from railwright.records.reading import Reading, Readings
from railwright.records.tables import Tables
from railwright.records.wiring import NameMap, Wiring
from railwright.snapshot.model import Snapshot
from railwright.snapshot.periods import Period

_KEPT_WIRINGS = 3  # the baseline's, the last period's and this one's


class Cases:
    """Makes the case of each period in turn.

    The baseline has each tool's last reading that no alarm cited. With yesterday's instead, a link that fell
    to half its rate would be as expected from the second day on.
    """

    def __init__(self, inputs: Case, shared: Readings) -> None:
        self._inputs = inputs
        # Without their own times, they count as earlier than every period.
        self._shared = Readings([replace(one, time=None) for one in shared.found])
        self._healthy: dict[tuple[str, str], list[Reading[Any]]] = {}
        self._wirings: dict[tuple[int, ...], tuple[Any, ...]] = {}

    def case_of(self, period: Period) -> Case:
        healthy = [one for own in self._healthy.values() for one in own]
        counters = [
            one if isinstance(one.data, ErrorReport) else one.holding(Counters(one.data.counters))
            for one in period.earlier.of(Counters)
        ]
        baseline = None
        if healthy or counters:
            baseline = replace(self._inputs, snapshot=self._snapshot(Readings([*healthy, *counters])))
        return replace(self._inputs, snapshot=self._snapshot(period.readings), baseline=baseline)

    def remember(self, period: Period, faults: Iterable[Fault]) -> None:
        """Add a period, in which these faults were found, to the baseline."""
        cited = {
            line.file for one in faults if one.finding.severity != "info" for line in one.finding.evidence
        }
        by_source = defaultdict(list)
        for one in period.readings.found:
            if not isinstance(one.data, Counters):
                by_source[one.format, one.host].append(one)
            elif type(one.data) not in (Counters, ErrorReport):  # a period brings its own earlier counters
                by_source[one.format, one.host].append(one.holding(replace(one.data, counters=())))
        for source, own in by_source.items():
            if source not in self._healthy or cited.isdisjoint(one.file for one in own):
                self._healthy[source] = own

    def _snapshot(self, readings: Readings) -> Snapshot:
        """The snapshot of these readings and the shared ones. The same dumps give the same wiring."""
        empty = self._inputs.snapshot
        snapshot = Snapshot(self._shared.followed_by(readings), empty.catalog, empty.node)
        if snapshot.readings.of(Wiring):
            dumps = [
                one.data for one in snapshot.readings.found if isinstance(one.data, Wiring | NameMap | Tables)
            ]
            key = tuple(map(id, dumps))
            known = self._wirings.pop(key, None) or (dumps, snapshot.dumps, snapshot.cabling)
            _, snapshot.dumps, snapshot.cabling = known
            self._wirings = dict([*self._wirings.items(), (key, known)][-_KEPT_WIRINGS:])
        return snapshot
