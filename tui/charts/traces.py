"""The curves and marks of a chart, and the reduction of a curve to the points that are drawn."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from trainwatch.core.analysis.comparison import AxisMap
from trainwatch.core.analysis.smoothing import default_smoothing_weight, moving_average
from trainwatch.core.runs.reduction import reduce
from trainwatch.core.runs.series import Series
from trainwatch.parsers import names
from trainwatch.parsers.columns import Floats, Ints
from trainwatch.tui.charts.scales import EPSILON, Scale, round_outwards, widen

#: This first share of a run does not set the y limits, if its losses would flatten the rest.
_STEEP_START = 0.04
#: A scatter with more points in view than this is reduced to buckets, like a line.
_MAX_SCATTERED = 4000
#: Smoothing starts this many points before the left edge, so that a zoomed curve is continuous.
_SMOOTHING_HISTORY = 5000
#: With fewer values than this, the y axis shows all of them.
_MIN_VALUES_TO_CLIP = 8
#: The usual height of a curve is this quantile of its values, measured from the lowest.
_USUAL_QUANTILE = 0.9
#: A peak above `_EXTREME_HEIGHT` times the usual height counts as `_CLIPPED_HEIGHT` times it.
_EXTREME_HEIGHT, _CLIPPED_HEIGHT = 12, 3
#: The y axis reaches up to this many times the height of the highest value that counts.
_HEADROOM = 1.5
#: The y axis of a speed spans at least this share of its top, so that a steady speed looks steady.
_MIN_SPEED_SPAN = 0.1
#: A speed that ever falls below this share of its top is not steady.
_LOWEST_STEADY_SPEED = 0.1


@dataclass(frozen=True, eq=False)
class Curve:
    series: Series
    axis: AxisMap
    style: str
    #: Only `line` and `faint` are smoothed. `faint` is for abandoned steps and for single runs
    #: beside a mean, and does not affect the y limits.
    kind: Literal["line", "points", "scatter", "faint", "fit"] = "line"
    #: A letter at the curve's end, by which it can be recognised without colour.
    letter: str = ""
    #: Whether each point is a score. Such a curve is smoothed only if the user asks for it.
    is_exact: bool = False
    #: A lower and an upper value for each of the series' points.
    band: tuple[Floats, Floats] | None = None

    def band_at(self, positions: Floats) -> list[Floats]:
        """Returns the band's lower and upper edge, with NaN beyond its ends, or []
        without a band.
        """
        xs = self.axis.to_axis(self.series.steps) if self.band else positions
        return [np.interp(positions, xs, edge, np.nan, np.nan) for edge in self.band or ()]


class Mark(NamedTuple):
    """A symbol at a point. Without a `y`, it is a line down the whole chart."""

    x: float
    y: float | None
    symbol: str
    style: str


class Bar(NamedTuple):
    """An error bar."""

    x: float
    low: float
    high: float
    style: str


class Trace(NamedTuple):
    """A curve that has been reduced to buckets, with one entry in each array for each bucket."""

    curve: Curve
    xs: Floats
    ys: Floats
    lows: Floats
    highs: Floats
    #: The index of each bucket's first point, followed by the end of the last bucket.
    edges: Ints
    #: The positions of the buckets that hold a NaN or an infinity.
    non_finite_xs: Floats
    weight: float


def trace(curve: Curve, x: Scale, columns: int, smoothing: float | None) -> Trace:
    """Reduces and smooths a curve for a chart with this many columns of dots.

    The buckets are equal parts of the axis, not of the series, so old ones do not change as the run
    grows.
    """
    series, axis = curve.series, curve.axis
    bounds = axis.steps_at(x.values_at(np.linspace(0, 1, columns + 1)))
    margin = EPSILON * max(abs(bounds[0]), abs(bounds[-1]))
    edges = np.searchsorted(series.steps, bounds - margin)
    edges[-1] = np.searchsorted(series.steps, bounds[-1] + margin, side="right")
    if curve.kind == "scatter" and edges[-1] - edges[0] <= _MAX_SCATTERED:
        edges = np.arange(edges[0], edges[-1] + 1)
    elif curve.kind != "points":  # one more point on each side takes the line to the edge
        edges = np.concatenate(([max(0, edges[0] - 1)], edges, [min(len(series), edges[-1] + 1)]))
    buckets = reduce(series, edges.astype(np.int64))
    firsts, lasts = buckets.edges[:-1], buckets.edges[1:] - 1
    xs = axis.to_axis((series.steps[firsts] + series.steps[lasts]) / 2)
    weight = 0.0
    if curve.kind in ("line", "faint"):
        is_automatic = smoothing is None and not curve.is_exact
        weight = default_smoothing_weight(series) if is_automatic else smoothing or 0
    start = int(buckets.edges[0])
    ys = moving_average(
        buckets, weight, series.true_values[max(0, start - _SMOOTHING_HISTORY) : start]
    )
    non_finite = xs[buckets.counts < np.diff(buckets.edges)]
    return Trace(curve, xs, ys, buckets.lows, buckets.highs, buckets.edges, non_finite, weight)


def y_scale(traces: list[Trace], x: Scale, *, log: bool) -> Scale:
    """Chooses a y axis on which neither a steep start nor one extreme value flattens the curves."""
    everything, later = [np.empty(0)], [np.empty(0)]
    for one in [one for one in traces if one.curve.kind != "faint"] or traces:
        fractions = x.fractions_of(one.xs)
        series = one.curve.series
        first, last = one.curve.axis.to_axis(series.steps[[0, -1]])
        steep = names.lower_is_better(series.name) or series.name == names.GRAD_NORM
        start = first + _STEEP_START * (last - first) if steep and not (log or x.log) else first
        for ys in (one.ys, *one.curve.band_at(one.xs)):
            usable = np.isfinite(ys) & (fractions >= 0) & (fractions <= 1) & ((ys > 0) | (not log))
            everything.append(ys[usable])
            later.append(ys[usable & (one.xs >= start)])
    values, rest = np.concatenate(everything), np.concatenate(later)
    if not len(values):
        return Scale.over(1, 10, log=True) if log else Scale.over(0, 1)
    low, high = float(values.min()), float(values.max())
    if len(rest) >= _MIN_VALUES_TO_CLIP and not log:
        high = _clipped_top(low, high, rest)
    if traces[-1].curve.series.name.startswith("speed/") and low > _LOWEST_STEADY_SPEED * high:
        low, high = widen(low, high, _MIN_SPEED_SPAN)
    return round_outwards(low, high, log=log)


def _clipped_top(low: float, high: float, later: Floats) -> float:
    """Returns the top of the y axis, given the values that follow the run's steep start."""
    usual = float(np.quantile(later, _USUAL_QUANTILE, method="lower")) - low
    peak = float(later.max()) - low
    if peak > _EXTREME_HEIGHT * usual > 0:
        peak = _CLIPPED_HEIGHT * usual
    return min(high, low + _HEADROOM * peak) if peak > 0 else high
