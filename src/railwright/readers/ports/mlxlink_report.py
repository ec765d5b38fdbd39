"""mlxlink's sections, from either of its forms, as records."""

import re
from dataclasses import dataclass, field

from railwright.readers.ports import commands, scalars
from railwright.readers.ports.blocks import Account, filled
from railwright.readers.ports.counter_names import canonical_counter, counter
from railwright.readers.ports.link_fields import Fields, module
from railwright.records.links import Detail, Link, LinkReports, PcieLink
from railwright.records.speeds import infiniband_gbps

_NO_ERRORS = 15e-255  # every bit of the register is set
_COUNTERS = ("Symbol Errors", "Effective Physical Errors", "Link Down Counter", "Link Error Recovery Counter")
_ETHERNET_SPEED = re.compile(r"(\d{1,4})G(?:bE)?(?:_\d{1,2}X)?")
# The output never names its device, so people who loop over devices echo each name first.
_SEPARATOR = re.compile(
    r"[=#* -]{0,80}(?:(?i:device|dev|hca|nic):? )?"
    r"((?:[0-9a-f]{4}:)?[0-9a-f]{2}:[0-9a-f]{2}\.[0-7]|mlx\d_\w{1,20}|/dev/mst/[\w.,-]{1,100})[=#*: -]{0,80}"
)


@dataclass
class Report:
    """One run of the tool."""

    line: int
    sections: dict[str, dict[str, Detail]] = field(default_factory=dict)
    title_lines: dict[str, int] = field(default_factory=dict)
    error: str | None = None


def _ber(text: str) -> float | None:
    value = scalars.number(text) if "e" in text.lower() or text.startswith("0") else None
    if value is None or not 0 <= value <= 1:
        return None
    return 0.0 if value == _NO_ERRORS else value


def _lanes(text: str) -> int | None:
    return scalars.integer(text[:-1]) if text.endswith(("x", "X")) else None


def _speeds(text: str | None) -> tuple[str, ...]:
    return tuple(re.findall(r"\w+", (text or "").partition("(")[2]))


def _link(report: Report, device: str | None, port: str | None, account: Account) -> Link:
    details = {
        label: detail
        for title, section in report.sections.items()
        if title != "Module Info"
        for label, detail in section.items()
    }
    fields = Fields(details, account)
    speed, lanes = fields.text("speed", "Speed"), fields.one("lanes", _lanes, "Width") or None
    layer = rate = None
    if speed and speed.startswith("IB-"):
        layer, speed = "InfiniBand", speed[3:]
        rate = infiniband_gbps(speed, lanes)
    elif speed and (found := _ETHERNET_SPEED.fullmatch(speed)):
        layer, rate = "Ethernet", float(found[1])
    counters = {}
    for label in _COUNTERS:
        name = canonical_counter(label.replace(" ", ""))
        value = fields.one(name, scalars.integer, label)
        if name in fields.lines:  # these come from the physical layer's own, wide, registers
            counters[name] = counter(name, value, fields.lines[name], 64 if "Errors" in label else 32)
    minutes = fields.one("since_clear_s", scalars.number, "Time Since Last Clear [Min]")
    plugged = report.sections.get("Module Info")
    return Link(
        device,
        port,
        report.line,
        error=report.error,
        state=fields.text("state", "State"),
        physical_state=fields.text("physical_state", "Physical state"),
        link_layer=layer,
        speed=speed,
        lanes=lanes,
        rate_gbps=rate,
        fec=fields.text("fec", "FEC"),
        enabled_speeds=_speeds(
            fields.text("enabled_speeds", "Enabled Link Speed (Ext.)", "Enabled Link Speed")
        ),
        cable_speeds=_speeds(
            fields.text("cable_speeds", "Supported Cable Speed (Ext.)", "Supported Cable Speed")
        ),
        status_opcode=fields.one("status_opcode", scalars.integer, "Status Opcode"),
        recommendation=fields.text("recommendation", "Recommendation"),
        firmware=fields.text("firmware", "Firmware Version"),
        since_clear_s=None if minutes is None else 60 * minutes,
        raw_ber=fields.one("raw_ber", _ber, "Raw Physical BER"),
        effective_ber=fields.one("effective_ber", _ber, "Effective Physical BER"),
        symbol_ber=fields.one("symbol_ber", _ber, "Symbol BER"),
        raw_ber_by_lane=fields.by_lane("raw_ber_by_lane", _ber, "Raw Physical BER Per Lane"),
        counters=counters,
        module=module(device, port, report.title_lines["Module Info"], plugged, account) if plugged else None,
        details=details,
        value_lines=fields.lines,
    )


def records(reports: list[Report], account: Account) -> LinkReports:
    """The links and modules in mlxlink's reports, each with its device if that is known."""
    starts = {report.line for report in reports}
    echoed, last_start = {}, max(starts, default=0)
    before = 0, ""
    for line, text in filled(account.source):
        if line in starts and (found := _SEPARATOR.fullmatch(before[1])):
            echoed[line] = found[1]
            account.lines.add(before[0])
        if line >= last_start:
            break
        before = line, text
    links, pcie_links = [], []
    calls = commands.invocations(account.source.command, "mlxlink|mstlink", len(reports))
    for report, arguments in zip(reports, calls, strict=True):
        device = echoed.get(report.line) or commands.option(arguments, "-d", "--device")
        if any(title.startswith("PCIe Operational") for title in report.sections):
            details = {label: one for section in report.sections.values() for label, one in section.items()}
            pcie_links.append(PcieLink(device, report.line, details))
        elif report.sections:
            links.append(_link(report, device, commands.option(arguments, "-p", "--port"), account))
    return LinkReports(tuple(link.module for link in links if link.module), tuple(links), tuple(pcie_links))
