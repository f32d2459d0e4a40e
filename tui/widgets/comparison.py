"""Runs overlaid on one chart, and the legend with their values, gaps and differing settings."""

from __future__ import annotations

import math
from collections.abc import Sequence

from textual import events

from trainwatch.core import wording
from trainwatch.core.analysis.comparison import MetricGap, differing_settings, gap_to
from trainwatch.core.analysis.snapshot import Snapshot
from trainwatch.tui.charts.axes import axis_name, position_text
from trainwatch.tui.charts.plots import overlay_chart
from trainwatch.tui.drawing.labels import badge, current_value, label, short_label, state_word
from trainwatch.tui.drawing.rows import (
    Block,
    Row,
    centre_block,
    columns,
    heading,
    keep_end,
    shorten,
    width_of,
)
from trainwatch.tui.state import MAX_COMPARED
from trainwatch.tui.widgets.base import RowsWidget
from trainwatch.tui.widgets.chart import ChartPanel, viewport_notes
from trainwatch.tui.widgets.panel import Captions, title

#: The legend shortens the names of metrics and of settings, and settings' values, to these widths.
_LONGEST_METRIC, _LONGEST_SETTING, _LONGEST_VALUE = 14, 20, 16
#: A run's name gets a fifth of the width, but at least this.
_MIN_NAME_WIDTH = 16
_WIDTH_FOR_STATES = 110


class OverlayChart(ChartPanel):
    def draw(self, width: int, height: int) -> Block:
        state = self.state
        if not self.metrics:
            return centre_block([[("None of these runs has metrics yet.", "dim")]], width, height)
        if not state.can_plot:
            return []
        on_top_last = sorted(state.compared, key=lambda run: run is state.run)
        styled_runs = tuple((run, state.style_of(run), state.letter_of(run)) for run in on_top_last)
        self.drawn = state.cache(
            overlay_chart, styled_runs, self.metrics, state.viewport, width, height
        )
        caption = title(label(self.metrics[0]))
        if others := self.metrics[1:]:
            caption.append((f"  • {', '.join(map(label, others))} (small letters)", "dim"))
        if left_out := len(state.chosen) - len(state.page_of_chosen(MAX_COMPARED)):
            caption.append((f"  {left_out} more runs: ] turns to them", "dim"))
        position, axis = state.cursor_position(), state.viewport.axis
        at = "" if position is None else position_text(axis, position)
        self.captions = Captions(
            caption,
            viewport_notes(state.viewport, self.drawn, width // 2),
            [("cursor at ", "dim"), (at, "accent bold")] if at else [],
            [(axis_name(state.run, axis), "dim")],
        )
        return self.drawn.with_cursor(position, None)


class Legend(RowsWidget):
    """Has a row for each run, with its values and as many of the differing settings as fit."""

    metrics: tuple[str, ...] = ()

    def on_click(self, event: events.Click) -> None:
        runs = self.state.compared
        if 0 < event.y <= len(runs):
            self.state.current_key = runs[event.y - 1].key
            self.host.update_view()

    def draw(self, width: int, height: int) -> Block:
        state, runs = self.state, self.state.compared
        if not self.metrics:
            return []
        baseline, wide = state.find(state.baseline_key), width > _WIDTH_FOR_STATES
        names = [short_label(name, _LONGEST_METRIC) for name in self.metrics]
        gap_title = f"gap to {state.letter_of(baseline)}" if baseline else ""
        table = [heading("   run", "state" * wide, names[0], "at", *names[1:], gap_title)]
        for run in runs:
            style = state.style_of(run)
            name = [
                ("▸" if run is state.run else " ", "accent"),
                (f"{state.letter_of(run)} ", f"{style} bold"),
                (shorten(run.name, max(_MIN_NAME_WIDTH, width // 5)), style),
            ]
            others = [self._value_and_position(run, other)[0] for other in self.metrics[1:]]
            table.append(
                [
                    name,
                    badge(state_word(run, state.now)) if wide else [],
                    *self._value_and_position(run, self.metrics[0]),
                    *others,
                    self._gap(baseline, run) if baseline else [],
                ]
            )
        rows = columns(self._with_settings(table, runs, width), right=range(2, 3 + len(names)))
        return [*rows, self._explanation(baseline)] if baseline else rows

    def _explanation(self, baseline: Snapshot) -> Row:
        letter, at_end = self.state.letter_of(baseline), self.state.cursor is None
        where = "the last point that both reached" if at_end else "the cursor"
        is_mean = at_end and self.metrics[0].startswith("train/")
        what = "the recent mean" if is_mean else "the value"
        return [(f"   gap: {what} minus {letter}'s, at {where}", "dim")]

    def _with_settings(
        self, table: list[list[Row]], runs: Sequence[Snapshot], width: int
    ) -> list[list[Row]]:
        for setting, values in self.state.cache(differing_settings, tuple(runs)).items():
            cells: list[Row] = [[(shorten(setting, _LONGEST_SETTING), "dim")]]
            cells += [[(keep_end(value or "-", _LONGEST_VALUE), "text")] for value in values]
            wider = [[*row, cell] for row, cell in zip(table, cells, strict=True)]
            if width_of(columns(wider)[0]) > width:
                break
            table = wider
        return table

    def _value_and_position(self, run: Snapshot, metric: str) -> tuple[Row, Row]:
        """Returns the cells for the run's value at the cursor, or its last, and for
        where that is.
        """
        state = self.state
        series, axis = run.series.get(metric), state.axis_of(run)
        if series is None or axis is None:
            lacking = state.viewport.axis if series else metric
            return [("-", "dim")], [(f"no {label(lacking)}", "warn")]
        step, position = state.cursor_step(run), state.cursor_position()
        index = len(series) - 1 if step is None else series.nearest(step)
        at = axis.position_of(series.steps[index])
        ended = position is not None and index == len(series) - 1 and at < position
        exact = [(wording.exact(float(series.values[index])), "dim" if ended else "text bold")]
        where = [(position_text(state.viewport.axis, at), "dim")]
        return current_value(series) if step is None else exact, where

    def _gap(self, baseline: Snapshot, run: Snapshot) -> Row:
        """Returns the difference from the baseline, with the two values that were subtracted.

        They are shown because they may not be the values in the columns before.
        """
        if run is baseline:
            return [("baseline", "accent")]
        state, metric, position = self.state, self.metrics[0], self.state.cursor_position()
        at = math.inf if position is None else position
        found: MetricGap | None = state.cache(
            gap_to, baseline, run, metric, state.viewport.axis, at
        )
        if found is None or not math.isfinite(found.difference):
            return [("-", "dim")]
        direction = state.run.direction_of(metric)
        better = (found.difference < 0) == (direction == "min")
        style = "text" if not (direction and found.difference) else "good" if better else "bad"
        ours, theirs = map(wording.number, (found.baseline + found.difference, found.baseline))
        where = position_text(state.viewport.axis, found.position)
        return [
            (wording.signed(found.difference), style),
            (f" = {ours} - {theirs} at {where}", "dim"),
        ]
