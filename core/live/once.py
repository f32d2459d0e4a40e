"""Reads sources once, to their end."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field, replace

from trainwatch.core.analysis.snapshot import Snapshot
from trainwatch.core.config.options import ReadOptions
from trainwatch.core.discovery.walking import Gap
from trainwatch.core.errors import MissingError, TrainwatchError
from trainwatch.core.ingest.follower import LogFollower, ReadMode, follower_for
from trainwatch.core.ingest.reading import FileRun
from trainwatch.core.live.allocator import keep_freed_memory
from trainwatch.core.live.snapshot_builder import SnapshotBuilder
from trainwatch.core.live.watchlist import Watchlist, gap_from
from trainwatch.parsers.batch import Batch


@dataclass
class ReadResult:
    """Everything that one reading of the sources has found."""

    runs: list[Snapshot] = field(default_factory=list)
    #: One error for each source that could not be read. The other runs are not affected.
    problems: list[TrainwatchError] = field(default_factory=list)
    #: Places within a folder that could not be searched or read.
    gaps: list[Gap] = field(default_factory=list)
    #: Files that were found and read, but are part of no run.
    unused: list[FileRun] = field(default_factory=list)
    #: Sentences about the files that were not read at all.
    left_out: list[str] = field(default_factory=list)
    #: Every file that was read, by its key.
    files: dict[str, FileRun] = field(default_factory=dict)
    #: With `keep_batches`, everything that was parsed from each file, by the file's key.
    batches: dict[str, Sequence[Batch]] = field(default_factory=dict)

    @property
    def is_partial(self) -> bool:
        """Whether some runs may be missing."""
        return bool(self.problems) or any(gap.serious for gap in self.gaps)


def read_once(
    watchlist: Watchlist, options: ReadOptions, *, keep_batches: bool = False
) -> ReadResult:
    with reading_once(watchlist, options, keep_batches=keep_batches) as result:
        return result


@contextmanager
def reading_once(
    watchlist: Watchlist, options: ReadOptions, *, keep_batches: bool = False
) -> Iterator[ReadResult]:
    """Like `read_once`, but the text of pipes and remote files stays readable in the block."""
    mode = ReadMode(live=False, keep_batches=keep_batches)
    keep_freed_memory(mode.chunk_bytes)
    with closing(watchlist), ExitStack() as pipes:
        search = watchlist.search()
        result = ReadResult(gaps=search.gaps, left_out=search.left_out)
        for target in search.targets:
            follower = follower_for(target, options, mode)
            with ExitStack() as file:
                is_pipe = target.location is not None and target.location.is_pipe
                (pipes if is_pipe else file).callback(follower.close)
                while follower.advance():
                    pass
                runs = follower.runs()
            _add_to_result(runs, result)
            if keep_batches and isinstance(follower, LogFollower):
                result.batches |= {run.key: follower.ingest.batches for run in runs}
        jobs, unused = watchlist.group(list(result.files.values()))
        result.unused = [result.files[key] for key in unused]
        for job in jobs:
            run = SnapshotBuilder().snapshot(job, result.files)
            result.runs.append(replace(run, job=watchlist.slurm_job(job, result.files)))
        if not result.runs and not result.is_partial:
            where = ", ".join(watchlist.sources)
            problem = MissingError(f"{where}: no training log here. Name the log file.")
            result.problems.append(problem)
        yield result


def _add_to_result(runs: list[FileRun], result: ReadResult) -> None:
    target, problem = runs[0].target, runs[0].reading.problem
    has_not_started = target.slurm_id and isinstance(problem, MissingError)
    if problem and target.origin == "named" and not has_not_started:
        result.problems.append(problem)
        return
    if (gap := gap_from(runs[0])) and gap not in result.gaps:
        result.gaps.append(gap)
    result.files |= {run.key: run for run in runs}
