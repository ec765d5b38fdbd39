"""Reading files as people save them."""

import gzip
import io
import os
import re
import stat
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

import webencodings

from railwright.base.errors import EmptyFileError, RailwrightError
from railwright.base.limits import LARGEST_FILE_BYTES

PathLike: TypeAlias = str | os.PathLike[str]
FileId: TypeAlias = tuple[int, int]  # device and inode
ReadWatcher: TypeAlias = Callable[[FileId, PathLike], None]

ZIP_MAGIC = b"PK\x03\x04"

_OLD_OFFICE_MAGIC = b"\xd0\xcf\x11\xe0"
_PACKED_TAR = (b"BZh", b"\xfd7zXZ")
_GZIP_MAGIC = b"\x1f\x8b"
_SAMPLE_CHARACTERS = 8192
_TERMINAL_ESCAPE = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)|\([A-Z0-9])")
_CONTROL = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]")
_INVISIBLE = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u200b\ufeff]")
_PLAIN = bytes((9, 10, *range(32, 127)))
_LINE_END = re.compile(r"\r+\n|\r")
_BINARY_SHARE = 0.02  # of control characters; random bytes have ten times that

_read_watcher: ContextVar[ReadWatcher | None] = ContextVar("read_watcher", default=None)


@dataclass(frozen=True)
class Text:
    """A decoded file: lines end in a newline alone, and keep their numbers."""

    name: str
    content: str


def is_folder(path: PathLike) -> bool:
    """Whether a path is a folder. False if that cannot be told, so that reading it names the cause."""
    return os.path.isdir(path)  # noqa: PTH112  (pathlib raises for a long name, or without permission)


def is_archive(content: bytes) -> bool:
    """Whether the content is a zip or tar archive."""
    return content.startswith((ZIP_MAGIC, *_PACKED_TAR)) or content[257:262] == b"ustar"


def file_id(status: os.stat_result) -> FileId | None:
    """What all names of one file have in common. A folder, a device or a pipe has none."""
    return (status.st_dev, status.st_ino) if stat.S_ISREG(status.st_mode) else None


@contextmanager
def watching_reads(watcher: ReadWatcher) -> Iterator[None]:
    """Tell `watcher` of each input that this thread reads."""
    token = _read_watcher.set(watcher)
    try:
        yield
    finally:
        _read_watcher.reset(token)


def read_bytes(path: PathLike, *, is_input: Callable[[bytes], bool] = lambda content: True) -> bytes:
    """A file's content, unpacked if it is gzipped. Every input is read here, so that no output replaces one.

    `is_input` can exempt a file, by its content.
    """
    content, identity = b"", None
    try:
        status = Path(path).stat()
        identity = file_id(status)
        if status.st_size > LARGEST_FILE_BYTES:
            raise _too_large(path)
        with Path(path).open("rb") as file:
            content = _read_limited(file, path)
    except OSError as error:
        raise RailwrightError(f"{path}: cannot read it: {cause_of(error)}.") from None
    finally:  # an input that cannot be read must not be lost either
        if identity and (watcher := _read_watcher.get()) and is_input(content):
            watcher(identity, path)
    return gunzipped(content, path)


def gunzipped(content: bytes, path: PathLike) -> bytes:
    """The content, unpacked if it is gzipped."""
    if not content.startswith(_GZIP_MAGIC):
        return content
    try:
        return _read_limited(gzip.GzipFile(fileobj=io.BytesIO(content)), path)
    except (EOFError, OSError, zlib.error):
        raise RailwrightError(
            f"{path}: the gzip data is damaged or cut short. Copy the file again."
        ) from None


def _read_limited(file: io.BufferedIOBase, path: PathLike) -> bytes:
    content = io.BytesIO()
    while block := file.read(2**20):
        content.write(block)
        if content.tell() > LARGEST_FILE_BYTES:
            raise _too_large(path)
    return content.getvalue()


def _too_large(path: PathLike) -> RailwrightError:
    return RailwrightError(f"{path}: larger than the limit of {LARGEST_FILE_BYTES >> 20} MiB.")


def cause_of(error: OSError) -> str:
    """The system's words for an error, to end a message with."""
    return (error.strerror or str(error)).lower()


def decode_output(content: bytes, name: str) -> Text:
    """A tool's output as text. A character torn by the end of a log costs only that character."""
    _refuse_containers(content, name)
    characters, _ = webencodings.iter_decode([content], "utf-8")
    return _cleaned("".join(characters), name)


def decode_document(content: bytes, name: str) -> Text:
    """A spec or a sheet as text. Excel and Windows editors save these as cp1252 or UTF-16."""
    import charset_normalizer  # takes 40 ms, which commands that read no spec need not spend

    _refuse_containers(content, name)
    matches = charset_normalizer.from_bytes(
        content, cp_isolation=["utf_8", "cp1252", "utf_16"], threshold=1.0
    )
    if not matches:
        raise _not_text(name)
    # The library's own first choice for a short UTF-8 file with one € in it is cp1252.
    return _cleaned(str(max(matches, key=lambda match: match.encoding == "utf_8")), name)


def read_text(path: PathLike) -> Text:
    """The text of a spec, a job or another file that a person wrote."""
    return decode_document(read_bytes(path), str(path))


def _refuse_containers(content: bytes, name: str) -> None:
    if content.startswith(_OLD_OFFICE_MAGIC):
        raise RailwrightError(
            f"{name}: this is an old .xls workbook, or one with a password. Save it as .xlsx or CSV."
        )
    if content.startswith(ZIP_MAGIC):
        raise RailwrightError(
            f"{name}: this is a zip archive, such as a saved .fabric file, and text is needed here. "
            "`railwright show` reads a .fabric file."
        )


def _cleaned(text: str, name: str) -> Text:
    """The text without the characters that terminals, editors and web pages add."""
    text = _TERMINAL_ESCAPE.sub("", text)
    sample = text[:_SAMPLE_CHARACTERS]
    if len(_CONTROL.findall(sample)) > max(1, _BINARY_SHARE * len(sample)):
        raise _not_text(name)
    if "\r" in text:
        text = _LINE_END.sub("\n", text)
    if not text.isascii() or len(text.encode().translate(None, _PLAIN)):
        text = _INVISIBLE.sub("", text).replace("\xa0", " ")
    if not text or text.isspace():
        raise EmptyFileError(f"{name}: the file is empty.")
    return Text(name, text)


def _not_text(name: str) -> RailwrightError:
    return RailwrightError(
        f"{name}: this is binary data, or text in an encoding that is not read, such as UTF-16 without a "
        "byte order mark. Save it as UTF-8."
    )
