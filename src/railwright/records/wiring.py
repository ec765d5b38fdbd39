"""What wiring parsers return. Every record keeps the line that it came from."""

import re
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from railwright.base.errors import quoted
from railwright.fabric.model import Kind
from railwright.fabric.table import NONE

KINDS = {"SW": Kind.SWITCH, "CA": Kind.ADAPTER, "RT": Kind.ROUTER}

_COMPLAINT = re.compile(r"ibwarn|iberror|ibpanic|bad status|timed out|src/\w+\.c:\d+")
_LANE_SPEEDS = {"2.5": "SDR", "5": "DDR", "10": "QDR", "14": "FDR", "25": "EDR", "50": "HDR", "53": "HDR"}
_LANE_SPEEDS |= {"100": "NDR", "106": "NDR", "200": "XDR", "212": "XDR"}
_SWITCH_WORDS = re.compile(r"^MF\d+;|Quantum|SwitchIB|SwitchX|Infiniscale", re.IGNORECASE)
_MOST_ADAPTER_PORTS = 4
_WIDTHS = {str(lanes): lanes for lanes in (1, 2, 4, 8, 12)}

NO_HOST_NAME = ("localhost", "localhost.localdomain", "(none)", "@", "%h")


class NodeRecord(NamedTuple):
    """A switch, an adapter or a router."""

    line: int
    kind: Kind
    guid: int  # negative where the tool prints none: a number that only tells this node from the others
    description: str
    port_count: int = NONE
    system_guid: int = 0
    vendor_id: int = NONE
    device_id: int = NONE
    lid: int = 0  # a switch's
    system: str = ""  # an Ethernet switch's


class End(NamedTuple):
    """One end of a cable."""

    guid: int  # of the node
    port: int
    port_guid: int = 0
    lid: int = 0
    lmc: int = 0
    interface: str = ""  # these two as in `Fabric.ports`
    alias: str = ""


class CableRecord(NamedTuple):
    """A link as seen from its `near` end, with what that says about the node at the `far` end."""

    line: int
    near: End
    far: End
    far_kind: Kind
    far_description: str
    lanes: int = NONE
    speed: str = ""
    rate_gbps: float | None = None  # where the tool gives that, and no lanes


class PortNote(NamedTuple):
    """A port that is not simply up and active, or one that the tool says could do better."""

    line: int
    guid: int
    port: int
    state: str  # such as Down/Polling, Initialize/LinkUp or "Could be 4X"


@dataclass(frozen=True)
class Wiring:
    """The nodes and cables in one dump."""

    nodes: list[NodeRecord] = field(default_factory=list)
    cables: list[CableRecord] = field(default_factory=list)
    port_notes: list[PortNote] = field(default_factory=list)
    adapters_by_port: bool = False  # an adapter's `guid` is its port's, as the tool prints no other
    lists_links_from: Literal["both ends", "switches", "one end"] = "both ends"
    gives_states: bool = False  # a link without a note is active, and not just trained
    is_cut_short: bool = False  # the text ends before its list of links does
    may_be_part: bool = False  # an exporter lists only the links that it was set to, and could, read
    transport: str = "infiniband"


@dataclass(frozen=True)
class NameMap:
    """A node name map."""

    names: dict[int, str]  # by GUID


def lid_of(text: str | None, base: int = 10) -> int:
    """A LID, or 0 if the text has none."""
    return lid if text and (lid := int(text, base)) <= 0xFFFF else 0


def lanes_of(width: str | None) -> int:
    """A link's width, or `NONE` if it is not a valid one."""
    return _WIDTHS.get(width or "", NONE)


def speed_of(lane_rate: str) -> str:
    """The name of a lane's speed, from a rate such as 53.125, or from the name itself."""
    if re.fullmatch(r"FDR10|[SDQFEHNX]DR", lane_rate.upper()):
        return lane_rate.upper()
    return _LANE_SPEEDS.get(lane_rate) or _LANE_SPEEDS.get(lane_rate.partition(".")[0], "")


def likely_kind(description: str, port: int) -> Kind:
    """Guess the kind of a peer that the output does not list."""
    if "Aggregation Node" in description:
        return Kind.ADAPTER
    return Kind.SWITCH if port > _MOST_ADAPTER_PORTS or _SWITCH_WORDS.search(description) else Kind.ADAPTER


def loss_in(line: str, damaged: object = None) -> str:
    """A warning, if a line that was not understood is an error from the tool or one of its own, damaged."""
    return f"a damaged line or an error, {quoted(line)}" if damaged or _COMPLAINT.search(line) else ""
