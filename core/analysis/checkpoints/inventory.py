"""Every checkpoint of a run: those that its log announces, and those found on disk beside it."""

from __future__ import annotations

import posixpath
from collections.abc import Iterable, Sequence
from dataclasses import replace

from trainwatch.core.analysis.checkpoints.announced import announced_checkpoints
from trainwatch.core.analysis.checkpoints.checkpoint import Checkpoint
from trainwatch.core.analysis.checkpoints.completeness import Inspector, Verdicts
from trainwatch.core.analysis.checkpoints.locating import Surroundings
from trainwatch.core.analysis.checkpoints.on_disk import checkpoints_on_disk
from trainwatch.core.analysis.checkpoints.ownership import is_its_own
from trainwatch.core.analysis.objective.choice import Objective, best_index_by_name, score_names
from trainwatch.core.analysis.objective.labels import find_metric
from trainwatch.core.discovery.checkpoint_names import parse_name
from trainwatch.core.runs.record import Record
from trainwatch.parsers import metrics

#: To look into a checkpoint takes several reads, so only so many of the latest are looked into,
#: here and over ssh, besides any that is about to be offered.
_INSPECTED_HERE, _INSPECTED_REMOTELY = 100, 5


class Inventory:
    """One look at the disk. Its methods raise `TrainwatchError` if the machine is out of reach."""

    def __init__(
        self, run: Record, around: Surroundings, marker: str | None, verdicts: Verdicts
    ) -> None:
        self._run = run
        self._around = around
        self._inspector = Inspector(around, marker, verdicts)
        announced, folders = announced_checkpoints(run, around)
        known = {checkpoint.path for checkpoint in announced}
        found = [c for c in checkpoints_on_disk(run, around, folders) if c.path not in known]
        self._all = sorted(announced + found, key=lambda checkpoint: checkpoint.step)
        holders = {posixpath.dirname(c.path) for c in self._all if c.presence == "saved"}
        #: Sentences on where the search stopped at a limit.
        self.gaps = tuple(around.gaps(holders))
        self._inspected: set[str] = set()
        #: The addresses of checkpoints that another training has left in the same folder.
        self.foreign: list[str] = []
        count = _INSPECTED_HERE if around.files.local else _INSPECTED_REMOTELY
        self._inspect([c.path for c in self._all if c.presence == "saved"][-count:])

    @property
    def paths(self) -> list[str]:
        return [c.path for c in self._all if c.presence != "deleted"]

    def checkpoints(self, run: Record, trainers: Objective | None) -> tuple[Checkpoint, ...]:
        """In order of step, under their addresses. `trainers` is the run's own objective."""
        if not any(c.presence in ("saved", "incomplete", "abandoned") for c in self._all):
            return tuple(replace(checkpoint, presence="unknown") for checkpoint in self._all)
        placed = filter(
            None, (_with_its_step(c, run, trainers) if c.role else c for c in self._all)
        )
        address = self._around.files.address
        return tuple(
            c
            if c.presence == "deleted" or address(c.path) == c.path
            else replace(c, path=address(c.path))
            for c in sorted(placed, key=lambda checkpoint: checkpoint.step)
        )

    def inspect(self, offered: Iterable[Checkpoint]) -> bool:
        """Looks into those that are about to be offered. True if any was new to it."""
        addresses = {checkpoint.path for checkpoint in offered}
        prefix = self._around.files.address("")
        paths = [address.removeprefix(prefix) for address in addresses]
        new = [path for path in paths if path not in self._inspected]
        self._inspect(new)
        return bool(new)

    def _inspect(self, paths: Sequence[str]) -> None:
        wanted = set(paths)
        self._inspected |= wanted
        if not wanted:
            return
        kept: list[Checkpoint] = []
        sound: dict[str, list[Checkpoint]] = {}
        for checkpoint in self._all:
            earlier = sound.setdefault(posixpath.dirname(checkpoint.path), [])
            if checkpoint.presence == "saved" and checkpoint.path in wanted:
                is_own = is_its_own(self._run, checkpoint, self._around)
                if is_own is False:
                    self.foreign.append(self._around.files.address(checkpoint.path))
                    continue
                checkpoint = replace(checkpoint, caveat=None) if is_own else checkpoint
                checkpoint = self._inspector.inspect(checkpoint, earlier)
            kept.append(checkpoint)
            if checkpoint.presence == "saved" and not checkpoint.role:
                earlier.append(checkpoint)
        self._all = kept


def _with_its_step(checkpoint: Checkpoint, run: Record, own: Objective | None) -> Checkpoint | None:
    """A `best.pt` is of the trainer's best validation, and a `last.pt` of its last."""
    name = posixpath.basename(checkpoint.path)
    scores = own.series if own and own.ranks else None
    if checkpoint.role == "last":
        # A plain `checkpoint.pt` may be written only when the score improves.
        is_over = (
            run.outcome == "finished" and ("last" in name or "latest" in name)
        ) or "final" in name
        step = float(scores.steps[-1]) if scores and not is_over else run.last_step or 0
        guessed = None if is_over else f"the log does not say at which step {name} was saved"
        return replace(checkpoint, step=step, guessed=guessed)
    label = getattr(parse_name(name), "best_of", None)
    named = find_metric(run.series, label) if label else None
    if named and metrics.direction_of(named.name):
        index = best_index_by_name(named)
        return None if index is None else replace(checkpoint, step=float(named.steps[index]))
    if own is None or (index := own.best_index) is None:
        return None
    step = float(own.series.steps[index])
    is_sure = own.ranks and (own.is_the_trainers or run.series.rewards or _all_prefer(run, step))
    guessed = None if is_sure else f"the log does not say by which metric {name} was chosen"
    return replace(checkpoint, step=step, guessed=guessed)


def _all_prefer(run: Record, step: float) -> bool:
    """Whichever of its main scores the trainer goes by, its best is of this step."""
    for name in score_names(run.series)[:3]:
        scores = run.series[name]
        index = best_index_by_name(scores)
        if index is None or scores.steps[index] != step:
            return False
    return True
