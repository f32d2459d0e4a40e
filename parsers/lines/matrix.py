"""Lines of one length as a matrix, in which only the columns that vary need any work."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from trainwatch.parsers.columns import Flags, Ints

Bytes = NDArray[np.uint8]

#: With fewer lines than this, finding the constant columns costs more than it saves.
MANY_LINES = 256
#: numpy has an overhead for each row that it reduces, so this many lines are treated as one row.
#: That saves up to a tenth of the time of a whole read.
_FOLD = 16
#: The multipliers of a 16-bit hash over a sample of columns. Twelve columns tell most shapes apart.
_HASH_FACTORS = np.array([[pow(40503, power, 1 << 16)] for power in range(12)], np.uint16)
_ZERO, _NINE = ord("0"), ord("9")


class LineMatrix:
    """`cells` has a line's bytes in each row. `indices` are the lines' places in their stretch."""

    def __init__(self, indices: Ints, cells: Bytes) -> None:
        self.indices = indices
        self.cells = cells

    def __len__(self) -> int:
        return len(self.indices)

    def __iter__(self) -> Iterator[tuple[int, bytes]]:
        text, length = self.cells.tobytes(), self.cells.shape[1]
        lines = (text[at : at + length] for at in range(0, len(text), length))
        return zip(self.indices.tolist(), lines, strict=True)

    def take(self, rows: Ints | list[int]) -> LineMatrix:
        return LineMatrix(self.indices.take(rows), self.cells.take(rows, axis=0))

    @cached_property
    def _ranges(self) -> tuple[Bytes, Bytes]:
        """The lowest and the highest byte of each column."""
        cells, length = self.cells, self.cells.shape[1]
        if len(cells) < MANY_LINES:
            return np.minimum.reduce(cells), np.maximum.reduce(cells)
        rest = len(cells) % _FOLD
        folded = cells[rest:].reshape(-1, _FOLD * length)
        lowest, highest = (
            pick.reduce(np.concatenate((cells[:rest], pick.reduce(folded).reshape(_FOLD, length))))
            for pick in (np.minimum, np.maximum)
        )
        return lowest, highest

    @property
    def varying(self) -> Flags:
        """Flags the columns in which the lines differ."""
        lowest, highest = self._ranges
        return np.asarray(lowest != highest)

    def shape_keys(self) -> NDArray[np.uint16] | None:
        """Return a hash of each line's shape, or None if all lines differ only in their digits.

        Lines of one shape have the same hash, but two shapes may share one.
        """
        lowest, highest = self._ranges
        has_non_digits = (lowest < _ZERO) | (highest > _NINE)
        (not_just_digits,) = ((lowest != highest) & has_non_digits).nonzero()
        if not len(not_just_digits):
            return None
        sampled = not_just_digits[:: 1 + len(not_just_digits) // len(_HASH_FACTORS)]
        marks = self.cells.T[sampled] - np.uint8(_ZERO)
        # This maps every digit to 9. A byte below the digits has wrapped round to far above them.
        np.maximum(marks, 9, out=marks)
        return np.asarray(np.add.reduce(marks * _HASH_FACTORS[: len(marks)], dtype=np.uint16))
