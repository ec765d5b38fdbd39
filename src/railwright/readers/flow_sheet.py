"""A user's own traffic, as a sheet with a row for each flow."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

from railwright.base.errors import RailwrightError, listed, quoted
from railwright.base.files import PathLike
from railwright.base.limits import MOST_FLOW_LINES
from railwright.base.numerals import ONE_GROUP, not_a, read_quantity
from railwright.base.sheet_reader import read_tabs
from railwright.base.sheet_reader.rows import NumberCell, Row, number_or_text, refuse_formula_errors
from railwright.base.sheet_reader.tables import (
    Header,
    by_title,
    no_table,
    table_rows,
    title_key,
    unused_columns,
)
from railwright.base.units import parse_size
from railwright.records.flows import DEFAULT_PRIORITY, FlowRow, priority_label

_POWERS_OF_TEN = {"s": 0, "sec": 0, "seconds": 0, "ms": -3, "us": -6, "ns": -9}
_MICRO = str.maketrans("\u00b5\u03bc", "uu")
_DECIMAL_COMMA = re.compile(r"^[^,]*,[^,.]*$|\..*\.")  # or the thousands points that go with it
_START_UNITS = {word + unit: unit or "s" for word in ("start", "starttime") for unit in ("", *_POWERS_OF_TEN)}
_KINDS = ("", "host", "node", "adapter", "nic")
_COLUMNS = by_title(
    {
        "source": [word + kind for word in ("source", "src", "from", "sender") for kind in _KINDS],
        "destination": [
            word + kind
            for word in ("destination", "dest", "dst", "to", "receiver", "target")
            for kind in _KINDS
        ],
        "size": ("size", "bytes", "sizebytes", "messagesize", "flowsize"),
        "start": tuple(_START_UNITS),
        "priority": ("priority", "prio", "pfcpriority", "sl", "servicelevel"),
        "name": ("name", "flowname"),
        "id": ("id", "flow", "flowid"),
    },
    ("source", "destination", "size"),
    "Head the columns source, destination, size and, if wanted, start, priority and name.",
)


class FlowSheet(NamedTuple):
    """The flows in a sheet."""

    flows: list[FlowRow]
    notes: list[str]  # the tabs, columns and rows that were not used


@dataclass
class _Numbers:
    """Reads one sheet's numbers, and remembers enough to see that 1.500 beside 0,5 may mean 1500."""

    with_decimal_comma: str = ""
    with_ambiguous_point: str = ""

    def size_bytes(self, cell: str) -> int:
        size = parse_size(number_or_text(cell), least=0)
        self._note_separators(cell)
        return size

    def time_s(self, cell: str, column_unit: str) -> float:
        wanted = "a start time. Write 0 or more, like 0.5, 5ms or 20us"
        number, unit = read_quantity(number_or_text(cell), wanted, decimal_point=True)
        unit = unit.lower().translate(_MICRO) or column_unit
        if unit not in _POWERS_OF_TEN or number < 0:
            raise not_a(wanted, cell)
        self._note_separators(cell)
        return float(number.scaleb(_POWERS_OF_TEN[unit]))

    def _note_separators(self, cell: str) -> None:
        if isinstance(cell, NumberCell):
            return
        if ONE_GROUP.match(cell):
            if "." in cell:
                self.with_ambiguous_point = cell
        elif _DECIMAL_COMMA.search(cell):
            self.with_decimal_comma = cell
        if self.with_decimal_comma and self.with_ambiguous_point:
            raise RailwrightError(
                f"the point in {quoted(self.with_ambiguous_point)} may mark thousands, as "
                f"{quoted(self.with_decimal_comma)} shows. Write all numbers with a decimal point only."
            )


def read_flows(path: PathLike) -> FlowSheet:
    """The flows in a CSV file or a workbook, whose other tabs may hold notes."""
    tabs = read_tabs(path)
    if any(tab.last_line > MOST_FLOW_LINES for tab in tabs):
        raise RailwrightError(f"{path}: longer than the limit of {MOST_FLOW_LINES:,} lines of flows.")
    tables = {tab.name: rows for tab in tabs if (rows := _peeked(table_rows(tab, _COLUMNS)))}
    if not tables:
        raise no_table(str(path), tabs, _COLUMNS)
    if len(tables) > 1:
        raise RailwrightError(
            f"{path}: several sheets hold flows ({listed(list(tables))}). Save the one to use."
        )
    sheet = _flows(*tables.values())
    if others := [tab.name for tab in tabs if tab.name not in tables]:
        sheet.notes.append(f"Tabs without a header of flows were not used: {listed(others)}.")
    return sheet


def _peeked(rows: Iterable[tuple[Header, Row]]) -> Iterable[tuple[Header, Row]] | None:
    rest = iter(rows)
    first = next(rest, None)
    return chain([first], rest) if first else None


def _flows(rows: Iterable[tuple[Header, Row]]) -> FlowSheet:
    flows: list[FlowRow] = []
    headers, titles, numbers, unit = [], [], _Numbers(), "s"
    for header, row in rows:
        place = f"{header.tab}:{row.line}"
        try:
            if row is header.row:
                headers.append(header)
                unit = _start_unit(header)
                _refuse_unit_column(header)
                continue
            source, target, size, start, priority, name, number = header.cells(
                row, *_COLUMNS.required, "start", "priority", "name", "id"
            )
            refuse_formula_errors((source, target, size, start, priority))
            # A flow may be named "#1", so where names come first only a row that is no flow is a comment.
            is_flow = source and target and size[:1].isdigit()
            if row.cells[0].startswith("#") and not (is_flow and row.cells[0] not in (source, target)):
                continue
            if not is_flow and (row.is_total or row.is_title):
                titles.append(quoted(row.text))
                continue
            header.refuse_split_cells(row, "size", "start")
            if not (source and target and size):
                raise RailwrightError(
                    f"the row has no {_COLUMNS.required[(source, target, size).index('')]}."
                )
            start_s = numbers.time_s(start, unit) if start else 0.0
            size_bytes, level = (
                numbers.size_bytes(size),
                priority_label(priority) if priority else DEFAULT_PRIORITY,
            )
            flows.append(FlowRow(place, name or number, source, target, size_bytes, start_s, level))
        except RailwrightError as error:  # `at` would cost seconds over a million rows
            raise RailwrightError(f"{place}: {error}") from None
    if not flows:
        raise RailwrightError(f"{headers[0].place}: there are no flows under this header.")
    notes = unused_columns(headers)
    if titles:
        notes.append(f"Rows taken for titles or totals: {listed(titles)}.")
    return FlowSheet(flows, notes)


def _refuse_unit_column(header: Header) -> None:
    for title in header.unused():
        if title_key(title) in ("unit", "units", "sizeunit"):  # to pass over it would read 10 GB as 10 bytes
            raise RailwrightError(
                f"the column {quoted(title)} is not read. Put the unit in the cell, like 10G."
            )


def _start_unit(header: Header) -> str:
    if "start" in header.columns:
        return _START_UNITS[title_key(header.titles[header.columns["start"]])]
    for title in header.unused():
        if "start" in title_key(title):  # to pass over it would start every flow at 0
            raise RailwrightError(
                f"the unit of the column {quoted(title)} is not known. Head it start_s, start_ms or start_us."
            )
    return "s"
