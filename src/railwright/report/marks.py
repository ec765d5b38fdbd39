"""Where faults, findings and repairs are on a fabric."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from railwright.base.errors import RailwrightError, counted
from railwright.base.units import format_rate
from railwright.doctor.result import Diagnosis, Place
from railwright.doctor.wording import cost_words
from railwright.fabric.health import HOST_STATES, Health
from railwright.fabric.lookup import find_port
from railwright.fabric.model import Fabric
from railwright.fabric.table import NONE
from railwright.snapshot.places import LinkName, Locator, PortId
from railwright.snapshot.rates import proper_rates
from railwright.verify.repairs import Repair
from railwright.verify.verify import Verification

_ROUNDING = 0.98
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


def marks_on(
    fabric: Fabric,
    health: Health,
    diagnosis: Diagnosis | None,
    verification: Verification | None,
) -> list[Mark]:
    """The marks for findings, repairs, slow links and what-ifs."""
    places = _Places(fabric)
    marks = [
        *(_findings(places, diagnosis) if diagnosis else ()),
        *(_repairs(places, verification) if verification else ()),
    ]
    marks += _slow_links(fabric, told=[link for mark in marks for link in mark.links])
    return [*marks, *_what_ifs(fabric, health)]


def tone_of(repair: Repair) -> str:
    """A repair's severity, which sets its colour."""
    return {"not-found": "error", "no-link": "error", "harmless": "info"}.get(repair.impact, "warning")


@dataclass(frozen=True)
class _Spot:
    link: int | None = None
    host: int | None = None
    device: int | None = None


class _Places:
    def __init__(self, fabric: Fabric) -> None:
        self.fabric, self.locator = fabric, Locator(fabric)

    def of_name(self, name: str) -> _Spot:
        """The link at `DEVICE:PORT`. Failing that, the device, or else its host."""
        try:
            device, row = find_port(self.fabric, name)
        except RailwrightError:  # the name fits several devices
            return _Spot()
        if row is not None:
            return _Spot(link=row // 2)
        if device is not None:
            return _Spot(device=device)
        return _Spot(host=self.fabric.names.host_of_adapter(name))

    def of_place(self, place: Place) -> _Spot:
        """A link if the fabric has it. Otherwise its host or switch."""
        if isinstance(place.part, LinkName):
            return self._of_link(place.part.near, place.part.far)
        if not place.host:
            return self.of_name(place.part)
        host = _Spot(host=self.locator.host(place.host))
        if self.fabric.spec:  # a design's names for adapters need not be the host's own
            return host
        port = self.of_name(f"{place.host} {place.part}")
        if port.device is not None and len(rows := self.locator.ports_of.get(port.device, [])) == 1:
            return _Spot(link=rows[0] // 2)
        return host if port.link is None else port

    def _of_link(self, near: PortId, far: PortId) -> _Spot:
        """The link only if the fabric has it between the same ends."""
        far_rows = self.locator.rows(far) if far.number or far.interface else []
        if near.host:
            host, host_of = self.locator.host(near.host), self.fabric.devices.host
            rows = [row for row in far_rows if host_of[self.fabric.ports.device[row ^ 1]] == host]
            return _Spot(link=rows[0] // 2) if rows else _Spot(host=host)
        rows = self.locator.rows(near) if near.number or near.interface else []
        if rows and (self.locator.device(far) is None or rows[0] ^ 1 in far_rows):
            return _Spot(link=rows[0] // 2)
        return _Spot(device=self.locator.device(near))


def _mark(tone: str, title: str, text: str, spots: Iterable[_Spot], anchor: str) -> Mark:
    spots = list(spots)
    links, hosts, devices = (
        sorted({getattr(spot, kind) for spot in spots} - {None, NONE}) for kind in ("link", "host", "device")
    )
    return Mark(tone, title, text, links, hosts, devices, anchor)


def _findings(places: _Places, diagnosis: Diagnosis) -> Iterator[Mark]:
    for number, finding in enumerate(diagnosis.findings, 1):
        title = ", ".join(filter(None, (f"Finding {number}: {finding.rule}", cost_words(finding))))
        spots = map(places.of_place, finding.places)
        # The many hosts of one slow run would hide its cause.
        is_symptom = finding.rule == "low-bandwidth" and len(finding.places) > 2
        yield _mark(
            "info" if is_symptom else finding.severity, title, finding.summary, spots, f"finding-{number}"
        )


def _repairs(places: _Places, verification: Verification) -> Iterator[Mark]:
    for number, repair in enumerate(verification.repairs[:_MOST_REPAIRS], 1):
        spots = map(places.of_name, repair.ports)
        yield _mark(tone_of(repair), f"Repair {number}: {repair.kind}", repair.instruction, spots, "")
    if rest := verification.repairs[_MOST_REPAIRS:]:
        spots = map(places.of_name, [port for repair in rest for port in repair.ports])
        yield _mark(tone_of(rest[0]), counted(len(rest), "more repair"), "", spots, "")


def _slow_links(fabric: Fabric, told: list[int]) -> Iterator[Mark]:
    rates = np.column_stack([fabric.links.rate_gbps, proper_rates(fabric)])
    slow = rates[:, 0] < _ROUNDING * rates[:, 1]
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
