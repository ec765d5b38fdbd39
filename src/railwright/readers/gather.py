"""The texts in files, folders, archives and workbooks. Archives are never unpacked to disk."""

import bz2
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
from itertools import chain, filterfalse
from pathlib import Path, PurePosixPath
from typing import IO, Self, TypeAlias, cast

from railwright.base.errors import RailwrightError, counted
from railwright.base.files import (
    PACKED_TAR,
    ZIP_MAGIC,
    BlockFile,
    PathLike,
    Text,
    blocks_of,
    decode_document,
    decode_output,
    is_archive,
    is_folder,
    joined,
    note_input,
    opened,
    size_of,
    unpacked,
)
from railwright.base.hostlist import NOT_A_HOST
from railwright.base.limits import (
    DEEPEST_ARCHIVE,
    DEEPEST_FOLDER,
    LARGEST_LOG_BYTES,
    LARGEST_TOTAL_BYTES,
    MOST_FILES,
)
from railwright.base.progress import in_bytes
from railwright.base.sheet_reader.workbook import is_workbook, workbook_tabs
from railwright.readers.format import Excerpt
from railwright.readers.own_outputs import is_evidence, is_own_report
from railwright.readers.pickles import is_pickle, pickle_as_text
from railwright.readers.plans.sheet import is_plan
from railwright.readers.stamps import names_a_time
from railwright.readers.sysfs_tree import fold_sysfs

LONG_BYTES = 2**21  # from this size on, a log is sieved and a tar archive is streamed
_LONG_ZIP_BYTES = 2**27  # and a zip archive is read in place. Workbooks are smaller.
_STEP_BYTES = 256  # in memory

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
_DUMP_HEADER = b"#\n# Topology file: "
_NUMBERED = re.compile(r"[A-Za-z]\D*\d.*|\d+(?:\.\d+){3}")  # as machines are named, or by their address
_CLUTTER = re.compile(r"(?:^|/)(?:\.[^/.]|__MACOSX/|~\$|Thumbs\.db$)")


# A file as it is held: its unpacked bytes, a long log's excerpt, or a long archive's members.
_Content: TypeAlias = "bytes | Excerpt | list[tuple[str, _Content]]"


@dataclass(frozen=True)
class Found:
    """A text, and the host that its folder names."""

    text: Text
    host: str


@dataclass
class Gathering:
    """Finds the texts under some paths, within limits on their total size and number."""

    sieves_logs: bool = False  # a long log gives an `Excerpt`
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
            note_input(path)
            yield from self.content(str(path), self._file(path))

    def content(self, name: str, content: _Content, host: str = "", depth: int = 0) -> Iterator[Found]:
        if isinstance(content, Excerpt):
            yield Found(content, host)
            return
        if isinstance(content, list):
            yield from self._members(name, content, host, depth + 1)
            return
        if is_pickle(content):
            yield Found(pickle_as_text(content, name), host)
            return
        if not is_archive(content):
            text = decode_output(content, name)
            if not content.isascii() and is_plan(text):  # a plan is a document, and not a tool's output
                text = decode_document(content, name)
            yield Found(text, host)
            return
        members = self._archive(name, io.BytesIO(content), content, depth)
        inside = {member for member, _ in members}
        if is_workbook(inside):
            yield from (Found(tab.as_csv(), host) for tab in workbook_tabs(name, content))
        elif "manifest.json" in inside and "hosts/name.npy" in inside:
            raise RailwrightError(
                f"{name}: this is a saved fabric, and not a tool's output. `railwright show` reads it."
            )
        else:
            yield from self._members(name, members, host, depth + 1)

    def _file(self, path: PathLike) -> _Content:
        with opened(path) as file:
            size = size_of(file)
            if size > _LONG_ZIP_BYTES:
                start = file.read(len(ZIP_MAGIC))
                file.seek(0)
                if start == ZIP_MAGIC:
                    return self._archive(str(path), file, start, 0)
            blocks = blocks_of(file)
            if not 0 < size < LONG_BYTES:
                blocks = in_bytes(blocks, f"Reading {path}", size or None)
            return self._load(str(path), blocks, size, 0)

    def _load(self, name: str, blocks: Iterator[bytes], size: int, depth: int) -> _Content:
        """Read a file once, from its start. `size` is that of its blocks, or 0 if that is not known."""
        blocks, head = unpacked(blocks, name), b""
        while len(head) < LONG_BYTES and (block := next(blocks, b"")):
            head += block
        blocks = chain([head], blocks)
        content: _Content
        if len(head) < LONG_BYTES:
            content = head
        elif is_archive(head) and not head.startswith(ZIP_MAGIC):
            return self._archive(name, cast("IO[bytes]", BlockFile(blocks)), head, depth)
        elif self.sieves_logs and _is_log(head, name):
            from railwright.readers.logs.sieve import sieve  # Numba is slow to import

            content = sieve(_within_limit(blocks, name), name)
            self._count(
                name, len(content.content) + _STEP_BYTES * sum(map(len, content.repeats.steps.values()))
            )
            return content
        else:
            content = joined(blocks, name, size)
        self._count(name, len(content))
        return content

    def _count(self, name: str, size: int = 0, files: int = 0) -> None:
        self._bytes, self._files = self._bytes + size, self._files + files
        for used, limit, words in (
            (
                self._bytes,
                LARGEST_TOTAL_BYTES,
                f"the files unpack to more than the limit of {LARGEST_TOTAL_BYTES >> 30} GiB",
            ),
            (self._files, MOST_FILES, f"there are more than the limit of {counted(MOST_FILES, 'file')}"),
        ):
            if used > limit:
                raise _PastLimit(f"{name}: {words}.")

    def _archive(self, name: str, file: IO[bytes], start: bytes, depth: int) -> list[tuple[str, _Content]]:
        if depth >= DEEPEST_ARCHIVE:
            raise _PastLimit(f"{name}: archives are nested more than {DEEPEST_ARCHIVE} deep.")
        members = []
        try:
            if start.startswith(PACKED_TAR):
                file = bz2.BZ2File(file) if start.startswith(b"BZh") else lzma.LZMAFile(file)  # noqa: SIM115
            unpack = self._unzip if start.startswith(ZIP_MAGIC) else self._untar
            for path, member, size in unpack(name, file):
                try:
                    members.append((path, self._load(f"{name}/{path}", blocks_of(member), size, depth + 1)))
                except _PastLimit:
                    raise
                except RailwrightError as error:
                    if not _CLUTTER.search(path):
                        self.unread.append(str(error))
        except _DAMAGE:
            raise RailwrightError(
                f"{name}: the archive is damaged, cut short or encrypted. Copy it again."
            ) from None
        return members

    def _unzip(self, name: str, file: IO[bytes]) -> Iterator[tuple[str, IO[bytes], int]]:
        with zipfile.ZipFile(file) as archive:
            members = [member for member in archive.infolist() if not member.is_dir()]
            self._count(name, files=len(members))
            for member in members:
                with archive.open(member) as inner:
                    yield member.filename.replace("\\", "/"), inner, member.file_size

    def _untar(self, name: str, file: IO[bytes]) -> Iterator[tuple[str, IO[bytes], int]]:
        with tarfile.open(fileobj=file, mode="r|", bufsize=2**16, tarinfo=_StrictHeader) as archive:
            for member in archive:
                self._count(name, files=1)
                if member.isfile() and (inner := archive.extractfile(member)):
                    yield member.name.removeprefix("./").lstrip("/"), inner, member.size
            if any(archive.fileobj.read(_LONGEST_TAR_PADDING)):
                raise EOFError

    def _walk(self, folder: Path, prefix: str, depth: int) -> Iterator[tuple[str, _Content]]:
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
                    self._count(str(folder), files=1)
                    content: _Content = b""
                    try:
                        content = self._file(entry.path)
                    finally:  # an input that cannot be read must not be lost either
                        if not isinstance(content, bytes) or is_evidence(content):
                            note_input(entry.path)
                    yield prefix + entry.name, content
            except _PastLimit:
                raise
            except (RailwrightError, OSError) as error:
                self.unread.append(str(error))

    def _members(
        self, name: str, members: list[tuple[str, _Content]], host: str, depth: int
    ) -> Iterator[Found]:
        members = fold_sysfs(
            [
                (path, content)
                for path, content in members
                if not _CLUTTER.search(path) and not (isinstance(content, bytes) and is_own_report(content))
            ]
        )
        parts = [PurePosixPath(path).parts for path, _ in members]
        # An archive often wraps its hosts' folders in one more.
        wrapped = depth > 0 and len({p[:1] for p in parts}) == 1 and any(len(p) > 2 for p in parts)
        paths = [(*filterfalse(names_a_time, p[1 if wrapped else 0 : -1]), p[-1]) for p in parts]
        groups = _groups(paths)
        for (path, content), (*folders, _) in zip(members, paths, strict=True):
            owner = host or (folders[1 if folders[0] in groups else 0] if folders else "")
            try:
                yield from self.content(f"{name}/{path}", content, owner, depth)
            except _PastLimit:
                raise
            except RailwrightError as error:
                self.unread.append(str(error))


class _StrictHeader(tarfile.TarInfo):
    """tarfile takes a missing or broken header for the end. A whole archive ends in zeros."""

    @classmethod
    def frombuf(cls, buf: bytes | bytearray, encoding: str, errors: str) -> Self:
        try:
            return super().frombuf(buf, encoding, errors)
        except tarfile.HeaderError:
            if buf != bytes(tarfile.BLOCKSIZE):
                raise EOFError from None
            raise


def _is_log(start: bytes, name: str) -> bool:
    if is_own_report(start) or start.startswith(_DUMP_HEADER):
        return False
    from railwright.readers.logs.markers import is_log  # imports every parser, which a dump does not need

    return is_log(start, name)


def _within_limit(blocks: Iterator[bytes], name: str) -> Iterator[bytes]:
    size = 0
    for block in blocks:
        size += len(block)
        if size > LARGEST_LOG_BYTES:
            raise _PastLimit(f"{name}: a log is larger than the limit of {LARGEST_LOG_BYTES >> 30:,} GiB.")
        yield block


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
