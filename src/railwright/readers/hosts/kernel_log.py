"""The kernel's log, from `dmesg`, `journalctl` or syslog. Its messages are in `signatures/linux.yaml`."""

import re

from railwright.base.secret_filter import without_secrets
from railwright.readers.errors.signature import signature_of
from railwright.readers.format import LONGEST_ROW, Format, Parsed, Source
from railwright.readers.stamps import time_of_line
from railwright.records.kernel_log import KernelEvent, KernelLog
from railwright.records.reading import Time

TOOL = "Linux"
# In every line that one of the tool's signatures matches.
_HINT = re.compile(
    r"Xid|NVRM|mlx[45]_|Port module|PCIe|AER|DPC|DMAR|AMD-Vi|IO_PAGE|smmu|iommu: |ut of memory: Kill"
    r"|Linux version|-- (?:Boot|Reboot)|NIC Link|NETDEV|oom-kill:"
)
# NVIDIA's driver leaves out the function, which is 0 for a GPU, and the IOMMUs' drivers the domain.
_ADDRESS = re.compile(r"(?:([0-9a-f]{4,8}):)?([0-9a-f]{2}:[0-9a-f]{2})(?:\.([0-7]))?")
_DEVICE = re.compile(r"(?:\b(\w+) )?\b([0-9a-f]{4,8}:[0-9a-f]{2}:[0-9a-f]{2}\.[0-7])\b")  # starts a message
_SYSLOG_HOST = re.compile(r"(?<!\S)(?!localhost\b|UTC )([A-Za-z][\w.-]{0,79}) kernel: ")
_LONGEST_TEXT = 300
_LAST_LINES = 200


def matters(line: str) -> bool:
    """Whether a line gives an event."""
    return bool(_HINT.search(line) and _event(0, line.strip()[:LONGEST_ROW], ""))


def parse(source: Source) -> Parsed[KernelLog] | None:
    if not _HINT.search(source.text):
        return None
    events = [
        event
        for number, line in source.rows()
        if _HINT.search(line) and (event := _event(number, line, source.as_written(number)))
    ]
    if not events:
        return None
    return Parsed(KernelLog(tuple(events), _end(source, events[-1])), {event.line for event in events})


def _end(source: Source, last: KernelEvent) -> Time | None:
    """The time of the log's last line. A prompt, a remark or another tool's output may follow it."""
    for number in reversed(source.numbers[-_LAST_LINES:]):
        time = time_of_line(source.as_written(number)) if number > last.line else None
        if time and (not last.time or time.clock is last.time.clock):
            return time
    return last.time


def _event(number: int, line: str, written: str) -> KernelEvent | None:
    matched = signature_of(line)
    if not matched or matched[0].tool != TOOL:
        return None
    signature, found = matched
    values = {name: value for name, value in found.groupdict().items() if value}
    address = values.pop("address", "")
    if not address and (device := _DEVICE.search(line, 0, found.end())):
        address = device[2]
        if device[1]:
            values["driver"] = device[1]
    host = _SYSLOG_HOST.search(written, 0, LONGEST_ROW)
    return KernelEvent(
        line=number,
        kind=signature.kind,
        text=without_secrets(" ".join(line[found.start() :].split()))[:_LONGEST_TEXT],
        address=_full_address(address),
        host=host[1] if host else "",
        time=time_of_line(written),
        values=values,
    )


def _full_address(text: str) -> str:
    found = _ADDRESS.fullmatch(text.lower().replace("0x", ""))
    return f"{int(found[1] or '0', 16):04x}:{found[2]}.{found[3] or 0}" if found else ""


FORMAT = Format(
    "kernel-log",
    "GPU, NVSwitch, adapter, PCIe, IOMMU and memory events, and boots",
    "sudo dmesg -T",
    "real output",
    re.compile(""),  # its messages share no text that is quick to search for
    parse,
    reads_the_rest=True,
)
