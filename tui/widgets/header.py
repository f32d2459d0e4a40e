"""The line above a run's views: its state, its progress, and the time since its last step."""

from __future__ import annotations

from textual.app import ComposeResult
from textual.geometry import Size

from trainwatch.core import wording
from trainwatch.core.analysis.snapshot import Snapshot
from trainwatch.tui.drawing.labels import (
    badge,
    brief_duration,
    percent,
    position,
    progress_bar,
    state_word,
)
from trainwatch.tui.drawing.rows import Block, Row, fit, gap, join_rows, shorten, width_of
from trainwatch.tui.widgets.base import LiveWidget, RowsWidget

_NARROWEST_BAR, _WIDEST_BAR = 6, 40
#: A long run name is shortened to the room that is left, within these limits.
_NARROWEST_NAME, _WIDEST_NAME = 12, 60
#: On a screen narrower than these, the clock has fewer words, and then none.
_WIDTH_FOR_CLOCK_WORDS, _WIDTH_FOR_CLOCK = 80, 60


class RunHeader(LiveWidget):
    """The clock is a separate widget, so that each tick sends only a few cells to the terminal."""

    BLANK = True

    def compose(self) -> ComposeResult:
        yield Progress()
        yield Clock()


class Progress(RowsWidget):
    def draw(self, width: int, height: int) -> Block:
        """Drops the less important parts until the row fits."""
        run, now = self.state.run, self.state.now
        style, word = self.state.style_of(run), state_word(run, now)
        state = badge(word)
        if word in ("diverged", "not learning"):
            state += [(f", {run.status(now).state}", "dim")]
        loading = run.reading.loaded_share is not None
        share = run.reading.loaded_share if loading else run.progress
        done: Row = [] if share is None else [(percent(share), "text")]
        eta = run.newest.eta(now)
        timing: Row = [] if eta is None else [("ETA ", "dim"), (wording.duration(eta), "text")]
        timing = [("loading", "warn")] if loading else timing
        where = position(run.newest)
        room = width - width_of(join_rows((state, where, timing))) - 2
        name_width = max(min(_NARROWEST_NAME, width // 4), min(room, _WIDEST_NAME))
        name = [(shorten(run.name, name_width), f"{style} bold")]
        row = join_rows((name, state, where))
        bar_width = min(_WIDEST_BAR, width - width_of(join_rows((row, done, timing))) - 2)
        if share is not None and bar_width >= _NARROWEST_BAR:
            done = [*progress_bar(share, bar_width, "dim" if loading else style), gap(1), *done]
        fitting = (join_rows((row, *parts)) for parts in ((done, timing), (timing or done,)))
        return [next((longer for longer in fitting if width_of(longer) <= width), row)]


class Clock(RowsWidget):
    _width_needed = 0

    def get_content_width(self, container: Size, viewport: Size) -> int:
        return self._width_needed

    def update_view(self) -> None:
        # The time is padded to two digits, so that the layout does not change as seconds pass.
        row = self._row()
        needed = width_of(row) + 2 if row else 0
        if needed != self._width_needed:
            self._width_needed = needed
            self.refresh(layout=True)
        super().update_view()

    def draw(self, width: int, height: int) -> Block:
        return [fit(self._row(), width, right=True)]

    def _row(self) -> Row:
        width = self.app.size.width
        if width < _WIDTH_FOR_CLOCK:
            return []
        return _clock(self.state.run, self.state.now, with_label=width >= _WIDTH_FOR_CLOCK_WORDS)


def _clock(run: Snapshot, now: float, *, with_label: bool) -> Row:
    idle = run.idle(now)
    if idle is None:
        return []
    ago = [(brief_duration(idle).rjust(3), "text"), (" ago", "dim")]
    unit = "epoch" if run.record.axis == "epoch" else "step"
    words = "last line " if run.newest.step is None else f"last {unit} "
    return [(words, "dim"), *ago] if with_label else ago
