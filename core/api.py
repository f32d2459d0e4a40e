"""The Python API. It is small on purpose: everything here is kept working in later releases."""

from __future__ import annotations

import os
import time
import warnings
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from trainwatch.core.analysis.advice import advise
from trainwatch.core.analysis.snapshot import Snapshot
from trainwatch.core.analysis.trouble import has_ended
from trainwatch.core.config.options import ReadOptions
from trainwatch.core.errors import TrainwatchError
from trainwatch.core.live.monitor import Monitor
from trainwatch.core.live.once import ReadResult, read_once
from trainwatch.core.live.watchlist import Watchlist
from trainwatch.core.reports.leaderboard import as_json
from trainwatch.core.reports.summary import summarize
from trainwatch.core.reports.sweep_reading import leaderboard_with_processes, read_sweep

#: A stall changes no file, so `follow` also looks at the runs this often.
_WAIT_FOR_CHANGES_SECONDS = 0.25


class Series(NamedTuple):
    """A metric's points, in rising order of step."""

    steps: NDArray[np.float64]
    values: NDArray[np.float64]


class Run:
    """A run as it stood when it was read. It does not change afterwards."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self._read_at = time.time()
        self.name: str = snapshot.name
        self.state: str = snapshot.status(self._read_at).state
        self.series: dict[str, Series] = {
            name: Series(series.steps.copy(), series.values.copy())
            for name, series in snapshot.series.items()
        }

    def __repr__(self) -> str:
        return f"<Run {self.name!r}: {self.state}, {len(self.series)} series>"

    def summary(self) -> dict[str, Any]:
        """The object that `trainwatch summary --json` prints for this run."""
        return summarize(self._snapshot, self._read_at)

    def best_checkpoint(self) -> str | None:
        """The path that `trainwatch best` prints, or None if no checkpoint is on disk."""
        checkpoint = advise(self._snapshot).checkpoint
        return checkpoint.path if checkpoint else None

    def to_pandas(self) -> Any:
        """A DataFrame indexed by step, with a column for each series."""
        try:
            import pandas
        except ImportError:
            raise TrainwatchError("to_pandas() needs pandas. Run `pip install pandas`.") from None
        columns = {
            name: pandas.Series(values, steps) for name, (steps, values) in self.series.items()
        }
        frame = pandas.DataFrame(columns).sort_index().rename_axis("step")
        if not (np.asarray(frame.index, dtype=float) % 1).any():
            frame.index = frame.index.astype("int64")
        return frame


def _options(
    format: str | None, metric: str | None, direction: str | None, *, separate: bool = False
) -> ReadOptions:
    options = ReadOptions(format, metric, direction=direction, separate=separate)
    # This checks the options, so that a mistake in them is not blamed on the first file.
    options.first_format()
    return options


def read_all(
    *sources: str | os.PathLike[str],
    format: str | None = None,
    metric: str | None = None,
    direction: str | None = None,
    separate: bool = False,
) -> list[Run]:
    """Every run in the sources, which are named as on the command line."""
    watchlist = Watchlist([os.fspath(source) for source in sources], separate=separate)
    outcome = read_once(watchlist, _options(format, metric, direction, separate=separate))
    return [Run(snapshot) for snapshot in _runs_of(outcome)]


def _runs_of(outcome: ReadResult) -> list[Snapshot]:
    """Raises if a source could not be read, and warns of a folder that could not be searched."""
    if outcome.problems:
        raise outcome.problems[0]
    for gap in outcome.gaps:
        if not outcome.runs:
            raise TrainwatchError(gap.message)
        warnings.warn(gap.message, stacklevel=3)
    return outcome.runs


def compare(
    *sources: str | os.PathLike[str],
    format: str | None = None,
    metric: str | None = None,
    direction: str | None = None,
    group: str | Sequence[str] = (),
    where: str | Sequence[str] = (),
) -> dict[str, Any]:
    """The leaderboard that `trainwatch compare --json` prints."""
    addresses = [os.fspath(source) for source in sources] or ["."]
    outcome = read_sweep(lambda: Watchlist(addresses), _options(format, metric, direction))
    board = leaderboard_with_processes(
        _runs_of(outcome),
        time.time(),
        metric=metric,
        group_by=[group] if isinstance(group, str) else group,
        where=[where] if isinstance(where, str) else where,
    )
    return as_json(board)


def read(
    source: str | os.PathLike[str],
    *,
    format: str | None = None,
    metric: str | None = None,
    direction: str | None = None,
) -> Run:
    """The one run in a source."""
    runs = read_all(source, format=format, metric=metric, direction=direction)
    if len(runs) != 1:
        raise TrainwatchError(f"{os.fspath(source)} holds {len(runs)} runs. Use read_all().")
    return runs[0]


def follow(
    source: str | os.PathLike[str],
    *,
    format: str | None = None,
    metric: str | None = None,
    direction: str | None = None,
    timeout: float | None = None,
) -> Iterator[Run]:
    """Yields the run each time it changes, until it has ended or `timeout` seconds have passed."""
    deadline = None if timeout is None else time.monotonic() + timeout
    last_yielded: dict[str, object] = {}
    with Monitor(Watchlist([os.fspath(source)]), _options(format, metric, direction)) as monitor:
        while deadline is None or time.monotonic() < deadline:
            monitor.wait(_WAIT_FOR_CHANGES_SECONDS)
            caught_up, runs, now = monitor.caught_up, monitor.snapshots(), time.time()
            if not caught_up:
                continue
            for run in runs:
                if run.reading.problem and run.reading.is_unreadable:
                    raise run.reading.problem
                version = (run.reading.end, run.status(now).state)
                if last_yielded.get(run.key) != version and run.reading.loaded_share is None:
                    last_yielded[run.key] = version
                    yield Run(run)
            if runs and all(has_ended(run, now) for run in runs):
                return
