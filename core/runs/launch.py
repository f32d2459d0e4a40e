"""One start of a trainer, and how it ended."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

from trainwatch.parsers.notes import Ending

#: A job that is told to stop may go on for some steps while it saves and shuts down.
_STEPS_AFTER_A_STOP = 10


class Place(NamedTuple):
    """A spot in a run's logs. Positions count on across files and their replacements."""

    position: int
    line: int


class End(NamedTuple):
    ending: Ending
    place: Place
    step: float | None


class Restart(NamedTuple):
    place: Place
    #: The last step before, and the first step after.
    reached: float
    first_step: float
    #: The last step that still counts.
    kept: float
    #: Seconds spent on the abandoned steps and on waiting, where the log tells.
    seconds_lost: float | None


@dataclass
class LaunchState:
    start: int
    #: The highest step so far; None until it has made progress.
    step: float | None = None
    resumed_from: float | None = None
    end: End | None = None
    #: A failure that came before any progress, then gave way to it, may have been real: the
    #: progress may be only Python's output buffer, flushed at exit. So may any that is short.
    doubted: End | None = None
    _advances: int = 0

    def note_end(self, end: End) -> None:
        if _replaces(end.ending, self.end.ending if self.end else None):
            self.end, self._advances = end, 0

    def note_progress(self, advances: int, *, redrawn: bool, may_be_flush: bool) -> End | None:
        """Count new steps. Gives the ending that they have cancelled, if any."""
        if not may_be_flush and advances:
            self.doubted = None
        if self.end is None:
            return None
        self._advances += advances
        needed = _STEPS_AFTER_A_STOP if self.end.ending.state == "stopped" else 1 + redrawn
        if self._advances < needed:
            return None
        cancelled, self.end = self.end, None
        self.doubted = cancelled if may_be_flush and cancelled.ending.state != "finished" else None
        return cancelled


def _replaces(new: Ending, known: Ending | None) -> bool:
    """The first real cause wins, and a finish outlasts any noise."""
    if known is None:
        return not new.explanation
    if known.state == "finished":
        return False
    if new.state == "finished":
        # A job that was told to stop also exits cleanly.
        return not new.vague or known.state == "failed"
    if not known.vague:
        return False
    if new.explanation:
        unexplained = known.text.startswith("Traceback")
        return known.cause == "exception" and (unexplained or not new.vague)
    return not new.vague
