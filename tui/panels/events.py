"""Events as rows."""

from __future__ import annotations

from trainwatch.core import wording
from trainwatch.core.analysis.health.events import Event, Level
from trainwatch.core.analysis.snapshot import Snapshot
from trainwatch.tui.drawing.rows import Block, Row, columns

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
_INKS = {Level.ROUTINE: "dim", Level.NOTABLE: "warn", Level.TROUBLE: "bad"}


def event_cells(event: Event) -> list[Row]:
    ink = "dim" if event.kind == "restart" else _INKS[event.level]
    return [
        [(_SYMBOLS.get(event.kind, "◆"), ink)],
        [("" if event.step is None else wording.step(event.step), "text")],
        [(event.kind, ink)],
        [(event.text, "dim" if event.level == Level.ROUTINE else "text")],
    ]


def recent_events(run: Snapshot, now: float, count: int) -> Block:
    """The latest, with trouble never pushed out. The header already tells of the ending."""
    told = run.status(now).end
    events = [
        event
        for event in run.notable_events(now)
        if event.level > Level.ROUTINE and event.place and not (told and event.place == told.place)
    ]
    # An earlier launch's ending says little beside the restart that followed it.
    weights = [(event.level, event.kind not in ("stop", "error")) for event in events]
    ranked = sorted(range(len(events)), key=weights.__getitem__)
    kept = sorted(ranked[-count:]) if count > 0 else []
    return columns([event_cells(events[index]) for index in kept], right=(1,))
