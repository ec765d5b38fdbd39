"""`ibstat`: the state of each local port."""

import re
from collections.abc import Iterator
from typing import Any

from railwright.readers.format import Format, Parsed, Source
from railwright.readers.ports import scalars
from railwright.readers.ports.blocks import Account, Block, blocks
from railwright.readers.ports.local_ports import Draft
from railwright.records.ports import LocalPort, PortStates

_DEVICE_FIELDS = {
    "CA type": "model",
    "Firmware version": "firmware",
    "Node GUID": "node_guid",
    "System image GUID": "system_guid",
}
_PORT_FIELDS = {
    "State": "state",
    "Physical state": "physical_state",
    "Rate": "rate_gbps",
    "Base lid": "lid",
    "LMC": "lmc",
    "SM lid": "sm_lid",
    "Port GUID": "port_guid",
    "Link layer": "link_layer",
}
_LABELS = "|".join((*_DEVICE_FIELDS, *_PORT_FIELDS))
_HEADING = re.compile(r"CA:? '([^'\s]{1,64})'")
_ROW = re.compile(
    rf"({_LABELS}|Number of ports|Hardware version|Capability mask|Effective [\w ]{{1,12}}"
    r"|Port (\d{1,3})):\s*(.*)"
)
_FAILURE = re.compile(r"ibpanic: \[\d+\] main: (.*IB device.*)")
# Output that lacks its last newline runs into the next.
_RUN_ON = re.compile(r"(Link layer: [A-Za-z]{2,11})(CA '.*)")


def _device(block: Block, account: Account) -> Iterator[LocalPort]:
    device, shared = block.heading[1], Draft(block.line)
    ports: list[Draft] = []
    expected = 1
    for line, row in block.rows:
        label, port, text = row.groups()
        if port:
            ports.append(Draft(line, int(port)))
        elif label == "Number of ports":
            expected = scalars.integer(text) or 0
        elif name := _DEVICE_FIELDS.get(label):
            if name in shared.lines or ports:
                account.warning(line, "A device's heading is missing here, so its ports are left out.")
                break
            shared.read(name, text, line, account)
        elif name := _PORT_FIELDS.get(label):
            if not ports or name in ports[-1].lines:  # grep took the port's heading
                ports.append(Draft(line))
            ports[-1].read(name, text, line, account)
    if len(ports) < expected:
        account.warning(block.line, f"{device} is cut short: it lists {len(ports)} of {expected} ports.")
    for draft in ports:
        draft.expect(device, tuple(_PORT_FIELDS.values()), account)
        yield draft.finish(device, shared)


def _parted(source: Source) -> Source:
    lines: list[str] = []
    numbers: list[int] = []
    for line, text in source:
        parts = found.groups() if (found := _RUN_ON.search(text)) else (text,)
        lines += parts
        numbers += [line] * len(parts)
    return Source(source.file, lines, numbers)


def parse(source: Source) -> Parsed[Any] | None:
    account = Account(source)
    account.failures("ibstat", _FAILURE)
    ports: list[LocalPort] = []
    for block in blocks(_parted(source), _HEADING, _ROW):
        account.claim(block)
        ports += _device(block, account)
    return account.parsed(PortStates(tuple(ports)))


FORMAT = Format(
    "ibstat",
    "Local ports",
    "ibstat",
    "real output",
    re.compile(r"'(?:(?<=CA ')|(?<=CA: ')|(?<=IB device ')| IB device can't)"),
    parse,
    is_bulky=True,
)
