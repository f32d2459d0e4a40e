"""Spikes: sudden rises far beyond what a curve's own noise explains."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np

from trainwatch.core import wording
from trainwatch.core.analysis.health.events import MAX_EVENTS_OF_A_KIND, Event, Level, event_at
from trainwatch.core.analysis.health.running_means import Resets
from trainwatch.core.runs.series import Series
from trainwatch.parsers.columns import Flags, Floats, Ints

#: A point is judged against this many before it, and not at all with fewer than `_MIN_HISTORY`.
_HISTORY = 96
_MIN_HISTORY = 12
_LEVEL_POINTS = 7
_DRIFT_LAG = 4
_DRIFT_SHARE = 0.8
#: Jumps are routine, as with heavy tails, once this many have come within so many points.
_ROUTINE_JUMPS = 4
_ROUTINE_HISTORY = 500
#: A rise is no news either after this many that reached this share of it, within a longer history.
#: A glaring one is exempt, so that a run which blows up now and then is reported every time.
_LIKE_JUMPS = 3
_LIKE_SHARE = 0.8
_LONG_HISTORY = 2000
#: A rise is glaring from this share of the level, if it is also this many deviations high.
_GLARING_RISE = 0.25
_GLARING_DEVIATIONS = 15.0
#: A rise is slight under this share of the level. One hard batch does that to a healthy run.
_SLIGHT_RISE = 0.15
#: How many spreads high a rise must be, and a slight one. The spread is how far the curve strays
#: from its trend, which on a smoothed or wandering curve is far more than from point to point.
_SPREADS = 6.5
_SLIGHT_SPREADS = 7.0
#: The spread is taken over the whole history, and also over this many last points of it.
_SPREAD_POINTS = 48
#: Those can be calm by chance. For a slight rise they count only if the whole history's spread is
#: this many times theirs, which means that no parabola fits it, as after a steep start or a drop.
_MISFIT = 2.0
#: The last points are left out of the spread, since a spike may take a few to climb.
_CLIMB_POINTS = 3
#: Points further above the trend than this many median distances count as only that far.
_CLIPPED_DISTANCES = 4.5
#: A rise that lasts longer than this is a new level, on which new spikes can stand.
_LONGEST_SPIKE = 64
_BATCH = 1 << 14
_FEW_POINTS = 50


class Sensitivity(NamedTuple):
    label: str
    deviations: float
    #: The least rise, as a share of the level: a smooth curve's noise can be near nothing.
    least_rise: float
    #: How many times higher than the jumps that keep coming a spike must be.
    beyond_usual: float


LOSS = Sensitivity("loss", deviations=5.5, least_rise=0.002, beyond_usual=1.5)
# Gradient norms have heavy tails in the healthiest runs.
GRAD_NORM = Sensitivity("gradient norm", deviations=15.0, least_rise=3.0, beyond_usual=4.0)


class Onset(NamedTuple):
    at: int
    level: float
    rise: float
    #: At or below this, the curve has recovered.
    normal: float


def onsets(values: Floats, start: int, stop: int, sensitivity: Sensitivity) -> list[Onset]:
    """The spiking points in a range. Each verdict rests only on the points before it."""
    found: list[Onset] = []
    with np.errstate(all="ignore"):
        for first in range(max(start, _MIN_HISTORY), stop, _BATCH):
            candidates = _candidates(values, first, min(stop, first + _BATCH))
            if not len(candidates):
                continue
            for index in candidates[candidates < _HISTORY].tolist():
                found += _judge(values, np.array([index]), index, sensitivity)
            later = _standing_out(values, candidates[candidates >= _HISTORY], sensitivity)
            found += _judge(values, later, _HISTORY, sensitivity)
    return found


def _candidates(values: Floats, start: int, stop: int) -> Ints:
    """A cheap first look: a jump that is large beside the few changes before it."""
    changes = np.diff(values[start - 8 : stop])
    sizes, count = np.abs(changes), stop - start
    # The lesser of two stretches, so that one earlier spike does not hide the next.
    early = sizes[0:count] + sizes[1 : count + 1] + sizes[2 : count + 2]
    late = sizes[4 : count + 4] + sizes[5 : count + 5] + sizes[6 : count + 6]
    rise = values[start:stop] - np.minimum(
        values[start - 1 : stop - 1], values[start - 3 : stop - 3]
    )
    jumps = (rise > np.minimum(early, late)) & (changes[7:] > 0) & np.isfinite(rise)
    return np.flatnonzero(jumps).astype(np.int64) + start


def _windows(values: Floats, stops: Ints, length: int) -> Floats:
    """A row for each stop, with the values just before it."""
    if len(stops) < _FEW_POINTS:
        return values.take(stops[:, None] + np.arange(-length, 0))
    return np.lib.stride_tricks.sliding_window_view(values, length)[stops - length]


def _standing_out(values: Floats, indices: Ints, sensitivity: Sensitivity) -> Ints:
    """A second look, which leaves about one point in a hundred for the costly judgement."""
    if not len(indices):
        return indices
    recent = np.ascontiguousarray(_windows(values, indices + 1, 19).T)
    bends = np.abs(np.diff(recent[:-1], 2, axis=0))
    noise = np.minimum(bends[:8].sum(axis=0), bends[8:].sum(axis=0)) / 16
    descent = np.maximum(0, recent[-10] - recent[-2]) / 4
    rise = recent[-1] - np.minimum(recent[-2], recent[-4]) + descent
    return indices[np.flatnonzero(rise > 0.75 * sensitivity.deviations * noise)]


def _slope(windows: Floats) -> Floats:
    """The gentler of two measures of descent, as an earlier spike's decay can inflate one."""

    def median_before(lag: int) -> Floats:
        return np.sort(windows[:, -lag - 5 :][:, :5], axis=1)[:, 2]

    reach = min(24, windows.shape[1] - 5)
    slopes = [(median_before(0) - median_before(lag)) / lag for lag in (reach // 2, reach)]
    return np.minimum(np.maximum(*slopes), 0)


def _deviation(windows: Floats, lag: int) -> Floats:
    """From second differences, which are blind to a trend, so that a steep start is no noise."""
    changes = windows[:, lag:] - windows[:, :-lag]
    squares = changes[:, lag:] - changes[:, :-lag]
    squares *= squares
    squares.sort(axis=1)
    # An earlier spike makes three large ones. Leaving them out takes a little of the true noise
    # too.
    kept = squares[:, : -3 if squares.shape[1] >= 20 else None]
    return np.where(np.isfinite(squares[:, -1]), 1.08 * np.sqrt(kept.mean(axis=1) / 6), np.inf)


@cache
def _parabolas(length: int) -> Floats:
    """Orthonormal columns that span the parabolas over so many points."""
    return np.linalg.qr(np.vander(np.linspace(-1, 1, length), 3))[0].astype(np.float64)


def _spread(windows: Floats) -> Floats:
    """Each row's deviation about a parabola, to which earlier spikes add little."""
    length = windows.shape[1]
    basis = _parabolas(length)
    distances = windows - windows @ basis @ basis.T
    for _ in range(2):
        typical = np.sort(np.abs(distances), axis=1)[:, length // 2, None]
        distances = np.minimum(distances, _CLIPPED_DISTANCES * typical)
        distances -= distances @ basis @ basis.T
    spread: Floats = np.sqrt((distances * distances).sum(axis=1) / (length - basis.shape[1]))
    return spread


def _leaves_spread(windows: Floats, level: Floats, rise: Floats) -> Flags:
    """The less a rise matters beside the level, the more unusual it has to be."""
    slight = rise < _SLIGHT_RISE * np.abs(level)
    before = windows[:, :-_CLIMB_POINTS]
    whole, recent = _spread(before), _spread(before[:, -_SPREAD_POINTS:])
    spread = np.where(slight & (whole < _MISFIT * recent), whole, np.minimum(whole, recent))
    return rise > np.where(slight, _SLIGHT_SPREADS, _SPREADS) * spread


def _count_jumps(
    values: Floats, indices: Ints, history: int, heights: Floats, scales: Floats
) -> Ints:
    """How many jumps above its height came before each point, where the curve has its scale."""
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


def _judge(values: Floats, indices: Ints, history: int, sensitivity: Sensitivity) -> list[Onset]:
    if not len(indices):
        return []
    windows = _windows(values, indices, history)
    slope = _slope(windows)
    carried = windows[:, -_LEVEL_POINTS:] + slope[:, None] * np.arange(_LEVEL_POINTS, 0, -1)
    level = np.sort(carried, axis=1)[:, _LEVEL_POINTS // 2]
    rise = values[indices] - level
    deviation = _deviation(windows, 1)
    # A short history tells less about the noise.
    needed = sensitivity.deviations * (1 + 3 / history)
    spiking = (rise > needed * deviation) & (rise > sensitivity.least_rise * np.abs(level))
    if not spiking.any():
        return []
    glaring = rise > np.maximum(_GLARING_RISE * np.abs(level), _GLARING_DEVIATIONS * deviation)
    # A loss that has reached zero has only its noise for a scale.
    scale = np.maximum(np.abs(level), deviation)

    def are_rare(rows: Flags, share: float, count: int, within: int) -> Flags:
        return _count_jumps(values, indices[rows], within, share * rise[rows], scale[rows]) < count

    if (rows := spiking & ~glaring).any():
        spiking[rows] = _leaves_spread(windows[rows], level[rows], rise[rows])
    if history >= 3 * _DRIFT_LAG + 24 and spiking.any():
        # Means over a window drift, by more than their point-to-point noise shows.
        spiking[spiking] = rise[spiking] > _DRIFT_SHARE * needed * _deviation(
            windows[spiking, -64:], _DRIFT_LAG
        )
    usual = 1 / sensitivity.beyond_usual
    spiking[spiking] = are_rare(spiking, usual, _ROUTINE_JUMPS, _ROUTINE_HISTORY)
    rows = spiking & ~glaring
    spiking[rows] = are_rare(rows, _LIKE_SHARE, _LIKE_JUMPS, _LONG_HISTORY)
    normal = level + np.maximum(3 * deviation, 0.05 * rise)
    columns = (column[spiking].tolist() for column in (indices, level, rise, normal))
    return [Onset(*fields) for fields in zip(*columns, strict=True)]


@dataclass
class _Spike:
    onset: Onset
    #: The first index that is back to normal.
    recovered: int | None
    event: Event

    @property
    def end(self) -> int:
        limit = self.onset.at + _LONGEST_SPIKE
        return limit if self.recovered is None else min(self.recovered, limit)


def spike_events(
    series: Series, sensitivity: Sensitivity, *, epochs: Series | None = None
) -> list[Event]:
    """With the run's `epochs`, the jump of a running mean at the start of one is no spike."""
    return series.cached("spikes", lambda: _SpikeFinder(sensitivity)).events(series, epochs)


class _SpikeFinder:
    """Follows one series as it grows, and looks at each settled point only once."""

    def __init__(self, sensitivity: Sensitivity) -> None:
        self._sensitivity = sensitivity
        self._settled = 0
        self._onsets: list[Onset] = []
        self._open_onsets: list[Onset] = []
        self._open_values = b""
        self._closed: dict[int, _Spike] = {}
        self._resets = Resets()

    def events(self, series: Series, epochs: Series | None) -> list[Event]:
        if len(series) < self._settled:
            self._settled, self._onsets, self._closed = 0, [], {}
            self._open_onsets, self._open_values = [], b""
            self._resets = Resets()
        values, settled = series.honest_values, max(self._settled, series.settled)
        # A verdict rests only on earlier points, so it stands while they stay as they were.
        judged = self._settled + len(self._open_values) // values.itemsize
        if values[self._settled : judged].tobytes() != self._open_values:
            judged = self._settled
        new = [onset for onset in self._open_onsets if onset.at < judged]
        new += onsets(values, judged, len(series), self._sensitivity)
        self._open_onsets = [onset for onset in new if onset.at >= settled]
        self._open_values = values[settled:].tobytes()
        candidates = self._onsets + new
        self._onsets += [onset for onset in new if onset.at < settled]
        del self._onsets[: -4 * MAX_EVENTS_OF_A_KIND]
        self._settled = settled
        spikes: list[_Spike] = []
        for onset in candidates[-4 * MAX_EVENTS_OF_A_KIND :]:
            if spikes and onset.at < spikes[-1].end:
                continue
            if not (epochs and self._is_reset(series, epochs, onset)):
                spikes.append(self._closed.get(onset.at) or self._trace(series, onset))
        self._closed = {s.onset.at: s for s in spikes if (s.recovered or settled) < settled}
        return [spike.event for spike in spikes[-MAX_EVENTS_OF_A_KIND:]]

    def _is_reset(self, series: Series, epochs: Series, onset: Onset) -> bool:
        noise = self._resets.noise(series, epochs, onset.at)
        return noise > 0 and onset.rise < self._sensitivity.deviations * noise

    def _trace(self, series: Series, onset: Onset) -> _Spike:
        values = series.honest_values
        recovered = None
        for stop in (onset.at + _LONGEST_SPIKE, len(values)):
            normal = values[onset.at : stop] <= onset.normal
            if normal.any():
                recovered = onset.at + int(normal.argmax())
                break
        heights = values[onset.at : min(recovered or len(values), onset.at + _LONGEST_SPIKE)]
        peak = float(heights[np.isfinite(heights)].max(initial=values[onset.at]))
        outcome = "not recovered"
        if recovered is not None:
            steps = series.steps[recovered] - series.steps[onset.at]
            outcome = f"recovered in {wording.counted(steps, 'step')}"
        text = (
            f"{self._sensitivity.label} {wording.number(peak)}, "
            f"usually {wording.number(onset.level)}; {outcome}"
        )
        event = event_at(series, onset.at, "spike", text, Level.NOTABLE, ongoing=recovered is None)
        return _Spike(onset, recovered, event)
