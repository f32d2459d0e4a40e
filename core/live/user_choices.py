"""Applies what the user chooses on the screen, an objective or a correction, to a monitor."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping

from trainwatch.core.config.corrections import Correction
from trainwatch.core.config.options import ReadOptions
from trainwatch.core.config.saving import Settings
from trainwatch.core.config.session import ChosenObjective, Session, WatchedLog
from trainwatch.core.discovery.targets import Target
from trainwatch.core.errors import TrainwatchError
from trainwatch.core.live.feeds import FileFeed, JobFeed
from trainwatch.core.sources.pipe import STDIN


class UserChoices:
    """Keeps the choices in a `Session`, and wakes the feeds, which then read it.

    `files` and `jobs` return the monitor's current feeds, by their keys.
    """

    def __init__(
        self,
        options: ReadOptions,
        files: Callable[[], Mapping[str, FileFeed]],
        jobs: Callable[[], Mapping[str, JobFeed]],
    ) -> None:
        self.session = Session()
        self._options = options
        self._files = files
        self._jobs = jobs

    def options_of(self, run_key: str) -> ReadOptions:
        """Returns the options of a run's main file, including those from `trainwatch.toml`."""
        job = self._jobs().get(run_key)
        feed = job.main if job else None
        return feed.options if feed else self._options

    def options_of_file(self, file_key: str) -> ReadOptions:
        return self._feed_of(file_key).options

    def rank_by(self, metric: str, direction: str | None = None) -> None:
        """Makes a series the objective of every run that has it."""
        self.session.objective = ChosenObjective(metric, direction)
        for job in self._jobs().values():
            job.wake()

    def read_again(self, file_key: str, correction: Correction) -> None:
        """Reads a file, and those like it, from the start. Raises `TrainwatchError` for a pipe."""
        target = self._feed_of(file_key).target
        if target.location and target.location.is_pipe:
            raise TrainwatchError(
                f"A pipe cannot be read again. Start with {correction.as_flags()}"
            )
        self.session.correct(target.key, _local_path(target), correction, self._watched_logs())
        for feed in self._files().values():
            feed.wake()

    def forget(self) -> None:
        self.session = Session()
        for feed in self._files().values():
            feed.wake()
        for job in self._jobs().values():
            job.wake()

    def save(self, shown: Settings) -> str:
        """Writes the choices and the screen's settings to `trainwatch.toml`.

        Returns a sentence that says where they went, or raises `TrainwatchError`.
        """
        return self.session.save(shown, self._watched_logs())

    def _feed_of(self, file_key: str) -> FileFeed:
        for feed in self._files().values():
            if file_key in feed.runs:
                return feed
        raise TrainwatchError(f"{file_key} is no longer being read.")

    def _watched_logs(self) -> list[WatchedLog]:
        metric = self.session.objective.metric if self.session.objective else ""
        return [
            WatchedLog(
                _local_path(feed.target), feed.target.origin == "named", metric in run.series
            )
            for job in self._jobs().values()
            if (feed := job.main) and (run := job.snapshot)
        ]


def _local_path(target: Target) -> str | None:
    """Returns the absolute path, or None for standard input or a file on another machine."""
    location = target.location
    is_local = location is not None and location.files.local and location.path != STDIN
    return os.path.abspath(location.path) if location and is_local else None
