"""Whether a link is up and at what rate, and which of several observations of it is current."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import Any

from railwright.records.reading import Reading
from railwright.snapshot.citation import Evidence
from railwright.snapshot.order import is_before


class LinkState(IntEnum):
    """The state of a link, the worst first."""

    DOWN = 0
    INITIALIZING = 1  # trained, and waiting for the subnet manager, so it carries no data
    ACTIVE = 2
    TRAINED = 3  # the tool sees only the physical link, which may be initializing or active
    UNKNOWN = 4

    @property
    def is_up(self) -> bool:
        """Whether the physical link is known to be up."""
        return self in _UP

    @property
    def is_usable(self) -> bool:
        """Whether NCCL would use the port, as far as is known. An unknown state is not held against it."""
        return self not in (LinkState.DOWN, LinkState.INITIALIZING)


_UP = LinkState.INITIALIZING, LinkState.ACTIVE, LinkState.TRAINED


def port_state(state: str | None, has_manager: bool = True) -> LinkState:
    """The state of a link from its port's logical state. Armed lasts a moment, unless no manager is known."""
    word = (state or "").lower().partition("/")[0]  # a dump adds the physical state
    if word == "down":
        return LinkState.DOWN
    if word.startswith("init") or (word == "armed" and not has_manager):
        return LinkState.INITIALIZING
    return {"active": LinkState.ACTIVE, "armed": LinkState.TRAINED}.get(word, LinkState.UNKNOWN)


@dataclass(frozen=True, slots=True, eq=False)
class Observation:
    """What one tool said of one end of a link."""

    reading: Reading[Any]
    state: LinkState
    state_line: int
    words: str  # the state, as the tool puts it
    rate_gbps: float | None = None
    rate_line: int = 0
    width: str = ""  # lanes and speed, such as 4xNDR
    expected_gbps: float = 0  # from what the same tool says of this link, or of similar ones
    guid: int | None = None  # the port's, if the tool gives it
    is_from_dump: bool = False

    def cite_state(self, label: str) -> Evidence:
        return Evidence(self.reading.file, self.state_line, f"{label} is {self.words}".strip())

    def is_before(self, other: "Observation") -> bool:
        if self.reading.file == other.reading.file and self.guid and other.guid and self.guid != other.guid:
            return False  # two hosts' outputs in one file
        if self.reading is other.reading:
            return self.state_line < other.state_line
        return is_before(self.reading, other.reading)


def current(
    observations: Sequence[Observation], replaces: Callable[[Observation, Observation], bool]
) -> list[Observation]:
    """The observations that no later one replaces. `replaces` is given the later and then the earlier."""
    found = []
    for one in observations:
        for other in observations:
            if other is not one and replaces(other, one) and one.is_before(other):
                break
        else:
            found.append(one)
    return found


def current_states(observations: Sequence[Observation]) -> list[Observation]:
    """The observation that gives the state, then those that it is not known to be later than.

    The later wins. Where the order is unknown, the worse does.
    """
    if len(observations) == 1:
        return list(observations)
    return sorted(current(observations, _replaces_state), key=lambda one: one.state)


def current_rates(observations: Sequence[Observation]) -> list[Observation]:
    """The observations whose rate no later one replaces, the lowest first."""
    rated = [one for one in current(observations, _replaces_rate) if one.rate_gbps]
    return sorted(rated, key=lambda one: one.rate_gbps or math.inf)


def _replaces_state(later: Observation, earlier: Observation) -> bool:
    if later.state is LinkState.TRAINED:  # it does not show whether the port is still initializing
        return earlier.state not in (LinkState.INITIALIZING, LinkState.ACTIVE)
    return later.state is not LinkState.UNKNOWN


def _replaces_rate(later: Observation, earlier: Observation) -> bool:
    return bool(later.rate_gbps) or later.state is LinkState.DOWN
