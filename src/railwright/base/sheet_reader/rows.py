"""A sheet's tabs, rows and cells, whichever kind of file they came from."""

import csv
import io
import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from railwright.base.errors import RailwrightError
from railwright.base.files import Text

FORMULA_ERROR = re.compile(r"#N/A|#NV|#[A-Z][A-Z/0]+[!?]|Err:[0-9]{3}")

_FORMULA_GUARD = re.compile(r"^'(?=[=+@-])")
_DEVICE_LIKE = re.compile(r"[A-Za-z][-_]?[0-9]")
_INVISIBLE = re.compile("[\u200b\ufeff]")
_TOTAL = re.compile(
    r"(?:grand |sub[- ]?)?(?:totals?|sum|summe|gesamt|count)(?:$|[ :(])|.* total:?$", re.IGNORECASE
)


class NumberCell(str):
    """A cell that a workbook stores as a number. Its point is always a decimal point."""

    __slots__ = ()


class Row(NamedTuple):
    """A row that holds anything. In CSV, a quoted cell may carry it over several lines."""

    line: int
    last_line: int
    cells: list[str]

    @property
    def text(self) -> str:
        """The row as a message shows it."""
        return ", ".join(self.cells).strip(", ")

    @property
    def is_title(self) -> bool:
        """Whether it has one cell, which is like `Phase 2` and names no device."""
        cells = list(filter(None, self.cells))
        return len(cells) == 1 and len(cells[0]) > 2 and not _DEVICE_LIKE.search(cells[0])

    @property
    def is_total(self) -> bool:
        """Whether it is labelled as the sum of other rows."""
        label = next((cell for cell in self.cells if any(map(str.isalpha, cell))), "")
        return _TOTAL.match(label) is not None


@dataclass(frozen=True)
class Tab:
    """A CSV file, or one tab of a workbook."""

    name: str  # `plan.csv` or `plan.xlsx[Hosts]`
    rows: Iterable[Row]  # may be iterated again
    delimiter: str = ""  # of CSV
    last_line: int = 0  # known before any row is split

    def as_csv(self) -> Text:
        """The tab as text, with each row on the line of its number."""
        text, line = io.StringIO(), 1
        writer = csv.writer(text, lineterminator="\n")
        for row in self.rows:
            text.write("\n" * (row.line - line))
            writer.writerow(row.cells)
            line = row.line + 1
        return Text(self.name, text.getvalue())


def clean_cell(cell: str) -> str:
    """A cell on one line, without padding or the apostrophe that keeps it from running as a formula."""
    if not cell.isascii():
        cell = _INVISIBLE.sub("", cell)
    cell = " ".join(cell.split())
    return _FORMULA_GUARD.sub("", cell) if cell.startswith("'") else cell


def refuse_formula_errors(cells: Iterable[str]) -> None:
    """Refuse a cell such as #REF!."""
    for cell in cells:
        if FORMULA_ERROR.fullmatch(cell):
            raise RailwrightError(
                f"a formula here gives {cell}. Correct or recalculate it, and save the sheet again."
            )


def number_or_text(cell: str) -> str | float:
    """A cell as the parsers in `units` take it: only text can be ambiguous."""
    if isinstance(cell, NumberCell):
        return float(cell) if "." in cell else int(cell)
    return cell
