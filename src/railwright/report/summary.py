"""The answer that a report opens with: what to repair first, or else what is bought and how it performs."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from railwright.base import hostlist
from railwright.base.errors import counted
from railwright.base.units import format_size
from railwright.doctor import wording
from railwright.doctor.result import Diagnosis
from railwright.fabric.conditions import describe
from railwright.fabric.wording import TRANSPORT_NAMES, node_counts
from railwright.report import punch_list
from railwright.report.bandwidth import limit_words
from railwright.report.page import Link, Section, Text, Tile
from railwright.report.parts import cost_tile, power_tile
from railwright.report.punch_list import Task, finding_link
from railwright.report.scenarios import tone_of
from railwright.report.step import step_tile
from railwright.report.study import PREDICTIONS, Study
from railwright.snapshot.rates import slow_links

Fields = Iterator[tuple[str, Text]]

_MOST_OTHERS = 3
_FEW_PLACES = 4
_LEAST_MATCHED = 2 / 3  # of the links that could be checked


def summary_section(study: Study) -> Section:
    """The answer, its figures, and any part that failed."""
    parts = [
        Section(f"Could not be computed: {part[0].lower()}{part[1:]}", [why], tone="warning")
        for part, why in study.failed.items()
    ]
    work = [task for task in study.tasks if task.is_work and not (task.finding and task.finding.silenced)]
    if not (study.diagnosis or work):
        tiles = [cost_tile(study.bill), power_tile(study.bill)] if study.bill else []
        tiles += _predicted_tiles(study)
        fields = [*_fabric_fields(study), *_more_fields(study)]
        return Section("Summary", lead=_fabric_lead(study), tiles=tiles, fields=fields, parts=parts)
    if work:
        first = next(filter(_is_urgent, work), work[0])
        lead, fields = _fault_lead(first, work), list(_fault_fields(study, first, work))
    else:
        assert study.diagnosis
        lead, fields = _verdict(study.diagnosis), list(_verdict_fields(study, study.diagnosis))
    known = [task for task in study.tasks if task.is_work and task.finding and task.finding.silenced]
    fields += _listed("Known", known)
    if tiles := list(_predicted_tiles(study)):
        parts.insert(0, Section("Predicted performance", tiles=tiles))
    return Section(
        "Summary", lead=lead, fields=[*_mismatch(study), *fields, *_more_fields(study)], parts=parts
    )


def _mismatch(study: Study) -> Fields:
    if (found := study.verification) and found.matched < _LEAST_MATCHED * (
        found.planned - len(found.unverified)
    ):
        yield "Check first", "Many planned links do not match. Is the dump of the cluster in the plan?"


def _is_urgent(task: Task) -> bool:
    return task.finding.recommended.action != "leave" if task.finding else task.tone != "info"


def _fault_lead(first: Task, work: Sequence[Task]) -> str:
    if finding := first.finding:
        places = len(finding.places)
        return finding.summary + (f" It was found in {places:,} places." if places > _FEW_PLACES else "")
    repairs = sum(len(task.repairs) for task in work)
    return f"The cabling differs from the plan, and needs {counted(repairs, 'repair')}."


def _impact(study: Study, task: Task) -> Text:
    finding, impact = task.finding, f"{task.impact[0].upper()}{task.impact[1:]}"
    if not (finding and study.diagnosis):
        return f"{impact}."
    if finding.slowdown is not None:
        impact += f", for {study.diagnosis.priced_for}. {finding.price_note or ''}".rstrip()
    elif finding.price_note and not finding.stops_job:
        impact = finding.price_note
    elif not (finding.stops_job or study.diagnosis.priced_for):
        impact += ": that needs the design as the fabric, or `--node` and a dump."
    else:
        impact += f". {finding.price_note or ''}".rstrip()
    return f"{impact} ", finding_link(task.number), " has the evidence."


def _fault_fields(study: Study, first: Task, work: Sequence[Task]) -> Fields:
    diagnosis, others = study.diagnosis, [task for task in work if task is not first]
    yield "Where", first.where(study.places)
    yield "Impact", _impact(study, first)
    which = "" if first is work[0] else f" (No. {first.number} of the punch list.)"
    yield "Do first", first.action(diagnosis) + which
    if diagnosis and set(diagnosis.drain) - set(first.finding.recommended.hosts if first.finding else ()):
        yield "Hosts to drain", hostlist.brief(diagnosis.drain)
    yield from _listed("Also", others)
    if others:
        every = sum(task.is_work for task in study.tasks)
        yield "", (Link("The punch list", punch_list.ANCHOR), f" has all {every:,}, in order.")
    if diagnosis and (diagnosis.verdict != "faults" or diagnosis.next_test):
        yield (
            "Diagnosis",
            diagnosis.conclusion if first.finding else f"Apart from the cabling: {diagnosis.conclusion}",
        )
        yield "Next test", diagnosis.next_test or ""


def _listed(label: str, tasks: Sequence[Task]) -> Fields:
    for index, task in enumerate(tasks[:_MOST_OTHERS]):
        what = task.action(None)
        if task.finding:
            what = f"{task.finding.summary} [{wording.where_words(task.finding)}]"
        yield "" if index else label, (Link(f"No. {task.number}", task.anchor), f" ({task.impact}): {what}")


def _verdict(diagnosis: Diagnosis) -> str:
    if diagnosis.verdict == "fine" or wording.silenced_lines(diagnosis):
        return diagnosis.conclusion
    return "Cannot tell whether the network is fine."


def _verdict_fields(study: Study, diagnosis: Diagnosis) -> Fields:
    yield "Why", "" if _verdict(diagnosis) == diagnosis.conclusion else diagnosis.conclusion
    yield "Next test", diagnosis.next_test or ""
    yield "Checked", wording.coverage_words(diagnosis)


def _fabric_lead(study: Study) -> str:
    if not (summary := study.summary):
        return "The cabling matches the plan."
    backend, name = summary.backend, TRANSPORT_NAMES[summary.backend.transport]
    switches = counted(backend.switches, f"{name} switch", f"{name} switches")
    links = counted(backend.host_links + backend.switch_links, "link")
    size = counted(summary.hosts, "host")
    if summary.gpus:
        size = f"{counted(summary.gpus, 'GPU')} ({node_counts(summary)})"
    return f"{size}, on a backend of {switches} and {links}."


def _fabric_fields(study: Study) -> Fields:
    if study.fabric and (slow := int(slow_links(study.fabric).sum())):
        count = counted(slow, "link runs", "links run")
        yield (
            "Slow links",
            f"{count} slower than similar links. Give the dump as `--evidence` too, to diagnose it.",
        )


def _more_fields(study: Study) -> Fields:
    if study.verification:
        yield "Cabling", punch_list.cabling_words(study.verification)
    if study.fabric and (faults := describe(study.options.conditions, study.fabric)):
        yield "What-ifs", " ".join(faults)
    if study.prediction:
        yield "Bandwidth limit", limit_words(study, study.prediction.bottleneck)
    if study.predictions or study.trainings:
        yield "Note", study.left_out
    yield "No predictions", study.absent.get(PREDICTIONS, "")


def _predicted_tiles(study: Study) -> Iterator[Tile]:
    for label, training in study.trainings:
        tile = step_tile(training, label)
        if training.fits_in_memory:
            yield replace(tile, tone=tone_of(label))
        else:
            yield replace(tile, note="but the job does not fit in memory", tone="error")
    for label, prediction in study.predictions:
        row, name = prediction.rows[-1], f"busbw {label}" if label else "Predicted busbw"
        what = (
            f"{prediction.collective} of {format_size(row.size_bytes)} on {counted(prediction.ranks, 'GPU')}"
        )
        yield Tile(name, f"{row.busbw_gbs:,.1f} GB/s", what, tone_of(label))
