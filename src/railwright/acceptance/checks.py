"""A link's rate, firmware, bit error rates and soak against the criteria.

A criterion passes only on evidence that would have shown a failure. A check is None where it does not apply.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Literal, NamedTuple

from railwright.acceptance.criteria import Soak, Version, version_numbers
from railwright.acceptance.links import Site, Subject
from railwright.acceptance.result import WORST_FIRST, Check
from railwright.base.units import format_rate, format_time
from railwright.doctor.facts.ber import CORRUPTION_COUNTERS, is_copper, limits_of
from railwright.doctor.facts.restarts import DOWN_COUNTERS
from railwright.fabric.table import NONE
from railwright.records.links import Link
from railwright.records.switch_counters import LINK_DOWNS, RX_ERRORS
from railwright.snapshot.citation import Evidence
from railwright.snapshot.counts import PortCounts
from railwright.snapshot.rates import is_slow

_RECOVERIES = "LinkErrorRecoveryCounter", "LocalLinkIntegrityErrors"  # which count only bursts of errors
_ERROR_COUNTERS = (*CORRUPTION_COUNTERS, *_RECOVERIES)
_ETHERNET_ERRORS = (*(name for name in CORRUPTION_COUNTERS if name.endswith("_phy")), RX_ERRORS)
_DECISIVE_FIRST = "fail", "pass", "untested"  # any tool's failure stands, and otherwise one pass is enough
_CONFIDENT_ERRORS = 3  # expected at the limit. A link at the limit then shows none only 5% of the time.
_FAMILY_PARTS = 3  # in a version of so many parts the first is the product: 28 is ConnectX-7
_UNREAD = Check("untested", reason="no reading")
_ONE_END = "only one end was read"

Rated = tuple[float, Check]  # and how near it is to its limit, by which the worse of two is chosen


def _worst(rated: Sequence[Rated]) -> Rated:
    if len(rated) < 2:
        return rated[0] if rated else (0, _UNREAD)
    badness, check = min(rated, key=lambda one: (WORST_FIRST.index(one[1].verdict), -one[0]))
    return badness, replace(
        check, evidence=tuple(dict.fromkeys(line for _, one in rated for line in one.evidence))
    )


def at_ends(link: Subject, at_end: Callable[[int], Rated | None], needs_both: bool) -> Check | None:
    """The worse of a link's ends. Each end sees only what it receives, so one says nothing of the other."""
    ends = [one for one in map(at_end, link.rows) if one]
    read = [one for one in ends if one[1] is not _UNREAD]
    if not read:
        return _UNREAD if ends else None
    if not needs_both and any(check.verdict == "pass" for _, check in read):
        read = [one for one in read if one[1].verdict != "untested"]
    check = _worst(read)[1]
    if needs_both and len(read) < len(ends) and check.verdict == "pass":
        return replace(check, verdict="untested", reason=_ONE_END)
    return check


def rate(site: Site, least: float | Literal["planned"], link: Subject) -> Check:
    """The rate that the link came up at."""
    rates = [found for end in site.ends_at(*link.rows) if (found := end.rate)]
    if not rates:
        return _UNREAD
    gbps, _, seen = min(rates, key=lambda one: one.gbps)
    check = Check("pass", format_rate(gbps), evidence=(Evidence(seen.reading.file, seen.rate_line),))
    if least == "planned":
        assert site.case.given
        least = float(site.case.given.links.rate_gbps[link.link])
        if not least > 0:
            return replace(check, verdict="untested", reason="the plan gives no rate")
    return (
        replace(check, verdict="fail", reason=f"below {format_rate(least)}")
        if is_slow(gbps, least)
        else check
    )


def firmware(site: Site, part: str, allowed: Sequence[Version], row: int) -> Rated | None:
    """The firmware of the adapter, the switch or the module at one end."""
    device, ends = int(site.fabric.ports.device[row]), site.ends_at(row)
    found: list[tuple[str, Evidence]] = []
    if part == "module":
        modules = [one for end in ends if end.reports for one in end.modules]
        for file, module, _ in modules:
            if module.firmware:
                found.append(
                    (module.firmware, Evidence(file, module.value_lines.get("firmware", module.line)))
                )
            elif is_copper(module) and "passive" in (module.cable_type or "").lower():
                return None
    elif (part == "switch") != (site.fabric.devices.host[device] == NONE):
        return None
    else:
        for port in (end.adapter for end in ends):
            if port and port.values.firmware:
                found.append((port.values.firmware, port.cite("firmware", "")))
        for file, report in site.reports.get(device, ()):
            if report.firmware and all(report.firmware != version for version, _ in found):
                found.append((report.firmware, Evidence(file, report.value_lines["firmware"])))
    return _worst([(0, _version(version, allowed, line)) for version, line in found])


def _version(version: str, allowed: Sequence[Version], line: Evidence) -> Check:
    own, is_comparable = version_numbers(version), False
    for one in allowed:
        wanted = version_numbers(one.text)
        if version.lower() == one.text.lower() or (own and own == wanted):
            return Check("pass", version, evidence=(line,))
        if one.or_later and own and (own[0] == wanted[0] or max(len(own), len(wanted)) < _FAMILY_PARTS):
            if own > wanted:
                return Check("pass", version, evidence=(line,))
            is_comparable = True
    if is_comparable or not any(one.or_later for one in allowed):
        return Check("fail", version, "not a version that is allowed", (line,))
    return Check("untested", version, "the criteria give no version for this product", (line,))


def ber(site: Site, kind: str, limit: float | Literal["nvidia"], row: int) -> Rated:
    """One kind of bit error rate at one end."""
    rated = []
    for end in site.ends_at(row):
        for file, report in end.errors if end.reports else ():
            if (measured := getattr(report, f"{kind}_ber")) is None:
                continue
            line = Evidence(file, report.value_lines.get(f"{kind}_ber", report.line))
            check = Check("pass", f"{measured:g}", evidence=(line,))
            most = _nvidias_limit(site, kind, report) if limit == "nvidia" else limit
            gbps = report.rate_gbps or (end.rate.gbps if end.rate else 0)
            if most is None:
                check = replace(check, verdict="untested", reason="NVIDIA's table has no limit for this link")
            elif measured > most:
                check = replace(check, verdict="fail", reason=f"above {most:g}")
            elif why := _too_few_bits(measured, most, gbps, report.since_clear_s):
                check = replace(check, verdict="untested", reason=why)
            rated.append((measured, check))
    return _worst(rated)


def _nvidias_limit(site: Site, kind: str, report: Link) -> float | None:
    limits = limits_of(report, site.case.snapshot.ber_limits)
    return None if limits.is_borrowed else getattr(limits, kind)


def _too_few_bits(measured: float, limit: float, gbps: float, time_s: float | None) -> str:
    """Why a rate within its limit proves nothing yet. A rate above 0 took at least one error's bits."""
    bits = max(1e9 * gbps * (time_s or 0), 1 / measured if measured else 0)
    if bits * limit >= _CONFIDENT_ERRORS:
        return ""
    if time_s is None or not gbps:
        return "nothing says over how many bits it was measured"
    return f"it takes {format_time(_CONFIDENT_ERRORS / limit / gbps / 1e9)} of counting to show {limit:g}"


class _Rise(NamedTuple):
    """What one tool counted at one end, of flaps or of errors."""

    check: Check
    amount: int = 0
    time_s: float | None = None


def soak(site: Site, wanted: Soak, row: int) -> Rated:
    """One end's soak. Flaps and errors are judged apart, as a switch counts them in different tables."""
    # An Ethernet port has InfiniBand's counters too, in sysfs, where they may never move.
    is_infiniband = site.fabric.transport == "infiniband"
    kinds = (
        ("flaps", DOWN_COUNTERS if is_infiniband else (LINK_DOWNS,), wanted.flaps),
        ("errors", _ERROR_COUNTERS if is_infiniband else _ETHERNET_ERRORS, wanted.errors),
    )
    rises = {}
    for kind, names, most in kinds:
        found = [_rise(port, names, most, kind) for port in site.counts.get(row, ())]
        found += _since_cleared(site, row, names, most)
        if timed := [_timed(one, wanted.time_s) for one in found if one]:
            rises[kind] = min(timed, key=lambda one: (_DECISIVE_FIRST.index(one.check.verdict), -one.amount))
    if not rises:
        return 0, _UNREAD
    check = _worst([(0, one.check) for one in rises.values()])[1]
    if check.verdict == "pass" and (lacking := [kind for kind, _, _ in kinds if kind not in rises]):
        check = replace(check, verdict="untested", reason=f"nothing counts its {lacking[0]}")
    time_s = min(one.time_s or 0 for one in rises.values())
    counts = [f"{kind} {one.amount:,}" for kind, one in rises.items() if one.amount or one.time_s]
    measured = ", ".join([format_time(time_s), *counts] if time_s else counts)
    return sum(one.amount for one in rises.values()), replace(check, measured=measured)


def _timed(rise: _Rise, least_s: float) -> _Rise:
    if rise.check.verdict != "pass" or (rise.time_s or 0) >= least_s:
        return rise
    reason = "the readings have no times" if rise.time_s is None else "the soak is too short"
    return rise._replace(check=replace(rise.check, verdict="untested", reason=reason))


def _rise(port: PortCounts, names: Sequence[str], most: int, kind: str) -> _Rise | None:
    """The most that one of these counters rose between the first reading and the last."""
    if not (names := [name for name in names if name in port.names or name in port.counts]):
        return None
    evidence = tuple(port.cite())
    if not port.has_two:
        return _Rise(Check("untested", reason="the counters were read only once", evidence=evidence))
    name = max(names, key=port.amount)
    if port.amount(name) > most:
        check = Check("fail", reason=f"too many {kind}", evidence=(evidence[0], port.counts[name].evidence))
        return _Rise(check, port.amount(name), port.span_s)
    reason = ""
    if port.was_cleared:
        reason = "the counters were cleared during the soak"
    elif set(names) <= set(_RECOVERIES):
        reason = "nothing counts its errors"
    elif not all(map(port.has_values, names)):
        reason = "a counter is not in every reading"
    elif any(port.counts[name].at_least for name in names if name in port.counts):
        reason = "a counter is at its ceiling"
    return _Rise(
        Check("untested" if reason else "pass", "", reason, evidence), port.amount(name), port.span_s
    )


def _since_cleared(site: Site, row: int, names: Sequence[str], most: int) -> Iterator[_Rise]:
    """mlxlink says how long it has counted. What it counted may be older than the soak, so it cannot fail."""
    for file, report in (one for end in site.ends_at(row) if end.reports for one in end.errors):
        counters = {name: report.counters[name] for name in names if name in report.counters}
        values = {name: one.value for name, one in counters.items() if one.value is not None}
        if values and report.since_clear_s is not None:
            check = Check("pass", evidence=(Evidence(file, min(one.line for one in counters.values())),))
            if max(values.values()) > most:
                check = replace(check, verdict="untested", reason="these counts may be older than the soak")
            elif set(values) <= set(_RECOVERIES):
                check = replace(check, verdict="untested", reason="nothing counts its errors")
            yield _Rise(check, max(values.values()), report.since_clear_s)
