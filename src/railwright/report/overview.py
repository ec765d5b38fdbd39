"""What closes a report: the fabric's counts and the assumptions."""

from collections.abc import Sequence

from railwright.fabric.summary import Summary
from railwright.fabric.wording import backend_fields, other_fields
from railwright.report.page import Section
from railwright.report.study import Study

_MODEL = (
    "A predicted figure comes from a model of the wiring, and is not a measurement. railwright's accuracy "
    "page gives its error against published runs."
)


def fabric_section(summary: Summary) -> Section:
    """The fabric's counts, as `show` prints them."""
    rules = Section("How the counts are derived", items=summary.rules, folded=True)
    fields = [*backend_fields(summary), *other_fields(summary)]
    return Section("Fabric", fields=fields, parts=[rules] if summary.rules else [])


def assumptions_section(study: Study) -> Section:
    """The assumptions, each listed once, under the first result that depends on it."""
    lists: dict[str, Sequence[str]] = {
        "The fabric": study.summary.notes if study.summary else (),
        "Predictions": (_MODEL, *study.prediction.assumptions) if study.prediction else (),
        "Training": (_MODEL, *study.trainings[0][1].assumptions) if study.trainings else (),
        "Findings": study.diagnosis.assumptions if study.diagnosis else (),
    }
    parts, said = [], set[str]()
    for heading, sentences in lists.items():
        if new := [sentence for sentence in sentences if sentence not in said]:
            parts.append(Section(heading, items=new))
            said.update(new)
    return Section("Assumptions", parts=parts)
