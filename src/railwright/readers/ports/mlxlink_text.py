"""`mlxlink` as it prints for people: underlined titles, then `label : text`."""

import re
from functools import lru_cache
from typing import Any

from railwright.base.errors import quoted
from railwright.readers.format import Format, Parsed, Source
from railwright.readers.ports.blocks import Account, filled
from railwright.readers.ports.mlxlink_report import Report, records
from railwright.records.links import Detail

_TITLE = re.compile(
    r"(?:(?:PCIe )?Operational(?: \(Enabled\))?|Supported|Troubleshooting|Module|Physical Counters and BER"
    r"|EYE Opening|Serdes Tuning Transmitter|FEC Capability|Device|BER Monitor|Test Mode|Link Down Blame"
    r"|Management PCIe [\w ]{1,40}) Info(?: \(PCIe\))?|Tool Information|Histogram of FEC Errors"
)
# Other tools have a "Device Info" too, so only these can open a report.
_OPENERS = ("Operational", "PCIe Operational", "Troubleshooting", "Module", "Physical", "EYE", "Histogram")
_ALWAYS_PRINTED = {
    "Operational Info": ("State", "Speed", "Width", "FEC"),
    "Troubleshooting Info": ("Status Opcode", "Recommendation"),
    "Module Info": ("Identifier", "Vendor Serial Number", "Tx Power Current [dBm]"),
    "Physical Counters and BER Info": ("Effective Physical BER", "Raw Physical BER"),
}
_LONGEST_LABEL = 60


def _check(report: Report, account: Account) -> None:
    for title, section in report.sections.items():
        if not section or any(label not in section for label in _ALWAYS_PRINTED.get(title, ())):
            account.warning(report.title_lines[title], f"The section {quoted(title)} is cut short.")
            report.sections[title] = {k: v for k, v in section.items() if not account.unterminated(v.line)}


@lru_cache(4096)
def _detail(value: str, line: int) -> Detail:
    """Most are the same for every link of a kind."""
    return Detail(" ".join(value.split()), line)


def parse(source: Source) -> Parsed[Any] | None:
    account = Account(source)
    rows = list(filled(source))
    reports: list[Report] = []
    section: dict[str, Detail] | None = None
    column = previous = 0
    for (line, text), (next_line, following) in zip(rows, [*rows[1:], (0, "")], strict=False):
        if line in account.lines:  # an underline
            previous = line
            continue
        label, colon, value = text.partition(":")
        if following.startswith("---") and not following.strip("-") and _TITLE.fullmatch(text):
            if not reports or "Operational" in text or text in reports[-1].sections:
                if not text.startswith(_OPENERS):
                    section = None
                    continue
                reports.append(Report(line))
            section = reports[-1].sections[text] = {}
            reports[-1].title_lines[text] = line
            account.lines.update((line, next_line))
        elif section is not None and not colon and text.split() == ["Range", "Occurrences"]:
            account.lines.add(line)
        elif (
            section is not None
            and colon
            and 0 < len(label) <= _LONGEST_LABEL
            and label.strip() not in section
            # After a blank line, only the alignment tells this section from another tool's output.
            and (len(label) == column or (label.endswith(" ") and (line == previous + 1 or not section)))
        ):
            section[label.strip()] = _detail(value, line)
            account.lines.add(line)
            column = len(label)
        else:
            if text.startswith("-E- ") and previous in account.lines and reports:
                reports[-1].error = text[4:]
                account.warning(line, f"mlxlink failed: {quoted(text[4:])}.")
            elif text == "Errors" and previous in account.lines and following == "------":
                account.lines.update((line, next_line))
            section = None
        previous = line
    for report in reports:
        _check(report, account)
    return account.parsed(records(reports, account))


FORMAT = Format(
    "mlxlink-text",
    "A link's state, bit error rates and optics",
    "mlxlink -d DEVICE -m -c -e",
    "real output",
    re.compile(r" Info(?: \(PCIe\))?\s{1,200}-{8}"),
    parse,
    is_bulky=True,
)
