"""Decides which snapshots a followed export is given, and when."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from trainwatch.core.analysis.snapshot import Snapshot

#: Until a log of an unknown trainer has this many reports, its step and its loss are only a guess.
_MIN_REPORTS_TO_STREAM = 4


class Export(Protocol):
    #: This is true if written output cannot be taken back, and can only be corrected by writing
    #: more.
    is_stream: bool

    def update(self, runs: Sequence[Snapshot]) -> None:
        """Makes the export hold the points of these runs."""


class FollowedExport:
    """Passes runs on to an export only when they are completely read and have changed."""

    def __init__(self, export: Export) -> None:
        self._export = export
        self._holds_young_runs = export.is_stream
        self._exported: dict[str, Snapshot] = {}

    def update(self, runs: Sequence[Snapshot]) -> bool:
        """Updates the export if that is needed, and says whether it was."""
        # A log that is being read again stays in the export as it was.
        latest = (run if self._is_ready(run) else self._exported.get(run.key) for run in runs)
        ready = {run.key: run for run in latest if run}
        if not ready:
            return False
        before, self._exported = self._exported, ready
        if [*ready] == [*before] and all(map(_has_same_points, ready.values(), before.values())):
            return False
        self._export.update(list(ready.values()))
        return True

    def finish(self, runs: Sequence[Snapshot]) -> None:
        """Exports the young runs that were held back, because nothing more will be read."""
        if self._holds_young_runs:
            self._holds_young_runs = False
            self.update(runs)

    def _is_ready(self, run: Snapshot) -> bool:
        if run.reading.loaded_share is not None or run.reading.catching_up:
            return False
        if run.key in self._exported:
            # An exported run without series was misread, and the export must drop its points. But
            # if its file cannot be read at the moment, the export keeps them.
            return bool(run.series) or run.reading.problem is None
        return bool(run.series) and not (self._holds_young_runs and _is_young(run))


def _has_same_points(run: Snapshot, earlier: Snapshot) -> bool:
    """Says whether nothing exportable has changed, as after log lines without metrics."""
    if run is earlier:
        return True
    if run.name != earlier.name or [*run.series] != [*earlier.series]:
        return False
    return all(
        np.array_equal(series.steps, earlier.series[name].steps)
        and np.array_equal(series.values, earlier.series[name].values, equal_nan=True)
        for name, series in run.series.items()
    )


def _is_young(run: Snapshot) -> bool:
    """Says whether the run's next lines are likely to come soon and to change how it is read."""
    is_guessed = run.reading.format.explain_line is not None
    has_stopped = run.reading.is_at_rest or run.record.outcome
    return is_guessed and not has_stopped and len(run.record.clock or ()) < _MIN_REPORTS_TO_STREAM
