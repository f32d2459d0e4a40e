"""The base class of the views that consist of a table."""

from __future__ import annotations

from typing import Generic, TypeVar

from textual.app import ComposeResult

from trainwatch.tui.screens.base import ViewScreen
from trainwatch.tui.widgets.header import RunHeader
from trainwatch.tui.widgets.table import Table

T = TypeVar("T")


class TableScreen(ViewScreen, Generic[T]):
    table: Table[T]

    def make_table(self) -> Table[T]:
        raise NotImplementedError

    def body(self) -> ComposeResult:
        self.table = self.make_table()
        yield from (RunHeader(), self.table)

    def enter_view(self) -> None:
        self.set_focus(self.table)

    def leave_view(self) -> None:
        self.table.listed = ()

    def clear(self) -> bool:
        had_filter = bool(self.table.filter_text)
        self.table.filter_by("")
        return had_filter
