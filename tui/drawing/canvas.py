"""The widget that shows rows, and sends only what changed to the terminal."""

from __future__ import annotations

from rich.segment import Segment
from textual.geometry import Region
from textual.strip import Strip
from textual.widget import Widget

from trainwatch.parsers.lines.text import printable
from trainwatch.tui.drawing.ascii import to_ascii
from trainwatch.tui.drawing.palette import DARK, Palette
from trainwatch.tui.drawing.rows import Block, Row, width_of


class Canvas(Widget, can_focus=True):
    """Textual repaints a refreshed region even if it is unchanged, so this compares first."""

    ALLOW_SELECT = False
    DEFAULT_CSS = "Canvas { width: 1fr; height: 1fr; }"

    def __init__(self, *, ascii_only: bool) -> None:
        super().__init__()
        self.rows: Block = []
        self._ascii_only = ascii_only
        self._palette = DARK

    def use(self, palette: Palette) -> None:
        self._palette = palette
        self.refresh()

    def show(self, rows: Block) -> None:
        before, self.rows = self.rows, rows
        if len(before) != len(rows):
            self.refresh()
            return
        width = self.size.width
        for y, (old, new) in enumerate(zip(before, rows, strict=True)):
            if old != new:
                start = _shared_width(old, new)
                stop = width - _shared_width(old[::-1], new[::-1], backwards=True)
                start, stop = min(start, stop), max(start, stop)
                self.refresh(Region(max(0, start - 1), y, stop - start + 2, 1))

    def render_line(self, y: int) -> Strip:
        row = self.rows[y] if y < len(self.rows) else []
        # The last guard: whatever reaches a row, no control code reaches the terminal.
        texts = (text if text.isprintable() else printable(text) for text, _ in row)
        segments = [
            Segment(to_ascii(text) if self._ascii_only else text, self._palette.style(ink))
            for text, (_, ink) in zip(texts, row, strict=True)
            if text
        ]
        return (
            Strip(segments)
            .simplify()
            .adjust_cell_length(self.size.width, self._palette.style("text"))
        )


def _shared_width(old: Row, new: Row, *, backwards: bool = False) -> int:
    """How many cells two rows have in common at their start."""
    shared: Row = []
    for (old_text, old_ink), (new_text, new_ink) in zip(old, new, strict=False):
        if old_ink != new_ink:
            break
        if old_text != new_text:
            order = slice(None, None, -1 if backwards else 1)
            pairs = zip(old_text[order], new_text[order], strict=False)
            count = next(
                (i for i, (a, b) in enumerate(pairs) if a != b), min(len(old_text), len(new_text))
            )
            shared.append((new_text[order][:count], new_ink))
            break
        shared.append((new_text, new_ink))
    return width_of(shared)
