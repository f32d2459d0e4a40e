"""Runs side by side, each in a pane of its own."""

from __future__ import annotations

import math
from collections.abc import Sequence

from trainwatch.core import wording
from trainwatch.core.analysis import timings
from trainwatch.core.analysis.snapshot import Snapshot
from trainwatch.core.reports.summary import peak_memory
from trainwatch.core.runs.series_set import SPEEDS
from trainwatch.tui.desk import Desk, Host
from trainwatch.tui.drawing.rows import (
    Block,
    Row,
    as_many_as_fit,
    beside,
    box,
    centred,
    columns,
    filled,
    gap,
    joined,
    shares,
    shorten,
    spread,
    width_of,
)
from trainwatch.tui.panels.best import best_line, short_path
from trainwatch.tui.panels.charts import chart_inside, current_value, label
from trainwatch.tui.panels.events import recent_events
from trainwatch.tui.panels.figures import sparkline_row, tiles_in, vital_signs
from trainwatch.tui.panels.state import (
    badge,
    percent,
    position,
    progress_bar,
    remarks,
    state_word,
    why_empty,
)
from trainwatch.tui.views.inspecting import ChartView

_LEAST_WIDTH, _LEAST_HEIGHT = 38, 10
_HEIGHT_FOR_DETAILS = 16
#: A chart reads best when it is about this many cells wide for each one high.
_BEST_ASPECT = 3.2


class Panes(ChartView):
    key_groups = ("Panes", "Charts")
    shows_chosen_runs = True

    def __init__(self, desk: Desk, host: Host) -> None:
        super().__init__(desk, host)
        self._page: Sequence[Snapshot] = ()
        self._grid = (1, 1, 1)

    def runs(self) -> Sequence[Snapshot]:
        return self._page or self.desk.chosen[:1]

    def draw(self, width: int, height: int) -> Block:
        chosen = self.desk.chosen
        below = self.desk.cache(_timing_table, tuple(chosen))[: height // 3]
        across, down = _grid(len(chosen), width, height - len(below))
        self._page = self.desk.page_of_chosen(across * down)
        if len(self._page) < len(chosen):
            first = chosen.index(self._page[0]) + 1
            below = [
                *below,
                [
                    gap(1),
                    (f"runs {first} to {first + len(self._page) - 1} of {len(chosen)}", "dim"),
                ],
            ]
        self._grid = (across, width // across, (height - len(below)) // down)
        rows: Block = []
        for number, pane_height in enumerate(shares(height - len(below), down)):
            runs = self._page[number * across :][:across]
            rows += beside(
                self._pane(runs[i], w, pane_height) if i < len(runs) else filled([], w, pane_height)
                for i, w in enumerate(shares(width, across))
            )
        return rows + below

    def click(self, x: int, y: int) -> None:
        across, width, height = self._grid
        index = y // max(1, height) * across + min(across - 1, x // width)
        if 0 <= index < len(self._page):
            self.desk.current_key = self._page[index].key

    def do_open(self) -> None:
        self.host.open_view("run")

    def _pane(self, run: Snapshot, width: int, height: int) -> Block:
        desk, inner = self.desk, width - 4
        state, chosen = badge(state_word(run, desk.now)), run is desk.run and len(desk.chosen) > 1
        name = shorten(run.name, width - width_of(state) - 10)
        title = [("▸ " * chosen, "accent"), (name, f"{desk.ink(run)} bold")]
        rows = [self._progress(run, inner), *remarks(run, desk.now, inner)[:1]]
        headline, roomy = run.series.headline(), height >= _HEIGHT_FOR_DETAILS
        if headline is None:
            rows = centred(why_empty(run, desk.now, inner), inner, height - 2)
        else:
            below = self._details(run, inner) if roomy else []
            chart, _ = chart_inside(
                desk, run, headline.name, inner, height - 2 - len(rows) - len(below)
            )
            rows += chart + below
        footer = as_many_as_fit(self._values(run)[: 1 if roomy else 2], width - 5)
        return box(
            rows,
            width,
            height,
            title,
            corner=state,
            footer=footer,
            ink="accent" if chosen else "frame",
        )

    def _progress(self, run: Snapshot, width: int) -> Row:
        current = run.now_showing
        share = current.progress if run.reading.loaded is None else run.reading.loaded
        eta = current.eta(self.desk.now)
        right: Row = [] if share is None else [(percent(share), "text")]
        right = right if eta is None else [("ETA ", "dim"), (wording.duration(eta), "text")]
        right = right if run.reading.loaded is None else [("loading", "warn")]
        left = position(current)
        room = width - width_of(left) - width_of(right) - 2
        bar = (
            progress_bar(share, room, self.desk.ink(run)) if share is not None and room >= 4 else []
        )
        return spread(joined((left, bar), " "), right, width)

    def _values(self, run: Snapshot) -> list[Row]:
        """The headline and the speed: now, or at the cursor."""
        current, step = run.now_showing, self.desk.cursor_step(run)
        values = []
        for series in dict.fromkeys(
            filter(None, (current.series.headline(), current.series.first_of(*SPEEDS)))
        ):
            name = (f"{label(series.name)} ", "dim")
            if step is None:
                values.append([name, *current_value(series)])
            else:
                index = series.nearest(step)
                at = (f" at {wording.step(series.steps[index])}", "dim")
                return [[name, (wording.exact(float(series.values[index])), "accent bold"), at]]
        return values

    def _details(self, run: Snapshot, width: int) -> Block:
        desk, peak = self.desk, peak_memory(run)
        rows = [
            desk.cache(sparkline_row, run, desk.ink(run), width, start)
            for start in range(1, min(3, len(vital_signs(run))), tiles_in(width))
        ]
        memory: Row = [("peak ", "dim"), (wording.memory(peak), "text")] if peak else []
        if run.best or memory:
            rows.append(as_many_as_fit((best_line(run), memory), width, "   "))
        if run.best and run.best.available:
            rows.append([(short_path(run.best.available.checkpoint.path, width), "accent")])
        return rows + recent_events(run, desk.now, 1)


def _grid(count: int, width: int, height: int) -> tuple[int, int]:
    """Columns and rows: as many panes as fit, in the best shape, with the fewest holes."""
    most_across, most_down = max(1, width // _LEAST_WIDTH), max(1, height // _LEAST_HEIGHT)
    count = min(count, most_across * most_down, 12)

    def awkwardness(across: int) -> float:
        down = -(-count // across)
        return abs(math.log(width / across / max(1, height / down) / _BEST_ASPECT)) + 0.3 * (
            across * down - count
        )

    fitting = [across for across in range(1, most_across + 1) if -(-count // across) <= most_down]
    across = 2 if count == 2 and 2 in fitting else min(fitting, key=awkwardness)
    return across, -(-count // across)


def _timing_table(runs: tuple[Snapshot, ...]) -> Block:
    groups = timings.timing_groups(runs)
    if not groups:
        return []
    rows = [[[(text, "dim")] for text in timings.HEADINGS]]
    rows += [[[(text, "text")] for text in group.cells()] for group in groups]
    return [[gap(1), *row] for row in columns(rows, right=range(2, len(timings.HEADINGS)))]
