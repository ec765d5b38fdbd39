"""Finds other tools' output in a long log. It is kept whole, with the lines around it."""

from collections import Counter

import numpy as np
from numpy.typing import NDArray

from railwright.base.files import Text
from railwright.readers.errors.signature import without_digits
from railwright.readers.format import LONGEST_ROW
from railwright.readers.jobs.nccl_log import interrupts_row
from railwright.readers.logs.markers import COLUMNS, NCCL, TABLE, has_other_signature, other_output
from railwright.readers.logs.scan import Kinds

LINES_BEFORE = 200  # that are kept before a table's marker, and before the end of a log or of a part
LINES_AFTER = 1000  # likewise after a marker
SIGNATURE_LINES = 8  # on each side of a marker, within which its format's signature is
_TRIALS = 3  # times that a wording keeps the lines around it, though no parser has understood it
_MOST_WORDINGS = 100_000


class Tables:
    """Opens a window at a table's marker, and closes it once the parsers find that the table has ended.

    NCCL's lines are no part of a window, as thousands may lie between two rows.
    """

    def __init__(self, name: str) -> None:
        self._name = name
        self._window: list[str] = []
        self._lines_left = 0  # of the window
        self._sightings: Counter[str] = Counter()  # by the wording of a line with a marker
        self._on_trial: dict[int, str] = {}  # wordings, by their place in the window
        self._understood: set[str] = set()  # wordings

    def find(self, lines: list[str], kinds: Kinds, new: range) -> NDArray[np.intp]:
        """The rows to keep for the sake of the `new` ones. Those around them are given as context."""
        is_other = kinds & NCCL == 0
        for row in np.flatnonzero(kinds & (NCCL | COLUMNS) == NCCL | COLUMNS).tolist():
            is_other[row] = interrupts_row(lines[row])
        rows = np.flatnonzero(is_other)
        begin, end = np.searchsorted(rows, (new.start, new.stop)).tolist()
        marked = (begin + np.flatnonzero(kinds[rows[begin:end]] & TABLE)).tolist()
        if not marked and not self._window:
            return rows[:0]
        others = [lines[row] for row in rows.tolist()]
        is_kept = np.zeros(len(rows), np.bool_)
        done = begin  # the lines before this one are in a window, or are passed over
        for index in marked:
            done = self._fill(others, is_kept, done, index)
            wording = without_digits(others[index][:LONGEST_ROW])
            near = others[max(0, index - SIGNATURE_LINES) : index + SIGNATURE_LINES]
            if wording in self._understood or self._is_worth_a_trial(wording, near):
                first = index if self._window else max(0, index - LINES_BEFORE)
                self._on_trial[len(self._window) + index - first] = wording
                self._lines_left = max(self._lines_left, index - first + LINES_AFTER)
                done = self._fill(others, is_kept, first, index + 1)
        self._fill(others, is_kept, done, end)
        return np.compress(is_kept, rows)

    def _is_worth_a_trial(self, wording: str, near: list[str]) -> bool:
        """Chatter that repeats a marker must not keep a whole log."""
        if len(self._sightings) > _MOST_WORDINGS:
            self._sightings.clear()
        self._sightings[wording] += 1
        return self._sightings[wording] <= _TRIALS and has_other_signature("\n".join(near))

    def _fill(self, lines: list[str], is_kept: NDArray[np.bool_], begin: int, end: int) -> int:
        """Add these lines to the window for as long as it is open. Returns `end`."""
        while self._lines_left and begin < end:
            stop = min(end, begin + self._lines_left)
            self._window += lines[begin:stop]
            is_kept[begin:stop] = True
            self._lines_left -= stop - begin
            begin = stop
            if not self._lines_left:
                self._close_or_extend()
        return end

    def _close_or_extend(self) -> None:
        """A window doubles, so that a long table is not parsed many times."""
        numbers = other_output(Text(self._name, "\n".join(self._window)))
        self._understood.update(wording for place, wording in self._on_trial.items() if place + 1 in numbers)
        self._on_trial.clear()
        if max(numbers, default=0) > len(self._window) - LINES_AFTER // 2:
            self._lines_left = len(self._window)
        else:
            self._window = []
