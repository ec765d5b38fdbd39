"""The keys of a design spec."""

import re
from fractions import Fraction
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, PlainSerializer, model_validator

from railwright.base.document import (
    Amount,
    Count,
    CountOrZero,
    Keys,
    LargeAmount,
    RateGbps,
    one_of,
    parsed_by,
    plain_name,
)
from railwright.base.errors import unknown
from railwright.base.files import Text
from railwright.base.limits import MOST_SWITCH_PORTS
from railwright.base.numerals import not_a, read_quantity
from railwright.base.units import parse_bandwidth_gbs, parse_length_m, parse_size
from railwright.catalog.entries import Cooling, Few, Positive, TransportName
from railwright.fabric.physical import MEDIA

TOPOLOGIES = ("rail-optimized", "fat-tree", "rail-only", "rail-groups", "dragonfly", "torus", "mesh")

_MEDIA_GROUPS = {
    "cheapest": MEDIA,
    "optical": ("multimode", "single-mode"),
    "copper": ("dac", "acc", "aec"),
    "singlemode": ("single-mode",),
}


def _parse_ratio(value: str | float) -> Fraction:
    wanted = "a ratio of downlinks to uplinks, like 1:1 or 3:1"
    down, colon, up = str(value).partition(":")
    sides = [read_quantity(side, wanted, decimal_point=True) for side in (down, up if colon else "1")]
    downlinks, uplinks = (Fraction(round(side.number * 1000)) for side in sides)
    if any(side.unit for side in sides) or not 0 < uplinks <= downlinks < 10**6:
        raise not_a(wanted, value)
    return downlinks / uplinks


def _name_or_mapping(value: Any) -> Any:
    return {"base": str(value)} if isinstance(value, str | int) else value


def _network(value: Any) -> Any:
    """`none` leaves a network out, and any other word is its switch."""
    if isinstance(value, str | bool) and plain_name(value) in ("none", "false", "no", "off"):
        return {"built": False}
    return {} if value is True else {"switch": value} if isinstance(value, str) else value


def _unless_none(value: Any) -> Any:
    return None if _network(value) == {"built": False} else value


def _media(value: Any) -> tuple[str, ...]:
    allowed: list[str] = []
    for word in value if isinstance(value, list | tuple) else str(value).split(","):
        if (name := plain_name(word)) not in (*_MEDIA_GROUPS, *MEDIA):
            raise ValueError(unknown("medium", str(word), ["cheapest", "optical", "copper", *MEDIA]))
        allowed += _MEDIA_GROUPS.get(name, (name,))
    return tuple(dict.fromkeys(allowed))


def _dimensions(value: Any) -> Any:
    return re.split(r"\s*[x\u00d7,]\s*", str(value).strip()) if isinstance(value, str | int) else value


def _joined(value: Any) -> Any:
    plain = isinstance(value, list) and all(isinstance(item, str) for item in value)
    return ",".join(value) if plain else value


Ratio = Annotated[
    Fraction, parsed_by(_parse_ratio), PlainSerializer(lambda r: f"{r.numerator}:{r.denominator}")
]
Topology = Annotated[
    str,
    one_of(
        "topology", *TOPOLOGIES, rail_optimised="rail-optimized", fattree="fat-tree", top_of_rack="fat-tree"
    ),
]
Media = Annotated[tuple[str, ...], BeforeValidator(_media, str | list[str]), Field(min_length=1)]
Length = Annotated[float, parsed_by(parse_length_m)]
BandwidthGbs = Annotated[
    float, Field(le=1e6), parsed_by(parse_bandwidth_gbs), PlainSerializer(lambda gbs: f"{gbs}GB/s")
]
Ports = Annotated[Count, Field(le=MOST_SWITCH_PORTS)]
Links = Annotated[Count, Field(le=65536)]
Sides = Annotated[
    tuple[Links, ...], BeforeValidator(_dimensions, str | int | list[int]), Field(min_length=1, max_length=16)
]
SwitchPlace = Annotated[
    str,
    one_of(
        "place for switches",
        *("top-of-rack", "middle-of-row", "end-of-row"),
        **{"tor": "top-of-rack", "mor": "middle-of-row", "eor": "end-of-row", "top_of_row": "top-of-rack"},
    ),
]


class NodeSpec(Keys):
    """A node type from the catalogue, and the figures to override."""

    base: str
    gpus: Few | None = None
    nics: Few | None = None
    nic_rate: RateGbps | None = None
    nvlink_domain: Ports | None = None


class SwitchSpec(Keys):
    """A switch from the catalogue, or one given by its port count and rate."""

    base: str | None = None
    ports: Annotated[Count, Field(ge=2, le=MOST_SWITCH_PORTS)] | None = None
    rate: RateGbps | None = None

    @model_validator(mode="after")
    def _is_complete(self) -> "SwitchSpec":
        if self.base is None and None in (self.ports, self.rate):
            raise ValueError("name a switch, or give both its figures, like {ports: 64, rate: 400G}.")
        return self


SwitchChoice = Annotated[SwitchSpec, BeforeValidator(_name_or_mapping, SwitchSpec | str)]


NodeChoice = Annotated[NodeSpec, BeforeValidator(_name_or_mapping, NodeSpec | str)]


class GroupSpec(Keys):
    """Nodes of one type in a mixed fleet."""

    node: NodeChoice
    nodes: Count | None = None
    gpus: Count | None = None
    switch: SwitchChoice | None = None  # of its leaves


class BackendSpec(Keys):
    """The network that carries GPU traffic between nodes."""

    topology: Topology = "rail-optimized"
    switch: SwitchChoice | None = None
    transport: TransportName | None = None
    oversubscription: Ratio = Fraction(1)
    core_oversubscription: Ratio = Fraction(1)
    sizing: Annotated[str, one_of("sizing", "even", "fewest")] | None = None
    planes: Annotated[Count, Field(le=8)] | None = None
    management_links: Annotated[CountOrZero, Field(le=64)] = 0
    media: Media = MEDIA
    grow_to_nodes: Count | None = None
    gateways: Annotated[CountOrZero, Field(le=64)] = 0
    router_links: Links | None = None
    nodes_per_leaf: Ports | None = None
    leaves_per_group: Ports | None = None
    spines_per_group: Ports | None = None
    hosts_per_switch: Ports | None = None
    switches_per_group: Ports | None = None
    global_links: Ports | None = None
    dimensions: Sides | None = None
    parallel_links: Few = 1


class FrontendSpec(Keys):
    """The Ethernet network for storage and services."""

    built: bool = True
    switch: SwitchChoice = SwitchSpec(base="sn5600")
    nics: Few | None = None
    oversubscription: Ratio = Fraction(3)
    storage_links: Annotated[CountOrZero, Field(le=65536)] | None = None
    media: Media = MEDIA


class StorageSpec(Keys):
    """The network between the nodes and their storage."""

    bandwidth: BandwidthGbs
    switch: SwitchChoice = SwitchSpec(base="qm9700")
    nics: Few | None = None
    media: Media = MEDIA


class OutOfBandSpec(Keys):
    """The management network."""

    built: bool = True
    switch: str = "sn2201"
    spine: str = "sn4600c"


class FloorSpec(Keys):
    """The limits of a rack, and the layout of rows and halls."""

    cooling: Cooling | None = None
    rack_kw: Positive | None = None
    rack_kg: Annotated[LargeAmount, Field(gt=0)] | None = None
    rack_units: Annotated[Count, Field(le=100)] = 48
    switches: SwitchPlace = "middle-of-row"
    racks_per_row: Annotated[Count, Field(le=1000)] = 16
    rows_per_hall: Annotated[Count, Field(le=1000)] = 16
    rack_width: Length = 0.6
    row_pitch: Length = 2.7
    hall_gap: Length = 5
    slack_m: Annotated[Amount, Field(le=100)] = 0.5


class SitesSpec(Keys):
    """The sites that the cluster spans, and the links between them."""

    count: Annotated[Count, Field(le=16)] = 1
    distance: Length | None = None
    links: Links | None = None
    buffer: Annotated[int, parsed_by(parse_size)] | None = None

    @model_validator(mode="after")
    def _has_distance(self) -> "SitesSpec":
        if self.count > 1 and self.distance is None:
            raise ValueError("give the fibre's length between the sites, like distance: 40km.")
        if "count" not in self.model_fields_set and self.model_fields_set:
            raise ValueError("give the number of sites, like count: 2.")
        return self


class Spec(Keys):
    """A cluster to design."""

    name: str | None = None
    reference: str | None = None
    catalog: Any = None  # a file's name, or what such a file holds
    node: NodeChoice | None = None
    nodes: Count | None = None
    gpus: Count | None = None
    groups: Annotated[list[GroupSpec], Field(min_length=1, max_length=64)] | None = None
    backend: BackendSpec = Field(default_factory=BackendSpec)
    host_names: Annotated[str, BeforeValidator(_joined, str | list[str])] | None = None
    frontend: Annotated[FrontendSpec, BeforeValidator(_network, FrontendSpec | str | bool)] = Field(
        default_factory=FrontendSpec
    )
    storage: Annotated[StorageSpec | None, BeforeValidator(_unless_none, StorageSpec | str | None)] = None
    out_of_band: Annotated[OutOfBandSpec, BeforeValidator(_network, OutOfBandSpec | str | bool)] = Field(
        default_factory=OutOfBandSpec
    )
    floor: FloorSpec = Field(default_factory=FloorSpec)
    sites: SitesSpec = Field(default_factory=SitesSpec)


_KEY = re.compile(rf"""(?:^|[{{,])[ \t]*["']?(?:{"|".join(Spec.model_fields)})["']? *:""", re.M | re.I)


def looks_like_spec(text: Text) -> bool:
    """Whether the text has at least one top-level key of a spec."""
    return _KEY.search(text.content) is not None
