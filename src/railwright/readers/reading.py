"""Run every parser whose signature is in a text, and account for each line."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any

from railwright.base.files import Text
from railwright.base.secret_filter import without_secrets
from railwright.readers.format import Format, Parsed, Source
from railwright.readers.sources import split
from railwright.readers.stamps import time_in_lines
from railwright.readers.wiring import ibnetdiscover
from railwright.records.reading import Reading, Readings, Time


class _AllFormats:
    """Every format. Parsers are imported on first use, as a plain ibnetdiscover needs only its own."""

    def __iter__(self) -> Iterator[Format]:
        return iter(self._formats)

    @cached_property
    def _formats(self) -> tuple[Format, ...]:
        from railwright.readers import hosts, jobs, plans, ports, routes, schedulers, switches, wiring
        from railwright.readers.errors import lines as errors
        from railwright.readers.metrics import text as scrapes
        from railwright.readers.metrics import ufm_tables
        from railwright.readers.switches import unknown

        return (
            *scrapes.FORMATS,
            *ufm_tables.FORMATS,
            *wiring.FORMATS,
            *routes.FORMATS,
            *ports.FORMATS,
            *switches.FORMATS,
            *hosts.FORMATS,
            *jobs.FORMATS,
            *schedulers.FORMATS,
            *plans.FORMATS,
            errors.FORMAT,
            unknown.FORMAT,
        )


FORMATS = _AllFormats()

_LONGEST_SKIPPED = 300
_HEADER_LINES = 8
_OPENING_CHARACTERS = 600


def read(text: Text, host: str = "", formats: Iterable[Format] = FORMATS) -> Readings:
    """The readings in one text, and the lines that no parser understood."""
    readings = Readings()
    sources = split(text, host)
    dated = None  # by the last `date` typed in this file
    for source in sources:
        time = time_in_lines(map(source.as_written, source.numbers[:_HEADER_LINES]))
        if source.command.partition(" ")[0] == "date":
            dated = time
            if time and sum(map(bool, source.lines)) == 1:
                continue
        understood: set[int] = set()
        logged: set[int] = set()
        matches: dict[int, object] = {}  # several formats may share a signature
        explained_by = None  # a bulky format's signature. One JSON document may answer several commands.
        for format in _likeliest_first(formats, source):
            if explained_by not in (None, format.signature):
                continue
            if id(format.signature) not in matches:
                matches[id(format.signature)] = format.signature.search(source.text)
            if not matches[id(format.signature)]:
                continue
            given = _only(source, source.filled - understood | logged) if format.reads_the_rest else source
            parsed = format.parse(given)
            if parsed and parsed.lines:
                readings.found.extend(_readings(format, source, parsed, time or dated))
                understood |= parsed.lines
                if format.is_log:
                    logged |= parsed.lines
                if format.is_bulky and (parsed.is_whole or source.filled <= understood):
                    explained_by = format.signature
                    if format is ibnetdiscover.FORMAT:
                        break
        left = set() if explained_by else set(filter(source.count, source.filled - understood))
        if left:
            unread = [(number, line.strip()) for number, line in source if number in left and line.strip()]
            shown = without_secrets("\n".join(line[: 2 * _LONGEST_SKIPPED] for _, line in unread))
            readings.skipped.extend(
                (text.name, number, line[:_LONGEST_SKIPPED])
                for (number, _), line in zip(unread, shown.split("\n"), strict=True)
            )
    readings.skipped.sort()
    return readings


def _likeliest_first(formats: Iterable[Format], source: Source) -> Iterator[Format]:
    """The bulky formats that the text opens with, then the other bulky ones, then the rest."""
    opening = source.text[:_OPENING_CHARACTERS]
    if formats is FORMATS and ibnetdiscover.FORMAT.signature.search(opening):
        yield ibnetdiscover.FORMAT
        formats = [format for format in formats if format is not ibnetdiscover.FORMAT]
    bulky = [format for format in formats if format.is_bulky]
    signatures = {id(format.signature): format.signature for format in bulky}
    absent = {key for key, signature in signatures.items() if not signature.search(opening)}
    bulky.sort(key=lambda format: id(format.signature) in absent)
    yield from bulky + [format for format in formats if not format.is_bulky]


def _readings(format: Format, source: Source, parsed: Parsed[Any], time: Time | None) -> list[Reading[Any]]:
    if isinstance(parsed.data, Readings):
        return [one if one.time else replace(one, time=time) for one in parsed.data.found]
    place = source.file, source.host, min(parsed.lines), max(parsed.lines)
    return [Reading(format.name, *place, parsed.data, tuple(parsed.warnings), time, system=parsed.system)]


def _only(source: Source, numbers: set[int]) -> Source:
    """The source with every other line blank, or with no lines if there are no numbers."""
    if not numbers:
        return replace(source, lines=(), numbers=())
    lines = zip(source.numbers, source.lines, strict=True)  # uncut, as an error may end a very long line
    return replace(source, lines=[line if number in numbers else "" for number, line in lines])
