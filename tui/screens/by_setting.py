"""The view that charts a sweep's score against one of its settings."""

from __future__ import annotations

import numpy as np
from textual.app import ComposeResult

from trainwatch.core.analysis.sweeps.chart import Chart
from trainwatch.core.analysis.sweeps.curves import setting_chart
from trainwatch.core.errors import TrainwatchError
from trainwatch.tui.background import Background
from trainwatch.tui.charts.groups import by_setting_chart
from trainwatch.tui.drawing.rows import Block, centre_block, join_rows, wrap
from trainwatch.tui.keys import bindings
from trainwatch.tui.ranker import Ranker
from trainwatch.tui.screens.base import ViewScreen
from trainwatch.tui.standings import Standings
from trainwatch.tui.state import FigureMaker, SweepQuery
from trainwatch.tui.widgets.panel import Captions, Panel, title
from trainwatch.tui.widgets.sweep_notes import GivenRows, headline_rows, note_rows

#: Notes may take one row in this many of the screen.
_ROWS_PER_NOTE_ROW = 4


class SettingChart(Panel):
    ALLOW_SELECT = False
    chart: Chart | None = None
    #: The message that is shown if there is no chart.
    problem = ""
    is_lower_better = False

    def draw(self, width: int, height: int) -> Block:
        chart = self.chart
        if chart is None:
            self.captions = Captions([])
            return centre_block(wrap(self.problem, width, "dim"), width, height)
        means = chart.curves[0]
        keys = ["● mean  │ one standard deviation  • one run" * bool(means.band), "★ best"]
        self.captions = Captions(
            title(chart.y_label),
            [("log x", "dim")] if chart.log_x else [],
            join_rows([(key, "dim")] for key in keys if key),
            title(chart.x_label),
        )
        best = int(np.argmin(means.y if self.is_lower_better else -means.y))
        return self.state.cache(by_setting_chart, chart, best, width, height).rows


class BySettingScreen(ViewScreen):
    """It groups the runs by their value of the setting, so its notes are about those groups."""

    TAB = "leaderboard"
    KEY_GROUPS = ("Score against a setting",)
    BINDINGS = bindings("Score against a setting")

    _standings: Standings | None = None

    def body(self) -> ComposeResult:
        self._ranker, self._charts = Ranker(self.host), Background[Chart](self.host.request_redraw)
        self._above, self._chart, self._below = GivenRows(), SettingChart(), GivenRows()
        yield from (self._above, self._chart, self._below)

    def leave_view(self) -> None:
        self._ranker.release()
        self._charts.release()
        self._standings = None

    def on_unmount(self) -> None:
        self.leave_view()

    def plan_layout(self) -> None:
        state, (width, height) = self.state, self.app.size
        query = SweepQuery(group_by=(state.setting,), where=state.sweep.where)
        standings = self._standings = self._ranker.standings(state.runs, query)
        if standings and not (standings.runs and standings.query.has_same_choices(query)):
            standings = None
        self._above.lines = headline_rows(standings, self._ranker.fault, width - 2)
        self._chart.chart, self._chart.problem, self._below.lines = None, "", []
        if standings:
            self._plan_chart(standings)
            notes = standings.board.notes
            self._below.lines = note_rows(notes, width - 2, height // _ROWS_PER_NOTE_ROW)

    def figure(self) -> FigureMaker | None:
        chart = self._chart.chart
        return (lambda: [chart]) if chart else None

    def action_turn_setting(self, distance: int) -> None:
        if names := self._standings.settings if self._standings else ():
            setting = self.state.setting
            index = names.index(setting) + distance if setting in names else 0
            self.state.setting = names[index % len(names)]

    def _plan_chart(self, standings: Standings) -> None:
        board, setting = standings.board, self.state.setting
        chart = self._charts.submit(
            standings.query, standings, lambda: setting_chart(board, standings.runs, setting)
        )
        if not self._charts.is_waiting:
            fault = self._charts.fault
            self._chart.chart = chart
            self._chart.problem = str(fault) if isinstance(fault, TrainwatchError) else repr(fault)
            self._chart.is_lower_better = bool(board.metric and board.metric.direction == "min")
