"""The one error that bad input raises, and the phrases that messages share."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from difflib import get_close_matches

_LONGEST_QUOTE = 80


class RailwrightError(Exception):
    """Input that cannot be used. The message names the place, the fault and, where there is one, the fix."""

    def __init__(self, cause: str, place: str = "") -> None:
        super().__init__(f"{place}: {cause}" if place else cause)
        self.cause, self.place = cause, place


class UnknownNameError(RailwrightError):
    """A name that is not known. The message says what kind of name it is."""


class EmptyFileError(RailwrightError):
    """A file with nothing but white space in it."""


class NoRouteError(RailwrightError):
    """One of NCCL's channels joins two NICs that no switch does, so the job cannot run."""


@contextmanager
def at(place: str) -> Iterator[None]:
    """Put a place, such as `pod.yaml:7`, in front of any error raised inside."""
    try:
        yield
    except RailwrightError as error:
        raise RailwrightError(str(error), place) from None


def quoted(value: object) -> str:
    """A user's text in quotes, on one line and of bounded length."""
    text = str(value)
    shown = "".join(c if c.isprintable() else " " for c in text[:_LONGEST_QUOTE])
    return f'"{shown}..."' if len(text) > _LONGEST_QUOTE else f'"{shown}"'


def unknown(what: str, name: str, known: Iterable[str], advice: str = "") -> RailwrightError:
    """The error for a name that is not among `known`, with the nearest one that is."""
    by_lower = {option.lower(): option for option in known}
    nearest = get_close_matches(name[:_LONGEST_QUOTE].lower(), by_lower, n=1)
    sentences = [f"unknown {what} {quoted(name)}."]
    if nearest:
        sentences.append(f"Did you mean {quoted(by_lower[nearest[0]])}?")
    if advice:
        sentences.append(advice)
    elif by_lower and not nearest:
        sentences.append(f"Known: {listed(list(by_lower.values()), most=12)}.")
    return UnknownNameError(" ".join(sentences))


def ambiguous(name: str, meanings: Sequence[str]) -> RailwrightError:
    """The error for a name that fits several things."""
    return RailwrightError(f"{quoted(name)} could be any of {listed(meanings)}.")


def listed(names: Sequence[str], most: int = 4) -> str:
    """`a, b, c, d and 7 more`."""
    shown = ", ".join(names[:most])
    return shown if len(names) <= most else f"{shown} and {len(names) - most:,} more"


def counted(count: int, singular: str, plural: str = "") -> str:
    """`1 link`, `1,024 links`."""
    return f"{count:,} {singular if count == 1 else plural or singular + 's'}"
