"""Columns of numbers in which "not printed" differs from a printed NaN."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Flags = NDArray[np.bool_]

# A missing value is a NaN with a bit pattern that float("nan") never has. Copying keeps the
# pattern, but arithmetic may not, so pass a computed column through `only_where`.
_MISSING_BITS = np.uint64(0x7FF8_0000_0000_0BAD)
MISSING = _MISSING_BITS.view(np.float64)


def missing(count: int) -> Floats:
    return np.full(count, MISSING)


def present(column: Floats) -> Flags:
    """Flag the rows that have a value. A printed NaN is a value."""
    flags: Flags = column.view(np.uint64) != _MISSING_BITS
    return flags


def only_where(flags: Flags, column: Floats) -> Floats:
    """Return the column with every value missing where `flags` is false."""
    return np.where(flags, column, MISSING)


def finite_only(column: Floats) -> Floats:
    """Mark NaN and infinity as missing. In a computed column they come from a missing input."""
    finite = np.isfinite(column)
    return column if finite.all() else only_where(finite, column)


def first_present(preferred: Floats, fallback: Floats) -> Floats:
    return np.where(present(preferred), preferred, fallback)


def carried_forward(values: Floats, known: Flags, before: float) -> Floats:
    """Give each row the value of the latest row, up to itself, for which `known` is true.

    Rows above the first such row get `before`.
    """
    latest = np.maximum.accumulate(np.where(known, np.arange(len(values)), -1))
    return np.where(latest >= 0, values[latest], before)
