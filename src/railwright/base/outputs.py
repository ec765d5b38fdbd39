"""The one writer of output files: whole or not at all, and never over an input or another output.

No caller lists its inputs. Inside `one_run`, every file that `files.read_bytes` opens is noted by its
device and inode, so a link or another spelling of the path is still the same file.
"""

import os
import secrets
import shutil
import stat
import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO, TypeAlias, cast

from railwright.base.errors import RailwrightError
from railwright.base.files import FileId, PathLike, cause_of, file_id, is_folder, watching_reads
from railwright.base.termination import cleanup_on_termination

Content: TypeAlias = bytes | Callable[[BinaryIO], None]  # or a function that writes it

_MOST_LINKS = 40  # as in Linux


@dataclass
class _Output:
    path: PathLike
    option: str  # empty where no option names it
    replaces: FileId | None
    is_written: bool = False


@dataclass
class _Run:
    inputs: dict[FileId, PathLike] = field(default_factory=dict)
    outputs: dict[str, _Output] = field(default_factory=dict)  # by real path

    def note_input(self, identity: FileId, path: PathLike) -> None:
        self.inputs.setdefault(identity, path)
        if output := self.output_over(identity):
            raise _InputIsOutput(_is_an_input(output.path, path))

    def output_over(self, identity: FileId | None) -> _Output | None:
        waiting = (output for output in self.outputs.values() if not output.is_written)
        return next((output for output in waiting if identity and output.replaces == identity), None)


class _InputIsOutput(Exception):
    """Not a `RailwrightError`, which a reader would take for one bad file and carry on."""


_current_run: ContextVar[_Run | None] = ContextVar("current_run", default=None)


@contextmanager
def one_run() -> Iterator[None]:
    """A command, or a library call that both reads and writes. A nested run joins the outer one."""
    if _current_run.get():
        yield
        return
    token = _current_run.set(run := _Run())
    try:
        with watching_reads(run.note_input):
            yield
    except _InputIsOutput as error:
        raise RailwrightError(str(error)) from None
    finally:
        _current_run.reset(token)


def reserve(path: PathLike, option: str = "", *, may_be_folder: bool = False) -> None:
    """Announce an output before the work starts, and refuse one that cannot or must not be written.

    From now on, reading that file ends the run. `option` tells this output from the run's others.
    """
    _reserved(path, option, may_be_folder)


def _reserved(path: PathLike, option: str = "", may_be_folder: bool = False) -> _Output:
    if not str(path):
        raise RailwrightError("the name of the output is empty.")
    run = _current_run.get() or _Run()
    with _explained(path):
        status = _status(path)
    real, identity = os.path.realpath(path), file_id(status) if status else None
    if identity and identity in run.inputs:
        raise RailwrightError(_is_an_input(path, run.inputs[identity]))
    other = run.outputs.get(real) or run.output_over(identity)
    if other and real != os.devnull and (other.is_written or option not in ("", other.option)):
        raise RailwrightError(
            f"{path} is also the file of {other.option or 'another output'}. Give each output its own name."
        )
    folder = Path(real).parent
    if status is None and not (may_be_folder or folder.is_dir() or str(folder) in run.outputs):
        raise _cannot_write(path, "its folder does not exist")
    if not may_be_folder and (is_folder(path) or str(path).endswith(os.sep)):
        raise _cannot_write(path, "it names a folder")
    if status and identity and _descriptor(path) is None and _is_read_only(path, status):
        raise _cannot_write(path, "it is read-only")
    return run.outputs.setdefault(real, other or _Output(path, option, identity))


def _status(path: PathLike) -> os.stat_result | None:
    try:
        return Path(path).stat()
    except FileNotFoundError:
        return None


def _is_read_only(path: PathLike, status: os.stat_result) -> bool:
    """The mode counts too, because root has access to everything."""
    return not (status.st_mode & stat.S_IWUSR and os.access(path, os.W_OK))


def _descriptor(path: PathLike) -> int | None:
    """The open file of this process that a path such as /dev/stdout or /dev/fd/3 stands for."""
    step = Path(path)
    for _ in range(_MOST_LINKS):
        if step.name.isdecimal() and os.path.realpath(step.parent) == os.path.realpath("/dev/fd"):
            return int(step.name)
        if not step.is_symlink():
            break
        step = step.parent / step.readlink()
    return None


def _is_an_input(output: PathLike, read_as: PathLike) -> str:
    alias = "" if Path(output) == Path(read_as) else f" (read as {read_as})"
    return f"{output} is an input{alias}, and would be lost. Give the output another name."


def _cannot_write(path: PathLike, cause: str) -> RailwrightError:
    return RailwrightError(f"{path}: cannot write it: {cause}.")


@contextmanager
def _explained(path: PathLike) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise _cannot_write(path, cause_of(error)) from None


@contextmanager
def writing(path: PathLike) -> Iterator[BinaryIO]:
    """A file to write, whose content reaches `path` only once it is complete."""
    output = _reserved(path)
    with cleanup_on_termination(), _explained(path):
        status = _status(path)
        is_stream = _descriptor(path) is not None or (status and not stat.S_ISREG(status.st_mode))
        with _appending(path) if is_stream else _replacing(Path(path).resolve(), status) as file:
            yield file
    output.is_written = True


@contextmanager
def _replacing(target: Path, old: os.stat_result | None) -> Iterator[BinaryIO]:
    draft = target.with_name(f".railwright-{secrets.token_hex(6)}.tmp")
    try:
        with draft.open("xb") as file:
            if old:
                with suppress(OSError):  # only root may give a file away, and some mounts have no modes
                    draft.chmod(stat.S_IMODE(old.st_mode))
                    os.chown(draft, old.st_uid, old.st_gid)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def _appending(path: PathLike) -> Iterator[BinaryIO]:
    """For a device, a pipe or an open file. The draft lets a zip archive's writer seek."""
    with tempfile.TemporaryFile() as draft:
        yield cast(BinaryIO, draft)
        draft.seek(0)
        sys.stdout.flush()
        descriptor = _descriptor(path)  # opening /dev/stdout again would lose its place in a file
        with Path(path).open("wb") if descriptor is None else open(descriptor, "wb", closefd=False) as stream:
            shutil.copyfileobj(draft, stream)


def write_files(contents: Mapping[str, Content]) -> None:
    """Write several files, by path. All are complete before the first takes its place."""
    for path in contents:
        reserve(path)
    with ExitStack() as stack:
        for path, content in contents.items():
            file = stack.enter_context(writing(path))
            if isinstance(content, bytes):
                file.write(content)
            else:
                content(file)
            file.flush()


def write_folder(folder: PathLike, contents: Mapping[str, Content]) -> list[str]:
    """Write files into a folder, by name, and return their paths. Other files in the folder stay."""
    files = {str(Path(folder, name)): content for name, content in contents.items()}
    with cleanup_on_termination(), _explained(folder):
        is_new = not Path(folder).is_dir()
        try:
            Path(folder).mkdir(exist_ok=True)
            write_files(files)
        except BaseException:
            if is_new:
                with suppress(OSError):
                    Path(folder).rmdir()
            raise
    return list(files)


@contextmanager
def creating(target: Path) -> Iterator[Path]:
    """A path at which to draft a new file or folder. It becomes `target` once it is complete.

    The draft lies in `.NAME.partial`, as collector.sh's does, which keeps out any other writer of `target`.
    """
    lock = target.with_name(f".{target.name}.partial")
    with cleanup_on_termination(), _explained(target):
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            lock.mkdir()
        except FileExistsError:
            raise RailwrightError(
                f"another collector is writing {target}. If none is, remove {lock}."
            ) from None
        try:
            yield lock / target.name
            (lock / target.name).rename(target)
        finally:
            shutil.rmtree(lock, ignore_errors=True)
