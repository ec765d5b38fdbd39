"""`ibroute`, `dump_fts` and OpenSM's `opensm-lfts.dump`, which differ in small ways.

OpenSM writes its range of LIDs in decimal, and ends a table with the top LID where the others count rows.
"""

import re
from functools import lru_cache, partial

from railwright.fabric.model import LAST_UNICAST_LID
from railwright.fabric.routes import NO_PORT
from railwright.readers.format import Format, Parsed, Source
from railwright.records.tables import TableRecord, Tables

_HEADING = re.compile(
    r"Unicast lids \[(\w+)-(0x[0-9a-fA-F]{1,4}|[0-9]{1,5})\] of switch .{0,400}?guid "
    r"0x([0-9a-fA-F]{1,16})\s*(?:\((.*)\))?"
)
_ROW = re.compile(
    r"\s*0x([0-9a-fA-F]{4})\s+([0-9]{3})(?:\s*$|\s*[:#](?:.{0,40}portguid 0x([0-9a-fA-F]{1,16}))?)"
)
_COUNT = re.compile(r"([0-9]{1,5}) (valid )?lids dumped")
_COLUMNS = re.compile(r"Lid\s+Out\s+Destination|Port\s+Info")
_BLOCK = 64  # LIDs. The tools do not fetch a last block that holds only the top LID.
_KEPT_ROWS = 2**20


def parse(source: Source, *, from_opensm: bool) -> Parsed[Tables] | None:
    parsed = Parsed(Tables())
    table: TableRecord | None = None
    named: set[int] = set()
    ranges: list[TableRecord] = []  # tables of only a range of LIDs
    top = 0
    row_in = lru_cache(_KEPT_ROWS)(_row)  # the same rows come in table after table
    for number, raw in source:
        if table and (row := row_in(raw)):
            lid, port, guid = row
            if not len(table.ports) <= lid <= LAST_UNICAST_LID:
                # These are the next table's rows, under a damaged heading.
                parsed.warnings.append(
                    (number, "the LIDs stop rising, so the rest of this table is not read")
                )
                table = None
                continue
            table.put(lid, port)
            table.whole = lid >= top
            if lid not in named and guid:
                named.add(lid)
                parsed.data.port_lids.setdefault(int(guid, 16), lid)
        elif heading := _HEADING.match(line := raw.strip()):
            table = None
            if heading[2].startswith("0x") == from_opensm:
                continue
            top = int(heading[2], 10 if from_opensm else 16)
            table = TableRecord(number, int(heading[3], 16), (heading[4] or "").strip("' "))
            parsed.data.tables.append(table)
            if heading[1].removeprefix("0x").lstrip("0") not in ("", "1"):
                parsed.warnings.append((number, f"this table starts at LID {heading[1]}, so it is not used"))
                ranges.append(table)
        elif table and (count := _COUNT.match(line)):
            table.whole = True
            if count[2] and int(count[1]) != table.entries:
                parsed.warnings.append(
                    (number, f"a table says it has {count[1]} rows, and has {table.entries}")
                )
                table.ports, table.whole = bytearray(), False  # which rows are lost is not known
            elif not from_opensm and top % _BLOCK == 0 and len(table.ports) <= top <= LAST_UNICAST_LID:
                table.ports, table.whole = table.ports.ljust(top, bytes([NO_PORT])), False
            table = None
        elif not (table and (_COLUMNS.match(line) or ("iberror" in line and table.whole))):
            continue
        parsed.lines.add(number)
    for table in ranges:
        table.ports, table.whole = bytearray(), False
    for cut in (table for table in parsed.data.tables if not table.whole and table.ports):
        parsed.warnings.append(
            (cut.line, f"this table stops after {cut.entries} rows, at LID {len(cut.ports) - 1}")
        )
    return parsed


def _row(line: str) -> tuple[int, int, str | None] | None:
    """A row's LID, port, and destination's GUID."""
    row = _ROW.match(line)
    return (int(row[1], 16), int(row[2]), row[3]) if row else None


FORMAT = Format(
    "ibroute",
    "ibroute and dump_fts",
    "dump_fts",
    "real output",
    re.compile(r"Unicast lids \[0x"),
    partial(parse, from_opensm=False),
    is_bulky=True,
)
OPENSM_FORMAT = Format(
    "opensm",
    "OpenSM's opensm-lfts.dump",
    "cat /var/log/opensm-lfts.dump",
    "simulated output",
    re.compile(r"Unicast lids \[\d+-"),
    partial(parse, from_opensm=True),
    is_bulky=True,
)
