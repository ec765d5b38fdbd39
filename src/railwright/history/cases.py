"""Each period as a case for the doctor, with a baseline that is made of the periods before it."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from railwright.base.hostlist import short_name
from railwright.doctor.facts.case import Case
from railwright.doctor.merging import Fault
from railwright.doctor.subjects import link_of
from railwright.records.nccl_tests import NcclTests
from railwright.records.perftest import Perftest
from railwright.records.ports import Counters, ErrorReport
from railwright.records.reading import Reading, Readings
from railwright.records.step_times import StepTimes
from railwright.records.tables import Tables
from railwright.records.wiring import NameMap, Wiring
from railwright.snapshot.model import Snapshot
from railwright.snapshot.periods import Period

_KEPT_WIRINGS = 3  # the baseline's, the last period's and this one's


class Cases:
    """Makes the case of each period in turn.

    The baseline has each machine's readings from when it last had no alarm. With yesterday's instead, a link
    that fell to half its rate would be as expected from the second day on. Of runs it has the first good
    ones, so that a slow decline shows.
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

    def remember(self, period: Period, case: Case, faults: Iterable[Fault]) -> None:
        """Add a period, in whose case these faults were found, to the baseline."""
        alarms = [hit for fault in faults for hit in fault.hits if hit.severity != "info"]
        cited = {line.file for hit in alarms for line in hit.evidence}
        faulty = {short_name(one.host) for one in period.readings.found if one.file in cited}
        faulty |= {short_name(end.host or end.device) for hit in alarms for end in link_of(case, hit)}
        by_source = defaultdict(list)
        for one in period.readings.found:
            if not isinstance(one.data, Counters):
                by_source[one.format, one.host].append(one)
            elif type(one.data) not in (Counters, ErrorReport):  # a period brings its own earlier counters
                by_source[one.format, one.host].append(one.holding(replace(one.data, counters=())))
        for source, own in by_source.items():
            is_first = source not in self._healthy
            if isinstance(own[0].data, NcclTests | Perftest | StepTimes):
                is_kept = is_first and cited.isdisjoint(
                    one.file for one in own
                )  # a baseline replaces a run's expected figure
            else:
                is_kept = is_first or short_name(own[0].host) not in faulty
            if is_kept:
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
