"""Converts numbers to values that strict JSON can hold."""

from __future__ import annotations

import math

#: Readers that parse JSON integers into 64 bits would fail on larger ones, so those stay floats.
_INTEGER_LIMIT = 2**63


def json_float(value: float | None) -> float | str | None:
    """Returns a float, or `"nan"`, `"inf"` or `"-inf"`, which strict JSON has no numbers for."""
    if value is None:
        return None
    return float(value) if math.isfinite(value) else str(float(value))


def json_count(value: float | None) -> float | int | str | None:
    """Like `json_float`, but returns an integer where it can. This suits steps and counts."""
    if value is not None and abs(value) < _INTEGER_LIMIT and value == int(value):
        return int(value)
    return json_float(value)
