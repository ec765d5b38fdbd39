"""Sentences of a result that other code must tell apart. It tests their code, and never their wording."""

from collections.abc import Iterable
from enum import StrEnum
from typing import Self


class NoteCode(StrEnum):
    """What a note is about. Saved fabrics hold these values."""

    NODE_TYPE = "node-type"  # what `--node` assumed
    NODE_MISMATCH = "node-mismatch"  # hosts that do not fit the type that `--node` gave them
    NODE_TOPOLOGY = "node-topology"  # what was assumed in reading a host's own topology
    TOPOLOGY_MISMATCH = "topology-mismatch"  # a host's own topology is unusable, or not what was expected
    TRUNCATED_DUMP = "truncated-dump"
    CONFLICTING_DUMPS = "conflicting-dumps"  # dumps of unknown order cable one port differently
    LLDP = "lldp"  # the wiring is from LLDP, so a link that it lacks may be there
    RENAMED_HOSTS = "renamed-hosts"  # a design has the names that the evidence gives its hosts
    FAILED = "failed"
    RANK_ORDER = "rank-order"
    ROUTING = "routing"
    GPUDIRECT = "gpudirect"
    BILL_SCOPE = "bill-scope"  # what a bill adds to the network's cost, or leaves out
    NO_ROUTE = "no-route"  # why a job cannot run
    LIMITING_LINK = "limiting-link"
    ESTIMATED_PRICES = "estimated-prices"
    WARNING = "warning"  # any other reason not to trust the answer, or not to act on it as it stands


_WARNINGS = (
    NoteCode.WARNING,
    NoteCode.ESTIMATED_PRICES,
    NoteCode.NODE_MISMATCH,
    NoteCode.TOPOLOGY_MISMATCH,
    NoteCode.RENAMED_HOSTS,
    NoteCode.TRUNCATED_DUMP,
    NoteCode.CONFLICTING_DUMPS,
)


class Note(str):
    """Text with a code. It prints, compares and becomes JSON as plain text does."""

    code: NoteCode | None

    def __new__(cls, text: str, code: NoteCode | None = None) -> Self:
        note = super().__new__(cls, text)
        note.code = code
        return note


def code_of(note: str) -> NoteCode | None:
    """A note's code. Plain text has none."""
    return note.code if isinstance(note, Note) else None


def warning(text: str) -> str:
    """A note that changes whether the answer can be trusted or acted on."""
    return Note(text, NoteCode.WARNING)


def is_warning(note: str) -> bool:
    """Whether a note is decisive, and not a routine assumption."""
    return code_of(note) in _WARNINGS


def reworded(note: str, text: str) -> Note:
    """Other text, with a note's code."""
    return Note(text, code_of(note))


def with_code(notes: Iterable[str], *codes: NoteCode) -> list[str]:
    """The notes that have one of these codes."""
    return [note for note in notes if code_of(note) in codes]


def without_code(notes: Iterable[str], *codes: NoteCode) -> list[str]:
    """The notes that have none of these codes."""
    return [note for note in notes if code_of(note) not in codes]
