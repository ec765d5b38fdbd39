"""The warnings and assumptions of a plan for growth."""

from collections import Counter, defaultdict
from collections.abc import Iterator

import numpy as np

from railwright.base import hostlist
from railwright.base.errors import counted, listed
from railwright.base.notes import warning
from railwright.expand.node_types import node_types
from railwright.expand.order import Order
from railwright.expand.states import States
from railwright.expand.work import Step
from railwright.fabric.model import Fabric, Kind
from railwright.fabric.table import Flags


def tier_count(fabric: Fabric) -> int:
    """The backend's tiers of switches."""
    return int(fabric.devices.tier[fabric.has_kind(Kind.SWITCH)].max(initial=0))


def routing_notes(steps: tuple[Step, ...], order: Order, states: States, new: Fabric) -> Iterator[str]:
    """Warnings about the steps whose routes are not safe."""

    def named(faulty: list[bool]) -> str:
        numbers = [str(number) for number, is_faulty in enumerate(faulty, 1) if is_faulty]
        return f"{'step' if len(numbers) == 1 else 'steps'} {listed(numbers)}"

    if any(split := [step.unreachable_pairs > 0 for step in steps]):
        yield warning(f"Some hosts cannot reach each other in {named(split)}. Plan an outage.")
    if any(looping := [step.credit_loop for step in steps]):
        yield warning(f"The routes can deadlock in {named(looping)}. Stop the jobs meanwhile.")
    unsafe = [any(state.safety.min_hop_loop for state in pair) for pair in order.states]
    if new.transport == "infiniband" and any(unsafe) and not states.first.safety.min_hop_loop:
        yield warning(
            f"Min-hop routes can deadlock in {named(unsafe)}. Make sure that the subnet manager falls back "
            "to updn, and not to minhop."
        )
    if steps[0].bandwidth_left is None:
        yield warning(
            "No all-to-all can run over all the old hosts, so the bandwidth that is left is not known."
        )


def fabric_notes(
    old: Fabric, new: Fabric, same_floor: bool, foreign: Flags, displaced: int
) -> tuple[str, ...]:
    """What changes in the fabric as a whole, and what was assumed about the old one."""
    notes = []
    if tier_count(new) > tier_count(old):
        before, after = (int(fabric.has_kind(Kind.SWITCH).sum()) for fabric in (old, new))
        notes.append(
            warning(
                f"This growth forces another tier, from {tier_count(old)} to {tier_count(new)}, and the "
                f"backend goes from {counted(before, 'switch', 'switches')} to {after:,}."
            )
        )
    gone = set(old.devices.name[old.devices.kind == Kind.SWITCH].tolist()) - set(new.devices.name.tolist())
    if gone:
        notes.append(f"The new design has no use for {hostlist.brief(sorted(gone))}.")
    notes += _generation_notes(old, new)
    nics = {topology.node: topology.nics for topology in new.node_topologies}
    had, has = max(((one.nics, nics[one.node]) for one in old.node_topologies), key=lambda pair: pair[0])
    if had < has and not old.spec:
        notes.append(
            warning(
                f"The hosts show {counted(had, 'adapter')} each, and the spec's node has {has}. The others "
                f"are cabled but not bought, and the rails change. `node: {{base: ..., nics: {had}}}` keeps "
                "them as they are."
            )
        )
    if same_floor:
        notes.append("Existing equipment stays in its racks, and new equipment goes in new rows.")
    else:
        why = "The floor's keys differ" if len(old.racks) else f"{old.name} has no floor plan"
        notes.append(
            warning(
                f"{why}, so cable lengths are those of a floor laid out afresh. Measure before you order."
            )
        )
    if not len(old.boxes):
        notes.append(
            "A dump shows the backend alone, so only that is compared. Cables that move are bought new."
        )
    if foreign.any():
        ends = old.link_ends[foreign].ravel()
        names = old.devices.name[np.unique(ends[old.devices.kind[ends] == Kind.ADAPTER])].tolist()
        notes.append(
            warning(
                f"The spec has no place for {listed(names)}. The grown fabric leaves them out, and "
                f"{displaced:,} of their {counted(int(foreign.sum()), 'port')} are needed for others. "
                "If a fabric manager is among them, reserve its ports with backend.management_links."
            )
        )
    notes.append(
        "Save the grown fabric and use that as the plan. A fresh design of the spec has other ports."
    )
    return tuple(notes)


def _generation_notes(old: Fabric, new: Fabric) -> Iterator[str]:
    """The links between switches of two generations, and the types that a dump's hosts are taken for."""
    between_switches = new.has_kind(Kind.SWITCH)[new.link_ends].all(axis=1)
    parts = new.devices.part[new.link_ends[between_switches]].tolist()
    speeds = new.links.speed[between_switches].tolist()
    for ((a, b), speed), count in Counter(zip(map(tuple, parts), speeds, strict=True)).items():
        slow, fast = sorted((new.parts[a], new.parts[b]), key=lambda part: part["figures"]["lane_gbps"])
        if slow["figures"]["lane_gbps"] < fast["figures"]["lane_gbps"]:
            yield (
                f"{counted(count, 'link')} between a {slow['name']} and a {fast['name']} run at {speed}. "
                f"Both ends need {speed} cables or modules, and the parts listed are those."
            )
    if not old.spec and len({topology.node for topology in new.node_topologies}) > 1:
        types = node_types(old, with_figures=False)
        hosts = defaultdict(list)
        for host, node_type in types.items():
            hosts[node_type.name].append(old.hosts.name[host])
        taken = listed([f"{hostlist.brief(names)} as {name}" for name, names in hosts.items()])
        yield f"A dump does not show the types of node. The plan counts {taken}."
