"""The view of a run's events, the newest first. Each leads to the chart and to the log."""

from __future__ import annotations

from collections.abc import Sequence

from trainwatch.core.analysis.health.events import Event
from trainwatch.tui.drawing.rows import Block, Row, columns, heading
from trainwatch.tui.keys import bindings
from trainwatch.tui.matching import has_words
from trainwatch.tui.screens.listing import TableScreen
from trainwatch.tui.widgets.events import event_cells
from trainwatch.tui.widgets.table import Table

_WIDTH_FOR_DATES = 100


class EventTable(Table[Event]):
    TITLE = "events"
    EMPTY = "Nothing has happened yet."

    def items(self) -> list[Event]:
        events = self.state.run.events(self.state.now)[::-1]
        return [
            e for e in events if not self.filter_text or has_words(self.filter_text, e.kind, e.text)
        ]

    def format(self, shown: Sequence[Event], width: int) -> Block:
        run = self.state.run
        rows = [event_cells(run, event, dated=width >= _WIDTH_FOR_DATES) for event in shown]
        is_timed = any(row[1][0][0] for row in rows)
        titles = heading("", "time" * is_timed, run.record.axis, "event", "")
        return columns([titles, *rows], right=(2,))

    def footnote(self) -> Row:
        share = self.state.run.productive_share
        return [] if share is None else [(f"{share:.0%} of the time went into progress", "dim")]


class EventsScreen(TableScreen[Event]):
    TAB = "events"
    KEY_GROUPS = ("Events and checkpoints", "Lists")
    BINDINGS = bindings("Events and checkpoints")

    def make_table(self) -> EventTable:
        return EventTable()

    def text_to_copy(self) -> str | None:
        return self.table.current.text if self.table.current else None

    async def action_chart(self) -> None:
        if (event := self.table.current) and event.step is not None:
            await self.show_on_chart(event.step)
        elif event:
            await self.action_log()

    async def action_log(self) -> None:
        await self.show_in_log(self.table.current.place if self.table.current else None)
