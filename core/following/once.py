"""Reads sources once, to their end."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import closing
from typing import NamedTuple

from trainwatch.core.errors import MissingError, TrainwatchError
from trainwatch.core.following.options import ReadOptions
from trainwatch.core.following.tracker import Tracker
from trainwatch.core.following.watchlist import Watchlist
from trainwatch.core.runs.snapshot import Snapshot
from trainwatch.parsers.batch import Batch


class Outcome(NamedTuple):
    runs: list[Snapshot]
    #: One for each source that could not be read. The other runs are whole all the same.
    problems: list[TrainwatchError]
    #: With `keep_batches`: everything that was read, by run key.
    batches: dict[str, Sequence[Batch]]


def read_once(watchlist: Watchlist, options: ReadOptions, *, keep_batches: bool = False) -> Outcome:
    snapshots: dict[str, list[Snapshot]] = {}
    outcome = Outcome([], [], {})
    with closing(watchlist):
        targets = watchlist.targets()
        for target in targets:
            with closing(
                Tracker(target, options, live=False, keep_batches=keep_batches)
            ) as tracker:
                tracker.read_all()
                not_started = target.job and isinstance(tracker.problem, MissingError)
                if tracker.problem is None or not_started:
                    snapshots[target.key] = tracker.snapshots()
                    outcome.batches[target.key] = tracker.ingest.batches
                elif not target.found or not _is_about_content(tracker):
                    outcome.problems.append(tracker.problem)
    outcome.runs.extend(watchlist.present(targets, snapshots))
    if not outcome.runs and not outcome.problems:
        where = ", ".join(watchlist.sources)
        outcome.problems.append(MissingError(f"{where}: no training log here. Name the log file."))
    return outcome


def _is_about_content(tracker: Tracker) -> bool:
    """A found file that is no log is passed over; one that is closed to us is worth a word."""
    return "permission denied" not in str(tracker.problem)
