"""A bundle without its names, addresses and secrets, from which readers get the same figures."""

import re
from collections.abc import Iterable, Sequence, Set
from dataclasses import dataclass, replace
from itertools import chain

from railwright.base.errors import RailwrightError
from railwright.base.files import PathLike, Text
from railwright.base.secret_filter import without_secrets
from railwright.probe.collect.addresses import Edit, address_edits, guids_in, serials_in
from railwright.probe.collect.aliases import Aliases
from railwright.probe.collect.bundles import Member
from railwright.probe.collect.commands import COMMANDS
from railwright.probe.collect.names import Names
from railwright.probe.collect.needed import KEPT_FORMATS, WORD, is_tool_word, trimmed
from railwright.probe.collect.neighbours import are_aliased, neighbours_in, own_name
from railwright.readers import plans
from railwright.readers.gather import Gathering
from railwright.readers.metrics import text as scrapes
from railwright.readers.reading import read
from railwright.records.collected import Collected
from railwright.records.errors import ErrorLines
from railwright.records.ethernet import Neighbour

# These hold names in columns or places that the patterns do not know.
_UNSAFE_FORMATS = frozenset(
    ("ibdiagnet", "node-name-map", *(format.name for format in (*plans.FORMATS, *scrapes.FORMATS)))
)
_OWN_FILE = re.compile("|".join(sorted((re.escape(c.name) for c in COMMANDS), reverse=True)) + "|manifest")


@dataclass(frozen=True)
class Redacted:
    """The redacted files, and what was left out."""

    members: list[Member]
    aliases: dict[str, str]  # of hosts and switches
    left_out: list[str]  # why, for each file
    lines_left_out: int = 0  # of the files that stay
    words_left_out: int = 0  # of the lines that stay


@dataclass(frozen=True)
class _Surveyed:
    member: Member
    formats: frozenset[str]
    hosts: frozenset[str]  # that prompts and launchers name
    unread: frozenset[int] | None  # lines; None in a switch's output, where any word may be a name
    neighbours: list[Neighbour]


def read_bundle(path: PathLike) -> tuple[list[Member], list[str]]:
    """A bundle's files, and the reason for each that could not be read."""
    gathering = Gathering()
    members = [
        Member(found.host, found.text.name.rpartition("/")[2].removesuffix(".gz"), found.text.content)
        for found in gathering.texts(path)
    ]
    return members, gathering.unread


def redacted(members: Sequence[Member], key: str) -> Redacted:
    """The members with aliases for names and addresses, and with only what readers need."""
    aliases = Aliases(key)
    written: set[str] = set()
    copy = aliased([replace(one, text=without_secrets(one.text)) for one in members], aliases, written)
    texts = [trimmed(one.name, one.text, written) for one in copy.members]
    known = written.union(*(one.values for one in texts))
    kept = [
        Member(member.host, _file_name(member.name, known, aliases), one.text)
        for member, one in zip(copy.members, texts, strict=True)
    ]
    lines, words = sum(one.lines_left_out for one in texts), sum(one.words_left_out for one in texts)
    return Redacted(kept, copy.aliases, copy.left_out, lines, words)


def _file_name(name: str, known: Set[str], aliases: Aliases) -> str:
    """Readers take hints from a file's name, so the words that they know stay. So do dates."""

    def kept(found: re.Match[str]) -> str:
        word = found[0]
        return word if word in known or word.isdecimal() or is_tool_word(word) else aliases.name(word)

    return WORD.sub(kept, name)


def aliased(members: Sequence[Member], aliases: Aliases, written: set[str]) -> Redacted:
    """The members that readers know, with aliases. The words of those aliases are added to `written`."""
    names = Names(aliases)
    guids: set[int] = set()
    listed: set[tuple[str, str]] = set()
    surveyed, left_out = [], []
    for member in members:
        try:
            readings = read(Text(member.name, member.text), formats=KEPT_FORMATS)
        except RailwrightError as error:
            left_out.append(str(error))
            continue
        listed |= {(member.host, c.file) for one in readings.of(Collected) for c in one.data.commands}
        hosts = frozenset(reading.host for reading in readings.found if reading.host)
        errors = [error for one in readings.of(ErrorLines) for error in one.data.errors]
        # A peer may be an IPv6 address, which is aliased as such.
        in_errors = (name for error in errors for name in (error.host, error.values.get("peer", "")))
        for host in filter(None, (member.host, *hosts, *(name for name in in_errors if ":" not in name))):
            names.machine(host)
        neighbours = neighbours_in(readings)
        for name in filter(None, map(own_name, neighbours)):
            names.machine(name)
        names.learn(member.text, serials_in(member.text))
        guids |= guids_in(member.text)
        formats = frozenset(reading.format for reading in readings.found)
        free_text = {line for _, line, _ in readings.skipped}
        for reading in readings.of(ErrorLines):
            free_text.update(range(reading.first_line, reading.last_line + 1))
        is_switch = bool(neighbours) or any(reading.system for reading in readings.found)
        unread = None if is_switch else frozenset(free_text)
        surveyed.append(_Surveyed(member, formats, hosts, unread, neighbours))

    def label(text: str) -> str:
        """A file's or a folder's name. What the collector calls a file stays, whatever a host is called."""
        own = [(0, found.end(), found[0])] if (found := _OWN_FILE.match(text)) else []
        return _edited(
            text, chain(own, address_edits(text, aliases, guids), names.loose_edits(text, None)), written
        )

    kept = []
    for one in surveyed:
        host, name, text = one.member.host, one.member.name, one.member.text
        place = f"{host}/{name}".lstrip("/")
        if unsafe := one.formats & _UNSAFE_FORMATS:
            left_out.append(f"{place}: the format {min(unsafe)} cannot be redacted.")
        elif not one.formats and (host, name) not in listed:
            left_out.append(f"{place}: no reader knows it, so its names cannot be found.")
        else:
            placed = (
                edit for edit in names.placed_edits(text, one.hosts) if text[edit[0] : edit[1]] != edit[2]
            )
            edits = chain(placed, address_edits(text, aliases, guids), names.loose_edits(text, one.unread))
            copy = _edited(text, edits, written)
            if one.neighbours and not are_aliased(
                one.neighbours, neighbours_in(read(Text(name, copy))), names
            ):
                left_out.append(f"{place}: its neighbours' names cannot all be replaced. Save it as JSON.")
                continue
            folder = names.machine(host) if host else ""
            kept.append(Member(label(host) if folder == host else folder, label(name), copy))
    return Redacted(kept, names.machines, left_out)


def _edited(text: str, edits: Iterable[Edit], written: set[str]) -> str:
    """Of edits that overlap, the first is made. The new words are added to `written`."""
    taken = bytearray(len(text))
    chosen = []
    for start, end, alias in edits:
        if end > start and taken.find(1, start, end) < 0:
            taken[start:end] = b"\1" * (end - start)
            chosen.append((start, end, alias))
    pieces: list[str] = []
    position = 0
    for start, end, alias in sorted(chosen):
        pieces += text[position:start], alias
        position = end
        written.update(set(WORD.findall(alias)) - set(WORD.findall(text[start:end])))
    return "".join(pieces) + text[position:]
