"""Whether a planned link that the real wiring lacks is missing, or only was not seen."""

from collections import Counter
from enum import Enum

from railwright.base.errors import counted, listed
from railwright.base.notes import NoteCode, warning, with_code
from railwright.fabric.table import NONE
from railwright.snapshot.link_state import LinkState
from railwright.snapshot.model import Snapshot
from railwright.verify.comparison import Comparison
from railwright.verify.differences import Cable
from railwright.verify.side import End

_MOST_NAMED = 6


class Reason(Enum):
    """Why a planned link cannot be checked, in words that a list of devices follows."""

    TRUNCATED = "the dump is truncated"
    SAVED = "a saved fabric does not hold which ports are down, so verify the switches' outputs instead"
    SILENT = "no LLDP is heard from"
    NO_TABLE = "no whole table of neighbours is given for"
    UP = "a port is up, and has no backend neighbour, on"
    UNPLACED = "the link joins the right devices, but without its interfaces' status no port is known on"


Unverified = dict[Cable, tuple[Reason, str]]  # with the device that the reason is about, if it is about one


def unverified_among(both: Comparison, snapshot: Snapshot | None, absent: list[Cable]) -> Unverified:
    """The absent cables that the evidence would not list even if they were there."""
    notes = both.actual.fabric.notes
    is_lldp = bool(with_code(notes, NoteCode.LLDP))
    if not is_lldp and not with_code(notes, NoteCode.TRUNCATED_DUMP):
        return {}
    whole = {d for d, real in both.matching.real.items() if both.actual.is_listed_whole(real)}
    if not is_lldp:
        unseen = (cable for cable in absent if whole.isdisjoint(device for device, _ in cable))
        return dict.fromkeys(unseen, (Reason.TRUNCATED, ""))
    heard_hosts = {both.host(device) for device in both.matching.real} - {NONE}
    found = {}
    for cable in absent:
        states = {end: _is_up(both, snapshot, end) for end in cable}
        if False in states.values() or any(end in both.real for end in cable):
            continue
        devices = [device for device, _ in cable]
        silent = [d for d in devices if both.real_device(d) is None and both.host(d) not in heard_hosts]
        switches = [device for device in devices if both.is_switch(device)] or devices
        if not snapshot:
            found[cable] = Reason.SAVED, ""
        elif whole.isdisjoint(devices):
            found[cable] = Reason.NO_TABLE, both.box(switches[0])
        elif silent:
            found[cable] = Reason.SILENT, both.box(silent[0])
        elif up := [device for (device, _), is_up in states.items() if is_up]:
            found[cable] = Reason.UP, both.box(up[0])
    return found


def _is_up(both: Comparison, snapshot: Snapshot | None, end: End) -> bool | None:
    """What a switch's status, or a host's list of its ports, says of a planned port that has no link."""
    if both.is_switch(end[0]):
        real = both.matching.real_end(end)
        if not real:
            return None
        return next((port.is_up for port in both.actual.open_ports(real[0]) if port.number == real[1]), None)
    host = snapshot.host(both.box(end[0])) if snapshot else None
    label = both.plan.label(end[0])
    real_labels = {planned: real for real, planned in both.matching.labels.items()}
    for own in host.ports if host else ():
        if (own.id.device, own.id.number) == (real_labels.get(label, label), end[1]):
            return None if own.state is LinkState.UNKNOWN else own.state.is_up
    return None


def unverified_notes(unverified: Unverified) -> list[str]:
    """A sentence for each reason."""
    notes = []
    for reason, count in Counter(reason for reason, _ in unverified.values()).items():
        names = list(dict.fromkeys(name for own, name in unverified.values() if own is reason and name))
        why = f"{reason.value} {listed(names, _MOST_NAMED)}" if names else reason.value
        notes.append(warning(f"{counted(count, 'planned link')} cannot be checked, as {why}."))
    return notes
