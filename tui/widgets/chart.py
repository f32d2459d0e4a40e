"""Charts in their frames, with a title, current values and the state of the viewport."""

from __future__ import annotations

from dataclasses import dataclass

from textual import events
from textual.message import Message
from textual.timer import Timer

from trainwatch.core.analysis.snapshot import Snapshot
from trainwatch.tui.charts.axes import axis_name
from trainwatch.tui.charts.chart import DrawnChart
from trainwatch.tui.charts.plots import paired_validation, run_chart
from trainwatch.tui.charts.viewport import ChartViewport
from trainwatch.tui.drawing.labels import label, newest_value, short_label
from trainwatch.tui.drawing.palette import score_style
from trainwatch.tui.drawing.rows import (
    Block,
    Row,
    as_many_as_fit,
    centre_block,
    join_rows,
    width_of,
    wrap,
)
from trainwatch.tui.state import ViewState
from trainwatch.tui.widgets.panel import Captions, Panel, title

#: A small chart is redrawn this long after the last change of zoom, axis or smoothing.
_REDRAW_DELAY_SECONDS = 0.15
#: In the legend of several metrics, each needs this many cells besides its label.
_LEGEND_ENTRY_CELLS, _SHORTEST_LEGEND_LABEL = 12, 5


def chart_rows(
    state: ViewState, run: Snapshot, metrics: tuple[str, ...], width: int, height: int
) -> tuple[Block, DrawnChart | None]:
    """Returns the rows of one run's chart with its cursor, or of a message that says why not."""
    if not state.can_plot:
        return [[]] * height, None
    styled, name = state.styles_for(run, metrics), metrics[0]
    drawn = state.cache(
        run_chart, state.snapshot_to_chart(run), styled, state.viewport, width, height
    )
    if drawn is None:
        no_axis = f"{state.viewport.axis} axis. Press x for another"
        text = f"This log has no {no_axis if name in run.series else label(name)}."
        return centre_block(wrap(text, width, "dim"), width, height), None
    step, series = state.cursor_step(run), run.series[name]
    value = None if step is None else float(series.true_values[series.nearest(step)])
    return drawn.with_cursor(state.cursor_position(), value), drawn


def viewport_notes(viewport: ChartViewport, drawn: DrawnChart | None, width: int) -> Row:
    notes = [
        "log y" * viewport.log_y,
        "log x" * viewport.log_x,
        "" if viewport.window is None else "following" if viewport.following else "zoomed",
        f"smooth {drawn.weight:g}" if drawn and drawn.weight else "",
    ]
    return as_many_as_fit(([(note, "dim")] if note else [] for note in notes), width, " · ")


class ChartPanel(Panel):
    """The base class of charts. A click moves the cursor, and the wheel zooms."""

    ALLOW_SELECT = False

    @dataclass
    class Pointed(Message):
        #: The position on the x axis that was clicked.
        position: float

    @dataclass
    class Zoomed(Message):
        closer: bool

    #: The names of the series. The screen sets them.
    metrics: tuple[str, ...] = ()
    drawn: DrawnChart | None = None

    def on_click(self, event: events.Click) -> None:
        offset, drawn = event.get_content_offset(self), self.drawn
        if offset is not None and drawn and 0 <= (column := offset.x - drawn.left) < drawn.width:
            self.post_message(self.Pointed(drawn.x.value_at((column + 0.5) / drawn.width)))

    def on_mouse_scroll_up(self) -> None:
        self.post_message(self.Zoomed(closer=True))

    def on_mouse_scroll_down(self) -> None:
        self.post_message(self.Zoomed(closer=False))


class RunChart(ChartPanel):
    """A large chart of the current run, with a legend of its latest values."""

    #: Whether the title begins with the run's name.
    shows_run_name = False

    def draw(self, width: int, height: int) -> Block:
        state, run = self.state, self.state.run
        if not self.metrics:
            return []
        rows, self.drawn = chart_rows(state, run, self.metrics, width, height)
        series = run.series.get(self.metrics[0])
        heading = title(", ".join(map(label, self.metrics)))
        heading += [(" derived", "dim")] if series and series.derived else []
        if self.shows_run_name:
            heading = [(f"{run.name}  ", f"{state.style_of(run)} bold"), *heading]
        self.captions = Captions(
            heading,
            viewport_notes(state.viewport, self.drawn, width - 4 - width_of(heading)),
            join_rows(self._legend(run, width)),
            [(axis_name(run, state.viewport.axis), "dim")],
        )
        return rows

    def _legend(self, run: Snapshot, width: int) -> list[Row]:
        styled = self.state.styles_for(run, self.metrics)
        if len(styled) > 1:
            room = max(_SHORTEST_LEGEND_LABEL, width // len(styled) - _LEGEND_ENTRY_CELLS)
            return [
                [
                    (f"{'━' if number == 1 else number} ", f"{style} bold"),
                    (f"{short_label(name, room)} ", "dim"),
                    *newest_value(run, name),
                ]
                for number, (name, style) in enumerate(styled, start=1)
            ]
        (name, style), newest = styled[0], run.newest
        series = newest.series.get(name)
        scores = paired_validation(newest, series) if series else None
        own = [("━ ", style), ("train " if scores else "latest ", "dim"), *newest_value(run, name)]
        if scores:
            return [
                own,
                [("• ", score_style(style)), ("val ", "dim"), *newest_value(run, scores.name)],
            ]
        return [own] if series else []


class SmallChart(ChartPanel):
    """One series of the current run, with its value in the corner."""

    #: The run and the series that were last drawn.
    _subject: object = None
    _viewport_seen: ChartViewport | None = None
    _redraw_timer: Timer | None = None

    def update_view(self) -> None:
        """Delays the redraw after a zoom or the like, so that the main chart answers first."""
        state = self.state
        is_same = self._subject == (state.run.key, self.metrics)
        if is_same and state.viewport != self._viewport_seen:
            if self._redraw_timer:
                self._redraw_timer.stop()
            self._viewport_seen = state.viewport
            self._redraw_timer = self.set_timer(_REDRAW_DELAY_SECONDS, self._end_delay)
        elif not (is_same and self._redraw_timer):
            super().update_view()

    def _end_delay(self) -> None:
        self._redraw_timer = None
        self.host.request_redraw()

    def draw(self, width: int, height: int) -> Block:
        if not self.metrics:
            return []
        run, name, chosen = self.state.run, self.metrics[0], self.has_class("-chosen")
        self._subject, self._viewport_seen = (run.key, self.metrics), self.state.viewport
        rows, self.drawn = chart_rows(self.state, run, self.metrics, width, height)
        value = newest_value(run, name)
        is_objective = run.objective is not None and run.objective.series.name == name
        mark = "▸ " if chosen else "★ " if is_objective and run.best else ""
        text = mark + short_label(name, width - 4 - len(mark) - width_of(value))
        self.captions = Captions([(text, "accent bold" if chosen else "text")], value)
        return rows
