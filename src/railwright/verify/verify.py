"""Check the cabling against a plan or an earlier snapshot."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np

from railwright.base import hostlist
from railwright.base.errors import RailwrightError, counted
from railwright.base.files import PathLike
from railwright.base.notes import NoteCode, reworded, warning, with_code
from railwright.base.result import Result
from railwright.base.sheets import Cell, Sheet
from railwright.fabric.model import Fabric
from railwright.load import load_name_map, load_observed
from railwright.records.plans import Aliases
from railwright.snapshot.link_state import LinkState
from railwright.snapshot.links import LinkEnd
from railwright.snapshot.model import Snapshot
from railwright.verify import repairs
from railwright.verify.comparison import Comparison
from railwright.verify.differences import Cable, differences, swap_across_the_edge
from railwright.verify.match import Matching, best_matching
from railwright.verify.repairs import IMPACTS, Repair
from railwright.verify.side import End, Side
from railwright.verify.unseen import Reason, unverified_among, unverified_notes

# More links than this to devices that the plan lacks are the rest of the fabric, and not stray cables.
_STRAY_SHARE = 0.02
_STRAY_LINKS = 16
_MOST_CITED = 3

_PORTS_IN_A_CELL = 20


@dataclass(frozen=True)
class Verification(Result):
    """How the real cabling compares with a plan, and the repairs that it needs."""

    planned: int  # links
    matched: int  # planned links found between the planned ports, at any rate
    outside_plan: int  # real links in a part of the fabric that the plan does not cover
    matched_by: dict[str, int]  # devices: by GUID, name, name map or place
    repairs: tuple[Repair, ...]  # the worst first
    notes: tuple[str, ...]
    unverified: tuple[str, ...] = ()  # planned links that the evidence shows neither present nor missing

    _TABLES = ("repairs",)


def tally(verification: Verification) -> str:
    """A sentence on how many planned links match."""
    unverified = (
        f", and {len(verification.unverified):,} cannot be checked" if verification.unverified else ""
    )
    return f"{verification.matched:,} of {counted(verification.planned, 'planned link')} match{unverified}."


def may_be_another_plan(verification: Verification) -> bool:
    """Whether under half of the checked links match, and the differences are not all harmless."""
    checked, repairs = verification.planned - len(verification.unverified), verification.repairs
    is_harmless = bool(repairs) and repairs[0].impact == "harmless"  # the worst is first
    return 2 * verification.matched < checked and not is_harmless


def verify_cabling(
    plan: Fabric | PathLike,
    actual: Fabric | PathLike,
    *,
    names: PathLike | None = None,
    whole: bool = False,
    catalog: PathLike | None = None,
) -> Verification:
    """The repairs that would make `actual` match `plan`, on the backend network.

    `names` is a name map. With `whole`, the plan covers everything, so any other cable is an extra.
    """
    aliases, map_notes = (Aliases(), []) if names is None else load_name_map(names)
    actual, snapshot = (
        (actual, None) if isinstance(actual, Fabric) else load_observed(actual, catalog_file=catalog)
    )
    return verification_of(compared(plan, actual, snapshot, aliases, catalog), snapshot, whole, map_notes)


def verification_of(
    both: Comparison, snapshot: Snapshot | None, whole: bool = False, map_notes: Sequence[str] = ()
) -> Verification:
    """The repairs for two matched fabrics. `snapshot` is what the real one was read from."""
    plan, actual, matching = both.plan.fabric, both.actual.fabric, both.matching
    found = differences(both.planned, both.real, both.apart)
    extras = found.extra if whole else _within_plan(both, found.extra)
    outside = len(found.extra) - len(extras)
    if outside:
        found.extra = extras
        swap_across_the_edge(found, both.planned)
        extras = found.extra

    in_place = [end for end, far in both.planned.items() if end < far and both.real.get(end) == far]
    unusable = _unusable_links(both, snapshot, in_place)
    down = {end: link for end, link in unusable.items() if link.state is LinkState.DOWN}
    unverified = unverified_among(both, snapshot, found.missing)
    missing = [cable for cable in found.missing if cable not in unverified]
    for end in in_place:
        if unplaced := both.assumed.intersection((end, both.planned[end])):
            unverified[end, both.planned[end]] = Reason.UNPLACED, both.box(min(unplaced)[0])
    # By one end of each real cable that the plan wants, an end of the planned cable.
    wanted = {end: end for end in in_place if end not in down}
    planned, matched = (
        len(both.planned) // 2,
        sum((end, both.planned[end]) not in unverified for end in wanted),
    )
    wanted |= {far: far for swap in found.swaps for far in swap[2:] if far in both.planned}
    wanted |= {move.real[0]: move.planned[0] for move in found.moves}
    needed = [
        *(repairs.swap(both, swap) for swap in found.swaps),
        *(repairs.move(both, move) for move in found.moves),
        *repairs.missing(both, [*missing, *((end, both.planned[end]) for end in down)]),
        *(repairs.extra(both, cable) for cable in extras),
        *repairs.degraded(both, wanted),
    ]
    if initializing := [end for end in unusable if end not in down]:
        needed.append(repairs.initializing(both, initializing))
    warnings = with_code(actual.notes, NoteCode.TRUNCATED_DUMP, NoteCode.CONFLICTING_DUMPS)
    if (
        warnings
        and not with_code(actual.notes, NoteCode.LLDP)
        and all(repair.impact == "harmless" for repair in needed)
    ):
        seen = f"{matched:,} of {counted(planned, 'planned link')} match."
        raise RailwrightError(f"cannot tell: {warnings[0]} {seen} Take one new, whole dump.")

    notes = unverified_notes(unverified)
    notes += [line.sentence for link in list(down.values())[:_MOST_CITED] for line in link.state_evidence]
    notes += matching_notes(matching, outside)
    # A design's notes are about its hardware, and those of a dump or a plan about how it was read.
    notes += [
        reworded(note, f"{fabric.name}: {note}")
        for fabric in (plan, actual)
        if not fabric.spec
        for note in fabric.notes
    ]
    notes += map_notes
    rateless = int(np.isnan(actual.links.rate_gbps).sum())
    if rateless < len(actual.links) and (unrated := int(np.isnan(plan.links.rate_gbps).sum())):
        notes.append(
            warning(
                f"The plan has no speed for {counted(unrated, 'link')}. Each is compared with similar "
                "links, so a fabric that is slow throughout is not noticed."
            )
        )
    needed.sort(key=lambda repair: IMPACTS.index(repair.impact))
    matched_by = dict(Counter(matching.how.values()))
    unchecked = tuple(f"{both.port(a)} - {both.port(b)}" for a, b in unverified)
    return Verification(
        planned, matched, outside, matched_by, tuple(needed), tuple(dict.fromkeys(notes)), unchecked
    )


def compared(
    plan: Fabric | PathLike,
    actual: Fabric,
    snapshot: Snapshot | None,
    aliases: Aliases,
    catalog: PathLike | None,
) -> Comparison:
    """The plan and the real fabric, with their devices matched. `snapshot` is what `actual` was read from."""
    hosts = {name.lower() for name in actual.hosts.name.tolist()}
    hosts |= set(map(hostlist.short_name, hosts)) | {aliases.by_name.get(name, "") for name in hosts}
    real = Side(actual, snapshot.dumps if snapshot else None)
    switches = {name.lower() for name in compress(real.names, real.is_switch)}
    if actual.transport == "roce":
        switches |= set(map(hostlist.short_name, switches))
    is_host = dict.fromkeys(switches, False) | dict.fromkeys(hosts, True)
    if not isinstance(plan, Fabric):
        plan, _ = load_observed(plan, catalog_file=catalog, is_host=is_host)
    sides = Side(plan), real
    if not sides[0].far:
        raise RailwrightError(f"{plan.name} has no backend cable to check.")
    matching = best_matching(*sides, aliases)
    if not matching.real:
        raise RailwrightError(
            f"cannot tell: {plan.name} and {actual.name} have no GUID or name in common, and no hosts to "
            "start from. --names gives a map; one switch in it is enough."
        )
    return Comparison(matching)


def _unusable_links(both: Comparison, snapshot: Snapshot | None, ends: list[End]) -> dict[End, LinkEnd]:
    """Of the real cables at `ends`, those that are down or initializing. A saved fabric holds no states."""
    has_states = snapshot and (snapshot.hosts or any(one.data.port_notes for one in snapshot.dumps.readings))
    if not (snapshot and has_states and snapshot.cabling):
        return {}
    ids, ports = snapshot.cabling.node_ids, snapshot.cabling.fabric.ports
    at_port = {
        (ids[ports.device[row]], int(ports.number[row])): link
        for link in snapshot.links
        if link.row is not None and not link.state.is_usable
        for row in (link.row, link.row ^ 1)
    }
    real_ids = both.actual.node_ids
    real_ends = ((end, both.real_port(end)) for end in ends)
    return {end: link for end, (d, number) in real_ends if (link := at_port.get((real_ids[d], number)))}


def _within_plan(both: Comparison, extras: list[Cable]) -> list[Cable]:
    """The unplanned cables in the part of the fabric that the plan covers."""

    def joins_switches(cable: Cable) -> bool:
        return both.is_switch(cable[0][0]) and both.is_switch(cable[1][0])

    def in_the_way(cable: Cable) -> bool:
        return any(end in both.planned for end in cable)

    if with_code(both.plan.fabric.notes, NoteCode.TRUNCATED_DUMP):  # it may lack any cable
        return list(filter(in_the_way, extras))
    covered = {joins_switches(cable) for cable in both.planned.items()}
    if len(covered) == 1 and both.plan.fabric.devices.guid.any():
        covered = {False, True}  # an earlier dump covers both host links and switch links
    extras = [cable for cable in extras if joins_switches(cable) in covered or in_the_way(cable)]
    inside = [
        cable for cable in extras if in_the_way(cable) or all(both.is_planned(device) for device, _ in cable)
    ]
    few = len(extras) - len(inside) <= max(_STRAY_LINKS, _STRAY_SHARE * len(both.planned) / 2)
    return extras if few else inside


def matching_notes(matching: Matching, outside: int) -> list[str]:
    """Notes on how the devices were matched."""
    plan, actual, notes = matching.plan, matching.actual, []
    if outside:
        notes.append(
            f"{counted(outside, 'link is', 'links are')} outside what the plan covers. --whole lists "
            "them as extras."
        )
    if matching.hosts_by_order:
        notes.append(
            warning(
                "No host's name is in both. The hosts were taken in order to find the switches; "
                "--names would settle it."
            )
        )
    if not matching.guids:
        notes.append("The same GUIDs have other names on the two sides. The names fit the cables better.")
    if not matching.switch_names:
        notes.append(
            "The switches are numbered otherwise than in the plan, so they are matched by their cables. "
            "The repairs use each switch's real name."
        )
    if renamed := [plan.names[device] for device in matching.renamed()]:
        notes.append(f"Known by GUID, and now named like another device: {hostlist.brief(renamed)}.")
    if labels := [f"{real} is {planned}" for real, planned in matching.labels.items() if real != planned]:
        notes.append(f"The hosts' adapters have other names than in the plan. In order, {', '.join(labels)}.")
    placed = [device for device, how in matching.how.items() if how == "place"]
    if switches := [plan.names[device] for device in placed if plan.is_switch[device]]:
        notes.append(f"Known only by what they are cabled to: {hostlist.brief(switches)}.")
    if nameless := sum(
        not plan.is_switch[d] and not (plan.is_named(d) and actual.is_named(matching.real[d])) for d in placed
    ):
        notes.append(
            warning(
                f"{counted(nameless, 'adapter has', 'adapters have')} no name, and each is taken to be the "
                "one planned for its port. Crossed cables among those cannot be seen."
            )
        )
    guids = plan.fabric.devices.guid, actual.fabric.devices.guid
    changed = [
        plan.names[d]
        for d, real in matching.real.items()
        if matching.how[d] != "GUID" and guids[0][d] and guids[1][real]
    ]
    if changed and "GUID" in matching.how.values():  # else one side's GUIDs are made up
        notes.append(f"Under another GUID, so perhaps replaced: {hostlist.brief(changed)}.")
    return notes


def punch_list_sheets(result: Verification) -> list[Sheet]:
    """The sheets that `verify -o` writes. The installer fills in the last two columns."""
    header = "number", "kind", "impact", "instruction", "ports", "places", "links", "done_by", "date"
    rows: list[list[Cell]] = []
    for number, one in enumerate(result.repairs, 1):
        where = ["; ".join(filter(None, names[:_PORTS_IN_A_CELL])) for names in (one.ports, one.places)]
        rows.append([number, one.kind, one.impact, one.instruction, *where, one.links, "", ""])
    notes = [[note] for note in (tally(result), *result.notes)]
    sheets = [Sheet("Punch list", header, rows), Sheet("Notes", ["note"], notes)]
    if result.unverified:
        sheets.append(Sheet("Not checked", ["link"], [[link] for link in result.unverified]))
    return sheets
