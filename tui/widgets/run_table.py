"""The table with a row for each run. By default, the runs that are in trouble come first."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Sequence

from trainwatch.core import wording
from trainwatch.core.analysis.snapshot import Snapshot
from trainwatch.core.reports.summary import peak_memory
from trainwatch.core.runs.series_set import SPEEDS
from trainwatch.parsers import names
from trainwatch.tui.charts.sparkline import sparkline
from trainwatch.tui.drawing.labels import STATES
from trainwatch.tui.drawing.rows import (
    Block,
    Row,
    as_many_as_fit,
    fit,
    gap,
    hint,
    join_rows,
    left_and_right,
    shorten,
    text_width,
    width_of,
)
from trainwatch.tui.matching import has_words
from trainwatch.tui.state import ViewState
from trainwatch.tui.widgets.base import RowsWidget
from trainwatch.tui.widgets.run_cells import live_cells, metric_name, steady_cells
from trainwatch.tui.widgets.table import Table

_COLUMNS = ("run", "state", "note", "done", "loss", "trend", "best", "speed", "mem", "ETA", "last")
_LEFT_ALIGNED = ("run", "state", "note", "trend")
#: On a narrow screen, columns are dropped in this order.
_FIRST_TO_GO = ("mem", "trend", "speed", "last", "ETA", "loss", "done", "best")
#: Columns are dropped until the names have this much room, or all that they need.
_ROOM_FOR_NAMES = 20
_LONGEST_NOTE = 26
_SPARKLINE, _WIDE_SPARKLINE = 5, 14
#: From this width up, the table has longer cells and wider gaps.
_WIDE = 130
_STATE_ORDER = {word: index for index, word in enumerate(STATES)}


def _loss(run: Snapshot) -> float | None:
    headline = run.newest.series.headline()
    sign = -1 if run.series.rewards else 1
    return sign * float(headline.true_values[-1]) if headline else None


def _best(run: Snapshot) -> float | None:
    if run.best is None:
        return None
    return run.best.value if run.best.direction == "min" else -run.best.value


def _negated(value: float | None) -> float | None:
    return None if value is None else -value


def _speed(run: Snapshot) -> float | None:
    speed = run.newest.series.first_of(*SPEEDS)
    if speed is None:
        return None
    return speed.last if speed.name == names.STEP_TIME else -speed.last


#: For each column that can be sorted by, the sort key. The lowest value comes first.
_SORTS: dict[str, Callable[[Snapshot, ViewState], float | None]] = {
    "state": lambda run, state: _STATE_ORDER[state.state_word_of(run)],
    "run": lambda run, state: 0,
    "done": lambda run, state: _negated(run.newest.progress),
    "loss": lambda run, state: _loss(run),
    "best": lambda run, state: _best(run),
    "speed": lambda run, state: _speed(run),
    "mem": lambda run, state: _negated(peak_memory(run)),
    "ETA": lambda run, state: run.newest.eta(state.now),
    "last": lambda run, state: run.idle(state.now),
}


def ranked_by_best(runs: Sequence[Snapshot]) -> list[Snapshot]:
    """Returns the runs that have a best score, the winner first, if they share one objective."""
    scored = [run for run in runs if run.best]
    objectives = {(run.best.metric, run.best.direction) for run in scored if run.best}
    return sorted(scored, key=lambda run: _best(run) or 0) if len(objectives) == 1 else []


class RunTable(Table[Snapshot]):
    """The highlighted row is the current run, and stays on that run when the order changes."""

    _sorted_by = "state"
    _is_reversed = False

    def items(self) -> list[Snapshot]:
        state, measure, runs = self.state, _SORTS[self._sorted_by], list(self.state.runs)
        if self.filter_text:
            runs = [
                run
                for run in runs
                if has_words(
                    self.filter_text, run.name, state.state_word_of(run), run.reading.format.name
                )
            ]
        runs.sort(key=lambda run: run.name, reverse=self._is_reversed and self._sorted_by == "run")
        if self._sorted_by == "state":  # among runs in one state, the best come first
            runs = list(dict.fromkeys((*ranked_by_best(runs), *runs)))

        def rank(run: Snapshot) -> float:
            value = measure(run, state)
            if value is None or math.isnan(value):
                return math.inf
            return -value if self._is_reversed else value

        return sorted(runs, key=rank)

    def update_items(self) -> None:
        """Does nothing. The screen calls `sort_runs` earlier, because its preview
        needs the order.
        """

    def sort_runs(self) -> None:
        self.listed, state = self.items(), self.state
        keys = [run.key for run in self.listed]
        if keys and state.current_key not in keys:
            state.current_key, state.default_key = None, keys[0]
        self.index = keys.index(state.run.key) if keys else 0

    def move_to(self, index: int) -> None:
        super().move_to(index)
        if self.current:
            self.state.current_key = self.current.key

    def sort_by_next(self) -> None:
        sorts = list(_SORTS)
        self._sorted_by = sorts[(sorts.index(self._sorted_by) + 1) % len(sorts)]
        self._is_reversed = False

    def reverse(self) -> None:
        self._is_reversed = not self._is_reversed

    def format(self, shown: Sequence[Snapshot], width: int) -> Block:
        state, wide = self.state, width >= _WIDE
        metrics = {run.best.metric for run in self.listed if run.best}
        rows = [
            state.cache(steady_cells, run, state.style_of(run), wide, len(metrics) > 1)
            | live_cells(run, state.state_word_of(run), state.now, wide=wide)
            for run in shown
        ]
        titles = {column: self._title(column, metrics, wide=wide) for column in _COLUMNS}
        widths = _column_widths(titles, rows, shown, width)
        for run, row in zip(shown, rows, strict=True):
            row["run"] = self._name_cell(run, widths["run"])
            if "trend" in widths and (headline := run.series.headline()):
                row["trend"] = state.cache(
                    sparkline, headline, widths["trend"], state.style_of(run)
                )
        return [
            join_rows(
                (
                    fit(row.get(c, []), room, right=c not in _LEFT_ALIGNED)
                    for c, room in widths.items()
                ),
                " " * _spacing(width),
            )
            for row in (titles, *rows)
        ]

    def _title(self, column: str, metrics: set[str], *, wide: bool) -> Row:
        """Returns a column's title. It names the metric if all runs have the same one there."""
        text = {"run": "  run", "trend": "", "note": ""}.get(column, column)
        if column == "loss" and (rewarded := sum(bool(run.series.rewards) for run in self.listed)):
            text = "reward" if rewarded == len(self.listed) else "latest"
        elif column == "best" and len(metrics) == 1:
            text = f"best {metric_name(min(metrics), wide=wide)}"
        if column != self._sorted_by:
            return [(text, "dim")]
        return [(text + ("↑" if self._is_reversed else "↓"), "accent")]

    def _name_cell(self, run: Snapshot, width: int) -> Row:
        state = self.state
        mark = "✔" if run.key in state.selected else "Δ" if run.key == state.baseline_key else " "
        name = (shorten(run.name, width - 2), f"{state.style_of(run)} bold")
        return [(f"{mark} ", "accent bold"), name]


def _spacing(width: int) -> int:
    return 3 if width >= _WIDE else 1


def _column_widths(
    titles: dict[str, Row], rows: list[dict[str, Row]], runs: Sequence[Snapshot], width: int
) -> dict[str, int]:
    """Gives each column of numbers the width that it needs. Names, then notes, get the rest."""
    needed = {c: max((width_of(row.get(c, [])) for row in rows), default=0) for c in _COLUMNS}
    widths = {c: max(room, width_of(titles[c])) for c, room in needed.items() if room}
    longest_name = 2 + max((text_width(run.name) for run in runs), default=4)
    widths["run"] = min(longest_name, _ROOM_FOR_NAMES)
    widths["trend"] = _WIDE_SPARKLINE if width >= _WIDE else _SPARKLINE
    if "note" in widths:
        widths["note"] = min(widths["note"], _LONGEST_NOTE)

    def spare() -> int:
        return width - sum(widths.values()) - _spacing(width) * (len(widths) - 1)

    optional = {column: widths.pop(column) for column in _FIRST_TO_GO if column in widths}
    for column, room in reversed(optional.items()):
        if room + _spacing(width) <= spare():
            widths[column] = room
    for column, wanted in (("run", longest_name), ("note", needed["note"])):
        if column in widths:
            widths[column] += max(0, min(spare(), wanted - widths[column]))
    return {column: widths[column] for column in _COLUMNS if column in widths}


class RunCounts(RowsWidget):
    """The line below the table: how many runs are in each state, and which one leads."""

    def __init__(self, table: RunTable) -> None:
        super().__init__()
        self._table = table

    def draw(self, width: int, height: int) -> Block:
        state, table = self.state, self._table
        words = Counter(map(state.state_word_of, state.runs))
        left = join_rows([(f"{words[word]} {word}", "dim")] for word in STATES if words[word])
        if state.selected:
            left = [(f"{len(state.selected)} selected: 8 compares them, 9 shows panes", "accent")]
        counts = left_and_right(
            [gap(1), *left], join_rows((table.filter_note(), table.position_note())), width
        )
        lead = lead_line(table.listed, state, width - 1)
        return [counts, [gap(1), *lead]] if lead else [counts]


def lead_line(runs: Sequence[Snapshot], state: ViewState, width: int) -> Row:
    """Names the run with the best score.

    Its margin is given only if all have finished, because it would not be a fair one before.
    """
    ranked = ranked_by_best(runs)
    if len(ranked) < 2 or not (best := ranked[0].best) or not (second := ranked[1].best):
        return []
    margin = wording.signed(abs(best.value - second.value)).removeprefix("+")
    against = "level with" if best.value == second.value else f"{margin} ahead of"
    parts: list[Row] = [
        [("★ ", "good"), (shorten(ranked[0].name, width // 3), "text bold")],
        [(f"{best.metric} ", "dim"), (wording.number(best.value), "text bold")],
        [(f"{against} ", "dim"), (shorten(ranked[1].name, width // 4), "text")],
    ]
    if any(state.state_word_of(run) != "finished" for run in ranked):
        parts[2:] = [[("so far", "dim")], hint("B", "ranks at an equal step")]
    return as_many_as_fit(parts, width)
