"""Every checkpoint of a run: those that its log announces, and those found on disk beside it."""

from __future__ import annotations

import posixpath
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace

from trainwatch.core.analysis.checkpoints.announced import announced_checkpoints
from trainwatch.core.analysis.checkpoints.best_and_last import with_step
from trainwatch.core.analysis.checkpoints.checkpoint import Checkpoint
from trainwatch.core.analysis.checkpoints.completeness import Inspector, WholenessCache
from trainwatch.core.analysis.checkpoints.locating import JobFolders
from trainwatch.core.analysis.checkpoints.on_disk import checkpoints_on_disk
from trainwatch.core.analysis.checkpoints.ownership import belongs_to_run
from trainwatch.core.analysis.objective.choice import Objective
from trainwatch.core.runs.record import Record

#: Inspecting a checkpoint takes several reads, so only this many of the latest are inspected at
#: once, on this machine and over ssh. Any other is inspected when it is about to be offered.
_INSPECTED_LOCALLY, _INSPECTED_REMOTELY = 100, 5


class Inventory:
    """The result of one search of the disk.

    The constructor and `inspect` raise `TrainwatchError` if the machine is out of reach.
    `marker` and `cache` are passed on to the `Inspector`.
    """

    def __init__(
        self, run: Record, job_folders: JobFolders, marker: str | None, cache: WholenessCache
    ) -> None:
        self._run = run
        self._job_folders = job_folders
        self._inspector = Inspector(job_folders, marker, cache)
        announced, folders = announced_checkpoints(run, job_folders)
        known = {checkpoint.path for checkpoint in announced}
        found = [c for c in checkpoints_on_disk(run, job_folders, folders) if c.path not in known]
        self._all = sorted(announced + found, key=lambda checkpoint: checkpoint.step)
        saved = [c.path for c in self._all if c.presence == "saved"]
        #: Sentences that say where the search stopped at a limit.
        self.gaps = tuple(job_folders.gaps(set(map(posixpath.dirname, saved))))
        #: The addresses of checkpoints that another training has left in the same folder.
        self.foreign: list[str] = []
        self._inspected: set[str] = set()
        count = _INSPECTED_LOCALLY if job_folders.files.local else _INSPECTED_REMOTELY
        self._inspect(set(saved[-count:]))

    @property
    def paths(self) -> list[str]:
        """The paths of the checkpoints that have not been deleted."""
        return [c.path for c in self._all if c.presence != "deleted"]

    def checkpoints(self, run: Record, default: Objective | None) -> tuple[Checkpoint, ...]:
        """Returns them in order of step. Those on another machine have paths like `host:path`.

        `run` may be newer than the inventory. With its `default` objective, it gives the steps of
        `best.pt` and `last.pt`.
        """
        if not any(c.presence in ("saved", "incomplete", "abandoned") for c in self._all):
            return tuple(replace(checkpoint, presence="unknown") for checkpoint in self._all)
        placed = filter(None, (with_step(checkpoint, run, default) for checkpoint in self._all))
        return tuple(map(self._with_address, sorted(placed, key=lambda c: c.step)))

    def inspect(self, offered: Iterable[Checkpoint]) -> bool:
        """Inspects checkpoints that are about to be offered. Returns whether any was new.

        If one was, it may have turned out to be incomplete, so the caller has to choose again.
        """
        host = self._job_folders.files.address("")
        new = {checkpoint.path.removeprefix(host) for checkpoint in offered} - self._inspected
        if new:
            self._inspect(new)
        return bool(new)

    def _with_address(self, checkpoint: Checkpoint) -> Checkpoint:
        if self._job_folders.files.local or checkpoint.presence == "deleted":
            return checkpoint
        return replace(checkpoint, path=self._job_folders.files.address(checkpoint.path))

    def _inspect(self, paths: set[str]) -> None:
        """Drops those of another training, and marks those that are incomplete."""
        self._inspected |= paths
        kept: list[Checkpoint] = []
        earlier_in: dict[str, list[Checkpoint]] = defaultdict(list)
        for checkpoint in self._all:
            earlier = earlier_in[posixpath.dirname(checkpoint.path)]
            if checkpoint.presence == "saved" and checkpoint.path in paths:
                is_own = belongs_to_run(self._run, checkpoint, self._job_folders)
                if is_own is False:
                    self.foreign.append(self._job_folders.files.address(checkpoint.path))
                    continue
                # Its own history shows that it is this run's, which settles the caveat about it.
                checkpoint = replace(checkpoint, caveat=None) if is_own else checkpoint
                checkpoint = self._inspector.inspect(checkpoint, earlier)
            kept.append(checkpoint)
            if checkpoint.presence == "saved" and not checkpoint.role:
                earlier.append(checkpoint)
        self._all = kept
