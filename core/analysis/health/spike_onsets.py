"""Finds the points at which a curve rises far beyond what its own noise explains.

Two cheap filters pick the candidates, so that few points get the full test. A candidate's *level*
is the value that the points before it predict, and its *rise* is how far above that it lies. It is
an onset if the rise is large beside each of these:

1. the *deviation*, which is the noise from one point to the next;
2. the level itself;
3. the *spread*, which is how far the curve strays from its trend;
4. the *drift*, which is the noise over a few points;
5. the jumps that have come before it.

The verdict on a point depends only on that point and on earlier ones. `benchmarks/spikes.py`
measures how well the thresholds work.
"""

from __future__ import annotations

from functools import cache
from typing import NamedTuple

import numpy as np

from trainwatch.parsers.columns import Flags, Floats, Ints

#: A point is judged against this many before it, and not at all with fewer than `_MIN_HISTORY`.
_HISTORY = 96
_MIN_HISTORY = 12
#: A short history tells less about the noise. With `n` points, a rise must be higher by a share of
#: this number divided by `n`.
_SHORT_HISTORY_PENALTY = 3
#: Candidates are looked for in this many points at a time, which bounds the temporary arrays.
_BATCH = 1 << 14
#: The second filter passes a point that reaches this share of the deviations that a spike needs.
_FILTER_SHARE = 0.75

#: The level is the median of this many last points, each carried forward along the slope.
_LEVEL_POINTS = 7
#: The slope is taken between medians of the first number of points, up to the second number apart.
_SLOPE_MEDIAN_POINTS = 5
_SLOPE_REACH = 24

#: An earlier spike makes three large second differences. They are left out of the deviation if
#: there are enough in all. That takes a little of the true noise too, which the factor makes up.
_TRIMMED_DIFFERENCES = 3
_MIN_DIFFERENCES_TO_TRIM = 20
_TRIMMING_CORRECTION = 1.08
#: The second differences of independent noise have this many times its variance.
_SECOND_DIFFERENCE_VARIANCE = 6

#: A rise is glaring from this share of the level, if it is also this many deviations high.
_GLARING_RISE = 0.25
_GLARING_DEVIATIONS = 15.0
#: A rise is slight under this share of the level. One hard batch does that to a healthy run.
_SLIGHT_RISE = 0.15

#: A rise that is not glaring must be this many spreads high, and a slight one the second number.
#: On a smoothed or wandering curve, the spread is far larger than the deviation.
_SPREADS = 6.5
_SLIGHT_SPREADS = 7.0
#: The spread is taken over the whole history, and also over this many last points of it.
_SPREAD_POINTS = 48
#: The last points can be calm by chance. So a slight rise is compared with their spread only if the
#: whole history's is this many times as large, which means that no parabola fits the history, as
#: after a steep start or a drop.
_MISFIT = 2.0
#: The last points are left out of the spread, since a spike may take a few to climb.
_CLIMB_POINTS = 3
#: Points further above the trend than this many median distances count as only that far.
_CLIPPED_DISTANCES = 4.5

#: The drift is the deviation between points that are `_DRIFT_LAG` apart, among the last
#: `_DRIFT_POINTS`. A rise needs this share of the usual number of deviations in it.
_DRIFT_LAG = 4
_DRIFT_POINTS = 64
_DRIFT_SHARE = 0.8
_MIN_HISTORY_FOR_DRIFT = 36

#: Jumps are routine, as with heavy tails, once this many have come within so many points.
_ROUTINE_JUMPS = 4
_ROUTINE_HISTORY = 500
#: A rise is not reported either if `_SIMILAR_JUMPS` of the last `_LONG_HISTORY` points have jumped
#: by `_SIMILAR_SHARE` of it. A glaring one is exempt, so that a run which blows up now and then is
#: reported every time.
_SIMILAR_JUMPS = 3
_SIMILAR_SHARE = 0.8
_LONG_HISTORY = 2000

#: A curve has recovered when it is within this many deviations of its level, or within this share
#: of the rise.
_RECOVERED_DEVIATIONS = 3
_RECOVERED_SHARE = 0.05


class Sensitivity(NamedTuple):
    """The thresholds for one kind of curve."""

    #: The name of the curve in an event's text.
    label: str
    #: The least rise, in deviations.
    deviations: float
    #: The least rise as a share of the level, because a smooth curve's noise can be almost 0.
    least_rise: float
    #: How many times higher than the routine jumps a spike must be.
    beyond_usual: float


class Onset(NamedTuple):
    """The point with which a spike begins."""

    #: Its index in the series.
    at: int
    level: float
    rise: float
    #: The curve has recovered when it is at or below this value.
    normal: float


def find_onsets(values: Floats, start: int, sensitivity: Sensitivity) -> list[Onset]:
    """Returns the onsets from the index `start` on."""
    onsets: list[Onset] = []
    with np.errstate(all="ignore"):
        for first in range(max(start, _MIN_HISTORY), len(values), _BATCH):
            candidates = _first_filter(values, first, min(len(values), first + _BATCH))
            # Each of the first points has a history of another length, so it is tested alone.
            for index in candidates[candidates < _HISTORY].tolist():
                onsets += _full_test(values, np.array([index]), index, sensitivity)
            later = _second_filter(values, candidates[candidates >= _HISTORY], sensitivity)
            onsets += _full_test(values, later, _HISTORY, sensitivity)
    return onsets


def _first_filter(values: Floats, start: int, stop: int) -> Ints:
    """Returns the points whose rise is larger than the sum of three earlier changes."""
    # Each point has seven changes before its own, which are taken as two stretches of three.
    changes = np.diff(values[start - 8 : stop])
    sizes, count = np.abs(changes), stop - start
    early = sizes[0:count] + sizes[1 : count + 1] + sizes[2 : count + 2]
    late = sizes[4 : count + 4] + sizes[5 : count + 5] + sizes[6 : count + 6]
    base = np.minimum(values[start - 1 : stop - 1], values[start - 3 : stop - 3])
    rise = values[start:stop] - base
    # The calmer stretch counts, so that one earlier spike does not hide the next.
    jumps = (rise > np.minimum(early, late)) & (changes[7:] > 0) & np.isfinite(rise)
    return np.flatnonzero(jumps).astype(np.int64) + start


def _second_filter(values: Floats, indices: Ints, sensitivity: Sensitivity) -> Ints:
    """Compares rough measures of rise and noise, which leaves about one point in a hundred."""
    if not len(indices):
        return indices
    # The 18 points before each candidate give two stretches of 8 second differences.
    recent = np.ascontiguousarray(_windows(values, indices + 1, 19).T)
    bends = np.abs(np.diff(recent[:-1], 2, axis=0))
    # The mean size of a second difference is about twice the deviation.
    noise = np.minimum(bends[:8].mean(axis=0), bends[8:].mean(axis=0)) / 2
    # A falling curve would have gone on falling. This is its descent over two points.
    descent = np.maximum(0, recent[-10] - recent[-2]) / 4
    rise = recent[-1] - np.minimum(recent[-2], recent[-4]) + descent
    return indices[np.flatnonzero(rise > _FILTER_SHARE * sensitivity.deviations * noise)]


def _full_test(
    values: Floats, indices: Ints, history: int, sensitivity: Sensitivity
) -> list[Onset]:
    """Applies the five tests of this module's docstring, each to the points that are left."""
    if not len(indices):
        return []
    windows = _windows(values, indices, history)
    level, deviation = _level(windows), _deviation(windows, lag=1)
    rise = values[indices] - level
    needed = sensitivity.deviations * (1 + _SHORT_HISTORY_PENALTY / history)
    spiking = (rise > needed * deviation) & (rise > sensitivity.least_rise * np.abs(level))
    if not spiking.any():
        return []
    glaring = rise > np.maximum(_GLARING_RISE * np.abs(level), _GLARING_DEVIATIONS * deviation)
    if (rows := spiking & ~glaring).any():
        spiking[rows] = _exceeds_the_spread(windows[rows], level[rows], rise[rows])
    if history >= _MIN_HISTORY_FOR_DRIFT and spiking.any():
        # A mean over a window drifts by more than its noise from point to point shows.
        drift = _deviation(windows[spiking, -_DRIFT_POINTS:], _DRIFT_LAG)
        spiking[spiking] = rise[spiking] > _DRIFT_SHARE * needed * drift
    # A loss that has reached zero has only its noise for a scale.
    scale = np.maximum(np.abs(level), deviation)

    def are_rare(rows: Flags, share: float, count: int, within: int) -> Flags:
        return _count_jumps(values, indices[rows], within, share * rise[rows], scale[rows]) < count

    routine_share = 1 / sensitivity.beyond_usual
    spiking[spiking] = are_rare(spiking, routine_share, _ROUTINE_JUMPS, _ROUTINE_HISTORY)
    rows = spiking & ~glaring
    spiking[rows] = are_rare(rows, _SIMILAR_SHARE, _SIMILAR_JUMPS, _LONG_HISTORY)
    normal = level + np.maximum(_RECOVERED_DEVIATIONS * deviation, _RECOVERED_SHARE * rise)
    columns = (column[spiking].tolist() for column in (indices, level, rise, normal))
    return [Onset(*fields) for fields in zip(*columns, strict=True)]


def _windows(values: Floats, stops: Ints, length: int) -> Floats:
    """Returns a row for each index in `stops`, with the values just before it."""
    return values.take(stops[:, None] + np.arange(-length, 0))


def _row_medians(rows: Floats) -> Floats:
    """Unlike with `np.median`, one NaN does not spoil a row, because it is sorted to the end."""
    return np.sort(rows, axis=1)[:, rows.shape[1] // 2]


def _level(windows: Floats) -> Floats:
    steps_ahead = np.arange(_LEVEL_POINTS, 0, -1)
    return _row_medians(windows[:, -_LEVEL_POINTS:] + _slope(windows)[:, None] * steps_ahead)


def _slope(windows: Floats) -> Floats:
    """Returns the gentler of two measures of descent. An earlier spike's decay can inflate one."""

    def median_before(lag: int) -> Floats:
        return _row_medians(windows[:, -lag - _SLOPE_MEDIAN_POINTS :][:, :_SLOPE_MEDIAN_POINTS])

    reach = min(_SLOPE_REACH, windows.shape[1] - _SLOPE_MEDIAN_POINTS)
    slopes = [(median_before(0) - median_before(lag)) / lag for lag in (reach // 2, reach)]
    return np.minimum(np.maximum(*slopes), 0)


def _deviation(windows: Floats, lag: int) -> Floats:
    """Measures noise by second differences, so that a steep descent does not count as noise."""
    changes = windows[:, lag:] - windows[:, :-lag]
    squares = np.sort((changes[:, lag:] - changes[:, :-lag]) ** 2, axis=1)
    has_enough = squares.shape[1] >= _MIN_DIFFERENCES_TO_TRIM
    kept = squares[:, :-_TRIMMED_DIFFERENCES] if has_enough else squares
    deviation = _TRIMMING_CORRECTION * np.sqrt(kept.mean(axis=1) / _SECOND_DIFFERENCE_VARIANCE)
    return np.where(np.isfinite(squares[:, -1]), deviation, np.inf)


def _exceeds_the_spread(windows: Floats, level: Floats, rise: Floats) -> Flags:
    """The less a rise matters beside the level, the more unusual it has to be."""
    slight = rise < _SLIGHT_RISE * np.abs(level)
    before = windows[:, :-_CLIMB_POINTS]
    whole, recent = _spread(before), _spread(before[:, -_SPREAD_POINTS:])
    spread = np.where(slight & (whole < _MISFIT * recent), whole, np.minimum(whole, recent))
    return rise > np.where(slight, _SLIGHT_SPREADS, _SPREADS) * spread


def _spread(windows: Floats) -> Floats:
    """Returns each row's deviation about a parabola. Earlier spikes are clipped, in two passes."""
    length = windows.shape[1]
    basis = _parabola_basis(length)
    distances = windows - windows @ basis @ basis.T
    for _ in range(2):
        typical = _row_medians(np.abs(distances))[:, None]
        distances = np.minimum(distances, _CLIPPED_DISTANCES * typical)
        distances -= distances @ basis @ basis.T
    spread: Floats = np.sqrt((distances * distances).sum(axis=1) / (length - basis.shape[1]))
    return spread


@cache
def _parabola_basis(length: int) -> Floats:
    """Returns orthonormal columns that span the parabolas over so many points."""
    return np.linalg.qr(np.vander(np.linspace(-1, 1, length), 3))[0].astype(np.float64)


def _count_jumps(
    values: Floats, indices: Ints, history: int, heights: Floats, scales: Floats
) -> Ints:
    """Counts, for each of `indices`, the jumps over its height among the last `history` points."""
    if not len(indices):
        return indices
    first = max(0, int(indices[0]) - history)
    part = values[first : indices[-1]]
    # The way back from a dip is no jump, so each is measured from the higher of two points.
    jumps = part[2:] - np.maximum(part[:-2], part[1:-1])
    high = np.flatnonzero(jumps > heights.min())
    jumps, bases, places = jumps[high], np.abs(part[high + 1]), first + high
    # Each point has a stretch of these jumps before it, and the stretches are laid end to end.
    starts = places.searchsorted(indices - history)
    counts = places.searchsorted(indices - 2) - starts
    rows = np.repeat(np.arange(len(indices)), counts)
    which = np.arange(len(rows)) + np.repeat(starts + counts - counts.cumsum(), counts)
    # Noise shrinks with the loss, so a jump from a higher level must be higher too.
    needed = heights[rows] * np.fmax(1, bases[which] / scales[rows])
    return np.bincount(rows[jumps[which] > needed], minlength=len(indices))
