"""Reading files as people save them."""

import gzip
import io
import os
import re
import stat
import sys
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from itertools import chain, repeat
from pathlib import Path
from typing import IO, TypeAlias

import webencodings

from railwright.base.errors import EmptyFileError, RailwrightError
from railwright.base.limits import LARGEST_FILE_BYTES

PathLike: TypeAlias = str | os.PathLike[str]
FileId: TypeAlias = tuple[int, int]  # device and inode
ReadWatcher: TypeAlias = Callable[[FileId, PathLike], None]

ZIP_MAGIC = b"PK\x03\x04"
PACKED_TAR = (b"BZh", b"\xfd7zXZ")
STANDARD_INPUT = "-"

_BLOCK_BYTES = 2**20
_LONGEST_HELD_LINE = 2**22  # characters of a streamed line. A longer one loses its middle.
_OLD_OFFICE_MAGIC = b"\xd0\xcf\x11\xe0"
_GZIP_MAGIC = b"\x1f\x8b"
_SAMPLE_CHARACTERS = 8192
_TERMINAL_ESCAPE = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)|\([A-Z0-9])")
_CONTROL = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]")
_INVISIBLE = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u200b\ufeff]")
_PLAIN = bytes((9, 10, *range(32, 127)))
_CRLF = re.compile(r"\r(?<!\r\r)\r*+\n")
_BINARY_SHARE = 0.02  # of control characters; random bytes have ten times that

_read_watcher: ContextVar[ReadWatcher | None] = ContextVar("read_watcher", default=None)


@dataclass(frozen=True)
class Text:
    """A decoded file, whose lines end in a newline alone."""

    name: str
    content: str
    # Of the lines in the file, if they are not 1, 2, 3... Each redraw of a progress bar is a line here,
    # with the number that `grep -n` gives it.
    numbers: Sequence[int] = ()


class DamagedGzip(RailwrightError):
    """A gzipped file ends early, or its data is wrong."""


def is_folder(path: PathLike) -> bool:
    """Whether a path is a folder. False if that cannot be told, so that reading it names the cause."""
    return os.path.isdir(path)  # noqa: PTH112  (pathlib raises for a long name, or without permission)


def is_archive(content: bytes) -> bool:
    """Whether the content is a zip or tar archive."""
    return content.startswith((ZIP_MAGIC, *PACKED_TAR)) or content[257:262] == b"ustar"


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


def note_input(path: PathLike) -> None:
    """Declare that a file is an input, so that no output replaces it."""
    if watcher := _read_watcher.get():
        with suppress(OSError):
            if identity := file_id(os.fstat(0) if path == STANDARD_INPUT else Path(path).stat()):
                watcher(identity, path)


@contextmanager
def opened(path: PathLike) -> Iterator[IO[bytes]]:
    """A file or standard input, open for reading. Its reader must call `note_input`."""
    try:
        if path == STANDARD_INPUT and sys.stdin:
            yield sys.stdin.buffer
        else:
            with Path(path).open("rb") as file:
                yield file
    except OSError as error:
        raise RailwrightError(f"{path}: cannot read it: {cause_of(error)}.") from None


def read_bytes(path: PathLike) -> bytes:
    """An input's content, unpacked if it is gzipped."""
    note_input(path)
    with opened(path) as file:
        return joined(unpacked(blocks_of(file), path), path, size_of(file))


def size_of(file: IO[bytes]) -> int:
    """The bytes in an open file. 0 if that is not known, as for a pipe."""
    try:
        return os.fstat(file.fileno()).st_size
    except OSError:
        return 0


def blocks_of(file: IO[bytes]) -> Iterator[bytes]:
    """The rest of an open file, in blocks."""
    return iter(lambda: file.read(_BLOCK_BYTES), b"")


def unpacked(blocks: Iterator[bytes], path: PathLike) -> Iterator[bytes]:
    """The blocks, unpacked if they are gzipped. All that precedes any damage is given before the error."""
    first = next(blocks, b"")
    if not first.startswith(_GZIP_MAGIC):
        yield from chain([first], blocks)
        return
    file = gzip.GzipFile(fileobj=BlockFile(chain([first], blocks)))
    try:
        yield from iter(lambda: file.read1(_BLOCK_BYTES), b"")
    except (EOFError, gzip.BadGzipFile, zlib.error):
        raise DamagedGzip(f"{path}: the gzip data is damaged or cut short. Copy the file again.") from None


class BlockFile(io.RawIOBase):
    """Blocks as a file that is read once, from its start."""

    def __init__(self, blocks: Iterable[bytes]) -> None:
        self._blocks, self._block = filter(None, blocks), io.BytesIO()

    def read(self, size: int = -1) -> bytes:
        data = self._block.read(size)
        while len(data) != size and (block := next(self._blocks, None)):
            self._block = io.BytesIO(block)
            data += self._block.read(size - len(data))
        return data


def joined(blocks: Iterable[bytes], path: PathLike, size_bytes: int = 0) -> bytes:
    """A file's blocks as one, within the limit. A size that is known beforehand is refused at once."""
    if size_bytes > LARGEST_FILE_BYTES:
        raise _too_large(path)
    content = io.BytesIO()
    for block in blocks:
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


def decode_stream(blocks: Iterable[bytes], name: str) -> Iterator[Text]:
    """A long output as texts of whole lines, cleaned and numbered as `decode_output` would."""
    characters, _ = webencodings.iter_decode(blocks, "utf-8")
    held, first = "", 1
    for piece in characters:
        held += piece
        if len(held) < _BLOCK_BYTES:
            continue
        # A carriage return ends a line only once it is known that no newline follows.
        end = held.rfind("\n") + 1 or held.rstrip("\r").rfind("\r") + 1
        if end:
            text, held = held[:end], held[end:]
            lines = _in_lines(_TERMINAL_ESCAPE.sub("", text), name, first)
            first += text.count("\n")
            yield Text(name, lines.content[:-1], lines.numbers[:-1])
        elif len(held) > _LONGEST_HELD_LINE:
            held = f"{held[:_BLOCK_BYTES]} ... {held[-_BLOCK_BYTES:]}"
    yield _in_lines(_TERMINAL_ESCAPE.sub("", held), name, first)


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
    if "\x1b" in text:
        text = _TERMINAL_ESCAPE.sub("", text)
    sample = text[:_SAMPLE_CHARACTERS]
    if len(_CONTROL.findall(sample)) > max(1, _BINARY_SHARE * len(sample)):
        raise _not_text(name)
    if "\r" in text and "\n" not in text.rstrip():  # as old Macs end their lines
        text = text.replace("\r", "\n")
    lines = _in_lines(text, name, 1)
    if not lines.content or lines.content.isspace():
        raise EmptyFileError(f"{name}: the file is empty.")
    return Text(name, lines.content) if isinstance(lines.numbers, range) else lines


def _in_lines(text: str, name: str, first: int) -> Text:
    """The text with plain line ends and no invisible characters. Its first line has the number `first`."""
    if "\r" in text:
        text = _CRLF.sub("\n", text)
    numbers: Sequence[int] = range(first, first + text.count("\n") + 1)
    if "\r" in text:
        redraws = (line.count("\r") + 1 for line in text.split("\n"))
        numbers = list(chain.from_iterable(map(repeat, numbers, redraws)))
        text = text.replace("\r", "\n")
    unusual = text.encode().translate(None, _PLAIN).decode()
    for character in set(_INVISIBLE.findall(unusual)):
        text = text.replace(character, "")
    return Text(name, text.replace("\xa0", " "), numbers)


def _not_text(name: str) -> RailwrightError:
    return RailwrightError(
        f"{name}: this is binary data, or text in an encoding that is not read, such as UTF-16 without a "
        "byte order mark. Save it as UTF-8."
    )
