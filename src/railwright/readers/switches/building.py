"""Records from entries, whose fields are named as the records' are.

EOS and Junos count a link's changes of state. Half of that count is taken as the times that it went down.
"""

import re
from collections.abc import Iterable, Sequence

from railwright.readers.switches import scalars
from railwright.readers.switches.entries import Entry, merged
from railwright.readers.switches.output import Output
from railwright.records import switch_counters as names
from railwright.records.ethernet import (
    InterfaceReport,
    InterfaceState,
    InterfaceStates,
    Neighbour,
    Neighbours,
    PortIdKind,
    WatchdogQueue,
    WatchdogReport,
)
from railwright.records.ports import Counter, Counters, PortCounters

PRIORITIES = {str(priority): priority for priority in range(8)}  # and queues

_ID_KINDS = {  # by their first letters
    "mac": PortIdKind.MAC,
    "int": PortIdKind.NAME,
    "ifn": PortIdKind.NAME,
    "loc": PortIdKind.LOCAL,
}
_CAPABILITIES = "bridge", "router", "station", "wlan", "telephone", "repeater", "docsis", "other"
_UNDECIDED = re.compile(r"susp|^unknown|^testing")  # a port that LACP suspends may have a link
_SWITCHED_OFF = re.compile(r"disabled|inactive|admin\w* ?down|channel ?(?:admin )?do")
_NO_MODULE = re.compile(r"not ?present|absen|not inserted")
_STORMED = "shutdown", "stormed", "deadlock"


def part(counter: str, kind: str) -> str:
    """The field for one part of a counter that a switch prints in several, which are summed."""
    return f"{counter}__{kind}"


def add_pauses(entry: Entry, row: dict[str, str], line: int) -> None:
    """Add the pause frames of one `priority`, received (`rx`) and sent (`tx`)."""
    if row.get("priority") in PRIORITIES:
        for direction in ("rx", "tx"):
            entry.add(names.pauses(direction, PRIORITIES[row["priority"]]), row.get(direction), line)


def _text(entry: Entry, name: str) -> str | None:
    return scalars.text(entry.values[name].strip('" ')) if name in entry.values else None


def neighbours(output: Output, entries: Iterable[Entry]) -> Neighbours:
    """The table of these neighbours."""
    found = tuple(map(_neighbour, entries))
    return Neighbours(found, output.is_cut_short, output.is_filtered)


def _neighbour(entry: Entry) -> Neighbour:
    name, chassis, port = _text(entry, "name"), _text(entry, "chassis_id"), _text(entry, "port_id")
    if name and scalars.mac(name):  # a table shows the chassis id of a neighbour that sends no name
        name, chassis = None, chassis or name
    port_mac = scalars.mac(port or "")
    return Neighbour(
        entry.interface,
        entry.line,
        name=name,
        chassis_id=scalars.mac(chassis or "") or chassis,
        port_id=port_mac or port,
        port_id_kind=PortIdKind.MAC if port_mac else _ID_KINDS.get(entry.get("port_id_kind")[:3].lower()),
        port_description=_text(entry, "port_description"),
        system_description=_text(entry, "system_description"),
        capabilities=_capabilities(entry.get("capabilities")),
        mtu_bytes=scalars.count(entry.get("mtu_bytes")) or None,
        rate_gbps=scalars.mau_rate_gbps(entry.get("medium")),
        is_name_cut="is_name_cut" in entry.values,
    )


def _capabilities(text: str) -> tuple[str, ...] | None:
    """From letters or from words."""
    if text.isupper():
        return scalars.capabilities(text)
    return tuple(word for word in _CAPABILITIES if word in text.lower()) or None


def interfaces(entries: Sequence[Entry]) -> InterfaceStates:
    """The interfaces' states, with their counters if the output has any."""
    states = tuple(map(_state, entries))
    counted = tuple(filter(None, map(_port_counters, entries)))
    return InterfaceReport(counters=counted, interfaces=states) if counted else InterfaceStates(states)


def _state(entry: Entry) -> InterfaceState:
    """`state` is the link's, `reason` says why it is down, `admin` is the setting, and `media` the module."""
    state, reason, admin = entry.get("state").lower(), entry.get("reason").lower(), entry.get("admin").lower()
    is_off = admin == "down" or any(map(_SWITCHED_OFF.match, (state, reason, admin)))
    is_up = state in ("up", "connected") if state and not _UNDECIDED.search(f"{state} {reason}") else None
    has_module = True if _text(entry, "media") else None
    if _NO_MODULE.search(f"{state} {reason} {entry.get('media').lower()}"):
        has_module = False
    bits_per_s = scalars.count(entry.get("bits_per_s"))
    return InterfaceState(
        entry.interface,
        entry.line,
        is_up=is_up,
        is_enabled=not is_off if state or admin else None,
        state=(not is_up and _text(entry, "reason")) or _text(entry, "state"),
        has_module=has_module,
        rate_gbps=bits_per_s / 1e9 if bits_per_s else scalars.rate_gbps(entry.get("rate_gbps")),
        mtu_bytes=scalars.count(entry.get("mtu_bytes")) or None,
        fec=scalars.fec(entry.get("fec")),
        mac=scalars.mac(entry.get("mac")),
        index=scalars.count(entry.get("index")) or None,
        description=_text(entry, "description"),
        value_lines={
            name: entry.lines[name] for name in ("rate_gbps", "mtu_bytes", "fec") if name in entry.lines
        },
    )


def counters(entries: Iterable[Entry]) -> Counters:
    """The counters of the interfaces that have any. `link_changes` counts going down and coming up."""
    return Counters(tuple(filter(None, map(_port_counters, merged(entries)))))


def _port_counters(entry: Entry) -> PortCounters | None:
    values: dict[str, Counter] = {}
    for field, text in entry.values.items():
        if not field.startswith(("rx_", "tx_", "link_")):
            continue
        if not (counter := scalars.counter(text, entry.line_of(field))):
            continue
        name = field.partition("__")[0]
        if field == "link_changes":
            name, counter = names.LINK_DOWNS, Counter((counter.value or 0) // 2, counter.line)
        elif earlier := values.get(name):
            counter = Counter((earlier.value or 0) + (counter.value or 0), earlier.line)
        values[name] = counter
    return (
        PortCounters(entry.line, values, device=entry.interface or None, is_switch=True) if values else None
    )


def watchdog(entries: Iterable[Entry]) -> WatchdogReport:
    """From an entry for each queue, with its `priority`, and its counts of `storms` and `recoveries`."""
    queues, counts = [], []
    for entry in entries:
        priority = PRIORITIES.get(entry.get("priority"))
        storms, recoveries = scalars.count(entry.get("storms")), scalars.count(entry.get("recoveries"))
        if _text(entry, "state"):
            is_stormed = entry.get("state").lower() in _STORMED
        else:
            is_stormed = storms is not None and recoveries is not None and storms > recoveries
        queues.append(WatchdogQueue(entry.interface, priority, entry.line, is_stormed))
        values = {names.watchdog_storms(priority): entry.get("storms")}
        counts.append(Entry(entry.interface, entry.line_of("storms"), values))
    return WatchdogReport(counters=counters(counts).counters, queues=tuple(queues))
