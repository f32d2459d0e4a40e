"""The view that shows every series of a run as a small chart."""

from __future__ import annotations

from textual.app import ComposeResult

from trainwatch.tui.keys import bindings
from trainwatch.tui.screens.base import ViewScreen
from trainwatch.tui.state import FigureMaker
from trainwatch.tui.widgets.header import RunHeader
from trainwatch.tui.widgets.metric_grid import MetricCaption, MetricGrid
from trainwatch.tui.widgets.notes import NothingToChart


class MetricsScreen(ViewScreen):
    TAB = "metrics"
    KEY_GROUPS = ("Metrics", "Lists")
    BINDINGS = bindings("Metrics")

    def body(self) -> ComposeResult:
        self._grid, self._nothing = MetricGrid(), NothingToChart()
        self._place = MetricCaption(self._grid)
        yield from (RunHeader(), self._grid, self._nothing, self._place)

    def plan_layout(self) -> None:
        has_series = bool(self.state.run.series)
        self._grid.display = self._place.display = has_series
        self._nothing.display = not has_series
        self.set_focus(self._grid if has_series else None)

    def clear(self) -> bool:
        had_filter = bool(self._grid.filter_text)
        self._grid.filter_by("")
        return had_filter

    def figure(self) -> FigureMaker | None:
        return self.figure_of((self.runs(), [self._grid.current] if self._grid.current else []))

    def action_sideways(self, direction: int) -> None:
        self._grid.move_by(direction)

    def action_pin(self) -> None:
        if self._grid.current:
            self.customiser().toggle_pin(self._grid.current)

    async def action_open(self) -> None:
        if self._grid.current:
            self.state.browsed = (self._grid.current,)
            await self.host.open_view("chart")
