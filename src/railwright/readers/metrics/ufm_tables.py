"""UFM Telemetry as CSV or JSON, and as its streaming plugin forwards it: a row for each port."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Any

from railwright.base.errors import quoted
from railwright.base.sheet_reader.delimited import lines_tab
from railwright.readers.format import Format, Parsed, Source
from railwright.readers.metrics.names import METRICS, UFM
from railwright.readers.metrics.scrapes import Scrapes, time_of
from railwright.readers.metrics.ufm import PHYSICAL_ACTIVE, UFM_LABELS, port_guid, port_labels
from railwright.readers.metrics.values import number_in
from railwright.readers.ports import scalars
from railwright.readers.ports.blocks import Account
from railwright.readers.ports.counter_names import canonical_counter
from railwright.readers.stamps import time_in_lines
from railwright.readers.switches.documents import documents, items
from railwright.readers.switches.output import Output
from railwright.records.metrics import Sample

_GUID_KEY = re.compile(r'"(?:port|node)_guid"', re.IGNORECASE)
_BY_LOWER_CASE = {name.lower(): name for name, metric in METRICS.items() if metric.format == UFM}
_UNIT = re.compile(r"(?:_f)?_u_\w+$")  # Infiniband_LinkDowned_u_Errors


@lru_cache(maxsize=1024)
def _metric(column: str) -> str | None:
    """The name in `METRICS` of a column."""
    name = _UNIT.sub("", column).lower()
    return _BY_LOWER_CASE.get(name) or _BY_LOWER_CASE.get(
        canonical_counter(name.removeprefix("infiniband_")).lower()
    )


def _has_ports(columns: Iterable[str]) -> bool:
    labels = port_labels(dict.fromkeys(columns, ""))
    has_guid = "port_guid" in labels or "node_guid" in labels
    return has_guid and "port" in labels and any(map(_metric, columns))


def _value(name: str, text: str) -> float | None:
    if METRICS[name].field == "physical_state" and not text.isdecimal():
        return PHYSICAL_ACTIVE if text.lower().startswith("active") else 0
    if METRICS[name].kind == "gauge":  # none has thousands
        text = text.replace(",", ".")
    value = scalars.integer(text)
    return scalars.number(text.removesuffix("C")) if value is None else value


def _add_row(scrapes: Scrapes, account: Account, row: dict[str, str], line: int) -> None:
    account.lines.add(line)
    row = {column: text for column, text in row.items() if not scalars.absent(text)}
    labels = {column: text for column, text in row.items() if column.lower() in UFM_LABELS}
    named = port_labels(labels)
    guid, port = port_guid(named), number_in(named, "port")
    if not guid or port is None:
        account.warning(line, "This row's GUID or port cannot be read, so it is not used.")
        return
    stamp = row.get("timestamp", "")
    time = time_in_lines([stamp]) or time_of(scalars.number(stamp) or 0)
    if stamp and not time:
        account.unreadable(line, "timestamp", stamp)
    for column, text in row.items():
        if name := _metric(column):
            if (value := _value(name, text)) is None:
                account.unreadable(line, column, text)
            else:
                scrapes.add((guid, port, column), Sample(name, labels, value, line), time)


def parse_csv(source: Source) -> Parsed[Any] | None:
    account = Account(source)
    scrapes = Scrapes(UFM, account)
    start = next((i for i, line in enumerate(source.lines) if _HEADER.search(line)), 0)
    header: list[str] = []
    wanted: list[tuple[int, str]] = []
    for row in lines_tab(source.file, source.lines[start:], source.numbers[start:]).rows:
        if _HEADER.search(",".join(row.cells)):
            header = row.cells if _has_ports(row.cells) else []
            wanted = [
                (place, "timestamp" if column.lower() == "timestamp" else column)
                for place, column in enumerate(header)
                if _metric(column) or column.lower() in (*UFM_LABELS, "timestamp")
            ]
            if header:
                account.lines.add(row.line)
        elif header and len(row.cells) > 1:
            if len(row.cells) <= wanted[-1][0] or any(row.cells[len(header) :]):
                text = quoted(",".join(row.cells))
                account.warning(row.line, f"The row {text} does not fit the header, and is not used.")
            else:
                cells = {column: row.cells[place] for place, column in wanted}
                _add_row(scrapes, account, cells, row.line)
    return scrapes.parsed()


def _rows(value: object, depth: int = 3) -> Iterator[dict[str, str]]:
    """The objects that name a port. Their counters may be in an object inside them."""
    for one in items(value):
        inner = [item for item in one.values() if isinstance(item, dict)]
        row = {key: text for part in (one, *inner) for key, text in part.items() if isinstance(text, str)}
        if _has_ports(row):
            yield row
        elif depth:
            for item in one.values():
                yield from _rows(item, depth - 1)


def parse_json(source: Source) -> Parsed[Any] | None:
    output = Output(source)
    scrapes = Scrapes(UFM, output)
    for document in documents(output, _GUID_KEY):
        rows = list(_rows(document.value))
        for row in rows:
            key = next(key for key in row if _GUID_KEY.fullmatch(f'"{key}"'))
            _add_row(scrapes, output, row, document.line_of(key, is_key=True))
        if rows:
            document.claim()
    return scrapes.parsed()


_HEADER = re.compile(r'_(?:guid|GUID)(?<=[eEt]_....)"? ?(?:[,;\t|]|$)', re.MULTILINE)
FORMATS = (
    Format(
        UFM, "The same, as CSV", "curl -s UFM:9001/csv/metrics", "documentation", _HEADER, parse_csv, True
    ),
    Format(
        UFM,
        "The same, as JSON or as streamed to Fluentd",
        "curl -s UFM:9001/json/metrics",
        "real output",
        re.compile(r'_(?:guid|GUID)(?<=[eEt]_....)"\s*:'),
        parse_json,
        is_bulky=True,
    ),
)
