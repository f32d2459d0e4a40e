"""The points of one metric."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TypeVar

import numpy as np

from trainwatch.core.runs.history import OPEN_ROWS, History
from trainwatch.core.runs.place import Place
from trainwatch.parsers.columns import Flags, Floats, Ints

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Series:
    """Points in rising order of step, which never change. Superseded points are not among them."""

    name: str
    steps: Floats
    values: Floats
    derived: bool = False
    #: Points that stand for a NaN, such as the 0 that Hugging Face prints.
    disguised: Flags | None = None
    #: Where the point at an index was read.
    place: Callable[[int], Place | None] = lambda index: None
    history: History = field(default_factory=History)
    #: How many last points a later version of the series may give other values.
    open_points: int = OPEN_ROWS

    def __len__(self) -> int:
        return len(self.steps)

    @property
    def last(self) -> float:
        return float(self.values[-1])

    @cached_property
    def honest_values(self) -> Floats:
        """The values, with NaN wherever the trainer hid one."""
        if self.disguised is None:
            return self.values
        return np.where(self.disguised, np.nan, self.values)

    def extreme(self, *, lowest: bool) -> int | None:
        """The index of the first lowest or highest finite value."""
        finite = np.isfinite(self.honest_values)
        if not finite.any():
            return None
        return int(np.argmin(np.where(finite, self.values if lowest else -self.values, np.inf)))

    @property
    def crosses_zero(self) -> bool:
        """Such a value has no scale of its own, so a share of it means nothing."""
        return bool(np.fmin.reduce(self.values) < 0 <= np.fmax.reduce(self.values))

    def index_at(self, step: float) -> int | None:
        index = int(np.searchsorted(self.steps, step))
        return index if index < len(self) and self.steps[index] == step else None

    def nearest(self, step: float) -> int:
        after = min(int(np.searchsorted(self.steps, step)), len(self) - 1)
        before = max(after - 1, 0)
        return before if step - self.steps[before] <= self.steps[after] - step else after

    @property
    def settled(self) -> int:
        """How many first points every version has alike that shares this one's `cached` values."""
        return max(0, len(self) - self.open_points)

    def cached(self, key: Hashable, make: Callable[[], T]) -> T:
        """An object in which to keep work on the settled points, from one version to the next."""
        return self.history.kept((self.name, key), make)

    def extends(self, earlier: Series) -> bool:
        """Whether it is a later version, with the same settled points."""
        return self.history is earlier.history and len(self) >= len(earlier)

    @property
    def version(self) -> object:
        """Equal only for series with the same points. It holds none of their memory."""
        unsettled = (column[self.settled :].tobytes() for column in (self.steps, self.values))
        return self.name, self.history, len(self), *unsettled

    def non_finite(self) -> Ints:
        """The indices of the values that are NaN or infinite."""
        known = self.cached("non-finite", lambda: [(0, np.empty(0, np.int64))])
        checked, found = known[0]
        checked = min(checked, self.settled)
        fresh = checked + np.flatnonzero(~np.isfinite(self.honest_values[checked:]))
        found = np.concatenate((found[: found.searchsorted(checked)], fresh))
        known[0] = (self.settled, found)
        return found

    def part(self, start: int, stop: int | None = None) -> Series:
        rows = slice(start, stop)
        return Series(
            self.name,
            self.steps[rows],
            self.values[rows],
            self.derived,
            None if self.disguised is None else self.disguised[rows],
            lambda index: self.place(start + index),
            self.history.derived((self.name, "part", bool(start)), (start, stop)),
        )

    def before(self, step: float) -> Series:
        count = int(self.steps.searchsorted(step))
        return self if count == len(self) else self.part(0, count)

    def taken(self, indices: Ints) -> Series:
        return Series(
            self.name,
            self.steps[indices],
            self.values[indices],
            self.derived,
            None if self.disguised is None else self.disguised[indices],
            lambda index: self.place(int(indices[index])),
        )

    def named(self, name: str) -> Series:
        return self if name == self.name else replace(self, name=name)


def concatenated(parts: list[Series], history: History | None = None) -> Series:
    """The points of one part after those of the other."""
    starts = np.cumsum([0, *map(len, parts)])

    def place(index: int) -> Place | None:
        which = int(starts.searchsorted(index, side="right")) - 1
        return parts[which].place(index - int(starts[which]))

    disguised = None
    if any(part.disguised is not None for part in parts):
        flags = (np.zeros(len(p), bool) if p.disguised is None else p.disguised for p in parts)
        disguised = np.concatenate(list(flags))
    return Series(
        parts[0].name,
        np.concatenate([part.steps for part in parts]),
        np.concatenate([part.values for part in parts]),
        parts[-1].derived,
        disguised,
        place,
        history or History(),
        parts[-1].open_points,
    )


def last_of_each_step(steps: Floats, order: Ints) -> Ints:
    """Of indices in rising order of step, the last for each step."""
    return order[np.append(np.diff(steps[order]) != 0, True)] if len(order) else order
