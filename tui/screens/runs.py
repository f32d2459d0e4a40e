"""The table of runs, with a preview of the highlighted one if there is room."""

from __future__ import annotations

from collections.abc import Iterable

from textual.app import ComposeResult

from trainwatch.core.analysis.snapshot import Snapshot
from trainwatch.tui.drawing.rows import Block
from trainwatch.tui.keys import bindings
from trainwatch.tui.screens.listing import TableScreen
from trainwatch.tui.state import FigureMaker
from trainwatch.tui.widgets.base import RowsWidget
from trainwatch.tui.widgets.chart import RunChart
from trainwatch.tui.widgets.events import recent_events
from trainwatch.tui.widgets.incident import incident_in_brief
from trainwatch.tui.widgets.notes import NothingToChart, status_notes
from trainwatch.tui.widgets.run_table import RunCounts, RunTable

#: The preview is shown if the table leaves this many rows, counting the tabs and the footer.
_HEIGHT_FOR_PREVIEW = 13
#: Notes may take one row in this many of the screen.
_ROWS_PER_NOTE_ROW = 8


class RunNotes(RowsWidget):
    """Says what happened to the highlighted run, and lists its latest events."""

    def draw(self, width: int, height: int) -> Block:
        run, now = self.state.run, self.state.now
        room = max(1, self.app.size.height // _ROWS_PER_NOTE_ROW)
        rows = incident_in_brief(run, now, width, room) or status_notes(run, now, width)[:room]
        return rows + recent_events(run, now, room - 1 - len(rows))


class RunsScreen(TableScreen[Snapshot]):
    TAB = "runs"
    KEY_GROUPS = ("Runs", "Compare", "Lists")
    BINDINGS = bindings("Runs", "Compare")
    table: RunTable

    def body(self) -> ComposeResult:
        self.table, self._preview, self._nothing = RunTable(), RunChart(), NothingToChart()
        self._notes = RunNotes()
        self._preview.shows_run_name = True
        yield from (self.table, RunCounts(self.table), self._preview, self._nothing, self._notes)

    def plan_layout(self) -> None:
        self.table.sort_runs()
        count, charted = len(self.table.listed), self.chart_metrics()
        has_room = bool(count) and self.app.size.height - count - 1 >= _HEIGHT_FOR_PREVIEW
        self.table.styles.height = count + 1 if has_room else "1fr"
        self._preview.metrics = charted
        self._preview.display = has_room and bool(charted)
        self._nothing.display = has_room and not charted
        self._notes.display = bool(count)

    def figure(self) -> FigureMaker | None:
        return self.figure_of((self.runs(), self.chart_metrics() if self._preview.display else ()))

    def runs_in_view(self) -> Iterable[Snapshot]:
        return (self.state.run, *self.table.in_view)

    async def action_open(self) -> None:
        self.table.action_move(0)
        await self.host.open_view("run")

    def action_select(self) -> None:
        if self.table.current:
            self.state.selected ^= {self.table.current.key}
            self.table.action_move(1)

    def action_select_all(self) -> None:
        listed = {run.key for run in self.table.listed}
        self.state.selected = set() if self.state.selected else listed

    def action_baseline(self) -> None:
        self.state.toggle_baseline()

    def action_sort(self) -> None:
        self.table.action_move(0)
        self.table.sort_by_next()

    def action_reverse(self) -> None:
        self.table.action_move(0)
        self.table.reverse()

    def action_turn_run(self, distance: int) -> None:
        self.table.action_move(distance)
