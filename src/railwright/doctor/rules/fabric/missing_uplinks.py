"""A switch has fewer uplinks than it should.

What: A leaf or a spine has fewer cables to the tier above than `--fabric` plans, than the baseline had, or
than most switches that are cabled like it. Management leaves and half-built rows are no fault. It is
information where the uplinks that are left match the switch's load, or a third of its peers have as few.

Why: A dump leaves out a cable that is down, and no host sees it. The other uplinks carry its traffic, and
with static routing some of them carry twice their share.

Confirm: `iblinkinfo --down` lists the switch's ports without a link. Polling means that nothing answers at
the far end, and Disabled that the port was turned off. On Ethernet, read the switch's interface status.

Fix: Reseat the cable at both ends, enable the port, then replace the cable. If many lead to one switch, look
at that switch first.
"""

from collections import Counter
from collections.abc import Iterator

from railwright.base.errors import counted, listed
from railwright.doctor import needs
from railwright.doctor.effects import MissingCable
from railwright.doctor.facts import suspects
from railwright.doctor.facts.case import Case
from railwright.doctor.facts.uplinks import Lack, Tree, against_peers, against_reference, counterparts
from railwright.doctor.rule import Hit, Origin, Outcomes, Unchecked, case_rule
from railwright.doctor.switches.states import down_links_of
from railwright.snapshot.cabling import Cabling
from railwright.snapshot.citation import Evidence
from railwright.snapshot.places import LinkName, PortId

_SUSPECTS = suspects.LOOSE_MODULE, suspects.FAR_END, suspects.DIRTY_CONNECTOR, suspects.BENT_FIBRE
_SEVERAL = 3  # switches that lack cables to the same one
_PLANNED = "--fabric has {}"


@case_rule("missing-uplinks", needs.WIRING)
def check(case: Case) -> Outcomes:
    cabling = case.snapshot.cabling
    assert cabling
    tree = Tree(cabling.fabric)
    if not cabling.lists_whole(tree.up):
        yield Unchecked("It needs a whole dump. This one has errors or is truncated, and may omit cables.")
        return
    if not tree.is_tree:
        yield Unchecked("The wiring is not a tree, so it has no uplinks. Use `railwright verify` and a plan.")
        return
    planned = counterparts(case.given, cabling.fabric) if case.given else {}
    lacks = _lacks(case, tree, planned)
    shared = Counter(_far_names(cabling, lack) for lack in lacks if not lack.may_be_meant)
    for lack in lacks:
        name, far = cabling.fabric.devices.name[lack.switch], _far_names(cabling, lack)
        is_separate = False
        if lack.may_be_meant:
            summary = (
                "Switches have fewer uplinks than others, which may be meant: their load is lower, or many "
                "are alike."
            )
        elif not any(tree.down[upper] for upper in lack.cables):
            summary = f"The tree lacks {listed(far)}, and so the uplinks that lead there."
        elif shared[far] >= _SEVERAL:
            summary = f"Several switches lack uplinks to {listed(far)}."
        else:
            summary, is_separate = "A switch lacks uplinks.", True
        yield Hit(
            "info" if lack.may_be_meant else "warning",
            "",
            LinkName.between(PortId(device=name), PortId(device=" and ".join(far))),
            summary,
            list(_evidence(case, cabling, tree, lack)),
            list(_effects(case, tree, lack, planned)),
            suspects=() if lack.may_be_meant else _SUSPECTS,
            separate=is_separate,
            origin=Origin.UNKNOWN if lack.may_be_meant else Origin.HARDWARE,
            uplink_ports=lack.ports,
        )


def _lacks(case: Case, tree: Tree, planned: dict[int, int]) -> list[Lack]:
    """A design says what is meant, so the switches that it has are not held to their peers."""
    is_design = case.given is not None and case.given.spec is not None
    found = [lack for lack in against_peers(tree) if not (is_design and lack.switch in planned)]
    if case.baseline and case.baseline.snapshot.cabling and not case.has_baseline_wiring:
        old = case.baseline.snapshot.cabling.fabric
        found += against_reference(tree, Tree(old), counterparts(old, tree.fabric), "the baseline has {}")
    if case.given and planned:
        found += against_reference(tree, Tree(case.given), planned, _PLANNED)
    found.sort(key=lambda lack: (not lack.may_be_meant, lack.wanted))
    return list({lack.switch: lack for lack in found}.values())


def _far_names(cabling: Cabling, lack: Lack) -> tuple[str, ...]:
    return (*sorted(cabling.fabric.devices.name[upper] for upper in lack.cables), *lack.absent)


def _evidence(case: Case, cabling: Cabling, tree: Tree, lack: Lack) -> Iterator[Evidence]:
    switch, has = cabling.locator.device_id(lack.switch), counted(tree.up[lack.switch].total(), "uplink")
    yield cabling.cite_device(switch, f"{switch.device} has {has}, and {lack.against.format(lack.wanted)}")
    if observed := case.snapshot.switches.get(switch.device):
        yield from (line for port, line in observed.down_ports.items() if port in lack.ports)
        for link in down_links_of(case, observed.name):
            own = link.port if link.port.device == switch.device else link.far
            if own and own.number not in observed.down_ports:
                yield from link.state_evidence


def _effects(case: Case, tree: Tree, lack: Lack, planned: dict[int, int]) -> Iterator[MissingCable]:
    """The missing cables, in the names of the fabric that the job is timed on."""
    assert case.snapshot.cabling
    own = case.snapshot.cabling.locator

    def named(device: int) -> PortId:
        if case.locator and device in planned:
            return case.locator.device_id(planned[device])
        return own.device_id(device)

    for upper, wanted in lack.cables.items():
        for present in range(tree.up[lack.switch][upper], wanted):
            yield MissingCable(named(lack.switch), named(upper), present)
    for name, wanted in lack.absent.items():
        for present in range(wanted):
            yield MissingCable(named(lack.switch), PortId("", name), present)
