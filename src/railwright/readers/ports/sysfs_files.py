"""The files of a sysfs tree, from `grep -r .` or from the text archives of Prometheus's exporters."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import starmap
from typing import NamedTuple

from railwright.readers.format import Source

_LONGEST_PATH = 1000
# A folder's name may hold colons, as PCI addresses and times do. The file's own name never does.
_GREP = re.compile(r"((?:[^:/]*(?::[0-9a-f]{2}[^:/\s]*)*/)+?[^:/]+):(?! |[0-9a-f]{2}[^/\s]*/)(.*)")
_NOTICE = re.compile(r"grep: (.{1,1000}?): ([A-Za-z /]{1,60})|Binary file (.{1,1000}) matches")
_TTAR = re.compile(r"(Path|Directory|Lines|Mode|SymlinkTo): (.*)|# ttar[ -]*|# Archive created by ttar.*")


class File(NamedTuple):
    """One line of a sysfs file, or the error in reading that file."""

    path: str
    line: int
    text: str
    error: str = ""


def grepped(source: Source) -> Iterator[File]:
    """The files in the output of `grep -r .`."""
    return filter(None, starmap(_grepped_file, source))


@lru_cache(8192)  # most lines are the same on every host
def _grepped_file(line: int, text: str) -> File | None:
    text = text.strip()[: 2 * _LONGEST_PATH]
    if "/" not in text:
        return None
    if found := _NOTICE.fullmatch(text):
        return File(found[1] or found[3], line, "", found[2] or "binary file matches")
    return File(found[1], line, found[2].strip()) if (found := _GREP.fullmatch(text)) else None


def archived(source: Source) -> tuple[list[File], set[int]]:
    """A .ttar's files, and the lines that frame them."""
    files = []
    frame = set()
    path, left = "", 0
    for line, text in source:
        found = _TTAR.fullmatch(text := text.strip())
        if left and not found:
            files.append(File(path, line, text.removesuffix("EOF")))
            left -= 1
        elif found:
            counts = found[1] == "Lines" and path and re.fullmatch("[0-9]{1,6}", found[2])
            left = int(found[2]) if counts else 0
            path = found[2] if found[1] == "Path" else path if counts else ""
            frame.add(line)
    return (files, frame) if files else ([], set())
