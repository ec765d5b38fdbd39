"""The marks on the map: findings, repairs, slow links and what-ifs."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from railwright.base.errors import counted
from railwright.base.units import format_rate
from railwright.doctor.wording import cost_words
from railwright.fabric.health import HOST_STATES, Health
from railwright.fabric.model import Fabric
from railwright.fabric.table import NONE
from railwright.report.punch_list import Task
from railwright.snapshot.rates import proper_rates, slow_links

_MOST_REPAIRS = 40


@dataclass(frozen=True)
class Mark:
    """A note on the map, with the rows of the fabric's tables that it concerns, if any."""

    tone: str  # error, warning, info or limit
    title: str
    text: str = ""
    links: Sequence[int] = ()
    hosts: Sequence[int] = ()
    devices: Sequence[int] = ()
    anchor: str = ""  # of the part of the page that says more
    # The two ends, as DEVICE:PORT, of each planned cable that is missing or goes elsewhere.
    planned: Sequence[tuple[str, str]] = ()


def marks_on(fabric: Fabric, what_ifs: Health, tasks: Sequence[Task]) -> list[Mark]:
    """A mark for each finding and each repair of the punch list, and those for slow links and what-ifs."""
    marks = [_finding_mark(task) for task in tasks if task.finding]
    repairs = [task for task in tasks if not task.finding]
    for task in repairs[:_MOST_REPAIRS]:
        marks.append(_mark([task], f"Repair {task.number}: {task.repairs[0].kind}", task.action(None)))
    if rest := repairs[_MOST_REPAIRS:]:
        marks.append(_mark(rest, counted(len(rest), "more repair"), ""))
    marks += _slow_links(fabric, told=[link for mark in marks for link in mark.links])
    return [*marks, *_what_ifs(fabric, what_ifs)]


def _finding_mark(task: Task) -> Mark:
    finding = task.finding
    assert finding
    title = ", ".join(filter(None, (f"Finding {task.number}: {finding.rule}", cost_words(finding))))
    mark = _mark([task], title, finding.summary)
    # The many hosts of one slow run would hide its cause.
    is_symptom = finding.rule == "low-bandwidth" and len(finding.places) > 2
    return replace(mark, tone="info") if is_symptom else mark


def _mark(tasks: Sequence[Task], title: str, text: str) -> Mark:
    """A missing switch is not drawn, so the far ends of its cables stand for it."""
    spots = [spot for task in tasks for spot in (*task.spots, *task.repair_spots)]
    links = {spot.port // 2 for spot in spots if spot.port is not None}
    uncabled = [spot if spot.is_drawn else spot.far or spot for spot in spots if spot.port is None]
    hosts = {spot.host for spot in uncabled if spot.host is not None}
    devices = {spot.device for spot in uncabled if spot.device is not None}
    planned = list(dict.fromkeys(spot.planned for spot in spots if spot.planned))
    rows = sorted(links), sorted(hosts), sorted(devices)
    return Mark(tasks[0].tone, title, text, *rows, tasks[0].anchor, planned)


def _slow_links(fabric: Fabric, told: list[int]) -> Iterator[Mark]:
    rates = np.column_stack([fabric.links.rate_gbps, proper_rates(fabric)])
    slow = slow_links(fabric)
    slow[told] = False
    for rate, proper in np.unique(rates[slow], axis=0):
        links = np.flatnonzero(slow & (rates == (rate, proper)).all(axis=1)).tolist()
        text = f"At {format_rate(rate)}, and should run at {format_rate(proper)}."
        yield Mark("warning", "Slow in the dump", text, links)


def _what_ifs(fabric: Fabric, health: Health) -> Iterator[Mark]:
    def rows(flags: np.ndarray) -> list[int]:
        return np.flatnonzero(flags).tolist()

    cabled = np.bincount(fabric.ports.device, minlength=len(fabric.devices))
    for share in np.unique(np.append(health.links, health.hosts)).tolist():
        alike = np.bincount(fabric.ports.device, np.repeat(health.links == share, 2), len(fabric.devices))
        whole = (alike == cabled) & (cabled > 1) & (fabric.devices.host == NONE)
        where = rows(health.links == share), rows(health.hosts == share), rows(whole)
        if share == 0:
            yield Mark("error", "What-if: failed", "", *where)
        elif share < 1:
            yield Mark("warning", f"What-if: slowed to {100 * share:.4g}%", "", *where)
    for loss in np.unique(health.loss[health.loss > 0]).tolist():
        yield Mark("warning", f"What-if: losing {loss:g} of its packets", links=rows(health.loss == loss))
    for speed in np.unique(health.gpu_speed[health.gpu_speed < 1]).tolist():
        yield Mark("warning", f"What-if: GPUs at {100 * speed:.4g}%", hosts=rows(health.gpu_speed == speed))
    for one in health.inner:
        part = " ".join(filter(None, ({"pcie": "PCIe", "nvlink": "NVLink"}[one.bus], one.part)))
        yield Mark("warning", f"What-if: {part} slowed to {100 * one.share:.4g}%", hosts=one.hosts)
    for state, words in HOST_STATES.items():
        if hosts := rows(health.states[state]):
            yield Mark("warning", "What-if: another data path", f"{words}.", hosts=hosts)
