"""The written criteria that each link is held to."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, PlainValidator, model_validator

from railwright.base.document import CountOrZero, Document, Keys, one_of, parsed_by
from railwright.base.errors import RailwrightError, quoted
from railwright.base.files import PathLike, read_text
from railwright.base.units import parse_number, parse_rate_gbps, parse_share, parse_time_s
from railwright.records.speeds import LANE_GBPS

_VERSION = re.compile(r"(at least |>= ?)?(\w[\w.()+-]*)", re.IGNORECASE)
_NUMBERS = re.compile(r"[0-9]{1,9}(?:[._][0-9]{1,9})*")
_NUMBER = re.compile(r"[\d.,]+")
_SPEED = re.compile(rf"(?:(?P<lanes>1|2|4|8|12) ?X ?)?(?P<speed>{'|'.join(LANE_GBPS)})")
_LOOSEST_BER = 1e-3  # no FEC corrects more, so a larger figure is a slip, such as 1e12 for 1e-12


def version_numbers(version: str) -> tuple[int, ...]:
    """The parts of `28.39.1002` or `31_2010_4102`. It is empty if they are not all numbers."""
    return tuple(map(int, re.split("[._]", version))) if _NUMBERS.fullmatch(version) else ()


@dataclass(frozen=True)
class Version:
    """A firmware version that is allowed, or the oldest that is."""

    text: str
    or_later: bool

    def __str__(self) -> str:
        return f"at least {self.text}" if self.or_later else self.text


@dataclass(frozen=True)
class Bandwidth:
    """The least that a link must carry: `gbps`, or a `share` of its line rate."""

    gbps: float = 0
    share: float = 0


def _versions(value: object) -> tuple[Version, ...]:
    versions = []
    for item in value if isinstance(value, list) and value else [value]:
        if isinstance(item, int | float):
            raise ValueError("put the version in quotes, as YAML reads 2.10 as the number 2.1.")
        if not isinstance(item, str) or not (found := _VERSION.fullmatch(" ".join(item.split()))):
            raise ValueError("expected a version, `at least` and a version, or a list of those.")
        if found[1] and not version_numbers(found[2]):
            raise ValueError(f"{quoted(found[2])} is not all numbers, so list the versions that are allowed.")
        versions.append(Version(found[2], bool(found[1])))
    return tuple(versions)


def _ber(value: str | float) -> float | str:
    if str(value).strip().lower() == "nvidia":
        return "nvidia"
    if not 0 < (ber := parse_number(value)) <= _LOOSEST_BER:
        raise RailwrightError(f"{quoted(value)} is not a limit on a bit error rate, such as 1e-12 or nvidia.")
    return ber


def _bandwidth(value: str | float) -> Bandwidth:
    least = Bandwidth(share=parse_share(value)) if "%" in str(value) else Bandwidth(parse_rate_gbps(value))
    if least.gbps <= 100 and _NUMBER.fullmatch(str(value).strip()):
        raise RailwrightError(f"{quoted(value)} may be a share or a rate. Write it like 90% or 370 Gb/s.")
    if not least.share and least.gbps <= 1:
        raise RailwrightError(f"{quoted(value)} is too little. Write it like 90% or 370 Gb/s.")
    return least


def _rate(value: str | float) -> float | str:
    """A speed's name, such as NDR, stands for four lanes unless it gives their number."""
    text = str(value).strip().upper()
    if text in ("PLAN", "PLANNED"):
        return "planned"
    if found := _SPEED.fullmatch(text):
        return int(found["lanes"] or 4) * LANE_GBPS[found["speed"]]
    return parse_rate_gbps(value)


Versions = Annotated[tuple[Version, ...], PlainValidator(_versions, str | list[str])]
Ber = Annotated[float | Literal["nvidia"], parsed_by(_ber)]


class Firmware(Keys):
    """The versions allowed for each kind of part."""

    adapter: Versions = ()
    switch: Versions = ()
    module: Versions = ()


class BitErrorRates(Keys):
    """The highest bit error rates allowed."""

    raw: Ber | None = None
    effective: Ber | None = None
    symbol: Ber | None = None


class Soak(Keys):
    """The least time between two readings of a link's counters, and the most that they may rise."""

    time_s: Annotated[float, Field(alias="time", gt=0), parsed_by(parse_time_s, str)]
    flaps: CountOrZero = 0
    errors: CountOrZero = 0


def _soak(value: object) -> object:
    return {"time": value} if isinstance(value, str | int | float) else value


class Criteria(Keys):
    """What each link must meet. A criterion that is left out is not checked."""

    title: str = ""
    ends: Annotated[str, one_of("value of ends", "both", "one")] = "both"
    rate: Annotated[float | Literal["planned"], parsed_by(_rate)] | None = None
    firmware: Firmware = Field(default_factory=Firmware)
    ber: BitErrorRates = Field(default_factory=BitErrorRates)
    soak: Annotated[Soak, BeforeValidator(_soak, Soak | str)] | None = None
    bandwidth: Annotated[Bandwidth, parsed_by(_bandwidth)] | None = None

    @model_validator(mode="after")
    def _asks_something(self) -> Self:
        limits = self.rate, self.soak, self.bandwidth, *dict(self.firmware).values(), *dict(self.ber).values()
        if not any(limits):
            raise ValueError("there is no criterion. Give rate, firmware, ber, soak or bandwidth.")
        return self


def read_criteria(criteria: PathLike | Mapping[str, Any], has_plan: bool) -> Criteria:
    """Read the criteria from a file or a mapping."""
    if isinstance(criteria, Mapping):
        document = Document("criteria", dict(criteria))
    else:
        document = Document.parse(read_text(criteria))
    read = document.read(Criteria, document.data)
    if read.rate == "planned" and not has_plan:
        raise RailwrightError("`rate: planned` needs the plan. Give --fabric.", document.place("rate"))
    return read
