"""Things that happened in a run."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum

from trainwatch.core.runs.launch import Restart
from trainwatch.core.runs.place import Place
from trainwatch.core.runs.series import Series

#: Only this many events of one kind are kept. They are the latest ones.
MAX_EVENTS_OF_A_KIND = 500


class Level(IntEnum):
    """How much an event matters: a save is routine, a spike notable, and a failure trouble."""

    ROUTINE = 0
    NOTABLE = 1
    TROUBLE = 2


@dataclass(frozen=True)
class Event:
    kind: str
    step: float | None
    place: Place | None
    text: str
    level: Level = Level.NOTABLE
    #: The name of the series in which it was seen.
    series: str | None = None
    #: It is still going on.
    ongoing: bool = False
    #: The rank that it happened on, where one stands out.
    rank: int | None = None
    #: The time on its own line, in ISO 8601. `Snapshot.time_of` also knows the time of its step.
    time: str | None = None


def event_at(
    series: Series, index: int, kind: str, text: str, level: Level, *, ongoing: bool = False
) -> Event:
    place = series.place(index)
    return Event(kind, float(series.steps[index]), place, text, level, series.name, ongoing)


def sort_events(events: list[Event], restarts: Sequence[Restart]) -> list[Event]:
    """Sorts events into the order in which they happened.

    Within one file, their positions give that order. Events from several files are sorted by
    launch, and then by step.
    """
    if len({event.place.file for event in events if event.place}) < 2:
        return sorted(events, key=lambda e: e.place.position if e.place else math.inf)
    launch_of = {restart.place: number for number, restart in enumerate(restarts, start=1)}

    def launch_and_step(event: Event) -> tuple[float, float]:
        if event.place is None or event.step is None:
            return (math.inf if event.place is None else 0), 0
        if event.place in launch_of:
            return launch_of[event.place], -math.inf
        # An earlier failure or stop is the last event of the launch that it ended.
        if event.kind in ("error", "stop") and event.level < Level.TROUBLE:
            ended = [n for n, restart in enumerate(restarts) if restart.reached == event.step]
            if ended:
                return ended[0], math.inf
        # The present failure or stop is the last event of all.
        if event.level == Level.TROUBLE and not event.ongoing:
            return len(restarts), math.inf
        # Any other event belongs to the last launch that began at or before its step.
        begun = [n for n, r in enumerate(restarts, start=1) if r.first_step <= event.step]
        return max(begun, default=0), event.step

    return sorted(events, key=launch_and_step)
