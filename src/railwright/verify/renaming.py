"""A design whose hosts go by other names on the floor, under those names."""

from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace

import numpy as np

from railwright.base.errors import RailwrightError
from railwright.base.notes import Note, NoteCode
from railwright.fabric.model import Fabric
from railwright.fabric.table import NONE
from railwright.records.plans import Aliases
from railwright.snapshot.model import Snapshot
from railwright.verify.comparison import Comparison
from railwright.verify.verify import compared

_LEAST_AS_PLANNED = 0.9  # of the cables in planned ports. With fewer, the dump may be of another cluster


def with_reported_names(design: Fabric, snapshot: Snapshot, hosts: str | Iterable[str] | None) -> Fabric:
    """The design with the dump's host names, if the two share none and the cabling matches their hosts.

    It keeps its own names if the job's `hosts` are given by them.
    """
    cabling = snapshot.dumped_cabling
    if not (design.spec and cabling):
        return design
    if any(design.names.hosts.get(name) is not None for name in cabling.fabric.hosts.name.tolist()):
        return design
    with suppress(RailwrightError):
        if hosts is not None and len(design.names.hosts.select(hosts)):
            return design
    try:
        both = compared(design, cabling.fabric, snapshot, Aliases(), None)
    except RailwrightError:
        return design
    as_planned = [both.planned[end] == far for end, far in both.real.items() if end in both.planned]
    if sum(as_planned) < _LEAST_AS_PLANNED * len(as_planned):
        return design
    return _renamed(design, reported) if (reported := _reported(both)) else design


def _reported(both: Comparison) -> dict[int, str]:
    """The real name of each planned host. Hosts whose adapters match those of several are left out."""
    plan, real = both.plan, both.actual
    pairs = {
        (plan.host[planned], real.host[device])
        for planned, device in both.matching.real.items()
        if NONE not in (plan.host[planned], real.host[device]) and real.is_named(device)
    }
    mine, theirs = Counter(a for a, _ in pairs), Counter(b for _, b in pairs)
    return {a: real.fabric.hosts.name[b] for a, b in sorted(pairs) if mine[a] == theirs[b] == 1}


def _renamed(design: Fabric, reported: dict[int, str]) -> Fabric:
    hosts, devices = design.hosts.name.copy(), design.devices.name.copy()
    hosts[list(reported)] = list(reported.values())
    for row in np.flatnonzero(np.isin(design.devices.host, list(reported))).tolist():
        devices[row] = f"{hosts[design.devices.host[row]]} {design.names.label(row)}".strip()
    new_name = {design.hosts.name[row]: name for row, name in reported.items()}
    boxes = np.array([new_name.get(name, name) for name in design.boxes.name.tolist()], object)
    old, new = next(iter(new_name.items()))
    text = (
        "The dump and the design have no host name in common, so their hosts were matched by cabling: "
        f"{new} is taken to be the design's {old}, and so on."
    )
    return replace(
        design,
        hosts=replace(design.hosts, name=hosts),
        devices=replace(design.devices, name=devices),
        boxes=replace(design.boxes, name=boxes),
        notes=(*design.notes, Note(text, NoteCode.RENAMED_HOSTS)),
    )
