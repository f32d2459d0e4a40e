"""Carries a value from the line that states it to the later lines that need it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence

import numpy as np

from trainwatch.parsers.columns import Floats, Ints


class CarriedValue:
    """A value that one line states and later lines rely on, such as the sequence length.

    It is carried from one batch to the next.
    """

    def __init__(self, value: float = np.nan) -> None:
        self.value = value

    def update(
        self, changed_at: Sequence[int] | Ints, changed_to: Sequence[float] | Floats
    ) -> Callable[[Ints], Floats]:
        """Take one batch's changes, in file order, and return a function that looks the value up.

        For each offset, that function gives the value just before it.
        """
        values = np.concatenate(([self.value], changed_to))
        self.value = float(values[-1])
        return lambda offsets: values[np.searchsorted(changed_at, offsets)]

    def update_from_rows(self, changes: Sequence[tuple[Ints, Floats]]) -> Callable[[Ints], Floats]:
        """Like `update`, for the offsets and values from several kinds of line."""
        if len(changes) < 2:
            return self.update(*changes[0]) if changes else self.update([], [])
        offsets, values = map(np.concatenate, zip(*changes, strict=True))
        order = np.argsort(offsets, kind="stable")
        return self.update(offsets[order], values[order])

    def update_from_pairs(self, changes: Iterable[tuple[int, float]]) -> Callable[[Ints], Floats]:
        """Like `update`, for pairs of an offset and a value in any order."""
        pairs = sorted(changes, key=lambda pair: pair[0])
        return self.update([offset for offset, _ in pairs], [value for _, value in pairs])
