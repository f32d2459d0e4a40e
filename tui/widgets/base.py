"""The base classes of the widgets, which draw rows and repaint only those that changed."""

from __future__ import annotations

from typing import TYPE_CHECKING, ClassVar

from rich.cells import cell_len
from rich.style import Style
from textual.geometry import Region, Size
from textual.selection import Selection
from textual.strip import Strip
from textual.widget import Widget

from trainwatch.tui.drawing.palette import Palette
from trainwatch.tui.drawing.rows import Block, centre_block, plain_text, wrap
from trainwatch.tui.drawing.strips import changed_width, displayable, to_strip
from trainwatch.tui.state import Host, ViewState, host_of

if TYPE_CHECKING:
    from typing_extensions import Self

#: The height that `draw` is given for a widget with `height: auto`.
UNLIMITED = 1000
#: The value of `Click.chain` for the second click of a double click.
DOUBLE_CLICK = 2


class LiveWidget(Widget):
    """A widget that shows the shared state."""

    @property
    def host(self) -> Host:
        return host_of(self)

    @property
    def state(self) -> ViewState:
        return host_of(self).state

    def update_view(self) -> None:
        """Is called when the state may have changed, on each displayed widget, parents first."""


def update_views(parent: Widget) -> None:
    for child in parent.children:
        if child.display:
            if isinstance(child, LiveWidget):
                child.update_view()
            update_views(child)


class RowsWidget(LiveWidget):
    """A widget whose subclasses implement `draw`.

    Textual does not compare content, so a plain `refresh()` sends the whole widget to the terminal
    again. This class compares each row with the last frame, and refreshes only what differs.
    """

    #: Whether `draw` is called even while there is no run.
    DRAWN_WITHOUT_RUNS: ClassVar[bool] = False

    #: The rows that are on screen.
    rows: Block
    #: The same rows as `draw` returned them, before they were fitted to the width.
    _raw_rows: Block
    _drawn_for: Size | None = None
    #: With `height: auto`, the width that it was measured at and the number of rows it needed.
    _measured: Size | None = None
    _rendered: tuple[object, list[Strip]] | None = None
    _drawn_in: Palette | None = None

    def draw(self, width: int, height: int) -> Block:
        """Returns the content. It need not have the right size, as it is padded or cut."""
        raise NotImplementedError

    def update_view(self) -> None:
        if self._drawn_in is not (palette := self.state.palette):
            self._drawn_in = palette
            self.refresh()
        if self._measured is not None:
            rows = self._guarded_draw(self._measured.width, UNLIMITED)
            if len(rows) != self._measured.height:
                self._measured = self._measured.with_height(len(rows))
                self._drawn_for = None
                self.refresh(layout=True)
            elif self._drawn_for is not None:
                self._repaint(rows, self._drawn_for)
        elif self._drawn_for is not None:
            self._repaint(self._guarded_draw(*self._drawn_for), self._drawn_for)

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        self._measured = Size(width, len(self._guarded_draw(width, UNLIMITED)))
        return self._measured.height

    def refresh(self, *regions: Region, **options: bool) -> Self:
        self._rendered = None
        return super().refresh(*regions, **options)

    def render_lines(self, crop: Region) -> list[Strip]:
        """Caches the finished lines, because Textual asks every widget for them at every update.

        Without this cache, a new line of a long run takes about half as much CPU time again.
        """
        wanted = (crop, self.outer_size)
        if self._rendered is None or self._rendered[0] != wanted:
            self.draw_if_resized()
            self._rendered = (wanted, self.decorate(super().render_lines(crop), crop))
        return self._rendered[1]

    def decorate(self, strips: list[Strip], crop: Region) -> list[Strip]:
        """Lets a subclass change the finished lines, which include the border."""
        return strips

    def draw_if_resized(self) -> None:
        """Draws again if the size has changed.

        A `Resize` handler would be too late, because Textual paints a new layout before that event.
        """
        size = self.size
        if size != self._drawn_for:
            height = size.height if self._measured is None else UNLIMITED
            self._drawn_for = size
            self._raw_rows = _padded(self._guarded_draw(size.width, height), size)
            self.rows = [displayable(row, size.width) for row in self._raw_rows]

    def render_line(self, y: int) -> Strip:
        self.draw_if_resized()
        strip = to_strip(self.rows[y] if 0 <= y < len(self.rows) else [], self.state.palette)
        if not self.ALLOW_SELECT:
            return strip
        if (selection := self.text_selection) and (span := selection.get_span(y)):
            strip = _with_selection(strip, *span)
        return strip.apply_offsets(0, y)

    def get_selection(self, selection: Selection) -> tuple[str, str] | None:
        self.draw_if_resized()
        return selection.extract(plain_text(self.rows) + "\n "), "\n"

    def _guarded_draw(self, width: int, height: int) -> Block:
        if width < 1 or height < 1 or not (self.state.runs or self.DRAWN_WITHOUT_RUNS):
            return []
        try:
            return self.draw(width, height)
        except Exception as error:  # noqa: BLE001 - a fault in one widget must not end the monitor
            text = wrap(f"This part failed on this run: {error!r}.", width, "bad")
            return text if height == UNLIMITED else centre_block(text, width, height)

    def _repaint(self, rows: Block, size: Size) -> None:
        changes = []
        for y, row in enumerate(rows := _padded(rows, size)):
            if row != self._raw_rows[y]:
                old, self.rows[y] = self.rows[y], displayable(row, size.width)
                if width := changed_width(old, self.rows[y]):
                    changes.append(Region(0, y, width, 1))
        self._raw_rows = rows
        if changes:
            self.refresh(*changes)


def _padded(rows: Block, size: Size) -> Block:
    return rows[: size.height] + [[]] * (size.height - len(rows))


def _with_selection(strip: Strip, start: int, end: int) -> Strip:
    """Reverses the selected part. `start` and `end` count characters, but a strip counts cells."""
    left = cell_len(strip.text[:start])
    right = strip.cell_length if end < 0 else cell_len(strip.text[:end])
    selected = strip.crop(left, right).apply_style(Style(reverse=True))
    return Strip.join([strip.crop(0, left), selected, strip.crop(right)])
