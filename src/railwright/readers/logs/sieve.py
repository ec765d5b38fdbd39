"""Streams a long log, and gives the excerpt in which the parsers find what they would in all of it."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import compress, pairwise

import numpy as np
from numpy.typing import NDArray

from railwright.base.files import DamagedGzip, Text, decode_stream
from railwright.base.limits import LARGEST_LOG_TABLES_BYTES
from railwright.readers.format import Excerpt
from railwright.readers.logs.markers import BOUNDARY, COLUMNS, FILLED, KERNEL, NCCL_RECORD, OPENER, TABLE
from railwright.readers.logs.scan import Kinds, kinds_of_lines
from railwright.readers.logs.selection import Selection
from railwright.readers.logs.tables import LINES_BEFORE, SIGNATURE_LINES, Tables
from railwright.readers.sources import BANNER_LINES, SAMPLE_LINES, Splitter

_HELD_LINES = BANNER_LINES + SAMPLE_LINES  # wait for the next chunk, which may decide what becomes of them
_NOT_ALONE = FILLED | NCCL_RECORD | TABLE | BOUNDARY | COLUMNS  # these bits alone do not make a line matter


def sieve(blocks: Iterable[bytes], name: str) -> Excerpt:
    """The excerpt of a log. One whose gzip data breaks off is read up to there."""
    state = _Sieve(name)
    damage: list[DamagedGzip] = []
    for text in decode_stream(_until_damage(blocks, damage), name):
        state.add(text)
    excerpt = state.finish()
    if not damage:
        return excerpt
    last = excerpt.numbers[-1]
    note = f"{name}: the gzip data is damaged or cut short, and nothing after line {last} is read."
    return replace(excerpt, unread=(*excerpt.unread, note))


def _until_damage(blocks: Iterable[bytes], damage: list[DamagedGzip]) -> Iterator[bytes]:
    try:
        yield from blocks
    except DamagedGzip as error:
        damage.append(error)


class _Sieve:
    """Hands on the marked lines of each chunk, and all those of a table and at the ends of each part.

    A part is what one command printed, or one host under its banner. Most logs have only one.
    """

    def __init__(self, name: str) -> None:
        self.name = name
        self.selection, self.tables = Selection(name), Tables(name)
        self.splitter = Splitter([])
        self.lines: list[str] = []
        self.numbers: list[int] = []
        self.kinds: Kinds = np.zeros(0, np.uint16)
        self.is_kept: NDArray[np.bool_] = np.zeros(0, np.bool_)
        self.position = 0  # of the first of those lines, among all
        self.searched = 0  # how many of them have been searched for tables and boundaries
        self.headings = {0: 0}  # by a part's position, the lines of its prompt or banner
        self.kept_until = SAMPLE_LINES  # a position. A part's first lines tell what prefixes it has.
        self.filled = 0
        self.kept_bytes = 0
        self.first_left_out = 0  # the number of the line from which tables are past their limit

    def add(self, text: Text) -> None:
        kinds = kinds_of_lines(text.content)
        self.lines += text.content.split("\n")
        self.numbers += text.numbers
        self.kinds = np.concatenate((self.kinds, kinds))
        self.is_kept = np.concatenate((self.is_kept, np.zeros(len(kinds), np.bool_)))
        if len(self.lines) > _HELD_LINES:
            self._search(len(self.lines) - SIGNATURE_LINES)
            self._hand_on(len(self.lines) - _HELD_LINES)

    def finish(self) -> Excerpt:
        self._search(len(self.lines))
        self.is_kept[-LINES_BEFORE:] = True
        self._hand_on(len(self.lines))
        excerpt = self.selection.excerpt(self.filled)
        if not self.first_left_out:
            return excerpt
        note = (
            f"{self.name}: tools' tables and settings are not read from line {self.first_left_out} on. "
            f"They are past the limit of {LARGEST_LOG_TABLES_BYTES >> 20} MiB in a log, so save them apart."
        )
        return replace(excerpt, unread=(*excerpt.unread, note))

    def _search(self, end: int) -> None:
        """Find the parts and the tables in the lines up to `end`, and mark the lines that they keep."""
        begin, self.searched = self.searched, end
        if not self.position:
            self.splitter = Splitter(self.lines)
        is_new = np.zeros(len(self.lines), np.bool_)
        is_new[: max(0, self.kept_until - self.position)] = True
        for row in (begin + np.flatnonzero(self.kinds[begin:end] & BOUNDARY)).tolist():
            if heading := self.splitter.heading_lines(self.lines[row : row + BANNER_LINES]):
                self.headings[self.position + row] = heading
                self.kept_until = self.position + row + heading + SAMPLE_LINES
                is_new[max(0, row - LINES_BEFORE) : self.kept_until - self.position] = True
        if self.first_left_out:
            return
        if self.kept_bytes > LARGEST_LOG_TABLES_BYTES and begin < end:
            self.first_left_out = self.numbers[begin]
            return
        is_new[self.tables.find(self.lines, self.kinds, range(begin, end))] = True
        self.kept_bytes += sum(map(len, compress(self.lines, (is_new & ~self.is_kept).tolist())))
        self.is_kept |= is_new

    def _hand_on(self, count: int) -> None:
        """Give the selection the first lines, a part at a time."""
        starts = [position - self.position for position in self.headings if position < self.position + count]
        for begin, end in pairwise(sorted({0, *starts, count})):
            if (heading := self.headings.pop(self.position + begin, None)) is not None:
                first = begin + heading
                rows = range(begin, first)
                lines = [(self.position + row, self.numbers[row], self.lines[row]) for row in rows]
                prefix = self.splitter.prefix(self.lines[first : first + SAMPLE_LINES])
                self.selection.begin_part(lines, prefix)
            self._select(begin, end)
        self.filled += int(np.count_nonzero(self.kinds[:count] & FILLED))
        self.lines, self.numbers = self.lines[count:], self.numbers[count:]
        self.kinds, self.is_kept = self.kinds[count:], self.is_kept[count:]
        self.position += count
        self.searched -= count

    def _select(self, begin: int, end: int) -> None:
        kinds, is_kept = self.kinds[begin:end], self.is_kept[begin:end]
        take, lines, numbers, position = self.selection.take, self.lines, self.numbers, self.position
        if self.selection.follows_ranks(position + begin) or (kinds & (OPENER | KERNEL)).any():
            rows = np.arange(begin, end)
        else:
            rows = begin + np.flatnonzero(is_kept | (kinds & _NOT_ALONE != kinds))
        columns = self.kinds[rows].tolist(), self.is_kept[rows].tolist()
        for row, kind, keep in zip(rows.tolist(), *columns, strict=True):
            take((position + row, numbers[row], lines[row]), kind, keep)
