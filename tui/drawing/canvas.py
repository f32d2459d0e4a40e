"""The widget that shows rows, and sends only what changed to the terminal."""

from __future__ import annotations

from collections.abc import Callable

from rich.color import ColorSystem
from rich.console import COLOR_SYSTEMS
from rich.segment import Segment
from rich.style import Style
from textual.geometry import Region
from textual.strip import Strip
from textual.widget import Widget

from trainwatch.parsers.lines.text import printable
from trainwatch.tui.drawing.ascii import to_ascii
from trainwatch.tui.drawing.palette import DARK, Palette
from trainwatch.tui.drawing.patches import Codes, patch
from trainwatch.tui.drawing.rows import Block, Row, fit

_ATTRIBUTES = {"bold": "1", "dim": "2", "reverse": "7"}


class Canvas(Widget, can_focus=True):
    ALLOW_SELECT = False
    DEFAULT_CSS = "Canvas { width: 1fr; height: 1fr; }"

    def __init__(self, *, ascii_only: bool) -> None:
        super().__init__()
        self.rows: Block = []
        self._shown: Block = []
        self._width = 0
        self._ascii_only = ascii_only
        self._palette = DARK
        self._codes: dict[str, Codes] = {}

    def use(self, palette: Palette) -> None:
        self._palette, self._codes = palette, {}
        self.refresh()

    def show(self, rows: Block, write: Callable[[str], None] | None) -> None:
        """With `write`, which needs a canvas that nothing covers, changes go past Textual."""
        resized = (self._width, len(self.rows)) != (self.size.width, len(rows))
        before, self._width = self._shown, self.size.width
        self._shown = [
            before[y] if not resized and row == self.rows[y] else self._displayable(row)
            for y, row in enumerate(rows)
        ]
        self.rows = rows
        if resized:
            self.refresh()
        elif write is None:
            for y, (old, new) in enumerate(zip(before, self._shown, strict=True)):
                if old != new:
                    self.refresh(Region(0, y, self._width, 1))
        elif changes := patch(before, self._shown, self._codes_of):
            write(changes)

    def render_lines(self, crop: Region) -> list[Strip]:
        # Not from Textual's cache, which knows nothing of what was written past it.
        return [self.render_line(y).crop(crop.x, crop.right) for y in crop.line_range]

    def render_line(self, y: int) -> Strip:
        row = self._shown[y] if y < len(self._shown) else []
        strip = Strip([Segment(text, self._style(ink)) for text, ink in row])
        return strip.simplify().adjust_cell_length(self.size.width, self._style("text"))

    def _displayable(self, row: Row) -> Row:
        # The last guard: whatever reaches a row, no control code reaches the terminal.
        spans = [(text if text.isprintable() else printable(text), ink) for text, ink in row]
        spans = [(to_ascii(text), ink) for text, ink in spans] if self._ascii_only else spans
        return [span for span in fit(spans, self._width) if span[0]]

    def _style(self, ink: str) -> Style:
        style = self._palette.style(ink)
        return style.without_color if self.app.no_color else style

    def _codes_of(self, ink: str) -> Codes:
        if ink not in self._codes:
            style = self._style(ink)
            system = COLOR_SYSTEMS.get(self.app.console.color_system or "", ColorSystem.STANDARD)
            colour = style.color.downgrade(system).get_ansi_codes() if style.color else ("39",)
            rest = [code for name, code in _ATTRIBUTES.items() if getattr(style, name)]
            if style.bgcolor:
                rest += style.bgcolor.downgrade(system).get_ansi_codes(foreground=False)
            self._codes[ink] = ";".join(colour), ";".join(rest)
        return self._codes[ink]
