"""The sources that a command is asked to read, and the options to read them with."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from trainwatch.cli.problems import report_problems

if TYPE_CHECKING:
    from trainwatch.core.config.options import ReadOptions
    from trainwatch.core.live.once import ReadResult
    from trainwatch.core.live.watchlist import Watchlist


@dataclass(frozen=True)
class Request:
    sources: Sequence[str]
    options: ReadOptions
    join: bool = False
    #: The IDs of Slurm jobs to add. Empty means all of the user's jobs, and None means no Slurm.
    slurm_jobs: Sequence[str] | None = None
    #: The path of an earlier export that this command replaces. It is not read as a run.
    own_export: str | None = None
    slurm_host: str | None = None
    #: Whether to list the user's jobs that had ended before the command began.
    slurm_history: bool = True

    def watchlist(self) -> Watchlist:
        """Also logs in to remote hosts if there is a terminal on which ssh can ask questions."""
        from trainwatch.core.live.watchlist import Watchlist

        watchlist = Watchlist(
            self.sources,
            join=self.join,
            separate=self.options.separate,
            slurm_jobs=self.slurm_jobs,
            slurm_host=self.slurm_host,
            slurm_history=self.slurm_history,
        )
        watchlist.own_export = self.own_export
        if sys.stderr.isatty():
            watchlist.log_in()
        return watchlist

    def read(self, *, keep_batches: bool = False) -> ReadResult:
        """Reads everything once, and reports each source that could not be read."""
        from trainwatch.core.live.once import read_once

        outcome = read_once(self.watchlist(), self.options, keep_batches=keep_batches)
        report_problems(outcome)
        return outcome
