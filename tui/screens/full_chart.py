"""The view of any one series as a full-screen chart."""

from __future__ import annotations

from textual.app import ComposeResult
from textual.containers import Horizontal

from trainwatch.core.analysis.snapshot import Snapshot
from trainwatch.core.runs.series import Series
from trainwatch.tui.keys import bindings
from trainwatch.tui.screens.charted import ChartScreen
from trainwatch.tui.widgets.chart import RunChart
from trainwatch.tui.widgets.header import RunHeader
from trainwatch.tui.widgets.notes import NothingToChart
from trainwatch.tui.widgets.readout import Readout
from trainwatch.tui.widgets.side import WIDTH_FOR_SIDE, side_width


class BrowsingScreen(ChartScreen):
    """The base of the views in which up and down change the metric. The dashboard's stays."""

    BINDINGS = bindings("Full-screen chart")

    def usual_metrics(self) -> tuple[str, ...]:
        """Returns the series to chart until the user chooses others."""
        return self.state.choices.main_chart(self.state.run)

    def chart_metrics(self) -> tuple[str, ...]:
        runs = self.runs()
        known = (name for name in self.state.browsed if any(name in run.series for run in runs))
        return tuple(known) or self.usual_metrics()

    def set_chart_metrics(self, names: tuple[str, ...]) -> None:
        self.state.browsed = names

    def series_of(self, run: Snapshot) -> Series | None:
        return run.series.first_of(*self.chart_metrics()[:1])

    def action_turn_metric(self, distance: int) -> None:
        lists = (self.state.cache(run.series.to_show) for run in self.runs())
        names = list(dict.fromkeys(name for listed in lists for name in listed))
        if names and (charted := self.chart_metrics()):
            index = names.index(charted[0]) + distance if charted[0] in names else 0
            self.state.browsed = (names[index % len(names)],)


class FullChartScreen(BrowsingScreen):
    TAB = "metrics"
    KEY_GROUPS = ("Full-screen chart", "Charts")

    def body(self) -> ComposeResult:
        self._main_chart, self._readout, self._nothing = RunChart(), Readout(), NothingToChart()
        yield RunHeader()
        yield Horizontal(self._main_chart, self._nothing, self._readout)

    def plan_layout(self) -> None:
        width, charted = self.app.size.width, self.chart_metrics()
        self._main_chart.metrics = self._readout.metrics = charted
        self._main_chart.display, self._nothing.display = bool(charted), not charted
        has_cursor = self.state.cursor_step(self.state.run) is not None
        self._readout.display = has_cursor and width >= WIDTH_FOR_SIDE
        self._readout.styles.width = side_width(width)
