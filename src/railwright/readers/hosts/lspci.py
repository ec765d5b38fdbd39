"""`lspci` as a list: plain, or with details under each function; with or without `-D`, `-n` and `-nn`.

Registers that grep has parted from their headings are read as an excerpt.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from itertools import compress, pairwise, starmap
from operator import not_

from railwright.readers.format import Format, Parsed, Source
from railwright.readers.hosts.lspci_details import REGISTER, SECTION, Details
from railwright.records.pci import PciDevices, PciExcerpt, PciFunction, address_in, full_address, ids_in

_CLASS = r"([A-Z0-9][A-Za-z0-9 /+()-]{1,60}?)(?: \[([0-9a-f]{4})\])?: "
_HEADING = re.compile(r"((?:[0-9a-f]{4,8}:)?[0-9a-f]{2}:[0-9a-f]{2}\.[0-7]) " + _CLASS + "(.+)")
_SUFFIX = re.compile(r" \((?:rev [0-9a-f]{2}\)|prog-if ).*")
_ERRORS = ("lspci: ", "pcilib: ")
_BEFORE_REGISTER = re.compile(r"(?=(?:LnkCap|LnkSta|ACSCtl):)")
_VENDOR_OPTION = re.compile(r" -\w*d ?(?:0x)?([0-9a-f]{4}):")
_LONGEST_LABEL = 60  # of a line in which a script echoes an address
_CLASS_IDS = {
    "Ethernet controller": "0200",
    "Infiniband controller": "0207",
    "VGA compatible controller": "0300",
    "3D controller": "0302",
    "Display controller": "0380",
    "Host bridge": "0600",
    "PCI bridge": "0604",
    "Bridge": "0680",
    "InfiniBand": "0c06",
    "Processing accelerators": "1200",
}
_HEADING_SIGNATURE = r"\.(?<=[0-9a-f]{2}:[0-9a-f]{2}\.)[0-7] " + _CLASS
_DETAIL_SIGNATURE = rf"[^\n]{{0,400}}+\n\s{{0,80}}(?:{SECTION}|{REGISTER})"


_FIRST_LINE = re.compile(r"(?:[0-9a-f]{4,8}:)?[0-9a-f]{2}:[0-9a-f]{2}\.[0-7] " + _CLASS + r"[^\n]*\S")
_SERIAL = re.compile(r"(Serial [Nn]umber:?) [\w -]*")  # not read, and different on every host
_CACHED_FUNCTIONS = 8192
_CACHED_LINES = 16384


@dataclass(frozen=True, eq=False)
class _Entry:
    function: PciFunction
    lines: tuple[int, ...]  # of its details
    warnings: tuple[tuple[int, str], ...]


@dataclass(frozen=True)
class _Block:
    entries: tuple[_Entry, ...]
    errors: tuple[int, ...]  # the lines of lspci's own
    is_whole: bool  # every line is a function's heading or one of its details


def _blocks(source: Source) -> Iterator[tuple[tuple[str, ...], Sequence[int]]]:
    """Split the lines before each function's heading that follows a blank line."""
    lines = tuple(map(_without_serial, source.lines))
    after_blanks = compress(range(1, len(lines)), map(not_, lines))
    starts = [index for index in after_blanks if _FIRST_LINE.match(lines[index])]
    for start, end in pairwise([0, *starts, len(lines)]):
        numbers = source.numbers[start:end]
        yield lines[start:end], numbers if isinstance(numbers, range) else tuple(numbers)


@lru_cache(_CACHED_LINES)
def _without_serial(line: str) -> str:
    return _SERIAL.sub(r"\1", line)


@lru_cache(_CACHED_LINES)
def _cut(raw: str) -> tuple[str, int, str, tuple[str, ...], re.Match[str] | None]:
    """A line with single spaces, its indent, its label and the registers after that, and its heading."""
    line, raw = " ".join(raw.split()), raw.expandtabs()
    label, *registers = (piece.strip() for piece in _BEFORE_REGISTER.split(line))
    return line, len(raw) - len(raw.lstrip()), label, tuple(registers), _HEADING.fullmatch(label)


@lru_cache(_CACHED_FUNCTIONS)
def _read(lines: tuple[str, ...], numbers: Sequence[int]) -> _Block:
    """Read a block's functions and error lines. Cached, as identical hosts repeat most of 17,000 lines."""
    drafts: list[tuple[PciFunction, Details]] = []
    errors, details = [], None
    source = Source("", lines, numbers)
    for number, raw in source:
        line, indent, label, registers, heading = _cut(raw)
        if not line:
            continue
        if heading:
            drafts.append((_function(number, heading), details := Details()))
        elif line.startswith(_ERRORS):
            errors.append(number)
        # An odd line deep in a capability is skipped; one at the margin is another tool's.
        elif not registers and details and (details.take(number, line, indent) or details.holds(indent)):
            continue
        elif len(label) <= _LONGEST_LABEL and (address := address_in(label)):
            if not (registers and details and drafts[-1][0].address == address):
                drafts.append((PciFunction(number, address, ""), details := Details()))
        elif not registers:
            details = None
        for register in registers:
            if not details or details.is_past(register):
                drafts.append((PciFunction(number, "", ""), details := Details()))
            details.take(number, register, indent)
    entries = tuple(
        _Entry(
            replace(function, **own.fields, value_lines=own.value_lines),
            tuple(own.lines),
            tuple(own.warnings),
        )
        for function, own in drafts
    )
    is_whole = all(entry.function.description for entry in entries) and source.filled <= _lines(entries)
    return _Block(entries, tuple(errors), is_whole and not errors)


def _lines(entries: Sequence[_Entry]) -> set[int]:
    return {entry.function.line for entry in entries}.union(*(entry.lines for entry in entries))


def _parse(source: Source, *, verbose: bool) -> Parsed[PciDevices] | None:
    runs: list[list[_Entry]] = []  # lspci sorts by address, so a step back starts another run
    blocks = list(starmap(_read, _blocks(source)))
    errors = [line for block in blocks for line in block.errors]
    listed = [entry for block in blocks for entry in block.entries if entry.function.description]
    for entry in listed:
        if not runs or entry.function.address <= runs[-1][-1].function.address:
            runs.append([])
        runs[-1].append(entry)

    entries = [e for run in runs if any(e.lines for e in run) == verbose for e in run]
    if not entries:
        return None
    functions = [entry.function for entry in entries]
    warnings = [warning for e in entries for warning in e.warnings]
    if errors:
        warnings.append((errors[0], "lspci reported an error, so values may be missing."))
    if denied := next((f for f in functions if f.access_denied), None):
        advice = "Without root, lspci shows neither link speeds nor ACS. Run it with sudo."
        warnings.append((denied.value_lines["access_denied"], advice))
    if (last := functions[-1]).port_type and last.link_capability and not last.link_status:
        warnings.append((last.line, "This function's details are cut short."))
    is_whole = verbose and len(entries) == len(listed) and all(block.is_whole for block in blocks)
    lines = _lines([entries[0], entries[-1]] if is_whole else entries).union(errors)
    return Parsed(PciDevices(_with_parents(entries)), lines, warnings, is_whole=is_whole)


def _parse_excerpt(source: Source) -> Parsed[PciExcerpt] | None:
    """Read the functions that have no heading. The command may give their address or their vendor."""
    if not source.lines:
        return None
    entries = [
        entry
        for block in _blocks(source)
        for entry in _read(*block).entries
        if not entry.function.description
        and (
            entry.function.link_status
            or entry.function.link_capability
            or entry.function.acs_control is not None
        )
    ]
    if not entries:
        return None
    address = address_in(source.command) if len(entries) == 1 else None
    vendor = found[1] if (found := _VENDOR_OPTION.search(source.command)) else None
    functions = [
        replace(entry.function, address=entry.function.address or address or "", vendor_id=vendor)
        for entry in entries
    ]
    warnings = [(functions[0].line, "A function's heading is missing, so the kind of device is unknown.")]
    warnings += [warning for entry in entries for warning in entry.warnings]
    return Parsed(PciExcerpt(tuple(functions)), _lines(entries), warnings)


def _function(number: int, heading: re.Match[str]) -> PciFunction:
    address, name, description = full_address(heading[1]) or "", heading[2], _SUFFIX.sub("", heading[4])
    if numeric := re.fullmatch(r"(?:Class )?([0-9a-f]{4})", name):
        return PciFunction(number, address, description, None, numeric[1], *ids_in(description))
    class_id = heading[3] or _CLASS_IDS.get(name)
    return PciFunction(number, address, description, name, class_id, *ids_in(description))


def _with_parents(entries: list[_Entry]) -> tuple[PciFunction, ...]:
    """Set each parent: the bridge whose secondary bus the function is on. A filtered listing may lack it."""
    functions, bridge_of = [entry.function for entry in entries], {}
    for function in functions:
        if function.buses:
            domain, bus, _ = function.address.split(":")
            if function.buses[0] > int(bus, 16):
                bridge_of[f"{domain}:{function.buses[0]:02x}"] = function.address
    parents = (bridge_of.get(function.address.rpartition(":")[0]) for function in functions)
    return tuple(map(_with_parent, entries, parents))


@lru_cache(_CACHED_FUNCTIONS)
def _with_parent(entry: _Entry, parent: str | None) -> PciFunction:
    """Hosts that are alike share the record, which is then sent from a worker and stored once."""
    return replace(entry.function, parent=parent)


PLAIN = Format(
    "lspci",
    "The PCI devices",
    "lspci -nn",
    "real output",
    re.compile(f"{_HEADING_SIGNATURE}(?!{_DETAIL_SIGNATURE})"),
    partial(_parse, verbose=False),
)
VERBOSE = Format(
    "lspci-vvv",
    "PCIe links, bridges and ACS",
    "sudo lspci -vvv",
    "real output",
    re.compile(_HEADING_SIGNATURE + _DETAIL_SIGNATURE),
    partial(_parse, verbose=True),
    is_bulky=True,
)
EXCERPT = Format(
    "lspci-excerpt",
    "PCIe links and ACS, without the devices' headings",
    "sudo lspci -vvv | grep -e ACSCtl -e LnkCap -e LnkSta",
    "real output",
    re.compile(r"S(?:peed \S{1,12}(?: \(\w{2,10}\))?, Width x|rcValid[+-])"),
    _parse_excerpt,
    reads_the_rest=True,
)
