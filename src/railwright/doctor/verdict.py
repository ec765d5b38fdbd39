"""The answer in a sentence, and the one test that would tell most."""

from collections.abc import Iterator, Sequence
from typing import Literal

from railwright.base import hostlist
from railwright.base.errors import counted
from railwright.base.units import format_size
from railwright.doctor import needs
from railwright.doctor.facts.case import Case
from railwright.doctor.facts.hangs import QUERY_AGAIN, hang_of
from railwright.doctor.grading.coverage import uses_every_nic
from railwright.doctor.grading.expectations import Graded, graded_results
from railwright.doctor.merging import Fault, Role
from railwright.doctor.result import Coverage, Finding, Shortfall, Step
from railwright.doctor.rule import all_rules

_ALL_REDUCE = (
    "Run `NCCL_DEBUG=INFO all_reduce_perf -b 1G -e 8G -f 2` on all the job's hosts, and give the doctor "
    "its log."
)
_WHOLE_TABLE = (
    "Give the doctor the whole table, from a run with NCCL_DEBUG=INFO, whose log shows whether RDMA and "
    "GPUDirect are in use."
)
_PROFILE = "Profile a few steps of the job, and look at its data loader and its GPUs' clocks."
_REPEAT = "Repeat the run with no other job on the fabric."
_COMPARE = (
    "Repeat the run on an idle fabric, and compare it with an earlier one (--baseline) or with pairs of "
    "hosts (`railwright bench`)."
)
_RING = (
    "Repeat the run with `NCCL_ALGO=Ring NCCL_DEBUG=INFO`, and give the doctor that log in place of this one."
)
_UNEXPLAINED = "The results fall short, and this evidence does not show why."
_UNMEASURED = (
    "No fault was found. Whether the network is fine cannot be told without a measurement across hosts."
)


def verdict_of(
    case: Case,
    faults: Sequence[Fault],
    checked: Sequence[str],
    shortfalls: Sequence[Shortfall],
    coverage: Coverage,
) -> tuple[Literal["faults", "fine", "cannot-tell"], str, str | None]:
    """The verdict, the conclusion and the next test. Only runs across all the job's hosts can give "fine"."""
    alarms = [one for one in faults if one.finding.severity != "info"]
    if alarms and all(one.finding.silenced for one in alarms):
        return (
            "cannot-tell",
            f"No new fault was found. {counted(len(alarms), 'known one is', 'known ones are')} silenced.",
            None,
        )
    causes = [one.finding for one in alarms if not one.is_symptom]
    symptoms = [one.finding for one in alarms if one.is_symptom]
    next_test = _next_test(case, checked)
    if causes:
        is_unexplained = any(one.is_unexplained for one in shortfalls)
        own = [one.finding for one in alarms if not one.is_symptom and one.role is not Role.VICTIM] or causes
        conclusion = _of_causes(own, len(causes) - len(own), is_unexplained)
        if silenced := sum(bool(one.silenced) for one in causes):
            conclusion += f" {counted(silenced, 'is a known issue', 'are known issues')}."
        return "faults", conclusion, next_test if is_unexplained else None

    limitation = next(_limitations(case, coverage), None)
    reached = f"NCCL across {counted(coverage.passed, 'host')} reaches its expected bandwidth"
    if any(finding.rule != "slow-job" for finding in symptoms):
        return "faults", _UNEXPLAINED, next_test or _REPEAT
    if symptoms and limitation:
        return "faults", _UNEXPLAINED, _ALL_REDUCE
    if symptoms:
        if any(finding.code for finding in symptoms):  # the network may have been healthy only for the run
            return "faults", f"The job is slow at times, though {reached}.", _PROFILE
        return "faults", f"It is not the network: {reached}, and yet the job is slow.", _PROFILE
    if limitation:
        return "cannot-tell", *limitation
    conclusion = f"The network is fine: no fault was found, and {reached}."
    if unread := case.snapshot.unread:
        conclusion += f" {counted(len(unread), 'file was', 'files were')} not read."
    return "fine", conclusion, None


def _limitations(case: Case, coverage: Coverage) -> Iterator[tuple[str, str]]:
    """Each reason not to call the network fine, as a conclusion and the test that would settle it."""
    if hang_of(case).query_count == 1 and hang_of(case).uneven_counts:
        yield (
            "The ranks' counts differ. One query cannot tell a hang from a job that is running.",
            QUERY_AGAIN,
        )
    if case.snapshot.unread_wiring:
        conclusion = "No fault was found, but a dump of the wiring is truncated or damaged, and may hide one."
        yield conclusion, "Take the dump again, and give the doctor all of it."
    if case.snapshot.readings.has_partial_log:
        conclusion = "No fault was found, but part of a log was not read, and may hide one."
        yield conclusion, "Give the doctor the rest of that log."
    runs = [one for one in graded_results(case) if one.result.step is not Step.TRAINING]
    if low := [one for one in runs if one.outcome in ("short", "unclear")]:
        worst = min(low, key=lambda one: (one.tuned_gbs is not None, one.share))
        yield _of_low_run(worst), _RING if worst.tuned_gbs else _COMPARE
    for run in case.snapshot.runs.collectives:
        average_gbs = run.data.average_busbw_gbs
        if run.data.failures or (not run.data.rows and average_gbs is None):
            yield f"No fault was found, but the run in {run.file} did not finish.", _ALL_REDUCE
        elif not run.data.rows:
            conclusion = (
                f"The run in {run.file} finished, but its rows are not here. Its average over all sizes, "
                f"{average_gbs:,.1f} GB/s, cannot be graded."
            )
            yield conclusion, _WHOLE_TABLE
    across = [one for one in runs if one.result.step is Step.ACROSS_HOSTS]
    graded = [one for one in across if one.expected]
    if not across:
        yield _UNMEASURED, _ALL_REDUCE
    elif not graded:
        conclusion = "No fault was found, but the run across hosts has no expected figure to compare with."
        yield conclusion, f"Give what the run across hosts lacks. {across[0].basis}"
    elif not any(uses_every_nic(case, one.result) for one in graded):
        conclusion = "No fault was found, but no run had a rank on every GPU, so some NICs were not tested."
        yield conclusion, _ALL_REDUCE
    elif not coverage.passed or coverage.passed < coverage.hosts:
        share = f"{coverage.passed:,} of the job's {counted(coverage.hosts, 'host')}"
        conclusion = (
            f"No fault was found, but only {share} {'was' if coverage.passed == 1 else 'were'} tested."
        )
        if coverage.untested:
            conclusion += f" Not tested: {hostlist.brief(coverage.untested)}."
        yield conclusion, _ALL_REDUCE


def _of_low_run(run: Graded) -> str:
    test = run.result.title or run.result.test
    if run.tuned_gbs:
        return (
            f"No fault was found, but {test} reaches only {run.result.speed / run.tuned_gbs:.0%} of the "
            f"{run.tuned_gbs:,.0f} GB/s that NCCL's best algorithm should give. A ring alone would give that."
        )
    if run.share >= run.fine and run.dips:
        dip = run.dips[0]
        figure = f"{dip.share:.0%} of its expected bandwidth at {format_size(dip.point.size_bytes)}"
    else:
        figure = f"{run.share:.0%} of its expected bandwidth"
    conclusion = f"No fault was found, but {test} reaches only {figure}."
    if run.outcome == "unclear":
        conclusion += " That may be a fault, or the model's error."
    return conclusion


def _next_test(case: Case, checked: Sequence[str]) -> str | None:
    """The first routine capture that gives evidence for a rule that was not checked."""
    wanted = {kind for rule in all_rules().values() if rule.id not in checked for kind in rule.needs.kinds}
    for kind in needs.ROUTINE:
        adds = any(one in wanted and not one.is_in(case) for one in kind.includes)
        if (kind in wanted or adds) and not kind.is_in(case) and kind.can_be_captured(case):
            return f"Run `{kind.command_for(case)}` {kind.where}."
    return None


def _of_causes(causes: Sequence[Finding], victims: int, is_unexplained: bool) -> str:
    free = sum(one.has_no_impact and not one.stops_job for one in causes)
    words = f"{counted(len(causes), 'fault')} found"
    if free == len(causes):
        words += ", and this job is not slowed"
    elif free:
        words += f", of which {counted(free, 'costs', 'cost')} this job nothing"
    if victims:
        words += f". {counted(victims, 'more finding is', 'more findings are')} only a consequence"
    if is_unexplained:
        subject = "They explain" if len(causes) > 1 else "It explains"
        words += f". {subject} less than half of the measured shortfall"
    return words + "."
