"""Saved scrapes in Prometheus's text format or OpenMetrics: whole, filtered with grep, or from /federate."""

import re
from collections.abc import Mapping
from functools import lru_cache, partial
from typing import Any

from prometheus_client.parser import text_string_to_metric_families

from railwright.base.errors import quoted
from railwright.base.limits import LONGEST_LINE
from railwright.readers.format import Format, Parsed, Source
from railwright.readers.metrics.names import DCGM, INFINIBAND, METRICS, NODE, UFM
from railwright.readers.metrics.scrapes import CLOCK, Scrapes, time_of
from railwright.readers.metrics.values import host_in, host_named
from railwright.readers.ports.blocks import Account
from railwright.readers.stamps import time_in_lines
from railwright.records.metrics import Sample

_NUMBER = r"[-+]?(?:\d{1,30}(?:\.\d*)?(?:[eE][-+]?\d{1,3})?|Inf|NaN)"
_NAME = re.compile(r"[A-Za-z_][\w:]*")
# The name, the labels, the value and the time stamp. An exemplar may follow.
_SAMPLE = re.compile(
    rf"([A-Za-z_][\w:]*+)(\{{[^}}]*+\}}|\{{.*\}})?[ \t]+({_NUMBER})(?:[ \t]+({_NUMBER}))?(?: # \{{.*)?"
)
_FRAME = re.compile(r"# (?:HELP|TYPE|UNIT|EOF)\b|\[?\.\.\.\]?$")
_URL = re.compile(r"""(?<![^\s"'])(?:https?://)?(?:[\w.-]+|\[[0-9a-f:]+\])(?::\d+|(?=/metrics))""")
# How each exporter's metrics start, and a word in the name that a site gives its job.
_PREFIXES = {NODE: "node_", INFINIBAND: "infiniband_", DCGM: "DCGM_", UFM: "Port"}
_JOBS = {NODE: "node", INFINIBAND: "infiniband", DCGM: "dcgm", UFM: "ufm"}


@lru_cache(maxsize=65536)
def _labels(text: str) -> Mapping[str, str] | None:
    """The labels in braces, which all of a port's metrics share."""
    try:
        return next(iter(text_string_to_metric_families(f"metric{text} 0"))).samples[0].labels
    except (ValueError, IndexError, KeyError):
        return None


def parse(format: str, source: Source) -> Parsed[Any] | None:
    """One exporter's samples. Metrics that no rule needs are understood, and left out."""
    account = Account(source)
    scrapes = Scrapes(format, account)
    unused, is_own, dated = [], False, None
    widest: dict[str, int] = {}
    for number, line in zip(source.numbers, source.lines, strict=True):
        line = line.strip()[:LONGEST_LINE]
        if not (found := _SAMPLE.fullmatch(line)):
            if _FRAME.match(line):
                unused.append(number)
            elif (start := _NAME.match(line)) and _is_cut(line, start[0], format):
                account.warning(
                    number, f"The sample {quoted(line)} is cut short or damaged, and is not used."
                )
            elif line and (time := time_in_lines([line])):  # `date`, between scrapes
                dated = time
                unused.append(number)
            continue
        name = found[1]
        if name in METRICS:
            is_read = METRICS[name].format == format or name == "node_uname_info"
        else:
            is_read = name == "up" or (name == CLOCK and format == NODE)
            is_own = is_own or name.startswith(_PREFIXES[format])
            if found[2] or "_" in name:
                unused.append(number)
        if not is_read:
            continue
        labels, value = _labels(found[2] or ""), int(found[3]) if found[3].isdecimal() else float(found[3])
        time = time_of(float(found[4])) if found[4] else dated
        # With no newline after it, a value that is shorter than its metric's others may have lost digits.
        is_torn = not found[4] and account.unterminated(number) and len(found[3]) < widest.get(name, 0)
        widest[name] = max(len(found[3]), widest.get(name, 0))
        if labels is None or is_torn or (found[4] and not time and account.unterminated(number)):
            account.warning(number, f"The sample {quoted(line)} is cut short or damaged, and is not used.")
        elif name != "up":
            scrapes.add((name, found[2]), Sample(name, labels, value, number), time)
            if name == CLOCK or METRICS[name].format == format:
                account.lines.add(number)
        elif not value and _JOBS[format] in labels.get("job", "").lower():
            account.warning(
                number, f"The scrape of {host_in(labels) or 'a target'} failed: it was not observed."
            )
    if is_own or account.lines:
        account.lines.update(unused)
    url = _URL.search(source.command)
    return scrapes.parsed((host_named(url[0]) if url else "") or source.host)


def _is_cut(line: str, name: str, format: str) -> bool:
    return name in METRICS and METRICS[name].format == format and line[len(name) :][:1] in ("", "{")


def _format(name: str, title: str, command: str, signature: str) -> Format:
    tried_on = "real output" if name in (NODE, INFINIBAND) else "documentation"
    return Format(name, title, command, tried_on, re.compile(signature), partial(parse, name), is_bulky=True)  # type: ignore[arg-type]


FORMATS = (
    _format(
        NODE,
        "node_exporter's RDMA ports and counters",
        "curl -s HOST:9100/metrics",
        r"node_(?:infiniband_|scrape_collector_|cpu_seconds_|uname_info)\w*[{ ]",
    ),
    _format(
        INFINIBAND,
        "A subnet's counters and cables, from treydock's or guilbaults's exporter",
        "curl -s EXPORTER/metrics",
        r"infiniband_(?<!\winfiniband_)\w+(?:\{|(?<=_ok) \d)",
    ),
    _format(DCGM, "dcgm-exporter's GPUs and last Xids", "curl -s HOST:9400/metrics", r"DCGM_FI_\w+\{"),
    _format(
        UFM,
        "UFM Telemetry's counters, bit error rates and optics",
        "curl -s UFM:9001/metrics",
        r'_(?:guid|GUID)="(?<=[eEt]_....=")',
    ),
)
