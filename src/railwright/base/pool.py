"""Worker processes on this machine.

Workers are fresh interpreters, started by loky. `multiprocessing` would either fork, which is unsafe beside a
status line's thread, or import the caller's script again, which needs a main guard.
"""

import logging
import multiprocessing
import os
import pickle
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, Future
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection
from typing import Any, Generic, TypeVar

from railwright.base.errors import RailwrightError
from railwright.base.termination import sigint_blocked, start_thread

T = TypeVar("T")

_MOST_BY_DEFAULT = 8
_BYTES_EACH = 2**31
_FOR_ALL_CHILDREN = {  # the workers, and the process that loky starts to track their semaphores
    "PYTHONSAFEPATH": "1",  # import nothing from the current folder, which may hold evidence
    "PYTHONWARNINGS": "ignore:resource_tracker",  # after a signal, remove the semaphores without a warning
}


class WorkerDied(RailwrightError):
    """A worker ended before it gave a result. The pool replaces it."""


class CannotStart(RailwrightError):
    """This machine does not let a worker start."""


def usual_workers() -> int:
    """The default number of workers: one per core, if memory allows. A daemonic process may have none."""
    if multiprocessing.current_process().daemon:
        return 0
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    with suppress(AttributeError, ValueError, OSError):
        cores = min(cores, os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") // _BYTES_EACH)
    return max(1, min(cores, _MOST_BY_DEFAULT))


@dataclass(frozen=True)
class Call(Generic[T]):
    """A call that a worker was given."""

    future: "Future[bytes]"
    worker_started: "Future[int]"

    def result(self) -> T:
        """Waits for it. Raises what the function raised, `WorkerDied` or `CannotStart`."""
        try:
            result: T = pickle.loads(self.future.result())
        except BrokenExecutor:
            if self.worker_started.exception():
                raise CannotStart("a worker ended as it started.") from None
            raise WorkerDied("a worker died.") from None
        return result


class _Worker:
    """An executor of one process, as an executor loses all its calls when any of its processes dies."""

    def __init__(self, to_parent: Connection) -> None:
        from loky import ProcessPoolExecutor  # slow to import, and most commands need no pool

        settings = {
            "PYTHONPATH": os.pathsep.join(map(str, sys.path)),
            "OPENBLAS_NUM_THREADS": "1",
            "LOKY_MAX_MEMORY_LEAK_SIZE": "1e18",  # or it restarts a worker that keeps a large fabric
        }
        with _environment(_FOR_ALL_CHILDREN):
            self.executor = ProcessPoolExecutor(1, initializer=_serve, initargs=(to_parent,), env=settings)
            with sigint_blocked():  # Ctrl-C is for the parent, which then ends its workers
                self.started = self.executor.submit(os.getpid)
        self.futures: list[Future[bytes]] = []

    def load(self) -> int:
        self.futures = [future for future in self.futures if not future.done()]
        return len(self.futures)


class Pool:
    """Up to `size` workers, started as they are needed. `close` ends them at once, and so does our death.

    What they log to the `railwright` logger is logged here, once for each message.
    """

    def __init__(self, size: int) -> None:
        self.size = size
        self._workers: list[_Worker] = []
        from_workers, self._to_parent = multiprocessing.Pipe()
        start_thread(_relay_log, from_workers)

    def submit(self, function: Callable[..., T], *arguments: object) -> Call[T]:
        """Give a call to the least busy worker. Up to `size` calls each have a worker to themselves."""
        while True:
            worker = self._least_busy()
            try:
                future = worker.executor.submit(_pickled_result, function, *arguments)
            except BrokenExecutor:
                self._stop(worker)
                if worker.started.exception():
                    raise CannotStart("a worker ended as it started.") from None
            else:
                worker.futures.append(future)
                return Call(future, worker.started)

    def _least_busy(self) -> _Worker:
        if len(self._workers) < self.size and all(worker.load() for worker in self._workers):
            try:
                self._workers.append(_Worker(self._to_parent))
            except (OSError, NotImplementedError) as error:
                raise CannotStart(f"cannot start a worker: {error}.") from None
        return min(self._workers, key=_Worker.load)

    def _stop(self, worker: _Worker) -> None:
        worker.executor.shutdown(kill_workers=True)
        self._workers.remove(worker)

    def stop_workers(self) -> None:
        """Free their memory. Later calls start new ones."""
        for worker in list(self._workers):
            self._stop(worker)

    def close(self) -> None:
        self.stop_workers()
        self._to_parent.close()


@contextmanager
def _environment(settings: dict[str, str]) -> Iterator[None]:
    """Set variables for the processes that start meanwhile."""
    before = {name: os.environ[name] for name in settings if name in os.environ}
    os.environ.update(settings)
    try:
        yield
    finally:
        for name in settings:
            os.environ.pop(name, None)
        os.environ.update(before)


def _relay_log(from_workers: Connection) -> None:
    seen = set()
    with from_workers, suppress(EOFError, OSError):
        while True:
            if (message := from_workers.recv()) not in seen:
                seen.add(message)
                logging.getLogger("railwright").info(message)


# The rest runs in the workers.


class _LogToParent(logging.Handler):
    def __init__(self, to_parent: Connection) -> None:
        super().__init__()
        self._to_parent = to_parent

    def emit(self, record: logging.LogRecord) -> None:
        self._to_parent.send(record.getMessage())


def _serve(to_parent: Connection) -> None:
    os.dup2(2, 1)  # a library that prints must not write into the command's results
    logger = logging.getLogger("railwright")
    logger.setLevel(logging.INFO)
    logger.addHandler(_LogToParent(to_parent))
    start_thread(_end_with_parent, to_parent)


def _end_with_parent(to_parent: Connection) -> None:
    """The parent sends nothing, so the wait ends only when the parent does, even by SIGKILL."""
    with suppress(EOFError, OSError):
        to_parent.recv()
    os._exit(0)


def _pickled_result(function: Callable[..., Any], *arguments: object) -> bytes:
    """Loky's own pickler calls into Python for each object, which is slow for millions of records."""
    return pickle.dumps(function(*arguments), pickle.HIGHEST_PROTOCOL)
