"""Saves the chart on screen as a figure, as `trainwatch plot` would draw it."""

from __future__ import annotations

import asyncio
import os
import time
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from textual.app import App

from trainwatch.core.analysis.snapshot import Snapshot
from trainwatch.core.analysis.sweeps.chart import Chart
from trainwatch.core.analysis.sweeps.curves import Drawing, comparison_chart, runs_chart
from trainwatch.core.analysis.sweeps.standings import Leaderboard
from trainwatch.core.errors import TrainwatchError
from trainwatch.core.exports.figure import figure_format, require_matplotlib, save_figure
from trainwatch.tui.charts.plots import paired_validation, usual_smoothing
from trainwatch.tui.charts.viewport import ChartViewport
from trainwatch.tui.state import FigureMaker, Host


def figure_of_runs(
    runs: Sequence[Snapshot], metrics: Sequence[str], viewport: ChartViewport
) -> Chart:
    """Returns a figure of these series. A single series gets its validations, as on the screen."""
    if len(runs) == len(metrics) == 1 and (series := runs[0].series.get(metrics[0])):
        scores = paired_validation(runs[0], series)
        metrics = [*metrics, scores.name] if scores else metrics
    drawings = [
        Drawing(
            name,
            viewport.axis,
            usual_smoothing(runs, name, viewport.smoothing),
            window=viewport.window,
        )
        for name in metrics
    ]
    return _with_log_scales(runs_chart(runs, drawings), viewport)


def figure_of_groups(
    board: Leaderboard, runs: Sequence[Snapshot], metric: str, viewport: ChartViewport
) -> Chart:
    smoothing = usual_smoothing(runs, metric, viewport.smoothing)
    chart = comparison_chart(
        board, runs, metric, axis=viewport.axis, smoothing=smoothing, window=viewport.window
    )
    return _with_log_scales(chart, viewport)


def _with_log_scales(chart: Chart, viewport: ChartViewport) -> Chart:
    return replace(chart, log_x=viewport.log_x, log_y=viewport.log_y)


async def ask_and_save(app: App[object], host: Host, figure: FigureMaker) -> None:
    require_matplotlib()

    async def save(path: str) -> None:
        host.show_status(f"Drawing {path}…")
        try:
            host.show_status(await asyncio.to_thread(_write, figure, path))
        except TrainwatchError as error:
            host.show_status(f"Nothing was saved: {error}")

    def start(text: str) -> None:
        app.run_worker(
            host.run_guarded(partial(save, os.path.expanduser(text.strip()) or default_name))
        )

    default_name = time.strftime("trainwatch-%Y%m%d-%H%M%S.pdf")
    await host.ask("save as (.pdf, .png or .svg)", start, placeholder=default_name)


def _write(figure: FigureMaker, path: str) -> str:
    """Writes the figure, and returns the message for the user. It never replaces a file."""
    figure_format(path)
    if os.path.lexists(path):
        raise TrainwatchError(f"{path} is there already. Choose another name.")
    charts = [chart for chart in figure() if chart.y_range()]
    if not charts:
        raise TrainwatchError("the chart has no points.")
    omissions = [omission for chart in charts for omission in chart.omissions]
    return " ".join([f"Saved {path}.", *omissions, *save_figure(charts, path)])
