"""The `.fdbs` file of OpenSM and of ibdiagnet. Its tables have no last line, but all list the same LIDs."""

import re

from railwright.fabric.model import LAST_UNICAST_LID
from railwright.fabric.routes import NO_PORT
from railwright.readers.format import Format, Parsed, Source
from railwright.records.tables import TableRecord, Tables

_HEADING = re.compile(r"\s*\w*dump_ucast_routes: Switch 0x([0-9a-fA-F]{1,16})")
_ROW = re.compile(r"\s*0x([0-9a-fA-F]{4})\s*:\s*(?:([0-9]{3})\s*:|UNREACHABLE)")
_COLUMNS = re.compile(r"\s*(?:LID\s*: Port|PLFT_NUM: 0\s*$)")


def parse(source: Source) -> Parsed[Tables] | None:
    parsed = Parsed(Tables())
    table: TableRecord | None = None
    for number, line in source:
        if table and (row := _ROW.match(line)):
            if not len(table.ports) <= int(row[1], 16) <= LAST_UNICAST_LID:
                parsed.warnings.append(
                    (number, "the LIDs start again without a heading; only the first table is read")
                )
                table = None
                continue
            table.put(int(row[1], 16), int(row[2] or NO_PORT))
        elif heading := _HEADING.match(line):
            parsed.data.tables.append(table := TableRecord(number, int(heading[1], 16)))
        elif not (table and _COLUMNS.match(line)):
            continue
        parsed.lines.add(number)
    top = max((len(table.ports) for table in parsed.data.tables), default=0)
    for table in parsed.data.tables:
        table.whole = len(table.ports) == top
        if not table.whole:
            parsed.warnings.append(
                (table.line, f"this table stops at LID {max(len(table.ports) - 1, 0)} of {top - 1}")
            )
    return parsed


FORMAT = Format(
    "opensm",
    "OpenSM's and ibdiagnet's .fdbs",
    "cat /var/log/opensm.fdbs",
    "real output",
    re.compile("dump_ucast_routes: "),
    parse,
    is_bulky=True,
)
