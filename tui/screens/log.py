"""The view of a run's logs as text."""

from __future__ import annotations

from bisect import bisect_left
from dataclasses import replace

from textual.app import ComposeResult

from trainwatch.core.ingest.log_text import LogLine
from trainwatch.core.runs.record import Record
from trainwatch.core.runs.series import Series
from trainwatch.tui.keys import bindings
from trainwatch.tui.screens.base import ViewScreen
from trainwatch.tui.widgets.header import RunHeader
from trainwatch.tui.widgets.log_view import LogView, readable_files


class LogScreen(ViewScreen):
    TAB = "log"
    KEY_GROUPS = ("Log", "Lists")
    BINDINGS = bindings("Log")

    def body(self) -> ComposeResult:
        self._text = LogView()
        self._reader = self._text.reader
        yield from (RunHeader(), self._text)

    def enter_view(self) -> None:
        self.set_focus(self._text)
        if self.state.log_target:
            self._text.open_at(self.state.log_target)
            self.state.log_target = None

    def clear(self) -> bool:
        had_search, self._reader.search_text = bool(self._reader.search_text), ""
        if had_search:
            self._reader.search(backwards=False)
        return had_search

    def text_to_copy(self) -> str | None:
        return self._reader.line.text if self._reader.line else None

    def action_sideways(self, direction: int) -> None:
        self._text.scroll_sideways(direction)

    def action_bottom(self) -> None:
        self._text.action_bottom()

    def action_turn_file(self, distance: int) -> None:
        addresses, shown = [f.address for f in readable_files(self.state.run)], self._text.file
        if len(addresses) < 2 or shown is None:
            self.host.show_status("This run has no other file of text.")
        else:
            index = addresses.index(shown.address) + distance
            self._text.open_file(addresses[index % len(addresses)])

    def action_unusual(self) -> None:
        wanted = self._reader.request.filter
        self._reader.filter_by(replace(wanted, hide_metrics=not wanted.hide_metrics))

    def action_redraws(self) -> None:
        wanted = self._reader.request.filter
        self._reader.filter_by(replace(wanted, collapse_redraws=not wanted.collapse_redraws))

    async def action_filter(self) -> None:
        def search(text: str) -> None:
            self._reader.search_text = text
            self._text.search(backwards=self._reader.request.position is None)

        await self.host.ask("search", search)

    def action_match(self, direction: int) -> None:
        self._text.search(backwards=direction < 0)

    async def action_pick(self) -> None:
        from trainwatch.tui.number_picker import pick_number

        if (file := self._text.file) and (line := self._reader.line):
            await pick_number(self, file, line.text)

    async def action_chart(self) -> None:
        run, file, line, step = self.state.run, self._text.file, self._reader.line, None
        if file and line:
            # A log that counts epochs may have been merged onto the steps of another file.
            record = file.record if file.record.axis == run.record.axis else run.record
            scores = record.series.get(run.scores.name) if run.scores else None
            step = _step_at(record, scores, line)
        await (self.host.open_view("run") if step is None else self.show_on_chart(step))


def _step_at(record: Record, scores: Series | None, line: LogLine) -> float | None:
    """Returns the step of the point that this line logged, or else of the last point before it."""
    step = None
    for series in filter(None, (scores, record.series.headline())):

        def position(index: int, series: Series = series) -> int:
            place = series.place(index)
            return place.position if place else 0

        index = max(0, bisect_left(range(len(series)), line.end, key=position) - 1)
        step = float(series.steps[index])
        if line.position <= position(index) < line.end:
            break
    return step
