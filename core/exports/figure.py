"""Saves charts as a figure for a paper. Only this module imports matplotlib, and only when used."""

from __future__ import annotations

import io
import math
import os
import textwrap
import warnings
from collections.abc import Sequence
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

import numpy as np

from trainwatch.core.analysis.sweeps.chart import Chart, Curve, tick_label
from trainwatch.core.errors import TrainwatchError
from trainwatch.core.exports.destination import replacing

if TYPE_CHECKING:
    from matplotlib.artist import Artist
    from matplotlib.axes import Axes
    from matplotlib.axis import Axis
    from matplotlib.figure import Figure

_FORMATS = ("pdf", "png", "svg")
#: This is the text width of a one-column paper.
_WIDTH_INCHES = 5.5
#: A figure with two columns of charts is this much wider.
_TWO_COLUMN_FACTOR = 1.4
_ROW_INCHES = 2.9
_LEGEND_ROW_INCHES = 0.17
#: About this many characters of a legend or a caption fit into an inch.
_CHARACTERS_PER_INCH = 15
_DPI = 300
#: A legend entry's line sample and padding are as wide as this many characters.
_LEGEND_HANDLE_CHARACTERS = 8
_MAX_TICK_INTERVALS = 6
#: A log axis whose top is less than this many times its bottom has too few powers of ten for ticks.
#: It gets ticks at 1, 2 and 5 times each power, or evenly spaced ones below the second ratio.
_SHORT_LOG_RATIO = 100
_NEARLY_LINEAR_RATIO = 4
_TICK_STEPS = (1, 2, 5, 10)
_STYLE: Any = {
    "font.size": 9,
    "legend.fontsize": 8,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#e8e8e8",
    "grid.linewidth": 0.6,
    # A run's name must not be parsed as a formula, even if it has dollar signs.
    "text.parse_math": False,
    "text.usetex": False,
    # Publishers refuse the Type 3 fonts that are the default.
    "pdf.fonttype": 42,
    "svg.fonttype": "none",
}
#: Each colour has its own marker, so that curves can be told apart when printed in grey.
_MARKERS = "osD^vPX"


def figure_format(path: str) -> str:
    """Returns `pdf`, `png` or `svg`. Raises `TrainwatchError` if no such figure can be written."""
    file_format = os.path.splitext(path)[1][1:].lower()
    if file_format not in _FORMATS:
        raise TrainwatchError(f"{path}: the name must end in .pdf, .png or .svg.")
    require_matplotlib()
    return file_format


def require_matplotlib() -> None:
    """Raises `TrainwatchError` if matplotlib is not installed. It does not import it."""
    if find_spec("matplotlib") is None:
        raise TrainwatchError(
            "figures need matplotlib. Run `pipx inject trainwatch-tui matplotlib`, "
            "or `pip install '.[plot]'` in a clone."
        )


def save_figure(charts: Sequence[Chart], path: str) -> list[str]:
    """Writes the charts as panels of one figure, and returns warnings for the user."""
    file_format = figure_format(path)
    import matplotlib

    drawn = io.BytesIO()
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        _figure(charts).savefig(drawn, format=file_format, dpi=_DPI)
    with replacing(path) as file:
        file.buffer.write(drawn.getvalue())
    messages = dict.fromkeys(str(warning.message) for warning in caught)
    # matplotlib warns once for each character that the font lacks. One sentence replaces them all.
    if any(message.startswith("Glyph") for message in messages):
        messages["The font lacks some characters of the names; an .svg keeps them as text."] = None
    return [message for message in messages if not message.startswith("Glyph")]


def _figure(charts: Sequence[Chart]) -> Figure:
    from matplotlib.figure import Figure

    columns = 1 if len(charts) == 1 else 2
    rows, width = (
        math.ceil(len(charts) / columns),
        _WIDTH_INCHES * (1 if columns == 1 else _TWO_COLUMN_FACTOR),
    )
    figure = Figure(layout="constrained")
    legend: dict[str, Artist] = {}
    for number, chart in enumerate(charts, start=1):
        legend |= _draw(figure.add_subplot(rows, columns, number), chart)
    labels = list(legend)
    line_length = int(width * _CHARACTERS_PER_INCH)
    entry_length = max(map(len, labels), default=0) + _LEGEND_HANDLE_CHARACTERS
    legend_columns = max(1, min(len(labels), line_length // entry_length))
    if labels:
        handles = [legend[label] for label in labels]
        box = figure.legend(
            handles,
            ["-"] * len(labels),
            loc="outside upper center",
            ncols=legend_columns,
            frameon=False,
        )
        # The labels are set afterwards, as some versions of matplotlib hide one that begins with
        # `_`.
        for text, label in zip(box.get_texts(), labels, strict=True):
            text.set_text(textwrap.fill(label, line_length - _LEGEND_HANDLE_CHARACTERS))
    if caption := " ".join(dict.fromkeys(line for chart in charts for line in chart.captions)):
        caption = textwrap.fill(caption, line_length)
        figure.supxlabel(caption, fontsize=7, color="#555555")
    height = rows * _ROW_INCHES + math.ceil(len(labels) / legend_columns) * _LEGEND_ROW_INCHES
    figure.set_size_inches(width, height)
    return figure


def _draw(axes: Axes, chart: Chart) -> dict[str, Artist]:
    """Draws one chart, and returns its legend entries by label."""
    from matplotlib.ticker import FuncFormatter, MaxNLocator

    axes.set(xlabel=chart.x_label, ylabel=chart.y_label)
    axes.set_xscale("log" if chart.log_x else "linear")
    axes.set_yscale("log" if chart.log_y else "linear")
    # The most important curve is drawn last, so that it lies on top.
    lines = [_draw_curve(axes, curve) for curve in reversed(chart.curves)][::-1]
    if limits := chart.y_range():
        axes.set_ylim(*limits)
    for axis, is_log in ((axes.xaxis, chart.log_x), (axes.yaxis, chart.log_y)):
        axis.set_major_formatter(FuncFormatter(lambda value, _: tick_label(value)))
        if is_log:
            _set_log_ticks(axis)
    if chart.x_ticks:
        positions, tick_labels = zip(*chart.x_ticks, strict=True)
        axes.set_xticks(positions, tick_labels)
        axes.margins(x=0.1)
        if sum(map(len, tick_labels)) > _WIDTH_INCHES * _CHARACTERS_PER_INCH / 2:
            axes.tick_params(axis="x", labelrotation=30)
    elif not chart.log_x:
        is_whole = not any((curve.x % 1).any() for curve in chart.curves)
        axes.xaxis.set_major_locator(
            MaxNLocator(_MAX_TICK_INTERVALS, integer=is_whole, steps=_TICK_STEPS)
        )
    return {c.label: line for c, line in zip(chart.curves, lines, strict=True) if c.label}


def _set_log_ticks(axis: Axis) -> None:
    from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter

    axis.set_minor_formatter(NullFormatter())
    low, high = axis.get_view_interval()
    if high < _NEARLY_LINEAR_RATIO * low:
        axis.set_major_locator(MaxNLocator(_MAX_TICK_INTERVALS, steps=_TICK_STEPS))
    elif high < _SHORT_LOG_RATIO * low:
        axis.set_major_locator(LogLocator(subs=(1, 2, 5)))


def _draw_curve(axes: Axes, curve: Curve) -> Artist:
    colour, x, y = curve.colour_code, curve.x, curve.y
    if curve.style == "points":
        if curve.band:
            axes.errorbar(x, y, yerr=curve.band[1] - y, fmt="none", color=colour, capsize=3)
        return axes.plot(x, y, "o", color=colour, markersize=3 if curve.colour is None else 5)[0]
    if curve.raw:
        axes.plot(*curve.raw, color=colour, alpha=0.22, linewidth=0.6)
    if curve.band:
        axes.fill_between(x, *curve.band, color=colour, alpha=0.18, linewidth=0)
    if curve.style == "broken":
        last = np.flatnonzero(np.isfinite(y))[-1:].tolist()
        return axes.plot(x, y, ":x", color=colour, linewidth=1, markevery=last)[0]
    marker = _MARKERS[(curve.colour or 0) % len(_MARKERS)] if curve.marks_each_point else ""
    width = 1.5 if curve.style == "line" else 0.7
    return axes.plot(x, y, color=colour, linewidth=width, marker=marker, markersize=3)[0]
