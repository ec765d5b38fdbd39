"""NX-OS's `show interface counters`, with or without `errors`.

Stomped CRC errors arose on an earlier link, so they are counted apart from this link's own.
"""

import re

from railwright.fabric.systems import System
from railwright.readers.switches import building, port_tables
from railwright.readers.switches.building import part
from railwright.readers.switches.entries import Reader, switch_format
from railwright.readers.switches.nxos.json_rows import json_rows
from railwright.readers.switches.table import Layout
from railwright.records import switch_counters as names
from railwright.records.ports import Counters

_ERRORS = Layout(
    re.compile(r"Port\s+(?:Align-Err|Single-Col|Giants\s+SQE|Stomped-CRC)"), other=port_tables.COUNT
)
_ERROR_TITLES = {
    "FCS-Err": names.CRC_ERRORS,
    "Stomped-CRC": names.STOMPED_CRC_ERRORS,
    "Symbol-Err": names.SYMBOL_ERRORS,
    "Rcv-Err": names.RX_ERRORS,
    "Xmit-Err": names.TX_ERRORS,
    "OutDiscards": names.TX_DISCARDS,
}
_ERROR_KEYS = {
    "eth_fcs_err": names.CRC_ERRORS,
    "eth_stomped_crc": names.STOMPED_CRC_ERRORS,
    "eth_symbol_err": names.SYMBOL_ERRORS,
    "eth_rcv_err": names.RX_ERRORS,
    "eth_xmit_err": names.TX_ERRORS,
    "eth_indisc": names.RX_DISCARDS,
    "eth_outdisc": names.TX_DISCARDS,
}
_TRAFFIC_KEYS = {
    "eth_inbytes": names.RX_BYTES,
    "eth_outbytes": names.TX_BYTES,
    **{f"eth_in{kind}cast": part(names.RX_PACKETS, kind) for kind in "umb"},
    **{f"eth_out{kind}cast": part(names.TX_PACKETS, kind) for kind in "umb"},
}


def _read(reader: Reader) -> Counters:
    entries = list(port_tables.traffic(reader))
    if port_tables.is_own(reader):
        entries += reader.table(_ERRORS, _ERROR_TITLES)
    entries.sort(key=lambda entry: entry.line)
    entries += [entry for entry, _ in json_rows(reader, "interface", "interface", _ERROR_KEYS, "eth_fcs_err")]
    for direction in ("rx", "tx"):
        rows = json_rows(reader, f"{direction}_counters", f"interface_{direction}", _TRAFFIC_KEYS)
        entries += [entry for entry, _ in rows]
    return building.counters(entries)


FORMAT = switch_format(
    System.NXOS,
    "counters",
    "NX-OS: errors and drops; without `errors`, traffic",
    "show interface counters errors",
    "real output",
    ("Octets", "-Err", "Stomped-CRC", '"eth_fcs_err"', 'x_counters"'),
    _read,
)
