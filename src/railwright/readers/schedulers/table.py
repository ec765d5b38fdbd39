"""The tables of squeue, sinfo and kubectl, whose columns the user chooses.

Unlike a switch's, their cells may run together, be cut to a width, or hold a host list of any length.
"""

import re
from collections.abc import Callable, Iterator, Mapping
from itertools import pairwise

from railwright.base.errors import quoted
from railwright.base.hostlist import name_shape
from railwright.base.limits import LONGEST_LINE
from railwright.readers.ports.blocks import Account

TEXT = r"(?:\S+(?: \S+){0,24}?)?"  # a few words, or none

_TITLE = re.compile(r"NOMINATED NODE|READINESS GATES|[^\s|,;]+")
_HEADER = re.compile(r"[A-Z][A-Z0-9_():/ \t|,;%-]*")
_NOTE = re.compile(r"CLUSTER: \S+|\w{3} \w{3} +\d+ [\d:]{8} \d{4}")  # of -M and of -l
_ELISION = re.compile(r"\W*(?:\.{3}|\u2026|snip|--More--)\W*")


class Columns:
    """The columns under one header. `patterns` says what the cells under some titles may hold."""

    def __init__(self, header: str, patterns: Mapping[str, str]) -> None:
        self.header = header.expandtabs()
        self._separator = next((mark for mark in "|;," if mark in header), None)
        found = list(_TITLE.finditer(self.header))
        self.titles = [title[0] for title in found]
        if self._separator:  # `squeue -o %all` has a column without a title
            self.titles = [title.strip() for title in header.rstrip(" |,;").split(self._separator)]
        self._starts = [title.start() for title in found]
        self._patterns = {title: re.compile(patterns[title]) for title in self.titles if title in patterns}
        cells = (
            patterns.get(title, r"\S+") if self.titles.index(title) == column else r"\S+"
            for column, title in enumerate(self.titles)
        )
        self._words = re.compile(" " + "".join(f"({cell})(?: |(?<= ))" for cell in cells))

    def row(self, line: str) -> dict[str, str] | None:
        """The cells by title, or None if the line is not a row. Of two with one title, the first counts."""
        for cells in self._splits(line.expandtabs()):
            row = dict(reversed([*zip(self.titles, map(str.strip, cells), strict=False)]))
            fits = (one.fullmatch(" ".join(row[title].split())) for title, one in self._patterns.items())
            if len(cells) == len(self.titles) and all(fits):
                return row
        return None

    def may_be_cut(self, title: str, cell: str) -> bool:
        """Whether a cell fills a column of fixed width, to which Slurm cuts it without a mark."""
        after = self.header.partition(title)[2]
        padding = len(after) - len(after.lstrip())
        return padding > 2 and len(cell) - len(title) in (padding - 1, padding)

    def _splits(self, line: str) -> Iterator[list[str]]:
        if self._separator:
            cells = line.strip().split(self._separator)
            yield cells[:-1] if len(cells) > len(self.titles) and not cells[-1] else cells
            # The separator is also inside one cell: a comma in a host list, or anything in a name.
            inside = "NODELIST" if self._separator == "," else "NAME"
            for column, title in enumerate(self.titles):
                if title.startswith(inside) and len(cells) > len(self.titles):
                    end = column + 1 + len(cells) - len(self.titles)
                    yield [*cells[:column], self._separator.join(cells[column:end]), *cells[end:]]
            return
        cells = [line[start:end] for start, end in pairwise([*self._starts, None])]
        is_left_aligned = not any(cell.startswith(" ") and cell.strip() for cell in cells)
        if is_left_aligned and "  " in self.header.strip() and not line[: self._starts[0]].strip():
            yield cells
        if found := self._words.fullmatch(f" {' '.join(line.split())} "):
            yield list(found.groups())


def rows(
    account: Account,
    is_header: Callable[[set[str]], bool],
    patterns: Mapping[str, str],
    default: str | None = None,
) -> Iterator[tuple[int, dict[str, str], Columns]]:
    """The rows under each header whose titles fit. `default` is the header of rows that come before any.

    A line that should be a row and cannot be read is named in a warning.
    """
    columns = Columns(default, patterns) if default else None
    unread: list[tuple[int, str]] = []  # since the last row
    notes = []
    shapes: set[str] | None = None  # of the rows' first words, once the table has begun
    for number, line in zip(account.source.numbers, account.source.lines, strict=True):
        if not (text := line.strip()):
            continue
        shape = name_shape(re.split(r"[\s|,;]", text, maxsplit=1)[0])
        if len(text) < LONGEST_LINE and _HEADER.fullmatch(text) and len(_TITLE.findall(text)) > 1:
            is_ours = is_header(set(_TITLE.findall(text)))
            columns, unread, shapes = Columns(line, patterns) if is_ours else None, [], set()
            if is_ours:
                account.lines.add(number)
        elif _NOTE.fullmatch(text):
            notes.append(number)
        elif columns and (row := columns.row(line)):
            for one in unread:
                _cannot_read(account, *one)
            unread, shapes = [], {shape, *(shapes or ())}
            account.lines.add(number)
            yield number, row, columns
        elif columns and shapes is not None:
            if not shapes or shape in shapes or _ELISION.fullmatch(text) or account.unterminated(number):
                _cannot_read(account, number, text)
            else:
                unread.append((number, text))
    if account.lines:
        account.lines.update(notes)


def _cannot_read(account: Account, number: int, text: str) -> None:
    account.warning(number, f"Cannot read the row {quoted(' '.join(text.split()))}")
