"""Every series of a run as a small chart, a screenful at a time."""

from __future__ import annotations

import math

from textual import events

from trainwatch.tui.drawing.rows import Block, Row, join_rows, left_and_right
from trainwatch.tui.keys import bindings
from trainwatch.tui.matching import fuzzy_order
from trainwatch.tui.widgets.base import DOUBLE_CLICK, RowsWidget
from trainwatch.tui.widgets.chart import SmallChart
from trainwatch.tui.widgets.tiles import Tiles

_CHART_WIDTH, _CHART_HEIGHT = 38, 9
_MAX_ACROSS = _MAX_DOWN = 4


class MetricGrid(Tiles[SmallChart], can_focus=True):
    """It makes widgets only for the charts in view, as a run may have hundreds of series."""

    BINDINGS = bindings("Lists")

    def __init__(self) -> None:
        super().__init__(SmallChart)
        self.listed: list[str] = []
        self.index = 0
        #: What the user has typed to filter by.
        self.filter_text = ""
        self._across = self._down = 1
        self._first_row = 0

    @property
    def current(self) -> str | None:
        return self.listed[self.index] if self.listed else None

    def filter_by(self, text: str) -> None:
        if text.strip() != self.filter_text:
            self.filter_text, self.index = text.strip(), 0

    def move_by(self, distance: int) -> None:
        self.index = max(0, min(self.index + distance, len(self.listed) - 1))

    def update_view(self) -> None:
        state, run = self.state, self.state.run
        names = state.cache(run.series.to_show)
        self.listed = names = [names[index] for index in fuzzy_order(self.filter_text, names)]
        self.move_by(0)
        width, height = self.size
        across = self._across = max(1, min(width // _CHART_WIDTH, _MAX_ACROSS, len(names)))
        down = self._down = max(
            1, min(height // _CHART_HEIGHT, _MAX_DOWN, math.ceil(len(names) / across))
        )
        row = self.index // across
        self._first_row = max(min(self._first_row, row), row - down + 1)
        shown = names[self._first_row * across :][: across * down] if width else []
        for chart, name in zip(self.lay_out(len(shown), across, down), shown, strict=True):
            chart.metrics = (name,)
            chart.set_class(name == self.current, "-chosen")

    def on_click(self, event: events.Click) -> None:
        """A double click opens the chart."""
        chart = event.widget
        if isinstance(chart, SmallChart) and chart.metrics[0] in self.listed:
            self.index = self.listed.index(chart.metrics[0])
            self.host.update_view()
            if event.chain == DOUBLE_CLICK:
                self.app.simulate_key("enter")

    def on_chart_panel_zoomed(self, message: SmallChart.Zoomed) -> None:
        """Makes the wheel scroll the grid, instead of zooming a chart."""
        self.action_move(-1 if message.closer else 1)
        self.host.update_view()

    def action_move(self, rows: int) -> None:
        self.move_by(rows * self._across if rows > 0 or self.index >= self._across else 0)

    def action_page(self, direction: int) -> None:
        self.move_by(direction * self._across * self._down)

    def action_top(self) -> None:
        self.index = 0

    def action_bottom(self) -> None:
        self.move_by(len(self.listed))

    async def action_filter(self) -> None:
        await self.host.ask("filter", self.filter_by, initial=self.filter_text, live=True)


class MetricCaption(RowsWidget):
    """The line below the grid, with the highlighted series' full name and its number."""

    def __init__(self, grid: MetricGrid) -> None:
        super().__init__()
        self._grid = grid

    def draw(self, width: int, height: int) -> Block:
        grid = self._grid
        if grid.current is None:
            return [[(f"No metric matches {grid.filter_text}.", "dim")]]
        note: Row = [("filter ", "dim"), (grid.filter_text, "warn")] if grid.filter_text else []
        place = [(f"{grid.index + 1:,} of {len(grid.listed):,}", "dim")]
        pinned = grid.current in self.state.choices.series("pinned", self.state.run)
        name = [(grid.current, "dim"), ("  pinned" * pinned, "accent")]
        return [left_and_right(name, join_rows((note, place)), width)]
