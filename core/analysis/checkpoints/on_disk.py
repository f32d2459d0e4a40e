"""Finds the checkpoints that the log does not announce, by their names on disk."""

from __future__ import annotations

import posixpath
import re
from collections import defaultdict
from dataclasses import replace
from functools import cache, partial

from trainwatch.core.analysis.checkpoints.checkpoint import Checkpoint
from trainwatch.core.analysis.checkpoints.locating import JobFolders
from trainwatch.core.analysis.checkpoints.name_steps import steps_of
from trainwatch.core.analysis.checkpoints.ray_numbers import ray_steps
from trainwatch.core.analysis.objective.labels import find_metric
from trainwatch.core.discovery.checkpoint_names import (
    CheckpointName,
    evenly_numbered_checkpoints,
    parse_name,
)
from trainwatch.core.discovery.file_kinds import natural_order
from trainwatch.core.runs.record import Record

_SHARED_CAVEAT = (
    "other runs lie beside this one, and its log does not say that the checkpoint is its own"
)
_AHEAD_CAVEAT = "later ones such as {} lie beside it, which this log has not reached"
_AMBIGUOUS_CAVEAT = "the log does not say which of {} is meant"
_MAX_NAMES_IN_CAVEAT = 5
_ONLY_DIGITS = re.compile(r"[0-9]{1,15}")
_FIRST_WORD_AND_ENDING = re.compile(r"([A-Za-z]+).*(\.\w+)")
_ORBAX_MARKER = "_CHECKPOINT_METADATA"
#: The range of steps that the log covers is taken from this many of its most important series.
_LEADING_SERIES = 2


def checkpoints_on_disk(
    run: Record, job_folders: JobFolders, announced_in: set[str]
) -> list[Checkpoint]:
    """`announced_in` holds the folders in which announced checkpoints were found."""
    leading = [run.series[name] for name in run.series.by_importance()[:_LEADING_SERIES]]
    if not leading:
        return []
    reached = max(run.step or 0, *(float(series.steps[-1]) for series in leading))
    finder = _Finder(run, job_folders, reached, may_be_shared=not announced_in)
    # A file that names only the best checkpoint does not show which others were saved.
    announced = [r.save.path for r in run.saves if r.save.path and not r.save.is_the_best]
    if announced_in:
        folders = sorted(announced_in)
        numbered = [c for folder in folders for c in finder.numbered_in(folder)]
        if any(re.search(r"\d", posixpath.basename(path.rstrip("/"))) for path in announced):
            # This log announces its numbered saves, so any other among its steps is not its own.
            # Those from before its first step are of the launch that it has resumed.
            start = min(float(series.steps[0]) for series in leading)
            numbered = [c for c in numbered if c.step < start]
    elif announced and any("/" in (record.save.path or "") for record in run.saves):
        # All that the log has announced is gone from the folder that it names.
        numbered, folders = [], _folders_with_copies(run, job_folders)
    else:
        numbered, folders = _search(finder, job_folders)
    return numbered + [c for folder in folders for c in finder.best_and_last_in(folder)]


def _folders_with_copies(run: Record, job_folders: JobFolders) -> list[str]:
    """Returns the logged folders that still have the trainer's copy of its best or last save.

    Such a copy is named after the saves: `checkpoint3.pt` is copied to `checkpoint_best.pt`.
    """
    copies_in: dict[str, set[str]] = defaultdict(set)
    for record in run.saves:
        logged, name = posixpath.split(record.save.path or "")
        if match := _FIRST_WORD_AND_ENDING.fullmatch(name):
            copies_in[logged] |= {f"{match[1]}_{role}{match[2]}" for role in ("best", "last")}
    found = {job_folders.folder_for(logged, copies) for logged, copies in copies_in.items()}
    return sorted(folder for folder in found if folder is not None)


def _search(finder: _Finder, job_folders: JobFolders) -> tuple[list[Checkpoint], list[str]]:
    """Returns the numbered checkpoints, and the folders to take `best.pt` and `last.pt` from."""
    folder = job_folders.find(lambda folder: bool(finder.numbered_in(folder)))
    numbered, folders = ([], []) if folder is None else (finder.numbered_in(folder), [folder])
    # A best file may have a folder of its own. A last one is sought only if none is numbered.
    for role in ("best",) if numbered else ("best", "last"):
        holds = partial(finder.holds, role)
        if not any(map(holds, folders)) and (other := job_folders.find(holds)) is not None:
            folders.append(other)
    return numbered, folders


class _Finder:
    """Turns the names in a folder into checkpoints. `reached` is the furthest step in the log.

    `may_be_shared` is false if the log names the folders, which shows that they are this run's.
    """

    def __init__(
        self, run: Record, job_folders: JobFolders, reached: float, *, may_be_shared: bool
    ) -> None:
        self._run = run
        self._job_folders = job_folders
        self._reached = reached
        self._may_be_shared = may_be_shared
        # Both go through a whole listing, and are asked again for every role or checkpoint.
        self._is_shared = cache(job_folders.is_shared)
        self._names_in = cache(partial(_checkpoint_names, job_folders))

    def numbered_in(self, folder: str) -> list[Checkpoint]:
        """Returns those whose names hold a step or an epoch that can be matched with the log."""
        files = {file: name for file, name in self._names_in(folder).items() if name.is_numbered}
        if not files or self._run.axis == "record":
            return []
        reports = self._run.series.headline()
        if reports and (by_ray := ray_steps(self._job_folders.listing(folder), reports.steps)):
            return [
                replace(self._checkpoint(folder, file, step), guessed=guessed)
                for file, (step, guessed) in by_ray.items()
                if file in files
            ]
        steps = steps_of(self._named_after_log(files), self._run, self._reached)
        found = [
            self._checkpoint(folder, file, step, self._shared_caveat(folder) or caveat)
            for file, (step, caveat) in steps.items()
        ]
        return self._mark_ambiguous(folder, self._within_log(found))

    def best_and_last_in(self, folder: str) -> list[Checkpoint]:
        """Returns `best.pt`, `last.ckpt` and the like. `best_and_last.py` finds their steps."""
        listing, names = self._job_folders.listing(folder), self._names_in(folder)
        # A link to a numbered checkpoint is no checkpoint of its own.
        numbered = {listing[file].identity for file in names if names[file].is_numbered} - {None}
        files = {
            file: names[file]
            # Of `best_fold1` to `best_fold5`, the last belongs to the training that ends the log.
            for file in sorted(names, key=natural_order, reverse=True)
            if not names[file].is_numbered and listing[file].identity not in numbered
        }
        found = [
            self._checkpoint(folder, file, self._reached, self._shared_caveat(folder))
            for file in self._named_after_log(files)
        ]
        return self._mark_ambiguous(folder, found)

    def holds(self, role: str, folder: str) -> bool:
        return any(checkpoint.role == role for checkpoint in self.best_and_last_in(folder))

    def _named_after_log(self, files: dict[str, CheckpointName]) -> dict[str, CheckpointName]:
        """`vgg.log` goes with `vgg_epoch_3.pth`, and not with `resnet_epoch_3.pth` beside it."""
        stem = re.compile(rf"{re.escape(self._job_folders.log_stem)}[._-]")
        return {file: name for file, name in files.items() if stem.match(file)} or files

    def _within_log(self, found: list[Checkpoint]) -> list[Checkpoint]:
        """Drops the checkpoints that are ahead of the log, which another launch or run has left.

        One report ahead is allowed, because a save may come just before its step's line.
        """
        ahead = [c for c in found if c.step > self._reached + max(1, self._run.stride)]
        if not ahead:
            return found
        kept = sorted((c for c in found if c.step <= self._reached), key=lambda c: c.step)
        if kept and self._run.outcome != "finished":
            furthest = posixpath.basename(max(ahead, key=lambda c: c.step).path)
            kept[-1] = replace(kept[-1], caveat=kept[-1].caveat or _AHEAD_CAVEAT.format(furthest))
        return kept

    def _shared_caveat(self, folder: str) -> str | None:
        return _SHARED_CAVEAT if self._may_be_shared and self._is_shared(folder) else None

    def _checkpoint(
        self, folder: str, file: str, step: float, caveat: str | None = None
    ) -> Checkpoint:
        entry, name = self._job_folders.listing(folder)[file], self._names_in(folder)[file]
        return Checkpoint(
            step,
            posixpath.join(folder, file),
            "saved",
            size=None if entry.is_folder else entry.size,
            numbered=name.is_numbered,
            is_folder=entry.is_folder,
            role=None if name.is_numbered else name.role,
            caveat=caveat,
            scores=name.scores,
        )

    def _mark_ambiguous(self, folder: str, checkpoints: list[Checkpoint]) -> list[Checkpoint]:
        """Adds a caveat where several files could be meant, like `netD_9.pth` and `netG_9.pth`."""
        alike: dict[object, list[str]] = defaultdict(list)
        keys = [self._ambiguity_key(folder, checkpoint) for checkpoint in checkpoints]
        for checkpoint, key in zip(checkpoints, keys, strict=True):
            alike[key].append(posixpath.basename(checkpoint.path))
        caveats = {
            key: _AMBIGUOUS_CAVEAT.format(", ".join(files[:_MAX_NAMES_IN_CAVEAT]))
            for key, files in alike.items()
            if len(files) > 1
        }
        return [
            replace(c, caveat=c.caveat or caveats[key]) if key in caveats else c
            for c, key in zip(checkpoints, keys, strict=True)
        ]

    def _ambiguity_key(self, folder: str, checkpoint: Checkpoint) -> object:
        """Returns a key that is equal for files between which nothing lets us choose."""
        file = posixpath.basename(checkpoint.path)
        name = self._names_in(folder)[file]
        if name.role == "last":
            return file  # `last.pt` and `final.pt` are both fine to resume from.
        best_of = None if checkpoint.numbered else name.best_of
        metric = find_metric(self._run.series, best_of) if best_of else None
        ending = None if checkpoint.is_folder else posixpath.splitext(file)[1]
        return checkpoint.step, name.role, metric and metric.name, ending


def _checkpoint_names(job_folders: JobFolders, folder: str) -> dict[str, CheckpointName]:
    """Returns the entries of a folder that are named like checkpoints, with what each name says."""
    listing = job_folders.listing(folder)
    parsed = {file: parse_name(file, is_folder=entry.is_folder) for file, entry in listing.items()}
    if not any(name and name.is_numbered for name in parsed.values()):
        parsed |= evenly_numbered_checkpoints(file for file, name in parsed.items() if name is None)
    parsed |= _orbax_names(job_folders, folder)
    return {file: name for file, name in parsed.items() if name}


def _orbax_names(job_folders: JobFolders, folder: str) -> dict[str, CheckpointName]:
    """Orbax names a checkpoint's folder by its step alone, so only a file inside identifies it."""
    entries = job_folders.listing(folder).values()
    steps = [e.name for e in entries if e.is_folder and _ONLY_DIGITS.fullmatch(e.name)]
    if not steps or _ORBAX_MARKER not in job_folders.listing(posixpath.join(folder, steps[0])):
        return {}
    return {name: CheckpointName(step=int(name)) for name in steps}
