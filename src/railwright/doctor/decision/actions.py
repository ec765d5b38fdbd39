"""Each finding's actions, the one that is recommended, and the hosts to drain."""

from collections.abc import Sequence
from dataclasses import replace

from railwright.base import hostlist
from railwright.base.errors import RailwrightError
from railwright.doctor.decision import commands
from railwright.doctor.decision.hosts import (
    at_faulty_switches,
    is_host_name,
    is_pod,
    may_be_pod,
    reaches_gpus,
)
from railwright.doctor.decision.links import can_do_without, ethernet_port, switch_end, wired_row
from railwright.doctor.effects import DeadLink
from railwright.doctor.facts.case import Case
from railwright.doctor.facts.ethernet import system_at
from railwright.doctor.impact.timer import timer_of
from railwright.doctor.merging import Fault, Role
from railwright.doctor.result import NOTICEABLE, Action, ActionName, DrainReason, Finding
from railwright.doctor.rule import UNCONFIRMED, Hit, Origin
from railwright.doctor.subjects import port_of
from railwright.doctor.switch_commands import Change, Topic, change, show
from railwright.fabric.table import NONE
from railwright.snapshot.places import PortId

_MOST_TIMED = 8  # findings, the most harmful first. Each costs two more predictions.
_BEARABLE = 1.05  # a slowdown that is not worth a host that has no spare
_UNTIMED = f"Only the first {_MOST_TIMED} findings have this predicted."
_ENDS_JOBS = "A job that is using the port fails, and must be restarted."
_NO_SPARE = "No spare host can take a drained one's place: until the repair, run the job on fewer hosts."
_UNNAMED = "The evidence does not give the host's own name."
_POD = "If the log names a pod, `kubectl get pod NAME -o wide` gives the host to drain."
_FAULTY_SWITCH = "So many hosts have this fault that their switch is the likely cause. Check it first."
_UNSAVED = "The change may drop the link for some seconds. Put it in the switch's saved configuration too."
_CHECKS = "These change nothing. Run them to confirm the fault, and again after the repair."
_MOST_CHECKED = 4  # ports of one finding
_TOPICS = {  # what to look at on an Ethernet switch, by rule
    "port-down": (Topic.STATE, Topic.OPTICS),
    "link-degraded": (Topic.STATE,),
    "link-errors": (Topic.ERRORS, Topic.OPTICS),
    "optics": (Topic.OPTICS,),
    "pfc": (Topic.PFC, Topic.DROPS),
    "ecn": (Topic.ECN,),
    "congestion": (Topic.DROPS,),
    "unbalanced-routes": (Topic.DROPS, Topic.ECN),
    "packet-loss": (Topic.ERRORS, Topic.DROPS),
}


def with_actions(case: Case, faults: Sequence[Fault]) -> list[Fault]:
    """The faults, in order of harm, each with its actions."""
    decider = _Decider(case, faults)
    return [
        replace(fault, finding=replace(fault.finding, actions=decider.actions(fault, index < _MOST_TIMED)))
        for index, fault in enumerate(faults)
    ]


def drain_reasons(findings: Sequence[Finding]) -> tuple[DrainReason, ...]:
    """The hosts whose drain is recommended, by name, each with its most harmful finding."""
    reasons: dict[str, DrainReason] = {}
    for index, finding in enumerate(findings):
        for host in () if finding.silenced else finding.recommended.hosts:
            reasons.setdefault(host, DrainReason(host, index, f"{finding.rule}: {finding.summary}"))
    return tuple(reasons[host] for host in sorted(reasons, key=hostlist.natural_key))


def _is_cause(fault: Fault) -> bool:
    return fault.role is Role.CAUSE and fault.finding.severity != "info"


def _is_broken(hit: Hit) -> bool:
    """Whether hardware is known to be at fault now."""
    return hit.origin is Origin.HARDWARE and hit.code != UNCONFIRMED


class _Decider:
    """Decides on one fault after another, so that the ports that it disables are safe together."""

    def __init__(self, case: Case, faults: Sequence[Fault]) -> None:
        self._case, self._timer = case, timer_of(case)
        causes = [hit for fault in faults if _is_cause(fault) for hit in fault.hits]
        stopping = {hit.origin for hit in causes if hit.stops_job and hit.code != UNCONFIRMED}
        self._has_cause = bool(causes)
        self._is_programs_fault = Origin.PROGRAM in stopping and Origin.HARDWARE not in stopping
        self._at_faulty_switch = at_faulty_switches(case, causes)
        self._faulty_hosts = {hostlist.short_name(hit.host) for hit in causes}
        self._disabled: list[PortId] = []

    def actions(self, fault: Fault, is_timed: bool) -> tuple[Action, ...]:
        finding = fault.finding
        offered = [Action("leave", finding.slowdown)]
        if _is_cause(fault):
            offered += filter(None, (self._disable(fault, is_timed), self._drain(fault, is_timed)))
        offered.append(_with_retest(self._repair(fault), fault))
        best = self._best(fault, {one.action: one for one in offered})
        if best == "disable-port":
            self._disabled += _live_ports(fault)
        return tuple(replace(one, recommended=one.action == best) for one in offered)

    def _best(self, fault: Fault, offered: dict[ActionName, Action]) -> ActionName:
        finding = fault.finding
        if not _is_cause(fault):
            is_only_lead = fault.role is Role.VICTIM and not self._has_cause and finding.severity != "info"
            return "repair" if is_only_lead else "leave"
        broken = [hit for hit in fault.hits if _is_broken(hit)]
        if all(hit.can_wait for hit in broken):
            return "repair"
        if self._is_harmless(fault):
            return "leave"
        if self._in_hosts(broken):
            return "repair" if self._is_programs_fault or self._is_better_kept(finding) else "drain"
        disable = offered.get("disable-port")
        return "disable-port" if disable and self._should_disable(fault, disable) else "repair"

    def _is_harmless(self, fault: Fault) -> bool:
        """Whether the fault is in the job's hosts, and does not slow it.

        One elsewhere is there for the next job, and a link between switches may be unused only by luck.
        """
        finding, timer = fault.finding, self._timer
        if not timer or not finding.has_no_impact or finding.severity == "error" or finding.stops_job:
            return False
        return all(
            hit.host and reaches_gpus(self._case, hit) and not timer.leaves_out(hit.host)
            for hit in fault.hits
        )

    def _is_better_kept(self, finding: Finding) -> bool:
        """Whether the fault only slows the job a little, and the job needs every host."""
        timer, fabric = self._timer, self._case.fabric
        if not timer or not fabric or finding.severity == "error" or finding.stops_job:
            return False
        has_spare = len(timer.hosts) < (fabric.hosts.node_topology != NONE).sum()
        return not has_spare and finding.slowdown is not None and finding.slowdown < _BEARABLE

    def _in_hosts(self, hits: Sequence[Hit]) -> list[Hit]:
        """The hits that draining their host would take out of the jobs' way."""
        return [
            hit
            for hit in hits
            if (hit.host or hit.ranks)
            and hit.origin not in (Origin.PROGRAM, Origin.ELSEWHERE)
            and id(hit) not in self._at_faulty_switch
            and reaches_gpus(self._case, hit)
        ]

    def _should_disable(self, fault: Fault, disable: Action) -> bool:
        """Only links between switches, which the fabric routes around, and only where that is predicted."""
        finding, ports = fault.finding, _live_ports(fault)
        if disable.slowdown is None or any(hit.host for hit in fault.hits):
            return False
        loses_traffic = finding.stops_job or finding.severity == "error"
        if not loses_traffic and disable.slowdown * NOTICEABLE > (finding.slowdown or 0):
            return False
        together = [*self._disabled, *ports]
        return self._can_disable(together) and self._without(together)[0] is not None

    def _disable(self, fault: Fault, is_timed: bool) -> Action | None:
        ports = _live_ports(fault)
        if not ports or not self._can_disable(ports):
            return None
        slowdown, why_not = self._without(ports) if is_timed else (None, _UNTIMED if self._timer else None)
        notes = [_ENDS_JOBS if any(hit.host for hit in fault.hits) else None, why_not]
        if ends := self._switch_ends(ports):
            off = [line for end in ends for line in self._switched(end, is_on=False)]
            on = [line for end in ends for line in self._switched(end, is_on=True)]
        else:
            off = [commands.mlxlink(port, "DN") for port in ports]
            on = [commands.mlxlink(port, "UP") for port in ports]
        return Action("disable-port", slowdown, tuple(off), tuple(on), note=" ".join(filter(None, notes)))

    def _switched(self, end: PortId, *, is_on: bool) -> tuple[str, ...]:
        if end.interface:
            return change(system_at(self._case, end), end, Change.ENABLE if is_on else Change.DISABLE)
        return (commands.ibportstate(end, "enable" if is_on else "disable"),)

    def _switch_ends(self, ports: Sequence[PortId]) -> list[PortId]:
        """Empty unless the wiring shows a switch's end for each."""
        rows = (wired_row(self._case, port) for port in ports)
        ends = [None if row is None else switch_end(self._case, row) for row in rows]
        return list(dict.fromkeys(filter(None, ends))) if all(ends) else []

    def _can_disable(self, ports: Sequence[PortId]) -> bool:
        """Whether the ports can be turned off and on again, and no host or switch is cut off meanwhile."""
        cabling = self._case.snapshot.cabling
        if cabling and self._switch_ends(ports):
            return can_do_without(cabling.fabric, {cabling.locator.rows(port)[0] // 2 for port in ports})
        return all(self._is_spare_roce_port(port, ports) for port in ports)

    def _is_spare_roce_port(self, port: PortId, lost: Sequence[PortId]) -> bool:
        host = self._case.snapshot.host(port.host) if is_host_name(port.host) else None
        up = [one.id for one in host.backend if one.is_up and one.is_roce] if host else []
        return port in up and any(one not in lost for one in up)

    def _without(self, ports: Sequence[PortId]) -> tuple[float | None, str | None]:
        return self._timer.slowdown([DeadLink(port) for port in ports]) if self._timer else (None, None)

    def _drain(self, fault: Fault, is_timed: bool) -> Action | None:
        hits = self._in_hosts(fault.hits)
        if not hits:
            return None
        names = dict.fromkeys(hit.host for hit in [hit for hit in hits if _is_broken(hit)] or hits)
        pods = [name for name in names if is_pod(self._case, name)]
        hosts = tuple(name for name in names if is_host_name(name) and name not in pods)
        if not hosts:
            return Action("drain", None, note=f"{_UNNAMED} {_POD}" if pods else _UNNAMED)
        slowdown, note = self._with_spares(hosts) if is_timed else (None, _UNTIMED if self._timer else "")
        if pods or any(may_be_pod(self._case, name) for name in hosts):
            note = f"{note} {_POD}".strip()
        drain, undo = commands.drain(hosts, fault.finding.rule), commands.resume(hosts)
        return Action("drain", slowdown, drain, undo, note=note, hosts=hosts)

    def _with_spares(self, hosts: Sequence[str]) -> tuple[float | None, str]:
        """The slowdown of the job with healthy hosts of the same kind in the place of these."""
        timer, locator = self._timer, self._case.locator
        if not timer or not locator:
            return None, ""
        rows = [locator.host(host) for host in hosts]
        if None in rows:
            return None, ""
        names, kinds = locator.fabric.hosts.name.tolist(), locator.fabric.hosts.node_topology.tolist()
        used = set(timer.hosts)
        free = [
            row
            for row, name in enumerate(names)
            if name not in used and hostlist.short_name(name) not in self._faulty_hosts
        ]
        spares = {}
        for row in (row for row in rows if row is not None and names[row] in used):
            alike = [(abs(other - row), other) for other in free if kinds[other] == kinds[row]]
            if not alike:
                return None, _NO_SPARE
            free.remove(spare := min(alike)[1])
            spares[names[row]] = names[spare]
        if not spares:
            return 1.0, ""
        try:
            moved = timer.on_hosts([spares.get(name, name) for name in timer.hosts])
            slowdown = max(1.0, moved.time().time_s / timer.time().time_s)
        except RailwrightError as error:
            return None, f"Its impact cannot be predicted: {error}"
        return (
            slowdown,
            f"The prediction puts the job on {hostlist.brief(list(spares.values()))} instead, if free.",
        )

    def _repair(self, fault: Fault) -> Action:
        slowdown = None if fault.finding.slowdown is None else 1.0
        if any(id(hit) in self._at_faulty_switch for hit in fault.hits):
            return Action("repair", slowdown, note=_FAULTY_SWITCH)
        if settings := tuple(line for hit in fault.hits for line in hit.commands):
            undo = tuple(line for hit in fault.hits for line in hit.undo)
            return Action("repair", slowdown, settings, undo, note=_UNSAVED)
        if checks := self._checks(fault):
            return Action("repair", slowdown, checks, note=_CHECKS)
        ports = _live_ports(fault) if _is_cause(fault) and any(map(_is_broken, fault.hits)) else []
        resets = tuple(commands.ibportstate(end, "reset") for end in self._switch_ends(ports) if end.number)
        note = "Reset the port after the repair. That drops the link for some seconds." if resets else ""
        return Action("repair", slowdown, resets, note=note)

    def _checks(self, fault: Fault) -> tuple[str, ...]:
        """The Ethernet switches' own commands that show the fault."""
        topics = _TOPICS.get(fault.finding.rule, ()) if fault.finding.severity != "info" else ()
        ports = filter(None, (ethernet_port(self._case, hit) for hit in fault.hits[:_MOST_CHECKED] if topics))
        lines = (
            line
            for port in ports
            for topic in topics
            for line in show(system_at(self._case, port), port, topic)
        )
        return tuple(dict.fromkeys(lines))


def _with_retest(repair: Action, fault: Fault) -> Action:
    """The repair of a link, with the command that plans its retest."""
    ports = (port_of(hit) for hit in fault.hits if hit.origin is Origin.HARDWARE)
    named = [
        port
        for port in dict.fromkeys(ports)
        if port and (port.number or port.interface) and not port.is_vague and not port.is_non_backend
    ]
    if not _is_cause(fault) or not 0 < len(named) <= _MOST_CHECKED:
        return repair
    note = f"{repair.note} `{commands.retest(named)}` plans the test of the repaired link."
    return replace(repair, note=note.strip())


def _live_ports(fault: Fault) -> list[PortId]:
    """The ports of a fault in links that are still up. Empty for any other fault."""
    ports = []
    for hit in fault.hits:
        port = port_of(hit)
        if hit.origin is not Origin.HARDWARE or not port or DeadLink(port) in hit.effects:
            return []
        ports.append(port)
    return list(dict.fromkeys(ports))
