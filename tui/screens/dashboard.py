"""The dashboard, which is the first view of one run.

For a healthy run it shows whether it is alive and learning, its speed, and its best checkpoint. For
a dead run it shows what happened, where and when, and the checkpoint to resume from.
"""

from __future__ import annotations

import math

from textual.app import ComposeResult
from textual.containers import Horizontal, Vertical

from trainwatch.core.analysis.incidents.incident import Incident
from trainwatch.core.analysis.snapshot import Snapshot
from trainwatch.tui.key_metrics import metrics_beside, objective_beside
from trainwatch.tui.screens.charted import ChartScreen
from trainwatch.tui.state import FigureMaker
from trainwatch.tui.widgets.best import BestLine
from trainwatch.tui.widgets.chart import RunChart, SmallChart
from trainwatch.tui.widgets.events import RecentEvents
from trainwatch.tui.widgets.header import RunHeader
from trainwatch.tui.widgets.incident import IncidentPanel
from trainwatch.tui.widgets.log_view import LogExcerpt, has_text
from trainwatch.tui.widgets.notes import NoMetricsNote, Notes, NothingToChart
from trainwatch.tui.widgets.readout import Readout
from trainwatch.tui.widgets.side import WIDTH_FOR_SIDE, Side, side_width
from trainwatch.tui.widgets.sparklines import Sparklines, tiles_in
from trainwatch.tui.widgets.tiles import Tiles

#: From this height up, the key metrics are small charts instead of sparklines.
_HEIGHT_FOR_SMALL_CHARTS = 38
_SMALL_CHART_WIDTH = 38
#: The small charts take one row in this many of the screen.
_ROWS_PER_SMALL_CHART_ROW = 5
#: The objective's chart stands beside the main chart if the two have this width to share.
#: Otherwise it stands below, if they have this height to share.
_WIDTH_FOR_TWO_CHARTS, _HEIGHT_FOR_TWO_CHARTS = 110, 13
#: An incident's text leaves these rows to the tabs, header, border and footer, and to the chart.
_AROUND_INCIDENT, _MIN_CHART = 5, 10
_MAX_INCIDENT_ROWS = 14
#: Below this height, an incident that quotes the log takes the place of the unpinned sparklines.
_HEIGHT_FOR_EVERYTHING = 30
_MAX_SPARKLINE_ROWS = 3
#: The latest events take one row in this many of the screen, up to a limit.
_ROWS_PER_EVENT, _MAX_EVENTS = 10, 5


class DashboardScreen(ChartScreen):
    TAB = "run"

    def body(self) -> ComposeResult:
        self._incident, self._nothing = IncidentPanel(), NothingToChart()
        self._main_chart, self._objective_chart = RunChart(), RunChart()
        self._side, self._readout, self._best_line = Side(), Readout(), BestLine()
        self._small_charts, self._sparklines = Tiles(SmallChart), Sparklines()
        self._recent, self._no_metrics = RecentEvents(), NoMetricsNote()
        self._excerpt = Tiles(LogExcerpt)
        self._charts = Vertical(self._main_chart, self._objective_chart, id="charts")
        self._middle = Horizontal(self._charts, self._side, self._readout)
        yield from (RunHeader(), self._incident, Notes())
        yield from (self._no_metrics, self._excerpt, self._nothing, self._middle)
        yield from (self._small_charts, self._sparklines, self._best_line, self._recent)

    def plan_layout(self) -> None:
        run, (width, height) = self.state.run, self.app.size
        charted, incident = self.chart_metrics(), run.incident(self.state.now)
        is_dead = incident is not None
        self._incident.display = is_dead
        self._incident.set_class(run.status(self.state.now).state != "failed", "-mild")
        room = min(height - _AROUND_INCIDENT - _MIN_CHART, _MAX_INCIDENT_ROWS)
        self._incident.room = room if charted else 0
        self._recent.room = min(_MAX_EVENTS, height // _ROWS_PER_EVENT - is_dead)
        self._middle.display = bool(charted)
        self._plan_placeholders(run, incident, is_needed=not charted)
        self._main_chart.metrics = self._readout.metrics = charted
        metrics = self._plan_middle(run, width) if charted else []
        self._best_line.display = width < WIDTH_FOR_SIDE
        is_crowded = bool(incident and incident.last_lines) and height < _HEIGHT_FOR_EVERYTHING
        self._plan_key_metrics(run, metrics, is_crowded=is_crowded)

    def figure(self) -> FigureMaker | None:
        run, charted = self.state.run, self.chart_metrics()
        objective = objective_beside(run, charted)
        return self.figure_of(([run], charted), ([run], [objective] if objective else []))

    def text_to_copy(self) -> str | None:
        run = self.state.run
        if self.state.cursor is None and run.incident(self.state.now) and run.verdict.resume:
            return run.verdict.resume.path
        return super().text_to_copy()

    def _plan_placeholders(
        self, run: Snapshot, incident: Incident | None, *, is_needed: bool
    ) -> None:
        """Fills the room of a missing chart with the log's text, or else with a message."""
        is_read = run.reading.loaded_share is None and not run.reading.catching_up
        shows_log = is_needed and is_read and has_text(run)
        self._excerpt.display, self._no_metrics.display = shows_log, shows_log and not incident
        self._nothing.display = is_needed and not shows_log
        for excerpt in self._excerpt.lay_out(int(shows_log), 1, 1):
            excerpt.show(incident.place if incident else None)

    def _plan_middle(self, run: Snapshot, width: int) -> list[str]:
        """Lays out the charts and the side column. Returns the key metrics that found no room."""
        state, height, column = self.state, self._middle.size.height, side_width(width)
        objective, metrics = objective_beside(run, self.chart_metrics()), metrics_beside(state, run)
        has_column = width >= WIDTH_FOR_SIDE
        inspecting = has_column and state.cursor_step(run) is not None
        has_side = has_column and self._side.is_worth_room(run, column)
        self._readout.display, self._side.display = inspecting, has_side and not inspecting
        self._readout.styles.width = self._side.styles.width = column
        others = [name for name in metrics if name != objective]
        # If the side column has no other metric to show, the objective's chart goes there.
        is_free = bool(others) or not has_side
        side_by_side = is_free and width - column * has_side >= _WIDTH_FOR_TWO_CHARTS
        shown: list[str] = []
        if has_side and height:
            # If there is no other metric, the validations get a chart with a scale of their own.
            scores = [run.scores.name] if run.scores and not objective else []
            spare = others or [name for name in scores if name not in self.chart_metrics()]
            shown = self._side.plan_panels(
                column, height, None if side_by_side else objective, spare
            )
        has_room = side_by_side or height >= _HEIGHT_FOR_TWO_CHARTS
        second = (objective,) if objective and objective not in shown and has_room else ()
        self._objective_chart.display, self._objective_chart.metrics = bool(second), second
        self._charts.set_class(side_by_side, "-side-by-side")
        return [name for name in metrics if name not in (*shown, *second)]

    def _key_metric_slots(self, run: Snapshot) -> int:
        """Returns how many key metrics fit below the charts."""
        width, height = self.app.size
        if height >= _HEIGHT_FOR_SMALL_CHARTS:
            return width // _SMALL_CHART_WIDTH
        across, pinned = tiles_in(width - 2), len(self.state.choices.series("pinned", run))
        return across * max(1, min(_MAX_SPARKLINE_ROWS, math.ceil(pinned / across)))

    def _plan_key_metrics(self, run: Snapshot, metrics: list[str], *, is_crowded: bool) -> None:
        height, slots = self.app.size.height, self._key_metric_slots(run)
        as_charts = height >= _HEIGHT_FOR_SMALL_CHARTS
        charted = metrics[:slots] if as_charts else []
        for chart, name in zip(
            self._small_charts.lay_out(len(charted), len(charted), 1), charted, strict=True
        ):
            chart.metrics = (name,)
        self._small_charts.display = bool(charted)
        self._small_charts.styles.height = height // _ROWS_PER_SMALL_CHART_ROW
        pinned = self.state.choices.series("pinned", run)
        left_over = [name for name in metrics[len(charted) :] if name in pinned]
        self._sparklines.metrics = left_over if as_charts or is_crowded else metrics[:slots]
