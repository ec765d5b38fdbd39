"""A port that should carry traffic is down.

What: An adapter of the kind that the GPUs use is down, while the host lacks a full set or its peers have that
port up. Spare and disabled ports of other adapters are left alone. It is at most a warning where the evidence
does not show which adapters the GPUs use. It also fires for a planned or earlier link that the wiring lacks,
and for a leaf or a whole rail that is gone. Of two readings the later stands, and the worse if their order is
unknown. An Ethernet switch's port is at fault if it was up before, has a planned cable, is where a missing
adapter belongs, or was disabled by an error; one that is unused or was shut down is not.

Why: NCCL runs one channel fewer on every host, and this host's later channels move to other rails. That loads
the spines, and on a rail-only fabric leaves no route. A job that is running when the port goes down fails.

Confirm: `mlxlink -d DEVICE -m` gives the reason. On InfiniBand, Polling means that nothing answers at the far
end.

Fix: Drain the host. Reseat the cable at both ends, check that the switch's port is enabled, then try another
cable.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace

from railwright.base.hostlist import name_shape, short_name
from railwright.doctor import needs
from railwright.doctor.effects import DeadLink
from railwright.doctor.facts import suspects
from railwright.doctor.facts.absent import absent_hosts, dead_leaf, references
from railwright.doctor.facts.case import Case
from railwright.doctor.facts.uplinks import Tree, against_peers
from railwright.doctor.result import Severity, Suspect
from railwright.doctor.rule import Hit, Origin, Outcomes, Unchecked, case_rule
from railwright.doctor.switches.states import down_at_leaf, down_ports
from railwright.fabric.model import Fabric
from railwright.fabric.name_index import rdma_name
from railwright.fabric.slots import Labels, adapters_by_host, full_sets
from railwright.fabric.table import NONE
from railwright.records.links import Link
from railwright.snapshot.backend import USUAL_NIC_COUNTS
from railwright.snapshot.cabling import Cabling, link_place
from railwright.snapshot.citation import Evidence
from railwright.snapshot.diagnosis import Cause
from railwright.snapshot.host import Host
from railwright.snapshot.link_state import LinkState
from railwright.snapshot.links import LinkEnd
from railwright.snapshot.places import PortId
from railwright.snapshot.ports import Port

_IMPACT_NOTE = (
    "Every host then uses one NIC fewer, and rings change rail. That is computed from NCCL's rules, and no "
    "log confirms it."
)
_LEAF_GONE = Suspect(
    "a leaf that is off, or has lost every uplink", "look for it in the dump and in its rack"
)
_FEWEST_ON_A_LEAF = 3
_UNCERTAIN = "A port is down, and the evidence does not show whether the GPUs use it."
_UNCERTAIN_FIX = "Compare it with `nvidia-smi topo -m` and the cabling. If it is a rail, reseat its cable."
_NON_BACKEND_FIX = "If it should be up, as for storage, reseat its cable. The host can stay in service."


@case_rule(
    "port-down",
    needs.PORTS,
    partly=needs.LINK_DIAGNOSTICS | needs.WIRING | needs.SWITCH_STATES,
    only_if=lambda case: case.snapshot.has_link_states,
)
def check(case: Case) -> Outcomes:
    snapshot = case.snapshot
    for host in snapshot.hosts_without_links:
        yield Unchecked(host=host.name)
    down = [link for link in snapshot.links if link.state is LinkState.DOWN]
    for link in down:
        if link.adapter and link.adapter.is_inactive_function:
            continue  # sriov-vf reports it
        if link.adapter and link.host:
            yield from _on_host(case, link, link.host, link.adapter)
        elif link.host:
            yield from _reported_alone(link, snapshot.links_reported_by(link.host))
    at_switches = list(down_ports(case, [link for link in down if link.switch_port]))
    yield from at_switches
    if snapshot.cabling and snapshot.cabling.dumps.is_from_lldp:
        known = {(short_name(hit.host), hit.part.partition(":")[0]) for hit in at_switches}
        for port, hit in _missing_adapters(case, snapshot.cabling):
            is_new = (short_name(port.host), port.device) not in known
            if is_new and (evidence := down_at_leaf(case, snapshot.cabling, port)):
                yield replace(hit, evidence=[*hit.evidence, *evidence])
    elif cabling := snapshot.dumped_cabling:
        yield from _in_wiring(case, cabling, [link for link in down if not link.switch_port])


def _hit(
    severity: Severity, port: PortId, summary: str, evidence: list[Evidence], cause: Cause | None
) -> Hit:
    return Hit(
        severity,
        port.host,
        port.label,
        summary,
        evidence,
        [] if severity == "info" else [DeadLink(port)],
        suspects=suspects.SUSPECTS.get(cause, suspects.NO_LINK),
        impact_note="" if port.is_non_backend else _IMPACT_NOTE,
        separate=severity != "info",
        origin=Origin.SETUP if cause is Cause.SWITCHED_OFF else Origin.HARDWARE,
    )


def _on_host(case: Case, link: LinkEnd, host: Host, port: Port) -> Outcomes:
    """A port that its host lists. It matters if the GPUs use it, or if it or its peers have been up."""
    earlier = case.baseline.snapshot.link_at(port.id) if case.baseline else None
    severity: Severity = "error" if port.is_backend else "info"
    if link.was_up or (earlier and earlier.was_up) or port.peers.are_mostly_up:
        severity = "error" if port.is_backend else "warning"
    elif port.values.physical_state == "Disabled":  # on Ethernet, also what a port without a link shows
        if not port.is_backend or sum(other.is_up for other in host.backend) in (0, *USUAL_NIC_COUNTS):
            return
        severity = "warning"
    summary = "A port on the GPUs' fabric is down."
    if not port.is_backend:
        summary = "A port that the GPUs do not seem to use has no link."
    diagnosis = link.diagnosis
    hit = _hit(severity, port.id, summary, [*link.state_evidence, *diagnosis.evidence], diagnosis.cause)
    if host.backend_choice.is_uncertain(port.id.device):
        severity = "warning" if severity == "error" else severity
        hit = replace(
            hit, severity=severity, summary=_UNCERTAIN, effects=(), fix=_UNCERTAIN_FIX, origin=Origin.UNKNOWN
        )
        yield Unchecked("It needs `nvidia-smi topo -m` to tell which NICs feed the GPUs.", host.name)
    elif not port.is_backend:
        hit = replace(hit, fix=_NON_BACKEND_FIX)
    yield hit


def _reported_alone(link: LinkEnd, others: list[LinkEnd]) -> Outcomes:
    """A port of unknown use. The optics rule reports it if its module is the cause."""
    cause = link.diagnosis.cause
    if cause is not Cause.SWITCHED_OFF and cause not in suspects.MODULE_CAUSES:
        summary = f"A port is down: {cause.value}." if cause else "A port is down."
        severity: Severity = "info" if cause is Cause.NO_CABLE and not link.was_up else "error"
        is_disabled = any(
            isinstance(one, Link) and one.physical_state == "Disabled" for one in link.reports.values()
        )
        may_be_spare = is_disabled or sum(other.state.is_up for other in others) in USUAL_NIC_COUNTS
        if may_be_spare and not cause and not link.port.device:
            severity, summary = "info", _UNCERTAIN
        yield _hit(severity, link.port, summary, [*link.state_evidence, *link.diagnosis.evidence], cause)


def _in_wiring(case: Case, cabling: Cabling, down: list[LinkEnd]) -> Outcomes:
    """Adapters that the wiring lacks, and then other links that one dump has and another lacks."""
    lost = {(link.port.host, link.port.device): link for link in down if not link.host and link.port.host}
    lost = {key: link for key, link in lost.items() if short_name(key[0]) not in absent_hosts(case)}
    others = [link for link in down if not link.host and not link.port.host]
    if cabling.shows_every_link:
        for port, hit in _missing_adapters(case, cabling):
            link = lost.pop((port.host, port.device), None)
            yield replace(hit, evidence=[*hit.evidence, *link.state_evidence]) if link else hit
    else:
        yield Unchecked("It needs a whole dump. This one is truncated, so what it lacks may be there.")
    lacks = against_peers(Tree(cabling.fabric)) if others else []
    under_missing_uplinks = {cabling.fabric.devices.name[one.switch] for one in lacks if not one.may_be_meant}
    for link in (*lost.values(), *others):
        if link.far and under_missing_uplinks.isdisjoint((link.port.device, link.far.device)):
            place, summary = link_place(link.port, link.far), "A link that another dump shows is down."
            hit = Hit(
                "warning", *place, summary, link.state_evidence, suspects=suspects.NO_LINK, separate=True
            )
            yield replace(hit, impact_note="The wiring no longer has this link.", origin=Origin.HARDWARE)


def _missing_adapters(case: Case, cabling: Cabling) -> Iterator[tuple[PortId, Hit]]:
    """A dump lists only the adapters whose link is up."""
    now = _adapters(cabling.fabric)
    old = case.baseline.snapshot.cabling if case.baseline else None
    before = _adapters(old.fabric) if old else {}
    planned = _adapters(case.fabric) if case.fabric else {}
    by_leaves = _hosts_by_leaves(cabling, now)
    leaves_of = {name: leaves for leaves, names in by_leaves.items() for name in names}
    for name, usual in _usual_adapters(now).items():
        own = now[name]
        expected = tuple(before[name]) if before.get(name, {}).keys() - own.keys() else usual
        if own.keys() >= set(expected):
            expected = _planned_adapters(case, name, tuple(own), planned)
        for slot, label in enumerate(expected):
            if not own or label in own:
                continue
            listed = case.snapshot.link_at(PortId(name, rdma_name(label), 1))
            if listed and _host_knows_better(listed, cabling):
                continue
            sibling = cabling.locator.device_id(next(iter(own.values())))
            evidence = [cabling.cite_device(sibling, f"{name} has {len(own)} adapters, and lacks {label}")]
            evidence += listed.state_evidence if listed else []
            port = PortId(name, label, slot=(slot, len(expected)))
            summary = "An adapter is missing from the fabric, so its link is down."
            hit = _hit("warning", port, summary, evidence, None)
            if _is_leaf_gone(label, leaves_of[name], by_leaves, now):
                hit = _of_missing_leaf(case, cabling, port, hit)
            yield port, hit


def _of_missing_leaf(case: Case, cabling: Cabling, port: PortId, hit: Hit) -> Hit:
    """The leaf is named if an earlier dump had it. Otherwise only its hosts can be."""
    fix = "Check that leaf's power and uplinks before touching the hosts' cables."
    hit = replace(hit, fix=fix, suspects=(_LEAF_GONE, *suspects.NO_LINK), separate=False, code="leaf")
    for reference in references(case).values():
        device = reference.device(PortId(port.host, port.device))
        if device is not None and (leaf := dead_leaf(cabling, reference, device)):
            summary = "A leaf is missing from the fabric, so its hosts have lost a rail."
            return replace(hit, host="", part=leaf, summary=summary, suspects=())
    return replace(
        hit, summary="Hosts that share leaves lack the same adapter, so its leaf is probably missing."
    )


def _planned_adapters(case: Case, name: str, own: Labels, planned: dict[str, dict[str, int]]) -> Labels:
    """The adapters that `--fabric` or `--node` gives a host, if it has most of them but not all.

    When a whole rail is gone, no peer has the adapter. A design may have other names for adapters.
    """
    row = case.locator.host(name) if case.locator else None
    if not case.fabric or row is None:
        return ()
    names = [tuple(planned[case.fabric.hosts.name[row]])]
    count = len(names[0])
    if (topology := case.fabric.hosts.node_topology[row]) != NONE:
        count = max(count, case.fabric.node_topologies[topology].nics)
    if not len(own) < count < 2 * len(own):
        return ()
    names += [case.snapshot.node.adapter_names] if case.snapshot.node else []
    names.append(tuple(f"mlx5_{slot}" for slot in range(count)))
    unnamed = (*own, *(f"adapter {slot + 1} of {count}" for slot in range(len(own), count)))
    return next((labels for labels in names if len(labels) == count and set(own) < set(labels)), unnamed)


def _host_knows_better(link: LinkEnd, cabling: Cabling) -> bool:
    """Whether the host's own report of an adapter stands against a dump that lacks it."""
    if link.state is LinkState.DOWN or link.row is not None or (link.adapter and link.adapter.is_roce):
        return True
    return any(cabling.is_older_than(one.reading) for one in link.observations)


def _is_leaf_gone(
    label: str,
    leaves: frozenset[int],
    by_leaves: dict[frozenset[int], list[str]],
    adapters: dict[str, dict[str, int]],
) -> bool:
    """Whether all the hosts that share these leaves lack an adapter. One that has it shows its leaf."""
    if len(leaves) < 2 or len(by_leaves[leaves]) < _FEWEST_ON_A_LEAF:
        return False
    sharing = (name for own, names in by_leaves.items() if leaves <= own for name in names)
    return not any(label in adapters[name] for name in sharing)


def _hosts_by_leaves(
    cabling: Cabling, adapters: dict[str, dict[str, int]]
) -> dict[frozenset[int], list[str]]:
    """The hosts that are cabled to each set of leaves."""
    far, rows = cabling.fabric.ports.device, cabling.locator.ports_of
    leaves = {
        name: frozenset(int(far[row ^ 1]) for device in own.values() for row in rows.get(device, ()))
        for name, own in adapters.items()
    }
    alike: dict[frozenset[int], list[str]] = defaultdict(list)
    for name, own in leaves.items():
        alike[own].append(name)
    return alike


def _adapters(fabric: Fabric) -> dict[str, dict[str, int]]:
    """Each host's, by label."""
    return dict(zip(fabric.hosts.name.tolist(), adapters_by_host(fabric.hosts, fabric.devices), strict=True))


def _usual_adapters(adapters: dict[str, dict[str, int]]) -> dict[str, tuple[str, ...]]:
    """For each host, the fuller set that hosts named like it mostly have, or none."""
    full = full_sets([tuple(own) for own in adapters.values()])
    stems = {name: name_shape(name) for name in adapters}
    counts = Counter((stems[name], tuple(own)) for name, own in adapters.items())
    usual = {}
    for name, own in adapters.items():
        whole, stem = full[tuple(own)], stems[name]
        has_most = len(whole) > 2 and 2 * len(own) > len(whole)
        is_common = counts[stem, whole] >= max(2, counts[stem, tuple(own)] / 2)
        usual[name] = whole if has_most and is_common else ()
    return usual
