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
    """Points in rising order of step, without the superseded ones. A series never changes."""

    name: str
    steps: Floats
    values: Floats
    #: It was computed from other series, and not printed by the trainer.
    derived: bool = False
    #: Marks the points that stand for a NaN, such as the loss of 0 that Hugging Face prints for
    #: one.
    hidden_nans: Flags | None = None
    #: Returns where the point at an index was read.
    place: Callable[[int], Place | None] = lambda index: None
    history: History = field(default_factory=History)
    #: How many of the last points a later version of the series may change.
    open_points: int = OPEN_ROWS

    def __len__(self) -> int:
        return len(self.steps)

    @property
    def last(self) -> float:
        return float(self.values[-1])

    @cached_property
    def true_values(self) -> Floats:
        """The values, with NaN wherever the trainer printed a number in place of one."""
        if self.hidden_nans is None:
            return self.values
        return np.where(self.hidden_nans, np.nan, self.values)

    def extreme(self, *, lowest: bool) -> int | None:
        """Returns the index of the first lowest or highest finite value, if there is any."""
        finite = np.isfinite(self.true_values)
        if not finite.any():
            return None
        return int(np.argmin(np.where(finite, self.values if lowest else -self.values, np.inf)))

    @property
    def crosses_zero(self) -> bool:
        """Whether its values change sign, so that a relative change in them means nothing."""
        return bool(np.fmin.reduce(self.values) < 0 <= np.fmax.reduce(self.values))

    def index_at(self, step: float) -> int | None:
        index = int(np.searchsorted(self.steps, step))
        return index if index < len(self) and self.steps[index] == step else None

    def nearest(self, step: float) -> int:
        """Returns the index of the point that is nearest to a step."""
        after = min(int(np.searchsorted(self.steps, step)), len(self) - 1)
        before = max(after - 1, 0)
        return before if step - self.steps[before] <= self.steps[after] - step else after

    @property
    def settled(self) -> int:
        """How many of the first points are the same in every later version with this history."""
        return max(0, len(self) - self.open_points)

    def cached(self, key: Hashable, make: Callable[[], T]) -> T:
        """Returns an object that later versions get too, for keeping work on the settled points."""
        return self.history.get_or_create((self.name, key), make)

    def extends(self, earlier: Series) -> bool:
        """Whether this is a later version of `earlier`, with the same settled points."""
        return self.history is earlier.history and len(self) >= len(earlier)

    @property
    def version(self) -> object:
        """A cache key that is equal only for the same points, and holds none of their arrays."""
        unsettled = (column[self.settled :].tobytes() for column in (self.steps, self.values))
        return self.name, self.history, len(self), *unsettled

    def non_finite(self) -> Ints:
        """Returns the indices of the values that are NaN or infinite."""
        known = self.cached("non-finite", lambda: [(0, np.empty(0, np.int64))])
        checked, found = known[0]
        checked = min(checked, self.settled)
        fresh = checked + np.flatnonzero(~np.isfinite(self.true_values[checked:]))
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
            None if self.hidden_nans is None else self.hidden_nans[rows],
            lambda index: self.place(start + index),
            self.history.derived((self.name, "part", bool(start)), (start, stop)),
        )

    def before(self, step: float) -> Series:
        count = int(self.steps.searchsorted(step))
        return self if count == len(self) else self.part(0, count)

    def take(self, indices: Ints) -> Series:
        return Series(
            self.name,
            self.steps[indices],
            self.values[indices],
            self.derived,
            None if self.hidden_nans is None else self.hidden_nans[indices],
            lambda index: self.place(int(indices[index])),
        )

    def with_name(self, name: str) -> Series:
        return self if name == self.name else replace(self, name=name)


def concatenated(parts: list[Series], history: History | None = None) -> Series:
    """Returns one series with the points of all the parts, in the order given."""
    starts = np.cumsum([0, *map(len, parts)])

    def place(index: int) -> Place | None:
        which = int(starts.searchsorted(index, side="right")) - 1
        return parts[which].place(index - int(starts[which]))

    hidden_nans = None
    if any(part.hidden_nans is not None for part in parts):
        flags = (np.zeros(len(p), bool) if p.hidden_nans is None else p.hidden_nans for p in parts)
        hidden_nans = np.concatenate(list(flags))
    return Series(
        parts[0].name,
        np.concatenate([part.steps for part in parts]),
        np.concatenate([part.values for part in parts]),
        parts[-1].derived,
        hidden_nans,
        place,
        history or History(),
        parts[-1].open_points,
    )


def last_of_each_step(steps: Floats, order: Ints) -> Ints:
    """Returns the last index for each step, given indices that are sorted by step."""
    return order[np.append(np.diff(steps[order]) != 0, True)] if len(order) else order
