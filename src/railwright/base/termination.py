"""Signals that end the process, and the cleaning up that comes first."""

import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

FATAL_HANDLERS: list[object] = [signal.SIG_DFL]  # which end the process, and run no `finally` block


class _Terminated(BaseException):
    """Unwinds the stack after a fatal signal, as `KeyboardInterrupt` would."""


@contextmanager
def cleanup_on_termination() -> Iterator[None]:
    """Let `finally` blocks remove their drafts before SIGINT, SIGTERM or SIGHUP ends the process.

    A signal that the program handles or ignores, as under nohup, is left alone.
    """
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    handlers = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)}
    fatal = {number: handler for number, handler in handlers.items() if handler in FATAL_HANDLERS}
    received: list[int] = []

    def unwind(number: int, _frame: object) -> None:
        if not received:  # a second signal must not cut the cleanup short
            received.append(number)
            raise _Terminated

    try:
        for number in fatal:
            signal.signal(number, unwind)
        yield
    finally:
        for number, handler in fatal.items():
            signal.signal(number, handler)
        if received:
            signal.raise_signal(received[0])
            raise SystemExit(128 + received[0])  # a container's first process survives the signal


@contextmanager
def sigint_blocked() -> Iterator[None]:
    """Hold back Ctrl-C. Threads and processes that start meanwhile inherit the block, and keep it."""
    if sys.platform == "win32":
        yield
        return
    usual = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, usual)


def start_thread(function: Callable[..., object], *arguments: object) -> threading.Thread:
    """Start a thread that ends with the process, and leaves SIGINT to the main thread."""
    thread = threading.Thread(target=function, args=arguments, daemon=True)
    with sigint_blocked():
        thread.start()
    return thread
