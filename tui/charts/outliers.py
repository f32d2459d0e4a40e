"""Finds the points that a chart's means and smoothing would hide, so that they can be marked."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from trainwatch.parsers.columns import Floats
from trainwatch.tui.charts.scales import Scale
from trainwatch.tui.charts.traces import Trace

#: A curve with fewer buckets than this has no outliers.
_MIN_BUCKETS = 8
#: The usual distance of a bucket's extreme from the line is this quantile of all such distances.
_USUAL_QUANTILE = 0.9
#: An outlier is further from the line than this many times the usual distance, this many rows of
#: the chart, and this many times the distance that the line's slope explains.
_TIMES_THE_USUAL, _MIN_ROWS, _TIMES_THE_SLOPE = 3, 1.5, 2
#: Distances are capped at this many heights of the chart, so that they are finite.
_LARGEST_DISTANCE = 10
#: A dip is measured from the lowest point of the line in this many buckets up to it.
_FLOOR_BUCKETS = 6
#: Only the latest of the peaks, and of the dips, are marked.
_MAX_MARKED = 12


class Outlier(NamedTuple):
    """A point in fractions of the axes, with the height of the smoothed line at the same x."""

    across: float
    line: float
    peak: float


def hidden_outliers(trace: Trace, x: Scale, y: Scale, rows: int) -> Iterator[Outlier]:
    """Yields the peaks, and then the dips, that stand out from the smoothed line."""
    xs, line = x.fractions_of(trace.xs), y.fractions_of(trace.ys)
    if len(xs) < _MIN_BUCKETS:
        return
    with np.errstate(all="ignore"):
        # Where the curve is steep, a bucket's ends are far from its mean without being unusual.
        # Smoothing makes the line lag behind, which adds to that distance.
        explained = _slopes(line) / (1 - trace.weight)
    # A spike lifts the smoothed line for a while. The usual values under it are not a dip.
    delayed = [np.concatenate((line[:n], line[: len(line) - n])) for n in range(_FLOOR_BUCKETS)]
    floor = np.fmin.reduce(delayed)
    series, in_view = trace.curve.series, (xs >= 0) & (xs <= 1) & (line <= 1)
    for extremes, sign, level in ((trace.highs, 1, line), (trace.lows, -1, floor)):
        peaks = y.fractions_of(extremes)
        with np.errstate(all="ignore"):
            is_outlier = _stands_out(sign * (peaks - level), explained, rows)
        for index in np.flatnonzero(is_outlier & in_view)[-_MAX_MARKED:].tolist():
            bucket = slice(*trace.edges[index : index + 2])
            at = np.argmax(series.values[bucket] == extremes[index])
            position = trace.curve.axis.position_of(series.steps[bucket][at])
            yield Outlier(x.fraction_of(position), float(line[index]), float(peaks[index]))


def _slopes(line: Floats) -> Floats:
    """Returns for each bucket the smallest of the three changes of the line before it.

    The change into the bucket itself is left out, because a spike there would make it large. The
    first four buckets have too few changes before them, and use the line's first change.
    """
    changes = np.abs(np.diff(np.concatenate((line[:3], line)), prepend=line[0]))
    slopes: Floats = np.fmin(np.fmin(changes[:-3], changes[1:-2]), changes[2:-1])
    slopes[:4] = changes[4]
    return slopes


def _stands_out(distances: Floats, explained: Floats, rows: int) -> NDArray[np.bool_]:
    """Tells for each bucket whether its distance is large, and larger than its neighbours'."""
    distances = np.nan_to_num(distances, posinf=_LARGEST_DISTANCE, neginf=0)
    distances = distances.clip(-_LARGEST_DISTANCE, _LARGEST_DISTANCE)
    usual = np.quantile(np.abs(distances), _USUAL_QUANTILE)
    found: NDArray[np.bool_] = distances > np.maximum(_TIMES_THE_USUAL * usual, _MIN_ROWS / rows)
    found &= distances > _TIMES_THE_SLOPE * explained
    found &= (distances >= np.roll(distances, 1)) & (distances > np.roll(distances, -1))
    found[0] = False
    return found
