"""The view of runs side by side, each in a pane of its own."""

from __future__ import annotations

import math
from collections.abc import Sequence

from textual.app import ComposeResult

from trainwatch.core.analysis import timings
from trainwatch.core.analysis.snapshot import Snapshot
from trainwatch.tui.drawing.rows import Block, columns, heading
from trainwatch.tui.keys import bindings
from trainwatch.tui.screens.charted import ChosenRunsScreen
from trainwatch.tui.state import MAX_COMPARED, FigureMaker
from trainwatch.tui.widgets.base import RowsWidget
from trainwatch.tui.widgets.pane import Pane
from trainwatch.tui.widgets.run_table import lead_line
from trainwatch.tui.widgets.tiles import Tiles

_MIN_WIDTH, _MIN_HEIGHT = 38, 10
_HEIGHT_FOR_DETAILS = 15
#: A chart reads best when it is about this many cells wide for each one high.
_BEST_ASPECT = 3.2
#: The cost of an empty slot in the grid. That of a shape is the log of its ratio to the best one.
_COST_OF_A_HOLE = 0.3
#: The tabs and the footer take this many rows.
_ROWS_AROUND = 2
#: The table of timings may take one row in this many of the screen.
_ROWS_PER_TIMING_ROW = 3


class PanesNotes(RowsWidget):
    """The rows below the panes: the table of timings, and the leading run or the page number."""

    page_size = MAX_COMPARED

    def draw(self, width: int, height: int) -> Block:
        chosen, page = self.state.chosen, self.state.page_of_chosen(self.page_size)
        rows = self.timing_rows()
        if len(page) < len(chosen):
            first = chosen.index(page[0]) + 1
            return [*rows, [(f"runs {first} to {first + len(page) - 1} of {len(chosen)}", "dim")]]
        return [*rows, lead] if (lead := lead_line(chosen, self.state, width)) else rows

    def timing_rows(self) -> Block:
        rows = self.state.cache(_timing_table, tuple(self.state.chosen))
        return rows[: self.app.size.height // _ROWS_PER_TIMING_ROW]


class PanesScreen(ChosenRunsScreen):
    TAB = "panes"
    KEY_GROUPS = ("Panes", "Charts")
    BINDINGS = bindings("Panes")

    def body(self) -> ComposeResult:
        self._panes, self._below = Tiles(Pane), PanesNotes()
        yield from (self._panes, self._below)

    def runs(self) -> Sequence[Snapshot]:
        return self.state.page_of_chosen(self._below.page_size)

    def plan_layout(self) -> None:
        state, (width, height) = self.state, self.app.size
        count, room = len(state.chosen), height - _ROWS_AROUND - len(self._below.timing_rows()) - 1
        self._below.page_size = math.prod(_grid(count, width, room))
        page = self.runs()
        across, down = _grid(len(page), width, room)
        for pane, run in zip(self._panes.lay_out(len(page), across, down), page, strict=True):
            pane.run_key, pane.is_roomy = run.key, room // down >= _HEIGHT_FOR_DETAILS
            pane.styles.column_span = 1 + (across * down - len(page)) * (run is page[-1])
            pane.set_class(run is state.run and count > 1, "-chosen")

    def figure(self) -> FigureMaker | None:
        """Draws all runs in one panel with a legend, because a figure's panels have no titles."""
        return self.figure_of((self.runs(), self.chart_metrics()[:1]))

    async def action_open(self) -> None:
        await self.host.open_view("run")


def _grid(count: int, width: int, height: int) -> tuple[int, int]:
    """Returns the columns and rows of a grid that has well-shaped panes and few empty slots."""
    most_across, most_down = max(1, width // _MIN_WIDTH), max(1, height // _MIN_HEIGHT)
    count = min(count, most_across * most_down, MAX_COMPARED)

    def rows_for(across: int) -> int:
        return math.ceil(count / across)

    def cost(across: int) -> float:
        down = rows_for(across)
        shape = abs(math.log(width / across / max(1, height / down) / _BEST_ASPECT))
        return shape + _COST_OF_A_HOLE * (across * down - count)

    fitting = [across for across in range(1, most_across + 1) if rows_for(across) <= most_down]
    is_pair_side_by_side = count == 2 and count in fitting
    across = count if is_pair_side_by_side else min(fitting, key=cost)
    return across, rows_for(across)


def _timing_table(runs: tuple[Snapshot, ...]) -> Block:
    groups = timings.timing_groups(runs)
    if not groups:
        return []
    rows = [[[(text, "text")] for text in group.cells()] for group in groups]
    return columns([heading(*timings.HEADINGS), *rows], right=range(2, len(timings.HEADINGS)))
