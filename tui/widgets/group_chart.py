"""Groups of runs on one chart, each as a mean with a band, and the legend with their values."""

from __future__ import annotations

import numpy as np

from trainwatch.core import wording
from trainwatch.core.analysis.sweeps.chart import Curve
from trainwatch.tui.charts.axes import axis_name, position_text
from trainwatch.tui.charts.chart import BAND
from trainwatch.tui.charts.groups import GroupCurves, groups_chart, letter_of
from trainwatch.tui.drawing.labels import label, short_label
from trainwatch.tui.drawing.palette import run_style
from trainwatch.tui.drawing.rows import (
    Block,
    Row,
    as_many_as_fit,
    centre_block,
    columns,
    heading,
    shorten,
)
from trainwatch.tui.widgets.base import RowsWidget
from trainwatch.tui.widgets.chart import ChartPanel, viewport_notes
from trainwatch.tui.widgets.panel import Captions, title

_LONGEST_METRIC = 14


class GroupChart(ChartPanel):
    #: None while the curves are being computed.
    curves: GroupCurves | None = None
    #: The index of the highlighted group, and the number of groups.
    group_index = count = 0

    def draw(self, width: int, height: int) -> Block:
        state, prepared = self.state, self.curves
        if prepared is None or prepared.drawing.axis != state.viewport.axis or not state.can_plot:
            return []
        caption = title(label(prepared.drawing.metric))
        if not prepared.shown:
            self.captions = Captions(caption)
            text = f"No run here has it by {prepared.drawing.axis}."
            return centre_block([[(text, "dim")]], width, height)
        self.drawn = state.cache(
            groups_chart, prepared, self.group_index, state.viewport, width, height
        )
        if len(prepared.groups) < self.count:
            first, last = (
                prepared.groups[0].row.group_index + 1,
                prepared.groups[-1].row.group_index + 1,
            )
            caption.append((f"  rows {first:,} to {last:,} of {self.count:,}", "dim"))
        axis = axis_name(prepared.shown[0][0], prepared.drawing.axis)
        self.captions = Captions(
            caption,
            viewport_notes(state.viewport, self.drawn, width // 2),
            _key_to_the_marks(prepared, width - len(axis) - 4),
            [(axis, "dim")],
        )
        return self.drawn.with_cursor(state.cursor_position(), None)


def _key_to_the_marks(prepared: GroupCurves, width: int) -> Row:
    has_bands = any(mean and mean.band and len(mean.x) > 1 for _, mean, _ in prepared.groups)
    has_broken = any(one.style == "broken" for group in prepared.groups for one in group.singles)
    goes_on = any(g.mean and one.style == "thin" for g in prepared.groups for one in g.singles)
    return as_many_as_fit(
        (
            [(f"━ mean  {BAND} one standard deviation", "dim")] if has_bands else [],
            [("× failed or diverged", "dim")] if has_broken else [],
            [("past its letter: single runs", "dim")] if goes_on else [],
        ),
        width,
    )


class GroupLegend(RowsWidget):
    """Shows each group's mean at the cursor, or at the last point that all its runs reached."""

    def __init__(self, chart: GroupChart) -> None:
        super().__init__()
        self._chart = chart

    def draw(self, width: int, height: int) -> Block:
        prepared, position = self._chart.curves, self.state.cursor_position()
        if prepared is None:
            return []
        name = short_label(prepared.drawing.metric, _LONGEST_METRIC)
        name = f"smoothed {name}" if prepared.drawing.smoothing else name
        table = [heading("   group", "n", name, "at", "state")]
        for row, mean, _ in prepared.groups:
            style = run_style(row.colour_index)
            own = [
                ("▸" if row.group_index == self._chart.group_index else " ", "accent"),
                (f"{letter_of(row)} ", f"{style} bold"),
                (shorten(row.group.name, width // 3), style),
            ]
            cells_of_mean = (
                _mean_cells(mean, prepared.drawing.axis, position) if mean else [[], [], []]
            )
            table.append([own, *cells_of_mean, [(row.group.state, "dim")]])
        return columns(table, right=(1, 3))


def _mean_cells(mean: Curve, axis: str, position: float | None) -> list[Row]:
    """Returns the cells for the number of runs, the mean with its deviation, and the position."""
    index = -1 if position is None else int(np.abs(mean.x - position).argmin())
    text = wording.number(float(mean.y[index]))
    value, digits = [(text, "text bold")], text.partition(".")[2]
    if mean.band and np.isfinite(spread := float(mean.band[1][index] - mean.y[index])):
        alike = f"{spread:.{len(digits)}f}" if digits.isdigit() else wording.number(spread)
        value.append((f" ± {alike}", "text"))
    return [[(str(mean.runs), "text")], value, [(position_text(axis, float(mean.x[index])), "dim")]]
