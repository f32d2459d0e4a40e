"""Reads the runs that `compare`, `plot`, `report` and `best --across` rank."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import replace

from trainwatch.core.analysis.snapshot import Snapshot
from trainwatch.core.analysis.sweeps.leaderboard import leaderboard
from trainwatch.core.analysis.sweeps.scores import common_metric
from trainwatch.core.analysis.sweeps.standings import Leaderboard
from trainwatch.core.analysis.sweeps.trainings import holds_several_trainings
from trainwatch.core.config.options import ReadOptions
from trainwatch.core.live.once import ReadResult, read_once
from trainwatch.core.live.watchlist import Watchlist
from trainwatch.core.machines.writer import Writers


def read_sweep(watchlist: Callable[[], Watchlist], options: ReadOptions) -> ReadResult:
    """Reads the sources, up to three times, so that the runs can be compared fairly.

    If some runs rank their checkpoints by another metric than the common one, all are read again
    with the common one. If a log holds several complete trainings, all are read again with each
    training as a run. A pipe cannot be read again, so it gets neither.
    """
    options = replace(options, skips_spikes=True)
    outcome = read_once(watchlist(), options)
    locations = [file.target.location for file in outcome.files.values()]
    if any(location and location.is_pipe for location in locations):
        return outcome
    metric = None if options.metric else common_metric(outcome.runs)
    if metric and metric.is_held_out and _any_ranks_by_another_metric(outcome.runs, metric.name):
        options = replace(options, metric=metric.name)
        outcome = read_once(watchlist(), options)
    if options.separate or not any(map(holds_several_trainings, outcome.runs)):
        return outcome
    # The watchlist still groups files into jobs, so `separate` only splits within a log. It also
    # splits a job that crashed and started over, so such a job is taken from the unsplit reading.
    split = read_once(watchlist(), replace(options, separate=True))
    relaunched = [r for r in outcome.runs if r.record.restarts and not holds_several_trainings(r)]
    relaunched_files = {key for run in relaunched for key in _file_keys(run)}
    runs = [run for run in split.runs if relaunched_files.isdisjoint(_file_keys(run))]
    return replace(split, runs=runs + relaunched)


def _any_ranks_by_another_metric(runs: Sequence[Snapshot], metric: str) -> bool:
    return any(
        r.checkpoints and r.best and r.best.metric != metric and metric in r.series for r in runs
    )


def _file_keys(run: Snapshot) -> list[str]:
    """Returns the keys of the run's files, without the `#2` that numbers a training in a log."""
    return [re.sub(r"#\d{1,6}$", "", file.key) for file in run.files]


def leaderboard_with_processes(
    runs: Sequence[Snapshot],
    now: float,
    *,
    metric: str | None,
    group_by: Sequence[str],
    where: Sequence[str],
) -> Leaderboard:
    """Returns the leaderboard, with the process id of each run that is far behind.

    Finding a log's writer means looking at every process, so it is done only for those runs.
    """
    board = leaderboard(runs, now, metric=metric, group_by=group_by, where=where)
    lagging = {e.key for g in board.groups for e in g.entries if e.is_behind and not e.handle}
    if not lagging:
        return board
    found = Writers().sample([run.reading.address for run in runs if run.key in lagging])
    runs = [replace(run, writer=found.get(run.reading.address)) for run in runs]
    return leaderboard(runs, now, metric=metric, group_by=group_by, where=where)
