"""The tabs of an xlsx or ods workbook."""

import io
import re
import zipfile
import zlib
from collections.abc import Collection
from decimal import Decimal
from typing import Any

from railwright.base.errors import RailwrightError
from railwright.base.limits import LARGEST_WORKBOOK_BYTES, MOST_CELLS
from railwright.base.sheet_reader.rows import NumberCell, Row, Tab, clean_cell

_CELL = re.compile(rb'<(?:\w+:)?c [^<>]{0,80}?r="([A-Z]{1,3})([0-9]{1,9})"[^<>]{0,80}[^/]?>(?<!/>)')
# The reader gives an empty cell for each of these, so they are made text before it sees them.
_LOST_CELLS = (
    (re.compile(rb"""(<(?:\w+:)?c\s[^<>]{0,80}?\bt=)["']e["']"""), rb'\1"str"'),
    (
        re.compile(  # a formula that no spreadsheet has worked out, as libraries write them
            rb'<(\w+:|)c (r="\w+")(?: s="\d+"| t="n")*><\1f\b[^<>]*(?:/>|>[^<]*</\1f>)'
            rb"(?:<\1v ?/>|<\1v></\1v>)?</\1c>"
        ),
        rb'<\1c \2 t="str"><\1v>#UNCALCULATED!</\1v></\1c>',
    ),
    (re.compile(rb' office:string-value=""(?=[^<>]{0,80}value-type="error")'), b""),  # OpenDocument
)


def is_workbook(members: Collection[str]) -> bool:
    """Whether a zip archive with these members is a workbook."""
    return any(member in members for member in ("xl/workbook.xml", "xl/workbook.bin", "content.xml"))


def workbook_tabs(name: str, content: bytes) -> list[Tab]:
    """Each tab that holds anything, hidden tabs and rows included. A failed formula reads like #REF!."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    tabs = []
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            members = {member.filename: member.file_size for member in archive.infolist()}
        if not is_workbook(members):
            raise RailwrightError(f"{name}: this is a zip archive, and not a workbook. Unpack it.")
        if sum(members.values()) > LARGEST_WORKBOOK_BYTES:
            raise RailwrightError(
                f"{name}: it unpacks to more than the limit of {LARGEST_WORKBOOK_BYTES >> 30} GiB."
            )
        if (cells := _cells_spanned(content)) > MOST_CELLS:
            raise RailwrightError(f"{name}: a tab spans {cells:,} cells, and the limit is {MOST_CELLS:,}.")
        book = CalamineWorkbook.from_filelike(io.BytesIO(_with_errors_as_text(content)))
        has_merges = "content.xml" not in members  # calamine does not read OpenDocument's
        for about in book.sheets_metadata:
            sheet = book.get_sheet_by_name(about.name, load_merged_cells=has_merges)
            grid = sheet.to_python(skip_empty_area=False)
            if has_merges:
                _fill_merged(grid, sheet.merged_cell_ranges)
            rows = [Row(line, line, list(map(_cell, cells))) for line, cells in enumerate(grid, 1)]
            title = about.name if about.visible == SheetVisibleEnum.Visible else f"{about.name}, hidden"
            if rows := [row for row in rows if any(row.cells)]:
                tabs.append(Tab(f"{name}[{title}]", rows, last_line=rows[-1].line))
    except (CalamineError, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError):
        raise RailwrightError(f"{name}: the workbook is damaged. Save it again, or as CSV.") from None
    return tabs


def _fill_merged(grid: list[list[Any]], ranges: list[tuple[tuple[int, int], tuple[int, int]]]) -> None:
    """A cell that is merged over several rows belongs to each of them."""
    for (top, column), (bottom, _) in ranges:
        if top < len(grid) and column < len(grid[top]):
            for row in grid[top + 1 : bottom + 1]:
                row[column] = grid[top][column]


def _cell(value: object) -> str:
    if isinstance(value, int | float) and not isinstance(value, bool):
        return NumberCell(f"{Decimal(f'{value:.15g}'):f}")  # spreadsheets keep 15 digits
    return clean_cell(str(value))


def _with_errors_as_text(content: bytes) -> bytes:
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        rewritten = {}
        for member in archive.namelist():
            if member.startswith("xl/worksheets/") or member == "content.xml":
                xml = archive.read(member)
                for pattern, text in _LOST_CELLS:
                    xml, count = pattern.subn(text, xml)
                    if count:
                        rewritten[member] = xml
        if not rewritten:
            return content
        with zipfile.ZipFile(copy := io.BytesIO(), "w") as book:
            for member in dict.fromkeys(archive.namelist()):
                book.writestr(member, rewritten.get(member) or archive.read(member))
    return copy.getvalue()


def _cells_spanned(content: bytes) -> int:
    """A tab is read as a full grid, so one stray cell far away would fill the memory."""
    most = 0
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        for member in archive.namelist():
            if member.startswith("xl/worksheets/") and (places := _CELL.findall(archive.read(member))):
                letters = max({column for column, _ in places}, key=lambda column: (len(column), column))
                columns = sum((letter - 64) * 26**i for i, letter in enumerate(reversed(letters)))
                most = max(most, columns * max(int(row) for _, row in places))
    return most
