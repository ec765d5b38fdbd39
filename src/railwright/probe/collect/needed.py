"""The allow-list of a redacted copy: a text with only the lines and words that readers need.

A line stays if a reader uses it. In such a line, a word stays if it is a short number, a word that tools
print or a value that a reader took. Anything else stays only if the text reads differently without it.
"""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, fields, is_dataclass
from functools import cache
from importlib.resources import files
from itertools import filterfalse, pairwise
from typing import Any, NamedTuple, TypeVar

from railwright.base.errors import RailwrightError, counted
from railwright.base.files import Text
from railwright.base.secret_filter import LEFT_OUT
from railwright.probe.collect.names import is_hardware_word
from railwright.probe.collect.neighbours import descriptions_needed
from railwright.readers import schedulers
from railwright.readers.reading import FORMATS, read
from railwright.readers.sources import is_prompt
from railwright.records.ethernet import InterfaceState, Neighbour
from railwright.records.nccl_log import Variable
from railwright.records.reading import Readings
from railwright.records.settings import Setting
from railwright.records.system import CommandLine

# The scheduler's output is all names of jobs, users and hosts, so a redacted copy has none of it.
KEPT_FORMATS = [format for format in FORMATS if format not in schedulers.FORMATS]
# People write these. Their readers pass over comments and other settings, and a number may be a key.
_TYPED_NAMES = ("environment", "nccl-conf", "opensm-conf", "opensm-log", "cmdline")
_TYPED_FORMATS = [format for format in FORMATS if format.name in _TYPED_NAMES]
# Fields of records that repeat the input for a person to read, and that no conclusion depends on.
_FREE_TEXT_FIELDS = frozenset(("text", "message", "failures", "command", "program"))
# The variables whose text matters. Of any other, only a number does.
_TEXT_VARIABLE = re.compile(
    r"NCCL_(?:ALGO|PROTO|DEBUG(?:_SUBSYS)?|IB_HCA|NET(?:_PLUGIN|_GDR_LEVEL)?|P2P_LEVEL|SOCKET_IFNAME"
    r"|TESTS_SPLIT|(?:CONF|TOPO|TOPO_DUMP)_FILE)|(?:CUDA|NVIDIA|MELLANOX)_VISIBLE_DEVICES|SLURM_CPU_BIND\w*"
)
_SETTING_NUMBER = re.compile(r"[+-]?(?:[0-9]{1,10}|0[xX][0-9a-fA-F]{1,8})")

WORD = re.compile(r"[^\W_]+")
# From a word to a word, with no space, quote or bracket between: NAME=value, or a URL.
_PHRASE = re.compile(r"""[^\W_](?:[^\s,;|"'<>()\[\]{}\\]*[^\W_])?""")
_NUMBER = re.compile(r"[0-9]{1,20}|(?:0[xX])?[0-9a-fA-F]{1,16}")
_SHORT_NUMBER = re.compile(r"[0-9]{1,3}")
_LONG_NUMBER = re.compile(r"(?:\w+[=:])?(?:0[xX])?([0-9a-fA-F]{5,20})")  # a whole phrase, which may be a key
_DIGITS = re.compile(r"[0-9]+")
_COMMENT = re.compile(r"\s#.*")
_SHORTEST_SECRET = 8  # a shorter word in a value is taken for a model's name

T = TypeVar("T")


@dataclass(frozen=True)
class Trimmed:
    """A text without what no reader needs. Its lines keep their numbers."""

    text: str
    lines_left_out: int
    words_left_out: int  # of the lines that stay
    values: frozenset[str]  # the words that readers took from it


def is_tool_word(word: str) -> bool:
    """Whether tools print this word, with these or other digits in it."""
    return _DIGITS.sub("0", word.lower()) in _tool_words() or is_hardware_word(word)


@cache
def _tool_words() -> frozenset[str]:
    lines = files(__package__).joinpath("tool_words.txt").read_text(encoding="utf-8").splitlines()
    return frozenset(word for line in lines if not line.startswith("#") for word in line.split())


def trimmed(name: str, text: str, aliases: Set[str]) -> Trimmed:
    """The text without what no reader needs. `aliases` are words that redaction itself wrote."""
    readings = read(Text(name, text), formats=KEPT_FORMATS)
    facts = list(_facts_of(readings))

    def reads_the_same(lines: Sequence[str]) -> bool:
        try:
            return list(_facts_of(read(Text(name, "\n".join(lines)), formats=KEPT_FORMATS))) == facts
        except RailwrightError:
            return False

    original = text.split("\n")
    typed = _typed_lines(name, original, readings)
    unused = _unused_lines(original, readings, typed, {fact for key, fact in facts if key == "line"})
    lines, dropped = original, set[int]()
    for filler in ("", LEFT_OUT):  # a stray line may end a block where an empty one does not
        lines, gone = _emptied(lines, [n for n in unused if n not in dropped], filler, reads_the_same)
        dropped |= gone

    values = frozenset(word for _, fact in facts if isinstance(fact, str) for word in WORD.findall(fact))
    known = values | aliases
    numbers = {form for _, fact in facts if isinstance(fact, int) for form in (f"{fact:d}", f"{fact:x}")}
    words = 0
    for unit in (_PHRASE, WORD):  # a phrase that must stay may still hold words that need not
        lines, count = _masked(lines, _unknown_parts(lines, unit, typed, known), reads_the_same)
        words += count
    # A word may matter only for looking like an interface's name, which a word of the same shape does too.
    parts = _unknown_parts(lines, WORD, typed, known)
    numbered = [part for part in parts if _DIGITS.search(lines[part.line - 1], part.start, part.end)]
    lines, count = _masked(lines, numbered, reads_the_same, _shape_of)
    words += count
    lines, count = _masked(lines, list(_unread_numbers(lines, known | numbers)), reads_the_same)
    words += count

    if readings.found and (dropped or words):
        note = f"(Redaction left out {counted(len(dropped), 'line')} and {counted(words, 'word')}.)"
        noted = ["\n".join(lines).rstrip("\n"), "", note, ""]
        if reads_the_same(noted):
            lines = noted
    return Trimmed("\n".join(lines), len(dropped), words, values)


def _removable(parts: Sequence[T], can_go: Callable[[Set[T]], bool]) -> set[T]:
    """Those that can go together, found by bisection. Mostly all can, which takes one trial."""
    gone: set[T] = set()
    waiting = [parts] if parts else []
    while waiting:
        some = waiting.pop()
        if can_go(gone.union(some)):
            gone.update(some)
        elif len(some) > 1:
            waiting += some[len(some) // 2 :], some[: len(some) // 2]
    return gone


def _typed_lines(name: str, lines: Sequence[str], readings: Readings) -> set[int]:
    """The prompts, and the lines that the readers of scripts and settings claim."""
    typed = {number for number, line in enumerate(lines, 1) if is_prompt(line)}
    if any(reading.format in _TYPED_NAMES for reading in readings.found):
        alone = read(Text(name, "\n".join(lines)), formats=_TYPED_FORMATS)
        skipped = {number for _, number, _ in alone.skipped}
        for reading in alone.found:
            typed.update(n for n in range(reading.first_line, reading.last_line + 1) if n not in skipped)
    return typed


def _unused_lines(lines: Sequence[str], readings: Readings, typed: Set[int], cited: Set[int]) -> list[int]:
    claimed = set(range(1, len(lines) + 1)) - {number for _, number, _ in readings.skipped}
    filled = [number for number, line in enumerate(lines, 1) if line.strip()]
    used = claimed - typed | cited
    # A prompt says which command printed what follows, or in a file of the collector's that it ran.
    used |= {number for number, after in pairwise(filled) if after in used and is_prompt(lines[number - 1])}
    if lines[0].startswith("$ "):
        used.add(1)
    return [number for number in filled if number not in used]


def _emptied(
    lines: Sequence[str], unused: Sequence[int], filler: str, reads_the_same: Callable[[Sequence[str]], bool]
) -> tuple[list[str], set[int]]:
    """The lines with `filler` for each unused one that can go, and the numbers of those."""

    def without(numbers: Set[int]) -> list[str]:
        return [filler if number in numbers else line for number, line in enumerate(lines, 1)]

    gone = _removable(unused, lambda numbers: reads_the_same(without(numbers)))
    return without(gone), gone


class _Part(NamedTuple):
    """A piece of a line that is not known to be harmless. Those of one kind stay or go together."""

    line: int
    start: int
    end: int
    kind: str


def _unknown_parts(
    lines: Sequence[str], unit: re.Pattern[str], typed: Set[int], known: Set[str]
) -> list[_Part]:
    @cache
    def unknown_words(text: str, suspect_numbers: bool) -> str:
        number = _SHORT_NUMBER if suspect_numbers else _NUMBER
        return " ".join(
            word
            for word in WORD.findall(text)
            if not (word in known or number.fullmatch(word) or is_tool_word(word))
        )

    parts = []
    for number, line in enumerate(lines, 1):
        before = ""
        for found in unit.finditer(line):
            kind = unknown_words(found[0], number in typed)
            if kind:
                before = _DIGITS.sub("0", kind)
                # In a tool's output, words that differ only in their digits play the same part.
                parts.append(_Part(number, *found.span(), kind if number in typed else before))
            elif before and unknown_words(found[0], suspect_numbers=True):
                parts.append(_Part(number, *found.span(), f"the number after {before}"))
    return parts


def _unread_numbers(lines: Sequence[str], known: Set[str]) -> Iterator[_Part]:
    """Long numbers that are in no record. Those in the same column of similar lines are of one kind."""
    for number, line in enumerate(lines, 1):
        for column, phrase in enumerate(phrases := list(_PHRASE.finditer(line))):
            found = _LONG_NUMBER.fullmatch(phrase[0])
            if found and known.isdisjoint((found[1], f"0x{found[1]}", found[1].lower().lstrip("0") or "0")):
                yield _Part(number, phrase.end() - len(found[1]), phrase.end(), f"{column} of {len(phrases)}")


def _shape_of(word: str) -> str:
    return "".join("0" if character.isdigit() else "x" for character in word)


def _masked(
    lines: Sequence[str],
    parts: Sequence[_Part],
    reads_the_same: Callable[[Sequence[str]], bool],
    mask: Callable[[str], str] = lambda _: LEFT_OUT,
) -> tuple[list[str], int]:
    """The lines with a mask for each part that can go, and how many could."""

    def without(kinds: Set[str]) -> list[str]:
        edited = list(lines)
        for number, start, end, kind in reversed(parts):
            if kind in kinds:
                line = edited[number - 1]
                edited[number - 1] = line[:start] + mask(line[start:end]) + line[end:]
        return edited

    gone = _removable(sorted({part.kind for part in parts}), lambda kinds: reads_the_same(without(kinds)))
    return without(gone), sum(part.kind in gone for part in parts)


def _without_extras(value: str) -> str:
    """Readers take many values to the end of the line, with whatever someone has added there."""

    def is_extra(piece: str) -> bool:
        long_words = (word for word in WORD.findall(piece) if len(word) >= _SHORTEST_SECRET)
        return any(sign in piece for sign in ("=", "@", "://", LEFT_OUT)) or any(
            word.isdecimal() or not is_tool_word(word) for word in long_words
        )

    first, *rest = _COMMENT.sub("", value).split() or [""]
    return " ".join([first, *filterfalse(is_extra, rest)])


def _facts_of(readings: Readings) -> Iterator[tuple[str, Any]]:
    for reading in readings.found:
        yield "format", reading.format
        yield "host", reading.host
        yield "time", str(reading.time)
        yield from (("line", line) for line, _ in reading.warnings)
        yield from _facts("data", reading.data)


def _facts(key: str, value: Any) -> Iterator[tuple[str, Any]]:
    """Every value in a record that a conclusion may depend on, with the name of its field."""
    if isinstance(value, str):
        yield key, bool(value) if key in _FREE_TEXT_FIELDS else _without_extras(value)
    elif value is None or isinstance(value, int):
        yield key, value
    elif isinstance(value, CommandLine):
        yield "line", value.line
        yield from _facts(key, [argument for argument in value.arguments if "iommu" in argument.name])
    elif isinstance(value, Setting | Variable):
        # What follows a space is a comment or a mistake, and no rule reads a URL.
        words = (value.value or "").split()
        is_text = _TEXT_VARIABLE.fullmatch(value.name)
        first = [
            word for word in words[:1] if _SETTING_NUMBER.fullmatch(word) or (is_text and "://" not in word)
        ]
        yield from _facts(key, vars(value) | {"value": [len(words), *first]})
    elif isinstance(value, Neighbour):
        yield from _facts(key, vars(value) | descriptions_needed(value))
    elif isinstance(value, InterfaceState):
        yield from _facts(key, vars(value) | {"description": None})
    elif is_dataclass(value):
        for field in fields(value):
            if field.name != "warnings":  # NCCL's are told apart by their text alone
                yield from _facts(field.name, getattr(value, field.name))
    elif hasattr(value, "_asdict"):
        yield from _facts(key, value._asdict())
    elif isinstance(value, Mapping):
        for name, item in value.items():
            yield from _facts("key", name)
            yield from _facts(str(name), item)
    elif isinstance(value, list | tuple | Set):
        for item in sorted(value) if isinstance(value, Set) else value:
            yield from _facts(key, item)
    else:
        yield key, (repr(value.tolist() if hasattr(value, "tolist") else value),)  # NaN equals itself as text
