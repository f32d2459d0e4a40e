"""The keys of every view that has a chart: cursor, zoom, axes and smoothing."""

from __future__ import annotations

import re
from dataclasses import replace
from typing import ClassVar

from trainwatch.core import wording
from trainwatch.core.analysis.comparison import AXES, STEP_AXIS, axis_map
from trainwatch.core.analysis.snapshot import Snapshot
from trainwatch.core.runs.series import Series
from trainwatch.tui.charts.scales import Scale
from trainwatch.tui.charts.viewport import SMOOTHINGS, ChartViewport, ShownSeries
from trainwatch.tui.keys import bindings
from trainwatch.tui.screens.base import ViewScreen
from trainwatch.tui.state import Cursor, FigureMaker
from trainwatch.tui.widgets.chart import ChartPanel

#: A stride of the cursor, and a pan, move by these shares of the chart's width.
_STRIDE, _PAN = 0.05, 0.25
#: Zooming in multiplies the width of the window by this.
_ZOOM = 0.5
#: A step as the user types it: `1200`, `1,200` or `1.2k`.
_STEP_TEXT = re.compile(r"\s*(\d[\d,_]{0,20}\.?\d{0,9})\s*([kKmM]?)\s*")


class ChartScreen(ViewScreen):
    KEY_GROUPS: ClassVar[tuple[str, ...]] = ("Charts",)
    BINDINGS = bindings("Charts")

    def series_of(self, run: Snapshot) -> Series | None:
        """Returns the series that the cursor moves along."""
        return run.series.first_of(*self.state.choices.main_chart(run))

    def figure(self) -> FigureMaker | None:
        return self.figure_of((self.runs(), self.chart_metrics()))

    def viewport_in_view(self) -> ChartViewport:
        """Returns the viewport with the window that is on screen, which may have
        followed the end.
        """
        viewport = self.state.viewport
        return replace(viewport, window=self._scales()[0][:2]) if viewport.window else viewport

    def clear(self) -> bool:
        had_cursor, self.state.cursor = self.state.cursor is not None, None
        return had_cursor

    def text_to_copy(self) -> str | None:
        run = self.state.run
        series, step = self.series_of(run), self.state.cursor_step(run)
        if series is None or step is None:
            return super().text_to_copy()
        return repr(float(series.values[series.nearest(step)]))

    async def on_chart_panel_pointed(self, message: ChartPanel.Pointed) -> None:
        await self.host.run_guarded(lambda: self._go_to_position(message.position))

    async def on_chart_panel_zoomed(self, message: ChartPanel.Zoomed) -> None:
        await self.host.run_guarded(lambda: self.action_zoom(message.closer))

    def action_move(self, direction: int) -> None:
        series, step = self.series_of(self.state.run), self.state.cursor_step(self.state.run)
        if series and step is None:
            self._go_to_position(self._scales()[0].high)
        elif series and step is not None:
            after = int(series.steps.searchsorted(step, "left" if direction < 0 else "right"))
            index = after + min(direction, 0)
            self._go_to(float(series.steps[max(0, min(index, len(series) - 1))]))

    def action_stride(self, direction: int) -> None:
        before, position, scale = self.state.cursor, self.state.cursor_position(), self._scales()[0]
        if position is not None:
            self._go_to_position(scale.value_at(scale.fraction_of(position) + direction * _STRIDE))
        if self.state.cursor == before:
            self.action_move(direction)

    def action_start(self) -> None:
        if series := self.series_of(self.state.run):
            self._go_to(float(series.steps[0]))

    def action_best(self) -> None:
        if best := self.state.run.best:
            self._go_to(best.step)
        else:
            self.host.show_status("This run has no validation, so no best.")

    def action_to_event(self, direction: int) -> None:
        run = self.state.run
        here = self.state.cursor_step(run)
        events = [e for e in run.notable_events(self.state.now) if e.step is not None]
        ahead = [e for e in events if here is None or direction * ((e.step or 0) - here) > 0]
        if event := min(ahead, key=lambda e: direction * (e.step or 0), default=None):
            self._go_to(event.step or 0)
            self.host.show_status(f"{event.kind} at {wording.step(event.step or 0)}: {event.text}")
        else:
            self.host.show_status(
                "No more events that way." if events else "This run has had no events."
            )

    async def action_go_to(self) -> None:
        await self.host.ask(f"go to {self.state.run.record.axis}", self._go_to_text)

    def action_zoom(self, closer: bool) -> None:
        """Zooms around the cursor or, if there is none, around the newest point."""
        state, (scale, whole) = self.state, self._scales()
        position = state.cursor_position()
        ends = (axis.position_of(series.steps[-1]) for _, series, axis in self.shown())
        fraction = scale.fraction_of(
            max(ends, default=scale.high) if position is None else position
        )
        in_view, factor = 0 <= fraction <= 1, _ZOOM if closer else 1 / _ZOOM
        viewport = state.viewport.zoomed(scale, whole, factor, fraction if in_view else 0.5)
        state.viewport = replace(viewport, following=position is None and in_view)

    def action_pan(self, direction: int) -> None:
        self.state.viewport = self.state.viewport.panned(*self._scales(), direction * _PAN)

    def action_follow(self) -> None:
        self.state.cursor = None
        self.state.viewport = replace(self.state.viewport, following=True)

    def action_reset(self) -> None:
        state = self.state
        state.choices.x = STEP_AXIS if state.viewport.axis != STEP_AXIS else state.choices.x
        state.cursor, state.viewport = None, ChartViewport()

    def action_smooth(self, direction: int) -> None:
        viewport = self.state.viewport
        weight = SMOOTHINGS[(SMOOTHINGS.index(viewport.smoothing) + direction) % len(SMOOTHINGS)]
        self.state.viewport = replace(viewport, smoothing=weight)
        words = "automatic" if weight is None else f"{weight:g}" if weight else "none"
        self.host.show_status(f"smoothing: {words}")

    def action_log_y(self) -> None:
        self.state.viewport = replace(self.state.viewport, log_y=not self.state.viewport.log_y)

    def action_log_x(self) -> None:
        self.state.viewport = replace(self.state.viewport, log_x=not self.state.viewport.log_x)

    def action_axis(self) -> None:
        axis = self.state.viewport.axis
        after = AXES.index(axis) + 1 if axis in AXES else 0
        for other in (*AXES[after:], *AXES[:after]):
            if any(axis_map(run, other) is not None for run in self.runs()):
                self.state.choices.x = other
                return

    async def action_log(self) -> None:
        state, run = self.state, self.state.run
        series, step = self.series_of(run), state.cursor_step(run)
        if series and step is not None:
            # If only the validation has a point at this step, its line is the one to open.
            exact = (one for one in (series, run.scores) if one and one.index_at(step) is not None)
            series = next(exact, series)
            state.log_target = series.place(series.nearest(step))
        elif incident := run.incident(state.now):
            state.log_target = incident.place
        await self.host.open_view("log")

    async def action_choose_chart(self) -> None:
        await self.customiser().choose_chart()

    async def action_add_to_chart(self) -> None:
        await self.customiser().add_to_chart()

    async def action_choose_pinned(self) -> None:
        await self.customiser().choose_pinned()

    async def action_choose_axis(self) -> None:
        await self.customiser().choose_axis()

    def _go_to(self, step: float) -> None:
        """Puts the cursor on a step, and brings it into view."""
        state = self.state
        state.cursor = Cursor(state.run.key, step)
        position, (scale, whole) = state.cursor_position(), self._scales()
        if state.viewport.window and position is not None:
            fraction = scale.fraction_of(position)
            shift = 0 if 0 <= fraction <= 1 else fraction - 0.5
            state.viewport = state.viewport.panned(scale, whole, shift)

    def shown(self) -> ShownSeries:
        """Returns the series that set the ends of the x axis."""
        triples = ((run, self.series_of(run), self.state.axis_of(run)) for run in self.runs())
        return [(run, series, axis) for run, series, axis in triples if series and axis is not None]

    def _scales(self) -> tuple[Scale, Scale]:
        """Returns the part of the x axis that is in view, and the whole axis."""
        shown = self.shown()
        return self.state.viewport.x_scale(shown), self.state.viewport.whole_scale(shown)

    def _go_to_position(self, position: float) -> None:
        series, axis = self.series_of(self.state.run), self.state.axis_of(self.state.run)
        if series and axis is not None:
            self._go_to(float(series.steps[series.nearest(axis.step_at(position))]))

    def _go_to_text(self, text: str) -> None:
        match, series = _STEP_TEXT.fullmatch(text), self.series_of(self.state.run)
        if match and series:
            factor = {"": 1, "k": 1e3, "m": 1e6}[match[2].lower()]
            step = float(re.sub("[,_]", "", match[1])) * factor
            self._go_to(float(series.steps[series.nearest(step)]))
        elif text.strip():
            self.host.show_status(
                f"{text.strip()} is not a step. Type a number, such as 1200 or 1.2k."
            )


class ChosenRunsScreen(ChartScreen):
    """The base of the views that show all selected runs, and not only the current one."""

    def enter_view(self) -> None:
        state = self.state
        if state.runs and state.run not in state.chosen:
            state.current_key = state.chosen[0].key

    def action_turn_run(self, distance: int) -> None:
        self.state.turn_to(self.state.chosen, distance)
