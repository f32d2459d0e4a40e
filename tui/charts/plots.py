"""Chooses the curves and marks of a chart, for one run or for several on the same axes."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from trainwatch.core.analysis.comparison import AxisMap
from trainwatch.core.analysis.smoothing import default_smoothing_weight
from trainwatch.core.analysis.snapshot import Snapshot
from trainwatch.core.analysis.timings import is_timing, quadratic_fit
from trainwatch.core.runs.series import Series
from trainwatch.parsers import names
from trainwatch.tui.charts.chart import DrawnChart, Plot, draw
from trainwatch.tui.charts.traces import Curve, Mark
from trainwatch.tui.charts.viewport import ChartViewport, ShownSeries
from trainwatch.tui.drawing.palette import score_style

#: A chart draws at most this many of the stretches that restarts abandoned, the latest ones.
_MAX_SUPERSEDED = 8
#: Only this many of the latest events are marked.
_MAX_MARKS = 60
_MAX_OTHER_RANKS = 8
#: The automatic smoothing of a comparison is chosen from this many of its runs.
_SMOOTHING_SAMPLE_SIZE = 8
#: These events are marked by a vertical line on the chart of their series.
_EVENTS_WITH_A_LINE = ("divergence", "slowdown", "loss-scale", "memory-growth")
#: A mark with this value lies above any scale, so it is drawn in the top row.
_ABOVE_THE_CHART = 1e308

#: The names of the series on one chart, each with its style.
Metrics = tuple[tuple[str, str], ...]


def paired_validation(run: Snapshot, series: Series) -> Series | None:
    """Returns the validation that is drawn with a training series: `val/acc` for `train/acc`."""
    if (rewards := run.series.rewards) and series.name == rewards.training:
        return run.series.get(rewards.evaluation or "")
    if not series.name.startswith("train/"):
        return None
    twin = "val/" + series.name.removeprefix("train/")
    if series.name != names.LOSS:
        return run.series.get(twin)
    return run.series.first_of(twin, "val/ce-mean-words")


def run_chart(
    run: Snapshot, metrics: Metrics, viewport: ChartViewport, width: int, height: int
) -> DrawnChart | None:
    """Draws series of one run. Returns None if the run lacks the first series or the x axis."""
    (name, style), *others = metrics
    series, axis = run.series.get(name), viewport.axis_of(run)
    if series is None or axis is None:
        return None
    scores = None if others else paired_validation(run, series)
    curves = [Curve(part, axis, "frame", "faint") for part in run.series.superseded(name)]
    curves = curves[-_MAX_SUPERSEDED:] if axis.steps is None else []
    curves += _main_curves(run, series, axis, style)
    curves += [Curve(scores, axis, score_style(style), "points")] if scores else []
    shown = [(run, one, axis) for one in (series, scores) if one]
    for number, (other, other_style) in enumerate(others, start=2):
        if added := run.series.get(other):
            curves.append(Curve(added, axis, other_style, letter=str(number)))
            shown.append((run, added, axis))
    marks = [*_event_marks(run, series, axis), *_best_mark(run, scores or series, axis)]
    return draw(plot_of(curves, shown, viewport, marks), width, height)


def overlay_chart(
    runs: tuple[tuple[Snapshot, str, str], ...],
    metrics: tuple[str, ...],
    viewport: ChartViewport,
    width: int,
    height: int,
) -> DrawnChart:
    """Draws several runs, each given with its style and letter. The last is drawn on top.

    Metrics after the first are drawn as points, and end in the run's letter in lower case.
    """
    curves, shown, marks = [], [], []
    for run, style, letter in runs:
        series, axis = run.series.get(metrics[0]), viewport.axis_of(run)
        if axis is None:
            continue
        for added in filter(None, map(run.series.get, metrics[1:])):
            curves.append(Curve(added, axis, style, "points", letter.lower()))
            shown.append((run, added, axis))
        if series:
            *others, last = _main_curves(run, series, axis, style)
            curves += [*others, replace(last, letter=letter)]
            shown.append((run, series, axis))
            marks += [mark._replace(style=style) for mark in _best_mark(run, series, axis)]
    return draw(plot_of(curves, shown, viewport, marks), width, height)


def rank_chart(run: Snapshot, name: str, chosen: int | None, width: int, height: int) -> DrawnChart:
    """Draws one series for several ranks, with the chosen rank's curve on top."""
    owned = [(rank, own[name]) for rank, own in run.by_rank.items() if name in own]
    others = [series for rank, series in owned if rank != chosen][:_MAX_OTHER_RANKS]
    curves = [Curve(series, AxisMap(), "dim") for series in others]
    curves += [Curve(series, AxisMap(), "warn") for rank, series in owned if rank == chosen]
    shown = [(run, curve.series, curve.axis) for curve in curves]
    return draw(plot_of(curves, shown, ChartViewport(), []), width, height)


def plot_of(
    curves: list[Curve], shown: ShownSeries, viewport: ChartViewport, marks: list[Mark]
) -> Plot:
    in_bytes = any(series.name.endswith("_bytes") for _, series, _ in shown)
    fractional = any(series.steps[-1] % 1 or series.steps[0] % 1 for _, series, _ in shown)
    x_unit = "" if fractional and viewport.x_unit == "count" else viewport.x_unit
    y_unit = "bytes" if in_bytes else ""
    x, zoomed = viewport.x_scale(shown), viewport.window is not None
    return Plot(curves, x, x_unit, y_unit, viewport.log_y, viewport.smoothing, marks, zoomed)


def usual_smoothing(runs: Sequence[Snapshot], metric: str, chosen: float | None) -> float:
    """Returns the weight that the user chose, or else one that suits all these runs' curves."""
    if chosen is not None:
        return chosen
    having = [run for run in runs if metric in run.series][:_SMOOTHING_SAMPLE_SIZE]
    if any(_is_a_score(run, metric) for run in having):
        return 0
    return max((default_smoothing_weight(run.series[metric]) for run in having), default=0)


def _is_a_score(run: Snapshot, name: str) -> bool:
    return run.scores is not None and run.scores.name == name


def _main_curves(run: Snapshot, series: Series, axis: AxisMap, style: str) -> list[Curve]:
    """Returns a line for the series, or for a run of timings, a scatter and its fitted parabola."""
    if not is_timing(run):
        return [Curve(series, axis, style, is_exact=_is_a_score(run, series.name))]
    curves = [Curve(series, axis, style, "scatter")]
    if fit := quadratic_fit(series):
        parabola = Series(series.name, *fit, derived=True)
        curves.append(Curve(parabola, axis, "text bold", "fit"))
    return curves


def _event_marks(run: Snapshot, series: Series, axis: AxisMap) -> Iterator[Mark]:
    for event in run.findings.events[-_MAX_MARKS:]:
        if event.step is None:
            continue
        x = axis.position_of(event.step)
        if event.kind == "restart":
            yield Mark(x, None, "┊", "dim")
        elif event.kind == "nan" and series.name == names.LOSS and event.series == names.SKIPPED:
            yield Mark(x, _ABOVE_THE_CHART, "×", "bad")
        elif event.series == series.name and event.kind == "spike":
            yield Mark(x, float(series.values[series.nearest(event.step)]), "▲", "warn")
        elif event.series == series.name and event.kind in _EVENTS_WITH_A_LINE:
            yield Mark(x, None, "┊", "warn")


def _best_mark(run: Snapshot, scores: Series, axis: AxisMap) -> Iterator[Mark]:
    if (
        run.best
        and (scores.name.startswith("val/") or scores.name == run.best.metric)
        and (index := scores.index_at(run.best.step)) is not None
    ):
        yield Mark(axis.position_of(run.best.step), float(scores.values[index]), "★", "good bold")
