"""The pane of one run, in the view that shows several side by side."""

from __future__ import annotations

from textual import events

from trainwatch.core import wording
from trainwatch.core.analysis.snapshot import Snapshot
from trainwatch.core.reports.summary import peak_memory
from trainwatch.core.runs.series_set import SPEEDS
from trainwatch.tui.drawing.labels import (
    badge,
    label,
    newest_value,
    percent,
    position,
    progress_bar,
    state_word,
)
from trainwatch.tui.drawing.rows import (
    Block,
    Row,
    as_many_as_fit,
    centre_block,
    join_rows,
    left_and_right,
    short_path,
    shorten,
    width_of,
)
from trainwatch.tui.key_metrics import metrics_beside
from trainwatch.tui.widgets.base import DOUBLE_CLICK
from trainwatch.tui.widgets.best import best_line
from trainwatch.tui.widgets.chart import chart_rows
from trainwatch.tui.widgets.events import recent_events
from trainwatch.tui.widgets.incident import incident_in_brief
from trainwatch.tui.widgets.notes import status_notes, why_empty
from trainwatch.tui.widgets.panel import Captions, Panel
from trainwatch.tui.widgets.sparklines import sparkline_rows, tiles_in

_MIN_KEY_METRICS = 2
_NARROWEST_BAR = 4


class Pane(Panel):
    ALLOW_SELECT = False
    run_key: str | None = None
    #: Whether key metrics go below the chart. The screen decides, so that all panes look alike.
    is_roomy = False

    def on_click(self, event: events.Click) -> None:
        """A double click opens the run."""
        self.state.current_key = self.run_key
        self.host.update_view()
        if event.chain == DOUBLE_CLICK:
            self.app.simulate_key("enter")

    def draw(self, width: int, height: int) -> Block:
        state, run = self.state, self.state.find(self.run_key)
        if run is None:
            return []
        word, roomy = badge(state_word(run, state.now)), self.is_roomy
        name = (shorten(run.name, width - width_of(word) - 6), f"{state.style_of(run)} bold")
        metrics = state.choices.main_chart(run)
        values = self._values(run, metrics, roomy=roomy)
        self.captions = Captions(
            [("▸ " * self.has_class("-chosen"), "accent"), name],
            word,
            as_many_as_fit(values, width - 1),
        )
        description = incident_in_brief(
            run, state.now, width, max(2, height // 3) if metrics else height
        )
        if not metrics:
            return description or centre_block(why_empty(run, state.now, width), width, height)
        rows = [
            self._progress(run, width),
            *(description or status_notes(run, state.now, width)[:1]),
        ]
        below = self._details(run, width) if roomy else []
        chart, _ = chart_rows(state, run, metrics, width, height - len(rows) - len(below))
        return rows + chart + below

    def _progress(self, run: Snapshot, width: int) -> Row:
        newest, loaded = run.newest, run.reading.loaded_share
        share, eta = newest.progress if loaded is None else loaded, newest.eta(self.state.now)
        right: Row = [] if share is None else [(percent(share), "text")]
        right = right if eta is None else [("ETA ", "dim"), (wording.duration(eta), "text")]
        right = right if loaded is None else [("loading", "warn")]
        left = position(newest)
        room = width - width_of(left) - width_of(right) - 2
        has_bar = share is not None and room >= _NARROWEST_BAR
        bar = progress_bar(share or 0, room, self.state.style_of(run)) if has_bar else []
        return left_and_right(join_rows((left, bar), " "), right, width)

    def _values(self, run: Snapshot, metrics: tuple[str, ...], *, roomy: bool) -> list[Row]:
        """Returns the chart's latest value, or its value at the cursor.

        A small pane has no key metrics, so it adds the best score and the speed here.
        """
        step = self.state.cursor_step(run)
        if metrics and step is not None:
            series = run.series[metrics[0]]
            index = series.nearest(step)
            value = (wording.exact(float(series.values[index])), "accent bold")
            at = (f" at {wording.step(series.steps[index])}", "dim")
            return [[(f"{label(series.name)} ", "dim"), value, at]]
        speed = [] if roomy else [name for name in SPEEDS if name in run.series][:1]
        values = [[(f"{label(n)} ", "dim"), *newest_value(run, n)] for n in (*metrics, *speed)]
        return values if roomy else [*values[:1], best_line(run)[:3], *values[1:]]

    def _details(self, run: Snapshot, width: int) -> Block:
        beside = metrics_beside(self.state, run)[: max(_MIN_KEY_METRICS, tiles_in(width))]
        rows, peak = sparkline_rows(self.state, run, beside, width), peak_memory(run)
        memory: Row = [("peak ", "dim"), (wording.memory(peak), "text")] if peak else []
        if run.best or memory:
            rows.append(as_many_as_fit((best_line(run), memory), width, "   ") or best_line(run))
        if run.best and run.best.available:
            rows.append([(short_path(run.best.available.checkpoint.path, width), "accent")])
        return rows + recent_events(run, self.state.now, 1, is_brief=True)
