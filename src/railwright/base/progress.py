"""Long work reports how far it is. Library code never prints, so a caller has to listen."""

from collections.abc import Callable, Iterable, Iterator, Sized
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeAlias, TypeVar

T = TypeVar("T")
Listener: TypeAlias = Callable[[str, int, int | None], None]  # the work, how much is done, and of how much

_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)


@contextmanager
def listening(listener: Listener | None) -> Iterator[None]:
    """Send the progress of the work inside to `listener`."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


def in_bytes(blocks: Iterable[bytes], work: str, total_bytes: int | None) -> Iterator[bytes]:
    """Yield the blocks of a file and report progress, in megabytes."""
    listener, done = _listener.get() or (lambda *_: None), 0
    work, total = f"{work}, MB", total_bytes and total_bytes // 10**6
    try:
        for block in blocks:
            listener(work, done // 10**6, total)
            yield block
            done += len(block)
    finally:
        listener(work, done // 10**6, done // 10**6)


def tracked(items: Iterable[T], work: str, total: int | None = None) -> Iterator[T]:
    """Yield the items and report progress. The last report says that all is done, even after an error."""
    if not (listener := _listener.get()):
        yield from items
        return
    total, done = len(items) if isinstance(items, Sized) else total, 0
    try:
        for item in items:
            listener(work, done, total)
            yield item
            done += 1
    finally:
        listener(work, done, done)
