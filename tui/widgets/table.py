"""A table that scrolls, with a heading, a highlighted row and a filter.

Textual's `DataTable` takes 60 ms to change one cell of 200 rows, which is too slow for live data.
This table formats only the rows that are in view.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Generic, TypeVar

from textual import events
from textual.geometry import Size
from textual.scroll_view import ScrollView

from trainwatch.tui.drawing.rows import Block, Row, highlight, wrap
from trainwatch.tui.keys import bindings
from trainwatch.tui.widgets.base import DOUBLE_CLICK
from trainwatch.tui.widgets.panel import Captions, Panel, title

T = TypeVar("T")


class Table(Panel, ScrollView, Generic[T], can_focus=True):
    BINDINGS = bindings("Lists")
    #: The caption on the border, and the message for a table without rows.
    TITLE = ""
    EMPTY = ""

    listed: Sequence[T] = ()
    index = 0
    #: What the user has typed to filter by.
    filter_text = ""
    _revealed: tuple[int, int] | None = None

    def items(self) -> Sequence[T]:
        """Returns the items that pass the filter, in order."""
        raise NotImplementedError

    def format(self, shown: Sequence[T], width: int) -> Block:
        """Returns the heading, followed by a row for each item."""
        raise NotImplementedError

    def footnote(self) -> Row:
        return []

    @property
    def current(self) -> T | None:
        return self.listed[self.index] if self.index < len(self.listed) else None

    @property
    def in_view(self) -> Sequence[T]:
        return self.listed[self.scroll_offset.y :][: self._rows_in_view()]

    def filter_by(self, text: str) -> None:
        if text.strip() != self.filter_text:
            self.filter_text = text.strip()
            self.listed = self.items()
            self.move_to(0)

    def move_to(self, index: int) -> None:
        self.index = max(0, min(index, len(self.listed) - 1))

    def update_items(self) -> None:
        self.listed = self.items()
        self.index = max(0, min(self.index, len(self.listed) - 1))

    def update_view(self) -> None:
        self.update_items()
        self.virtual_size = Size(0, len(self.listed) + 1)
        page, top = self._rows_in_view(), self.scroll_offset.y
        # The wheel may scroll the highlight out of view. It is brought back when it moves.
        if self.size and (self.index, page) != self._revealed:
            self._revealed = (self.index, page)
            wanted = max(min(top, self.index), self.index - page + 1)
            if wanted != top:
                self.scroll_to(y=wanted, animate=False, force=True)
        super().update_view()

    def draw(self, width: int, height: int) -> Block:
        self.captions = Captions(
            title(self.TITLE), self.filter_note(), self.footnote(), self.position_note()
        )
        if not self.listed:
            return wrap(
                f"Nothing matches {self.filter_text}." if self.filter_text else self.EMPTY,
                width,
                "dim",
            )
        top, room = self.scroll_offset.y, width - 1  # the last column is the scroll bar's
        rows = self.format(self.listed[top : top + height - 1], room)
        if 0 < (at := self.index - top + 1) < len(rows):
            rows[at] = highlight(rows[at], room)
        return rows

    def position_note(self) -> Row:
        return [(f"{self.index + 1:,} of {len(self.listed):,}", "dim")] if self.listed else []

    def filter_note(self) -> Row:
        return [("filter ", "dim"), (self.filter_text, "warn")] if self.filter_text else []

    def watch_scroll_y(self, old_value: float, new_value: float) -> None:
        super().watch_scroll_y(old_value, new_value)
        super().update_view()

    def on_click(self, event: events.Click) -> None:
        """A double click does what enter does."""
        offset = event.get_content_offset(self)
        if offset is not None and 0 < offset.y <= len(self.listed) - self.scroll_offset.y:
            self.move_to(self.scroll_offset.y + offset.y - 1)
            self.host.update_view()
            if event.chain == DOUBLE_CLICK:
                self.app.simulate_key("enter")

    def action_move(self, distance: int) -> None:
        self.move_to(self.index + distance)

    def action_page(self, direction: int) -> None:
        self.move_to(self.index + direction * self._rows_in_view())

    def action_top(self) -> None:
        self.move_to(0)

    def action_bottom(self) -> None:
        self.move_to(len(self.listed))

    async def action_filter(self) -> None:
        await self.host.ask("filter", self.filter_by, initial=self.filter_text, live=True)

    def _rows_in_view(self) -> int:
        return max(1, self.size.height - 1)
