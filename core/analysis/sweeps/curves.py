"""Builds charts of runs: each group as a mean with a band, or the score against a setting."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product
from typing import NamedTuple

import numpy as np

from trainwatch.core.analysis.comparison import AXES, STEP_AXIS, TIME_AXES, axis_map
from trainwatch.core.analysis.smoothing import default_smoothing_weight, moving_average
from trainwatch.core.analysis.snapshot import Snapshot
from trainwatch.core.analysis.sweeps import settings
from trainwatch.core.analysis.sweeps.chart import PALETTE, Chart, Curve
from trainwatch.core.analysis.sweeps.entries import Entry
from trainwatch.core.analysis.sweeps.leaderboard import stats_of
from trainwatch.core.analysis.sweeps.remarks import join_names
from trainwatch.core.analysis.sweeps.settings import Setting, Value
from trainwatch.core.analysis.sweeps.standings import Group, Leaderboard
from trainwatch.core.errors import TrainwatchError
from trainwatch.core.runs.reduction import reduce
from trainwatch.parsers.columns import Floats

_DEFAULT_POINTS = 1000
#: After the palette's colours are used up, this many more groups are drawn in grey, with fewer
#: points.
_MAX_GREY_GROUPS = 60
_GREY_POINTS = 120
#: A setting whose values span this factor gets a logarithmic axis.
_LOG_SPAN = 20
#: A numeric setting with at most this many values gets a tick at each of them.
_MAX_TICKS = 8
#: Each row has the shortest span that uses a unit, the unit's length, and its name. Both are in
#: seconds.
_TIME_UNITS = ((2 * 3600, 3600, "hours"), (120, 60, "minutes"), (0, 1, "seconds"))


class Drawing(NamedTuple):
    """Says which series to draw, and how."""

    metric: str
    axis: str = STEP_AXIS
    #: This is the weight of the moving average. It is 0 for none, and less than 1.
    smoothing: float = 0
    #: A longer curve is reduced to this many points.
    points: int = _DEFAULT_POINTS
    #: Only this part of the axis is drawn. None means all of it.
    window: tuple[float, float] | None = None


def find_axis(label: str) -> str | None:
    """Returns the axis that `--x` names, or None if it names none and so may be a setting."""
    words = label.lower().replace("-", " ").replace("_", " ")
    words = {"steps": STEP_AXIS, "time": TIME_AXES[0]}.get(words, words)
    return words if words in AXES else None


def run_curve(run: Snapshot, drawing: Drawing) -> Curve | None:
    """Returns one run's curve, or None if the run lacks the metric or the axis."""
    series, mapping = run.series.get(drawing.metric), axis_map(run, drawing.axis)
    if series is None or mapping is None:
        return None
    if drawing.window:
        first, last = mapping.steps_at(np.array(drawing.window))
        start, stop = series.steps.searchsorted(first), series.steps.searchsorted(last, "right")
        if start >= stop:
            return None
        series = series.part(int(start), int(stop))
    count = min(len(series), drawing.points)
    buckets = reduce(series, np.linspace(0, len(series), count + 1).astype(np.int64))
    ends = series.steps[buckets.edges[:-1]], series.steps[buckets.edges[1:] - 1]
    x = mapping.to_axis((ends[0] + ends[1]) / 2)
    y = moving_average(buckets, drawing.smoothing, np.empty(0))
    raw = None
    if count < len(series):
        # The raw curve goes through each bucket's extremes, so that a one-step spike stays visible.
        raw = x.repeat(2), np.column_stack((buckets.highs, buckets.lows)).ravel()
    elif drawing.smoothing:
        raw = x, buckets.means
    return Curve(run.name, x, y, raw=raw)


def mean_curve(curves: Sequence[Curve], points: int = _DEFAULT_POINTS) -> Curve | None:
    """Returns the mean with a band of one standard deviation, where all the curves overlap."""
    if len(curves) < 2:
        return curves[0] if curves else None
    start, stop = max(c.x[0] for c in curves), min(c.x[-1] for c in curves)
    x = np.unique(np.concatenate([curve.x for curve in curves]))
    x = x[(x >= start) & (x <= stop)]
    if not len(x):
        return None
    x = np.linspace(x[0], x[-1], points) if len(x) > points else x
    with np.errstate(all="ignore"):
        values = np.array([np.interp(x, curve.x, curve.y) for curve in curves])
        mean, std = values.mean(axis=0), values.std(axis=0, ddof=1)
        band, raws = (mean - std, mean + std), [c.raw for c in curves if c.raw]
        raw = None
        if len(raws) == len(curves):
            inside = raws[0][0][(raws[0][0] >= start) & (raws[0][0] <= stop)]
            raw = inside, np.mean([_resample(*one, inside) for one in raws], axis=0)
    return Curve("", x, mean, band=band, raw=raw, runs=len(curves))


def _resample(x: Floats, y: Floats, at: Floats) -> Floats:
    """Returns the raw curve's values at the given x.

    It takes them as they are where it can. A bucket's two extremes share their x, so interpolation
    would lose one of them.
    """
    first = int(x.searchsorted(at[0])) if len(at) else 0
    own = slice(first, first + len(at))
    return y[own] if np.array_equal(x[own], at) else np.asarray(np.interp(at, x, y))


def group_curves(group: Group, runs: Sequence[Snapshot], drawing: Drawing) -> list[Curve]:
    """Returns the group's mean, followed by what the mean does not show.

    That is each run that is not in the mean, and the rest of each run that goes on beyond it.
    """
    keys = {entry.key for entry in group.entries}
    own = {run.key: run_curve(run, drawing) for run in runs if run.key in keys}
    drawn = [(entry, curve) for entry in group.entries if (curve := own.get(entry.key))]
    unbroken = [curve for entry, curve in drawn if not _is_broken(entry)]
    counted = [curve for entry, curve in drawn if entry.left_out is None] or unbroken
    mean, curves = mean_curve(counted, drawing.points), []
    if mean:
        count = f" (n={len(counted)})" if len(group.entries) > 1 else ""
        curves.append(replace(mean, label=group.name + count))
    broken = [entry for entry, _ in drawn if _is_broken(entry)]
    for entry, curve in drawn:
        if entry in broken:
            who = entry.name if len(broken) == 1 else f"{len(broken)} runs of {group.name}"
            states = " or ".join(dict.fromkeys(one.state for one in broken))
            label = f"{who} ({states})" if entry is broken[0] else ""
            curves.append(Curve(label, curve.x, curve.y, style="broken"))
            continue
        is_in_the_mean = mean is not None and curve in counted
        further = curve.x >= (mean.x[-1] if mean and is_in_the_mean else -np.inf)
        # The point at which the mean ends is not worth a curve by itself.
        if further.sum() > (1 if is_in_the_mean else 0):
            label = "" if mean else entry.name
            curves.append(Curve(label, curve.x[further], curve.y[further], style="thin"))
    return curves


def _is_broken(entry: Entry) -> bool:
    return entry.left_out is not None and entry.state in ("failed", "diverged")


def comparison_chart(
    board: Leaderboard,
    runs: Sequence[Snapshot],
    metric: str,
    *,
    axis: str = STEP_AXIS,
    smoothing: float | None = None,
    points: int = _DEFAULT_POINTS,
    window: tuple[float, float] | None = None,
) -> Chart:
    """Returns a chart with the best groups in colour, and the others in grey.

    Without `smoothing`, the weight is chosen by how noisy the first runs are.
    """
    by_key = {run.key: run for run in runs}
    shown = [by_key[entry.key] for group in board.groups for entry in group.entries]
    drawable = {run.key: run for run in shown if metric in run.series and axis_map(run, axis)}
    if smoothing is None:
        first = list(drawable.values())[: len(PALETTE)]
        smoothing = max((default_smoothing_weight(run.series[metric]) for run in first), default=0)
    drawing = Drawing(metric, axis, smoothing, points, window)
    curves = list(_coloured_curves(board.groups, drawable, drawing))
    curves.sort(key=lambda curve: (curve.colour is None, curve.style == "broken"))
    omissions = []
    if lacking := [run.name for run in shown if run.key not in drawable]:
        omissions.append(f"Not drawn, as they have no {metric} by {axis}: {join_names(lacking)}.")
    if (more := len(board.groups) - len(PALETTE) - _MAX_GREY_GROUPS) > 0:
        omissions.append(f"The last {more:,} groups are not drawn.")
    captions = ["Bands: mean ± one standard deviation."] * any(c.band for c in curves)
    chart = Chart(
        "", metric, curves, captions=captions + _smoothing_captions(drawing), omissions=omissions
    )
    return _with_x_label(chart, list(drawable.values()), axis)


def runs_chart(runs: Sequence[Snapshot], drawings: Sequence[Drawing]) -> Chart:
    """Returns a chart with a curve for each run and drawing. All drawings must share one axis."""
    curves: list[Curve] = []
    lacking = []
    for run, drawing in product(runs, drawings):
        parts = [run.name] * (len(runs) > 1) + [drawing.metric] * (len(drawings) > 1)
        if curve := run_curve(run, drawing):
            curves.append(replace(curve, label=" ".join(parts), colour=len(curves)))
        else:
            lacking.append(" ".join(parts) or run.name)
    endings = {drawing.metric.rpartition("/")[2] for drawing in drawings}
    y_label = drawings[0].metric if len(drawings) == 1 else ", ".join(sorted(endings))
    chart = Chart(
        "",
        y_label,
        curves,
        captions=[caption for drawing in drawings for caption in _smoothing_captions(drawing)],
        omissions=[f"Not drawn, for want of points: {join_names(lacking)}."] * bool(lacking),
    )
    return _with_x_label(chart, runs, drawings[0].axis)


def _smoothing_captions(drawing: Drawing) -> list[str]:
    caption = f"{drawing.metric} is smoothed ({drawing.smoothing:g}), with the raw curve faint."
    return [caption] if drawing.smoothing else []


def _with_x_label(chart: Chart, runs: Sequence[Snapshot], axis: str) -> Chart:
    own_axes = {run.record.axis for run in runs}
    chart = replace(chart, x_label=" or ".join(sorted(own_axes)) if axis == STEP_AXIS else axis)
    return _with_time_unit(chart) if axis in TIME_AXES and chart.curves else chart


def _coloured_curves(
    groups: Sequence[Group], runs: dict[str, Snapshot], drawing: Drawing
) -> Iterator[Curve]:
    def curves_of(group: Group, drawing: Drawing) -> list[Curve]:
        return group_curves(group, [runs[e.key] for e in group.entries if e.key in runs], drawing)

    for colour, group in enumerate(groups[: len(PALETTE)]):
        yield from (replace(curve, colour=colour) for curve in curves_of(group, drawing))
    others = [
        g
        for g in groups[len(PALETTE) :][:_MAX_GREY_GROUPS]
        if any(e.key in runs for e in g.entries)
    ]
    label = others[0].name if len(others) == 1 else f"{len(others)} others"
    for group in others:
        for curve in curves_of(group, drawing._replace(points=min(drawing.points, _GREY_POINTS))):
            yield Curve(
                label, curve.x, curve.y, None, "broken" if curve.style == "broken" else "thin"
            )
            label = ""


def _with_time_unit(chart: Chart) -> Chart:
    """Converts the x axis from seconds to the unit that suits its length."""
    longest = max(float(curve.x[-1]) for curve in chart.curves)
    seconds, unit = next((size, unit) for least, size, unit in _TIME_UNITS if longest >= least)
    curves = [
        replace(c, x=c.x / seconds, raw=(c.raw[0] / seconds, c.raw[1]) if c.raw else None)
        for c in chart.curves
    ]
    return replace(chart, x_label=f"{chart.x_label} ({unit})", curves=curves)


def setting_chart(board: Leaderboard, runs: Sequence[Snapshot], label: str) -> Chart:
    """Returns a chart of the score against a setting: each run that counts, and the means."""
    setting, by_key = Setting(label, runs), {run.key: run for run in runs}
    scores: dict[Value, list[float]] = {}
    lacking = []
    for entry in (entry for group in board.groups for entry in group.entries):
        value = setting.of(by_key[entry.key])
        if value is None or entry.left_out or entry.value is None:
            lacking.append(f"{entry.name} {entry.left_out or f'has no {label}'}")
        else:
            scores.setdefault(value, []).append(entry.value)
    if board.metric is None or not scores:
        raise TrainwatchError(f"no run has both {label} and a score that counts.")
    values = sorted(scores, key=settings.sort_key)
    is_numeric = all(map(settings.is_number, values))
    x = np.array(values if is_numeric else range(len(values)), dtype=np.float64)
    stats = [one for value in values if (one := stats_of(scores[value]))]
    means, stds = np.array([(s.mean, s.std or 0) for s in stats]).T
    counts = [one.n for one in stats]
    curves = [Curve("", x, means, style="points")]
    if max(counts) > 1:
        singles = np.array([score for value in values for score in scores[value]])
        curves = [
            replace(
                curves[0], label="mean ± standard deviation", band=(means - stds, means + stds)
            ),
            Curve("one run", x.repeat(counts), singles, None, "points"),
        ]
    step = "" if board.equal_step is None else f" up to {board.axis} {board.equal_step:,.10g}"
    has_ticks = not is_numeric or len(values) <= _MAX_TICKS
    return Chart(
        setting.name,
        f"best {board.metric.name}{step}",
        curves,
        log_x=bool(is_numeric and x[0] > 0 and x[-1] >= _LOG_SPAN * x[0]),
        x_ticks=list(zip(x.tolist(), map(settings.format_value, values), strict=True)) * has_ticks,
        omissions=[f"Not drawn: {join_names(lacking)}."] * bool(lacking),
    )
