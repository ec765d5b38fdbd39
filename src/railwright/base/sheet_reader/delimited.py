"""CSV with any delimiter, as spreadsheets save it and as people edit it.

The `csv` module lets one stray quote swallow the rows after it. Here a quote opens a cell only if the
cell closes properly and holds no rows.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from railwright.base.files import Text
from railwright.base.sheet_reader.rows import Row, Tab, clean_cell

DELIMITERS = "\t;|,"  # the comma loses a tie, as it is also in numbers and prose

_SAMPLE_LINES = 200
_LONGEST_SAMPLE_LINE = 2000
_MOST_CELL_LINES = 50
_PROSE_WEIGHT = 0.4  # of a line in which a space follows every delimiter
_ROW_DELIMITERS = 3  # a line with this many, in a cell of several lines, is a row
_QUOTED = re.compile(r' *"((?:[^"]|"")*+)" *')
_QUOTED_ON_ONE_LINE = re.compile(r'(?<![^\t;|, ])"[^"]*"')


def text_tab(text: Text) -> Tab:
    """A CSV file's rows."""
    lines = text.content.split("\n")
    return lines_tab(text.name, lines, range(1, len(lines) + 1))


def lines_tab(name: str, lines: Sequence[str], numbers: Sequence[int]) -> Tab:
    """The rows in some lines of a file. They are split only as they are asked for."""
    sample = [
        _QUOTED_ON_ONE_LINE.sub("x", line[:_LONGEST_SAMPLE_LINE])
        for line in islice(filter(str.strip, lines), _SAMPLE_LINES)
    ]
    delimiter = max(DELIMITERS, key=lambda mark: _lines_with(mark, sample))
    counts = Counter(line.count(delimiter) for line in sample if delimiter in line)
    usual = max(counts, key=counts.__getitem__, default=1)
    last_line = next((numbers[i] for i in reversed(range(len(lines))) if lines[i].strip()), 0)
    return Tab(name, _Rows(lines, numbers, delimiter, usual), delimiter, last_line)


def _lines_with(delimiter: str, lines: list[str]) -> float:
    return sum(
        1 if line.count(delimiter) > line.count(delimiter + " ") else _PROSE_WEIGHT
        for line in lines
        if delimiter in line.lstrip()
    )


@dataclass(frozen=True)
class _Rows:
    lines: Sequence[str]
    numbers: Sequence[int]
    delimiter: str
    usual_delimiters: int  # on a line

    def __iter__(self) -> Iterator[Row]:
        first = 0
        while first < len(self.lines):
            if '"' in self.lines[first]:
                cells, last = self._with_quotes(first)
            else:
                cells, last = self.lines[first].split(self.delimiter), first
            if any(cells := list(map(clean_cell, cells))):
                yield Row(self.numbers[first], self.numbers[last], cells)
            first = last + 1

    def _with_quotes(self, first: int) -> tuple[list[str], int]:
        """The cells of the row that starts on a line, and the index of its last line."""
        text = "\n".join(self.lines[first : first + _MOST_CELL_LINES]) + "\n"
        plain = re.compile(f"[^{self.delimiter}\n]*")
        cells, start = [], 0
        while True:
            quoted = _QUOTED.match(text, start)
            if quoted and text[quoted.end()] in (self.delimiter, "\n") and not self._is_stray(quoted):
                cells.append(quoted[1].replace('""', '"'))
                end = quoted.end()
            else:
                cell = plain.match(text, start)[0]  # type: ignore[index]  # it matches empty text too
                is_unpaired = cell.count('"') == 1 and cell.strip('" ')
                cells.append(cell.strip('" ') if is_unpaired else cell)
                end = start + len(cell)
            if text[end] == "\n":
                return cells, first + text.count("\n", 0, end)
            start = end + 1

    def _is_stray(self, quoted: re.Match[str]) -> bool:
        """Whether two quotes are ditto marks or inches, and what lies between them is other cells."""
        inside, text = quoted[1], quoted.string
        if inside.startswith((self.delimiter, "\n")) and inside.endswith((self.delimiter, "\n")):
            return True
        if "\n" not in inside:
            return False
        whole_lines = text[text.rfind("\n", 0, quoted.start()) + 1 : text.index("\n", quoted.end())]
        rows = sum(line.count(self.delimiter) >= self.usual_delimiters for line in whole_lines.split("\n"))
        return rows > 1 or any(
            line.count(self.delimiter) - line.count(self.delimiter + " ") >= _ROW_DELIMITERS
            for line in inside.split("\n")
        )
