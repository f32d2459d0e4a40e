"""A widget with a border from the style sheet, and live captions on that border."""

from __future__ import annotations

from typing import NamedTuple

from textual.geometry import Region
from textual.strip import Strip

from trainwatch.tui.drawing.rows import Row, gap, width_of
from trainwatch.tui.drawing.strips import displayable, to_strip
from trainwatch.tui.widgets.base import RowsWidget

#: The cells of an edge that captions leave free, for its corners, margins and some line.
_EDGE_CELLS = 5


class Captions(NamedTuple):
    top_left: Row
    top_right: Row | None = None
    bottom_left: Row | None = None
    bottom_right: Row | None = None


class Panel(RowsWidget):
    """A widget whose `draw` also sets `captions`.

    The captions are not Textual's border titles, because a change of those repaints the whole
    widget. With a value that changes at every step, that sends five times as many bytes.
    """

    captions = Captions([])
    _shown_captions = Captions([])

    def update_view(self) -> None:
        super().update_view()
        old, new = self._shown_captions, self.captions
        if old == new or not self.styles.border_top[0]:
            return
        width, height = self.region.size
        for y, before, now in ((0, old[:2], new[:2]), (height - 1, old[2:], new[2:])):
            if before != now:
                # Textual sends a row from the widget's left edge, so only its end can be saved.
                left = max(width_of(before[0] or []), width_of(now[0] or [])) + _EDGE_CELLS
                is_apart = before[1] == now[1] and left + width_of(now[1] or []) < width
                edge = Region(0, y, left if is_apart else width, 1)
                self.refresh(edge.translate(-self.content_offset))
        self._shown_captions = new

    def decorate(self, strips: list[Strip], crop: Region) -> list[Strip]:
        if not self.styles.border_top[0] or not strips:
            return strips
        self._shown_captions = captions = self.captions
        width, height = self.region.size
        if crop.y == 0:
            strips[0] = self._with_captions(strips[0], captions[:2], crop, width)
        if crop.bottom == height and height > 1:
            strips[-1] = self._with_captions(strips[-1], captions[2:], crop, width)
        return strips

    def _with_captions(
        self, edge: Strip, captions: tuple[Row | None, ...], crop: Region, width: int
    ) -> Strip:
        filters = self.get_line_filters()
        for x, row in _position_captions(captions[0] or [], captions[1] or [], width):
            caption = to_strip(row, self.state.palette)
            for line_filter in filters:
                caption = caption.apply_filter(line_filter, self.screen.styles.background)
            start, end = x - crop.x, x - crop.x + caption.cell_length
            if start >= 0 and end <= crop.width:
                edge = Strip.join([edge.crop(0, start), caption, edge.crop(end)])
        return edge


def _position_captions(left: Row, right: Row, width: int) -> list[tuple[int, Row]]:
    """Returns each caption with its column. The right one is dropped if both do not fit."""
    placed, used = [], 0
    if left and width > _EDGE_CELLS:
        used = min(width_of(left), width - _EDGE_CELLS) + 2
        placed.append((1, displayable([gap(1), *displayable(left, used - 2)], used)))
    if right and used + width_of(right) + _EDGE_CELLS <= width:
        own = width_of(right) + 2
        placed.append((width - 1 - own, displayable([gap(1), *right], own)))
    return placed


def title(text: str) -> Row:
    return [(text, "text bold")]
