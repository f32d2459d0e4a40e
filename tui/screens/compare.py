"""The view of the selected runs on one chart. In a sweep, each group is a mean with a band."""

from __future__ import annotations

from collections.abc import Sequence

from textual.app import ComposeResult

from trainwatch.core.analysis.snapshot import Snapshot
from trainwatch.tui.charts.viewport import ShownSeries
from trainwatch.tui.figure_saving import figure_of_groups
from trainwatch.tui.keys import bindings
from trainwatch.tui.ranker import Ranker
from trainwatch.tui.screens.charted import ChosenRunsScreen
from trainwatch.tui.screens.full_chart import BrowsingScreen
from trainwatch.tui.standings import Standings
from trainwatch.tui.state import FigureMaker, SweepQuery
from trainwatch.tui.widgets.comparison import Legend, OverlayChart
from trainwatch.tui.widgets.group_chart import GroupChart, GroupLegend


class CompareScreen(BrowsingScreen, ChosenRunsScreen):
    TAB = "compare"
    KEY_GROUPS = ("Compare", "Full-screen chart", "Charts", "Groups")
    BINDINGS = bindings("Compare", "Groups")

    _shows_each_run = False
    #: The ranking while groups are drawn, and otherwise None.
    _standings: Standings | None = None

    def body(self) -> ComposeResult:
        self._overlay, self._legend = OverlayChart(), Legend()
        self._ranker, self._groups = Ranker(self.host), GroupChart()
        self._group_legend = GroupLegend(self._groups)
        yield from (self._overlay, self._legend, self._groups, self._group_legend)

    def leave_view(self) -> None:
        self._ranker.release()
        self._standings = self._groups.curves = None

    def on_unmount(self) -> None:
        self._ranker.release()

    def plan_layout(self) -> None:
        charted = self._overlay.metrics = self._legend.metrics = self.chart_metrics()
        is_grouped = self._plan_groups(charted)
        self._groups.display = self._group_legend.display = is_grouped
        self._overlay.display = self._legend.display = not is_grouped

    def shown(self) -> ShownSeries:
        curves = self._groups.curves
        return curves.shown if curves and curves.shown else super().shown()

    def figure(self) -> FigureMaker | None:
        if (standings := self._standings) is None:
            return super().figure()
        metric, viewport = self.chart_metrics()[0], self.viewport_in_view()
        return lambda: [figure_of_groups(standings.board, standings.runs, metric, viewport)]

    def runs(self) -> Sequence[Snapshot]:
        return self.state.compared

    def usual_metrics(self) -> tuple[str, ...]:
        runs, choices = (self.state.run, *self.runs()), self.state.choices
        if chosen := next(filter(None, (choices.series("compare", run) for run in runs)), ()):
            return chosen
        # Runs are compared by their objective if it is a score such as accuracy, or if the user
        # chose it. Otherwise the main chart's series is used, which has more points.
        objective = self.state.run.objective
        is_a_score = objective and objective.is_trainers_choice and not objective.lower_is_better
        if objective and (is_a_score or self.host.monitor.session.objective):
            return (objective.series.name,)
        return next(filter(None, map(choices.main_chart, runs)), ())

    def set_chart_metrics(self, names: tuple[str, ...]) -> None:
        self.state.browsed = self.state.choices.lists["compare"] = names

    def action_baseline(self) -> None:
        self.state.toggle_baseline()

    def action_ungroup(self) -> None:
        self._shows_each_run = not self._shows_each_run
        if self._shows_each_run:
            self.host.show_status("Each run has a curve of its own.")
        else:
            self.host.show_status("Groups are drawn as means, given one metric and no baseline.")

    def action_turn_run(self, distance: int) -> None:
        if standings := self._standings:
            groups = standings.board.groups
            group = groups[(self._groups.group_index + distance) % len(groups)]
            self.state.current_key = standings.owners[group.entries[0].key]
        else:
            super().action_turn_run(distance)

    def _plan_groups(self, charted: tuple[str, ...]) -> bool:
        """Prepares the chart of groups, and returns whether it replaces the chart of runs.

        It does so while the ranking is pending too, so that single runs do not flash up first.
        """
        state, chart, runs = self.state, self._groups, self.state.chosen
        self._standings = chart.curves = None
        if self._shows_each_run or state.baseline_key or len(charted) != 1:
            return False
        if not (state.sweep.group_by or state.is_a_sweep(runs)):
            return False
        standings = self._ranker.standings(runs, SweepQuery(group_by=state.sweep.group_by))
        if fault := self._ranker.fault:
            raise fault
        if standings is None or not standings.runs:
            return True
        # A user who selects the seeds of a single group wants to see them separately.
        if not standings.has_means or (state.selected and len(standings.board.groups) == 1):
            return False
        chart.group_index, chart.count = (
            standings.group_index_of(state.run.key),
            len(standings.board.groups),
        )
        self._standings = standings
        chart.curves = self._ranker.curves(standings, chart.group_index, charted[0])
        return True
