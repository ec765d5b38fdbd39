"""Error lines, bare or behind any prefix, among any other output."""

import re
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace

from railwright.base.secret_filter import without_secrets
from railwright.readers.errors.signature import may_match, signature_of, without_digits
from railwright.readers.format import LONGEST_ROW, Format, Parsed, Source
from railwright.readers.jobs.nccl_log import LogLine, log_line, messages_on
from railwright.readers.prefixes import host_in, is_below_error, message_of, rank_in
from railwright.readers.stamps import time_of_line
from railwright.records.errors import ErrorLine, ErrorLines, Role

_LONGEST_END = 2 * LONGEST_ROW
_LONGEST_TEXT = 400
_LONGEST_LEAD = 200  # of a line's text before its error
LINES_ABOVE = 5
LAST_ERROR = "Last error:"  # PyTorch then repeats NCCL's last warning, without NCCL's prefix


def parse(source: Source) -> Parsed[ErrorLines] | None:
    first: dict[Hashable, ErrorLine] = {}
    last: dict[Hashable, ErrorLine] = {}
    counts: Counter[Hashable] = Counter()
    understood = set()
    for number, message, above in _likely_lines(source):
        if not (count := source.count(number)):
            continue
        for error in _errors_in(source, number, message, above):
            key = _key(error)
            first.setdefault(key, error)
            last[key] = error
            counts[key] += count
            understood.add(number)
    errors = (
        replace(error, count=counts[key], last_line=last[key].line, last_time=last[key].time)
        for key, error in first.items()
    )
    return Parsed(ErrorLines(tuple(errors)), understood) if first else None


def error_keys(source: Source) -> tuple[Hashable, ...]:
    """What the last of a few lines has in common with those that repeat its errors. Empty if it has none."""
    last = len(source.lines) - 1
    return tuple(map(_key, _errors_in(source, source.numbers[last], *_messages(source.lines, last))))


def _key(error: ErrorLine) -> Hashable:
    wording = "" if error.role is Role.HARMLESS else without_digits(error.text)
    return error.kind, error.host, error.rank, wording, *error.values.items()


def _likely_lines(source: Source) -> Iterator[tuple[int, str, list[str]]]:
    """The number and the message of each line that may be an error, with the messages above it."""
    previous = ""
    for index, shape in enumerate(without_digits(source.text).split("\n")):
        is_repeated, previous = previous.rstrip().endswith(LAST_ERROR), shape
        if shape and (is_repeated or may_be_error(shape)):
            yield source.numbers[index], *_messages(source.lines, index)


def may_be_error(shape: str) -> bool:
    """Whether a line, given without its digits, has the fixed text of any signature."""
    return may_match(_ends(shape))


def _messages(lines: Sequence[str], index: int) -> tuple[str, list[str]]:
    """The message of one line, and those of the lines above it."""
    *above, message = (message_of(_ends(line)) for line in lines[max(0, index - LINES_ABOVE) : index + 1])
    is_repeated = index > 0 and lines[index - 1].rstrip().endswith(LAST_ERROR)
    if is_repeated and message and not message.startswith("Exception ") and not log_line(message):
        message = f"NCCL WARN {message}"
    return message, above


def _errors_in(source: Source, number: int, message: str, above: Sequence[str]) -> Iterator[ErrorLine]:
    return filter(None, (_error_in(source, number, piece, nccl, above) for piece, nccl in _pieces(message)))


def _ends(line: str) -> str:
    """A long line without its middle, so that no pattern is slow. An error may follow much other output."""
    if len(line) <= 2 * _LONGEST_END:
        return line
    return f"{line[:_LONGEST_END]} ... {line[-_LONGEST_END:]}"


def _pieces(line: str) -> list[tuple[str, LogLine | None]]:
    """Each message on a line, with NCCL's prefix. Those of several NCCL processes may run together."""
    if line.count("NCCL ") > 1 and len(messages := messages_on(line)) > 1:
        return [(f"NCCL {one.level} {one.message}", one) for one in messages]
    return [(line, None)] if line else []


def _error_in(
    source: Source, number: int, line: str, nccl: LogLine | None, above: Sequence[str]
) -> ErrorLine | None:
    matched = signature_of(line, above)
    if not matched:
        return None
    signature, found = matched
    start, groups = found.start(), (signature.context(above) or {}) | found.groupdict()
    values = {name: without_secrets(value.strip()) for name, value in groups.items() if value}
    written, nccl = source.as_written(number), nccl or log_line(line)
    role, text = signature.role, line if start <= _LONGEST_LEAD else line[start:]
    if nccl and nccl.message and not (nccl.before and signature.regex.search(nccl.before)):
        text = nccl.message
        if nccl.level != "WARN":  # NCCL went on, by a retry or in another way
            role = Role.HARMLESS
    if signature.tool == "Python" and signature.fallback and is_below_error(written):
        role = Role.HARMLESS  # the program caught the exception, and logged it
    rank = values.pop("rank", "")
    return ErrorLine(
        kind=signature.kind,
        tool=signature.tool,
        role=role,
        file=source.file,
        line=number,
        text=without_secrets(" ".join(text.split()))[:_LONGEST_TEXT],
        host=values.pop("host", "") or (nccl and nccl.host) or source.host or host_in(written),
        rank=int(rank) if rank.isdecimal() and len(rank) < 8 else rank_in(written),
        gpu=nccl.gpu if nccl else None,
        time=time_of_line(written),
        values=values,
        meaning=signature.meaning,
        test=signature.test,
        origin=signature.origin,
    )


FORMAT = Format(
    "errors",
    "Error lines of jobs, launchers, libraries and services",
    "JOB 2>&1",
    "documentation",
    re.compile(""),
    parse,
    reads_the_rest=True,
)
