"""The measured runs that may be fitted, each beside its model, and why the others may not."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from railwright.base.errors import RailwrightError, counted
from railwright.base.files import PathLike
from railwright.base.notes import warning
from railwright.base.progress import tracked
from railwright.base.units import format_time
from railwright.calibrate.faults import Faults
from railwright.collectives import against
from railwright.collectives.network import Network
from railwright.collectives.options import Options
from railwright.collectives.timing import Curve
from railwright.doctor.facts.case import Case
from railwright.doctor.facts.placement import logged_world
from railwright.doctor.grading.expectations import grade
from railwright.doctor.grading.results import SPLIT, Result, results_of
from railwright.doctor.result import Finding
from railwright.fabric.model import Fabric
from railwright.records.nccl_tests import Run
from railwright.records.reading import Reading
from railwright.records.step_times import StepTimes
from railwright.snapshot.citation import Evidence
from railwright.snapshot.node_topology.hardware import model_named
from railwright.training.spec import read_job
from railwright.training.train import Placement, train

_FARTHEST = 2  # times the model's time, or a fraction of it. Past that, it is not the job that was described.
_FORCED = ("ring", "tree")  # values of NCCL_ALGO that the model can follow


@dataclass(frozen=True)
class Collective:
    """A run of nccl-tests."""

    source: Evidence
    curve: Curve
    times_us: dict[int, float]  # by size in bytes


@dataclass(frozen=True)
class Steps:
    """A training log."""

    source: Evidence
    time_s: float  # of its typical step


class Runs:
    """A case's runs, sorted into those to fit and those that are refused."""

    def __init__(
        self, case: Case, fabric: Fabric, job: PathLike | Mapping[str, Any] | None, placement: Placement
    ) -> None:
        self._case, self._fabric, self._faults = case, fabric, Faults(case)
        self._options = Options(**placement)
        self._network = Network(fabric, self._options)  # which refuses options that suit no run
        self._results = {(one.evidence.file, one.evidence.line): one for one in results_of(case)}
        self._job = None if job is None else read_job(job, self._network.catalog).spec
        self._step_s = None if job is None else train(fabric, job, **placement).step_time_s
        self.collectives: list[Collective] = []
        self.steps: list[Steps] = []
        self.refused: list[Evidence] = []
        self.notes: list[str] = []

        runs = case.snapshot.runs
        for run in tracked(runs.collectives, "Modelling runs"):
            try:
                self.collectives.append(self._collective(run))
            except RailwrightError as error:
                self.refused.append(Evidence(run.file, run.data.line, str(error).rstrip(".")))
        for log in runs.training:
            try:
                self.steps.append(self._steps(log))
            except RailwrightError as error:
                self.refused.append(Evidence(log.file, log.data.steps[0].line, str(error).rstrip(".")))
        for link in runs.links:
            self.refused.append(Evidence(link.file, link.data.line, "perftest is only checked for faults"))

    def _collective(self, reading: Reading[Run]) -> Collective:
        run, file = reading.data, reading.file
        result = next(filter(None, (self._results.get((file, row.line)) for row in run.rows)), None)
        _refuse(self._faults.in_collective(file, run.line, result.hosts if result else run.hosts))
        if not result or not (timings := against.timings(run)):
            raise RailwrightError("it has no times of one whole run")
        if not run.collective:
            raise RailwrightError("nothing says which collective it is. Name the file after it")
        if result.why_ungraded == SPLIT:
            raise RailwrightError("its ranks are split into groups, which the doctor cannot check for faults")
        algorithm = result.variant if result.variant in _FORCED else None
        for setting in run.settings:
            if setting.value and (
                setting.name == "NCCL_PROTO" or (setting.name == "NCCL_ALGO" and not algorithm)
            ):
                raise RailwrightError(
                    f"it sets {setting.name}={setting.value}, which the model cannot follow"
                )

        options, notes = against.as_it_ran(self._fabric, run, run.collective, self._options)
        network = Network(self._fabric, options)
        curve = network.curve(run.collective, against.groups_in(run, run.collective, network.job), algorithm)
        gpu = model_named(result.gpu or "", network.catalog)
        if gpu and network.catalog.gpus[gpu].architecture != network.gpu.architecture:
            raise RailwrightError(f"it ran on {result.gpu}, and the fabric has {network.gpu.title}")
        largest = max(timings)
        if _FARTHEST * result.time_s * 1e6 < curve.at(largest).time_us:
            raise RailwrightError(
                "it is over twice as fast as this fabric allows. Check the fabric and options"
            )
        self._check_bandwidth(result, network)
        self.notes += notes
        what = f"{run.collective}, {counted(network.job.ranks, 'rank')}, {counted(len(timings), 'size')}"
        times_us = {size: timing.time_us for size, timing in timings.items() if timing.time_us}
        return Collective(Evidence(file, run.line, what), curve, times_us)

    def _check_bandwidth(self, result: Result, network: Network) -> None:
        """The doctor's grade on the hosts that the fit uses, which the log itself may not name."""
        job = network.job
        hosts = tuple(self._fabric.hosts.name[job.hosts])
        placed = replace(result, hosts=hosts, host_count=len(hosts), per_host=int(job.gpus.min()))
        graded = grade(self._case, replace(placed, ranks=job.ranks, why_ungraded=""))
        reached = f"{result.evidence.note} is {graded.share:.0%} of what {graded.basis} gives"
        if graded.outcome == "not-graded":
            raise RailwrightError(f"the doctor cannot check it for a fault. {graded.basis}")
        if graded.outcome == "short":
            raise RailwrightError(f"the doctor finds low-bandwidth: {reached}")
        if graded.outcome == "unclear":
            self.notes.append(
                warning(
                    "Some runs are low, but within the model's error. To rule out a fault, give this command "
                    "what `railwright collect` gathers on their hosts too."
                )
            )

    def _steps(self, reading: Reading[StepTimes]) -> Steps:
        log, job = reading.data, self._network.job
        _refuse(self._faults.in_steps(reading.file, list(self._fabric.hosts.name[job.hosts])))
        if self._job is None or self._step_s is None:
            raise RailwrightError("step times need --job, the job that they are of")
        if log.work != "step":
            raise RailwrightError(f"it gives {log.work}s a second, and not the time of a step")
        step = log.typical
        if (reading.file, step.line) not in self._results:
            raise RailwrightError("it has only the first readings of a progress bar")
        if step.batch not in (None, self._job.global_batch):
            raise RailwrightError(
                f"its global batch is {step.batch:,}, and the job's {self._job.global_batch:,}"
            )
        if (world := logged_world(self._case)) and world.size != job.ranks:
            raise RailwrightError(
                f"it is of {counted(world.size, 'rank')}, and the job has {job.ranks:,}. Give its --hosts"
            )
        took = f"a typical step takes {format_time(step.time_s)}"
        if not 1 / _FARTHEST <= step.time_s / self._step_s <= _FARTHEST:
            raise RailwrightError(
                f"{took}, and the model gives {format_time(self._step_s)}. No stack explains so much: check "
                "the job and its hosts, or look for a fault"
            )
        return Steps(Evidence(reading.file, step.line, took), step.time_s)


def _refuse(finding: Finding | None) -> None:
    if finding:
        seen = finding.evidence[0]
        raise RailwrightError(f"the doctor finds {finding.rule} ({seen.file}:{seen.line}). {finding.summary}")
