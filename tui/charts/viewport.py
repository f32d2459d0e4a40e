"""How the user is looking at charts: axis, zoom, scales and smoothing."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from trainwatch.core.analysis.comparison import STEP_AXIS, TIME_AXES, AxisMap, axis_map
from trainwatch.core.analysis.snapshot import Snapshot
from trainwatch.core.runs.series import Series
from trainwatch.tui.charts.axes import COUNTING_AXES
from trainwatch.tui.charts.scales import Scale, round_step, round_up

#: The weights that the `s` key steps through. None picks a weight to suit each curve.
SMOOTHINGS = (None, 0.0, 0.6, 0.9, 0.97, 0.99, 0.999)

#: A window that follows the end moves by one part in this many of its width at a time, so that
#: the curve does not shift with every new point.
_FOLLOWING_JUMPS = 5
#: The axis starts at 0 if the first point lies within this share of the way to the last.
_START_NEAR_ZERO = 0.25
#: Otherwise its start is rounded down to a step that cuts it into at most this many parts.
_ROUNDING_PARTS = 8
#: Zooming in stops at a window of this share of its position, or of this many steps.
_NARROWEST_SHARE, _NARROWEST_COUNT = 1e-7, 0.05
#: A window that comes within this fraction of both ends of the axis shows everything.
_WHOLE_AXIS_TOLERANCE = 1e-6

#: The series that set the ends of the x axis, each with its run and its map onto the axis.
ShownSeries = Sequence[tuple[Snapshot, Series, AxisMap]]


@dataclass(frozen=True)
class ChartViewport:
    axis: str = STEP_AXIS
    smoothing: float | None = None
    log_x: bool = False
    log_y: bool = False
    #: The part of the x axis that is in view. None shows all of it.
    window: tuple[float, float] | None = None
    #: Whether the window moves along with the newest point.
    following: bool = False

    @property
    def x_unit(self) -> str:
        return "time" if self.axis in TIME_AXES else "count" if self.axis in COUNTING_AXES else ""

    def axis_of(self, run: Snapshot) -> AxisMap | None:
        return axis_map(run, self.axis)

    def x_scale(self, shown: ShownSeries) -> Scale:
        """Returns the part of the x axis that is in view."""
        whole = self.whole_scale(shown)
        if self.window is None:
            return whole
        low, high = self.window
        last = max((axis.position_of(series.steps[-1]) for _, series, axis in shown), default=high)
        if self.following and last > high:
            stride = (high - low) / _FOLLOWING_JUMPS
            shift = math.ceil((last - high) / stride) * stride
            low, high = low + shift, high + shift
        return Scale.over(max(low, whole.low) if self.log_x else low, high, log=self.log_x)

    def whole_scale(self, shown: ShownSeries) -> Scale:
        """Returns the x axis without any zoom."""
        if not shown:
            return Scale.over(0, 1)
        first = min(axis.position_of(series.steps[0]) for _, series, axis in shown)
        last = max(axis.position_of(_furthest_step(run, series)) for run, series, axis in shown)
        if self.log_x:
            positive = (
                axis.position_of(series.steps[min(1, len(series) - 1)]) for _, series, axis in shown
            )
            low = first if first > 0 else min((p for p in positive if p > 0), default=1)
            return Scale.over(low, round_up(max(last, 2 * low)), log=True)
        low = 0.0 if 0 <= first <= last * _START_NEAR_ZERO or first == last > 0 else first
        if low and last > first:
            step = round_step(last - first, _ROUNDING_PARTS)
            low = math.floor(first / step) * step
        high = low + round_up(last - low) if last > low else low + 1
        ends = [_last_position(run, axis, self.axis) for run, _, axis in shown]
        return Scale.over(
            low, high if None in ends else min(high, max(last, *filter(None, ends), low))
        )

    def zoomed(self, scale: Scale, whole: Scale, factor: float, centre: float) -> ChartViewport:
        """Multiplies the window's width by `factor`. The point at the fraction
        `centre` stays put.
        """
        low, high = (
            scale.value_at(centre * (1 - factor)),
            scale.value_at(centre + (1 - centre) * factor),
        )
        narrowest = _NARROWEST_SHARE * max(abs(high), 1)
        if high - low < max(narrowest, _NARROWEST_COUNT if self.x_unit == "count" else 0):
            return self
        return self._with_window(low, high, whole)

    def panned(self, scale: Scale, whole: Scale, share: float) -> ChartViewport:
        """Moves the window by this share of its width, but not beyond the whole axis."""
        share = min(max(share, scale.fraction_of(whole.low)), scale.fraction_of(whole.high) - 1)
        viewport = self._with_window(scale.value_at(share), scale.value_at(1 + share), whole)
        return replace(viewport, following=False)

    def _with_window(self, low: float, high: float, whole: Scale) -> ChartViewport:
        low, high = max(low, whole.low), min(high, whole.high)
        everything = (
            whole.fraction_of(low) < _WHOLE_AXIS_TOLERANCE
            and whole.fraction_of(high) > 1 - _WHOLE_AXIS_TOLERANCE
        )
        return replace(self, window=None if everything or not low < high else (low, high))


def _furthest_step(run: Snapshot, series: Series) -> float:
    """Returns the last step to show, counting those that the last restart abandoned."""
    abandoned = (restart.reached for restart in run.record.restarts[-1:])
    return max(float(series.steps[-1]), run.step or -math.inf, *abandoned)


def _last_position(run: Snapshot, axis: AxisMap, axis_name: str) -> float | None:
    """Returns where the run will end, if that is known, so that the axis can stop there."""
    if run.record.launch.end or run.progress == 1:
        return axis.position_of(run.step or 0)
    return run.total_steps if axis_name == STEP_AXIS and run.total_steps else None
