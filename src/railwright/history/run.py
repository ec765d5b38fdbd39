"""Run the doctor's rules on each period, and conclude."""

import time
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence, Set

from railwright.base.collector import paused_collector
from railwright.base.errors import RailwrightError, counted, listed
from railwright.base.files import PathLike
from railwright.base.hostlist import natural_key
from railwright.base.progress import listening, tracked
from railwright.base.units import parse_time_s
from railwright.doctor.diagnose import case_of, examine
from railwright.doctor.facts.case import Case
from railwright.doctor.result import NotChecked
from railwright.doctor.silencing import stale_entries
from railwright.fabric.model import Fabric
from railwright.history.cases import Cases
from railwright.history.drift import Modules
from railwright.history.issues import Tracker, iso
from railwright.history.result import History, Issue, Swap
from railwright.history.rises import Rises
from railwright.history.scope import Scope, Source
from railwright.history.sightings import Sightings
from railwright.history.wording import NOTES, grouped
from railwright.records.reading import Readings
from railwright.snapshot.dated import DatedEvidence, without_counters
from railwright.snapshot.model import read_evidence
from railwright.snapshot.periods import Period
from railwright.snapshot.server import Server, periods_from


def read_history(
    *paths: PathLike,
    prometheus: str | Server | None = None,
    since: str | float | None = None,
    fabric: Fabric | None = None,
    node: str | None = None,
    ignore: Iterable[str] = (),
    catalog: PathLike | None = None,
    known: PathLike | None = None,
) -> History:
    """Follow each fault through dated folders, archives or bundles, or through a Prometheus's samples.

    Files without a date apply to every interval, and with `prometheus` all the paths do.
    `since` is how far back from now to look, like `7d`. The other arguments are as for `diagnose`.
    """
    inputs = case_of((), fabric, node, ignore=ignore, catalog=catalog, known=known)
    since_s = None if since is None else parse_time_s(since)
    start_s = None if since_s is None else time.time() - since_s
    if prometheus is None:
        if not paths:
            raise RailwrightError("there is no history to read. Give dated folders, or --prometheus.")
        evidence = DatedEvidence(paths)
        return history_of(evidence.periods(start_s), inputs, evidence.shared, start_s)
    if not since_s:
        raise RailwrightError("a server needs to be told how far back to look, as with --since 6h.")
    shared = without_counters(read_evidence(paths)) if paths else Readings()
    periods, missing = periods_from(
        Server(prometheus) if isinstance(prometheus, str) else prometheus, since_s
    )
    return history_of(periods, inputs, shared, start_s, missing)


def history_of(
    periods: Iterable[Period],
    inputs: Case,
    shared: Readings,
    start_s: float | None = None,
    missing: Sequence[str] = (),
) -> History:
    """The history of some periods. `inputs` is a case without evidence, and `shared` applies to them all."""
    cases, tracker = Cases(inputs, shared), Tracker(start_s)
    sightings, rises, modules = Sightings(), Rises(), Modules()
    warnings, times_read, last_read = [*missing, *shared.unread], Counter[Source](), set[Source]()
    checked: list[str] = []
    gaps: Sequence[NotChecked] = []
    for period in tracked(periods, "Checking intervals"):
        with listening(None), paused_collector():
            case = cases.case_of(period)
            faults, gaps, checked = examine(case) if period.readings.found or period.quiet else ([], [], [])
            scope = Scope(period, case, gaps, checked)
            seen = [*sightings.of(case, faults, scope), *modules.drifting(case, scope)]
            tracker.add(scope, rises.added_to(seen, case, scope))
            tracker.reboots.add(case, period.time)
            cases.remember(period, case, faults)
        warnings += [*period.readings.unread, *case.snapshot.unread_wiring]
        last_read = scope.sources
        times_read.update(last_read)
    if not any(tracker.has_data):
        raise RailwrightError(f"there is no data in that time. {' '.join(warnings[:1])}".strip())
    issues, intervals = tracker.issues(), [iso(one) for one in tracker.times]
    unobserved = _unobserved(times_read, last_read, sum(tracker.has_data[:-1]))
    has_alarms = any(issue.is_alarm for issue in issues)
    limit = _limit(tracker.has_data, unobserved, missing)
    silences = (issue.silenced for issue in issues if issue.state != "resolved")
    return History(
        verdict="faults" if has_alarms else "cannot-tell" if limit else "fine",
        passed=not has_alarms,
        conclusion=f"{_tally(issues)} {limit}".strip(),
        issues=tuple(issues),
        offenders=tuple(tracker.offenders()),
        swaps=tuple(Swap(link, iso(when), old, new) for link, when, old, new in modules.swaps),
        intervals=tuple(intervals),
        gaps=tuple(one for one, has_data in zip(intervals, tracker.has_data, strict=True) if not has_data),
        checked=tuple(checked),
        unobserved=tuple(unobserved),
        warnings=tuple(dict.fromkeys(warnings)),
        stale_known_issues=tuple(stale_entries(inputs.known, silences)),
        not_checked=tuple(gaps),
    )


def _unobserved(times_read: Mapping[Source, int], last_read: Set[Source], earlier: int) -> list[str]:
    """The machines and outputs that at least half of the earlier intervals have, and the last lacks."""
    present = {source.owner for source in last_read} | {""}
    names = {
        f"{source.owner} {source.format}".strip() if source.owner in present else source.owner
        for source, count in times_read.items()
        if source not in last_read and 2 * count >= earlier
    }
    return sorted(names, key=natural_key)


def _limit(has_data: Sequence[bool], unobserved: Sequence[str], missing: Sequence[str]) -> str:
    """Why the history cannot show that all is fine, if it cannot."""
    if not has_data[-1]:
        return "The last interval has no data."
    if unobserved:
        return f"The last interval has no data from {listed(unobserved)}."
    if missing:
        return "The server's answers may be incomplete."
    return "Only one interval has data, so nothing shows a change." if sum(has_data) == 1 else ""


def _tally(issues: Sequence[Issue]) -> str:
    counts = {name.lower(): len(own) for name, own in grouped(issues).items() if name != NOTES}
    words = ", ".join(f"{count:,} {name}" for name, count in counts.items())
    return f"{counted(sum(counts.values()), 'issue')}: {words}." if counts else "No issue was seen."
