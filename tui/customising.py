"""The pickers for the charts, the objective and the x axis, and the saving of those choices."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable, Mapping, Sequence
from functools import partial
from typing import Protocol

from textual.app import App

from trainwatch.core.analysis.comparison import AXES, axis_map, rising_series
from trainwatch.core.analysis.objective.labels import find_metric
from trainwatch.core.analysis.snapshot import Snapshot
from trainwatch.core.errors import TrainwatchError
from trainwatch.tui.charts.axes import axis_name
from trainwatch.tui.drawing.labels import newest_value
from trainwatch.tui.drawing.rows import Row, columns, shorten
from trainwatch.tui.screens.prompts import Entry, Picker
from trainwatch.tui.state import Action, Host

#: Each curve on a chart needs a colour and a digit of its own.
_MAX_ON_A_CHART = 6
_LONGEST_NAME = 44
_DIRECTIONS = {"min": "lower is better", "max": "higher is better"}


class View(Protocol):
    """What the pickers need of the screen that they were opened from."""

    @property
    def app(self) -> App[object]: ...

    @property
    def host(self) -> Host: ...

    def runs(self) -> Sequence[Snapshot]: ...

    def chart_metrics(self) -> tuple[str, ...]: ...

    def set_chart_metrics(self, names: tuple[str, ...]) -> None: ...


def picker_entries(
    table: Sequence[tuple[str, Sequence[Row], Action]], right: Sequence[int] = ()
) -> list[Entry]:
    """Makes an entry of each name, its cells and its action. The cells line up in columns."""
    rows = columns([cells for _, cells, _ in table], right)
    return [Entry(name, row, action) for (name, _, action), row in zip(table, rows, strict=True)]


class Customiser:
    """Opens the pickers over one screen, and applies what the user chooses."""

    def __init__(self, view: View) -> None:
        self._view = view
        self._host = view.host
        self._state = view.host.state

    async def open_menu(self) -> None:
        state, run = self._state, self._state.run
        objective, charted = run.objective, self._view.chart_metrics()
        ranked_by = ""
        if objective:
            ranked_by = f"{objective.series.name}, {_DIRECTIONS[objective.direction]}"
        offers: list[tuple[str, str, Action]] = [
            ("main chart", "".join(charted[:1]), self.choose_chart),
            ("more metrics on the chart", ", ".join(charted[1:]), self.add_to_chart),
            ("objective", ranked_by, self.choose_objective),
            ("pinned metrics", ", ".join(state.choices.series("pinned", run)), self.choose_pinned),
            ("x axis", axis_name(run, state.viewport.axis), self.choose_axis),
            ("save to trainwatch.toml", "", self.save),
            ("undo the choices made here", "", self.undo),
        ]
        table = [(name, [[(name, "text")], [(now, "dim")]], act) for name, now, act in offers]
        await self._view.app.push_screen(Picker("customise", picker_entries(table)))

    async def choose_chart(self) -> None:
        marks = dict.fromkeys(self._view.chart_metrics(), "on the chart")
        await self._pick_series(
            "chart which metric?", marks, lambda name: self._view.set_chart_metrics((name,))
        )

    async def add_to_chart(self) -> None:
        charted = self._view.chart_metrics()

        def toggle(name: str) -> None:
            names = _toggle_name(charted, name)
            if len(names) > _MAX_ON_A_CHART:
                self._host.show_status(
                    f"A chart holds {_MAX_ON_A_CHART} metrics. Take one off first."
                )
            else:
                self._view.set_chart_metrics(names)

        marks = dict.fromkeys(charted, "take off")
        await self._pick_series("add which metric to the chart?", marks, toggle)

    async def choose_pinned(self) -> None:
        marks = dict.fromkeys(self._state.choices.series("pinned", self._state.run), "unpin")
        await self._pick_series("pin which metric to the dashboard?", marks, self.toggle_pin)

    def toggle_pin(self, name: str) -> None:
        choices = self._state.choices
        before = choices.lists.get("pinned", choices.series("pinned", self._state.run))
        choices.lists["pinned"] = _toggle_name(before, name)
        self._host.show_status(
            f"{name} is {'no longer ' * (name in before)}pinned to the dashboard"
        )

    async def choose_objective(self) -> None:
        objective = self._state.run.objective
        marks = {objective.series.name: "the objective"} if objective else {}
        await self._pick_series(
            "judge runs and checkpoints by what?", marks, self._choose_direction
        )

    async def choose_axis(self) -> None:
        state, runs = self._state, self._runs()
        standard = [axis for axis in AXES if any(axis_map(run, axis) is not None for run in runs)]
        names = {axis_name(state.run, axis): axis for axis in reversed(standard)}
        axes = [axis for axis in standard if axis in names.values()]
        axes += dict.fromkeys(name for run in runs for name in rising_series(run))

        def choose(axis: str) -> None:
            state.choices.x = axis

        table: list[tuple[str, list[Row], Action]] = []
        for axis in axes:
            name, mark = axis_name(state.run, axis), "now" if axis == state.viewport.axis else ""
            table.append((name, [[(name, "text")], [(mark, "accent")]], partial(choose, axis)))
        await self._view.app.push_screen(
            Picker("x axis", picker_entries(table), self._series_named)
        )

    def undo(self) -> None:
        self._state.choices.lists.clear()
        self._state.choices.x, self._state.browsed = None, ()
        self._host.monitor.choices.forget()
        self._host.show_status("Back to what the options and trainwatch.toml say.")

    def save(self) -> None:
        host, choices = self._host, self._state.choices
        settings: dict[str, str | Sequence[str]] = {str(n): v for n, v in choices.lists.items()}
        settings |= {"x": choices.x} if choices.x else {}

        async def write() -> None:
            try:
                host.show_status(await asyncio.to_thread(host.monitor.choices.save, settings))
            except TrainwatchError as error:
                host.show_status(f"Nothing was saved. {error}")

        self._view.app.run_worker(write())

    async def _choose_direction(self, name: str) -> None:
        def choose(direction: str) -> None:
            self._host.monitor.choices.rank_by(name, direction)
            self._host.show_status(f"The objective is {name}, and {_DIRECTIONS[direction]}.")

        likely = self._state.run.direction_of(name)
        table = [
            (f"{words} {direction}", [[(words, "text")]], partial(choose, direction))
            for direction, words in sorted(_DIRECTIONS.items(), key=lambda item: item[0] != likely)
        ]
        await self._view.app.push_screen(Picker(name, picker_entries(table)))

    async def _pick_series(
        self, title: str, marks: Mapping[str, str], choose: Callable[[str], Awaitable[None] | None]
    ) -> None:
        values: dict[str, Row] = {}
        for run in self._runs():
            values |= {n: newest_value(run, n) for n in run.series.to_show() if n not in values}
        if not values:
            self._host.show_status(
                "There are no metrics yet. In the log, p picks a number from a line."
            )
            return
        table = [
            (
                name,
                [
                    [(shorten(name, _LONGEST_NAME), "text")],
                    value,
                    [(marks.get(name, ""), "accent")],
                ],
                partial(choose, name),
            )
            for name, value in values.items()
        ]
        await self._view.app.push_screen(
            Picker(title, picker_entries(table, right=(1,)), self._series_named)
        )

    def _runs(self) -> list[Snapshot]:
        return list(dict.fromkeys((self._state.run, *self._view.runs())))

    def _series_named(self, words: str) -> str | None:
        """Finds a series by the log's own label for it, or by a unique ending of its name."""
        found = (find_metric(run.series, words) for run in self._runs())
        return next((series.name for series in found if series), None)


def _toggle_name(names: tuple[str, ...], name: str) -> tuple[str, ...]:
    return tuple(other for other in names if other != name) if name in names else (*names, name)
