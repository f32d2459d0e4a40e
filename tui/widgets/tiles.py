"""A grid of widgets of one kind, whose number depends on the room and the data."""

from __future__ import annotations

from collections.abc import Callable
from typing import Generic, TypeVar

from textual.widget import Widget

from trainwatch.tui.widgets.base import LiveWidget

W = TypeVar("W", bound=Widget)


class Tiles(LiveWidget, Generic[W]):
    """A tile is created when it is first needed, and is hidden while it is not."""

    BLANK = True

    def __init__(self, make: Callable[[], W]) -> None:
        super().__init__()
        self._make_tile = make
        self._tiles: list[W] = []
        self._grid_shape = (0, 0)

    def lay_out(self, count: int, across: int, down: int) -> list[W]:
        """Displays `count` tiles in a grid of this shape, and returns them."""
        if new := [self._make_tile() for _ in range(count - len(self._tiles))]:
            self._tiles += new
            self.mount_all(new)
        for index, tile in enumerate(self._tiles):
            tile.display = index < count
        if (across, down) != self._grid_shape:
            self._grid_shape = (across, down)
            self.styles.grid_size_columns, self.styles.grid_size_rows = max(1, across), max(1, down)
        return self._tiles[:count]
