"""A link's rate, firmware, bit error rates and soak against the criteria.

A criterion passes only on evidence that would have shown a failure. A check is None where it does not apply.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Literal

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

_ERROR_COUNTERS = (*CORRUPTION_COUNTERS, "LinkErrorRecoveryCounter", "LocalLinkIntegrityErrors")
_CONFIDENT_ERRORS = 3  # expected at the limit. A link at the limit then shows none only 5% of the time.
_FAMILY_PARTS = 3  # in a version of so many parts the first is the product: 28 is ConnectX-7
_UNREAD = Check("untested", reason="no reading")
_ONE_END = "only one end was read"

Rated = tuple[float, Check]  # and how near it is to its limit, by which the worse of two is chosen


def _worst(rated: Sequence[Rated]) -> Rated:
    if len(rated) < 2:
        return rated[0] if rated else (0, _UNREAD)
    badness, check = min(rated, key=lambda one: (WORST_FIRST.index(one[1].verdict), -one[0]))
    return badness, replace(check, evidence=tuple(line for _, one in rated for line in one.evidence))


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


def soak(site: Site, wanted: Soak, row: int) -> Rated:
    """One end's soak. A failure in any tool's counters stands, and otherwise one tool's pass is enough."""
    rated = [one for counts in site.counts.get(row, ()) if (one := _series(site, wanted, counts))]
    rated += _since_cleared(site, wanted, row)
    decided = [one for one in rated if one[1].verdict != "untested"]
    return _worst(decided or rated)


def _soaked(time_s: float | None, flaps: int, errors: int) -> str:
    return f"{format_time(time_s) if time_s else 'time unknown'}, flaps {flaps:,}, errors {errors:,}"


def _series(site: Site, wanted: Soak, port: PortCounts) -> Rated | None:
    names: Sequence[str] = _ERROR_COUNTERS
    if port.port.interface and not any(map(port.has_values, names)):
        names = (RX_ERRORS,)  # a switch's total stands in for its CRC errors
    if not any(name in port.names or name in port.counts for name in (*names, *DOWN_COUNTERS)):
        return None
    evidence = tuple(port.cite())
    if not port.has_two:
        return 0, Check("untested", reason="the counters were read only once", evidence=evidence)
    flaps, errors = (max(map(port.amount, kind)) for kind in (DOWN_COUNTERS, names))
    counts = [port.counts[name] for name in (*DOWN_COUNTERS, *names) if name in port.counts]
    measured, span_s = _soaked(port.span_s, flaps, errors), port.span_s
    if flaps > wanted.flaps or errors > wanted.errors:
        reason = "too many flaps" if flaps > wanted.flaps else "too many errors"
        return flaps + errors, Check(
            "fail", measured, reason, tuple(one.evidence for one in counts if one.amount)
        )
    # An Ethernet port has InfiniBand's counters too, in sysfs, where they may never move.
    downs = DOWN_COUNTERS if site.fabric.transport == "infiniband" else (LINK_DOWNS,)
    if not (any(map(port.has_values, downs)) and any(map(port.has_values, names))):
        reason = "the readings do not all count both flaps and errors"
    elif port.was_cleared:
        reason = "the counters were cleared during the soak"
    elif any(one.at_least for one in counts):
        reason = "a counter is at its ceiling"
    elif span_s is None:
        reason = "the readings have no times"
    elif span_s < wanted.time_s:
        reason = "the soak is too short"
    else:
        return flaps + errors, Check("pass", measured, evidence=evidence)
    return flaps + errors, Check("untested", measured, reason, evidence)


def _since_cleared(site: Site, wanted: Soak, row: int) -> Iterator[Rated]:
    """mlxlink says how long it has counted. What it counted may be older than the soak, so it cannot fail."""
    for file, report in (one for end in site.ends_at(row) if end.reports for one in end.errors):
        values = {name: one.value for name, one in report.counters.items() if one.value is not None}
        flaps, errors = (
            [values[name] for name in kind if name in values] for kind in (DOWN_COUNTERS, _ERROR_COUNTERS)
        )
        if flaps and errors and (time_s := report.since_clear_s) is not None:
            line = Evidence(file, report.value_lines.get("since_clear_s", report.line))
            check = Check("pass", _soaked(time_s, max(flaps), max(errors)), evidence=(line,))
            if max(flaps) > wanted.flaps or max(errors) > wanted.errors:
                check = replace(check, verdict="untested", reason="these counts may be older than the soak")
            elif time_s < wanted.time_s:
                check = replace(check, verdict="untested", reason="the soak is too short")
            yield max(flaps) + max(errors), check
