"""The texts in files, folders, archives and workbooks. Archives are read in memory, and never unpacked."""

import io
import lzma
import os
import re
import tarfile
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import filterfalse
from pathlib import Path, PurePosixPath

from railwright.base.errors import RailwrightError, counted
from railwright.base.files import (
    ZIP_MAGIC,
    PathLike,
    Text,
    decode_document,
    decode_output,
    gunzipped,
    is_archive,
    is_folder,
    read_bytes,
)
from railwright.base.hostlist import NOT_A_HOST
from railwright.base.limits import (
    DEEPEST_ARCHIVE,
    DEEPEST_FOLDER,
    LARGEST_FILE_BYTES,
    LARGEST_TOTAL_BYTES,
    MOST_FILES,
)
from railwright.base.sheet_reader.workbook import is_workbook, workbook_tabs
from railwright.readers.own_outputs import is_evidence, is_own_report
from railwright.readers.pickles import is_pickle, pickle_as_text
from railwright.readers.plans.sheet import is_plan
from railwright.readers.stamps import names_a_time
from railwright.readers.sysfs_tree import fold_sysfs

_DAMAGE = (
    zipfile.BadZipFile,
    tarfile.TarError,
    zlib.error,
    lzma.LZMAError,
    EOFError,
    OSError,
    ValueError,
    RuntimeError,
)
_LONGEST_TAR_PADDING = 2**20
_NUMBERED = re.compile(r"[A-Za-z]\D*\d.*|\d+(?:\.\d+){3}")  # as machines are named, or by their address
_CLUTTER = re.compile(r"(?:^|/)(?:\.[^/.]|__MACOSX/|~\$|Thumbs\.db$)")


@dataclass(frozen=True)
class Found:
    """A text, and the host that its folder names."""

    text: Text
    host: str


@dataclass
class Gathering:
    """Finds the texts under some paths, within limits on their total size and number."""

    unread: list[str] = field(default_factory=list)  # why, for each file inside a folder or an archive
    _bytes: int = 0
    _files: int = 0

    def texts(self, path: PathLike, *, several: bool = False) -> Iterator[Found]:
        """The texts at a path. A file in a folder may be unreadable, but the path itself may not.

        Of `several` paths, a folder without sub-folders is one host's.
        """
        if is_folder(path):
            members = list(self._walk(Path(path), "", 0))
            alone = several and not any("/" in name for name, _ in members)
            yield from self._members(str(path).rstrip("/"), members, Path(path).name if alone else "", 0)
        else:
            yield from self.content(str(path), read_bytes(path))

    def content(self, name: str, content: bytes, host: str = "", depth: int = 0) -> Iterator[Found]:
        if is_pickle(content):
            yield Found(pickle_as_text(content, name), host)
            return
        if not is_archive(content):
            text = decode_output(content, name)
            if not content.isascii() and is_plan(text):  # a plan is a document, and not a tool's output
                text = decode_document(content, name)
            yield Found(text, host)
            return
        if depth >= DEEPEST_ARCHIVE:
            raise _PastLimit(f"{name}: archives are nested more than {DEEPEST_ARCHIVE} deep.")
        try:
            members = list(
                self._unzip(name, content) if content.startswith(ZIP_MAGIC) else self._untar(name, content)
            )
        except _DAMAGE:
            raise RailwrightError(
                f"{name}: the archive is damaged, cut short or encrypted. Copy it again."
            ) from None
        inside = {member for member, _ in members}
        if is_workbook(inside):
            yield from (Found(tab.as_csv(), host) for tab in workbook_tabs(name, content))
        elif "manifest.json" in inside and "hosts/name.npy" in inside:
            raise RailwrightError(
                f"{name}: this is a saved fabric, and not a tool's output. `railwright show` reads it."
            )
        else:
            yield from self._members(name, members, host, depth + 1)

    def _count(self, name: str, size: int) -> None:
        self._bytes, self._files = self._bytes + size, self._files + 1
        for used, limit, words in (
            (size, LARGEST_FILE_BYTES, f"a file is larger than the limit of {LARGEST_FILE_BYTES >> 20} MiB"),
            (
                self._bytes,
                LARGEST_TOTAL_BYTES,
                f"the files unpack to more than the limit of {LARGEST_TOTAL_BYTES >> 30} GiB",
            ),
            (self._files, MOST_FILES, f"there are more than the limit of {counted(MOST_FILES, 'file')}"),
        ):
            if used > limit:
                raise _PastLimit(f"{name}: {words}.")

    def _unzip(self, name: str, content: bytes) -> Iterator[tuple[str, bytes]]:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            files = [member for member in archive.infolist() if not member.is_dir()]
            for member in files:
                self._count(name, member.file_size)
            for member in files:
                with archive.open(member) as file:
                    yield member.filename.replace("\\", "/"), file.read(member.file_size)

    def _untar(self, name: str, content: bytes) -> Iterator[tuple[str, bytes]]:
        with tarfile.open(fileobj=io.BytesIO(content)) as archive:
            for member in archive:
                self._count(name, member.size)
                if member.isfile() and (file := archive.extractfile(member)):
                    yield member.name.removeprefix("./").lstrip("/"), file.read()
            # tarfile takes a missing or broken header for the end. A whole archive ends in zeros.
            archive.fileobj.seek(archive.offset)
            end = archive.fileobj.read(_LONGEST_TAR_PADDING)
            if len(end) < tarfile.BLOCKSIZE or any(end):
                raise EOFError

    def _walk(self, folder: Path, prefix: str, depth: int) -> Iterator[tuple[str, bytes]]:
        """Links to folders are followed at the top alone: sysfs needs that much, and has loops below."""
        if depth > DEEPEST_FOLDER:
            raise _PastLimit(f"{folder}: folders are nested more than {DEEPEST_FOLDER} deep.")
        try:
            entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
        except OSError as error:
            self.unread.append(f"{folder}: cannot read it: {(error.strerror or '').lower()}.")
            return
        for entry in (entry for entry in entries if not _CLUTTER.search(entry.name)):
            try:
                if entry.is_dir(follow_symlinks=depth == 0):
                    yield from self._walk(Path(entry.path), f"{prefix}{entry.name}/", depth + 1)
                elif entry.is_file():
                    content = read_bytes(entry.path, is_input=is_evidence)
                    self._count(str(folder), len(content))
                    yield prefix + entry.name, content
            except _PastLimit:
                raise
            except (RailwrightError, OSError) as error:
                self.unread.append(str(error))

    def _members(self, name: str, members: list[tuple[str, bytes]], host: str, depth: int) -> Iterator[Found]:
        members = [(path, content) for path, content in members if not is_own_report(content)]
        members = fold_sysfs([member for member in members if not _CLUTTER.search(member[0])])
        parts = [PurePosixPath(path).parts for path, _ in members]
        # An archive often wraps its hosts' folders in one more.
        wrapped = depth > 0 and len({p[:1] for p in parts}) == 1 and any(len(p) > 2 for p in parts)
        paths = [(*filterfalse(names_a_time, p[1 if wrapped else 0 : -1]), p[-1]) for p in parts]
        groups = _groups(paths)
        for (path, content), (*folders, _) in zip(members, paths, strict=True):
            owner = host or (folders[1 if folders[0] in groups else 0] if folders else "")
            try:
                unpacked = gunzipped(content, f"{name}/{path}")
                self._count(name, len(unpacked) if unpacked is not content else 0)
                yield from self.content(f"{name}/{path}", unpacked, owner, depth)
            except _PastLimit:
                raise
            except RailwrightError as error:
                self.unread.append(str(error))


def _groups(paths: list[tuple[str, ...]]) -> set[str]:
    """The top folders, such as `switches`, that hold several machines' folders and no file of their own."""
    machines = defaultdict(set)  # by top folder and file
    for top, *rest in paths:
        if len(rest) > 1 and _NUMBERED.fullmatch(rest[0]) and not NOT_A_HOST.fullmatch(rest[0]):
            machines[top, *rest[1:]].add(rest[0])
    groups = {key[0] for key, names in machines.items() if len(names) > 1 and not _NUMBERED.fullmatch(key[0])}
    return groups - {path[0] for path in paths if len(path) == 2}


class _PastLimit(RailwrightError):
    """A limit was exceeded. This stops all reading, while other errors only skip one file."""
