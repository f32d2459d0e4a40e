"""Every series as a small chart, and any of them full screen."""

from __future__ import annotations

from trainwatch.core.analysis.snapshot import Snapshot
from trainwatch.core.runs.series import Series
from trainwatch.tui.desk import Desk, Host
from trainwatch.tui.drawing.rows import Block, beside, centred, filled, gap, joined, shares, spread
from trainwatch.tui.panels.charts import chart_panel, small_chart
from trainwatch.tui.panels.state import why_empty
from trainwatch.tui.views.base import ListView, fuzzy_filter
from trainwatch.tui.views.dashboard import readout_panel, side_width
from trainwatch.tui.views.inspecting import ChartView

_CHART_WIDTH, _CHART_HEIGHT = 38, 9


class Metrics(ListView):
    key_groups = ("Metrics", "Lists")

    def __init__(self, desk: Desk, host: Host) -> None:
        super().__init__(desk, host)
        self._across = 1
        self._first = 0
        self._size = (1, 1)

    def _names(self) -> list[str]:
        return fuzzy_filter(self.query, self.desk.cache(self.desk.run.series.to_show))

    def draw(self, width: int, height: int) -> Block:
        self.desk.fit_axis_to_run()
        run, names, room = self.desk.run, self._names(), height - 2
        if not names:
            why = (
                [[(f"No metric matches {self.query}.", "dim")]]
                if run.series
                else why_empty(run, self.desk.now, width - 4)
            )
            return [self.run_header(width), *centred(why, width, height - 1)]
        across = self._across = max(1, min(width // _CHART_WIDTH, 4, len(names)))
        down = max(1, min(room // _CHART_HEIGHT, 4, -(-len(names) // across)))
        self.window(names, across * down)
        row = self.index // across
        self._first = across * max(min(self._first // across, row), row - down + 1)
        self._size = (width // across, room // down)
        grid: Block = []
        for number, chart_height in enumerate(shares(room, down)):
            start = self._first + number * across
            charts = (
                small_chart(self.desk, run, names[i], w, chart_height, chosen=i == self.index)
                if i < len(names)
                else filled([], w, chart_height)
                for i, w in enumerate(shares(width, across), start)
            )
            grid += beside(charts)
        right = [*joined((self.filter_note(), self.place())), gap(1)]
        status = spread([gap(1), (names[self.index], "dim")], right, width)
        return [self.run_header(width), *grid, status]

    def click(self, x: int, y: int) -> None:
        self.move(
            self._first
            + max(0, y - 1) // self._size[1] * self._across
            + x // self._size[0]
            - self.index
        )

    def do_down(self) -> None:
        self.move(self._across)

    def do_up(self) -> None:
        self.move(-self._across if self.index >= self._across else 0)

    def do_left(self) -> None:
        self.move(-1)

    def do_right(self) -> None:
        self.move(1)

    def do_open(self) -> None:
        if names := self._names():
            self.desk.metric = names[min(self.index, len(names) - 1)]
            self.host.open_view("chart")


class MetricChartView(ChartView):
    """A chart of whichever metric the user has chosen."""

    def metric_names(self) -> list[str]:
        lists = (self.desk.cache(run.series.to_show) for run in self.runs())
        return list(dict.fromkeys(name for names in lists for name in names))

    def metric(self) -> str | None:
        if self.desk.metric and any(self.desk.metric in run.series for run in self.runs()):
            return self.desk.metric
        # Runs that are judged by a score are compared by it, and others by their denser loss.
        objective = self.desk.run.objective
        if (
            self.shows_chosen_runs
            and objective
            and objective.is_the_trainers
            and not objective.lowest
        ):
            return objective.series.name
        headlines = (run.series.headline() for run in (self.desk.run, *self.runs()))
        return next((series.name for series in headlines if series), None)

    def series_of(self, run: Snapshot) -> Series | None:
        return run.series.get(self.metric() or "")

    def do_next_metric(self) -> None:
        self._turn(1)

    def do_previous_metric(self) -> None:
        self._turn(-1)

    def do_find_metric(self) -> None:
        before = self.desk.metric

        def choose(text: str) -> None:
            matches = fuzzy_filter(text, self.metric_names()) if text.strip() else []
            self.desk.metric = matches[0] if matches else before

        self.host.ask("metric", "", choose, live=True)

    def _turn(self, distance: int) -> None:
        names, metric = self.metric_names(), self.metric()
        if metric in names:
            self.desk.metric = names[(names.index(metric) + distance) % len(names)]


class FullChart(MetricChartView):
    key_groups = ("Full-screen chart", "Charts")

    def draw(self, width: int, height: int) -> Block:
        self.desk.fit_axis_to_run()
        run, metric = self.desk.run, self.metric()
        if metric is None:
            return [
                self.run_header(width),
                *centred(why_empty(run, self.desk.now, width - 4), width, height - 1),
            ]
        step = self.desk.cursor_step(run)
        side = 0 if step is None else side_width(width)
        chart, self.drawn = chart_panel(self.desk, run, metric, width - side, height - 1)
        if side and step is not None:
            chart = beside((chart, readout_panel(run, step, metric, side, height - 1)))
        return [self.run_header(width), *chart]
