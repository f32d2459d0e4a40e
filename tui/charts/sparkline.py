"""Draws a series in one row of block characters."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from trainwatch.core.runs.reduction import reduce
from trainwatch.core.runs.series import Series
from trainwatch.parsers.columns import Floats
from trainwatch.tui.charts.scales import EPSILON, widen
from trainwatch.tui.drawing.rows import Row, fit

#: The full block is not used, so that sparklines on neighbouring rows do not touch.
_LEVELS = "▁▂▃▄▅▆▇"
#: A constant series is drawn at this index of `_LEVELS`.
_CONSTANT_LEVEL = 2.0
#: With more buckets than this, the first is left out when the top of the scale is chosen.
_FEW_BUCKETS = 4
#: The scale of a speed or of memory spans at least this share of its largest value, so that small
#: variations of a steady value are not drawn at full height.
_MIN_STEADY_SPAN = 0.4


def sparkline(series: Series, width: int, style: str) -> Row:
    if width < 1:
        return []
    means = reduce(series, np.linspace(0, len(series), width + 1).astype(np.int64)).means
    finite = means[np.isfinite(means)]
    if not len(finite):
        return fit([("×" * len(means), "bad")], width)
    low, high = _limits(series.name, finite)
    if not np.isfinite(series.true_values[-1]):
        means[-1] = np.nan
    if high - low <= EPSILON * abs(high):
        levels = np.where(np.isfinite(means), _CONSTANT_LEVEL, np.nan)
    else:
        levels = (means.clip(low, high) - low) / (high - low) * (len(_LEVELS) - 1)
    marks = ("×" if math.isnan(level) else _LEVELS[round(level)] for level in levels.tolist())
    head, first_nan, rest = "".join(marks).partition("×")
    after = [(mark, "bad" if mark == "×" else style) for mark in first_nan + rest]
    return fit([(head, style), *after], width)


def _limits(name: str, means: Floats) -> tuple[float, float]:
    """Returns the values of the lowest and the highest level.

    The first bucket may stand at most half as high again as the others, so that the large losses
    at the start of a run do not flatten the rest.
    """
    rest = means[1:] if len(means) > _FEW_BUCKETS else means
    low, high, largest = float(means.min()), float(rest.max()), float(means.max())
    high = min(largest, high + (high - low) / 2) if high > low else largest
    is_steady = name.startswith(("speed/", "memory/"))
    return widen(low, high, _MIN_STEADY_SPAN) if is_steady else (low, high)


def gauge_line(shares: Sequence[float], width: int, style: str) -> Row:
    """Draws values on a fixed scale from 0 to 1, so that an idle GPU looks low.

    The newest value is at the right edge.
    """
    if width < 1 or not shares:
        return []
    parts = np.array_split(np.clip(shares, 0, 1), min(width, len(shares)))
    marks = (_LEVELS[round(float(part.mean()) * (len(_LEVELS) - 1))] for part in parts)
    return [("".join(marks).rjust(width), style)]
