"""The charts of a sweep: each group as a mean with a band, and the score against a setting."""

from __future__ import annotations

import string
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from trainwatch.core.analysis.comparison import AxisMap, axis_map
from trainwatch.core.analysis.snapshot import Snapshot
from trainwatch.core.analysis.sweeps import chart as sweep_chart
from trainwatch.core.analysis.sweeps.curves import Drawing, group_curves
from trainwatch.core.runs.series import Series
from trainwatch.tui.charts.chart import DrawnChart, Plot, draw
from trainwatch.tui.charts.plots import plot_of, usual_smoothing
from trainwatch.tui.charts.scales import Scale
from trainwatch.tui.charts.traces import Bar, Curve, Mark
from trainwatch.tui.charts.viewport import ChartViewport, ShownSeries
from trainwatch.tui.drawing.palette import RUN_STYLES, run_style
from trainwatch.tui.standings import BoardRow

#: Besides its mean, a group may draw this many runs that are not in the mean, or that outlast it.
_MAX_SINGLE_RUNS = 3
#: The share of the x axis that stays free beside the first and the last value of a setting.
_MIN_MARGIN = 0.05


class DrawnGroup(NamedTuple):
    row: BoardRow
    #: None if none of the group's runs can be part of a mean.
    mean: sweep_chart.Curve | None
    singles: Sequence[sweep_chart.Curve]


@dataclass(frozen=True, eq=False)
class GroupCurves:
    #: The metric, axis and smoothing of these curves. The user may have changed them since.
    drawing: Drawing
    groups: Sequence[DrawnGroup]
    #: The run that starts first and the run that ends last, which set the ends of the x axis.
    shown: ShownSeries


def letter_of(row: BoardRow) -> str:
    return string.ascii_uppercase[row.group_index % RUN_STYLES]


def group_curves_of(
    rows: Sequence[BoardRow],
    runs: Sequence[Snapshot],
    metric: str,
    axis: str,
    smoothing: float | None,
) -> GroupCurves:
    """Computes the means and bands of these groups. It is slow, so `Ranker` runs it on a thread."""
    keys = {entry.key for row in rows for entry in row.group.entries}
    shown = [
        (run, run.series[metric], mapping)
        for run in runs
        if run.key in keys and metric in run.series and (mapping := axis_map(run, axis))
    ]
    runs = [run for run, _, _ in shown]
    drawing = Drawing(metric, axis, usual_smoothing(runs, metric, smoothing))
    groups = []
    for row in rows:
        curves = group_curves(row.group, runs, drawing)
        mean = next((curve for curve in curves if curve.style == "line"), None)
        singles = [curve for curve in curves if curve is not mean][:_MAX_SINGLE_RUNS]
        groups.append(DrawnGroup(row, mean, singles))
    by_start = sorted(shown, key=lambda one: one[2].position_of(one[1].steps[0]))
    by_end = sorted(shown, key=lambda one: one[2].position_of(one[1].steps[-1]))
    return GroupCurves(drawing, groups, by_start[:1] + by_end[-1:])


def groups_chart(
    prepared: GroupCurves, on_top: int, viewport: ChartViewport, width: int, height: int
) -> DrawnChart:
    """Draws the groups. The group with the index `on_top` is drawn over the others."""
    curves, marks, metric = [], [], prepared.drawing.metric
    last_on_top = sorted(
        prepared.groups, key=lambda group: (group.row.group_index == on_top, -group.row.group_index)
    )
    for row, mean, singles in last_on_top:
        style, letter = run_style(row.colour_index), letter_of(row)
        for single in singles:
            series, is_broken = Series(metric, single.x, single.y), single.style == "broken"
            single_style = "dim" if is_broken else style
            curves.append(Curve(series, AxisMap(), single_style, "faint", "" if mean else letter))
            last = np.flatnonzero(np.isfinite(single.y))[-1:] if is_broken else ()
            marks += [Mark(single.x[index], single.y[index], "×", style) for index in last]
        if mean:
            series = Series(metric, mean.x, mean.y)
            curves.append(Curve(series, AxisMap(), style, "fit", letter, band=mean.band))
    # Each run was smoothed before the mean was taken, so the chart must not smooth again.
    plot = plot_of(curves, prepared.shown, replace(viewport, smoothing=0), marks)
    return draw(plot, width, height)._replace(weight=prepared.drawing.smoothing)


def by_setting_chart(chart: sweep_chart.Chart, best: int, width: int, height: int) -> DrawnChart:
    """Draws the score against a setting. The mean with the index `best` gets a star."""
    means, *singles = chart.curves
    marks = [
        Mark(x, y, "•", "dim")
        for curve in singles
        for x, y in zip(curve.x.tolist(), curve.y.tolist(), strict=True)
    ]
    for index, (x, y) in enumerate(zip(means.x.tolist(), means.y.tolist(), strict=True)):
        marks.append(Mark(x, y, *(("★", "good bold") if index == best else ("●", "run0"))))
    ends = Scale.over(float(means.x[0]), float(means.x[-1]), log=chart.log_x)
    margin = max(_MIN_MARGIN, 1 / len(means.x) ** 2)
    x_scale = Scale.over(ends.value_at(-margin), ends.value_at(1 + margin), log=chart.log_x)
    spreads = zip(means.x.tolist(), *means.band, strict=True) if means.band else ()
    plot = Plot(
        [],
        x_scale,
        x_unit="",
        marks=marks,
        zoomed=True,
        y=Scale.over(*chart.y_range() or (0, 1)),
        x_ticks=list(chart.x_ticks),
        bars=[Bar(x, low, high, "run0") for x, low, high in spreads if low < high],
    )
    return draw(plot, width, height)
