"""Things that happened in a run."""

from __future__ import annotations

from dataclasses import dataclass
from enum import IntEnum

from trainwatch.core.runs.launch import Place
from trainwatch.core.runs.series import Series

#: A run with more events of one kind has made its point; the latest are kept.
MAX_EVENTS_OF_A_KIND = 500


class Level(IntEnum):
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
    #: The series it was seen in.
    series: str | None = None
    #: It is still going on.
    ongoing: bool = False


def event_at(
    series: Series, index: int, kind: str, text: str, level: Level, *, ongoing: bool = False
) -> Event:
    place = Place(int(series.positions[index]), int(series.lines[index]))
    return Event(kind, float(series.steps[index]), place, text, level, series.name, ongoing)
