"""A host differs from its peers.

What: Among three or more hosts with the same model of GPU or NIC, more than half agree on a value and this
one does not. Missing GPUs or NICs, a lower power limit and NCCL's settings are warnings. Versions are
information.

Why: Hosts that are meant to be alike drift after repairs and upgrades, and NCCL needs most settings equal on
all ranks.

Confirm: Compare the two cited lines, and run the pairwise step of `railwright bench` with this host.

Fix: Bring the host in line with the others, or keep it out of their jobs.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from railwright.base.hostlist import name_shape
from railwright.doctor import needs
from railwright.doctor.facts.case import Case
from railwright.doctor.result import Severity
from railwright.doctor.rule import Hit, Origin, Outcomes, case_rule, lacks
from railwright.records.settings import Settings
from railwright.records.system import Kernel
from railwright.snapshot.citation import Evidence
from railwright.snapshot.host import Host

_MAY_DIFFER = re.compile(r"NCCL_(?:DEBUG.*|HOSTID|COMM_ID|.*_FILE|SOCKET_IFNAME|IB_HCA|IB_GID_INDEX)")


class _Value(NamedTuple):
    """Something that similar hosts should agree on."""

    what: str
    value: object  # None if it is unknown
    evidence: Evidence
    severity: Severity = "warning"
    counts_gpus: bool = False


def _values(host: Host) -> Iterator[_Value]:
    if query := host.gpu_query:
        report = query.data.reports[-1]
        here = Evidence(query.file, report.line)
        power_limit_w = min((gpu.power_limit_w or 0 for gpu in report.gpus), default=0)
        yield _Value("number of GPUs", report.attached_gpus, here, counts_gpus=True)
        yield _Value("GPU driver", report.driver_version, here, "info")
        yield _Value("GPU power limit", power_limit_w or None, here)
    elif host.matrix:
        file, matrix = host.matrix
        yield _Value("number of GPUs", len(matrix.gpus), Evidence(file, matrix.line), counts_gpus=True)
    if host.backend:
        first = host.backend[0]
        alike = sum(port.values.model == first.values.model for port in host.ports)
        versions = ", ".join(sorted({port.values.firmware for port in host.backend if port.values.firmware}))
        yield _Value(f"number of {first.values.model or 'RDMA'} ports", alike, first.cite("device", ""))
        yield _Value("NIC firmware", versions or None, first.cite("firmware", ""), "info")
    if kernel := host.last(Kernel):
        yield _Value("kernel", kernel.data.release, Evidence(kernel.file, kernel.data.line), "info")
    if host.logs and host.logs[0][1].versions:
        file, log = host.logs[0]
        version = log.versions[0]
        yield _Value("NCCL version", version.version.partition("+")[0], Evidence(file, version.line))


def _settings(hosts: list[Host]) -> Iterator[tuple[Host, _Value]]:
    own = [(host, reading) for host in hosts if (reading := host.last(Settings))]
    names = {name for host, _ in own for name in host.variables if name.startswith("NCCL_")}
    for name in sorted(name for name in names if not _MAY_DIFFER.fullmatch(name)):
        for host, reading in own:
            variable = host.variables.get(name)
            evidence = variable.evidence if variable else Evidence(reading.file, reading.first_line)
            yield host, _Value(name, variable.value if variable else "unset", evidence)


@case_rule("odd-host", needs.PEER_HOSTS)
def check(case: Case) -> Outcomes:
    kinds: dict[object, list[Host]] = defaultdict(list)
    for host in case.snapshot.hosts.values():
        # Login and storage hosts are not the GPU hosts' peers.
        kinds[host.gpus[0][1].name if host.gpus else name_shape(host.name)].append(host)
    compared = False
    for hosts in kinds.values():
        by_what: dict[str, list[tuple[Host, _Value]]] = defaultdict(list)
        for host, one in (*((own, value) for own in hosts for value in _values(own)), *_settings(hosts)):
            if one.value is not None:
                by_what[one.what].append((host, one))
        for values in by_what.values():
            if len(values) >= needs.FEWEST_PEERS:
                compared = True
                yield from _odd_ones(values)
    if not compared:
        yield lacks(needs.PEER_HOSTS)


def _odd_ones(values: list[tuple[Host, _Value]]) -> Outcomes:
    usual, count = Counter(one.value for _, one in values).most_common(1)[0]
    peer = next(replace(one.evidence, note=f"a peer has {usual}") for _, one in values if one.value == usual)
    for host, (what, value, evidence, severity, counts_gpus) in values:
        if value != usual and 2 * count > len(values):
            subject = what if what.startswith("NCCL_") else f"The {what}"
            summary = f"{subject} is {value}, where most hosts have {usual}."
            lines = [replace(evidence, note=f"{what} {value}"), peer]
            note = "What the difference costs is not modelled."
            has_lost_gpu = counts_gpus and isinstance(value, int) and isinstance(usual, int) and value < usual
            origin = Origin.HARDWARE if has_lost_gpu else Origin.SETUP
            yield Hit(severity, host.name, "", summary, lines, impact_note=note, origin=origin)
