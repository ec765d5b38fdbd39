"""What a parser is given, and what it gives back."""

import re
from bisect import bisect_right
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import compress
from typing import Any, Generic, Literal, TypeVar

from railwright.base.files import Text
from railwright.base.limits import LONGEST_LINE
from railwright.fabric.systems import System
from railwright.records.step_times import Pause, Step

LONGEST_ROW = 1000  # like `LONGEST_LINE`, for formats whose lines are all short

T = TypeVar("T")


@dataclass(frozen=True)
class Repeats:
    """What the lines of an excerpt stand for besides themselves, by their numbers."""

    counts: dict[int, int] = field(default_factory=dict)  # if not 1. A line with 0 is only another's context.
    channels: dict[int, set[int]] = field(default_factory=dict)  # of all NCCL's lines on that connection
    steps: dict[tuple[int, Hashable], list[Step]] = field(default_factory=dict)  # the rest of its series
    pauses: dict[int, list[Pause]] = field(default_factory=dict)  # the later ones of its rank


@dataclass(frozen=True)
class Excerpt(Text):
    """The lines of a long log that matter, each repeated one only where it first and last occurs."""

    repeats: Repeats = field(default_factory=Repeats)
    passed_over: int = 0  # lines that no parser would understand, and that are not in it
    unread: tuple[str, ...] = ()  # why, for each part that may matter and is not in it


@dataclass(frozen=True)
class FileLines:
    """All the lines of a file, with their prefixes."""

    numbers: Sequence[int]  # rising. A line that was redrawn has several states under one number.
    lines: Sequence[str]

    def at(self, number: int) -> str:
        """The last state of the line of that number."""
        return self.lines[bisect_right(self.numbers, number) - 1]


@dataclass(frozen=True)
class Source:
    """One host's output between two prompts, decoded, and without the prefixes that launchers add.

    It may still hold several tools' output, indented or with its tabs lost, and any amount of other text.
    """

    file: str
    lines: Sequence[str]
    numbers: Sequence[int]  # of those lines in the file, from 1
    host: str = ""  # as a prefix, a folder or a prompt names it
    command: str = ""  # as typed at the prompt before it
    file_lines: FileLines | None = None
    repeats: Repeats = field(default_factory=Repeats)

    def as_written(self, number: int) -> str:
        """The line of that number with its prefixes, which may give its time or its rank."""
        return self.file_lines.at(number)[:LONGEST_LINE] if self.file_lines else ""

    def count(self, number: int) -> int:
        """How many lines of the file the line of that number stands for."""
        return self.repeats.counts.get(number, 1)

    @cached_property
    def text(self) -> str:
        return "\n".join(self.lines)

    @cached_property
    def filled(self) -> set[int]:
        """The numbers of the lines that are not blank."""
        return set(compress(self.numbers, map(str.strip, self.lines)))

    @cached_property
    def distinct_lines(self) -> str:
        """Each line once, unindented and in no order: far less than `text` to search for a word in JSON."""
        return "\n".join(set(map(str.strip, self.lines)))

    def __iter__(self) -> Iterator[tuple[int, str]]:
        return zip(self.numbers, (line[:LONGEST_LINE] for line in self.lines), strict=True)

    def single_spaced(self) -> Iterator[tuple[int, str]]:
        """The lines without their indentation, and with one space between words."""
        return ((number, " ".join(line.split())) for number, line in self)

    def rows(self) -> Iterator[tuple[int, str]]:
        """The lines without their indentation, for formats whose lines are all short."""
        return ((number, line.strip()[:LONGEST_ROW]) for number, line in self)


@dataclass
class Parsed(Generic[T]):
    """What a parser read. `data` is a dataclass of typed records, each with its line number.

    Of a text that names its own hosts and times, as metrics do, it is their `Readings`.
    """

    data: T
    lines: set[int] = field(default_factory=set)  # understood, headings and rules included
    warnings: list[tuple[int, str]] = field(default_factory=list)  # a line number and a sentence
    system: System | None = None  # if it is a switch's output
    is_whole: bool = False  # a bulky format understood every line. `lines` then has the first and the last.


@dataclass(frozen=True)
class Format:
    """One tool's output: how to capture it, recognise it and parse it."""

    name: str  # several parsers of one family may share it
    title: str
    command: str  # that captures it
    tried_on: Literal["real output", "simulated output", "documentation"]
    signature: re.Pattern[str]  # found in any text that holds it, and quick to search for
    # None if the text only resembles the format. It raises `RailwrightError` only for ambiguous input.
    parse: Callable[[Source], Parsed[Any] | None]
    is_bulky: bool = False  # tried first: no other format is sought in a long text that it wholly explains
    reads_the_rest: bool = False  # it is given only logs' lines, and those that no earlier parser understood
    is_log: bool = False  # the lines that it understands are searched for error signatures too
