"""The axes of a sweep: what each of their values changes, and where that was written."""

import json
from collections.abc import Iterator, Mapping, Sequence, Sized
from dataclasses import dataclass
from itertools import count
from math import prod
from pathlib import Path
from typing import Any

from railwright.base.document import Document, Key
from railwright.base.errors import RailwrightError, counted, quoted
from railwright.base.limits import DEEPEST_AXIS_VALUE, MOST_AXIS_VALUES, MOST_POINTS, MOST_RUNS
from railwright.sweep.spec import KeyPath, find_key, is_section, key_path


@dataclass(frozen=True, eq=False)
class Written:
    """A value, and where it is in a document. File names in it are relative to `folder`."""

    value: Any
    document: Document
    keys: tuple[Key, ...] = ()
    folder: Path = Path()

    def place(self, *keys: Key) -> str:
        return self.document.place(*self.keys, *keys)

    def __getitem__(self, key: Any) -> "Written":
        return Written(self.value[key], self.document, (*self.keys, key), self.folder)

    def refuse(self, message: str) -> RailwrightError:
        return RailwrightError(f"{self.place()}: {message}")

    def plain(self) -> Any:
        """A copy of the value that uses only JSON's types."""
        seen = count()

        def copy(value: Any, depth: int) -> Any:
            if next(seen) > MOST_AXIS_VALUES or depth > DEEPEST_AXIS_VALUE:
                raise self.refuse("this value is too large, or is nested too deeply.")
            if isinstance(value, Mapping):
                return {str(key): copy(item, depth + 1) for key, item in value.items()}
            if isinstance(value, list | tuple):
                return [copy(item, depth + 1) for item in value]
            return _scalar(value)

        return copy(self.value, 0)


def _scalar(value: Any) -> Any:
    if type(value).__name__ == "ScalarBoolean":  # ruamel's `true` with an anchor, which is an int
        return bool(value)
    value = value.item() if hasattr(value, "dtype") and not value.shape else value
    kind = next((kind for kind in (bool, int, float) if isinstance(value, kind)), str)
    return None if value is None else kind(value)


@dataclass(frozen=True, eq=False)
class Change:
    """A new value for one key of a spec, job, run or cost."""

    path: KeyPath
    to: Written


@dataclass(frozen=True)
class Choice:
    """One value of an axis, and the changes that it makes."""

    label: str | int | float
    changes: tuple[Change, ...]


@dataclass(frozen=True)
class Axis:
    """One thing that a sweep varies, and its values."""

    name: str
    choices: tuple[Choice, ...]
    source: Written
    is_named: bool = False  # its labels are the user's names for alternatives

    def words(self, choice: Choice) -> str:
        """A value as a reader knows it: `RoCE`, or `switch qm9700`."""
        if self.is_named and isinstance(choice.label, str):
            return choice.label
        return f"{self.name} {choice.label}"

    @property
    def paths(self) -> set[KeyPath]:
        return {change.path for choice in self.choices for change in choice.changes}


def changes_in(written: Written, within: KeyPath = ()) -> Iterator[Change]:
    """The changes in a mapping from keys to their new values."""
    for name in written.value:
        with written.document.at(*written.keys, name):
            path = key_path(name, within)
        yield from _changes_to(path, written[name])


def _changes_to(path: KeyPath, written: Written) -> Iterator[Change]:
    if is_section(path) and isinstance(written.value, Mapping):
        yield from changes_in(written, path)
    elif path in (("run",), ("cost",)):
        raise written.refuse(f"{path[0]} takes `key: value` lines.")
    else:
        yield Change(path, written)


def axes_in(vary: Written, within: KeyPath = (), prefix: str = "") -> Iterator[Axis]:
    """The axes in a `vary` mapping. Each is a key with a list of values, or a set of named alternatives."""
    for key in vary.value:
        written, name = vary[key], f"{prefix}{key}"
        if written.value is None or (isinstance(written.value, Sized) and not len(written.value)):
            raise written.refuse(f"{quoted(name)} has no values. Give a list, like [1, 2, 4].")
        if not isinstance(written.value, Mapping):
            with vary.document.at(*written.keys):
                path = key_path(key, within)
            yield Axis(name, tuple(_values(path, written)), written)
        elif (section := find_key(key, within)) and _holds_keys(section, written.value):
            yield from axes_in(written, section, f"{name}.")
        else:
            yield Axis(name, tuple(_alternatives(written, within)), written, is_named=True)


def _holds_keys(path: KeyPath, mapping: Mapping[Any, Any]) -> bool:
    """Whether this is a section with axes inside it, and not named alternatives."""
    is_named = all(value is None or isinstance(value, Mapping) for value in mapping.values())
    return is_section(path) and (not is_named or all(find_key(key, path) for key in mapping))


def _values(path: KeyPath, written: Written) -> Iterator[Choice]:
    is_list = isinstance(written.value, list | tuple | range) or getattr(written.value, "ndim", 0) > 0
    if is_list and len(written.value) > MOST_POINTS:
        raise written.refuse(f"this makes more than the limit of {MOST_POINTS:,} points.")
    for one in (written[i] for i in range(len(written.value))) if is_list else (written,):
        yield Choice(_label(one.plain()), tuple(_changes_to(path, one)))


def _alternatives(written: Written, within: KeyPath) -> Iterator[Choice]:
    for name in written.value:
        one = written[name]
        if not (one.value is None or isinstance(one.value, Mapping)):
            raise one.refuse(
                f"give a list of values, or name alternatives that each set keys, like "
                f"`{name}: {{switch: sn5600, routing: ecmp}}`."
            )
        changes = tuple(changes_in(one, within)) if one.value else ()
        check_no_overlap([(f"{name}", [change]) for change in changes])
        yield Choice(_label(_scalar(name)), changes)


def _label(value: Any) -> str | int | float:
    if isinstance(value, dict):
        return ", ".join(f"{key} {_label(item)}" for key, item in value.items()) or "unchanged"
    if isinstance(value, list):
        return " ".join(str(_label(item)) for item in value) or "none"
    if isinstance(value, bool) or value is None:
        return "default" if value is None else json.dumps(value)
    return " ".join(value.split()) if isinstance(value, str) else value


def check_no_overlap(setters: Sequence[tuple[str, Sequence[Change]]]) -> None:
    """Refuse two axes or options that set the same key, as a row's label would not match its figures."""
    taken: dict[KeyPath, str] = {}
    for name, changes in setters:
        for change in changes:
            if change.path in taken:
                key = ".".join(change.path)
                raise change.to.refuse(f"{key} is set by {quoted(taken[change.path])} already.")
        taken |= {change.path: name for change in changes}


def check_size(axes: Sequence[Axis], seeds: int) -> None:
    """Refuse a grid with too many points or runs."""
    points = prod(len(axis.choices) for axis in axes)
    if points > MOST_POINTS or points * seeds > MOST_RUNS:
        sizes = " x ".join(f"{len(axis.choices):,}" for axis in axes)
        raise axes[0].source.refuse(
            f"the grid has {sizes} = {counted(points, 'point')} and {counted(seeds, 'seed')}. The limits are "
            f"{MOST_POINTS:,} points, and {MOST_RUNS:,} points times seeds. Vary less, or split the sweep."
        )
