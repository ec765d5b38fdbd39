"""What differs from the baseline, in sentences."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from railwright.base import hostlist
from railwright.base.errors import counted, listed
from railwright.base.units import format_rate
from railwright.doctor.facts.case import Case
from railwright.doctor.grading.results import results_of
from railwright.doctor.merging import Fault
from railwright.doctor.subjects import Subject, subjects_of
from railwright.records.system import Kernel
from railwright.snapshot.cabling import Cabling
from railwright.snapshot.host import Host


def _keys(case: Case, fault: Fault) -> set[tuple[str, Subject]]:
    return {(fault.finding.rule, subject) for hit in fault.hits for subject in subjects_of(case, hit)}


def with_is_new(
    case: Case, old: Case, faults: Sequence[Fault], earlier: Sequence[Fault], checked_before: list[str]
) -> list[Fault]:
    """A finding is new if it names a place that its rule did not, or has another severity than before."""
    before: dict[tuple[str, str], set[Subject]] = defaultdict(set)
    for one in earlier:
        before[one.finding.rule, one.finding.severity] |= {subject for _, subject in _keys(old, one)}

    def is_new(fault: Fault) -> bool | None:
        if fault.finding.rule not in checked_before:
            return None
        known = before[fault.finding.rule, fault.finding.severity]
        return any(known.isdisjoint(subjects_of(case, hit)) for hit in fault.hits)

    return [replace(one, finding=replace(one.finding, is_new=is_new(one))) for one in faults]


def changes(
    case: Case, old: Case, faults: Sequence[Fault], earlier: Sequence[Fault], checked: list[str]
) -> list[str]:
    """What differs from the baseline `old`, whose faults were `earlier`."""
    said: dict[str, list[str]] = defaultdict(list)
    for key in (*case.snapshot.hosts, *(key for key in old.snapshot.hosts if key not in case.snapshot.hosts)):
        now, then = case.snapshot.hosts.get(key), old.snapshot.hosts.get(key)
        if now and then:
            a, b = _facts(then), _facts(now)
            for what in (what for what in {**a, **b} if a.get(what) != b.get(what)):
                is_setting = what.isupper() and then.settings and now.settings
                if is_setting or (what in a and what in b):
                    said[f"{what} was {a.get(what, 'unset')}, and is {b.get(what, 'unset')}"].append(now.name)
        elif (host := now or then) and host.name and case.snapshot.hosts and old.snapshot.hosts:
            said["New in the evidence" if now else "No longer in the evidence"].append(host.name)
    sentences = [
        f"{words}{f': {hostlist.brief(names)}' if any(names) else ''}." for words, names in said.items()
    ]
    if case.snapshot.dumped_cabling and old.snapshot.dumped_cabling:
        sentences += _wiring(old.snapshot.dumped_cabling, case.snapshot.dumped_cabling)
    sentences += _placement(old, case)
    found = {key for fault in faults for key in _keys(case, fault)}
    sentences += [
        f"Gone: {one.finding.rule} at "
        f"{listed([' '.join(filter(None, vars(p).values())) for p in one.finding.places])}."
        for one in earlier
        if one.finding.severity != "info" and one.finding.rule in checked and not _keys(old, one) & found
    ]
    return sentences


def _facts(host: Host) -> dict[str, str]:
    facts = {name: str(variable.value) for name, variable in host.variables.items()}
    for port in host.ports:
        rate = port.values.rate_gbps
        facts[f"The port {port.id.label}"] = (
            f"at {format_rate(rate)}" if rate else (port.values.state or "unknown").lower()
        )
        if port.values.firmware and port.is_backend:
            facts["The NIC firmware"] = port.values.firmware
    if (query := host.gpu_query) and query.data.reports[-1].driver_version:
        facts["The GPU driver"] = query.data.reports[-1].driver_version
    if kernel := host.last(Kernel):
        facts["The kernel"] = kernel.data.release
    if host.nccl_version:
        facts["NCCL's version"] = ".".join(map(str, host.nccl_version))
    return facts


def _links(cabling: Cabling) -> dict[frozenset[str], float]:
    fabric = cabling.fabric
    return {
        frozenset((fabric.port_name(2 * link), fabric.port_name(2 * link + 1))): rate
        for link, rate in enumerate(np.nan_to_num(fabric.links.rate_gbps).tolist())
    }


def _wiring(old: Cabling, new: Cabling) -> Iterator[str]:
    then, now = _links(old), _links(new)
    for words, links in (
        ("gone", then.keys() - now.keys()),
        ("new", now.keys() - then.keys()),
        ("at another rate", [link for link in then.keys() & now.keys() if then[link] != now[link]]),
    ):
        if links:
            names = sorted(" to ".join(sorted(link)) for link in links)
            yield f"{counted(len(names), 'link is', 'links are')} {words}: {listed(names)}."
    a, b = old.fabric.routes, new.fabric.routes
    if a and b and a.tables.shape == b.tables.shape and (changed := int((a.tables != b.tables).sum())):
        yield f"{counted(changed, 'forwarding entry has', 'forwarding entries have')} changed."


def _placement(old: Case, new: Case) -> Iterator[str]:
    then, now = (max((one.hosts for one in results_of(case)), key=len, default=()) for case in (old, new))
    if then and now and set(then) != set(now):
        came, went = (
            hostlist.brief(sorted(set(a) - set(b))) or "none" for a, b in ((now, then), (then, now))
        )
        yield f"The largest run has other hosts: {came} came, and {went} went."
