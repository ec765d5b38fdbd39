"""One order of work: the doctor's findings with the cable repairs that belong to them, then the others."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from railwright.base import hostlist
from railwright.base.errors import counted, listed
from railwright.doctor import wording
from railwright.doctor.result import Diagnosis, Finding
from railwright.report.page import Cell, Link, Section, Table, Text
from railwright.report.places import Places, Spot
from railwright.verify.repairs import Repair
from railwright.verify.verify import Verification, tally

ANCHOR = "punch-list"

_MOST_ROWS = 2000
_CUT = f"These are the first {_MOST_ROWS:,}. `railwright verify -o` writes every repair."
_MOST_SPOTS = 4
_MOST_INSTRUCTIONS = 2
_EACH_CABLE = "Cable by cable"
_DRAIN = "Drain the host"  # how a rule's fix opens, where the advice has the host's name
_RULES = {  # that find the same fault as each kind of repair
    "degraded": ("link-degraded",),
    "swap": ("wrong-rail",),
    "move": ("wrong-rail",),
    "missing": ("port-down", "host-missing", "missing-uplinks"),
    "initializing": ("no-subnet-manager",),
}
_IMPACTS = {
    "not-found": "a host or switch is missing",
    "no-link": "no link",
    "wrong-rail": "on the wrong rail",
    "wrong-switch": "on the wrong switch",
    "slow": "a slow link",
    "unplanned": "not in the plan",
    "harmless": "harmless",
}


@dataclass(eq=False)
class Task:
    """One fault: a finding with any repairs that belong to it, or repairs that no finding covers."""

    number: int  # a finding's own; repairs follow the last warning
    finding: Finding | None
    spots: list[Spot]
    repairs: list[Repair] = field(default_factory=list)
    repair_spots: list[Spot] = field(default_factory=list)

    @property
    def is_work(self) -> bool:
        """A finding that is only information is not."""
        return not self.finding or self.finding.severity != "info"

    @property
    def tone(self) -> str:
        return self.finding.severity if self.finding else _tone_of(self.repairs[0])

    @property
    def anchor(self) -> str:
        return finding_link(self.number).anchor if self.finding else f"repair-{self.number}"

    @property
    def impact(self) -> str:
        if not self.finding:
            return _IMPACTS[self.repairs[0].impact]
        known = f"known issue {wording.silence_words(self.finding.silenced)}" if self.finding.silenced else ""
        return "; ".join(filter(None, (wording.cost_words(self.finding) or "not predicted", known)))

    def where(self, places: Places | None, most: int = _MOST_SPOTS) -> Text:
        """Its places, linked to the map and the floor where they have them."""
        impacts = {one.impact for one in self.repairs}  # only the plan knows where missing things belong
        if places and impacts == {"no-link"} and len(self.repair_spots) > most and len(self.repairs) > 1:
            return *places.words(
                self.repair_spots[:most], most
            ), f", and more: {len(self.repairs):,} cables in all"
        if places and impacts == {"no-link"}:
            return places.words(self.repair_spots, most)
        if places and impacts == {"not-found"}:
            return places.words(
                list({one.text: one for one in map(places.whole, self.repair_spots)}.values()), most
            )
        is_drawn = any(spot.is_drawn for spot in self.spots)
        if self.finding and not (places and is_drawn):
            return wording.where_words(self.finding)
        if not places:
            return listed(self.repairs[0].ports, most)
        if self.finding and len(self.spots) > most:
            return *places.words(self.spots[:most], most), f", and more: {_extent(self.finding)}"
        return places.words(self.spots, most)

    def action(self, diagnosis: Diagnosis | None) -> str:
        """What to do. A repair's instruction names the ports, so it replaces the rule's general advice."""
        steps = [one.instruction for one in self.repairs]
        if len(steps) > _MOST_INSTRUCTIONS:
            steps[1:] = [f'The table "{_EACH_CABLE}" has all {len(steps):,} repairs.']
        instructions = " ".join(steps)
        if not (self.finding and diagnosis):
            return instructions
        advice, fix = wording.advice_words(diagnosis, self.finding), instructions or self.finding.fix
        match self.finding.recommended.action:
            case "repair":
                return instructions or advice
            case "leave" if self.finding.stops_job:  # it follows from another fault, and that cannot wait
                return fix
            case "leave":
                return f"At the next maintenance: {fix}"
            case "drain" if self.finding.recommended.hosts and fix.startswith(_DRAIN):
                return advice.removesuffix(".") + fix.removeprefix(_DRAIN)
        return f"{advice} {fix}"


def _extent(finding: Finding) -> str:
    hosts = hostlist.brief(list({place.host for place in finding.places if place.host}))
    return counted(len(finding.places), "place") + (f" in all, on {hosts}" if hosts else " in all")


def finding_link(number: int) -> Link:
    """A link to the finding with this number, from 1."""
    return Link(f"Finding {number}", f"finding-{number}")


def _tone_of(repair: Repair) -> str:
    """A repair's severity, which sets its colour."""
    return {"not-found": "error", "no-link": "error", "harmless": "info"}.get(repair.impact, "warning")


def tasks_of(
    places: Places | None, diagnosis: Diagnosis | None, verification: Verification | None
) -> list[Task]:
    """Every finding in the doctor's order, and then the repairs that are left, the worst first."""
    tasks = []
    if diagnosis:
        for index, finding in enumerate(diagnosis.findings):
            ports = diagnosis.workings.ports_of(index)
            tasks.append(Task(index + 1, finding, places.of_finding(finding, ports) if places else []))
    work = [task for task in tasks if task.is_work]
    by_key: dict[tuple[str, object], list[Task]] = defaultdict(list)
    for task in work:
        assert task.finding
        for key in _finding_keys(places, task.finding, task.spots) if places else ():
            by_key[task.finding.rule, key].append(task)
    number, uncabled = len(work), dict[int | None, Task]()  # a host's missing cables are one task
    for repair in verification.repairs if verification else ():
        spots = places.of_repair(repair) if places else []
        keys = list(_repair_keys(places, repair, spots)) if places else []
        host = _uncabled_host(places, repair, spots) if places else None
        same = (task for key in keys for rule in _RULES.get(repair.kind, ()) for task in by_key[rule, key])
        if shared := Counter(same):
            found = shared.most_common(1)[0][0]
        elif host in uncabled:
            found = uncabled[host]
        else:
            number += 1
            tasks.append(found := Task(number, None, spots))
            if host is not None:
                uncabled[host] = found
        found.repairs.append(repair)
        found.repair_spots += spots
    return tasks


def _uncabled_host(places: Places, repair: Repair, spots: Sequence[Spot]) -> int | None:
    """The host that a missing cable belongs to, if it belongs to one."""
    if (repair.kind, repair.impact) != ("missing", "no-link"):
        return None
    return next((host for host in map(places.host_at, spots) if host is not None), None)


def _finding_keys(places: Places, finding: Finding, spots: Sequence[Spot]) -> Iterator[object]:
    """What a repair of the same fault shares with it. Its ends stand for a missing cable."""
    if finding.rule == "no-subnet-manager":
        yield "fabric"
    for spot in spots:
        if spot.port is not None:
            yield "link", spot.port // 2
            continue
        yield "port", spot.text
        if (host := places.host_at(spot)) is not None:
            yield "host", host
        elif finding.rule == "missing-uplinks":
            yield "uplinks", spot.device


def _repair_keys(places: Places, repair: Repair, spots: Sequence[Spot]) -> Iterator[object]:
    yield from (("link", spot.port // 2) for spot in spots if spot.port is not None)
    yield from (("port", spot.text) for spot in spots)
    for spot in spots:
        if (host := places.host_at(spot)) is not None:
            yield "host", host
        if repair.impact == "not-found":
            yield "port", places.whole(spot).text
            yield "host", places.host_at(spot.far or spot)
        if spot.joins_switches and spot.far:
            yield from (("uplinks", one.device) for one in (spot, spot.far) if one.device is not None)
    yield "fabric"


def cabling_words(verification: Verification) -> str:
    """How many planned links match. A slow link does, so those are counted too."""
    slow = sum(repair.kind == "degraded" for repair in verification.repairs)
    return tally(verification) + (f" {counted(slow, 'link is', 'links are')} slow." if slow else "")


def _each_cable(work: Sequence[Task], places: Places | None) -> Iterator[Section]:
    """The repairs of the tasks that have too many for their row."""
    every = [(task, one) for task in work if len(task.repairs) > _MOST_INSTRUCTIONS for one in task.repairs]
    rows: list[list[Cell]] = []
    for task, repair in every[:_MOST_ROWS]:
        alone = Task(task.number, None, spots := places.of_repair(repair) if places else [], [repair], spots)
        rows.append([task.number, repair.instruction, alone.where(places)])
    if rows:
        table = Table(("No.", "What to do", "Where"), rows)
        yield Section(_EACH_CABLE, [_CUT] if len(every) > _MOST_ROWS else [], table=table)


def punch_list_section(
    tasks: Sequence[Task],
    places: Places | None,
    diagnosis: Diagnosis | None,
    verification: Verification | None,
) -> Section:
    """The table of work, and what the check of the cabling found."""
    work = [task for task in tasks if task.is_work]
    rows: list[list[Cell]] = []
    for task in work[:_MOST_ROWS]:
        source = Link(task.finding.rule, task.anchor) if task.finding else f"cabling: {task.repairs[0].kind}"
        rows.append([task.number, task.action(diagnosis), task.where(places), task.impact, source])
    sentences = [] if work else ["The evidence shows no cable to repair."]
    if len(work) > _MOST_ROWS:
        sentences.append(_CUT)
    if diagnosis and diagnosis.priced_for and any(task.finding for task in work):
        sentences.append(f"Each impact is of that fault alone, on {diagnosis.priced_for}.")
    parts = list(_each_cable(work, places))
    if verification:
        sentences.append(f"Cabling: {cabling_words(verification)}")
        if verification.notes:
            is_whole = not verification.unverified
            parts.append(
                Section("Notes on the check of the cabling", items=verification.notes, folded=is_whole)
            )
    anchors = ["" if task.finding else task.anchor for task in work[:_MOST_ROWS]]
    header = "No.", "What to do", "Where", "Impact", "Finding"
    table = Table(header, rows, anchors=anchors) if rows else None
    return Section("Punch list", sentences, table=table, parts=parts, anchor=ANCHOR)
