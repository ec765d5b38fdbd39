"""The bit error rates above which a link is at fault.

The built-in figures are the error levels of NVIDIA's field table (Field_BER_Thresholds.csv, V06), whose
warning levels are half of them. It has no rows for XDR or Ethernet, which are held to its loosest limits.
"""

from collections.abc import Iterable
from dataclasses import dataclass

from railwright.records.links import BerLimit, Link, Module

CORRUPTION_COUNTERS = (
    "SymbolErrorCounter",
    "PortRcvErrors",
    "rx_crc_errors_phy",
    "rx_symbol_err_phy",
    "rx_pcs_symbol_err_phy",
)

_LOOSEST = 1e-5, 1e-11, 1e-13


@dataclass(frozen=True)
class Limits:
    """The highest acceptable bit error rates. None where there is no limit."""

    raw: float | None
    effective: float | None
    symbol: float | None
    is_borrowed: bool = False  # from another speed


def is_copper(module: Module | None) -> bool:
    """Whether the cable is copper, and not optical."""
    kind = (module.cable_type or "").lower() if module else ""
    return "copper" in kind or "passive" in kind


def limits_of(link: Link, table: Iterable[BerLimit]) -> Limits:
    """A link's limits, from the evidence's table if it has one. Of several ASICs' rows, the loosest."""
    fec = link.fec or ""
    has_plr, copper = "PLR" in fec, is_copper(link.module)
    rows = [
        row
        for row in table
        if row.speed == link.speed
        and ("PLR" in row.fec) == has_plr
        and row.medium.startswith("Active") != copper
        and ("NO_FEC" in row.fec) == fec.lower().startswith("no")
    ]
    if rows:
        levels = ([getattr(row, kind).error for row in rows] for kind in ("raw", "effective", "symbol"))
        raw, effective, symbol = (max(filter(None, errors), default=None) for errors in levels)
        return Limits(raw, effective, symbol)
    if link.speed == "NDR" and has_plr:
        return Limits(1e-6 if copper else 1e-5, 1e-11, 1e-14)
    if link.speed == "NDR":
        return Limits(1e-7 if copper else 1e-5, 1e-13, 1e-13)
    if link.speed == "HDR":
        return Limits(1e-5, 1e-13, 1e-13)  # of the 16 nm ASICs, which most HDR gear has
    if link.speed == "EDR":
        return Limits(1e-13 if fec.lower().startswith("no") else 1e-9, 1e-13, 1e-13)
    return Limits(*_LOOSEST, is_borrowed=True)
