"""No subnet manager has brought the ports up.

What: InfiniBand ports have a link but stay Initializing, or know no manager's LID, or `sminfo` gets no
answer. A `sminfo` that could not ask, as without root or in a VM, shows nothing. Ports without a LID in a
dump stop a job that includes their hosts. Otherwise they are information, as those may have been booting.
It also fires where OpenSM's log shows that it could not start. A port that has an SM lid has met a manager,
and is not told that there is none.

Why: The subnet manager gives each port its LID and fills the switches' tables. Until then a port carries no
data. If the manager dies, active ports go on working, but no fault is routed around and no host can rejoin.

Confirm: `sudo sminfo` should name a manager in the state SMINFO_MASTER.

Fix: Start opensm or UFM, or enable the manager on a managed switch, and keep a second on standby. If one is
running, look in its log for these ports' GUIDs.
"""

from collections.abc import Iterator

from railwright.doctor import needs
from railwright.doctor.error_hits import as_note, error_hit, is_cleared
from railwright.doctor.facts.case import Case
from railwright.doctor.facts.placement import is_in_job
from railwright.doctor.rule import Hit, Origin, Outcomes, Unchecked, case_rule
from railwright.fabric.model import LAST_UNICAST_LID
from railwright.fabric.table import NONE
from railwright.snapshot.cabling import Cabling
from railwright.snapshot.citation import Evidence
from railwright.snapshot.link_state import LinkState
from railwright.snapshot.places import PortId

_MOST_LINES = 8  # of a dump, where every port may say the same
_NO_MANAGER = "Ports have a link, but no subnet manager has brought them up."
_NOT_CONFIGURED = (
    "Ports have a link and a subnet manager is known, but it has not brought them up.",
    "Run `sudo sminfo` to see whether the manager still answers, and look in its log for these ports' GUIDs. "
    "If it does not answer, start it again.",
)
_FAILURES = {  # the summary and the fix, by the error's kind
    "sm-cannot-bind": (
        "OpenSM cannot bind to its port, and exits.",
        "Stop any other subnet manager on that port. Run OpenSM as root with ib_umad loaded, on a physical "
        "InfiniBand port: a virtual function or a RoCE port cannot host it.",
    ),
    "sm-has-no-port": (
        "OpenSM finds no InfiniBand port to run on.",
        "Load ib_umad, and set `guid` in opensm.conf to an InfiniBand port that `ibstat` shows.",
    ),
    "sm-port-down": (
        "OpenSM's own port has no link, so it manages nothing.",
        "Set `guid` in opensm.conf to a port that `ibstat` shows as LinkUp, or repair this one's link.",
    ),
    "no-lid": ("The port has no LID, so no subnet manager has brought it up.", ""),
}


@case_rule(
    "no-subnet-manager",
    needs.PORTS,
    partly=needs.WIRING | needs.SM_INFO | needs.LINK_DIAGNOSTICS | needs.JOB_OUTPUT,
    only_on="InfiniBand",
)
def check(case: Case) -> Outcomes:
    queries = case.snapshot.subnet_manager.queries
    has_master = any(one.state in ("master", None) for query in queries for one in query.data.answers)
    failures = list(_failures(case, has_master))
    yield from failures
    silent = [] if has_master else list(_unanswered(case))
    waiting = list(_waiting(case))
    adapters = (port for host in case.snapshot.hosts.values() for port in host.ports)
    managed = set() if silent or failures else {port.id for port in adapters if port.values.sm_lid}
    stops = any(matters for _, _, matters in waiting)
    for number, (port, evidence, _) in enumerate(waiting):
        lines = [*evidence, *(line for _, line in silent if not number)]
        summary, fix = _NOT_CONFIGURED if has_master or port in managed else (_NO_MANAGER, "")
        yield Hit(
            "error" if stops else "warning",
            port.host,
            port.label,
            summary,
            lines,
            fix=fix,
            stops_job=stops,
            origin=Origin.SETUP,
        )
    if waiting:
        return
    for host, line in silent:
        summary = "No subnet manager answers. Active ports go on working, but nothing that changes is routed."
        yield Hit("warning", host, "", summary, [line], stops_job=True, origin=Origin.SETUP)
    if case.snapshot.cabling:
        yield from _without_lids(case, case.snapshot.cabling)
    has_states = any(
        link.state is LinkState.ACTIVE or (link.adapter and link.adapter.values.state)
        for link in case.snapshot.links
        if not link.port.interface
    )
    if not (has_master or silent or has_states or failures):
        yield Unchecked()


def _failures(case: Case, has_master: bool) -> Iterator[Hit]:
    recoveries = case.snapshot.errors.of("sm-up")
    for error in case.snapshot.errors.of(*_FAILURES):
        summary, fix = _FAILURES[error.kind]
        hit = error_hit(error, summary, Origin.SETUP, fix)
        if has_master or is_cleared(error, recoveries):
            hit = as_note(hit, f"{summary} A subnet manager has run since, or runs elsewhere.")
        yield hit


def _unanswered(case: Case) -> Iterator[tuple[str, Evidence]]:
    for reading in case.snapshot.subnet_manager.queries:
        host = case.snapshot.host(reading.host)
        if host and (host.virtual or (host.ports and not any(p.is_up and not p.is_roce for p in host.ports))):
            continue
        for failure in reading.data.failures:
            if failure.was_sent:
                yield reading.host, Evidence(reading.file, failure.line, "sminfo had no answer")


def _waiting(case: Case) -> Iterator[tuple[PortId, list[Evidence], bool]]:
    """Each host's port or switch that waits for a manager, and whether the GPUs need it."""
    seen = set[PortId]()
    for link in case.snapshot.links:
        if link.state is not LinkState.INITIALIZING or (link.adapter and link.adapter.is_roce):
            continue
        if link.adapter and link.adapter.is_inactive_function:
            continue  # sriov-vf reports it
        ports = [link.port]
        if not link.port.host and link.far:
            ports = [PortId("", end.device) for end in (link.port, link.far)]
        for port in ports:
            if port not in seen:
                seen.add(port)
                evidence = link.state_evidence if link.host or len(seen) <= _MOST_LINES else []
                yield port, evidence, link.adapter is None or link.adapter.is_backend


def _feeds_gpus(case: Case, port: PortId) -> bool:
    device = case.locator.device(port) if case.locator else None
    return device is None or not case.fabric or bool(case.fabric.devices.slot[device] != NONE)


def _without_lids(case: Case, cabling: Cabling) -> Outcomes:
    ports = cabling.fabric.adapter_ports()
    lids = cabling.fabric.ports.lid[ports]
    lacking = ports[(lids == 0) | (lids > LAST_UNICAST_LID)].tolist()
    if len(lacking) == len(ports):
        return  # a plan, or a format without LIDs
    lacking = [row for row in lacking if not cabling.is_only_exported(row)]  # which gives no LIDs
    for number, row in enumerate(lacking):
        port = cabling.locator.port_id(row)
        note = f"{port.host} {port.label} has no LID".strip()
        evidence = [cabling.cite_link(row, note)] if number < _MOST_LINES else []
        summary = "Cabled ports had no LID when the dump was taken, so they could carry no data."
        stops = bool(port.host and is_in_job(case, port.host)) and _feeds_gpus(case, port)
        fix = "Run `ibstat` on these hosts."
        yield Hit(
            "error" if stops else "info",
            port.host,
            port.label,
            summary,
            evidence,
            fix=fix,
            stops_job=stops,
            origin=Origin.SETUP,
        )
