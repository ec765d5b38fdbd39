"""An optical module is outside its own limits, or reports a fault.

What: A lane's receive power, transmit power or bias, or the module's temperature or voltage, is past the
alarm limits that the module gives. A lane within them that receives 4 dB less than the others is
information. A module whose port is switched off is left alone, and so is a lack of light at a switch's
port that is not known to be in use.

Why: A weak or hot link corrupts packets and then flaps. Low receive power on some lanes points to dirt, and
on all to the fibre or the far laser. Low transmit power or high bias points to this module.

Confirm: Read the modules at both ends, as with `mlxlink -d DEVICE -m`. If the far end sends normally, the
loss is in the fibre or a connector.

Fix: Inspect and clean both connectors, then swap the fibre and each module in turn.
"""

import math
from collections.abc import Iterator
from dataclasses import replace
from statistics import median_high
from typing import NamedTuple

from railwright.doctor import needs
from railwright.doctor.facts import suspects
from railwright.doctor.facts.case import Case
from railwright.doctor.result import Severity, Suspect
from railwright.doctor.rule import Hit, Origin, Outcomes, Unchecked, case_rule
from railwright.records.links import Gauge, Module
from railwright.snapshot.citation import Evidence
from railwright.snapshot.diagnosis import Cause
from railwright.snapshot.link_state import LinkState
from railwright.snapshot.links import LinkEnd, ModuleReport

_SPREAD_DB = 4.0  # an estimate: healthy lanes differ by a dB or two
_DARK_DBM = -30.0
_FASTEST_LANE_GBPS = 200
_NOTE = "A module has no impact until it corrupts packets, which link-errors reports."
_RECEIVE = suspects.DIRTY_CONNECTOR, suspects.BENT_FIBRE, suspects.AGEING_LASER
_LASER = suspects.AGEING_LASER, suspects.LOOSE_MODULE
_ALL_DIM = suspects.BENT_FIBRE, suspects.DIRTY_CONNECTOR, suspects.AGEING_LASER, suspects.FAR_END


class _Sensor(NamedTuple):
    field: str
    name: str
    unit: str
    when_low: tuple[Suspect, ...]
    when_high: tuple[Suspect, ...]


class _Problem(NamedTuple):
    words: str
    evidence: Evidence
    suspects: tuple[Suspect, ...]


_RECEIVED = _Sensor("rx_power_dbm", "receive power", "dBm", _RECEIVE, (suspects.WRONG_CABLE,))
_SENSORS = (
    _Sensor("tx_power_dbm", "transmit power", "dBm", _LASER, _LASER),
    _Sensor("bias_ma", "laser bias", "mA", _LASER, _LASER),
    _RECEIVED,
    _Sensor(
        "temperature_c", "temperature", "C", (suspects.LOOSE_MODULE,), (suspects.HEAT, suspects.LOOSE_MODULE)
    ),
    _Sensor("voltage_mv", "voltage", "mV", (suspects.LOOSE_MODULE, suspects.ADAPTER), (suspects.ADAPTER,)),
)


@case_rule("optics", needs.LINK_DIAGNOSTICS, partly=needs.SWITCH_MODULES | needs.TELEMETRY_OPTICS)
def check(case: Case) -> Outcomes:
    snapshot = case.snapshot
    links = [link for link in snapshot.links if link.reports]
    measured = {link.host for link in links if link.modules}
    for host in snapshot.hosts.values():
        if host not in measured:
            yield Unchecked(host=host.name)
    if not measured:
        yield Unchecked()
    for link in links:
        is_off = link.switch_port.is_switched_off if link.switch_port else False
        if not is_off and link.diagnosis.cause is not Cause.SWITCHED_OFF:
            yield from _check_module(snapshot.place(link.port), link)


def _is_dark(gauge: Gauge | None) -> bool:
    values = [value for value in gauge.values if value is not None] if gauge else []
    return bool(values) and max(values) <= _DARK_DBM


def _of_dark_port(place: tuple[str, str], report: ModuleReport) -> Hit:
    summary = "A module receives no light, which is no fault if its port is unused."
    evidence = [Evidence(report.file, report.module.line, "no lane has light")]
    return Hit("info", *place, summary, evidence, fix="If it should be up, check its fibre and far end.")


def _of_dark_lanes(place: tuple[str, str], modules: list[ModuleReport]) -> Iterator[Hit]:
    summary = "Some of a module's lanes receive no light, which is no fault if its port does not use them."
    fix = "Give the status of the switch's interfaces, which shows whether the port is up at its full rate."
    for report in modules:
        if gauge := report.module.rx_power_dbm:
            values = _in_use(_RECEIVED, gauge, lanes=None)
            if dark := {lane: value for lane, value in values.items() if value <= _DARK_DBM}:
                evidence = [Evidence(report.file, gauge.line, _shown(_RECEIVED, gauge, dark))]
                yield Hit("info", *place, summary, evidence, fix=fix)


def _lanes_of_part(module: Module, rate_gbps: float) -> int | None:
    """How many lanes have light, if they make up whole parts of a divided cage and can carry the port's rate.

    The rest may then be unused. A port's own count of lanes is electrical, and its module may have fewer.
    """
    powers = module.rx_power_dbm.values if module.rx_power_dbm else ()
    is_lit = [value is not None and value > _DARK_DBM for value in powers]
    lit = sum(is_lit)
    is_whole = lit == 1 or all(a == b for a, b in zip(is_lit[::2], is_lit[1::2], strict=False))
    return lit if is_whole and lit * _FASTEST_LANE_GBPS >= rate_gbps else None


def _check_module(place: tuple[str, str], link: LinkEnd) -> Outcomes:
    diagnosis, modules = link.diagnosis, link.modules
    if link.port.interface and not link.was_up and all(_is_dark(one.module.rx_power_dbm) for one in modules):
        if modules and link.state is LinkState.UNKNOWN:
            yield _of_dark_port(place, modules[0])
        return
    if link.port.interface and link.state is not LinkState.DOWN:
        rate_gbps = link.rate.gbps if link.rate else 0
        modules = [one._replace(lanes=one.lanes or _lanes_of_part(one.module, rate_gbps)) for one in modules]
    problems = [problem for report in modules for problem in _problems(*report)]
    if (cause := diagnosis.cause) and cause in suspects.MODULE_CAUSES:
        problems.insert(0, _Problem(cause.value, diagnosis.evidence[0], suspects.MODULE_CAUSES[cause]))
    if problems:
        is_down = link.state is LinkState.DOWN
        yield replace(
            _hit("error" if is_down else "warning", place, problems), port=None if is_down else link.port
        )
        return
    lines = (_dim_lanes(one.file, one.module.rx_power_dbm, one.lanes) for one in modules)
    if dim := list(filter(None, lines)):
        has_limit = any((gauge := one.module.rx_power_dbm) and gauge.low is not None for one in modules)
        limits = "though within its module's limits" if has_limit else "and its module's limits were not read"
        summary = f"A lane receives much less light than the others, {limits}."
        severity: Severity = "info" if has_limit else "warning"
        yield Hit(severity, *place, summary, dim, suspects=_RECEIVE, origin=Origin.HARDWARE)
    elif link.port.interface and link.state is LinkState.UNKNOWN:
        yield from _of_dark_lanes(place, modules)


def _hit(severity: Severity, place: tuple[str, str], problems: list[_Problem]) -> Hit:
    summary = f"A module is at fault: {'; '.join(dict.fromkeys(one.words for one in problems))}."
    why = tuple(dict.fromkeys(suspect for one in problems for suspect in one.suspects))
    evidence = [one.evidence for one in problems]
    return Hit(
        severity,
        *place,
        summary,
        evidence,
        suspects=why,
        impact_note=_NOTE,
        separate=True,
        origin=Origin.HARDWARE,
    )


def _problems(file: str, module: Module, lanes: int | None) -> Iterator[_Problem]:
    for sensor in _SENSORS:
        if gauge := getattr(module, sensor.field):
            yield from _past_limits(file, sensor, gauge, lanes)
    for name, flags in module.faults.items():
        if not any(flags.raised[:lanes]):
            continue
        if name.endswith("fault") and name != "tx_adaptive_eq_fault":
            evidence = Evidence(file, flags.line, f"{name.replace('_', ' ')} is set")
            yield _Problem("it raises a fault flag", evidence, _LASER[::-1])
        elif name == "rx_los":
            evidence = Evidence(file, flags.line, "Rx LOS is set")
            yield _Problem("it sees no light", evidence, (*_RECEIVE, suspects.FAR_END))


def _in_use(sensor: _Sensor, gauge: Gauge, lanes: int | None) -> dict[int, float]:
    """The readings by lane. A port may use only some of a module's lanes, and leave the rest dark."""
    values = {lane: value for lane, value in enumerate(gauge.values, 1) if value is not None}
    lit = {
        lane: value for lane, value in values.items() if value > (_DARK_DBM if sensor.unit == "dBm" else 0)
    }
    return lit if lanes and lanes <= len(lit) and len(gauge.values) > 1 else values


def _shown(sensor: _Sensor, gauge: Gauge, values: dict[int, float]) -> str:
    where = " on lane {}" if len(gauge.values) > 1 else ""
    each = (f"{value:g} {sensor.unit}{where.format(lane)}" for lane, value in values.items())
    return f"{sensor.name} {', '.join(each)}"


def _past_limits(file: str, sensor: _Sensor, gauge: Gauge, lanes: int | None) -> Iterator[_Problem]:
    lowest, highest = (
        -math.inf if gauge.low is None else gauge.low,
        math.inf if gauge.high is None else gauge.high,
    )
    if lowest >= highest:
        return
    values = _in_use(sensor, gauge, lanes)
    low = {lane: value for lane, value in values.items() if value < lowest}
    high = {lane: value for lane, value in values.items() if value > highest}
    when_low = _ALL_DIM if sensor is _RECEIVED and low == values else sensor.when_low
    for word, bad, why in (("low", low, when_low), ("high", high, sensor.when_high)):
        if bad:
            limits = f"the limits are {lowest:g} to {highest:g}"
            if gauge.low is None or gauge.high is None:
                limits = f"the limit is {lowest if word == 'low' else highest:g}"
            note = f"{_shown(sensor, gauge, bad)}; {limits}"
            yield _Problem(f"its {sensor.name} is {word}", Evidence(file, gauge.line, note), why)


def _dim_lanes(file: str, gauge: Gauge | None, lanes: int | None) -> Evidence | None:
    if not gauge or len(values := _in_use(_RECEIVED, gauge, lanes)) < 3:
        return None
    least = median_high(values.values()) - _SPREAD_DB
    dim = {lane: value for lane, value in values.items() if value < least}
    return Evidence(file, gauge.line, _shown(_RECEIVED, gauge, dim)) if dim else None
