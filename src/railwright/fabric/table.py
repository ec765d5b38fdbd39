"""Immutable tables of NumPy columns. A column is declared once, with its type and its value for unknown."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from typing import TYPE_CHECKING, Any, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from railwright.base.result import frame_of

if TYPE_CHECKING:
    from pandas import DataFrame

Ints: TypeAlias = NDArray[np.integer[Any]]
Floats: TypeAlias = NDArray[np.float64]
Flags: TypeAlias = NDArray[np.bool_]
Texts: TypeAlias = NDArray[Any]  # of str

NONE = -1  # in an integer column: unknown, or does not apply


def column(dtype: DTypeLike, unknown: object = None) -> Any:
    """Declare a column. One without a value for `unknown` must always be given."""
    return field(metadata={"dtype": np.dtype(dtype), "unknown": unknown})


def frozen(values: ArrayLike, dtype: DTypeLike | None = None) -> NDArray[Any]:
    """A read-only array that shares memory with no writable one."""
    array = np.asarray(values)
    if not array.flags.writeable and array.flags.owndata and (dtype is None or array.dtype == dtype):
        return array
    array = np.array(values, dtype=dtype)
    array.flags.writeable = False
    return array


def _sealed(new: NDArray[Any]) -> NDArray[Any]:
    """Make read-only an array that nothing else refers to, so that `frozen` need not copy it."""
    new.flags.writeable = False
    return new


@dataclass(frozen=True, eq=False, repr=False)
class Table:
    """Read-only NumPy columns of equal length. A subclass declares them with `column`."""

    def __post_init__(self) -> None:
        for spec in fields(self):
            object.__setattr__(self, spec.name, frozen(getattr(self, spec.name), spec.metadata["dtype"]))
        shapes = {name: values.shape for name, values in self.columns().items()}
        if set(shapes.values()) != {(len(self),)}:
            raise ValueError(f"the columns of {type(self).__name__} differ in shape: {shapes}")

    @classmethod
    def of(cls, rows: int, **given: Any) -> Self:
        """A table in which a single value fills its column, and a column left out is unknown."""
        columns = {}
        for spec in fields(cls):
            values = given.pop(spec.name, spec.metadata["unknown"])
            if values is None and rows:
                raise ValueError(f"{cls.__name__} needs the column {spec.name}")
            if values is None or np.isscalar(values):
                values, single = np.empty(rows, spec.metadata["dtype"]), values
                values.fill(0 if single is None else single)
                values.flags.writeable = False
            columns[spec.name] = values
        return cls(**columns, **given)

    @classmethod
    def joined(cls, tables: Sequence[Self]) -> Self:
        if not tables:
            return cls.of(0)
        parts = {spec.name: [getattr(table, spec.name) for table in tables] for spec in fields(cls)}
        return cls(**{name: _sealed(np.concatenate(values)) for name, values in parts.items()})

    def columns(self) -> dict[str, NDArray[Any]]:
        return {spec.name: getattr(self, spec.name) for spec in fields(self)}

    def to_frame(self) -> "DataFrame":
        return frame_of(self.columns())

    def take(self, rows: Ints | Flags) -> Self:
        return type(self)(**{name: _sealed(values[rows]) for name, values in self.columns().items()})

    def __len__(self) -> int:
        return len(getattr(self, fields(self)[0].name))

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {len(self):,} rows of {', '.join(self.columns())}>"


def rank_in_group(groups: Ints) -> Ints:
    """For each row, how many earlier rows are in the same group."""
    order = np.argsort(groups, kind="stable")
    rank = np.empty(len(groups), np.int64)
    rank[order] = np.arange(len(groups)) - np.searchsorted(groups[order], groups[order])
    return rank


def numbered_as_seen(keys: Ints) -> tuple[Ints, Ints]:
    """By row, the number of its key, in the order that the keys first come; and each key's first row."""
    _, first, key = np.unique(keys, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(first))[key], np.sort(first)


def distinct(keys: Ints) -> tuple[Ints, Ints]:
    """The distinct keys in order, and each key's place among them. None may be negative."""
    if keys.max(initial=0) > 4 * len(keys):
        return np.unique(keys, return_inverse=True)
    present = np.bincount(keys) > 0  # counting takes a tenth of the time of sorting
    return np.flatnonzero(present), (np.cumsum(present) - 1)[keys]
