"""Gives the live leaderboard the same runs that `compare` ranks.

A shell loop can write several complete trainings into one log. `compare` ranks each of them, but
the monitor keeps such a log as one run.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence

from trainwatch.core.analysis.snapshot import Snapshot
from trainwatch.core.analysis.sweeps.trainings import holds_several_trainings
from trainwatch.core.config.options import ReadOptions
from trainwatch.core.live.watchlist import Watchlist
from trainwatch.core.reports.sweep_reading import read_sweep


class TrainingSplitter:
    """Splits logs that hold several trainings, by reading them again whenever they change.

    That is slow, so it must not be called on the event loop.
    """

    def __init__(self, options_of: Callable[[str], ReadOptions]) -> None:
        self._options_of = options_of
        self._last_request: object = None
        self._trainings: Sequence[Snapshot] = ()

    def split(self, runs: Sequence[Snapshot]) -> dict[Snapshot, str]:
        """Returns the runs to rank, each with the key of the monitor's run that it comes from."""
        shared_logs = [run for run in runs if holds_several_trainings(run) and _is_on_disk(run)]
        # A training may have files of its own too, in a folder below the shared log.
        folders = tuple(os.path.join(os.path.dirname(_path_of(run)), "") for run in shared_logs)
        near = [
            r for r in runs if shared_logs and _path_of(r).startswith(folders) and _is_on_disk(r)
        ]
        owners = {address: run for run in near for address in _addresses(run)}
        split: dict[Snapshot, str] = {}
        for training in (
            self._read(near, self._options_of(shared_logs[0].key)) if shared_logs else ()
        ):
            own = _addresses(training)
            if owner := next((owners[address] for address in own if address in owners), None):
                # An unsplit run keeps the monitor's snapshot, which alone knows its Slurm job and
                # process.
                is_same = owner not in shared_logs and set(own) == set(_addresses(owner))
                split[owner if is_same else training] = owner.key
        covered = {address for training in split for address in _addresses(training)}
        return {run: run.key for run in runs if covered.isdisjoint(_addresses(run))} | split

    def _read(self, runs: Sequence[Snapshot], options: ReadOptions) -> Sequence[Snapshot]:
        files = [file for run in runs for file in run.files if not file.consulted]
        request = (options, [(f.address, f.reading.end, f.reading.modified) for f in files])
        if request != self._last_request:
            addresses = list(dict.fromkeys(file.address for file in files))
            self._trainings = read_sweep(lambda: Watchlist(addresses), options).runs
            self._last_request = request
        return self._trainings


def _addresses(run: Snapshot) -> list[str]:
    """Returns the run's own files. Settings files are left out, since runs may share one."""
    return [file.address for file in run.files if file.role != "settings" and not file.consulted]


def _path_of(run: Snapshot) -> str:
    return os.path.abspath(run.reading.address)


def _is_on_disk(run: Snapshot) -> bool:
    """Says whether the run can be read again cheaply, which rules out pipes and remote logs."""
    return run.reading.loaded_share is None and all(map(os.path.isfile, _addresses(run)))
