"""Ctrl-C ends the process at once, as SIGTERM does, and only `cleanup_on_termination` delays that.

`KeyboardInterrupt` would not do. Python raises it only once a kernel or a NumPy call has returned, Numba's
compiler can swallow it, and unwinding waits for threads and frees every object. So a thread, which the signal
wakes through a pipe, ends the process if the main thread is busy.
"""

import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import NoReturn

from railwright.base.termination import FATAL_HANDLERS, start_thread
from railwright.cli import status

INTERRUPTED = 130  # as shells report SIGINT

_advice: list[str] = []
_exiting = threading.RLock()


def exit_on_ctrl_c() -> None:
    """Take over SIGINT, unless it is ignored, as in a script's background job."""
    if sys.platform == "win32" or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        return
    signals, wakeup = os.pipe()
    os.set_blocking(wakeup, False)
    FATAL_HANDLERS.append(_exit)
    signal.signal(signal.SIGINT, _exit)
    signal.set_wakeup_fd(wakeup, warn_on_full_buffer=False)
    start_thread(_watch, signals)


def _watch(signals: int) -> None:
    while numbers := os.read(signals, 64):
        if signal.SIGINT in numbers and signal.getsignal(signal.SIGINT) is _exit:
            _exit()


def _exit(*_signal: object) -> NoReturn:
    with _exiting:  # the first thread to come does it
        try:
            status.hide()
            if multiprocessing := sys.modules.get("multiprocessing.process"):
                for worker in multiprocessing.active_children():
                    with suppress(OSError):
                        os.kill(worker.pid, signal.SIGKILL)
            os.write(2, "\n".join(["", "Interrupted.", *_advice, ""]).encode(errors="backslashreplace"))
        finally:
            os._exit(INTERRUPTED)


@contextmanager
def advising(advice: str) -> Iterator[None]:
    """Print `advice` if Ctrl-C stops the work inside."""
    _advice.append(advice)
    try:
        yield
    finally:
        _advice.pop()


@contextmanager
def raising_keyboard_interrupt() -> Iterator[None]:
    """For a dialogue, which Ctrl-C ends with what is known."""
    if signal.getsignal(signal.SIGINT) is not _exit:
        yield
        return
    signal.signal(signal.SIGINT, signal.default_int_handler)
    wakeup = signal.set_wakeup_fd(-1)
    try:
        yield
    finally:
        signal.set_wakeup_fd(wakeup, warn_on_full_buffer=False)
        signal.signal(signal.SIGINT, _exit)
