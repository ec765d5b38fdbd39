"""A line on standard error that says what long work is doing, if that is a terminal.

A thread draws it, so it moves while a kernel runs. Work that reports its progress gets a bar. Other work is
named by the package that the main thread is in. Any output erases the line first.
"""

import os
import stat
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from types import FrameType
from typing import Any

from railwright.base.progress import listening
from railwright.base.termination import start_thread

_PATIENCE_S = 1.0  # without output, before the line shows
_REDRAW_S = 0.2
_BAR_WIDTH = 20
_STAGES = {
    "numba": "Compiling kernels",
    "httpx": "Waiting for the server",
    "railwright.readers": "Reading",
    "railwright.snapshot": "Sorting the evidence",
    "railwright.design": "Designing",
    "railwright.routing": "Routing",
    "railwright.flows": "Solving flows",
    "railwright.collectives": "Predicting",
    "railwright.doctor": "Diagnosing",
    "railwright.verify": "Comparing",
    "railwright.exports": "Exporting",
    "railwright.report": "Writing the report",
    "railwright.probe.collect": "Collecting",
}


class _Line:
    """The line, and the work that it describes. `lock` is held while anything is written."""

    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.is_on = False
        self.started = self.last_output = time.monotonic()
        self.counts: dict[str, tuple[float, int, int | None]] = {}  # by work: its start, done and total
        self._drawn = 0  # characters

    def report(self, work: str, done: int, total: int | None) -> None:
        if done == total:
            self.counts.pop(work, None)
        else:
            started = self.counts[work][0] if work in self.counts else time.monotonic()
            self.counts[work] = started, done, total

    def draw_until(self, ended: threading.Event) -> None:
        while not ended.wait(_REDRAW_S):
            with self.lock, suppress(OSError):  # the terminal may have closed
                if self.is_on and time.monotonic() - self.last_output > _PATIENCE_S and _in_foreground():
                    text = self._text()[: (os.get_terminal_size(2).columns or 80) - 1]
                    os.write(2, f"\r{text.ljust(self._drawn)}".encode(errors="replace"))
                    self._drawn = len(text)

    def erase(self) -> None:
        if self._drawn:
            with suppress(OSError):
                os.write(2, b"\r" + b" " * self._drawn + b"\r")
            self._drawn = 0

    def _text(self) -> str:
        now = time.monotonic()
        clock = "{}:{:02}".format(*divmod(int(now - self.started), 60))
        for work, (started, done, total) in self.counts.copy().items():  # the outermost first
            if now - started > _PATIENCE_S and done:
                if total is None:
                    return f"{clock}  {work}  {done:,}"
                bar = ("#" * (_BAR_WIDTH * done // total)).ljust(_BAR_WIDTH, "-")
                return f"{clock}  {work}  {done:,}/{total:,}  [{bar}]"
        return f"{clock}  {_stage() or next(iter(self.counts.copy()), 'Working')}"


_line = _Line()


def _in_foreground() -> bool:
    try:
        return sys.platform == "win32" or os.tcgetpgrp(2) == os.getpgrp()
    except OSError:  # not our controlling terminal
        return True


def _stage() -> str | None:
    frame: FrameType | None = sys._current_frames()[threading.main_thread().ident or 0]
    stage = None
    while frame:
        caller = frame.f_back.f_code.co_filename if frame.f_back else ""
        if frame.f_code.co_name == "<module>" and "importlib" in caller:
            stage = None  # importing a package is not doing its work
        elif stage is None:
            module = frame.f_globals.get("__name__", "")
            stage = next((words for package, words in _STAGES.items() if module.startswith(package)), None)
        frame = frame.f_back
    return stage


class _Erasing:
    """A stream that erases the line before it writes."""

    def __init__(self, stream: Any) -> None:
        self._stream, self._is_terminal = stream, stream.isatty()

    def __getattr__(self, name: str) -> Any:
        value = getattr(self._stream, name)
        if name in ("write", "writelines", "flush"):
            return partial(self._erase_and, value)
        return _Erasing(value) if name == "buffer" else value

    def _erase_and(self, write: Callable[..., Any], *arguments: object) -> Any:
        with _line.lock:
            _line.erase()
            if arguments and not self._is_terminal:  # a pipe's reader, such as a pager, now has the terminal
                _line.is_on = False
            try:
                return write(*arguments)
            finally:
                _line.last_output = time.monotonic()


@contextmanager
def status_line() -> Iterator[None]:
    """Show the line during the work inside."""
    if not (sys.stderr and sys.stdout and sys.stderr.isatty()):
        yield
        return
    streams, ended = (sys.stdout, sys.stderr), threading.Event()
    sys.stderr = _Erasing(sys.stderr)
    if not stat.S_ISREG(os.fstat(1).st_mode):
        sys.stdout = _Erasing(sys.stdout)
    _line.is_on = True
    start_thread(_line.draw_until, ended)
    try:
        with listening(_line.report):
            yield
    finally:
        ended.set()
        hide()
        sys.stdout, sys.stderr = streams


def hide() -> None:
    """Erase the line and draw it no more. This does not wait for a write that is stuck."""
    _line.is_on = False
    if _line.lock.acquire(timeout=_REDRAW_S):
        _line.erase()
        _line.lock.release()


@contextmanager
def prompting() -> Iterator[None]:
    """Hide the line while the user types. Its clock starts again with their answer."""
    was_on = _line.is_on
    hide()
    try:
        yield
    finally:
        _line.started = _line.last_output = time.monotonic()
        _line.is_on = was_on
