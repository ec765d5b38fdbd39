"""Write one offline page for a design, an imported fabric or a diagnosis."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Unpack

from railwright.base.errors import counted
from railwright.base.files import PathLike
from railwright.base.outputs import one_run, reserve
from railwright.base.result import Result
from railwright.catalog.user import load_catalog
from railwright.collectives.options import Options
from railwright.doctor.result import Diagnosis
from railwright.fabric.conditions import health_under
from railwright.fabric.model import Fabric
from railwright.report import overview
from railwright.report.bandwidth import bandwidth_section
from railwright.report.fabric_map import map_section
from railwright.report.findings import findings_section
from railwright.report.floor import floor_section
from railwright.report.hang import hang_section
from railwright.report.marks import marks_on
from railwright.report.observed import with_observed_rates
from railwright.report.page import Section, write_page
from railwright.report.parts import parts_section
from railwright.report.places import Places
from railwright.report.punch_list import punch_list_section
from railwright.report.step import step_section
from railwright.report.study import Study, complete
from railwright.report.summary import summary_section
from railwright.snapshot.model import Snapshot, read_snapshot
from railwright.training.train import Placement
from railwright.verify.verify import Verification


@dataclass(frozen=True)
class Report(Result):
    """What `write_report` wrote."""

    path: str
    sections: tuple[str, ...]
    absent: dict[str, str]  # why, for each part that does not apply
    failed: dict[str, str]  # why, for each that applies and could not be computed


@one_run()
def write_report(
    fabric: Fabric | None,
    path: PathLike,
    *,
    job: PathLike | Mapping[str, Any] | None = None,
    collective: str = "all_reduce",
    against: PathLike | None = None,
    evidence: PathLike | Sequence[PathLike] | Snapshot = (),
    diagnosis: Diagnosis | None = None,
    plan: Fabric | PathLike | None = None,
    verification: Verification | None = None,
    node: str | None = None,
    catalog: PathLike | None = None,
    title: str | None = None,
    **placement: Unpack[Placement],
) -> Report:
    """Write a page of all that applies. A part that cannot be computed gives its reason on the page.

    `evidence` is diagnosed unless there is a `diagnosis`, and its nccl-tests runs are charted, as is the log
    `against`. A dump in the evidence is drawn on the map, and is checked against `plan` or else the fabric,
    unless there is a `verification`. Without a fabric, that dump is the fabric, with `node` in its hosts.
    The other keywords are those of `train`.
    """
    reserve(path)
    paths = [evidence] if isinstance(evidence, str | os.PathLike) else evidence
    snapshot = paths if isinstance(paths, Snapshot) else None
    if paths and not isinstance(paths, Snapshot):
        parts = load_catalog(catalog)
        snapshot = read_snapshot(list(paths), parts, None if node is None else parts.nodes[node])
    options = Options(**placement)
    study = Study(options, collective, job, against, snapshot, plan, catalog, fabric, diagnosis, verification)
    complete(study)
    sections = list(_sections(study))
    sections.insert(0, summary_section(study))
    write_page(path, title or (f"{fabric.name}: network report" if fabric else "Network diagnosis"), sections)
    return Report(str(path), tuple(section.heading for section in sections), study.absent, study.failed)


def _sections(study: Study) -> Iterator[Section]:
    """With evidence or repairs, the work comes first. Otherwise, what is bought and how it performs."""
    drawings, performance = list(_drawings(study)), list(_performance(study))
    parts = [parts_section(study.bill)] if study.bill else []
    if study.diagnosis or study.tasks:
        yield from (*_work(study), *drawings, *performance, *parts)
    else:
        yield from (*parts, *performance, *drawings, *_work(study))
    if study.summary:
        yield overview.fabric_section(study.summary)
    if (assumptions := overview.assumptions_section(study)).parts:
        yield assumptions
    if study.absent:
        yield Section("Not shown", fields=list(study.absent.items()))


def _work(study: Study) -> Iterator[Section]:
    diagnosis, places = study.diagnosis, study.places
    if study.verification or any(task.is_work for task in study.tasks):
        yield punch_list_section(study.tasks, places, diagnosis, study.verification)
    if diagnosis:
        if hang := hang_section(diagnosis, study.snapshot, places):
            yield hang
        yield findings_section(diagnosis, study.tasks, places)


def _drawings(study: Study) -> Iterator[Section]:
    """The map and the floor plan. Places link to those that could be drawn."""
    observed, places, diagnosis = study.observed, study.places, study.diagnosis
    if not (study.fabric and observed and places):
        return
    health = observed.health(health_under(study.options.conditions, study.fabric))
    marks = marks_on(observed.fabric, health, study.tasks)
    if diagnosis:
        health = with_observed_rates(health, places, diagnosis, study.snapshot)
    prediction = observed.prediction(study.prediction) if study.prediction else None
    with study.attempt("Fabric map"):
        drawn = map_section(
            observed.fabric,
            health,
            marks,
            prediction,
            study.load,
            by_health=bool(study.tasks),
            planned_gbps=observed.designed_gbps(study.fabric),
        )
        yield replace(drawn, paragraphs=[*_what_is_drawn(study, places), *drawn.paragraphs])
        places.viewers.add("map")
    if study.design and study.bill:
        yield floor_section(study.design)
        places.viewers.add("floor")


def _what_is_drawn(study: Study, places: Places) -> Iterator[str]:
    sentences = []
    if places.real is not study.fabric:
        sentences.append("The cables and their rates are those in the evidence.")
        if study.verification and (unseen := len(study.verification.unverified)):
            links = counted(unseen, "planned link")
            sentences.append(f"The map leaves out {links} that the evidence does not show.")
    elif study.diagnosis and places.real.spec:
        sentences.append(
            "The evidence has no dump of the wiring, so the cables are as designed. A link has its "
            "designed rate unless a finding gives another."
        )
    if study.guessed:
        sentences.append(study.guessed)
    if study.load and (label := study.predictions[0][0]):
        sentences.append(f"The load is {label}.")
    if sentences:
        yield " ".join(sentences)


def _performance(study: Study) -> Iterator[Section]:
    if study.predictions or study.comparisons:
        yield bandwidth_section(study)
    if study.trainings:
        yield step_section(study)
