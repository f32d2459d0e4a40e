"""The message that replaces any view while there is no run, or the terminal is too small."""

from __future__ import annotations

from textual.app import ComposeResult
from textual.geometry import Size

from trainwatch.tui.drawing.rows import Block, centre_block, wrap
from trainwatch.tui.screens.base import ViewScreen
from trainwatch.tui.widgets.base import RowsWidget

MIN_WIDTH, MIN_HEIGHT = 40, 12


def is_too_small(size: Size) -> bool:
    return size.width < MIN_WIDTH or size.height < MIN_HEIGHT


class NoticeText(RowsWidget):
    DRAWN_WITHOUT_RUNS = True

    def draw(self, width: int, height: int) -> Block:
        size = self.app.size
        if is_too_small(size):
            text = f"Too small: {size.width}×{size.height}. It needs {MIN_WIDTH}×{MIN_HEIGHT}."
            return centre_block(wrap(text, max(2, width), "warn"), width, height)
        found_none = "No training log here yet. Watching for one."
        text = found_none if self.state.caught_up else "Looking for logs…"
        return centre_block(wrap(text, width, "dim"), width, height)


class NoticeScreen(ViewScreen):
    def body(self) -> ComposeResult:
        yield NoticeText()
