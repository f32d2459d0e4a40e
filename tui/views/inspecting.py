"""The keys of every view that has a chart: cursor, zoom, axes and smoothing."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace

from trainwatch.core import wording
from trainwatch.core.analysis.comparison import AXES, axis_map
from trainwatch.core.analysis.snapshot import Snapshot
from trainwatch.core.runs.series import Series
from trainwatch.tui.charts.chart import Drawn
from trainwatch.tui.charts.lens import SMOOTHINGS, Lens, Shown
from trainwatch.tui.charts.scales import Scale
from trainwatch.tui.desk import Cursor, Desk, Host
from trainwatch.tui.views.base import View

_STRIDE = 0.05
_ZOOM = 0.5
_STEP_TEXT = re.compile(r"\s*(\d[\d,_]{0,20}\.?\d{0,9})\s*([kKmM]?)\s*")


class ChartView(View):
    def __init__(self, desk: Desk, host: Host) -> None:
        super().__init__(desk, host)
        #: The main chart as last drawn, for the mouse.
        self.drawn: Drawn | None = None

    def runs(self) -> Sequence[Snapshot]:
        return [self.desk.run]

    def series_of(self, run: Snapshot) -> Series | None:
        return run.series.headline()

    def clear(self) -> bool:
        had_cursor, self.desk.cursor = self.desk.cursor is not None, None
        return had_cursor

    def click(self, x: int, y: int) -> None:
        if self.drawn and 0 <= (column := x - 2 - self.drawn.left) < self.drawn.width:
            self._to_position(self.drawn.x.value_at((column + 0.5) / self.drawn.width))

    def scroll(self, distance: int) -> None:
        self._zoom(_ZOOM if distance < 0 else 1 / _ZOOM)

    def do_left(self) -> None:
        self._move(-1)

    def do_right(self) -> None:
        self._move(1)

    def do_stride_left(self) -> None:
        self._stride(-1)

    def do_stride_right(self) -> None:
        self._stride(1)

    def do_start(self) -> None:
        if series := self.series_of(self.desk.run):
            self.go_to(float(series.steps[0]))

    def do_best(self) -> None:
        if best := self.desk.run.best:
            self.go_to(best.step)
        else:
            self.host.tell("This run has no validation, so no best.")

    def do_next_event(self) -> None:
        self._to_event(1)

    def do_previous_event(self) -> None:
        self._to_event(-1)

    def do_go_to(self) -> None:
        self.host.ask(f"go to {self.desk.run.record.axis}", "", self._go_to_text)

    def do_zoom_in(self) -> None:
        self._zoom(_ZOOM)

    def do_zoom_out(self) -> None:
        self._zoom(1 / _ZOOM)

    def do_pan_left(self) -> None:
        self.desk.lens = self.desk.lens.panned(*self._scales(), -0.25)

    def do_pan_right(self) -> None:
        self.desk.lens = self.desk.lens.panned(*self._scales(), 0.25)

    def do_follow(self) -> None:
        self.desk.cursor = None
        self.desk.lens = replace(self.desk.lens, following=True)

    def do_reset(self) -> None:
        self.desk.cursor, self.desk.lens = None, Lens()

    def do_smooth_more(self) -> None:
        self._smooth(1)

    def do_smooth_less(self) -> None:
        self._smooth(-1)

    def do_log_y(self) -> None:
        self.desk.lens = replace(self.desk.lens, log_y=not self.desk.lens.log_y)

    def do_log_x(self) -> None:
        self.desk.lens = replace(self.desk.lens, log_x=not self.desk.lens.log_x)

    def do_axis(self) -> None:
        at = AXES.index(self.desk.lens.axis)
        for axis in (*AXES[at + 1 :], *AXES[: at + 1]):
            if any(axis_map(run, axis) is not None for run in self.runs()):
                self.desk.lens = replace(self.desk.lens, axis=axis, window=None)
                return

    def do_log(self) -> None:
        run = self.desk.run
        series, step = self.series_of(run), self.desk.cursor_step(run)
        if series and step is not None:
            # At a validation's step, the cursor may stand on a point of that series alone.
            series = next(
                (s for s in (series, run.scores) if s and s.index_at(step) is not None), series
            )
            self.desk.log_target = series.place(series.nearest(step))
        self.host.open_view("log")

    def do_copy(self) -> bool:
        run = self.desk.run
        series, step = self.series_of(run), self.desk.cursor_step(run)
        if series is None or step is None:
            return False
        self.host.copy(repr(float(series.values[series.nearest(step)])))
        return True

    def go_to(self, step: float) -> None:
        """Put the cursor on a step, and bring it into view."""
        desk = self.desk
        desk.cursor = Cursor(desk.run.key, step)
        position, (scale, whole) = desk.cursor_position(), self._scales()
        if desk.lens.window and position is not None:
            place = scale.place_of(position)
            desk.lens = desk.lens.panned(scale, whole, 0 if 0 <= place <= 1 else place - 0.5)

    def _shown(self) -> Shown:
        lens = self.desk.lens
        triples = (
            (run, self.series_of(run), self.desk.cache(lens.axis_of, run)) for run in self.runs()
        )
        return [(run, series, axis) for run, series, axis in triples if series and axis is not None]

    def _scales(self) -> tuple[Scale, Scale]:
        shown = self._shown()
        return self.desk.lens.x_scale(shown), self.desk.lens.whole_scale(shown)

    def _move(self, distance: int) -> None:
        series, step = self.series_of(self.desk.run), self.desk.cursor_step(self.desk.run)
        if series and step is None:
            self._to_position(self._scales()[0].high)
        elif series and step is not None:
            after = int(series.steps.searchsorted(step, "left" if distance < 0 else "right"))
            index = after + min(distance, 0)
            self.go_to(float(series.steps[max(0, min(index, len(series) - 1))]))

    def _stride(self, direction: int) -> None:
        before, position, scale = self.desk.cursor, self.desk.cursor_position(), self._scales()[0]
        if position is not None:
            self._to_position(scale.value_at(scale.place_of(position) + direction * _STRIDE))
        if self.desk.cursor == before:
            self._move(direction)

    def _to_position(self, position: float) -> None:
        run = self.desk.run
        series, axis = self.series_of(run), self.desk.cache(self.desk.lens.axis_of, run)
        if series and axis is not None:
            self.go_to(float(series.steps[series.nearest(axis.step_at(position))]))

    def _to_event(self, direction: int) -> None:
        run = self.desk.run
        here = self.desk.cursor_step(run)
        events = [e for e in run.notable_events(self.desk.now) if e.step is not None]
        ahead = [e for e in events if here is None or direction * ((e.step or 0) - here) > 0]
        if event := min(ahead, key=lambda e: direction * (e.step or 0), default=None):
            self.go_to(event.step or 0)
            self.host.tell(f"{event.kind} at {wording.step(event.step or 0)}: {event.text}")
        else:
            self.host.tell("No more events that way." if events else "This run has had no events.")

    def _go_to_text(self, text: str) -> None:
        match, series = _STEP_TEXT.fullmatch(text), self.series_of(self.desk.run)
        if match and series:
            step = (
                float(re.sub("[,_]", "", match[1])) * {"": 1, "k": 1e3, "m": 1e6}[match[2].lower()]
            )
            self.go_to(float(series.steps[series.nearest(step)]))
        elif text.strip():
            self.host.tell(f"{text.strip()} is not a step. Type a number, such as 1200 or 1.2k.")

    def _zoom(self, factor: float) -> None:
        """Around the cursor, or without one, around the newest point."""
        desk, (scale, whole) = self.desk, self._scales()
        position = desk.cursor_position()
        ends = (axis.position_of(series.steps[-1]) for _, series, axis in self._shown())
        place = scale.place_of(max(ends, default=scale.high) if position is None else position)
        lens = desk.lens.zoomed(scale, whole, factor, place if 0 <= place <= 1 else 0.5)
        desk.lens = replace(lens, following=position is None and 0 <= place <= 1)

    def _smooth(self, distance: int) -> None:
        weight = SMOOTHINGS[
            (SMOOTHINGS.index(self.desk.lens.smoothing) + distance) % len(SMOOTHINGS)
        ]
        self.desk.lens = replace(self.desk.lens, smoothing=weight)
        self.host.tell(
            "smoothing: " + ("automatic" if weight is None else f"{weight:g}" if weight else "none")
        )
