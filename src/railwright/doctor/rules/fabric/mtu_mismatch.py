"""Ports on one fabric have different MTUs.

What: The active RDMA MTU of a port on the GPUs' fabric differs from that of most ports of its link type.
Where half have each, the smaller is named. A small MTU that all share is information. A port beyond a full
set of adapters, with the same MTU on every host, is taken to be on another network. On Ethernet, the two
ends of a link differ: an error if RoCE's packets do not fit the switch's port. Junos's figure counts the
Ethernet header, which is allowed for, and so is a host with jumbo frames smaller than its switch's.

Why: NCCL takes the lesser of two ends, imperfectly, and cannot see the switches. A mismatch gives errors or
hangs. A small MTU costs a few percent.

Confirm: `ibv_devinfo | grep active_mtu` on every host, and the MTU of the switches' ports.

Fix: Give every port the same MTU. For 4096 on RoCE, set the interfaces and the switches to 4200 or more.
"""

from collections import Counter, defaultdict

from railwright.doctor import needs
from railwright.doctor.effects import Choice
from railwright.doctor.facts.case import Case
from railwright.doctor.facts.ethernet import ends_of
from railwright.doctor.rule import Hit, Origin, Outcomes, Unchecked, case_rule
from railwright.doctor.switches.settings import mtu_differences
from railwright.snapshot.backend import USUAL_NIC_COUNTS, is_full_set
from railwright.snapshot.host import Host
from railwright.snapshot.ports import Port

_BEST = 4096


@case_rule("mtu-mismatch", needs.PORT_MTU, partly=needs.SWITCH_STATES)
def check(case: Case) -> Outcomes:
    by_layer: dict[object, list[Port]] = defaultdict(list)
    for host in case.snapshot.hosts.values():
        ports = _judged_ports(case, host)
        if not ports:
            yield Unchecked("It needs `ibv_devinfo`.", host.name)
        for port in ports:
            by_layer[port.values.link_layer].append(port)
    yield from mtu_differences(case)
    on_switches = sum(bool(end.settings.mtu_bytes) for end in ends_of(case).on_switches)
    if sum(map(len, by_layer.values())) < 2 and on_switches < 2:
        yield Unchecked()
    for ports in by_layer.values():
        yield from _compared(ports)


def _judged_ports(case: Case, host: Host) -> list[Port]:
    ports = [port for port in host.backend if port.values.mtu_bytes and port.is_up]
    largest = max((port.values.mtu_bytes or 0 for port in ports), default=0)
    rails = [port for port in ports if port.values.mtu_bytes == largest]
    if len(rails) not in USUAL_NIC_COUNTS:
        return ports

    def is_by_design(port: Port) -> bool:
        is_shown = len(port.peers.ports) > 1 or (is_full_set(len(rails)) and not is_full_set(len(ports)))
        return is_shown and port.peers.mtus_bytes <= {port.values.mtu_bytes}

    return [port for port in ports if port in rails or not is_by_design(port)]


def _compared(ports: list[Port]) -> Outcomes:
    counts = Counter(port.values.mtu_bytes or 0 for port in ports)
    usual = max(counts, key=lambda mtu: (counts[mtu], mtu))
    for port in ports:
        mtu = port.values.mtu_bytes or 0
        evidence = [port.cite("mtu_bytes", f"has an MTU of {mtu}")]
        if mtu != usual:
            summary = f"A port's MTU is {mtu}, where the others have {usual}."
            yield Hit(
                "error", port.id.host, port.id.label, summary, evidence, stops_job=True, origin=Origin.SETUP
            )
        elif len(counts) == 1 and mtu < (port.values.max_mtu_bytes or _BEST):
            summary = f"Every port's MTU is {mtu}, and could be {_BEST}."
            yield Hit(
                "info", port.id.host, "", summary, evidence, [Choice("mtu", mtu, _BEST)], origin=Origin.SETUP
            )
