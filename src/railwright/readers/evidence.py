"""Everything that can be read in some files, folders and archives."""

import math
import os
import re
from collections.abc import Iterable
from dataclasses import asdict, dataclass, fields, is_dataclass, replace
from enum import Enum
from pathlib import PurePath
from typing import Any

from railwright.base.errors import RailwrightError
from railwright.base.files import PathLike, Text
from railwright.base.result import Result
from railwright.readers.batch import read_each
from railwright.readers.format import Excerpt
from railwright.readers.gather import Gathering
from railwright.readers.plans.sheet import why_no_plan
from railwright.readers.stamps import time_in_path
from railwright.records.collected import Collected
from railwright.records.reading import Clock, Reading, Readings, Time

_ONLY_A_PROMPT = re.compile(r"\$ [^\n]*\s*\Z")  # a command that printed nothing
_MOST_EXPLAINED = 20
_MOST_TABLES = 3


def read_paths(paths: Iterable[PathLike], content: bytes | None = None, *, lenient: bool = False) -> Readings:
    """Read files, folders and archives. `content` is that of a single file that was read already.

    Each path must hold something that is understood. If `lenient`, it need only exist, and every file that
    gives nothing is listed in `unread`.
    """
    readings, gathering, paths = Readings(), Gathering(sieves_logs=True), list(paths)
    passed_over, has_partial_log = 0, False
    above = _folder_above(paths)  # a date in it is that of a ticket or a project, and not of a reading
    for path in paths:
        before = len(readings.found), len(gathering.unread)
        unknown: list[Text] = []
        try:
            texts = (
                gathering.texts(path, several=len(paths) > 1)
                if content is None
                else gathering.content(str(path), content)
            )
            for found, one in read_each(texts):
                if isinstance(one, RailwrightError):
                    if not found.text.name.startswith(f"{str(path).rstrip('/')}/"):
                        raise one
                    gathering.unread.append(str(one))
                    continue
                dated = time_in_path(found.text.name.removeprefix(above))
                readings.found.extend(r if r.time or not dated else replace(r, time=dated) for r in one.found)
                readings.skipped.extend(one.skipped)
                if isinstance(found.text, Excerpt):
                    passed_over += found.text.passed_over
                    has_partial_log |= bool(found.text.unread)
                    gathering.unread += found.text.unread
                if not one.found and len(unknown) < _MOST_EXPLAINED:
                    unknown.append(found.text)
                if lenient and not one.found and not _ONLY_A_PROMPT.match(found.text.content):
                    gathering.unread.append(f"{found.text.name}: no tool's output is recognised in it.")
        except RailwrightError as error:
            if not lenient or len(paths) == 1 or not os.path.lexists(path):
                raise
            gathering.unread.append(str(error))
        if len(readings.found) == before[0] and not lenient:
            tables = list(filter(None, map(why_no_plan, unknown)))
            raise nothing_read(path, gathering.unread[before[1] :], " ".join(tables[:_MOST_TABLES]))
    timed = _with_collected_times(readings)
    return Readings(timed, readings.skipped, gathering.unread, passed_over, has_partial_log)


def _folder_above(paths: list[PathLike]) -> str:
    """The deepest folder that holds all the paths, as they spell it."""
    parents = [set(PurePath(path).parents) for path in paths]
    return max(map(str, set.intersection(*parents) if parents else ()), key=len, default="")


def _with_collected_times(readings: Readings) -> list[Reading[Any]]:
    """The readings with the times from `collect`'s manifest in their folder, which are the most exact."""
    times = {
        "".join(manifest.file.rpartition("/")[:2]) + command.file: Time(command.started_s, Clock.UTC)
        for manifest in readings.of(Collected)
        for command in manifest.data.commands
    }
    return [replace(one, time=times[one.file]) if one.file in times else one for one in readings.found]


class UnknownFormat(RailwrightError):
    """Nothing in a path is understood."""

    columns = ""  # if it holds a table: the columns found, and those of a plan


def nothing_read(path: PathLike, unread: list[str], columns: str = "") -> UnknownFormat:
    """The error for a path in which nothing is understood."""
    cause = f" {unread[0]}" if unread else ""
    error = UnknownFormat(
        f"{path}: nothing here is a tool's output that railwright reads. `railwright inspect --formats` "
        f"lists them.{cause} {columns}".rstrip()
    )
    error.columns = columns
    return error


@dataclass(frozen=True)
class Skipped:
    """A line that no parser understood."""

    file: str
    line: int
    text: str


@dataclass(frozen=True)
class Inspection(Result):
    """What was read from some files, and what was not."""

    formats: tuple[str, ...]
    skipped_lines: int
    skipped: tuple[Skipped, ...]  # of a long log, only those at its start and near what was read
    unread: tuple[str, ...]  # why, for each file in a folder or an archive that could not be read
    readings: tuple[Reading[Any], ...]

    _TABLES = ("skipped",)

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints. `data` has a list of readings for each format."""
        data: dict[str, list[Any]] = {}
        for reading in self.readings:
            about = {key: value for key, value in plain(reading).items() if key not in ("format", "turn")}
            about["warnings"] = [{"line": line, "text": text} for line, text in reading.warnings]
            data.setdefault(reading.format, []).append(about)
        skipped = {"skipped_lines": self.skipped_lines, "skipped": [asdict(line) for line in self.skipped]}
        return {"formats": list(self.formats), **skipped, "unread": list(self.unread), "data": data}


def inspect(*paths: PathLike) -> Inspection:
    """Read saved tool output, and say what was understood and which lines were not."""
    readings = read_paths(paths)
    formats = tuple(dict.fromkeys(reading.format for reading in readings.found))
    skipped = tuple(Skipped(*line) for line in readings.skipped)
    count = len(skipped) + readings.passed_over
    return Inspection(formats, count, skipped, tuple(readings.unread), tuple(readings.found))


def plain(value: Any, name: str = "") -> Any:
    """Records as JSON holds them. A GUID becomes hex text, as JSON's numbers cannot hold 64 bits."""
    if isinstance(value, Enum):
        return value.name.lower()
    if isinstance(value, bool | str) or value is None:
        return value
    if isinstance(value, int):
        return (f"{value:#018x}" if value > 0 else None) if name.endswith("guid") else value
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if is_dataclass(value):
        return {field.name: plain(getattr(value, field.name), field.name) for field in fields(value)}
    if hasattr(value, "_asdict"):
        return {key: plain(item, key) for key, item in value._asdict().items()}
    if hasattr(value, "items"):
        return {
            f"{key:#018x}" if isinstance(key, int) and key >= 2**32 else str(key): plain(item)
            for key, item in value.items()
        }
    return [plain(item) for item in (sorted(value) if isinstance(value, set | frozenset) else value)]
