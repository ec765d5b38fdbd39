"""What NCCL prints under NCCL_DEBUG, from any number of hosts, among any other output."""

import re
from collections import defaultdict
from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from typing import NamedTuple, TypeVar

from railwright.readers.format import Format, Parsed, Source
from railwright.readers.jobs.nccl_phrases import VERSION, connection, records
from railwright.records import nccl_log as log

_LEVEL = re.compile(r"NCCL (INFO|WARN|ATTN|TRACE)(?: |$)")
_PROCESS = re.compile(r":[0-9]{1,10}:[0-9]{1,10} \[(-?[0-9]{1,4})\] ")
_HOST_BACKWARDS = re.compile(r"A/N(?=\s)|(?:(?!A/N\s)[\w.-]){1,100}")
_STAMP = re.compile(r"\[(\d{4}-\d\d-\d\d[ T][\d:.]{8,18})\] $")
# nccl-tests prints a row in pieces, so a host's name can be joined to the row's last cell.
_ROW_PIECE = re.compile(r"\s*[0-9.e+]{1,20}\s+[0-9.]{1,20}\s[^:\[]*$")
_TWO_CELLS = re.compile(r"[0-9]  +[0-9]")
_LAST_CELL = re.compile(r"-1|[0-9]e[+-][0-9]{2}|[0-9]|sum|prod|min|max|avg|none|float|double|half")
_BARE_MESSAGE = re.compile(
    r"\s*(?:NET/\w{1,20} ?: (?:Using|No device) |Using network |Failed to open libibverbs"
    r"|Channel [0-9]{2}.* via )"
)
_NUMBER = re.compile(r"0x[0-9a-f]+|[0-9]+")
_PEERS = re.compile(r"Channel ([0-9]{1,9})[/0-9]{0,9} : [0-9a-f\[\]]{1,30} -> [0-9a-f\[\]]{1,30} ")
_LONGEST_WARNING = 400
_MOST_MESSAGES = 64  # on one line

# One of these is in every line with NCCL's prefix. A bare message has one of the markers of records.
MARKERS = ("NCCL INFO", "NCCL WARN", "NCCL ATTN", "NCCL TRACE")

R = TypeVar("R", bound=log.Logged)


class LogLine(NamedTuple):
    """One message of NCCL's log, split into its parts."""

    before: str  # what another program had printed on the line
    host: str | None
    gpu: int | None
    level: str
    message: str
    time: str | None


def log_line(line: str) -> LogLine | None:
    """Split a line of NCCL's log. None if it has no level, such as `NCCL INFO`."""
    level = _LEVEL.search(line)
    if not level:
        return None
    head, message = line[: level.start()], line[level.end() :].strip()
    process = _PROCESS.search(head)
    name = _HOST_BACKWARDS.match(head[: process.start()][::-1]) if process else None
    if not process or not name:
        return LogLine("", None, None, level[1], message, None)
    host, before = name[0][::-1], head[: process.start() - name.end()]
    if before[-1:].isspace() and _ROW_PIECE.match(before) and (cell := _LAST_CELL.match(host)):
        host, before = host[cell.end() :], before + cell[0]
    stamp = _STAMP.search(before)
    gpu = None if process[1].startswith("-") else int(process[1])
    before = before[: stamp.start()] if stamp else before
    return LogLine(before, host, gpu, level[1], message, stamp[1] if stamp else None)


@dataclass
class _Tally:
    record: log.Logged
    line: int
    time: str | None
    count: int = 0
    channels: set[int] = field(default_factory=set)


class _Host:
    def __init__(self, line: int) -> None:
        self.line = line
        self.tallies: dict[type, dict[Hashable, _Tally]] = defaultdict(dict)

    def add(
        self, record: log.Logged, line: int, count: int, time: str | None, key: Hashable = None
    ) -> _Tally:
        same_type = self.tallies[type(record)]
        tally = same_type.get(key or record)
        if tally is None:
            tally = same_type[key or record] = _Tally(record, line, time)
        tally.count += count
        return tally

    def all(self, kind: type[R]) -> tuple[R, ...]:
        found = []
        for tally in self.tallies[kind].values():
            record = replace(tally.record, line=tally.line, count=tally.count, time=tally.time)
            if isinstance(record, log.Connection):
                record = replace(record, channels=tuple(sorted(tally.channels)))
            found.append(record)
        return tuple(record for record in found if isinstance(record, kind))

    def finished(self, name: str | None) -> log.HostLog:
        return log.HostLog(
            name,
            self.line,
            self.all(log.Version),
            self.all(log.Network),
            self.all(log.Device),
            self.all(log.Interface),
            self.all(log.Variable),
            self.all(log.Connection),
            self.all(log.GdrCheck),
            self.all(log.Rings),
            self.all(log.Communicator),
            self.all(log.Rank),
            self.all(log.Sign),
            self.all(log.Warned),
        )


def _unprefixed(line: str) -> LogLine | None:
    """Read a line with no prefix: NCCL's version, or a message that was pasted bare."""
    if VERSION.match(line.strip()) or _BARE_MESSAGE.match(line):
        return LogLine("", None, None, "INFO", line.strip(), None)
    return None


def messages_on(line: str) -> list[LogLine]:
    """The messages on a line. Processes that share a file sometimes write several on one."""
    entry = log_line(line) or _unprefixed(line)
    entries: list[LogLine] = []
    while entry and len(entries) < _MOST_MESSAGES:
        following = log_line(entry.message) if "NCCL " in entry.message else None
        entries.append(entry._replace(message=following.before.strip()) if following else entry)
        entry = following
    return entries


def _is_channel(message: str) -> bool:
    return " via " in message and message.startswith(("Channel", "Ring", "CollNet"))


def interrupts_row(line: str) -> bool:
    """Whether a piece of a row of nccl-tests may be before the message on a line."""
    return bool(_TWO_CELLS.search(line.partition("NCCL ")[0]))


def gist(line: str, *, has_marker: bool) -> tuple[str, int | None]:
    """A line without the parts that change no record, and the channel that it connects.

    It is quicker than parsing. `has_marker` says whether it holds one of the markers of records.
    """
    head, level, message = line.partition("NCCL INFO ")
    if "NCCL " not in message:
        if not has_marker:
            return head + level, None
        if found := _PEERS.match(message):
            return f"{head}{level}Channel 0 : - {message[found.end() :]}", int(found[1])
    return line, None


def message_keys(line: str) -> tuple[Hashable, ...]:
    """What a line has in common with those that give the same records. Empty if it is not NCCL's."""
    keys: list[Hashable] = []
    for before, host, gpu, level, message, _ in messages_on(line):
        row = before if _ROW_PIECE.match(before) else ""
        if _is_channel(message):
            keys.append((host, row, connection(message, gpu) or "cut short"))
        else:
            warning = _NUMBER.sub("0", message[:_LONGEST_WARNING]) if level == "WARN" else ""
            keys.append((host, row, warning, *records(message)))
    return tuple(keys)


def parse(source: Source) -> Parsed[log.NcclLog] | None:
    hosts: dict[str | None, _Host] = {}
    understood: set[int] = set()
    warnings = []
    for number, line in source:
        if not (count := source.count(number)):
            continue
        for _, name, gpu, level, message, time in messages_on(line):
            understood.add(number)
            host = hosts.get(name) or hosts.setdefault(name, _Host(number))
            if _is_channel(message):
                if channel := connection(message, gpu):
                    channels = host.add(channel[0], number, count, time).channels
                    channels.update(source.repeats.channels.get(number, [channel[1]]))
                else:
                    warnings.append((number, "This channel's transport is cut short or of an unknown kind."))
                continue
            if level == "WARN":
                text = " ".join(message[:_LONGEST_WARNING].split())
                host.add(log.Warned(text), number, count, time, _NUMBER.sub("0", text))
            for record in records(message):
                host.add(record, number, count, time)
    if not hosts:
        return None
    return Parsed(
        log.NcclLog(tuple(host.finished(name) for name, host in hosts.items())), understood, warnings
    )


FORMAT = Format(
    "nccl-log",
    "NCCL's log",
    "NCCL_DEBUG=INFO NCCL_DEBUG_SUBSYS=INIT,ENV,NET JOB",
    "real output",
    re.compile(r"N(?:CCL (?:INFO|WARN|version [0-9])|ET/(?:IB ?: |Socket ?: |\w{1,20}/[0-9]))"),
    parse,
    is_log=True,
)
