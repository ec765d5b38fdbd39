"""Finds all the markers in a text in one pass, with an Aho-Corasick automaton."""

from collections import deque
from functools import cache

import numpy as np
from numpy.typing import NDArray

from railwright.base.kernels import kernel
from railwright.readers.errors.signature import without_digits
from railwright.readers.logs.markers import FILLED, all_markers

Kinds = NDArray[np.uint16]

_LONGEST_MARKER = 24  # characters that are searched for. More would only add states.
_NEWLINE, _SPACE = b"\n "


def kinds_of_lines(text: str) -> Kinds:
    """For each line, the bits of all the markers in it."""
    data = np.frombuffer(f"{text}\n".encode(), np.uint8)
    kinds = np.zeros(np.count_nonzero(data == _NEWLINE), np.uint16)
    _scan(data, *_automaton(), FILLED, kinds)
    return kinds


@kernel
def _scan(
    data: NDArray[np.uint8], moves: NDArray[np.uint16], found: Kinds, filled: int, kinds: Kinds
) -> None:
    state, line, kind = np.uint16(0), 0, np.uint16(0)
    for byte in data:
        state = moves[state, byte]
        kind |= found[state] | np.uint16(filled if byte > _SPACE else 0)
        if byte == _NEWLINE:
            kinds[line] = kind
            line, kind = line + 1, np.uint16(0)


@cache
def _automaton() -> tuple[NDArray[np.uint16], Kinds]:
    """The next state by state and byte, and the bits of the markers that end in each state."""
    children: list[dict[int, int]] = [{}]
    found = [0]
    for marker, kind in all_markers():
        state = 0
        for byte in without_digits(marker)[:_LONGEST_MARKER].encode():
            state = children[state].setdefault(byte, len(children))
            if state == len(children):
                children.append({})
                found.append(0)
        found[state] |= kind
    moves = np.zeros((len(children), 256), np.uint16)
    queue = deque([(0, 0)])  # a state, and the state of the longest end of its text that starts a marker
    while queue:
        state, fallback = queue.popleft()
        moves[state] = moves[fallback]
        found[state] |= found[fallback]
        for byte, child in children[state].items():
            queue.append((child, int(moves[state, byte])))
            moves[state, byte] = child
    moves[:, list(b"0123456789")] = np.arange(len(children))[:, None]
    return moves, np.array(found, np.uint16)
