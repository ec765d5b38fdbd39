"""The hosts that a fault is in, as against those that only show it."""

import re
from collections import defaultdict
from collections.abc import Sequence
from statistics import median

from railwright.doctor.decision.links import wired_row
from railwright.doctor.effects import DeadLink
from railwright.doctor.facts.case import Case, once_per_case
from railwright.doctor.grading.results import wiring_locator
from railwright.doctor.rule import Hit
from railwright.doctor.subjects import port_of
from railwright.fabric.slots import adapters_by_host
from railwright.fabric.table import NONE
from railwright.records.pci import full_address

_HOST_NAME = re.compile(r"[a-z0-9][a-z0-9_.-]*", re.IGNORECASE)
# A container's id, a GUID, a name that was blanked, and the word that scontrol takes for every node.
_NO_HOST = re.compile(r"[0-9a-f]{12}|[0-9a-f]{64}|0x[0-9a-f]+|[x.-]+|localhost(\..*)?|all", re.IGNORECASE)
# Kubernetes ends a generated name in five of these characters. Some installers name nodes in that way too.
_GENERATED = re.compile(r".+-(?=\d*[a-z])[bcdfghjklmnpqrstvwxz24-9]{5}")
_REPLICA = re.compile(r".+-(?:master|worker|launcher|head)(?:-\d+)*")  # as training operators name pods
_MOST_STORAGE_ADAPTERS = 2
# How many hosts put the fault in their switch. Both are estimates.
_FEW_HOSTS = 3  # if their links are down, and are known to lead to one switch
_MANY_HOSTS = 8  # otherwise


def is_host_name(name: str) -> bool:
    """Whether a scheduler could know a host by this name."""
    return bool(_HOST_NAME.fullmatch(name)) and not _NO_HOST.fullmatch(name)


def is_pod(case: Case, name: str) -> bool:
    """Whether Kubernetes generated the name, and nothing shows that it is a host's."""
    return bool(_GENERATED.fullmatch(name)) and not _is_known_host(case, name)


def may_be_pod(case: Case, name: str) -> bool:
    """Whether the name is of a form that both pods and hosts have."""
    return bool(_REPLICA.fullmatch(name)) and not _is_known_host(case, name)


def _is_known_host(case: Case, name: str) -> bool:
    """Whether a kernel's log or the wiring has the name."""
    host, locator = case.snapshot.host(name), wiring_locator(case)
    return bool(host and host.kernel_logs) or (locator is not None and locator.host(name) is not None)


def reaches_gpus(case: Case, hit: Hit) -> bool:
    """False for a fault in a storage NIC, or in a host that the fabric shows to have no GPUs."""
    if (port := port_of(hit)) and port.is_non_backend:
        return False
    if host := case.snapshot.host(hit.host):
        part = hit.part.partition(" ")[0]
        named = [
            one
            for one in host.ports
            if part in (one.id.label, one.id.device, full_address(one.values.pci_address or "") or None)
        ]
        if named:
            return any(one.is_backend for one in named)
        if host.gpu_count:
            return True
    return hit.host not in _hosts_without_gpus(case)


@once_per_case
def _hosts_without_gpus(case: Case) -> frozenset[str]:
    """By the fabric; without one, those with a storage server's few adapters among hosts with many."""
    if fabric := case.fabric:
        return frozenset(fabric.hosts.name[fabric.hosts.node_topology == NONE].tolist())
    if not (cabling := case.snapshot.dumped_cabling):
        return frozenset()
    hosts = cabling.fabric.hosts
    counts = [len(own) for own in adapters_by_host(hosts, cabling.fabric.devices)]
    if not counts or median(counts) < 2 * _MOST_STORAGE_ADAPTERS:
        return frozenset()
    return frozenset(
        name for name, count in zip(hosts.name, counts, strict=True) if count <= _MOST_STORAGE_ADAPTERS
    )


def at_faulty_switches(case: Case, hits: Sequence[Hit]) -> set[int]:
    """The `id` of each hit in a host's link, where so many hosts on one switch have one that it is the cause.

    Without the wiring, adapters of the same name are taken to be on one rail's switch.
    """
    by_switch: dict[tuple[str, int], list[Hit]] = defaultdict(list)
    for hit in hits:
        if not hit.host or not (port := port_of(hit)):
            continue
        is_down = hit.stops_job or DeadLink(port) in hit.effects
        if case.snapshot.cabling and (row := wired_row(case, port)) is not None:
            switch = case.snapshot.cabling.locator.port_id(row ^ 1).device
            by_switch[switch, _FEW_HOSTS if is_down else _MANY_HOSTS].append(hit)
        elif is_down:
            by_switch[port.device, _MANY_HOSTS if hit.separate else _FEW_HOSTS].append(hit)
    shared = (own for (_, fewest), own in by_switch.items() if len({hit.host for hit in own}) >= fewest)
    return {id(hit) for own in shared for hit in own}
