"""A run's events as rows, and the latest few for the dashboard."""

from __future__ import annotations

from trainwatch.core import wording
from trainwatch.core.analysis.health.events import Event, Level
from trainwatch.core.analysis.snapshot import Snapshot
from trainwatch.tui.drawing.labels import time_of_day
from trainwatch.tui.drawing.rows import Block, Row, columns
from trainwatch.tui.widgets.base import RowsWidget

_SYMBOLS = {
    "spike": "▲",
    "nan": "×",
    "restart": "┊",
    "checkpoint": "•",
    "error": "✖",
    "stop": "■",
    "finish": "✔",
    "divergence": "✖",
    "not-learning": "✖",
    "slowdown": "▼",
}
_STYLES = {Level.ROUTINE: "dim", Level.NOTABLE: "warn", Level.TROUBLE: "bad"}


class RecentEvents(RowsWidget):
    #: The largest number of events to show.
    room = 2

    def draw(self, width: int, height: int) -> Block:
        return recent_events(self.state.run, self.state.now, self.room)


def event_cells(run: Snapshot, event: Event, *, dated: bool = False) -> list[Row]:
    """Returns the cells for the event's symbol, time, step, kind and text."""
    style = "dim" if event.kind == "restart" else _STYLES[event.level]
    return [
        [(_SYMBOLS.get(event.kind, "◆"), style)],
        [(time_of_day(run.time_of(event), dated=dated), "dim")],
        [("" if event.step is None else wording.step(event.step), "text")],
        [(event.kind, style)],
        [(event.text, "dim" if event.level == Level.ROUTINE else "text")],
    ]


def recent_events(run: Snapshot, now: float, count: int, *, is_brief: bool = False) -> Block:
    """Returns rows for `count` events in order of time, preferring the serious and the recent.

    The event that ended the run is left out, because other widgets show it.
    """
    ending = run.status(now).end
    events = [
        event
        for event in run.notable_events(now)
        if event.level > Level.ROUTINE
        and event.place
        and not (ending and event.place == ending.place)
    ]
    events = list({(event.kind, event.step, event.text): event for event in events}.values())
    # The end of an earlier launch ranks below other events, such as the restart that followed it.
    weights = [(event.level, event.kind not in ("stop", "error")) for event in events]
    ranked = sorted(range(len(events)), key=weights.__getitem__)
    kept = sorted(ranked[-count:]) if count > 0 else []
    table = [event_cells(run, events[index]) for index in kept]
    if is_brief:
        return columns([[symbol, *rest] for symbol, _, *rest in table])
    for _, _, step, *_ in table:  # no heading says that the number is a step
        step[:0] = [(f"{run.record.axis} ", "dim")] if step[0][0] else []
    return columns(table)
