"""A day of one-minute samples for 1,000 hosts, in a real Prometheus.

Each host has 8 ports with 15 of node_exporter's series: 120,000 series and 173 million samples. Traffic and
waiting rise on every port, and every link has been down before. One host in 100 reboots, one in 100 is not
scraped for an hour, one link in 400 flaps, and one runs at half its rate. The server's data is kept in the
temporary folder, as loading it takes minutes.
"""

import resource
import shutil
import struct
import sys
import tempfile
import time
from datetime import UTC, datetime
from pathlib import Path

import httpx
import numpy as np
from measure import report

from railwright.doctor.diagnose import case_of
from railwright.history.run import history_of
from railwright.records.reading import Readings
from railwright.snapshot.server import Server, periods_from

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support.prometheus import serving

HOSTS = int(sys.argv[1]) if len(sys.argv) > 1 else 1000
END = datetime(2026, 1, 2, tzinfo=UTC)
MINUTES = np.arange(1441)
FOLDER = Path(tempfile.gettempdir(), f"railwright-bench-history-{HOSTS}")
CLEAN = (
    *("symbol_error", "link_error_recovery", "local_link_integrity_errors", "port_errors_received"),
    *("excessive_buffer_overrun_errors", "port_receive_remote_physical_errors", "port_discards_transmitted"),
)
FLAPPING = {(host, 3) for host in range(7, HOSTS + 1, 50)}
SLOW = (12, 5)


def port_series(reboots, has_gap, flaps, is_slow):
    """The minutes at which a port is scraped, and each metric's values at all minutes."""
    packets = 10**12 + np.random.default_rng(0).integers(10**8, 4 * 10**8, len(MINUTES)).cumsum()
    downs = 2 + flaps * np.maximum(0, MINUTES - 1200) // 10
    scraped = ~(has_gap & (MINUTES > 300) & (MINUTES <= 360))
    if reboots:
        scraped &= (MINUTES < 700) | (MINUTES > 710)
        packets, downs = packets - packets[710] * (MINUTES > 710), downs - (MINUTES > 710)
    counters = {
        **dict.fromkeys(CLEAN, 0 * MINUTES),
        "link_downed": downs,
        "port_transmit_wait": packets // 50,
        "port_packets_transmitted": packets,
        "port_packets_received": packets,
        "port_data_transmitted_bytes": 4096 * packets,
        "port_data_received_bytes": 4096 * packets,
    }
    gauges = {"state_id": 4, "rate_bytes_per_second": 25e9 if is_slow else 50e9}
    values = {f"{name}_total": one for name, one in counters.items()}
    return scraped, values | {name: np.full(len(MINUTES), one) for name, one in gauges.items()}


def varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def message(field, content):
    """A field of a protocol buffer."""
    return bytes([field << 3 | 2]) + varint(len(content)) + content


def label(name, value):
    return message(1, message(1, name.encode()) + message(2, value.encode()))


def encoded(kind, minutes):
    """For each metric of a kind of port, its name and its samples in the remote-write format."""
    scraped, values = port_series(*kind)
    stamps = {m: varint(1000 * int(END.timestamp() - 60 * (1440 - m))) for m in minutes if scraped[m]}
    return [
        (
            label("__name__", f"node_infiniband_{name}"),
            b"".join(message(2, struct.pack("<BdB", 9, one[m], 16) + stamp) for m, stamp in stamps.items()),
        )
        for name, one in values.items()
    ]


def load(url):
    """Write the day, 48 minutes at a time: the server refuses samples that are an hour behind its newest."""
    for first in range(0, len(MINUTES), 48):
        kinds = {}
        for host in range(1, HOSTS + 1):
            series = []
            for nic in range(8):
                kind = host % 100 == 20, host % 100 == 30, (host, nic) in FLAPPING, (host, nic) == SLOW
                if kind not in kinds:
                    kinds[kind] = encoded(kind, MINUTES[first : first + 48].tolist())
                labels = label("device", f"mlx5_{nic}") + label("instance", f"gpu{host:04}:9100")
                labels += label("job", "node") + label("port", "1")
                series += [message(1, name + labels + samples) for name, samples in kinds[kind] if samples]
            if body := b"".join(series):
                snappy = varint(len(body)) + struct.pack("<BI", 63 << 2, len(body) - 1) + body  # one literal
                http.post(f"{url}/api/v1/write", content=snappy).raise_for_status()


http = httpx.Client(trust_env=False, timeout=600)
if not (FOLDER / "loaded").exists():
    shutil.rmtree(FOLDER, ignore_errors=True)
    FOLDER.mkdir()
    with serving(FOLDER, "--web.enable-remote-write-receiver") as url:
        load(url)
    (FOLDER / "loaded").touch()
with serving(FOLDER) as url:
    start = time.perf_counter()
    periods, warnings = periods_from(Server(url), 24 * 3600, END)  # the command reads only up to now
    history = history_of(periods, case_of(()), Readings(), missing=warnings)
    seconds = time.perf_counter() - start
planted = {("link-errors", f"gpu{host:04} mlx5_{nic}") for host, nic in FLAPPING}
planted.add(("link-degraded", "gpu{:04} mlx5_{}".format(*SLOW)))
found = {(one.rule, one.subject.removesuffix(":1")) for one in history.issues if one.severity != "info"}
if found != planted or warnings:
    sys.exit(f"the planted faults were not the issues: {sorted(found ^ planted)[:5]} {warnings}")
peak_mib = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
work = f"a day of {HOSTS:,} hosts"
report([(f"{work}, seconds", seconds, 60), (f"{work}, MiB without the server", peak_mib, 2048)])
