"""The signatures of error lines: one YAML file for each tool, loaded when a line is first looked up."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from importlib.resources import files

from ruamel.yaml import YAML

from railwright.records.errors import Role

_NO_DIGITS = str.maketrans("", "", "0123456789")
_CLASS_OR_ESCAPE = re.compile(r"\\(.)|\[\^?\]?(?:\\.|[^\]\\])*\]")
_GROUP = re.compile(r"\([^()]*\)")
_NOT_FIXED = re.compile(r".(?:[?*]|\{[\d,]+\})[?+]?|[.+^$\0]")
_START_CHARACTERS = 4
_ESCAPED = 0xE000  # a private-use plane, where an escaped character is not taken for an operator


@dataclass(frozen=True)
class Signature:
    """One wording of an error. docs/extending.md describes the fields."""

    tool: str
    kind: str
    pattern: str
    source: str
    checked: bool = False
    role: Role = Role.CAUSE
    fallback: bool = False
    after: str = ""
    meaning: str = ""
    test: str = ""
    origin: str = "unknown"

    @cached_property
    def regex(self) -> re.Pattern[str]:
        return re.compile(self.pattern)

    def context(self, above: Sequence[str]) -> dict[str, str] | None:
        """The named groups of `after` in the lines above an error. None if it is not found there."""
        found = re.search(self.after, "\n".join(above))
        return found.groupdict() if found else None

    @cached_property
    def fixed_texts(self) -> list[str]:
        """The pieces of text that every match holds, without their digits, longest first."""

        def hidden(found: re.Match[str]) -> str:
            return chr(_ESCAPED + ord(found[1])) if found[1] and not found[1].isalnum() else "\0"

        outline, groups = _CLASS_OR_ESCAPE.subn(hidden, self.pattern)[0], 1
        while groups:
            outline, groups = _GROUP.subn("\0", outline)
        if "|" in outline or self.pattern.startswith("(?i)"):
            return [""]
        restored = {_ESCAPED + code: code for code in range(128)} | _NO_DIGITS
        return sorted((one.translate(restored) for one in _NOT_FIXED.split(outline)), key=len, reverse=True)


@cache
def all_signatures() -> tuple[Signature, ...]:
    """In the order in which they are tried: the one with the most fixed text first, and fallbacks last."""
    signatures = []
    for file in sorted(files(__package__).joinpath("signatures").iterdir(), key=lambda file: file.name):
        document = YAML(typ="safe").load(file.read_text(encoding="utf-8"))
        for entry in document["signatures"]:
            patterns, unverified = _listed(entry.pop("pattern")), _listed(entry.pop("unverified", []))
            fields = {"tool": document["tool"], **entry, "role": Role(entry.get("role", "cause"))}
            signatures += [Signature(pattern=pattern, **fields) for pattern in patterns]
            fields["checked"] = False
            signatures += [Signature(pattern=pattern, **fields) for pattern in unverified]
    return tuple(sorted(signatures, key=lambda one: (one.fallback, -sum(map(len, one.fixed_texts)))))


def _listed(patterns: str | list[str]) -> list[str]:
    return [patterns] if isinstance(patterns, str) else patterns


def signature_of(line: str, above: Sequence[str] = ()) -> tuple[Signature, re.Match[str]] | None:
    """The first signature that is found in a line. `above` has the lines just before it."""
    for signature in _candidates(without_digits(line)):
        if (found := signature.regex.search(line)) and signature.context(above) is not None:
            return signature, found
    return None


def may_match(shape: str) -> bool:
    """Whether a line, given without its digits, has the fixed text of any signature."""
    return bool(_candidates(shape))


def without_digits(text: str) -> str:
    """What a log's lines have in common when they repeat a message."""
    return text.translate(_NO_DIGITS)


@lru_cache(maxsize=4096)
def _candidates(shape: str) -> list[Signature]:
    by_start, signatures = _by_start(), all_signatures()
    starts = {shape[at : at + _START_CHARACTERS] for at in range(len(shape))} | {""}
    rows = sorted(row for start in starts & by_start.keys() for row in by_start[start])
    return [signatures[row] for row in rows if all(map(shape.__contains__, signatures[row].fixed_texts))]


@cache
def _by_start() -> dict[str, list[int]]:
    """The signatures' positions, by the start of their longest fixed text. That is empty if it is short."""
    rows = defaultdict(list)
    for row, signature in enumerate(all_signatures()):
        start = signature.fixed_texts[0][:_START_CHARACTERS]
        rows[start if len(start) == _START_CHARACTERS else ""].append(row)
    return dict(rows)
