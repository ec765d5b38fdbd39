"""A pickle of plain data as JSON text. Nothing that a pickle names is imported or called."""

import io
import json
import pickle
import struct
from collections.abc import Callable
from typing import Any, NoReturn

from railwright.base.errors import RailwrightError, quoted
from railwright.base.files import Text
from railwright.base.limits import LARGEST_PICKLE_BYTES, MOST_PICKLE_GROWTH

_STARTS = tuple(pickle.PROTO + bytes([protocol]) for protocol in range(2, 6))
_TUPLES = pickle.EMPTY_TUPLE + pickle.TUPLE + pickle.TUPLE1 + pickle.TUPLE2 + pickle.TUPLE3
# The first allocates whatever length it is told, and the others can reach a class without `find_class`.
_REFUSED = pickle.BYTEARRAY8 + pickle.EXT1 + pickle.EXT2 + pickle.EXT4 + pickle.FROZENSET
_DAMAGE = (pickle.UnpicklingError, struct.error, EOFError, LookupError, ValueError, TypeError, AttributeError)


def _as_list(load: Callable[[Any], None]) -> Callable[[Any], None]:
    def load_list(unpickler: Any) -> None:
        load(unpickler)
        unpickler.stack[-1] = list(unpickler.stack[-1])

    return load_list


class _DataUnpickler(pickle._Unpickler):
    """The Python unpickler, as the one in C allocates any memo that it is told to.

    Tuples become lists, and so cannot be keys: hashing a deeply nested tuple overflows the C stack.
    """

    dispatch = {  # noqa: RUF012  (the base class declares it)
        code: _as_list(load) if code in _TUPLES else load
        for code, load in pickle._Unpickler.dispatch.items()
        if code not in _REFUSED
    }

    def find_class(self, module: str, name: str) -> NoReturn:
        raise RailwrightError(
            f"this pickle asks to load {quoted(f'{module}.{name}')}, and was refused. "
            "A flight recorder's dump holds only plain data."
        )


def is_pickle(content: bytes) -> bool:
    """Whether the content starts as a binary pickle does."""
    return content.startswith(_STARTS)


def pickle_as_text(content: bytes, name: str) -> Text:
    """A flight recorder's dump as one line of JSON, without its stack frames."""
    if len(content) > LARGEST_PICKLE_BYTES:
        raise RailwrightError(f"a pickle is larger than the limit of {LARGEST_PICKLE_BYTES >> 20} MiB.", name)
    pieces, room = [], MOST_PICKLE_GROWTH * len(content)
    try:
        dump = _DataUnpickler(io.BytesIO(content)).load()
        if isinstance(dump, list):  # PyTorch 2.2 writes the entries alone
            dump = {"entries": dump}
        for entry in dump["entries"]:
            entry.pop("frames", None)
        for piece in json.JSONEncoder().iterencode(dump):
            pieces.append(piece)
            if (room := room - len(piece)) < 0:
                raise RailwrightError(
                    f"this pickle unpacks to more than {MOST_PICKLE_GROWTH} times its size."
                )
    except RailwrightError as error:
        raise RailwrightError(str(error), name) from None
    except RecursionError:
        raise RailwrightError(
            "this pickle is nested too deeply for a flight recorder's dump.", name
        ) from None
    except (*_DAMAGE, OverflowError):
        raise RailwrightError("this pickle is cut short, or is not a flight recorder's dump.", name) from None
    return Text(name, "".join(pieces))
