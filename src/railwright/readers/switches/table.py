"""The one reader of switches' text tables.

A row is split at its wide gaps. If that gives the wrong cells, its words go to the columns above them.
If its alignment was lost too, it is split by what each column may hold.

ntc-templates is not used: it has no templates for PFC, ECN, FEC or the tables of errors, and it gives no line
numbers. It also refuses a prompt or a pager, and can drop a torn row without notice.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

from railwright.base.errors import quoted
from railwright.readers.format import LONGEST_ROW
from railwright.readers.switches.output import INTERFACE, Output

# What a cell may hold. A cell's pattern has no groups, and matches no tab.
WORD = r"\S+"
OPTIONAL_WORD = r"\S*"
TEXT = r"[^\t]*?"  # any words, or none

_RULE = re.compile(r"[-=+]{3}[-=+ \t\u2026]*")
_WORDS = re.compile(r"\S+")
_DIGITS = re.compile(r"[0-9]+")
_STARTS_AS_ROW = re.compile(rf"{INTERFACE}(?<!:)(?:\s|$)")


@dataclass(frozen=True, eq=False)
class Layout:
    """One kind of table. Its columns are found in its header, so releases may add, drop and reorder them."""

    header: re.Pattern[str]  # starts the line of titles: the last one, if there are several
    # What the cells under a title may hold. List each title that has a space, and each column that is not
    # `other`. The first column holds an `INTERFACE`, unless it is listed.
    columns: Mapping[str, str] = field(default_factory=dict)
    other: str = WORD
    wraps: bool = False  # a long first cell has a line to itself
    notes: re.Pattern[str] | None = None  # starts a line, in or around the table, that holds nothing of use
    continues: re.Pattern[str] | None = None  # starts a line that adds to a row: its first cell is left empty


class Row(NamedTuple):
    """One row's cells, in order and by title. Of two columns with one title, `get` gives the first."""

    line: int
    cells: list[str]
    columns: Mapping[str, int]  # the position of each title

    def get(self, *titles: str) -> str:
        """The cell under the first of these titles that the table has, or an empty one."""
        for title in titles:
            if title in self.columns:
                return self.cells[self.columns[title]]
        return ""


@dataclass
class Table:
    """A header and the rows under it."""

    line: int
    titles: tuple[str, ...]
    rows: list[Row]


def tables(output: Output, layout: Layout) -> list[Table]:
    """The tables of one layout. Their lines count as understood, and a torn row is named in a warning."""
    source = output.source
    if not layout.header.search(source.text):
        return []
    lines = [(n, line[:LONGEST_ROW].rstrip()) for n, line in zip(source.numbers, source.lines, strict=True)]
    lines = [(number, line) for number, line in lines if line]
    starts = [i for i, (_, line) in enumerate(lines) if layout.header.match(line.lstrip())]
    found = []
    for start, end in zip(starts, [*starts[1:], len(lines)], strict=False):
        if start and _is_rule(lines[start - 1][1]):
            output.lines.add(lines[start - 1][0])
        found.append(_table(output, layout, lines[start:end]))
    if found and layout.notes:
        output.legend(layout.notes)
    return found


def rows(output: Output, layout: Layout) -> Iterator[Row]:
    """The rows of all the tables of one layout."""
    for table in tables(output, layout):
        yield from table.rows


def _is_rule(line: str) -> bool:
    return bool(_RULE.fullmatch(line.lstrip()))


def _table(output: Output, layout: Layout, lines: list[tuple[int, str]]) -> Table:
    (first, header), *body = lines
    columns = _columns(layout, header, body[0][1] if body and _is_rule(body[0][1]) else "")
    table = Table(first, columns.titles, [])
    output.lines.add(first)
    texts = []
    wrapped = ""
    indent = len(header) - len(header.lstrip())
    for i, (number, line) in enumerate(body):
        following = body[i + 1][1] if i + 1 < len(body) else ""
        if cells := columns.split(line, wrapped):
            table.rows.append(Row(number, cells, columns.index))
            texts.append(line)
            wrapped = ""
        elif _is_rule(line):
            pass
        elif layout.continues and table.rows and layout.continues.match(line, indent):
            table.rows.append(Row(number, columns.continuation(line), columns.index))
            texts.append(line)
        elif layout.wraps and len(line.split()) == 1 and columns.split(following, line.strip()):
            wrapped = line.strip()
        elif layout.notes and layout.notes.match(line.lstrip()):
            pass
        elif _starts_as_a_row(line, texts) or (output.unterminated(number) and _is_start_of(line, texts)):
            output.cut_short(number, f"cannot read the row {quoted(' '.join(line.split()))}")
        elif line.split()[0] != header.split()[0] and columns.split(following):
            continue  # a log message, printed in the middle of the table
        else:
            break
        output.lines.add(number)
    if not table.rows and output.unterminated(lines[-1][0]) and len(lines) <= 2:
        output.cut_short(lines[-1][0], "it ends with the table's header")
    elif (
        table.rows and output.unterminated(table.rows[-1].line) and _is_last_torn(table.rows, texts, columns)
    ):
        output.cut_short(table.rows.pop().line, "its last row is torn")
    return table


def _starts_as_a_row(line: str, others: list[str]) -> bool:
    """Whether the line starts with an interface's name, and as one of the other rows does."""
    line = line.lstrip().removeprefix("+ ")
    if not _STARTS_AS_ROW.match(line):
        return False
    return not others or any(other.lstrip("+ \t")[:2] == line[:2] for other in others)


def _is_start_of(line: str, others: list[str]) -> bool:
    return any(other.lstrip().startswith(line.lstrip()) for other in others)


def _is_last_torn(rows: list[Row], texts: list[str], columns: "_Columns") -> bool:
    """Whether the last row ends before all the others do, or its last cell looks like the start of theirs."""
    *others, last = rows
    *lengths, length = map(len, texts)
    if "  " in texts[-1].lstrip():
        always_filled = [i for i in range(len(last.cells)) if all(row.cells[i] for row in others)]
        if others and always_filled and length <= columns.start_of(always_filled[-1]):
            return True
        is_right_aligned = len(set(lengths)) == 1 and len({len(row.cells[-1]) for row in others}) > 1
        if is_right_aligned and length < lengths[0]:
            return True
    *shapes, shape = (_DIGITS.sub("0", row.cells[-1]) for row in rows)
    is_start_of_theirs = shape not in shapes and all(other.startswith(shape) for other in shapes)
    return bool(others) and length < max(lengths) and is_start_of_theirs


class _Columns:
    """The columns under one header."""

    def __init__(self, layout: Layout, header: str, rule: str) -> None:
        header = header.expandtabs()
        listed = sorted(layout.columns, key=len, reverse=True)
        known = [re.escape(title).replace(r"\ ", " +") + r"(?!\S)" for title in listed]
        titles = list(re.finditer("|".join([*known, r"\S+"]), header))
        dashes = list(_WORDS.finditer(rule))
        if 1 < len(dashes) < len(titles):  # some title that is not listed has a space
            spaced = list(re.finditer(r"\S+(?: \S+)*", header))
            titles = spaced if len(spaced) == len(dashes) else titles
        self.titles = tuple(" ".join(title[0].split()) for title in titles)
        self.index = {title: self.titles.index(title) for title in self.titles}
        self._spans = [found.span() for found in (dashes if len(dashes) == len(titles) else titles)]
        self._column_at = lru_cache(maxsize=1024)(self._nearest_column)
        self._is_aligned = "  " in header.strip()
        patterns = [
            layout.columns.get(title, layout.other if column else INTERFACE)
            for column, title in enumerate(self.titles)
        ]
        self._cells = re.compile("\t".join(f"(?:{pattern})" for pattern in patterns))
        self._unaligned = re.compile(" " + "".join(f"({pattern})(?: |(?<= ))" for pattern in patterns))

    def split(self, line: str, wrapped: str = "") -> list[str] | None:
        """A row's cells, or None if the line is not a row. `wrapped` is a first cell from the line above."""
        cells = list(filter(None, map(str.strip, line.replace("\t", "  ").split("  "))))
        if wrapped:
            cells.insert(0, wrapped)
        if self._fit(cells):
            return cells
        if self._is_aligned and len(cells) > 1 and self._fit(placed := self._by_position(line, wrapped)):
            return placed
        found = self._unaligned.fullmatch(f" {' '.join(' '.join(cells).split())} ")
        return [cell.strip() for cell in found.groups()] if found else None

    def start_of(self, column: int) -> int:
        return self._spans[column][0]

    def continuation(self, line: str) -> list[str]:
        """The cells of a line that adds to the row above. Only its alignment can place them."""
        cells = self._by_position(line if self._is_aligned and "  " in line else "", "")
        return ["", *cells[1:]]

    def _nearest_column(self, start: int, end: int) -> tuple[int, bool]:
        """The column nearest to a word, and whether the word is under its title."""
        overlaps = [min(end, right) - max(start, left) for left, right in self._spans]
        return overlaps.index(max(overlaps)), max(overlaps) > 0

    def _fit(self, cells: list[str]) -> bool:
        return len(cells) == len(self.titles) and bool(self._cells.fullmatch("\t".join(cells)))

    def _by_position(self, line: str, wrapped: str) -> list[str]:
        """Each word in the column that it is under, or nearest to."""
        cells = [wrapped] + [""] * (len(self.titles) - 1)
        column, last_end = 0, -2
        for word in _WORDS.finditer(line.expandtabs()):
            start, end = word.span()
            nearest, is_under = self._column_at(start, end)
            if is_under or start > last_end + 1:
                column = nearest
            cells[column] = f"{cells[column]} {word[0]}".lstrip()
            last_end = end
        return cells


_columns = lru_cache(maxsize=256)(_Columns)
