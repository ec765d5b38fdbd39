"""Streams a long log, and gives the excerpt in which the parsers find what they would in all of it."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import compress

import numpy as np
from numpy.typing import NDArray

from railwright.base.files import DamagedGzip, Text, decode_stream
from railwright.base.limits import LARGEST_LOG_TABLES_BYTES
from railwright.readers.errors.signature import without_digits
from railwright.readers.format import LONGEST_ROW, Excerpt
from railwright.readers.logs.markers import (
    FILLED,
    NCCL,
    NCCL_RECORD,
    OPENER,
    TABLE,
    has_other_signature,
    other_output,
)
from railwright.readers.logs.scan import Kinds, kinds_of_lines
from railwright.readers.logs.selection import Selection
from railwright.readers.sources import SAMPLE_LINES, prefix_pattern

LINES_BEFORE = 200  # that are kept before a table's marker, and at the log's end
LINES_AFTER = 1000  # likewise after a marker, not counting NCCL's lines
_TRIALS = 3  # times that a wording is trusted, before the parsers are asked whether it is only chatter
_SIGNATURE_LINES = 8  # on each side of a marker, within which its format's signature is
_MOST_WORDINGS = 100_000
_NOT_ALONE = FILLED | NCCL_RECORD | TABLE  # these bits alone do not make a line matter


def sieve(blocks: Iterable[bytes], name: str) -> Excerpt:
    """The excerpt of a log. One whose gzip data breaks off is read up to there."""
    state = _Sieve(name)
    unread: list[DamagedGzip] = []
    for text in decode_stream(_until_damage(blocks, unread), name):
        state.add(text)
    excerpt = state.finish()
    last = excerpt.numbers[-1]
    damage = [
        f"{name}: the gzip data is damaged or cut short, and nothing after line {last} is read."
        for _ in unread
    ]
    return replace(excerpt, unread=(*excerpt.unread, *damage))


def _until_damage(blocks: Iterable[bytes], damage: list[DamagedGzip]) -> Iterator[bytes]:
    try:
        yield from blocks
    except DamagedGzip as error:
        damage.append(error)


class _Sieve:
    """Hands on the marked lines of each chunk, and all those at the log's ends and around a table."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.selection: Selection | None = None
        # The last lines wait for the next chunk, as a table that starts there keeps them.
        self.lines: list[str] = []
        self.numbers: list[int] = []
        self.kinds: Kinds = np.zeros(0, np.uint16)
        self.position = 0  # of the first of those lines, among all
        self.filled = 0
        self.table_lines_left = 0
        self.table_bytes = 0
        self.first_table_left_out = 0  # a line's number
        self.sightings: Counter[str] = Counter()  # by the wording of a line with a table's marker
        self.tables: set[str] = set()  # the wordings that a parser understood

    def add(self, text: Text) -> None:
        self.lines += text.content.split("\n")
        self.numbers += text.numbers
        self.kinds = np.concatenate((self.kinds, kinds_of_lines(text.content)))
        if len(self.lines) > LINES_BEFORE:
            self._hand_on(self._near_tables(len(self.lines) - LINES_BEFORE))

    def finish(self) -> Excerpt:
        excerpt = self._hand_on(np.ones(len(self.lines), np.bool_)).excerpt(self.filled)
        if not self.first_table_left_out:
            return excerpt
        note = (
            f"{self.name}: tools' tables and settings are not read from line {self.first_table_left_out} on. "
            f"They are past the limit of {LARGEST_LOG_TABLES_BYTES >> 20} MiB in a log, so save them apart."
        )
        return replace(excerpt, unread=(*excerpt.unread, note))

    def _hand_on(self, is_kept: NDArray[np.bool_]) -> Selection:
        """Give the selection the first lines, one for each item of `is_kept`."""
        selection = self.selection = self.selection or Selection(self.name, prefix_pattern(self.lines))
        count = len(is_kept)
        kinds = self.kinds[:count]
        is_kept[: max(0, SAMPLE_LINES - self.position)] = True
        if selection.follows_ranks(self.position) or (kinds & OPENER).any():
            rows = np.arange(count)
        else:
            rows = np.flatnonzero(is_kept | (kinds & _NOT_ALONE != kinds))
        take, lines, numbers, position = selection.take, self.lines, self.numbers, self.position
        for row, kind, keep in zip(rows.tolist(), kinds[rows].tolist(), is_kept[rows].tolist(), strict=True):
            take((position + row, numbers[row], lines[row]), kind, keep)
        self.filled += int(np.count_nonzero(kinds & FILLED))
        self.lines, self.numbers, self.kinds = lines[count:], numbers[count:], self.kinds[count:]
        self.position += count
        return selection

    def _near_tables(self, count: int) -> NDArray[np.bool_]:
        """Which of the first `count` lines are near another tool's output. NCCL's lines do not count."""
        others = np.flatnonzero(self.kinds & NCCL == 0)
        is_near = np.zeros(len(others), np.bool_)
        end = self.table_lines_left
        is_near[:end] = True
        for index in np.flatnonzero(self.kinds[others] & TABLE).tolist():
            if not self.first_table_left_out and self._starts_table(others, index):
                is_near[max(0, index - LINES_BEFORE) : index + LINES_AFTER] = True
                end = max(end, index + LINES_AFTER)
        self.table_lines_left = max(0, end - int(np.searchsorted(others, count)))
        is_kept = np.zeros(len(self.lines), np.bool_)
        is_kept[others] = is_near
        self.table_bytes += sum(map(len, compress(self.lines, is_kept[:count].tolist())))
        if self.table_bytes > LARGEST_LOG_TABLES_BYTES and not self.first_table_left_out:
            self.first_table_left_out, self.table_lines_left = self.numbers[count], 0
        return is_kept[:count]

    def _starts_table(self, rows: NDArray[np.intp], index: int) -> bool:
        """Whether to keep the lines around a marker. Chatter that repeats one must not keep a whole log."""
        wording = without_digits(self.lines[rows[index]][:LONGEST_ROW])
        if wording in self.tables:
            return True
        if self.sightings[wording] > _TRIALS:
            return False
        if len(self.sightings) > _MOST_WORDINGS:
            self.sightings.clear()
        self.sightings[wording] += 1
        near = rows[max(0, index - _SIGNATURE_LINES) : index + _SIGNATURE_LINES]
        if not has_other_signature("\n".join(self.lines[row] for row in near)):
            return False
        if self.sightings[wording] > _TRIALS:
            first = max(0, index - LINES_BEFORE)
            around = [self.lines[row] for row in rows[first : index + LINES_BEFORE]]
            if index - first + 1 in other_output(Text(self.name, "\n".join(around))):
                self.tables.add(wording)
        return True
