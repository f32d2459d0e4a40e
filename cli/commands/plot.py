from __future__ import annotations

import time
from collections.abc import Sequence
from dataclasses import replace

import click

from trainwatch.cli.options import takes_sources
from trainwatch.cli.output import EXIT_BAD_INPUT, print_message
from trainwatch.cli.request import Request
from trainwatch.cli.sweep_options import group_option, read_to_compare, refuse_inputs, where_option
from trainwatch.core.errors import TrainwatchError

_METRICS_KEY = "trainwatch.plot.metrics"


def _store_metrics(
    context: click.Context, option: click.Parameter, names: Sequence[str]
) -> str | None:
    """Stores every `--metric` for `plot`, and returns the first, by which the runs are ranked."""
    context.meta[_METRICS_KEY] = names
    return names[0] if names else None


@click.command()
@click.option(
    "-o", "--output", required=True, metavar="FILE", help="The figure: a .pdf, .png or .svg file."
)
@click.option(
    "--x",
    "axis",
    metavar="AXIS",
    default="step",
    help="step, epoch, tokens, samples, active-time, wall-time, steps-since-start, or a setting.",
)
@group_option
@where_option
@click.option(
    "--smooth",
    metavar="WEIGHT",
    type=click.FloatRange(0, 1, max_open=True),
    help="As in TensorBoard; 0 is none. By default only noisy curves are smoothed.",
)
@click.option("--log-y", is_flag=True, help="Use a logarithmic y axis.")
@takes_sources(slurm=True)
def plot(
    request: Request,
    output: str,
    axis: str,
    group_by: Sequence[str],
    where: Sequence[str],
    smooth: float | None,
    log_y: bool,
) -> int:
    """Write a figure of the runs, with a band for each group of seeds.

    Needs matplotlib, which the extra `plot` installs.
    """
    from trainwatch.core.analysis.sweeps.curves import comparison_chart, find_axis, setting_chart
    from trainwatch.core.analysis.sweeps.leaderboard import leaderboard
    from trainwatch.core.analysis.sweeps.scores import find_series_name
    from trainwatch.core.exports.figure import figure_format, save_figure

    figure_format(output)
    outcome = read_to_compare(request)
    runs, now = outcome.runs, time.time()
    if not runs:
        return EXIT_BAD_INPUT
    refuse_inputs(output, request, outcome)
    labels = click.get_current_context().meta[_METRICS_KEY]
    board = leaderboard(runs, now, metric=request.options.metric, group_by=group_by, where=where)
    if board.metric is None:
        raise TrainwatchError(f"there is nothing to draw. {board.headline}")
    names = [find_series_name(runs, label) for label in labels] or [board.metric.name]
    if known_axis := find_axis(axis):
        charts = [
            comparison_chart(board, runs, n, axis=known_axis, smoothing=smooth) for n in names
        ]
    else:
        boards = (leaderboard(runs, now, metric=n, group_by=group_by, where=where) for n in names)
        charts = [setting_chart(own, runs, axis) for own in boards]
    charts = [replace(chart, log_y=log_y) for chart in charts]
    for chart in charts:
        if chart.y_range() is None:
            above = " above 0" if log_y else ""
            raise TrainwatchError(f"no run has a value of {chart.y_label}{above} by {axis}.")
    omissions = [omission for chart in charts for omission in chart.omissions]
    for message in dict.fromkeys([*omissions, *save_figure(charts, output)]):
        print_message(message)
    return EXIT_BAD_INPUT if outcome.is_partial else 0


# The shared `--metric` takes one name and `plot` takes several, so that option is replaced.
plot.params = [
    click.Option(
        ["--metric"],
        metavar="NAME",
        multiple=True,
        callback=_store_metrics,
        help="Draw this series. May be repeated. The default is the objective.",
    )
    if parameter.name == "metric"
    else parameter
    for parameter in plot.params
]
