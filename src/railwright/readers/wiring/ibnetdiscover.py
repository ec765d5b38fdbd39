"""The plain output of `ibnetdiscover`, also with `-g` or `--full`.

A record is some `key=value` lines, a `Switch`, `Ca` or `Rt` line, and a line for each connected port.
Descriptions, LIDs and rates all stand after the `#`. No pattern relies on white space, as terminals
drop or widen the tabs.
"""

import re

from railwright.fabric.model import MOST_LMC, Kind
from railwright.fabric.table import NONE
from railwright.readers.format import Format, Parsed, Source
from railwright.records.wiring import CableRecord, End, NodeRecord, Wiring, lanes_of, lid_of, loss_in

_NODE_ID = r'"([SHR])-([0-9a-fA-F]{1,16})"'
_PORT = r"\[(\d{1,3})\](?:\[ext \d+\])?\s*(?:\(([0-9a-fA-F]{1,16})\))?"
_HEADER_START = rf"(?:Switch|Ca|Rt)[ \t]*(\d{{1,3}})[ \t]*{_NODE_ID}"

_HEADER = re.compile(rf'{_HEADER_START}\s*(?:#\s*"(.*)"(?:.*?lid\s+(\d{{1,5}}))?)?')
_COMMENT = (
    r'\s*(?:lid\s+(\d{1,5})\s+lmc\s+(\d))?\s*(?:"(.*)")?'
    r"\s*(?:lid\s+(\d{1,5})(?:\s+(\d{1,2}|\?+)[xX]?(\w+|\?+)?)?)?"
)
_CABLE = re.compile(rf"{_PORT}\s*{_NODE_ID}{_PORT}\s*(?:#{_COMMENT}|$)")
_SETTING = re.compile(r"(vendid|devid|sysimgguid|switchguid|caguid|rtguid)=(?:0x)?([0-9a-fA-F]{1,16})\b")
_HEADING = re.compile(r"#|Non-Chassis Nodes|Chassis \d+|Hostname: ")
_DAMAGED = re.compile(r'"[SHR]-[0-9a-fA-F]|^\[\d+\]|^(?:Switch|Ca|Rt)\s*\d')
_KINDS = {"S": Kind.SWITCH, "H": Kind.ADAPTER, "R": Kind.ROUTER}


def parse(source: Source) -> Parsed[Wiring] | None:
    parsed = Parsed(wiring := Wiring())
    settings: dict[str, int] = {}
    node: NodeRecord | None = None
    waiting: list[int] = []  # comments and settings, which are ours only if a record follows
    for number, line in source.rows():
        if not line:
            continue
        if node and line[0] == "[" and (cable := _cable(line, number, node)):
            wiring.cables.append(cable)
            parsed.lines.add(number)
        elif setting := _SETTING.match(line):
            settings[setting[1]] = int(setting[2], 16)
            node = None  # if the next header is damaged, its ports must not pass for this node's
            waiting.append(number)
        elif (header := _HEADER.match(line)) and int(header[3], 16):
            node, settings = _node(header, number, settings), {}
            wiring.nodes.append(node)
            parsed.lines.update((number, *waiting))
            waiting = []
        elif _HEADING.match(line):
            waiting.append(number)
        else:
            damaged, waiting = _DAMAGED.search(line), []
            if warning := loss_in(line, damaged):
                parsed.warnings.append((number, warning))
            if damaged and not line.startswith("["):
                node = None
    return parsed


def _node(header: re.Match[str], line: int, settings: dict[str, int]) -> NodeRecord:
    port_count, letter, guid, description, lid = header.groups()
    vendor_id, device_id = (settings.get(key, NONE) for key in ("vendid", "devid"))
    return NodeRecord(
        line=line,
        kind=_KINDS[letter],
        guid=int(guid, 16),
        description=(description or "").strip(),
        port_count=int(port_count),
        system_guid=settings.get("sysimgguid", 0),
        vendor_id=vendor_id if vendor_id <= 0xFFFFFF else NONE,
        device_id=device_id if device_id <= 0xFFFF else NONE,
        lid=lid_of(lid),
    )


def _cable(line: str, number: int, node: NodeRecord) -> CableRecord | None:
    cable = _CABLE.match(line)
    if not cable:
        return None
    port, port_guid, letter, guid, far_port, far_port_guid, lid, lmc, description, far_lid, lanes, speed = (
        cable.groups("")
    )
    near = End(
        node.guid,
        int(port),
        int(port_guid, 16) if port_guid else 0,
        lid_of(lid),
        min(int(lmc), MOST_LMC) if lmc else 0,
    )
    far = End(int(guid, 16), int(far_port), int(far_port_guid, 16) if far_port_guid else 0, lid_of(far_lid))
    if not (near.port and far.port and far.guid):
        return None
    speed = speed.upper() if speed.isalnum() else ""
    return CableRecord(number, near, far, _KINDS[letter], description.strip(), lanes_of(lanes), speed)


FORMAT = Format(
    "ibnetdiscover",
    "ibnetdiscover, also with -g or --full",
    "ibnetdiscover",
    "real output",
    re.compile(r'"[SHR]-[0-9a-fA-F]{1,16}"'),
    parse,
    is_bulky=True,
)
