"""Lines of one length as a matrix, in which only the columns that vary need any work."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from trainwatch.parsers.columns import Flags, Ints

Bytes = NDArray[np.uint8]

#: With fewer lines, finding the constant columns costs more than it saves.
MANY_LINES = 256
#: numpy pays for each row that it reduces, so this many lines are taken as one row.
_FOLD = 16
#: A sample of this many columns tells most shapes apart.
_MIXERS = np.array([[pow(40503, power, 1 << 16)] for power in range(12)], np.uint16)
_ZERO, _NINE = ord("0"), ord("9")


class Lines:
    """`indices` name the lines in their stretch, and `cells` has a line in each row."""

    def __init__(self, indices: Ints, cells: Bytes) -> None:
        self.indices = indices
        self.cells = cells

    def __len__(self) -> int:
        return len(self.indices)

    def __iter__(self) -> Iterator[tuple[int, bytes]]:
        text, length = self.cells.tobytes(), self.cells.shape[1]
        lines = (text[at : at + length] for at in range(0, len(text), length))
        return zip(self.indices.tolist(), lines, strict=True)

    def take(self, rows: Ints | list[int]) -> Lines:
        return Lines(self.indices.take(rows), self.cells.take(rows, axis=0))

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
        lowest, highest = self._ranges
        return np.asarray(lowest != highest)

    def shape_keys(self) -> NDArray[np.uint16] | None:
        """None if all lines have one shape. Otherwise keys, of which each shape has only one."""
        lowest, highest = self._ranges
        telling = ((lowest != highest) & ((lowest < _ZERO) | (highest > _NINE))).nonzero()[0]
        if not len(telling):
            return None
        marks = self.cells.T[telling[:: 1 + len(telling) // len(_MIXERS)]] - np.uint8(_ZERO)
        # Any byte below the digits has wrapped round to far above them.
        np.maximum(marks, 9, out=marks)
        return np.asarray(np.add.reduce(marks * _MIXERS[: len(marks)], dtype=np.uint16))
