"""Runs overlaid on one chart, with their gap to a baseline and the settings that differ."""

from __future__ import annotations

import math
from collections.abc import Sequence

from trainwatch.core import wording
from trainwatch.core.analysis.comparison import TIME_AXES, differing_settings, gap_to
from trainwatch.core.analysis.snapshot import Snapshot
from trainwatch.tui.charts.plots import overlay_chart
from trainwatch.tui.desk import MAX_COMPARED
from trainwatch.tui.drawing.rows import (
    Block,
    Row,
    box,
    centred,
    columns,
    gap,
    shorten,
    tail,
    width_of,
)
from trainwatch.tui.panels.charts import axis_name, current_value, label, lens_notes
from trainwatch.tui.panels.state import badge, state_word
from trainwatch.tui.views.metrics import MetricChartView

_LONGEST_VALUE = 16


class Compare(MetricChartView):
    key_groups = ("Compare", "Full-screen chart", "Charts")
    shows_chosen_runs = True

    def runs(self) -> Sequence[Snapshot]:
        runs, baseline = (
            self.desk.page_of_chosen(MAX_COMPARED),
            self.desk.find(self.desk.baseline_key),
        )
        return runs if baseline is None or baseline in runs else [baseline, *runs]

    def draw(self, width: int, height: int) -> Block:
        desk, runs, metric = self.desk, self.runs(), self.metric()
        if metric is None:
            return centred([[("None of these runs has metrics yet.", "dim")]], width, height)
        legend = self._legend(runs, metric, width - 1)[: max(2, height - 7)]
        room = height - len(legend)
        on_top_last = sorted(runs, key=lambda run: run is desk.run)
        looks = tuple((run, desk.ink(run), desk.letter(run)) for run in on_top_last)
        self.drawn = desk.cache(overlay_chart, looks, metric, desk.lens, width - 4, room - 2)
        left_out = len(desk.chosen) - len(desk.page_of_chosen(MAX_COMPARED))
        position = desk.cursor_position()
        footer = (
            []
            if position is None
            else [("cursor at ", "dim"), (self._x_text(position), "accent bold")]
        )
        chart = box(
            self.drawn.with_cursor(position, None),
            width,
            room,
            [
                (label(metric), "text bold"),
                *([(f"  {left_out} more runs: ] turns to them", "dim")] if left_out else []),
            ],
            corner=lens_notes(desk.lens, self.drawn, width // 2),
            footer=footer,
            footer_corner=[(axis_name(desk.run, desk.lens), "dim")],
        )
        return chart + [[gap(1), *row] for row in legend]

    def do_pin(self) -> None:
        self.desk.pin()

    def _legend(self, runs: Sequence[Snapshot], metric: str, width: int) -> Block:
        """A row a run. As many differing settings follow as fit."""
        desk = self.desk
        baseline = desk.find(desk.baseline_key)
        titles = [
            "run",
            "state" if width > 110 else "",
            shorten(label(metric), 14),
            "at",
            "gap" * bool(baseline),
        ]
        table: list[list[Row]] = [[[(title, "dim")] for title in titles]]
        for run in runs:
            mark = "▸" if run is desk.run else " "
            name = [
                (mark, "accent"),
                (f"{desk.letter(run)} ", f"{desk.ink(run)} bold"),
                (shorten(run.name, max(14, width // 5)), desk.ink(run)),
            ]
            state = badge(state_word(run, desk.now)) if titles[1] else []
            table.append(
                [name, state, *self._value_and_place(run, metric), self._gap(baseline, run, metric)]
            )
        table[0][0] = [("   run", "dim")]
        for setting, values in desk.cache(differing_settings, tuple(runs)).items():
            cells = [
                shorten(setting, 20),
                *(tail(value or "-", _LONGEST_VALUE) for value in values),
            ]
            wider = [
                [*row, [(cell, "text" if i else "dim")]]
                for i, (row, cell) in enumerate(zip(table, cells, strict=True))
            ]
            if width_of(columns(wider)[0]) > width:
                break
            table = wider
        return columns(table, right=(2, 3))

    def _value_and_place(self, run: Snapshot, metric: str) -> tuple[Row, Row]:
        series, axis = run.series.get(metric), self.desk.cache(self.desk.lens.axis_of, run)
        if series is None or axis is None:
            return [("-", "dim")], [
                (f"no {self.desk.lens.axis if series else label(metric)}", "warn")
            ]
        step, position = self.desk.cursor_step(run), self.desk.cursor_position()
        index = len(series) - 1 if step is None else series.nearest(step)
        at = axis.position_of(series.steps[index])
        ended = position is not None and index == len(series) - 1 and at < position
        value = [(wording.exact(float(series.values[index])), "dim" if ended else "text bold")]
        return current_value(series) if step is None else value, [(self._x_text(at), "dim")]

    def _gap(self, baseline: Snapshot | None, run: Snapshot, metric: str) -> Row:
        if baseline is None or run is baseline:
            return [("baseline", "accent")] if baseline else []
        position = self.desk.cursor_position()
        found = self.desk.cache(
            gap_to,
            baseline,
            run,
            metric,
            self.desk.lens.axis,
            math.inf if position is None else position,
        )
        if found is None or not math.isfinite(found.difference):
            return [("-", "dim")]
        ranks = self.desk.run.direction_of(metric)
        better = (found.difference < 0) == (ranks == "min")
        ink = "text" if not (ranks and found.difference) else "good" if better else "bad"
        return [
            (wording.signed(found.difference), ink),
            (f" at {self._x_text(found.position)}", "dim"),
        ]

    def _x_text(self, position: float) -> str:
        axis = self.desk.lens.axis
        if axis in TIME_AXES:
            return wording.duration(position)
        return (
            wording.compact(position)
            if axis in ("tokens", "samples", "epoch")
            else wording.step(position)
        )
