"""The monitor's two kinds of task. A `FileFeed` reads a file, and a `JobFeed` builds snapshots."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import NamedTuple, Protocol

from trainwatch.core.analysis.snapshot import Snapshot
from trainwatch.core.config.options import ReadOptions
from trainwatch.core.config.session import ChosenObjective, Session
from trainwatch.core.discovery.by_agreement import grouping_fingerprint
from trainwatch.core.discovery.job import Job
from trainwatch.core.discovery.targets import Target
from trainwatch.core.errors import TrainwatchError
from trainwatch.core.ingest.follower import ReadMode, follower_for
from trainwatch.core.ingest.reading import FileRun, Follower, Reading
from trainwatch.core.live.pacing import has_only_routine_lines
from trainwatch.core.live.snapshot_builder import SnapshotBuilder
from trainwatch.core.live.watchlist import Watchlist
from trainwatch.core.live.workers import WorkerPool
from trainwatch.core.machines.writer import WriterUse
from trainwatch.core.runs.record import Record
from trainwatch.parsers.formats import GENERIC

#: A feed reads for at most about this long, and then lets the other feeds have a turn.
TURN_SECONDS = 0.12


class FeedOwner(Protocol):
    """What the feeds need from the monitor."""

    watchlist: Watchlist
    options: ReadOptions
    stdin: int
    settled_only: bool

    @property
    def session(self) -> Session: ...

    def yield_to_screen(self) -> None: ...

    def longest_wait(self, feed: FileFeed) -> float: ...


def _failed_reading(key: str, error: Exception) -> Reading:
    problem = TrainwatchError(f"{key}: trainwatch failed on this log ({error!r}).")
    return Reading(address=key, problem=problem)


class FileFeed:
    """Reads one file in turns.

    It calls `on_change` with itself, and with whether the change could alter the grouping.
    """

    def __init__(
        self,
        owner: FeedOwner,
        target: Target,
        pool: WorkerPool,
        on_change: Callable[[FileFeed, bool], None],
    ) -> None:
        self.target = target
        self.pool = pool
        #: The file is no longer among the sources, so the next turn closes it.
        self.dropped = False
        #: The file has been read to its end at least once.
        self.caught_up = False
        self.runs: Mapping[str, FileRun] = {}
        #: The process that writes the file, as it was last measured.
        self.sampled_writer: WriterUse | None = None
        #: The value that `sampled_writer` had just before `runs` was read.
        self.writer: WriterUse | None = None
        self._owner = owner
        self._on_change = on_change
        self._follower: Follower | None = None
        self._followed, self._followed_with = target, owner.options
        #: Everything about the file that the grouping depends on, as it was last published.
        self._grouping_inputs: object = None
        self._published_at = 0.0

    @property
    def options(self) -> ReadOptions:
        """The options that the file is read with, including those from `trainwatch.toml`."""
        return next((run.options for run in self.runs.values()), self._followed_with)

    def wake(self) -> None:
        self.pool.submit(self.turn)

    def turn(self) -> bool:
        try:
            return self._turn()
        except Exception as error:  # noqa: BLE001 - a fault with one file must not end the others
            reading = _failed_reading(self.target.key, error)
            self._publish([FileRun(self.target, GENERIC, Record(), reading=reading)], more=False)
            return False

    def close(self) -> None:
        if self._follower:
            self._follower.close()

    def _turn(self) -> bool:
        if self.dropped:
            self.close()
            return False
        earlier, follower = self._follower, self._current_follower()
        if follower is earlier and self._can_wait():
            return False
        # The writer is noted before reading, so that its last lines are read before its death is
        # reported.
        writer = self.sampled_writer
        stop_at = time.monotonic() + TURN_SECONDS
        while (more := follower.advance()) and time.monotonic() < stop_at:
            self._owner.yield_to_screen()
        if follower.changed or writer != self.writer or not (more or self.caught_up):
            runs = follower.runs(settled_only=self._owner.settled_only)
            # A newer checkpoint's `trainer_state.json` may be half written. The older one's content
            # stands until it is complete.
            is_trainer_state = "/checkpoint-*/" in self.target.key
            if not (is_trainer_state and self.runs and not runs[0].record.has_metrics):
                self.writer = writer
                self._publish(runs, more=more)
        return more

    @property
    def is_resting(self) -> bool:
        """Whether its run is off the screen and it was read recently, as `pacing.py` describes."""
        return time.monotonic() - self._published_at < self._owner.longest_wait(self)

    def _can_wait(self) -> bool:
        if not (self.caught_up and self.is_resting and len(self.runs) == 1):
            return False
        (file,) = self.runs.values()
        has_lost_its_writer = self.sampled_writer and self.sampled_writer.gone_at is not None
        return not has_lost_its_writer and has_only_routine_lines(file)

    def _current_follower(self) -> Follower:
        owner, target = self._owner, self.target
        options = owner.session.options_for(target.key, owner.options)
        is_current = _is_same_target(target, self._followed) and options == self._followed_with
        if self._follower is None or not is_current:
            self.close()
            mode = ReadMode(live=True, stdin=owner.stdin, on_data=self.wake)
            self._follower = follower_for(target, options, mode)
            self._followed, self._followed_with = target, options
        return self._follower

    def _publish(self, runs: list[FileRun], *, more: bool) -> None:
        self.runs = {run.key: run for run in runs}
        self.caught_up |= not more
        self._published_at = 0 if more else time.monotonic()
        fingerprint = (
            [(r.key, r.format.name, grouping_fingerprint(r.record)) for r in runs],
            self._follower,
        )
        known, self._grouping_inputs = self._grouping_inputs, (fingerprint, self.caught_up)
        self._on_change(self, self._grouping_inputs != known)


def _is_same_target(one: Target, other: Target) -> bool:
    """Each search makes new error objects, so errors are compared by their messages."""
    return one is other or (
        replace(one, problem=None) == replace(other, problem=None)
        and str(one.problem) == str(other.problem)
    )


class _Assignment(NamedTuple):
    job: Job
    #: The feed of each of the job's files, by the file's key.
    feeds: Mapping[str, FileFeed]
    #: Files that are still being read may turn out to belong to the job.
    provisional: bool


class JobFeed:
    """Builds one job's snapshot whenever one of its files has changed."""

    def __init__(self, owner: FeedOwner, pool: WorkerPool, on_change: Callable[[], None]) -> None:
        self.pool = pool
        self.snapshot: Snapshot | None = None
        self._owner = owner
        self._on_change = on_change
        self._builder = SnapshotBuilder()
        self._assignment: _Assignment | None = None
        #: The assignment that the snapshot is for, and everything that it was built from.
        self._built_for: object = None
        self._built_from: object = None

    @property
    def is_current(self) -> bool:
        return self._built_for is self._assignment

    @property
    def inventory_is_due(self) -> bool:
        return self._builder.inventory_is_due

    @property
    def key(self) -> str | None:
        return self._assignment.job.key if self._assignment else None

    @property
    def feeds(self) -> Iterable[FileFeed]:
        return self._assignment.feeds.values() if self._assignment else ()

    @property
    def main(self) -> FileFeed | None:
        return self._assignment.feeds[self._assignment.job.main] if self._assignment else None

    def assign(self, job: Job, feeds: Mapping[str, FileFeed], *, provisional: bool) -> None:
        if (job, feeds, provisional) != self._assignment:
            self._assignment = _Assignment(job, feeds, provisional)
            self.wake()

    def wake(self) -> None:
        self.pool.submit(self.turn)

    def turn(self) -> bool:
        assignment = self._assignment
        if assignment is None:
            return False
        job, feeds, provisional = assignment
        writer = feeds[job.main].writer
        files = {key: file for key, feed in feeds.items() if (file := feed.runs.get(key))}
        if len(files) < len(feeds):
            return False  # A file is being read again, and a new grouping will follow.
        slurm_job, objective = self._owner.watchlist.slurm_job(job, files), self._objective(files)
        inputs = (assignment, files, writer, slurm_job, objective)
        if inputs != self._built_from or self.inventory_is_due:
            try:
                run = self._builder.snapshot(job, _with_objective(objective, job, files))
            except Exception as error:  # noqa: BLE001 - a fault with one run must not end the others
                run = Snapshot(job.key, job.name, _failed_reading(job.key, error), Record())
            # The process that wrote an earlier launch's file says nothing about a later launch.
            writer = writer if len(files) == 1 or run.record.launch.step is not None else None
            reading = replace(run.reading, catching_up=True) if provisional else run.reading
            self.snapshot = replace(run, reading=reading, job=slurm_job, writer=writer)
            self._built_for, self._built_from = assignment, inputs
            self._on_change()
        self._built_for = assignment
        return False

    def _objective(self, files: Mapping[str, FileRun]) -> ChosenObjective | None:
        """Returns the objective that was chosen on the screen, if this run has that series."""
        objective = self._owner.session.objective
        records = (
            *(file.record for file in files.values()),
            self.snapshot and self.snapshot.record,
        )
        has_it = objective and any(r and objective.metric in r.series.names for r in records)
        return objective if has_it else None


def _with_objective(
    objective: ChosenObjective | None, job: Job, files: Mapping[str, FileRun]
) -> Mapping[str, FileRun]:
    if objective is None:
        return files
    main = files[job.main]
    # A `--direction` applies only to the metric that was given with it.
    stated = main.options.direction if main.options.metric == objective.metric else None
    options = replace(
        main.options, metric=objective.metric, direction=objective.direction or stated
    )
    return {**files, job.main: replace(main, options=options)}
