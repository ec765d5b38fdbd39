"""Counts, sizes, rates, lengths, shares and times as operators write them."""

import re

from railwright.base.errors import RailwrightError, quoted
from railwright.base.limits import LARGEST_SIZE_BYTES
from railwright.base.numerals import not_a, read_quantity, refuse_split_number

_SIZE_PREFIXES = " KMGT"
_SIZE_UNIT = re.compile(r"(?:([KMGT])(?:i?B)?|B)?", re.IGNORECASE)
# A capital B would be bytes, eight times as much, so it is not taken for bits.
_RATE_UNIT = re.compile(r"(?:([MGTmgt])(?:b(?:it)?(?:/s|ps)?|bE)?)?")
_RATE_UNITS_GBPS = {"M": 1e-3, "G": 1.0, "T": 1e3}
_BANDWIDTH_UNIT = re.compile(r"([MGT])(i?)(B|b|bit)(?:/s|/sec|ps)")
_LENGTH_UNITS_M = {"": 1, "m": 1, "km": 1000}
_BINARY_UNITS = {"": 1, "k": 2**10, "m": 2**20}
_COUNT_UNITS = {"": 1, "k": 1e3, "m": 1e6, "b": 1e9, "g": 1e9, "t": 1e12}
_HOURS = ("h", "hr", "hrs", "hour", "hours")
_TIME_UNITS_S = {
    **dict.fromkeys(("s", "sec", "second", "seconds"), 1.0),
    **dict.fromkeys(("m", "min", "minute", "minutes"), 60.0),
    **dict.fromkeys(_HOURS, 3600.0),
    **dict.fromkeys(("d", "day", "days"), 86400.0),
    **dict.fromkeys(("w", "week", "weeks"), 7 * 86400.0),
    **dict.fromkeys(("y", "year", "years"), 365.25 * 86400),
}


def parse_number(value: str | float, *, usually_whole: bool = False) -> float:
    """A number without a unit. In one that is `usually_whole`, such as watts, `10,200` is 10200."""
    number, unit = read_quantity(value, "a number", ("",) if usually_whole else ())
    if unit:
        raise not_a("a number. Write it without a unit", value)
    return float(number)


def parse_whole(value: str | float) -> int:
    """A count of GPUs, layers or tokens in a sequence, from `4096`, `4,096` or `4k`.

    After a power of two, `k` is 1,024, as the field uses it. After other numbers it is used both ways.
    """
    wanted = "a whole number"
    number, unit = read_quantity(value, wanted, ("",))
    scale = _BINARY_UNITS.get(unit.lower())
    if scale is None or (not unit and number != int(number)):
        raise not_a(wanted, value)
    if unit and (number != int(number) or int(number).bit_count() != 1):
        decimal = float(number) * _COUNT_UNITS[unit.lower()]
        raise RailwrightError(
            f"{quoted(value)} may be {decimal:.0f} or {number * scale:.0f}. Write the number in full."
        )
    return int(number) * scale


def parse_size(size: str | float, *, least: int = 1) -> int:
    """Bytes, from nccl-tests' notation: `8G` is 2**33."""
    wanted = "a size. Write it like 4096, 64K, 1M or 8G"
    number, unit = read_quantity(size, wanted, ("", "b"))
    match = _SIZE_UNIT.fullmatch(unit)
    if not match or number < 0:
        raise not_a(wanted, size)
    if re.fullmatch("[KMGT]b", unit):
        raise RailwrightError(f"the size {quoted(size)} may be in bits. Write bytes, like 8G or 8GB.")
    if not match[1] and number != int(number):
        raise RailwrightError(
            f"the size {quoted(size)} has a fraction of a byte. Write it like 1500 or 1.5G."
        )
    size_bytes = int(number * 1024 ** _SIZE_PREFIXES.index((match[1] or " ").upper()))
    if not least <= size_bytes <= LARGEST_SIZE_BYTES:
        raise RailwrightError(f"size {quoted(size)} is outside 1 byte to {format_size(LARGEST_SIZE_BYTES)}.")
    return size_bytes


def parse_sizes(text: str) -> list[int]:
    """Bytes, from a list (`1M,8G`) whose items may be doubling ranges (`8:8G`)."""
    refuse_split_number(text)
    sizes = []
    for item in text.split(","):
        first, colon, last = item.partition(":")
        size, largest = parse_size(first), parse_size(last if colon else first)
        if size > largest:
            raise RailwrightError(
                f"the size range {quoted(item)} runs backwards. Put the smaller size first."
            )
        while size <= largest:
            sizes.append(size)
            size *= 2
    return sizes


def format_size(size_bytes: int) -> str:
    """The shortest exact form that `parse_size` reads back."""
    power = max(p for p in range(len(_SIZE_PREFIXES)) if size_bytes % 1024**p == 0)
    return f"{size_bytes // 1024**power}{_SIZE_PREFIXES[power].strip()}"


def parse_rate_gbps(rate: str | float) -> float:
    """Gb/s in one direction, from `400G`, `400 Gb/s`, `1.6T` or a bare number of Gb/s."""
    wanted = "a rate. Write bits per second, like 400G or 1.6T"
    number, unit = read_quantity(rate, wanted)
    match = _RATE_UNIT.fullmatch(unit)
    if not match or number <= 0:
        raise not_a(wanted, rate)
    return float(number) * _RATE_UNITS_GBPS[(match[1] or "G").upper()]


def parse_bandwidth_gbs(bandwidth: str | float) -> float:
    """GB/s, from `500GB/s`, `2 TiB/s` or, in bits, `4Tb/s`. The unit is needed, as both are usual."""
    wanted = "a bandwidth with its unit, like 500GB/s for bytes or 4Tb/s for bits"
    number, unit = read_quantity(bandwidth, wanted)
    match = _BANDWIDTH_UNIT.fullmatch(unit)
    if not match or number <= 0:
        raise not_a(wanted, bandwidth)
    prefix, binary, bits_or_bytes = match.groups()
    per_second = float(number) * float(1024 if binary else 1000) ** _SIZE_PREFIXES.index(prefix)
    return float(per_second / (1e9 if bits_or_bytes == "B" else 8e9))


def format_rate(rate_gbps: float) -> str:
    """A rate with its unit."""
    return f"{round(rate_gbps / 1000, 1):,g} Tb/s" if rate_gbps >= 10_000 else f"{round(rate_gbps, 1):g} Gb/s"


def parse_length_m(length: str | float) -> float:
    """Metres, from `40km`, `300 m` or a bare number of metres."""
    wanted = "a length. Write it like 300m or 40km"
    number, unit = read_quantity(length, wanted)
    if unit.lower() not in _LENGTH_UNITS_M or number <= 0:
        raise not_a(wanted, length)
    return float(number) * _LENGTH_UNITS_M[unit.lower()]


def format_length(length_m: float) -> str:
    """A length with its unit."""
    return f"{length_m / 1000:.4g} km" if length_m >= 1000 else f"{round(length_m, 1):g} m"


def parse_share(share: str | float) -> float:
    """A fraction, from `0.02`, `2%` or `1e-4`."""
    wanted = "a share. Write it like 2% or 0.02"
    number, unit = read_quantity(share, wanted, decimal_point=True)
    fraction = float(number / 100 if unit == "%" else number)
    if unit not in ("", "%") or not 0 <= fraction <= 1:
        raise not_a(wanted, share)
    return fraction


def format_time(time_s: float) -> str:
    """To four figures, in the unit that suits."""
    for unit, each in (("days", 86400), ("h", 3600), ("min", 60), ("s", 1), ("ms", 1e-3), ("us", 1e-6)):
        if time_s >= each * (3 if each > 1 else 1):
            return f"{time_s / each:,.{max(0, 4 - len(str(int(time_s / each))))}f} {unit}"
    return f"{time_s:g} s"


def parse_time_s(time: str | float) -> float:
    """`30min`, `50000h` or `5y`. The unit is needed, as minutes and hours are both usual."""
    wanted = "a time with its unit, like 90s, 30min, 50000h or 5y"
    number, unit = read_quantity(time, wanted, _HOURS)
    if not number and not unit:
        return 0.0
    if unit.lower() not in _TIME_UNITS_S or number < 0:
        raise not_a(wanted, time)
    return float(number) * _TIME_UNITS_S[unit.lower()]


def parse_count(count: str | float) -> float:
    """`15T`, `300B` or `1.5e13`, in powers of ten."""
    wanted = "a count, like 300B or 15T"
    number, unit = read_quantity(count, wanted, ("", "k", "m"))
    if unit.lower() not in _COUNT_UNITS or number <= 0:
        raise not_a(wanted, count)
    return float(number) * _COUNT_UNITS[unit.lower()]


def format_count(count: float) -> str:
    """A large count in short form."""
    unit = next((unit for unit in "tbmk" if count >= 0.9995 * _COUNT_UNITS[unit]), "")
    return f"{count / _COUNT_UNITS[unit]:.3g}{unit.upper()}"
