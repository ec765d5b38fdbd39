"""The decorator for hot loops.

A kernel takes arrays, scalars and tuples of them. It unpacks a tuple by position, and calls no kernel in
another file: Numba's disk cache notices a change only in the kernel's own file. The hottest view their
indices as unsigned, which spares the test for a negative index and halves their time.
"""

import logging
import pickle
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Any, TypeVar, cast

from numba import njit
from numba.core import event, serialize
from numba.core.caching import FunctionCache, IndexDataCacheFile
from numba.core.runtime import rtsys

F = TypeVar("F", bound=Callable[..., Any])


def kernel(function: F) -> F:
    """Compile a function on first use, and keep the machine code on disk where that is possible."""
    dispatcher = njit(nogil=True)(function)
    with suppress(RuntimeError):  # no folder to cache in can be written
        dispatcher._cache = _CheckedCache(function)  # cache=True would put a FunctionCache there
    return cast(F, dispatcher)


class _CheckedCache(FunctionCache):  # type: ignore[misc]
    """Numba's disk cache, for which damage or a full disk only means compiling again."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._cache_file: _CheckedFiles = _CheckedFiles(self._cache_file)

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        """Numba's own first imports all that it can compile, which takes longer than loading the kernels."""
        rtsys.initialize(target_context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(sig, target_context)


class _CheckedFiles:
    """One kernel's cache files. Entries carry a checksum, as damaged machine code would load and run."""

    def __init__(self, files: IndexDataCacheFile) -> None:
        self._files = files

    def load(self, key: object) -> Any:
        try:
            if (entry := self._files.load(key)) is None:
                return None
            checksum, pickled = entry
            if checksum == zlib.crc32(pickled):
                return pickle.loads(pickled)
        except Exception:  # a damaged pickle can raise anything
            self.flush()
        return None

    def save(self, key: object, compiled: object) -> None:
        pickled = serialize.dumps(compiled)
        with suppress(Exception):  # the disk is full, or a damaged index could not be replaced
            self._files.save(key, (zlib.crc32(pickled), pickled))

    def flush(self) -> None:
        with suppress(OSError):
            self._files.flush()


@cache
def _say_compiling() -> None:
    logging.getLogger("railwright").info("Compiling kernels. This takes some seconds, on the first run only.")


class _CompileNotice(event.Listener):  # type: ignore[misc]
    def on_start(self, started: Any) -> None:
        if started.data["dispatcher"].py_func.__module__.startswith("railwright."):
            _say_compiling()

    def on_end(self, ended: Any) -> None:
        """Numba requires this method; the end of a compilation needs no notice."""


event.register("numba:compile", _CompileNotice())
