"""Hold each link to written criteria."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from railwright.acceptance import checks
from railwright.acceptance.bandwidth import Flows
from railwright.acceptance.criteria import Criteria, read_criteria
from railwright.acceptance.links import Site, Subject, dumped_links, planned_links, undumped_links
from railwright.acceptance.result import CABLING, WORST_FIRST, Acceptance, Check, LinkVerdict, Total, Verdict
from railwright.acceptance.sheet import write_sheet
from railwright.base.collector import paused_collector
from railwright.base.errors import RailwrightError, counted, listed, unknown
from railwright.base.files import PathLike
from railwright.base.notes import warning
from railwright.base.outputs import one_run
from railwright.base.units import format_rate, format_time
from railwright.doctor.diagnose import case_of
from railwright.doctor.facts.case import Case
from railwright.fabric.lookup import chosen_links
from railwright.fabric.model import Fabric
from railwright.load import load_name_map, load_observed
from railwright.records.plans import Aliases
from railwright.snapshot.places import Locator
from railwright.verify.verify import compared, matching_notes

_ROUTINGS = ("static", "adaptive")
_NOT_THERE = Check("untested")  # the link's cabling gives the reason


class _Criterion(NamedTuple):
    name: str
    requirement: str
    check: Callable[[Subject], Check | None]


@one_run()
@paused_collector()
def accept(
    *paths: PathLike,
    criteria: PathLike | Mapping[str, Any],
    fabric: Fabric | PathLike | None = None,
    links: str | Iterable[str] = (),
    names: PathLike | None = None,
    routing: str | None = None,
    catalog: PathLike | None = None,
    output: PathLike | None = None,
) -> Acceptance:
    """Pass, fail or untested for each link of the plan `fabric`, or else of the dump among the evidence.

    `links` chooses some of them, each by a port. `names` is a name map, as for `verify_cabling`. `routing` is
    "static" if the switches follow their tables. `output` is the sheet to sign, as .xlsx or .csv.
    """
    wanted = read_criteria(criteria, fabric is not None)
    if routing not in (None, *_ROUTINGS):
        raise unknown("routing", str(routing), _ROUTINGS)
    if not paths:
        raise RailwrightError("there is no evidence to accept on. `railwright collect` gathers some.")
    site, subjects, notes = _subjects(case_of(paths, catalog=catalog, routing=routing), fabric, names)
    if links := [links] if isinstance(links, str) else list(links):
        chosen = _chosen(site, subjects, links)
        notes.append(warning(f"This covers only {len(chosen):,} of the {counted(len(subjects), 'link')}."))
        subjects = chosen
    if not subjects:
        raise RailwrightError("there is no backend link to accept.")
    listed_criteria = list(_criteria(site, wanted))
    judged = [_judged(one, listed_criteria) for one in subjects]
    judged.sort(key=lambda link: WORST_FIRST.index(link.verdict))
    cabled = "up, between the planned ports" if site.case.given else "up"
    requirements = {CABLING: cabled} | {one.name: one.requirement for one in listed_criteria}
    totals = tuple(
        _total(name, requirement, (link.checks[name].verdict for link in judged if name in link.checks))
        for name, requirement in requirements.items()
    )
    total = _total("links", "every criterion", (link.verdict for link in judged))
    title = wanted.title or (site.case.given.name if site.case.given else "")
    notes += _evidence_notes(site)
    result = Acceptance(title, total.passed == len(judged), total, totals, tuple(judged), tuple(notes))
    if output is not None:
        write_sheet(result, output)
    return result


def _subjects(
    case: Case, plan: Fabric | PathLike | None, names: PathLike | None
) -> tuple[Site, list[Subject], list[str]]:
    snapshot, cabling = case.snapshot, case.snapshot.cabling
    if plan is None:
        if not cabling:
            why = "".join(f" {sentence}" for sentence in snapshot.unread_wiring[:1])
            raise RailwrightError(
                f"nothing lists the links. Add a dump, such as ibnetdiscover's, or give --fabric.{why}"
            )
        site = Site(case, cabling.locator)
        note = "The links are the dump's. A cable that is missing or in a wrong port shows only with a plan."
        return site, list(dumped_links(site)), [note]
    if not cabling:
        plan = plan if isinstance(plan, Fabric) else load_observed(plan, catalog_file=case.catalog_file)[0]
        site = Site(replace(case, given=plan), Locator(plan))
        return site, list(undumped_links(site)), []
    aliases, notes = (Aliases(), []) if names is None else load_name_map(names)
    both = compared(plan, cabling.fabric, snapshot, aliases, case.catalog_file)
    site = Site(replace(case, given=both.plan.fabric), cabling.locator)
    if (
        extra := sum(end not in both.planned and far not in both.planned for end, far in both.real.items())
        // 2
    ):
        notes.append(
            warning(f"{counted(extra, 'link is', 'links are')} not in the plan, and not on this sheet.")
        )
    return site, list(planned_links(site, both)), [*notes, *matching_notes(both.matching, 0)]


def _chosen(site: Site, subjects: list[Subject], names: Iterable[str]) -> list[Subject]:
    """The links that these name in the plan or in the dump, whose names may differ."""
    planned, real = set[int | None](), set[int]()
    for name in names:
        errors = []
        for fabric, found in ((site.case.given or site.fabric, planned), (site.fabric, real)):
            try:
                found.update(chosen_links(fabric, name))
            except RailwrightError as error:
                errors.append(error)
        if len(errors) > 1:
            raise errors[0]
    return [one for one in subjects if one.link in planned or any(row // 2 in real for row in one.rows)]


def _criteria(site: Site, wanted: Criteria) -> Iterator[_Criterion]:
    needs_both = wanted.ends == "both"
    where = "at both ends" if needs_both else "at one end or both"

    def by_end(check: Callable[..., Any], *arguments: object, both: bool = needs_both) -> Any:
        return partial(checks.at_ends, at_end=partial(check, site, *arguments), needs_both=both)

    if rate := wanted.rate:
        words = "as planned" if rate == "planned" else f"at least {format_rate(rate)}"
        yield _Criterion("rate", words, partial(checks.rate, site, rate))
    for part, allowed in wanted.firmware:
        if allowed:
            words = " or ".join(map(str, allowed)) + (f", {where}" if part == "module" else "")
            check = by_end(checks.firmware, part, allowed, both=needs_both or part != "module")
            yield _Criterion(f"{part} firmware", words, check)
    for kind, limit in wanted.ber:
        if limit:
            words = "within NVIDIA's limit" if limit == "nvidia" else f"at most {limit:g}"
            yield _Criterion(f"{kind} BER", f"{words}, {where}", by_end(checks.ber, kind, limit))
    if soak := wanted.soak:
        most = f"{counted(soak.flaps, 'flap')} and {counted(soak.errors, 'error')}"
        words = f"at least {format_time(soak.time_s)} with at most {most}, {where}"
        yield _Criterion("soak", words, by_end(checks.soak, soak))
    if least := wanted.bandwidth:
        words = format_rate(least.gbps) if least.gbps else f"{100 * least.share:g}% of the line rate"
        yield _Criterion("bandwidth", f"at least {words}, each way", partial(Flows(site).check, least))


def _judged(link: Subject, criteria: list[_Criterion]) -> LinkVerdict:
    found = {CABLING: link.cabling}
    for name, _, check_of in criteria:
        if check := check_of(link) if link.rows else _NOT_THERE:
            found[name] = check
    verdicts = {check.verdict for check in found.values()}
    return LinkVerdict(link.ends, link.places, next(one for one in WORST_FIRST if one in verdicts), found)


def _total(name: str, requirement: str, verdicts: Iterable[Verdict]) -> Total:
    counts = Counter(verdicts)
    return Total(name, requirement, counts["pass"], counts["fail"], counts["untested"])


def _evidence_notes(site: Site) -> Iterator[str]:
    snapshot = site.case.snapshot
    if files := list(site.unplaced):
        yield warning(
            f"{counted(len(files), 'file has', 'files have')} a reading or a run that fits no one link: "
            f"{listed(files, 3)}. Save the command with its output, and name a run's server by its host."
        )
    if any(source.swept_ports is not None for source in snapshot.counter_sources):
        yield "ibqueryerrors leaves out clean ports, and ports that were cleared. Its silence passes no soak."
    for sentences in (snapshot.unread, [line.sentence for line in snapshot.warnings]):
        if sentences:
            more = f" `railwright inspect` lists {len(sentences) - 1:,} more." if sentences[1:] else ""
            yield warning(f"{sentences[0].rstrip('.')}.{more}")
