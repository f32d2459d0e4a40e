"""Computes the SVG coordinates of a chart, so that the HTML report needs no matplotlib."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from trainwatch.core.analysis.sweeps.chart import Chart, Curve, tick_label
from trainwatch.parsers.columns import Floats

_MAX_TICK_INTERVALS = 6
#: Coordinates are clipped to this, far outside the frame, since browsers draw huge ones unreliably.
_MAX_PIXEL = 10_000
#: An axis that is shorter than this is widened, so that its ticks can be computed.
_TINY = 1e-300
#: A chart of points gets this share of its x axis as a margin on each side.
_SETTING_MARGIN = 0.08


class Frame(NamedTuple):
    """The picture's size and the edges of its plot area, in pixels."""

    width: int = 480
    height: int = 280
    left: int = 62
    right: int = 462
    top: int = 10
    bottom: int = 236


class Shape(NamedTuple):
    """One curve in pixels. `line`, `band` and `raw` are the `d` attributes of SVG paths."""

    curve: Curve
    line: str
    band: str
    raw: str
    marks: Sequence[tuple[float, float]]


class Picture(NamedTuple):
    chart: Chart
    frame: Frame
    #: These are in drawing order, so the most important curve is last.
    shapes: Sequence[Shape]
    x_ticks: Sequence[tuple[float, str]]
    y_ticks: Sequence[tuple[float, str]]


class _Scale:
    """Maps the values of one axis to pixels."""

    def __init__(self, limits: tuple[float, float], pixels: tuple[int, int], *, log: bool) -> None:
        self._log, self._pixels = log, pixels
        self._low, self._high = (math.log10(limit) if log else limit for limit in limits)
        if math.isclose(self._low, self._high, abs_tol=_TINY):
            width = abs(self._low) / 2 if abs(self._low) > _TINY else 1
            self._low, self._high = self._low - width, self._high + width

    def widen(self, share: float) -> None:
        margin = share * (self._high - self._low)
        self._low, self._high = self._low - margin, self._high + margin

    def __call__(self, values: Floats) -> Floats:
        start, stop = self._pixels
        with np.errstate(all="ignore"):
            share = ((np.log10(values) if self._log else values) - self._low) / (
                self._high - self._low
            )
            return np.asarray(
                (start + share * (stop - start)).clip(-_MAX_PIXEL, _MAX_PIXEL).round(1)
            )

    def ticks(self, *, integers: bool = False) -> list[tuple[float, str]]:
        """Returns the pixel and label of round values: 1, 2 or 5 times a power of ten apart."""
        rough = (self._high - self._low) / _MAX_TICK_INTERVALS
        power = 10.0 ** math.floor(math.log10(rough))
        gap = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= rough)
        gap = max(gap, 1) if integers or self._log else gap
        counts = range(math.ceil(self._low / gap), math.floor(self._high / gap) + 1)
        values = [10.0 ** (n * gap) if self._log else float(f"{n * gap:.12g}") for n in counts]
        return self.place_ticks([(value, tick_label(value)) for value in values])

    def place_ticks(self, ticks: Sequence[tuple[float, str]]) -> list[tuple[float, str]]:
        return [(float(self(np.array([value]))[0]), label) for value, label in ticks]


def lay_out_chart(chart: Chart) -> Picture:
    frame, xs = Frame(), np.concatenate([curve.x for curve in chart.curves])
    to_x = _Scale((xs.min(), xs.max()), (frame.left, frame.right), log=chart.log_x)
    to_y = _Scale(chart.y_range() or (1, 1), (frame.bottom, frame.top), log=chart.log_y)
    if any(curve.style == "points" for curve in chart.curves):
        to_x.widen(_SETTING_MARGIN)
    shapes = [_shape(curve, to_x, to_y) for curve in reversed(chart.curves)]
    x_ticks = to_x.place_ticks(chart.x_ticks) or to_x.ticks(integers=not (xs % 1).any())
    return Picture(chart, frame, shapes, x_ticks, to_y.ticks())


def _path(x: Floats, y: Floats) -> str:
    """Returns an SVG path through the points. A value that is not finite leaves a gap."""
    finite = np.isfinite(x) & np.isfinite(y)
    starts = finite & ~np.append(False, finite[:-1])
    points = zip(starts[finite].tolist(), x[finite].tolist(), y[finite].tolist(), strict=True)
    return "".join(f"{'M' if is_start else ' '}{a:g},{b:g}" for is_start, a, b in points)


def _shape(curve: Curve, to_x: _Scale, to_y: _Scale) -> Shape:
    x, y, band = to_x(curve.x), to_y(curve.y), ""
    if curve.band:
        low, high = map(to_y, curve.band)
        finite = np.isfinite(low) & np.isfinite(high)
        at, low, high = x[finite], low[finite], high[finite]
        if curve.style == "points":
            band = "".join(f"M{a:g},{b:g}V{c:g}" for a, b, c in zip(at, low, high, strict=True))
        else:
            band = _path(np.append(at, at[::-1]), np.append(low, high[::-1]))
    marks = [(a, b) for a, b in zip(x.tolist(), y.tolist(), strict=True) if math.isfinite(b)]
    if curve.style == "broken":
        marks = marks[-1:]
    elif not curve.marks_each_point:
        marks = []
    line = "" if curve.style == "points" else _path(x, y)
    raw = _path(to_x(curve.raw[0]), to_y(curve.raw[1])) if curve.raw else ""
    return Shape(curve, line, band, raw, marks)
