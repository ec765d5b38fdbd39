"""Writing tables as CSV or xlsx. A user's text stays text."""

import csv
import io
import tempfile
import textwrap
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain, islice, zip_longest
from pathlib import Path
from typing import Any, BinaryIO, TypeAlias

from railwright.base.errors import RailwrightError
from railwright.base.files import PathLike
from railwright.base.outputs import writing

Cell: TypeAlias = str | int | float | None

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_XLSX_ROWS = 1_048_575  # under the header
_WIDTH_SAMPLE = 200
_WIDEST_COLUMN = 70
_LINE_POINTS = 14.5


@dataclass(frozen=True)
class Sheet:
    """A table to write."""

    name: str
    header: Sequence[str]
    rows: Iterable[Sequence[Cell]]
    printed_widths: Sequence[int] = ()  # in characters, of the first columns of a sheet that is for paper


def is_xlsx(path: PathLike) -> bool:
    """Whether a path names an xlsx file. Other kinds of workbook are refused."""
    suffix = Path(path).suffix.lower()
    if suffix in (".xls", ".ods", ".xlsm"):
        raise RailwrightError(f"{path}: a sheet is written as .csv or .xlsx, not as {suffix}.")
    return suffix == ".xlsx"


def write_sheets(path: PathLike, sheets: Sequence[Sheet]) -> None:
    """Write a workbook if the name ends in .xlsx, and otherwise the first sheet as CSV."""
    xlsx = is_xlsx(path)
    with writing(path) as file:
        if xlsx:
            write_xlsx(file, sheets)
        else:
            write_csv(file, sheets[0])


def as_text(cell: Cell) -> Cell:
    """A cell for CSV, with an apostrophe before text that a spreadsheet would run as a formula."""
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip(" ").startswith(_FORMULA_STARTS) else cell


def write_csv(file: BinaryIO, sheet: Sheet, *, byte_order_mark: bool = False) -> None:
    """Write UTF-8 CSV. Excel needs the byte order mark beyond ASCII, and most other programs misread it."""
    text = io.TextIOWrapper(file, "utf-8-sig" if byte_order_mark else "utf-8", newline="")
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(map(as_text, sheet.header))
    writer.writerows(map(as_text, row) for row in sheet.rows)
    text.detach()


def write_xlsx(file: BinaryIO, sheets: Sequence[Sheet]) -> None:
    """Write a workbook. A sheet that is too long for Excel continues in another."""
    from xlsxwriter import Workbook  # takes as long to import as a small CSV takes to write
    from xlsxwriter.exceptions import FileCreateError

    with tempfile.TemporaryDirectory() as scratch:
        book = Workbook(file, {"constant_memory": True, "tmpdir": scratch, "use_zip64": True})
        book.set_properties({"author": "railwright"})
        bold = book.add_format({"bold": True, "bottom": 1})
        boxed = {"text_wrap": True, "valign": "top", "border": 1, "border_color": "#999999"}
        body, heading = book.add_format(boxed), book.add_format(boxed | {"bold": True})
        for sheet in sheets:
            printed = len(sheet.printed_widths)
            rows, page = iter(sheet.rows), 1
            while (sample := list(islice(rows, min(_WIDTH_SAMPLE, _XLSX_ROWS)))) or page == 1:
                tab = book.add_worksheet(sheet.name if page == 1 else f"{sheet.name} {page}")
                for column, cells in enumerate(zip_longest(sheet.header, *sample, fillvalue="")):
                    tab.set_column(column, column, min(max(len(str(c)) for c in cells) + 3, _WIDEST_COLUMN))
                    tab.write_string(0, column, sheet.header[column], heading if column < printed else bold)
                _set_height(tab, 0, sheet.header, sheet.printed_widths)
                last = _fill(tab, islice(chain(sample, rows), _XLSX_ROWS), sheet.printed_widths, body)
                if printed:
                    _set_page(tab, sheet.printed_widths, last)
                tab.freeze_panes(1, 0)
                tab.autofilter(0, 0, last, len(sheet.header) - 1)
                page += 1
        try:
            book.close()
        except FileCreateError as error:
            raise error.args[0] from None  # the OSError, which `writing` explains


def _set_page(tab: Any, widths: Sequence[int], last_row: int) -> None:
    for column, width in enumerate(widths):
        tab.set_column(column, column, width)
    tab.set_landscape()
    tab.set_margins(left=0.4, right=0.4, top=0.5)
    tab.fit_to_pages(1, 0)
    tab.repeat_rows(0)
    tab.print_area(0, 0, last_row, len(widths) - 1)
    tab.set_footer("&L&A&RPage &P of &N")


def _set_height(tab: Any, number: int, row: Sequence[Cell], widths: Sequence[int]) -> None:
    """LibreOffice does not fit a row to its wrapped text."""
    if widths and row:
        tab.set_row(number, _LINE_POINTS * max(map(_line_count, row, widths)) + 2)


@lru_cache(maxsize=1024)
def _line_count(cell: Cell, width: int) -> int:
    if not isinstance(cell, str) or (len(cell) <= width and "\n" not in cell):
        return 1
    return sum(len(textwrap.wrap(line, width)) or 1 for line in cell.split("\n"))


def _fill(tab: Any, rows: Iterable[Sequence[Cell]], widths: Sequence[int], printed: Any) -> int:
    number = 0
    for number, row in enumerate(rows, 1):
        _set_height(tab, number, row, widths)
        for column, cell in enumerate(row):
            format = printed if column < len(widths) else None
            if cell is None or cell == "":
                tab.write_blank(number, column, None, format)  # which writes nothing without a format
            elif isinstance(cell, str):
                tab.write_string(number, column, cell, format)
            else:
                tab.write_number(number, column, cell, format)
    return number
