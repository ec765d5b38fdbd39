"""Everything that a report shows, worked out once. A result that cannot be had leaves its reason."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from railwright.base.errors import RailwrightError, listed, unknown
from railwright.base.files import PathLike
from railwright.base.progress import tracked
from railwright.catalog.user import catalog_of
from railwright.collectives.against import measured_run
from railwright.collectives.algorithms.pattern import COLLECTIVES
from railwright.collectives.network import Network
from railwright.collectives.options import Options, routing_of
from railwright.collectives.predict import predict
from railwright.collectives.result import Prediction
from railwright.design.bill import Bill, bill_of_materials
from railwright.doctor.diagnose import diagnosis_of
from railwright.doctor.effects import DeadLink, LossyLink, SlowLink
from railwright.doctor.facts.case import Case
from railwright.doctor.impact.timer import Collective
from railwright.doctor.result import Diagnosis
from railwright.doctor.rule import rule_named
from railwright.doctor.workings import Workings
from railwright.fabric.conditions import health_under
from railwright.fabric.model import Fabric
from railwright.fabric.summary import Summary, summarize
from railwright.fabric.table import NONE
from railwright.load import load_fabric
from railwright.records.plans import Aliases
from railwright.report.link_load import LinkLoad, link_load
from railwright.report.measured import Comparison, Log, compared, similar_runs
from railwright.report.observed import Observed, planned_ports, with_design
from railwright.report.places import Places
from railwright.report.punch_list import Task, tasks_of
from railwright.report.scenarios import Scenario, scenarios_of
from railwright.snapshot.model import Snapshot
from railwright.training.result import Training
from railwright.training.spec import read_job
from railwright.training.train import train
from railwright.verify import comparison, verify
from railwright.verify.renaming import with_reported_names
from railwright.verify.verify import Verification

PREDICTIONS = "Predicted bandwidth and load"

_NOT_VERIFIED = "The cabling was not checked. That needs a dump, and a design or `--plan`."
_SIZES = "1K:8G"
_MOST_COMPARED = 6


@dataclass
class Study:
    """The arguments of `write_report`, and then the results that `complete` fills in."""

    options: Options
    collective: str
    job: PathLike | Mapping[str, Any] | None
    against: PathLike | None
    snapshot: Snapshot | None  # of the evidence
    plan: Fabric | PathLike | None
    catalog: PathLike | None
    fabric: Fabric | None  # that predictions are made on
    diagnosis: Diagnosis | None
    verification: Verification | None
    design: Fabric | None = None  # the fabric or the plan, whichever has racks
    observed: Observed | None = None
    places: Places | None = None
    tasks: list[Task] = field(default_factory=list)
    summary: Summary | None = None
    bill: Bill | None = None
    predictions: list[tuple[str, Prediction]] = field(default_factory=list)  # with each scenario's label
    load: LinkLoad | None = None  # of the first prediction, on the observed fabric
    trainings: list[tuple[str, Training]] = field(default_factory=list)
    comparisons: list[Comparison] = field(default_factory=list)
    runs_left_out: int = 0
    absent: dict[str, str] = field(default_factory=dict)  # why, for each part that does not apply
    failed: dict[str, str] = field(default_factory=dict)  # why, for each that applies and has no answer

    @contextmanager
    def attempt(self, part: str) -> Iterator[None]:
        """Record an error inside as the reason why this part failed, and carry on."""
        try:
            yield
        except RailwrightError as error:
            self.failed[part] = str(error)

    @property
    def prediction(self) -> Prediction | None:
        """That of the worst state that has one."""
        return self.predictions[0][1] if self.predictions else None

    @property
    def workings(self) -> Workings:
        """The doctor's, unless it timed the job on another fabric."""
        workings = self.diagnosis.workings if self.diagnosis else Workings()
        if workings.with_all and self.fabric:
            timed = workings.with_all.faulty.fabric
            if not np.array_equal(timed.devices.name[: len(self.fabric.devices)], self.fabric.devices.name):
                return Workings()
        return workings

    @property
    def left_out(self) -> str:
        """A sentence on the faults that the predictions do not have. Empty if there are none."""
        modelled, stopping, others = self.workings.modelled, list[str](), list[str]()
        for task in self.tasks:
            if not (finding := task.finding):
                is_in_fabric = self.places is not None and self.places.real is self.fabric
                if not is_in_fabric and task.repairs[0].impact != "harmless":
                    others.append(str(task.number))
            elif (
                task.is_work
                and task.number - 1 not in modelled
                and rule_named(finding.rule).area != "results"
            ):
                stops = finding.stops_job and finding.severity == "error"
                (stopping if stops else others).append(str(task.number))
        sentences = []
        if stopping:
            sentences.append(
                f"The job cannot run until no. {listed(stopping, 8)} of the punch list "
                f"{'are' if stopping[1:] else 'is'} repaired. The predictions are for after that."
            )
        if others:
            sentences.append(f"The predictions leave out no. {listed(others, 8)} of the punch list.")
        return " ".join(filter(None, (*sentences, self.guessed)))

    @property
    def guessed(self) -> str:
        """A sentence on the faulty ports that were timed on a link which may be another of their host's."""
        workings, places = self.workings, self.places
        ports = {
            f"{port.host} {port.label}".strip(): None
            for index in workings.modelled
            for _, port, effect in workings.ports[index]
            if isinstance(effect, SlowLink | DeadLink | LossyLink) and not port.is_non_backend
            if places and not places.rows(port) and (port.is_vague or places.real.spec)
        }
        if not ports:
            return ""
        return (
            f"The evidence does not say which of the map's links is at {listed(list(ports), 4)}. The "
            "predictions take one of the same host, and the map shows no change of its rate."
        )


def complete(study: Study) -> None:
    """Compute every result. Input that cannot be read is refused before any long work."""
    runs = _read(study)
    _check(study)
    for work in tracked((_observe, _diagnose, _count, _predict, _train), "Working out the report"):
        work(study)
    study.tasks = tasks_of(study.places, study.diagnosis, study.verification)
    study.runs_left_out = sum(len(similar) for similar, _ in runs[_MOST_COMPARED:])
    setups = study.workings.with_all
    repaired = setups.repaired.fabric if setups else study.fabric
    study.comparisons = [
        compared(repaired, study.options, similar, asked=asked) for similar, asked in runs[:_MOST_COMPARED]
    ]


def _read(study: Study) -> list[tuple[list[Log], bool]]:
    """Groups of similar runs, and whether they were asked for. A dump can supply a missing fabric."""
    runs = []
    if study.collective not in COLLECTIVES:
        raise unknown("collective", study.collective, COLLECTIVES)
    if study.against is not None:
        run = measured_run(study.against, study.collective)
        runs.append(([Log(str(study.against), run, study.collective)], True))
    if snapshot := study.snapshot:
        runs += [(similar, False) for similar in similar_runs(snapshot)]
        if study.fabric is None and snapshot.cabling:
            study.fabric = snapshot.cabling.fabric
        elif study.fabric:
            study.fabric = with_reported_names(study.fabric, snapshot, study.options.hosts)
    return runs


def _check(study: Study) -> None:
    fabric, options = study.fabric, study.options
    if fabric is None:
        if study.diagnosis is None and study.verification is None and not study.snapshot:
            raise RailwrightError("there is nothing to report. Give a fabric, evidence or a diagnosis.")
        return
    routing_of(fabric, options)
    health_under(options.conditions, fabric)
    if options.hosts is not None:
        fabric.names.hosts.select(options.hosts)
    if study.job is not None:
        read_job(study.job, catalog_of(fabric))


def _observe(study: Study) -> None:
    """Check the real wiring against the plan, or else against the fabric, and make the fabric to draw."""
    if not (fabric := study.fabric):
        if study.verification is None:
            study.absent["Repairs"] = _NOT_VERIFIED
        return
    cabling = study.snapshot.dumped_cabling if study.snapshot else None
    real, snapshot = (cabling.fabric, study.snapshot) if cabling else (fabric, None)

    def against(plan: Fabric | PathLike) -> comparison.Comparison | None:
        with study.attempt("Repairs"):
            return verify.compared(plan, real, snapshot, Aliases(), study.catalog)
        if not isinstance(plan, Fabric):
            load_fabric(plan, catalog=study.catalog)  # to refuse one that cannot be read
        return None

    with_fabric = None if real is fabric else against(fabric)
    both = with_fabric if study.plan is None else against(study.plan)
    if both and study.verification is None:
        with study.attempt("Repairs"):
            found = verify.verification_of(both, snapshot)
            # An imported fabric may be this very dump, and then a match proves nothing.
            if found.repairs or fabric.spec or study.plan is not None:
                study.verification = found
    if study.verification is None and "Repairs" not in study.failed:
        study.absent["Repairs"] = _NOT_VERIFIED

    plans = [one for one in (with_fabric, both) if one]
    racked = [one for one in plans if len(one.plan.fabric.racks)]
    drawn = real
    if plans and not real.spec:
        repairs = study.verification.repairs if study.verification else ()
        drawn = with_design((racked or plans)[0], {port for one in repairs for port in one.ports})
    ports = np.arange(len(real.ports)) if real is fabric else np.full(len(real.ports), NONE)
    study.observed = Observed.of(drawn, fabric, planned_ports(with_fabric) if with_fabric else ports)
    study.places = Places(drawn, real, both)
    study.design = racked[0].plan.fabric if racked and not fabric.spec else fabric


def _diagnose(study: Study) -> None:
    """If the job cannot run, slowdowns are for an all-reduce. Failing that, there are none."""
    snapshot, options = study.snapshot, study.options
    if study.diagnosis is not None:
        return
    if snapshot is None:
        study.absent["Findings"] = "Nothing was diagnosed. `--evidence` gives saved output to diagnose."
        return
    if study.fabric and study.fabric.host_gpus.any():
        job_options = {
            name: value
            for name, value in vars(options).items()
            if name not in ("hosts", "conditions") and value != getattr(Options(), name)
        }
        case = Case(snapshot, study.fabric, study.catalog)
        placed = replace(case, hosts=options.hosts, routing=options.routing, job_options=job_options)
        with study.attempt("Impact of findings for this job"):
            study.diagnosis = diagnosis_of(replace(placed, job=study.job))
            return
        for simpler in (placed, case):
            with suppress(RailwrightError):
                study.diagnosis = diagnosis_of(simpler)
                return
    study.diagnosis = diagnosis_of(Case(replace(snapshot, node=None), catalog_file=study.catalog))


def _count(study: Study) -> None:
    if not (study.fabric and (design := study.design)):
        study.absent["Map and predictions"] = "They need a fabric: `--fabric`, or a dump in the evidence."
        return
    study.summary, part = summarize(study.fabric), "Floor plan, parts and cost"
    if not design.constraint and not len(design.racks):
        study.absent[part] = "An imported fabric has wiring alone. A design spec has racks and parts."
        return
    with study.attempt(part):
        study.bill = bill_of_materials(design)


def _attempts(study: Study, part: str, scenarios: list[Scenario]) -> Iterator[tuple[Scenario, str]]:
    """Each scenario, with the name of its part of the report. The first has the plain name."""
    for index, scenario in enumerate(scenarios):
        yield scenario, f"{part}, {scenario.label}" if index else part


def _predict(study: Study) -> None:
    fabric, part, workings = study.fabric, PREDICTIONS, study.workings
    if not (fabric and study.observed):
        return
    if not fabric.host_gpus.any():
        study.absent[part] = (
            "A dump does not say what is inside its hosts. `--node dgx-h100` or the similar does."
        )
        return
    is_timed = study.collective == "all_reduce" and not workings.is_training
    setups = workings.with_harmful if is_timed else workings.with_all
    scenarios = scenarios_of(fabric, study.options, setups, has_evidence=bool(study.diagnosis))
    for scenario, name in _attempts(study, part, scenarios):
        with study.attempt(name):
            algorithm = _algorithm(scenario, workings) if study.collective == "all_reduce" else None
            options = vars(scenario.options)
            prediction = predict(
                scenario.fabric, study.collective, sizes=_SIZES, algorithm=algorithm, **options
            )
            if not study.predictions and (study.observed.ports != NONE).any():
                study.load = study.observed.load(link_load(scenario.fabric, scenario.options, prediction))
            study.predictions.append((scenario.label, prediction))


def _algorithm(scenario: Scenario, workings: Workings) -> str | None:
    """The one that the doctor timed, where the hosts' settings rule out NCCL's own choice."""
    if workings.has_nvls:
        return workings.algorithm
    curve = Network(scenario.fabric, scenario.options).curve("all_reduce", None, workings.algorithm)
    without_nvls = curve.among(lambda algorithm: not algorithm.uses_nvls)
    return without_nvls.at(Collective().size_bytes).shape.algorithm.name


def _train(study: Study) -> None:
    """A smaller job may miss the faults, so only the last scenario, which has none, is scaled."""
    fabric, workings = study.fabric, study.workings
    if fabric and study.job is None:
        study.absent["Training"] = "No job was given. `--job` adds its step time and scaling."
    elif fabric and study.job is not None:
        setups = workings.with_harmful if workings.is_training else workings.with_all
        scenarios = scenarios_of(fabric, study.options, setups, has_evidence=bool(study.diagnosis))
        for scenario, name in _attempts(study, "Training", scenarios):
            with study.attempt(name):
                scale = "strong" if scenario is scenarios[-1] else None
                training = train(scenario.fabric, study.job, scale=scale, **vars(scenario.options))
                study.trainings.append((scenario.label, training))
