"""Spares a long run's charts from being drawn again for a change too small to see."""

from __future__ import annotations

from trainwatch.core.analysis.snapshot import Snapshot

#: Less than one dot of the widest chart.
_UNSEEN_GROWTH = 0.0005
#: An odd value that makes no event is drawn this much later at the most.
_LONGEST_SECONDS = 5.0


class RedrawThrottle:
    """It holds one run's, so that the snapshots of runs which have left the screen are let go."""

    def __init__(self) -> None:
        self._earlier: Snapshot | None = None
        self._since = 0.0

    def of(self, run: Snapshot, now: float) -> Snapshot:
        """An earlier snapshot whose whole charts look the same, or else the run itself."""
        earlier = self._earlier
        if earlier is run:
            return run
        if earlier and _look_alike(earlier, run):
            unchanged = earlier.reading.end == run.reading.end and _rows(earlier) == _rows(run)
            slight = 0 < _rows(run) - _rows(earlier) < _UNSEEN_GROWTH * _rows(run)
            if unchanged or (slight and now - self._since < _LONGEST_SECONDS):
                return earlier
        self._earlier, self._since = run, now
        return run


def _rows(run: Snapshot) -> int:
    return run.record.rows


def _look_alike(earlier: Snapshot, later: Snapshot) -> bool:
    def marks(run: Snapshot) -> object:
        scores = (len(run.scores or ()), run.best and (run.best.metric, run.best.step))
        ending = (run.record.launch.end, run.total_steps)
        return run.key, len(run.series.names), scores, run.findings.events, ending

    old, new = earlier.record.clock, later.record.clock
    return bool(old and new and new.extends(old)) and marks(earlier) == marks(later)
