"""A row for each run, with trouble first."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

from trainwatch.core import wording
from trainwatch.core.analysis.snapshot import Snapshot
from trainwatch.core.reports.summary import peak_memory, tokens_trained
from trainwatch.core.runs.series_set import SPEEDS
from trainwatch.parsers import names
from trainwatch.tui.charts.sparkline import sparkline
from trainwatch.tui.desk import Desk, Host
from trainwatch.tui.drawing.rows import (
    Block,
    Row,
    cells,
    filled,
    fit,
    gap,
    joined,
    shorten,
    spread,
    width_of,
)
from trainwatch.tui.panels.charts import chart_panel, current_value
from trainwatch.tui.panels.events import recent_events
from trainwatch.tui.panels.state import (
    STATE_ORDER,
    badge,
    percent,
    progress_bar,
    remarks,
    state_word,
    why_empty,
)
from trainwatch.tui.views.base import ListView

_TITLES = ("run", "state", "done", "loss", "", "best", "speed", "mem", "ETA", "last")
_NAME, _SPARKLINE = _TITLES.index("run"), _TITLES.index("")
_LEFT = (_NAME, _TITLES.index("state"), _SPARKLINE)
_FIRST_TO_GO = ("mem", "last", "speed", "ETA", "best")
_SHORTEST_SPARKLINE = 5
_LONGEST_METRIC = 4
_WIDE = 130
_HEIGHT_FOR_PREVIEW = 9
_SHORT_UNITS = {
    "tokens/s": "tk/s",
    "tokens/s/gpu": "tk/g",
    "samples/s": "sm/s",
    "steps/s": "it/s",
    "s/step": "s/it",
}


def _brief(seconds: float) -> str:
    for limit, unit, suffix in ((100, 1, "s"), (6000, 60, "m"), (48 * 3600, 3600, "h")):
        if seconds < limit:
            return f"{int(seconds / unit)}{suffix}"
    return f"{min(999, int(seconds / 86400))}d"


def _loss(run: Snapshot) -> float | None:
    headline = run.now_showing.series.headline()
    sign = -1 if run.series.rewards else 1
    return sign * float(headline.honest_values[-1]) if headline else None


def _best(run: Snapshot) -> float | None:
    if run.best is None:
        return None
    return run.best.value if run.best.direction == "min" else -run.best.value


def _negated(value: float | None) -> float | None:
    return None if value is None else -value


def _speed(run: Snapshot) -> float | None:
    speed = run.now_showing.series.first_of(*SPEEDS)
    if speed is None:
        return None
    return speed.last if speed.name == names.STEP_TIME else -speed.last


#: For each sortable column, a number by which the most interesting run comes first.
_SORTS: dict[str, Callable[[Snapshot, float], float | None]] = {
    "state": lambda run, now: STATE_ORDER.index(state_word(run, now)),
    "run": lambda run, now: 0,
    "done": lambda run, now: _negated(run.now_showing.progress),
    "loss": lambda run, now: _loss(run),
    "best": lambda run, now: _best(run),
    "speed": lambda run, now: _speed(run),
    "mem": lambda run, now: _negated(peak_memory(run)),
    "ETA": lambda run, now: run.now_showing.eta(now),
    "last": lambda run, now: run.silence(now),
}


class _Figures(NamedTuple):
    """The cells that change only with the snapshot."""

    done: Row
    loss: Row
    best: Row
    speed: Row
    memory: Row


class Runs(ListView):
    key_groups = ("Runs", "Compare", "Lists")
    first_row = 1

    def __init__(self, desk: Desk, host: Host) -> None:
        super().__init__(desk, host)
        self._sort = "state"
        self._reversed = False
        self._listed: list[Snapshot] = []

    def draw(self, width: int, height: int) -> Block:
        desk = self.desk
        self._listed = runs = self._sorted()
        # The highlight stays on its run as the order changes. Until it is moved, it is on the
        # first.
        self.index = next((i for i, run in enumerate(runs) if run.key == desk.current_key), 0)
        table_height = max(len(runs), 1) + 2
        table_height = table_height if height - table_height >= _HEIGHT_FOR_PREVIEW else height
        heading, *rows = self._table(list(self.window(runs, table_height - 2)), width - 1)
        table = filled([heading, *self.with_highlight(rows, width)], width, table_height - 1)
        preview = self._preview(runs[self.index], width, height - table_height) if runs else []
        return [*table, self._status(width), *preview]

    def _status(self, width: int) -> Row:
        words = Counter(state_word(run, self.desk.now) for run in self.desk.runs)
        left = joined([(f"{words[word]} {word}", "dim")] for word in STATE_ORDER if words[word])
        if self.desk.selected:
            left = [
                (f"{len(self.desk.selected)} selected: 8 compares them, 9 shows panes", "accent")
            ]
        return spread([gap(2), *left], [*joined((self.filter_note(), self.place())), gap(1)], width)

    def settle(self) -> None:
        """Make the highlighted run the one in hand."""
        if self._listed:
            self.desk.current_key = self._listed[min(self.index, len(self._listed) - 1)].key

    def move(self, distance: int) -> None:
        super().move(distance)
        self.settle()

    def do_open(self) -> None:
        self.host.open_view("run")

    def do_select(self) -> None:
        self.desk.selected ^= {self.desk.run.key}
        self.move(1)

    def do_select_all(self) -> None:
        self.desk.selected = set() if self.desk.selected else {run.key for run in self._listed}

    def do_pin(self) -> None:
        self.desk.pin()

    def do_sort(self) -> None:
        sorts = list(_SORTS)
        self._sort, self._reversed = sorts[(sorts.index(self._sort) + 1) % len(sorts)], False

    def do_reverse(self) -> None:
        self._reversed = not self._reversed

    def do_next_run(self) -> None:
        self.move(1)

    def do_previous_run(self) -> None:
        self.move(-1)

    def _sorted(self) -> list[Snapshot]:
        now, measure = self.desk.now, _SORTS[self._sort]
        runs = [
            r
            for r in self.desk.runs
            if not self.query or self.matches(r.name, state_word(r, now), r.reading.format.name)
        ]
        runs.sort(key=lambda run: run.name, reverse=self._reversed and self._sort == "run")

        def rank(run: Snapshot) -> float:
            value = measure(run, now)
            return (
                math.inf
                if value is None or math.isnan(value)
                else -value
                if self._reversed
                else value
            )

        return sorted(runs, key=rank)

    def _table(self, runs: list[Snapshot], width: int) -> Block:
        desk, wide = self.desk, width >= _WIDE
        table = [[self._title(title) for title in _TITLES]]
        for run in runs:
            done, loss, best, speed, memory = desk.cache(_figures, run, desk.ink(run), wide)
            eta, silence = run.now_showing.eta(desk.now), run.silence(desk.now)
            left = "" if eta is None else wording.duration(eta) if wide else _brief(eta)
            last = "" if silence is None else _brief(silence)
            state = badge(state_word(run, desk.now))
            times: list[Row] = [[(left, "text")], [(last, "dim")]]
            table.append([[], state, done, loss, [], best, speed, memory, *times])
        spacing = 3 if wide else 1
        longest_name = 2 + max((cells(run.name) for run in runs), default=4)
        widths = _column_widths(table, longest_name, width, spacing)
        table[0][_NAME] = [gap(2), *table[0][_NAME]]
        for run, row in zip(runs, table[1:], strict=True):
            row[_NAME] = self._name(run, widths[_NAME])
            if headline := run.series.headline():
                row[_SPARKLINE] = desk.cache(sparkline, headline, widths[_SPARKLINE], desk.ink(run))
        shown = [(index, room) for index, room in enumerate(widths) if room]
        return [
            joined((fit(row[i], room, right=i not in _LEFT) for i, room in shown), " " * spacing)
            for row in table
        ]

    def _title(self, title: str) -> Row:
        shown = self._in_these_runs(title)
        if title != self._sort:
            return [(shown, "dim")]
        return [(shown + ("↑" if self._reversed else "↓"), "accent")]

    def _in_these_runs(self, title: str) -> str:
        """A column's title says what the runs have in it, where they agree."""
        runs = self._listed
        if title == "loss" and runs and all(run.series.rewards for run in runs):
            return "reward"
        scored = {run.best.metric for run in runs if run.best} if title == "best" else set()
        metric = scored.pop().rpartition("/")[2] if len(scored) == 1 else "loss"
        return title if metric == "loss" or len(metric) > _LONGEST_METRIC else f"best {metric}"

    def _name(self, run: Snapshot, width: int) -> Row:
        mark = (
            "✔"
            if run.key in self.desk.selected
            else "Δ"
            if run.key == self.desk.baseline_key
            else " "
        )
        return [
            (f"{mark} ", "accent bold"),
            (shorten(run.name, width - 2), f"{self.desk.ink(run)} bold"),
        ]

    def _preview(self, run: Snapshot, width: int, height: int) -> Block:
        if not height:
            return []
        notes = remarks(run, self.desk.now, width - 2)[:2]
        notes += recent_events(run, self.desk.now, max(1, height // 8) - len(notes))
        headline = run.series.headline()
        if headline is None:
            return [[gap(1), *row] for row in notes + why_empty(run, self.desk.now, width - 2)]
        chart, _ = chart_panel(
            self.desk, run, headline.name, width, height - len(notes), named=True
        )
        return chart + [[gap(1), *row] for row in notes]


def _column_widths(
    table: list[list[Row]], longest_name: int, width: int, spacing: int
) -> list[int]:
    """Figures take what they need, and empty columns nothing. Name and sparkline share the rest."""
    widths = [
        max(map(width_of, column)) if any(map(width_of, column[1:])) else 0
        for column in zip(*table, strict=True)
    ]

    def spare() -> int:
        return width - sum(room + spacing for room in widths if room) - spacing

    for title in _FIRST_TO_GO:
        if spare() < min(longest_name, 12) + _SHORTEST_SPARKLINE:
            widths[_TITLES.index(title)] = 0
    name = max(6, min(longest_name, spare() - _SHORTEST_SPARKLINE))
    widths[_NAME], widths[_SPARKLINE] = name, max(0, spare() - name)
    return widths


def _figures(snapshot: Snapshot, ink: str, wide: bool) -> _Figures:
    run = snapshot.now_showing
    step, share = "" if run.step is None else wording.step(run.step), run.progress
    done: Row = (
        [(percent(share), "text")]
        if share is not None
        else [(step and wording.compact(run.step or 0), "dim")]
    )
    if wide:
        bar = (
            [gap(15)]
            if share is None
            else [*progress_bar(share, 10, ink), (percent(share).rjust(5), "text")]
        )
        done = [(f"{step} ", "dim"), *bar]
    headline, speed, peak = run.series.headline(), run.series.first_of(*SPEEDS), peak_memory(run)
    loss = current_value(headline) if headline else []
    if run.reading.format.counts_tokens:
        tokens = tokens_trained(run)
        loss = (
            [(wording.compact(tokens), "text bold"), (" tok", "dim")] if tokens is not None else []
        )
    best: Row = [(wording.number(snapshot.best.value), "text")] if snapshot.best else []
    if wide and snapshot.best:
        best = [(f"{shorten(snapshot.best.metric.removeprefix('val/'), 14)} ", "dim"), *best]
    rate: Row = []
    if speed:
        unit = wording.unit_of(speed.name)
        rate = [
            (wording.compact(speed.last), "text"),
            (f" {unit:<9}" if wide else f" {_SHORT_UNITS[unit]}", "dim"),
        ]
    memory: Row = []
    if peak:
        scale, unit = wording.memory_unit(peak)
        short = f"{peak / scale:.{0 if peak >= 9.95 * scale else 1}f}{unit[0]}"
        memory = [(wording.memory(peak) if wide else short, "text")]
    return _Figures(done, loss, best, rate, memory)
